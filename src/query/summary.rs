use std::sync::Arc;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::params::{PricesArg, STORED_RUN};
use super::{Library, Query};
use crate::analysis::summary::Recap;
use crate::findings;
use crate::run::Run;

/// A run at a glance: what was asked in each turn, problems, changed files, checks, commits and cost.
#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Summarise {
    /// A run's id or its start, `last`, `last~N`, a trace file, or - for standard input
    #[schemars(description = STORED_RUN)]
    run: String,
    #[command(flatten)]
    #[serde(skip)]
    prices: PricesArg,
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct Summarised {
    pub recap: Recap,
    #[serde(skip)]
    pub run: Arc<Run>,
}

impl Query for Summarise {
    type Response = Summarised;

    fn answer(&self, library: &Library) -> Result<Summarised> {
        let run = library.run(&self.run)?;
        let recap = Recap::of(&run, findings::of(&run)?, &self.prices.load(library)?)?;
        Ok(Summarised { recap, run })
    }
}
