//! The model calls: how the context grew, and what each call was sent.

mod changes;
mod detail;
mod failed;

use anyhow::Result;
use serde::Serialize;

pub use self::changes::RequestChanges;
pub use self::detail::{CallDetail, Share};
pub use self::failed::{FailedDetail, FailedRow, failed};
use super::cost::{self, CacheMiss, Prices};
use crate::model::{Fact, Scope, Seq, Time, Usage};
use crate::run::{Call, Run, Thread};

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CallRow {
    /// From 1, as in `call:N`.
    pub number: usize,
    pub scope: Scope,
    pub seq: Seq,
    pub time: Option<Time>,
    pub model: Option<String>,
    pub tokens: Option<Usage>,
    /// The size of the request, in tokens.
    pub context: Option<u64>,
    /// `context` is the agent's own estimate, not the provider's count.
    pub estimated: bool,
    /// Since the last call whose size is known.
    pub growth: Option<i64>,
    /// The largest thing that entered the context since the call before.
    pub largest_addition: Option<Addition>,
    pub stop_reason: Option<String>,
    pub duration_ms: Option<u64>,
    pub cost: Option<f64>,
    pub cache_miss: Option<CacheMiss>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Addition {
    pub seq: Seq,
    pub what: String,
    pub bytes: u64,
    #[serde(skip)]
    pub step: usize,
}

pub fn rows(run: &Run, thread: &Thread, prices: &Prices) -> Result<Vec<CallRow>> {
    let mut costs = cost::of_calls(run, thread, prices).into_iter();
    let mut misses = cost::misses(run, thread, prices)?.into_iter();
    let mut previous = None;
    let mut rows = Vec::with_capacity(thread.calls.len());
    for ((number, call), largest_addition) in
        (1..).zip(&thread.calls).zip(largest_additions(thread))
    {
        // A fork's copy of a call may have its usage zeroed.
        let counted = call.info.usage.map(Usage::context).filter(|&size| size > 0);
        let context = match counted {
            None => estimate(run, thread, call)?,
            size => size,
        };
        rows.push(CallRow {
            number,
            scope: thread.scope.clone(),
            seq: call.seq,
            time: call.time,
            model: thread.model_of(call).map(str::to_owned),
            tokens: call.info.usage,
            context,
            estimated: counted.is_none() && context.is_some(),
            growth: context
                .zip(previous)
                .and_then(|(now, before)| now.checked_signed_diff(before)),
            largest_addition,
            stop_reason: call.info.stop_reason.clone(),
            duration_ms: call.info.duration_ms,
            cost: costs.next().flatten(),
            cache_miss: misses.next().flatten(),
        });
        previous = context.or(previous);
    }
    Ok(rows)
}

/// The size that the call's own record reports apart from any usage.
fn estimate(run: &Run, thread: &Thread, call: &Call) -> Result<Option<u64>> {
    if thread.about.context_tokens.is_none() {
        return Ok(None);
    }
    let found = run.with_record(thread, call.seq, |record, _| {
        record.events.iter().find_map(|event| match &event.fact {
            Fact::About(about) => about.context_tokens,
            _ => None,
        })
    })?;
    Ok(found.flatten())
}

/// One for each call.
fn largest_additions(thread: &Thread) -> Vec<Option<Addition>> {
    let mut largest: Vec<Option<Addition>> = vec![None; thread.calls.len()];
    for (index, step) in thread.steps.iter().enumerate() {
        let mut offer = |seq: Seq, bytes: u64, what: &dyn Fn() -> String| {
            let by_seq = thread.calls.partition_point(|call| call.seq < seq);
            let first_to_see = by_seq.max(step.call.map_or(0, |own| own + 1));
            if let Some(slot) = largest.get_mut(first_to_see)
                && slot.as_ref().map_or(0, |held| held.bytes) < bytes
            {
                let what = what();
                *slot = Some(Addition {
                    seq,
                    what,
                    bytes,
                    step: index,
                });
            }
        };
        let title = || super::notebook::step_title(step);
        match step.voice() {
            Some(voice) => offer(step.seq, step.bytes, &|| voice.name().to_owned()),
            None => offer(step.seq, step.bytes, &|| {
                format!("arguments of {}", title())
            }),
        }
        if let Some(outcome) = step.outcome() {
            let what = || {
                step.tool()
                    .map_or_else(title, |_| format!("result of {}", title()))
            };
            offer(outcome.seq, outcome.bytes, &what);
        }
    }
    largest
}
