//! Telling what a file holds while reading as little of it at once as will do.

use std::io::{self, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Content;
use crate::formats::recognise::{self, Head, Part};
use crate::formats::{Format, Identity, Records, Shelf};

/// How much of a file's start is read to recognise a log; more only if that did not do.
const HEADS: [u64; 3] = [16 << 10, 256 << 10, 8 << 20];
/// A file that is not a log is read into memory whole.
pub(super) const MAX_DOCUMENT: u64 = 2 << 30;

/// Every worker may hold one of this size at once.
const SMALL_DOCUMENT: u64 = 2 << 20;

/// The scopes in a file.
pub(super) struct Split {
    pub parts: Vec<Part>,
    /// Where the records lie that had to be sorted.
    pub shelf: Option<Content<'static>>,
    /// The line of a record over the limit, at which sorting stopped.
    pub refused_line: Option<u64>,
}

impl Content<'_> {
    /// What its two ends show.
    pub(super) fn head(&self, forced: Option<&'static Format>) -> io::Result<Head> {
        let whole_lines = |bytes: &[u8]| memchr::memrchr(b'\n', bytes).map_or(0, |at| at + 1);
        let mut unnamed = Head::Unclear;
        for size in HEADS {
            let head = self.read(0, size)?;
            if size >= self.length() {
                return Ok(Head::of(&head, forced));
            }
            match Head::of(&head[..whole_lines(&head)], forced) {
                Head::Log(format, identity) if identity.native_id.is_some() => {
                    let tail = self.read(self.length().saturating_sub(HEADS[0]), HEADS[0])?;
                    let last_lines = tail
                        .get(memchr::memchr(b'\n', &tail).unwrap_or(0)..whole_lines(&tail))
                        .unwrap_or_default();
                    let other = Head::of(last_lines, Some(format)).log();
                    let other = other.and_then(|(_, last)| last.native_id);
                    let is_joined = other.is_some() && other != identity.native_id;
                    return Ok(if is_joined {
                        Head::NoLog
                    } else {
                        Head::Log(format, identity)
                    });
                }
                // More lines may name it.
                Head::Log(format, first) | Head::Shared(format, first)
                    if first.native_id.is_none() =>
                {
                    unnamed = Head::Shared(format, first);
                }
                Head::Unclear => unnamed = Head::Unclear,
                decided => return Ok(decided),
            }
        }
        Ok(unnamed)
    }

    /// The error says why it is no trace.
    pub(super) fn split(&self, head: Head, forced: Option<&'static Format>) -> Result<Split> {
        let (mut shelf, mut refused_line) = (None, None);
        let streamed = match head {
            Head::Log(format, identity) => Some(vec![Part {
                format,
                identity,
                records: Records::WholeFile,
            }]),
            Head::Shared(format, first) => recognise::shared_log(format, first, self.lines())?,
            // A short file needs no temporary one.
            Head::Sorted(format, sorter) if self.length() > HEADS[0] => {
                let mut file = tempfile::tempfile().context("cannot make a temporary file")?;
                let sorted = recognise::sorted_log(
                    format,
                    sorter,
                    self.lines(),
                    &mut Shelf::new(&mut file),
                )?;
                let length = file.seek(SeekFrom::End(0))?;
                sorted.map(|sorted| {
                    (shelf, refused_line) =
                        (Some(Content::File { file, length }), sorted.refused_line);
                    sorted.parts
                })
            }
            Head::Sorted(..) | Head::NoLog | Head::Unclear => None,
        };
        let parts = streamed.map_or_else(|| self.read_whole(forced), Ok)?;
        Ok(Split {
            parts,
            shelf,
            refused_line,
        })
    }

    fn read_whole(&self, forced: Option<&'static Format>) -> Result<Vec<Part>> {
        let head = self.read(0, HEADS[2])?;
        // Without a single object at its start it is no trace, and its start is enough to say what it is.
        if head.len() as u64 == self.length() || !head.contains(&b'{') {
            return recognise::whole_file(&head, forced);
        }
        ensure!(
            self.length() <= MAX_DOCUMENT,
            "it is not a log, and too large to read as a document (over 2 GiB)"
        );
        recognise::whole_file(&self.read(0, MAX_DOCUMENT)?, forced)
    }

    /// Whether the start of a stream can be stored already: nothing that follows can change whose lines these are.
    pub fn is_a_named_log(&self, forced: Option<&'static Format>) -> bool {
        let is_named =
            |part: &Part| part.identity.native_id.is_some() && !part.records.are_items(part.format);
        let split = self.head(forced).map(|head| self.split(head, forced));
        matches!(split, Ok(Ok(split)) if split.parts.iter().all(is_named))
    }
}

/// What the first scope in a file is, which its start did not show.
pub(super) fn first_scope(path: &Path) -> Result<Option<(&'static Format, Identity)>> {
    let saved = Content::open(path)?;
    let content = saved.decompressed()?.map_or(saved, |plain| plain.content);
    let first = content.read_whole(None)?.into_iter().next();
    Ok(first.map(|part| (part.format, part.identity)))
}

/// The format and native id of a small document that holds one conversation. Reading it twice lets it be
/// loaded beside others, and yet in turn with those that share its id.
pub(super) fn only_conversation(
    path: &Path,
    forced: Option<&'static Format>,
) -> Option<(&'static str, String)> {
    let content = (Content::open(path).ok()).filter(|it| it.length() <= SMALL_DOCUMENT)?;
    let parts = content.read_whole(forced).ok()?;
    let first = parts.first()?;
    let id = &first.identity.native_id;
    let is_one = parts.iter().all(|part| part.identity.native_id == *id);
    Some((first.format.name, id.clone().filter(|_| is_one)?))
}
