use anyhow::Result;

use crate::analysis::why::{self, RunShare};
use crate::cli::{App, Exit};
use crate::git::short;
use crate::model::Evidence;
use crate::query::why::Why;
use crate::term::styled::{Line, Tone};
use crate::term::{Ui, views};
use crate::text::{one_line, plural};

const EXAMPLES: &str = "\
Examples:
  agentdbg why src/cart.js:42        The prompt and the edit behind a line
  agentdbg why src/cart.js           Each line's run and step
  agentdbg why --commit HEAD
  agentdbg why --commit main..HEAD   The runs behind a branch";

const TITLE_CHARS: usize = 70;
const MAX_FILES: usize = 10;

/// Name the run, step and prompt behind a line, file or commit
///
/// It works in any git repository, by matching content, paths and times against the runs in the store. Where no
/// run fits, the exit code is 1.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    why: Why,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let answer = app.ask(&args.why)?;
    app.report(&answer, |ui, answer| match args.why.commit {
        Some(_) => print_change(ui, answer),
        None => print_lines(ui, answer, args.why.names_lines()),
    })?;
    if answer.searched == 0 {
        app.ui
            .hint("the store has no runs yet; run `agentdbg load`");
    }
    Ok(Exit::no_if(!answer.names_a_run()))
}

fn name(run: &RunShare) -> Line {
    let title = one_line(run.title.as_deref().unwrap_or_default(), TITLE_CHARS);
    Line::of(Tone::Seq, &run.id)
        .and(Tone::Dim, format!("  {}  ", run.agent))
        .and(Tone::Plain, title)
}

fn print_change(ui: &mut Ui, answer: &why::Why) {
    print_runs(ui, answer);
    let by_file = answer.lines.chunk_by(|a, b| a.path == b.path);
    let counts = by_file.map(|lines| {
        (
            lines.iter().filter(|it| it.run.is_none()).count(),
            &lines[0].path,
        )
    });
    let mut counts = Vec::from_iter(counts.filter(|(count, _)| *count > 0));
    counts.sort_by_key(|(count, _)| std::cmp::Reverse(*count));
    for (count, path) in counts.iter().take(MAX_FILES) {
        ui.styled(&Line::of(Tone::Dim, format!("{count:>6}  {path}")));
    }
    if let Some(more @ 1..) = counts.len().checked_sub(MAX_FILES) {
        ui.hint(format_args!(
            "--json has every line, also of {}",
            plural(more, "more file")
        ));
    }
}

fn print_runs(ui: &mut Ui, answer: &why::Why) {
    for run in &answer.runs {
        let parts = [
            (run.lines > 0).then(|| format!("wrote {}", plural(run.lines, "line"))),
            (run.removed > 0).then(|| format!("removed or moved {}", plural(run.removed, "line"))),
            (!run.commits.is_empty())
                .then(|| format!("made {}", plural(run.commits.len(), "commit"))),
            (!run.took_part())
                .then(|| "changed the same files just before, but no line fits".to_owned()),
        ];
        ui.cut(name(run));
        ui.styled(&Line::of(
            Tone::Plain,
            format!(
                "  {}",
                Vec::from_iter(parts.into_iter().flatten()).join(", ")
            ),
        ));
    }
    let (count, unexplained) = (answer.lines.len(), answer.unexplained);
    let verdict = match (count, unexplained) {
        (0, _) if answer.names_a_run() => return,
        (0, _) => "There is no new line of text, and no run fits.".to_owned(),
        (_, 0) => "Runs explain every line.".to_owned(),
        (1, 1) => "No run explains this line.".to_owned(),
        _ if count == unexplained => format!("No run explains any of the {count} lines."),
        _ => format!(
            "No run explains {unexplained} of {} ({}%).",
            plural(count, "line"),
            (100 * unexplained).div_ceil(count).min(99)
        ),
    };
    ui.styled(&Line::of(Tone::Strong, verdict));
}

/// In blocks of lines with one origin.
fn print_lines(ui: &mut Ui, answer: &why::Why, tells_stories: bool) {
    let width = answer
        .lines
        .last()
        .map_or(0, |line| line.line.to_string().len());
    let is_alike = |a: &why::Line, b: &why::Line| {
        (&a.run, &a.scope, a.seq, &a.commit) == (&b.run, &b.scope, b.seq, &b.commit)
    };
    for block in answer.lines.chunk_by(is_alike) {
        let first = &block[0];
        let commit = first
            .commit
            .as_deref()
            .map_or("not committed".to_owned(), |id| {
                format!("commit {}", short(id))
            });
        let heading = match (&first.run, first.scope.as_ref().zip(first.seq)) {
            (Some(run), Some((scope, seq))) => {
                let prompt = first.prompt_seq.map(|seq| format!(", prompt at seq {seq}"));
                let is_loose = block
                    .iter()
                    .all(|line| line.evidence == Some(Evidence::Inferred));
                Line::of(Tone::Seq, format!("{run} {}", scope.place(seq)))
                    .and(Tone::Plain, prompt.unwrap_or_default())
                    .and(Tone::Warn, if is_loose { ", inferred" } else { "" })
            }
            _ => Line::of(Tone::Warn, "no run"),
        };
        ui.styled(&heading.and(Tone::Dim, format!("  ({commit})")));
        for line in block {
            let number = Line::of(Tone::Dim, format!("  {:>width$} │ ", line.line)).margin();
            ui.styled(&number.and(Tone::Plain, line.text.as_deref().unwrap_or_default()));
        }
    }
    if !tells_stories || answer.steps.is_empty() {
        ui.line("");
        return print_runs(ui, answer);
    }
    for story in &answer.steps {
        ui.line("");
        let run = answer.runs.iter().filter(|run| run.id == story.run);
        run.for_each(|run| ui.cut(name(run)));
        let own = answer
            .lines
            .iter()
            .filter(|line| line.seq == Some(story.seq));
        let longest = own
            .filter_map(|line| line.text.as_deref())
            .max_by_key(|text| text.len());
        ui.lines(views::story::story(story, &story.run, longest));
    }
}
