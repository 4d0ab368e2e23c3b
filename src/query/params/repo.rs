//! Which repository, if any, fills in what a run's records leave out.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::analysis::workspace::Workspace;
use crate::git::Repo;
use crate::run::Run;

#[derive(clap::Args, Default)]
pub struct RepoArgs {
    /// The git repository that the run worked in [default: the one around the run's folder, if that is here]
    #[arg(long, value_name = "DIR")]
    pub repo: Option<PathBuf>,
    /// Use only what the run recorded
    #[arg(long, conflicts_with_all = ["repo", "base"])]
    pub no_repo: bool,
    /// The commit that the run stood on [default: the recorded one, else found by its branch and time]
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
}

impl RepoArgs {
    pub fn repo(&self, run: &Run) -> Result<Option<Repo>> {
        match (&self.repo, run.root().map(Path::new)) {
            (Some(folder), _) => Repo::open(folder).map(Some),
            (None, Some(folder)) if !self.no_repo && folder.is_absolute() => {
                Ok(Repo::around(folder))
            }
            _ => Ok(None),
        }
    }

    pub fn workspace<'a>(&self, run: &'a Run) -> Result<Workspace<'a>> {
        let repo = self.repo(run)?;
        ensure!(
            repo.is_some() || self.base.is_none(),
            "--base needs a repository, and the run's folder is in none here; name one with --repo DIR"
        );
        Workspace::open(run, repo, self.base.as_deref())
    }
}
