//! The views of a run as a whole.

use anyhow::Result;
use serde::Serialize;

use super::{Question, Viewer};
use crate::analysis::anchor::Anchor;
use crate::analysis::summary::{Commit, Recap};
use crate::findings::Finding;
use crate::index::Summary;
use crate::model::{Scope, Seq};
use crate::query::summary::add_commits;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Outline {
    pub live: bool,
    /// It is an export of some of the run's records.
    pub partial: bool,
    pub version: String,
    /// How often a source was rewritten, which hides records that were there before.
    pub rewrites: usize,
    pub run: Summary,
    pub findings: Vec<PlacedFinding>,
    pub scopes: Vec<ScopeRow>,
    pub page_size: usize,
    /// For each stage, a bit for each stop condition that it meets.
    pub stops: Vec<u8>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PlacedFinding {
    #[serde(flatten)]
    finding: Finding,
    anchor: Option<Anchor>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ScopeRow {
    pub scope: Scope,
    lane: usize,
    head: Seq,
    pub task: Option<String>,
}

impl Viewer<'_> {
    pub fn outline(&self, _: &Question) -> Result<Outline> {
        let (run, notebook, summary) = (self.run(), self.notebook, self.notebook.summary());
        let placed = |finding: &Finding| PlacedFinding {
            anchor: (run.thread(&finding.scope).zip(finding.step()))
                .and_then(|(thread, step)| notebook.anchor_of_step(thread, step)),
            finding: finding.clone(),
        };
        let scopes = run.threads().iter().map(|thread| ScopeRow {
            scope: thread.scope.clone(),
            lane: thread.lane,
            head: thread.head,
            task: thread.task.clone(),
        });
        let lanes = run.archive().lanes().iter();
        Ok(Outline {
            live: self.is_growing || summary.is_live(),
            partial: false,
            version: run.archive().version(),
            rewrites: lanes.flat_map(|lane| lane.rewinds()).count(),
            run: summary,
            findings: notebook.findings().iter().map(placed).collect(),
            scopes: scopes.collect(),
            page_size: super::PAGE,
            stops: notebook.stops().iter().map(|stops| stops.bits()).collect(),
        })
    }

    /// From the records alone, so that the page opens without waiting for git.
    pub(super) fn summary(&self, _: &Question) -> Result<Recap> {
        Recap::of(
            self.run(),
            self.notebook.findings().to_vec(),
            &self.prices()?,
        )
    }

    /// With those that only the repository knows of.
    pub(super) fn commits(&self, question: &Question) -> Result<Vec<Commit>> {
        let mut recap = self.summary(question)?;
        add_commits(self.library, &mut recap, self.run(), self.repo)?;
        Ok(recap.commits)
    }
}
