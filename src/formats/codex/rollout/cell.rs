//! The tool calls that can be read off the JavaScript of a code cell without running it.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::IgnoredAny;

use crate::model::Json;

/// Each `tools.NAME(…)` in the source, with its argument if that is a literal.
pub fn tool_uses(source: &str) -> impl Iterator<Item = (&str, Option<Json>)> {
    source.match_indices("tools.").filter_map(|(at, start)| {
        let rest = source.get(at + start.len()..)?;
        let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?;
        let (name, rest) = rest.split_at_checked(end)?;
        Some((name, literal(rest.strip_prefix('(')?)))
    })
}

/// The argument that the text starts with, if it is JSON but for bare keys and trailing commas.
fn literal(text: &str) -> Option<Json> {
    whole_argument(text).or_else(|| whole_argument(&as_json(text)?))
}

fn whole_argument(text: &str) -> Option<Json> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    let (argument, rest) = text.split_at_checked(values.byte_offset())?;
    rest.trim_start()
        .starts_with(')')
        .then(|| Json::from_text(argument))
}

fn as_json(text: &str) -> Option<String> {
    // Strings are matched too, so that nothing inside one is changed.
    static LOOSE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r#"(?<string>"(?:[^"\\]|\\.)*")|(?<key>[A-Za-z_]+) *:|,[ \n]*(?<end>[\]}])"#)
            .ok()
    });
    let mend = |found: &Captures<'_>| match found.name("key") {
        Some(key) => format!("\"{}\":", key.as_str()),
        None => {
            let kept = found.name("string").or_else(|| found.name("end"));
            kept.map_or("", |kept| kept.as_str()).to_owned()
        }
    };
    Some(LOOSE.as_ref()?.replace_all(text, mend).into_owned())
}
