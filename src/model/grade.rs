use std::fmt;
use std::str::FromStr;

use anyhow::Context;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// How an evaluation judged a run: a score, of which 1 is a pass and 0 a failure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grade(f64);

impl Grade {
    pub const PASSED: Self = Self(1.0);
    pub const FAILED: Self = Self(0.0);

    /// From a flag, a number or a word.
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::String(word) => word.parse().ok(),
            other => other.to_string().parse().ok(),
        }
    }

    fn word(self) -> Option<&'static str> {
        match self.0 {
            1.0 => Some("passed"),
            0.0 => Some("failed"),
            _ => None,
        }
    }
}

impl From<bool> for Grade {
    fn from(has_passed: bool) -> Self {
        if has_passed {
            Self::PASSED
        } else {
            Self::FAILED
        }
    }
}

impl FromStr for Grade {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        Ok(Self(match text.trim().to_lowercase().as_str() {
            "passed" | "pass" | "resolved" | "true" | "c" => 1.0,
            "failed" | "fail" | "unresolved" | "false" | "i" => 0.0,
            number => (number.parse().ok().filter(|score: &f64| score.is_finite()))
                .with_context(|| format!("`{text}` is not passed, failed or a score"))?,
        }))
    }
}

impl fmt::Display for Grade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.word() {
            Some(word) => f.write_str(word),
            None => self.0.fmt(f),
        }
    }
}

impl Serialize for Grade {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.word().filter(|_| serializer.is_human_readable()) {
            Some(word) => serializer.serialize_str(word),
            None => serializer.serialize_f64(self.0),
        }
    }
}

impl<'de> Deserialize<'de> for Grade {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return f64::deserialize(deserializer).map(Self);
        }
        let grade = Self::of(&Value::deserialize(deserializer)?);
        grade.ok_or_else(|| serde::de::Error::custom("expected passed, failed or a score"))
    }
}
