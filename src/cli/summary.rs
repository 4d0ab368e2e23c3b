use anyhow::Result;

use crate::cli::{App, Exit};
use crate::export;
use crate::query::summary::{Summarise, Summarised};
use crate::term::views::summary::{self, MAX_LINES};

const COLUMNS_IN_A_PIPE: usize = 120;

const EXAMPLES: &str = "\
Examples:
  agentdbg summary last
  agentdbg summary run.jsonl
  agentdbg summary last --format md > handover.md   For a pull request, or for another agent";

/// See a run on one screen
///
/// It gives the problems, turns, files, checks, commits and cost. The number at the start of a line is a seq,
/// which `agentdbg show RUN --seq N` opens.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    summarise: Summarise,
    /// What to print [default: text]
    #[arg(long, value_name = "KIND", conflicts_with = "json")]
    format: Option<Format>,
    /// Keep secrets and home folders in the Markdown
    #[arg(long)]
    no_redact: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// At most 40 lines
    Text,
    /// All of it, with secrets redacted
    #[value(alias = "markdown")]
    Md,
    Json,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let Summarised { recap, run } = app.ask(&args.summarise)?;
    match args.format.or(app.globals.json.then_some(Format::Json)) {
        Some(Format::Json) => app.ui.json(&recap)?,
        Some(Format::Md) => {
            let mut privacy = app.privacy(args.no_redact, false)?;
            privacy.study_run(&run)?;
            app.ui
                .bytes(export::summary::markdown(&recap, &mut privacy).as_bytes());
            if let Some(redacted) = privacy.report().filter(|_| privacy.has_redacted()) {
                app.ui.note(redacted);
            }
        }
        Some(Format::Text) | None => {
            let columns = app.ui.width().unwrap_or(COLUMNS_IN_A_PIPE);
            for row in summary::screen(&recap, columns, MAX_LINES) {
                app.ui.line(row.line);
            }
            app.ui
                .hint("`show RUN --seq N` opens a line's step, and --format md leaves nothing out");
        }
    }
    Ok(Exit::Done)
}
