use anyhow::Result;
use indexmap::IndexMap;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::{App, Exit};
use crate::analysis::search::Hit;
use crate::query::params::Limit;
use crate::query::search::Search;
use crate::term::Ui;
use crate::term::styled::{Line, Tone};
use crate::text::safe;

const HITS_ON_A_TERMINAL: Limit = Limit(200);

const EXAMPLES: &str = "\
Examples:
  agentdbg search 'permission denied'             In every run, newest first
  agentdbg search 'rm -rf' --in arguments --since 7d
  agentdbg search --regex 'E\\d{4}' last -C 2";

/// Find text in prompts, replies, reasoning and tool calls
///
/// Case matters only if the text has a capital letter. Exits with 1 if nothing matches.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print only the ids of the runs that match
    #[arg(short = 'l', long, conflicts_with = "count")]
    runs_with_matches: bool,
    /// Print how many lines match in each run
    #[arg(short, long)]
    count: bool,
    #[command(flatten)]
    search: Search,
}

pub fn run(app: &mut App, mut args: Args) -> Result<Exit> {
    if args.count || args.runs_with_matches {
        return by_run(app, args);
    }
    if app.is_read_on_a_terminal() {
        args.search.limit.get_or_insert(HITS_ON_A_TERMINAL);
    }
    let hits = app.ask(&args.search)?;
    app.report(&hits, |ui, hits| {
        print(ui, &hits.rows, args.search.wanted.context > 0)
    })?;
    Ok(Exit::no_if(hits.rows.is_empty() && !hits.has_more))
}

fn by_run(app: &mut App, mut args: Args) -> Result<Exit> {
    let limit = args.search.limit.take().unwrap_or(Limit::ALL);
    let hits = app.ask(&args.search)?.rows;
    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    for hit in &hits {
        *counts.entry(&hit.run).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    limit.apply(&mut counts, "runs", &app.library);
    let row = |(run, count): &(&str, usize)| json!({ "run": run, "count": count });
    app.report(&Vec::from_iter(counts.iter().map(row)), |ui, _| {
        for (run, count) in &counts {
            ui.line(if args.count {
                format!("{run}:{count}")
            } else {
                (*run).to_owned()
            });
        }
    })?;
    Ok(Exit::no_if(hits.is_empty()))
}

fn print(ui: &mut Ui, hits: &[Hit], has_context: bool) {
    let place = |hit: &Hit| format!("{}{}", hit.scope.label(), hit.seq);
    let width = hits.iter().map(|hit| place(hit).len()).max().unwrap_or(0);
    for (index, hit) in hits.iter().enumerate() {
        if has_context && index > 0 {
            ui.styled(&Line::of(Tone::Dim, "--"));
        }
        let start = Line::of(Tone::Accent, &hit.run)
            .and(Tone::Seq, format!("  {:>width$}  ", place(hit)))
            .and(Tone::Dim, format!("{:9}  ", hit.kind.name()));
        let around = |text: &String| Line::of(Tone::Dim, " ".repeat(start.width()) + text);
        let room = ui.columns().saturating_sub(start.width());
        let found = excerpt(hit, room).after(&start);
        let before = hit.excerpt.before.iter().map(around);
        let after = hit.excerpt.after.iter().map(around);
        before.chain([found]).chain(after).for_each(|it| ui.cut(it));
    }
}

/// Where it lacks room, it loses enough of its start to bring the first match into view.
fn excerpt(Hit { excerpt, .. }: &Hit, room: usize) -> Line {
    let (text, mut line, mut at) = (&excerpt.excerpt, Line::default(), 0);
    for found in &excerpt.matches {
        let lead = match at {
            0 => room
                .saturating_sub(text[found.start..].width())
                .max(room / 4),
            _ => usize::MAX,
        };
        line = line
            .and(Tone::Plain, safe::cut_start(&text[at..found.start], lead))
            .and(Tone::Match, &text[found.clone()]);
        at = found.end;
    }
    line.and(Tone::Plain, &text[at..])
}
