//! A file's history within a run, and its state at any point of it.

use anyhow::Result;

use super::{FileState, Position, Run, Step, Thread, Touch};
use crate::model::{Fact, FileChange, FileOp, Seq, ToolStatus, path};
use crate::shell::MayWrite;

/// Copies of copies are followed this far back.
const MAX_COPIES: usize = 32;

/// Something that bears on what a file holds.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub thread: &'a Thread,
    pub seq: Seq,
    pub kind: MomentKind<'a>,
}

#[derive(Clone, Copy)]
pub enum MomentKind<'a> {
    Touch(&'a Touch),
    /// A call that may have written to the file without showing how.
    Doubt(&'a Step),
}

impl<'a> Moment<'a> {
    /// The tool call behind it.
    pub fn step(&self) -> Option<&'a Step> {
        match self.kind {
            MomentKind::Touch(touch) => self.thread.steps.get(touch.step?),
            MomentKind::Doubt(step) => Some(step),
        }
    }

    pub fn position(&self) -> Position {
        self.thread.position(self.seq)
    }

    pub(super) fn is_base(&self) -> bool {
        matches!(self.kind, MomentKind::Touch(touch) if touch.base)
    }
}

impl Run {
    /// The change behind a touch, with its paths as the run names its files.
    pub fn file_change(&self, thread: &Thread, touch: &Touch) -> Result<FileChange> {
        let mut change = self.pick(thread, touch.spot, |fact| {
            if let Fact::File { change, .. } = fact {
                Some(change.clone())
            } else {
                None
            }
        })?;
        change.path = self.names.of(&change.path);
        if let FileOp::CopyOf { from } = &mut change.op {
            *from = self.names.of(from);
        }
        Ok(change)
    }

    /// The run's folder. Where none was recorded: the one under which a file that it also names by a
    /// relative path lies, or else the deepest that holds all its files.
    pub fn likely_root(&self) -> Option<&str> {
        if self.root().is_some() {
            return self.root();
        }
        let names = self.threads().iter().flat_map(|thread| thread.files.keys());
        let (absolute, relative): (Vec<&String>, Vec<&String>) =
            names.partition(|name| path::is_absolute(name));
        let by_twin = absolute.iter().find_map(|long| {
            relative
                .iter()
                .find_map(|short| long.strip_suffix(*short)?.strip_suffix('/'))
        });
        let mut folders =
            std::iter::successors(absolute.first().map(|name| name.as_str()), |name| {
                Some(name.rsplit_once('/')?.0)
            })
            .skip(1);
        by_twin.or_else(|| {
            folders.find(|folder| {
                absolute
                    .iter()
                    .all(|name| path::below(folder, name).is_some())
            })
        })
    }

    /// One agent's last view of a file as of `seq`. It is the `file:` entity.
    pub fn file_at(&self, thread: &Thread, name: &str, seq: Seq) -> Result<FileState> {
        let threads = std::slice::from_ref(thread);
        self.replay(
            threads,
            &file_moments(threads, name, Some(thread.position(seq))),
        )
    }

    /// What all agents saw of a file and did to it, in order of time, up to and including `until`.
    pub fn file_moments(&self, name: &str, until: Option<Position>) -> Vec<Moment<'_>> {
        file_moments(self.threads(), name, until)
    }

    /// With the doubts from before its first touch, which bear on what a commit says of it.
    pub fn all_file_moments(&self, name: &str, until: Option<Position>) -> Vec<Moment<'_>> {
        all_moments(self.threads(), name, until)
    }

    /// The state after some of a file's moments, counted from its first.
    pub fn file_after(&self, moments: &[Moment<'_>]) -> Result<FileState> {
        self.replay(self.threads(), moments)
    }

    /// Moves a file's state on by one moment.
    pub fn advance(&self, state: &mut FileState, moment: &Moment<'_>) -> Result<()> {
        self.advance_within(self.threads(), state, moment, MAX_COPIES)
    }

    fn replay(&self, threads: &[Thread], moments: &[Moment<'_>]) -> Result<FileState> {
        self.replay_within(threads, moments, MAX_COPIES)
    }

    fn replay_within(
        &self,
        threads: &[Thread],
        moments: &[Moment<'_>],
        copies: usize,
    ) -> Result<FileState> {
        let mut state = FileState::default();
        let since_base = &moments[moments.iter().rposition(Moment::is_base).unwrap_or(0)..];
        for moment in telling(since_base) {
            self.advance_within(threads, &mut state, moment, copies)?;
        }
        Ok(state)
    }

    fn advance_within(
        &self,
        threads: &[Thread],
        state: &mut FileState,
        moment: &Moment<'_>,
        copies: usize,
    ) -> Result<()> {
        let touch = match moment.kind {
            MomentKind::Touch(touch) => touch,
            MomentKind::Doubt(step) => {
                state.doubt(step.doubt_reason(moment.thread));
                return Ok(());
            }
        };
        let change = self.file_change(moment.thread, touch)?;
        let copied = match &change.op {
            FileOp::CopyOf { from } if copies > 0 => {
                let mut earlier = file_moments(threads, from, Some(moment.position()));
                earlier.retain(|other| !matches!(other.kind, MomentKind::Touch(other_touch) if other.thread.index == moment.thread.index && other_touch.spot >= touch.spot));
                Some(self.replay_within(threads, &earlier, copies - 1)?)
            }
            _ => None,
        };
        state.apply(&change, copied.as_ref());
        Ok(())
    }
}

/// From its first touch on, since there is nothing to doubt before.
/// Leaves out each doubt that follows another, since it adds nothing to a file's state.
pub(super) fn telling<'m, 'a>(moments: &'m [Moment<'a>]) -> impl Iterator<Item = &'m Moment<'a>> {
    let is_doubt = |moment: &Moment<'_>| matches!(moment.kind, MomentKind::Doubt(_));
    let alike = moments.chunk_by(move |a, b| is_doubt(a) && is_doubt(b));
    alike.filter_map(<[_]>::first)
}

fn file_moments<'a>(threads: &'a [Thread], name: &str, until: Option<Position>) -> Vec<Moment<'a>> {
    let mut moments = all_moments(threads, name, until);
    let first_touch = moments
        .iter()
        .position(|moment| matches!(moment.kind, MomentKind::Touch(_)));
    moments.split_off(first_touch.unwrap_or(moments.len()))
}

fn all_moments<'a>(threads: &'a [Thread], name: &str, until: Option<Position>) -> Vec<Moment<'a>> {
    let is_past = |thread: &Thread, seq| until.is_none_or(|until| thread.position(seq) <= until);
    let mut moments = Vec::new();
    for thread in threads {
        // Doubts come first, so that one at a touch's own seq is settled by that touch.
        for step in thread
            .steps
            .iter()
            .filter(|step| may_have_written(step, name) && is_past(thread, step.seq))
        {
            let finished = is_past(thread, step.last_seq());
            if !(finished && step.is_accounted_for(name)) {
                moments.push(Moment {
                    thread,
                    seq: if finished { step.last_seq() } else { step.seq },
                    kind: MomentKind::Doubt(step),
                });
            }
        }
        let touches = thread
            .files
            .get(name)
            .into_iter()
            .flatten()
            .filter(|touch| is_past(thread, touch.spot.seq));
        moments.extend(touches.map(|touch| Moment {
            thread,
            seq: touch.spot.seq,
            kind: MomentKind::Touch(touch),
        }));
    }
    moments.sort_by_cached_key(Moment::position);
    moments
}

fn may_have_written(step: &Step, name: &str) -> bool {
    step.tool().is_some_and(|tool| tool.may_write.reaches(name))
}

impl Thread {
    /// The seqs of the touches that its last view of a file rests on.
    pub fn seqs_behind_file(&self, name: &str) -> Vec<Seq> {
        let touches = self.files.get(name).map(Vec::as_slice).unwrap_or_default();
        let first = touches.iter().rposition(|touch| touch.base).unwrap_or(0);
        let mut seqs = Vec::from_iter(touches[first..].iter().map(|touch| touch.spot.seq));
        seqs.dedup();
        seqs
    }
}

impl Step {
    pub fn doubt_reason(&self, thread: &Thread) -> String {
        let what = match self.tool() {
            Some(tool) if tool.is_shell => format!("`{}`", tool.subject),
            _ => "an edit with no recorded outcome".to_owned(),
        };
        let place = thread.scope.place(self.seq);
        format!("{what} at {place} may have changed it")
    }

    /// Whether a finished call's outcome leaves no doubt about what it did to a file.
    fn is_accounted_for(&self, name: &str) -> bool {
        let Some((tool, outcome)) = self.tool().zip(self.outcome()) else {
            return false;
        };
        match outcome.status {
            ToolStatus::Denied => true,
            ToolStatus::Interrupted => false,
            // An edit tool either made the changes on record or failed and made none.
            _ => {
                !tool.is_shell
                    || (tool.may_write != MayWrite::Anything
                        && tool.files.iter().any(|(touched, _)| touched == name))
            }
        }
    }
}
