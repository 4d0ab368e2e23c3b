//! The run, scope and stops that a command reads.

use anyhow::Result;

use crate::analysis::cursor::{Cursor, Stop, Stops};
use crate::analysis::notebook::Notebook;
use crate::cli::complete;
use crate::model::Seq;
use crate::run::{Run, Thread};

#[derive(clap::Args)]
pub struct RunArgs {
    /// A run's id or its start, `last`, `last~N`, a trace file, or - for standard input
    #[arg(add = complete::runs())]
    pub run: String,
    /// The subagent whose seqs are meant; the start of its key will do [default: the main agent]
    #[arg(long, value_name = "KEY", add = complete::scopes())]
    pub scope: Option<String>,
}

impl RunArgs {
    /// Without `--scope`, a subagent's file that was given alone stands for its run.
    pub fn thread<'a>(&self, run: &'a Run) -> Result<&'a Thread> {
        match run.threads() {
            [main, only] if self.scope.is_none() && main.head == 0 => Ok(only),
            _ => run.thread_named(self.scope.as_deref()),
        }
    }
}

#[derive(clap::Args)]
pub struct StopArgs {
    /// What to stop on [default: changes,failures,permissions,tests]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub stops: Option<Vec<Stop>>,
}

impl StopArgs {
    pub fn stops(&self) -> Stops {
        self.stops
            .as_ref()
            .map_or(Stops::USUAL, |stops| stops.iter().copied().collect())
    }
}

pub fn cursor_at(notebook: &Notebook, thread: &Thread, seq: Seq) -> Result<Cursor> {
    thread.ensure_has(seq)?;
    notebook.locate(thread, seq).ok_or_else(|| {
        anyhow::anyhow!(
            "the scope `{}` has no steps; `agentdbg timeline` lists its records",
            thread.scope
        )
    })
}
