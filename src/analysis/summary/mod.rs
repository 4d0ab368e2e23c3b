//! What a run was asked, what it did, and how things stood at its end.

mod checks;
mod commits;
mod files;
mod turns;
mod words;

use std::cmp::Reverse;

use anyhow::Result;
use serde::Serialize;

pub use self::checks::CheckOutcome;
pub use self::commits::{Commit, PullRequest};
pub use self::files::ChangedFile;
pub use self::turns::Turn;
use super::cost::{self, Prices};
use super::resume::resume;
use super::stats::Stats;
use super::why;
use crate::findings::Finding;
use crate::git::Repo;
use crate::index::Summary;
use crate::index::ledger::Ledger;
use crate::run::Run;
use crate::space::stored;

const DEAREST_TURNS: usize = 3;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Recap {
    pub run: Summary,
    pub findings: Vec<Finding>,
    pub turns: Vec<Turn>,
    /// Those in the run's folder first, and then by how many lines changed.
    pub files: Vec<ChangedFile>,
    pub checks: Vec<CheckOutcome>,
    pub commits: Vec<Commit>,
    pub pull_requests: Vec<PullRequest>,
    pub cost: Bill,
    pub resume: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Bill {
    /// In US dollars; `None` if that of any model call is unknown.
    pub total: Option<f64>,
    pub known: Option<f64>,
    pub estimated: bool,
    pub cache_hit_rate: Option<f64>,
    pub cache_misses: usize,
    pub cache_miss_cost: Option<f64>,
    /// Time at work, without waiting for prompts.
    pub duration_ms: Option<u64>,
    /// Their numbers, the dearest first; by tokens if there are no prices.
    pub dearest_turns: Vec<usize>,
}

impl Recap {
    pub fn of(run: &Run, findings: Vec<Finding>, prices: &Prices) -> Result<Self> {
        let ledger = Ledger::of(run);
        let mut summary = Summary::with(run, &ledger, &findings);
        stored::add_other_views(run.archive().store(), &mut summary)?;
        let changes = files::changes(run);
        // Each of these may decode most of the run.
        let (files, (words, published)) = rayon::join(
            || files::net(run, &changes),
            || rayon::join(|| turns::conversation(run), || commits::of(run)),
        );
        let (files, mut turns, (commits, pull_requests)) = (files?, words?, published?);
        turns::add_work(
            &mut turns, run, &summary, &ledger, &findings, &files, prices,
        );

        let figures = Stats::of([(&summary, &ledger)], None, prices).figures;
        let known = figures.known_cost.or(summary.cost);
        let mut dearest = Vec::from_iter(turns.iter().filter(|turn| turn.tokens > Some(0)));
        dearest.sort_by_key(|turn| Reverse((turn.cost.map(f64::to_bits), turn.tokens)));
        let mut misses = Vec::new();
        for thread in run.threads() {
            misses.extend(cost::misses(run, thread, prices)?.into_iter().flatten());
        }
        let cost = Bill {
            cache_misses: misses.len(),
            cache_miss_cost: misses
                .iter()
                .filter_map(|miss| miss.cost)
                .reduce(|a, b| cost::rounded(a + b)),
            total: figures.cost.or(summary.cost),
            known,
            estimated: figures.cost_estimated,
            cache_hit_rate: figures.cache_hit_rate,
            duration_ms: figures.duration_ms,
            dearest_turns: dearest
                .iter()
                .take(DEAREST_TURNS)
                .map(|turn| turn.number)
                .collect(),
        };
        Ok(Self {
            checks: checks::of(run, &changes),
            files,
            resume: resume(&summary),
            run: summary,
            findings,
            turns,
            commits,
            pull_requests,
            cost,
        })
    }

    /// Adds the commits for which `why` names the run.
    pub fn consult(&mut self, run: &Run, repo: &Repo) -> Result<()> {
        commits::add_from_repository(&mut self.commits, run, why::commits_of(run, repo)?);
        Ok(())
    }

    /// None if they would be all the turns that there are.
    pub fn dearest_turns(&self) -> impl Iterator<Item = &Turn> {
        let numbers = self
            .cost
            .dearest_turns
            .iter()
            .filter(|_| self.turns.len() > DEAREST_TURNS);
        numbers.filter_map(|&number| self.turns.iter().find(|turn| turn.number == number))
    }
}
