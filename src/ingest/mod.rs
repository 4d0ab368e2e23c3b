//! Discovery and the load pipeline.

mod append;
mod connector;
mod content;
mod discover;
mod document;
mod files;
mod matching;
mod parts;
mod reindex;
mod report;
mod settle;
mod survey;
#[cfg(test)]
mod tests;
pub mod verify;

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

pub use content::Content;
pub use discover::agent_homes;
pub use document::{read_document, read_text};
pub use reindex::{rebuild_indexes, with_current_indexes};
pub use report::{Change, DamagedRecord, FileNote, Report};
pub use settle::ORIGIN;

use self::survey::Survey;
use crate::formats::{Format, Identity};
use crate::index::Published;
use crate::model::{Time, parallel};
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
    Lines(&'a Content),
    /// Items, each on one line. Those whose text is new are appended.
    Items(&'a [String]),
}

/// Where a supply's records are stored.
pub struct Added {
    pub run: RunRow,
    source: i64,
    length: u64,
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
        if Published::of(run) != *published {
            let json = serde_json::to_string(published)?;
            self.writer.set_published(run.pk, &json)?;
            run.published = Some(json);
            self.report().note(run, Change::Updated);
        }
        Ok(())
    }

    /// Settles every run that changed, and commits.
    pub fn finish(self) -> Result<Report> {
        self.finish_with(None)
    }

    /// Loads the agents' folders, and finishes.
    fn finish_with_homes(self, homes: &[PathBuf]) -> Result<Report> {
        let start = Time::now();
        let seen = self.add_paths(homes, false)?;
        // What failed is tried again each time, and an interim load leaves manifests to write.
        let is_complete = !self.options.interim && self.report().failed.is_empty();
        let survey = is_complete
            .then(|| Survey::of(homes, &seen, start))
            .flatten();
        self.finish_with(survey)
    }

    fn finish_with(self, survey: Option<Survey<'_>>) -> Result<Report> {
        parallel::try_each(&self.writer.unsettled_runs(!self.options.interim)?, |run| {
            self.settle(run)
        })?;
        self.record_health()?;
        match survey {
            Some(survey) => self
                .writer
                .commit_with_survey(&postcard::to_stdvec(&survey)?)?,
            None => self.writer.commit()?,
        }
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
    loader.finish_with_homes(homes)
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

/// Runs `read`, unless it finds meanwhile that a [`refresh`] is due.
pub fn read_if_fresh<T>(store: &Store, read: impl FnOnce() -> T) -> Result<Option<T>> {
    if store.setting(FOLLOWS_HOMES)?.is_none() {
        return Ok(Some(read()));
    }
    let survey = store.survey()?.unwrap_or_default();
    let survey = postcard::from_bytes::<Survey<'_>>(&survey).ok();
    Ok(survey.and_then(|survey| survey.vouch_for(&agent_homes(), read)))
}

/// Picks up what changed in the agents' folders, if a bare `load` has been run and the store is free.
pub fn refresh(store: &Store) -> Result<()> {
    read_if_fresh(store, || ())?.map_or_else(|| load_changes(store), Ok)
}

/// The work of a [`refresh`] that is known to be due.
pub fn load_changes(store: &Store) -> Result<()> {
    if let Some(writer) = store.try_write()? {
        Loader::with(writer, Options::default())?.finish_with_homes(&agent_homes())?;
    }
    Ok(())
}
