//! Which of a run's records an export covers.

use anyhow::Result;
use rustc_hash::FxHashSet;

use crate::analysis::timeline::{Filter, Timeline};
use crate::analysis::workspace::Point;
use crate::model::Seq;
use crate::run::{Position, Run, Thread};

pub struct Selection {
    from: Option<Position>,
    to: Option<Position>,
    /// The one thread, by its index.
    only: Option<usize>,
    /// The lanes and seqs that the timeline's other filters let through.
    matching: Option<FxHashSet<(usize, Seq)>>,
}

impl Selection {
    /// The filter's seqs are those of `only`, or else the main agent's; subagents are cut at their times.
    pub fn of(run: &Run, only: Option<&Thread>, filter: &Filter) -> Result<Self> {
        let thread = only.unwrap_or(run.main());
        let is_narrowed = !(filter.categories.is_empty() && filter.types.is_empty())
            || filter.text.is_some()
            || filter.origin.is_some()
            || filter.window_ms.is_some();
        let mut matching = None;
        if is_narrowed {
            let anywhere = Filter {
                from: None,
                to: None,
                unfolded: true,
                ..filter.clone()
            };
            let seqs: &mut FxHashSet<_> = matching.get_or_insert_default();
            for thread in run
                .threads()
                .iter()
                .filter(|thread| run.lane(thread).scope == thread.scope)
            {
                let rows = Timeline::of(run, thread, &anywhere)?.rows;
                seqs.extend(rows.into_iter().map(|row| (thread.lane, row.seq)));
            }
        }
        Ok(Self {
            from: filter
                .from
                .filter(|&seq| seq > 1)
                .map(|seq| thread.position(seq)),
            to: filter
                .to
                .filter(|&seq| seq < thread.head)
                .map(|seq| thread.position(seq)),
            only: only.map(|thread| thread.index),
            matching,
        })
    }

    /// Exactly these records of a thread's source.
    pub fn of_records(thread: &Thread, seqs: &[Seq]) -> Self {
        Self {
            from: None,
            to: None,
            only: None,
            matching: Some(seqs.iter().map(|&seq| (thread.lane, seq)).collect()),
        }
    }

    pub fn is_everything(&self) -> bool {
        self.from.is_none() && self.to.is_none() && self.only.is_none() && self.matching.is_none()
    }

    pub fn end(&self) -> Point {
        self.to.map_or(Point::End, Point::after)
    }

    /// Whether this moment is not after the end.
    pub fn reaches(&self, position: Position) -> bool {
        self.to.is_none_or(|to| position <= to)
    }

    pub fn holds(&self, thread: &Thread, seq: Seq) -> bool {
        let position = thread.position(seq);
        self.reaches(position)
            && self.from.is_none_or(|from| position >= from)
            && self.only.is_none_or(|only| only == thread.index)
            && self
                .matching
                .as_ref()
                .is_none_or(|seqs| seqs.contains(&(thread.lane, seq)))
    }
}
