//! From a stored line to the JSON that a reader is handed.

use super::{Facts, Resumable};

/// What was wrong with a record. Its bytes are kept all the same.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Damage {
    pub cause: String,
    /// The record was read in spite of it.
    pub recovered: bool,
}

/// Reads one stored line, line end included, into `out`. A blank line yields nothing and is no damage.
pub fn read(reader: &mut dyn Resumable, line: &[u8], out: &mut Facts) -> Option<Damage> {
    let text = json_text(line)?;
    let error = reader.read(&text, out).err()?;
    Some(Damage {
        cause: error.to_string(),
        recovered: false,
    })
}

/// The line without what surrounds its JSON; `None` if it holds nothing.
pub fn json_text(line: &[u8]) -> Option<std::borrow::Cow<'_, str>> {
    let line = line.trim_ascii();
    (!line.is_empty()).then(|| String::from_utf8_lossy(line))
}

/// Whether a last line without a line end is a whole record, and not one that is still being written.
pub fn is_whole(line: &[u8]) -> bool {
    json_text(line).is_some_and(|text| serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok())
}
