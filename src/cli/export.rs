use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::output::{self, Existing};
use super::{App, Exit};
use crate::analysis::stats;
use crate::analysis::timeline::Filter;
use crate::export::otlp::{self, Collector};
use crate::export::{Exporter, Format, Privacy, Selection, Transcript, patch};
use crate::model::Seq;
use crate::query::params::{EventFilter, RepoArgs, RunFilter};
use crate::run::Run;
use crate::text::{plural, safe};
use crate::web::page;

const EXAMPLES: &str = "\
Examples:
  agentdbg export last --format md
  agentdbg export last -o run.html                    The format follows the extension
  agentdbg export last --from 40 --to 60 -o part.jsonl
  agentdbg export last --format patch | git apply
  agentdbg export last --format raw --seq 40          The source as it was then
  agentdbg export --all -o fleet.jsonl
  agentdbg export --since today --endpoint http://localhost:4318";

/// Write runs in another format, with secrets redacted
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The runs or trace files
    #[arg(value_name = "RUN")]
    runs: Vec<String>,
    /// Every run in the store
    #[arg(long, conflicts_with = "runs")]
    all: bool,
    /// What to write [default: by the extension of -o, else json]
    #[arg(long, value_name = "FORMAT")]
    format: Option<Format>,
    /// Write to this file, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Send spans to this OTLP/HTTP collector, with the headers in OTEL_EXPORTER_OTLP_HEADERS
    #[arg(long, value_name = "URL", conflicts_with = "output")]
    endpoint: Option<String>,
    /// Only this agent's part, whose seqs are then the ones meant
    #[arg(long, value_name = "KEY")]
    scope: Option<String>,
    /// The run as it was at this seq
    #[arg(long, value_name = "N")]
    seq: Option<Seq>,
    /// Keep secrets, home folders and images as they were recorded
    #[arg(long)]
    no_redact: bool,
    /// Keep images, which redaction cannot look into
    #[arg(long)]
    images: bool,
    #[command(flatten)]
    repo: RepoArgs,
    #[command(flatten)]
    events: EventFilter,
    #[command(flatten)]
    filter: RunFilter,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let format = args.format()?;
    let is_fleet = args.all || !args.filter.is_empty();
    ensure!(
        is_fleet || !args.runs.is_empty(),
        "name a run, such as `last`, or choose runs with --all or a filter"
    );
    ensure!(
        !is_fleet || args.runs.is_empty(),
        "filters choose among all runs, so they do not go with a RUN"
    );
    ensure!(
        !format.holds_one_run() || args.runs.len() == 1,
        "this format holds one run; name exactly one"
    );
    ensure!(
        matches!(format, Format::Patch | Format::Html) || !args.names_repo(),
        "only --format patch and --format html use a repository"
    );
    let mut privacy = app.privacy(args.no_redact, args.images)?;
    if let Some(endpoint) = &args.endpoint {
        send(app, args, endpoint, &mut privacy)?;
    } else if let Some(path) = &args.output {
        output::write_file(&app.library, path, Existing::Replace, |out| {
            write(app, args, format, &mut privacy, out)
        })?;
    } else {
        // Held back until it is whole, since a command that fails prints nothing.
        let mut spool = std::io::BufWriter::new(tempfile::spooled_tempfile(8 << 20));
        write(app, args, format, &mut privacy, &mut spool)?;
        let mut spool = spool.into_inner()?;
        std::io::Seek::rewind(&mut spool)?;
        let mut out = app.ui.unbuffered();
        std::io::copy(&mut spool, &mut out)?;
        out.flush()?;
    }
    match privacy.report() {
        _ if format == Format::Raw && !args.no_redact => app
            .ui
            .warn("a raw export is not redacted; it may hold secrets"),
        Some(report) if format != Format::Patch => app.ui.note(report),
        _ => {}
    }
    Ok(Exit::Done)
}

impl Args {
    fn names_repo(&self) -> bool {
        self.repo.repo.is_some() || self.repo.base.is_some()
    }

    fn format(&self) -> Result<Format> {
        Ok(match (self.format, &self.endpoint, &self.output) {
            (None | Some(Format::Otlp), Some(_), _) => Format::Otlp,
            (_, Some(_), _) => bail!("--endpoint sends OTLP, so it goes with no other --format"),
            (Some(format), ..) => format,
            (None, _, Some(path)) => Format::of_file(path).with_context(|| {
                format!(
                    "the name {} does not tell a format; choose one with --format",
                    path.display()
                )
            })?,
            (None, _, None) => Format::Json,
        })
    }

    /// The run as of `--seq`, and the part of it that was asked for.
    fn narrow(&self, mut run: Arc<Run>) -> Result<(Arc<Run>, Selection)> {
        if let Some(seq) = self.seq {
            run = run
                .as_of(run.thread_named(self.scope.as_deref())?, seq)?
                .into();
        }
        let only = self
            .scope
            .as_deref()
            .map(|scope| run.thread_named(Some(scope)))
            .transpose()?;
        let selection = Selection::of(&run, only, &self.events.filter())?;
        Ok((run, selection))
    }
}

fn each_transcript(
    app: &App,
    args: &Args,
    privacy: &mut Privacy,
    mut visit: impl FnMut(&Transcript) -> Result<()>,
) -> Result<()> {
    let mut transcript = |run: Arc<Run>| {
        let (run, selection) = args.narrow(run)?;
        Transcript::of(&run, &selection, privacy)
    };
    if !args.runs.is_empty() {
        return args
            .runs
            .iter()
            .try_for_each(|name| visit(&transcript(app.library.run(name)?)?));
    }
    let store = app.library.fresh_store()?;
    let runs = args.filter.resolve()?.runs(&store).collect::<Result<_>>()?;
    for counted in stats::stored::in_full(&store, runs)? {
        let mut transcript = transcript(app.library.run(&counted.summary.id)?)?;
        transcript.count_only(&counted.ledger);
        visit(&transcript)?;
    }
    Ok(())
}

fn send(app: &App, args: &Args, endpoint: &str, privacy: &mut Privacy) -> Result<()> {
    let headers = std::env::var("OTEL_EXPORTER_OTLP_TRACES_HEADERS")
        .or_else(|_| std::env::var("OTEL_EXPORTER_OTLP_HEADERS"));
    let collector = Collector::new(endpoint, headers.ok().as_deref())?;
    let mut sent = 0;
    each_transcript(app, args, privacy, |transcript| {
        for request in otlp::requests(transcript) {
            collector.send(&request).with_context(|| {
                format!(
                    "cannot send run {}, after {}",
                    transcript.summary.id,
                    plural(sent, "run")
                )
            })?;
        }
        sent += 1;
        Ok(())
    })?;
    app.ui.note(format_args!("sent {}", plural(sent, "run")));
    Ok(())
}

fn write(
    app: &App,
    args: &Args,
    format: Format,
    privacy: &mut Privacy,
    out: &mut dyn Write,
) -> Result<()> {
    match (format, args.runs.as_slice()) {
        (Format::Raw, [name]) => write_raw(app, args, &*app.library.run(name)?, out),
        (Format::Html, [name]) => {
            let (run, selection) = args.narrow(app.library.run(name)?)?;
            let repo = args.names_repo().then_some(&args.repo);
            Ok(out.write_all(
                page::offline(&app.library, run, &selection, repo, privacy)?.as_bytes(),
            )?)
        }
        (Format::Patch, [name]) => write_patch(app, args, app.library.run(name)?, privacy, out),
        _ => {
            let mut exporter = Exporter::new(format, out, args.runs.len() != 1)?;
            each_transcript(app, args, privacy, |transcript| exporter.add(transcript))?;
            exporter.finish()
        }
    }
}

fn write_raw(app: &App, args: &Args, run: &Run, out: &mut dyn Write) -> Result<()> {
    ensure!(
        args.events.filter() == Filter::default(),
        "a raw export is a whole source; --seq gives an earlier version of it"
    );
    let lanes = Vec::from_iter(
        run.archive()
            .lanes()
            .iter()
            .filter(|lane| !lane.sources.is_empty()),
    );
    let lane = match (&args.scope, lanes.as_slice()) {
        (None, [only]) => only,
        (scope, _) => run.lane(run.thread_named(scope.as_deref())?),
    };
    if args.scope.is_none() && lanes.len() > 1 {
        app.ui.note(format_args!(
            "this is the main agent's source; --scope gives that of a subagent, of which it has {}",
            lanes.len() - 1
        ));
    }
    run.archive().write_source(lane, args.seq, out)
}

fn write_patch(
    app: &App,
    args: &Args,
    run: Arc<Run>,
    privacy: &mut Privacy,
    out: &mut dyn Write,
) -> Result<()> {
    let (run, selection) = args.narrow(run)?;
    let patch = patch::of(&args.repo.workspace(&run)?, &selection)?;
    privacy.study_run(&run)?;
    ensure!(
        privacy.text(&patch.text) == patch.text,
        "redaction would alter this patch, which holds a secret or a home folder, so that it no longer applied; --no-redact writes it as it is"
    );
    for (name, reason) in &patch.left_out {
        app.ui
            .warn(format_args!("{name} is not in the patch: {reason}"));
    }
    if let Some((name, reason)) = patch.doubted.first() {
        let count = plural(patch.doubted.len(), "file");
        app.ui.note(format_args!("for {count} the patch gives the agent's last view, which may be out of date; of {name}, {reason}"));
    }
    if patch.text.is_empty() {
        app.ui.note("the run has no known edits");
    }
    let is_shown = args.output.is_none() && app.ui.is_terminal();
    Ok(out.write_all(
        if is_shown {
            safe::text(&patch.text)
        } else {
            patch.text.as_str().into()
        }
        .as_bytes(),
    )?)
}
