//! All by which marks in one part of a run can bear on another part.

use crate::model::{Key, KeySet, Scope};
use crate::records::marks::{Effect, Gist};

#[derive(Default)]
pub struct Mentions {
    /// The ids of texts, calls, spends and subagents.
    ids: Vec<Key>,
    /// Each file that was touched, and whether that deleted it.
    files: Vec<(Key, bool)>,
    cuts_context: bool,
}

impl Mentions {
    pub(super) fn add(&mut self, scope: &Scope, gist: &Gist) {
        self.cuts_context |= gist.cuts_context();
        let id = match gist {
            Gist::Text { id, .. } => *id,
            Gist::Call(call) => Some(Key::of(&call.id)),
            Gist::Result(result) => Some(result.call),
            Gist::File {
                path, call, effect, ..
            } => {
                self.files.push((Key::of(path), *effect == Effect::Deleted));
                *call
            }
            Gist::Permission(permission) => permission.call.as_ref().map(Key::of),
            Gist::ModelCall(call) => Some(call.id),
            Gist::Request(call) | Gist::Retract(call) => Some(*call),
            Gist::Spend(spend) => spend.key,
            Gist::Subagent(subagent) => Some(Key::of(&subagent.id)),
            Gist::Rewind(_)
            | Gist::Forget(_)
            | Gist::Compaction(_)
            | Gist::About(_)
            | Gist::Setup
            | Gist::ApiError(_)
            | Gist::Plan
            | Gist::State { .. }
            | Gist::Node(_)
            | Gist::TurnEnd(_)
            | Gist::Gap(_)
            | Gist::Damaged(_)
            | Gist::Unknown(_)
            | Gist::Tick => None,
        };
        self.ids
            .extend(id.into_iter().chain(scope.agent_id().map(Key::of)));
    }

    /// What a later part must not mention.
    pub fn into_keys(self) -> KeySet {
        let files = self
            .files
            .into_iter()
            .flat_map(|(file, deleted)| [Some(file), deleted.then(|| deletion_of(file))]);
        self.ids.into_iter().chain(files.flatten()).collect()
    }

    /// Two parts may touch the same file, unless one of them deletes it.
    pub fn bear_on(&self, earlier: &KeySet) -> bool {
        let files = self
            .files
            .iter()
            .map(|&(file, deleted)| if deleted { file } else { deletion_of(file) });
        self.cuts_context
            || self
                .ids
                .iter()
                .copied()
                .chain(files)
                .any(|key| earlier.may_hold(key))
    }
}

fn deletion_of(file: Key) -> Key {
    file.and("deleted")
}
