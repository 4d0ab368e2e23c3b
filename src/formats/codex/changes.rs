//! Codex's account of what a patch did.

use crate::formats::fields::{Fields, Raw};
use crate::model::{FileChange, FileOp, patch};

/// Reads a map from paths to changes, or a list of changes that name their paths.
pub fn read(changes: Raw<'_>) -> Vec<FileChange> {
    let mut all = Vec::new();
    for (path, change) in changes.fields().iter() {
        all.extend(one_file(path, &change.fields()));
    }
    for change in changes.items().into_iter().map(Raw::fields) {
        if let Some(path) = change.get("path").text() {
            all.extend(one_file(&path, &change));
        }
    }
    all
}

pub fn not_given() -> FileOp {
    let reason = "the record names the file but does not give the change".to_owned();
    FileOp::Unknown { reason }
}

fn one_file(path: &str, change: &Fields<'_>) -> Vec<FileChange> {
    let detail = change.get("kind").fields();
    let kind = change.any(&["type", "kind"]).text();
    let kind = kind.or_else(|| detail.get("type").text());
    // For a file that is added or deleted, `diff` is its content.
    let text = change.any(&["content", "unified_diff", "diff"]).string();
    let moved_to = change.get("move_path").text();
    let moved_to = moved_to.or_else(|| detail.get("move_path").text());
    match (kind.as_deref(), text) {
        (Some("add"), Some(content)) => {
            let created = false;
            vec![FileChange::new(path, FileOp::Write { content, created })]
        }
        (Some("delete"), before) => vec![FileChange {
            before,
            ..FileChange::new(path, FileOp::Delete)
        }],
        (_, diff) => {
            let hunks = patch::parse_unified(diff.as_deref().unwrap_or_default());
            if hunks.is_empty() && moved_to.is_none() {
                return vec![FileChange::new(path, not_given())];
            }
            patch::update(path, moved_to.as_deref(), hunks)
        }
    }
}
