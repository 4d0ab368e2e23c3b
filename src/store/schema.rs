//! The store's format version and its migrations.

use anyhow::{Result, bail};
use rusqlite::{Connection, ErrorCode};

use super::Store;

/// "adbg", in the SQLite header.
const APPLICATION_ID: i64 = 0x6164_6267;

/// Migration N takes a store from version N - 1 to N. A released one is never edited.
const MIGRATIONS: &[&str] = &[
    include_str!("migrations/001.sql"),
    include_str!("migrations/002.sql"),
];

/// Brings a store of ours up to date, and refuses any other file before changing it.
pub fn prepare(store: &Store) -> Result<()> {
    migrate(store, MIGRATIONS)
}

pub fn is_current(store: &Store) -> Result<bool> {
    Ok(version_of(store, MIGRATIONS)? == MIGRATIONS.len())
}

pub fn is_ours(db: &Connection) -> Result<bool> {
    let id: i64 = db.pragma_query_value(None, "application_id", |row| row.get(0))?;
    Ok(id == APPLICATION_ID)
}

/// Refuses a newer format.
pub fn ensure_readable(store: &Store) -> Result<()> {
    version_of(store, MIGRATIONS).map(drop)
}

fn migrate(store: &Store, migrations: &[&str]) -> Result<()> {
    let mut version = version_of(store, migrations)?;
    // A reader meets most pages once, and reusing a few buffers is faster than touching new memory.
    store.connection().execute_batch(
        "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA cache_size = 32",
    )?;
    if version == migrations.len() {
        return Ok(());
    }
    let lock = store.lock_for_upgrade()?;
    store
        .connection()
        .execute_batch("PRAGMA page_size = 4096; PRAGMA journal_mode = WAL")?;
    let writer = lock.begin()?;
    version = version_of(store, migrations)?;
    for migration in migrations.iter().skip(version) {
        store.connection().execute_batch(migration)?;
    }
    store
        .connection()
        .pragma_update(None, "application_id", APPLICATION_ID)?;
    store
        .connection()
        .pragma_update(None, "user_version", migrations.len())?;
    writer.commit()
}

fn version_of(store: &Store, migrations: &[&str]) -> Result<usize> {
    let pragma = |name| {
        store
            .connection()
            .pragma_query_value(None, name, |row| row.get::<_, i64>(0))
    };
    // The schema's version counts changes to it, so it is 0 only in a file that never had a table.
    let header = store.read_together(|| {
        let version = usize::try_from(pragma("user_version")?).unwrap_or(usize::MAX);
        Ok((
            pragma("application_id")?,
            version,
            pragma("schema_version")?,
        ))
    })?;
    match header {
        (APPLICATION_ID, version, _) if version <= migrations.len() => Ok(version),
        (APPLICATION_ID, version, _) => bail!(
            "its format is version {version}, and this agentdbg reads up to {}; upgrade agentdbg",
            migrations.len()
        ),
        (0, 0, 0) => Ok(0),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn migrations_apply_in_order_and_all_or_not_at_all() {
        let store = Store::temporary().unwrap();
        let writer = store.write().unwrap();
        writer.set_setting("kept", "a").unwrap();
        writer.commit().unwrap();
        let state = |migrations| {
            (
                version_of(&store, migrations).unwrap(),
                store.setting("kept").unwrap().unwrap(),
            )
        };
        let add_b = "UPDATE setting SET value = value || 'b'";

        let failing = [MIGRATIONS, &[add_b, "DROP TABLE absent"]].concat();
        assert!(migrate(&store, &failing).is_err());
        assert_eq!(state(&failing), (MIGRATIONS.len(), "a".to_owned()));

        let later = [
            MIGRATIONS,
            &[add_b, "UPDATE setting SET value = value || 'c'"],
        ]
        .concat();
        for _ in 0..2 {
            migrate(&store, &later).unwrap();
            assert_eq!(state(&later), (later.len(), "abc".to_owned()));
        }
        assert!(prepare(&store).unwrap_err().to_string().contains("upgrade"));
    }
}
