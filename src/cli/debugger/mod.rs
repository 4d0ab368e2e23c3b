use anyhow::Result;

use super::{App, Exit};

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn run(_app: &mut App, command: Command) -> Result<Exit> {
    match command {}
}
