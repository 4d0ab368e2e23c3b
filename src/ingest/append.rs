//! Cutting new bytes into chunks, and storing each with its index.

use std::io::Read;

use anyhow::{Context, Result, anyhow};

use super::matching::{LineStart, length_of, pieces_of};
use super::{Content, DamagedRecord, FileNote, Loader};
use crate::formats::recognise::MAX_RECORD;
use crate::formats::record;
use crate::model::Seq;
use crate::records::{Archive, Decoder, Indexed, Lane, Yield, index_chunk, line_ranges};
use crate::store::{Chunk, ChunkIndex, Source, Tail, pack};

/// A chunk ends with the line that reaches this size.
const CHUNK_BYTES: usize = 384 << 10;
/// Past the chunk's size, reading goes on in steps of this many bytes until a line ends.
const READ_STEP: u64 = 16 << 10;

/// The end of a source while it is added to.
struct End<'a> {
    /// The name of its file.
    name: &'a str,
    /// The chunk that is being filled, its bytes so far, and a decoder in the state in which it starts.
    chunk: Chunk,
    buffer: Vec<u8>,
    decoder: Decoder,
    first_new_seq: Seq,
    yielded: Yield,
}

impl Loader<'_> {
    /// Adds the content from `start` on to the end of a source. A last chunk with room left, or with an
    /// open line, is written again, so that a source loaded in pieces is stored just as one loaded at once.
    pub(super) fn append(
        &self,
        archive: &Archive,
        source: &Source,
        name: &str,
        (content, mut start): (&Content<'_>, u64),
    ) -> Result<()> {
        let lane = lane_of(archive, source)?;
        let pieces = pieces_of(archive, source);
        let mut stretches = content.stretches(start).peekable();
        let follows_on = stretches.peek().is_some_and(|first| first.start == start);
        let is_open = |chunk: &&Chunk| {
            follows_on
                && chunk.source == source.pk
                && !chunk.is_rewind()
                && (chunk.length < CHUNK_BYTES as u64 || chunk.tail != Tail::Ended)
        };
        let (chunk, decoder, buffer) = match lane.chunks.last().filter(is_open) {
            Some(open) => (
                open.clone(),
                archive.decoder_at(&lane.scope, open)?,
                self.writer.chunk_bytes(open)?,
            ),
            None => {
                let place = LineStart {
                    line: pieces
                        .last()
                        .map_or(1, |last| last.chunk.first_line + last.records),
                    offset: length_of(&pieces),
                };
                let chunk = empty_chunk(source.pk, lane.next_seq(), place);
                (chunk, archive.decoder_after(lane, Seq::MAX)?, Vec::new())
            }
        };
        let mut end = End {
            name,
            chunk,
            buffer,
            decoder,
            first_new_seq: lane.head() + 1,
            yielded: Yield::default(),
        };
        let is_read_whole = end.chunk.start == 0;
        for stretch in stretches {
            // The blank lines of a gap take their seqs, but no room.
            let gap = stretch.start - std::mem::replace(&mut start, stretch.end);
            end.chunk.first_seq += gap;
            end.chunk.first_line += gap;
            end.chunk.start += gap;
            self.extend(&mut end, content.reader(stretch))?;
        }
        if is_read_whole && end.yielded.is_poor() {
            let (format, records) = (archive.format().name, end.yielded.records);
            let silent = records - end.yielded.with_steps;
            self.report().misread.push(FileNote {
                path: name.to_owned(),
                reason: format!(
                    "it was read as {format}, but {silent} of its {records} records gave no step; \
                     it may be in another format"
                ),
            });
        }
        Ok(())
    }

    fn extend(&self, end: &mut End<'_>, mut new: impl Read) -> Result<()> {
        loop {
            let filled = fill(&mut end.buffer, &mut new)
                .with_context(|| format!("at line {} or soon after", end.chunk.first_line))?;
            let (Filled::Chunk(length) | Filled::TooLong(length)) = filled;
            let bytes = &end.buffer[..length];
            let Some(last_line) = line_ranges(bytes).last().map(|range| &bytes[range]) else {
                return Ok(());
            };
            if let Filled::TooLong(_) = filled {
                self.store_chunk(end, length, Tail::Partial)?;
                return Err(too_long(end.chunk.first_line - 1));
            }
            let tail = tail_of(last_line);
            self.store_chunk(end, length, tail)?;
        }
    }

    /// Stores the start of the buffer, and begins the next chunk.
    fn store_chunk(&self, end: &mut End<'_>, length: usize, tail: Tail) -> Result<()> {
        let bytes = &end.buffer[..length];
        let gained = (length as u64).saturating_sub(end.chunk.length);
        let packed = pack(bytes)?;
        let chunk = Chunk {
            records: line_ranges(bytes).count() as u64,
            length: length as u64,
            tail,
            hash: packed.hash,
            ..end.chunk
        };
        let Indexed {
            index,
            damage,
            unknown,
            yielded,
        } = index_chunk(&mut end.decoder, &chunk, bytes)?;
        end.yielded.add(yielded);
        // SQLite copies what it stores, so a very long record is let go first.
        end.buffer.drain(..length);
        end.buffer.shrink_to(4 * CHUNK_BYTES);
        self.writer.put_chunk(&chunk, &packed.zstd, &index)?;

        let mut report = self.report();
        for (seq, damage) in damage
            .into_iter()
            .filter(|(seq, _)| *seq >= end.first_new_seq)
        {
            report.damaged.push(DamagedRecord {
                path: end.name.to_owned(),
                line: chunk.first_line + (seq - chunk.first_seq),
                cause: damage.cause,
                recovered: damage.recovered,
                is_lost: false,
            });
        }
        for (_, kind) in unknown
            .into_iter()
            .filter(|(seq, _)| *seq >= end.first_new_seq)
        {
            *report.unknown.entry(kind).or_default() += 1;
        }
        drop(report);
        self.options
            .progress
            .inspect(|progress| progress.advance(gained));

        let next = LineStart {
            line: chunk.first_line + chunk.records,
            offset: chunk.start + chunk.length,
        };
        end.chunk = empty_chunk(chunk.source, chunk.next_seq(), next);
        self.commit_now_and_then()
    }

    /// In a log of several runs, a line that was still being written may turn out to be another's. It had no
    /// facts yet, so it needs no rewind. False if there is no such line at `place`.
    pub(super) fn give_up_half_line(
        &self,
        archive: &Archive,
        source: &Source,
        place: LineStart,
    ) -> Result<bool> {
        let ends_so = |chunk: &&Chunk| {
            chunk.source == source.pk
                && chunk.tail == Tail::Partial
                && chunk.first_line + chunk.records == place.line + 1
        };
        let Some(last) = lane_of(archive, source)?.chunks.last().filter(ends_so) else {
            return Ok(false);
        };
        if last.records == 1 {
            self.writer.mark_stale(archive.row().pk)?;
            return self.writer.remove_chunk(last).map(|()| true);
        }
        let mut end = End {
            name: &source.path,
            chunk: last.clone(),
            buffer: self.writer.chunk_bytes(last)?,
            decoder: archive.decoder_at(&source.scope, last)?,
            first_new_seq: Seq::MAX,
            yielded: Yield::default(),
        };
        let length = usize::try_from(place.offset - last.start)?;
        self.store_chunk(&mut end, length, Tail::Ended)
            .map(|()| true)
    }

    /// Records that a source no longer holds what it held from `place` on.
    pub(super) fn rewind(
        &self,
        archive: &Archive,
        source: &Source,
        place: LineStart,
    ) -> Result<()> {
        let packed = pack(&[])?;
        let chunk = Chunk {
            records: 1,
            hash: packed.hash,
            ..empty_chunk(source.pk, lane_of(archive, source)?.next_seq(), place)
        };
        self.writer
            .put_chunk(&chunk, &packed.zstd, &ChunkIndex::default())
            .map(drop)
    }
}

pub(super) fn too_long(line: u64) -> anyhow::Error {
    let limit = MAX_RECORD >> 20;
    anyhow!(
        "the record at line {line} is longer than {limit} MiB; only the lines before it were loaded"
    )
}

fn lane_of<'a>(archive: &'a Archive, source: &Source) -> Result<&'a Lane> {
    archive
        .lane(&source.scope)
        .context("the source is not in the store")
}

fn empty_chunk(source: i64, first_seq: Seq, place: LineStart) -> Chunk {
    Chunk {
        pk: None,
        source,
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

/// How many bytes at the start of the buffer are to be stored.
#[derive(Clone, Copy)]
enum Filled {
    Chunk(usize),
    /// The lines before a record that is over the limit, and its start, which shows that the run goes on.
    TooLong(usize),
}

/// Reads until the buffer holds a whole chunk or all that is left.
fn fill(buffer: &mut Vec<u8>, new: &mut impl Read) -> Result<Filled> {
    let mut searched = CHUNK_BYTES - 1;
    let mut last_line = None;
    loop {
        let rest = buffer.get(searched..).unwrap_or_default();
        let end = memchr::memchr(b'\n', rest).map(|at| searched + at + 1);
        if end.unwrap_or(buffer.len()) > MAX_RECORD {
            let find = || memchr::memrchr(b'\n', &buffer[..CHUNK_BYTES]).map_or(0, |at| at + 1);
            if end.unwrap_or(buffer.len()) - *last_line.get_or_insert_with(find) > MAX_RECORD {
                return Ok(Filled::TooLong(CHUNK_BYTES));
            }
        }
        if let Some(end) = end {
            return Ok(Filled::Chunk(end));
        }
        searched = searched.max(buffer.len());
        let wanted = CHUNK_BYTES.saturating_sub(buffer.len()) as u64 + READ_STEP;
        buffer.try_reserve(usize::try_from(wanted)?)?;
        if new.by_ref().take(wanted).read_to_end(buffer)? == 0 {
            return Ok(Filled::Chunk(buffer.len()));
        }
    }
}
