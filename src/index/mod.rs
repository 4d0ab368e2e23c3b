//! What is kept of each run so that most questions need no fold: its ledger, digest and file index.
//!
//! A long run's are in two parts. Those of its [`Past`] stay as they are while the run grows, so an append
//! costs a fold of the newest turns only.

mod cut;
mod digest;
mod files;
pub mod ledger;
mod past;
mod summary;

use std::sync::Arc;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

use self::cut::Cut;
pub use self::digest::Digest;
pub use self::files::{FileIndex, touched_any};
use self::ledger::Ledger;
use self::past::Past;
pub use self::summary::{Published, Summary, SyncState};
use crate::records::Archive;
use crate::records::archive::BROKEN_INDEX;
use crate::run::Run;
use crate::store::{RunIndex, Store, Writer, compress, unpack};

const LEDGER: &str = "ledger";
const DIGEST: &str = "digest";
const FILES: &str = "files";
const PAST: &str = "past";

/// Up to this many chunks are folded in a few milliseconds.
const FEW_CHUNKS: usize = 12;

/// Brings a run's indexes up to date, and returns its summary.
pub fn update(writer: &Writer, archive: &Arc<Archive>) -> Result<Summary> {
    let pk = archive.row().pk;
    // One that cannot be read is made again.
    if let Ok(Some(past)) = load_past(writer, pk)
        && (past.cut.chunks_after(archive) <= FEW_CHUNKS
            || Cut::before_last_turn(archive)?.is_none_or(|cut| cut == past.cut))
        && let Some(rest) = past.rest(archive)?
    {
        writer.put_run_indexes(pk, None, &encode(&rest.run, &rest.ledger)?)?;
        return Ok(rest.summary);
    }
    remake(writer, archive)
}

/// As [`update`], trusting nothing that is stored but the marks.
pub fn remake(writer: &Writer, archive: &Arc<Archive>) -> Result<Summary> {
    let chunks: usize = archive.lanes().iter().map(|lane| lane.chunks.len()).sum();
    if chunks > FEW_CHUNKS
        && let Some(summary) = remake_in_two_parts(writer, archive)?
    {
        return Ok(summary);
    }
    let run = Run::of(Arc::clone(archive))?;
    let ledger = Ledger::of(&run);
    writer.put_run_indexes(archive.row().pk, Some(&[]), &encode(&run, &ledger)?)?;
    run.summarise(&ledger)
}

/// `None` if the run does not fall in two before its last turn.
pub fn remake_in_two_parts(writer: &Writer, archive: &Arc<Archive>) -> Result<Option<Summary>> {
    let Some(cut) = Cut::before_last_turn(archive)? else {
        return Ok(None);
    };
    let (past, indexes) = make_past(archive, cut)?;
    let Some(rest) = past.rest(archive)? else {
        return Ok(None);
    };
    writer.put_run_indexes(
        archive.row().pk,
        Some(&indexes),
        &encode(&rest.run, &rest.ledger)?,
    )?;
    Ok(Some(rest.summary))
}

/// Whether a run's stored summary and indexes are what its marks give.
pub fn agree(archive: &Arc<Archive>) -> Result<bool> {
    let (store, pk) = (archive.store(), archive.row().pk);
    let whole = Run::of(Arc::clone(archive))?;
    let ledger = Ledger::of(&whole);
    let parts = match load_past(store, pk)? {
        None => encode(&whole, &ledger)?,
        Some(stored) => {
            let (past, indexes) = make_past(archive, stored.cut)?;
            let Some(rest) = past.rest(archive)? else {
                return Ok(false);
            };
            [indexes, encode(&rest.run, &rest.ledger)?].concat()
        }
    };
    for name in [DIGEST, FILES, PAST] {
        let made = parts
            .iter()
            .filter(|(own, _)| *own == name)
            .map(|(_, data)| data);
        if !made.eq(&store.run_index(pk, name)?) {
            return Ok(false);
        }
    }
    Ok(
        store.summary(pk)? == Some(whole.summarise(&ledger)?.encode()?)
            && Ledger::load(store, pk).is_ok_and(|stored| stored == ledger),
    )
}

fn make_past(archive: &Arc<Archive>, cut: Cut) -> Result<(Past, Vec<RunIndex>)> {
    let (past, run, ledger) = Past::before(archive, cut)?;
    let mut indexes = encode(&run, &ledger)?;
    indexes.push((PAST, postcard::to_stdvec(&past)?));
    Ok((past, indexes))
}

fn load_past(store: &Store, run: i64) -> Result<Option<Past>> {
    store
        .run_index(run, PAST)?
        .first()
        .map(|part| decode(part))
        .transpose()
}

fn encode(part: &Run, ledger: &Ledger) -> Result<Vec<RunIndex>> {
    Ok(vec![
        (LEDGER, compress(&postcard::to_stdvec(ledger)?)?),
        (DIGEST, postcard::to_stdvec(&Digest::of(ledger))?),
        (FILES, files::encode(part)?),
    ])
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).context(BROKEN_INDEX)
}

fn joined<T>(parts: impl Iterator<Item = Result<T>>, and: fn(T, T) -> T) -> Result<T> {
    parts
        .reduce(|earlier, later| Ok(and(earlier?, later?)))
        .context(BROKEN_INDEX)?
}

impl Ledger {
    pub fn load(store: &Store, run: i64) -> Result<Self> {
        let parts = store.run_index(run, LEDGER)?;
        joined(
            parts
                .iter()
                .map(|part| decode(&unpack(part).context(BROKEN_INDEX)?)),
            Self::and,
        )
    }
}

impl Digest {
    pub fn load(store: &Store, run: i64) -> Result<Self> {
        joined(
            store
                .run_index(run, DIGEST)?
                .iter()
                .map(|part| decode(part)),
            Self::and,
        )
    }
}

impl Summary {
    pub fn encode(&self) -> Result<Vec<u8>> {
        Ok(postcard::to_stdvec(self)?)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        decode(bytes)
    }
}
