//! Files with one record a line.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};

use anyhow::Result;

use super::conversations::{Conversations, native_id};
use super::document::MISSING_ITEM;
use super::{Choose, MAX_RECORD, Part, is_itemised, itemise, lines, transcode, with_first};
use crate::formats::record::{self, salvage::Salvage};
use crate::formats::{Format, Identity, Records, Shape, Shelf, Sorter};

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

    /// One value that is nested too deeply must not fail the rest.
    fn values(&self) -> impl Iterator<Item = String> {
        self.records
            .iter()
            .map(|record| record::mend::Mended::object(record).text)
    }

    /// Its text, if it is damaged and holds no record.
    fn broken(&self) -> Option<String> {
        let is_broken = self.records.is_empty()
            && self.is_finished()
            && Salvage::of(self.bytes).damage.is_some();
        is_broken.then(|| String::from_utf8_lossy(self.bytes.trim_ascii()).into_owned())
    }

    /// Whether an event starts here and takes more lines.
    fn goes_on(&self) -> bool {
        self.bytes.ends_with(b"\n") && transcode::opens_event(self.bytes)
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
    /// none ends with one unless the file has Markdown's code blocks.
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
        let has_blocks = || self.lines.iter().any(|line| line.bytes.starts_with(b"```"));
        (!with_records().any(ends_with_record) || has_blocks())
            && with_records().count() * 2 < self.lines.len()
    }

    pub fn parts(&self, choose: Choose<'_>) -> Option<Result<Vec<Part>>> {
        let records = self.records();
        let (format, identity) = choose(&records).filter(|_| !self.is_prose())?;
        if !matches!(format.shape, Shape::Log | Shape::SharedLog(_)) {
            let values = Vec::from_iter(self.lines.iter().flat_map(Line::values));
            let values = Vec::from_iter(values.iter().map(String::as_str));
            let broken = || self.lines.iter().filter_map(Line::broken).collect();
            if let Some(parts) = itemise(format, &values, broken) {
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
}

/// The runs in a log that may hold several, with one line in memory at a time. `None` if the file must be
/// read whole after all: an event takes several lines, a line is a document, or files were joined.
pub fn shared_log(
    format: &'static Format,
    first: Identity,
    text: impl BufRead,
) -> io::Result<Option<Vec<Part>>> {
    let mut conversations = Conversations::new(format, first.clone(), &[]);
    let is_foreign = |record: &Cow<'_, str>| {
        !matches!(format.shape, Shape::SharedLog(_))
            && (is_itemised(format, &[record])
                || native_id(format, record).is_some_and(|id| Some(id) != first.native_id))
    };
    for bytes in bounded_lines(text) {
        let bytes = &bytes?;
        if bytes.len() > MAX_RECORD {
            // The loader refuses it, once it has stored the lines before.
            conversations.add_line(&Line {
                bytes,
                records: Vec::new(),
            });
            break;
        }
        match Line::of(bytes) {
            line if line.goes_on() || line.records.iter().any(is_foreign) => return Ok(None),
            line if line.is_finished() => conversations.add_line(&line),
            _ => {}
        }
    }
    Ok(Some(conversations.into_lines()))
}

/// What [`sorted_log`] found.
pub struct SortedLog {
    pub parts: Vec<Part>,
    /// The line of a record that is over the limit, at which reading stopped.
    pub refused_line: Option<u64>,
}

/// Likewise for a log whose records must be sorted, which are left on the shelf.
pub fn sorted_log(
    format: &'static Format,
    sorter: Sorter,
    text: impl BufRead,
    shelf: &mut Shelf<'_>,
) -> Result<Option<SortedLog>> {
    let (mut broken, mut has_long_events, mut refused_line) = (Vec::new(), false, None);
    let values_of = |(bytes, number): (io::Result<Vec<u8>>, u64)| match bytes {
        Ok(bytes) if bytes.len() > MAX_RECORD => {
            refused_line = Some(number);
            broken.push(MISSING_ITEM.to_owned());
            None
        }
        Ok(bytes) => {
            let line = Line::of(&bytes);
            has_long_events |= line.goes_on();
            broken.extend(line.broken());
            Some(Vec::from_iter(line.values().map(Ok)))
        }
        Err(error) => Some(vec![Err(error.into())]),
    };
    let scopes = sorter(
        &mut bounded_lines(text).zip(1..).map_while(values_of).flatten(),
        shelf,
    );
    if has_long_events {
        return Ok(None);
    }
    let scopes = with_first(format, scopes, |(_, picks)| {
        for line in broken {
            picks.push(shelf.put(line)?.into());
        }
        Ok(())
    })?;
    let part = |(identity, picks)| Part {
        format,
        identity,
        records: Records::Shelved(picks),
    };
    Ok(Some(SortedLog {
        parts: scopes.into_iter().map(part).collect(),
        refused_line,
    }))
}

/// The lines with their line ends. One that is over the limit is cut just after it.
fn bounded_lines(mut text: impl BufRead) -> impl Iterator<Item = io::Result<Vec<u8>>> {
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        let read = text
            .by_ref()
            .take(MAX_RECORD as u64 + 1)
            .read_until(b'\n', &mut line);
        read.map(|length| (length > 0).then_some(line)).transpose()
    })
}
