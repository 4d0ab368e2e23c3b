use anyhow::Result;

use crate::analysis::blame::{BlamedLine, LineOrigin};
use crate::cli::{App, Exit};
use crate::git::short;
use crate::query::blame::{Blame, Blamed};
use crate::term::Ui;
use crate::term::styled::{Line, Tone};

const EXAMPLES: &str = "\
Examples:
  agentdbg blame last src/todo.js
  agentdbg blame last src/todo.js --seq 40";

/// Show each line of a file with the step that wrote it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    blame: Blame,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let (lines, exit) = match app.ask(&args.blame)? {
        Blamed::Lines(lines) => (lines, Exit::Done),
        Blamed::Unknown { .. } => (Vec::new(), Exit::No),
    };
    if let Some(commit) = lines.iter().find_map(|line| line.author.commit.as_ref()) {
        app.ui.hint(format_args!(
            "lines that the run did not write are from commit {}",
            short(commit)
        ));
    }
    app.report(&lines, |ui, lines| print(ui, lines))?;
    Ok(exit)
}

fn print(ui: &mut Ui, lines: &[BlamedLine]) {
    let author =
        |BlamedLine { author, .. }: &BlamedLine| match (author.origin, &author.tool, author.seq) {
            (LineOrigin::Written, Some(tool), Some(seq)) => {
                (Tone::Seq, format!("{} {tool}", author.scope.place(seq)))
            }
            (LineOrigin::Original, ..) => (Tone::Dim, "original".to_owned()),
            (_, _, None) => match &author.commit {
                Some(commit) => (Tone::Dim, format!("commit {}", short(commit))),
                None => (Tone::Warn, "unknown".to_owned()),
            },
            (_, _, Some(seq)) => (
                Tone::Warn,
                format!("unknown, seen at {}", author.scope.place(seq)),
            ),
        };
    let author_width = lines
        .iter()
        .map(|line| author(line).1.chars().count())
        .max()
        .unwrap_or(0);
    let number_width = lines.len().to_string().len();
    for line in lines {
        let (tone, name) = author(line);
        let start = Line::of(tone, format!("{name:author_width$}"))
            .and(Tone::Dim, format!(" {:>number_width$} │ ", line.line));
        ui.styled(
            &start
                .margin()
                .and(Tone::Plain, line.text.trim_end_matches('\r')),
        );
    }
}
