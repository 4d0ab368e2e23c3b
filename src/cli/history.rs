use anyhow::Result;
use owo_colors::Style;

use crate::cli::{App, Exit};
use crate::fabric;
use crate::fabric::links::Match;
use crate::query::address::{History, Revisions};
use crate::space::Revision;
use crate::term::Ui;
use crate::term::table::{Cell, Column, Table};
use crate::text::{human, listed};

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
    history: History,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let revisions = app.ask(&args.history)?;
    app.report(&revisions, |ui, revisions| match revisions {
        Revisions::Run(rows) => print(ui, rows, None, "WHAT"),
        Revisions::Journal(rows) => print(ui, rows, Some("OP"), "FROM"),
        Revisions::Fabric(rows) => print_fabric(ui, rows),
        Revisions::Matches(matches) => print_matches(ui, matches),
        Revisions::NoMatch => {}
    })?;
    Ok(Exit::no_if(matches!(revisions, Revisions::NoMatch)))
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

fn print_matches(ui: &mut Ui, matches: &[Match]) {
    let mut table = Table::new([
        Column::text("SEQ"),
        Column::text("UNTIL"),
        Column::text("SCOPE"),
        Column::text("LINKED ENTITY"),
    ]);
    for found in matches {
        let until = found.until_seq.map_or_else(|| Cell::dim("now"), Cell::of);
        table.row([
            Cell::of(found.seq),
            until,
            Cell::of(&found.scope),
            Cell::of(""),
        ]);
        for link in &found.links {
            let seqs = Vec::from_iter(link.seqs.iter().map(ToString::to_string));
            let path = Vec::from_iter(link.path.iter().map(ToString::to_string)).join("/");
            let space = link
                .space
                .as_ref()
                .map(|space| format!(" in {space}"))
                .unwrap_or_default();
            table.row([
                Cell::of(listed(&seqs)),
                Cell::of(""),
                Cell::of(&link.scope),
                Cell::of(format_args!("{}{space} at {path}", link.id)),
            ]);
        }
    }
    table.print(ui);
}
