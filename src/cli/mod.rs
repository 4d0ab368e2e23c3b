//! The command line: one file a command, with its arguments, one call and its output.

mod app;
mod args;
mod ask;
mod backup;
mod bisect;
mod blame;
mod calls;
mod cat;
mod check;
mod checkout;
mod compare;
mod complete;
mod debug;
mod diff;
mod export;
mod forget;
mod history;
mod list;
mod load;
mod manual;
mod mcp;
mod output;
mod overlay;
mod patterns;
mod provenance;
mod pull;
mod record;
mod search;
mod send;
mod serve;
mod show;
mod stats;
mod status;
mod summary;
mod timeline;
mod value_at;
mod verify;
mod why;

use std::process::ExitCode;

use anyhow::Result;
use clap::{FromArgMatches, Parser, Subcommand};

use app::{App, Globals};

/// Each worker of a load holds a run's marks, about 10 MB, and more of them would queue for the one writer.
const MAX_WORKERS: usize = 6;

/// A debugger for AI agent runs: what happened at any step, what the model saw, and what the files held
#[derive(Parser)]
#[command(version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
enum Command {
    Load(load::Args),
    List(list::Args),
    Search(search::Args),
    History(history::Args),
    ValueAt(value_at::Args),
    Overlay(overlay::Args),
    Diff(diff::Args),
    Provenance(provenance::Args),
    Summary(summary::Args),
    Show(show::Args),
    Debug(debug::Args),
    Timeline(timeline::Args),
    Calls(calls::Args),
    Cat(cat::Args),
    Blame(blame::Args),
    Why(why::Args),
    Checkout(checkout::Args),
    Bisect(bisect::Args),
    Compare(compare::Args),
    Check(Box<check::Args>),
    Stats(stats::Args),
    Patterns(patterns::Args),
    Export(export::Args),
    Record(record::Args),
    Serve(serve::Args),
    Ask(ask::Args),
    Mcp(mcp::Args),
    Send(send::Args),
    Status(status::Args),
    Verify(verify::Args),
    Backup(backup::Args),
    Forget(forget::Args),
    Pull(pull::Args),
    Completions(manual::CompletionsArgs),
    Man(manual::ManArgs),
}

/// How a command that had no error ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Done,
    /// The answer is no, and was printed in full.
    No,
    /// As a child process did.
    Code(u8),
}

impl Exit {
    fn no_if(is_no: bool) -> Self {
        if is_no { Self::No } else { Self::Done }
    }
}

pub fn main() -> ExitCode {
    clap_complete::CompleteEnv::with_factory(manual::command)
        .var(manual::COMPLETE_VARIABLE)
        .complete();
    let mut matches = manual::command().get_matches();
    let cli = Cli::from_arg_matches_mut(&mut matches).unwrap_or_else(|error| error.exit());
    let mut app = App::new(cli.globals);
    let exit = run(&mut app, cli.command).and_then(|exit| match app.finish() {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(error).context("cannot write the output"))
        }
        _ => Ok(exit),
    });
    match exit {
        Ok(Exit::Done) => ExitCode::SUCCESS,
        Ok(Exit::No) => ExitCode::from(1),
        Ok(Exit::Code(code)) => ExitCode::from(code),
        Err(error) => {
            let code = crate::query::exit_code(&error);
            if code != 0 {
                app.ui.error(format_args!("{error:#}"));
            }
            ExitCode::from(code)
        }
    }
}

fn run(app: &mut App, command: Command) -> Result<Exit> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    rayon::ThreadPoolBuilder::new()
        .num_threads(cores.min(MAX_WORKERS))
        .build_global()?;
    match command {
        Command::Load(args) => load::run(app, args),
        Command::List(args) => list::run(app, args),
        Command::Search(args) => search::run(app, args),
        Command::History(args) => history::run(app, &args),
        Command::ValueAt(args) => value_at::run(app, &args),
        Command::Overlay(args) => overlay::run(app, &args),
        Command::Diff(args) => diff::run(app, &args),
        Command::Provenance(args) => provenance::run(app, &args),
        Command::Summary(args) => summary::run(app, &args),
        Command::Show(args) => show::run(app, args),
        Command::Debug(args) => debug::run(app, &args),
        Command::Timeline(args) => timeline::run(app, &args),
        Command::Calls(args) => calls::run(app, &args),
        Command::Cat(args) => cat::run(app, &args),
        Command::Blame(args) => blame::run(app, &args),
        Command::Why(args) => why::run(app, &args),
        Command::Checkout(args) => checkout::run(app, &args),
        Command::Bisect(args) => bisect::run(app, &args),
        Command::Compare(args) => compare::run(app, args),
        Command::Check(args) => check::run(app, &args),
        Command::Stats(args) => stats::run(app, &args),
        Command::Patterns(args) => patterns::run(app, args),
        Command::Export(args) => export::run(app, &args),
        Command::Record(args) => record::run(app, args),
        Command::Serve(args) => serve::run(app, &args),
        Command::Ask(args) => ask::run(app, &args),
        Command::Mcp(args) => mcp::run(app, &args),
        Command::Send(args) => send::run(app, &args),
        Command::Status(args) => status::run(app, &args),
        Command::Verify(args) => verify::run(app, &args),
        Command::Backup(args) => backup::run(app, &args),
        Command::Forget(args) => forget::run(app, &args),
        Command::Pull(args) => pull::run(app, &args),
        Command::Completions(args) => manual::completions(app, &args),
        Command::Man(args) => manual::man(app, &args),
    }
}
