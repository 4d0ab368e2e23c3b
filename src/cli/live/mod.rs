//! Runs that are going on.

mod record;

use anyhow::Result;

use super::{App, Exit};

#[derive(clap::Subcommand)]
pub enum Command {
    Record(record::Args),
}

pub fn run(app: &mut App, command: Command) -> Result<Exit> {
    match command {
        Command::Record(args) => record::run(app, args),
    }
}
