//! What a run's changes leave of each file.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use crate::analysis::net;
use crate::model::{Scope, Seq, path};
use crate::run::{Effect, Run, Thread, Touch};

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ChangedFile {
    pub path: String,
    /// Of all its changes together.
    pub effect: Effect,
    /// Of the last change.
    pub scope: Scope,
    pub seq: Seq,
    pub changes: usize,
    /// Lines, net of all its changes.
    pub added: Option<usize>,
    pub removed: Option<usize>,
}

/// By the file's name, and in order.
pub(super) type Changes<'a> = BTreeMap<&'a str, Vec<(&'a Thread, &'a Touch)>>;

pub(super) fn changes(run: &Run) -> Changes<'_> {
    let mut all = Changes::new();
    for thread in run.threads() {
        for (name, touches) in &thread.files {
            for change in touches.iter().filter(|touch| touch.effect != Effect::Read) {
                all.entry(name).or_default().push((thread, change));
            }
        }
    }
    for changes in all.values_mut() {
        changes.sort_by_key(|(thread, change)| thread.position(change.spot.seq));
    }
    all
}

pub(super) fn is_in_project(run: &Run, name: &str) -> bool {
    run.root().is_none() || !path::is_absolute(name)
}

/// A file that the run made and then deleted is left out, and so is a log: a file outside the run's folder
/// that was written with no record of what.
pub(super) fn net(run: &Run, all: &Changes<'_>) -> Result<Vec<ChangedFile>> {
    let all = Vec::from_iter(all.iter().map(|(name, it)| (*name, it.as_slice())));
    let mut files = Vec::new();
    for ((name, changes), lines) in all.iter().zip(net::lines_of_each(run, &all)?) {
        let Some(((_, first), (thread, last))) = changes.first().zip(changes.last()) else {
            continue;
        };
        let effect = match (first.effect, last.effect) {
            (Effect::Created, Effect::Deleted) => continue,
            (Effect::Created, _) => Effect::Created,
            (_, Effect::Deleted) => Effect::Deleted,
            _ => Effect::Modified,
        };
        let (added, removed) = lines.unzip();
        if added.is_none() && !is_in_project(run, name) {
            continue;
        }
        files.push(ChangedFile {
            path: (*name).to_owned(),
            effect,
            scope: thread.scope.clone(),
            seq: last.spot.seq,
            changes: changes.len(),
            added,
            removed,
        });
    }
    files.sort_by_key(|file| {
        let lines = file.added.unwrap_or(0) + file.removed.unwrap_or(0);
        (!is_in_project(run, &file.path), Reverse(lines))
    });
    Ok(files)
}
