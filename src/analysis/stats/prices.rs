//! What tokens cost, for runs that do not record it.

use std::collections::HashMap;

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::model::Usage;

/// The day on which the table was taken from LiteLLM's list (version 1.114.2).
pub const PRICES_DATE: &str = "2026-12-25";

/// US dollars for a million tokens: input, cache read, cache write, output.
type Price = [f64; 4];

const LIST_PRICES: &[(&str, Price)] = &[
    ("claude-fable-5", [10.0, 1.0, 12.5, 50.0]),
    ("claude-fable-5-1", [10.0, 0.25, 12.5, 50.0]),
    ("claude-fable-5-2", [8.0, 0.2, 10.0, 40.0]),
    ("claude-haiku-4-5", [1.0, 0.1, 1.25, 5.0]),
    ("claude-haiku-5-5", [0.1, 0.01, 0.125, 0.5]),
    ("claude-opus-4-5", [5.0, 0.5, 6.25, 25.0]),
    ("claude-opus-4-6", [5.0, 0.5, 6.25, 25.0]),
    ("claude-opus-4-7", [5.0, 0.5, 6.25, 25.0]),
    ("claude-opus-4-8", [5.0, 0.5, 6.25, 25.0]),
    ("claude-opus-5", [5.0, 0.5, 6.25, 25.0]),
    ("claude-opus-5-5", [4.0, 0.2, 5.0, 20.0]),
    ("claude-sonnet-4-5", [3.0, 0.3, 3.75, 15.0]),
    ("claude-sonnet-4-6", [3.0, 0.3, 3.75, 15.0]),
    ("claude-sonnet-5", [2.0, 0.2, 2.5, 10.0]),
    ("claude-sonnet-5-5", [2.0, 0.1, 2.5, 10.0]),
    ("gemini-2.5-flash", [0.3, 0.03, 0.3, 2.5]),
    ("gemini-2.5-flash-lite", [0.1, 0.01, 0.1, 0.4]),
    ("gemini-2.5-pro", [1.25, 0.125, 1.25, 10.0]),
    ("gemini-3-flash-preview", [0.5, 0.05, 0.5, 3.0]),
    ("gemini-3.1-flash-lite", [0.25, 0.025, 0.25, 1.5]),
    ("gemini-3.1-flash-lite-preview", [0.25, 0.025, 0.25, 1.5]),
    ("gemini-3.1-pro-preview", [2.0, 0.2, 2.0, 12.0]),
    ("gemini-3.5-flash", [1.5, 0.15, 1.5, 9.0]),
    ("gemini-3.5-flash-lite", [0.3, 0.03, 0.3, 2.5]),
    ("gemini-3.6-flash", [0.75, 0.075, 0.75, 3.75]),
    ("gemini-3.7-flash", [0.75, 0.075, 0.75, 3.75]),
    ("gemini-3.8-flash", [0.75, 0.075, 0.75, 3.75]),
    ("gpt-4.1", [2.0, 0.5, 2.0, 8.0]),
    ("gpt-4.1-mini", [0.4, 0.1, 0.4, 1.6]),
    ("gpt-4.1-nano", [0.1, 0.025, 0.1, 0.4]),
    ("gpt-4o", [2.5, 1.25, 2.5, 10.0]),
    ("gpt-4o-mini", [0.15, 0.075, 0.15, 0.6]),
    ("gpt-5", [1.25, 0.125, 1.25, 10.0]),
    ("gpt-5-codex", [1.25, 0.125, 1.25, 10.0]),
    ("gpt-5-mini", [0.25, 0.025, 0.25, 2.0]),
    ("gpt-5-nano", [0.05, 0.005, 0.05, 0.4]),
    ("gpt-5.1", [1.25, 0.125, 1.25, 10.0]),
    ("gpt-5.1-codex", [1.25, 0.125, 1.25, 10.0]),
    ("gpt-5.1-codex-max", [1.25, 0.125, 1.25, 10.0]),
    ("gpt-5.1-codex-mini", [0.25, 0.025, 0.25, 2.0]),
    ("gpt-5.2", [1.75, 0.175, 1.75, 14.0]),
    ("gpt-5.2-codex", [1.75, 0.175, 1.75, 14.0]),
    ("gpt-5.3-codex", [1.75, 0.175, 1.75, 14.0]),
    ("gpt-5.4", [2.5, 0.25, 2.5, 15.0]),
    ("gpt-5.4-mini", [0.75, 0.075, 0.75, 4.5]),
    ("gpt-5.4-nano", [0.2, 0.02, 0.2, 1.25]),
    ("gpt-5.5", [5.0, 0.5, 5.0, 30.0]),
    ("gpt-5.6", [5.0, 0.5, 6.25, 30.0]),
    ("gpt-6-astra", [10.0, 1.0, 12.5, 50.0]),
    ("gpt-6.2-astra", [8.0, 0.4, 10.0, 40.0]),
    ("o3", [2.0, 0.5, 2.0, 8.0]),
    ("o4-mini", [1.1, 0.275, 1.1, 4.4]),
];

pub struct Prices(FxHashMap<String, Price>);

impl Default for Prices {
    fn default() -> Self {
        Self(
            LIST_PRICES
                .iter()
                .map(|(model, price)| ((*model).to_owned(), *price))
                .collect(),
        )
    }
}

impl Prices {
    /// Adds the models of a file in LiteLLM's format, whose prices outrank ours.
    pub fn extend(&mut self, json: &str) -> Result<()> {
        let models: HashMap<String, Value> = serde_json::from_str(json)?;
        let priced = Vec::from_iter(models.into_iter().filter_map(|(model, fields)| {
            let price = |key: &str| fields[key].as_f64().map(|per_token| per_token * 1e6);
            let (input, output) = (
                price("input_cost_per_token")?,
                price("output_cost_per_token")?,
            );
            let [read, write] = [
                "cache_read_input_token_cost",
                "cache_creation_input_token_cost",
            ]
            .map(|key| price(key).unwrap_or(input));
            Some((model.to_lowercase(), [input, read, write, output]))
        }));
        anyhow::ensure!(
            !priced.is_empty(),
            "no model in it has `input_cost_per_token` and `output_cost_per_token`"
        );
        self.0.extend(priced);
        Ok(())
    }

    /// A provider's prefix and a release date make no other model, but a near name may be one.
    pub(super) fn of(&self, model: &str) -> Option<&Price> {
        let full = model.to_lowercase();
        let bare = full.rsplit('/').next()?.trim_end_matches("[1m]");
        let is_date = |date: &str| {
            date.starts_with(['-', '@'])
                && date[1..].starts_with("20")
                && date[1..].chars().all(|c| c == '-' || c.is_ascii_digit())
        };
        let undated = ["-20260101", "-2026-01-01"].into_iter().find_map(|shape| {
            let (name, date) = bare.split_at_checked(bare.len().checked_sub(shape.len())?)?;
            is_date(date).then_some(name)
        });
        [&full, bare]
            .into_iter()
            .chain(undated)
            .find_map(|name| self.0.get(name))
    }
}

pub(super) fn cost(price: &Price, usage: Usage) -> f64 {
    let counts = [
        usage.input,
        usage.cache_read,
        usage.cache_write,
        usage.output,
    ];
    price
        .iter()
        .zip(counts)
        .map(|(price, count)| price * count as f64)
        .sum::<f64>()
        / 1e6
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_is_known_by_its_name_alone() {
        let prices = Prices::default();
        let input = |model| prices.of(model).map(|price| price[0]);
        assert_eq!(input("anthropic/claude-sonnet-4-5-20250929"), Some(3.0));
        assert_eq!(input("gpt-4o-2024-08-06"), Some(2.5));
        assert_eq!(
            [
                input("gpt-5-turbo"),
                input("claude-opus-5-99"),
                input("日本語日本語")
            ],
            [None; 3]
        );
    }
}
