//! Totals over many runs, with each conversation and each piece of copied history counted once.

use std::collections::HashMap;

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::model::Key;
use crate::run::ledger::{Item, Ledger, Totals};
use crate::space::stored::Listed;
use crate::store::Store;

/// A run, and the part of its ledger that no other run accounts for.
pub struct Counted {
    pub run: Listed,
    pub ledger: Ledger,
}

#[derive(Debug, Serialize)]
pub struct Stats {
    pub runs: usize,
    #[serde(flatten)]
    pub totals: Totals,
}

impl Stats {
    pub fn of(counted: &[Counted]) -> Self {
        let entries = counted.iter().flat_map(|counted| &counted.ledger.entries);
        Self {
            runs: counted.len(),
            totals: Totals::of(entries.map(|entry| &entry.item)),
        }
    }
}

/// What was copied goes to the fullest copy, and among equals to the run that ended first.
pub fn count_once(store: &Store, mut runs: Vec<Listed>) -> Result<Vec<Counted>> {
    keep_one_view(&mut runs);
    runs.sort_by(|a, b| {
        let order = |run: &Listed| {
            (
                run.summary.forked_from.is_some(),
                run.summary.started_at,
                run.summary.updated_at,
            )
        };
        order(a)
            .cmp(&order(b))
            .then_with(|| a.summary.id.cmp(&b.summary.id))
    });
    let mut counted = runs
        .into_iter()
        .map(|run| {
            Ok(Counted {
                ledger: Ledger::load(store, run.pk)?,
                run,
            })
        })
        .collect::<Result<Vec<_>>>()?;

    let mut owners: FxHashMap<(u8, Key), (usize, (u64, u64))> = FxHashMap::default();
    owners.reserve(
        counted
            .iter()
            .map(|counted| counted.ledger.entries.len())
            .sum(),
    );
    let mut has_copies = false;
    for (index, Counted { ledger, .. }) in counted.iter().enumerate() {
        for entry in &ledger.entries {
            let Some(key) = entry.key else { continue };
            let (kind, fullness) = rank(&entry.item);
            let owner = owners.entry((kind, key)).or_insert((index, fullness));
            has_copies |= owner.0 != index;
            if fullness > owner.1 {
                *owner = (index, fullness);
            }
        }
    }
    for (index, Counted { ledger, .. }) in counted.iter_mut().enumerate().filter(|_| has_copies) {
        ledger.entries.retain(|entry| {
            entry
                .key
                .and_then(|key| owners.get(&(rank(&entry.item).0, key)))
                .is_none_or(|owner| owner.0 == index)
        });
    }
    Ok(counted)
}

/// An item's kind, and how much this copy of it says.
fn rank(item: &Item) -> (u8, (u64, u64)) {
    match item {
        Item::Prompt => (0, (0, 0)),
        Item::Model { usage, .. } => (
            1,
            usage.map_or((0, 0), |usage| (usage.output, usage.total())),
        ),
        Item::Tool { status, .. } => (
            2,
            status.map_or((0, 0), |status| (1, u64::from(status.is_failure()))),
        ),
    }
}

fn keep_one_view(runs: &mut Vec<Listed>) {
    let conversation =
        |run: &Listed| Some((run.summary.agent.clone(), run.summary.native_id.clone()?));
    let mut best = HashMap::new();
    for run in runs.iter() {
        if let Some(conversation) = conversation(run) {
            let rank = best.entry(conversation).or_insert_with(|| run.view_rank());
            *rank = run.view_rank().min(*rank);
        }
    }
    runs.retain(|run| {
        conversation(run)
            .is_none_or(|conversation| best.get(&conversation) == Some(&run.view_rank()))
    });
}
