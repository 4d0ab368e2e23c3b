//! Reading no more of the stored runs' usage than their totals need.

use anyhow::Result;
use jiff::tz::TimeZone;
use rustc_hash::FxHashMap;

use super::{By, Counted, count_once};
use crate::analysis::cost::Prices;
use crate::index::ledger::{Item, Ledger};
use crate::index::{Listed, Subtotals};
use crate::store::Store;

/// With every entry of every run.
pub fn in_full(store: &Store, runs: Vec<Listed>) -> Result<Vec<Counted>> {
    let count = |run: Listed| {
        Ok(Counted {
            ledger: Ledger::load(store, run.pk)?,
            summary: run.summary,
        })
    };
    Ok(count_once(
        runs.into_iter().map(count).collect::<Result<_>>()?,
    ))
}

/// As [`in_full`], but a run's subtotals stand in for its entries wherever they give the same totals.
pub fn for_totals(
    store: &Store,
    runs: Vec<Listed>,
    by: Option<By>,
    prices: &Prices,
) -> Result<Vec<Counted>> {
    let subtotals = runs.iter().map(|run| Subtotals::load(store, run.pk));
    let subtotals = subtotals.collect::<Result<Vec<_>>>()?;
    let shares_history = sharing_history(&subtotals);
    let zone = (by == Some(By::Day)).then(TimeZone::system);
    let count = |((run, sums), shares_history): ((Listed, Subtotals), bool)| {
        let spans_days = zone.as_ref().is_some_and(|zone| spans_days(&sums, zone));
        let ledger = if shares_history || spans_days || reaches_a_tier(&sums, prices) {
            Ledger::load(store, run.pk)?
        } else {
            sums.ledger
        };
        Ok(Counted {
            ledger,
            summary: run.summary,
        })
    };
    let runs = runs.into_iter().zip(subtotals).zip(shares_history);
    Ok(count_once(runs.map(count).collect::<Result<_>>()?))
}

/// For each run, whether another may hold a copy of one of its entries.
fn sharing_history(runs: &[Subtotals]) -> Vec<bool> {
    let mut shares = vec![false; runs.len()];
    let mut holders = FxHashMap::<u32, u32>::default();
    holders.reserve(runs.iter().map(|run| run.keys.len()).sum());
    for (index, run) in (0..).zip(runs) {
        for key in &run.keys {
            if let Some(other) = holders.insert(u32::from_le_bytes(*key), index) {
                shares[index as usize] = true;
                shares[other as usize] = true;
            }
        }
    }
    shares
}

fn spans_days(run: &Subtotals, zone: &TimeZone) -> bool {
    run.span
        .is_some_and(|(first, last)| super::date(first, zone) != super::date(last, zone))
}

fn reaches_a_tier(run: &Subtotals, prices: &Prices) -> bool {
    run.ledger.entries.iter().any(|entry| match &entry.item {
        Item::Model {
            model: Some(model), ..
        } => (prices.of(model)).is_some_and(|price| !price.is_flat_up_to(run.largest_request)),
        _ => false,
    })
}
