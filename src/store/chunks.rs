//! Chunks of source records, and their indexes.

use std::fmt;

use anyhow::{Context, Result};
use rusqlite::{ErrorCode, params};

use super::{Hash, Packed, Store, Writer};
use crate::model::{Scope, Seq};

/// Where a chunk's records lie in their scope and in their source.
#[derive(Clone, Debug, PartialEq)]
pub struct Chunk {
    /// `None` until it is stored.
    pub pk: Option<i64>,
    pub source: i64,
    pub first_seq: Seq,
    pub records: u64,
    pub first_line: u64,
    /// The offset of its first byte in the source.
    pub start: u64,
    pub length: u64,
    pub tail: Tail,
    pub hash: Hash,
}

/// How a chunk's last line ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tail {
    Ended = 0,
    /// A whole record with no line end.
    Unended = 1,
    /// Part of a record. It is kept, but has no facts yet.
    Partial = 2,
}

impl Chunk {
    /// Its one seq says that the source was rewritten from `first_line` on.
    pub fn is_rewind(&self) -> bool {
        self.length == 0
    }

    pub fn next_seq(&self) -> Seq {
        self.first_seq + self.records
    }

    /// The seq after its last whole record.
    pub fn end_of_records(&self) -> Seq {
        self.next_seq() - u64::from(self.tail == Tail::Partial)
    }
}

/// The error for a chunk whose bytes no longer match their hash.
#[derive(Debug)]
pub struct DamagedChunk(Seq, Seq);

impl fmt::Display for DamagedChunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(first, last) = self;
        write!(
            f,
            "the stored chunk of seqs {first} to {last} is damaged (run `agentdbg verify`, then load its source again)"
        )
    }
}

#[derive(Default)]
pub struct ChunkIndex {
    /// The reader's state before the chunk's first record.
    pub checkpoint: Vec<u8>,
    pub marks: Vec<u8>,
    pub filter: Vec<u8>,
}

impl Store {
    /// A run's chunks, in the order of their seqs.
    pub fn chunks(&self, run: i64, only: Option<&Scope>) -> Result<Vec<Chunk>> {
        let sql = format!(
            "SELECT c.pk, source, first_seq, records, first_line, start, length, tail, blake3
             FROM source s JOIN chunk c ON c.source = s.pk WHERE {}",
            super::sources::of_run(only)
        );
        let mut chunks = self.rows(&sql, params![run, only.map(Scope::to_string)], |row| {
            Ok(Chunk {
                pk: row.get(0)?,
                source: row.get(1)?,
                first_seq: row.get(2)?,
                records: row.get(3)?,
                first_line: row.get(4)?,
                start: row.get(5)?,
                length: row.get(6)?,
                tail: match row.get(7)? {
                    0 => Tail::Ended,
                    1 => Tail::Unended,
                    _ => Tail::Partial,
                },
                hash: row.get(8)?,
            })
        })?;
        chunks.sort_by_key(|chunk| chunk.first_seq);
        Ok(chunks)
    }

    /// The chunk's bytes as they were when `chunk` was read: it may have grown since.
    pub fn chunk_bytes(&self, chunk: &Chunk) -> Result<Vec<u8>> {
        let sql =
            "SELECT length, blake3, zstd FROM chunk JOIN chunk_data ON chunk = pk WHERE pk = ?";
        let packed = self.row(sql, [chunk.pk], |row| {
            Ok(Packed {
                length: row.get(0)?,
                hash: row.get(1)?,
                zstd: row.get(2)?,
            })
        });
        let damaged = || DamagedChunk(chunk.first_seq, chunk.next_seq() - 1);
        let code =
            |error: &anyhow::Error| error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code();
        let mut bytes = match packed {
            Err(error) if code(&error).is_some_and(|code| code != ErrorCode::DatabaseCorrupt) => {
                return Err(error);
            }
            packed => packed
                .and_then(|packed| packed.context("its bytes are missing")?.verified())
                .with_context(damaged)?,
        };
        bytes.truncate(usize::try_from(chunk.length)?);
        Ok(bytes)
    }

    /// `None` if the chunk is damaged.
    pub fn intact_chunk_bytes(&self, chunk: &Chunk) -> Result<Option<Vec<u8>>> {
        match self.chunk_bytes(chunk) {
            Err(error) if error.is::<DamagedChunk>() => Ok(None),
            bytes => bytes.map(Some),
        }
    }

    pub fn checkpoint(&self, chunk: &Chunk) -> Result<Option<Vec<u8>>> {
        self.row(
            "SELECT checkpoint FROM chunk_index WHERE chunk = ?",
            [chunk.pk],
            |row| row.get(0),
        )
    }

    pub fn marks(&self, chunk: &Chunk) -> Result<Option<Vec<u8>>> {
        self.row(
            "SELECT marks FROM chunk_index WHERE chunk = ?",
            [chunk.pk],
            |row| row.get(0),
        )
    }

    /// The run and the key of each chunk whose filter passes, with what `passes` made of it.
    pub fn filter_chunks<T>(
        &self,
        passes: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<Vec<(i64, i64, T)>> {
        let passed = self.rows("SELECT chunk, bits FROM chunk_filter", [], |row| {
            let chunk: i64 = row.get(0)?;
            Ok(passes(row.get_ref(1)?.as_blob()?).map(|verdict| (chunk, verdict)))
        })?;
        let sql = "SELECT run FROM chunk c JOIN source s ON s.pk = c.source WHERE c.pk = ?";
        let mut chunks = Vec::new();
        for (chunk, verdict) in passed.into_iter().flatten() {
            let run = self.row(sql, [chunk], |row| row.get(0))?;
            chunks.extend(run.map(|run| (run, chunk, verdict)));
        }
        Ok(chunks)
    }
}

impl Writer {
    /// Adds a chunk, or replaces the one with its `pk`. Its run's summary is stale until it is given a new one.
    pub fn put_chunk(&self, chunk: &Chunk, zstd: &[u8], index: &ChunkIndex) -> Result<i64> {
        self.together(|connection| {
            let sql = "INSERT INTO chunk VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
                       ON CONFLICT DO UPDATE SET records = ?4, length = ?7, tail = ?8, blake3 = ?9";
            let Chunk { pk, source, first_seq, records, first_line, start, length, tail, hash } = chunk;
            connection.prepare_cached(sql)?.execute(params![pk, source, first_seq, records, first_line, start, length, *tail as u8, hash])?;
            let pk = pk.unwrap_or_else(|| connection.last_insert_rowid());
            connection.prepare_cached("REPLACE INTO chunk_data VALUES (?, ?)")?.execute(params![pk, zstd])?;
            write_index(connection, Some(pk), index)?;
            let sql = "UPDATE run_summary SET stale = 1 WHERE stale != 1 AND run = (SELECT run FROM source WHERE pk = ?)";
            connection.prepare_cached(sql)?.execute([source])?;
            Ok(pk)
        })
    }

    /// Only for one that holds no whole record.
    pub fn remove_chunk(&self, chunk: &Chunk) -> Result<()> {
        self.execute("DELETE FROM chunk WHERE pk = ?", [chunk.pk])
            .map(drop)
    }

    /// Stores a damaged chunk's true bytes again.
    pub fn mend_chunk(&self, chunk: &Chunk, zstd: &[u8]) -> Result<()> {
        self.execute(
            "REPLACE INTO chunk_data VALUES (?, ?)",
            params![chunk.pk, zstd],
        )
        .map(drop)
    }

    pub fn put_chunk_index(&self, chunk: &Chunk, index: &ChunkIndex) -> Result<()> {
        self.together(|connection| write_index(connection, chunk.pk, index))
    }
}

fn write_index(
    connection: &rusqlite::Connection,
    chunk: Option<i64>,
    index: &ChunkIndex,
) -> rusqlite::Result<()> {
    connection
        .prepare_cached("REPLACE INTO chunk_index VALUES (?, ?, ?)")?
        .execute(params![chunk, index.checkpoint, index.marks])?;
    connection
        .prepare_cached("REPLACE INTO chunk_filter VALUES (?, ?)")?
        .execute(params![chunk, index.filter])?;
    Ok(())
}
