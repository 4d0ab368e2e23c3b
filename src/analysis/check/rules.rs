//! The rules that a run can be held to, as flags and as the `check` table of a config file.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::findings::Code;
use crate::model::{Seq, duration};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema, clap::Args)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
#[command(next_help_heading = "Rules")]
pub struct Rules {
    /// At most this many tokens, cached ones included
    #[arg(long, value_name = "N")]
    pub max_tokens: Option<u64>,
    /// At most this many US dollars
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub max_cost: Option<f64>,
    /// At most this long from the first record to the last, as in 90s or 10m
    #[arg(long, value_name = "TIME")]
    #[schemars(with = "String")]
    pub max_time: Option<Length>,
    /// At most this many tool calls
    #[arg(long, value_name = "N", alias = "max-calls")]
    #[serde(alias = "max-calls")]
    pub max_tool_calls: Option<u64>,
    /// At most this many model calls
    #[arg(long, value_name = "N")]
    pub max_model_calls: Option<u64>,
    /// At most this many failed tool calls
    #[arg(long, value_name = "N")]
    pub max_failures: Option<u64>,
    /// No finding with these codes
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    #[schemars(with = "Vec<String>")]
    pub fail_on: Vec<Code>,
    /// No call of a tool with this name or of this kind; * stands for any text
    #[arg(long, value_name = "NAME")]
    pub forbid_tool: Vec<String>,
    /// At least one call of a tool with this name or of this kind
    #[arg(long, value_name = "NAME")]
    pub require_tool: Vec<String>,
    /// No shell command with these words in it; * stands for any text
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    pub forbid_command: Vec<String>,
    /// At least one shell command with these words in it
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    pub require_command: Vec<String>,
    /// No change to files that match this glob, or that lie in such a folder
    #[arg(long, value_name = "GLOB")]
    pub protect: Vec<String>,
    /// The last tests passed, and no code changed after them
    #[arg(long)]
    pub tests_pass: bool,
    /// No secret in any prompt, reply, argument or output
    #[arg(long)]
    pub no_secrets: bool,
    /// A value: ENTITY[@SEQ][#/POINTER]=JSON, or ~=TEXT for text that it must contain
    #[arg(long, value_name = "RULE")]
    #[schemars(with = "Vec<String>")]
    pub expect: Vec<Expectation>,
    /// No worse than this trace, run or saved baseline
    #[arg(long, value_name = "FILE")]
    #[schemars(description = "No worse than this stored run")]
    pub baseline: Option<PathBuf>,
    /// How far past the baseline a run may go: 10%, or for one measure cost=10% or failures=2 [default: 25%]
    #[arg(long, value_name = "AMOUNT", value_delimiter = ',')]
    #[schemars(with = "Vec<String>")]
    pub tolerance: Vec<Tolerance>,
    /// Pass a rule whose evidence the trace lacks
    #[arg(long)]
    pub allow_unknown: bool,
}

impl Rules {
    /// Limits are replaced, and lists added to.
    #[must_use]
    pub fn overridden_by(self, later: Self) -> Self {
        Self {
            max_tokens: later.max_tokens.or(self.max_tokens),
            max_cost: later.max_cost.or(self.max_cost),
            max_time: later.max_time.or(self.max_time),
            max_tool_calls: later.max_tool_calls.or(self.max_tool_calls),
            max_model_calls: later.max_model_calls.or(self.max_model_calls),
            max_failures: later.max_failures.or(self.max_failures),
            fail_on: joined(self.fail_on, later.fail_on),
            forbid_tool: joined(self.forbid_tool, later.forbid_tool),
            require_tool: joined(self.require_tool, later.require_tool),
            forbid_command: joined(self.forbid_command, later.forbid_command),
            require_command: joined(self.require_command, later.require_command),
            protect: joined(self.protect, later.protect),
            tests_pass: self.tests_pass || later.tests_pass,
            no_secrets: self.no_secrets || later.no_secrets,
            expect: joined(self.expect, later.expect),
            baseline: later.baseline.or(self.baseline),
            tolerance: [self.tolerance, later.tolerance].concat(),
            allow_unknown: self.allow_unknown || later.allow_unknown,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        *self
            == Self {
                allow_unknown: self.allow_unknown,
                ..Self::default()
            }
    }
}

fn joined<T: PartialEq>(mut all: Vec<T>, later: Vec<T>) -> Vec<T> {
    for item in later {
        if !all.contains(&item) {
            all.push(item);
        }
    }
    all
}

fn dollars(text: &str) -> Result<f64> {
    amount(text.trim_start_matches('$')).context("expected an amount of US dollars, such as 0.50")
}

fn amount(text: &str) -> Option<f64> {
    text.trim()
        .parse()
        .ok()
        .filter(|amount: &f64| amount.is_finite() && *amount >= 0.0)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Length(pub Duration);

impl FromStr for Length {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        duration(text).map(Self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Measure {
    Tokens,
    Cost,
    Time,
    #[value(alias = "calls")]
    ToolCalls,
    ModelCalls,
    Failures,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    /// `None` for each that is held to the baseline.
    pub measure: Option<Measure>,
    pub amount: f64,
    pub is_percent: bool,
}

impl FromStr for Tolerance {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, written) = text
            .split_once('=')
            .map_or((None, text), |(name, amount)| (Some(name.trim()), amount));
        let known = |name| {
            Measure::from_str(name, true).ok().context(
                "the measures are tokens, cost, time, tool-calls, model-calls and failures",
            )
        };
        let (measure, percent) = (
            name.map(known).transpose()?,
            written.trim().strip_suffix('%'),
        );
        let amount = match (percent, measure) {
            (Some(percent), _) => amount(percent),
            (None, Some(Measure::Time)) => Some(duration(written)?.as_secs_f64() * 1e3),
            (None, Some(_)) => amount(written),
            (None, None) => None,
        };
        let amount = amount.context("expected a share such as 10%, or a measure and an amount such as cost=10% or failures=2")?;
        Ok(Self {
            measure,
            amount,
            is_percent: percent.is_some(),
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expectation {
    pub entity: String,
    pub seq: Option<Seq>,
    /// RFC 6901.
    pub pointer: String,
    pub wanted: Wanted,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Wanted {
    Equal(Value),
    Containing(String),
}

impl FromStr for Expectation {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        const FORM: &str = "expected ENTITY#/POINTER=VALUE, as in state#/cart/total=42 or 'file:a.js#/content~=done'";
        let (address, value) = text.split_once('=').context(FORM)?;
        let (address, wanted) = match address.strip_suffix('~') {
            Some(address) => (address, Wanted::Containing(value.to_owned())),
            None => (
                address,
                Wanted::Equal(serde_json::from_str(value).unwrap_or_else(|_| value.into())),
            ),
        };
        let (entity, pointer) = address
            .trim()
            .split_once('#')
            .unwrap_or((address.trim(), ""));
        let at_seq = entity
            .rsplit_once('@')
            .and_then(|(entity, seq)| Some((entity, Some(seq.parse().ok()?))));
        let (entity, seq) = at_seq.unwrap_or((entity, None));
        let is_file = matches!(
            crate::run::Entity::parse(entity, None),
            crate::run::Entity::File(_)
        );
        if (is_file && !entity.starts_with("file:"))
            || !(pointer.is_empty() || pointer.starts_with('/'))
        {
            bail!("`{address}` is no address in a run; {FORM}");
        }
        Ok(Self {
            entity: entity.to_owned(),
            seq,
            pointer: pointer.to_owned(),
            wanted,
        })
    }
}

/// A config file writes these as the flags do.
macro_rules! deserialize_from_str {
    ($($kind:ty),*) => {$(
        impl<'de> Deserialize<'de> for $kind {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

deserialize_from_str!(Length, Tolerance, Expectation);
