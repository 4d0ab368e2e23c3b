use anyhow::Result;
use owo_colors::Style;

use super::{App, Exit};
use crate::analysis::patterns::{Example, Pattern};
use crate::index::SetbackKind;
use crate::query::params::Limit;
use crate::query::patterns::Patterns;
use crate::term::Ui;
use crate::term::table::{Cell, Column, Table};
use crate::text::{one_line, shell_quote};

const PATTERNS_AS_TEXT: Limit = Limit(20);
const TITLE_CHARS: usize = 100;

const EXAMPLES: &str = "\
Examples:
  agentdbg patterns --cwd .               What to tell the agent in this project's AGENTS.md
  agentdbg patterns --since 14d --agent codex";

/// Find the errors, denials and failing tests that keep coming back
///
/// They are ranked by the runs that they came up in. Paths, numbers and quoted names do not make an error
/// another one.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    patterns: Patterns,
}

pub fn run(app: &mut App, mut args: Args) -> Result<Exit> {
    if !app.globals.json {
        args.patterns.limit.get_or_insert(PATTERNS_AS_TEXT);
    }
    let patterns = app.ask(&args.patterns)?;
    app.report(&patterns, |ui, patterns| print(ui, patterns))?;
    Ok(Exit::Done)
}

fn print(ui: &mut Ui, patterns: &[Pattern]) {
    let is_judged = patterns.iter().any(|pattern| pattern.outcomes.is_some());
    let by_outcome = ["IN FAILED", "IN PASSED"]
        .map(Column::number)
        .into_iter()
        .filter(|_| is_judged);
    let mut table = Table::new(by_outcome.chain([
        Column::number("RUNS"),
        Column::number("TIMES").optional(1),
        Column::text("KIND"),
        Column::text("WHAT").cut_to(40),
        Column::text("EXAMPLE").optional(2),
    ]));
    for pattern in patterns {
        let colour = match pattern.kind {
            SetbackKind::Error | SetbackKind::Test => Style::new().red(),
            SetbackKind::Denial => Style::new().yellow(),
        };
        let shares = pattern
            .outcomes
            .into_iter()
            .flat_map(|it| [(it.failed, it.all_failed), (it.passed, it.all_passed)]);
        table.row(
            shares
                .map(|(part, all)| Cell::of(format!("{part}/{all}")))
                .chain([
                    Cell::of(pattern.runs),
                    Cell::of(pattern.count),
                    Cell::styled(<&str>::from(pattern.kind), colour),
                    Cell::of(one_line(&pattern.title, TITLE_CHARS)),
                    Cell::dim(example(pattern).map(arguments).unwrap_or_default()),
                ]),
        );
    }
    table.print(ui);
    if let Some(example) = patterns.iter().find_map(example) {
        ui.hint(format_args!(
            "`agentdbg show {}` opens the first; --json has more",
            arguments(example)
        ));
    }
}

/// The latest in a main agent if there is one, since that is shorter to name.
fn example(pattern: &Pattern) -> Option<&Example> {
    pattern.examples.iter().min_by_key(|it| !it.scope.is_main())
}

/// What `show` takes to open it.
fn arguments(
    Example {
        run, scope, seq, ..
    }: &Example,
) -> String {
    match scope.agent_id() {
        None => format!("{run} --seq {seq}"),
        Some(id) => format!("{run} --seq {seq} --scope {}", shell_quote(id)),
    }
}
