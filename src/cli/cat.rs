use std::path::PathBuf;

use anyhow::Result;

use crate::cli::output::{self, Existing};
use crate::cli::{App, Exit};
use crate::query::cat::Cat;
use crate::text::safe;

const EXAMPLES: &str = "\
Examples:
  agentdbg cat last src/todo.js --original -o todo.orig.js   As it was before the run changed it
  agentdbg cat last src/todo.js --before 31
  agentdbg cat last big.log --partial";

/// Recover a file's exact bytes as of any step
///
/// A git repository fills in what the run did not read. If the content is not wholly known, nothing is printed, the reason is given and the exit code is 1.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    cat: Cat,
    /// Write to this file, whole or not at all
    #[arg(short, long, value_name = "FILE", conflicts_with = "json")]
    output: Option<PathBuf>,
    /// Overwrite the file if it exists
    #[arg(long, requires = "output")]
    force: bool,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let content = app.ask(&args.cat)?;
    let text = content.text();
    if app.globals.json {
        app.ui.json(&content)?;
    } else if let (Some(text), Some(path)) = (text, &args.output) {
        let existing = if args.force {
            Existing::Replace
        } else {
            Existing::Refuse
        };
        output::write_file(&app.library, path, existing, |out| {
            Ok(out.write_all(text.as_bytes())?)
        })?;
    } else if let Some(text) = text {
        let shown = if app.ui.is_terminal() {
            safe::text(&text.replace("\r\n", "\n")).into_owned()
        } else {
            text.to_owned()
        };
        app.ui.bytes(shown.as_bytes());
    }
    Ok(Exit::no_if(text.is_none()))
}
