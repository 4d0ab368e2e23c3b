//! What a file is, judged by its content, and which runs it holds.

mod conversations;
mod document;
mod log;
mod lookalike;
#[cfg(test)]
pub(super) mod testing;
#[cfg(test)]
mod tests;
mod transcode;

use std::borrow::Cow;
use std::io::Cursor;

use anyhow::{Context, Result, anyhow, bail};

use super::{Format, Identity, Items, Pick, Records, Sample, Shape, Shelf, Sorter};
use document::Document;
use log::Log;
pub use log::{shared_log, sorted_log};

/// The longest real records, with images in them, have about 100 MB.
pub const MAX_RECORD: usize = 512 << 20;
/// How many records `identify` is handed at first, and if those do not say whose they are.
const SAMPLES: [usize; 2] = [16, 2000];

/// One scope of one run, as found in a file.
#[derive(Debug)]
pub struct Part {
    pub format: &'static Format,
    pub identity: Identity,
    pub records: Records,
}

/// What the first whole lines of a file show.
#[derive(Clone)]
pub enum Head {
    /// A plain log of one conversation, which can be streamed.
    Log(&'static Format, Identity),
    /// A log that may hold several conversations, of which this is the first; see [`shared_log`].
    Shared(&'static Format, Identity),
    /// A log in a format whose records must be sorted; see [`sorted_log`].
    Sorted(&'static Format, Sorter),
    /// A named run in a format that is read whole, whatever follows.
    NoLog,
    /// More lines, or else [`whole_file`], must decide.
    Unclear,
}

impl Head {
    pub fn of(head: &[u8], forced: Option<&'static Format>) -> Self {
        if lookalike::by_signature(head).is_some()
            || matches!(transcode::to_lines(head), Cow::Owned(_))
            || document::starts(head)
        {
            return Self::Unclear;
        }
        let log = Log::of(head);
        let records = log.records();
        let Some((format, identity)) = identify(&records, forced) else {
            return Self::Unclear;
        };
        let has_lines = !log.is_run_together() && !log.is_prose();
        let is_one = || conversations::is_one(format, &records);
        match format.shape {
            Shape::Log if has_lines && is_one() => Self::Log(format, identity),
            Shape::Sorted(sorter) if has_lines => Self::Sorted(format, sorter),
            Shape::SharedLog(_) if has_lines => Self::Shared(format, identity),
            Shape::LogOrDocument(_) if has_lines && is_one() && !is_itemised(format, &records) => {
                Self::Shared(format, identity)
            }
            Shape::Log => Self::Unclear,
            _ if identity.native_id.is_none() => Self::Unclear,
            _ => Self::NoLog,
        }
    }

    /// `Some` for a plain log of one conversation.
    pub fn log(self) -> Option<(&'static Format, Identity)> {
        match self {
            Self::Log(format, identity) => Some((format, identity)),
            _ => None,
        }
    }
}

/// The runs in a file. The error for a file that is no trace says what it looks like.
pub fn whole_file(bytes: &[u8], forced: Option<&'static Format>) -> Result<Vec<Part>> {
    if let Some(what) = lookalike::by_signature(bytes) {
        bail!("it looks like {what}");
    }
    let text = transcode::to_lines(bytes);
    let assumed =
        |records: &[&str]| Some((forced.filter(|_| !records.is_empty())?, Identity::default()));
    let mut parts = parts(&text, &|records| identify(records, forced))
        .or_else(|| forced.and_then(|_| parts(&text, &assumed)))
        .ok_or_else(|| anyhow!(lookalike::describe(&text)))??;
    // Lines that are not the file's own cannot be pointed to.
    if let Cow::Owned(lines) = &text {
        for Part { records, .. } in &mut parts {
            match records {
                Records::WholeFile => *records = Records::Lines(lines.clone()),
                Records::Picked(picks) => *records = Records::Lines(Pick::join(picks, lines)),
                _ => {}
            }
        }
    }
    Ok(parts)
}

/// The items of a document that is known to hold one scope of one run in this format.
pub fn items_of(format: &str, json: &str) -> Result<Vec<String>> {
    match whole_file(json.as_bytes(), super::named(format))?
        .into_iter()
        .next()
    {
        Some(Part {
            records: Records::Items(items),
            ..
        }) => Ok(items),
        _ => bail!("it is no document of {format}"),
    }
}

/// Decides on the format of some records, and on whose they are.
type Choose<'a> = &'a dyn Fn(&[&str]) -> Option<(&'static Format, Identity)>;

/// Reads the text in the layout that it starts in, and failing that in the other.
fn parts(text: &[u8], choose: Choose<'_>) -> Option<Result<Vec<Part>>> {
    let as_log = || Log::of(text).parts(choose);
    let as_document = || Document::of(text).parts(choose);
    if document::starts(text) {
        as_document().or_else(as_log)
    } else {
        as_log().or_else(as_document)
    }
}

fn identify(
    records: &[&str],
    only: Option<&'static Format>,
) -> Option<(&'static Format, Identity)> {
    let mut found = None;
    for size in SAMPLES {
        let sample = Sample::all(records.get(..size).unwrap_or(records));
        found = super::all()
            .filter(|format| !sample.is_empty() && only.is_none_or(|only| only.name == format.name))
            .find_map(|format| Some((format, (format.identify)(&sample)?)))
            .or(found);
        let is_named = found
            .as_ref()
            .is_some_and(|(_, identity)| identity.native_id.is_some());
        if is_named || records.len() <= size {
            break;
        }
    }
    found
}

fn is_itemised(format: &Format, values: &[&str]) -> bool {
    matches!(format.shape, Shape::LogOrDocument(split) if !matches!(split(values), Ok(None)))
}

/// The parts of a format whose records are items inside the values; `None` if the values are the records.
/// What could not be read joins the first part, where it is kept and reported like any damaged record.
fn itemise(
    format: &'static Format,
    values: &[&str],
    broken: impl FnOnce() -> Vec<String>,
) -> Option<Result<Vec<Part>>> {
    let found = match format.shape {
        Shape::Document(split) | Shape::LogOrDocument(split) => split(values),
        Shape::Sorted(sorter) => sort_in_memory(sorter, values).map(Some),
        Shape::Log | Shape::SharedLog(_) => return None,
    };
    let scopes = found.transpose()?;
    Some(
        with_first(format, scopes, |first| {
            first.records.extend(broken());
            Ok(())
        })
        .map(|scopes| {
            scopes
                .into_iter()
                .map(|items| Part::of_items(format, items))
                .collect()
        }),
    )
}

/// The scopes that a file was split into, of which there must be one, after a change to the first.
fn with_first<T>(
    format: &Format,
    scopes: Result<Vec<T>>,
    change: impl FnOnce(&mut T) -> Result<()>,
) -> Result<Vec<T>> {
    let mut scopes = scopes.with_context(|| format!("it cannot be read as {}", format.name))?;
    let first = scopes.first_mut();
    change(first.with_context(|| format!("it is {} but holds no run", format.name))?)?;
    Ok(scopes)
}

pub(super) fn sort_in_memory(sorter: Sorter, values: &[&str]) -> Result<Vec<Items>> {
    let mut room = Cursor::new(Vec::new());
    let mut values = values.iter().map(|&value| Ok(value.to_owned()));
    let scopes = sorter(&mut values, &mut Shelf::new(&mut room))?;
    let items = |(identity, picks): (Identity, Vec<Pick>)| {
        let text = String::from_utf8(Pick::join(&picks, room.get_ref()))?;
        let records = text.split_terminator('\n').map(str::to_owned).collect();
        Ok(Items { identity, records })
    };
    scopes.into_iter().map(items).collect()
}

impl Part {
    fn of_items(format: &'static Format, items: Items) -> Self {
        let records = if format.numbered {
            Records::Lines((items.records.join("\n") + "\n").into_bytes())
        } else {
            Records::Items(items.records)
        };
        Self {
            format,
            identity: items.identity,
            records,
        }
    }
}

/// The lines with their line ends.
fn lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', text).map_or(text.len(), |at| at + 1);
        let line;
        (line, text) = text.split_at(end);
        (!line.is_empty()).then_some(line)
    })
}
