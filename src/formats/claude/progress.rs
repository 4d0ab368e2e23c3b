//! Subagents as their parent's `progress` rows show them: the task, and each tool call and result.
//!
//! Where a subagent's own file is loaded too, that file stands in for these rows.

use serde::{Deserialize, Serialize};

use super::conversation::Conversation;
use super::outcome::Awaited;
use super::row::Row;
use crate::formats::{Facts, Recent};
use crate::model::{Fact, Key, Scope, Subagent};

#[derive(Default, Serialize, Deserialize)]
pub struct Progress {
    /// Shared by all the subagents, whose ids of calls differ.
    conversation: Conversation,
    linked: Recent<Key, ()>,
}

impl Progress {
    /// `parent` is the conversation that the row lies in.
    pub fn read(&mut self, row: Row<'_>, parent: &Conversation, out: &mut Facts) {
        let Some(data) = row.data.0 else {
            return;
        };
        let call = row.parent_tool_use_id.get();
        let (Some(inner), Some(id)) = (data.message.0, data.agent_id.get().or(call)) else {
            return;
        };
        if !matches!(inner.kind.as_str(), "user" | "assistant") {
            return;
        }
        if self.linked.take(&Key::of(id)).is_none() {
            let asked = match call.and_then(|call| parent.awaited.get(&Key::of(call))) {
                Some(Awaited::Subagent { link, .. }) => link.clone(),
                _ => Subagent::default(),
            };
            out.push(Fact::Subagent(Subagent {
                id: id.to_owned(),
                call: call.map(str::to_owned),
                ..asked
            }));
        }
        self.linked.put(Key::of(id), ());
        out.scope = Scope::agent(id);
        out.label.category = None;
        if inner.kind.as_str() == "user" {
            self.conversation.user(*inner, out);
        } else {
            self.conversation.assistant(*inner, None, out);
        }
    }
}
