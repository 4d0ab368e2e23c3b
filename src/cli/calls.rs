use anyhow::Result;
use owo_colors::Style;

use crate::analysis::calls::{CallRow, FailedRow};
use crate::cli::{App, Exit};
use crate::query::calls::{Called, Calls};
use crate::term::Ui;
use crate::term::table::{Cell, Column, Table};
use crate::term::views::calls as view;
use crate::text::human;

const EXAMPLES: &str = "\
Examples:
  agentdbg calls last --sort growth -n 5   The calls at which the context grew most
  agentdbg calls last --sort cost -n 5     The dearest calls
  agentdbg calls last 7                    What the model was sent at call 7, and its answer
  agentdbg calls last --changes            What each call was sent that the one before was not
  agentdbg calls last --failed             The requests that failed; add a number to read one";

/// List the model calls, or show what one was sent
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    calls: Calls,
    /// Print long messages and tool definitions whole
    #[arg(long, requires = "number")]
    full: bool,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let called = app.ask(&args.calls)?;
    app.report(&called, |ui, called| {
        match called {
            Called::Rows(rows) => {
                print(ui, rows);
                ui.lines(view::misses(rows));
            }
            Called::Detail(detail) => ui.lines(view::detail(detail, args.full)),
            Called::FailedRows(rows) => print_failed(ui, rows),
            Called::FailedDetail(detail) => ui.lines(view::failure(detail, args.full)),
            Called::ChangesOfOne(changes) => ui.lines(view::changes(changes, args.full)),
            Called::ChangesOfEach(all) => {
                ui.lines(all.iter().flat_map(|it| view::changes(it, false)))
            }
        }
        if args.calls.number.is_some() && !args.full {
            ui.hint("--full prints every text whole");
        }
    })?;
    Ok(Exit::Done)
}

fn print(ui: &mut Ui, rows: &[CallRow]) {
    let mut table = Table::new([
        Column::number("CALL"),
        Column::number("SEQ"),
        Column::text("TIME").optional(4),
        Column::text("MODEL").cut_to(12).optional(1),
        Column::number("CONTEXT"),
        Column::number("GROWTH"),
        Column::number("CACHED"),
        Column::number("OUTPUT").optional(2),
        Column::number("COST"),
        Column::text("LARGEST ADDITION").cut_to(32),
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
            Cell::recorded(row.time.map(human::clock)),
            Cell::recorded(row.model.as_ref()),
            Cell::recorded(
                row.context
                    .map(|tokens| format!("{about}{}", human::exact(tokens))),
            ),
            Cell::recorded(row.growth.map(growth)),
            cached(row),
            Cell::recorded(row.tokens.map(|tokens| human::exact(tokens.output))),
            Cell::recorded(row.cost.map(|cost| format!("${cost:.4}"))),
            Cell::recorded(
                row.largest_addition
                    .as_ref()
                    .map(|it| format!("{} at seq {}: {}", human::bytes(it.bytes), it.seq, it.what)),
            ),
        ]);
    }
    table.print(ui);
}

fn print_failed(ui: &mut Ui, rows: &[FailedRow]) {
    let mut table = Table::new([
        Column::number("REQUEST"),
        Column::number("SEQ"),
        Column::text("TIME").optional(2),
        Column::number("AFTER CALL").optional(1),
        Column::number("STATUS"),
        Column::text("ERROR").cut_to(20),
    ]);
    for row in rows {
        table.row([
            Cell::of(row.number),
            Cell::styled(row.seq, Style::new().yellow()),
            Cell::recorded(row.time.map(human::clock)),
            Cell::of(row.after_call),
            Cell::recorded(row.status),
            Cell::of(&row.message),
        ]);
    }
    table.print(ui);
}

/// The share of the request that was read from the cache.
fn cached(row: &CallRow) -> Cell {
    let tokens = row.tokens.filter(|tokens| tokens.context() > 0);
    let percent =
        tokens.map(|tokens| (100.0 * tokens.cache_read as f64 / tokens.context() as f64).floor());
    match (percent, &row.cache_miss) {
        (Some(percent), Some(_)) => Cell::styled(format!("miss {percent}%"), Style::new().red()),
        (percent, _) => Cell::recorded(percent.map(|percent| format!("{percent}%"))),
    }
}
