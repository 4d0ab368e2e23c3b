use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::params::{Limit, PricesArg, RunFilter};
use super::{Library, Query};
use crate::analysis::stats::{self, By, Counted};
use crate::index::Summary;
use crate::index::ledger::Ledger;
use crate::run::Run;

/// Totals of tokens, cost, calls, failures and time. Each conversation counts once.
#[derive(Default, clap::Args, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Stats {
    /// The runs, trace files or folders [default: every run in the store]
    #[arg(value_name = "RUN")]
    #[serde(rename = "run")]
    #[schemars(
        description = "Ids from `list`, or `last`; without any, every run that the filters choose"
    )]
    runs: Vec<String>,
    /// Also give the totals of each of these
    #[arg(long, value_name = "GROUP")]
    by: Option<By>,
    /// At most this many groups; -1 for all
    #[arg(short = 'n', long, value_name = "N", allow_negative_numbers = true)]
    limit: Option<Limit>,
    #[command(flatten)]
    #[serde(skip)]
    prices: PricesArg,
    #[command(flatten)]
    #[serde(flatten)]
    filter: RunFilter,
}

#[derive(Serialize)]
pub struct Totals {
    #[serde(flatten)]
    pub stats: stats::Stats,
    /// By the ids of the runs.
    #[serde(skip)]
    pub titles: HashMap<String, String>,
}

impl Query for Stats {
    type Response = Totals;

    fn answer(&self, library: &Library) -> Result<Totals> {
        let prices = self.prices.load(library)?;
        let counted = if let Some(filter) = self.filter.unless_named(&self.runs)? {
            library.read_fresh(|store| {
                let runs = filter.runs(store).collect::<Result<_>>()?;
                stats::stored::for_totals(store, runs, self.by, &prices)
            })?
        } else {
            let count = |(_, run): (String, Arc<Run>)| {
                let ledger = Ledger::of(&run);
                // No total depends on findings.
                Counted {
                    summary: Summary::with(&run, &ledger, &[]),
                    ledger,
                }
            };
            let runs = library.runs(&self.runs)?.into_iter();
            stats::count_once(runs.map(count).collect())
        };
        let mut stats = stats::Stats::of(
            counted.iter().map(|run| (&run.summary, &run.ledger)),
            self.by,
            &prices,
        );
        (self.limit.unwrap_or(Limit::ALL)).apply(&mut stats.groups, "groups", library);
        if counted.is_empty() {
            library.hint(super::list::why_no_runs(&library.store()?)?);
        }
        let titled = |run: Counted| Some((run.summary.id, run.summary.title?));
        Ok(Totals {
            stats,
            titles: counted.into_iter().filter_map(titled).collect(),
        })
    }
}
