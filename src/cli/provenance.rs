use anyhow::Result;
use serde::Serialize;

use crate::analysis::provenance::{Provenance, Source};
use crate::cli::{App, Exit};
use crate::model::Seq;
use crate::query::address::advise;
use crate::query::params::AddressArgs;
use crate::space::{SHARED, Space, resolve};
use crate::term::Ui;
use crate::term::table::{Cell, Column, Table};
use crate::text::{human, listed, pasteable};

const EXAMPLES: &str = "\
Examples:
  agentdbg provenance last file:src/todo.js --seq 40 --path content
  agentdbg provenance space.sqlite of:fid1:abc    With every linked entity's scope and seq";

/// Say where a value came from, and how to get it again
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    at: AddressArgs,
}

#[derive(Serialize)]
struct Report {
    /// A name for it that stays the same: never `last`.
    space: String,
    #[serde(flatten)]
    provenance: Provenance,
    commands: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    gives: &'static str,
    command: String,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    anyhow::ensure!(
        !args.at.path.doc,
        "provenance is that of a value; leave --doc out"
    );
    let (space, address) = args.at.open(app)?;
    let provenance = Provenance::of(&space, &address, args.at.seq, &args.at.path.segments())?;
    let name = match &space {
        Space::Fabric { file, .. } => std::path::absolute(file.path())?.display().to_string(),
        Space::Run(run) => app.lasting_name(&args.at.space.space, run.whole()?),
        Space::Journal(journal) => journal.name.clone(),
    };
    // A doubt or a link's target can change without a revision, so the seq that was asked for is kept.
    let seq = space
        .head(&address.scope)?
        .min(args.at.seq.unwrap_or(Seq::MAX));
    let commands = if provenance.exists {
        commands(app, &space, &name, &provenance, seq)?
    } else {
        Vec::new()
    };
    let report = Report {
        space: name,
        provenance,
        commands,
    };
    app.report(&report, print)?;
    advise(app, &space, &address, report.provenance.exists)?;
    Ok(Exit::Done)
}

fn commands(
    app: &App,
    space: &Space,
    name: &str,
    found: &Provenance,
    seq: Seq,
) -> Result<Vec<Step>> {
    let mut common = Vec::new();
    if found.scope != SHARED {
        common.push(format!("--scope={}", found.scope));
    }
    match space {
        Space::Fabric { branch, .. } => {
            common.extend((!branch.is_empty()).then(|| format!("--branch={branch}")))
        }
        _ if resolve::is_file(name) => common.extend(
            app.globals
                .input_format
                .map(|format| format!("--input-format={}", format.name)),
        ),
        _ => common.extend(app.options().store.iter().map(|store| {
            format!(
                "--store={}",
                std::path::absolute(store)
                    .as_ref()
                    .unwrap_or(store)
                    .display()
            )
        })),
    }
    let step = |gives, command: &str, operands: &[&str], flags: &[&str]| {
        let flags = flags
            .iter()
            .copied()
            .chain(common.iter().map(String::as_str));
        Step {
            gives,
            command: pasteable(
                &format!("agentdbg {command}"),
                operands,
                &Vec::from_iter(flags),
            ),
        }
    };
    let (seq, path) = (seq.to_string(), serde_json::to_string(&found.path)?);
    let mut flags = vec!["--seq", &seq, "--raw"];
    flags.extend(
        ["--path-json", &path]
            .into_iter()
            .filter(|_| !found.path.is_empty()),
    );
    flags.extend(
        ["--follow-links", "--full-depth"]
            .into_iter()
            .filter(|_| matches!(space, Space::Fabric { .. })),
    );
    let mut steps = vec![step(
        "the revisions",
        "history",
        &[name, &found.entity],
        &["--limit=-1"],
    )];
    steps.extend(
        found
            .sha256
            .is_some()
            .then(|| step("the value", "value-at", &[name, &found.entity], &flags)),
    );
    if let (Space::Run(_), Some(revision)) = (space, found.seq) {
        steps.push(step(
            "the last record behind it",
            "value-at",
            &[name, "raw"],
            &["--seq", &revision.to_string()],
        ));
        steps.push(step(
            "the source",
            "export",
            &[name],
            &["--format", "raw", "--seq", &seq],
        ));
    }
    Ok(steps)
}

fn print(
    ui: &mut Ui,
    Report {
        space,
        provenance: found,
        commands,
    }: &Report,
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
