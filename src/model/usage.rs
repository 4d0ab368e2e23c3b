use std::iter::Sum;
use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};

use super::Key;

/// Tokens paid for. `input` leaves out both cache counts, and `output` includes reasoning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Usage {
    /// For providers whose input count includes the cached parts.
    pub fn from_inclusive(input: u64, cache_read: u64, cache_write: u64, output: u64) -> Self {
        let input = input.saturating_sub(cache_read).saturating_sub(cache_write);
        Self {
            input,
            cache_read,
            cache_write,
            output,
        }
    }

    /// The size of the request: all that the model was shown.
    pub fn context(self) -> u64 {
        self.input
            .saturating_add(self.cache_read)
            .saturating_add(self.cache_write)
    }

    pub fn total(self) -> u64 {
        self.context().saturating_add(self.output)
    }

    /// What a running total adds to an earlier one.
    pub fn beyond(self, base: Self) -> Self {
        Self {
            input: self.input.saturating_sub(base.input),
            cache_read: self.cache_read.saturating_sub(base.cache_read),
            cache_write: self.cache_write.saturating_sub(base.cache_write),
            output: self.output.saturating_sub(base.output),
        }
    }

    /// Of two reports of one call, the final one: earlier ones hold placeholders, copies may be zeroed.
    pub fn larger(self, other: Self) -> Self {
        let rank = |u: &Self| (u.output, u.total(), u.input, u.cache_read);
        std::cmp::max_by_key(self, other, rank)
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            cache_read: self.cache_read.saturating_add(other.cache_read),
            cache_write: self.cache_write.saturating_add(other.cache_write),
            output: self.output.saturating_add(other.output),
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        usages.fold(Self::default(), Add::add)
    }
}

/// What sets the price of some usage, beside its model and its counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Billing {
    /// How many of the cache writes are kept for an hour.
    pub hour_cache_write: u64,
    /// Anthropic's fast mode, or OpenAI's priority processing.
    pub fast: bool,
}

impl Billing {
    /// Never more than there are.
    pub fn hour_writes_in(self, usage: Usage) -> u64 {
        self.hour_cache_write.min(usage.cache_write)
    }

    /// Of two reports of one call, either of which may leave something out.
    pub fn and(self, other: Self) -> Self {
        Self {
            hour_cache_write: self.hour_cache_write.max(other.hour_cache_write),
            fast: self.fast || other.fast,
        }
    }
}

/// Why a request could not use what the one before it had cached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum MissCause {
    Expired,
    SystemChanged,
    ToolsChanged,
    MessagesChanged,
    ModelChanged,
    Compaction,
    Unknown,
}

impl MissCause {
    /// From Anthropic's `cache_miss_reason`. Its other values say only that nothing could be compared.
    pub fn diagnosed(reason: &str) -> Option<Self> {
        match reason {
            "system_changed" => Some(Self::SystemChanged),
            "tools_changed" => Some(Self::ToolsChanged),
            "messages_changed" => Some(Self::MessagesChanged),
            "model_changed" => Some(Self::ModelChanged),
            _ => None,
        }
    }
}

/// One request that a model answered.
///
/// The first fact with an `id` opens the call, and the replies, reasoning and tool calls that follow in
/// its scope are its response until another opens. Later facts with that `id` fill in what they have;
/// of several usages the larger one counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelCall {
    /// Unique within the scope; a counter will do.
    pub id: Key,
    /// Unique across runs and the same in a fork's copy: a provider's id, or a time and content hash.
    pub key: Option<Key>,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    pub billing: Billing,
    /// As the provider gave it.
    pub miss_cause: Option<MissCause>,
    /// As recorded, in US dollars.
    pub cost: Option<f64>,
    pub stop_reason: Option<String>,
    pub duration_ms: Option<u64>,
}

impl ModelCall {
    pub fn new(id: Key) -> Self {
        Self {
            id,
            key: None,
            model: None,
            usage: None,
            billing: Billing::default(),
            miss_cause: None,
            cost: None,
            stop_reason: None,
            duration_ms: None,
        }
    }
}

/// Usage that belongs to no model call of the conversation: a turn's sum, a summary, a title.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    /// As in [`ModelCall::key`]. Of spends with one key the larger counts, so a running total may repeat.
    pub key: Option<Key>,
    pub model: Option<String>,
    pub usage: Usage,
    pub billing: Billing,
    pub cost: Option<f64>,
}
