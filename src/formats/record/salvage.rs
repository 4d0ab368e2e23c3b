//! Finds the whole records on a line that is not simply one record.

use super::mend::Mended;
use super::{Damage, is_json};
use crate::formats;
use crate::text::{Decoded, decode_utf8};

/// Each broken object is scanned to the line's end, so only so many are tried.
const MAX_BROKEN: usize = 64;

const INCOMPLETE: &str = "an incomplete record";

#[derive(Debug, Default)]
pub struct Salvage {
    pub records: Vec<String>,
    /// The first loss, or else the first repair.
    pub damage: Option<Damage>,
    /// No record is left unfinished after the last whole one.
    pub ends_whole: bool,
}

impl Salvage {
    pub fn of(line: &[u8]) -> Self {
        let mut found = Self::default();
        let Decoded { text, is_mended } = decode_utf8(line);
        if is_mended {
            found.report(Damage::recovered("invalid UTF-8, read as U+FFFD"));
        }
        for piece in text.split('\0').filter(|piece| !is_framing(piece)) {
            found.search(piece.trim());
        }
        if text.contains('\0') {
            found.report(Damage {
                cause: "NUL bytes, as a crash or a power cut leaves them".to_owned(),
                recovered: !found.records.is_empty(),
            });
        }
        if found.records.len() > 1 {
            found.report(Damage::recovered("several records on one line"));
        }
        found
    }

    pub fn report(&mut self, damage: Damage) {
        let is_worse = |known: &Damage| known.recovered && !damage.recovered;
        if self.damage.as_ref().is_none_or(is_worse) {
            self.damage = Some(damage);
        }
    }

    fn search(&mut self, text: &str) {
        let known = self.records.len();
        let mut rest = text;
        // Inside a broken record, most objects are only its fields.
        let mut in_broken = false;
        let mut broken = 0;
        while broken < MAX_BROKEN
            && let Some((before, candidate)) = split_at_object(rest)
        {
            if !in_broken && is_piece_of_json(before) {
                in_broken = true;
                self.report(Damage::lost(INCOMPLETE));
            }
            let object = Mended::object(candidate);
            if !object.is_closed() || !is_json(&object.text) {
                self.report(Damage::lost(why_broken(&object, candidate)));
                in_broken = true;
                broken += 1;
                rest = candidate.split_at(1).1;
                continue;
            }
            rest = candidate.split_at(object.length).1;
            let may_be_field = in_broken && before.trim_end().ends_with([':', ',', '[']);
            if !may_be_field || stands_alone(&object.text, rest) {
                in_broken = false;
                if let Some(change) = object.change {
                    self.report(Damage::recovered(change));
                }
                self.records.push(object.text);
            }
        }
        let unfinished = in_broken || is_piece_of_json(rest);
        self.ends_whole = !unfinished && self.records.len() > known;
        if unfinished {
            self.report(Damage::lost(INCOMPLETE));
        } else if !self.ends_whole {
            self.report(Damage::lost("not a JSON record"));
        }
    }
}

/// Splits before the first `{"key":`.
fn split_at_object(text: &str) -> Option<(&str, &str)> {
    let has_key = |object: &str| {
        let key = object.get(1..)?.trim_ascii_start().strip_prefix('"')?;
        key.split_once('"')?
            .1
            .trim_ascii_start()
            .strip_prefix(':')
            .map(drop)
    };
    memchr::memchr_iter(b'{', text.as_bytes())
        .map(|at| text.split_at(at))
        .find(|(_, object)| has_key(object).is_some())
}

/// Tells the start or the end of a record from the words that a logger puts around one.
fn is_piece_of_json(text: &str) -> bool {
    text.trim_end().ends_with('{') || ["{\"", "\":", "\"}"].iter().any(|mark| text.contains(mark))
}

/// Whether an object that sits where a broken record's field could is a record of its own.
fn stands_alone(object: &str, after: &str) -> bool {
    let is_known = |sample| formats::all().any(|format| (format.identify)(sample).is_some());
    !after.trim_start().starts_with([',', ']', '}']) && is_known(&[formats::Sample::of(object)])
}

fn why_broken(object: &Mended, text: &str) -> String {
    match serde_json::from_str::<serde::de::IgnoredAny>(text) {
        Err(error) if object.is_closed() && !error.is_eof() => {
            let place = format!(" at line {} column", error.line());
            format!("invalid JSON: {error}").replace(&place, " at column")
        }
        _ => INCOMPLETE.to_owned(),
    }
}

/// Whether a line only separates or announces records: blank, a field of a server-sent event that
/// carries none, the punctuation of an array, a comment or a code fence.
pub fn is_framing(line: &str) -> bool {
    let line = without_timestamp(line).trim();
    let payload = line.strip_prefix("data:").map_or(line, str::trim_start);
    let announces = |start: &&str| line.starts_with(start) && !line.contains("{\"");
    matches!(payload, "" | "[DONE]" | "[" | "]" | ",")
        || [":", "event:", "id:", "retry:", "//", "```"]
            .iter()
            .any(announces)
}

/// The line without the date and time that a CI system puts before it.
pub fn without_timestamp(line: &str) -> &str {
    let in_stamp = |c: char| c.is_ascii_digit() || "-/:.,+TZ[]".contains(c);
    let mut rest = line;
    // The time is the first word, or the second after a date.
    for _ in 0..2 {
        let (word, after) = rest.split_at(rest.find(|c| !in_stamp(c)).unwrap_or(rest.len()));
        if !word
            .trim_start_matches('[')
            .starts_with(|c: char| c.is_ascii_digit())
        {
            break;
        }
        rest = after.strip_prefix([' ', '\t']).unwrap_or(after);
        if word.matches(':').count() >= 2 {
            return rest;
        }
    }
    line
}
