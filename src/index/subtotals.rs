//! A ledger with its like entries added up, so that totals over many runs need few rows.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::ledger::{Entry, Item, Ledger};
use crate::model::{Billing, Time, ToolStatus};
use crate::records::archive::BROKEN_INDEX;
use crate::store::Store;

/// The sums, and what is needed to tell when they will not do.
#[derive(Serialize, Deserialize)]
pub struct Subtotals {
    pub ledger: Ledger,
    /// The times of the first and the last entry.
    pub span: Option<(Time, Time)>,
    /// In tokens. A large request may have a price of its own.
    pub largest_request: u64,
    /// The start of each entry's key. Runs that have none in common share no history.
    pub keys: Vec<[u8; 4]>,
}

/// What two entries must have in common to be added up: all that a total is grouped or priced by.
#[derive(PartialEq, Eq, Hash)]
enum Likeness<'a> {
    Prompt,
    Tool(&'a str, Option<ToolStatus>),
    Model {
        name: Option<&'a str>,
        is_call: bool,
        is_fast: bool,
        has_tokens: Option<bool>,
        has_cost: bool,
    },
}

impl<'a> Likeness<'a> {
    fn of(item: &'a Item) -> Self {
        match item {
            Item::Prompt => Self::Prompt,
            Item::Tool { name, status, .. } => Self::Tool(name, *status),
            Item::Model {
                is_call,
                model,
                usage,
                billing,
                cost,
            } => Self::Model {
                name: model.as_deref(),
                is_call: *is_call,
                is_fast: billing.fast,
                has_tokens: usage.map(|usage| usage.total() > 0),
                has_cost: cost.is_some(),
            },
        }
    }
}

impl Subtotals {
    pub fn of(ledger: &Ledger) -> Self {
        let mut sums = IndexMap::<_, Entry, rustc_hash::FxBuildHasher>::default();
        for entry in &ledger.entries {
            let likeness = Likeness::of(&entry.item);
            sums.entry((likeness, &entry.subagent, entry.time.is_some()))
                .and_modify(|sum| add(sum, entry))
                .or_insert_with(|| Entry {
                    key: None,
                    ..entry.clone()
                });
        }
        let entries = || ledger.entries.iter();
        let times = || entries().filter_map(|entry| entry.time);
        let requests = entries().filter_map(|entry| match entry.item {
            Item::Model { usage, .. } => Some(usage?.context()),
            _ => None,
        });
        let keys = entries().filter_map(|entry| Some(entry.key?.bits() as u32));
        Self {
            span: times().min().zip(times().max()),
            largest_request: requests.max().unwrap_or(0),
            keys: Vec::from_iter(BTreeSet::from_iter(keys).into_iter().map(u32::to_le_bytes)),
            ledger: Ledger {
                entries: sums.into_values().collect(),
            },
        }
    }

    pub fn load(store: &Store, run: i64) -> Result<Self> {
        postcard::from_bytes(&store.subtotals(run)?.context(BROKEN_INDEX)?).context(BROKEN_INDEX)
    }
}

fn add(sum: &mut Entry, entry: &Entry) {
    fn both<T>(a: Option<T>, b: Option<T>, add: fn(T, T) -> T) -> Option<T> {
        a.into_iter().chain(b).reduce(add)
    }
    sum.count += entry.count;
    sum.active_ms = both(sum.active_ms, entry.active_ms, u64::saturating_add);
    match (&mut sum.item, &entry.item) {
        (
            Item::Tool { duration_ms, .. },
            Item::Tool {
                duration_ms: more, ..
            },
        ) => *duration_ms = both(*duration_ms, *more, u64::saturating_add),
        (
            Item::Model {
                usage,
                billing,
                cost,
                ..
            },
            Item::Model {
                usage: more_usage,
                billing: more_billing,
                cost: more_cost,
                ..
            },
        ) => {
            let for_an_hour = |billing: &Billing, usage: &Option<_>| {
                billing.hour_writes_in(usage.unwrap_or_default())
            };
            billing.hour_cache_write =
                for_an_hour(billing, usage).saturating_add(for_an_hour(more_billing, more_usage));
            *usage = both(*usage, *more_usage, std::ops::Add::add);
            *cost = both(*cost, *more_cost, std::ops::Add::add);
        }
        _ => {}
    }
}
