//! The price lists: the user's own, and the built-in one that `scripts/prices.py` derives.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Price;
use super::names::spellings;

/// A command needs few of its entries, so each is read when it is asked for.
#[derive(Default, Deserialize)]
struct Table {
    date: &'static str,
    models: FxHashMap<&'static str, &'static RawValue>,
}

static BUILT_IN: LazyLock<Table> =
    LazyLock::new(|| serde_json::from_str(include_str!("prices.json")).unwrap_or_default());

#[derive(Clone, Debug, Default)]
pub struct Prices {
    /// They outrank the built-in ones.
    own: FxHashMap<String, Price>,
    /// By each name that has been asked for, as it was spelt.
    found: Arc<Mutex<FxHashMap<String, Option<Price>>>>,
}

impl Prices {
    /// The day on which the built-in list was derived.
    pub fn date() -> &'static str {
        BUILT_IN.date
    }

    /// Adds the models of a file in LiteLLM's format.
    pub fn extend(&mut self, json: &str) -> Result<()> {
        self.found = Arc::default();
        for (model, entry) in serde_json::from_str::<BTreeMap<String, Value>>(json)? {
            let price = Price::read(&entry).with_context(|| format!("in the model `{model}`"))?;
            self.own
                .extend(price.map(|price| (model.to_lowercase(), price)));
        }
        ensure!(
            !self.own.is_empty(),
            "no model in it has `input_cost_per_token` and `output_cost_per_token`"
        );
        Ok(())
    }

    pub fn of(&self, model: &str) -> Option<Price> {
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(price) = found.get(model) {
            return price.clone();
        }
        let own = spellings(model).find_map(|name| self.own.get(&name).cloned());
        let price = own.or_else(|| spellings(model).find_map(|name| built_in(&name)));
        found.insert(model.to_owned(), price.clone());
        price
    }
}

fn built_in(name: &str) -> Option<Price> {
    let entry = serde_json::from_str(BUILT_IN.models.get(name)?.get()).ok()?;
    Price::read(&entry).ok()?
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Billing, Usage};

    /// In millionths of a dollar.
    fn cost(prices: &Prices, model: &str, counts: [u64; 4], billing: Billing) -> Option<u64> {
        let [input, cache_read, cache_write, output] = counts;
        let usage = Usage {
            input,
            cache_read,
            cache_write,
            output,
        };
        let dollars = prices.of(model)?.of_call(usage, billing)?;
        Some((dollars * 1e6).round() as u64)
    }

    fn own(json: &str) -> Result<Prices> {
        let mut prices = Prices::default();
        prices.extend(json).map(|()| prices)
    }

    #[test]
    fn every_built_in_entry_is_a_price() {
        assert!(Prices::date().parse::<jiff::civil::Date>().is_ok());
        assert!(BUILT_IN.models.keys().all(|name| built_in(name).is_some()));
        assert!(
            built_in("gpt-6.3-astra")
                .and(built_in("claude-opus-5-6"))
                .is_some()
        );
    }

    #[test]
    fn a_model_is_known_on_every_platform_but_not_by_a_near_name() {
        let own = own(
            r#"{"claude-made-9-1": {"input_cost_per_token": 7e-6, "output_cost_per_token": 0}}"#,
        )
        .unwrap();
        for (model, expected) in [
            ("anthropic/claude-sonnet-4-5-20250929", Some(3000)),
            (
                "global.anthropic.claude-sonnet-4-5-20250929-v1:0",
                Some(3000),
            ),
            ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", Some(3300)),
            (
                "arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-opus-4-6-v1[1m]",
                Some(5000),
            ),
            (
                "publishers/anthropic/models/claude-opus-4@20250514",
                Some(15000),
            ),
            ("Claude-Sonnet-4.6", Some(3000)),
            ("gpt-4o-2024-08-06", Some(2500)),
            ("models/gemini-2.5-pro", Some(1250)),
            ("eu.anthropic.claude-made-9-1-20300101-v1:0", Some(7000)),
            ("claude-made-9.1", Some(7000)),
            ("claude-made-9-1@default", Some(7000)),
            ("gpt-5-turbo", None),
            ("claude-opus-5-99", None),
            ("deepseek-v3-v9", None),
            ("日本語日本語", None),
        ] {
            assert_eq!(
                cost(&own, model, [1000, 0, 0, 0], Billing::default()),
                expected,
                "{model}"
            );
        }
    }

    #[test]
    fn a_call_is_priced_by_its_size_its_speed_and_how_long_it_caches() {
        let prices = own(r#"{
            "tiered": {
                "input_cost_per_token": "1e-6", "output_cost_per_token": 5e-6,
                "cache_read_input_token_cost": 1e-7, "cache_creation_input_token_cost": 1.25e-6,
                "input_cost_per_token_above_2k_tokens": 3e-6, "output_cost_per_token_above_2k_tokens": 9e-6,
                "provider_specific_entry": {"fast": 2}
            },
            "urgent": {
                "input_cost_per_token": 1e-6, "output_cost_per_token": 5e-6,
                "input_cost_per_token_priority": 4e-6, "output_cost_per_token_priority": 6e-6
            },
            "plain": {"input_cost_per_token": 1e-6, "output_cost_per_token": 5e-6}
        }"#).unwrap();
        for (model, counts, hour_cache_write, fast, expected) in [
            ("tiered", [1000, 1000, 0, 10], 0, false, Some(1150)),
            ("tiered", [1001, 1000, 0, 10], 0, false, Some(3193)),
            ("tiered", [0, 0, 1000, 0], 600, false, Some(1700)),
            ("tiered", [0, 0, 3000, 0], 9000, false, Some(18000)),
            ("tiered", [1000, 1000, 0, 10], 0, true, Some(2300)),
            ("urgent", [1000, 0, 0, 10], 0, true, Some(4060)),
            ("plain", [1000, 0, 0, 10], 0, true, None),
        ] {
            let billing = Billing {
                hour_cache_write,
                fast,
            };
            assert_eq!(
                cost(&prices, model, counts, billing),
                expected,
                "{model} {counts:?}"
            );
        }
    }

    #[test]
    fn what_is_no_price_is_refused_with_its_place() {
        for written in [r#""$3""#, "-1", "true", r#""NaN""#] {
            let json = format!(
                r#"{{"m": {{"input_cost_per_token": 1, "output_cost_per_token": 1, "cache_read_input_token_cost": {written}}}}}"#
            );
            let error = format!("{:#}", own(&json).unwrap_err());
            assert!(
                error.starts_with("in the model `m`: `cache_read_input_token_cost` is"),
                "{error}"
            );
        }
    }
}
