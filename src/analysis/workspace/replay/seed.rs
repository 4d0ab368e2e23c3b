//! Taking a file's content from a commit, where the records alone do not give it.

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::{Item, Replay, Version, unknown};
use crate::analysis::workspace::fit::{Fit, held_in};
use crate::analysis::workspace::timeline::{Act, Event};
use crate::analysis::workspace::{Cause, Held, Point, fit};
use crate::git::{Commit, short};
use crate::model::{Evidence, FileChange, FileOp, Time, ToolKind};
use crate::run::{FileState, Moment, MomentKind, Position, Step};

/// Where the head's file does not fit, so many of its latest versions are tried.
const OTHER_VERSIONS: usize = 8;

/// A test seldom writes to the files that are read and edited.
fn is_weak(step: &Step) -> bool {
    step.tool().is_some_and(|tool| tool.kind == ToolKind::Test)
}

impl Replay<'_> {
    /// Gives `current` a value, from a commit if the records alone have none. `at` is the next item.
    pub(super) fn settle(&mut self, at: usize, point: Point) -> Result<()> {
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
        // What is no text cannot be tested.
        if held.state.exists == Some(true) && held.state.content.is_none() {
            return Ok(Some(held));
        }
        let doubt = match self.fit(&held.state, at)? {
            Fit::Agrees => Some(self.doubt.clone()),
            Fit::Silent if self.workspace.lack.is_none() => {
                Some(self.doubt.clone().or(self.head.doubt.map(str::to_owned)))
            }
            Fit::Silent | Fit::Contradicts => None,
        };
        if let Some(doubt) = doubt.filter(|_| agrees(&held)) {
            doubt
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
    pub(super) fn as_next_seen(&self, at: usize) -> Result<Option<FileState>> {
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

    pub(super) fn differs(&self, one: &Commit, other: &Commit) -> Result<bool> {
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
}

fn doubted(mut held: Held, commit: &Commit) -> Held {
    let reason = format!(
        "commit {} was chosen only because it fits what the run shows",
        short(&commit.id)
    );
    held.state.doubt(reason);
    held
}

fn squeezed(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// The longest line that a change wrote, as any formatter would leave it.
pub(super) fn telling_line(change: &FileChange) -> String {
    let (old, new): (Vec<&str>, Vec<&str>) = match &change.op {
        FileOp::Replace { old, new, .. } => (vec![old], vec![new]),
        FileOp::Write { content: text, .. } | FileOp::Append { text } => (Vec::new(), vec![text]),
        FileOp::Patch { hunks } => hunks
            .iter()
            .map(|it| (it.old.as_str(), it.new.as_str()))
            .unzip(),
        _ => return String::new(),
    };
    let old = FxHashSet::from_iter(old.into_iter().flat_map(str::lines));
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
