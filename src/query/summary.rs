use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::library::Access;
use super::params::{PricesArg, RepoArgs, STORED_RUN};
use super::{Library, Query};
use crate::analysis::summary::Recap;
use crate::findings;
use crate::git::Repo;
use crate::ingest::{self, Options};
use crate::run::Run;

/// A run at a glance: what was asked in each turn, problems, changed files, checks, commits and cost.
#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Summarise {
    /// A run's id or its start, `last`, `last~N`, a trace file, or - for standard input
    #[schemars(description = STORED_RUN)]
    run: String,
    /// The git repository whose commits hold the run's work [default: the one around the run's folder, if that is here]
    #[arg(long, value_name = "DIR")]
    #[serde(skip)]
    repo: Option<PathBuf>,
    /// Use only what the run recorded
    #[arg(long, conflicts_with = "repo")]
    #[serde(skip)]
    no_repo: bool,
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
        let mut recap = Recap::of(&run, findings::of(&run)?, &self.prices.load(library)?)?;
        let choice = RepoArgs {
            repo: self.repo.clone(),
            // The repository knows what came after the pin.
            no_repo: self.no_repo || matches!(library.access, Access::Pinned(_)),
            ..RepoArgs::default()
        };
        add_commits(library, &mut recap, &run, &choice)?;
        Ok(Summarised { recap, run })
    }
}

pub(super) fn add_commits(
    library: &Library,
    recap: &mut Recap,
    run: &Run,
    choice: &RepoArgs,
) -> Result<()> {
    if let Some(Err(error)) = choice
        .repo(run)?
        .map(|repo| consult(library, recap, run, &repo))
    {
        library.warn(format!("the repository's commits are left out: {error:#}"));
    }
    Ok(())
}

fn consult(library: &Library, recap: &mut Recap, run: &Run, repo: &Repo) -> Result<()> {
    let store = run.archive().store();
    // A file that is named directly is read without the rows that `why` asks.
    if library.is_local() && store.path().is_none() {
        let options = Options {
            interim: true,
            ..Options::default()
        };
        ingest::load_paths(store, &[], options)?;
    }
    recap.consult(run, repo)
}
