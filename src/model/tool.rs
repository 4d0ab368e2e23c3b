use serde::{Deserialize, Serialize};

use super::{FileChange, Image, Json, Key};

/// What a tool was asked to do, whatever its agent calls it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Read {
        path: String,
    },
    /// Looking for files or text, or listing a folder.
    Search {
        query: String,
    },
    /// Changes that hold if the call succeeds, unless its result gives its own.
    Edit {
        changes: Vec<FileChange>,
    },
    /// A command line as a shell would read it. What it does is worked out later, in one place.
    Shell {
        command: String,
        cwd: Option<String>,
    },
    /// Fetching from or searching the web.
    Fetch {
        target: String,
    },
    Plan,
    /// Starting or steering a subagent.
    Delegate {
        task: String,
    },
    #[default]
    Other,
}

/// What a call amounts to, with shell commands classed by what they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum ToolKind {
    Read,
    Search,
    Fetch,
    Edit,
    Test,
    /// A command that is none of the above.
    Execute,
    Plan,
    Delegate,
    Other,
}

impl ToolKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Search => "search",
            Self::Fetch => "fetch",
            Self::Edit => "edit",
            Self::Test => "test",
            Self::Execute => "execute",
            Self::Plan => "plan",
            Self::Delegate => "delegate",
            Self::Other => "other",
        }
    }
}

/// A call of a tool. A later one with the same `id` in the same scope replaces it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    /// As in [`super::ModelCall::key`]. Without one the call counts in every run that holds it.
    pub key: Option<Key>,
    pub name: String,
    pub input: Json,
    pub action: Action,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ToolStatus {
    Ok,
    /// A non-zero exit or a tool's error.
    Failed,
    /// Refused by the user or a policy, so it never ran.
    Denied,
    Interrupted,
    /// The format has no way to say.
    #[default]
    Unknown,
}

impl ToolStatus {
    pub fn from_error_flag(is_error: bool) -> Self {
        if is_error { Self::Failed } else { Self::Ok }
    }

    /// Whether the call counts among the failed ones.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Denied | Self::Interrupted)
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The outcome of a call. A later one with the same `id` replaces it, but the first one to follow a
/// call is the one that changes files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    pub id: String,
    /// What the model was shown.
    pub output: String,
    pub images: Vec<Image>,
    pub status: ToolStatus,
    /// The status is our reading of the output's words, not a field of the record.
    pub status_inferred: bool,
    pub exit_code: Option<i64>,
    pub duration_ms: Option<u64>,
    /// Exactly what a shell command printed, without the harness's envelope. `None` if the output was
    /// cut, trimmed or otherwise altered, so that no file content may be taken from it.
    pub printed: Option<String>,
    /// The name of the side file that holds the whole output.
    pub side_file: Option<String>,
    /// What the result shows of files. If any is a change, these stand in for the call's own changes.
    pub files: Vec<FileChange>,
}

impl ToolResult {
    /// Judges a command by its exit code. Without one, how it came out is not known.
    pub fn exited(&mut self, code: Option<i64>) {
        self.exit_code = code;
        self.status = code.map_or(ToolStatus::Unknown, |code| {
            ToolStatus::from_error_flag(code != 0)
        });
        self.status_inferred = false;
    }

    pub fn new(id: impl Into<String>, output: impl Into<String>, status: ToolStatus) -> Self {
        Self {
            id: id.into(),
            output: output.into(),
            status,
            ..Self::default()
        }
    }
}
