use anyhow::Result;
use owo_colors::Style;

use crate::analysis::calls::CallRow;
use crate::cli::{App, Exit};
use crate::query::calls::{Called, Calls};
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
    calls: Calls,
    /// Print long messages and tool definitions whole
    #[arg(long, requires = "number")]
    full: bool,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let called = app.ask(&args.calls)?;
    app.report(&called, |ui, called| {
        match called {
            Called::Rows(rows) => print(ui, rows),
            Called::Detail(detail) => ui.lines(view::detail(detail, args.full)),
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
