//! The one place where bytes become text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// Text without its byte-order mark.
pub struct Decoded<'a> {
    pub text: Cow<'a, str>,
    /// Some bytes were not valid, and U+FFFD stands for them.
    pub is_mended: bool,
}

/// A whole file, as people save them: UTF-8 or UTF-16.
pub fn decode(bytes: &[u8]) -> Decoded<'_> {
    decode_as(encoding(bytes), bytes)
}

/// Bytes that are known to be meant as UTF-8, such as a stored record.
pub fn decode_utf8(bytes: &[u8]) -> Decoded<'_> {
    decode_as(UTF_8, bytes)
}

pub fn is_utf8(file: &[u8]) -> bool {
    encoding(file) == UTF_8
}

fn decode_as<'a>(encoding: &'static Encoding, bytes: &'a [u8]) -> Decoded<'a> {
    let (text, is_mended) = encoding.decode_with_bom_removal(bytes);
    Decoded { text, is_mended }
}

/// Without a mark, UTF-16 shows in two ASCII characters at the start.
fn encoding(file: &[u8]) -> &'static Encoding {
    match file {
        [1..0x80, 0, 1..0x80, 0, ..] => UTF_16LE,
        [0, 1..0x80, 0, 1..0x80, ..] => UTF_16BE,
        _ => Encoding::for_bom(file).map_or(UTF_8, |(marked, _)| marked),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_encoding_gives_the_same_text() {
        for saved in ["{\"é😀\"", "\u{feff}{\"é😀\""] {
            let utf16 = |unit: fn(u16) -> [u8; 2]| saved.encode_utf16().flat_map(unit).collect();
            let files: [Vec<u8>; 3] = [
                saved.into(),
                utf16(u16::to_le_bytes),
                utf16(u16::to_be_bytes),
            ];
            for file in files {
                assert_eq!(decode(&file).text, "{\"é😀\"", "{file:?}");
            }
        }
        assert!(decode(b"caf\xE9").is_mended);
    }
}
