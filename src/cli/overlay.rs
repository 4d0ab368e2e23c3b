use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::cli::args::address::{self, SpaceArgs};
use crate::cli::{App, Exit, complete};
use crate::fabric::scope::{self, Kind};
use crate::space::{Space, json};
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
    space: SpaceArgs,
    /// Its id, as `agentdbg list SPACE` shows it; in a run, a file's path will do
    #[arg(add = complete::entities())]
    entity: String,
}

#[derive(Serialize)]
struct Overlay {
    id: String,
    variants: Vec<Variant>,
    overridden: bool,
    divergent: bool,
}

#[derive(Serialize)]
struct Variant {
    scope: String,
    #[serde(flatten)]
    owner: scope::Scope,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Value>,
    summary: String,
    revisions: usize,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let space = args.space.open(app)?;
    let id = space.entity(&args.entity);
    let count = if let Space::Fabric { file, branch } = &space {
        let overlay = file.overlay(branch, &id)?;
        let rows = overlay
            .variants
            .iter()
            .map(|it| (&*it.scope, it.revisions.to_string(), &*it.summary));
        app.report(&overlay, |ui, _| print(ui, rows, overlay.divergent))?;
        overlay.variants.len()
    } else {
        let overlay = of_plain(&space, &id)?;
        let rows = overlay
            .variants
            .iter()
            .map(|it| (&*it.scope, it.revisions.to_string(), &*it.summary));
        app.report(&overlay, |ui, _| print(ui, rows, overlay.divergent))?;
        overlay.variants.len()
    };
    if count == 0 {
        address::hint_near_matches(app, &space, &id)?;
    }
    Ok(Exit::Done)
}

fn of_plain(space: &Space, id: &str) -> Result<Overlay> {
    let mut variants: Vec<Variant> = Vec::new();
    for held in space.holdings(Some(id))? {
        let value = space
            .read(&held.address(), None)?
            .map(|reading| reading.value);
        let mut owner = scope::Scope::of(&held.scope);
        if held.scope.starts_with("agent:") {
            owner.kind = Kind::Agent;
        }
        let summary = value
            .as_ref()
            .map_or_else(|| "(absent)".to_owned(), json::summary);
        variants.push(Variant {
            scope: held.scope,
            owner,
            value,
            summary,
            revisions: held.revisions,
        });
    }
    let divergent = variants
        .windows(2)
        .any(|pair| pair[0].value != pair[1].value);
    Ok(Overlay {
        id: id.to_owned(),
        overridden: variants.len() > 1,
        variants,
        divergent,
    })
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
