//! A commit, or the work that is not yet committed, as lines that it added and lines that it kept.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffTag};

use super::text::{Text, gist};
use crate::git::{Commit, Entry, Repo};

/// Fewer letters and digits than this in a row are alike by chance, not because they were moved.
pub const MOVED_WEIGHT: usize = 20;
/// In a change of more files than this, lines are not followed from one file to another.
const MAX_FILES_MOVED_FROM: usize = 300;
/// A line that was removed in more places than this is looked for in the first few.
const MAX_PLACES: usize = 16;
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Change {
    /// `None` for the work tree.
    pub commit: Option<Commit>,
    pub parent: Option<Commit>,
    pub files: Vec<ChangedFile>,
}

pub struct ChangedFile {
    /// For a deleted file, the path that it had.
    pub path: String,
    pub old: Option<(String, Entry)>,
    new: New,
    diff: OnceCell<Option<Rc<Diff>>>,
}

pub enum New {
    Deleted,
    Stored(Entry),
    OnDisk(Vec<u8>),
}

pub struct Diff {
    pub old: Text,
    pub new: Text,
    /// For each new line, the old one that it is.
    kept: Vec<Option<usize>>,
    /// The old lines that go, and the new ones in their place.
    hunks: Vec<(Range<usize>, Range<usize>)>,
}

/// A line of the parent commit.
#[derive(Clone, Copy, Debug)]
pub struct OldLine {
    /// Among the change's files.
    pub file: usize,
    pub line: usize,
}

impl ChangedFile {
    pub fn new(path: String, old: Option<(String, Entry)>, new: New) -> Self {
        let diff = OnceCell::new();
        Self {
            path,
            old,
            new,
            diff,
        }
    }

    /// `None` unless both sides are text that the repository has.
    pub fn diff(&self, repo: &Repo) -> Result<Option<Rc<Diff>>> {
        if let Some(known) = self.diff.get() {
            return Ok(known.clone());
        }
        let stored = |entry: &Entry| -> Result<Option<Text>> {
            if !entry.mode.is_file() {
                return Ok(None);
            }
            Ok(repo.blob(&entry.id)?.as_deref().and_then(Text::of))
        };
        let old = match &self.old {
            Some((_, entry)) => stored(entry)?,
            None => Some(Text::default()),
        };
        let new = match &self.new {
            New::Deleted => Some(Text::default()),
            New::Stored(entry) => stored(entry)?,
            New::OnDisk(bytes) => Text::of(bytes),
        };
        let diff = old.zip(new).map(|(old, new)| Rc::new(Diff::of(old, new)));
        Ok(self.diff.get_or_init(|| diff).clone())
    }
}

impl Diff {
    fn of(old: Text, new: Text) -> Self {
        let keys = |text: &Text| Vec::from_iter(text.shapes.iter().map(|shape| shape.exact));
        let deadline = Some(Instant::now() + PATIENCE);
        let ops = similar::capture_diff_slices_deadline(
            Algorithm::Myers,
            &keys(&old),
            &keys(&new),
            deadline,
        );
        let mut kept = vec![None; new.shapes.len()];
        let mut free = 0;
        for op in ops.iter().filter(|op| op.tag() == DiffTag::Equal) {
            for (line, old_line) in op.new_range().zip(op.old_range()) {
                // An old brace closes the old block, and not a like one that was added after it.
                let is_alike = |earlier: &usize| new.line(*earlier) == new.line(line);
                let earlier = (new.shapes[line].weight == 0).then(|| (free..line).find(is_alike));
                let line = earlier.flatten().unwrap_or(line);
                (kept[line], free) = (Some(old_line), line + 1);
            }
        }
        let pairs = kept
            .iter()
            .enumerate()
            .filter_map(|(line, old)| Some(((*old)?, line)));
        let (mut hunks, mut next) = (Vec::new(), (0, 0));
        for (old_line, line) in pairs.chain([(old.shapes.len(), new.shapes.len())]) {
            hunks.extend(((old_line, line) != next).then_some((next.0..old_line, next.1..line)));
            next = (old_line + 1, line + 1);
        }
        Self {
            old,
            new,
            kept,
            hunks,
        }
    }

    pub fn added(&self) -> impl Iterator<Item = usize> {
        self.hunks.iter().flat_map(|(_, new)| new.clone())
    }

    pub fn removed(&self) -> impl Iterator<Item = usize> {
        self.hunks.iter().flat_map(|(old, _)| old.clone())
    }

    /// The stretches of added lines.
    pub fn additions(&self) -> impl Iterator<Item = Range<usize>> {
        self.hunks.iter().map(|(_, new)| new.clone())
    }

    /// The removed line nearby that an added one is, but for its style or where it is broken.
    pub fn restyled(&self, line: usize) -> Option<usize> {
        let wanted = gist(self.new.line(line));
        let at = self.hunks.partition_point(|(_, new)| new.end <= line);
        let near = self.hunks.iter().take(at + 2).skip(at.saturating_sub(1));
        let (mut joined, mut starts) = (String::new(), Vec::new());
        for old in near.flat_map(|(old, _)| old.clone()).take(400) {
            starts.push((joined.len(), old));
            joined += &gist(self.old.line(old));
        }
        // A part of a line is that line broken up only if the other parts are still there.
        let is_whole = |start: usize| {
            let first = starts
                .partition_point(|(at, _)| *at <= start)
                .checked_sub(1)?;
            let last = starts.partition_point(|(at, _)| *at < start + wanted.len());
            let end = starts.get(last).map_or(joined.len(), |(at, _)| *at);
            (self.new.holds(&joined[starts[first].0..end])).then_some(starts[first].1)
        };
        let mut places = joined.match_indices(&wanted).take(MAX_PLACES);
        places.find_map(|(start, _)| is_whole(start))
    }
}

impl Change {
    /// What `commit` has that `parent` has not.
    pub fn between(repo: &Repo, parent: Option<Commit>, commit: Commit) -> Result<Self> {
        let deltas = repo.deltas(parent.as_ref(), &commit)?.into_iter();
        let files = deltas.filter_map(|delta| {
            let path = delta.new.as_ref().or(delta.old.as_ref())?.0.clone();
            let new = delta
                .new
                .map_or(New::Deleted, |(_, entry)| New::Stored(entry));
            Some(ChangedFile::new(path, delta.old, new))
        });
        Ok(Self {
            files: files.collect(),
            commit: Some(commit),
            parent,
        })
    }

    /// For each line of a file, the parent's line that it is, in place or moved.
    pub fn kept(&self, repo: &Repo, file: usize, diff: &Diff) -> Result<Vec<Option<OldLine>>> {
        let in_place = |line: &Option<usize>| line.map(|line| OldLine { file, line });
        let mut kept = Vec::from_iter(diff.kept.iter().map(in_place));
        if diff.added().next().is_none() {
            return Ok(kept);
        }
        let removed = self.removed(repo, file)?;
        let mut places: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
        for (at, (key, _)) in removed.iter().enumerate() {
            places.entry(*key).or_default().push(at);
        }
        let shapes = &diff.new.shapes;
        for addition in diff.additions() {
            let solid = Vec::from_iter(addition.filter(|&line| shapes[line].weight > 0));
            let mut rest = &solid[..];
            while let Some(&first) = rest.first() {
                let length = |at: usize| {
                    let pairs = rest.iter().zip(&removed[at..]);
                    (pairs.take_while(|(line, (key, _))| shapes[**line].exact == *key)).count()
                };
                let starts = places.get(&shapes[first].exact).into_iter().flatten();
                let longest = starts.take(MAX_PLACES).map(|&at| (length(at), at)).max();
                let (length, at) = longest.unwrap_or_default();
                let weight: usize = rest[..length].iter().map(|&it| shapes[it].weight).sum();
                let is_moved = weight >= MOVED_WEIGHT || (length == solid.len() && length > 1);
                if is_moved {
                    for (&line, (_, old)) in rest[..length].iter().zip(&removed[at..]) {
                        kept[line] = Some(*old);
                    }
                }
                rest = &rest[if is_moved { length } else { 1 }..];
            }
        }
        Ok(kept)
    }

    /// The removed lines that have any weight, in order.
    fn removed(&self, repo: &Repo, own: usize) -> Result<Vec<(u64, OldLine)>> {
        let older = || {
            self.files
                .iter()
                .enumerate()
                .filter(|(_, it)| it.old.is_some())
        };
        let is_small = older().count() <= MAX_FILES_MOVED_FROM;
        let mut removed = Vec::new();
        for (file, changed) in older().filter(|(file, _)| is_small || *file == own) {
            let Some(diff) = changed.diff(repo)? else {
                continue;
            };
            let shapes = diff.removed().map(|line| (diff.old.shapes[line], line));
            let solid = shapes.filter(|(shape, _)| shape.weight > 0);
            removed.extend(solid.map(|(shape, line)| (shape.exact, OldLine { file, line })));
        }
        Ok(removed)
    }
}
