use anyhow::Result;

use crate::analysis::provenance::Source;
use crate::cli::{App, Exit};
use crate::query::address::{Origin, Step, Traced};
use crate::space::resolve;
use crate::term::Ui;
use crate::term::table::{Cell, Column, Table};
use crate::text::{human, listed};

const EXAMPLES: &str = "\
Examples:
  agentdbg provenance last file:src/todo.js --seq 40 --path content
  agentdbg provenance space.sqlite of:fid1:abc    With every linked entity's scope and seq";

/// Say where a value came from, and how to get it again
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    origin: Origin,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let traced = app.ask(&args.origin)?;
    app.report(&traced, print)?;
    Ok(Exit::Done)
}

fn print(
    ui: &mut Ui,
    Traced {
        space,
        provenance: found,
        commands,
    }: &Traced,
) {
    let Some(seq) = found.seq else {
        return ui.line("(absent)");
    };
    let path = found
        .path
        .iter()
        .map(|segment| format!("/{segment}"))
        .collect::<String>();
    let missing = if found.path_exists {
        ""
    } else {
        " (nothing is at that path)"
    };
    ui.field(
        "Value",
        format_args!(
            "{}{path} in {space}, scope {}, seq {seq}{missing}",
            found.entity, found.scope
        ),
    );
    ui.fields("SHA-256", &found.sha256);
    ui.fields("Source", found.sources.iter().map(source_line));
    if let Some(producer) = &found.producer {
        let version = producer.agent.as_ref().map(|_| {
            producer
                .version
                .clone()
                .unwrap_or_else(|| format!("(version {})", human::NOT_RECORDED))
        });
        let session = producer
            .native_id
            .as_ref()
            .or(producer.session.as_ref())
            .map(|id| format!("in session {id}"));
        ui.field(
            "Written by",
            Vec::from_iter(
                [producer.agent.clone(), version, session]
                    .into_iter()
                    .flatten(),
            )
            .join(" "),
        );
    }
    ui.fields("Made by", &found.transformations);
    ui.fields("Original", &found.retrieval);
    ui.fields(
        "Unresolved",
        found.unresolved.iter().map(|link| {
            format!(
                "{} from {} ({})",
                link.id,
                link.from,
                <&str>::from(link.reason)
            )
        }),
    );
    if !found.links.is_empty() {
        let mut table = Table::new([
            Column::text("LINKED ENTITY"),
            Column::text("SCOPE"),
            Column::number("SEQ"),
            Column::text("SPACE"),
        ]);
        for link in &found.links {
            table.row([
                Cell::of(&link.id),
                Cell::of(&link.scope),
                Cell::of(link.seq),
                link.space
                    .as_ref()
                    .map_or_else(|| Cell::dim("this one"), Cell::of),
            ]);
        }
        ui.line("");
        table.print(ui);
    }
    ui.line("");
    for Step { gives, command } in commands {
        ui.line(owo_colors::OwoColorize::dimmed(&format_args!("# {gives}")));
        ui.line(crate::text::safe::line(command));
    }
}

fn source_line(source: &Source) -> String {
    let range = |&(first, last): &(u64, u64)| {
        if first == last {
            first.to_string()
        } else {
            format!("{first}-{last}")
        }
    };
    let lines = Vec::from_iter(source.lines.iter().map(range));
    let lines = if lines.is_empty() {
        String::new()
    } else {
        format!(", lines {}", listed(&lines))
    };
    format!(
        "{}{lines}{}",
        resolve::shown(&source.path),
        if source.gone {
            " (gone; the store has its bytes)"
        } else {
            ""
        }
    )
}
