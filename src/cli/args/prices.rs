//! The prices that costs are estimated from.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::analysis::cost::Prices;
use crate::cli::App;
use crate::ingest;

#[derive(clap::Args)]
pub struct PricesArg {
    /// Prices in LiteLLM's format, which outrank the built-in ones
    #[arg(
        long,
        value_name = "FILE",
        env = "AGENTDBG_PRICES",
        hide_env_values = true
    )]
    pub prices: Option<PathBuf>,
}

impl PricesArg {
    pub fn load(&self, app: &App) -> Result<Prices> {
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
