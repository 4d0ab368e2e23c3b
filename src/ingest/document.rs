//! Reading a JSON document for a journal.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::{Content, STDIN, discover};
use crate::formats::recognise;

/// The document, and the name to record as its origin. It may be compressed, or saved with a BOM or as UTF-16.
pub fn read_document(path: &Path) -> Result<(Value, String)> {
    let (content, name) = if path.as_os_str() == STDIN {
        (Content::spool(std::io::stdin())?, STDIN.to_owned())
    } else {
        (
            Content::open(path)?,
            discover::real_path(path).to_string_lossy().into_owned(),
        )
    };
    let decompressed = content.decompressed()?;
    if let Some(cause) = decompressed.broke_off {
        bail!("{cause}");
    }
    let bytes = decompressed.content.read(0, u64::MAX)?;
    let text = recognise::from_utf16(&bytes).unwrap_or(bytes);
    let json = text.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&text);
    Ok((
        serde_json::from_slice(json).context("it is not one JSON document")?,
        name,
    ))
}
