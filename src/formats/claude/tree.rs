//! Rows link to their parents. This finds the rewinds and the inline subagents in those links.

use serde::{Deserialize, Serialize};

use super::row::Row;
use crate::formats::Recent;
use crate::model::Key;

/// The end of the conversation. Parallel calls and hooks give a row several children without any branching,
/// so only a row in the user's role that goes back beyond the latest step is a rewind.
#[derive(Default, Serialize, Deserialize)]
pub struct Tip {
    /// The rows since the latest prompt or model call began.
    step: Recent<Key, ()>,
    call: Option<Key>,
    has_messages: bool,
    /// Bookkeeping rows that hang from an earlier row: the last of them, and that row.
    detour: Option<(Key, Option<Key>)>,
}

impl Tip {
    /// Takes in a row. If it rewinds the conversation, gives the row it goes back to, if any.
    pub fn follow(&mut self, row: &Row<'_>, node: Key) -> Option<Option<Key>> {
        let parent = row.parent();
        let follows = row.parent_uuid.is_none() || parent.is_some_and(|key| self.holds(key));
        let branch = match self.detour.take() {
            Some((last, root)) if parent == Some(last) => Some(root),
            _ => (self.has_messages && !follows).then_some(parent),
        };
        let mut rewind = None;
        match row.kind.as_str() {
            "assistant" => {
                let call = row.message.as_ref().and_then(|m| m.id.get()).map(Key::of);
                if std::mem::replace(&mut self.call, call) != call {
                    self.step.clear();
                }
                self.has_messages = true;
            }
            "user" if row.has_results() => {}
            "user" => {
                rewind = branch.filter(|_| !row.is_compact_summary.is_true());
                if rewind.is_some() {
                    self.step.clear();
                }
                self.has_messages = true;
            }
            _ if row.subtype.as_str() == "compact_boundary" => {}
            _ => self.detour = branch.map(|root| (node, root)),
        }
        self.step.put(node, ());
        rewind
    }

    /// The row is a prompt, so going back to any row before it drops it.
    pub fn prompted(&mut self, node: Key) {
        self.step.clear();
        self.step.put(node, ());
    }

    pub fn holds(&self, node: Key) -> bool {
        self.step.get(&node).is_some()
    }
}

/// Subagents whose rows lie in their parent's file. Each is a chain from a row without a parent.
#[derive(Default, Serialize, Deserialize)]
pub struct Sidechains {
    /// The latest rows, and the subagent of each.
    rows: Recent<Key, Key>,
    /// Each subagent's id, which is its first row's uuid.
    ids: Recent<Key, String>,
}

impl Sidechains {
    /// The subagent of a row, and whether the row is its first.
    pub fn place(&mut self, row: &Row<'_>) -> (&str, bool) {
        // Taking the parent out leaves mostly tips, so a slow subagent outlasts a busy one's rows.
        let known = row.parent().and_then(|parent| {
            let latest = self.rows.iter().next_back().map(|(_, agent)| *agent);
            self.rows.take(&parent).or(latest)
        });
        let node = Key::of(row.uuid.as_str());
        let agent = known.unwrap_or(node);
        if known.is_none() {
            self.ids
                .put(agent, row.uuid.get().unwrap_or("sidechain").to_owned());
        }
        self.rows.put(node, agent);
        let id = self.ids.get(&agent).map_or("sidechain", String::as_str);
        (id, known.is_none())
    }
}
