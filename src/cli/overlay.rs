use anyhow::Result;

use crate::cli::{App, Exit};
use crate::query::address::{Overlaid, Overlay};
use crate::term::Ui;
use crate::term::table::{Cell, Column, Table};

const EXAMPLES: &str = "\
Examples:
  agentdbg overlay last context            What the main agent and each subagent held
  agentdbg overlay last file:src/todo.js   Each agent's last view of a file";

/// Show an entity's latest value in every scope that holds it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    overlay: Overlay,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let overlaid = app.ask(&args.overlay)?;
    app.report(&overlaid, |ui, overlaid| match overlaid {
        Overlaid::Plain {
            variants,
            divergent,
            ..
        } => {
            let rows = variants
                .iter()
                .map(|it| (&*it.scope, it.revisions.to_string(), &*it.summary));
            print(ui, rows, *divergent);
        }
        Overlaid::Fabric(overlay) => {
            let rows = overlay
                .variants
                .iter()
                .map(|it| (&*it.scope, it.revisions.to_string(), &*it.summary));
            print(ui, rows, overlay.divergent);
        }
    })?;
    Ok(Exit::Done)
}

fn print<'a>(
    ui: &mut Ui,
    rows: impl ExactSizeIterator<Item = (&'a str, String, &'a str)>,
    divergent: bool,
) {
    let count = rows.len();
    let mut table = Table::new([
        Column::text("SCOPE"),
        Column::number("REVISIONS"),
        Column::text("VALUE").cut_to(20),
    ]);
    rows.for_each(|(scope, revisions, summary)| {
        table.row([Cell::of(scope), Cell::of(revisions), Cell::of(summary)])
    });
    table.print(ui);
    if count > 1 {
        ui.line(if divergent {
            "The scopes differ."
        } else {
            "The scopes agree."
        });
    }
    if count > 0 {
        ui.hint("--json gives the values, and `value-at --scope KEY` one of them");
    }
}
