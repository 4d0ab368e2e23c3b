//! Cline's sessions, and the task folders of its earlier versions and of its forks.

mod calls;
mod outcome;
mod task;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::dialogue::{Dialogue, between};
use super::fields::{Fields, Sample};
use super::messages::with_header;
use super::provider::{self, first, string};
use super::{Environment, Facts, Format, Identity, Items, Reader, Shape, Writing, vscode};
use crate::model::{About, Fact, Key, ModelCall, Part, Setup, Text, Time, TurnEnd, Usage, Voice};

pub const FORMATS: &[Format] = &[Format {
    shape: Shape::Document(itemise),
    folder: Some(task::LAYOUT),
    homes,
    ..Format::new::<Cline>("cline", "cline", Writing::Native, identify)
}];

/// The key under which a session's first message carries its system prompt.
const SYSTEM: &str = "system_prompt";
/// The tags around what the user typed.
const TYPED: &[&str] = &["user_input", "task", "user_message", "feedback", "answer"];

fn homes(environment: &Environment<'_>) -> Vec<PathBuf> {
    const EXTENSIONS: &[&str] = &[
        "saoudrizwan.claude-dev",
        "rooveterinaryinc.roo-cline",
        "kilocode.kilo-code",
    ];
    let own =
        (environment.variable)("CLINE_DIR").unwrap_or_else(|| environment.home.join(".cline"));
    let mut homes = vec![own.join("data/sessions"), own.join("data/tasks")];
    for user in vscode::user_folders(environment) {
        homes.extend(
            EXTENSIONS
                .iter()
                .map(|name| user.join("globalStorage").join(name).join("tasks")),
        );
    }
    homes
}

fn is_session(document: &Fields<'_>) -> bool {
    ["sessionId", "messages", "updated_at"]
        .iter()
        .all(|key| document.has(key))
}

fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let first = records.first()?;
    let content = first.get("content").source();
    let is_task = first.has("role")
        && content.contains("<task>")
        && content.contains("<environment_details>");
    (is_task || is_session(first)).then(|| Identity::of(first.get("sessionId").string()))
}

/// Declines a task's history, which is a plain list.
fn itemise(values: &[&str]) -> Result<Option<Vec<Items>>> {
    let mut sessions = Vec::new();
    for value in values.iter().filter(|value| is_session(&Fields::of(value))) {
        let session = Fields::of(value);
        let (messages, system) = (session.get("messages"), session.get(SYSTEM));
        sessions.push(Items {
            identity: Identity::of(session.get("sessionId").string()),
            records: with_header(messages.values(), SYSTEM, system.value()),
        });
    }
    Ok(Some(sessions).filter(|sessions| !sessions.is_empty()))
}

#[derive(Default, Serialize, Deserialize)]
struct Cline {
    dialogue: Dialogue,
    /// How many messages have come. A task's usage names its reply by that.
    messages: u64,
    has_folder: bool,
    paths: BTreeSet<Key>,
}

impl Reader for Cline {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let item: Value = serde_json::from_str(record)?;
        out.time = item["ts"].as_i64().and_then(Time::from_millis);
        let kind = string(&item, &["role", "say"]).unwrap_or("record");
        out.kind(kind.to_owned());
        match kind {
            "user" => self.user(&item, out),
            "assistant" => self.assistant(&item, out),
            task::REQUEST => out.push(Fact::ModelCall(model_call(
                &item,
                provider::count(&item["reply"]).unwrap_or(0),
            ))),
            "completion_result" => out.say(Voice::Reply, item["text"].as_str().map(str::to_owned)),
            _ => out.label.unknown = true,
        }
        self.messages += u64::from(item.get("role").is_some());
        Ok(())
    }
}

impl Cline {
    fn user(&mut self, message: &Value, out: &mut Facts) {
        if let Some(system) = message[SYSTEM].as_str() {
            self.note_folder(system, out);
            out.push(Fact::Setup(Setup {
                system: Some(system.to_owned()),
                ..Setup::default()
            }));
        }
        let content = &message["content"];
        for block in content
            .as_array()
            .map_or(std::slice::from_ref(content), Vec::as_slice)
        {
            if block["type"] == "tool_result" {
                self.result(
                    block["tool_use_id"].as_str().unwrap_or_default(),
                    &block["content"],
                    out,
                );
                continue;
            }
            let text = provider::text(block);
            self.note_folder(&text, out);
            let is_result = outcome::without_heading(&text).is_some();
            if !(is_result && self.dialogue.is_waiting()) {
                user_text(&text, out);
            } else {
                self.result("", &text.into(), out);
            }
        }
    }

    fn result(&mut self, id: &str, content: &Value, out: &mut Facts) {
        let call = self.dialogue.answered(id);
        let result = outcome::result(call.as_ref(), id, content);
        let typed = call
            .as_ref()
            .filter(|call| calls::asks_user(&call.name))
            .and_then(|_| typed(&result.output));
        let typed = typed.map(str::to_owned);
        out.push(Fact::ToolResult(result));
        if call.is_some_and(|call| calls::ends_task(&call.name)) {
            out.push(Fact::TurnEnd(TurnEnd::Completed));
        }
        out.say(Voice::Prompt, typed);
    }

    fn assistant(&mut self, message: &Value, out: &mut Facts) {
        let call = model_call(message, self.messages);
        out.model(call.model.clone());
        out.push(Fact::ModelCall(call));
        let parts = provider::parts(&message["content"]).into_iter();
        for part in parts.flat_map(calls::in_text) {
            match part {
                Part::Text { text } => out.say(Voice::Reply, Some(text)),
                Part::Reasoning { text } => out.say(Voice::Reasoning, Some(text)),
                // It is how a reply is given, and is answered only if the user goes on.
                Part::ToolCall { name, input, .. } if name == "attempt_completion" => {
                    out.say(
                        Voice::Reply,
                        input.to_value()["result"].as_str().map(str::to_owned),
                    );
                }
                Part::ToolCall { id, name, input } => {
                    let path = input.to_value()["path"].as_str().map(Key::of);
                    let call = calls::call(&id, &name, input, |path| {
                        self.paths.contains(&Key::of(path))
                    });
                    self.paths.extend(path);
                    self.dialogue.call(call, out);
                }
                _ => {}
            }
        }
    }

    /// The folder is recorded only in what the model is told.
    fn note_folder(&mut self, text: &str, out: &mut Facts) {
        let folder = |line: &str| {
            let (_, rest) = line
                .split_once("Working Directory")
                .or_else(|| line.split_once("Workspace Directory"))?;
            let listed = rest
                .strip_prefix(" (")
                .and_then(|rest| rest.strip_suffix(") Files"));
            listed.or(rest.strip_prefix(": ")).map(str::to_owned)
        };
        if !self.has_folder
            && let Some(cwd) = text.lines().find_map(folder)
        {
            self.has_folder = true;
            out.about(About {
                cwd: Some(cwd),
                ..About::default()
            });
        }
    }
}

fn typed(text: &str) -> Option<&str> {
    TYPED
        .iter()
        .find_map(|tag| between(text, tag))
        .map(str::trim)
}

/// What stands in no such tag is Cline's own.
fn user_text(text: &str, out: &mut Facts) {
    match typed(text).filter(|_| !text.starts_with("<environment_details>")) {
        Some(typed) => out.push(Fact::Text(Text::new(Voice::Prompt, typed))),
        None => out.say(Voice::Injected, Some(text.to_owned())),
    }
}

/// Of the reply that is the message with this index.
fn model_call(item: &Value, index: u64) -> ModelCall {
    let metrics = &item["metrics"];
    let count = |keys| first(metrics, keys).and_then(provider::count);
    let usage = count(&["inputTokens", "tokensIn"]).map(|input| {
        let cache_read = count(&["cacheReadTokens", "cacheReads"]).unwrap_or(0);
        let cache_write = count(&["cacheWriteTokens", "cacheWrites"]).unwrap_or(0);
        let output = count(&["outputTokens", "tokensOut"]).unwrap_or(0);
        // Whether the input includes the cache depends on the provider; one that is smaller cannot.
        match input < cache_read.saturating_add(cache_write) {
            true => Usage {
                input,
                cache_read,
                cache_write,
                output,
            },
            false => Usage::from_inclusive(input, cache_read, cache_write, output),
        }
    });
    ModelCall {
        model: string(&item["modelInfo"], &["id", "modelId"]).map(str::to_owned),
        usage,
        cost: metrics["cost"].as_f64().filter(|&cost| cost > 0.0),
        ..ModelCall::new(Key::of(index.to_le_bytes()))
    }
}
