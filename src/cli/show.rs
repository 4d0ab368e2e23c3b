use anyhow::{Result, ensure};
use serde::Serialize;

use crate::analysis::cursor::{Cursor, Move};
use crate::analysis::inspector::{CursorView, Inspection, Tab, raw_record};
use crate::analysis::notebook::{Cell, Detail, Notebook, StageRef};
use crate::cli::args::stops::StopArgs;
use crate::cli::{App, Exit};
use crate::findings::Finding;
use crate::index::Summary;
use crate::model::Seq;
use crate::query::params::{Limit, RunArgs};
use crate::query::stages::cursor_at;
use crate::run::Thread;
use crate::space::stored;
use crate::term::Ui;
use crate::term::styled::{Line, Tone};
use crate::term::views::notebook::{self, Fold, Layout};
use crate::term::views::{self, Extent, inspector};
use crate::text::{one_line, plural};

const EXAMPLES: &str = "\
Examples:
  agentdbg show last
  agentdbg show run.jsonl --turn 2 --expand
  agentdbg show last --seq 33                              One step, whole
  agentdbg show last --seq 31 --move continue --tab tests  Move the cursor, and print a tab";

/// Read a run as a notebook: its findings, then its stages
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// List the calls inside each Explore group
    #[arg(long)]
    expand: bool,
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
    /// Then move it; without --seq it starts at the first stop
    #[arg(long = "move", value_name = "MOVES", value_delimiter = ',', conflicts_with_all = ["from", "to", "turn"], help_heading = "The cursor")]
    moves: Vec<Move>,
    /// Print this tab of the inspector as of the cursor; with no cursor, text covers the whole run
    #[arg(long, value_name = "NAME", ignore_case = true, conflicts_with_all = ["from", "to", "turn"], help_heading = "The cursor")]
    tab: Option<Tab>,
    #[command(flatten, next_help_heading = "The cursor")]
    stops: StopArgs,
}

#[derive(Serialize)]
struct Shown<'a> {
    run: Summary,
    findings: &'a [Finding],
    stages: Vec<Cell>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<CursorView>,
    #[serde(flatten)]
    tab: Option<Inspection>,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let notebook = Notebook::new(app.run(&args.run.run)?)?;
    let run = notebook.run();
    let thread = args.run.thread(run)?;
    let mut shown = Shown {
        run: notebook.summary(),
        findings: notebook.findings(),
        stages: Vec::new(),
        cursor: None,
        tab: None,
    };
    stored::add_other_views(run.archive().store(), &mut shown.run)?;
    let widest = run
        .threads()
        .iter()
        .map(|thread| thread.head)
        .max()
        .unwrap_or(0);
    let fold = if args.expand {
        Fold::Expanded
    } else {
        Fold::Folded
    };
    let layout = Layout {
        fold,
        seq_width: widest.to_string().len(),
        is_wide: app.ui.width().is_none_or(|width| width >= 100),
    };
    let has_cursor = args.seq.is_some() || !args.moves.is_empty();
    if let Some(tab) = args
        .tab
        .filter(|tab| !has_cursor && !app.globals.json && !tab.is_of_one_step())
    {
        let whole = notebook.inspect_whole(thread, tab, args.limit.0)?;
        app.ui.lines(inspector::tab(&whole, Extent::All));
        return Ok(Exit::Done);
    }
    if has_cursor || args.tab.is_some() {
        at_cursor(app, args, &notebook, thread, &mut shown)?;
        app.report(&shown, |ui, shown| {
            print_cursor(
                ui,
                shown,
                Layout {
                    fold: Fold::Whole,
                    is_wide: false,
                    ..layout
                },
            )
        })?;
        return Ok(Exit::Done);
    }
    let turns = notebook.stages().last().map_or(0, |stage| stage.turn);
    ensure!(
        args.turn <= Some(turns),
        "the run has {}",
        plural(turns, "turn")
    );
    let mut chosen = Vec::from_iter(notebook.all().filter(|at| args.covers(thread, at)));
    args.limit.apply(&mut chosen, "stages", app);
    let mut warnings = indexmap::IndexSet::new();
    for at in &chosen {
        shown
            .stages
            .push(match notebook.cell(Cursor::on(at.index), Detail::Brief) {
                Ok(cell) => cell,
                Err(error) => {
                    warnings.insert(error.to_string());
                    Cell {
                        heading: notebook.heading(at.index)?,
                        plan: None,
                        steps: Vec::new(),
                    }
                }
            });
    }
    warnings.iter().for_each(|cause| {
        app.ui
            .warn(format_args!("some stages lack their text: {cause}"))
    });
    app.report(&shown, |ui, shown| print(ui, shown, layout))?;
    if !app.globals.json {
        app.ui.hint(if chosen.is_empty() {
            "there are no stages here; `agentdbg timeline` lists the records"
        } else {
            "--seq N prints a step whole"
        });
    }
    Ok(Exit::Done)
}

impl Args {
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
}

fn at_cursor(
    app: &mut App,
    args: &Args,
    notebook: &Notebook,
    thread: &Thread,
    shown: &mut Shown<'_>,
) -> Result<()> {
    let stops = args.stops.stops();
    let start = args.seq.map_or_else(
        || Ok(notebook.start(stops)),
        |seq| cursor_at(notebook, thread, seq),
    )?;
    let cursor = args.moves.iter().fold(start, |cursor, &movement| {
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
    if let Some(seq) = args.seq.filter(|&seq| args.moves.is_empty() && !holds(seq)) {
        let kind = raw_record(notebook.run(), thread, seq)?
            .map(|record| record.kind)
            .unwrap_or_default();
        app.ui.hint(format_args!("seq {seq} ({kind}) is no step, so this is the nearest; `value-at RUN raw --seq {seq}` prints that record"));
    }
    shown.tab = args
        .tab
        .map(|tab| notebook.inspect(cursor, tab, stops, args.limit.0))
        .transpose()?;
    if shown.tab.as_ref().is_some_and(|tab| tab.omitted > 0) {
        app.ui.hint("--limit -1 shows all");
    }
    (shown.cursor, shown.stages) = (Some(place), vec![cell]);
    Ok(())
}

fn print_cursor(ui: &mut Ui, shown: &Shown<'_>, layout: Layout) {
    ui.lines(
        shown
            .cursor
            .iter()
            .map(|place| Line::of(Tone::Dim, &place.label)),
    );
    match &shown.tab {
        Some(tab) => ui.lines(inspector::tab(tab, Extent::All)),
        None => ui.lines(
            shown
                .stages
                .iter()
                .flat_map(|cell| notebook::cell(cell, layout)),
        ),
    }
}

fn print(ui: &mut Ui, shown: &Shown<'_>, layout: Layout) {
    ui.lines(
        shown
            .run
            .title
            .iter()
            .map(|title| Line::of(Tone::Strong, one_line(title, 100))),
    );
    ui.lines([
        Line::of(Tone::Dim, notebook::facts(&shown.run)),
        Line::default(),
    ]);
    let problems = shown.findings.partition_point(Finding::is_problem);
    let lists_notes = layout.fold != Fold::Folded;
    let listed = if lists_notes {
        shown.findings
    } else {
        &shown.findings[..problems]
    };
    ui.styled(&match (shown.findings, listed) {
        ([], _) => Line::of(Tone::Good, "No findings"),
        (_, []) => Line::of(Tone::Good, "No problems"),
        _ => Line::of(Tone::Strong, "Findings"),
    });
    let notes = notebook::folded_notes(shown.findings).filter(|_| !lists_notes);
    ui.lines(views::indented(
        &Line::of(Tone::Plain, "  "),
        notebook::findings(listed)
            .into_iter()
            .chain(notes)
            .collect(),
    ));
    let mut turn = None;
    for cell in &shown.stages {
        if turn.replace(cell.heading.turn) != Some(cell.heading.turn) {
            ui.line("");
        }
        ui.lines(notebook::cell(cell, layout));
    }
}
