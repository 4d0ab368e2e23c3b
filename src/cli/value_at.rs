use anyhow::Result;
use serde::Serialize;

use crate::cli::{App, Exit};
use crate::query::address::{Found, ValueAt, Valued};
use crate::term::Ui;

const EXAMPLES: &str = "\
Examples:
  agentdbg value-at last usage
  agentdbg value-at last context --seq 40                   What the model held then
  agentdbg value-at last file:src/todo.js --seq 40 --path content --raw
  agentdbg value-at space.sqlite of:fid1:abc --follow-links --full-depth";

/// Print an entity's value as of a seq
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    value_at: ValueAt,
    /// Print a string exactly as it is; for null or no value, print nothing and exit with 1
    #[arg(long, conflicts_with = "json")]
    raw: bool,
    /// Exit with 1 if there is no value
    #[arg(long)]
    exit_code: bool,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let valued = app.ask(&args.value_at)?;
    let found = valued.found();
    match &valued {
        _ if app.globals.json => app.ui.json(&valued)?,
        Valued::Plain { reason, .. } if args.raw && found == Found::Null => match reason {
            Some(reason) => app.ui.hint(format_args!("it is not known: {reason}")),
            None => app.ui.hint("the value is null"),
        },
        _ if args.raw && found != Found::Value => {}
        _ if found < Found::Null => app.ui.line("(absent)"),
        Valued::Plain { value, .. } => {
            let text = value.as_ref().and_then(|value| value.as_str());
            print(&mut app.ui, value, text.filter(|_| args.raw))?;
        }
        Valued::Fabric { answer, .. } => {
            let text = (answer.value.as_ref()).and_then(|value| Some(value.as_text()?.lossy()));
            print(
                &mut app.ui,
                &answer.value,
                text.as_deref().filter(|_| args.raw),
            )?;
        }
    }
    Ok(Exit::no_if(
        (args.exit_code && found < Found::Null) || (args.raw && found != Found::Value),
    ))
}

fn print(ui: &mut Ui, value: &impl Serialize, raw: Option<&str>) -> Result<()> {
    match raw {
        Some(text) => ui.bytes(text.as_bytes()),
        None => ui.json(value)?,
    }
    Ok(())
}
