use serde::{Deserialize, Serialize};

use super::patch::Hunk;

/// What one step showed of a file, or did to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    /// As recorded: absolute, or relative to the working folder of the moment.
    pub path: String,
    pub op: FileOp,
    /// The whole content just before, where the record has it.
    pub before: Option<String>,
}

impl FileChange {
    pub fn new(path: impl Into<String>, op: FileOp) -> Self {
        Self {
            path: path.into(),
            op,
            before: None,
        }
    }

    /// Whether the state after this change is the same whatever came before.
    pub fn is_base(&self) -> bool {
        self.before.is_some()
            || matches!(
                self.op,
                FileOp::Read { .. }
                    | FileOp::Write { .. }
                    | FileOp::Delete
                    | FileOp::Unknown { .. }
            )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum FileOp {
    /// The whole content, byte for byte.
    Read {
        content: String,
    },
    /// Whole lines from `first_line` (from 1) on; there may be more before and after. Empty if none can be trusted.
    ReadLines {
        first_line: usize,
        text: String,
    },
    /// Replaces any content. `created` is set if the file is known not to have existed.
    Write {
        content: String,
        created: bool,
    },
    Append {
        text: String,
    },
    /// Replaces the one occurrence of `old`, or with `all` each one.
    Replace {
        old: String,
        new: String,
        all: bool,
    },
    Patch {
        hunks: Vec<Hunk>,
    },
    Delete,
    /// The file now holds what `from` held. A move is this, and then a `Delete` of `from`.
    CopyOf {
        from: String,
    },
    /// It changed in a way that the record does not give.
    Unknown {
        reason: String,
    },
}

impl FileOp {
    pub fn is_read(&self) -> bool {
        matches!(self, Self::Read { .. } | Self::ReadLines { .. })
    }
}
