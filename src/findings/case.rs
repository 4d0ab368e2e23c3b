//! What findings look at: a run's changes, checks, prompts and replies, each in one order across all agents.

use std::borrow::Cow;

use anyhow::Result;

use super::unseen;
use crate::model::{Voice, path};
use crate::records::cues::{Cue, Edit, Prompt, Reply};
use crate::run::{CheckRun, Effect, Position, Step, Thread, Touch};

pub struct Case<'a> {
    /// The main agent's first.
    pub threads: &'a [Thread],
    pub root: Option<&'a str>,
    pub changes: Vec<Change<'a>>,
    pub checks: Vec<CheckRun<'a>>,
    /// All of the user's.
    pub prompts: Vec<(At<'a>, Option<Cow<'a, Prompt>>)>,
    /// Those that claim or ask something.
    pub replies: Vec<(At<'a>, Cow<'a, Reply>)>,
    unseen_checks: Vec<Order>,
}

/// A step of some thread.
#[derive(Clone, Copy)]
pub struct At<'a> {
    pub thread: &'a Thread,
    pub index: usize,
    pub step: &'a Step,
}

/// Orders steps across threads, and within a record that holds several.
pub type Order = (Position, Option<usize>);

/// A change to a file, by any agent or by none.
pub struct Change<'a> {
    pub order: Order,
    pub thread: &'a Thread,
    pub name: &'a str,
    pub touch: &'a Touch,
    /// A call made it, to a lasting file in the run's folder, and it alters more than comments.
    pub is_work: bool,
}

impl<'a> Case<'a> {
    /// `read` gives the text of a step. Only one that was streamed needs it, since that has no cue.
    pub fn new(
        threads: &'a [Thread],
        root: Option<&'a str>,
        read: impl Fn(At<'_>) -> Result<String>,
    ) -> Result<Self> {
        let mut case = Self {
            threads,
            root,
            changes: threads
                .iter()
                .flat_map(|thread| changes(thread, root))
                .collect(),
            checks: threads.iter().flat_map(Thread::checks).collect(),
            prompts: Vec::new(),
            replies: Vec::new(),
            unseen_checks: unseen::checks(threads),
        };
        for thread in threads {
            let responses = thread.responses();
            for at in At::all(thread) {
                let cue = thread.cue_of(at.step);
                let is_response = || responses.binary_search(&at.index).is_ok();
                match (at.step.voice(), cue) {
                    (Some(Voice::Prompt), _) if !thread.scope.is_main() => {}
                    (Some(Voice::Prompt), Some(Cue::Prompt(prompt))) => {
                        case.prompts.push((at, Some(Cow::Borrowed(prompt))))
                    }
                    (Some(Voice::Reply), Some(Cue::Reply(reply))) => {
                        case.replies.push((at, Cow::Borrowed(reply)))
                    }
                    (Some(Voice::Prompt), _) => {
                        let text = at.step.is_streamed.then(|| read(at)).transpose()?;
                        let prompt = text.and_then(|text| Prompt::read(&text));
                        case.prompts.push((at, prompt.map(Cow::Owned)));
                    }
                    (Some(Voice::Reply), _) if at.step.is_streamed && is_response() => {
                        case.replies
                            .extend(Reply::read(&read(at)?).map(|reply| (at, Cow::Owned(reply))));
                    }
                    _ => {}
                }
            }
        }
        case.changes.sort_by_key(|change| change.order);
        case.checks.sort_by_cached_key(end_of);
        case.replies.sort_by_cached_key(|(at, _)| at.order());
        Ok(case)
    }

    /// Thread by thread.
    pub fn steps(&self) -> impl Iterator<Item = At<'a>> + use<'a> {
        self.threads.iter().flat_map(At::all)
    }

    /// The changes after one moment, up to and including another.
    pub fn changes_between(&self, after: Option<Order>, until: Option<Order>) -> &[Change<'a>] {
        let count_by = |order| self.changes.partition_point(|change| change.order <= order);
        let range = after.map_or(0, count_by)..until.map_or(self.changes.len(), count_by);
        self.changes.get(range).unwrap_or_default()
    }

    /// The checks that had ended before a moment, and the others.
    pub fn checks_around(&self, moment: Order) -> (&[CheckRun<'a>], &[CheckRun<'a>]) {
        (self.checks).split_at(self.checks.partition_point(|check| end_of(check) < moment))
    }

    /// The prompt that a moment comes after.
    pub fn prompt_before(&self, moment: Order) -> Option<&(At<'a>, Option<Cow<'a, Prompt>>)> {
        let earlier = self.prompts.partition_point(|(at, _)| at.order() < moment);
        self.prompts.get(earlier.checked_sub(1)?)
    }

    pub fn reply_at(&self, at: At<'_>) -> Option<&Reply> {
        let found = self
            .replies
            .binary_search_by_key(&at.order(), |(at, _)| at.order());
        Some(&self.replies.get(found.ok()?)?.1)
    }

    /// Whether a call between these moments may have run checks that the run does not show.
    pub fn may_have_checked(&self, after: Option<Order>, until: Option<Order>) -> bool {
        let earlier = self
            .unseen_checks
            .partition_point(|end| Some(*end) <= after);
        (self.unseen_checks.get(earlier)).is_some_and(|end| until.is_none_or(|until| *end < until))
    }

    /// Whether the run made this file: it wrote all of it before any agent had seen it.
    pub fn made(&self, name: &str) -> bool {
        self.first_touch(name).is_some_and(|first| {
            first.effect == Effect::Created || (first.effect == Effect::Modified && first.base)
        })
    }

    pub fn first_touch(&self, name: &str) -> Option<&'a Touch> {
        let firsts = self.threads.iter().filter_map(|thread| {
            let first = thread.files.get(name)?.first()?;
            Some((thread.position(first.spot.seq), first))
        });
        Some(firsts.min_by_key(|(position, _)| *position)?.1)
    }
}

fn changes<'a>(thread: &'a Thread, root: Option<&str>) -> impl Iterator<Item = Change<'a>> {
    thread.files.iter().flat_map(move |(name, touches)| {
        let is_outside = root.is_some() && path::is_absolute(name);
        // Made and removed again, as a scratch script is.
        let is_gone = matches!(&touches[..], [first, .., last]
            if first.effect != Effect::Read && last.effect == Effect::Deleted);
        let changing = touches.iter().filter(|touch| touch.effect != Effect::Read);
        changing.map(move |touch| {
            let mut change = Change {
                order: (thread.position(touch.spot.seq), touch.step),
                thread,
                name,
                touch,
                is_work: touch.step.is_some() && !is_outside && !is_gone,
            };
            change.is_work &= !change.edit().is_some_and(|edit| edit.is_cosmetic);
            change
        })
    })
}

pub fn end_of(check: &CheckRun<'_>) -> Order {
    (check.position(), Some(check.index))
}

impl<'a> At<'a> {
    pub fn new(thread: &'a Thread, index: usize) -> Option<Self> {
        let step = thread.steps.get(index)?;
        Some(Self {
            thread,
            index,
            step,
        })
    }

    pub fn all(thread: &'a Thread) -> impl DoubleEndedIterator<Item = Self> {
        (0..thread.steps.len()).filter_map(|index| Self::new(thread, index))
    }

    pub fn order(self) -> Order {
        (self.thread.position(self.step.seq), Some(self.index))
    }

    /// Of its result.
    pub fn end(self) -> Order {
        (self.thread.position(self.step.last_seq()), Some(self.index))
    }
}

impl<'a> From<&CheckRun<'a>> for At<'a> {
    fn from(
        &CheckRun {
            thread,
            index,
            step,
            ..
        }: &CheckRun<'a>,
    ) -> Self {
        Self {
            thread,
            index,
            step,
        }
    }
}

impl<'a> Change<'a> {
    /// The call that made it.
    pub fn call(&self) -> Option<At<'a>> {
        At::new(self.thread, self.touch.step?)
    }

    pub fn edit(&self) -> Option<&'a Edit> {
        match self.thread.cue_at(self.touch.spot)? {
            Cue::Edit(edit) => Some(edit),
            _ => None,
        }
    }

    /// Whether it is work on a program, which a check's result depends on.
    pub fn is_code(&self) -> bool {
        self.is_work && path::is_source(self.name)
    }
}
