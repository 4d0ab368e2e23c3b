//! A Bloom filter of the 4-byte runs in a chunk's searchable text, so that a search can pass over the
//! chunks that cannot match. It may let a chunk through in vain, but never holds back one that matches.

use std::fmt::{self, Write};

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::model::{Fact, Json};

const GRAM: usize = 4;
const MAX_BITS: usize = 1 << 16;
/// A filter is folded in half until it is about this share of its chunk.
const BYTES_PER_FILTER_BYTE: usize = 80;
const MIN_BYTES: usize = 64;
/// Stands in a filter for the text of a side file, which may be loaded later than its chunk.
const SIDE_FILE: &str = "\0a\0side\0file\0";

/// Sets bit 5 of each byte, which folds ASCII case (and merges a few other pairs, harmlessly).
fn slot(gram: [u8; GRAM]) -> usize {
    ((u32::from_le_bytes(gram) | 0x2020_2020).wrapping_mul(0x9E37_79B1) >> 16) as usize
}

fn grams(text: &[u8]) -> impl Iterator<Item = [u8; GRAM]> {
    text.array_windows().copied()
}

pub(super) struct Builder {
    /// A byte for each bit, since a plain store is faster than setting a bit.
    seen: Box<[u8; MAX_BITS]>,
    passes_all: bool,
}

impl Builder {
    pub fn new() -> Self {
        Self {
            seen: Box::new([0; MAX_BITS]),
            passes_all: false,
        }
    }

    pub fn add(&mut self, fact: &Fact) {
        match fact {
            // A match may span fragments, and so chunks.
            Fact::Text(text) if text.fragment => self.passes_all = true,
            Fact::Text(text) => self.add_text(&text.text),
            Fact::ToolCall(call) => self.add_text(&arguments_text(&call.input)),
            Fact::ToolResult(result) => {
                self.add_text(&result.output);
                self.add_text(result.side_file.as_ref().map_or("", |_| SIDE_FILE));
            }
            _ => {}
        }
    }

    fn add_text(&mut self, text: &str) {
        for gram in grams(text.as_bytes()) {
            self.seen[slot(gram)] = 1;
        }
        // The only letters outside ASCII whose case folds into it.
        self.passes_all |=
            !text.is_ascii() && (text.contains('\u{212A}') || text.contains('\u{17F}'));
    }

    /// An empty filter passes everything.
    pub fn finish(self, chunk_bytes: usize) -> Vec<u8> {
        if self.passes_all {
            return Vec::new();
        }
        let size = (chunk_bytes / BYTES_PER_FILTER_BYTE)
            .next_power_of_two()
            .clamp(MIN_BYTES, MAX_BITS / 8);
        let mut bits = vec![0; size];
        for (at, eight) in self.seen.as_chunks::<8>().0.iter().enumerate() {
            // The multiplication gathers the low bit of each byte into the top byte.
            bits[at & (size - 1)] |=
                (u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
        }
        bits
    }
}

/// Text that every match must hold.
pub struct Needle(Vec<usize>);

impl Needle {
    pub fn new(literal: impl AsRef<[u8]>, ignore_case: bool) -> Self {
        let usable = grams(literal.as_ref()).filter(|gram| !ignore_case || gram.is_ascii());
        Self(usable.map(slot).collect())
    }

    /// Passes the chunks whose results name a side file.
    pub fn of_side_files() -> Self {
        Self::new(SIDE_FILE, false)
    }

    pub fn may_be_in(&self, filter: &[u8]) -> bool {
        filter.is_empty()
            || self
                .0
                .iter()
                .all(|slot| filter[slot / 8 % filter.len()] & (1 << (slot % 8)) != 0)
    }
}

/// A call's arguments as they are searched: each value decoded, one a line.
pub fn arguments_text(input: &Json) -> String {
    let mut text = String::with_capacity(input.as_str().len());
    let mut json = serde_json::Deserializer::from_str(input.as_str());
    if Gather(&mut text).deserialize(&mut json).is_err() {
        // It is nested too deeply to parse.
        return input.as_str().to_owned();
    }
    text.pop();
    text
}

struct Gather<'a>(&'a mut String);

impl Gather<'_> {
    fn line<E>(self, value: impl fmt::Display) -> Result<(), E> {
        // Writing to memory cannot fail.
        let _ = writeln!(self.0, "{value}");
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Gather<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

/// Other numbers come as an object that holds their digits as a string.
impl<'de> Visitor<'de> for Gather<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.line(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.line(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.line(value)
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        self.line(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Gather(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while fields.next_key::<IgnoredAny>()?.is_some() {
            fields.next_value_seed(Gather(self.0))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Text, Voice};

    fn filter_of(text: &str, chunk_bytes: usize) -> Vec<u8> {
        let mut builder = Builder::new();
        builder.add(&Fact::Text(Text::new(Voice::Reply, text)));
        builder.finish(chunk_bytes)
    }

    #[test]
    fn a_filter_of_any_size_passes_what_it_holds_and_little_else() {
        for size in [0, 10_000, 1 << 20] {
            let filter = filter_of("the Quokka ate Ünïcode", size);
            assert!(Needle::new("quokka", true).may_be_in(&filter));
            assert!(Needle::new("ünÏcode", true).may_be_in(&filter));
            assert!(!Needle::new("wombat", true).may_be_in(&filter));
        }
    }

    #[test]
    fn arguments_are_their_values_one_a_line() {
        let input = r#"{"a":"x\ty","b":[1,-2,1.50,null,{"c":true}],"d":123456789012345678901234}"#;
        assert_eq!(
            arguments_text(&Json::from_text(input)),
            "x\ty\n1\n-2\n1.50\ntrue\n123456789012345678901234"
        );
    }

    #[test]
    fn the_kelvin_sign_is_a_k() {
        assert!(Needle::new("kelvin", true).may_be_in(&filter_of("\u{212A}elvin", 0)));
    }
}
