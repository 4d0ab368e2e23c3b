//! The regular expressions of this folder, with a few signs for what many of them need.

use regex::Regex;

/// The classes are ASCII, since Unicode's take long to compile and slow every search.
const SIGNS: &[(&str, &str)] = &[
    // The start of a word, also after an underscore.
    ("⟨", r"(?:\b|_)"),
    // What may close a name: `"]`, `')`, Markdown's `**`.
    ("⟧", r#"["'`\])*]{0,3}"#),
    // The start of the next line.
    ("¶", r"(?:[ \t\r]*\n⊢)"),
    // What a diff, grep or a numbered read puts before a line, and its indentation.
    (
        "⊢",
        r"(?:[ \t]*(?:[\w./-]+[:-])?\d+[ \t]?[→\t:|│ -])?[ \t+>#-]*",
    ),
    // More arguments of the same command, and the space before the next.
    ("⋯", r"(?:[ \t](?:[^\n|;&\\]|\\\r?\n)*?)??[ \t]"),
    // A shell's word, captured without its quotes.
    (
        "§",
        r#"(?:"([^"\n]+)"|'([^'\n]+)'|["']?([^\s"'`\\]*[^\s"'`\\;,.)]))"#,
    ),
    (r"\b", r"(?-u:\b)"),
    (r"\w", "[A-Za-z0-9_]"),
    (r"\d", "[0-9]"),
    ("(?i:", "(?i-u:"),
];

pub fn compile(source: &str) -> Regex {
    let expand = |source: String, (sign, meaning): &(&str, &str)| source.replace(sign, meaning);
    Regex::new(&SIGNS.iter().fold(source.to_owned(), expand))
        .expect("the built-in patterns are valid")
}

/// A built-in expression, compiled when it is first used.
macro_rules! regex {
    ($($source:literal),+ $(,)?) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::redact::syntax::compile(concat!($($source),+)));
        &*REGEX
    }};
}
pub(super) use regex;

/// Whether a word is in a list that spaces divide.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|it| it.eq_ignore_ascii_case(word))
}

/// The words and numbers of a text: `dbPassword_v2` has `db`, `Password`, `v` and `2`.
pub fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let goes_on = |a: &u8, b: &u8| match a {
        b'0'..=b'9' => b.is_ascii_digit(),
        b'a'..=b'z' => b.is_ascii_lowercase(),
        _ => a.is_ascii_uppercase() && b.is_ascii_alphabetic(),
    };
    let chunks = text.as_bytes().chunk_by(goes_on);
    chunks
        .filter(|chunk| chunk.iter().all(u8::is_ascii_alphanumeric))
        .filter_map(|chunk| str::from_utf8(chunk).ok())
}
