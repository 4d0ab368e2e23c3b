//! A run's checks, and which of them have the last word.

use serde::Serialize;

use super::files::{Changes, is_in_project};
use crate::model::Scope;
use crate::run::{CheckRow, Run};
use crate::shell::{Check, CheckStatus};

/// An earlier check is held against so many later ones, which keeps the work in proportion to the run.
const MAX_RIVALS: usize = 200;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CheckOutcome {
    pub scope: Scope,
    #[serde(flatten)]
    pub row: CheckRow,
    /// No later check ran all that it did.
    pub standing: bool,
    pub files_changed_since: usize,
    #[serde(skip)]
    pub(super) counts: Option<String>,
}

/// In the order in which they ended.
pub(super) fn of(run: &Run, changes: &Changes<'_>) -> Vec<CheckOutcome> {
    let last_changes = changes
        .iter()
        .filter(|(name, _)| is_in_project(run, name))
        .filter_map(|(_, changes)| changes.last());
    let mut last_changes =
        Vec::from_iter(last_changes.map(|(thread, change)| thread.position(change.spot.seq)));
    last_changes.sort_unstable();

    let (mut outcomes, mut standing) = (Vec::new(), Vec::<&Check>::new());
    for ran in run.checks().into_iter().rev() {
        let replaces = |later: &&Check| {
            let has_verdict = matches!(later.status, CheckStatus::Passed | CheckStatus::Failed);
            later.covers(ran.check) && (has_verdict || later.status == ran.check.status)
        };
        let stands = !standing.iter().take(MAX_RIVALS).any(replaces);
        standing.extend(stands.then_some(ran.check));
        let earlier = last_changes.partition_point(|change| *change <= ran.position());
        outcomes.push(CheckOutcome {
            scope: ran.thread.scope.clone(),
            row: ran.row(),
            standing: stands,
            counts: ran.check.counts(),
            files_changed_since: last_changes.len() - earlier,
        });
    }
    outcomes.reverse();
    outcomes
}
