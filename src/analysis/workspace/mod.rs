//! A run's files at any step: what its records show, on top of the commit that it stood on, if there is a repository.

mod base;
mod fit;
mod layout;
mod replay;
mod timeline;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use self::layout::Layout;
pub use self::layout::inside;
use self::timeline::Timeline;
use crate::git::{Commit, Entry, Repo};
use crate::model::{FileChange, path};
use crate::run::{Effect, FileState, Moment, MomentKind, Position, Run, Step, Thread};

/// Links that lead to links are followed this far.
const MAX_LINKS: usize = 8;

/// A point of a run, between two things that happen in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Point {
    /// Just before what has this rank within a record.
    Within(Position, u32),
    End,
}

impl Point {
    pub fn start(run: &Run) -> Self {
        let firsts = run.threads().iter().map(|thread| thread.position(0));
        firsts.min().map_or(Self::End, Self::before)
    }

    /// Just before it.
    pub fn of(moment: &Moment<'_>) -> Self {
        match moment.kind {
            MomentKind::Touch(touch) => Self::Within(
                moment.position(),
                timeline::TOUCHES.saturating_add(touch.spot.index),
            ),
            MomentKind::Doubt(_) => Self::before(moment.position()),
        }
    }

    pub fn before(record: Position) -> Self {
        Self::Within(record, 0)
    }

    pub fn after(record: Position) -> Self {
        Self::Within(record, u32::MAX)
    }

    fn position(self) -> Option<Position> {
        match self {
            Self::Within(position, _) => Some(position),
            Self::End => None,
        }
    }
}

/// A file at some point.
#[derive(Clone, Debug, Default)]
pub struct Held {
    pub state: FileState,
    /// The commit that its content was taken from, before any edits.
    pub commit: Option<String>,
    /// Set if it is a commit's entry that is no text: a binary file, a link or a submodule.
    pub stored: Option<Entry>,
    /// Set if the run decided that.
    pub is_executable: Option<bool>,
}

/// Why a file's state moved on.
pub enum Cause<'a> {
    Touch(&'a Moment<'a>, &'a FileChange),
    /// It is taken from this commit, which may hold changes of the run's that no record gives.
    Commit {
        id: &'a str,
        has_own_work: bool,
    },
    /// It is what a later record shows.
    Later,
    /// A command brought it back, or from elsewhere.
    Command(&'a Thread, &'a Step),
}

pub struct Workspace<'a> {
    pub run: &'a Run,
    ground: Option<Ground<'a>>,
    /// Why there is a repository, but not the commit that the run stood on.
    pub lack: Option<String>,
}

/// What a repository adds.
struct Ground<'a> {
    repo: Repo,
    layout: Layout,
    timeline: Timeline<'a>,
    /// The sources of copies and moves, and how deep in such sources we are.
    sources: RefCell<BTreeMap<(String, Point), Held>>,
    depth: Cell<usize>,
}

impl<'a> Workspace<'a> {
    /// `base` overrides the commit that the run stood on.
    pub fn open(run: &'a Run, repo: Option<Repo>, base: Option<&str>) -> Result<Self> {
        let (mut ground, mut lack) = (None, None);
        if let Some(repo) = repo {
            let start;
            (start, lack) = base::Start::find(run, &repo, base)?;
            if let Some(start) = start {
                let layout = Layout::of(run, &repo, &start.commit)?;
                ground = Some(Ground {
                    timeline: Timeline::of(run, &repo, &layout, start)?,
                    repo,
                    layout,
                    sources: RefCell::default(),
                    depth: Cell::default(),
                });
            }
        }
        Ok(Self { run, ground, lack })
    }

    pub fn repo(&self) -> Option<&Repo> {
        self.ground.as_ref().map(|ground| &ground.repo)
    }

    /// The commit that the run stood on.
    pub fn base(&self, point: Point) -> Option<&Commit> {
        (self.ground.as_ref()).map(|ground| &ground.timeline.head_at(point).commit)
    }

    /// The run's name for a file that the user wrote from the run's folder, or from the repository's top.
    pub fn name(&self, written: &str) -> Result<String> {
        let name = self.run.file_name(written);
        let Some(ground) = &self.ground else {
            return Ok(name);
        };
        let from_top = path::resolve(None, written.strip_prefix("file:").unwrap_or(written));
        let Some(other) = ground
            .layout
            .name_of(self.run, &from_top)
            .filter(|other| *other != name)
        else {
            return Ok(name);
        };
        let touches = |name| layout::involvement(self.run, name);
        let is_committed = |name: &str| -> Result<bool> {
            let (base, path) = (
                &ground.timeline.head_at(Point::End).commit,
                ground.layout.path_of(self.run, name),
            );
            Ok(path
                .map(|path| ground.repo.entry(base, &path))
                .transpose()?
                .flatten()
                .is_some())
        };
        // Of two copies of one file the changed one is meant; of two files, the one in the run's folder.
        let is_copy = ground.layout.path_of(self.run, &name).as_ref() == Some(&from_top);
        let is_meant = match (touches(&name), touches(&other)) {
            (Some(own), others) => is_copy && others > Some(own),
            (None, Some(_)) => is_copy || !is_committed(&name)?,
            (None, None) => !is_committed(&name)? && is_committed(&other)?,
        };
        Ok(if is_meant { other } else { name })
    }

    /// A file's path from the workspace's top; `None` if it is outside.
    pub fn path_of(&self, name: &str) -> Result<Option<String>> {
        let Some(ground) = &self.ground else {
            let root = self.run.likely_root();
            return Ok(inside(path::within_run(root, &path::resolve(root, name))));
        };
        let path = ground.layout.own_path_of(self.run, name);
        path.map(|path| self.through_links(ground, name, path))
            .transpose()
    }

    /// What the run read or wrote through a link within the repository is the file that this leads to.
    fn through_links(&self, ground: &Ground<'_>, name: &str, mut path: String) -> Result<String> {
        let touches = || {
            self.run
                .threads()
                .iter()
                .filter_map(|it| it.files.get(name))
                .flatten()
        };
        if touches().next().is_none() || touches().any(|touch| touch.effect == Effect::Deleted) {
            return Ok(path);
        }
        for _ in 0..MAX_LINKS {
            let next = ground
                .repo
                .behind_link(&ground.timeline.start().commit, &path)?;
            match next.as_deref().and_then(inside) {
                Some(next) => path = next,
                None => break,
            }
        }
        Ok(path)
    }

    /// Whether a record of the run changes this file.
    pub fn is_changed(&self, name: &str) -> bool {
        layout::involvement(self.run, name) == Some(true)
    }

    /// Where the run worked, from the workspace's top.
    pub fn folder(&self) -> &str {
        self.ground
            .as_ref()
            .map_or("", |ground| &ground.layout.prefix)
    }

    /// The files that the run's tools and commands named, and those in folders that it moved or removed.
    pub fn names(&self) -> Result<BTreeSet<String>> {
        let touched = self
            .run
            .threads()
            .iter()
            .flat_map(|thread| thread.files.keys());
        let mut names = BTreeSet::from_iter(touched.cloned());
        if let Some(ground) = &self.ground {
            let paths = names
                .iter()
                .filter_map(|name| ground.layout.own_path_of(self.run, name))
                .collect();
            let more = ground.timeline.paths(&ground.repo, paths)?;
            names.extend(
                more.iter()
                    .map(|path| ground.layout.own_name_of(self.run, path)),
            );
        }
        Ok(names)
    }

    /// Whether a command of this step may have changed what some file holds, in a way that we follow.
    pub fn follows(&self, step: &Step) -> bool {
        let events = self
            .ground
            .iter()
            .flat_map(|ground| &ground.timeline.events);
        let mut own =
            events.filter(|event| event.step.is_some_and(|(_, own)| std::ptr::eq(own, step)));
        own.any(|event| event.act.changes_files())
    }

    /// Whether the base at this point is only a guess.
    pub fn is_guessed(&self, point: Point) -> bool {
        (self.ground.as_ref()).is_some_and(|it| it.timeline.head_at(point).doubt.is_some())
    }

    /// Tells whether a committed file may have been changed by then, in a way that we do not follow.
    pub fn doubts(&self, until: Point) -> impl Fn(&str) -> bool {
        let mut reaches = Vec::new();
        for thread in self.run.threads() {
            for (_, step, tool) in thread.tools() {
                let is_settled = self
                    .ground
                    .as_ref()
                    .is_some_and(|it| it.timeline.settles(step));
                let is_past = Point::before(thread.position(step.seq)) < until;
                if tool.is_shell && is_past && !is_settled && !reaches.contains(&&tool.may_write) {
                    reaches.push(&tool.may_write);
                }
            }
        }
        move |path: &str| {
            let name = self
                .ground
                .as_ref()
                .map(|it| it.layout.own_name_of(self.run, path));
            name.is_some_and(|name| reaches.iter().any(|it| it.reaches(&name)))
        }
    }

    pub fn file(&self, name: &str, until: Point) -> Result<Held> {
        self.replay(name, until, &mut |_, _| {})
    }

    /// As [`Self::file`], and shows `visit` each state on the way.
    pub fn replay(
        &self,
        name: &str,
        until: Point,
        visit: &mut dyn FnMut(Cause<'_>, &FileState),
    ) -> Result<Held> {
        if let Some(ground) = &self.ground
            && let Some(path) = ground.layout.path_of(self.run, name)
        {
            let path = self.through_links(ground, name, path)?;
            return replay::replay(self, ground, name, &path, until, visit);
        }
        let mut held = Held::default();
        for moment in &self.run.file_moments(name, until.position()) {
            if Point::of(moment) >= until {
                break;
            }
            self.run.advance(&mut held.state, moment)?;
            if let MomentKind::Touch(touch) = moment.kind {
                visit(
                    Cause::Touch(moment, &self.run.file_change(moment.thread, touch)?),
                    &held.state,
                );
            }
        }
        Ok(held)
    }
}
