use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::params::{Limit, PricesArg, STORED_RUN};
use super::{Library, Query};
use crate::analysis::compare::{Basis, Comparison};

/// Where two runs part, and how their steps, files and totals differ after that.
#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Compare {
    /// The run or trace file to start from
    #[schemars(description = STORED_RUN)]
    a: String,
    /// The one to set beside it
    b: String,
    /// What to compare [default: call, but kind for runs of different agents or formats]
    #[arg(long, value_name = "BASIS")]
    by: Option<Basis>,
    /// At most this many changes; -1 for all, with whole diffs [default: 40, but all in JSON]
    #[arg(short = 'n', long, value_name = "N", allow_negative_numbers = true)]
    #[schemars(description = "At most this many changes")]
    pub limit: Option<Limit>,
    #[command(flatten)]
    #[serde(skip)]
    prices: PricesArg,
}

impl Query for Compare {
    type Response = Comparison;

    fn answer(&self, library: &Library) -> Result<Comparison> {
        let (a, b) = (library.run(&self.a)?, library.run(&self.b)?);
        let mut comparison = Comparison::of(&a, &b, self.by, &self.prices.load(library)?)?;
        (self.limit.unwrap_or(Limit::ALL)).apply(&mut comparison.changes, "changes", library);
        Ok(comparison)
    }
}
