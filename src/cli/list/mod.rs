mod contents;

use anyhow::{Result, ensure};
use owo_colors::Style;

use super::args::{FilterArgs, Limit};
use super::{App, Exit, complete};
use crate::analysis::list::{self, Filter, Sort};
use crate::index::{Summary, SyncState};
use crate::model::{Status, Time};
use crate::space::stored;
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
    #[arg(add = complete::spaces())]
    space: Option<String>,
    /// List the journals
    #[arg(long, conflicts_with = "space")]
    spaces: bool,
    /// The order of the runs
    #[arg(
        long,
        value_name = "KEY",
        default_value = "updated",
        conflicts_with = "space"
    )]
    sort: Sort,
    /// Turn the order round
    #[arg(long, conflicts_with = "space")]
    reverse: bool,
    /// At most this many rows; -1 for all [default: 20 runs on a terminal, else all]
    #[arg(short = 'n', long, value_name = "N", allow_negative_numbers = true)]
    limit: Option<Limit>,
    /// Leave out this many rows first
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: usize,
    #[command(flatten)]
    filter: FilterArgs,
    /// Only runs with this text in their title
    #[arg(long, value_name = "TEXT", conflicts_with = "space")]
    title: Option<String>,
    /// Also runs that their provider has deleted
    #[arg(long, conflicts_with = "space")]
    all: bool,
    #[command(flatten)]
    contents: contents::ContentsArgs,
}

pub fn run(app: &mut App, args: Args) -> Result<Exit> {
    if let Some(space) = &args.space {
        ensure!(
            args.filter.is_empty(),
            "filters choose among runs, so they do not go with a SPACE"
        );
        return contents::list_contents(
            app,
            space,
            &args.contents,
            args.offset,
            args.limit.unwrap_or(Limit::ALL),
        );
    }
    if args.spaces {
        app.report(&app.store()?.journals()?, |ui, journals| {
            print_journals(ui, journals)
        })?;
        return Ok(Exit::Done);
    }

    let filter = Filter {
        text: args.title,
        include_deleted: args.all,
        ..args.filter.resolve()?
    };
    let Limit(limit) = args
        .limit
        .unwrap_or(if app.ui.is_terminal() && !app.globals.json {
            ROWS_ON_A_TERMINAL
        } else {
            Limit::ALL
        });
    let end = args.offset.saturating_add(limit);
    let is_store_order = args.sort == Sort::Updated && !args.reverse;
    let needed = if is_store_order {
        end.saturating_add(1)
    } else {
        usize::MAX
    };
    let mut runs: Vec<_> = app.read_fresh(|store| filter.runs(store).take(needed).collect())?;
    let store = app.store()?;
    list::sort(&mut runs, args.sort);
    if args.reverse {
        runs.reverse();
    }
    if runs.len() > end {
        app.ui.hint(format_args!(
            "there are more runs: --offset {end} shows the next, and --limit -1 all"
        ));
    } else if runs.is_empty() {
        app.ui.hint(if store.run_count()? == 0 {
            "the store has no runs yet; run `agentdbg load`"
        } else {
            "no run matches"
        });
    }
    let mut rows: Vec<Summary> = runs
        .into_iter()
        .take(end)
        .skip(args.offset)
        .map(|run| run.summary)
        .collect();
    if app.globals.json {
        let add = |row| stored::add_other_views(&store, row);
        store.read_together(|| rows.iter_mut().try_for_each(add))?;
    }
    app.report(&rows, |ui, rows| print_runs(ui, rows))?;
    Ok(Exit::Done)
}

fn print_runs(ui: &mut Ui, runs: &[Summary]) {
    let mut table = Table::new([
        Column::text("ID"),
        Column::text("AGENT").cut_to(6),
        Column::text("TITLE").cut_to(16),
        Column::text("STATUS").optional(2),
        Column::text("SYNC").optional(1),
        Column::number("IDLE"),
        Column::text("WORKTREE").cut_to(8).keeping_end().optional(3),
        Column::number("CALLS"),
        Column::number("FAILED"),
        Column::number("TOKENS"),
        Column::text("FINDINGS").cut_to(8),
    ]);
    let now = Time::now();
    let alarm = |is_bad: bool| {
        if is_bad {
            Style::new().red()
        } else {
            Style::new()
        }
    };
    let dim_if = |is_usual: bool| {
        if is_usual {
            Style::new().dimmed()
        } else {
            Style::new()
        }
    };
    for run in runs {
        table.row([
            Cell::styled(&run.id, Style::new().yellow()),
            Cell::of(&run.agent),
            Cell::recorded(
                run.title
                    .as_deref()
                    .map(|title| crate::text::one_line(title, 72)),
            ),
            Cell::styled(run.status.name(), dim_if(run.status == Status::Unknown)),
            Cell::styled(run.sync.name(), dim_if(run.sync == SyncState::Complete)),
            Cell::recorded(run.updated_at.map(|updated| human::idle(updated, now))),
            Cell::recorded(
                run.cwd
                    .as_deref()
                    .map(|cwd| crate::text::safe::cut_start(cwd, 32)),
            ),
            Cell::of(run.tool_calls),
            run.failed_tool_calls.map_or_else(
                || Cell::dim("-"),
                |failed| Cell::styled(failed, alarm(failed > 0)),
            ),
            Cell::recorded(run.tokens.map(|tokens| human::count(tokens.total()))),
            Cell::styled(run.findings.join(" "), alarm(true)),
        ]);
    }
    table.print(ui);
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
