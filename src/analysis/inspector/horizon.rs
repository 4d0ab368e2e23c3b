//! How far a cursor has come, where one record holds both its step and what follows.

use anyhow::Result;

use crate::analysis::cursor::Cursor;
use crate::analysis::notebook::Notebook;
use crate::analysis::workspace::Point;
use crate::model::Seq;
use crate::run::{Moment, MomentKind, Step};

impl Notebook {
    /// The seq to read the setup and the application's state at. A result may be recorded only inside the
    /// next request, whose prompt and tools the cursor has not reached.
    pub fn state_seq(&self, cursor: Cursor) -> Result<Seq> {
        let (at, last_seq) = (self.existing(cursor.stage)?, self.place(cursor)?.last_seq);
        let own = at
            .selected(cursor.call)
            .last()
            .map_or(last_seq, |(_, step)| step.seq);
        let (setups, calls) = (&at.thread.setups, &at.thread.calls);
        let next_setup = setups.get(setups.partition_point(|it| it.seq <= own));
        let next_call = calls.get(calls.partition_point(|it| it.seq <= own));
        let later = next_setup
            .map(|it| it.seq)
            .into_iter()
            .chain(next_call.map(|it| it.seq));
        Ok(later.map(|seq| seq - 1).fold(last_seq, Seq::min))
    }

    /// After what the cursor's steps did to files, and before what later steps do in the same record.
    pub fn point(&self, cursor: Cursor) -> Result<Point> {
        let (at, seq) = (self.existing(cursor.stage)?, self.place(cursor)?.last_seq);
        let thread = at.thread;
        let points = |step: &Step| {
            let touches = step
                .tool()
                .into_iter()
                .flat_map(|tool| thread.touches(tool));
            let here = touches.filter(|(_, touch)| touch.spot.seq == seq);
            let kinds = here.map(|(_, touch)| MomentKind::Touch(touch));
            Vec::from_iter(kinds.map(|kind| Point::of(&Moment { thread, seq, kind })))
        };
        let own = at
            .selected(cursor.call)
            .flat_map(|(_, step)| points(step))
            .max();
        let next = at
            .selected(cursor.call)
            .last()
            .map_or(0, |(member, _)| member.step + 1);
        let later = thread
            .steps
            .iter()
            .skip(next)
            .take_while(|step| step.seq <= seq);
        let first = later
            .flat_map(points)
            .filter(|point| Some(*point) > own)
            .min();
        Ok(first.unwrap_or(Point::after(thread.position(seq))))
    }
}
