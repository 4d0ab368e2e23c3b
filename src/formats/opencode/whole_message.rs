//! The messages of opencode 2, each an item that holds its parts. One is saved again as it grows.

use serde::{Deserialize, Serialize};

use super::session::{api_error, image, usage};
use super::tool::Turn;
use crate::formats::fields::{Fields, Raw};
use crate::formats::{Facts, Recent};
use crate::model::{About, Compaction, Fact, Key, ModelCall, Spend, Text, Time, TurnEnd, Voice};

/// Version 1 has parts of some of these types, but those name their message.
const TYPES: &[&str] = &[
    "user",
    "assistant",
    "idle",
    "system",
    "synthetic",
    "skill",
    "shell",
];

pub fn is_one(item: &Fields<'_>) -> bool {
    let kind = item.get("type").text().unwrap_or_default();
    let is_compaction = kind == "compaction" && item.has("status");
    let is_known = TYPES.contains(&&*kind) || kind.ends_with("-switched") || is_compaction;
    is_known && !item.has("messageID")
}

#[derive(Default, Serialize, Deserialize)]
pub struct WholeMessages {
    /// The messages, and the things in them, that must not be given twice.
    given: Recent<Key, ()>,
    /// When the latest response began.
    latest: Option<Time>,
    has_ended: bool,
}

impl WholeMessages {
    fn is_new(&mut self, what: Key) -> bool {
        let is_new = self.given.take(&what).is_none();
        self.given.put(what, ());
        is_new
    }

    /// `key` is the message's, as in [`ModelCall::key`].
    pub fn read(&mut self, message: &Fields<'_>, key: Key, turn: &mut Turn, out: &mut Facts) {
        let id = Key::of(message.get("id").id().unwrap_or_default());
        let kind = message.get("type").string().unwrap_or_default();
        if kind == "assistant" {
            // An old response that is saved again, as when its outputs are cleared, does nothing anew.
            if out.time < self.latest && self.given.get(&id).is_none() {
                return out.kind(kind);
            }
            self.latest = self.latest.max(out.time);
        }
        if self.is_new(id) {
            out.push(Fact::Node(id));
            turn.begin_step();
        }
        let words = |key| message.get(key).string().unwrap_or_default();
        let text = |voice, words: String| Text {
            id: Some(id),
            ..Text::new(voice, words)
        };
        match kind.as_str() {
            "user" => {
                self.has_ended = false;
                let files = message.get("files").items().into_iter();
                out.push(Fact::Text(Text {
                    key: Some(key),
                    images: files.filter_map(|file| image(&file.fields())).collect(),
                    ..text(Voice::Prompt, words("text"))
                }));
            }
            "assistant" => self.response(message, id, key, turn, out),
            "system" => out.push(Fact::Text(text(Voice::System, words("text")))),
            "synthetic" | "skill" => out.push(Fact::Text(text(Voice::Injected, words("text")))),
            // The user's own command.
            "shell" => {
                let output = message.get("output").fields().get("output").string();
                let shown = format!("$ {}\n{}", words("command"), output.unwrap_or_default());
                out.push(Fact::Text(text(Voice::Injected, shown)));
            }
            "compaction" => {
                if words("status") == "completed" && self.is_new(id.and("done")) {
                    out.push(Fact::Compaction(Compaction {
                        trigger: Some(words("reason")),
                        ..Compaction::default()
                    }));
                    out.push(Fact::Text(text(Voice::Summary, words("summary"))));
                }
                if let Some(usage) = usage(message.get("tokens")) {
                    out.push(Fact::Spend(Spend {
                        key: Some(key),
                        model: model(message),
                        usage,
                        cost: message.get("cost").number(),
                        ..Spend::default()
                    }));
                }
            }
            "idle" => {
                let end = match words("outcome").as_str() {
                    "failed" => TurnEnd::Failed(api_error(message.get("error")).message),
                    "interrupted" => TurnEnd::Interrupted,
                    _ => TurnEnd::Completed,
                };
                self.end_turn(end, out);
            }
            "location-switched" => out.about(About {
                cwd: turn.move_to(message),
                ..About::default()
            }),
            _ => {}
        }
        out.kind(kind);
    }

    fn response(
        &mut self,
        message: &Fields<'_>,
        id: Key,
        key: Key,
        turn: &mut Turn,
        out: &mut Facts,
    ) {
        let time = message.get("time").fields();
        let (created, completed) = (time.get("created").time(), time.get("completed").time());
        let (content, error) = (message.get("content").items(), message.get("error"));
        let finish = message.get("finish").string();
        // As the first step of a message of version 1, so that a migrated session's copies count once.
        let step = 1_u32.to_le_bytes();
        if !content.is_empty() || (finish.is_some() && !error.is_present()) {
            self.has_ended &= !self.is_new(id.and(step));
            out.push(Fact::ModelCall(ModelCall {
                key: Some(key.and(step)),
                model: model(message),
                usage: usage(message.get("tokens")),
                cost: message.get("cost").number(),
                stop_reason: finish.clone(),
                ..ModelCall::new(id.and(step))
            }));
        }
        for (index, part) in (0_u64..).zip(content.into_iter().map(Raw::fields)) {
            let id = id.and(index.to_le_bytes());
            let voice = match part.get("type").text().as_deref() {
                Some("text") => Voice::Reply,
                Some("reasoning") => Voice::Reasoning,
                Some("tool") if self.given.get(&id).is_none() => {
                    if turn.tool(&part, key, out) {
                        self.given.put(id, ());
                    }
                    continue;
                }
                _ => continue,
            };
            if let Some(words) = part.get("text").string().filter(|it| !it.is_empty()) {
                let id = Some(id);
                out.push(Fact::Text(Text {
                    id,
                    ..Text::new(voice, words)
                }));
            }
        }
        out.time = completed.or(out.time).max(created);
        if (finish.is_some() || error.is_present()) && self.is_new(id.and("done")) {
            turn.snapshot(&message.get("snapshot").fields(), out);
            let kind = error.fields().get("type").text();
            if kind.is_some_and(|kind| kind.starts_with("provider")) {
                out.push(Fact::ApiError(api_error(error)));
            } else if finish.as_deref() == Some("stop") {
                self.end_turn(TurnEnd::Completed, out);
            }
        }
    }

    fn end_turn(&mut self, end: TurnEnd, out: &mut Facts) {
        if !std::mem::replace(&mut self.has_ended, true) || end != TurnEnd::Completed {
            out.push(Fact::TurnEnd(end));
        }
    }
}

pub fn model(message: &Fields<'_>) -> Option<String> {
    message.get("model").fields().get("id").string()
}
