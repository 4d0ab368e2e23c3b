//! The lines of the neutral format. Their names and keys are public: `docs/neutral-format.md` lists them.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::formats::provider;
use crate::model::{
    About, Action, Billing, Evidence, FileChange, Image, Json, Key, MissCause, Permission,
    PlanItem, PlanStatus, Scope, Seq, Setup, Time, ToolSpec, ToolStatus, Usage, Voice,
};

/// The version that a run's first line states under the key `agentdbg`.
pub const VERSION: u64 = 1;

/// The keys that hold whole numbers, which writers often give with a fraction.
const COUNTS: &[&str] = &[
    "durationMs",
    "exitCode",
    "httpStatus",
    "tokensBefore",
    "tokensAfter",
    "contextWindow",
    "contextTokens",
];

/// An event, and where it belongs.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub scope: Scope,
    pub seq: Seq,
    pub time: Option<Time>,
    pub entry: Entry,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Entry {
    About(Box<About>),
    Setup(Setup),
    Prompt(Said),
    Reply(Said),
    Reasoning(Said),
    Injected(Said),
    System(Said),
    Summary(Said),
    ModelCall(Box<Answered>),
    /// Usage that belongs to no model call.
    Usage(Box<Answered>),
    ToolCall(Box<Called>),
    ToolResult(Box<Returned>),
    File(FileChange),
    Permission(Permission),
    ApiError {
        message: String,
        http_status: Option<u16>,
    },
    Plan {
        items: Vec<PlanItem>,
    },
    PlanItem {
        id: String,
        text: Option<String>,
        status: Option<PlanStatus>,
    },
    State {
        value: Json,
    },
    StatePatch {
        patch: Json,
    },
    /// In the subagent's own scope.
    Subagent {
        call: Option<String>,
        task: Option<String>,
        name: Option<String>,
    },
    Node {
        id: String,
    },
    Rewind {
        to: Option<String>,
    },
    Forget {
        nodes: Vec<String>,
    },
    Compaction(Compacted),
    TurnEnd {
        status: Option<Ending>,
        message: Option<String>,
    },
    Gap {
        message: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Said {
    pub text: String,
    pub images: Vec<Image>,
    pub key: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Answered {
    pub key: Option<String>,
    pub model: Option<String>,
    #[serde(deserialize_with = "tokens")]
    pub tokens: Option<Usage>,
    pub hour_cache_write: Option<u64>,
    pub fast: Option<bool>,
    pub cache_miss_cause: Option<MissCause>,
    pub cost: Option<f64>,
    pub stop_reason: Option<String>,
    pub duration_ms: Option<u64>,
    pub request: Option<Sent>,
}

impl Answered {
    pub fn billed(billing: Billing) -> Self {
        Self {
            hour_cache_write: Some(billing.hour_cache_write).filter(|&tokens| tokens > 0),
            fast: billing.fast.then_some(true),
            ..Self::default()
        }
    }

    pub fn billing(&self) -> Billing {
        Billing {
            hour_cache_write: self.hour_cache_write.unwrap_or(0),
            fast: self.fast.unwrap_or(false),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sent {
    pub system: Option<String>,
    pub tools: Option<Vec<ToolSpec>>,
    pub messages: Json,
    pub evidence: Option<Evidence>,
    pub missing: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Called {
    pub id: String,
    pub key: Option<String>,
    pub name: String,
    pub input: Json,
    /// Only where the name and input do not show it.
    pub action: Option<Action>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Returned {
    pub id: String,
    pub name: Option<String>,
    pub status: ToolStatus,
    pub status_inferred: Option<bool>,
    pub exit_code: Option<i64>,
    pub duration_ms: Option<u64>,
    pub output: String,
    pub images: Vec<Image>,
    pub files: Vec<FileChange>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Compacted {
    pub trigger: Option<String>,
    pub tokens_before: Option<u64>,
    pub tokens_after: Option<u64>,
    pub kept_from: Option<String>,
    pub kept_nodes: Option<Vec<String>>,
    pub kept_prompts: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Completed,
    Interrupted,
    Failed,
}

/// A count that is left out is 0.
fn tokens<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Usage>, D::Error> {
    let counts = Option::<Map<String, Value>>::deserialize(deserializer)?;
    Ok(counts.map(|counts| {
        let count = |name| counts.get(name).and_then(provider::count).unwrap_or(0);
        Usage {
            input: count("input"),
            cache_read: count("cacheRead"),
            cache_write: count("cacheWrite"),
            output: count("output"),
        }
    }))
}

impl Entry {
    pub fn text(voice: Voice, said: Said) -> Self {
        match voice {
            Voice::Prompt => Self::Prompt(said),
            Voice::Reply => Self::Reply(said),
            Voice::Reasoning => Self::Reasoning(said),
            Voice::Injected => Self::Injected(said),
            Voice::System => Self::System(said),
            Voice::Summary => Self::Summary(said),
        }
    }

    pub fn said(&self) -> Option<(Voice, &Said)> {
        match self {
            Self::Prompt(said) => Some((Voice::Prompt, said)),
            Self::Reply(said) => Some((Voice::Reply, said)),
            Self::Reasoning(said) => Some((Voice::Reasoning, said)),
            Self::Injected(said) => Some((Voice::Injected, said)),
            Self::System(said) => Some((Voice::System, said)),
            Self::Summary(said) => Some((Voice::Summary, said)),
            _ => None,
        }
    }

    /// Its `type`, and its fields.
    pub fn to_fields(&self) -> (String, Map<String, Value>) {
        let tagged = serde_json::to_value(self).unwrap_or_default();
        match (if let Value::Object(tagged) = tagged {
            tagged
        } else {
            Map::new()
        })
        .into_iter()
        .next()
        {
            Some((kind, Value::Object(fields))) => (kind, fields),
            _ => Default::default(),
        }
    }

    /// The type is put around the fields, since a tag among them would cost numbers their digits.
    pub fn from_fields(kind: &str, mut fields: Value) -> serde_json::Result<Self> {
        for number in fields
            .as_object_mut()
            .into_iter()
            .flatten()
            .filter(|(key, _)| COUNTS.contains(&key.as_str()))
            .map(|(_, it)| it)
        {
            if let Some(count) = provider::count(number) {
                *number = count.into();
            }
        }
        Self::deserialize(Value::from(Map::from_iter([(kind.to_owned(), fields)])))
    }
}

impl Line {
    /// The line as it is written, without what is null or empty.
    pub fn to_json(&self, run: Option<&str>) -> Value {
        let (kind, fields) = self.entry.to_fields();
        let place = [
            ("run", run.into()),
            ("scope", self.scope.to_string().into()),
            ("seq", self.seq.into()),
            ("time", self.time.map(|time| time.to_string()).into()),
            ("type", Value::from(kind)),
        ];
        let all = place
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value))
            .chain(fields);
        let is_needed = |(key, value): &(String, Value)| match key.as_str() {
            "images" | "files" => value.as_array().is_some_and(|items| !items.is_empty()),
            "value" => true,
            _ => !value.is_null(),
        };
        all.filter(is_needed).collect::<Map<_, _>>().into()
    }
}

pub fn key_name(key: Key) -> String {
    format!("{:016x}", key.bits())
}

/// Undoes [`key_name`]; any other name will do as well.
pub fn named_key(name: &str) -> Key {
    let bits = u64::from_str_radix(name, 16)
        .ok()
        .filter(|_| name.len() == 16);
    bits.map_or_else(|| Key::of(name), Key::from_bits)
}
