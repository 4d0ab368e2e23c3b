//! The command line: one file a command, with its arguments, one call and its output.

mod address;
mod app;
mod args;
mod care;
mod complete;
mod config;
mod debugger;
mod diagnose;
mod export;
mod fabric;
mod gate;
mod list;
mod live;
mod load;
mod manual;
mod output;
mod search;

use std::convert::identity;
use std::process::ExitCode;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::{ArgMatches, Args, FromArgMatches, Parser, Subcommand};

use app::{App, Globals};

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
    #[command(flatten)]
    Runs(Runs),
    #[command(flatten)]
    Address(address::Command),
    #[command(flatten)]
    Debugger(debugger::Command),
    #[command(flatten)]
    Gate(gate::Command),
    Export(export::Args),
    #[command(flatten)]
    Live(live::Command),
    #[command(flatten)]
    Diagnose(diagnose::Command),
    #[command(flatten)]
    Care(care::Command),
    Pull(fabric::pull::Args),
    Completions(manual::CompletionsArgs),
    Man(manual::ManArgs),
}

#[derive(Subcommand)]
enum Runs {
    Load(load::Args),
    List(list::Args),
    Search(search::Args),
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
    let mut matches = match_quickly().unwrap_or_else(|| manual::command().get_matches());
    let cli = Cli::from_arg_matches_mut(&mut matches).unwrap_or_else(|error| error.exit());
    let mut app = App::new(cli.globals);
    let exit = run(&mut app, cli.command).and_then(|exit| match app.ui.finish() {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(error).context("cannot write the output"))
        }
        _ => Ok(exit),
    });
    match exit {
        Ok(Exit::Done) => ExitCode::SUCCESS,
        Ok(Exit::No) => ExitCode::from(1),
        Ok(Exit::Code(code)) => ExitCode::from(code),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            app.ui.error(format_args!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

/// Defining every command takes a tenth of a quick one's time, so this defines only the group that is named.
/// `None` leaves it to the whole definition, which alone gives help and errors.
fn match_quickly() -> Option<ArgMatches> {
    type Define = fn(clap::Command) -> clap::Command;
    fn group<G: Subcommand>(word: &str) -> Option<Define> {
        G::has_subcommand(word).then_some(G::augment_subcommands)
    }
    let groups = [
        group::<Runs>,
        group::<address::Command>,
        group::<debugger::Command>,
        group::<gate::Command>,
    ];
    let named = std::env::args_os()
        .skip(1)
        .find_map(|word| groups.iter().find_map(|group| group(word.to_str()?)));
    let root = clap::Command::new(manual::NAME).version(env!("CARGO_PKG_VERSION"));
    let root = Globals::augment_args(root);
    match named.unwrap_or(identity)(root).try_get_matches() {
        Err(version) if version.kind() == ErrorKind::DisplayVersion => version.exit(),
        matches => matches.ok().filter(|it| it.subcommand().is_some()),
    }
}

fn run(app: &mut App, command: Command) -> Result<Exit> {
    match command {
        Command::Runs(Runs::Load(args)) => load::run(app, args),
        Command::Runs(Runs::List(args)) => list::run(app, args),
        Command::Address(command) => address::run(app, command),
        Command::Debugger(command) => debugger::run(app, command),
        Command::Runs(Runs::Search(args)) => search::run(app, args),
        Command::Gate(command) => gate::run(app, command),
        Command::Export(args) => export::run(app, &args),
        Command::Live(command) => live::run(app, command),
        Command::Diagnose(command) => diagnose::run(app, command),
        Command::Care(command) => care::run(app, command),
        Command::Completions(args) => manual::completions(app, &args),
        Command::Man(args) => manual::man(app, &args),
        Command::Pull(args) => fabric::pull::run(app, &args),
    }
}

/// A broken pipe that nothing added a cause to is stdout's; one to a child or a server is an error.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let kind = match error.downcast_ref::<serde_json::Error>() {
        Some(error) => error.io_error_kind(),
        None => error
            .downcast_ref::<std::io::Error>()
            .map(std::io::Error::kind),
    };
    kind == Some(std::io::ErrorKind::BrokenPipe) && error.chain().count() == 1
}
