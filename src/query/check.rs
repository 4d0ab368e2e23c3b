use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::library::Access;
use super::params::PricesArg;
use super::{Library, Query};
use crate::analysis::check::{Baseline, Checker, Rules, Status, Verdict};
use crate::analysis::cost::Prices;
use crate::analysis::measures::Measures;
use crate::ingest;
use crate::model::Error;
use crate::run::Run;
use crate::space::resolve;
use crate::text::{plural, show_command};

/// A saved baseline is a few hundred bytes; anything this large is a trace.
const MAX_BASELINE_BYTES: u64 = 64 << 10;

/// Holds runs to rules, on top of those in the config files. With none, a run fails on a loop, failing final
/// tests, a false claim of success, or being cut short.
#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Check {
    /// Runs, trace files, folders of them, or - for standard input
    #[arg(value_name = "RUN", required = true)]
    #[serde(rename = "run")]
    #[schemars(description = "Ids from `list`, or `last`")]
    pub runs: Vec<String>,
    /// Save the run's figures as a small file to commit and to use as a baseline
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    pub save_baseline: Option<PathBuf>,
    #[command(flatten)]
    #[serde(skip)]
    pub prices: PricesArg,
    #[command(flatten)]
    #[serde(flatten)]
    pub rules: Rules,
}

/// It is written as its [`Report`].
pub struct Checked {
    pub runs: Vec<CheckedRun>,
    /// As they were applied: the config files', and then the request's.
    pub rules: Rules,
    /// What `--save-baseline` is to write.
    pub new_baseline: Option<Baseline>,
}

pub struct CheckedRun {
    pub name: String,
    pub run: Arc<Run>,
    pub verdicts: Vec<Verdict>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub passed: bool,
    pub allow_unknown: bool,
    pub results: Vec<Row>,
}

#[derive(Debug, Serialize)]
pub struct Row {
    pub run: String,
    /// The run as it was named.
    pub source: String,
    #[serde(flatten)]
    pub verdict: Verdict,
    /// What shows the step.
    pub command: String,
}

impl Query for Check {
    type Response = Checked;

    fn answer(&self, library: &Library) -> Result<Checked> {
        let mut rules = Rules::default();
        for (mut layer, folder) in library.config()?.layers::<Rules>("check")? {
            layer.baseline = layer.baseline.map(|path| folder.join(path));
            rules = rules.overridden_by(layer);
        }
        let mut rules = rules.overridden_by(self.rules.clone());
        let (prices, runs) = (self.prices.load(library)?, library.runs(&self.runs)?);
        ensure!(!runs.is_empty(), Error::invalid("name a run to check"));
        let mut new_baseline = None;
        if self.save_baseline.is_some() {
            let only = Some(&runs[0].1).filter(|_| runs.len() == 1);
            let only = only.context(Error::invalid("a baseline is saved from exactly one run"))?;
            new_baseline = Some(Baseline::of(Measures::of(only, &prices)?));
            // The run that is to be the baseline is not held to the one that it replaces.
            (rules.baseline, rules.tolerance) = (None, Vec::new());
        }
        let baseline = rules.baseline.as_deref().map(|path| {
            // A config file is the user's own, so it may name a file where a client may not.
            if library.is_local() || self.rules.baseline.is_some() {
                baseline(library, path, &prices)
            } else {
                baseline(&library.with(Access::Local), path, &prices)
            }
        });
        let checker = Checker {
            rules: &rules,
            baseline: baseline.transpose().context("cannot read the baseline")?,
            prices: &prices,
            redactor: &library.redactor()?,
        };
        let check = |(name, run): (String, Arc<Run>)| {
            ensure!(
                run.threads().iter().any(|thread| !thread.steps.is_empty()),
                Error::invalid(format!(
                    "{} has no steps, so there is nothing to check",
                    resolve::shown(&name)
                ))
            );
            let verdicts = checker.check(&run)?;
            Ok(CheckedRun {
                name,
                run,
                verdicts,
            })
        };
        Ok(Checked {
            runs: runs.into_iter().map(check).collect::<Result<_>>()?,
            rules,
            new_baseline,
        })
    }
}

fn baseline(library: &Library, path: &Path, prices: &Prices) -> Result<Measures> {
    let is_small = |file: std::fs::Metadata| file.is_file() && file.len() < MAX_BASELINE_BYTES;
    if library.is_local()
        && path.metadata().is_ok_and(is_small)
        && let Ok((text, _)) = ingest::read_text(path)
        && let Some(saved) = Baseline::parse(&text).with_context(|| path.display().to_string())?
    {
        library.protect(path);
        return Ok(saved.measures);
    }
    Measures::of(&*library.run(&path.to_string_lossy())?, prices)
}

impl Checked {
    pub fn report(&self) -> Report {
        let rows = (self.runs.iter()).flat_map(|run| run.verdicts.iter().map(|it| run.row(it)));
        let mut report = Report {
            passed: false,
            allow_unknown: self.rules.allow_unknown,
            results: rows.collect(),
        };
        report.passed = !report.results.iter().any(|row| report.fails(row));
        report
    }
}

impl Serialize for Checked {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.report().serialize(serializer)
    }
}

impl CheckedRun {
    fn row(&self, verdict: &Verdict) -> Row {
        let scope = verdict.scope.clone().unwrap_or_default();
        Row {
            run: self.run.id().to_owned(),
            source: self.name.clone(),
            verdict: verdict.clone(),
            command: show_command(&self.name, &scope, verdict.seq),
        }
    }
}

impl Row {
    /// Where, and what.
    pub fn statement(&self) -> String {
        let Verdict {
            scope,
            seq,
            message,
            ..
        } = &self.verdict;
        scope.as_ref().zip(*seq).map_or_else(
            || message.clone(),
            |(scope, seq)| format!("{}: {message}", scope.place(seq)),
        )
    }
}

impl Report {
    pub fn by_run(&self) -> impl Iterator<Item = &[Row]> {
        self.results
            .chunk_by(|a, b| (&a.run, &a.source) == (&b.run, &b.source))
    }

    /// "Failed: 2 failed, 3 passed".
    pub fn conclusion(&self) -> String {
        let counts = [Status::Failed, Status::Unknown, Status::Passed].map(|status| {
            (
                self.results
                    .iter()
                    .filter(|row| row.verdict.status == status)
                    .count(),
                status,
            )
        });
        let counts = Vec::from_iter(
            counts
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, status)| format!("{count} {}", status.name())),
        );
        format!(
            "The check {}: {} in {}",
            if self.passed { "passed" } else { "failed" },
            counts.join(", "),
            plural(self.by_run().count(), "run")
        )
    }

    pub fn fails(&self, row: &Row) -> bool {
        row.verdict.status == Status::Failed
            || (row.verdict.status == Status::Unknown && !self.allow_unknown)
    }
}
