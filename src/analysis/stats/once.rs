//! Counting each conversation, and each piece of copied history, once.

use std::collections::HashMap;

use rustc_hash::FxHashMap;

use crate::index::Summary;
use crate::index::ledger::{Item, Ledger};
use crate::model::{Key, ToolStatus};

/// A run, and the part of its ledger that no other run accounts for.
pub struct Counted {
    pub summary: Summary,
    pub ledger: Ledger,
}

/// What was copied goes to the fullest copy, and among equals to the run that ended first.
pub fn count_once(mut counted: Vec<Counted>) -> Vec<Counted> {
    one_of_each(&mut counted, |run| &run.summary);
    let mut owners: FxHashMap<(u8, Key), (usize, (u64, u64))> = FxHashMap::default();
    for (index, Counted { ledger, .. }) in counted.iter().enumerate() {
        for (key, entry) in ledger.entries.iter().filter_map(|it| Some((it.key?, it))) {
            let (kind, fullness) = rank(&entry.item);
            let owner = owners.entry((kind, key)).or_insert((index, fullness));
            if fullness > owner.1 {
                *owner = (index, fullness);
            }
        }
    }
    for (index, Counted { ledger, .. }) in counted.iter_mut().enumerate() {
        ledger.entries.retain(|entry| {
            entry
                .key
                .and_then(|key| owners.get(&(rank(&entry.item).0, key)))
                .is_none_or(|owner| owner.0 == index)
        });
    }
    counted
}

/// An item's kind, and how much this copy of it says.
fn rank(item: &Item) -> (u8, (u64, u64)) {
    match item {
        Item::Prompt => (0, (0, 0)),
        Item::Model { usage, .. } => (
            1,
            usage.map_or((0, 0), |usage| (usage.output, usage.total())),
        ),
        Item::Tool { status, .. } => {
            let known = status.filter(|&status| status != ToolStatus::Unknown);
            (2, known.map_or((0, 0), |it| (1, it.is_failure().into())))
        }
    }
}

/// Leaves one view of each conversation, with originals before their forks.
pub fn one_of_each<T>(runs: &mut Vec<T>, summary: fn(&T) -> &Summary) {
    let conversation = |run: &Summary| Some((run.agent.clone(), run.native_id.clone()?));
    let mut best = HashMap::new();
    for run in runs.iter().map(summary) {
        if let Some(conversation) = conversation(run) {
            let rank = best.entry(conversation).or_insert_with(|| run.view_rank());
            *rank = run.view_rank().min(*rank);
        }
    }
    runs.retain(|run| {
        let run = summary(run);
        conversation(run).is_none_or(|it| best.get(&it) == Some(&run.view_rank()))
    });
    runs.sort_by_cached_key(|run| {
        let run = summary(run);
        (
            run.forked_from.is_some(),
            run.started_at,
            run.updated_at,
            run.id.clone(),
        )
    });
    runs.dedup_by(|a, b| summary(a) == summary(b));
}
