//! Turns JSON as programs and people really write it into JSON that a strict parser takes.

use std::sync::LazyLock;

use memchr::memmem::Finder;

/// What lies deeper becomes a string, which keeps records inside the parser's limit of 128.
const MAX_DEPTH: usize = 100;

/// An object copied onto one line. Only strings and brackets are followed, so it may still be invalid.
#[derive(Debug, Default)]
pub struct Mended {
    pub text: String,
    /// How many bytes of the input it took.
    pub length: usize,
    /// The first change that altered a value. Dropping spaces, comments and trailing commas is none.
    pub change: Option<&'static str>,
    /// The brackets that were never closed, outermost first.
    open: Vec<Open>,
}

#[derive(Debug)]
struct Open {
    closer: char,
    start: usize,
    /// Where its last whole member ends in the copy.
    whole: Option<usize>,
}

impl Mended {
    /// Copies the object that `input` starts with, up to its end or to where another one breaks in.
    pub fn object(input: &str) -> Self {
        let mut copy = Self::default();
        let mut rest = input;
        while let Some(after) = copy.token(rest) {
            rest = after;
            if copy.open.is_empty() {
                break;
            }
        }
        copy.length = input.len() - rest.len();
        copy
    }

    pub fn is_closed(&self) -> bool {
        self.open.is_empty()
    }

    /// Of an object that was cut short: the object closed after the last whole item of its outermost
    /// list that has one (else after its last whole field), and the text that this leaves out.
    pub fn close(&self) -> Option<(String, &str)> {
        let has_items = |open: &Open| open.closer == ']' && open.whole.is_some();
        let depth = self.open.iter().position(has_items).unwrap_or(0);
        let kept = self.open.get(..=depth)?;
        let (head, rest) = self.text.split_at_checked(kept.last()?.whole?)?;
        let closers = kept.iter().rev().map(|open| open.closer);
        Some((
            head.chars().chain(closers).collect(),
            rest.trim_start_matches(','),
        ))
    }

    /// Copies one token and gives the rest; `None` where the object cannot go on.
    fn token<'a>(&mut self, input: &'a str) -> Option<&'a str> {
        let mut chars = input.trim_ascii_start().chars();
        let input = chars.as_str();
        let first = chars.next()?;
        let rest = chars.as_str();
        match first {
            '"' => return Some(self.string(rest)),
            '{' if !self.text.is_empty() && !self.text.ends_with([':', ',', '[']) => return None,
            '{' | '[' => {
                self.open.push(Open {
                    closer: if first == '{' { '}' } else { ']' },
                    start: self.text.len(),
                    whole: None,
                });
                self.text.push(first);
            }
            '}' | ']' => self.close_bracket(first),
            ',' => {
                self.member_ends();
                self.text.push(',');
            }
            '/' if rest.starts_with('/') => {
                return Some(rest.split_once('\n').map_or("", |(_, next)| next));
            }
            _ => return Some(self.word(input)),
        }
        Some(rest)
    }

    fn member_ends(&mut self) {
        if let Some(open) = self.open.last_mut() {
            open.whole = Some(self.text.len());
        }
    }

    fn close_bracket(&mut self, closer: char) {
        if self.text.ends_with(',') {
            self.text.pop();
        }
        self.text.push(closer);
        if let Some(open) = self.open.pop()
            && self.open.len() == MAX_DEPTH
        {
            let deep = self.text.split_off(open.start);
            self.text += &serde_json::Value::String(deep).to_string();
            self.change
                .get_or_insert("nested too deeply; the deepest part is read as text");
        }
        self.member_ends();
    }

    /// Copies a number, a literal or a colon.
    fn word<'a>(&mut self, input: &'a str) -> &'a str {
        let in_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '+' | '.');
        let first = input.chars().next().map_or(0, char::len_utf8);
        let length = input.find(|c| !in_word(c)).unwrap_or(input.len());
        let (word, rest) = input.split_at(length.max(first));
        if matches!(word, "NaN" | "Infinity" | "-Infinity") {
            self.text.push_str("null");
            self.change.get_or_insert("NaN or Infinity, read as null");
        } else {
            // Two words must not join into one that was never written.
            if self.text.ends_with(in_word) && length > 0 {
                self.text.push(' ');
            }
            self.text.push_str(word);
        }
        rest
    }

    /// Copies a string from after its opening quote. One that a line end breaks stops there, unclosed.
    fn string<'a>(&mut self, mut input: &'a str) -> &'a str {
        self.text.push('"');
        loop {
            let special = input
                .bytes()
                .position(|b| matches!(b, b'"' | b'\\' | ..0x20));
            let (ordinary, rest) = input.split_at(special.unwrap_or(input.len()));
            self.text.push_str(ordinary);
            let taken = match rest.as_bytes() {
                [] | [b'\n' | b'\r', ..] => return rest,
                [b'"', ..] => {
                    self.text.push('"');
                    return rest.split_at(1).1;
                }
                escape @ [b'\\', ..] => self.escape(rest, Escape::at(escape)),
                [control, ..] => {
                    self.text += &format!("\\u{control:04x}");
                    self.change
                        .get_or_insert("a control character that is not escaped");
                    1
                }
            };
            input = rest.split_at(taken).1;
        }
    }

    /// Copies the escape that `input` starts with, and gives its length.
    fn escape(&mut self, input: &str, escape: Escape) -> usize {
        match escape {
            Escape::Valid(length) => {
                self.text.push_str(input.split_at(length).0);
                length
            }
            Escape::HalfSurrogate => {
                self.text.push(char::REPLACEMENT_CHARACTER);
                self.change
                    .get_or_insert("half a surrogate pair, read as U+FFFD");
                6
            }
            Escape::Invalid => {
                self.text.push_str(r"\\");
                self.change.get_or_insert("a backslash that is not escaped");
                1
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Escape {
    /// Of this many bytes, all ASCII.
    Valid(usize),
    HalfSurrogate,
    Invalid,
}

impl Escape {
    fn at(bytes: &[u8]) -> Self {
        match (bytes.get(1), code_unit(bytes)) {
            (Some(b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't'), _) => Self::Valid(2),
            (_, Some(0xD800..0xDC00))
                if matches!(bytes.get(6..).and_then(code_unit), Some(0xDC00..0xE000)) =>
            {
                Self::Valid(12)
            }
            (_, Some(0xD800..0xE000)) => Self::HalfSurrogate,
            (_, Some(_)) => Self::Valid(6),
            (_, None) => Self::Invalid,
        }
    }
}

/// The value of the `\uXXXX` that `bytes` start with.
fn code_unit(bytes: &[u8]) -> Option<u32> {
    let digits = bytes.strip_prefix(br"\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, &digit| {
        Some(unit * 16 + char::from(digit).to_digit(16)?)
    })
}

/// Whether JSON text escapes one half of a surrogate pair without the other.
pub fn has_half_surrogate(mut json: &[u8]) -> bool {
    static UNICODE_ESCAPE: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(br"\u"));
    while let Some(at) = UNICODE_ESCAPE.find(json) {
        let (before, escape) = json.split_at(at);
        let is_escaped = before.iter().rev().take_while(|&&b| b == b'\\').count() % 2 == 1;
        let length = match Escape::at(escape) {
            _ if is_escaped => 2,
            Escape::HalfSurrogate => return true,
            Escape::Valid(length) => length,
            Escape::Invalid => 2,
        };
        json = escape.get(length..).unwrap_or_default();
    }
    false
}
