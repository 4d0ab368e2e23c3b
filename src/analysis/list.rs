//! Choosing and ordering the store's runs.

use std::cmp::Reverse;

use anyhow::Result;

use crate::index::ledger::Ledger;
use crate::index::{self, Summary, SyncState};
use crate::model::{Time, path};
use crate::run;
use crate::space::stored::{self, Listed};
use crate::store::Store;

/// All that is set must hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Absolute: runs in it or below it.
    pub cwd: Option<String>,
    /// An agent's or a format's name, or the start of one.
    pub agent: Option<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// `Some(None)` asks for any finding.
    pub finding: Option<Option<String>>,
    /// Ways of writing one file, of which the run must have touched any.
    pub file: Vec<String>,
    /// In the title, whatever its case.
    pub text: Option<String>,
    /// Also runs that their provider has deleted.
    pub include_deleted: bool,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    clap::ValueEnum,
    serde::Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    /// Latest activity first
    #[default]
    Updated,
    /// Latest start first
    Started,
    /// By title, from A
    Title,
    /// By agent, from A
    Agent,
    /// Most tool calls first
    Calls,
    /// Most failed tool calls first
    Failures,
    /// Most tokens first
    Tokens,
    /// Longest first
    Duration,
}

impl Filter {
    /// Newest first, reading no more summaries than are taken.
    pub fn runs<'a>(&'a self, store: &'a Store) -> impl Iterator<Item = Result<Listed>> + 'a {
        let keep = move |listed: Listed| Ok(self.matches(store, &listed)?.then_some(listed));
        stored::newest_first(store).filter_map(move |listed| listed.and_then(keep).transpose())
    }

    pub fn matches(&self, store: &Store, listed: &Listed) -> Result<bool> {
        let summary = &listed.summary;
        let cwd = || summary.cwd.as_deref().map(|cwd| path::resolve(None, cwd));
        let is_named = |wanted: &String| {
            [&summary.agent, &summary.format]
                .iter()
                .any(|name| name.to_lowercase().starts_with(&wanted.to_lowercase()))
        };
        let by_summary = (self.include_deleted || summary.sync != SyncState::Deleted)
            && self
                .cwd
                .as_ref()
                .is_none_or(|wanted| cwd().is_some_and(|cwd| path::below(wanted, &cwd).is_some()))
            && self.agent.as_ref().is_none_or(is_named)
            && self.finding.as_ref().is_none_or(|code| {
                summary
                    .findings
                    .iter()
                    .any(|found| code.as_ref().is_none_or(|code| code == found))
            })
            && self.text.as_ref().is_none_or(|text| {
                summary
                    .title
                    .as_ref()
                    .is_some_and(|title| title.to_lowercase().contains(&text.to_lowercase()))
            });
        if !by_summary || !self.was_active(store, listed)? {
            return Ok(false);
        }
        let name = |written: &String| run::file_name(cwd().as_deref(), written);
        let names = Vec::from_iter(self.file.iter().map(name));
        Ok(names.is_empty() || index::touched_any(store, listed.pk, &names)?)
    }

    fn was_active(&self, store: &Store, listed: &Listed) -> Result<bool> {
        if self.since.is_none() && self.until.is_none() {
            return Ok(true);
        }
        let is_inside = |time: Time| {
            self.since.is_none_or(|since| time >= since)
                && self.until.is_none_or(|until| time <= until)
        };
        let Summary {
            started_at: Some(start),
            updated_at: Some(end),
            ..
        } = listed.summary
        else {
            return Ok(listed.summary.updated_at.is_some_and(is_inside));
        };
        if is_inside(start) || is_inside(end) {
            return Ok(true);
        }
        // A run that spans the window may have been idle all through it.
        let spans = self.since > Some(start) && self.until.is_some_and(|until| until < end);
        Ok(spans
            && Ledger::load(store, listed.pk)?
                .entries
                .iter()
                .any(|entry| entry.time.is_some_and(is_inside)))
    }
}

/// Orders runs that are newest first; ties stay so.
pub fn sort(runs: &mut [Listed], by: Sort) {
    let duration = |summary: &Summary| summary.updated_at?.since(summary.started_at?);
    match by {
        Sort::Updated => {}
        Sort::Started => runs.sort_by_key(|run| Reverse(run.summary.started_at)),
        Sort::Title => runs.sort_by_cached_key(|run| {
            (
                run.summary.title.is_none(),
                run.summary.title.as_deref().map(str::to_lowercase),
            )
        }),
        Sort::Agent => runs.sort_by(|a, b| a.summary.agent.cmp(&b.summary.agent)),
        Sort::Calls => runs.sort_by_key(|run| Reverse(run.summary.tool_calls)),
        Sort::Failures => runs.sort_by_key(|run| Reverse(run.summary.failed_tool_calls)),
        Sort::Tokens => {
            runs.sort_by_key(|run| Reverse(run.summary.tokens.map(|tokens| tokens.total())))
        }
        Sort::Duration => runs.sort_by_key(|run| Reverse(duration(&run.summary))),
    }
}
