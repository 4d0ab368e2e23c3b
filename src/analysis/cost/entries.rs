//! What each use of a model cost, and how that is known.

use super::{Price, Prices, rounded};
use crate::index::Summary;
use crate::index::ledger::{Item, Ledger};
use crate::run::{Run, Thread};

/// In US dollars.
#[derive(Clone, Copy)]
pub enum Cost {
    /// The item is no use of a model.
    Free,
    Recorded(f64),
    Estimated(f64),
    Unknown,
}

/// One for each entry. A total that the agent gives for the whole run is spread over its tokens, unless
/// it also covers history that another run counts.
pub fn costs<'a>(
    summary: &Summary,
    ledger: &'a Ledger,
    prices: &'a Prices,
) -> impl Iterator<Item = Cost> + use<'a> {
    let is_its_own = || {
        ledger.recorded_cost().is_none()
            && summary.forked_from.is_none()
            && ledger.totals().tokens == summary.tokens
    };
    let per_token = (summary.cost.zip(summary.tokens))
        .filter(|(_, tokens)| tokens.total() > 0 && is_its_own())
        .map(|(dollars, tokens)| dollars / tokens.total() as f64);
    let has_spends =
        (ledger.entries.iter()).any(|it| matches!(it.item, Item::Model { is_call: false, .. }));

    ledger.entries.iter().map(move |entry| {
        let Item::Model {
            is_call,
            model,
            usage,
            billing,
            cost,
        } = &entry.item
        else {
            return Cost::Free;
        };
        let tokens = usage.map_or(0, |usage| usage.total());
        if let Some(dollars) = cost.or(per_token.map(|rate| rate * tokens as f64)) {
            return Cost::Recorded(dollars);
        }
        let Some(usage) = usage.filter(|_| tokens > 0) else {
            // Where usage is given by the turn, a call has none of its own.
            return if usage.is_some() || has_spends {
                Cost::Free
            } else {
                Cost::Unknown
            };
        };
        let price = model.as_ref().and_then(|model| prices.of(model));
        let of = if *is_call && entry.count == 1 {
            Price::of_call
        } else {
            Price::of_sum
        };
        (price.and_then(|price| of(&price, usage, *billing))).map_or(Cost::Unknown, Cost::Estimated)
    })
}

/// One for each of a thread's model calls; `None` for one that has no usage of its own, or no price.
pub fn of_calls(run: &Run, thread: &Thread, prices: &Prices) -> Vec<Option<f64>> {
    let ledger = Ledger::of(run);
    let costs = costs(&Summary::with(run, &ledger, &[]), &ledger, prices);
    let own = (ledger.entries.iter().zip(costs)).filter(|(entry, _)| entry.thread == thread.index);
    own.filter_map(|(entry, cost)| match (&entry.item, cost) {
        (Item::Model { is_call: false, .. } | Item::Prompt | Item::Tool { .. }, _) => None,
        (_, Cost::Recorded(dollars) | Cost::Estimated(dollars)) if dollars > 0.0 => {
            Some(Some(rounded(dollars)))
        }
        (_, _) => Some(None),
    })
    .collect()
}
