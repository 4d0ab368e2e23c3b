//! JavaScript strings, which may hold half a surrogate pair.

use std::borrow::{Borrow, Cow};
use std::fmt::{self, Write as _};

/// WTF-8: UTF-8 in which a lone surrogate takes the three bytes that its number would.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Text(Vec<u8>);

impl Text {
    pub fn from_units(units: impl IntoIterator<Item = u16>) -> Self {
        let mut text = Self::default();
        text.push_units(units);
        text
    }

    pub fn push_str(&mut self, text: &str) {
        self.0.extend_from_slice(text.as_bytes());
    }

    /// Appends UTF-16 units. The halves of a pair must arrive in one call.
    pub fn push_units(&mut self, units: impl IntoIterator<Item = u16>) {
        for decoded in char::decode_utf16(units) {
            match decoded.map_err(|error| error.unpaired_surrogate()) {
                Ok(char) => self.push_str(char.encode_utf8(&mut [0; 4])),
                Err(lone) => self.0.extend([
                    0xed,
                    0x80 | (lone >> 6 & 0x3f) as u8,
                    0x80 | (lone & 0x3f) as u8,
                ]),
            }
        }
    }

    /// The parts between each `separator`, which must be ASCII.
    pub fn split(&self, separator: u8) -> impl Iterator<Item = Self> {
        self.0
            .split(move |&byte| byte == separator)
            .map(|part| Self(part.to_vec()))
    }

    /// Replaces each `pattern` with an ASCII byte.
    pub fn replace(self, pattern: &str, with: u8) -> Self {
        if !pattern.bytes().all(|byte| self.0.contains(&byte)) {
            return self;
        }
        let (mut out, mut rest) = (Vec::new(), self.0.as_slice());
        while let [first, tail @ ..] = rest {
            let after = rest.strip_prefix(pattern.as_bytes());
            out.push(if after.is_some() { with } else { *first });
            rest = after.unwrap_or(tail);
        }
        Self(out)
    }

    /// `None` if it holds a lone surrogate.
    pub fn as_str(&self) -> Option<&str> {
        simdutf8::basic::from_utf8(&self.0).ok()
    }

    /// With U+FFFD for each lone surrogate.
    pub fn lossy(&self) -> Cow<'_, str> {
        match self.as_str() {
            Some(text) => text.into(),
            None => self
                .chars()
                .map(|char| char.unwrap_or(char::REPLACEMENT_CHARACTER))
                .collect(),
        }
    }

    /// Each character, or the number of a lone surrogate.
    fn chars(&self) -> impl Iterator<Item = Result<char, u16>> {
        let mut bytes = self.0.iter().map(|&byte| u32::from(byte));
        std::iter::from_fn(move || {
            let first = bytes.next()?;
            let (bits, following) = match first {
                ..0x80 => (first, 0),
                0x80..0xe0 => (first & 0x1f, 1),
                0xe0..0xf0 => (first & 0x0f, 2),
                _ => (first & 0x07, 3),
            };
            let code = bytes
                .by_ref()
                .take(following)
                .fold(bits, |code, byte| code << 6 | byte & 0x3f);
            Some(char::from_u32(code).ok_or(code as u16))
        })
    }

    pub fn units(&self) -> impl Iterator<Item = u16> {
        self.chars().flat_map(|char| {
            let mut units = [char.err().unwrap_or_default(), 0];
            let count = char.map_or(1, |char| char.encode_utf16(&mut units).len());
            units.into_iter().take(count)
        })
    }

    /// As a JSON string, in which the characters that `hidden` picks are escaped too.
    pub fn quoted(&self, hidden: fn(char) -> bool) -> String {
        let mut out = String::from('"');
        for char in self.chars() {
            // Writing to a string cannot fail.
            let _ = match char {
                Ok('"') => out.write_str("\\\""),
                Ok('\\') => out.write_str("\\\\"),
                Ok('\u{8}') => out.write_str("\\b"),
                Ok('\u{c}') => out.write_str("\\f"),
                Ok('\n') => out.write_str("\\n"),
                Ok('\r') => out.write_str("\\r"),
                Ok('\t') => out.write_str("\\t"),
                Ok(char) if char < ' ' || hidden(char) => write!(out, "\\u{:04x}", u32::from(char)),
                Ok(char) => out.write_char(char),
                Err(lone) => write!(out, "\\u{lone:04x}"),
            };
        }
        out + "\""
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl AsRef<[u8]> for Text {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Borrow<[u8]> for Text {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.lossy())
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.quoted(|_| false))
    }
}
