mod contents;
mod runs;

use anyhow::{Result, ensure};

use super::{App, Exit};
use crate::query::list::List;
use crate::query::params::Limit;
use crate::store::JournalInfo;
use crate::term::Ui;
use crate::term::table::{Cell, Column, Table};
use crate::text::human;

const ROWS_ON_A_TERMINAL: Limit = Limit(20);

const EXAMPLES: &str = "\
Examples:
  agentdbg list                            The newest runs
  agentdbg list --cwd . --since yesterday  What ran in this project lately
  agentdbg list --finding loop --sort tokens
  agentdbg list last                       The entities of the newest run
  agentdbg list last --scopes              Its subagents
  agentdbg list --spaces                   The journals";

/// List the runs, or what one space holds
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A run, journal, trace file or Fabric space, to list its entities
    space: Option<String>,
    /// List the journals
    #[arg(long, conflicts_with = "space")]
    spaces: bool,
    #[command(flatten)]
    list: List,
    #[command(flatten)]
    contents: contents::ContentsArgs,
}

pub fn run(app: &mut App, mut args: Args) -> Result<Exit> {
    if let Some(space) = &args.space {
        ensure!(
            args.list.filter.is_empty(),
            "filters choose among runs, so they do not go with a SPACE"
        );
        return contents::run(app, space, &args.contents, &args.list);
    }
    if args.spaces {
        app.report(&app.library.store()?.journals()?, |ui, journals| {
            print_journals(ui, journals)
        })?;
        return Ok(Exit::Done);
    }
    if app.is_read_on_a_terminal() {
        args.list.limit.get_or_insert(ROWS_ON_A_TERMINAL);
    }
    let with_notes = args.list.filter.finding.is_some();
    let runs = app.ask(&args.list)?;
    app.report(&runs, |ui, runs| runs::print(ui, runs, with_notes))?;
    Ok(Exit::Done)
}

fn print_journals(ui: &mut Ui, journals: &[JournalInfo]) {
    if journals.is_empty() {
        return ui.hint(
            "there are no journals yet; `agentdbg load FILE --space NAME --entity ID` starts one",
        );
    }
    let mut table = Table::new([
        Column::text("SPACE").cut_to(16),
        Column::number("ENTITIES"),
        Column::number("SEQ"),
        Column::text("UPDATED"),
    ]);
    for journal in journals {
        table.row([
            Cell::of(&journal.name),
            Cell::of(journal.entities),
            Cell::of(journal.head_seq),
            Cell::recorded(journal.updated_at.map(human::local_time)),
        ]);
    }
    table.print(ui);
}
