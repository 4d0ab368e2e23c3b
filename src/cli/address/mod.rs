use anyhow::Result;

use super::{App, Exit};

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn run(_app: &mut App, command: Command) -> Result<Exit> {
    match command {}
}

/// The flags of `list SPACE`.
#[derive(clap::Args)]
pub struct ContentsArgs {}

/// `list SPACE`.
pub fn list_contents(
    _app: &mut App,
    _space: &str,
    _args: &ContentsArgs,
    _offset: usize,
    _limit: super::args::Limit,
) -> Result<Exit> {
    anyhow::bail!("not available yet")
}
