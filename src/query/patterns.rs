use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::params::{Limit, RunFilter};
use super::{Library, Query};
use crate::analysis::patterns::{self, Outcomes, Pattern};

/// The errors, denials and failing tests that keep coming back across runs, with examples to open.
#[derive(Default, clap::Args, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Patterns {
    /// At most this many patterns; -1 for all [default: 20 as text, else all]
    #[arg(short = 'n', long, value_name = "N", allow_negative_numbers = true)]
    #[schemars(description = "At most this many patterns")]
    pub limit: Option<Limit>,
    /// What to rank them by
    #[arg(long, value_name = "KEY", default_value = "runs")]
    by: Ranking,
    #[command(flatten)]
    #[serde(flatten)]
    filter: RunFilter,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Ranking {
    /// The runs that they came up in
    #[default]
    Runs,
    /// How much commoner they are in runs that failed an evaluation than in those that passed
    Outcome,
}

impl Query for Patterns {
    type Response = Vec<Pattern>;

    fn answer(&self, library: &Library) -> Result<Vec<Pattern>> {
        let filter = self.filter.resolve()?;
        library.read_fresh(|store| {
            let runs: Vec<_> = filter.runs(store).collect::<Result<_>>()?;
            let why_none = match runs.len() {
                1.. if self.by == Ranking::Outcome => "nothing is commoner in runs that failed; `agentdbg load --outcomes` says which did",
                0 => super::list::why_no_runs(store)?,
                _ => "no error, denial or failing test came up twice in these runs",
            };
            let mut patterns = patterns::among(store, runs)?;
            if self.by == Ranking::Outcome {
                let lead = |pattern: &Pattern| pattern.outcomes.map_or(0.0, Outcomes::lead);
                patterns.retain(|pattern| lead(pattern) > 0.0);
                patterns.sort_by(|a, b| lead(b).total_cmp(&lead(a)));
            }
            if patterns.is_empty() {
                library.hint(why_none);
            }
            (self.limit.unwrap_or(Limit::ALL)).apply(&mut patterns, "patterns", library);
            Ok(patterns)
        })
    }
}
