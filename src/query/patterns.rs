use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::params::{Limit, RunFilter};
use super::{Library, Query};
use crate::analysis::patterns::{self, Pattern};

/// The errors, denials and failing tests that keep coming back across runs, with examples to open.
#[derive(Default, clap::Args, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Patterns {
    /// At most this many patterns; -1 for all [default: 20 as text, else all]
    #[arg(short = 'n', long, value_name = "N", allow_negative_numbers = true)]
    #[schemars(description = "At most this many patterns")]
    pub limit: Option<Limit>,
    #[command(flatten)]
    #[serde(flatten)]
    filter: RunFilter,
}

impl Query for Patterns {
    type Response = Vec<Pattern>;

    fn answer(&self, library: &Library) -> Result<Vec<Pattern>> {
        let filter = self.filter.resolve()?;
        library.read_fresh(|store| {
            let runs: Vec<_> = filter.runs(store).collect::<Result<_>>()?;
            let why_none = match runs.len() {
                0 => super::list::why_no_runs(store)?,
                _ => "no error, denial or failing test came up twice in these runs",
            };
            let mut patterns = patterns::among(store, runs)?;
            if patterns.is_empty() {
                library.hint(why_none);
            }
            (self.limit.unwrap_or(Limit::ALL)).apply(&mut patterns, "patterns", library);
            Ok(patterns)
        })
    }
}
