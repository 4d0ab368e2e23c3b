//! `list SPACE`: its entities, or its scopes.

use anyhow::Result;

use crate::cli::{App, Exit};
use crate::query::address::{Contents, Held, ScopeRow};
use crate::query::list::List;
use crate::query::params::{FabricArgs, Limit, ScopeArg};
use crate::space::Holding;
use crate::term::Ui;
use crate::term::table::{Cell, Column, Table};
use crate::text::{human, one_line};

#[derive(clap::Args)]
#[command(next_help_heading = "In one space")]
pub struct ContentsArgs {
    /// List the space's scopes: in a run, the main agent and its subagents
    #[arg(long, requires = "space", conflicts_with = "scope")]
    scopes: bool,
    #[command(flatten)]
    scope: ScopeArg,
    #[command(flatten)]
    fabric: FabricArgs,
}

pub fn run(app: &mut App, space: &str, args: &ContentsArgs, list: &List) -> Result<Exit> {
    let held = app.ask(&Contents {
        space,
        fabric: &args.fabric,
        wants_scopes: args.scopes,
        scope: &args.scope,
        offset: list.offset,
        limit: list.limit.unwrap_or(Limit::ALL),
    })?;
    app.report(&held, |ui, held| match held {
        Held::Entities(holdings) => print_entities(ui, holdings),
        Held::Scopes(rows) => print_scopes(ui, rows),
    })?;
    Ok(Exit::Done)
}

fn print_entities(ui: &mut Ui, holdings: &[Holding]) {
    let mut table = Table::new([
        Column::text("ENTITY").cut_to(32),
        Column::text("SCOPE").cut_to(16),
        Column::number("REVISIONS"),
        Column::number("LAST SEQ"),
        Column::text(""),
    ]);
    for held in holdings {
        let note = Cell::dim(if held.deleted { "deleted" } else { "" });
        table.row([
            Cell::of(&held.id),
            Cell::of(&held.scope),
            Cell::of(held.revisions),
            Cell::of(held.last_seq),
            note,
        ]);
    }
    table.print(ui);
}

fn print_scopes(ui: &mut Ui, rows: &[ScopeRow]) {
    let mut columns = vec![
        Column::text("SCOPE"),
        Column::number("ENTITIES"),
        Column::number("LAST SEQ"),
    ];
    if rows.iter().any(|row| row.agent.is_some()) {
        columns.extend([
            Column::number("STARTED AT"),
            Column::number("CALLS"),
            Column::number("TOKENS"),
            Column::text("TASK").cut_to(16),
        ]);
    }
    let mut table = Table::new(columns);
    for row in rows {
        let of_agent = row.agent.iter().flat_map(|agent| {
            [
                Cell::recorded(agent.start_seq),
                Cell::of(agent.tool_calls),
                Cell::recorded(agent.tokens.map(|tokens| human::count(tokens.total()))),
                Cell::recorded(agent.task.as_deref().map(|task| one_line(task, 100))),
            ]
        });
        table.row(
            [
                Cell::of(&row.scope),
                Cell::of(row.entities),
                Cell::of(row.last_seq),
            ]
            .into_iter()
            .chain(of_agent),
        );
    }
    table.print(ui);
}
