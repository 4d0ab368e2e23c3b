//! The prices that costs are estimated from.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::analysis::cost::Prices;
use crate::ingest;
use crate::query::{Library, path_variable};

#[derive(Default, clap::Args)]
pub struct PricesArg {
    /// Prices in LiteLLM's format, which outrank the built-in ones [env: AGENTDBG_PRICES]
    #[arg(long, value_name = "FILE")]
    pub prices: Option<PathBuf>,
}

impl PricesArg {
    pub fn load(&self, library: &Library) -> Result<Prices> {
        let configured = library
            .config()?
            .layers::<PathBuf>("prices")?
            .pop()
            .map(|(path, folder)| Path::join(folder, path));
        let mut prices = Prices::default();
        let chosen = self
            .prices
            .clone()
            .or_else(|| path_variable("AGENTDBG_PRICES"));
        if let Some(path) = &chosen.or(configured) {
            library.protect(path);
            let read = ingest::read_text(path).and_then(|(json, _)| prices.extend(&json));
            read.with_context(|| format!("cannot read the prices in {}", path.display()))?;
        }
        Ok(prices)
    }
}
