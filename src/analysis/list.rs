//! Ordering the store's runs.

use std::cmp::Reverse;

pub use crate::index::Filter;
use crate::index::{Listed, Summary};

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
