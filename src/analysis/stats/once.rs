//! Counting each conversation, and each piece of copied history, once.

use std::collections::HashMap;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::index::ledger::{Item, Ledger};
use crate::index::{Digest, Summary};
use crate::model::{Key, KeySet};
use crate::space::stored::Listed;
use crate::store::Store;

/// A run, and the part of its ledger that no other run accounts for.
pub struct Counted {
    pub summary: Summary,
    pub ledger: Ledger,
}

pub fn of_stored(store: &Store, runs: Vec<Listed>) -> Result<Vec<Counted>> {
    let ledgers: Vec<_> = runs
        .par_iter()
        .map(|run| Ledger::load(store, run.pk))
        .collect();
    let count = |(run, ledger): (Listed, Result<Ledger>)| {
        Ok(Counted {
            summary: run.summary,
            ledger: ledger?,
        })
    };
    Ok(count_once(
        runs.into_iter()
            .zip(ledgers)
            .map(count)
            .collect::<Result<_>>()?,
    ))
}

/// The same totals, but for those by day: a run that shares nothing with another is read from its digest.
pub fn of_stored_in_brief(store: &Store, runs: Vec<Listed>) -> Result<Vec<Counted>> {
    let digests = runs
        .iter()
        .map(|run| Digest::load(store, run.pk))
        .collect::<Result<Vec<_>>>()?;
    let repeated = repeated(
        digests
            .iter()
            .flat_map(|digest| &digest.keys)
            .flat_map(KeySet::iter),
    );
    let count = |(run, digest): (Listed, Digest)| {
        let shares = !repeated.is_empty()
            && digest
                .keys
                .iter()
                .flat_map(KeySet::iter)
                .any(|key| repeated.contains(&key));
        Ok(Counted {
            ledger: if shares {
                Ledger::load(store, run.pk)?
            } else {
                digest.merged
            },
            summary: run.summary,
        })
    };
    Ok(count_once(
        runs.into_iter()
            .zip(digests)
            .map(count)
            .collect::<Result<_>>()?,
    ))
}

/// What was copied goes to the fullest copy, and among equals to the run that ended first.
pub fn count_once(mut counted: Vec<Counted>) -> Vec<Counted> {
    keep_one_view(&mut counted);
    let order = |run: &Summary| (run.forked_from.is_some(), run.started_at, run.updated_at);
    counted.sort_unstable_by(|Counted { summary: a, .. }, Counted { summary: b, .. }| {
        order(a).cmp(&order(b)).then_with(|| a.id.cmp(&b.id))
    });
    counted.dedup_by(|a, b| a.summary == b.summary);

    let mut owners: FxHashMap<(u8, Key), (usize, (u64, u64))> = FxHashMap::default();
    let entries = counted.iter().flat_map(|run| &run.ledger.entries);
    let repeated = repeated(entries.filter_map(|entry| entry.key));
    if repeated.is_empty() {
        return counted;
    }
    for (index, Counted { ledger, .. }) in counted.iter().enumerate() {
        for entry in &ledger.entries {
            let Some(key) = entry.key.filter(|key| repeated.contains(key)) else {
                continue;
            };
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

/// Most keys occur once. A bit for each start of a key shows that of nearly all, and stays in the cache.
fn repeated(keys: impl Iterator<Item = Key> + Clone) -> FxHashSet<Key> {
    let mut seen = vec![0_u32; (keys.clone().count() / 2).next_power_of_two()];
    let (mut suspects, mask) = (FxHashSet::default(), seen.len() - 1);
    keys.clone().for_each(|key| {
        let start = (key.bits() >> 32) as usize;
        let (word, bit) = (&mut seen[(start / 32) & mask], 1 << (start % 32));
        if *word & bit != 0 {
            suspects.insert(key);
        }
        *word |= bit;
    });
    let mut once = FxHashSet::default();
    keys.filter(|key| suspects.contains(key) && !once.insert(*key))
        .collect()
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

fn keep_one_view(runs: &mut Vec<Counted>) {
    let conversation =
        |run: &Counted| Some((run.summary.agent.clone(), run.summary.native_id.clone()?));
    let mut best = HashMap::new();
    for run in runs.iter() {
        if let Some(conversation) = conversation(run) {
            let rank = best
                .entry(conversation)
                .or_insert_with(|| run.summary.view_rank());
            *rank = run.summary.view_rank().min(*rank);
        }
    }
    runs.retain(|run| {
        conversation(run)
            .is_none_or(|conversation| best.get(&conversation) == Some(&run.summary.view_rank()))
    });
}
