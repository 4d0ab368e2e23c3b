//! Pairs a rollout's tool calls with their outcomes.

use serde::{Deserialize, Serialize};

use super::row::Payload;
use super::session::Session;
use crate::formats::codex::item::{Item, Kind};
use crate::formats::codex::{Cells, output};
use crate::formats::fields::Fields;
use crate::formats::{Facts, tools};
use crate::model::{
    Action, Fact, FileChange, FileOp, Json, Subagent, ToolCall, ToolResult, ToolStatus, patch, path,
};

/// Calls that never finish, such as servers, must not pile up in the state.
const MAX_OPEN: usize = 128;
const MAX_RUNNING: usize = 8;

#[derive(Default, Serialize, Deserialize)]
pub struct ToolCalls {
    open: Vec<Open>,
    /// Commands that went on after their call was answered.
    running: Vec<Running>,
    pub cells: Cells,
}

#[derive(Serialize, Deserialize)]
struct Open {
    id: String,
    role: Role,
}

#[derive(Serialize, Deserialize)]
enum Role {
    /// A terminal changes what a command prints.
    Command { in_terminal: bool },
    /// Asks for more output of the command running in this session.
    Poll(u64),
    Delegate {
        task: String,
        status: Option<ToolStatus>,
    },
    /// Holds what an event said of the outcome, which the output does not repeat.
    Other(Option<(ToolStatus, Vec<FileChange>)>),
}

#[derive(Serialize, Deserialize)]
struct Running {
    session: u64,
    call: String,
    first_output: String,
}

impl ToolCalls {
    pub fn call(&mut self, kind: &str, item: &Payload<'_>, session: &Session, out: &mut Facts) {
        let id = item.call_id.get().or(item.id.get());
        let name = item.name.get().unwrap_or(kind.trim_end_matches("_call"));
        let key = id.and_then(|id| session.key(id));
        let id = id.map_or_else(|| format!("{name}@{}", out.seq), str::to_owned);
        let call = tools::call(
            id,
            tools::full_name(item.namespace.get(), name),
            input(item),
        );
        let Some(mut call) = self.cells.call(ToolCall { key, ..call }, out) else {
            return;
        };
        unwrap_patch(&mut call);
        let plan = tools::plan_change(&call);
        let (id, role) = (call.id.clone(), role(&call));
        out.push(Fact::ToolCall(call));
        if let Some(plan) = plan {
            out.push(Fact::Plan(plan));
        }
        if kind == "web_search_call" {
            // The provider runs it, and no output is recorded.
            let status = ToolStatus::from_error_flag(item.status.as_str() == "failed");
            out.push(Fact::ToolResult(ToolResult::new(id, "", status)));
        } else {
            push_bounded(&mut self.open, Open { id, role }, MAX_OPEN);
        }
    }

    /// Whether the model made this call itself, and it has not ended.
    pub fn is_direct(&self, id: &str) -> bool {
        self.open.iter().any(|open| open.id == id)
            || self.running.iter().any(|running| running.call == id)
    }

    /// An event that reports a finished call.
    pub fn finished(&mut self, item: &Item<'_>, session: &Session, out: &mut Facts) {
        let Some(Open { role, .. }) = self.open.iter_mut().find(|open| open.id == item.id) else {
            return self.inner_call(item, session, out);
        };
        match role {
            Role::Delegate { task, status } => {
                *status = Some(item.result().status);
                item.report_subagents(Some(task), out);
            }
            // A command's output says it all, unless Codex found a patch in it and applied that.
            _ if item.kind == Kind::Command => {}
            _ => {
                let result = item.result();
                *role = Role::Other(Some((result.status, result.files)));
            }
        }
    }

    fn inner_call(&mut self, item: &Item<'_>, session: &Session, out: &mut Facts) {
        // Any other id is that of a direct call, reported after its output.
        if let Some(call) = item.id.starts_with("exec-").then(|| item.call()).flatten() {
            let key = session.key(&call.id);
            self.cells
                .item(ToolCall { key, ..call }, item.result(), out);
        }
    }

    pub fn output(&mut self, item: &mut Payload<'_>, out: &mut Facts) {
        let blocks = self
            .cells
            .awaits(item.call_id.as_str())
            .then(|| item.output_texts());
        let body = item.take_output();
        let mut result = output::result(item.call_id.as_str(), body.text);
        result.images = body.images;
        let printed = result.printed.take();
        let index = self.open.iter().position(|open| open.id == result.id);
        let role = index.map(|index| self.open.remove(index).role);
        if let Some(blocks) = blocks {
            return self.cells.answer(result, blocks, out);
        }
        match role {
            Some(Role::Command { in_terminal }) => {
                result.printed = printed.filter(|_| !in_terminal);
                self.note_if_running(&result);
            }
            Some(Role::Poll(session)) => self.polled(session, &mut result, out),
            Some(Role::Delegate { task, status }) => {
                result.status = status.unwrap_or(result.status);
                report_spawned(task, &result, out);
            }
            Some(Role::Other(Some((status, files)))) => {
                if !result.status.is_failure() {
                    (result.status, result.status_inferred) = (status, false);
                }
                result.files = files;
            }
            Some(Role::Other(None)) | None => {}
        }
        out.push(Fact::ToolResult(result));
    }

    fn note_if_running(&mut self, result: &ToolResult) {
        if let Some(session) = output::running_session(&result.output) {
            let running = Running {
                session,
                call: result.id.clone(),
                first_output: result.output.clone(),
            };
            push_bounded(&mut self.running, running, MAX_RUNNING);
        }
    }

    /// An exit that a poll reports is the outcome of the command, not of the poll.
    fn polled(&mut self, session: u64, poll: &mut ToolResult, out: &mut Facts) {
        let index = self
            .running
            .iter()
            .rposition(|running| running.session == session);
        if let Some(index) = index.filter(|_| poll.exit_code.is_some()) {
            let command = self.running.remove(index);
            let output = format!("{}\n{}", command.first_output, poll.output);
            out.push(Fact::ToolResult(ToolResult {
                exit_code: poll.exit_code.take(),
                ..ToolResult::new(command.call, output, poll.status)
            }));
            poll.status = ToolStatus::Ok;
        }
    }
}

fn push_bounded<T>(list: &mut Vec<T>, item: T, max: usize) {
    if list.len() >= max {
        list.remove(0);
    }
    list.push(item);
}

/// Older versions name a new subagent only in the output of the call that starts it.
fn report_spawned(task: String, result: &ToolResult, out: &mut Facts) {
    if let Some(id) = Fields::of(&result.output).get("agent_id").string() {
        out.push(Fact::Subagent(Subagent {
            id,
            call: Some(result.id.clone()),
            task: Some(task),
            name: None,
        }));
    }
}

/// A function's arguments are JSON inside a string; a custom tool's input is free text.
fn input(call: &Payload<'_>) -> Json {
    if let Some(arguments) = call.arguments.text() {
        return Json::from_text(&arguments);
    }
    let given = [call.arguments, call.input, call.action];
    let given = given.into_iter().find(|input| input.is_present());
    given.unwrap_or_default().json()
}

fn role(call: &ToolCall) -> Role {
    let argument = |key| Fields::of(call.input.as_str()).get(key);
    match &call.action {
        Action::Shell { .. } => Role::Command {
            in_terminal: argument("tty").is_true(),
        },
        Action::Delegate { task } => Role::Delegate {
            task: task.clone(),
            status: None,
        },
        _ if call.name == "write_stdin" => argument("session_id")
            .count()
            .map_or(Role::Other(None), Role::Poll),
        _ => Role::Other(None),
    }
}

/// Older models ask the shell for `apply_patch`, and Codex applies the patch itself.
fn unwrap_patch(call: &mut ToolCall) {
    let Action::Shell { command, cwd } = &call.action else {
        return;
    };
    let Some(rest) = command.strip_prefix("apply_patch ") else {
        return;
    };
    let argument = || shlex::split(rest)?.pop();
    if let Some(mut changes) = patch::parse_codex(rest).or_else(|| patch::parse_codex(&argument()?))
    {
        for change in &mut changes {
            change.path = path::resolve(cwd.as_deref(), &change.path);
            if let FileOp::CopyOf { from } = &mut change.op {
                *from = path::resolve(cwd.as_deref(), from);
            }
        }
        call.action = Action::Edit { changes };
    }
}
