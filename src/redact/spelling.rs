//! A text as it reads without its colour codes and escapes, so that no rule need know of them.

use std::borrow::Cow;
use std::ops::Range;

use regex::Regex;

use super::syntax::regex;

/// How deep JSON may lie inside JSON.
const MAX_DEPTH: usize = 5;

pub struct Reading<'a> {
    pub text: Cow<'a, str>,
    /// For each decoding so far, where each replacement ends in its result and in its source.
    shifts: Vec<Vec<(usize, usize)>>,
}

/// Visits the text without its colour codes, and then without each further level of escapes.
pub fn each_reading(text: &str, mut visit: impl FnMut(&Reading<'_>)) {
    let colour = regex!(r"(?:\x1b|\\+(?:u001[bB]|x1[bB]|033|e)|␛|\^\[)(?:\[[0-9;:?]*[A-Za-z]|\(B)");
    let escape = regex!(
        r#"\\(?:u00[0-7][0-9A-Fa-f]|[\\"'/nrt])|%(?:2[0267CF]|3[ABDF]|40|7[BD])|&(?:quot|amp|lt|gt|#39|#x27);"#
    );
    let mut reading = Reading {
        text: text.into(),
        shifts: Vec::new(),
    };
    reading.decode(colour, |_| None);
    visit(&reading);
    for _ in 0..MAX_DEPTH {
        if !reading.decode(escape, unescape) {
            break;
        }
        visit(&reading);
    }
}

fn unescape(escape: &str) -> Option<char> {
    let hex = |digits| u8::from_str_radix(digits, 16).ok().map(char::from);
    match escape {
        r"\n" => Some('\n'),
        r"\r" => Some('\r'),
        r"\t" => Some('\t'),
        "&quot;" => Some('"'),
        "&amp;" => Some('&'),
        "&lt;" => Some('<'),
        "&gt;" => Some('>'),
        "&#39;" | "&#x27;" => Some('\''),
        _ => (escape.strip_prefix(r"\u00").or(escape.strip_prefix('%')))
            .map_or(escape.chars().last(), hex),
    }
}

impl Reading<'_> {
    /// Returns whether there was anything to decode.
    fn decode(&mut self, code: &Regex, meaning: fn(&str) -> Option<char>) -> bool {
        let (mut decoded, mut shifts, mut at) = (String::new(), Vec::new(), 0);
        for found in code.find_iter(&self.text) {
            decoded.push_str(&self.text[at..found.start()]);
            decoded.extend(meaning(found.as_str()));
            at = found.end();
            shifts.push((decoded.len(), at));
        }
        if shifts.is_empty() {
            return false;
        }
        self.text = (decoded + &self.text[at..]).into();
        self.shifts.push(shifts);
        true
    }

    /// Where a stretch of this reading stands in the text as it was written.
    pub fn written(&self, range: Range<usize>) -> Range<usize> {
        let back = |at: usize| {
            self.shifts.iter().rev().fold(at, |at, shifts| {
                let passed = &shifts[..shifts.partition_point(|&(end, _)| end <= at)];
                passed.last().map_or(at, |(end, source)| source + at - end)
            })
        };
        back(range.start)..back(range.end)
    }
}
