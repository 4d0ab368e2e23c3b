//! Says what a file that is no trace looks like.

use indexmap::IndexMap;
use serde::de::IgnoredAny;

use super::document::Document;
use crate::text::{decode_utf8, one_line};

const SIGNATURES: &[(&[u8], &str)] = &[
    (b"\x89PNG", "a PNG image"),
    (b"\xFF\xD8\xFF", "a JPEG image"),
    (b"GIF8", "a GIF image"),
    (b"RIFF", "an image, a sound or a video"),
    (b"%PDF", "a PDF document"),
    (
        b"PK\x03\x04",
        "a zip archive; unpack it and load the folder",
    ),
    (b"\x1F\x8B", "gzip data; decompress it first"),
    (b"\x28\xB5\x2F\xFD", "zstd data; decompress it first"),
    (b"\xFD7zXZ", "xz data; decompress it first"),
    (b"BZh", "bzip2 data; decompress it first"),
    (
        b"SQLite format 3",
        "an SQLite database, which can only be read as an uncompressed file",
    ),
    (
        b"\x37\x7F\x06",
        "the log of a SQLite database, which is read with that",
    ),
    (b"\x7FELF", "a program"),
    (b"#!", "a script"),
    (
        b"version https://git-lfs",
        "a Git LFS pointer; `git lfs pull` fetches the file itself",
    ),
];

/// What a file is whose first bytes rule out a trace, whatever JSON lies inside it.
pub fn by_signature(bytes: &[u8]) -> Option<&'static str> {
    if bytes
        .get(257..263)
        .is_some_and(|magic| magic == b"ustar\0" || magic == b"ustar ")
        && bytes.get(99) == Some(&0)
    {
        return Some("a tar archive; unpack it and load the folder");
    }
    let (_, name) = SIGNATURES
        .iter()
        .find(|(start, _)| bytes.starts_with(start))?;
    Some(name)
}

/// A clause such as "it is empty", for a file without a signature.
pub fn describe(bytes: &[u8]) -> String {
    let text = decode_utf8(bytes).text;
    let head = text[..text.floor_char_boundary(4096)].trim();
    let is_binary =
        |c: char| c == char::REPLACEMENT_CHARACTER || (c.is_control() && !c.is_whitespace());
    let what = if head.is_empty() {
        return "it is empty".to_owned();
    } else if bytes.iter().all(|&byte| byte == 0) {
        return "it holds only NUL bytes".to_owned();
    } else if head.chars().filter(|&c| is_binary(c)).count() * 10 > head.len() {
        "binary data"
    } else if head.starts_with('<') && head.to_ascii_lowercase().contains("<html") {
        "an HTML page"
    } else if head.starts_with('<') {
        "XML or HTML"
    } else if let Some(json) = describe_json(text.as_bytes(), head) {
        return json;
    } else if is_table(head) {
        "a table (CSV or TSV)"
    } else {
        "text without trace records"
    };
    format!("it looks like {what}")
}

fn describe_json(bytes: &[u8], head: &str) -> Option<String> {
    let inside = head.strip_prefix(['{', '['])?.trim_start();
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
    let opens_json = inside.is_empty() || inside.starts_with(['"', '\'', '{']);
    match (
        Document::of(bytes).first_whole(),
        values.find_map(Result::err),
    ) {
        (_, Some(_)) if !opens_json => None,
        (Some(object), None) => Some(unknown_json(object)),
        (None, None) => Some(unknown_json("{}")),
        (Some(object), Some(error)) => {
            Some(format!("{}, and is invalid: {error}", unknown_json(object)))
        }
        (None, Some(error)) if error.is_eof() => {
            Some("it is JSON that is cut short before its first whole record".to_owned())
        }
        (None, Some(error)) => Some(format!("it is invalid JSON: {error}")),
    }
}

fn unknown_json(object: &str) -> String {
    let fields: IndexMap<String, IgnoredAny> = serde_json::from_str(object).unwrap_or_default();
    let keys: Vec<String> = fields
        .keys()
        .take(8)
        .map(|key| key.escape_debug().to_string())
        .collect();
    if keys.is_empty() {
        return "it is JSON that holds no records".to_owned();
    }
    let keys = one_line(&keys.join(", "), 100);
    format!("it is JSON in no known trace format (its first object has {keys})")
}

fn is_table(text: &str) -> bool {
    [',', ';', '\t'].into_iter().any(|separator| {
        let counts: Vec<usize> = text.lines().take(3).map(|line| line.matches(separator).count()).collect();
        matches!(counts.as_slice(), [first, rest @ ..] if *first > 0 && !rest.is_empty() && rest.iter().all(|count| count == first))
    })
}
