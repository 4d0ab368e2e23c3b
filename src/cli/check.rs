use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;

use crate::analysis::check::{Baseline, Checker, Rules, Status, Verdict};
use crate::analysis::cost::Prices;
use crate::analysis::measures::Measures;
use crate::cli::args::prices::PricesArg;
use crate::cli::output::{self, Existing};
use crate::cli::{App, Exit, complete};
use crate::export::Privacy;
use crate::export::report::{Report, Row};
use crate::ingest;
use crate::run::Run;
use crate::space::resolve;
use crate::term::styled::{Line, Tone};
use crate::text::{safe, shell_quote};

/// A saved baseline is a few hundred bytes; anything this large is a trace.
const MAX_BASELINE_BYTES: u64 = 64 << 10;

const EXAMPLES: &str = "\
Examples:
  agentdbg check run.jsonl
  agentdbg check run.jsonl --baseline good.jsonl --report junit=check.xml --report github
  agentdbg check last --tests-pass --protect 'test/**' --forbid-command 'git push' --max-cost 2
  agentdbg check good.jsonl --save-baseline baseline.json";

/// Hold runs to rules, and exit with 1 if one is broken
///
/// Rules come from the flags and from [check] in agentdbg.toml. With none, a run fails on a loop, failing
/// final tests, a false claim of success, or being cut short.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Runs, trace files, folders of them, or - for standard input
    #[arg(value_name = "RUN", required = true, add = complete::runs())]
    runs: Vec<String>,
    /// What to print [default: text]
    #[arg(long, value_name = "KIND", conflicts_with = "json")]
    format: Option<Kind>,
    /// Also write a report of this kind to FILE; without a file it follows what is printed
    #[arg(long, value_name = "KIND[=FILE]", value_parser = destination)]
    report: Vec<(Kind, Option<PathBuf>)>,
    /// Save the run's figures as a small file to commit and to use as a baseline
    #[arg(long, value_name = "FILE")]
    save_baseline: Option<PathBuf>,
    /// Keep secrets and home folders in the reports
    #[arg(long)]
    no_redact: bool,
    #[command(flatten)]
    prices: PricesArg,
    #[command(flatten)]
    rules: Rules,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    Text,
    Json,
    Junit,
    #[value(alias = "md")]
    Markdown,
    /// Annotations for GitHub Actions
    Github,
}

fn destination(text: &str) -> Result<(Kind, Option<PathBuf>)> {
    let (kind, path) = text.split_once('=').unwrap_or((text, "-"));
    let kind = Kind::from_str(kind, true)
        .map_err(|_| anyhow!("the kinds are text, json, junit, markdown and github"))?;
    ensure!(!path.is_empty(), "there is no file after the =");
    Ok((kind, (path != "-").then(|| path.into())))
}

pub fn run(app: &mut App, args: Args) -> Result<Exit> {
    let mut rules = Rules::default();
    for (mut layer, folder) in app.config()?.layers::<Rules>("check")? {
        layer.baseline = layer.baseline.map(|path| folder.join(path));
        rules = rules.overridden_by(layer);
    }
    let mut rules = rules.overridden_by(args.rules);
    let (prices, redactor, runs) = (
        args.prices.load(app)?,
        app.redactor()?,
        app.runs(&args.runs)?,
    );
    ensure!(
        args.save_baseline.is_none() || runs.len() == 1,
        "a baseline is saved from exactly one run"
    );
    // The run that is to be the baseline is not held to the one that it replaces.
    if args.save_baseline.is_some() {
        (rules.baseline, rules.tolerance) = (None, Vec::new());
    }
    let baseline = rules
        .baseline
        .as_deref()
        .map(|path| baseline(app, path, &prices).context("cannot read the baseline"))
        .transpose()?;
    let checker = Checker {
        rules: &rules,
        baseline,
        prices: &prices,
        redactor: &redactor,
    };
    let mut privacy = Privacy::new((!args.no_redact).then(|| redactor.clone()), false);
    let mut rows = Vec::new();
    for (name, run) in &runs {
        ensure!(
            run.threads().iter().any(|thread| !thread.steps.is_empty()),
            "{} has no steps, so there is nothing to check",
            resolve::shown(name)
        );
        let verdicts = checker.check(run)?;
        if verdicts.iter().any(|verdict| verdict.seq.is_some()) {
            privacy.study_run(run)?;
        }
        rows.extend(
            verdicts
                .into_iter()
                .map(|verdict| row(name, run, verdict, &mut privacy)),
        );
    }
    let report = Report::new(rows, rules.allow_unknown);

    let inputs = Vec::from_iter(
        args.runs
            .iter()
            .map(PathBuf::from)
            .chain(rules.baseline)
            .chain(app.store_path().ok()),
    );
    let write = |path: &Path, text: &str| {
        output::refuse_to_replace(path, &inputs)?;
        output::write_file(path, Existing::Replace, |out| {
            Ok(out.write_all(text.as_bytes())?)
        })
    };
    if let Some((path, (_, run))) = args.save_baseline.as_ref().zip(runs.first()) {
        write(
            path,
            &(serde_json::to_string_pretty(&Baseline::of(Measures::of(run, &prices)?))? + "\n"),
        )?;
        app.ui
            .note(format_args!("saved the baseline {}", path.display()));
    }
    let mut printed = Vec::from_iter(args.format.or(app.globals.json.then_some(Kind::Json)));
    for (kind, path) in &args.report {
        match path {
            Some(path) => write(
                path,
                &anstream::adapter::strip_str(&render(&report, *kind)?).to_string(),
            )?,
            None => printed.extend(Some(*kind).filter(|kind| !printed.contains(kind))),
        }
    }
    if args.format.is_none() && printed.iter().all(|kind| *kind == Kind::Github) {
        printed.insert(0, Kind::Text);
    }
    ensure!(
        printed.len() == 1
            || printed
                .iter()
                .all(|kind| matches!(kind, Kind::Text | Kind::Github | Kind::Markdown)),
        "JSON and JUnit must be printed alone; give the other reports a file, as in --report junit=FILE"
    );
    for kind in printed {
        render(&report, kind)?
            .lines()
            .for_each(|line| app.ui.line(line));
    }
    if let Some(redacted) = privacy.report().filter(|_| privacy.has_redacted()) {
        app.ui.note(redacted);
    }
    if !report.allow_unknown
        && report
            .results
            .iter()
            .any(|row| row.verdict.status == Status::Unknown)
    {
        app.ui
            .hint("a rule whose evidence the trace lacks fails; --allow-unknown passes it");
    }
    Ok(Exit::no_if(!report.passed))
}

fn baseline(app: &App, path: &Path, prices: &Prices) -> Result<Measures> {
    if path
        .metadata()
        .is_ok_and(|file| file.is_file() && file.len() < MAX_BASELINE_BYTES)
        && let Ok((text, _)) = ingest::read_text(path)
        && let Some(saved) = Baseline::parse(&text).with_context(|| path.display().to_string())?
    {
        return Ok(saved.measures);
    }
    Measures::of(&app.run(&path.to_string_lossy())?, prices)
}

fn row(name: &str, run: &Run, mut verdict: Verdict, privacy: &mut Privacy) -> Row {
    verdict.message = privacy.text(&verdict.message).into_owned();
    let source = privacy.text(name).into_owned();
    // A shell expands a home folder's `~` only outside quotes.
    let mut command = source.strip_prefix("~/").map_or_else(
        || format!("agentdbg show {}", shell_quote(&source)),
        |rest| format!("agentdbg show ~/{}", shell_quote(rest)),
    );
    command.extend(verdict.seq.map(|seq| format!(" --seq {seq}")));
    command.extend(
        verdict
            .scope
            .iter()
            .filter(|scope| !scope.is_main())
            .map(|scope| format!(" --scope {}", shell_quote(&scope.to_string()))),
    );
    Row {
        run: run.id().to_owned(),
        source,
        verdict,
        command,
    }
}

fn render(report: &Report, kind: Kind) -> Result<String> {
    let rendered = match kind {
        Kind::Json => {
            return Ok(format!(
                "{}\n",
                safe::json(&serde_json::to_string_pretty(report)?)
            ));
        }
        Kind::Junit => return Ok(report.junit()),
        Kind::Markdown => return Ok(report.markdown()),
        Kind::Text => text(report)
            .iter()
            .map(|line| format!("{line}\n"))
            .collect(),
        Kind::Github => report.annotations(),
    };
    // A runner reads `##[command]` anywhere in a line of its log.
    Ok(rendered.replace("##[", "## ["))
}

fn text(report: &Report) -> Vec<Line> {
    let width = report
        .results
        .iter()
        .map(|row| row.verdict.code.len())
        .max()
        .unwrap_or(0);
    let mut lines = Vec::new();
    for rows in report.by_run() {
        let Row { run, source, .. } = &rows[0];
        lines.push(
            Line::of(Tone::Dim, "Run ")
                .and(Tone::Strong, resolve::shown(source))
                .and(
                    Tone::Dim,
                    if run == source {
                        String::new()
                    } else {
                        format!(" ({run})")
                    },
                ),
        );
        for row in rows {
            let (tone, word) = match row.verdict.status {
                Status::Passed => (Tone::Good, "pass"),
                Status::Failed => (Tone::Bad, "FAIL"),
                Status::Unknown => (Tone::Warn, "UNKNOWN"),
            };
            let start = Line::of(tone, format!("  {word:8}"))
                .and(Tone::Plain, format!("{:width$}  ", row.verdict.code));
            let command = report
                .fails(row)
                .then(|| Line::of(Tone::Dim, " ".repeat(start.width()) + &row.command));
            lines.push(start.and(
                if report.fails(row) {
                    Tone::Plain
                } else {
                    Tone::Dim
                },
                row.statement(),
            ));
            lines.extend(command);
        }
    }
    lines.push(Line::of(
        if report.passed { Tone::Good } else { Tone::Bad },
        report.conclusion(),
    ));
    lines
}
