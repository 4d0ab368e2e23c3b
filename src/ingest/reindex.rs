//! Remaking the indexes from the stored records.

use anyhow::Result;
use rayon::prelude::*;

use super::Loader;
use crate::formats::{self, Format};
use crate::index;
use crate::records::{Archive, Decoder, INDEX_VERSION, Lane, index_chunk};
use crate::store::{Chunk, ChunkIndex, DamagedChunk, RunRow, Store, Writer, pack};
use crate::text::decode;

/// Each kind of index, by the setting that says which version made it.
const OF_CHUNKS: (&str, &str) = ("index-version", INDEX_VERSION);
const OF_RUNS: (&str, &str) = ("run-index-version", index::RUN_INDEX_VERSION);

/// The store with indexes that this version can use: rebuilt in place if they are another's, or in a
/// temporary copy if the store is read-only.
pub fn with_current_indexes(store: Store) -> Result<Store> {
    if (is_current(&store, OF_CHUNKS)? && is_current(&store, OF_RUNS)?) || store.run_count()? == 0 {
        return Ok(store);
    }
    let store = store.upgradable()?;
    let writer = store.upgrade()?;
    bring_up_to_date(&writer)?;
    writer.commit()?;
    Ok(store)
}

fn is_current(store: &Store, (setting, version): (&str, &str)) -> Result<bool> {
    Ok(store.setting(setting)?.as_deref() == Some(version))
}

pub(super) fn bring_up_to_date(writer: &Writer) -> Result<()> {
    if !is_current(writer, OF_CHUNKS)? {
        rebuild_indexes(writer)
    } else if !is_current(writer, OF_RUNS)? {
        writer
            .runs()?
            .par_iter()
            .try_for_each(|run| index_run(writer, Archive::open(writer, run.clone())?))?;
        writer.set_setting(OF_RUNS.0, OF_RUNS.1)
    } else {
        Ok(())
    }
}

pub fn rebuild_indexes(writer: &Writer) -> Result<()> {
    writer.clear_chunk_indexes()?;
    writer
        .runs()?
        .par_iter()
        .try_for_each(|run| reindex(writer, &in_its_own_format(writer, run)?))?;
    writer.set_setting(OF_CHUNKS.0, OF_CHUNKS.1)?;
    writer.set_setting(OF_RUNS.0, OF_RUNS.1)
}

/// A run that was taken for another format, before its own was known, keeps its id and its seqs.
fn in_its_own_format(writer: &Writer, run: &RunRow) -> Result<RunRow> {
    let mut run = run.clone();
    let format = own_format(&Archive::open(writer, run.clone())?)?.name;
    if format != run.format {
        writer.set_format(run.pk, format)?;
        format.clone_into(&mut run.format);
    }
    Ok(run)
}

/// The format that a stored run would be taken for today.
pub(super) fn own_format(archive: &Archive) -> Result<&'static Format> {
    let stored = archive.format();
    let heir = formats::all().find(|format| format.once_read_as == Some(stored.name));
    let first = archive.lanes().iter().find_map(|lane| lane.chunks.first());
    let Some((heir, first)) = heir.zip(first) else {
        return Ok(stored);
    };
    let bytes = archive
        .store()
        .intact_chunk_bytes(first)?
        .unwrap_or_default();
    let identity = (heir.identify)(&Vec::from_iter(
        decode(&bytes).text.lines().map(formats::Sample::of),
    ));
    Ok(identity.map_or(stored, |_| heir))
}

/// Visits each chunk with whether its bytes are intact, and the index that they give. A damaged chunk is
/// indexed as empty, so it costs only its own records.
pub(super) fn each_index(
    archive: &Archive,
    mut visit: impl FnMut(&Lane, &Chunk, bool, ChunkIndex) -> Result<()>,
) -> Result<()> {
    for lane in archive.lanes() {
        let mut decoder = Decoder::resume(archive.format(), &lane.scope, None)?;
        for chunk in &lane.chunks {
            if chunk.is_rewind() {
                match archive.decoder_after(lane, chunk.first_seq) {
                    // That chunk was indexed as empty, so the reader's state in it is lost already.
                    Err(error) if error.is::<DamagedChunk>() => log::debug!("{error:#}"),
                    resumed => decoder = resumed?,
                }
                continue;
            }
            let bytes = archive.store().intact_chunk_bytes(chunk)?;
            let indexed = index_chunk(&mut decoder, chunk, bytes.as_deref().unwrap_or_default())?;
            visit(lane, chunk, bytes.is_some(), indexed.index)?;
        }
    }
    Ok(())
}

fn reindex(writer: &Writer, row: &RunRow) -> Result<()> {
    let archive = Archive::open(writer, row.clone())?;
    each_index(&archive, |_, chunk, _, index| {
        writer.put_chunk_index(chunk, &index)
    })?;
    index_run(writer, archive)
}

fn index_run(writer: &Writer, archive: Archive) -> Result<()> {
    let archive = archive.into();
    index::update(writer, &archive)?.save(writer, archive.row(), false)
}

impl Loader<'_> {
    /// Stores a damaged chunk's true bytes again. Its run's indexes may have been made without them.
    pub(super) fn mend(&self, run: &RunRow, chunk: &Chunk, bytes: &[u8]) -> Result<()> {
        self.writer.mend_chunk(chunk, &pack(bytes)?.zstd)?;
        self.report().note(run, super::Change::Updated);
        reindex(&self.writer, run)
    }
}
