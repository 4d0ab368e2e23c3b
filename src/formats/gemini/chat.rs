//! A chat file: a header, then messages that are written again as they grow, and changes to the history.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::outcome::{self, Content};
use crate::formats::fields::{Fields, Raw};
use crate::formats::{Facts, Reader, tools};
use crate::model::{
    About, ApiError, Compaction, Fact, Kept, Key, ModelCall, Subagent, Text, ToolStatus, TurnEnd,
    Usage, Voice,
};

#[derive(Default, Serialize, Deserialize)]
pub struct Chat {
    /// The messages that the model still holds, in order.
    history: Vec<Key>,
    /// The words of the messages that it holds, to tell when one is saved again with others.
    words: BTreeMap<Key, Key>,
    /// The last reply, which is the one that may still grow, and what has been told of it.
    reply: Option<Key>,
    told: Vec<Key>,
    model: Option<String>,
    /// A summary and the answer that the client makes up for it, until a record says what they replace.
    replacement: Vec<(Key, Text)>,
}

impl Reader for Chat {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let record: Fields<'_> = serde_json::from_str(record)?;
        if record.has("type") {
            self.message(&record, out);
        } else if record.has("$set") {
            let changes = record.get("$set").fields();
            self.describe(&changes, out);
            out.time = changes.get("lastUpdated").time().or(out.time);
            out.kind("$set");
        } else if record.has("$patch") {
            out.kind("$patch");
            let removed = record.get("$patch").fields().get("removeIds").items();
            let removed: Vec<Key> = removed.into_iter().filter_map(key).collect();
            self.forget(|id| removed.contains(id), out);
        } else if record.has("$rewindTo") {
            out.kind("$rewindTo");
            let target = key(record.get("$rewindTo"));
            let kept = self.history.iter().position(|&id| Some(id) == target);
            self.history.truncate(kept.unwrap_or(0));
            out.push(Fact::Rewind {
                to: self.history.last().copied(),
            });
        } else if record.has("sessionId") {
            out.time = record.get("startTime").time();
            self.describe(&record, out);
            out.kind("session");
        } else {
            let (kind, _) = record.iter().next().unwrap_or_default();
            out.unknown(kind.to_owned());
        }
        Ok(())
    }
}

impl Chat {
    /// The header, or a change to it.
    fn describe(&mut self, header: &Fields<'_>, out: &mut Facts) {
        let is_main = out.scope.is_main();
        out.about(About {
            // A subagent's summary is its result.
            title: header.get("summary").string().filter(|_| is_main),
            cwd: header
                .get("directories")
                .items()
                .first()
                .and_then(|folder| folder.string()),
            ..About::default()
        });
        if header.has("messages") {
            let messages: Vec<_> = header
                .get("messages")
                .items()
                .into_iter()
                .map(Raw::fields)
                .collect();
            let listed: Vec<Key> = messages
                .iter()
                .filter_map(|message| key(message.get("id")))
                .collect();
            for message in &messages {
                if self.replacement.len() > 1 {
                    self.forget(|id| !listed.contains(id), out);
                }
                self.message(message, out);
            }
            self.forget(|id| !listed.contains(id), out);
        }
    }

    fn forget(&mut self, is_removed: impl Fn(&Key) -> bool, out: &mut Facts) {
        let removed: Vec<Key> = self.history.extract_if(.., |id| is_removed(id)).collect();
        self.words.retain(|id, _| !is_removed(id));
        if !self.replacement.is_empty() {
            out.push(Fact::Compaction(Compaction {
                kept: Kept::Nodes(self.history.clone()),
                ..Compaction::default()
            }));
            self.tell_replacement(out);
        } else if !removed.is_empty() {
            out.push(Fact::Forget(removed));
        }
    }

    fn tell_replacement(&mut self, out: &mut Facts) {
        for (id, text) in self.replacement.drain(..) {
            self.history.push(id);
            out.push(Fact::Node(id));
            out.push(Fact::Text(text));
        }
    }

    fn message(&mut self, message: &Fields<'_>, out: &mut Facts) {
        let kind = message.get("type").string().unwrap_or_default();
        let id = key(message.get("id")).unwrap_or_else(|| Key::of(out.seq.to_le_bytes()));
        let is_new = !self.history.contains(&id);
        let content = Content::of(message.get("content"));
        out.time = message.get("timestamp").time();
        out.kind(kind.clone());
        if is_new {
            let voice = match (kind.as_str(), self.replacement.len()) {
                ("user", 0) if is_summary(&content.text) => Some(Voice::Summary),
                ("gemini", 1) if !message.has("model") => Some(Voice::Injected),
                _ => None,
            };
            if let Some(voice) = voice {
                return self.replacement.push((id, Text::new(voice, content.text)));
            }
            self.tell_replacement(out);
            self.history.push(id);
            out.push(Fact::Node(id));
        }
        let words = Key::of(&content.text);
        let is_reworded = self
            .words
            .insert(id, words)
            .is_some_and(|earlier| earlier != words);
        match kind.as_str() {
            "gemini" if is_new || self.reply == Some(id) => {
                self.reply(id, message, content, is_reworded, out)
            }
            "gemini" if is_reworded && !content.text.is_empty() => {
                say(id, Voice::Reply, content.text, out)
            }
            "user" if is_new || is_reworded => user(id, content, out),
            "info" | "warning" | "error" if is_new => notice(&kind, content.text, out),
            "gemini" | "user" | "info" | "warning" | "error" => {}
            _ => out.unknown(kind),
        }
    }

    fn reply(
        &mut self,
        id: Key,
        message: &Fields<'_>,
        content: Content,
        is_reworded: bool,
        out: &mut Facts,
    ) {
        let model = message.get("model").string();
        let usage = usage(message.get("tokens"));
        if self.reply.replace(id) != Some(id) {
            self.told.clear();
        }
        if model.is_some() && model != self.model {
            self.model.clone_from(&model);
            out.model(model.clone());
        }
        let unique = unique(id, out);
        if self.is_news("call", message.get("tokens").source()) {
            out.push(Fact::ModelCall(ModelCall {
                key: Some(unique),
                model,
                usage,
                ..ModelCall::new(id)
            }));
        }
        let thoughts = thoughts(message.get("thoughts"));
        for (voice, text) in [(Voice::Reasoning, thoughts), (Voice::Reply, content.text)] {
            if !text.is_empty()
                && (self.is_news("text", &text) || (is_reworded && voice == Voice::Reply))
            {
                say(id, voice, text, out);
            }
        }
        let calls: Vec<_> = message
            .get("toolCalls")
            .items()
            .into_iter()
            .map(Raw::fields)
            .collect();
        self.tool_calls(&calls, unique, out);
    }

    fn tool_calls(&mut self, records: &[Fields<'_>], reply: Key, out: &mut Facts) {
        let mut finished = Vec::new();
        for record in records {
            let Some(id) = record.get("id").id() else {
                continue;
            };
            let name = record.get("name").string().unwrap_or_default();
            let mut call = tools::call(id, name, record.get("args").json());
            call.key = Some(reply.and(&call.id));
            if self.is_news("tool", &call.id) {
                out.push(Fact::ToolCall(call.clone()));
            }
            if let Some(result) = outcome::result(&call, record)
                && self.is_news("result", &call.id)
            {
                finished.push((record, call, result));
            }
        }
        for (record, call, result) in finished {
            out.time = record.get("timestamp").time().or(out.time);
            if let Some(id) = record.get("agentId").id() {
                let arguments = record.get("args").fields();
                out.push(Fact::Subagent(Subagent {
                    id,
                    call: Some(call.id.clone()),
                    task: arguments.any(&["prompt", "objective"]).string(),
                    name: arguments.get("agent_name").string(),
                }));
            }
            let succeeded = result.status == ToolStatus::Ok;
            out.push(Fact::ToolResult(result));
            if let Some(change) = tools::plan_change(&call).filter(|_| succeeded) {
                out.push(Fact::Plan(change));
            }
            if succeeded && call.name == "complete_task" {
                out.push(Fact::TurnEnd(TurnEnd::Completed));
            }
        }
    }

    fn is_news(&mut self, kind: &str, content: &str) -> bool {
        let key = Key::of(kind).and(content);
        let is_new = !self.told.contains(&key);
        self.told.extend(is_new.then_some(key));
        is_new
    }
}

fn key(id: Raw<'_>) -> Option<Key> {
    id.id().map(Key::of)
}

/// Some message ids are the same in every chat.
fn unique(id: Key, out: &Facts) -> Key {
    id.and(out.time.map_or(0, |time| time.millis()).to_le_bytes())
}

fn say(id: Key, voice: Voice, text: String, out: &mut Facts) {
    out.push(Fact::Text(Text {
        id: Some(id),
        ..Text::new(voice, text)
    }));
}

fn user(id: Key, content: Content, out: &mut Facts) {
    // Results come again as a message without words.
    if content.text.is_empty() && content.images.is_empty() {
        return;
    }
    let voice = if content.text.starts_with("<session_context>") {
        out.about(About {
            cwd: workspace(&content.text),
            ..About::default()
        });
        Voice::Injected
    } else {
        Voice::Prompt
    };
    out.push(Fact::Text(Text {
        id: Some(id),
        images: content.images,
        key: Some(unique(id, out)),
        ..Text::new(voice, content.text)
    }));
}

/// What the client told the user, which the model never sees.
fn notice(kind: &str, text: String, out: &mut Facts) {
    out.label.summary = Some(crate::text::one_line(&text, 200));
    if kind == "error" && text.contains("API Error") {
        out.push(Fact::ApiError(ApiError {
            message: text,
            status: None,
        }));
    } else if text.starts_with("Request cancelled") {
        out.push(Fact::TurnEnd(TurnEnd::Interrupted));
    }
}

fn is_summary(text: &str) -> bool {
    text.trim_end()
        .trim_end_matches('`')
        .trim_end()
        .ends_with("</state_snapshot>")
}

fn workspace(context: &str) -> Option<String> {
    let (_, list) = context.split_once("**Workspace Directories:**\n")?;
    Some(list.lines().next()?.trim().strip_prefix("- ")?.to_owned())
}

fn usage(tokens: Raw<'_>) -> Option<Usage> {
    let tokens = tokens.fields();
    let count = |key| tokens.get(key).count();
    let (input, output) = (count("input")?, count("output").unwrap_or(0));
    let output = output.saturating_add(count("thoughts").unwrap_or(0));
    Some(Usage::from_inclusive(
        input,
        count("cached").unwrap_or(0),
        0,
        output,
    ))
}

fn thoughts(list: Raw<'_>) -> String {
    let thought = |thought: Raw<'_>| {
        let thought = thought.fields();
        let description = thought.get("description").string().unwrap_or_default();
        match thought
            .get("subject")
            .text()
            .filter(|subject| !subject.is_empty())
        {
            Some(subject) => format!("**{subject}** {description}"),
            None => description,
        }
    };
    list.items()
        .into_iter()
        .map(thought)
        .collect::<Vec<_>>()
        .join("\n\n")
}
