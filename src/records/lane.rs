use crate::model::{Scope, Seq};
use crate::store::{Chunk, Source};

/// The records that share one count of seqs: the main agent's sources, or those of a subagent with a
/// file of its own.
#[derive(Clone, Debug, Default)]
pub struct Lane {
    pub scope: Scope,
    pub sources: Vec<Source>,
    /// In the order of their seqs.
    pub chunks: Vec<Chunk>,
}

/// The start of a chunk that no rewrite has hidden.
#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    pub chunk: &'a Chunk,
    pub records: u64,
    /// The bytes of the chunk that no rewrite has hidden; more than `records` hold if a seq cut it short.
    pub length: u64,
}

impl Piece<'_> {
    pub fn last_seq(&self) -> Seq {
        self.chunk.first_seq + self.records - 1
    }

    pub fn is_whole(&self) -> bool {
        self.records == self.chunk.records
    }
}

impl Lane {
    /// The seq of the newest whole record.
    pub fn head(&self) -> Seq {
        self.chunks
            .last()
            .map_or(0, |chunk| chunk.end_of_records() - 1)
    }

    pub fn next_seq(&self) -> Seq {
        self.chunks.last().map_or(1, Chunk::next_seq)
    }

    /// What the sources held as of `seq`, in order.
    pub fn pieces(&self, seq: Seq) -> Vec<Piece<'_>> {
        let mut pieces: Vec<Piece<'_>> = Vec::new();
        for chunk in self
            .chunks
            .iter()
            .take_while(|chunk| chunk.first_seq <= seq)
        {
            if !chunk.is_rewind() {
                let records = chunk.records.min((seq - chunk.first_seq).saturating_add(1));
                pieces.push(Piece {
                    chunk,
                    records,
                    length: chunk.length,
                });
                continue;
            }
            for piece in pieces
                .iter_mut()
                .filter(|piece| piece.chunk.source == chunk.source)
            {
                piece.records = piece
                    .records
                    .min(chunk.first_line.saturating_sub(piece.chunk.first_line));
                piece.length = piece
                    .length
                    .min(chunk.start.saturating_sub(piece.chunk.start));
            }
            pieces.retain(|piece| piece.records > 0);
        }
        pieces
    }

    pub fn rewinds(&self) -> impl Iterator<Item = &Chunk> {
        self.chunks.iter().filter(|chunk| chunk.is_rewind())
    }

    pub fn chunk_at(&self, seq: Seq) -> Option<&Chunk> {
        let chunk = self
            .chunks
            .get(self.chunks.partition_point(|chunk| chunk.next_seq() <= seq))?;
        (chunk.first_seq <= seq).then_some(chunk)
    }

    /// The source of the record at `seq`, and its line or ordinal there.
    pub fn locate(&self, seq: Seq) -> Option<(&Source, u64)> {
        let chunk = self.chunk_at(seq)?;
        let source = self
            .sources
            .iter()
            .find(|source| source.pk == chunk.source)?;
        Some((source, chunk.first_line + (seq - chunk.first_seq)))
    }
}
