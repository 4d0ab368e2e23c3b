//! Undoes encodings that hide a file's records from a reader of lines. Each step gives a growing file
//! a text that only grows, by holding back what is not finished.

use std::borrow::Cow;

use memchr::memmem;
use serde::de::IgnoredAny;

use super::lines;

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

/// `None` if the bytes are not UTF-16.
pub fn from_utf16(bytes: &[u8]) -> Option<Vec<u8>> {
    let (body, unit): (_, fn([u8; 2]) -> u16) = match bytes {
        [0xFF, 0xFE, body @ ..] => (body, u16::from_le_bytes),
        [0xFE, 0xFF, body @ ..] => (body, u16::from_be_bytes),
        [1..0x80, 0, 1..0x80, 0, ..] => (bytes, u16::from_le_bytes),
        [0, 1..0x80, 0, 1..0x80, ..] => (bytes, u16::from_be_bytes),
        _ => return None,
    };
    let mut pairs = body.as_chunks().0;
    if let [whole @ .., last] = pairs
        && (0xD800..0xDC00).contains(&unit(*last))
    {
        pairs = whole;
    }
    let text: String = char::decode_utf16(pairs.iter().copied().map(unit))
        .map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER))
        .collect();
    Some(text.into_bytes())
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
            Some(data) if !event.is_empty() || is_unfinished(data) => event.push(line),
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
