//! The items of a turn as Codex reports them to its clients. Rollouts spell their names in `PascalCase`,
//! the stream in `snake_case` and the app server in `camelCase`.

use std::time::Duration;

use serde_json::json;

use super::{changes, output};
use crate::formats::fields::{Fields, Raw};
use crate::formats::rpc::error_message;
use crate::formats::uri;
use crate::formats::{Facts, provider, tools};
use crate::model::{
    Action, Compaction, Fact, Image, Json, Kept, Key, Subagent, Text, ToolCall, ToolResult,
    ToolStatus, Voice,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Said(Voice),
    Command,
    Patch,
    /// A tool of an MCP server or of the client.
    External,
    WebSearch,
    ImageView,
    Collaboration,
    SubagentActivity,
    Compaction,
    /// Known, but no step of the conversation.
    Notice,
    Unknown,
}

impl Kind {
    fn named(name: &str) -> Self {
        match name.replace('_', "").to_ascii_lowercase().as_str() {
            "usermessage" => Self::Said(Voice::Prompt),
            "agentmessage" | "assistantmessage" | "plan" => Self::Said(Voice::Reply),
            "reasoning" => Self::Said(Voice::Reasoning),
            "commandexecution" | "execcommandend" => Self::Command,
            "filechange" | "patchapplyend" => Self::Patch,
            "mcptoolcall" | "mcptoolcallend" | "dynamictoolcall" => Self::External,
            "websearch" => Self::WebSearch,
            "imageview" => Self::ImageView,
            "collabtoolcall" | "collabagenttoolcall" => Self::Collaboration,
            "subagentactivity" => Self::SubagentActivity,
            "contextcompaction" => Self::Compaction,
            "error" | "enteredreviewmode" | "exitedreviewmode" | "hookprompt"
            | "imagegeneration" | "sleep" => Self::Notice,
            _ => Self::Unknown,
        }
    }
}

pub struct Item<'a> {
    pub kind: Kind,
    /// Its type, as recorded.
    pub name: String,
    pub id: String,
    pub fields: Fields<'a>,
}

impl<'a> Item<'a> {
    pub fn new(fields: Fields<'a>) -> Self {
        let name = fields.any(&["type", "item_type"]).string();
        let name = name.unwrap_or_default();
        Self {
            kind: Kind::named(&name),
            name,
            id: fields.any(&["id", "call_id"]).id().unwrap_or_default(),
            fields,
        }
    }

    /// Gives all that the item says. `key` is as in [`ToolCall::key`].
    pub fn report(&self, finished: bool, key: Option<Key>, out: &mut Facts) {
        out.label.unknown |= self.kind == Kind::Unknown;
        if let Some(call) = self.call() {
            out.push(Fact::ToolCall(ToolCall { key, ..call }));
            self.report_subagents(None, out);
            if finished {
                out.push(Fact::ToolResult(self.result()));
            }
            return;
        }
        match self.kind {
            Kind::Said(voice) if finished => {
                let text = self.text(voice);
                if !text.text.is_empty() || !text.images.is_empty() {
                    out.push(Fact::Text(Text { key, ..text }));
                }
            }
            Kind::Compaction if finished => out.push(compaction()),
            _ => {}
        }
    }

    pub fn text(&self, voice: Voice) -> Text {
        let mut text = Text::new(voice, "");
        text.id = (!self.id.is_empty()).then(|| Key::of(&self.id));
        let mut paragraphs = Vec::from_iter(self.fields.get("text").string());
        for key in ["summary", "content"] {
            for block in self.fields.get(key).items() {
                match block
                    .string()
                    .or_else(|| block.fields().get("text").string())
                {
                    Some(words) => paragraphs.push(words),
                    None if is_image(block) => text.images.extend(image(block)),
                    None => {}
                }
            }
        }
        text.text = paragraphs.join("\n\n");
        text
    }

    /// The call, if the item is one that the model made.
    pub fn call(&self) -> Option<ToolCall> {
        let field = |key: &str| self.fields.get(key);
        let call = |name: &str, input| tools::call(&self.id, name, input);
        let with = |name: &str, key: &str| call(name, Json::of(&json!({ key: field(key).json() })));
        Some(match self.kind {
            Kind::Command if !self.is_users_own() => {
                let input =
                    json!({ "cmd": command(field("command")), "workdir": folder(field("cwd")) });
                call("exec_command", Json::of(&input))
            }
            Kind::Patch => ToolCall {
                action: Action::Edit {
                    changes: changes::read(field("changes")),
                },
                ..with("apply_patch", "changes")
            },
            Kind::External => {
                let nested = field("invocation").parse::<Fields<'_>>();
                let invocation = nested.as_ref().unwrap_or(&self.fields);
                let tool = invocation.get("tool").string().unwrap_or_default();
                let name = match invocation.get("server").text() {
                    Some(server) => format!("mcp__{server}__{tool}"),
                    None => tool,
                };
                call(&name, invocation.get("arguments").json())
            }
            Kind::WebSearch => with("web_search", "query"),
            Kind::ImageView => with("view_image", "path"),
            Kind::Collaboration => ToolCall {
                action: Action::Delegate {
                    task: field("prompt").string().unwrap_or_default(),
                },
                ..with(&field("tool").text().unwrap_or_default(), "prompt")
            },
            Kind::SubagentActivity if self.starts_subagents() => {
                let name = self.fields.any(&["agentPath", "agent_path"]);
                call(
                    "spawn_agent",
                    Json::of(&json!({ "task_name": name.json() })),
                )
            }
            _ => return None,
        })
    }

    /// How the call came out.
    pub fn result(&self) -> ToolResult {
        let mut result = ToolResult::new(&self.id, self.output(), self.status());
        result.exit_code = self.fields.any(&["exit_code", "exitCode"]).integer();
        let duration = self.fields.get("duration").parse::<Duration>();
        result.duration_ms = match duration {
            Some(duration) => duration.as_millis().try_into().ok(),
            None => self.fields.get("durationMs").count(),
        };
        match (self.kind, result.exit_code) {
            (Kind::Command, Some(code)) => {
                if !result.status.is_failure() {
                    result.status = ToolStatus::from_error_flag(code != 0);
                }
                result.printed = output::uncut(&result.output);
            }
            // A refusal looks like this, and so would a command that could not be started.
            (Kind::Command, None)
                if result.status == ToolStatus::Failed && result.output.is_empty() =>
            {
                result.status = ToolStatus::Denied;
                result.status_inferred = true;
            }
            (Kind::Patch, _) if result.status == ToolStatus::Ok => {
                result.files = changes::read(self.fields.get("changes"));
            }
            _ => {}
        }
        result
    }

    pub fn is_running(&self) -> bool {
        let status = self.fields.get("status").text();
        matches!(status.as_deref(), Some("inProgress" | "in_progress"))
    }

    /// Links the subagents that the call started. Only some items repeat their `task`.
    pub fn report_subagents(&self, task: Option<&str>, out: &mut Facts) {
        if !self.starts_subagents() {
            return;
        }
        let one = self.fields.any(&["agentThreadId", "agent_thread_id"]);
        let many = self
            .fields
            .any(&["receiverThreadIds", "receiver_thread_ids"]);
        for id in many
            .items()
            .into_iter()
            .chain([one])
            .filter_map(Raw::string)
        {
            out.push(Fact::Subagent(Subagent {
                id,
                call: Some(self.id.clone()),
                task: self
                    .fields
                    .get("prompt")
                    .string()
                    .or(task.map(str::to_owned)),
                name: None,
            }));
        }
    }

    fn starts_subagents(&self) -> bool {
        let what = self.fields.any(&["kind", "tool"]).text();
        matches!(self.kind, Kind::SubagentActivity | Kind::Collaboration)
            && matches!(
                what.as_deref(),
                Some("started" | "spawn_agent" | "spawnAgent")
            )
    }

    fn is_users_own(&self) -> bool {
        let source = self.fields.get("source").text();
        matches!(source.as_deref(), Some("user_shell" | "userShell"))
    }

    /// An external tool's answer, which older events wrap as a Rust `Result`.
    fn answer(&self) -> Fields<'a> {
        let result = self.fields.get("result").fields();
        result.get("Ok").parse().unwrap_or(result)
    }

    fn status(&self) -> ToolStatus {
        let answer = self.answer();
        let failed = answer.has("Err")
            || answer.any(&["isError", "is_error"]).is_true()
            || self.fields.get("success").flag() == Some(false);
        match self.fields.get("status").text().as_deref() {
            Some("declined") => ToolStatus::Denied,
            Some("interrupted") => ToolStatus::Interrupted,
            Some("failed") => ToolStatus::Failed,
            None if self.kind == Kind::Command => ToolStatus::Unknown,
            _ if self.is_running() => ToolStatus::Unknown,
            _ => ToolStatus::from_error_flag(failed),
        }
    }

    fn output(&self) -> String {
        let error = self.fields.get("error");
        if error.is_present() {
            return error_message(error);
        }
        if let Some(all) = self
            .fields
            .any(&["aggregated_output", "aggregatedOutput"])
            .string()
        {
            return all;
        }
        let answer = self.answer();
        let content = answer.any(&["content", "Err"]);
        let texts = [
            content,
            self.fields.get("stdout"),
            self.fields.get("stderr"),
        ];
        let texts = texts.into_iter().filter_map(Raw::parse);
        texts.map(|text| provider::text(&text)).collect()
    }
}

/// Codex keeps the user's prompts, and puts a summary after them.
pub fn compaction() -> Fact {
    Fact::Compaction(Compaction {
        kept: Kept::Prompts,
        ..Compaction::default()
    })
}

fn is_image(block: Raw<'_>) -> bool {
    let kind = block.fields().get("type").text();
    matches!(
        kind.as_deref(),
        Some("image" | "localImage" | "local_image")
    )
}

fn image(block: Raw<'_>) -> Option<Image> {
    block.parse().map(|block| provider::image(&block))
}

/// The script in an argument vector, which some formats give already joined and quoted.
fn command(recorded: Raw<'_>) -> Option<String> {
    let line = tools::command_line(recorded)?;
    let words = recorded.text().and_then(|line| shlex::split(&line));
    let script = words.and_then(|words| {
        let script = tools::command_line(Json::of(&words).parse()?)?;
        (words.last() == Some(&script)).then_some(script)
    });
    script.or(Some(line))
}

/// A folder given as a path or as a `file:` URL.
fn folder(recorded: Raw<'_>) -> Option<String> {
    let text = recorded.string()?;
    Some(uri::file(&text).unwrap_or(text))
}
