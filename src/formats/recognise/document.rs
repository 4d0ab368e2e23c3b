//! Files whose JSON values are not one a line: arrays, and values spread over many lines.

use std::borrow::Cow;

use anyhow::Result;
use serde::de::IgnoredAny;

use super::conversations::Conversations;
use super::{Choose, Part, itemise, lines};
use crate::formats::record::is_json;
use crate::formats::record::mend::Mended;
use crate::formats::record::salvage::without_timestamp;
use crate::text::decode_utf8;

/// Stands for the item that a cut between two items took away.
pub const MISSING_ITEM: &str = "{";
/// What may lie between two values. Files that were joined leave their byte-order marks there.
const SEPARATORS: &str = ",\0\u{feff}";

/// Whether the first JSON in a file opens an array or a value that goes on over several lines.
pub fn starts(text: &[u8]) -> bool {
    let text = decode_utf8(text).text;
    let mut rest = text.as_bytes();
    for bytes in lines(rest) {
        let line = decode_utf8(bytes.get(..200).unwrap_or(bytes)).text;
        let line = without_timestamp(&line).trim();
        let next = line
            .get(1..)
            .and_then(|rest| rest.trim_start().chars().next());
        match (line.chars().next(), next) {
            (Some('[' | '{'), None) | (Some('['), Some('{')) => return true,
            (Some('{'), Some('"')) => return spans_lines(rest),
            _ if line.contains("{\"") => return false,
            _ => rest = rest.split_at(bytes.len()).1,
        }
    }
    false
}

fn spans_lines(text: &[u8]) -> bool {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    match values.next() {
        // Half a record can take the whole one on the next line for its field, but gets no further.
        Some(Err(error)) => error.line() > 3,
        _ => lines(text)
            .next()
            .is_some_and(|line| line.len() < values.byte_offset()),
    }
}

/// The objects at the top of a file, or in its top arrays, each put on one line.
#[derive(Default)]
pub struct Document {
    values: Vec<Value>,
}

enum Value {
    Whole(String),
    Broken(String),
    /// A document that breaks off: what is whole of it, and the rest.
    Cut {
        closed: String,
        rest: String,
        text: String,
    },
}

impl Document {
    pub fn of(bytes: &[u8]) -> Self {
        let text = decode_utf8(bytes).text;
        let text = without_timestamps(&text);
        let mut values = Vec::new();
        let mut open_arrays = 0_usize;
        let mut rest = text.as_ref();
        loop {
            rest = rest.trim_start_matches(|c: char| c.is_whitespace() || SEPARATORS.contains(c));
            let mut chars = rest.chars();
            let first = chars.next();
            let after = chars.as_str();
            rest = match first {
                None => break,
                Some('[') if after.trim_start().starts_with(['{', '[', ']']) => {
                    open_arrays += 1;
                    after
                }
                Some(']') => {
                    open_arrays = open_arrays.saturating_sub(1);
                    after
                }
                Some('{') => {
                    let object = Mended::object(rest);
                    let after = rest.split_at(object.length).1;
                    let is_item = open_arrays > 0 && !values.is_empty();
                    values.push(Value::of(object, is_item));
                    after
                }
                Some(_) => after.split_once('\n').map_or("", |(_, next)| next),
            };
        }
        if open_arrays > 0 && matches!(values.last(), Some(Value::Whole(_))) {
            values.push(Value::Broken(MISSING_ITEM.to_owned()));
        }
        Self { values }
    }

    pub fn parts(&self, choose: Choose<'_>) -> Option<Result<Vec<Part>>> {
        let readable: Vec<&str> = self.values.iter().filter_map(Value::readable).collect();
        let (format, identity) = choose(&readable)?;
        let broken = || {
            self.values
                .iter()
                .filter_map(Value::unreadable)
                .map(str::to_owned)
                .collect()
        };
        itemise(format, &readable, broken).or_else(|| {
            // Half of a log's first line is no document: the rest may be on its way.
            self.first_whole()?;
            let records: Vec<&str> = self.values.iter().map(Value::text).collect();
            Some(Ok(
                Conversations::new(format, identity, &records).into_items(&records)
            ))
        })
    }

    pub fn first_whole(&self) -> Option<&str> {
        self.values.iter().find_map(|value| match value {
            Value::Whole(text) => Some(text.as_str()),
            _ => None,
        })
    }
}

impl Value {
    /// An item of an array is whole or not at all; a document is worth the whole items inside it.
    fn of(object: Mended, is_item: bool) -> Self {
        if object.is_closed() && is_json(&object.text) {
            return Self::Whole(object.text);
        }
        match object
            .close()
            .filter(|(closed, _)| !is_item && is_json(closed))
        {
            Some((closed, rest)) => Self::Cut {
                closed,
                rest: if rest.starts_with('{') {
                    rest
                } else {
                    MISSING_ITEM
                }
                .to_owned(),
                text: object.text,
            },
            None => Self::Broken(object.text),
        }
    }

    fn text(&self) -> &str {
        let (Self::Whole(text) | Self::Broken(text) | Self::Cut { text, .. }) = self;
        text
    }

    fn readable(&self) -> Option<&str> {
        match self {
            Self::Whole(text) | Self::Cut { closed: text, .. } => Some(text),
            Self::Broken(_) => None,
        }
    }

    fn unreadable(&self) -> Option<&str> {
        match self {
            Self::Broken(text) | Self::Cut { rest: text, .. } => Some(text),
            Self::Whole(_) => None,
        }
    }
}

fn without_timestamps(text: &str) -> Cow<'_, str> {
    if text
        .lines()
        .any(|line| without_timestamp(line).len() < line.len())
    {
        text.split_inclusive('\n').map(without_timestamp).collect()
    } else {
        Cow::Borrowed(text)
    }
}
