use std::fs::{File, TryLockError};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::Params;

use super::checkpointer::Checkpointer;
use super::{Store, open_private};
use crate::sqlite::beside;

/// The right to write, held across commits. Writers in all processes queue for it, so none of them
/// meets SQLite's "database is locked", and none sees the store change between two of its own commits.
pub(super) struct Lock {
    store: Store,
    _file: Option<File>,
}

/// An open transaction. Dropping it rolls back what was not committed.
pub struct Writer {
    checkpointer: OnceLock<Checkpointer>,
    lock: Lock,
    /// A failed write may have been one of several that belong together, so nothing may be committed after it.
    failure: OnceLock<String>,
}

impl Store {
    /// Waits for other writers.
    pub fn write(&self) -> Result<Writer> {
        self.lock()?.begin()
    }

    /// As [`Self::write`], for a commit that even a power cut must not undo.
    pub fn write_durably(&self) -> Result<Writer> {
        self.lock()?.begin_at("FULL")
    }

    /// A handle that fails, rather than wait on for another writer, once `gives_up` says so.
    pub fn giving_up_when(self, gives_up: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self {
            gives_up: Some(Arc::new(gives_up)),
            ..self
        }
    }

    /// `None` if the store is read-only or someone else is writing.
    pub fn try_write(&self) -> Result<Option<Writer>> {
        let cannot_write = |error: &anyhow::Error| log::debug!("not writing: {error:#}");
        let Ok(file) = self.lock_file().inspect_err(cannot_write) else {
            return Ok(None);
        };
        match file.as_ref().map(File::try_lock) {
            Some(Err(TryLockError::WouldBlock)) => Ok(None),
            Some(Err(TryLockError::Error(error))) => Err(error.into()),
            _ => Lock {
                store: self.clone(),
                _file: file,
            }
            .begin()
            .map(Some),
        }
    }

    /// As [`Self::write`], for what adds no facts and so may go to [a stand-in](Self::upgradable).
    pub fn upgrade(&self) -> Result<Writer> {
        self.lock_for_upgrade()?.begin()
    }

    pub(super) fn lock_for_upgrade(&self) -> Result<Lock> {
        if self.is_stand_in {
            return Ok(Lock {
                store: self.clone(),
                _file: None,
            });
        }
        self.lock()
    }

    pub(super) fn lock(&self) -> Result<Lock> {
        let file = self.lock_file()?;
        if let Some(file) = &file {
            self.wait_for(file).context("cannot lock the store")?;
        }
        Ok(Lock {
            store: self.clone(),
            _file: file,
        })
    }

    fn wait_for(&self, lock: &File) -> Result<()> {
        let Some(gives_up) = &self.gives_up else {
            return Ok(lock.lock()?);
        };
        loop {
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => ensure!(
                    !gives_up(),
                    "another command, perhaps a suspended one, is writing to it"
                ),
                locked => return Ok(locked?),
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    fn lock_file(&self) -> Result<Option<File>> {
        let Some(path) = self.path() else {
            return Ok(None);
        };
        ensure!(
            !self.is_read_only(),
            "the store {} is read-only",
            path.display()
        );
        let path = beside(&dunce::canonicalize(path)?, "-lock");
        let file =
            open_private(&path).with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Some(file))
    }
}

impl Lock {
    pub(super) fn begin(self) -> Result<Writer> {
        self.begin_at("NORMAL")
    }

    /// The level of safety cannot change inside a transaction. Only at `FULL` does a commit sync the log.
    fn begin_at(self, safety: &str) -> Result<Writer> {
        self.store.connection().execute_batch(&format!(
            "PRAGMA synchronous = {safety}; PRAGMA cache_size = 512; BEGIN IMMEDIATE"
        ))?;
        Ok(Writer {
            checkpointer: OnceLock::new(),
            lock: self,
            failure: OnceLock::new(),
        })
    }
}

impl Writer {
    pub fn commit(self) -> Result<()> {
        self.commit_by("COMMIT")
    }

    /// Commits, and goes on in a new transaction without letting another writer in.
    pub fn commit_so_far(&self) -> Result<()> {
        // The checkpointer takes over, and SQLite's own checkpoints only bound the log.
        self.commit_by("PRAGMA wal_autocheckpoint = 16384; COMMIT; BEGIN IMMEDIATE")?;
        if let Some(path) = self.path() {
            self.checkpointer
                .get_or_init(|| Checkpointer::start(path))
                .wake();
        }
        Ok(())
    }

    fn commit_by(&self, sql: &str) -> Result<()> {
        self.together(|connection| connection.execute_batch(sql))
    }

    pub fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    pub fn set_setting(&self, name: &str, value: &str) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO setting VALUES (?, ?)",
            [name, value],
        )
        .map(drop)
    }

    /// Makes several writes one: no other thread's commit falls between them.
    pub(super) fn together<T>(
        &self,
        writes: impl FnOnce(&rusqlite::Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let connection = self.connection();
        if let Some(earlier) = self.failure.get() {
            bail!("cannot write to the store: {earlier}");
        }
        writes(&connection)
            .inspect_err(|error| drop(self.failure.set(error.to_string())))
            .context("cannot write to the store")
    }

    /// Returns the id of the last row inserted.
    pub(super) fn execute(&self, sql: &str, params: impl Params) -> Result<i64> {
        self.together(|connection| {
            connection.prepare_cached(sql)?.execute(params)?;
            Ok(connection.last_insert_rowid())
        })
    }
}

impl Deref for Writer {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.lock.store
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let connection = self.connection();
        if !connection.is_autocommit() {
            // Should this fail, closing the connection rolls back too.
            let _ = connection.execute_batch("ROLLBACK");
        }
    }
}
