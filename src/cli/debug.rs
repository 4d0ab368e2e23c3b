use anyhow::{Result, ensure};

use crate::analysis::notebook::Notebook;
use crate::cli::{App, Exit};
use crate::model::Seq;
use crate::query::params::{PricesArg, RunArgs, StopArgs};
use crate::query::stages::cursor_at;
use crate::tui::{self, Debugger};

const EXAMPLES: &str = "\
Examples:
  agentdbg debug last
  agentdbg debug run.jsonl --seq 33
  agentdbg debug last --follow        Keep up with a run that is going on

Press ? for the keys. For scripts, `agentdbg show --seq N --move ... --tab NAME` has the same cursor.";

/// Step through a run in a full-screen debugger
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// Start at this seq [default: the summary, and behind it the first stop]
    #[arg(long, value_name = "N")]
    seq: Option<Seq>,
    #[command(flatten)]
    stops: StopArgs,
    /// Keep up with the run as it grows
    #[arg(short, long)]
    follow: bool,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    ensure!(
        app.is_read_on_a_terminal(),
        "`debug` needs a terminal; `agentdbg show RUN --seq N --tab NAME` prints the same views"
    );
    let (run, follower) = if args.follow {
        app.follow(&args.run.run)
            .map(|(run, follower)| (run, Some(follower)))?
    } else {
        (app.library.run(&args.run.run)?, None)
    };
    let notebook = Notebook::new(run)?;
    ensure!(
        args.follow || !notebook.stages().is_empty(),
        "the run has no steps; `agentdbg timeline` lists its records"
    );
    let thread = args.run.thread(notebook.run())?;
    let start = match args.seq {
        Some(seq) => Some(cursor_at(&notebook, thread, seq)?),
        None => notebook
            .locate(thread, 0)
            .filter(|_| args.run.scope.is_some()),
    };
    let prices = PricesArg::default().load(&app.library)?;
    let mut debugger = Debugger::new(notebook, start, args.stops.stops(), args.follow, prices)?;
    if start.is_none() && !args.follow {
        debugger.open_summary();
    }
    tui::run(debugger, follower)
        .map(|signal| signal.map_or(Exit::Done, |signal| Exit::Code(128 + signal)))
}
