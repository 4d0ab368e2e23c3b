use anyhow::Result;

use super::decoder::Decoder;
use super::filter;
use super::marks::{self, Gist, Marked};
use crate::formats::record::Damage;
use crate::model::Seq;
use crate::store::{Chunk, ChunkIndex, compress};

/// Of what is made from a chunk's bytes: its checkpoint, marks and filter. A store with another has all its
/// indexes made again.
pub const INDEX_VERSION: &str = "4";

pub struct Indexed {
    pub index: ChunkIndex,
    pub damage: Vec<(Seq, Damage)>,
    /// The type of each record that the reader does not know.
    pub unknown: Vec<(Seq, String)>,
}

/// Reads a chunk, leaving the decoder ready for the next one.
pub fn index_chunk(decoder: &mut Decoder, chunk: &Chunk, bytes: &[u8]) -> Result<Indexed> {
    let checkpoint = compress(&decoder.checkpoint()?)?;
    let mut filter = filter::Builder::new();
    let (mut damage, mut unknown) = (Vec::new(), Vec::new());
    let mut marked: Vec<Marked> = Vec::new();
    for record in decoder.records(chunk, bytes) {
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
    })
}

fn is_tick(record: &Marked) -> bool {
    record
        .marks
        .iter()
        .all(|mark| matches!(mark.gist, Gist::Tick))
}
