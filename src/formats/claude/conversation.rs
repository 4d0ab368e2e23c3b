//! The `user` and `assistant` rows, which all three formats share.

use serde::{Deserialize, Serialize};

use super::outcome::{self, Awaited};
use super::row::{Block, Message, Row, Tokens, blocks};
use crate::formats::fields::Fields;
use crate::formats::{Facts, Recent, notes, provider, tools};
use crate::model::{ApiError, Compaction, Fact, Kept, Key, ModelCall, Text, TurnEnd, Usage, Voice};

const SUMMARY_LEAD: &str = "This session is being continued from a previous conversation";
pub const INTERRUPTED: &str = "[Request interrupted by user";

/// Shorter ids are a gateway's or a mock's counter, and recur in other runs.
const UNIQUE_ID_LENGTH: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub struct Conversation {
    pub awaited: Recent<Key, Awaited>,
    /// The id of the latest model call.
    call: Option<Key>,
    model: String,
    /// The turn's end has been given, which several rows may mark.
    ended: bool,
}

impl Conversation {
    /// The main agent's latest model.
    pub fn model(&self) -> Option<String> {
        (!self.model.is_empty()).then(|| self.model.clone())
    }

    /// Gives the model call that the row is part of. `streamed` names the deltas that its text replaces.
    pub fn assistant(
        &mut self,
        mut row: Row<'_>,
        mut streamed: Option<Key>,
        out: &mut Facts,
    ) -> Option<(Key, Option<Usage>)> {
        let message = row.message.0.take()?;
        if message.model.as_str() == "<synthetic>" || row.is_api_error_message.is_true() {
            if let Some(failure) = made_up(&row, message, out) {
                self.end_turn(TurnEnd::Failed(failure), out);
            }
            return None;
        }
        let call = ModelCall {
            cost: row.cost_usd.number(),
            duration_ms: row.duration_ms.count(),
            ..self.model_call(&row, &message, out)
        };
        let (id, usage) = (call.id, call.usage);
        let mut replied = false;
        let iterations = message.usage.as_ref().and_then(Tokens::iterations);
        let beside = iterations.map(|all| provider::spends_beside(&all, call.key.or(Some(id))));
        out.push(Fact::ModelCall(call));
        for spend in beside.into_iter().flatten() {
            out.push(Fact::Spend(spend));
        }
        for (index, mut block) in blocks(message.content).into_iter().enumerate() {
            let voice = match block.kind.as_str() {
                "text" => Voice::Reply,
                "thinking" => Voice::Reasoning,
                "tool_use" | "server_tool_use" | "mcp_tool_use" => {
                    self.tool_use(&block, id, out);
                    continue;
                }
                // The provider ran the tool, such as the advisor, in the midst of the response.
                kind if kind.ends_with("_tool_result") => {
                    out.push(Fact::ToolResult(outcome::shown(block)));
                    continue;
                }
                _ => continue,
            };
            if let Some(text) = block.text.take().filter(|text| !text.is_empty()) {
                replied |= voice == Voice::Reply;
                // Most rows have one block, and a key that repeats the row's takes no room in an index.
                let of_block = |node: Key| {
                    if index == 0 {
                        node
                    } else {
                        node.and(index.to_le_bytes())
                    }
                };
                let own = || row.node().map(of_block);
                out.push(Fact::Text(Text {
                    id: streamed.take().or_else(own),
                    ..Text::new(voice, text)
                }));
            }
        }
        if replied && message.stop_reason.as_str() == "end_turn" {
            self.end_turn(TurnEnd::Completed, out);
        }
        Some((id, usage))
    }

    pub fn end_turn(&mut self, end: TurnEnd, out: &mut Facts) {
        if !std::mem::replace(&mut self.ended, true) || end != TurnEnd::Completed {
            out.push(Fact::TurnEnd(end));
        }
    }

    pub fn model_call(
        &mut self,
        row: &Row<'_>,
        message: &Message<'_>,
        out: &mut Facts,
    ) -> ModelCall {
        let id = message.id.get().map(Key::of).or(row.node());
        let id = id.unwrap_or_else(|| Key::of(out.seq.to_le_bytes()));
        let opens = self.call.replace(id) != Some(id);
        self.ended = false;
        let key = if message.id.as_str().len() >= UNIQUE_ID_LENGTH {
            Some(id)
        } else {
            row.node().filter(|_| opens)
        };
        if out.scope.is_main() {
            out.model(super::changed(&mut self.model, &message.model));
        }
        ModelCall {
            key,
            model: message.model.owned(),
            usage: message.usage.as_ref().and_then(|tokens| tokens.usage()),
            billing: message
                .usage
                .as_ref()
                .map(Tokens::billing)
                .unwrap_or_default(),
            miss_cause: message.miss_cause(),
            stop_reason: message.stop_reason.owned(),
            ..ModelCall::new(id)
        }
    }

    fn tool_use(&mut self, block: &Block<'_>, model_call: Key, out: &mut Facts) {
        let id = block.id.as_str();
        let mut call = tools::call(id, block.name.as_str(), block.input.json());
        call.key = match out.time {
            Some(time) if id.len() < UNIQUE_ID_LENGTH => {
                Some(model_call.and(id).and(time.millis().to_le_bytes()))
            }
            _ => Some(model_call.and(id)),
        };
        if let Some(awaited) = outcome::awaited(&mut call) {
            self.awaited.put(Key::of(id), awaited);
        }
        out.push(Fact::ToolCall(call));
    }

    /// Says whether the row holds a prompt.
    pub fn user(&mut self, mut row: Row<'_>, out: &mut Facts) -> bool {
        let beside_results = row.has_results();
        let Some(message) = row.message.0.take() else {
            return false;
        };
        let mut texts: Vec<Text> = Vec::new();
        let mut images = Vec::new();
        for mut block in blocks(message.content) {
            match block.kind.as_str() {
                "tool_result" => {
                    let awaited = self.awaited.take(&Key::of(block.id.as_str()));
                    outcome::read(block, awaited, &mut row, out);
                }
                "image" => images.push(block.image()),
                "text" => {
                    let words = block.text.take().unwrap_or_default();
                    let text = user_text(&row, beside_results, words);
                    match texts.iter_mut().find(|earlier| earlier.voice == text.voice) {
                        Some(earlier) => earlier.text.extend(["\n", &text.text]),
                        None => texts.push(text),
                    }
                }
                _ => {}
            }
        }
        if !images.is_empty() {
            if texts.is_empty() {
                texts.push(user_text(&row, beside_results, String::new()));
            }
            let prompt = texts.iter_mut().max_by_key(|t| t.voice == Voice::Prompt);
            prompt
                .into_iter()
                .for_each(|text| text.images.append(&mut images));
        }
        let prompted = texts.iter().any(|text| text.voice == Voice::Prompt);
        self.ended &= !prompted;
        for text in texts {
            let interrupted = text.text.starts_with(INTERRUPTED);
            say(text, &row, out);
            if interrupted {
                self.end_turn(TurnEnd::Interrupted, out);
            }
        }
        prompted
    }
}

/// Pushes a text in the user's role, named so that a repeated row and a fork's copy count once.
pub fn say(mut text: Text, row: &Row<'_>, out: &mut Facts) {
    text.id = row.node();
    if text.voice == Voice::Prompt {
        // Some forks give their copies new uuids, but all keep the times.
        let stamped = row
            .timestamp
            .get()
            .map(|time| Key::of(time).and(&text.text));
        text.key = stamped.or(row.node());
    }
    out.push(Fact::Text(text));
}

fn user_text(row: &Row<'_>, beside_results: bool, words: String) -> Text {
    let bare = words.trim();
    let tagged = bare.starts_with("<command-name>") || notes::is_all_notes(bare);
    let unprompted = beside_results || row.is_meta.is_true() || row.is_synthetic.is_true();
    if row.is_compact_summary.is_true() || bare.starts_with(SUMMARY_LEAD) {
        Text::new(Voice::Summary, words)
    } else if unprompted || tagged {
        Text::new(Voice::Injected, words)
    } else {
        Text::new(Voice::Prompt, typed_command(bare).unwrap_or(words))
    }
}

/// A slash command that goes to the model, as it was typed. Those that the harness runs itself lead with their name.
fn typed_command(text: &str) -> Option<String> {
    let text = text.strip_prefix("<command-message>")?;
    let inside = |open, close| Some(text.split_once(open)?.1.rsplit_once(close)?.0);
    let name = inside("<command-name>", "</command-name>")?;
    let arguments = inside("<command-args>", "</command-args>").unwrap_or_default();
    Some(format!("{name} {arguments}").trim_end().to_owned())
}

/// A reply that the harness wrote, mostly to show that a request failed for good. Gives that failure.
fn made_up(row: &Row<'_>, message: Message<'_>, out: &mut Facts) -> Option<String> {
    let texts = blocks(message.content).into_iter();
    let text: String = texts.filter_map(|mut block| block.text.take()).collect();
    if row.is_api_error_message.is_true() || row.error.is_present() || text.starts_with("API Error")
    {
        let stated = text
            .strip_prefix("API Error: ")
            .and_then(|rest| rest.get(..3));
        let status = row.api_error_status.parse();
        out.push(Fact::ApiError(ApiError {
            status: status.or_else(|| stated?.parse().ok()),
            message: text.clone(),
        }));
        Some(text)
    } else {
        out.summary(&text);
        None
    }
}

pub fn compaction(record: &Fields<'_>) -> Compaction {
    let meta = record
        .any(&["compactMetadata", "compact_metadata"])
        .fields();
    let listed = meta.any(&["preservedMessages", "preserved_messages"]);
    let segment = meta.any(&["preservedSegment", "preserved_segment"]);
    let uuids: Option<Vec<String>> = listed.fields().get("uuids").parse();
    let head = segment.fields().any(&["headUuid", "head_uuid"]).string();
    Compaction {
        kept: match (uuids, head) {
            (Some(uuids), _) => Kept::Nodes(uuids.iter().map(Key::of).collect()),
            (None, Some(head)) => Kept::From(Key::of(head)),
            (None, None) => Kept::Nothing,
        },
        trigger: meta.get("trigger").string(),
        tokens_before: meta.any(&["preTokens", "pre_tokens"]).count(),
        tokens_after: meta.any(&["postTokens", "post_tokens"]).count(),
    }
}
