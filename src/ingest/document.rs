//! Reading a JSON document for a journal.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::content::Decompressed;
use super::{Content, STDIN, discover};
use crate::text::decode;

/// The document, and the name to record as its origin.
pub fn read_document(path: &Path) -> Result<(Value, String)> {
    let (text, name) = read_text(path)?;
    Ok((
        serde_json::from_str(&text).context("it is not one JSON document")?,
        name,
    ))
}

/// A file's text and its name. It may be compressed, or saved with a BOM or as UTF-16.
pub fn read_text(path: &Path) -> Result<(String, String)> {
    let (content, name) = if path.as_os_str() == STDIN {
        (Content::spool(std::io::stdin())?, STDIN.to_owned())
    } else {
        (
            Content::open(path)?,
            discover::real_path(path).to_string_lossy().into_owned(),
        )
    };
    let content = match content.decompressed()? {
        Some(Decompressed {
            broke_off: Some(cause),
            ..
        }) => bail!("{cause}"),
        Some(plain) => plain.content,
        None => content,
    };
    let bytes = content.read(0, u64::MAX)?;
    let decoded = decode(&bytes);
    ensure!(!decoded.is_mended, "it is not UTF-8 text");
    Ok((decoded.text.into_owned(), name))
}
