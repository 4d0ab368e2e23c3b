//! Keeping up with one run as it grows.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, anyhow, bail};

use super::load_stream;
use crate::formats::Format;
use crate::ingest::{self, Report};
use crate::records::Archive;
use crate::run::Run;
use crate::shell::OwnCommands;
use crate::store::Store;

pub const POLL: Duration = Duration::from_millis(25);
/// A new subagent's file is found by a whole pass, since no known file need change.
const WHOLE_PASS: Duration = Duration::from_secs(2);

/// It loads the run's own files as they grow, and notices what anyone else stores.
pub struct Follower {
    store: Store,
    id: String,
    own_commands: OnceLock<OwnCommands>,
    files: Vec<(PathBuf, Option<Stamp>)>,
    /// How many records and bytes the run last had.
    extent: (u64, u64),
    loaded_at: Instant,
    stream: Option<JoinHandle<Result<Report>>>,
}

type Stamp = (u64, Option<SystemTime>);

fn extent<'a>(chunks: impl IntoIterator<Item = &'a crate::store::Chunk>) -> (u64, u64) {
    chunks.into_iter().fold((0, 0), |(records, bytes), chunk| {
        (records + chunk.records, bytes + chunk.length)
    })
}

impl Follower {
    pub fn of(run: &Run) -> Self {
        let mut follower = Self {
            store: run.archive().store().clone(),
            id: run.id().to_owned(),
            own_commands: run.archive().own_commands.clone(),
            files: Vec::new(),
            extent: (0, 0),
            loaded_at: Instant::now(),
            stream: None,
        };
        follower.note(run);
        follower
    }

    /// Waits for the first run in standard input, which is not kept.
    pub fn of_stdin(format: Option<&'static Format>) -> Result<(Run, Self)> {
        let store = Store::temporary()?;
        let filled = store.clone();
        let stream = thread::spawn(move || load_stream(&filled, std::io::stdin(), format));
        loop {
            let has_ended = stream.is_finished();
            if let Some(row) = store.runs()?.into_iter().next() {
                let run = Run::open(&store, row)?;
                let follower = Self {
                    stream: Some(stream),
                    ..Self::of(&run)
                };
                return Ok((run, follower));
            } else if has_ended {
                let report = stream.join().map_err(|_| anyhow!("the load stopped"))??;
                bail!(
                    "cannot read standard input: {}",
                    report
                        .failed
                        .first()
                        .map_or("it holds no run", |failure| &failure.reason)
                );
            }
            thread::sleep(POLL);
        }
    }

    fn note(&mut self, run: &Run) {
        let lanes = run.archive().lanes();
        self.extent = extent(lanes.iter().flat_map(|lane| &lane.chunks));
        for path in lanes
            .iter()
            .flat_map(|lane| &lane.sources)
            .map(|source| PathBuf::from(&source.path))
        {
            if path.is_absolute() && self.files.iter().all(|(known, _)| *known != path) {
                self.files.push((path, None));
            }
        }
    }

    /// The run, if it has changed since it was last given.
    pub fn poll(&mut self) -> Result<Option<Run>> {
        let row = self
            .store
            .run(&self.id)?
            .with_context(|| format!("run {} is no longer in the store", self.id))?;
        let stamp = |path: &PathBuf| {
            path.metadata()
                .ok()
                .map(|file| (file.len(), file.modified().ok()))
        };
        let now = Vec::from_iter(
            self.files
                .iter()
                .map(|(path, _)| (path.clone(), stamp(path))),
        );
        if !now.is_empty() && (now != self.files || self.loaded_at.elapsed() > WHOLE_PASS) {
            let present = Vec::from_iter(
                now.iter()
                    .filter(|(_, stamp)| stamp.is_some())
                    .map(|(path, _)| path.clone()),
            );
            if ingest::catch_up(&self.store, &present, crate::formats::named(&row.format))? {
                (self.files, self.loaded_at) = (now, Instant::now());
            }
        }
        if extent(&self.store.chunks(row.pk, None)?) == self.extent {
            return Ok(None);
        }
        let mut archive = Archive::open(&self.store, row)?;
        archive.own_commands.clone_from(&self.own_commands);
        let run = Run::of(archive.into())?;
        self.note(&run);
        Ok(Some(run))
    }

    /// Waits for a change; `None` once a piped run has ended.
    pub fn wait(&mut self) -> Result<Option<Run>> {
        loop {
            let has_ended = self.stream.as_ref().is_some_and(JoinHandle::is_finished);
            match self.poll()? {
                None if !has_ended => thread::sleep(POLL),
                changed => return Ok(changed),
            }
        }
    }
}
