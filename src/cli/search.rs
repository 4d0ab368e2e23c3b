use anyhow::{Result, ensure};
use indexmap::IndexMap;
use serde_json::json;

use super::args::{FilterArgs, Limit};
use super::{App, Exit, complete};
use crate::analysis::search::{self, Found, Hit, Kind, Options, Query};
use crate::term::Ui;
use crate::term::styled::{Line, Tone};

const HITS_ON_A_TERMINAL: Limit = Limit(200);

const EXAMPLES: &str = "\
Examples:
  agentdbg search 'permission denied'             In every run, newest first
  agentdbg search 'rm -rf' --in arguments --since 7d
  agentdbg search --regex 'E\\d{4}' last -C 2";

/// Find text in prompts, replies, reasoning, tool arguments and tool output
///
/// Case matters only if the text has a capital letter. Exits with 1 if nothing matches.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// What to find; put -- before a text that starts with a dash
    text: String,
    /// The runs or trace files to look in [default: every run]
    #[arg(value_name = "RUN", add = complete::runs())]
    runs: Vec<String>,
    /// The text is a regular expression
    #[arg(long)]
    regex: bool,
    /// Look only in these kinds of text
    #[arg(long = "in", value_name = "KIND", value_delimiter = ',')]
    kinds: Vec<Kind>,
    /// Case never matters
    #[arg(short, long, overrides_with = "case_sensitive")]
    ignore_case: bool,
    /// Case always matters
    #[arg(short = 's', long)]
    case_sensitive: bool,
    /// Print only the ids of the runs that match
    #[arg(short = 'l', long, conflicts_with = "count")]
    runs_with_matches: bool,
    /// Print how many lines match in each run
    #[arg(short, long)]
    count: bool,
    /// Show this many lines on each side of a match
    #[arg(short = 'C', long, value_name = "N", default_value_t = 0)]
    context: usize,
    /// At most this many rows; -1 for all [default: 200 hits on a terminal, else all]
    #[arg(short = 'n', long, value_name = "N", allow_negative_numbers = true)]
    limit: Option<Limit>,
    #[command(flatten)]
    filter: FilterArgs,
}

pub fn run(app: &mut App, args: Args) -> Result<Exit> {
    let ignore_case = (args.ignore_case || args.case_sensitive).then_some(args.ignore_case);
    let options = Options {
        is_regex: args.regex,
        ignore_case,
        kinds: args.kinds,
        context: args.context,
    };
    let query = Query::new(&args.text, options)?;
    let is_by_run = args.count || args.runs_with_matches;
    let is_for_reading = app.ui.is_terminal() && !app.globals.json && !is_by_run;
    let limit = args.limit.unwrap_or(if is_for_reading {
        HITS_ON_A_TERMINAL
    } else {
        Limit::ALL
    });
    let Found {
        mut hits,
        unreadable,
    } = find(
        app,
        &args.runs,
        args.filter,
        &query,
        if is_by_run { Limit::ALL } else { limit },
    )?;
    for error in unreadable {
        app.ui.warn(format_args!("{error:#}"));
    }
    let exit = Exit::no_if(hits.is_empty());
    if is_by_run {
        let mut counts: IndexMap<&str, usize> = IndexMap::new();
        hits.iter()
            .for_each(|hit| *counts.entry(&hit.run).or_default() += 1);
        let mut counts = Vec::from_iter(counts);
        limit.apply(&mut counts, "runs", &mut app.ui);
        let rows = Vec::from_iter(
            counts
                .iter()
                .map(|(run, count)| json!({ "run": run, "count": count })),
        );
        app.report(&rows, |ui, _| {
            for (run, count) in &counts {
                ui.line(if args.count {
                    format!("{run}:{count}")
                } else {
                    (*run).to_owned()
                });
            }
        })?;
        return Ok(exit);
    }
    if hits.len() > limit.0 {
        app.ui.hint(format_args!(
            "showing the first {} hits; --limit -1 shows all",
            limit.0
        ));
        hits.truncate(limit.0);
    }
    app.report(&hits, |ui, hits| print(ui, hits, args.context > 0))?;
    Ok(exit)
}

fn find(
    app: &App,
    names: &[String],
    filter: FilterArgs,
    query: &Query,
    limit: Limit,
) -> Result<Found> {
    ensure!(
        names.is_empty() || filter.is_empty(),
        "filters choose among all runs, so they do not go with a RUN"
    );
    let mut found = Found::default();
    for name in names {
        let archive = app.archive(name)?;
        let more = search::in_runs(archive.store(), [Ok(archive.row().pk)], query, limit.0)?;
        found.hits.extend(more.hits);
        found.unreadable.extend(more.unreadable);
    }
    if names.is_empty() {
        let filter = filter.resolve()?;
        found = app.read_fresh(|store| {
            let runs = filter.runs(store).map(|listed| Ok(listed?.pk));
            search::in_runs(store, runs, query, limit.0)
        })?;
    }
    Ok(found)
}

fn print(ui: &mut Ui, hits: &[Hit], has_context: bool) {
    let agent = |hit: &Hit| hit.scope.agent_id().map(|id| format!("agent:{id:.8} "));
    let place = |hit: &Hit| format!("{}{}", agent(hit).unwrap_or_default(), hit.seq);
    let width = hits.iter().map(|hit| place(hit).len()).max().unwrap_or(0);
    for (index, hit) in hits.iter().enumerate() {
        if has_context && index > 0 {
            ui.styled(&Line::of(Tone::Dim, "--"));
        }
        let start = Line::of(Tone::Accent, &hit.run)
            .and(Tone::Seq, format!("  {:>width$}  ", place(hit)))
            .and(Tone::Dim, format!("{:9}  ", hit.kind.name()));
        let around = |text: &String| Line::of(Tone::Dim, " ".repeat(start.width()) + text);
        hit.excerpt
            .before
            .iter()
            .for_each(|text| ui.styled(&around(text)));
        let (text, mut line, mut at) = (&hit.excerpt.excerpt, start.clone(), 0);
        for found in &hit.excerpt.matches {
            line = line
                .and(Tone::Plain, &text[at..found.start])
                .and(Tone::Match, &text[found.clone()]);
            at = found.end;
        }
        ui.styled(&line.and(Tone::Plain, &text[at..]));
        hit.excerpt
            .after
            .iter()
            .for_each(|text| ui.styled(&around(text)));
    }
}
