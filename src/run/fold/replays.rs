//! History that a subagent's file repeats from its parent's. It was done once, so it counts once.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Key, Voice};
use crate::records::marks::Gist;

#[derive(Default)]
pub struct Replays {
    /// The first lane that holds each prompt, model call, tool call and spend.
    holders: FxHashMap<Key, usize>,
    /// The replayed tool calls, by lane and id.
    calls: FxHashSet<(usize, Key)>,
    /// The lane whose latest prompt or model call was a replay.
    replaying: Option<usize>,
}

impl Replays {
    /// Says whether an earlier lane holds the same, or `None` if the mark has no key to tell by.
    pub fn note(&mut self, lane: usize, gist: &Gist) -> Option<bool> {
        let key = match gist {
            Gist::Text { key, .. } => (*key)?,
            Gist::ModelCall(call) => call.key?,
            Gist::Spend(spend) => spend.key?,
            // A gateway may number the calls of each agent from 1.
            Gist::Call(call) => call.key?.and(call.fingerprint.bits().to_le_bytes()),
            _ => return None,
        };
        let holder = self.holders.entry(key).or_insert(lane);
        *holder = lane.min(*holder);
        Some(*holder < lane)
    }

    /// What is left of a mark. Replayed words stay as something that the subagent was shown.
    pub fn sift(&mut self, lane: usize, mut gist: Gist) -> Gist {
        let is_replay = self.note(lane, &gist);
        if let Gist::ModelCall(_)
        | Gist::Text {
            voice: Voice::Prompt,
            ..
        } = gist
        {
            self.replaying = (is_replay == Some(true)).then_some(lane);
        }
        let is_replay = is_replay == Some(true);
        let is_replaying = self.replaying == Some(lane);
        match &mut gist {
            Gist::ModelCall(call) if is_replay => Gist::Retract(call.id),
            Gist::Spend(_) if is_replay => Gist::Tick,
            Gist::Call(call) if is_replay => {
                self.calls.insert((lane, Key::of(&call.id)));
                Gist::Tick
            }
            Gist::Result(result) if self.calls.contains(&(lane, result.call)) => Gist::Tick,
            Gist::File {
                call: Some(call), ..
            } if self.calls.contains(&(lane, *call)) => Gist::Tick,
            Gist::TurnEnd(_) if is_replaying => Gist::Tick,
            Gist::Text { voice, title, .. } if is_replaying => {
                if matches!(voice, Voice::Prompt | Voice::Reply) {
                    (*voice, *title) = (Voice::Injected, None);
                }
                gist
            }
            _ => gist,
        }
    }
}
