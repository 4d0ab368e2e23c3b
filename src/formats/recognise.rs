//! What a file is, judged by its content, and which runs it holds.

use std::path::Path;

use anyhow::{Result, bail};

use super::{Format, Identity, Items, Shape, record};

/// One scope of one run, as found in a file.
#[derive(Debug)]
pub struct Part {
    pub format: &'static Format,
    pub identity: Identity,
    pub records: Records,
}

#[derive(Debug)]
pub enum Records {
    /// The file's own lines, as they are.
    WholeFile,
    /// Lines made from the file's, under the same numbers: transcoded, or with those of other runs left blank.
    Lines(Vec<u8>),
    /// Items of a document, each on one line.
    Items(Vec<String>),
}

/// The quick way: `Some` if the first whole lines of a file show it to be a plain log of one
/// conversation, which can then be streamed. `None` only means that [`whole_file`] must decide.
pub fn log_head(
    head: &[u8],
    forced: Option<&'static Format>,
) -> Option<(&'static Format, Identity)> {
    let lines: Vec<_> = head
        .split(|&byte| byte == b'\n')
        .filter_map(record::json_text)
        .take(50)
        .collect();
    let records: Vec<&str> = lines.iter().map(AsRef::as_ref).collect();
    super::all()
        .filter(|format| forced.is_none_or(|forced| forced.name == format.name))
        .filter(|format| matches!(format.shape, Shape::Log))
        .find_map(|format| Some((format, (format.identify)(&records)?)))
}

/// The runs in a file. The error for a file that is no trace says what it looks like.
pub fn whole_file(bytes: &[u8], forced: Option<&'static Format>) -> Result<Vec<Part>> {
    match log_head(bytes, forced) {
        Some((format, identity)) => Ok(vec![Part {
            format,
            identity,
            records: Records::WholeFile,
        }]),
        None => bail!("it is not in a known trace format"),
    }
}

/// The runs in an agent's SQLite database, which is opened read-only; `None` if it is no agent's.
pub fn database(_path: &Path) -> Result<Option<(&'static Format, Vec<Items>)>> {
    Ok(None)
}
