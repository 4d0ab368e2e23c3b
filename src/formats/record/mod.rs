//! From a stored line to the JSON that a reader is handed.

pub(super) mod mend;
pub(super) mod salvage;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use serde::de::IgnoredAny;

use super::{Facts, Resumable};
use crate::model::Label;
use salvage::Salvage;

/// What was wrong with a record. Its bytes are kept all the same.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Damage {
    pub cause: String,
    /// The record was read in spite of it.
    pub recovered: bool,
}

impl Damage {
    fn recovered(cause: impl Into<String>) -> Self {
        Self {
            cause: cause.into(),
            recovered: true,
        }
    }

    fn lost(cause: impl Into<String>) -> Self {
        Self {
            cause: cause.into(),
            recovered: false,
        }
    }
}

/// Reads one stored line, line end included, into `out`. A blank line, or one that only frames the
/// records around it, yields nothing and is no damage.
pub fn read(reader: &mut dyn Resumable, line: &[u8], out: &mut Facts) -> Option<Damage> {
    if plain(line).is_some_and(|record| attempt(reader, record, out).is_ok()) {
        return None;
    }
    let mut found = Salvage::of(line);
    for record in std::mem::take(&mut found.records) {
        if let Err(error) = attempt(reader, &record, out) {
            found.report(Damage::lost(format!(
                "not a record of this format: {error}"
            )));
        }
    }
    found.damage
}

/// Reads a record, leaving `out` as it was if that fails.
fn attempt(reader: &mut dyn Resumable, record: &str, out: &mut Facts) -> serde_json::Result<()> {
    let (events, time, scope) = (out.events.len(), out.time, out.scope.clone());
    let result = reader.read(record, out);
    if result.is_err() {
        out.events.truncate(events);
        out.time = time;
        out.label = Label::default();
        out.scope = scope;
    }
    result
}

/// The object on a line that shows no sign of damage, without any `data:` or log prefix. It is not parsed.
fn plain(line: &[u8]) -> Option<&str> {
    let line = line.trim_ascii_end();
    let start = line.iter().position(|b| matches!(b, b'{' | b'"' | 0))?;
    let object = line.get(start..)?;
    if !matches!(object, [b'{', .., b'}']) {
        return None;
    }
    let text = simdutf8::basic::from_utf8(object).ok()?;
    (!mend::has_half_surrogate(object)).then_some(text)
}

pub(super) fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// The whole records on a line, mended where they need it.
pub fn records(line: &[u8]) -> Vec<Cow<'_, str>> {
    match plain(line).filter(|record| is_json(record)) {
        Some(record) => vec![record.into()],
        None => Salvage::of(line)
            .records
            .into_iter()
            .map(Cow::Owned)
            .collect(),
    }
}

/// The line without what surrounds its JSON, or all its text if it has none; `None` if it holds nothing.
pub fn json_text(line: &[u8]) -> Option<Cow<'_, str>> {
    records(line).into_iter().next().or_else(|| {
        let text = crate::text::decode_utf8(line.trim_ascii()).text;
        (!salvage::is_framing(&text)).then_some(text)
    })
}

/// Whether a last line without a line end is a whole record, and not one that is still being written.
pub fn is_whole(line: &[u8]) -> bool {
    plain(line).is_some_and(is_json) || Salvage::of(line).ends_whole
}
