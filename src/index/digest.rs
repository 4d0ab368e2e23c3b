//! A ledger with its like entries merged, so that totals over many runs read a few entries of each.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::index::ledger::{Entry, Item, Ledger, Name};
use crate::model::{KeySet, ToolStatus};

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Digest {
    /// Its entries have no keys or times.
    pub merged: Ledger,
    /// They tell whether another run holds a copy of anything here. There is a set for each part of the run.
    pub keys: Vec<KeySet>,
}

/// All that the totals tell apart.
#[derive(PartialEq, Eq, Hash)]
enum Likeness {
    Prompt,
    Model {
        is_call: bool,
        model: Option<Name>,
        is_free: Option<bool>,
        has_cost: bool,
    },
    Tool(Name, Option<ToolStatus>),
}

impl Likeness {
    fn of(item: &Item) -> Self {
        match *item {
            Item::Prompt => Self::Prompt,
            Item::Model {
                is_call,
                model,
                usage,
                cost,
            } => Self::Model {
                is_call,
                model,
                is_free: usage.map(|usage| usage.total() == 0),
                has_cost: cost.is_some(),
            },
            Item::Tool { name, status, .. } => Self::Tool(name, status),
        }
    }
}

impl Digest {
    pub fn of(ledger: &Ledger) -> Self {
        let mut merged = IndexMap::<_, Entry, FxBuildHasher>::default();
        for entry in &ledger.entries {
            merged
                .entry((entry.subagent, Likeness::of(&entry.item)))
                .and_modify(|like| absorb(like, entry))
                .or_insert_with(|| Entry {
                    key: None,
                    time: None,
                    ..entry.clone()
                });
        }
        Self {
            merged: Ledger {
                names: ledger.names.clone(),
                entries: merged.into_values().collect(),
            },
            keys: vec![
                ledger
                    .entries
                    .iter()
                    .filter_map(|entry| entry.key)
                    .collect(),
            ],
        }
    }
}

fn absorb(into: &mut Entry, entry: &Entry) {
    fn add<T: Copy>(sum: &mut Option<T>, more: Option<T>, plus: fn(T, T) -> T) {
        *sum = sum.iter().copied().chain(more).reduce(plus);
    }
    into.count += entry.count;
    add(&mut into.active_ms, entry.active_ms, u64::saturating_add);
    match (&mut into.item, &entry.item) {
        (
            Item::Model { usage, cost, .. },
            Item::Model {
                usage: tokens,
                cost: dollars,
                ..
            },
        ) => {
            add(usage, *tokens, std::ops::Add::add);
            add(cost, *dollars, std::ops::Add::add);
        }
        (
            Item::Tool { duration_ms, .. },
            Item::Tool {
                duration_ms: more, ..
            },
        ) => add(duration_ms, *more, u64::saturating_add),
        _ => {}
    }
}
