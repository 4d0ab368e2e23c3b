//! One file through a run, as git would have it: in the work tree, the index, the head and the stash.

mod commands;
mod seed;

use anyhow::Result;

use self::seed::telling_line;
use super::timeline::{Event, Head};
use super::{Cause, Ground, Held, Point, Workspace, fit};
use crate::git::{Commit, Mode};
use crate::model::{Evidence, FileOp, Time};
use crate::run::{FileState, Moment, MomentKind};

/// Copies of copies are followed this far back.
const MAX_COPIES: usize = 32;

enum Item<'a> {
    Moment(Moment<'a>),
    Event(&'a Event<'a>),
}

/// What the file holds where that is not simply what the head has.
#[derive(Clone, Default)]
struct Version {
    held: Held,
    /// When the run last changed it, and a line that it then wrote.
    changed: Option<(Option<Time>, String)>,
}

struct Replay<'a> {
    workspace: &'a Workspace<'a>,
    ground: &'a Ground<'a>,
    name: &'a str,
    path: &'a str,
    /// Of the whole run, since what comes later also tests a commit's file.
    items: Vec<(Point, Item<'a>)>,
    visit: &'a mut dyn FnMut(Cause<'_>, &FileState),
    head: &'a Head,
    current: Option<Version>,
    /// Why the work tree's may not be the head's, while `current` says that it is.
    doubt: Option<String>,
    staged: Option<Version>,
    /// By a commit that the repository lacks.
    committed: Option<Version>,
    stashes: Vec<Option<(Version, Commit)>>,
    /// A commit has changed the file since it was last seen.
    has_newer: bool,
    versions: Option<Vec<Commit>>,
}

pub(super) fn replay<'a>(
    workspace: &'a Workspace<'a>,
    ground: &'a Ground<'a>,
    name: &'a str,
    path: &'a str,
    until: Point,
    visit: &'a mut dyn FnMut(Cause<'_>, &FileState),
) -> Result<Held> {
    let (run, timeline) = (workspace.run, &ground.timeline);
    // A call that is still open then is a doubt, however it ends.
    let past = run
        .all_file_moments(name, until.position())
        .into_iter()
        .filter(|it| Point::of(it) < until);
    let future = run
        .all_file_moments(name, None)
        .into_iter()
        .filter(|it| Point::of(it) >= until);
    let is_settled = |it: &Moment<'_>| matches!(it.kind, MomentKind::Doubt(step) if timeline.settles(step) && it.seq == step.last_seq());
    let moments = past.chain(future).filter(|it| !is_settled(it));
    let mut items = Vec::from_iter(moments.map(|it| (Point::of(&it), Item::Moment(it))));
    let is_own = ground.layout.own_path_of(run, name).is_some();
    let events = timeline
        .events
        .iter()
        .filter(|event| is_own && event.covers(path));
    items.extend(events.map(|event| (event.at, Item::Event(event))));
    items.sort_by_key(|(point, _)| *point);
    let count = items.partition_point(|(point, _)| *point < until);
    let mut replay = Replay {
        workspace,
        ground,
        name,
        path,
        items,
        visit,
        head: timeline.start(),
        current: None,
        doubt: None,
        staged: None,
        committed: None,
        stashes: Vec::new(),
        has_newer: false,
        versions: None,
    };
    for at in 0..count {
        match replay.items[at].1 {
            Item::Moment(moment) => replay.take_moment(at, &moment)?,
            Item::Event(event) => replay.take_event(at, event)?,
        }
    }
    replay.settle(count, until)?;
    let mut held = replay.current.take().unwrap_or_default().held;
    // A record that shows the file next knows more than one from before a command that may have changed it.
    if held.stored.is_none()
        && held
            .state
            .evidence
            .is_none_or(|it| it == Evidence::Inferred)
        && let Some(mut next) = replay.as_next_seen(count)?
        && !(held.state.content.as_ref().zip(next.content.as_ref()))
            .is_some_and(|(a, b)| fit::is_same(a, b))
    {
        if held.state.evidence.is_some() {
            next.doubt("it is as the run next saw it".to_owned());
        }
        (replay.visit)(Cause::Later, &next);
        (held.state, held.commit) = (next, None);
    }
    Ok(held)
}

fn unknown(reason: String) -> Held {
    let state = FileState {
        reason: Some(reason),
        ..FileState::default()
    };
    Held {
        state,
        ..Held::default()
    }
}

impl Held {
    fn is_known(&self) -> bool {
        self.state.evidence.is_some() || self.stored.is_some()
    }
}

impl<'a> Replay<'a> {
    fn take_moment(&mut self, at: usize, moment: &Moment<'a>) -> Result<()> {
        let touch = match moment.kind {
            MomentKind::Touch(touch) => touch,
            MomentKind::Doubt(step) => {
                let reason = step.doubt_reason(moment.thread);
                match &mut self.current {
                    Some(version) => version.held.state.doubt(reason),
                    None => drop(self.doubt.get_or_insert(reason)),
                }
                return Ok(());
            }
        };
        let change = self.workspace.run.file_change(moment.thread, touch)?;
        let point = Point::of(moment);
        if self.current.is_none() || !change.is_base() {
            self.settle(at, point)?;
        }
        let copied = match &change.op {
            FileOp::CopyOf { from } => Some(self.source(from, point)?),
            _ => None,
        };
        let Version { held, changed } = self.current.get_or_insert_default();
        let is_link = held.stored.as_ref().is_some_and(|it| !it.mode.is_file());
        match (&change.op, copied) {
            (op, _) if op.is_read() && held.stored.is_some() && (is_link || !change.is_base()) => {
                return Ok(());
            }
            (_, Some(source)) if source.stored.is_some() => *held = source,
            (_, copied) => {
                fit::apply(
                    &mut held.state,
                    &change,
                    copied.as_ref().map(|it| &it.state),
                );
                held.stored = None;
                match copied {
                    Some(source) => {
                        (held.commit, held.is_executable) = (source.commit, source.is_executable)
                    }
                    None if change.is_base() => held.commit = None,
                    None => {}
                }
            }
        }
        if !change.op.is_read() {
            *changed = Some((moment.position().time(), telling_line(&change)));
        }
        (self.doubt, self.has_newer) = (None, false);
        (self.visit)(Cause::Touch(moment, &change), &held.state);
        Ok(())
    }

    /// Another file just before a point, with its mode.
    fn source(&self, name: &str, point: Point) -> Result<Held> {
        let (ground, key) = (self.ground, (name.to_owned(), point));
        if let Some(known) = ground.sources.borrow().get(&key) {
            return Ok(known.clone());
        }
        if ground.depth.get() == MAX_COPIES {
            return Ok(unknown("it is a copy of too many copies".to_owned()));
        }
        ground.depth.update(|depth| depth + 1);
        let held = self.workspace.file(name, point);
        ground.depth.update(|depth| depth - 1);
        let mut held = held?;
        if let Some(path) = ground.layout.path_of(self.workspace.run, name) {
            let entry = ground.repo.entry(&self.head.commit, &path)?;
            let is_executable = entry.map(|it| it.mode == Mode::Executable);
            held.is_executable = held.is_executable.or(is_executable);
        }
        ground.sources.borrow_mut().insert(key, held.clone());
        Ok(held)
    }
}
