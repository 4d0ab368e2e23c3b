//! The rows of each pane. Only what can be on the screen is read, however long the run is.

use anyhow::Result;

use super::debugger::Debugger;
use crate::analysis::cursor::{Cursor, Stop};
use crate::analysis::inspector::Tab;
use crate::analysis::notebook::{CallStatus, Detail, StageRef, step_title};
use crate::run::StageKind;
use crate::term::styled::{Line, Tone};
use crate::term::views::notebook::{self, Fold, Layout};
use crate::term::views::{self, Extent, inspector};

/// Each item of a tab costs a read of long text.
const TAB_ITEMS: usize = 6;
const OUTPUT_LINES: usize = 200;

#[derive(Clone, Copy)]
pub(super) struct Size {
    pub columns: usize,
    pub rows: usize,
}

fn wrapped(lines: Vec<Line>, columns: usize) -> impl Iterator<Item = Line> {
    lines
        .into_iter()
        .flat_map(move |line| line.wrapped(columns))
}

impl Debugger {
    /// The rows around the cursor, and which of them it is on. The group that it is in is unfolded.
    pub(super) fn tree(&self, size: Size) -> Result<(Vec<Line>, usize)> {
        let Cursor { stage, call } = self.cursor;
        let calls = self
            .notebook
            .stage(stage)
            .filter(|_| call.is_some())
            .map_or(0, StageRef::calls);
        let (selected, total) = (
            stage + call.map_or(0, |call| call + 1),
            self.notebook.stages().len() + calls,
        );
        let first = selected
            .saturating_sub(size.rows / 2)
            .min(total.saturating_sub(size.rows));
        let row = |row: usize| match row.checked_sub(stage + 1) {
            Some(call) if call < calls => Ok(self.call_row(stage, call).unwrap_or_default()),
            Some(_) => self.stage_row(row - calls),
            None => self.stage_row(row),
        };
        Ok((
            (first..total.min(first + size.rows))
                .map(row)
                .collect::<Result<_>>()?,
            selected - first,
        ))
    }

    fn seq_width(&self) -> usize {
        self.summary.head_seq.to_string().len()
    }

    fn stage_row(&self, index: usize) -> Result<Line> {
        let heading = self.notebook.heading(index)?;
        let failed = heading.stops.contains(Stop::Failures) && heading.kind != StageKind::Explore;
        let tone = match heading.status {
            _ if failed => Tone::Bad,
            Some(CallStatus::Passed) => Tone::Good,
            _ => notebook::kind_tone(&heading),
        };
        let outcome = match heading.status {
            _ if failed => "✗ ",
            Some(CallStatus::Passed) => "✓ ",
            _ => "",
        };
        Ok(Line::of(
            tone,
            if heading.stops.meets(self.stops) {
                "●"
            } else {
                " "
            },
        )
        .and(Tone::Seq, format!("{:>1$} ", heading.seq, self.seq_width()))
        .and(Tone::Dim, "│ ".repeat(heading.depth.min(4)))
        .and(tone, format!("{} {outcome}", heading.kind.label()))
        .and(Tone::Dim, self.notebook.title(Cursor::on(index))?))
    }

    fn call_row(&self, stage: usize, call: usize) -> Option<Line> {
        let (_, step) = self.notebook.stage(stage)?.selected(Some(call)).next()?;
        let tone = if step.has_failed() {
            Tone::Bad
        } else {
            Tone::Plain
        };
        Some(
            Line::of(Tone::Seq, format!(" {:>1$} ", step.seq, self.seq_width()))
                .and(Tone::Dim, "└ ")
                .and(tone, step_title(step)),
        )
    }

    /// The stage under the cursor, with its findings, and as many later ones as fit.
    pub(super) fn notebook_rows(&mut self, size: Size) -> Result<Vec<Line>> {
        let Some(here) = self.notebook.stage(self.cursor.stage) else {
            return Ok(vec![Line::of(Tone::Dim, "Waiting for the first step.")]);
        };
        let layout = Layout {
            fold: Fold::Folded,
            seq_width: self.seq_width(),
            is_wide: false,
        };
        let (detail, fold) = if self.is_whole || self.cursor.call.is_some() {
            (Detail::Whole, Fold::Whole)
        } else {
            (Detail::Brief, Fold::Expanded)
        };
        let mut findings = self.notebook.findings().to_vec();
        findings.retain(|it| {
            it.scope == here.thread.scope
                && (here.stage.seq..=here.stage.last_seq).contains(&it.seq)
        });
        let own = [
            notebook::findings(&findings),
            notebook::cell(
                &self.notebook.cell(self.cursor, detail)?,
                Layout { fold, ..layout },
            ),
        ]
        .concat();
        let wanted = self.notebook_scroll + size.rows;
        let columns = size.columns.saturating_sub(1);
        let mut rows = views::indented(
            &Line::of(Tone::Accent, "▌"),
            wrapped(own, columns).take(wanted).collect(),
        );
        for index in self.cursor.stage + 1..self.notebook.stages().len() {
            if rows.len() >= wanted {
                break;
            }
            let cell = notebook::cell(
                &self.notebook.cell(Cursor::on(index), Detail::Brief)?,
                layout,
            );
            rows.extend(views::indented(
                &Line::of(Tone::Plain, " "),
                wrapped(cell, columns).collect(),
            ));
        }
        self.notebook_scroll = self
            .notebook_scroll
            .min(rows.len().saturating_sub(size.rows));
        Ok(rows.split_off(self.notebook_scroll))
    }

    pub(super) fn inspector_rows(&mut self, size: Size) -> Result<Vec<Line>> {
        if self.notebook.stages().is_empty() {
            return Ok(Vec::new());
        }
        let inspection = self
            .notebook
            .inspect(self.cursor, self.tab, self.stops, TAB_ITEMS)?;
        let lines = inspector::tab(&inspection, Extent::Last(OUTPUT_LINES));
        let opens_at_end = self.tab == Tab::Terminal;
        let needed = if opens_at_end {
            usize::MAX
        } else {
            self.inspector_scroll.unsigned_abs() + size.rows
        };
        let mut rows = Vec::from_iter(wrapped(lines, size.columns).take(needed));
        let last_top = rows.len().saturating_sub(size.rows);
        let start = if opens_at_end { last_top } else { 0 };
        let top = start
            .saturating_add_signed(self.inspector_scroll)
            .min(last_top);
        self.inspector_scroll = top.cast_signed() - start.cast_signed();
        Ok(rows.split_off(top))
    }

    /// The whole run in one row, and the column of the cursor. A column shows the gravest of its stages.
    pub(super) fn minimap(&self, columns: usize) -> (Line, usize) {
        let stops = self.notebook.stops();
        let columns = columns.min(stops.len() * 4);
        let mut line = Line::default();
        for column in 0..columns {
            let first = column * stops.len() / columns;
            let stages = &stops[first..((column + 1) * stops.len() / columns).max(first + 1)];
            let marks = [
                (Stop::Failures, Tone::Bad, "█"),
                (Stop::Permissions, Tone::Warn, "▇"),
                (Stop::Tests, Tone::Good, "▆"),
                (Stop::Changes, Tone::Accent, "▄"),
                (Stop::Responses, Tone::Plain, "▂"),
            ];
            let gravest = marks
                .into_iter()
                .find(|(stop, ..)| stages.iter().any(|met| met.contains(*stop)));
            let (tone, mark) = gravest.map_or((Tone::Dim, "▁"), |(_, tone, mark)| (tone, mark));
            line = line.and(tone, mark);
        }
        (
            line,
            ((2 * self.cursor.stage + 1) * columns)
                .checked_div(2 * stops.len())
                .unwrap_or(0),
        )
    }
}
