//! Messages, and the entries beside them, which all three formats share.

use serde::{Deserialize, Serialize};

use super::entry::{Block, Message, Tokens};
use super::outcome::{self, Awaited};
use super::prompt::Prompt;
use crate::formats::fields::{Content, Fields, Raw};
use crate::formats::{Facts, Recent, tools};
use crate::model::{
    About, ApiError, Compaction, Fact, Kept, Key, ModelCall, Spend, Text, ToolCall, TurnEnd, Voice,
};

#[derive(Default, Serialize, Deserialize)]
pub struct Conversation {
    awaited: Recent<Key, Awaited>,
    prompt: Prompt,
    model: Option<String>,
}

impl Conversation {
    /// `call` is the id for the model call, should the message be a response.
    pub fn message(&mut self, mut message: Message<'_>, call: Key, out: &mut Facts) {
        let (voice, words) = match message.role.as_str() {
            "assistant" => return self.response(message, call, out),
            "toolResult" => return self.result(message, None, out),
            "system" => {
                self.prompt.patch(message);
                return out.push(Fact::Setup(self.prompt.setup()));
            }
            "user" => (Voice::Prompt, None),
            "custom" | "hookMessage" => (Voice::Injected, None),
            "branchSummary" | "compactionSummary" => (Voice::Summary, message.summary.take()),
            "bashExecution" => {
                let (command, output) = (message.command.as_str(), message.output.as_str());
                if message.exclude_from_context.is_true() {
                    return out.summary(command);
                }
                (Voice::Injected, Some(format!("$ {command}\n{output}")))
            }
            role => return out.unknown(format!("message/{role}")),
        };
        let (content, images) = message.take_content();
        let text = words.unwrap_or(content);
        let stamp = Some(message.timestamp).filter(|stamp| stamp.is_present());
        out.push(Fact::Text(Text {
            images,
            key: stamp.map(|stamp| Key::of(stamp.source()).and(&text)),
            ..Text::new(voice, text)
        }));
    }

    fn response(&mut self, mut message: Message<'_>, id: Key, out: &mut Facts) {
        let usage = message.usage.as_ref().and_then(Tokens::usage);
        let blocks = match std::mem::take(&mut message.content) {
            Content::Blocks(blocks) => blocks,
            Content::Text(text) => vec![Block::of_text(text)],
            Content::Absent => Vec::new(),
        };
        // A fork's copy has the same time, and no other call has that and the same id or size too.
        let key = message.timestamp.is_present().then(|| {
            let size = usage.unwrap_or_default().total().to_le_bytes();
            let key = Key::of(message.timestamp.source()).and(size);
            key.and(message.response_id.as_str())
        });
        if usage.is_some() || !blocks.is_empty() {
            self.set_model(message.model.owned(), out);
            out.push(Fact::ModelCall(ModelCall {
                key,
                model: message.model.owned(),
                usage,
                billing: message
                    .usage
                    .as_ref()
                    .map(Tokens::billing)
                    .unwrap_or_default(),
                cost: message.usage.as_ref().and_then(Tokens::cost),
                stop_reason: message.stop_reason.owned(),
                duration_ms: message.duration_ms.count(),
                ..ModelCall::new(id)
            }));
        }
        for (index, mut block) in (0..).zip(blocks) {
            let voice = match block.kind.as_str() {
                "text" => Voice::Reply,
                "thinking" => Voice::Reasoning,
                "toolCall" => {
                    let (id, name) = (block.id.as_str(), block.name.as_str());
                    // OpenClaw's name for the shell.
                    let usual = if name == "exec" { "bash" } else { name };
                    let call = ToolCall {
                        key: key.map(|key| key.and(id)),
                        ..tools::call_like(id, name, usual, block.arguments.json())
                    };
                    self.call(call, out);
                    continue;
                }
                _ => continue,
            };
            if let Some(text) = block.text.take().filter(|text| !text.is_empty()) {
                let id = Some(text_id(id, index));
                out.push(Fact::Text(Text {
                    id,
                    ..Text::new(voice, text)
                }));
            }
        }
        match message.stop_reason.as_str() {
            "stop" => out.push(Fact::TurnEnd(TurnEnd::Completed)),
            "aborted" => out.push(Fact::TurnEnd(TurnEnd::Interrupted)),
            "error" => {
                let message = message.error_message.take().unwrap_or_default();
                let status = message
                    .split([' ', ':'])
                    .next()
                    .and_then(|n| n.parse().ok());
                out.push(Fact::ApiError(ApiError { message, status }));
            }
            _ => {}
        }
    }

    pub fn call(&mut self, call: ToolCall, out: &mut Facts) {
        self.awaited.put(Key::of(&call.id), Awaited::of(&call));
        out.push(Fact::ToolCall(call));
    }

    pub fn awaits(&self, call: Key) -> bool {
        self.awaited.get(&call).is_some()
    }

    pub fn result(&mut self, message: Message<'_>, took: Option<u64>, out: &mut Facts) {
        let awaited = self.awaited.take(&Key::of(message.tool_call_id.as_str()));
        outcome::read(message, awaited.unwrap_or_default(), took, out);
    }

    pub fn set_model(&mut self, model: Option<String>, out: &mut Facts) {
        if model.is_some() && model != self.model {
            self.model.clone_from(&model);
            out.model(model);
        }
    }

    pub fn header(&mut self, header: &Fields<'_>, out: &mut Facts) {
        // The parent is named by its file: `<time>_<id>.jsonl`.
        let parent = header.any(&["parentSession", "branchedFrom"]).text();
        let name = parent
            .as_deref()
            .and_then(|path| path.rsplit(['/', '\\', '_']).next());
        out.about(About {
            cwd: header.get("cwd").string(),
            forked_from: name.map(|name| name.trim_end_matches(".jsonl").to_owned()),
            ..About::default()
        });
        self.set_model(header.get("modelId").string(), out);
    }

    pub fn compaction(&mut self, entry: &Fields<'_>, trigger: Option<String>, out: &mut Facts) {
        let first_kept = entry.any(&["firstKeptEntryId", "firstKeptEntryIndex"]).id();
        // To keep nothing, the entry names itself.
        let first_kept = first_kept.filter(|first| Some(first) != entry.get("id").id().as_ref());
        out.push(Fact::Compaction(Compaction {
            kept: first_kept.map_or(Kept::Nothing, |id| Kept::From(Key::of(id))),
            trigger,
            tokens_before: entry.get("tokensBefore").count(),
            tokens_after: entry.get("estimatedTokensAfter").count(),
        }));
        self.summary(entry, out);
        if let Some(message) = entry.get("systemMessage").parse() {
            let earlier = std::mem::take(&mut self.prompt);
            self.prompt.patch(message);
            if self.prompt != earlier {
                out.push(Fact::Setup(self.prompt.setup()));
            }
        }
    }

    /// An entry's summary and the usage of a request of its own, if it has them.
    pub fn summary(&self, entry: &Fields<'_>, out: &mut Facts) {
        let summary = entry.get("summary");
        if let Some(text) = summary.string() {
            out.push(Fact::Text(Text::new(Voice::Summary, text)));
        }
        let tokens: Tokens<'_> = entry.get("usage").parse().unwrap_or_default();
        if let Some(usage) = tokens.usage() {
            let marks = [summary, entry.get("timestamp")].map(Raw::source);
            out.push(Fact::Spend(Spend {
                key: Some(
                    marks
                        .iter()
                        .fold(Key::of(entry.get("usage").source()), Key::and),
                ),
                model: entry.get("model").string().or_else(|| self.model.clone()),
                usage,
                billing: tokens.billing(),
                cost: tokens.cost(),
            }));
        }
    }
}

/// Names a block of a response, so that the whole text replaces its deltas.
pub fn text_id(call: Key, index: u64) -> Key {
    call.and(index.to_le_bytes())
}
