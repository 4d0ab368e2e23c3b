use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::analysis::checkout::{Mirror, Snapshots};
use crate::analysis::workspace::Point;
use crate::cli::{App, Exit};
use crate::git::short;
use crate::model::{Evidence, Scope, Seq};
use crate::query::params::{RepoArgs, RunArgs};
use crate::term::Ui;
use crate::term::styled::{Line, Tone};
use crate::text::{listed, plural};

const EXAMPLES: &str = "\
Examples:
  agentdbg checkout last /tmp/then --seq 40
  agentdbg checkout run.jsonl /tmp/end --repo ~/src/app";

/// Write a copy of the workspace as of any step into a new folder
///
/// The copy is made from evidence: the commit that the run stood on, and the changes that it recorded. Your own
/// files are left alone. Files that are not known are left out and listed, and then the exit code is 1.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// A new or empty folder
    dir: PathBuf,
    /// After this seq [default: the last]
    #[arg(long, value_name = "N")]
    seq: Option<Seq>,
    /// Exit with 0 even if some files are not known
    #[arg(long)]
    partial: bool,
    #[command(flatten)]
    repo: RepoArgs,
}

#[derive(Serialize)]
struct Report {
    base: Option<String>,
    scope: Scope,
    seq: Seq,
    files: Vec<Written>,
    unknown: Vec<Unknown>,
    /// What the run changed outside the workspace.
    outside: Vec<String>,
}

#[derive(Serialize)]
struct Written {
    path: String,
    evidence: Evidence,
}

#[derive(Serialize)]
struct Unknown {
    path: String,
    reason: String,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let run = app.library.run(&args.run.run)?;
    let thread = args.run.thread(&run)?;
    args.seq.map(|seq| thread.ensure_has(seq)).transpose()?;
    let dir = args.dir.display();
    let is_free = !args.dir.exists() || args.dir.read_dir().is_ok_and(|mut it| it.next().is_none());
    ensure!(is_free, "{dir} is not an empty folder; name a new one");

    let workspace = args.repo.workspace(&run)?;
    let snapshots = Snapshots::of(&workspace)?;
    let point = args
        .seq
        .map_or(Point::End, |seq| Point::after(thread.position(seq)));
    let mut snapshot = snapshots.at(point, false)?;
    std::fs::create_dir_all(&args.dir).with_context(|| format!("cannot make {dir}"))?;
    Mirror::new(&args.dir, workspace.repo()).hold(&mut snapshot)?;

    let (submodules, files): (Vec<_>, Vec<_>) =
        (snapshot.files.into_iter()).partition(|(_, file)| file.is_submodule());
    let reason = "it is a submodule, whose files are in another repository";
    snapshot.unknown.extend(
        submodules
            .into_iter()
            .map(|(path, _)| (path, reason.to_owned())),
    );
    let report = Report {
        base: workspace.base(point).map(|commit| commit.id.clone()),
        scope: thread.scope.clone(),
        seq: args.seq.unwrap_or(thread.head),
        files: files
            .into_iter()
            .map(|(path, file)| Written {
                path,
                evidence: file.evidence,
            })
            .collect(),
        unknown: snapshot
            .unknown
            .into_iter()
            .map(|(path, reason)| Unknown { path, reason })
            .collect(),
        outside: snapshots.outside,
    };
    if workspace.is_guessed(point) {
        app.ui.hint("the commit is a guess, from the time and from what the run read; --base REV names another");
    }
    app.report(&report, |ui, report| print(ui, report, &dir.to_string()))?;
    Ok(Exit::no_if(!report.unknown.is_empty() && !args.partial))
}

fn print(ui: &mut Ui, report: &Report, dir: &str) {
    let (count, place) = (
        plural(report.files.len(), "file"),
        report.scope.place(report.seq),
    );
    let source = match &report.base {
        Some(base) => format!("commit {} and the run's records", short(base)),
        None => "the run's records alone".to_owned(),
    };
    ui.styled(&Line::of(
        Tone::Plain,
        format!("Copied {count} into {dir} as of {place}, from {source}."),
    ));
    let inferred = report
        .files
        .iter()
        .filter(|it| it.evidence == Evidence::Inferred)
        .count();
    if inferred > 0 {
        let note = format!("{inferred} of them may have had changes that were not recorded.");
        ui.styled(&Line::of(Tone::Dim, note));
    }
    if !report.outside.is_empty() {
        ui.styled(&Line::of(
            Tone::Dim,
            format!(
                "Not copied, as outside the workspace: {}",
                listed(&report.outside)
            ),
        ));
    }
    if !report.unknown.is_empty() {
        ui.styled(&Line::of(Tone::Warn, "Not known, and left out:"));
    }
    for Unknown { path, reason } in &report.unknown {
        ui.styled(
            &Line::of(Tone::Strong, format!("  {path}  "))
                .margin()
                .and(Tone::Plain, reason),
        );
    }
    if report.base.is_none() {
        ui.hint("with --repo DIR the copy also has the files that the run never read");
    }
}
