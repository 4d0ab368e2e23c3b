//! Undoes encodings that hide a file's records from a reader of lines. Each step gives a growing file
//! a text that only grows, by holding back what is not finished.

use std::borrow::Cow;

use memchr::memmem;
use serde::de::IgnoredAny;

use super::lines;
use crate::text::{decode, is_utf8};

/// The file as UTF-8, with line feeds, and with each server-sent event on one line.
pub fn to_lines(bytes: &[u8]) -> Cow<'_, [u8]> {
    let mut text = Cow::Borrowed(bytes);
    for step in [from_utf16, from_carriage_returns, join_event_data] {
        if let Some(changed) = step(&text) {
            text = Cow::Owned(changed);
        }
    }
    text
}

fn from_utf16(bytes: &[u8]) -> Option<Vec<u8>> {
    let text = (!is_utf8(bytes)).then(|| decode(bytes).text)?;
    // Half a character at the end is still being written.
    let whole = text.strip_suffix(char::REPLACEMENT_CHARACTER);
    Some(whole.unwrap_or(&text).into())
}

fn from_carriage_returns(text: &[u8]) -> Option<Vec<u8>> {
    let inner = text.trim_ascii_end();
    let ends_lines = memchr::memchr(b'\n', inner).is_none() && inner.contains(&b'\r');
    ends_lines.then(|| {
        text.iter()
            .map(|&b| if b == b'\r' { b'\n' } else { b })
            .collect()
    })
}

/// Puts an event whose data takes several lines on the last of them, and leaves the others blank.
fn join_event_data(text: &[u8]) -> Option<Vec<u8>> {
    if !text.starts_with(b"data:") && memmem::find(text, b"\ndata:").is_none() {
        return None;
    }
    let mut joined = Vec::with_capacity(text.len());
    let mut event: Vec<&[u8]> = Vec::new();
    for line in lines(text) {
        match data(line) {
            Some(_) if !event.is_empty() || opens_event(line) => event.push(line),
            None if !event.is_empty() && b"data:".starts_with(line) => {}
            _ => {
                write_event(&std::mem::take(&mut event), &mut joined);
                joined.extend_from_slice(line);
            }
        }
    }
    // The loader knows to wait for the rest of a line, but not for the rest of an event.
    let is_half_line = matches!(event.as_slice(), [line] if !line.ends_with(b"\n"));
    if is_half_line || !is_unfinished(&event_data(&event)) {
        write_event(&event, &mut joined);
    }
    (joined != text).then_some(joined)
}

/// Whether a line has the start of an event's data, but not its end.
pub fn opens_event(line: &[u8]) -> bool {
    data(line).is_some_and(is_unfinished)
}

fn data(line: &[u8]) -> Option<&[u8]> {
    line.strip_prefix(b"data:").map(<[u8]>::trim_ascii)
}

fn event_data(event: &[&[u8]]) -> Vec<u8> {
    event
        .iter()
        .filter_map(|line| data(line))
        .flatten()
        .copied()
        .collect()
}

fn is_unfinished(data: &[u8]) -> bool {
    data.starts_with(b"{")
        && serde_json::from_slice::<IgnoredAny>(data).is_err_and(|error| error.is_eof())
}

fn write_event(event: &[&[u8]], out: &mut Vec<u8>) {
    let data = event_data(event);
    if event.len() > 1 && serde_json::from_slice::<IgnoredAny>(&data).is_ok() {
        out.extend(std::iter::repeat_n(b'\n', event.len() - 1));
        out.extend([b"data: ", data.as_slice(), b"\n"].concat());
    } else {
        out.extend(event.concat());
    }
}
