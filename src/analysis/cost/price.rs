//! What one model's tokens cost, read from an entry in LiteLLM's format.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::model::{Billing, Usage};

/// Anthropic charges this many times the input price for a write that is kept for an hour.
const HOUR_WRITE_FACTOR: f64 = 2.0;

/// The tiers, for ever larger requests.
#[derive(Clone, Debug)]
pub struct Price(Arc<[Tier]>);

#[derive(Clone, Copy, Debug)]
struct Tier {
    /// All tokens of a request that is larger than this go at these rates.
    above: u64,
    standard: Rates,
    fast: Option<Rates>,
}

/// US dollars for a token.
#[derive(Clone, Copy, Debug)]
struct Rates {
    input: f64,
    cache_read: f64,
    cache_write: f64,
    hour_cache_write: f64,
    output: f64,
}

impl Price {
    /// `None` for an entry that does not price both input and output, such as an embedding model's.
    pub fn read(entry: &Value) -> Result<Option<Self>> {
        let keys = entry.as_object().into_iter().flat_map(|entry| entry.keys());
        let thousands = keys.filter_map(|key| {
            let size = key.strip_prefix("input_cost_per_token_above_")?;
            size.strip_suffix("k_tokens")?.parse::<u64>().ok()
        });
        let fast_factor = number(&entry["provider_specific_entry"], "fast")?;
        let mut tiers: Vec<Tier> = Vec::new();
        for size in BTreeSet::from_iter(thousands.chain([0])) {
            let suffix = match size {
                0 => String::new(),
                size => format!("_above_{size}k_tokens"),
            };
            let lower = tiers.last().map(|tier| tier.standard);
            let Some(standard) = Rates::read(entry, &suffix, lower)? else {
                return Ok(None);
            };
            let priority = Rates::read(entry, &format!("{suffix}_priority"), None)?;
            tiers.push(Tier {
                above: size.saturating_mul(1000),
                standard,
                fast: priority.or(fast_factor.map(|factor| standard.times(factor))),
            });
        }
        Ok(Some(Self(tiers.into())))
    }

    /// Of one request. `None` if it was fast, and the list has no price for that.
    pub fn of_call(&self, usage: Usage, billing: Billing) -> Option<f64> {
        let mut tiers = self.0.iter().rev();
        let tier = tiers.find(|tier| usage.context() > tier.above);
        tier.or(self.0.first())?.cost(usage, billing)
    }

    /// Whether all requests up to this size go at the same rates.
    pub fn is_flat_up_to(&self, tokens: u64) -> bool {
        self.0.get(1).is_none_or(|tier| tokens <= tier.above)
    }

    /// Of any number of requests, whose sizes are not known.
    pub fn of_sum(&self, usage: Usage, billing: Billing) -> Option<f64> {
        self.0.first()?.cost(usage, billing)
    }
}

impl Tier {
    fn cost(&self, usage: Usage, billing: Billing) -> Option<f64> {
        let rates = if billing.fast {
            self.fast?
        } else {
            self.standard
        };
        let for_an_hour = billing.hour_writes_in(usage);
        let items = [
            (usage.input, rates.input),
            (usage.cache_read, rates.cache_read),
            (usage.cache_write - for_an_hour, rates.cache_write),
            (for_an_hour, rates.hour_cache_write),
            (usage.output, rates.output),
        ];
        Some(items.iter().map(|(count, rate)| *count as f64 * rate).sum())
    }
}

impl Rates {
    /// What a tier leaves out stays as in the `lower` one. Without a price for caching, there is no discount.
    fn read(entry: &Value, suffix: &str, lower: Option<Self>) -> Result<Option<Self>> {
        let rate = |name: &str| number(entry, &format!("{name}{suffix}"));
        let input = rate("input_cost_per_token")?.or(lower.map(|it| it.input));
        let output = rate("output_cost_per_token")?.or(lower.map(|it| it.output));
        let Some((input, output)) = input.zip(output) else {
            return Ok(None);
        };
        let cache_read = rate("cache_read_input_token_cost")?.or(lower.map(|it| it.cache_read));
        let cache_write =
            rate("cache_creation_input_token_cost")?.or(lower.map(|it| it.cache_write));
        let for_an_hour = rate("cache_creation_input_token_cost_above_1hr")?;
        Ok(Some(Self {
            input,
            cache_read: cache_read.unwrap_or(input),
            cache_write: cache_write.unwrap_or(input),
            hour_cache_write: for_an_hour.unwrap_or(HOUR_WRITE_FACTOR * input),
            output,
        }))
    }

    fn times(self, factor: f64) -> Self {
        Self {
            input: self.input * factor,
            cache_read: self.cache_read * factor,
            cache_write: self.cache_write * factor,
            hour_cache_write: self.hour_cache_write * factor,
            output: self.output * factor,
        }
    }
}

/// A number, also in quotes. Anything else is refused, since ignoring it would give a wrong cost.
fn number(object: &Value, key: &str) -> Result<Option<f64>> {
    let written = &object[key];
    if written.is_null() {
        return Ok(None);
    }
    let quoted = || written.as_str()?.trim().parse().ok();
    let number = written.as_f64().or_else(quoted);
    let price = number.filter(|number| number.is_finite() && *number >= 0.0);
    price.map(Some).with_context(|| {
        format!("`{key}` is {written}, which is no price; write a number such as 3e-6")
    })
}
