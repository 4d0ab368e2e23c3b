//! One file through a run, as git would have it: in the work tree, the index, the head and the stash.

use anyhow::Result;

use super::fit::{self, Fit, held_in};
use super::timeline::{Act, Arrival, Event, Head, Restored};
use super::{Cause, Ground, Held, Point, Workspace};
use crate::git::{Commit, short};
use crate::model::{Evidence, FileChange, FileOp, Time, ToolKind, path};
use crate::run::{FileState, Moment, MomentKind, Position, Step};

/// Where the head's file does not fit, so many of its latest versions are tried.
const OTHER_VERSIONS: usize = 8;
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

/// A test seldom writes to the files that are read and edited.
fn is_weak(step: &Step) -> bool {
    step.tool().is_some_and(|tool| tool.kind == ToolKind::Test)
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
            let is_executable = entry.map(|it| it.mode == crate::git::Mode::Executable);
            held.is_executable = held.is_executable.or(is_executable);
        }
        ground.sources.borrow_mut().insert(key, held.clone());
        Ok(held)
    }

    /// Gives `current` a value, from a commit if the records alone have none. `at` is the next item.
    fn settle(&mut self, at: usize, point: Point) -> Result<()> {
        let (changed, is_executable) = match &self.current {
            Some(Version { held, .. }) if held.is_known() && !self.has_newer => return Ok(()),
            Some(version) => (version.changed.clone(), version.held.is_executable),
            None => (None, None),
        };
        let found = match &changed {
            None => self.as_committed(at, point)?,
            Some(_) if !self.has_newer && !self.may_have_other_commits() => None,
            Some((time, line)) => self.as_committed_since(at, point, *time, line)?,
        };
        match found {
            Some(held)
                if self.current.as_ref().is_none_or(|it| {
                    it.held.state.content != held.state.content || !it.held.is_known()
                }) =>
            {
                if let Some(id) = &held.commit {
                    (self.visit)(
                        Cause::Commit {
                            id,
                            has_own_work: changed.is_some(),
                        },
                        &held.state,
                    );
                }
                self.current = Some(Version {
                    held: Held {
                        is_executable,
                        ..held
                    },
                    changed,
                });
            }
            Some(_) => {}
            None if self.current.is_none() => {
                let id = short(&self.head.commit.id);
                let reason = match (
                    &self.workspace.lack,
                    self.ground.repo.entry(&self.head.commit, self.path)?,
                ) {
                    (Some(lack), _) => lack.clone(),
                    (_, None) => format!(
                        "no read of all of it was recorded, and commit {id} does not have it"
                    ),
                    (_, Some(_)) => format!(
                        "what the run saw of it does not fit commit {id}, so it had changes that were not committed"
                    ),
                };
                self.current = Some(Version {
                    held: unknown(reason),
                    changed,
                });
            }
            None => {}
        }
        Ok(())
    }

    /// Whether the branch may have commits that are none of the run's heads.
    fn may_have_other_commits(&self) -> bool {
        self.ground.timeline.tip.committed > self.ground.timeline.start().commit.committed
    }

    /// For a file that the run has not changed: the head's, or else another version that the run's reads prove.
    fn as_committed(&mut self, at: usize, point: Point) -> Result<Option<Held>> {
        let mut held = held_in(&self.ground.repo, &self.head.commit, self.path)?;
        let was_seen = self
            .current
            .as_ref()
            .map(|it| it.held.state.lines.stretches())
            .unwrap_or_default();
        let agrees = |held: &Held| {
            was_seen.iter().all(|(first_line, text)| {
                let op = FileOp::ReadLines {
                    first_line: *first_line,
                    text: text.clone(),
                };
                fit::try_on(&mut held.state.clone(), &FileChange::new("", op)) != Fit::Contradicts
            })
        };
        let fit = if held.stored.is_some() {
            Fit::Silent
        } else {
            self.fit(&held.state, at)?
        };
        if fit == Fit::Agrees && agrees(&held)
            || fit == Fit::Silent && agrees(&held) && self.workspace.lack.is_none()
        {
            let guess = self
                .head
                .doubt
                .filter(|_| fit == Fit::Silent)
                .map(str::to_owned);
            self.doubt
                .clone()
                .or(guess)
                .into_iter()
                .for_each(|reason| held.state.doubt(reason));
            return Ok(Some(held));
        }
        for commit in self.versions(point)? {
            let held = held_in(&self.ground.repo, &commit, self.path)?;
            if held.state.content.is_some()
                && agrees(&held)
                && self.fit(&held.state, at)? == Fit::Agrees
            {
                return Ok(Some(doubted(held, &commit)));
            }
        }
        Ok(None)
    }

    /// For a file that the run has changed: a version that was committed afterwards, and holds that change.
    fn as_committed_since(
        &mut self,
        at: usize,
        point: Point,
        time: Option<Time>,
        line: &str,
    ) -> Result<Option<Held>> {
        let is_since = |commit: &Commit| {
            time.is_some_and(|time| commit.committed.millis() + 1000 > time.millis())
        };
        let own = self.has_newer.then(|| self.head.commit.clone());
        for commit in own
            .into_iter()
            .chain(self.versions(point)?.into_iter().filter(is_since))
        {
            let held = held_in(&self.ground.repo, &commit, self.path)?;
            let holds = |content: &String| squeezed(content).contains(line);
            if held.state.content.as_ref().is_some_and(holds)
                && self.fit(&held.state, at)? != Fit::Contradicts
            {
                return Ok(Some(doubted(held, &commit)));
            }
        }
        Ok(None)
    }

    /// The commits that last changed the file before a point, newest first.
    fn versions(&mut self, point: Point) -> Result<Vec<Commit>> {
        let (run, ground) = (self.workspace.run, self.ground);
        let end = run
            .threads()
            .iter()
            .filter_map(|it| it.updated_at)
            .max()
            .unwrap_or_else(Time::now);
        let all = match &mut self.versions {
            Some(all) => all,
            none => none.insert(ground.repo.made_by(
                &ground.timeline.tip,
                end,
                4 * OTHER_VERSIONS,
                Some(self.path),
            )?),
        };
        let time = point.position().and_then(Position::time).unwrap_or(end);
        let made = all
            .iter()
            .filter(|commit| commit.committed.millis() + 1000 <= time.millis());
        Ok(made.take(OTHER_VERSIONS).cloned().collect())
    }

    /// What the next record shows whole, if nothing can have changed the file before that.
    fn as_next_seen(&self, at: usize) -> Result<Option<FileState>> {
        let mut doubt = None;
        for (_, item) in &self.items[at..] {
            match item {
                Item::Event(event) if self.is_ending(event)? => break,
                Item::Event(_) => {}
                Item::Moment(Moment {
                    kind: MomentKind::Doubt(step),
                    thread,
                    ..
                }) if is_weak(step) => {
                    doubt = Some(step.doubt_reason(thread));
                }
                Item::Moment(Moment {
                    kind: MomentKind::Doubt(_),
                    ..
                }) => break,
                Item::Moment(Moment {
                    kind: MomentKind::Touch(touch),
                    thread,
                    ..
                }) => {
                    let change = self.workspace.run.file_change(thread, touch)?;
                    let mut state = match (fit::stated(&change), &change.op) {
                        (Some(content), _) => FileState::holding(content),
                        (_, FileOp::ReadLines { .. }) => continue,
                        _ => break,
                    };
                    state.evidence = Some(Evidence::Correlated);
                    doubt.into_iter().for_each(|reason| state.doubt(reason));
                    return Ok(Some(state));
                }
            }
        }
        Ok(None)
    }

    /// Whether, after an event, the file may hold something that does not follow from what it held.
    fn is_ending(&self, event: &Event<'_>) -> Result<bool> {
        Ok(match &event.act {
            Act::Head(head, _) => self.differs(&self.head.commit, &head.commit)?,
            Act::Stage { .. } | Act::Unstage | Act::Commit { .. } | Act::MakeExecutable => false,
            _ => true,
        })
    }

    fn differs(&self, one: &Commit, other: &Commit) -> Result<bool> {
        Ok(self.ground.repo.entry(one, self.path)? != self.ground.repo.entry(other, self.path)?)
    }

    /// Holds a state against every read and edit from an item on, for as long as they bear on it.
    fn fit(&self, state: &FileState, at: usize) -> Result<Fit> {
        let (mut state, mut fit, mut is_doubted) = (state.clone(), Fit::Silent, false);
        for (_, item) in &self.items[at..] {
            match item {
                Item::Event(event) if self.is_ending(event)? => break,
                Item::Event(_) => {}
                Item::Moment(Moment {
                    kind: MomentKind::Doubt(step),
                    ..
                }) => is_doubted |= !is_weak(step),
                Item::Moment(Moment {
                    kind: MomentKind::Touch(touch),
                    thread,
                    ..
                }) => {
                    let change = self.workspace.run.file_change(thread, touch)?;
                    match fit::try_on(&mut state, &change) {
                        Fit::Contradicts if is_doubted && fit == Fit::Agrees => break,
                        Fit::Contradicts => return Ok(Fit::Contradicts),
                        Fit::Agrees => fit = Fit::Agrees,
                        Fit::Silent => {}
                    }
                    if change.is_base() || matches!(change.op, FileOp::CopyOf { .. }) {
                        break;
                    }
                }
            }
        }
        Ok(fit)
    }

    fn take_event(&mut self, at: usize, event: &'a Event<'a>) -> Result<()> {
        let (repo, head) = (&self.ground.repo, self.head);
        let is_tracked = self.staged.is_some()
            || self.committed.is_some()
            || repo.entry(&head.commit, self.path)?.is_some();
        // What a call's own record says it did to the file stands.
        let is_shown = event
            .step
            .and_then(|(_, step)| step.tool())
            .is_some_and(|tool| tool.files.iter().any(|(name, _)| name == self.name));
        let set = |held| {
            Some(Version {
                held,
                changed: Some((event.at.position().and_then(Position::time), String::new())),
            })
        };
        let next = match &event.act {
            Act::Head(new, arrival) => return self.move_head(at, event, new, *arrival),
            Act::Stage { is_tracked_only } if is_tracked || !is_tracked_only => {
                self.staged.clone_from(&self.current);
                return Ok(());
            }
            Act::Unstage => {
                self.staged = None;
                return Ok(());
            }
            Act::Commit { takes_all } => {
                let taken = if *takes_all && is_tracked {
                    self.current.clone()
                } else {
                    self.staged.clone()
                };
                self.committed = taken
                    .filter(|it| it.changed.is_some())
                    .or(self.committed.take());
                self.staged = None;
                return Ok(());
            }
            Act::Restore(Restored::Index) if is_tracked => {
                self.staged.clone().or(self.committed.clone())
            }
            Act::Restore(Restored::Head) if is_tracked => {
                self.staged = None;
                self.committed.clone()
            }
            Act::Restore(Restored::From(commit)) if repo.entry(commit, self.path)?.is_some() => {
                set(held_in(repo, commit, self.path)?)
            }
            Act::Stash { takes_untracked } if is_tracked || *takes_untracked => {
                self.stashes
                    .push(self.current.take().map(|it| (it, head.commit.clone())));
                self.staged = None;
                self.committed.clone()
            }
            Act::Stash { .. } => {
                self.stashes.push(None);
                return Ok(());
            }
            Act::Unstash {
                applies,
                drops,
                is_certain,
            } => {
                let newest = if *drops {
                    self.stashes.pop()
                } else {
                    self.stashes.last().cloned()
                };
                match (newest, event.step) {
                    (Some(Some((version, on))), _) if *applies && version.changed.is_some() => {
                        let changed =
                            |it: &Option<Version>| it.as_ref().and_then(|it| it.changed.clone());
                        let is_clean = changed(&self.current) == changed(&self.committed)
                            && !self.differs(&on, &head.commit)?;
                        if *is_certain && is_clean {
                            Some(version)
                        } else {
                            set(unknown("a stash was merged into it".to_owned()))
                        }
                    }
                    // A stash from before the run may hold anything.
                    (None, Some((thread, step))) if *applies => {
                        let kind = MomentKind::Doubt(step);
                        return self.take_moment(
                            at,
                            &Moment {
                                thread,
                                seq: step.seq,
                                kind,
                            },
                        );
                    }
                    _ => return Ok(()),
                }
            }
            Act::Remove | Act::Move if is_shown => return Ok(()),
            Act::Remove => set(gone()),
            Act::Move => match &event.paths[..] {
                [from, to] if path::below(from, self.path).is_none() => {
                    let from =
                        path::resolve(Some(from), path::below(to, self.path).unwrap_or_default());
                    match self.source(
                        &self.ground.layout.own_name_of(self.workspace.run, &from),
                        event.at,
                    )? {
                        source if source.state.exists == Some(false) => return Ok(()),
                        source => set(source),
                    }
                }
                _ => set(gone()),
            },
            Act::MakeFile if self.current.is_none() && !is_tracked && !is_shown => {
                let state = FileState {
                    evidence: Some(Evidence::Inferred),
                    ..FileState::holding("")
                };
                set(Held {
                    state,
                    ..Held::default()
                })
            }
            Act::MakeExecutable if event.paths.iter().any(|it| it == self.path) => {
                self.settle(at + 1, event.at)?;
                self.current.get_or_insert_default().held.is_executable = Some(true);
                return Ok(());
            }
            _ => return Ok(()),
        };
        if let (Some(version), Some((thread, step))) = (&next, event.step) {
            (self.visit)(Cause::Command(thread, step), &version.held.state);
        }
        (self.current, self.doubt, self.has_newer) = (next, None, false);
        Ok(())
    }

    fn move_head(
        &mut self,
        at: usize,
        event: &Event<'_>,
        new: &'a Head,
        arrival: Arrival,
    ) -> Result<()> {
        let differs = self.differs(&self.head.commit, &new.commit)?;
        if arrival == Arrival::Kept && differs {
            self.settle(at, event.at)?;
        }
        let old = std::mem::replace(&mut self.head, new);
        let is_switched = arrival == Arrival::Switched && new.doubt.is_none();
        if !(differs || is_switched && self.committed.is_some()) {
            return Ok(());
        }
        self.committed = None;
        match &self.current {
            Some(_) if is_switched => self.current = None,
            Some(version) if arrival == Arrival::Committed => {
                let was = held_in(&self.ground.repo, &old.commit, self.path)?.state;
                if version.changed.is_none() && version.held.state.content == was.content {
                    self.current = None;
                } else {
                    self.has_newer = version
                        .held
                        .state
                        .evidence
                        .is_none_or(|it| it == Evidence::Inferred);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn gone() -> Held {
    let state = FileState {
        evidence: Some(Evidence::Correlated),
        ..FileState::absent()
    };
    Held {
        state,
        ..Held::default()
    }
}

fn doubted(mut held: Held, commit: &Commit) -> Held {
    let reason = format!(
        "it is taken from commit {}, which fits what the run shows of it",
        short(&commit.id)
    );
    held.state.doubt(reason);
    held
}

fn squeezed(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// The longest line that a change wrote, as any formatter would leave it.
fn telling_line(change: &FileChange) -> String {
    let (old, new): (Vec<&str>, Vec<&str>) = match &change.op {
        FileOp::Replace { old, new, .. } => (vec![old], vec![new]),
        FileOp::Write { content: text, .. } | FileOp::Append { text } => (Vec::new(), vec![text]),
        FileOp::Patch { hunks } => hunks
            .iter()
            .map(|it| (it.old.as_str(), it.new.as_str()))
            .unzip(),
        _ => return String::new(),
    };
    let old = rustc_hash::FxHashSet::from_iter(old.into_iter().flat_map(str::lines));
    let written = new
        .into_iter()
        .flat_map(str::lines)
        .filter(|line| !old.contains(line));
    squeezed(
        written
            .max_by_key(|line| line.trim().len())
            .unwrap_or_default(),
    )
}
