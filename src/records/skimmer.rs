//! Reading a few records of a chunk, without the time and memory that all of them take.

use super::decoder::{Decoder, Record, line_ranges};
use crate::model::Seq;
use crate::store::Chunk;

/// Goes forward through a chunk, and keeps only the record that it is at.
pub struct Skimmer {
    pub chunk: Chunk,
    bytes: Vec<u8>,
    decoder: Decoder,
    record: Option<Record>,
}

impl Skimmer {
    pub fn new(chunk: Chunk, bytes: Vec<u8>, decoder: Decoder) -> Self {
        Self {
            chunk,
            bytes,
            decoder,
            record: None,
        }
    }

    pub fn has_passed(&self, seq: Seq) -> bool {
        self.record.as_ref().is_some_and(|record| record.seq > seq)
    }

    /// The record at a seq that it has not passed, and its stored line.
    pub fn advance_to(&mut self, seq: Seq) -> Option<(&Record, &[u8])> {
        let (next, start) = match &self.record {
            Some(record) => (record.seq + 1, record.range.end),
            None => (self.chunk.first_seq, 0),
        };
        let seqs = (next..self.chunk.end_of_records()).take_while(|&next| next <= seq);
        for (seq, line) in seqs.zip(line_ranges(self.bytes.get(start..)?)) {
            self.record = Some(self.decoder.record(
                seq,
                &self.bytes,
                start + line.start..start + line.end,
            ));
        }
        let record = self.record.as_ref().filter(|record| record.seq == seq)?;
        Some((record, self.bytes.get(record.range.clone())?))
    }
}
