//! Files as editors and some agents name them.

use percent_encoding::percent_decode_str;

use crate::model::path;

/// The path in a `file:` URI.
pub fn file(uri: &str) -> Option<String> {
    let encoded = uri.strip_prefix("file://")?;
    Some(local(&percent_decode_str(encoded).decode_utf8_lossy()).to_owned())
}

/// A URI's path has a slash even before a drive.
pub fn local(path: &str) -> &str {
    let on_drive = path
        .strip_prefix('/')
        .filter(|rest| path::is_absolute(rest));
    on_drive.unwrap_or(path)
}
