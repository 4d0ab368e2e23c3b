//! Where each line of a changed file came from: the parent commit, a run's edit, or nowhere that we know.

use std::rc::Rc;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::change::{Change, ChangedFile, Diff, MOVED_WEIGHT, OldLine};
use super::edit::{Edit, EditLine, RecordRef, weight};
use super::matching::{self, Candidate, Writer};
use super::runs::{Lead, Runs, TICK_MS};
use crate::git::Repo;
use crate::model::{Time, path};

/// Most work is committed within this long.
const DAY_MS: i64 = 24 * 60 * 60 * 1000;
/// Copies of copies are followed this far back.
const MAX_SOURCES: usize = 8;

#[derive(Clone)]
pub enum Origin {
    Kept(OldLine),
    Written(Writer),
    Unexplained,
}

pub struct Explained {
    pub diff: Rc<Diff>,
    /// Of each line. Only those that were asked about are looked for everywhere.
    pub origins: Vec<Origin>,
    /// The edits that were weighed.
    pub candidates: Vec<Candidate>,
}

/// The times that an edit is held against, in milliseconds.
struct Window {
    parent: i64,
    authored: i64,
    committed: i64,
    maker: Option<RecordRef>,
}

impl Window {
    fn of(change: &Change, maker: Option<RecordRef>) -> Self {
        let (commit, now) = (change.commit.as_ref(), Time::now());
        let authored = commit.map_or(now, |it| it.authored).millis() + TICK_MS;
        let parent =
            (change.parent.as_ref()).map_or(i64::MIN, |it| it.authored.min(it.committed).millis());
        Self {
            // A commit that was rebased onto a later one says nothing of where it began.
            parent: if parent < authored {
                parent
            } else {
                authored - DAY_MS
            },
            authored,
            committed: commit.map_or(i64::MAX, |it| authored.max(it.committed.millis() + TICK_MS)),
            maker,
        }
    }

    /// A command that writes and commits ends after its commit.
    fn is_before(&self, record: &RecordRef, time: Option<Time>, end: i64) -> bool {
        let is_makers = |maker: &RecordRef| {
            (maker.run, &maker.scope) == (record.run, &record.scope) && record.seq <= maker.seq
        };
        time.is_none_or(|time| time.millis() < end) || self.maker.as_ref().is_some_and(is_makers)
    }

    fn is_recent(&self, time: Option<Time>) -> bool {
        time.is_none_or(|time| time.millis() >= self.parent)
    }

    fn candidate(&self, edit: Rc<Edit>, is_stray: bool) -> Candidate {
        Candidate {
            is_recent: self.is_recent(edit.time),
            is_by_maker: self
                .maker
                .as_ref()
                .is_some_and(|it| it.run == edit.record.run),
            is_late: !self.is_before(&edit.record, edit.time, self.authored),
            is_stray,
            moved: FxHashMap::default(),
            edit,
        }
    }
}

/// Whether a run's path may be this path of a repository, wherever the run had that.
pub fn may_be(recorded: &str, path: &str) -> bool {
    let ends = |long: &str, short| {
        long.strip_suffix(short)
            .is_some_and(|it| it.is_empty() || it.ends_with('/'))
    };
    ends(recorded, path) || (!path::is_absolute(recorded) && ends(path, recorded))
}

/// Looks for the edits behind one file of a change.
struct Search<'a, 'b> {
    runs: &'a mut Runs<'b>,
    window: Window,
    diff: &'a Diff,
}

/// `None` for a file that is not text. Without `asked`, every line is asked about.
pub fn explain(
    repo: &Repo,
    runs: &mut Runs<'_>,
    change: &Change,
    maker: Option<RecordRef>,
    file: usize,
    asked: Option<&[usize]>,
) -> Result<Option<Explained>> {
    let changed = &change.files[file];
    let Some(diff) = changed.diff(repo)? else {
        return Ok(None);
    };
    let kept = change.kept(repo, file, &diff)?;
    let is_solid = |line: usize| diff.new.shapes[line].weight > 0;
    let open = Vec::from_iter(
        diff.added()
            .filter(|&line| kept[line].is_none() && is_solid(line)),
    );
    // A line of no weight is decided by any of the others.
    let asked = asked.filter(|asked| {
        asked
            .iter()
            .all(|&line| line < kept.len() && is_solid(line))
    });
    let asked = asked.map(|asked| FxHashSet::from_iter(asked.iter().copied()));
    let wanted = Vec::from_iter(
        open.iter()
            .filter(|line| asked.as_ref().is_none_or(|it| it.contains(line))),
    );
    let mut search = Search {
        runs,
        window: Window::of(change, maker),
        diff: &diff,
    };
    let (candidates, mut found) = if wanted.is_empty() && asked.is_some() {
        Default::default()
    } else {
        search.widen(changed, &open, &wanted)?
    };

    let origin = |(line, kept): (usize, &Option<OldLine>)| match (kept, found.remove(&line)) {
        (Some(old), _) => Origin::Kept(*old),
        (None, Some(writer)) => Origin::Written(writer),
        (None, None) => (is_solid(line).then(|| diff.restyled(line)).flatten())
            .map_or(Origin::Unexplained, |line| {
                Origin::Kept(OldLine { file, line })
            }),
    };
    let mut origins = Vec::from_iter(kept.iter().enumerate().map(origin));
    follow_neighbours(&diff, &mut origins);
    Ok(Some(Explained {
        diff,
        origins,
        candidates,
    }))
}

/// A brace or a blank line goes with the added line before it, or else the one after it, or else the
/// nearest: a diff may place it apart from its own.
fn follow_neighbours(diff: &Diff, origins: &mut [Origin]) {
    const NEAR: usize = 8;
    let is_solid = |line: &usize| diff.new.shapes[*line].weight > 0;
    let solid = Vec::from_iter(diff.added().filter(is_solid));
    for addition in diff.additions() {
        for line in addition.clone().filter(|line| !is_solid(line)) {
            let (before, after) = solid.split_at(solid.partition_point(|&it| it < line));
            let both = || before.last().into_iter().chain(after.first()).copied();
            let nearest = both()
                .filter(|it| it.abs_diff(line) <= NEAR)
                .min_by_key(|it| it.abs_diff(line));
            if let Some(neighbour) = both().find(|it| addition.contains(it)).or(nearest) {
                origins[line] = origins[neighbour].clone();
            }
        }
    }
}

impl Search<'_, '_> {
    /// Looks at ever more edits, for as long as a wanted line has no writer.
    fn widen(
        &mut self,
        file: &ChangedFile,
        open: &[usize],
        wanted: &[&usize],
    ) -> Result<(Vec<Candidate>, FxHashMap<usize, Writer>)> {
        let diff = self.diff;
        let lacks = |found: &FxHashMap<usize, Writer>| {
            wanted
                .iter()
                .any(|line| !found.contains_key(line) && diff.restyled(**line).is_none())
        };
        let old_path = file
            .old
            .iter()
            .map(|(old, _)| old)
            .filter(|old| **old != file.path);
        let paths = Vec::from_iter([&file.path].into_iter().chain(old_path).cloned());
        let mut candidates = self.candidates(paths.clone(), self.window.parent)?;
        // Work is often committed in several parts at once, and one of them may only take lines out.
        if wanted.is_empty() && candidates.is_empty() {
            candidates = self.candidates(paths.clone(), self.window.authored - DAY_MS)?;
        }
        let mut found = self.writers(&candidates, open)?;
        // A fork may give its copy of an older edit a new time.
        let is_fork = |it: &Candidate| {
            self.runs
                .summary(it.edit.record.run)
                .is_ok_and(|it| it.forked_from.is_some())
        };
        if lacks(&found) || candidates.iter().any(is_fork) {
            candidates = self.candidates(paths, i64::MIN)?;
            found = self.writers(&candidates, open)?;
        }
        if file.old.is_none() && lacks(&found) && 2 * found.len() < open.len() {
            let strays = matching::fitting(&self.strays()?, diff);
            let rest = Vec::from_iter(
                open.iter()
                    .copied()
                    .filter(|line| !found.contains_key(line)),
            );
            found.extend(matching::writers(&strays, diff, &rest));
        }
        Ok((candidates, found))
    }

    /// The edits of these paths since a time, and of the files that runs copied to them.
    fn candidates(&mut self, mut paths: Vec<String>, since: i64) -> Result<Vec<Candidate>> {
        let (mut edits, mut next) = (Vec::new(), 0);
        while let Some(path) = paths.get(next).filter(|_| next < MAX_SOURCES).cloned() {
            let name = path.rsplit('/').next().unwrap_or_default();
            let mut leads = self.runs.leads_named(name)?;
            leads.retain(|lead| {
                self.admits(lead, since) && (may_be(&lead.name, &path) || may_be(&path, &lead.name))
            });
            for edit in self.runs.edits(&leads)? {
                if may_be(&edit.path, &path) && !edits.iter().any(|known| Rc::ptr_eq(known, &edit))
                {
                    paths.extend(
                        edit.copy_of
                            .clone()
                            .filter(|source| !paths.contains(source)),
                    );
                    edits.push(edit);
                }
            }
            next += 1;
        }
        let edits = self.runs.without_copies(edits).into_iter();
        Ok(edits
            .map(|edit| self.window.candidate(edit, false))
            .collect())
    }

    fn admits(&self, lead: &Lead, since: i64) -> bool {
        self.window
            .is_before(&lead.record, lead.time, self.window.committed)
            && lead.time.is_none_or(|time| time.millis() >= since)
    }

    /// All that was lately written, for a new file that no edit of its own name explains.
    fn strays(&mut self) -> Result<Vec<Candidate>> {
        let end = self.window.authored;
        let leads = self
            .runs
            .leads_between(self.window.parent.max(end - DAY_MS), end)?;
        let edits = self.runs.edits(&leads)?;
        let edits = self.runs.without_copies(edits).into_iter();
        Ok(edits
            .map(|edit| self.window.candidate(edit, true))
            .collect())
    }

    fn writers(
        &mut self,
        candidates: &[Candidate],
        open: &[usize],
    ) -> Result<FxHashMap<usize, Writer>> {
        if open.is_empty() {
            return Ok(FxHashMap::default());
        }
        let mut fitting = matching::fitting(candidates, self.diff);
        let mut sources = Vec::new();
        for candidate in &mut fitting {
            sources.extend(self.note_moves(candidate)?);
        }
        sources.sort();
        sources.dedup();
        let mut earlier = self.candidates(sources, i64::MIN)?;
        let moved = |line: &&EditLine| {
            fitting
                .iter()
                .any(|it| it.moved.get(&line.shape.loose) == Some(&true))
        };
        earlier.retain(|it| {
            weight(it.edit.written().filter(moved))
                >= MOVED_WEIGHT.min(weight(it.edit.written()).max(1))
        });
        fitting.extend(earlier);
        Ok(matching::writers(&fitting, self.diff, open))
    }

    /// Notes which of an edit's lines its run took out elsewhere, and gives the other files that they left.
    fn note_moves(&mut self, candidate: &mut Candidate) -> Result<Vec<String>> {
        let (edit, mut sources) = (Rc::clone(&candidate.edit), Vec::new());
        for other in self.runs.near(&edit)? {
            let removed = FxHashSet::from_iter(other.removed.iter().map(|line| line.shape.loose));
            let shared = || {
                edit.written()
                    .filter(|line| removed.contains(&line.shape.loose))
            };
            // What was taken out was moved here only if most of it came.
            let is_other_file = other.path != edit.path;
            let is_moved = 2 * weight(shared()) > weight(&other.removed)
                && (weight(shared()) >= MOVED_WEIGHT || shared().count() > 1);
            if is_moved {
                candidate
                    .moved
                    .extend(shared().map(|line| (line.shape.loose, is_other_file)));
                sources.extend(is_other_file.then(|| other.path.clone()));
            }
        }
        Ok(sources)
    }
}
