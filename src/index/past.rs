//! A run up to the start of a turn, reduced to what is needed to index the rest without folding it again.
//!
//! That gives exactly what a fold of the whole run gives, or it is refused: whenever the rest mentions
//! anything of the past, or does not come after all of it.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Cut;
use crate::findings::Earlier;
use crate::index::Summary;
use crate::index::ledger::{Ledger, Names};
use crate::index::summary::Outline;
use crate::model::{About, Key, KeySet, Seq, Time};
use crate::records::Archive;
use crate::run::{Run, Thread, fold};

#[derive(Serialize, Deserialize)]
pub struct Past {
    pub cut: Cut,
    side_files: Key,
    keys: KeySet,
    /// No record of the rest may be earlier, in milliseconds; `None` if the main agent's have no times.
    end: Option<i64>,
    root: Option<String>,
    /// The main agent's.
    about: About,
    /// Some usage names no model, and so counts for the main agent's latest.
    rests_on_latest_model: bool,
    names: Names,
    last_entry: Option<Time>,
    outline: Outline,
    findings: Earlier,
}

/// What follows a past.
pub struct Rest {
    pub run: Run,
    pub ledger: Ledger,
    /// Of the whole run.
    pub summary: Summary,
}

impl Past {
    /// Also returns that part of the run, and its ledger.
    pub fn before(archive: &Arc<Archive>, cut: Cut) -> Result<(Self, Run, Ledger)> {
        let (run, mentions) = fold::part(
            Arc::clone(archive),
            |lane| 1..=cut.head_of(lane),
            About::default(),
        )?;
        let (main, ledger) = (run.main(), Ledger::of(&run));
        let last_entry = ledger.entries.iter().filter_map(|entry| entry.time).max();
        // At one and the same time, only the main agent's records keep their order.
        let subagents = run
            .threads()
            .iter()
            .filter(|thread| thread.lane != main.lane);
        let others = subagents
            .filter_map(latest)
            .chain(last_entry)
            .map(|time| time.millis() + 1);
        let inline = run
            .threads()
            .iter()
            .filter(|thread| thread.lane == main.lane);
        let models = main.calls.iter().map(|call| &call.info.model);
        let past = Self {
            cut,
            side_files: side_files(archive)?,
            keys: mentions.into_keys(),
            end: inline
                .filter_map(latest)
                .max()
                .map(|own| others.fold(own.millis(), i64::max)),
            root: run.root.clone(),
            about: main.about.clone(),
            rests_on_latest_model: models
                .chain(main.spends.iter().map(|(.., spend)| &spend.model))
                .any(Option::is_none),
            names: ledger.names.clone(),
            last_entry,
            outline: Outline::default().and(&run, &ledger),
            findings: Earlier::of(&run)?,
        };
        Ok((past, run, ledger))
    }

    /// `None` unless the two can be joined.
    pub fn rest(&self, archive: &Arc<Archive>) -> Result<Option<Rest>> {
        let Some(end) = self.end.filter(|_| !archive.was_rewritten()) else {
            return Ok(None);
        };
        let (run, mentions) = fold::part(
            Arc::clone(archive),
            |lane| self.cut.head_of(lane) + 1..=Seq::MAX,
            self.about.clone(),
        )?;
        let is_later = |thread: &Thread| {
            let first = thread
                .started_at
                .into_iter()
                .chain(thread.clock.first().map(|(_, time)| *time));
            thread.started_at.is_some() && first.min().is_some_and(|time| time.millis() >= end)
        };
        let can_be_joined = !mentions.bear_on(&self.keys)
            && run.threads().iter().all(is_later)
            && run.root == self.root
            && (!self.rests_on_latest_model || run.main().about.model == self.about.model)
            && side_files(archive)? == self.side_files;
        if !can_be_joined {
            return Ok(None);
        }
        Ok(self.findings.codes_with(&run)?.map(|codes| {
            let ledger = Ledger::following(self.names.clone(), self.last_entry, &run);
            let summary = self.outline.clone().and(&run, &ledger).finish(&run, codes);
            Rest {
                run,
                ledger,
                summary,
            }
        }))
    }
}

fn latest(thread: &Thread) -> Option<Time> {
    thread
        .updated_at
        .max(thread.clock.last().map(|(_, time)| *time))
}

/// Stands for the side files that the fold reads.
fn side_files(archive: &Archive) -> Result<Key> {
    let files = archive.side_files_with_facts()?.into_iter();
    Ok(files.fold(Key::of(""), |key, file| key.and(file.pk.to_le_bytes())))
}
