//! Reading one run: its stages, events, model calls and files.

mod blame;
mod calls;
mod cat;
mod debug;
mod show;
mod timeline;

use anyhow::Result;

use super::{App, Exit, complete};
use crate::analysis::cursor::{Cursor, Stop, Stops};
use crate::analysis::notebook::Notebook;
use crate::model::Seq;
use crate::run::{Run, Thread};

#[derive(clap::Subcommand)]
pub enum Command {
    Show(show::Args),
    Debug(debug::Args),
    Timeline(timeline::Args),
    Calls(calls::Args),
    Cat(cat::Args),
    Blame(blame::Args),
}

pub fn run(app: &mut App, command: Command) -> Result<Exit> {
    match command {
        Command::Show(args) => show::run(app, &args),
        Command::Debug(args) => debug::run(app, &args),
        Command::Timeline(args) => timeline::run(app, &args),
        Command::Calls(args) => calls::run(app, &args),
        Command::Cat(args) => cat::run(app, &args),
        Command::Blame(args) => blame::run(app, &args),
    }
}

#[derive(clap::Args)]
struct RunArgs {
    /// A run's id or its start, `last`, `last~N`, a trace file, or - for standard input
    #[arg(add = complete::runs())]
    run: String,
    /// The subagent whose seqs are meant; the start of its key will do [default: the main agent]
    #[arg(long, value_name = "KEY", add = complete::scopes())]
    scope: Option<String>,
}

impl RunArgs {
    /// Without `--scope`, a subagent's file that was given alone stands for its run.
    fn thread<'a>(&self, run: &'a Run) -> Result<&'a Thread> {
        match run.threads() {
            [main, only] if self.scope.is_none() && main.head == 0 => Ok(only),
            _ => run.thread_named(self.scope.as_deref()),
        }
    }
}

#[derive(clap::Args)]
struct StopArgs {
    /// What to stop on [default: changes,failures,permissions,tests]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    stops: Option<Vec<Stop>>,
}

impl StopArgs {
    fn stops(&self) -> Stops {
        self.stops
            .as_ref()
            .map_or(Stops::USUAL, |stops| stops.iter().copied().collect())
    }
}

fn cursor_at(notebook: &Notebook, thread: &Thread, seq: Seq) -> Result<Cursor> {
    thread.ensure_has(seq)?;
    notebook.locate(thread, seq).ok_or_else(|| {
        anyhow::anyhow!(
            "the scope `{}` has no steps; `agentdbg timeline` lists its records",
            thread.scope
        )
    })
}
