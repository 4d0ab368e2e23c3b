//! Trace text made inert. Every recorded string passes through here on its way to a terminal.

use std::borrow::Cow;
use std::fmt::Write;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const BLOCK: usize = 128;

/// Controls, and the marks that reorder or hide the text around them.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{E0000}'..='\u{E007F}')
}

fn replace(
    text: &str,
    keep: impl Fn(char) -> bool,
    show: impl Fn(&mut String, char),
) -> Cow<'_, str> {
    let is_replaced = |c: char| !matches!(c, ' '..='~') && is_unsafe(c) && !keep(c);
    // Most blocks have only printable ASCII and line ends, which a scan without branches shows fastest.
    let keeps_lines = keep('\n');
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~') | (keeps_lines & (byte == b'\n'));
    let is_clean = |(block, start): (&[u8], usize)| {
        block.iter().fold(true, |all, &byte| all & is_plain(byte))
            || !text[text.floor_char_boundary(start)..text.ceil_char_boundary(start + BLOCK)]
                .contains(is_replaced)
    };
    if text
        .as_bytes()
        .chunks(BLOCK)
        .zip((0..).step_by(BLOCK))
        .all(is_clean)
    {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_replaced(c) {
            show(&mut shown, c)
        } else {
            shown.push(c)
        }
    }
    Cow::Owned(shown)
}

/// Shows a C0 control as its picture (`␛`), and anything else by its number.
fn picture(shown: &mut String, c: char) {
    match char::from_u32(0x2400 + u32::from(c)).filter(|_| c < ' ') {
        Some(picture) => shown.push(picture),
        None => drop(write!(shown, "<U+{:04X}>", u32::from(c))),
    }
}

/// Text of any number of lines. Line feeds and tabs stay.
pub fn text(text: &str) -> Cow<'_, str> {
    replace(text, |c| matches!(c, '\n' | '\t'), picture)
}

/// Text that must stay on one line.
pub fn line(text: &str) -> Cow<'_, str> {
    replace(
        text,
        |_| false,
        |shown, c| {
            if matches!(c, '\n' | '\t') {
                shown.push(' ')
            } else {
                picture(shown, c)
            }
        },
    )
}

/// JSON text with the same value, in which what is unsafe is escaped.
pub fn json(json: &str) -> Cow<'_, str> {
    replace(
        json,
        |c| c < ' ',
        |shown, c| {
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(shown, "\\u{unit:04x}");
            }
        },
    )
}

/// The start of a line, within so many columns.
pub fn cut_end(line: &str, columns: usize) -> Cow<'_, str> {
    if line.width() <= columns {
        return Cow::Borrowed(line);
    }
    Cow::Owned(
        fitting(line.chars(), columns)
            .chain(['…'])
            .take(columns)
            .collect(),
    )
}

/// The end of a line, within so many columns.
pub fn cut_start(line: &str, columns: usize) -> Cow<'_, str> {
    if line.width() <= columns {
        return Cow::Borrowed(line);
    }
    let end: Vec<char> = fitting(line.chars().rev(), columns)
        .chain(['…'])
        .take(columns)
        .collect();
    Cow::Owned(end.into_iter().rev().collect())
}

/// As many characters as leave one column free.
fn fitting(chars: impl Iterator<Item = char>, columns: usize) -> impl Iterator<Item = char> {
    let mut used = 1;
    chars.take_while(move |c| {
        used += c.width().unwrap_or(0);
        used <= columns
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "a\x1b]0;title\x07\u{9b}2J\r\u{202e}b\n\tc";

    #[test]
    fn controls_are_shown_and_not_sent() {
        assert_eq!(text(HOSTILE), "a␛]0;title␇<U+009B>2J␍<U+202E>b\n\tc");
        assert!(line(HOSTILE).ends_with("b  c"));
    }

    #[test]
    fn a_mark_is_found_wherever_it_lies() {
        for lead in 0..=2 * BLOCK {
            assert!(text(&format!("{}\u{202e}", "a".repeat(lead))).ends_with("<U+202E>"));
        }
    }

    #[test]
    fn json_keeps_its_value() {
        let escaped = json(&serde_json::to_string(HOSTILE).unwrap()).into_owned();
        assert!(escaped.is_ascii());
        assert_eq!(serde_json::from_str::<String>(&escaped).unwrap(), HOSTILE);
    }

    #[test]
    fn cuts_count_columns() {
        assert_eq!(cut_end("日本語です", 6), "日本…");
        assert_eq!(cut_start("/home/dev/app", 8), "…dev/app");
        assert_eq!(cut_end("abc", 0), "");
    }
}
