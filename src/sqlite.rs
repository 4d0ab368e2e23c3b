//! Opening a SQLite file where it lies, and knowing which ones this process has open.
//!
//! Closing any descriptor of a file drops all the process's POSIX locks on it. SQLite would go on as if it
//! held them, and another process would delete the log under it. So nothing else may open such a file.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, ensure};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

pub const MAGIC: &[u8] = b"SQLite format 3\0";
/// What the name of a database's write-ahead log ends with.
pub const LOG: &str = "-wal";
const LOG_INDEX: &str = "-shm";
const LOCKLESS_VFS: &str = if cfg!(windows) {
    "vfs=win32-none"
} else {
    "vfs=unix-none"
};

/// The real path of each open database, and whether it is in WAL mode.
static OPEN: Mutex<Vec<(PathBuf, bool)>> = Mutex::new(Vec::new());

fn open_files() -> MutexGuard<'static, Vec<(PathBuf, bool)>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Marks a database as open for as long as it lives.
pub struct InUse(PathBuf);

impl InUse {
    pub fn mark(path: &Path, uses_log: bool) -> io::Result<Self> {
        let path = dunce::canonicalize(path)?;
        open_files().push((path.clone(), uses_log));
        Ok(Self(path))
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        let mut open = open_files();
        if let Some(at) = open.iter().position(|(path, _)| *path == self.0) {
            open.swap_remove(at);
        }
    }
}

/// Whether this is an open database or its log, under any name or link.
pub fn is_in_use(path: &Path) -> bool {
    mode_in_use(path).is_some()
}

fn mode_in_use(path: &Path) -> Option<bool> {
    let wanted = file_id(path)?;
    let is_wanted = |database: &Path| {
        ["", LOG, LOG_INDEX]
            .iter()
            .any(|suffix| file_id(&beside(database, suffix)).as_ref() == Some(&wanted))
    };
    let open = open_files();
    let (_, uses_log) = open.iter().find(|(database, _)| is_wanted(database))?;
    Some(*uses_log)
}

/// The same for every name of one file.
#[cfg(unix)]
pub fn file_id(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

#[cfg(not(unix))]
pub fn file_id(path: &Path) -> Option<PathBuf> {
    dunce::canonicalize(path).ok()
}

/// Opens a file to read its bytes, unless that would cost a database its locks.
pub fn open_plain(path: &Path) -> io::Result<File> {
    if is_in_use(path) {
        return Err(io::Error::other(
            "it is part of the store, or of another database that is open",
        ));
    }
    File::open(path)
}

/// The path with more at the end of its name.
pub fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Opens a database without changing it or leaving anything beside it.
///
/// SQLite makes `-wal` and `-shm` files even for a reader, or fails where it cannot, so a database in
/// WAL mode is opened in the way that needs no more files than there are.
pub fn open_read_only(path: &Path) -> Result<(Connection, InUse)> {
    let path = dunce::canonicalize(path)?;
    let uses_log = mode_in_use(&path).map_or_else(|| header_names_a_log(&path), Ok)?;
    let in_use = InUse::mark(&path, uses_log)?;
    let has = |suffix| beside(&path, suffix).exists();
    let mode = match (uses_log, has(LOG), has(LOG_INDEX)) {
        (true, false, _) => "immutable=1",
        (true, true, false) => LOCKLESS_VFS,
        _ => "mode=ro",
    };
    let name = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_URI
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(format!("file:{name}?{mode}"), flags)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    db.busy_timeout(Duration::from_secs(5))?;
    if mode == LOCKLESS_VFS {
        // Keeps the log's index in memory.
        db.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    }
    db.execute_batch("PRAGMA temp_store = MEMORY")?;
    Ok((db, in_use))
}

fn header_names_a_log(path: &Path) -> Result<bool> {
    let mut header = Vec::new();
    File::open(path)?.take(20).read_to_end(&mut header)?;
    ensure!(header.starts_with(MAGIC), "it is not a SQLite database");
    Ok(header.get(18) == Some(&2))
}

pub fn has_columns(db: &Connection, table: &str, columns: &[&str]) -> rusqlite::Result<bool> {
    let mut query = db.prepare_cached("SELECT 1 FROM pragma_table_info(?) WHERE name = ?")?;
    columns.iter().try_fold(
        true,
        |all, column| Ok(all && query.exists([table, column])?),
    )
}
