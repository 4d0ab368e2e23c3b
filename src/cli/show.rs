use anyhow::Result;

use crate::cli::{App, Exit};
use crate::findings::Finding;
use crate::query::show::{Show, Shown};
use crate::term::Ui;
use crate::term::styled::{Line, Tone};
use crate::term::views::notebook::{self, Fold, Layout};
use crate::term::views::{self, Extent, inspector};
use crate::text::one_line;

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
    /// List the calls inside each Explore group
    #[arg(long)]
    expand: bool,
    #[command(flatten)]
    show: Show,
}

pub fn run(app: &mut App, mut args: Args) -> Result<Exit> {
    args.show.has_whole_tabs = !app.globals.json;
    let shown = app.ask(&args.show)?;
    let is_of_cursor = shown.cursor.is_some() || shown.tab.is_some();
    let layout = Layout {
        fold: match (is_of_cursor, args.expand) {
            (true, _) => Fold::Whole,
            (_, true) => Fold::Expanded,
            _ => Fold::Folded,
        },
        seq_width: shown.highest_seq.to_string().len(),
        is_wide: !is_of_cursor && app.ui.width().is_none_or(|width| width >= 100),
    };
    let print = if is_of_cursor { print_cursor } else { print };
    app.report(&shown, |ui, shown| print(ui, shown, layout))?;
    Ok(Exit::Done)
}

fn print_cursor(ui: &mut Ui, shown: &Shown, layout: Layout) {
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

fn print(ui: &mut Ui, shown: &Shown, layout: Layout) {
    if let Some(title) = &shown.run.title {
        ui.cut(Line::of(Tone::Strong, one_line(title, 100)));
    }
    ui.lines([
        Line::of(Tone::Dim, notebook::facts(&shown.run)),
        Line::default(),
    ]);
    let problems = shown.findings.partition_point(Finding::is_problem);
    let lists_notes = layout.fold != Fold::Folded;
    let listed = if lists_notes {
        &shown.findings
    } else {
        &shown.findings[..problems]
    };
    ui.styled(&match (&shown.findings[..], listed) {
        ([], _) => Line::of(Tone::Good, "No findings"),
        (_, []) => Line::of(Tone::Good, "No problems"),
        _ => Line::of(Tone::Strong, "Findings"),
    });
    let notes = notebook::folded_notes(&shown.findings).filter(|_| !lists_notes);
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
    ui.hint(if shown.stages.is_empty() {
        "there are no stages here; `agentdbg timeline` lists the records"
    } else {
        "--seq N prints a step whole"
    });
}
