//! Judging runs: totals, comparisons and rules.

mod check;
mod compare;
mod stats;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{App, Exit};
use crate::analysis::stats::Prices;
use crate::ingest;

#[derive(clap::Subcommand)]
pub enum Command {
    Compare(compare::Args),
    Check(Box<check::Args>),
    Stats(stats::Args),
}

pub fn run(app: &mut App, command: Command) -> Result<Exit> {
    match command {
        Command::Compare(args) => compare::run(app, &args),
        Command::Check(args) => check::run(app, *args),
        Command::Stats(args) => stats::run(app, args),
    }
}

#[derive(clap::Args)]
struct PricesArg {
    /// Prices in LiteLLM's format, which outrank the built-in ones
    #[arg(
        long,
        value_name = "FILE",
        env = "AGENTDBG_PRICES",
        hide_env_values = true
    )]
    prices: Option<PathBuf>,
}

impl PricesArg {
    fn load(&self, app: &App) -> Result<Prices> {
        let configured = app
            .config()?
            .layers::<PathBuf>("prices")?
            .pop()
            .map(|(path, folder)| Path::join(folder, path));
        let mut prices = Prices::default();
        if let Some(path) = self.prices.as_ref().or(configured.as_ref()) {
            let read = ingest::read_text(path).and_then(|(json, _)| prices.extend(&json));
            read.with_context(|| format!("cannot read the prices in {}", path.display()))?;
        }
        Ok(prices)
    }
}
