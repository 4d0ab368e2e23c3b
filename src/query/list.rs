use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::params::{Limit, RunFilter};
use super::{Library, Query};
use crate::analysis::list::{self, Filter, Sort};
use crate::index::Summary;
use crate::space::stored;
use crate::store::Store;

/// The stored runs, newest first.
#[derive(Default, clap::Args, Deserialize, JsonSchema)]
#[serde(default)]
pub struct List {
    /// The order of the runs
    #[arg(
        long,
        value_name = "KEY",
        default_value = "updated",
        conflicts_with = "space"
    )]
    pub sort: Sort,
    /// Turn the order round
    #[arg(long, conflicts_with = "space")]
    pub reverse: bool,
    /// At most this many rows; -1 for all [default: 20 runs on a terminal, else all]
    #[arg(short = 'n', long, value_name = "N", allow_negative_numbers = true)]
    #[schemars(description = "At most this many runs")]
    pub limit: Option<Limit>,
    /// Leave out this many rows first
    #[arg(long, value_name = "N", default_value_t = 0)]
    #[serde(skip)]
    pub offset: usize,
    #[command(flatten)]
    #[serde(flatten)]
    pub filter: RunFilter,
    /// Also runs that their provider has deleted
    #[arg(long, conflicts_with = "space")]
    pub all: bool,
}

impl Query for List {
    type Response = Vec<Summary>;

    fn answer(&self, library: &Library) -> Result<Vec<Summary>> {
        let filter = Filter {
            include_deleted: self.all,
            ..self.filter.resolve()?
        };
        let end = self
            .offset
            .saturating_add(self.limit.unwrap_or(Limit::ALL).0);
        let is_store_order = self.sort == Sort::Updated && !self.reverse;
        let needed = if is_store_order {
            end.saturating_add(1)
        } else {
            usize::MAX
        };
        library.read_fresh(|store| {
            let mut runs = filter
                .runs(store)
                .take(needed)
                .collect::<Result<Vec<_>>>()?;
            list::sort(&mut runs, self.sort);
            if self.reverse {
                runs.reverse();
            }
            if runs.len() > end {
                library.hint(format!(
                    "there are more runs: --offset {end} shows the next, and --limit -1 all"
                ));
            } else if runs.is_empty() {
                library.hint(why_no_runs(store)?);
            }
            let rows = runs.into_iter().take(end).skip(self.offset);
            rows.map(|mut run| {
                stored::add_other_views(store, &mut run.summary).map(|()| run.summary)
            })
            .collect()
        })
    }
}

pub(super) fn why_no_runs(store: &Store) -> Result<&'static str> {
    Ok(match store.run_count()? {
        0 => "the store has no runs yet; run `agentdbg load`",
        _ => "no run matches",
    })
}
