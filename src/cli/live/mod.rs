//! Runs that are going on.

mod record;
mod serve;

use anyhow::Result;

use super::{App, Exit};

#[derive(clap::Subcommand)]
pub enum Command {
    Record(record::Args),
    Serve(serve::Args),
}

pub fn run(app: &mut App, command: Command) -> Result<Exit> {
    match command {
        Command::Record(args) => record::run(app, args),
        Command::Serve(args) => serve::run(app, &args),
    }
}
