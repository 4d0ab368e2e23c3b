//! Discovery and the load pipeline.

mod append;
mod connector;
mod content;
mod discover;
mod document;
mod files;
mod items;
mod matching;
mod outcomes;
mod pool;
mod reindex;
mod report;
mod settle;
mod sniff;
mod source;
#[cfg(test)]
mod tests;
mod titles;
pub mod verify;
mod zip;

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::prelude::*;

pub use content::Content;
pub use discover::agent_homes;
pub use document::{read_document, read_text};
pub use outcomes::Outcomes;
pub use reindex::with_current_indexes;
pub use report::{Change, DamagedRecord, FileNote, Report};
pub use settle::ORIGIN;
pub use source::keeps_lines;

use self::discover::Found;
use self::source::Intake;
use crate::formats::{Format, Identity};
use crate::index::Published;
use crate::model::Seq;
use crate::store::{RunRow, Store, Writer};

/// The name of standard input, as a source and on the command line.
pub const STDIN: &str = "-";

/// Set once a bare `load` has been run.
const FOLLOWS_HOMES: &str = "follows-homes";

/// A load that is killed loses about this much work.
const COMMIT_EVERY: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub format: Option<&'static Format>,
    /// Compare every byte, trusting neither file times nor a first and last chunk.
    pub full: bool,
    /// More is about to follow, so the catalog gets its revisions from the next load that is not interim.
    pub interim: bool,
    /// Leave the runs unsettled, with no summary or rows, for a reader that folds them itself.
    pub records_only: bool,
    pub progress: Option<&'a dyn Progress>,
}

/// Told how many bytes there are to read, and then as they are read.
pub trait Progress: Sync {
    fn expect(&self, bytes: u64);
    fn advance(&self, bytes: u64);
}

/// One scope's records, from a file or from anywhere else.
pub struct Supply<'a> {
    /// A path, or another name that stays the same for this source. Other bytes under the same name are a rewrite.
    pub name: &'a str,
    pub format: &'static Format,
    pub identity: &'a Identity,
    pub body: Body<'a>,
    /// What was done to get these records, in words.
    pub transforms: &'a [String],
    /// The user named it, so it is loaded even if its run was once forgotten.
    pub asked_for: bool,
}

#[derive(Clone, Copy)]
pub enum Body<'a> {
    /// All the lines so far. Only those not yet stored are read.
    Lines(&'a Content<'a>),
    /// Items, each on one line. Those whose text is new are appended.
    Items(&'a Content<'a>),
}

/// Where a supply's records are stored.
pub struct Added {
    pub run: RunRow,
    source: i64,
    length: u64,
    /// The head of their scope before they came.
    earlier_head: Seq,
}

/// One load: a turn as the store's writer, which workers share.
pub struct Loader<'a> {
    writer: Writer,
    options: Options<'a>,
    report: Mutex<Report>,
    committed_at: Mutex<Instant>,
}

impl<'a> Loader<'a> {
    /// Waits for other writers.
    pub fn new(store: &Store, options: Options<'a>) -> Result<Self> {
        Self::with(store.write()?, options)
    }

    fn with(writer: Writer, options: Options<'a>) -> Result<Self> {
        reindex::bring_up_to_date(&writer)?;
        Ok(Self {
            writer,
            options,
            report: Mutex::default(),
            committed_at: Mutex::new(Instant::now()),
        })
    }

    pub fn writer(&self) -> &Writer {
        &self.writer
    }

    /// Records what a provider says of a run.
    pub fn publish(&self, run: &mut RunRow, published: &Published) -> Result<()> {
        let known = Published::of(run);
        let published = Published {
            outcome: published.outcome.or(known.outcome),
            ..published.clone()
        };
        if known != published {
            let json = serde_json::to_string(&published)?;
            self.writer.set_published(run.pk, &json)?;
            run.published = Some(json);
            self.report().note(run, Change::Updated);
        }
        Ok(())
    }

    /// Loads bytes that are no file of their own, such as a pipe's. What is no trace is reported as failed.
    pub fn add_content(&self, name: &str, content: Content<'_>) {
        let found = Found {
            path: name.into(),
            name: name.to_owned(),
            asked_for: true,
            ..Found::default()
        };
        if let Err(error) = Intake::new(self, &found, &[], None).content(content, None) {
            self.report().fail(name, &error);
        }
    }

    /// Reports a source's failure and lets the load go on, unless it was the store that failed.
    fn fail(&self, name: &str, error: anyhow::Error) -> Result<()> {
        if self.writer.has_failed() {
            return Err(error);
        }
        self.report().fail(name, &error);
        Ok(())
    }

    /// Settles every run that changed, and commits.
    pub fn finish(self) -> Result<Report> {
        let unsettled = self.writer.unsettled_runs(!self.options.interim)?;
        unsettled.par_iter().try_for_each(|run| self.settle(run))?;
        self.record_health()?;
        self.writer.commit()?;
        let mut report = self
            .report
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        report.sort();
        Ok(report)
    }

    fn report(&self) -> MutexGuard<'_, Report> {
        self.report.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Any moment between two writes will do: the next load completes whatever this one had begun.
    fn commit_now_and_then(&self) -> Result<()> {
        if let Ok(mut last) = self.committed_at.try_lock()
            && last.elapsed() >= COMMIT_EVERY
        {
            self.writer.commit_so_far()?;
            *last = Instant::now();
        }
        Ok(())
    }
}

/// Loads files and folders; [`STDIN`] among them is standard input.
pub fn load_paths(store: &Store, paths: &[PathBuf], options: Options<'_>) -> Result<Report> {
    // Read before taking the writer's turn, since a pipe may be slow.
    let piped = paths
        .iter()
        .any(|path| path.as_os_str() == STDIN)
        .then(|| Content::spool(std::io::stdin()))
        .transpose()?;
    let loader = Loader::new(store, options)?;
    let paths: Vec<PathBuf> = paths
        .iter()
        .filter(|path| path.as_os_str() != STDIN)
        .cloned()
        .collect();
    loader.add_paths(&paths, true)?;
    if let Some(content) = piped {
        loader.add_content(STDIN, content);
    }
    loader.finish()
}

/// Loads the installed agents' folders, and has later commands keep up with them.
pub fn load_homes(store: &Store, homes: &[PathBuf], options: Options<'_>) -> Result<Report> {
    let loader = Loader::new(store, options)?;
    if store.setting(FOLLOWS_HOMES)?.is_none() {
        loader.writer.set_setting(FOLLOWS_HOMES, "yes")?;
    }
    loader.add_paths(homes, false)?;
    loader.finish()
}

/// Loads what was added to some files. False if someone else is writing, or the store is read-only.
pub fn catch_up(store: &Store, files: &[PathBuf], format: Option<&'static Format>) -> Result<bool> {
    let Some(writer) = store.try_write()? else {
        return Ok(false);
    };
    let loader = Loader::with(
        writer,
        Options {
            format,
            interim: true,
            ..Options::default()
        },
    )?;
    loader.add_paths(files, true)?;
    loader.finish().map(|_| true)
}

/// Picks up what changed in the agents' folders, if a bare `load` has been run and the store is free.
pub fn refresh(store: &Store) -> Result<()> {
    if store.setting(FOLLOWS_HOMES)?.is_some()
        && let Some(writer) = store.try_write()?
    {
        let loader = Loader::with(writer, Options::default())?;
        loader.add_paths(&agent_homes(), false)?;
        for FileNote { path, reason } in loader.finish()?.failed {
            log::warn!("the newest changes to {path} were not picked up: {reason}");
        }
    }
    Ok(())
}
