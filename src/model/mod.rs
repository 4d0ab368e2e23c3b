//! The neutral vocabulary that every format is read into. No I/O.

mod error;
mod event;
mod file;
mod grade;
mod json;
mod key;
mod message;
pub mod patch;
pub mod path;
mod plan;
mod provider;
mod scope;
mod time;
mod tool;
mod usage;

pub use error::{Error, ErrorKind};
pub use event::{
    About, ApiError, Category, Compaction, Event, Fact, Kept, Label, Origin, Permission, Setup,
    StateChange, Status, Subagent, TurnEnd,
};
pub use file::{FileChange, FileOp};
pub use grade::Grade;
pub use json::Json;
pub use key::Key;
pub use message::{Image, Message, Part, Request, Role, Text, ToolSpec, Voice};
pub use plan::{PlanChange, PlanItem, PlanStatus};
pub use provider::provider_of;
pub use scope::Scope;
pub use time::{Time, duration};
pub use tool::{Action, ToolCall, ToolKind, ToolResult, ToolStatus};
pub use usage::{Billing, MissCause, ModelCall, Spend, Usage};

use serde::{Deserialize, Serialize};

/// A record's number in its run, or a commit's in its journal.
pub type Seq = u64;

/// How well the records support a claim. Later variants are weaker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// The fact is in the record.
    Exact,
    /// Facts joined by id, path or order.
    Correlated,
    /// Our own reading.
    Inferred,
}

impl Evidence {
    pub fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Correlated => "correlated",
            Self::Inferred => "inferred",
        }
    }
}
