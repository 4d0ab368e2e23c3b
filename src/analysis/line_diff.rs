//! The difference between two texts, line by line, in a form that any view can draw.

use std::time::Duration;

use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use crate::model::FileOp;

const CONTEXT_LINES: usize = 3;
/// Unchanged lines that are compared too, since a change among like lines can be placed in several ways.
const MARGIN_LINES: usize = 32;
/// After this the diff is still right, but may not be the shortest.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct LineDiff {
    pub added: usize,
    pub removed: usize,
    pub hunks: Vec<DiffHunk>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct DiffHunk {
    /// From 1. `None` where only a fragment of the file is known.
    pub old_start: Option<usize>,
    pub new_start: Option<usize>,
    pub lines: Vec<DiffLine>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct DiffLine {
    pub mark: Mark,
    /// Without its `\n`.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    Same,
    Added,
    Removed,
}

impl Mark {
    pub fn sign(self) -> char {
        match self {
            Self::Same => ' ',
            Self::Added => '+',
            Self::Removed => '-',
        }
    }
}

impl DiffHunk {
    /// `@@ -7,3 +7,4 @@`, or `@@` for a fragment.
    pub fn header(&self) -> String {
        let without = |mark| self.lines.iter().filter(|line| line.mark != mark).count();
        let (old, new) = (without(Mark::Added), without(Mark::Removed));
        match (self.old_start, self.new_start) {
            (Some(from), Some(to)) => format!("@@ -{from},{old} +{to},{new} @@"),
            _ => "@@".to_owned(),
        }
    }
}

impl LineDiff {
    pub fn between(old: &str, new: &str) -> Self {
        let mut diff = Self::default();
        diff.add(old, new, Some(1));
        diff
    }

    /// The diff that edits give by themselves, without the file. `None` if one of them gives none.
    pub fn of_edits<'a>(edits: impl IntoIterator<Item = &'a FileOp>) -> Option<Self> {
        let mut diff = Self::default();
        for edit in edits {
            match edit {
                FileOp::Replace { old, new, .. } => diff.add(&ended(old), &ended(new), None),
                FileOp::Append { text } | FileOp::Write { content: text, .. } => {
                    diff.add("", text, None)
                }
                FileOp::Patch { hunks } => {
                    for hunk in hunks {
                        diff.add(&hunk.old, &hunk.new, hunk.old_start);
                    }
                }
                _ => return None,
            }
        }
        Some(diff)
    }

    /// Adds the difference of two stretches of a text, the old one starting at line `start`.
    fn add(&mut self, old: &str, new: &str, start: Option<usize>) {
        let (same_lines, old, new) = around_changes(old, new);
        let start = start.map(|at| at.saturating_add(same_lines));
        let new_start = start.map(|at| at.saturating_add(self.added).saturating_sub(self.removed));
        let (old, new) = (lines(old), lines(new));
        let diff = compare(&old, &new);
        for ops in diff.grouped_ops(CONTEXT_LINES) {
            let Some(first) = ops.first() else { continue };
            let mut hunk = DiffHunk {
                old_start: start.map(|at| at.saturating_add(first.old_range().start)),
                new_start: new_start.map(|at| at.saturating_add(first.new_range().start)),
                lines: Vec::new(),
            };
            for change in ops.iter().flat_map(|op| diff.iter_changes(op)) {
                let mark = match change.tag() {
                    ChangeTag::Equal => Mark::Same,
                    ChangeTag::Insert => Mark::Added,
                    ChangeTag::Delete => Mark::Removed,
                };
                self.added += usize::from(mark == Mark::Added);
                self.removed += usize::from(mark == Mark::Removed);
                let text = change.value().trim_end_matches('\n').to_owned();
                hunk.lines.push(DiffLine { mark, text });
            }
            self.hunks.push(hunk);
        }
    }
}

/// A fragment that stops within a line compares as if the line ended there.
fn ended(fragment: &str) -> String {
    let is_open = !fragment.is_empty() && !fragment.ends_with('\n');
    format!("{fragment}{}", if is_open { "\n" } else { "" })
}

/// Only `\n` ends a line, as everywhere else that lines are counted.
pub fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

/// The lines of two texts around where they differ, and how many lines come before those. A small edit of
/// a long file then costs a comparison of bytes, not of every line.
pub fn around_changes<'a>(old: &'a str, new: &'a str) -> (usize, &'a str, &'a str) {
    const BLOCK: usize = 64;
    fn shared<'b>(blocks: impl Iterator<Item = (&'b [u8], &'b [u8])>) -> usize {
        blocks.take_while(|(old, new)| old == new).count() * BLOCK
    }
    let (a, b) = (old.as_bytes(), new.as_bytes());
    let head = shared(a.chunks_exact(BLOCK).zip(b.chunks_exact(BLOCK)));
    let tail = shared(
        a[head..]
            .rchunks_exact(BLOCK)
            .zip(b[head..].rchunks_exact(BLOCK)),
    );
    let start = memchr::memrchr_iter(b'\n', &a[..head])
        .nth(MARGIN_LINES)
        .map_or(0, |end| end + 1);
    let after = memchr::memchr_iter(b'\n', &a[a.len() - tail..])
        .nth(MARGIN_LINES)
        .map_or(0, |end| tail - end - 1);
    (
        memchr::memchr_iter(b'\n', &a[..start]).count(),
        &old[start..old.len() - after],
        &new[start..new.len() - after],
    )
}

pub fn compare<'a>(old: &[&'a str], new: &[&'a str]) -> TextDiff<'a, 'a, str> {
    TextDiff::configure()
        .timeout(PATIENCE)
        .diff_slices(old, new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_deep_in_a_file_keeps_its_line_numbers() {
        let old = String::from_iter((1..=500).map(|line| format!("línea {line}\n")));
        for (line, header) in [
            (1, "@@ -1,4 +1,5 @@"),
            (250, "@@ -247,7 +247,8 @@"),
            (500, "@@ -497,4 +497,5 @@"),
        ] {
            let new = old.replace(&format!("línea {line}\n"), "é\nè\n");
            let diff = LineDiff::between(&old, &new);
            assert_eq!(
                Vec::from_iter(diff.hunks.iter().map(DiffHunk::header)),
                [header]
            );
        }
        assert_eq!(LineDiff::between(&old, &old), LineDiff::default());
    }
}
