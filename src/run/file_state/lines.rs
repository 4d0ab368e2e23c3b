//! The lines that were seen of a file that never was seen whole.

use std::collections::BTreeMap;

use super::edited;
use crate::model::FileOp;
use crate::model::patch::Hunk;

/// By line number, from 1, with their line ends.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KnownLines(BTreeMap<usize, String>);

impl KnownLines {
    /// Runs of adjacent lines, each with the number of its first.
    pub fn stretches(&self) -> Vec<(usize, String)> {
        let mut stretches: Vec<(usize, String)> = Vec::new();
        let mut next = None;
        for (number, line) in &self.0 {
            match stretches.last_mut() {
                Some((_, text)) if next == Some(*number) => text.push_str(line),
                _ => stretches.push((*number, line.clone())),
            }
            next = number.checked_add(1);
        }
        stretches
    }

    /// If the lines contradict earlier ones, the file has changed and those are forgotten.
    pub(super) fn see(&mut self, first_line: usize, text: &str) {
        let differs = |(number, line)| self.0.get(&number).is_some_and(|old| !same(old, line));
        if numbered(first_line, text).any(differs) {
            self.0.clear();
        }
        self.insert(first_line, text);
    }

    /// An edit that cannot be placed may have moved any line, so all are forgotten.
    pub(super) fn edit(&mut self, op: &FileOp) {
        match op {
            FileOp::Append { .. } => self.0.retain(|_, line| line.ends_with('\n')),
            FileOp::Patch { hunks } if !hunks.is_empty() && hunks.iter().all(is_numbered) => {
                // From the bottom up, so that each hunk's line number still holds.
                for hunk in hunks.iter().rev() {
                    let start = hunk.old_start.unwrap_or(1).max(1);
                    self.see(start, &hunk.old);
                    self.splice(start, &hunk.old, &hunk.new);
                }
            }
            _ => {
                let fitting = self.stretches().into_iter().find_map(|(start, old)| {
                    let new = edited(&old, op).filter(|_| is_decided_within(op, start))?;
                    Some((start, old, new))
                });
                match fitting {
                    Some((start, old, new)) => self.splice(start, &old, &new),
                    None => self.0.clear(),
                }
            }
        }
    }

    fn splice(&mut self, start: usize, old: &str, new: &str) {
        let (removed, added) = (old.lines().count(), new.lines().count());
        let mut moved = self.0.split_off(&start.saturating_add(removed));
        self.0.split_off(&start);
        // The edit took a line end away, which joins two lines.
        if old.ends_with('\n') && !new.is_empty() && !new.ends_with('\n') {
            moved.clear();
        }
        self.insert(start, new);
        let shift = |number: usize| number.saturating_sub(removed).saturating_add(added);
        (self.0).extend(
            moved
                .into_iter()
                .map(|(number, line)| (shift(number), line)),
        );
    }

    fn insert(&mut self, first_line: usize, text: &str) {
        (self.0).extend(numbered(first_line, text).map(|(number, line)| (number, line.to_owned())));
    }
}

fn is_numbered(hunk: &Hunk) -> bool {
    hunk.old_start.is_some()
}

/// Whether an edit that fits the stretch from line `start` cannot have gone to an unseen place.
fn is_decided_within(op: &FileOp, start: usize) -> bool {
    match op {
        FileOp::Replace { all, .. } => !all,
        FileOp::Patch { hunks } => {
            start == 1 && !hunks.iter().any(|hunk| hunk.at_end || hunk.old.is_empty())
        }
        _ => false,
    }
}

/// Whether `content` holds `text` from this line on.
pub(super) fn agree(content: &str, first_line: usize, text: &str) -> bool {
    let mut held = content.lines().skip(first_line.saturating_sub(1));
    // Some tools show the emptiness after the last line end as a line.
    text.lines()
        .all(|line| same(held.next().unwrap_or(""), line))
}

fn same(one: &str, other: &str) -> bool {
    one.trim_end_matches(['\r', '\n']) == other.trim_end_matches(['\r', '\n'])
}

fn numbered(first_line: usize, text: &str) -> impl Iterator<Item = (usize, &str)> {
    (first_line.max(1)..usize::MAX).zip(text.split_inclusive('\n'))
}
