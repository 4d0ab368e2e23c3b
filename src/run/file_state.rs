//! What is known of one file, and how each change moves that on.

use crate::model::{Evidence, FileChange, FileOp};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileState {
    pub exists: Option<bool>,
    /// Only when wholly known.
    pub content: Option<String>,
    /// Set with `content`, and for a file known not to exist.
    pub evidence: Option<Evidence>,
    /// Why the content is unknown, or why it is only inferred.
    pub reason: Option<String>,
}

impl FileState {
    /// `copied` is the state of the source of a `CopyOf`.
    pub fn apply(&mut self, _change: &FileChange, _copied: Option<&Self>) {}

    /// Something may have written to the file since it was last seen.
    pub fn doubt(&mut self, _reason: String) {}
}

/// Whether the state after this change is the same whatever came before.
pub fn is_base(change: &FileChange) -> bool {
    change.before.is_some()
        || matches!(
            change.op,
            FileOp::Read { .. } | FileOp::Write { .. } | FileOp::Delete
        )
}
