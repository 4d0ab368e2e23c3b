//! Patches as agents write them.

use std::borrow::Cow;
use std::iter::Peekable;
use std::ops::Range;
use std::str::{Lines, SplitTerminator};

use serde::{Deserialize, Serialize};

use super::{FileChange, FileOp};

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

impl Hunk {
    /// Adds a line of a hunk's body, given without its `\n`. False if it is no such line.
    fn push_line(&mut self, line: &str) -> bool {
        // Editors and models drop the space that marks an empty context line.
        let (mark, text) = line.split_at_checked(1).unwrap_or((line, ""));
        let (in_old, in_new) = match mark {
            " " | "" => (true, true),
            "-" => (true, false),
            "+" => (false, true),
            _ => return false,
        };
        if in_old {
            self.old.extend([text, "\n"]);
        }
        if in_new {
            self.new.extend([text, "\n"]);
        }
        true
    }

    fn is_empty(&self) -> bool {
        self.old.is_empty() && self.new.is_empty()
    }
}

/// The hunks of one file's unified diff. Headers and anything else between hunks are skipped.
/// A diff that was cut short or is malformed has none, since a part of it would give wrong content.
pub fn parse_unified(diff: &str) -> Vec<Hunk> {
    let mut lines = diff.split_terminator('\n').peekable();
    let mut hunks = Vec::new();
    while let Some(line) = lines.next() {
        if line.starts_with("@@") {
            let Some(hunk) = unified_hunk(line, &mut lines) else {
                return Vec::new();
            };
            hunks.push(hunk);
        }
    }
    hunks
}

fn unified_hunk(header: &str, lines: &mut Peekable<SplitTerminator<'_, char>>) -> Option<Hunk> {
    let mut ranges = header.split_whitespace().skip(1);
    let (start, mut old_left) = range(ranges.next()?.strip_prefix('-')?)?;
    let (_, mut new_left) = range(ranges.next()?.strip_prefix('+')?)?;
    let mut hunk = Hunk {
        // An empty range names the line before it.
        old_start: Some(start.checked_add(usize::from(old_left == 0))?),
        ..Hunk::default()
    };
    while old_left > 0 || new_left > 0 {
        let line = lines.next()?;
        hunk.push_line(line).then_some(())?;
        let unended = lines.next_if(|next| next.starts_with('\\')).is_some();
        hunk.at_end |= unended;
        for (side, left, absent) in [
            (&mut hunk.old, &mut old_left, '+'),
            (&mut hunk.new, &mut new_left, '-'),
        ] {
            if !line.starts_with(absent) {
                *left = left.checked_sub(1)?;
                if unended {
                    side.pop();
                }
            }
        }
    }
    Some(hunk)
}

/// `START` or `START,COUNT`.
fn range(text: &str) -> Option<(usize, usize)> {
    let (start, count) = text.split_once(',').unwrap_or((text, "1"));
    Some((start.parse().ok()?, count.parse().ok()?))
}

/// The changes of a `*** Begin Patch` envelope, which may lie inside other text such as a here-document.
pub fn parse_codex(patch: &str) -> Option<Vec<FileChange>> {
    let mut lines = patch.lines().peekable();
    lines.find(|line| line.trim() == "*** Begin Patch")?;
    let mut changes = Vec::new();
    loop {
        let header = lines.find(|line| !line.trim().is_empty())?.trim();
        if header == "*** End Patch" {
            return Some(changes);
        }
        let (verb, path) = header.strip_prefix("*** ")?.split_once(" File: ")?;
        match verb {
            "Add" => {
                let mut added = Hunk::default();
                while let Some(line) = lines.next_if(|line| line.starts_with('+')) {
                    added.push_line(line);
                }
                // The tool overwrites a file that exists, so this is no proof that none did.
                let (content, created) = (added.new, false);
                changes.push(FileChange::new(path, FileOp::Write { content, created }));
            }
            "Delete" => changes.push(FileChange::new(path, FileOp::Delete)),
            "Update" => {
                let moved_to = lines
                    .next_if(|line| line.starts_with(MOVE_TO))
                    .map(|line| line.trim_start_matches(MOVE_TO).trim());
                changes.extend(update(path, moved_to, codex_hunks(&mut lines)?));
            }
            _ => return None,
        }
    }
}

const MOVE_TO: &str = "*** Move to: ";

fn codex_hunks(lines: &mut Peekable<Lines<'_>>) -> Option<Vec<Hunk>> {
    const END_OF_FILE: &str = "*** End of File";
    let mut hunks = Vec::new();
    let mut hunk = Hunk::default();
    while let Some(line) = lines.next_if(|line| !line.starts_with("*** ") || *line == END_OF_FILE) {
        if let Some(heading) = line.strip_prefix("@@") {
            if !hunk.is_empty() {
                hunks.push(std::mem::take(&mut hunk));
            }
            let anchor = heading.strip_prefix(' ').filter(|text| !text.is_empty());
            hunk.anchors.extend(anchor.map(str::to_owned));
        } else if line == END_OF_FILE {
            hunk.at_end = true;
            hunks.push(std::mem::take(&mut hunk));
        } else if line.is_empty() && hunk == Hunk::default() {
            // A blank line between hunks is not context.
        } else if !hunk.push_line(line) {
            return None;
        }
    }
    hunks.push(hunk);
    hunks.retain(|hunk| !hunk.is_empty());
    Some(hunks)
}

/// The changes that patch a file, and perhaps move it too.
pub fn update(path: &str, moved_to: Option<&str>, hunks: Vec<Hunk>) -> Vec<FileChange> {
    let Some(target) = moved_to.filter(|target| *target != path) else {
        return vec![FileChange::new(path, FileOp::Patch { hunks })];
    };
    let from = path.to_owned();
    let mut changes = vec![
        FileChange::new(target, FileOp::CopyOf { from }),
        FileChange::new(path, FileOp::Delete),
    ];
    if !hunks.is_empty() {
        changes.push(FileChange::new(target, FileOp::Patch { hunks }));
    }
    changes
}

/// The content after the hunks; `None` unless each fits byte for byte. A hunk with a line number must fit
/// at that line. One without goes where Codex puts it: at the first fit after the hunk before.
pub fn apply(content: &str, hunks: &[Hunk]) -> Option<String> {
    // Codex ends every file that it patches with a line end.
    let unended = !content.is_empty() && !content.ends_with('\n');
    let content = if unended && hunks.iter().any(|hunk| hunk.old_start.is_none()) {
        Cow::Owned(format!("{content}\n"))
    } else {
        Cow::Borrowed(content)
    };
    let lines: Vec<&str> = content.split_inclusive('\n').collect();
    let mut cursor = 0;
    let mut edits = Vec::with_capacity(hunks.len());
    for hunk in hunks {
        edits.push(match hunk.old_start {
            Some(line) => place_numbered(&lines, hunk, line)?,
            None => place_by_context(&lines, hunk, &mut cursor)?,
        });
    }
    edits.sort_by_key(|(replaced, _)| replaced.start);
    let mut pieces = Vec::new();
    let mut done = 0;
    for (replaced, new) in edits {
        pieces.extend_from_slice(lines.get(done..replaced.start)?);
        pieces.push(new);
        done = replaced.end;
    }
    pieces.extend_from_slice(lines.get(done..)?);
    Some(pieces.concat())
}

/// The lines that a hunk replaces, and their replacement.
type Edit<'a> = (Range<usize>, &'a str);

fn place_numbered<'a>(lines: &[&str], hunk: &'a Hunk, line: usize) -> Option<Edit<'a>> {
    fit(lines, line.saturating_sub(1), &hunk.old, hunk.at_end).map(|range| (range, &*hunk.new))
}

fn place_by_context<'a>(lines: &[&str], hunk: &'a Hunk, cursor: &mut usize) -> Option<Edit<'a>> {
    for anchor in &hunk.anchors {
        *cursor += find_anchor(lines.get(*cursor..)?, anchor)? + 1;
    }
    if hunk.old.is_empty() {
        return Some((lines.len()..lines.len(), &hunk.new));
    }
    let find = |old| (*cursor..lines.len()).find_map(|start| fit(lines, start, old, hunk.at_end));
    let (range, new) = match find(&hunk.old) {
        Some(range) => (range, &*hunk.new),
        // A last blank line of context may stand for the file's final line end.
        None => (
            find(without_last_blank_line(&hunk.old)?)?,
            without_last_blank_line(&hunk.new).unwrap_or(&hunk.new),
        ),
    };
    *cursor = range.end;
    Some((range, new))
}

/// Headings are matched ever more loosely, as Codex does: models leave out their indentation.
fn find_anchor(lines: &[&str], anchor: &str) -> Option<usize> {
    let passes: [fn(&str) -> &str; 3] =
        [|line| line.trim_end_matches('\n'), str::trim_end, str::trim];
    passes
        .into_iter()
        .find_map(|trim| lines.iter().position(|line| trim(line) == trim(anchor)))
}

fn without_last_blank_line(text: &str) -> Option<&str> {
    text.strip_suffix('\n').filter(|rest| rest.ends_with('\n'))
}

/// The lines that `old` covers, if it is what the file holds from `start` on.
fn fit(lines: &[&str], start: usize, old: &str, at_end: bool) -> Option<Range<usize>> {
    let mut held = lines.get(start..)?.iter();
    let same = old
        .split_inclusive('\n')
        .all(|line| held.next() == Some(&line));
    (same && (!at_end || held.len() == 0)).then_some(start..lines.len() - held.len())
}

#[cfg(test)]
mod tests;
