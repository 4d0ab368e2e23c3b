use anyhow::Result;

use super::decoder::{Decoder, Record};
use super::filter;
use super::marks::{self, Gist, Marked};
use crate::formats::record::Damage;
use crate::model::{Event, Fact, Seq};
use crate::store::{Chunk, ChunkIndex, compress};

/// Of what is made from a chunk's bytes: its checkpoint, marks and filter. A store with another has all its
/// indexes made again.
pub const INDEX_VERSION: &str = "5";

/// How many records there were, and how they were read.
#[derive(Clone, Copy, Default)]
pub struct Yield {
    pub records: u64,
    pub with_steps: u64,
    /// They gave no step, though they are not known as bookkeeping: unknown, damaged, or an empty message.
    unread: u64,
}

impl Yield {
    fn count(&mut self, record: &Record) {
        let is_step = |event: &Event| {
            matches!(
                event.fact,
                Fact::Text(_) | Fact::ToolCall(_) | Fact::ToolResult(_)
            )
        };
        let has_step = record.events.iter().any(is_step);
        let label = &record.label;
        let is_lost = record
            .damage
            .as_ref()
            .is_some_and(|damage| !damage.recovered);
        let is_unread =
            label.unknown || is_lost || matches!(&*label.kind, "user" | "assistant" | "message");
        self.records += u64::from(is_unread || !label.kind.is_empty() || !record.events.is_empty());
        self.with_steps += u64::from(has_step);
        self.unread += u64::from(is_unread && !has_step);
    }

    pub fn add(&mut self, more: Self) {
        self.records += more.records;
        self.with_steps += more.with_steps;
        self.unread += more.unread;
    }

    /// Whether the records are likely those of another format, or of another version of it.
    pub fn is_poor(self) -> bool {
        self.unread > 2 * self.with_steps.max(1)
    }
}

pub struct Indexed {
    pub index: ChunkIndex,
    pub damage: Vec<(Seq, Damage)>,
    /// The type of each record that the reader does not know.
    pub unknown: Vec<(Seq, String)>,
    pub yielded: Yield,
}

/// Reads a chunk, leaving the decoder ready for the next one.
pub fn index_chunk(decoder: &mut Decoder, chunk: &Chunk, bytes: &[u8]) -> Result<Indexed> {
    let checkpoint = compress(&decoder.checkpoint()?)?;
    let mut filter = filter::Builder::new();
    let (mut damage, mut unknown) = (Vec::new(), Vec::new());
    let mut marked: Vec<Marked> = Vec::new();
    let mut yielded = Yield::default();
    for record in decoder.records(chunk, bytes) {
        yielded.count(&record);
        record
            .events
            .iter()
            .for_each(|event| filter.add(&event.fact));
        damage.extend(record.damage.clone().map(|damage| (record.seq, damage)));
        unknown.extend(
            record
                .label
                .unknown
                .then(|| (record.seq, record.label.kind.to_string())),
        );
        let next = marks::mark(record);
        if next.marks.is_empty() {
            continue;
        }
        // Only the first and the last time of a chunk matter among records that say nothing else.
        if marked.len() > 1
            && marked.last().is_some_and(is_tick)
            && next.marks.iter().any(|mark| mark.time.is_some())
        {
            marked.pop();
        }
        marked.push(next);
    }
    let marks = marks::encode(marked)?;
    Ok(Indexed {
        index: ChunkIndex {
            checkpoint,
            marks,
            filter: filter.finish(bytes.len()),
        },
        damage,
        unknown,
        yielded,
    })
}

fn is_tick(record: &Marked) -> bool {
    record
        .marks
        .iter()
        .all(|mark| matches!(mark.gist, Gist::Tick))
}
