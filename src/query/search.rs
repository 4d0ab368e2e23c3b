use std::collections::HashMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::params::{Limit, RunFilter, STORED_RUN};
use super::{Library, Query};
use crate::analysis::search::{self, Found, Hit, Kind, Options};
use crate::index::Summary;
use crate::model::Error;
use crate::space::stored;

#[derive(clap::Args, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Wanted {
    /// What to find; put -- before a text that starts with a dash
    #[schemars(description = "What to find; case matters only if it has a capital")]
    pub text: String,
    /// The text is a regular expression
    #[arg(long)]
    #[serde(default)]
    pub regex: bool,
    /// Look only in these kinds of text
    #[arg(long = "in", value_name = "KIND", value_delimiter = ',')]
    #[serde(default, rename = "in")]
    pub kinds: Vec<Kind>,
    /// Case never matters
    #[arg(short, long, overrides_with = "case_sensitive")]
    #[serde(default)]
    pub ignore_case: bool,
    /// Case always matters
    #[arg(short = 's', long)]
    #[serde(default)]
    pub case_sensitive: bool,
    /// Show this many lines on each side of a match
    #[arg(short = 'C', long, value_name = "N", default_value_t = 0)]
    #[serde(default)]
    pub context: usize,
}

impl Wanted {
    fn compiled(&self) -> Result<search::Query, Error> {
        let options = Options {
            is_regex: self.regex,
            ignore_case: (self.ignore_case || self.case_sensitive).then_some(self.ignore_case),
            kinds: self.kinds.clone(),
            context: self.context,
        };
        search::Query::new(&self.text, options).map_err(Error::invalid)
    }
}

/// Finds text in many runs, newest first.
#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Search {
    #[command(flatten)]
    #[serde(flatten)]
    pub wanted: Wanted,
    /// The runs or trace files to look in [default: every run]
    #[arg(value_name = "RUN")]
    #[serde(default, rename = "run")]
    pub runs: Vec<String>,
    /// At most this many rows; -1 for all [default: 200 hits on a terminal, else all]
    #[arg(short = 'n', long, value_name = "N", allow_negative_numbers = true)]
    pub limit: Option<Limit>,
    #[command(flatten)]
    #[serde(flatten)]
    pub filter: RunFilter,
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct Hits {
    pub rows: Vec<Hit>,
    /// The limit left some out.
    #[serde(skip)]
    pub has_more: bool,
}

impl Query for Search {
    type Response = Hits;

    fn answer(&self, library: &Library) -> Result<Hits> {
        let (query, Limit(limit)) = (self.wanted.compiled()?, self.limit.unwrap_or(Limit::ALL));
        let mut hits = Vec::new();
        if let Some(filter) = self.filter.unless_named(&self.runs)? {
            let found = library.read_fresh(|store| {
                let mut runs = filter.runs(store).map(|listed| Ok(listed?.pk)).peekable();
                if runs.peek().is_none() {
                    library.hint(super::list::why_no_runs(store)?);
                }
                search::in_runs(store, runs, &query, limit)
            })?;
            hits = hits_of(found, library);
        }
        for name in &self.runs {
            let archive = library.archive(name)?;
            let found = search::in_runs(archive.store(), [Ok(archive.row().pk)], &query, limit)?;
            hits.extend(hits_of(found, library));
        }
        let has_more = hits.len() > limit;
        if has_more {
            library.hint(format!(
                "showing the first {limit} hits; --limit -1 shows all"
            ));
            hits.truncate(limit);
        }
        Ok(Hits {
            rows: hits,
            has_more,
        })
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct HitsByRun {
    runs: Vec<RunHits>,
    has_more: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(JsonSchema))]
struct RunHits {
    run: Summary,
    hits: Vec<Hit>,
}

impl Search {
    /// The hits under the rows of their runs.
    pub fn by_run(&self, library: &Library) -> Result<HitsByRun> {
        let Hits { rows, has_more } = self.answer(library)?;
        let mut hits = HashMap::<String, Vec<Hit>>::new();
        for hit in rows {
            hits.entry(hit.run.clone()).or_default().push(hit);
        }
        let (store, mut runs) = (library.store()?, Vec::new());
        for listed in stored::newest_first(&store) {
            let run = listed?.summary;
            runs.extend(hits.remove(&run.id).map(|hits| RunHits { run, hits }));
            if hits.is_empty() {
                break;
            }
        }
        Ok(HitsByRun { runs, has_more })
    }
}

/// Finds text in prompts, replies, reasoning, tool arguments and tool output.
#[derive(Deserialize, JsonSchema)]
pub struct SearchRun {
    #[schemars(description = STORED_RUN)]
    run: String,
    #[serde(flatten)]
    wanted: Wanted,
}

impl Query for SearchRun {
    type Response = Vec<Hit>;

    fn answer(&self, library: &Library) -> Result<Vec<Hit>> {
        let found = search::in_run(&*library.run(&self.run)?, &self.wanted.compiled()?)?;
        Ok(hits_of(found, library))
    }
}

fn hits_of(found: Found, library: &Library) -> Vec<Hit> {
    for error in found.unreadable {
        library.warn(format!("{error:#}"));
    }
    found.hits
}
