use std::cmp::Reverse;

use anyhow::Result;
use owo_colors::Style;

use crate::analysis::calls::{self, CallDetail, CallRow, RequestChanges};
use crate::cli::args::Limit;
use crate::cli::args::run::RunArgs;
use crate::cli::{App, Exit};
use crate::term::Ui;
use crate::term::table::{Cell, Column, Table};
use crate::term::views::calls as view;
use crate::text::human;

const EXAMPLES: &str = "\
Examples:
  agentdbg calls last --sort growth -n 5   The calls at which the context grew most
  agentdbg calls last 7                    What the model was sent at call 7, and its answer
  agentdbg calls last --changes            What each call was sent that the one before was not";

/// List the model calls, or show what one was sent
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// The call's number, from 1
    #[arg(value_name = "N")]
    number: Option<usize>,
    /// Show what differs from the call before: messages, tools and the system prompt
    #[arg(long)]
    changes: bool,
    /// Print long messages and tool definitions whole
    #[arg(long, requires = "number")]
    full: bool,
    /// The order of the calls
    #[arg(
        long,
        value_name = "KEY",
        default_value = "number",
        conflicts_with = "number"
    )]
    sort: Sort,
    /// At most this many calls; -1 for all
    #[arg(
        short = 'n',
        long,
        value_name = "N",
        allow_negative_numbers = true,
        default_value = "-1"
    )]
    limit: Limit,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Sort {
    /// As they were made
    Number,
    /// The largest growth of the context first
    Growth,
    /// The largest context first
    Context,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let run = app.run(&args.run.run)?;
    let thread = args.run.thread(&run)?;
    if let Some(number) = args.number {
        if args.changes {
            for changes in RequestChanges::of(&run, thread, [number])? {
                app.report(&changes, |ui, changes| {
                    ui.lines(view::changes(changes, args.full))
                })?;
            }
        } else {
            app.report(&CallDetail::of(&run, thread, number)?, |ui, detail| {
                ui.lines(view::detail(detail, args.full))
            })?;
        }
        if !args.full && !app.globals.json {
            app.ui.hint("--full prints every text whole");
        }
        return Ok(Exit::Done);
    }
    let mut rows = calls::rows(&run, thread)?;
    match args.sort {
        Sort::Number => {}
        Sort::Growth => rows.sort_by_key(|row| Reverse(row.growth)),
        Sort::Context => rows.sort_by_key(|row| Reverse(row.context)),
    }
    if rows.is_empty() {
        app.ui.hint(format_args!(
            "no model calls are recorded in the scope `{}`",
            thread.scope
        ));
    }
    args.limit.apply(&mut rows, "calls", &mut app.ui);
    if args.changes {
        let all = RequestChanges::of(&run, thread, rows.iter().map(|row| row.number))?;
        app.report(&all, |ui, all| {
            ui.lines(all.iter().flat_map(|changes| view::changes(changes, false)))
        })?;
    } else {
        app.report(&rows, |ui, rows| print(ui, rows))?;
    }
    Ok(Exit::Done)
}

fn print(ui: &mut Ui, rows: &[CallRow]) {
    let mut table = Table::new([
        Column::number("CALL"),
        Column::number("SEQ"),
        Column::text("MODEL").cut_to(12).optional(1),
        Column::number("CONTEXT"),
        Column::number("GROWTH"),
        Column::number("OUTPUT"),
        Column::text("LARGEST ADDITION").cut_to(24),
    ]);
    for row in rows {
        let about = if row.estimated { "~" } else { "" };
        let growth = |tokens: i64| {
            format!(
                "{}{}",
                if tokens < 0 { '-' } else { '+' },
                human::exact(tokens.unsigned_abs())
            )
        };
        table.row([
            Cell::of(row.number),
            Cell::styled(row.seq, Style::new().yellow()),
            Cell::recorded(row.model.as_ref()),
            Cell::recorded(
                row.context
                    .map(|tokens| format!("{about}{}", human::exact(tokens))),
            ),
            Cell::recorded(row.growth.map(growth)),
            Cell::recorded(row.tokens.map(|tokens| human::exact(tokens.output))),
            Cell::recorded(
                row.largest_addition
                    .as_ref()
                    .map(|it| format!("{} at seq {}: {}", human::bytes(it.bytes), it.seq, it.what)),
            ),
        ]);
    }
    table.print(ui);
}
