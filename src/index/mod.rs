//! What is kept of each run so that most questions need no fold: its ledger, digest and file index.

mod digest;
mod files;
pub mod ledger;
mod summary;

use std::sync::Arc;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

pub use self::digest::Digest;
pub use self::files::{FileIndex, touched_any};
use self::ledger::Ledger;
pub use self::summary::{Published, Summary, SyncState};
use crate::records::Archive;
use crate::records::archive::BROKEN_INDEX;
use crate::run::Run;
use crate::store::{RunIndex, Store, Writer, compress, unpack};

const LEDGER: &str = "ledger";
const DIGEST: &str = "digest";
const FILES: &str = "files";

/// Brings a run's indexes up to date, and returns its summary.
pub fn update(writer: &Writer, archive: &Arc<Archive>) -> Result<Summary> {
    let run = Run::of(Arc::clone(archive))?;
    let ledger = Ledger::of(&run);
    writer.put_run_indexes(archive.row().pk, &encode(&run, &ledger)?)?;
    run.summarise(&ledger)
}

/// Whether a run's stored summary and indexes are what its marks give.
pub fn agree(archive: &Arc<Archive>) -> Result<bool> {
    let (store, pk) = (archive.store(), archive.row().pk);
    let run = Run::of(Arc::clone(archive))?;
    let ledger = Ledger::of(&run);
    for (name, made) in encode(&run, &ledger)? {
        if name != LEDGER && store.run_index(pk, name)? != [made] {
            return Ok(false);
        }
    }
    Ok(
        store.summary(pk)? == Some(run.summarise(&ledger)?.encode()?)
            && Ledger::load(store, pk).is_ok_and(|stored| stored == ledger),
    )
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

fn stored(store: &Store, run: i64, name: &str) -> Result<Vec<u8>> {
    store.run_index(run, name)?.pop().context(BROKEN_INDEX)
}

impl Ledger {
    pub fn load(store: &Store, run: i64) -> Result<Self> {
        decode(&unpack(&stored(store, run, LEDGER)?).context(BROKEN_INDEX)?)
    }
}

impl Digest {
    pub fn load(store: &Store, run: i64) -> Result<Self> {
        decode(&stored(store, run, DIGEST)?)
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
