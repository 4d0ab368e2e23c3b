use anyhow::Result;
use owo_colors::OwoColorize;
use serde_json::Value;

use crate::cli::{App, Exit};
use crate::query::address::{Diff, Difference, SpaceDiff};
use crate::space::json;
use crate::term::table::{Cell, Column, Table};
use crate::term::{self, Ui};
use crate::text::{listed, safe};

const EXAMPLES: &str = "\
Examples:
  agentdbg diff last file:src/todo.js --from 40   How a file changed since seq 40
  agentdbg diff last context --from 50 --to 60    What entered or left the context
  agentdbg diff last --from 40                    Everything that changed since

To set two runs side by side, use `agentdbg compare`.";

/// Show what changed between two seqs, in one entity or in all
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    diff: Diff,
    /// Exit with 1 if anything changed
    #[arg(long)]
    exit_code: bool,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let difference = app.ask(&args.diff)?;
    app.report(&difference, |ui, difference| match difference {
        Difference::Entity(diff) => {
            for change in &diff.changes {
                print_change(
                    ui,
                    &change.path,
                    change.before.as_ref(),
                    change.after.as_ref(),
                );
            }
        }
        Difference::Fabric(diff) => {
            for change in &diff.changes {
                let [before, after] = [&change.before, &change.after]
                    .map(|side| side.as_ref().map(|value| value.to_json()));
                print_change(ui, &change.path, before.as_ref(), after.as_ref());
            }
        }
        Difference::Space(diff) => print_entities(ui, diff),
    })?;
    Ok(Exit::no_if(args.exit_code && !difference.is_empty()))
}

fn print_entities(ui: &mut Ui, diff: &SpaceDiff) {
    let mut table = Table::new([
        Column::text("CHANGE"),
        Column::text("ENTITY").cut_to(24),
        Column::text("SEQS").cut_to(10),
    ]);
    for entity in &diff.entities {
        let seqs = Vec::from_iter(entity.seqs.iter().map(ToString::to_string));
        table.row([
            Cell::of(entity.kind),
            Cell::of(&entity.id),
            Cell::of(listed(&seqs)),
        ]);
    }
    table.print(ui);
    for entity in &diff.entities {
        if let Some(change) = &entity.content {
            ui.line("");
            print_change(
                ui,
                &entity.id,
                change.before.as_ref(),
                change.after.as_ref(),
            );
        }
    }
}

fn print_change(ui: &mut Ui, path: &str, before: Option<&Value>, after: Option<&Value>) {
    let kind = json::change_kind(before.is_some(), after.is_some());
    let name = if path.is_empty() { "the value" } else { path };
    ui.line(format_args!("{} {kind}", safe::line(name).bold()));
    let is_text = |side: Option<&Value>| {
        side.and_then(Value::as_str)
            .is_some_and(|text| text.contains('\n'))
    };
    let as_text = is_text(before) || is_text(after);
    let [old, new] = [before, after].map(|side| match side {
        None => String::new(),
        Some(Value::String(text)) if as_text => text.clone(),
        Some(value) => format!("{value:#}\n"),
    });
    term::diff::print(
        ui,
        "  ",
        &old,
        &new,
        as_text && before.is_some_and(Value::is_string) && after.is_some_and(Value::is_string),
    );
}
