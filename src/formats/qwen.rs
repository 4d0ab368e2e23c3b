//! Qwen Code's chats: Gemini's messages and tools, in rows that are linked like Claude Code's.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::fields::{Fields, Raw, Sample};
use super::gemini::outcome::{self, Content};
use super::history::outcome::push_call;
use super::{
    Companions, Environment, Facts, Format, Identity, Reader, Recent, Writing, claude, tools,
};
use crate::model::{
    About, ApiError, Compaction, Fact, Key, ModelCall, Scope, Text, ToolCall, ToolResult,
    ToolStatus, Usage, Voice,
};

pub const FORMATS: &[Format] = &[Format {
    homes,
    companions: Some(companions),
    side_facts: Some(claude::side_facts),
    once_read_as: Some("claude-code"),
    ..Format::new::<Chat>("qwen-code", "qwen-code", Writing::Native, identify)
}];

fn homes(environment: &Environment<'_>) -> Vec<PathBuf> {
    let home = (environment.variable)("QWEN_HOME");
    vec![
        home.unwrap_or_else(|| environment.home.join(".qwen"))
            .join("projects"),
    ]
}

/// Subagents lie in `subagents/ID`, beside the folder of chats.
fn companions(log: &Path, identity: &Identity) -> Companions {
    let project = log.ancestors().nth(2).filter(|_| identity.scope.is_main());
    Companions {
        folder: project
            .zip(identity.folder_name())
            .map(|(project, id)| project.join("subagents").join(id)),
        is_side_file: Some(|name| name.ends_with(".meta.json")),
        shared: Vec::new(),
    }
}

fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let row = records.iter().find(|row| {
        row.has("uuid") && row.has("sessionId") && row.get("message").fields().has("parts")
    })?;
    Some(Identity {
        native_id: row.get("sessionId").string(),
        scope: row
            .get("agentId")
            .text()
            .map_or(Scope::MAIN, |id| Scope::agent(&id)),
    })
}

#[derive(Default, Serialize, Deserialize)]
struct Chat {
    /// The calls without a result.
    open: Recent<String, ToolCall>,
    /// The row that the next one follows, unless the conversation is rewound.
    last: Option<Key>,
    about: About,
    /// The model call that a subagent's next row goes on with, which has its calls apart from its usage.
    replying: Option<Key>,
}

impl Reader for Chat {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let row: Fields<'_> = serde_json::from_str(record)?;
        let kind = row.get("type").string().unwrap_or_default();
        out.time = row.get("timestamp").time();
        let node = self.enter(&row, &kind, out);
        let parts = row.get("message").fields().get("parts");
        let replying = self.replying.take();
        match kind.as_str() {
            "user" => {
                let Content { text, images, .. } = Content::of(parts);
                let is_typed = row
                    .get("provenance")
                    .text()
                    .is_none_or(|from| from == "real_user");
                let voice = if is_typed {
                    Voice::Prompt
                } else {
                    Voice::Injected
                };
                out.push(Fact::Text(Text {
                    images,
                    key: Some(node),
                    ..Text::new(voice, text)
                }));
            }
            "assistant" => {
                let goes_on = replying.filter(|_| !row.has("usageMetadata"));
                self.reply(&row, goes_on.unwrap_or(node), out);
            }
            "tool_result" => parts
                .items()
                .into_iter()
                .for_each(|part| self.result(part, &row, out)),
            "system" => {
                self.replying = replying;
                system(&row, out);
            }
            _ => out.label.unknown = true,
        }
        out.kind(
            row.get("subtype")
                .text()
                .map_or(kind.clone(), |subtype| format!("{kind}/{subtype}")),
        );
        Ok(())
    }
}

impl Chat {
    fn enter(&mut self, row: &Fields<'_>, kind: &str, out: &mut Facts) -> Key {
        let key = |name| row.get(name).text().map(|id| Key::of(&*id));
        let node = key("uuid").unwrap_or(Key::of(out.seq.to_le_bytes()));
        let last = self.last.replace(node);
        let may_branch = kind == "user" || row.get("subtype").text().as_deref() == Some("rewind");
        if may_branch && last.is_some() && last != key("parentUuid") {
            out.push(Fact::Rewind {
                to: key("parentUuid"),
            });
        }
        out.push(Fact::Node(node));
        let about = About {
            agent_version: row.get("version").string(),
            cwd: row.get("cwd").string(),
            git_branch: row.get("gitBranch").string(),
            model: row
                .get("model")
                .string()
                .or_else(|| self.about.model.clone()),
            context_window: row
                .get("contextWindowSize")
                .count()
                .or(self.about.context_window),
            ..About::default()
        };
        if about != self.about {
            self.about = about.clone();
            out.about(about);
        }
        node
    }

    fn reply(&mut self, row: &Fields<'_>, id: Key, out: &mut Facts) {
        self.replying = Some(id);
        let counts = row.get("usageMetadata").fields();
        let count = |key| counts.get(key).count().unwrap_or(0);
        let usage = counts.get("promptTokenCount").count().map(|input| {
            // Whether the candidates' count includes the thoughts depends on the provider; the total has both.
            let output = count("totalTokenCount")
                .saturating_sub(input)
                .max(count("candidatesTokenCount"));
            Usage::from_inclusive(input, count("cachedContentTokenCount"), 0, output)
        });
        out.push(Fact::ModelCall(ModelCall {
            key: Some(id),
            model: row.get("model").string(),
            usage,
            ..ModelCall::new(id)
        }));
        for part in row.get("message").fields().get("parts").items() {
            let part = part.fields();
            let voice = if part.get("thought").is_true() {
                Voice::Reasoning
            } else {
                Voice::Reply
            };
            out.say(voice, part.get("text").string());
            let asked = part.get("functionCall").fields();
            if let Some(name) = asked.get("name").string() {
                let own = asked.get("id").string().unwrap_or_default();
                let call = ToolCall {
                    key: Some(id.and(&own)),
                    ..tools::call(own, name, asked.get("args").json())
                };
                self.open.put(call.id.clone(), call.clone());
                push_call(call, out);
            }
        }
    }

    fn result(&mut self, part: Raw<'_>, row: &Fields<'_>, out: &mut Facts) {
        let response = part.fields().get("functionResponse").fields();
        let Some(id) = response.get("id").string() else {
            return;
        };
        let call = self.open.take(&id).unwrap_or(ToolCall {
            id,
            ..ToolCall::default()
        });
        let shown = row.get("toolCallResult").fields();
        let status = match shown.get("status").text().as_deref() {
            Some("cancelled") => "cancelled",
            _ if response.get("response").fields().has("error") => "error",
            _ => "success",
        };
        let display = shown.get("resultDisplay");
        if let Some(result) = outcome::judged(&call, Content::of(part), status, display) {
            let exit_code = display
                .fields()
                .get("exitCode")
                .integer()
                .or(result.exit_code);
            let stated =
                || tools::exit_code(&result.output).filter(|_| result.status == ToolStatus::Failed);
            out.push(Fact::ToolResult(ToolResult {
                exit_code: exit_code.or_else(stated),
                duration_ms: shown.get("durationMs").count(),
                ..result
            }));
        }
    }
}

/// Its telemetry repeats every call and all usage, and only its errors are news.
fn system(row: &Fields<'_>, out: &mut Facts) {
    let payload = row.get("systemPayload").fields();
    let event = payload.get("uiEvent").fields();
    match row.get("subtype").text().as_deref() {
        Some("ui_telemetry")
            if event
                .get("event.name")
                .text()
                .is_some_and(|name| name.ends_with(".api_error")) =>
        {
            out.push(Fact::ApiError(ApiError {
                message: event
                    .any(&["error_message", "error"])
                    .string()
                    .unwrap_or_default(),
                status: event.get("status_code").parse(),
            }));
        }
        Some("chat_compression") => {
            let sizes = payload.get("info").fields();
            out.push(Fact::Compaction(Compaction {
                tokens_before: sizes.get("originalTokenCount").count(),
                tokens_after: sizes.get("newTokenCount").count(),
                ..Compaction::default()
            }));
            let history = payload.get("compressedHistory").items();
            out.say(
                Voice::Summary,
                history
                    .first()
                    .map(|first| Content::of(first.fields().get("parts")).text),
            );
        }
        Some("custom_title") => out.about(About {
            title: payload.get("customTitle").string(),
            ..About::default()
        }),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::recognise::testing::Reading;

    #[test]
    fn a_chat_is_not_claude_codes_and_its_telemetry_counts_for_nothing() {
        let reading = Reading::of(
            &FORMATS[0],
            include_str!("../../tests/data/qwen-code/chat.jsonl"),
        );
        assert_eq!(
            reading.story(),
            [
                "Prompt: Run the tests",
                "call run_shell_command",
                "result failed",
                "Reply: One fails."
            ]
        );
        assert_eq!(
            (reading.results()[0].exit_code, reading.tokens()),
            (Some(1), [700, 400, 50])
        );
    }
}
