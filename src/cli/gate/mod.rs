//! Judging runs: totals, comparisons and rules.

mod stats;

use anyhow::Result;

use super::{App, Exit};

#[derive(clap::Subcommand)]
pub enum Command {
    Stats(stats::Args),
}

pub fn run(app: &mut App, command: Command) -> Result<Exit> {
    match command {
        Command::Stats(args) => stats::run(app, args),
    }
}
