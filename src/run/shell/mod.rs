//! What a shell command does, judged from its text and its result.

use serde::{Deserialize, Serialize};

use crate::model::{Evidence, FileChange, ToolKind, ToolResult};

#[derive(Clone, Debug, PartialEq)]
pub struct Class {
    pub kind: ToolKind,
    pub may_write: MayWrite,
}

/// The files that a command may have changed in ways that [`file_changes`] does not give.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum MayWrite {
    #[default]
    Nothing,
    /// These files, and all below these folders; relative to where the command started.
    Paths(Vec<String>),
    Anything,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TestStatus {
    Passed,
    Failed,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub status: TestStatus,
    pub evidence: Evidence,
}

pub fn classify(_command: &str) -> Class {
    Class {
        kind: ToolKind::Execute,
        may_write: MayWrite::Anything,
    }
}

/// What a finished command showed of files or certainly did to them, with paths relative to where it started.
pub fn file_changes(_command: &str, _result: &ToolResult) -> Vec<FileChange> {
    Vec::new()
}

/// How a command of kind `Test` came out, even where a pipe hides its exit code.
pub fn verdict(_command: &str, _result: &ToolResult) -> Verdict {
    Verdict {
        status: TestStatus::Unknown,
        evidence: Evidence::Inferred,
    }
}
