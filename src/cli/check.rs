use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use clap::ValueEnum;

use crate::analysis::check::Status;
use crate::cli::output::{self, Existing};
use crate::cli::{App, Exit};
use crate::export;
use crate::query::check::{Check, CheckedRun, Report, Row};
use crate::space::resolve;
use crate::term::styled::{Line, Tone};
use crate::text::safe;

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
    /// What to print [default: text]
    #[arg(long, value_name = "KIND", conflicts_with = "json")]
    format: Option<Kind>,
    /// Also write a report of this kind to FILE; without a file it follows what is printed
    #[arg(long, value_name = "KIND[=FILE]", value_parser = destination)]
    report: Vec<(Kind, Option<PathBuf>)>,
    /// Keep secrets and home folders in the reports
    #[arg(long)]
    no_redact: bool,
    #[command(flatten)]
    check: Check,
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

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let mut checked = app.ask(&args.check)?;
    let mut privacy = app.privacy(args.no_redact, false)?;
    for CheckedRun {
        name,
        run,
        verdicts,
    } in &mut checked.runs
    {
        if verdicts.iter().any(|verdict| verdict.seq.is_some()) {
            privacy.study_run(run)?;
        }
        for text in verdicts
            .iter_mut()
            .map(|verdict| &mut verdict.message)
            .chain([name])
        {
            *text = privacy.text(text).into_owned();
        }
    }
    let report = checked.report();

    let write = |path: &Path, text: &str| {
        output::write_file(&app.library, path, Existing::Replace, |out| {
            Ok(out.write_all(text.as_bytes())?)
        })
    };
    if let Some((path, baseline)) = args.check.save_baseline.as_ref().zip(checked.new_baseline) {
        write(path, &(serde_json::to_string_pretty(&baseline)? + "\n"))?;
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
        if kind == Kind::Text && app.ui.is_terminal() {
            app.ui.lines(text(&report));
            continue;
        }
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

fn render(report: &Report, kind: Kind) -> Result<String> {
    let rendered = match kind {
        Kind::Json => {
            return Ok(format!(
                "{}\n",
                safe::json(&serde_json::to_string_pretty(report)?)
            ));
        }
        Kind::Junit => return Ok(export::report::junit(report)),
        Kind::Markdown => return Ok(export::report::markdown(report)),
        Kind::Text => text(report)
            .iter()
            .map(|line| format!("{line}\n"))
            .collect(),
        Kind::Github => export::report::annotations(report),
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
                .and(Tone::Plain, format!("{:width$}  ", row.verdict.code))
                .margin();
            let command = report
                .fails(row)
                .then(|| Line::of(Tone::Dim, " ".repeat(start.width()) + &row.command).margin());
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
