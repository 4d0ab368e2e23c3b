//! Requests that paid again for what the one before had cached.

use anyhow::Result;
use serde::Serialize;

use super::Prices;
use crate::model::{Billing, Evidence, MissCause, Part, Setup, Usage};
use crate::run::{Call, Run, StepKind, Thread};

/// Providers cache in blocks, so a small shortfall is none: under this many tokens, or a twentieth.
const LEAST_TOKENS: u64 = 2048;
const LEAST_FRACTION: u64 = 20;
const USUAL_LIFE_MS: u64 = 5 * 60_000;
const LONG_LIFE_MS: u64 = 60 * 60_000;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CacheMiss {
    pub tokens: u64,
    /// What they cost beyond reading them from the cache, at list prices.
    pub cost: Option<f64>,
    pub cause: MissCause,
    /// Of the cause: `exact` if the provider gave it.
    pub evidence: Evidence,
}

/// What a call left in the cache.
struct Cached<'a> {
    by: &'a Call,
    tokens: u64,
    life_ms: u64,
}

/// One for each of the thread's model calls.
pub fn misses(run: &Run, thread: &Thread, prices: &Prices) -> Result<Vec<Option<CacheMiss>>> {
    let usages = || thread.calls.iter().filter_map(|call| call.info.usage);
    // OpenAI and Gemini cache a whole request unasked, and most of their models report only the reads.
    let is_implicit =
        usages().any(|it| it.cache_read > 0) && usages().all(|it| it.cache_write == 0);
    let mut cached: Option<Cached<'_>> = None;
    let mut misses = Vec::with_capacity(thread.calls.len());
    for call in &thread.calls {
        // A fork's copy of a call may have its usage zeroed.
        let Some(usage) = call.info.usage.filter(|usage| usage.context() > 0) else {
            misses.push(None);
            continue;
        };
        let miss = cached
            .as_ref()
            .map(|cached| miss(run, thread, cached, call, usage, prices));
        misses.push(miss.transpose()?.flatten());
        cached = Some(Cached {
            by: call,
            tokens: usage.context() - if is_implicit { 0 } else { usage.input },
            life_ms: match (
                call.info.billing.hour_cache_write,
                usage.cache_write,
                cached,
            ) {
                (1.., ..) => LONG_LIFE_MS,
                (0, 0, Some(only_read)) => only_read.life_ms,
                _ => USUAL_LIFE_MS,
            },
        });
    }
    Ok(misses)
}

fn miss(
    run: &Run,
    thread: &Thread,
    cached: &Cached<'_>,
    call: &Call,
    usage: Usage,
    prices: &Prices,
) -> Result<Option<CacheMiss>> {
    let tokens = cached
        .tokens
        .min(usage.context())
        .saturating_sub(usage.cache_read);
    if tokens < LEAST_TOKENS.max(cached.tokens / LEAST_FRACTION) {
        return Ok(None);
    }
    let (cause, evidence) = match (
        call.info.miss_cause,
        likely_cause(run, thread, cached, call)?,
    ) {
        (Some(MissCause::MessagesChanged), MissCause::Compaction) => {
            (MissCause::Compaction, Evidence::Correlated)
        }
        (Some(recorded), _) => (recorded, Evidence::Exact),
        (None, likely) => (likely, Evidence::Inferred),
    };
    let price = thread.model_of(call).and_then(|model| prices.of(model));
    let cost = price.and_then(|price| {
        let (hit, billing) = as_hit(usage, call.info.billing, tokens);
        Some(super::rounded(
            price.of_call(usage, call.info.billing)? - price.of_call(hit, billing)?,
        ))
    });
    Ok(Some(CacheMiss {
        tokens,
        cost,
        cause,
        evidence,
    }))
}

/// The call as it would have been billed had it read so many more tokens from the cache.
fn as_hit(usage: Usage, billing: Billing, tokens: u64) -> (Usage, Billing) {
    let rewritten = tokens.min(usage.cache_write);
    let usage = Usage {
        input: usage.input.saturating_sub(tokens - rewritten),
        cache_read: usage.cache_read.saturating_add(tokens),
        cache_write: usage.cache_write - rewritten,
        ..usage
    };
    let hour_cache_write = billing.hour_cache_write.saturating_sub(rewritten);
    (
        usage,
        Billing {
            hour_cache_write,
            ..billing
        },
    )
}

/// Any one of these is enough for a miss. The first that holds is named.
fn likely_cause(run: &Run, thread: &Thread, cached: &Cached<'_>, call: &Call) -> Result<MissCause> {
    let before = cached.by;
    let steps_until = |seq| thread.steps.partition_point(|step| step.seq <= seq);
    let between = thread
        .steps
        .get(steps_until(before.seq)..steps_until(call.seq));
    let happened =
        |is: fn(&StepKind) -> bool| between.into_iter().flatten().any(|step| is(&step.kind));
    if happened(|kind| matches!(kind, StepKind::Compaction { .. })) {
        return Ok(MissCause::Compaction);
    }
    if differ(thread.model_of(before), thread.model_of(call)) {
        return Ok(MissCause::ModelChanged);
    }
    let pause = call
        .time
        .zip(before.time)
        .and_then(|(now, then)| now.since(then));
    if pause.is_some_and(|pause| pause > cached.life_ms) {
        return Ok(MissCause::Expired);
    }
    // A request is cached from its start: the tools, then the system prompt, then the messages.
    let (old, new) = (sent(run, thread, before)?, sent(run, thread, call)?);
    let is_rewritten = || old.messages.iter().zip(&new.messages).any(|(a, b)| a != b);
    Ok(
        if differ(old.setup.tools.as_ref(), new.setup.tools.as_ref()) {
            MissCause::ToolsChanged
        } else if differ(old.setup.system.as_ref(), new.setup.system.as_ref()) {
            MissCause::SystemChanged
        } else if is_rewritten() || happened(|kind| matches!(kind, StepKind::Rewind { .. })) {
            MissCause::MessagesChanged
        } else {
            MissCause::Unknown
        },
    )
}

/// As much of a request as was recorded.
struct Sent {
    setup: Setup,
    messages: Vec<Vec<Part>>,
}

fn sent(run: &Run, thread: &Thread, call: &Call) -> Result<Sent> {
    if !call.has_request() {
        let setup = run.setup_at(thread, call.seq)?;
        return Ok(Sent {
            setup,
            messages: Vec::new(),
        });
    }
    let request = run.request(thread, call, None)?;
    Ok(Sent {
        setup: Setup {
            system: request.system,
            tools: request.tools,
            inactive_tools: None,
        },
        messages: request
            .messages
            .into_iter()
            .map(|message| message.parts)
            .collect(),
    })
}

/// What was not recorded is not known to differ.
fn differ<T: PartialEq>(old: Option<T>, new: Option<T>) -> bool {
    old.zip(new).is_some_and(|(old, new)| old != new)
}
