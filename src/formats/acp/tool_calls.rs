//! The tool calls of a session, reported whenever an update changes them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use super::call::Call;
use crate::formats::fields::{Fields, Raw};
use crate::formats::{Facts, tools};
use crate::model::{Action, Fact, FileChange, Permission, ToolStatus, path};

/// Updates can follow a call's end, so the latest that have ended are kept too.
const ENDED_KEPT: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub struct ToolCalls(Vec<Call>);

impl ToolCalls {
    pub fn update(&mut self, update: &Fields<'_>, out: &mut Facts) {
        if let Some(id) = update.get("toolCallId").id() {
            self.change(id, |call| call.update(update), out);
        }
    }

    /// A request for permission describes its call in its own way, so it only stands in for one that says nothing yet.
    pub fn mentioned(&mut self, call: &Fields<'_>, out: &mut Facts) {
        match self.find(call) {
            Some(known) if known.tool_call().action != Action::Other => {
                known.propose(call.get("content"))
            }
            _ => self.update(call, out),
        }
    }

    pub fn append(&mut self, chunk: &Fields<'_>) {
        if let Some(call) = self.find(chunk) {
            call.append(&chunk.get("content").fields());
        }
    }

    /// `granted` is `None` if the question was withdrawn. A call that is refused may never be mentioned again.
    pub fn permission_answered(
        &mut self,
        call: Option<String>,
        granted: Option<bool>,
        out: &mut Facts,
    ) {
        out.push(Fact::Permission(Permission {
            call: call.clone(),
            granted: granted.or(Some(false)),
        }));
        let status = match granted {
            Some(true) => return,
            Some(false) => ToolStatus::Denied,
            None => ToolStatus::Interrupted,
        };
        if let Some(id) = call {
            self.change(id, |call| call.status = Some(status), out);
        }
    }

    /// The client read or wrote a file, which is the work of the running call that names it, if one does.
    pub fn client_did(&mut self, change: FileChange, out: &mut Facts) {
        let is_it = |named: &str| path::resolve(None, named) == path::resolve(None, &change.path);
        let names_it = |call: &&mut Call| match call.tool_call().action {
            Action::Read { path } => is_it(&path),
            Action::Edit { changes } => changes.iter().any(|edit| is_it(&edit.path)),
            _ => false,
        };
        let mut running = self.0.iter_mut().filter(|call| call.status.is_none());
        match running.find(names_it) {
            Some(call) => call.client_did(change),
            None => out.push(Fact::File { change, call: None }),
        }
    }

    /// What a terminal has shown: the client's account in version 1, the agent's in version 2.
    pub fn terminal(&mut self, id: String, state: &Fields<'_>) {
        let id = Some(id);
        let Some(call) = self.0.iter_mut().rfind(|call| call.terminal.id == id) else {
            return;
        };
        let decoded = |data: Raw<'_>| STANDARD.decode(data.text()?.as_bytes()).ok();
        let (terminal, output) = (&mut call.terminal, state.get("output"));
        let whole = output.string().map(String::into_bytes);
        if let Some(whole) = whole.or_else(|| decoded(output.fields().get("data"))) {
            terminal.output = whole;
        }
        terminal
            .output
            .extend(decoded(state.get("data")).unwrap_or_default());
        let exit = state
            .get("exitStatus")
            .parse()
            .unwrap_or_else(|| state.clone());
        terminal.exit_code = exit.get("exitCode").integer().or(terminal.exit_code);
    }

    fn find(&mut self, update: &Fields<'_>) -> Option<&mut Call> {
        let id = update.get("toolCallId").id()?;
        self.0.iter_mut().find(|call| call.id == id)
    }

    /// Applies a change to a call, which it creates on first sight, and reports what is new.
    fn change(&mut self, id: String, apply: impl FnOnce(&mut Call), out: &mut Facts) {
        let known = self.0.iter().position(|call| call.id == id);
        let mut call = known.map_or_else(|| Call::new(id), |index| self.0.remove(index));
        let old_call = known.map(|_| call.tool_call());
        let old_result = old_call.as_ref().and_then(|old| call.result(old));
        apply(&mut call);
        let new_call = call.tool_call();
        let new_result = call
            .result(&new_call)
            .filter(|new| old_result.as_ref() != Some(new));
        let succeeded = old_result.is_none() && call.status == Some(ToolStatus::Ok);
        let plan = succeeded.then(|| tools::plan_change(&new_call)).flatten();
        let new_call = Some(new_call).filter(|new| old_call.as_ref() != Some(new));
        let facts = [
            new_call.map(Fact::ToolCall),
            new_result.map(Fact::ToolResult),
            plan.map(Fact::Plan),
        ];
        facts.into_iter().flatten().for_each(|fact| out.push(fact));
        self.0.push(call);
        let mut ended = (0..).zip(&self.0).filter(|(_, call)| call.status.is_some());
        if let Some((oldest, _)) = ended.next().filter(|_| ended.count() >= ENDED_KEPT) {
            self.0.remove(oldest);
        }
    }
}
