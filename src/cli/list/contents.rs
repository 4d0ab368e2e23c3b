//! `list SPACE`: its entities, or its scopes.

use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;

use crate::cli::args::Limit;
use crate::cli::args::address::{FabricArgs, ScopeArg};
use crate::cli::{App, Exit};
use crate::model::{Scope, Seq, Usage};
use crate::run::Run;
use crate::space::{Holding, Space};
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

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct ScopeRow {
    scope: String,
    entities: usize,
    revisions: usize,
    last_seq: Seq,
    #[serde(flatten)]
    agent: Option<Agent>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Agent {
    name: Option<String>,
    task: Option<String>,
    /// The scope and seq of the call that started it.
    parent: Option<Scope>,
    start_seq: Option<Seq>,
    tool_calls: usize,
    tokens: Option<Usage>,
}

pub fn list_contents(
    app: &mut App,
    name: &str,
    args: &ContentsArgs,
    offset: usize,
    limit: Limit,
) -> Result<Exit> {
    let space = args.fabric.open(app, name)?;
    let mut holdings = space.holdings(None)?;
    if args.scopes {
        let mut rows = Vec::from_iter(scopes(&space, &holdings)?.into_iter().skip(offset));
        limit.apply(&mut rows, "scopes", &mut app.ui);
        app.report(&rows, |ui, rows| print_scopes(ui, rows))?;
        return Ok(Exit::Done);
    }
    if args.scope.scope.is_some() {
        let scope = space.scope(args.scope.scope.as_deref())?;
        holdings.retain(|held| held.scope == scope);
    }
    if holdings.is_empty() {
        app.ui
            .hint("there are no entities there; --scopes lists the scopes");
    }
    holdings.drain(..offset.min(holdings.len()));
    limit.apply(&mut holdings, "entities", &mut app.ui);
    app.report(&holdings, |ui, holdings| print_entities(ui, holdings))?;
    Ok(Exit::Done)
}

fn scopes(space: &Space, holdings: &[Holding]) -> Result<Vec<ScopeRow>> {
    let mut rows: IndexMap<&str, ScopeRow> = IndexMap::new();
    for held in holdings {
        let row = rows.entry(&held.scope).or_insert_with(|| ScopeRow {
            scope: held.scope.clone(),
            ..ScopeRow::default()
        });
        row.entities += 1;
        row.revisions += held.revisions;
        row.last_seq = row.last_seq.max(held.last_seq);
    }
    if let Space::Run(run) = space {
        for row in rows.values_mut() {
            row.agent = agent(run.whole()?, &row.scope);
        }
    }
    Ok(rows.into_values().collect())
}

fn agent(run: &Run, scope: &str) -> Option<Agent> {
    let thread = run.thread(&Scope::parse(scope)?)?;
    let start = thread.parent.and_then(|parent| {
        let thread = run.threads().get(parent.thread)?;
        Some((thread.scope.clone(), thread.steps.get(parent.step)?.seq))
    });
    let (parent, start_seq) = start.unzip();
    Some(Agent {
        name: thread.name.clone(),
        task: thread.task.clone(),
        parent,
        start_seq,
        tool_calls: thread.tools().count(),
        tokens: thread.usage(),
    })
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
