//! Files with one record a line.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};

use anyhow::Result;

use super::conversations::Conversations;
use super::{Choose, MAX_RECORD, Part, itemise, lines, transcode};
use crate::formats::record::{self, salvage::Salvage};
use crate::formats::{Format, Identity, Shape};

pub struct Log<'a> {
    lines: Vec<Line<'a>>,
}

pub struct Line<'a> {
    pub bytes: &'a [u8],
    pub records: Vec<Cow<'a, str>>,
}

impl<'a> Line<'a> {
    fn of(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            records: record::records(bytes),
        }
    }

    pub fn is_finished(&self) -> bool {
        self.bytes.ends_with(b"\n") || record::is_whole(self.bytes)
    }
}

impl<'a> Log<'a> {
    pub fn of(text: &'a [u8]) -> Self {
        Self {
            lines: lines(text).map(Line::of).collect(),
        }
    }

    pub fn records(&self) -> Vec<&str> {
        self.lines
            .iter()
            .flat_map(|line| &line.records)
            .map(AsRef::as_ref)
            .collect()
    }

    /// Whether the records were never given lines of their own, so that line numbers cannot be their seqs.
    pub fn is_run_together(&self) -> bool {
        let mut counts = self.lines.iter().map(|line| line.records.len());
        counts
            .find(|&count| count > 0)
            .is_some_and(|count| count > 2)
    }

    /// Whether the file only quotes records, as a manual or a program does: most lines hold none, and
    /// none ends with one.
    pub fn is_prose(&self) -> bool {
        let with_records = || self.lines.iter().filter(|line| !line.records.is_empty());
        let ends_with_record = |line: &Line<'_>| {
            let after = line
                .bytes
                .rsplit(|&byte| byte == b'}')
                .next()
                .unwrap_or_default();
            matches!(after.trim_ascii(), [] | [b','] | [0 | 0x1B, ..])
        };
        !with_records().any(ends_with_record) && with_records().count() * 2 < self.lines.len()
    }

    pub fn parts(&self, choose: Choose<'_>) -> Option<Result<Vec<Part>>> {
        let records = self.records();
        let (format, identity) = choose(&records).filter(|_| !self.is_prose())?;
        if matches!(format.shape, Shape::Document(_)) {
            // One value that is nested too deeply must not fail the rest.
            let mend = |record: &&str| record::mend::Mended::object(record).text;
            let values: Vec<String> = records.iter().map(mend).collect();
            let values: Vec<&str> = values.iter().map(String::as_str).collect();
            if let Some(parts) = itemise(format, &values, || self.broken()) {
                return Some(parts);
            }
        }
        let mut conversations = Conversations::new(format, identity, &records);
        if self.is_run_together() {
            return Some(Ok(conversations.into_items(&records)));
        }
        for line in self.lines.iter().filter(|line| line.is_finished()) {
            conversations.add_line(line);
        }
        Some(Ok(conversations.into_lines()))
    }

    fn broken(&self) -> Vec<String> {
        self.lines
            .iter()
            .filter(|line| line.records.is_empty() && line.is_finished())
            .filter(|line| Salvage::of(line.bytes).damage.is_some())
            .map(|line| String::from_utf8_lossy(line.bytes.trim_ascii()).into_owned())
            .collect()
    }
}

/// The runs in a log that may hold several, with one line in memory at a time. `None` if an event turns
/// out to take several lines, so that the file must be read whole.
pub fn shared_log(
    format: &'static Format,
    first: Identity,
    mut text: impl BufRead,
) -> io::Result<Option<Vec<Part>>> {
    let mut conversations = Conversations::new(format, first, &[]);
    let mut bytes = Vec::new();
    while text
        .by_ref()
        .take(MAX_RECORD as u64 + 1)
        .read_until(b'\n', &mut bytes)?
        > 0
    {
        if bytes.len() > MAX_RECORD {
            // The loader refuses it, once it has stored the lines before.
            conversations.add_line(&Line {
                bytes: &bytes,
                records: Vec::new(),
            });
            break;
        }
        let line = Line::of(&bytes);
        if bytes.ends_with(b"\n") && transcode::opens_event(&bytes) {
            return Ok(None);
        } else if line.is_finished() {
            conversations.add_line(&line);
        }
        bytes.clear();
    }
    Ok(Some(conversations.into_lines()))
}
