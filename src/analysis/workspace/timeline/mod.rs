//! Which commit a run stood on as it went, and what its commands did to the work tree.

mod commands;
mod heads;

use std::collections::BTreeSet;

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::Point;
use super::base::{Source, Track};
use super::layout::Layout;
use crate::git::{Commit, Repo};
use crate::model::{Time, path};
use crate::run::{Run, Step, Thread};

/// The ranks within a record: its doubts, the commands before its touches, those, and the commands after them.
const EARLY: u32 = 1;
pub const TOUCHES: u32 = 1 << 16;
const LATE: u32 = 1 << 31;

pub struct Timeline<'a> {
    start: Head,
    pub events: Vec<Event<'a>>,
    /// The steps that do nothing to files but what `events` say.
    settled: FxHashSet<*const Step>,
    /// Where the history of files is looked up.
    pub tip: Commit,
}

#[derive(Clone)]
pub struct Head {
    pub commit: Commit,
    /// Why it may be another.
    pub doubt: Option<&'static str>,
}

pub struct Event<'a> {
    pub at: Point,
    pub step: Option<(&'a Thread, &'a Step)>,
    pub act: Act,
    /// From the top. Without any it is about every file.
    pub paths: Vec<String>,
}

pub enum Act {
    Head(Head, Arrival),
    Stage {
        is_tracked_only: bool,
    },
    Unstage,
    Commit {
        takes_all: bool,
    },
    Restore(Restored),
    Stash {
        takes_untracked: bool,
    },
    Unstash {
        applies: bool,
        drops: bool,
        is_certain: bool,
    },
    Remove,
    /// From the first of the paths to the second.
    Move,
    MakeFile,
    MakeExecutable,
}

/// How the files fared when the head moved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    /// The commit was made from them.
    Committed,
    /// Those that differ between the commits were replaced.
    Switched,
    /// They stayed as they were.
    Kept,
}

pub enum Restored {
    Index,
    Head,
    From(Box<Commit>),
}

impl Act {
    pub fn changes_files(&self) -> bool {
        match self {
            Self::Head(_, arrival) => *arrival == Arrival::Switched,
            Self::Stage { .. } | Self::Unstage | Self::Commit { .. } => false,
            _ => true,
        }
    }
}

impl Event<'_> {
    pub fn covers(&self, path: &str) -> bool {
        self.paths.is_empty()
            || self
                .paths
                .iter()
                .any(|it| it.is_empty() || path::below(it, path).is_some())
    }
}

/// A timeline while the run is gone through.
struct Builder<'a, 'b> {
    run: &'a Run,
    repo: &'b Repo,
    layout: &'b Layout,
    source: Source,
    head: Head,
    branch: Option<String>,
    previous_branch: Option<String>,
    track: Track,
    /// How far the track has been followed.
    time: Time,
    seen: FxHashSet<String>,
    /// The run made a commit that the repository lacks, so `head` is an older one.
    is_behind: bool,
    folders: FxHashSet<String>,
    events: Vec<Event<'a>>,
}

impl Timeline<'_> {
    pub fn head_at(&self, point: Point) -> &Head {
        let past = &self.events[..self.events.partition_point(|event| event.at < point)];
        let heads = past.iter().rev().find_map(|event| match &event.act {
            Act::Head(head, _) => Some(head),
            _ => None,
        });
        heads.unwrap_or(&self.start)
    }

    pub fn start(&self) -> &Head {
        &self.start
    }

    pub fn settles(&self, step: &Step) -> bool {
        self.settled.contains(&std::ptr::from_ref(step))
    }

    /// Some paths, and every other that a command made differ from the head's.
    pub fn paths(&self, repo: &Repo, mut paths: BTreeSet<String>) -> Result<BTreeSet<String>> {
        for event in &self.events {
            let head = &self.head_at(event.at).commit;
            let covered = |commit| -> Result<Vec<String>> {
                Ok(repo
                    .files(commit)?
                    .into_keys()
                    .filter(|path| event.covers(path))
                    .collect())
            };
            match (&event.act, &event.paths[..]) {
                (Act::Remove, _) => paths.extend(covered(head)?),
                (Act::Restore(Restored::From(commit)), _) => paths.extend(covered(commit)?),
                (Act::MakeFile | Act::MakeExecutable, named) => paths.extend(named.iter().cloned()),
                (Act::Move, [from, to]) => {
                    paths.extend(covered(head)?);
                    let rests = paths.iter().filter_map(|path| path::below(from, path));
                    paths.extend(Vec::from_iter(
                        rests.map(|rest| path::resolve(Some(to), rest)),
                    ));
                }
                (Act::Head(new, Arrival::Kept), _) => {
                    let deltas = repo.deltas(Some(head), &new.commit)?.into_iter();
                    paths.extend(
                        deltas
                            .flat_map(|it| [it.old, it.new])
                            .flatten()
                            .map(|(path, _)| path),
                    );
                }
                _ => {}
            }
        }
        Ok(paths)
    }
}
