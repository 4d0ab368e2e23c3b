//! Telling work that is going on from work whose process died. The system lets go of a lock however its
//! holder ends, which no record in the store could show.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{Store, open_private};
use crate::sqlite::beside;

pub struct Lease {
    path: PathBuf,
    _file: File,
}

impl Store {
    fn lease_path(&self, name: &str) -> Option<PathBuf> {
        let suffix = format!(
            "-lease-{:.16}",
            blake3::hash(name.as_bytes()).to_hex().as_str()
        );
        Some(beside(&dunce::canonicalize(self.path()?).ok()?, &suffix))
    }

    /// To be taken while writing, after checking that nobody holds it.
    pub fn lease(&self, name: &str) -> Result<Lease> {
        let path = self.lease_path(name).context("there is no store file")?;
        let file = open_private(&path).and_then(|file| file.lock().map(|()| file));
        Ok(Lease {
            _file: file.with_context(|| format!("cannot lock {}", path.display()))?,
            path,
        })
    }

    pub fn is_leased(&self, name: &str) -> bool {
        let file = self.lease_path(name).and_then(|path| File::open(path).ok());
        file.is_some_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // One that is left behind is empty and unlocked, so it means nothing.
        let _ = std::fs::remove_file(&self.path);
    }
}
