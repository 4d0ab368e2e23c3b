//! Pi's own session files: a list of entries in version 1, and a tree from version 2 on.

use serde::{Deserialize, Serialize};

use super::conversation::Conversation;
use super::entry::{Entry, Message};
use super::events;
use crate::formats::fields::{Fields, Sample};
use crate::formats::{Facts, Identity, Reader};
use crate::model::{About, Fact, Key, Text, Time, Voice};

pub fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let is_entry = |entry: &Sample<'_>| {
        let message = entry.get("message").fields();
        entry.get("type").text().as_deref() == Some("message")
            && message.has("role")
            && (entry.has("parentId") || message.get("timestamp").count().is_some())
    };
    let header = named_by_header(records);
    if events::has_events(records, header.is_some()) {
        return None;
    }
    header.or_else(|| records.iter().any(is_entry).then(Identity::default))
}

pub fn named_by_header(records: &[Sample<'_>]) -> Option<Identity> {
    let header = records.iter().find(|entry| {
        entry.get("type").text().as_deref() == Some("session")
            && ["id", "timestamp", "cwd"].iter().all(|key| entry.has(key))
    })?;
    Some(Identity::of(header.get("id").string()))
}

#[derive(Default, Serialize, Deserialize)]
pub struct Session {
    conversation: Conversation,
    /// The latest entry of the tree.
    leaf: Option<Key>,
    /// Version 1 names an entry by its place, the header's being 0.
    entries: u64,
}

impl Reader for Session {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let entry: Entry<'_> = serde_json::from_str(record)?;
        out.time = entry.timestamp.get().and_then(Time::parse);
        if entry.kind.as_str() == "session" {
            (self.leaf, self.entries) = (None, 0);
        } else {
            self.entries += 1;
            self.enter(&entry, out);
        }
        match entry.message.0 {
            Some(message) if entry.kind.as_str() == "message" => {
                out.kind(format!("message/{}", message.role.as_str()));
                let call = Key::of(out.seq.to_le_bytes());
                self.conversation.message(message, call, out);
            }
            _ => self.other(entry.kind.as_str(), record, out),
        }
        Ok(())
    }
}

impl Session {
    fn enter(&mut self, entry: &Entry<'_>, out: &mut Facts) {
        let Some(node) = entry.id.get().map(Key::of) else {
            return out.push(Fact::Node(Key::of(self.entries.to_string())));
        };
        let to = entry.parent_id.get().map(Key::of);
        if self.leaf.replace(node).is_some_and(|leaf| Some(leaf) != to) {
            out.push(Fact::Rewind { to });
        }
        out.push(Fact::Node(node));
    }

    fn other(&mut self, kind: &str, record: &str, out: &mut Facts) {
        let entry = Fields::of(record);
        out.kind(kind.to_owned());
        match kind {
            "session" => self.conversation.header(&entry, out),
            "model_change" => self
                .conversation
                .set_model(entry.get("modelId").string(), out),
            "compaction" => self.conversation.compaction(&entry, None, out),
            "branch_summary" | "usage" => self.conversation.summary(&entry, out),
            "custom_message" => {
                let mut message: Message<'_> = serde_json::from_str(record).unwrap_or_default();
                let (text, images) = message.take_content();
                out.push(Fact::Text(Text {
                    images,
                    ..Text::new(Voice::Injected, text)
                }));
            }
            "context_edit" if entry.get("replacement").is_present() => {
                let target = entry.get("targetId").id().unwrap_or_default();
                out.summary(&format!(
                    "from here on the model sees other content for entry {target}"
                ));
            }
            "context_edit" => {
                let target = entry.get("targetId").id().map(Key::of);
                out.push(Fact::Forget(Vec::from_iter(target)));
            }
            "session_info" => out.about(About {
                title: entry.get("name").string(),
                ..About::default()
            }),
            "thinking_level_change" | "label" | "custom" => {
                let words = entry.any(&["thinkingLevel", "label", "customType"]);
                out.summary(&words.text().unwrap_or_default());
            }
            _ => out.label.unknown = true,
        }
    }
}
