//! Where a run is likely to fall into two parts that say nothing of each other.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::model::{Scope, Seq, Time, Voice};
use crate::records::marks::{Gist, Marked};
use crate::records::{Archive, Lane};

/// The last seq before it, of each lane that has any.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Cut(BTreeMap<Scope, Seq>);

impl Cut {
    /// Before the main agent's last prompt, and after the subagents that had ended by then.
    pub fn before_last_turn(archive: &Archive) -> Result<Option<Self>> {
        let Some((main, subagents)) = archive
            .lanes()
            .split_first()
            .filter(|_| !archive.was_rewritten())
        else {
            return Ok(None);
        };
        let turn_or_loss = |record: &Marked| {
            if record.marks.iter().any(|mark| mark.gist.cuts_context()) {
                Some(None)
            } else {
                turn_start(record).map(|time| Some((record.seq, time)))
            }
        };
        let Some((prompt, start)) = find_last(archive, main, turn_or_loss)?.flatten() else {
            return Ok(None);
        };
        let mut heads = BTreeMap::from([(Scope::MAIN, prompt - 1)]);
        for lane in subagents {
            let end = find_last(archive, lane, |record| {
                record.marks.iter().filter_map(|mark| mark.time).max()
            })?;
            if end < Some(start) {
                heads.insert(lane.scope.clone(), lane.head());
            }
        }
        Ok(Some(Self(heads)))
    }

    pub fn head_of(&self, lane: &Scope) -> Seq {
        self.0.get(lane).copied().unwrap_or(0)
    }

    pub fn chunks_after(&self, archive: &Archive) -> usize {
        let later = archive.lanes().iter().map(|lane| {
            let first = self.head_of(&lane.scope) + 1;
            lane.chunks
                .iter()
                .filter(|chunk| chunk.next_seq() > first)
                .count()
        });
        later.sum()
    }
}

fn find_last<T>(
    archive: &Archive,
    lane: &Lane,
    find: impl Fn(&Marked) -> Option<T>,
) -> Result<Option<T>> {
    for chunk in lane.chunks.iter().rev() {
        if let Some(found) = archive.marks(chunk)?.iter().rev().find_map(&find) {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// The time of a record whose first step is a whole prompt to the main agent.
fn turn_start(record: &Marked) -> Option<Time> {
    let mut marks = record.marks.iter();
    let first =
        marks.find(|mark| !matches!(mark.gist, Gist::About(_) | Gist::Node(_) | Gist::Setup))?;
    let is_prompt = matches!(
        first.gist,
        Gist::Text {
            voice: Voice::Prompt,
            fragment: false,
            ..
        }
    );
    first.time.filter(|_| is_prompt && first.scope.is_main())
}
