//! Logs of the Agent Client Protocol, versions 1 and 2. They mark no model calls.

mod call;
mod content;
mod sessions;
mod setup;
#[cfg(test)]
mod tests;
mod tool_calls;

use serde::{Deserialize, Serialize};

use self::tool_calls::ToolCalls;
use super::fields::{Fields, Raw};
use super::rpc::{Message, Request, Requests, error_message};
use super::{Facts, Format, Reader, Shape, Writing, tools};
use crate::model::{
    About, Compaction, Fact, FileChange, FileOp, Key, Permission, PlanChange, Text, TurnEnd, Voice,
};

pub const FORMATS: &[Format] = &[Format {
    shape: Shape::SharedLog(sessions::owners),
    ..Format::new::<Acp>("acp", "acp", Writing::PerProcess, sessions::identify)
}];

const PERMISSION: &str = "session/request_permission";
const PROMPT: &str = "session/prompt";

#[derive(Default, Serialize, Deserialize)]
struct Acp {
    requests: Requests<Note>,
    tool_calls: ToolCalls,
    agent: Option<String>,
    /// The log has the client's own prompts, so the agent's echoes of them are not new.
    has_prompts: bool,
    /// The agent is telling the client what happened before this log. That is shown but not counted.
    replaying: bool,
}

/// What is needed of a request to understand its response.
#[derive(Default, Serialize, Deserialize)]
enum Note {
    #[default]
    Nothing,
    /// The folder of a session that is yet to be named, and the session that it is a fork of.
    NewSession {
        cwd: Option<String>,
        forked_from: Option<String>,
    },
    /// The call, and the ids of the options that allow it.
    Permission {
        call: Option<String>,
        allowing: Vec<String>,
    },
    Write(FileChange),
    Read {
        path: String,
        first_line: Option<usize>,
    },
    Terminal(String),
}

impl Reader for Acp {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let message = Message::parse(record)?;
        if message.stamp(out) {
            return Ok(());
        }
        if let Some(update) = sessions::update(&message) {
            self.update(&update, out);
        } else if let Some(method) = message.method() {
            let note = self.request(&method, &message.params(), out);
            self.requests.sent(&message, note);
            out.kind(method);
        } else if message.is_response() {
            self.response(&message, out);
        } else {
            out.unknown("record");
        }
        Ok(())
    }
}

impl Acp {
    fn request(&mut self, method: &str, params: &Fields<'_>, out: &mut Facts) -> Note {
        let text = |key| params.get(key).string();
        match method {
            "session/new" | "session/fork" => {
                let (cwd, forked_from) = (text("cwd"), text("sessionId"));
                return Note::NewSession { cwd, forked_from };
            }
            "session/load" | "session/resume" => {
                self.replaying = true;
                out.about(About {
                    cwd: text("cwd"),
                    ..About::default()
                });
            }
            "session/set_model" => out.model(text("modelId")),
            PROMPT => {
                (self.has_prompts, self.replaying) = (true, false);
                out.push(Fact::Text(content::text(
                    Voice::Prompt,
                    params.get("prompt"),
                )));
            }
            PERMISSION => return self.permission_asked(params, out),
            "fs/write_text_file" => {
                if let (Some(path), Some(content)) = (text("path"), text("content")) {
                    let created = false;
                    return Note::Write(FileChange::new(path, FileOp::Write { content, created }));
                }
            }
            "fs/read_text_file" => {
                let line = params.get("line").parse();
                let first_line = line.or(params.get("limit").is_present().then_some(1));
                return text("path").map_or(Note::Nothing, |path| Note::Read { path, first_line });
            }
            "terminal/output" | "terminal/wait_for_exit" => {
                return text("terminalId").map_or(Note::Nothing, Note::Terminal);
            }
            _ => {}
        }
        Note::Nothing
    }

    fn permission_asked(&mut self, params: &Fields<'_>, out: &mut Facts) -> Note {
        let subject = params
            .get("subject")
            .parse()
            .unwrap_or_else(|| params.clone());
        let about: Fields<'_> = subject.get("toolCall").parse().unwrap_or(subject);
        self.tool_calls.mentioned(&about, out);
        let call = about.get("toolCallId").id();
        out.push(Fact::Permission(Permission {
            call: call.clone(),
            granted: None,
        }));
        let options = params.get("options").items().into_iter().map(Raw::fields);
        let allowing = options
            .filter(|option| {
                option
                    .get("kind")
                    .text()
                    .is_some_and(|kind| kind.starts_with("allow"))
            })
            .filter_map(|option| option.get("optionId").id())
            .collect();
        Note::Permission { call, allowing }
    }

    fn response(&mut self, message: &Message<'_>, out: &mut Facts) {
        let (result, error) = (message.result(), message.error());
        let request = self
            .requests
            .answered(message, |method| sessions::fits(method, message));
        let (method, note) = match request {
            Some(Request { method, note, .. }) => (method, note),
            None => Default::default(),
        };
        out.kind(format!("{method} response").trim_start().to_owned());
        // Some agents answer a load first and replay after, so only a prompt ends that replay.
        self.replaying &= method != "session/resume";
        if let Some(error) = error {
            out.summary(&error);
            if method == PROMPT {
                out.push(Fact::TurnEnd(TurnEnd::Failed(error)));
            }
            return;
        }
        let mut about = setup::about(&result);
        self.agent = about.agent.clone().or(self.agent.take());
        match note {
            Note::Nothing => {}
            Note::NewSession { cwd, forked_from } => {
                (about.cwd, about.forked_from) = (cwd, forked_from)
            }
            Note::Permission { call, allowing } => {
                let chosen = result.get("outcome").fields().get("optionId").id();
                let granted = chosen.as_ref().map(|option| allowing.contains(option));
                self.tool_calls.permission_answered(call, granted, out);
            }
            Note::Write(change) => self.tool_calls.client_did(change, out),
            Note::Read { path, first_line } => {
                if let Some(op) = content::file_read(result.get("content"), first_line) {
                    self.tool_calls.client_did(FileChange::new(path, op), out);
                }
            }
            Note::Terminal(id) => self.tool_calls.terminal(id, &result),
        }
        out.about(about);
        self.end_turn(&result, out);
    }

    fn update(&mut self, update: &Fields<'_>, out: &mut Facts) {
        let kind = update.get("sessionUpdate").string().unwrap_or_default();
        if kind.ends_with("_chunk") {
            out.label.delta = Some(kind.clone().into());
        }
        match kind.as_str() {
            "session_info_update" | "usage_update" | "config_option_update" => {
                out.about(setup::about(update))
            }
            "available_commands_update"
            | "current_mode_update"
            | "notice"
            | "plan_removed"
            | "subagent_update"
            | "session_message"
            | "session_message_chunk" => {}
            "replay_complete" => self.replaying = false,
            _ if self.replaying => out.summary("Replayed history"),
            _ => self.step(&kind, update, out),
        }
        out.kind(kind);
    }

    fn step(&mut self, kind: &str, update: &Fields<'_>, out: &mut Facts) {
        let mut say = |voice| {
            let text = Text {
                id: update.get("messageId").id().map(Key::of),
                fragment: kind.ends_with("_chunk"),
                ..content::text(voice, update.get("content"))
            };
            if update.has("content") {
                out.push(content::retry(&text).map_or(Fact::Text(text), Fact::ApiError));
            }
        };
        match kind {
            "user_message" | "user_message_chunk" if self.has_prompts => {}
            "user_message" | "user_message_chunk" => say(Voice::Prompt),
            "agent_message" | "agent_message_chunk" => say(Voice::Reply),
            "agent_thought" | "agent_thought_chunk" => say(Voice::Reasoning),
            "tool_call" | "tool_call_update" => self.tool_calls.update(update, out),
            "tool_call_content_chunk" => self.tool_calls.append(update),
            "terminal_update" | "terminal_output_chunk" => {
                if let Some(id) = update.get("terminalId").id() {
                    self.tool_calls.terminal(id, update);
                }
            }
            "plan" | "plan_update" => {
                let plan = update.get("plan").parse().unwrap_or_else(|| update.clone());
                if let Some(steps) = tools::plan_items(plan.get("entries")) {
                    out.push(Fact::Plan(PlanChange::Replace(steps)));
                }
            }
            "state_update" => self.end_turn(update, out),
            "compaction_update" if update.get("status").text().as_deref() == Some("completed") => {
                out.push(Fact::Compaction(Compaction::default()));
                if update.get("summary").is_present() {
                    out.push(Fact::Text(content::text(
                        Voice::Summary,
                        update.get("summary"),
                    )));
                }
            }
            "compaction_update" | "compaction_summary_chunk" => {}
            _ => out.label.unknown = true,
        }
    }

    /// Version 1 ends a turn in the response to its prompt, version 2 in an update.
    fn end_turn(&self, ending: &Fields<'_>, out: &mut Facts) {
        let Some(reason) = ending.get("stopReason").string() else {
            return;
        };
        if let Some(spend) = setup::spend(ending.get("usage"), self.agent.as_deref()) {
            out.push(Fact::Spend(spend));
        }
        out.push(Fact::TurnEnd(match reason.as_str() {
            "end_turn" => TurnEnd::Completed,
            "cancelled" => TurnEnd::Interrupted,
            _ if ending.get("error").is_present() => {
                TurnEnd::Failed(error_message(ending.get("error")))
            }
            _ => TurnEnd::Failed(reason),
        }));
    }
}
