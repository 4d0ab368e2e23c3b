mod matches;

use std::path::PathBuf;

use anyhow::Result;
use owo_colors::Style;

use crate::cli::args::Limit;
use crate::cli::args::address::{PathArgs, ScopeArg, SpaceArgs, advise};
use crate::cli::{App, Exit, complete};
use crate::fabric;
use crate::space::{Revision, Space};
use crate::term::Ui;
use crate::term::table::{Cell, Column, Table};
use crate::text::human;

const FABRIC_LIMIT: Limit = Limit(200);

const EXAMPLES: &str = "\
Examples:
  agentdbg history last file:src/todo.js     Every read and change of a file
  agentdbg history catalog run:3f9a1c20b7de  Each load that changed a run
  agentdbg history space.sqlite of:fid1:abc --match value.json --all-scopes --follow-links
                                             Where and when it had this value";

/// List the revisions of an entity, oldest first
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    space: SpaceArgs,
    /// Its id, as `agentdbg list SPACE` shows it; in a run, a file's path will do
    #[arg(add = complete::entities())]
    entity: String,
    #[command(flatten)]
    scope: ScopeArg,
    /// At most this many revisions; -1 for all [default: all, but 200 of a Fabric space]
    #[arg(short = 'n', long, value_name = "N", allow_negative_numbers = true)]
    limit: Option<Limit>,
    /// Only the revisions that left the JSON value in this file (- for standard input); exit with 1 if none did
    #[arg(long = "match", value_name = "FILE")]
    wanted: Option<PathBuf>,
    #[command(flatten)]
    pub(super) path: PathArgs,
    /// Look for the value in every scope
    #[arg(long, requires = "wanted", conflicts_with = "scope")]
    pub(super) all_scopes: bool,
    /// FILE holds what the links lead to, and each linked entity is matched on its own
    #[arg(long, requires = "wanted", help_heading = "Fabric")]
    pub(super) follow_links: bool,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let selects = args.path.doc || !args.path.segments().is_empty();
    anyhow::ensure!(
        args.wanted.is_some() || !selects,
        "a path selects what --match compares, so it needs --match FILE"
    );
    let space = args.space.open(app)?;
    let address = space.address(&args.entity, args.scope.scope.as_deref())?;
    let limit = args.limit.unwrap_or(Limit::ALL);
    if let Some(file) = &args.wanted {
        return matches::run(app, &space, &address, file, args, limit);
    }
    let count = match &space {
        Space::Run(run) => {
            let (rows, count) = run.history(&address, limit.0)?;
            limit.mention(count, "revisions", &mut app.ui);
            app.report(&rows, |ui, rows| print(ui, rows, None, "WHAT"))?;
            count
        }
        Space::Journal(journal) => {
            let mut rows = journal.history(&address)?;
            let count = rows.len();
            limit.apply(&mut rows, "revisions", &mut app.ui);
            app.report(&rows, |ui, rows| print(ui, rows, Some("OP"), "FROM"))?;
            count
        }
        Space::Fabric { file, branch } => {
            let mut rows = file.history(address.in_fabric(branch))?;
            let count = rows.len();
            args.limit
                .unwrap_or(FABRIC_LIMIT)
                .apply(&mut rows, "revisions", &mut app.ui);
            app.report(&rows, |ui, rows| print_fabric(ui, rows))?;
            count
        }
    };
    advise(app, &space, &address, count > 0)?;
    Ok(Exit::Done)
}

fn seq_cell(seq: impl std::fmt::Display) -> Cell {
    Cell::styled(seq, Style::new().yellow())
}

fn print(
    ui: &mut Ui,
    rows: &[Revision],
    op_title: Option<&'static str>,
    summary_title: &'static str,
) {
    let columns = [Column::number("SEQ"), Column::text("TIME").optional(1)].into_iter();
    let mut table = Table::new(
        columns
            .chain(op_title.map(Column::text))
            .chain([Column::text(summary_title).cut_to(20)]),
    );
    for row in rows {
        let cells = [
            seq_cell(row.seq),
            Cell::recorded(row.created_at.map(human::local_time)),
        ]
        .into_iter();
        table.row(
            cells
                .chain(op_title.map(|_| Cell::of(row.op)))
                .chain([Cell::of(&row.summary)]),
        );
    }
    table.print(ui);
}

fn print_fabric(ui: &mut Ui, rows: &[fabric::Revision]) {
    let mut table = Table::new([
        Column::number("SEQ"),
        Column::text("TIME"),
        Column::text("OP"),
        Column::text("SESSION").cut_to(12).keeping_end(),
    ]);
    for row in rows {
        table.row([
            seq_cell(row.seq),
            Cell::recorded(row.created_at.as_ref()),
            Cell::of(&row.op),
            Cell::recorded(row.session.as_ref()),
        ]);
    }
    table.print(ui);
}
