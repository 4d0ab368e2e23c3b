//! For formats whose records must be sorted: their text waits on a shelf, so that only an index of it is in memory.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use anyhow::Result;

use super::{Identity, Pick};

/// Sorts a file's JSON values, which come one at a time, into scopes whose records are lines on the shelf.
pub type Sorter = fn(
    &mut dyn Iterator<Item = Result<String>>,
    &mut Shelf<'_>,
) -> Result<Vec<(Identity, Vec<Pick>)>>;

/// What the loader lends for it: a temporary file, or memory.
pub trait Room: Read + Write + Seek {}

impl<T: Read + Write + Seek> Room for T {}

pub struct Shelf<'a> {
    room: &'a mut dyn Room,
    length: u64,
}

/// Where a line lies on the shelf.
pub type Slot = Range<u64>;

impl<'a> Shelf<'a> {
    pub fn new(room: &'a mut dyn Room) -> Self {
        Self { room, length: 0 }
    }

    pub fn put(&mut self, mut line: String) -> io::Result<Slot> {
        line.push('\n');
        let start = self.room.seek(SeekFrom::Start(self.length))?;
        self.room.write_all(line.as_bytes())?;
        self.length += line.len() as u64;
        Ok(start..self.length)
    }

    pub fn get(&mut self, slot: &Slot) -> Result<String> {
        let mut line = vec![0; usize::try_from(slot.end - slot.start - 1)?];
        self.room.seek(SeekFrom::Start(slot.start))?;
        self.room.read_exact(&mut line)?;
        Ok(String::from_utf8(line)?)
    }
}
