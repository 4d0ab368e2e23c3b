//! Records that arrive over time, stored as they come by a thread of their own.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

use super::ending::set_aside;
use crate::formats::{Format, Identity};
use crate::ingest::{Body, Content, Loader, Options, Report, STDIN, Supply};
use crate::store::Store;

/// Records that arrive this close together are committed together.
const GATHER: Duration = Duration::from_millis(20);
/// After a commit the keeper rests this many times as long, so that it never takes much of a core.
const REST_FACTOR: u32 = 3;
const RETRY: Duration = Duration::from_secs(2);

/// Bytes to append to a conversation, or with `None` to one log that is recognised as a file would be.
type Delivery = (Option<Identity>, Vec<u8>);

/// Where a recorder puts its lines. Sending never waits, whatever the store does.
#[derive(Clone)]
pub struct Feed(Sender<Option<Delivery>>);

pub struct Keeper {
    feed: Feed,
    thread: JoinHandle<Result<Report>>,
}

/// What has arrived, in private temporary files.
struct Spools {
    name: String,
    format: Option<&'static Format>,
    files: BTreeMap<Option<String>, Spool>,
    report: Report,
}

struct Spool {
    identity: Option<Identity>,
    file: File,
    length: u64,
    /// Up to the last line end, and how much of that is stored.
    whole_lines: u64,
    stored: u64,
}

impl Feed {
    /// `warn` is told once if the store fails; storing is then tried again until the end.
    pub fn start(
        open: impl Fn() -> Result<Store> + Send + 'static,
        name: String,
        format: &'static Format,
        warn: impl FnOnce(&anyhow::Error) + Send + 'static,
    ) -> (Self, Keeper) {
        let (sender, receiver) = mpsc::channel();
        let thread =
            thread::spawn(move || Spools::new(name, Some(format)).keep(&receiver, open, warn));
        (
            Self(sender.clone()),
            Keeper {
                feed: Self(sender),
                thread,
            },
        )
    }

    pub fn send(&self, identity: Option<Identity>, line: Vec<u8>) {
        // If the keeper has given up, its error is reported at the end.
        let _ = self.0.send(Some((identity, line)));
    }
}

impl Keeper {
    /// Stores what is left, though others may still hold the feed.
    pub fn finish(self) -> Result<Report> {
        let _ = self.feed.0.send(None);
        self.thread
            .join()
            .map_err(|_| anyhow!("the recorder stopped"))?
    }
}

/// Loads a pipe, keeping up with it while it stays open.
pub fn load_stream(
    store: &Store,
    mut stream: impl Read + Send,
    format: Option<&'static Format>,
) -> Result<Report> {
    let (sender, receiver) = mpsc::sync_channel(64);
    thread::scope(|scope| {
        let keeper = scope.spawn(move || {
            Spools::new(STDIN.to_owned(), format).keep(&receiver, || Ok(store.clone()), |_| {})
        });
        let mut buffer = vec![0; 1 << 16];
        let mut read = Ok(());
        // Even an empty stream is delivered, so that it is reported as one.
        let mut next = Some(Vec::new());
        while next
            .take()
            .is_some_and(|bytes| sender.send(Some((None, bytes))).is_ok())
        {
            match stream.read(&mut buffer) {
                Ok(count) => next = (count > 0).then(|| buffer[..count].to_vec()),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => next = Some(Vec::new()),
                Err(error) => read = Err(error),
            }
        }
        drop(sender);
        let report = keeper.join().map_err(|_| anyhow!("the load stopped"))??;
        read.context("cannot read standard input")?;
        Ok(report)
    })
}

impl Spools {
    fn new(name: String, format: Option<&'static Format>) -> Self {
        Self {
            name,
            format,
            files: BTreeMap::new(),
            report: Report::default(),
        }
    }

    fn keep(
        mut self,
        deliveries: &Receiver<Option<Delivery>>,
        open: impl Fn() -> Result<Store>,
        warn: impl FnOnce(&anyhow::Error),
    ) -> Result<Report> {
        let (mut warn, mut store) = (Some(warn), None);
        let mut connect = || {
            store
                .take()
                .map_or_else(&open, Ok)
                .map(|opened: Store| store.insert(opened).clone())
        };
        let (mut due, mut rest) = (None::<Instant>, GATHER);
        loop {
            let delivery = match due.map(|due| due.checked_duration_since(Instant::now())) {
                None => deliveries.recv().map_err(RecvTimeoutError::from),
                Some(Some(wait)) => deliveries.recv_timeout(wait),
                Some(None) => Err(RecvTimeoutError::Timeout),
            };
            match delivery {
                Ok(Some(delivery)) => {
                    self.append(delivery)
                        .context("cannot write a temporary file")?;
                    due.get_or_insert_with(|| Instant::now() + rest);
                }
                Ok(None) | Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => {
                    let started = Instant::now();
                    let stored = connect().and_then(|store| self.commit(&store, true));
                    rest = GATHER.max((started.elapsed() * REST_FACTOR).min(RETRY * 5));
                    due = stored.is_err().then(|| Instant::now() + RETRY);
                    if let Err(error) = &stored
                        && let Some(warn) = warn.take()
                    {
                        warn(error);
                    }
                }
            }
        }
        if !self.files.is_empty()
            && let Err(error) = connect().and_then(|store| self.commit(&store, false))
        {
            self.files
                .values_mut()
                .try_for_each(|spool| spool.file.rewind())?;
            return Err(set_aside(
                &error,
                self.files.values().map(|spool| &spool.file),
            ));
        }
        Ok(self.report)
    }

    fn append(&mut self, (identity, bytes): Delivery) -> io::Result<()> {
        let spool = match self
            .files
            .entry(identity.as_ref().and_then(|it| it.native_id.clone()))
        {
            std::collections::btree_map::Entry::Occupied(known) => known.into_mut(),
            std::collections::btree_map::Entry::Vacant(new) => new.insert(Spool {
                identity,
                file: tempfile::tempfile()?,
                length: 0,
                whole_lines: 0,
                stored: 0,
            }),
        };
        spool.file.seek(SeekFrom::Start(spool.length))?;
        spool.file.write_all(&bytes)?;
        if let Some(end) = memchr::memrchr(b'\n', &bytes) {
            spool.whole_lines = spool.length + end as u64 + 1;
        }
        spool.length += bytes.len() as u64;
        Ok(())
    }

    fn commit(&mut self, store: &Store, interim: bool) -> Result<()> {
        let is_due = |spool: &Spool| !interim || spool.whole_lines > spool.stored;
        if !self.files.values().any(is_due) {
            return Ok(());
        }
        let loader = Loader::new(
            store,
            Options {
                format: self.format,
                interim,
                ..Options::default()
            },
        )?;
        for spool in self.files.values().filter(|spool| is_due(spool)) {
            let content = Content::File {
                file: spool.file.try_clone()?,
                length: if interim {
                    spool.whole_lines
                } else {
                    spool.length
                },
            };
            match spool.identity.as_ref().zip(self.format) {
                Some((identity, format)) => {
                    loader.add(&Supply {
                        name: &self.name,
                        format,
                        identity,
                        body: Body::Lines(&content),
                        transforms: &[],
                        asked_for: true,
                    })?;
                }
                None if interim && !content.is_a_named_log(self.format) => {}
                None => loader.add_content(&self.name, content),
            }
        }
        let report = loader.finish()?;
        self.files
            .values_mut()
            .for_each(|spool| spool.stored = spool.whole_lines);
        self.report.absorb(report);
        Ok(())
    }
}
