//! Lines as they are compared, so that what a formatter does to them makes little difference.

use std::cell::OnceCell;
use std::hash::Hasher;
use std::ops::Range;

use rustc_hash::{FxHashSet, FxHasher};

/// What a line is compared by.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Equal for lines that differ only in white space.
    pub exact: u64,
    /// Equal for lines whose [`gist`] is.
    pub loose: u64,
    /// How many letters and digits it has. A line without any could be anyone's.
    pub weight: usize,
}

impl Shape {
    pub fn of(line: &str) -> Self {
        let (mut exact, mut loose, mut weight) = (FxHasher::default(), FxHasher::default(), 0);
        for byte in line.bytes().filter(|byte| !byte.is_ascii_whitespace()) {
            exact.write_u8(byte);
            if !is_style(byte) {
                loose.write_u8(byte);
                weight += usize::from(byte.is_ascii_alphanumeric() || !byte.is_ascii());
            }
        }
        Self {
            exact: exact.finish(),
            loose: loose.finish(),
            weight,
        }
    }
}

/// What formatters add, drop and swap.
fn is_style(byte: u8) -> bool {
    matches!(
        byte,
        b'\'' | b'"' | b'`' | b',' | b';' | b'(' | b')' | b'{' | b'}'
    )
}

/// What no formatter changes of a text.
pub fn gist(text: &str) -> String {
    let is_kept = |c: &char| !c.is_ascii_whitespace() && !u8::try_from(*c).is_ok_and(is_style);
    text.chars().filter(is_kept).collect()
}

/// One version of a file. Its lines count from 0.
#[derive(Default)]
pub struct Text {
    content: String,
    ranges: Vec<Range<usize>>,
    pub shapes: Vec<Shape>,
    loose: OnceCell<FxHashSet<u64>>,
    gist: OnceCell<String>,
}

impl Text {
    /// `None` for a binary file.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        if memchr::memchr(0, bytes).is_some() {
            return None;
        }
        let content = crate::text::decode_utf8(bytes).text.into_owned();
        let ranges = Vec::from_iter(crate::records::line_ranges(content.as_bytes()));
        let shape = |range: &Range<usize>| Shape::of(&content[range.clone()]);
        Some(Self {
            shapes: ranges.iter().map(shape).collect(),
            content,
            ranges,
            ..Self::default()
        })
    }

    /// Without its line end.
    pub fn line(&self, line: usize) -> &str {
        let range = self.ranges.get(line).cloned().unwrap_or_default();
        self.content[range].trim_end_matches(['\n', '\r'])
    }

    pub fn has(&self, shape: &Shape) -> bool {
        let all = || self.shapes.iter().map(|shape| shape.loose).collect();
        self.loose.get_or_init(all).contains(&shape.loose)
    }

    /// Whether it has this gist, however that is broken into lines.
    pub fn holds(&self, part: &str) -> bool {
        let whole = self.gist.get_or_init(|| gist(&self.content));
        memchr::memmem::find(whole.as_bytes(), part.as_bytes()).is_some()
    }
}
