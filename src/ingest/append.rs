//! Cutting new bytes into chunks, and storing each with its index.

use std::io::Read;

use anyhow::{Context, Result, ensure};

use super::matching::{Place, length_of, pieces_of};
use super::{DamagedRecord, Loader};
use crate::formats::record;
use crate::model::Seq;
use crate::records::{Archive, Indexed, Lane, index_chunk, line_ranges};
use crate::store::{Chunk, ChunkIndex, Source, Tail, pack};

/// A chunk ends with the line that reaches this size.
const CHUNK_BYTES: usize = 384 << 10;
/// Past the chunk's size, reading goes on in steps of this many bytes until a line ends.
const READ_STEP: u64 = 16 << 10;
/// The longest real records, with images in them, have about 100 MB.
const MAX_RECORD: usize = 512 << 20;

impl Loader<'_> {
    /// Adds bytes to the end of a source. A last chunk with room left, or with an open line, is
    /// written again, so that a source loaded in pieces is stored just as one loaded at once.
    pub(super) fn append(
        &self,
        archive: &Archive,
        source: &Source,
        name: &str,
        mut new: impl Read,
    ) -> Result<()> {
        let lane = lane_of(archive, source)?;
        let pieces = pieces_of(archive, source);
        let is_open = |chunk: &&Chunk| {
            chunk.source == source.pk
                && !chunk.is_rewind()
                && (chunk.length < CHUNK_BYTES as u64 || chunk.tail != Tail::Ended)
        };
        let (mut chunk, mut decoder, mut buffer) = match lane.chunks.last().filter(is_open) {
            Some(open) => (
                open.clone(),
                archive.decoder_at(&lane.scope, open)?,
                self.writer.chunk_bytes(open)?,
            ),
            None => {
                let line = pieces
                    .last()
                    .map_or(1, |last| last.chunk.first_line + last.records);
                let chunk = empty_chunk(
                    source,
                    lane.next_seq(),
                    Place {
                        line,
                        offset: length_of(&pieces),
                    },
                );
                (chunk, archive.decoder_after(lane, Seq::MAX)?, Vec::new())
            }
        };
        let first_new_seq = lane.head() + 1;

        loop {
            let length = fill(&mut buffer, &mut new)
                .with_context(|| format!("at line {} or soon after", chunk.first_line))?;
            let bytes = &buffer[..length];
            let Some(last_line) = line_ranges(bytes).last().map(|range| &bytes[range]) else {
                return Ok(());
            };
            let gained = (length as u64).saturating_sub(chunk.length);
            chunk = Chunk {
                records: line_ranges(bytes).count() as u64,
                length: length as u64,
                tail: tail_of(last_line),
                ..chunk
            };
            let Indexed {
                index,
                damage,
                unknown,
            } = index_chunk(&mut decoder, &chunk, bytes)?;
            let packed = pack(bytes)?;
            chunk.hash = packed.hash;
            // SQLite copies what it stores, so a very long record is let go first.
            buffer.drain(..length);
            buffer.shrink_to(4 * CHUNK_BYTES);
            self.writer.put_chunk(&chunk, &packed.zstd, &index)?;

            let mut report = self.report();
            report.damaged.extend(
                damage
                    .into_iter()
                    .filter(|(seq, _)| *seq >= first_new_seq)
                    .map(|(seq, damage)| DamagedRecord {
                        path: name.to_owned(),
                        line: chunk.first_line + (seq - chunk.first_seq),
                        cause: damage.cause,
                        recovered: damage.recovered,
                    }),
            );
            for (_, kind) in unknown.into_iter().filter(|(seq, _)| *seq >= first_new_seq) {
                *report.unknown.entry(kind).or_default() += 1;
            }
            drop(report);
            self.options
                .progress
                .inspect(|progress| progress.advance(gained));
            self.commit_now_and_then()?;

            chunk = empty_chunk(
                source,
                chunk.next_seq(),
                Place {
                    line: chunk.first_line + chunk.records,
                    offset: chunk.start + chunk.length,
                },
            );
        }
    }

    /// Records that a source no longer holds what it held from `place` on.
    pub(super) fn rewind(&self, archive: &Archive, source: &Source, place: Place) -> Result<()> {
        let packed = pack(&[])?;
        let chunk = Chunk {
            records: 1,
            hash: packed.hash,
            ..empty_chunk(source, lane_of(archive, source)?.next_seq(), place)
        };
        self.writer
            .put_chunk(&chunk, &packed.zstd, &ChunkIndex::default())
            .map(drop)
    }
}

fn lane_of<'a>(archive: &'a Archive, source: &Source) -> Result<&'a Lane> {
    archive
        .lane(&source.scope)
        .context("the source is not in the store")
}

fn empty_chunk(source: &Source, first_seq: Seq, place: Place) -> Chunk {
    Chunk {
        pk: None,
        source: source.pk,
        first_seq,
        records: 0,
        first_line: place.line,
        start: place.offset,
        length: 0,
        tail: Tail::Ended,
        hash: [0; 32],
    }
}

fn tail_of(last_line: &[u8]) -> Tail {
    if last_line.ends_with(b"\n") {
        Tail::Ended
    } else if record::is_whole(last_line) {
        Tail::Unended
    } else {
        Tail::Partial
    }
}

/// Reads until the buffer holds a whole chunk or all that is left, and returns that chunk's length.
fn fill(buffer: &mut Vec<u8>, new: &mut impl Read) -> Result<usize> {
    let mut searched = CHUNK_BYTES - 1;
    loop {
        if let Some(at) = buffer
            .get(searched..)
            .and_then(|rest| memchr::memchr(b'\n', rest))
        {
            return Ok(searched + at + 1);
        }
        searched = searched.max(buffer.len());
        ensure!(
            buffer.len() <= CHUNK_BYTES + MAX_RECORD,
            "a record is longer than {} MiB",
            MAX_RECORD >> 20
        );
        let wanted = CHUNK_BYTES.saturating_sub(buffer.len()) as u64 + READ_STEP;
        buffer.try_reserve(usize::try_from(wanted)?)?;
        if new.by_ref().take(wanted).read_to_end(buffer)? == 0 {
            return Ok(buffer.len());
        }
    }
}
