mod journal;
mod outcome;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use super::{App, Exit};
use crate::ingest::{self, Options, Outcomes, Progress, Report};
use crate::live;
use crate::live::ending::Ending;
use crate::text::plural;

const WATCH_INTERVAL: Duration = Duration::from_millis(150);

const EXAMPLES: &str = "\
Examples:
  agentdbg load                        Every installed agent's runs
  agentdbg load run.jsonl ci-logs/     These files and folders
  agentdbg load other.db               The runs of another store
  agentdbg load --watch                And go on as they grow
  claude -p 'fix it' --output-format stream-json --verbose | agentdbg load -
  agentdbg load state.json --space checkout --entity cart
                                       The next revision of a document in a journal";

/// Keep traces in the store, or a JSON document in a journal
///
/// Formats are recognised by content, also inside .gz and .zst files. Only what was appended to a known
/// file is read. With no PATH, the folders of the installed agents are loaded, and from then on `list`,
/// `search`, `stats`, `patterns` and `last` first pick up what changed in them.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files, folders, another store, or - for standard input
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Compare every byte with what is stored, even of files that look unchanged
    #[arg(long)]
    full: bool,
    /// Exit with 1 if any record is damaged
    #[arg(long)]
    strict: bool,
    /// Collect the runs that the agent of this configured source lists
    #[arg(long, value_name = "NAME", conflicts_with_all = ["paths", "watch", "full", "space"])]
    source: Option<String>,
    /// Go on loading what changes, until interrupted
    #[arg(long, conflicts_with_all = ["strict", "space"])]
    watch: bool,
    /// Judge the runs in PATH, or with no PATH all runs, by SWE-bench's reports or a CSV file of tasks and outcomes
    #[arg(long, value_name = "FILE|DIR", conflicts_with_all = ["source", "watch", "space"])]
    outcomes: Option<PathBuf>,
    #[command(flatten)]
    journal: journal::Args,
}

pub fn run(app: &mut App, args: Args) -> Result<Exit> {
    if args.journal.is_given() {
        return journal::run(app, &args.journal, &args.paths);
    }
    if let Some(name) = &args.source {
        return collect(app, name, args.strict);
    }
    let outcomes = args.outcomes.as_deref().map(Outcomes::read).transpose()?;
    let store = app.library.writable_store()?;
    let bar = progress_bar()?;
    let options = Options {
        format: app.globals.input_format,
        full: args.full,
        progress: Some(&bar),
        ..Options::default()
    };
    let homes = (args.paths.is_empty() && outcomes.is_none()).then(ingest::agent_homes);
    let load = |options: Options<'_>| match &homes {
        Some(homes) => ingest::load_homes(&store, homes, options),
        None => ingest::load_paths(&store, &args.paths, options),
    };
    let is_piped = |path: &PathBuf| path.as_os_str() == ingest::STDIN;
    let mut ending = Ending::default();
    let report = match args.paths.as_slice() {
        [only] if is_piped(only) => {
            ending = Ending::on_signal()?;
            live::load_stream(
                &ending.limit(store.clone()),
                ending.input(std::io::stdin()),
                options.format,
            )
        }
        _ => load(options),
    };
    bar.finish_and_clear();
    let report = report?;
    if let Some(outcomes) = outcomes {
        let is_meant = |run: &str| args.paths.is_empty() || report.runs.contains_key(run);
        let (judged, others) = outcomes.apply(&store, is_meant)?;
        app.ui.note(format_args!(
            "the outcomes name {judged} of {}",
            plural(judged + others, "run")
        ));
    }
    outcome::print(app, &report, homes.as_deref())?;
    if ending.has_begun() {
        app.ui.flush()?;
        ending.honour_signal();
    }
    if args.watch && !args.paths.iter().any(is_piped) {
        watch(app, |interim| {
            load(Options {
                format: options.format,
                interim,
                ..Options::default()
            })
        })?;
    }
    Ok(Exit::no_if(
        args.strict && outcome::has_damage(&store, &report)?,
    ))
}

fn collect(app: &mut App, name: &str, is_strict: bool) -> Result<Exit> {
    let source = super::args::sources::named(app.library.config()?, name)?;
    let (report, collection) =
        live::drivers::collect(&app.library.writable_store()?, &source, None)?;
    collection
        .errors
        .iter()
        .for_each(|error| app.ui.warn(error));
    if !collection.complete {
        app.ui
            .warn("the collection is not complete, so no run was marked deleted");
    }
    if app.globals.json {
        let mut document = outcome::to_json(&report);
        document["collection"] = serde_json::to_value(&collection)?;
        app.ui.json(&document)?;
    } else {
        outcome::print(app, &report, None)?;
    }
    Ok(Exit::no_if(
        is_strict && !(collection.complete && report.damaged.is_empty()),
    ))
}

/// A run that keeps growing gets its manifest's next revision when it pauses.
fn watch(app: &mut App, load: impl Fn(bool) -> Result<Report>) -> Result<()> {
    let (mut is_busy, mut failed) = (false, Vec::new());
    loop {
        app.ui.flush()?;
        std::thread::sleep(WATCH_INTERVAL);
        let mut report = load(is_busy)?;
        is_busy = report.changed_anything();
        for failure in report
            .failed
            .iter()
            .filter(|failure| !failed.contains(*failure))
        {
            app.ui.warn(format_args!(
                "cannot load {}: {}",
                failure.path, failure.reason
            ));
        }
        failed = std::mem::take(&mut report.failed);
        outcome::print_changes(app, &report)?;
    }
}

/// It draws on stderr, and only if that is a terminal.
fn progress_bar() -> Result<ProgressBar> {
    Ok(ProgressBar::new(0).with_style(ProgressStyle::with_template(
        "loading {wide_bar} {decimal_bytes} of {decimal_total_bytes}",
    )?))
}

impl Progress for ProgressBar {
    fn expect(&self, bytes: u64) {
        self.inc_length(bytes);
    }

    fn advance(&self, bytes: u64) {
        self.inc(bytes);
    }
}
