//! The files that no output may replace: the store's, its runs' sources, and whatever this command reads.
//!
//! Files are told apart by their metadata alone, since to open and close one of the store's would drop its locks.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::Library;
use super::library::locked;
use crate::model::Error;
use crate::sqlite::{beside, file_id};
use crate::store::Store;

/// What SQLite and we add to a database's name for the files that belong to it.
const COMPANIONS: [&str; 4] = ["-wal", "-shm", "-journal", "-lock"];

impl Library {
    pub(super) fn protect(&self, input: impl Into<PathBuf>) {
        let input = input.into();
        let is_piped = input == Path::new(crate::ingest::STDIN);
        locked(&self.inputs).push(if is_piped { "/dev/stdin".into() } else { input });
    }

    /// An error if writing to `output` would cost data, under whatever name or link.
    pub fn ensure_replaceable(&self, output: &Path) -> Result<()> {
        let refusal = |what: &str| {
            Error::invalid(format!("{} is {what}", output.display())).hint("write to another file")
        };
        // Without a home folder or a flag, there is no store to protect.
        let store = self.store_path().ok();
        if let Some(store) = store.as_deref().map(real_path) {
            let is_output = |path: &Path| {
                path == real_path(output)
                    || file_id(path).is_some_and(|id| file_id(output) == Some(id))
            };
            if is_output(&store) || COMPANIONS.iter().any(|end| is_output(&beside(&store, end))) {
                bail!(refusal("part of the store, which this command reads"));
            }
        }
        if !output.is_file() {
            return Ok(());
        }
        // A source may be a database with its log, or a folder of files.
        let real = real_path(output);
        let name = real.to_string_lossy();
        let database = COMPANIONS.iter().filter_map(|end| name.strip_suffix(end));
        let wholes = real.ancestors().chain(database.map(Path::new));
        let wholes = Vec::from_iter(wholes.filter_map(file_id));
        let holds_output = |path: &PathBuf| file_id(path).is_some_and(|id| wholes.contains(&id));
        if locked(&self.inputs).iter().any(holds_output) {
            bail!(refusal("what this command reads"));
        }
        let sources = store.filter(|store| store.exists());
        match sources.map(|store| Store::files_read_into(&store)) {
            Some(Ok(sources)) if sources.iter().any(holds_output) => {
                bail!(refusal("the source of a stored run"))
            }
            Some(Err(error)) => self.warn(format!(
                "cannot tell whether {} is the source of a stored run: {error:#}",
                output.display()
            )),
            _ => {}
        }
        Ok(())
    }
}

/// Without links, as far as it exists.
fn real_path(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let in_real_folder = || {
        Some(
            dunce::canonicalize(absolute.parent()?)
                .ok()?
                .join(absolute.file_name()?),
        )
    };
    (dunce::canonicalize(path).ok().or_else(in_real_folder)).unwrap_or(absolute)
}
