//! Patches as agents write them.

use serde::{Deserialize, Serialize};

/// One stretch of lines and what replaces it. Both sides include the context lines and their line ends.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hunk {
    /// The line (from 1) at which `old` starts in the file before any hunk, where the patch says.
    pub old_start: Option<usize>,
    /// Lines to find, in order, before looking for `old`: the `@@` headings of a Codex patch.
    pub anchors: Vec<String>,
    /// `old` must end the file.
    pub at_end: bool,
    pub old: String,
    pub new: String,
}
