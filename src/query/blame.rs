use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cat::explain;
use super::library::Access;
use super::params::{RepoArgs, RunArgs};
use super::{Library, Query};
use crate::analysis::blame::{BlamedLine, blame};
use crate::analysis::recover::{When, recover};
use crate::analysis::workspace::{Point, Workspace};
use crate::model::Seq;

/// Each line of a file with the step that wrote it. If its content is not wholly known, the reason.
#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Blame {
    #[command(flatten)]
    #[serde(flatten)]
    run: RunArgs,
    /// The file, relative to the run's folder or the repository's top, or absolute
    path: String,
    /// After this seq [default: the last]
    #[arg(long, value_name = "N")]
    seq: Option<Seq>,
    #[command(flatten)]
    #[serde(skip)]
    repo: RepoArgs,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Blamed {
    Lines(Vec<BlamedLine>),
    Unknown {
        path: String,
        reason: Option<String>,
    },
}

impl Query for Blame {
    type Response = Blamed;

    fn answer(&self, library: &Library) -> Result<Blamed> {
        let run = library.run(&self.run.run)?;
        let (thread, name) = (self.run.thread(&run)?, run.file_name(&self.path));
        // A client is shown a repository's file only if the run worked on it, and a pinned one none at all.
        let is_touched = run.threads().iter().any(|it| it.files.contains_key(&name));
        let workspace = match library.access {
            Access::Local => self.repo.workspace(&run)?,
            Access::StoredRuns | Access::RunsOf(_) if is_touched => self.repo.workspace(&run)?,
            _ => Workspace::open(&run, None, None)?,
        };
        let path = workspace.name(&self.path)?;
        let until = self
            .seq
            .map_or(Point::End, |seq| Point::after(thread.position(seq)));
        if let Some(lines) = blame(&workspace, &path, until)? {
            return Ok(Blamed::Lines(lines));
        }
        let found = recover(
            &workspace,
            thread,
            &path,
            self.seq.map_or(When::End, When::At),
        )?;
        explain(library, &workspace, &path, &found, false);
        Ok(Blamed::Unknown {
            path,
            reason: found.state.reason,
        })
    }
}
