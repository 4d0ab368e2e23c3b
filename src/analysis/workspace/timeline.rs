//! Which commit a run stood on as it went, and what its commands did to the work tree.

use std::collections::BTreeSet;

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::Point;
use super::base::{Source, Start, Track, started};
use super::layout::Layout;
use crate::git::{Commit, Mode, Repo};
use crate::model::{Time, path};
use crate::run::{Position, Run, Step, Thread};
use crate::shell::{TreeChange, TreeOp};

/// The ranks within a record: its doubts, the commands before its touches, those, and the commands after them.
const EARLY: u32 = 1;
pub const TOUCHES: u32 = 1 << 16;
const LATE: u32 = 1 << 31;

/// Git notes whole seconds, so a commit is surely made only by the end of its own.
const TICK_MS: i64 = 999;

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

const GUESSED: &str = "its commit is known only by the time";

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

impl<'a> Timeline<'a> {
    pub fn of(run: &'a Run, repo: &Repo, layout: &Layout, start: Start) -> Result<Self> {
        let time = started(run);
        let track = Track::of(repo, start.branch.as_deref(), time)?;
        let tip = track
            .tips
            .first()
            .map_or(&start.commit, |(_, tip)| tip)
            .clone();
        let doubt = (start.source == Source::Guessed).then_some(GUESSED);
        let mut head = Head {
            commit: start.commit,
            doubt,
        };
        let mut builder = Builder {
            run,
            repo,
            layout,
            source: start.source,
            seen: FxHashSet::from_iter([head.commit.id.clone()]),
            head: head.clone(),
            branch: start.branch,
            previous_branch: None,
            track,
            time,
            is_behind: false,
            folders: FxHashSet::default(),
            events: Vec::new(),
        };
        let settled = builder.read()?;
        let mut events = builder.events;
        events.sort_by_key(|event| event.at);
        // The run's first commit, if it made one before any other move, says what it stood on.
        let first = events.iter().find_map(|event| match &event.act {
            Act::Head(first, arrival) => Some((event.step.and(Some(*arrival)), first)),
            _ => None,
        });
        if let (Some((Some(Arrival::Committed), own)), Source::Found | Source::Guessed) =
            (first, start.source)
            && let Some(commit) = repo
                .parent(&own.commit)?
                .filter(|parent| parent.committed <= time)
        {
            head = Head {
                commit,
                doubt: None,
            };
        }
        Ok(Self {
            start: head,
            events,
            settled,
            tip,
        })
    }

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

impl<'a> Builder<'a, '_> {
    /// Goes through the run, and gives the steps that it wholly understood.
    fn read(&mut self) -> Result<FxHashSet<*const Step>> {
        let (run, main, mut settled) = (self.run, self.run.main(), FxHashSet::default());
        let abouts = run.threads().iter().map(|thread| run.abouts(thread));
        let abouts = abouts.collect::<Result<Vec<_>>>()?;
        let branches = abouts.iter().take(1).flatten();
        let mut branches = branches
            .filter_map(|(seq, about)| Some((*seq, about.git_branch.as_ref()?)))
            .peekable();
        let mut steps = run.steps();
        steps.sort_by_key(|(thread, step)| thread.position(step.last_seq()));
        for (thread, step) in steps {
            let position = thread.position(step.last_seq());
            while let Some((seq, branch)) =
                branches.next_if(|(seq, _)| main.position(*seq) <= position)
            {
                if self.branch.as_ref() != Some(branch) && !matches!(branch.as_str(), "" | "HEAD") {
                    self.follow_track(main.position(seq));
                    self.switch(branch, Point::before(main.position(seq)), None)?;
                }
            }
            let earlier = abouts[thread.index]
                .iter()
                .rev()
                .filter(|(seq, _)| *seq <= step.seq);
            let cwd = { earlier }
                .find_map(|(_, about)| about.cwd.as_deref())
                .or(run.likely_root());
            let found = run.tree_changes(thread, step, cwd)?;
            let Some(first) = found.changes.first() else {
                continue;
            };
            self.follow_track(thread.position(step.seq));
            // `git add` and `git commit` follow a command's writes, and the others come before its reads.
            let is_late = found
                .changes
                .iter()
                .any(|it| matches!(it.op, TreeOp::Commit { .. } | TreeOp::MakeExecutable))
                || matches!(first.op, TreeOp::Stage { .. });
            let mut is_all = found.is_all;
            for (rank, change) in (if is_late { LATE } else { EARLY }..).zip(found.changes) {
                is_all &= self.add(change, Point::Within(position, rank), (thread, step))?;
            }
            settled.extend(is_all.then_some(std::ptr::from_ref(step)));
        }
        self.follow_track(main.position(main.head));
        Ok(settled)
    }

    /// Takes in the commits that the branch got by then, whoever made them.
    fn follow_track(&mut self, until: Position) {
        let is_followed = match self.source {
            Source::Given => false,
            Source::Recorded => self.track.is_logged,
            Source::Found | Source::Guessed => true,
        };
        let Some(end) = until.time().filter(|_| is_followed) else {
            return;
        };
        let main = self.run.main();
        let due = |time: &Time| {
            (self.time.millis() - TICK_MS..end.millis() - TICK_MS).contains(&time.millis())
                && *time > started(self.run)
        };
        for (time, commit) in Vec::from_iter(
            self.track
                .tips
                .iter()
                .rev()
                .filter(|(time, _)| due(time))
                .cloned(),
        ) {
            let next = main.first_after(time.millis() + TICK_MS);
            let at = next.map_or(until, |next| next.min(until));
            if !self.seen.contains(&commit.id) {
                let doubt = self.track.is_guessed.then_some(GUESSED);
                self.arrive(
                    Head { commit, doubt },
                    Arrival::Committed,
                    Point::before(at),
                    None,
                );
            }
        }
        self.time = self.time.max(end);
    }

    fn arrive(
        &mut self,
        head: Head,
        arrival: Arrival,
        at: Point,
        step: Option<(&'a Thread, &'a Step)>,
    ) {
        self.seen.insert(head.commit.id.clone());
        (self.head, self.is_behind) = (head.clone(), false);
        let (act, paths) = (Act::Head(head, arrival), Vec::new());
        self.events.push(Event {
            at,
            step,
            act,
            paths,
        });
    }

    /// What a revision in a command meant then.
    fn resolve(&self, revision: &str, at: Point) -> Result<Option<Commit>> {
        let (name, back) = revision.split_at(revision.find(['~', '^']).unwrap_or(revision.len()));
        let time = at
            .position()
            .and_then(Position::time)
            .unwrap_or_else(Time::now);
        let commit = match name {
            "HEAD" | "@" => Some(self.head.commit.clone()).filter(|_| !self.is_behind),
            _ if name.contains(['@', ':']) => None,
            _ if self.repo.branch(name)?.is_some() => {
                Track::of(self.repo, Some(name), time)?.at(time).cloned()
            }
            _ => match self.repo.commit(name)? {
                Some(tip) => self
                    .repo
                    .mainline(&tip, time)?
                    .pop()
                    .filter(|it| it.committed <= time),
                None => None,
            },
        };
        commit.map_or(Ok(None), |commit| {
            self.repo.commit(&format!("{}{back}", commit.id))
        })
    }

    /// False if we cannot tell where to.
    fn switch(
        &mut self,
        to: &str,
        at: Point,
        step: Option<(&'a Thread, &'a Step)>,
    ) -> Result<bool> {
        if self.source == Source::Given {
            return Ok(false);
        }
        let to = if to == "-" {
            self.previous_branch.clone().unwrap_or_default()
        } else {
            to.to_owned()
        };
        let head = match self.resolve(&to, at)? {
            Some(commit) => Head {
                commit,
                doubt: None,
            },
            None => Head {
                doubt: Some("it changed to a branch that is gone"),
                ..self.head.clone()
            },
        };
        let is_found = head.doubt.is_none();
        self.enter(to)?;
        self.arrive(head, Arrival::Switched, at, step);
        Ok(is_found)
    }

    fn enter(&mut self, branch: String) -> Result<()> {
        self.track = Track::of(self.repo, Some(&branch), started(self.run))?;
        self.previous_branch = self.branch.replace(branch);
        Ok(())
    }

    fn mode(&self, path: &str) -> Result<Option<Mode>> {
        Ok(self
            .repo
            .entry(&self.head.commit, path)?
            .map(|entry| entry.mode))
    }

    /// False if its effect on the files is not wholly known.
    fn add(&mut self, change: TreeChange, at: Point, own: (&'a Thread, &'a Step)) -> Result<bool> {
        let places = change
            .paths
            .iter()
            .map(|it| self.layout.place_of(it).map(str::to_owned));
        let is_all_inside = places.clone().all(|place| place.is_some());
        let paths = Vec::from_iter(places.flatten());
        let is_inside = match &change.op {
            TreeOp::Checkout { .. } | TreeOp::Move { .. } => is_all_inside,
            _ if change.paths.is_empty() => self.layout.place_of(&change.folder).is_some(),
            _ => !paths.is_empty(),
        };
        if !is_inside {
            return Ok(false);
        }
        let step = Some(own);
        let act = match change.op {
            TreeOp::Stage { is_tracked_only } => Act::Stage { is_tracked_only },
            TreeOp::Unstage => Act::Unstage,
            TreeOp::Stash { takes_untracked } => Act::Stash { takes_untracked },
            TreeOp::Unstash {
                applies,
                drops,
                is_certain,
            } => Act::Unstash {
                applies,
                drops,
                is_certain,
            },
            TreeOp::Remove => Act::Remove,
            TreeOp::MakeFile => Act::MakeFile,
            TreeOp::MakeExecutable => Act::MakeExecutable,
            TreeOp::MakeFolder => {
                self.folders.extend(paths);
                return Ok(true);
            }
            TreeOp::Integrate => return Ok(false),
            TreeOp::Move { is_into_folder } => {
                return self.add_move(paths, is_into_folder, at, step);
            }
            TreeOp::Commit { id, takes_all } => {
                self.events.push(Event {
                    at,
                    step,
                    act: Act::Commit {
                        takes_all: takes_all || !paths.is_empty(),
                    },
                    paths,
                });
                let id = id.filter(|_| self.source != Source::Given);
                match id.map(|id| self.repo.commit(&id)).transpose()?.flatten() {
                    Some(commit) => self.arrive(
                        Head {
                            commit,
                            doubt: None,
                        },
                        Arrival::Committed,
                        at,
                        step,
                    ),
                    None => self.is_behind = true,
                }
                return Ok(true);
            }
            TreeOp::Switch { to, new_branch } => {
                let is_found = to == "HEAD" || self.switch(&to, at, step)?;
                new_branch.map(|branch| self.enter(branch)).transpose()?;
                return Ok(is_found);
            }
            TreeOp::Checkout { first } => {
                let is_path =
                    paths.first().map(|path| self.is_file(path)).transpose()? == Some(true);
                let (op, skipped) = match paths.len() {
                    _ if is_path => (TreeOp::Restore { from: None }, 0),
                    1 => (
                        TreeOp::Switch {
                            to: first,
                            new_branch: None,
                        },
                        1,
                    ),
                    _ => (TreeOp::Restore { from: Some(first) }, 1),
                };
                let paths = change.paths.into_iter().skip(skipped).collect();
                return self.add(
                    TreeChange {
                        op,
                        paths,
                        folder: change.folder,
                    },
                    at,
                    own,
                );
            }
            TreeOp::Restore { from: None } => Act::Restore(Restored::Index),
            TreeOp::Restore { from: Some(from) } => {
                match (from.as_str(), self.resolve(&from, at)?) {
                    ("HEAD", _) => Act::Restore(Restored::Head),
                    (_, Some(commit)) => Act::Restore(Restored::From(Box::new(commit))),
                    (_, None) => return Ok(false),
                }
            }
            TreeOp::Reset { to, is_hard } => {
                if to != "HEAD" {
                    let Some(commit) = self
                        .resolve(&to, at)?
                        .filter(|_| self.source != Source::Given)
                    else {
                        return Ok(false);
                    };
                    let arrival = if is_hard {
                        Arrival::Switched
                    } else {
                        Arrival::Kept
                    };
                    self.arrive(
                        Head {
                            commit,
                            doubt: None,
                        },
                        arrival,
                        at,
                        step,
                    );
                }
                if is_hard {
                    Act::Restore(Restored::Head)
                } else {
                    return Ok(true);
                }
            }
        };
        self.events.push(Event {
            at,
            step,
            act,
            paths,
        });
        Ok(true)
    }

    fn is_file(&self, path: &str) -> Result<bool> {
        let name = self.layout.own_name_of(self.run, path);
        let is_touched = self
            .run
            .threads()
            .iter()
            .any(|it| it.files.contains_key(&name));
        Ok(is_touched || self.mode(path)?.is_some())
    }

    fn add_move(
        &mut self,
        mut paths: Vec<String>,
        is_into_folder: bool,
        at: Point,
        step: Option<(&'a Thread, &'a Step)>,
    ) -> Result<bool> {
        let target = paths.pop().unwrap_or_default();
        let inside = format!("{}/", self.layout.own_name_of(self.run, &target));
        let was_filled = self.run.threads().iter().any(|thread| {
            let files = thread
                .files
                .iter()
                .filter(|(name, _)| name.starts_with(&inside));
            let mut firsts = files.filter_map(|(_, touches)| touches.first());
            firsts.any(|touch| Point::after(thread.position(touch.spot.seq)) < at)
        });
        let is_folder = is_into_folder
            || was_filled
            || self.folders.contains(&target)
            || self.mode(&target)? == Some(Mode::Folder);
        for from in paths {
            let name = from
                .rsplit('/')
                .next()
                .filter(|_| is_folder)
                .unwrap_or_default();
            let to = path::resolve(Some(target.as_str()).filter(|it| !it.is_empty()), name);
            self.events.push(Event {
                at,
                step,
                act: Act::Move,
                paths: vec![from, to],
            });
        }
        Ok(true)
    }
}
