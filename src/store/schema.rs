//! The store's format version and its migrations.

use anyhow::{Result, bail};
use rusqlite::ErrorCode;

use super::Store;

/// "adbg", in the SQLite header.
const APPLICATION_ID: i32 = 0x6164_6267;

/// Migration N takes a store from version N - 1 to N. A released one is never edited.
const MIGRATIONS: &[&str] = &[include_str!("migrations/001.sql")];

/// Brings a store of ours up to date, and refuses any other file before changing it.
pub fn prepare(store: &Store) -> Result<()> {
    let mut version = version_of(store)?;
    store
        .connection()
        .execute_batch("PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL")?;
    if version == MIGRATIONS.len() {
        return Ok(());
    }
    let lock = store.lock()?;
    store
        .connection()
        .execute_batch("PRAGMA page_size = 4096; PRAGMA journal_mode = WAL")?;
    let writer = lock.begin()?;
    version = version_of(store)?;
    for migration in MIGRATIONS.iter().skip(version) {
        store.connection().execute_batch(migration)?;
    }
    store
        .connection()
        .pragma_update(None, "application_id", APPLICATION_ID)?;
    store
        .connection()
        .pragma_update(None, "user_version", MIGRATIONS.len())?;
    writer.commit()
}

fn version_of(store: &Store) -> Result<usize> {
    let sql = "SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_schema)
               FROM pragma_application_id, pragma_user_version";
    let header = store.row(sql, [], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
    match header {
        Some((APPLICATION_ID, version, _)) if version <= MIGRATIONS.len() => Ok(version),
        Some((APPLICATION_ID, version, _)) => bail!(
            "its format is version {version}, and this agentdbg reads up to {}; upgrade agentdbg",
            MIGRATIONS.len()
        ),
        Some((0, 0, false)) => Ok(0),
        _ => bail!("it is a SQLite file, but not an agentdbg store; choose another with --store"),
    }
}

/// Whether reading fails only because SQLite cannot make its WAL files beside the store.
pub fn needs_a_writable_folder(store: &Store) -> bool {
    let read = store
        .connection()
        .pragma_query_value(None, "user_version", |_| Ok(()));
    matches!(
        read.err().and_then(|error| error.sqlite_error_code()),
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly)
    )
}
