use anyhow::Result;

use crate::analysis::blame::{BlamedLine, LineOrigin, blame};
use crate::analysis::recover::{When, recover};
use crate::cli::args::run::RunArgs;
use crate::cli::{App, Exit, cat, complete};
use crate::model::Seq;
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
    run: RunArgs,
    /// The file, relative to the run's folder or absolute
    #[arg(add = complete::files())]
    path: String,
    /// After this seq [default: the last]
    #[arg(long, value_name = "N")]
    seq: Option<Seq>,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let run = app.run(&args.run.run)?;
    let (thread, name) = (args.run.thread(&run)?, run.file_name(&args.path));
    let lines = blame(&run, &name, args.seq.map(|seq| thread.position(seq)))?;
    if lines.is_none() {
        let found = recover(&run, thread, &name, args.seq.map_or(When::End, When::At))?;
        cat::explain(app, &run, &name, &found, false);
    }
    app.report(&lines.as_deref().unwrap_or_default(), |ui, lines| {
        print(ui, lines)
    })?;
    Ok(Exit::no_if(lines.is_none()))
}

fn print(ui: &mut Ui, lines: &[BlamedLine]) {
    let author = |BlamedLine { author, .. }: &BlamedLine| match (author.origin, &author.tool) {
        (LineOrigin::Written, Some(tool)) => (
            Tone::Seq,
            format!("{} {tool}", author.scope.place(author.seq)),
        ),
        (LineOrigin::Original, _) => (Tone::Dim, "original".to_owned()),
        _ => (
            Tone::Warn,
            format!("unknown, seen at {}", author.scope.place(author.seq)),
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
