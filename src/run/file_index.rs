//! Which files a run touched and when, so that a file's state needs only a short stretch of the run.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::archive::BROKEN_INDEX;
use super::{Archive, FileState, Lane, Run, Thread, fold};
use crate::model::{Scope, Seq};
use crate::store::{Store, Writer};

const INDEX_NAME: &str = "files";

/// The index is this, and then the entries.
#[derive(Serialize, Deserialize)]
struct Header {
    root: Option<String>,
    /// Of each lane, to tell an index that a load has yet to bring up to date.
    heads: Vec<Seq>,
}

/// One agent's touches of one file.
#[derive(Serialize, Deserialize)]
struct Entry<'a> {
    name: &'a str,
    agent: Option<&'a str>,
    lane: usize,
    /// Encoded apart, so that passing over an entry is cheap: each touch's seq, and the seq from which
    /// the run must be folded to know the state that it leaves.
    touches: &'a [u8],
}

pub struct FileIndex {
    header: Header,
    entries: Vec<u8>,
}

fn heads(archive: &Archive) -> Vec<Seq> {
    archive.lanes().iter().map(Lane::head).collect()
}

pub fn save(writer: &Writer, run: &Run) -> Result<()> {
    writer.put_run_index(run.archive().row().pk, INDEX_NAME, &encode(run)?)
}

pub fn is_current(run: &Run) -> Result<bool> {
    let archive = run.archive();
    Ok(archive.store().run_index(archive.row().pk, INDEX_NAME)? == Some(encode(run)?))
}

fn encode(run: &Run) -> Result<Vec<u8>> {
    let mut encoded = Vec::new();
    for thread in run.threads() {
        let reach = reach_of_steps(thread);
        for (name, touches) in &thread.files {
            let mut from = None;
            let starts = touches.iter().map(|touch| {
                let seq = touch.spot.seq;
                let open = thread.steps.get(reach.partition_point(|&last| last < seq));
                let own = open.map_or(seq, |step| step.seq.min(seq));
                let start = match from.filter(|_| !touch.base) {
                    _ if touch.is_copy => 1,
                    earlier => earlier.unwrap_or(own),
                };
                (seq, *from.insert(start))
            });
            encoded.push((thread, name, postcard::to_stdvec(&Vec::from_iter(starts))?));
        }
    }
    let entries = encoded.iter().map(|(thread, name, touches)| Entry {
        name,
        agent: thread.scope.agent_id(),
        lane: thread.lane,
        touches,
    });
    let header = Header {
        root: run.root().map(str::to_owned),
        heads: heads(run.archive()),
    };
    Ok(postcard::to_stdvec(&(header, Vec::from_iter(entries)))?)
}

/// For each step, the last seq that it or an earlier one reaches to.
fn reach_of_steps(thread: &Thread) -> Vec<Seq> {
    let mut reach = 0;
    let reaches = thread.steps.iter().map(|step| {
        reach = step.last_seq().max(reach);
        reach
    });
    reaches.collect()
}

pub fn touched_any(
    store: &Store,
    run: i64,
    mut names: impl Iterator<Item = String>,
) -> Result<bool> {
    let Some(index) = FileIndex::read(store, run)? else {
        return Ok(false);
    };
    let touched: BTreeSet<&str> = index.entries()?.iter().map(|entry| entry.name).collect();
    Ok(names.any(|name| touched.contains(name.as_str())))
}

impl FileIndex {
    /// `None` unless it covers every seq: not while it lags behind the records, nor once a source was rewritten.
    pub fn load(archive: &Archive) -> Result<Option<Self>> {
        let was_rewritten = archive
            .lanes()
            .iter()
            .any(|lane| lane.rewinds().next().is_some());
        let index = Self::read(archive.store(), archive.row().pk)?;
        Ok(index.filter(|index| !was_rewritten && index.header.heads == heads(archive)))
    }

    fn read(store: &Store, run: i64) -> Result<Option<Self>> {
        let Some(bytes) = store.run_index(run, INDEX_NAME)? else {
            return Ok(None);
        };
        let (header, entries) = postcard::take_from_bytes(&bytes).context(BROKEN_INDEX)?;
        Ok(Some(Self {
            header,
            entries: entries.to_vec(),
        }))
    }

    fn entries(&self) -> Result<Vec<Entry<'_>>> {
        postcard::from_bytes(&self.entries).context(BROKEN_INDEX)
    }

    pub fn root(&self) -> Option<&str> {
        self.header.root.as_deref()
    }

    pub fn scopes_of(&self, name: &str) -> Result<Vec<Scope>> {
        let own = self
            .entries()?
            .into_iter()
            .filter(|entry| entry.name == name);
        Ok(own
            .map(|entry| entry.agent.map_or(Scope::MAIN, Scope::agent))
            .collect())
    }

    /// One agent's last view of a file as of `seq`, and the seq of the touch that left it so.
    pub fn state(
        &self,
        archive: &Arc<Archive>,
        scope: &Scope,
        name: &str,
        seq: Seq,
    ) -> Result<Option<(Seq, FileState)>> {
        let entries = self.entries()?;
        let Some(entry) = entries
            .iter()
            .find(|entry| entry.name == name && entry.agent == scope.agent_id())
        else {
            return Ok(None);
        };
        let touches: Vec<(Seq, Seq)> = postcard::from_bytes(entry.touches).context(BROKEN_INDEX)?;
        let Some(&(touched, from)) = touches.iter().rfind(|(touched, _)| *touched <= seq) else {
            return Ok(None);
        };
        let stretch = fold::stretch(
            Arc::clone(archive),
            entry.lane,
            from..=seq,
            self.header.root.clone(),
        )?;
        let thread = stretch.thread(scope).context(BROKEN_INDEX)?;
        Ok(Some((touched, stretch.file_at(thread, name, thread.head)?)))
    }
}
