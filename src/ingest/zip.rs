//! The files in a zip archive.

use std::fs::File;
use std::io::Read;

use anyhow::{Result, ensure};
use zip::ZipArchive;

use super::content::MAX_RATIO;
use super::sniff::MAX_DOCUMENT;
use crate::formats::Member;
use crate::model::Key;

pub(super) const MAGIC: &[u8] = b"PK\x03\x04";

pub(super) struct Zip<'a> {
    archive: ZipArchive<&'a File>,
    /// How many more bytes may come out. The sizes that it states may be false.
    room: u64,
}

impl<'a> Zip<'a> {
    /// With its files, in the order of their names.
    pub fn open(file: &'a File, room: u64) -> Result<(Self, Vec<Member>)> {
        let archive = ZipArchive::new(file)?;
        let mut members = Vec::new();
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index)?;
            if entry.is_file() {
                members.push(Member {
                    name: entry.name()?.into_owned(),
                    version: Key::of(entry.size().to_le_bytes()).and(entry.crc32().to_le_bytes()),
                });
            }
        }
        members.sort_by(|a, b| a.name.cmp(&b.name));
        Ok((Self { archive, room }, members))
    }

    pub fn read(&mut self, name: &str) -> Result<Vec<u8>> {
        let (mut bytes, most) = (Vec::new(), MAX_DOCUMENT.min(self.room));
        let entry = self.archive.by_name(name)?;
        entry.take(most + 1).read_to_end(&mut bytes)?;
        self.room = self.room.saturating_sub(bytes.len() as u64);
        ensure!(
            bytes.len() as u64 <= most,
            "it expands more than {MAX_RATIO}-fold or past 2 GiB, as no trace does"
        );
        Ok(bytes)
    }
}
