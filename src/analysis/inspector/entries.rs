//! What each step adds to the tabs that build up, so that an export need not hold them at every cursor.

use anyhow::Result;
use serde::Serialize;

use super::files::{Listing, left_behind, produced};
use super::{Panel, command_row};
use crate::analysis::net;
use crate::analysis::notebook::{Notebook, file_diffs};
use crate::run::{Effect, Position};

/// Net lines cost a comparison of the whole file, so past this many changes only its last one has them.
const COUNTED_CHANGES: usize = 32;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct TabEntry {
    pub stage: usize,
    pub call: usize,
    pub panel: Panel,
    /// Its items replace those of an earlier entry with this key.
    pub key: Option<String>,
    /// It shows only while the cursor is on its step.
    pub is_own: bool,
}

impl Notebook {
    /// In the order of the notebook, each with where its step ends.
    pub fn tab_entries(&self) -> Result<Vec<(Position, TabEntry)>> {
        let (run, mut listing, mut entries) = (self.run(), Listing::default(), Vec::new());
        for at in self.all() {
            let thread = at.thread;
            for (call, step) in at.steps().enumerate() {
                let mut add = |panel, key: Option<&str>, is_own| {
                    let key = key.map(str::to_owned);
                    let entry = TabEntry {
                        stage: at.index,
                        call,
                        panel,
                        key,
                        is_own,
                    };
                    entries.push((thread.position(step.last_seq()), entry));
                };
                for (name, touch) in step
                    .tool()
                    .into_iter()
                    .flat_map(|tool| thread.touches(tool))
                {
                    let (row, changes) = listing.add(thread, name, touch);
                    if changes
                        .last()
                        .is_some_and(|(_, last)| std::ptr::eq(*last, touch))
                    {
                        let is_last = thread
                            .files
                            .get(name)
                            .and_then(|all| all.iter().rfind(|it| it.effect != Effect::Read))
                            .is_some_and(|it| std::ptr::eq(it, touch));
                        let is_counted = changes.len() <= COUNTED_CHANGES || is_last;
                        let lines = is_counted.then(|| {
                            changes.sort_by_key(|(thread, touch)| thread.position(touch.spot.seq));
                            net::lines(run, name, changes)
                        });
                        (row.added, row.removed) = lines.transpose()?.flatten().unzip();
                        add(
                            Panel::Artifacts(Vec::from_iter(left_behind(row))),
                            Some(name),
                            false,
                        );
                    }
                    add(Panel::Files(vec![row.clone()]), Some(name), false);
                }
                let own = produced(run, thread, step)?;
                if !own.is_empty() {
                    add(Panel::Artifacts(own), None, true);
                }
                let Some(tool) = step.tool() else { continue };
                if thread.changes_files(tool) {
                    add(Panel::Changes(file_diffs(run, thread, step)?), None, false);
                }
                if step.runs_tests() {
                    add(
                        Panel::Tests(vec![command_row(run, (thread, step), true)?]),
                        None,
                        false,
                    );
                }
                if tool.is_shell {
                    add(
                        Panel::Terminal(vec![command_row(run, (thread, step), true)?]),
                        None,
                        false,
                    );
                }
            }
        }
        Ok(entries)
    }
}
