//! What findings look at: a run's steps, and its changes in one order across all agents.

use crate::run::{Effect, Position, Run, Step, Thread, Touch};

pub struct Case<'a> {
    pub run: &'a Run,
    /// In order.
    pub changes: Vec<Change<'a>>,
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
}

impl<'a> Case<'a> {
    pub fn of(run: &'a Run) -> Self {
        let mut changes = Vec::new();
        for thread in run.threads() {
            for (name, touches) in &thread.files {
                let changing = touches.iter().filter(|touch| touch.effect != Effect::Read);
                changes.extend(changing.map(|touch| Change {
                    order: (thread.position(touch.spot.seq), touch.step),
                    thread,
                    name,
                    touch,
                }));
            }
        }
        changes.sort_by_key(|change| change.order);
        Self { run, changes }
    }

    pub fn threads(&self) -> &'a [Thread] {
        self.run.threads()
    }

    /// Thread by thread.
    pub fn steps(&self) -> impl Iterator<Item = At<'a>> + use<'a> {
        self.threads().iter().flat_map(At::all)
    }

    /// The changes after one moment, up to and including another.
    pub fn changes_between(&self, after: Option<Order>, until: Option<Order>) -> &[Change<'a>] {
        let count_by = |order| self.changes.partition_point(|change| change.order <= order);
        let range = after.map_or(0, count_by)..until.map_or(self.changes.len(), count_by);
        self.changes.get(range).unwrap_or_default()
    }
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

impl<'a> Change<'a> {
    /// The call that made it.
    pub fn call(&self) -> Option<At<'a>> {
        At::new(self.thread, self.touch.step?)
    }
}
