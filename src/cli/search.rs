use anyhow::Result;

use super::{App, Exit};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_app: &mut App, _args: Args) -> Result<Exit> {
    anyhow::bail!("not available yet")
}
