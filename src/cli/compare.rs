use anyhow::Result;

use crate::analysis::compare::{Basis, Change, ComparedStep, Comparison, FileChange};
use crate::analysis::measures::Measures;
use crate::analysis::notebook::CallStatus;
use crate::cli::{App, Exit};
use crate::query::compare::Compare;
use crate::query::params::Limit;
use crate::term::Ui;
use crate::term::styled::{Line, Tone};
use crate::term::table::{Cell, Column, Table};
use crate::term::views::{self, Extent};
use crate::text::{human, plural};

const CHANGES_AS_TEXT: Limit = Limit(40);
const DIFF_LINES: Extent = Extent::First(14);

const EXAMPLES: &str = "\
Examples:
  agentdbg compare good.jsonl bad.jsonl
  agentdbg compare last~1 last --exit-code";

/// Find where two runs part, and what differs after that
///
/// Ids, times, durations, temporary paths, the working folder and the order of parallel calls are not
/// differences.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    compare: Compare,
    /// Exit with 1 if the runs differ
    #[arg(long)]
    exit_code: bool,
}

pub fn run(app: &mut App, mut args: Args) -> Result<Exit> {
    if !app.globals.json {
        args.compare.limit.get_or_insert(CHANGES_AS_TEXT);
    }
    let comparison = app.ask(&args.compare)?;
    let extent = if args.compare.limit == Some(Limit::ALL) {
        Extent::All
    } else {
        DIFF_LINES
    };
    app.report(&comparison, |ui, comparison| print(ui, comparison, extent))?;
    Ok(Exit::no_if(args.exit_code && !comparison.same))
}

fn print(ui: &mut Ui, comparison: &Comparison, extent: Extent) {
    let basis = if comparison.by == Basis::Kind {
        ", by kind of step"
    } else {
        ""
    };
    let common = plural(comparison.common_steps, "step");
    match &comparison.first_divergence {
        None => ui.styled(&Line::of(
            Tone::Good,
            format!("The runs take the same {common}{basis}"),
        )),
        Some(first) => {
            ui.styled(&Line::of(
                Tone::Strong,
                format!("First divergence, after {common} in common{basis}"),
            ));
            for (name, place) in [("  A ", &first.a), ("  B ", &first.b)] {
                let line = place
                    .as_ref()
                    .map_or_else(|| Line::of(Tone::Dim, "has ended"), step);
                ui.styled(&line.after(&Line::of(Tone::Plain, name)));
            }
            ui.lines([
                Line::default(),
                Line::of(Tone::Strong, "Steps, from A to B"),
            ]);
            ui.lines(comparison.changes.iter().flat_map(|it| change(it, extent)));
        }
    }
    if !comparison.files.is_empty() {
        ui.lines([
            Line::default(),
            Line::of(Tone::Strong, "Files at the end, from A to B"),
        ]);
        ui.lines(comparison.files.iter().flat_map(|it| file(it, extent)));
    }
    ui.line("");
    print_measures(ui, comparison);
}

fn step(place: &ComparedStep) -> Line {
    let status = place.status.filter(|&status| status != CallStatus::Ok);
    Line::of(Tone::Seq, place.scope.place(place.seq))
        .and(Tone::Plain, format!("  {}  ", place.kind.label()))
        .margin()
        .and(Tone::Plain, &place.title)
        .and(
            status.map_or(Tone::Dim, views::status_tone),
            status
                .map(|status| format!("  {}", status.name()))
                .unwrap_or_default(),
        )
}

fn change(change: &Change, extent: Extent) -> Vec<Line> {
    let (first, second) = if change.a.is_some() && change.b.is_some() {
        ((Tone::Accent, "  ~ A "), (Tone::Accent, "    B "))
    } else {
        ((Tone::Bad, "  - A "), (Tone::Good, "  + B "))
    };
    let sides = [(first, &change.a), (second, &change.b)].into_iter();
    let mut lines = Vec::from_iter(sides.filter_map(|((tone, mark), place)| {
        Some(step(place.as_ref()?).after(&Line::of(tone, mark)))
    }));
    for (name, diff) in [("arguments", &change.arguments), ("result", &change.result)] {
        let Some(diff) = diff else { continue };
        lines.push(Line::of(Tone::Dim, format!("      {name}:")));
        lines.extend(views::indented(
            &Line::of(Tone::Plain, "      "),
            views::diff(diff, extent),
        ));
    }
    lines
}

fn file(file: &FileChange, extent: Extent) -> Vec<Line> {
    let who = match (file.changed_in_a, file.changed_in_b) {
        (true, true) => "changed by both",
        (true, false) => "changed only by A",
        (false, _) => "changed only by B",
    };
    let diff = file
        .diff
        .iter()
        .flat_map(|diff| views::diff(diff, extent))
        .collect();
    [
        vec![Line::of(Tone::Plain, format!("  {}", file.path)).and(Tone::Dim, format!("  {who}"))],
        views::indented(&Line::of(Tone::Plain, "      "), diff),
    ]
    .concat()
}

fn print_measures(ui: &mut Ui, Comparison { a, b, .. }: &Comparison) {
    let mut table = Table::new([
        Column::text(""),
        Column::number("A"),
        Column::number("B"),
        Column::number("CHANGE"),
    ]);
    table.row([Cell::of("Run"), Cell::of(&a.run), Cell::of(&b.run)]);
    let both = [&a.measures, &b.measures];
    table.row(
        [Cell::of("Last tests")]
            .into_iter()
            .chain(both.map(|it| Cell::recorded(it.tests.map(|status| status.name())))),
    );
    let mut row = |name: &str, of: fn(&Measures) -> Option<f64>, shown: fn(f64) -> String| {
        let [before, after] = both.map(of);
        let change = before
            .zip(after)
            .filter(|(before, after)| *before > 0.0 && (after / before - 1.0).abs() > 0.005);
        let change =
            change.map(|(before, after)| format!("{:+.0}%", (after / before - 1.0) * 100.0));
        table.row([
            Cell::of(name),
            Cell::recorded(before.map(shown)),
            Cell::recorded(after.map(shown)),
            Cell::of(change.unwrap_or_default()),
        ]);
    };
    let count = |count: f64| human::exact(count as u64);
    row("Tool calls", |it| Some(it.tool_calls as f64), count);
    row(
        "Failed",
        |it| it.failed_tool_calls.map(|it| it as f64),
        count,
    );
    row("Tokens", |it| it.tokens.map(|it| it as f64), count);
    row("Cost", |it| it.cost, human::dollars);
    row(
        "Elapsed",
        |it| it.duration_ms.map(|it| it as f64),
        |ms| human::duration(ms as u64),
    );
    table.print(ui);
}
