use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Whose part of a run something is: the main agent's (`space`) or a subagent's (`agent:ID`).
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Scope(Option<Arc<str>>);

impl Scope {
    pub const MAIN: Self = Self(None);

    pub fn agent(id: &str) -> Self {
        Self(Some(id.into()))
    }

    /// Reads what `Display` writes. Anything else names no scope of a run.
    pub fn parse(key: &str) -> Option<Self> {
        match key {
            "space" => Some(Self::MAIN),
            _ => key.strip_prefix("agent:").map(Self::agent),
        }
    }

    pub fn is_main(&self) -> bool {
        self.0.is_none()
    }

    /// "seq 7", or "seq 7 of agent:ID".
    pub fn place(&self, seq: super::Seq) -> String {
        match &self.0 {
            None => format!("seq {seq}"),
            Some(_) => format!("seq {seq} of {self}"),
        }
    }

    /// What stands before a seq or a text in a list: the start of a subagent's key and a space, or nothing.
    pub fn label(&self) -> String {
        let label = self.agent_id().map(|id| format!("agent:{id:.8} "));
        label.unwrap_or_default()
    }

    pub fn agent_id(&self) -> Option<&str> {
        self.0.as_deref()
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            None => f.write_str("space"),
            Some(id) => write!(f, "agent:{id}"),
        }
    }
}

impl Serialize for Scope {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Scope {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            Self::parse(&String::deserialize(deserializer)?)
                .ok_or_else(|| serde::de::Error::custom("expected `space` or `agent:ID`"))
        } else {
            Option::deserialize(deserializer).map(Self)
        }
    }
}
