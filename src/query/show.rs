use std::num::NonZeroUsize;

use anyhow::{Context, Result, ensure};
use indexmap::IndexSet;
use serde::Serialize;

use super::params::{Limit, RunArgs, StopArgs};
use super::stages::cursor_at;
use super::{Library, Query};
use crate::analysis::anchor::Hold;
use crate::analysis::cursor::{Cursor, Move};
use crate::analysis::inspector::{CursorView, Inspection, Tab, raw_record};
use crate::analysis::notebook::{Cell, Detail, Notebook, StageRef};
use crate::findings::Finding;
use crate::index::Summary;
use crate::model::{Error, Seq};
use crate::run::Thread;
use crate::space::stored;
use crate::text::plural;

#[derive(clap::Args)]
pub struct Show {
    #[command(flatten)]
    run: RunArgs,
    /// With no cursor given, a tab covers the whole run and not only what led to the first stop.
    #[arg(skip)]
    pub has_whole_tabs: bool,
    /// Only stages from this seq on
    #[arg(long, value_name = "N")]
    from: Option<Seq>,
    /// Only stages up to this seq
    #[arg(long, value_name = "N")]
    to: Option<Seq>,
    /// Only the stages of this prompt, counted from 1
    #[arg(long, value_name = "N")]
    turn: Option<usize>,
    /// At most this many stages, or the last so many items of a tab; -1 for all
    #[arg(
        short = 'n',
        long,
        value_name = "N",
        allow_negative_numbers = true,
        default_value = "-1"
    )]
    limit: Limit,
    /// Put the cursor on the step that this record belongs to, and print it whole
    #[arg(long, value_name = "N", conflicts_with_all = ["from", "to", "turn"], help_heading = "The cursor")]
    seq: Option<Seq>,
    /// Put the cursor on this stage, counted from 1, where a seq does not tell it from others
    #[arg(long, value_name = "N", conflicts_with_all = ["from", "to", "turn", "seq"], help_heading = "The cursor")]
    stage: Option<NonZeroUsize>,
    /// And on this call of it, counted from 1
    #[arg(
        long,
        value_name = "N",
        requires = "stage",
        help_heading = "The cursor"
    )]
    call: Option<NonZeroUsize>,
    /// Then move it; without --seq or --stage it starts at the first stop
    #[arg(long = "move", value_name = "MOVES", value_delimiter = ',', conflicts_with_all = ["from", "to", "turn"], help_heading = "The cursor")]
    moves: Vec<Move>,
    /// Print this tab of the inspector as of the cursor; with no cursor, text covers the whole run
    #[arg(long, value_name = "NAME", ignore_case = true, conflicts_with_all = ["from", "to", "turn"], help_heading = "The cursor")]
    tab: Option<Tab>,
    #[command(flatten, next_help_heading = "The cursor")]
    stops: StopArgs,
}

#[derive(Serialize)]
pub struct Shown {
    pub run: Summary,
    pub findings: Vec<Finding>,
    pub stages: Vec<Cell>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<CursorView>,
    #[serde(flatten)]
    pub tab: Option<Inspection>,
    /// Of any scope.
    #[serde(skip)]
    pub highest_seq: Seq,
}

impl Query for Show {
    type Response = Shown;

    fn answer(&self, library: &Library) -> Result<Shown> {
        let notebook = Notebook::new(library.run(&self.run.run)?)?;
        let run = notebook.run();
        let thread = self.run.thread(run)?;
        let mut shown = Shown {
            run: notebook.summary(),
            findings: notebook.findings().to_vec(),
            stages: Vec::new(),
            cursor: None,
            tab: None,
            highest_seq: run.threads().iter().map(|it| it.head).max().unwrap_or(0),
        };
        stored::add_other_views(run.archive().store(), &mut shown.run)?;
        let has_cursor = self.seq.is_some() || self.stage.is_some() || !self.moves.is_empty();
        match self.tab {
            None if !has_cursor => shown.stages = self.stages(library, &notebook, thread)?,
            Some(tab) if !has_cursor && self.has_whole_tabs && !tab.is_of_one_step() => {
                shown.tab = Some(notebook.inspect_whole(thread, tab, self.limit.0)?);
            }
            _ => self.at_cursor(library, &notebook, thread, &mut shown)?,
        }
        if shown.tab.as_ref().is_some_and(|tab| tab.omitted > 0) {
            library.hint("--limit -1 shows all");
        }
        Ok(shown)
    }
}

impl Show {
    fn stages(&self, library: &Library, notebook: &Notebook, thread: &Thread) -> Result<Vec<Cell>> {
        let turns = notebook.stages().last().map_or(0, |stage| stage.turn);
        ensure!(
            self.turn <= Some(turns),
            Error::not_found(format!("the run has {}", plural(turns, "turn")))
        );
        let mut chosen = Vec::from_iter(notebook.all().filter(|at| self.covers(thread, at)));
        self.limit.apply(&mut chosen, "stages", library);
        let mut causes = IndexSet::new();
        let cell = |at: &StageRef<'_>| {
            notebook
                .cell(Cursor::on(at.index), Detail::Brief)
                .or_else(|error| {
                    causes.insert(error.to_string());
                    Ok(Cell {
                        heading: notebook.heading(at.index)?,
                        plan: None,
                        steps: Vec::new(),
                    })
                })
        };
        let cells = chosen.iter().map(cell).collect();
        for cause in causes {
            library.warn(format!("some stages lack their text: {cause}"));
        }
        cells
    }

    fn covers(&self, thread: &Thread, at: &StageRef<'_>) -> bool {
        (self.run.scope.is_none() || at.thread.index == thread.index)
            && self.turn.is_none_or(|turn| turn == at.stage.turn)
            && self
                .from
                .is_none_or(|from| at.thread.position(at.stage.last_seq) >= thread.position(from))
            && self
                .to
                .is_none_or(|to| at.thread.position(at.stage.seq) <= thread.position(to))
    }

    fn at_cursor(
        &self,
        library: &Library,
        notebook: &Notebook,
        thread: &Thread,
        shown: &mut Shown,
    ) -> Result<()> {
        let stops = self.stops.stops();
        let start = match (self.seq, self.stage) {
            (Some(seq), _) => cursor_at(notebook, thread, seq)?,
            (_, Some(stage)) => numbered(notebook, stage, self.call)?,
            _ => notebook.start(stops),
        };
        let cursor = self.moves.iter().fold(start, |cursor, &movement| {
            notebook.moved(cursor, movement, stops)
        });
        let (place, cell) = (
            notebook.place(cursor)?,
            notebook.cell(cursor, Detail::Whole)?,
        );
        let holds = |seq| {
            (place.seq..=place.last_seq).contains(&seq)
                || cell
                    .steps
                    .iter()
                    .flat_map(|step| &step.notes)
                    .any(|note| note.seq == seq)
        };
        if let Some(seq) = self.seq.filter(|&seq| self.moves.is_empty() && !holds(seq)) {
            let kind = raw_record(notebook.run(), thread, seq)?
                .map(|record| record.kind)
                .unwrap_or_default();
            library.hint(format!("seq {seq} ({kind}) is no step, so this is the nearest; `value-at RUN raw --seq {seq}` prints that record"));
        }
        let others = self
            .seq
            .filter(|_| self.moves.is_empty())
            .map_or(&[][..], |seq| notebook.holders_at(thread, seq));
        if let Some(other) = others
            .iter()
            .find(|it| it.hold == Hold::Starts && it.cursor != cursor)
        {
            let call = other
                .cursor
                .call
                .map(|call| format!(" --call {}", call + 1));
            library.hint(format!(
                "other steps start at this seq too; the next is --stage {}{}",
                other.cursor.stage + 1,
                call.unwrap_or_default()
            ));
        }
        shown.tab = self
            .tab
            .map(|tab| notebook.inspect(cursor, tab, stops, self.limit.0))
            .transpose()?;
        (shown.cursor, shown.stages) = (Some(place), vec![cell]);
        Ok(())
    }
}

/// The numbers are those of a cursor's label.
fn numbered(
    notebook: &Notebook,
    stage: NonZeroUsize,
    call: Option<NonZeroUsize>,
) -> Result<Cursor> {
    let at = notebook.stage(stage.get() - 1).with_context(|| {
        let count = plural(notebook.stages().len(), "stage");
        Error::not_found(format!("there is no stage {stage}; the run has {count}"))
    })?;
    ensure!(
        call.is_none_or(|call| call.get() <= at.calls()),
        Error::not_found(format!("stage {stage} has {}", plural(at.calls(), "call")))
    );
    Ok(Cursor {
        stage: at.index,
        call: call.map(|call| call.get() - 1),
    })
}
