use std::ops::Range;

use anyhow::{Context, Result};

use super::derive::{Derived, Deriver};
use crate::formats::record::{self, Damage};
use crate::formats::{Facts, Format, Resumable};
use crate::model::{Event, Label, Scope, Seq, Time};
use crate::store::Chunk;

/// One stored record, and all that was found in it.
#[derive(Debug)]
pub struct Record {
    pub seq: Seq,
    pub time: Option<Time>,
    pub scope: Scope,
    pub label: Label,
    pub events: Vec<Event>,
    pub damage: Option<Damage>,
    /// Where its line lies in its chunk.
    pub(super) range: Range<usize>,
    /// What was worked out about some of the events, by their index.
    pub(super) derived: Vec<(usize, Derived)>,
}

/// A format's reader, and what we derive from its facts, as one resumable fold.
pub struct Decoder {
    reader: Box<dyn Resumable>,
    deriver: Option<Deriver>,
    scope: Scope,
}

impl Decoder {
    pub fn resume(format: &Format, scope: &Scope, checkpoint: Option<&[u8]>) -> Result<Self> {
        let resume = || {
            let (deriver, reader) = match checkpoint {
                Some(packed) => {
                    let bytes = crate::store::unpack(packed).ok()?;
                    let (deriver, rest) = postcard::take_from_bytes(&bytes).ok()?;
                    (deriver, (format.reader)(Some(rest))?)
                }
                None => (Some(Deriver::default()), (format.reader)(None)?),
            };
            Some(Self {
                reader,
                deriver,
                scope: scope.clone(),
            })
        };
        resume().context(super::archive::BROKEN_INDEX)
    }

    /// Gives only the reader's own facts, which hold all the text, and is faster.
    #[must_use]
    pub fn without_deriving(self) -> Self {
        Self {
            deriver: None,
            ..self
        }
    }

    pub(super) fn checkpoint(&self) -> Result<Vec<u8>> {
        let mut bytes = postcard::to_stdvec(&self.deriver)?;
        bytes.extend(self.reader.checkpoint()?);
        Ok(bytes)
    }

    /// The records of `chunk`, whose bytes these are, up to any that is still being written.
    pub fn records<'a>(
        &'a mut self,
        chunk: &Chunk,
        bytes: &'a [u8],
    ) -> impl Iterator<Item = Record> + use<'a> {
        (chunk.first_seq..chunk.end_of_records())
            .zip(line_ranges(bytes))
            .map(move |(seq, range)| self.record(seq, bytes, range))
    }

    /// The next record, which lies in this range of its chunk's bytes.
    fn record(&mut self, seq: Seq, bytes: &[u8], range: Range<usize>) -> Record {
        let mut facts = Facts::new(seq, self.scope.clone());
        let damage = record::read(&mut *self.reader, &bytes[range.clone()], &mut facts);
        let derived = self.deriver.as_mut().map(|it| it.derive(&mut facts.events));
        Record {
            seq,
            time: facts.time,
            scope: facts.scope,
            label: facts.label,
            events: facts.events,
            damage,
            range,
            derived: derived.unwrap_or_default(),
        }
    }
}

/// Each line with its line end, and then any bytes after the last one.
pub fn line_ranges(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', bytes)
        .map(|at| at + 1)
        .chain([bytes.len()])
        .filter_map(move |end| {
            let range = std::mem::replace(&mut start, end)..end;
            (!range.is_empty()).then_some(range)
        })
}

/// The marks of some records, for a test that needs no store.
#[cfg(test)]
pub fn marks_of(format: &str, records: &[String]) -> Vec<super::marks::Marked> {
    let format = crate::formats::named(format).unwrap();
    let mut decoder = Decoder::resume(format, &Scope::MAIN, None).unwrap();
    let mark = |(seq, line): (Seq, &String)| {
        let record = decoder.record(seq, line.as_bytes(), 0..line.len());
        assert_eq!(record.damage, None);
        super::marks::mark(record)
    };
    (1..).zip(records).map(mark).collect()
}
