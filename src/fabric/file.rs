//! Opening a space file where it lies, without changing it or leaving anything beside it.

use std::cell::OnceCell;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";
const URI_PATH: &AsciiSet = &CONTROLS.add(b'%').add(b'?').add(b'#');
const LOCKLESS_VFS: &str = if cfg!(windows) {
    "win32-none"
} else {
    "unix-none"
};

/// One Fabric space, as it was when it was opened: a writer's later commits stay unseen.
pub struct SpaceFile {
    pub(super) db: Connection,
    path: PathBuf,
    pub(super) inferred_did: OnceCell<Option<String>>,
}

impl SpaceFile {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let db = connect(path)?;
            ensure!(
                has_space_tables(&db)?,
                "it is a SQLite database without Fabric's `commit` and `revision` tables"
            );
            fill_in_old_schema(&db)?;
            // The first read starts the transaction that every later one shares.
            db.execute_batch("BEGIN")?;
            db.query_row("SELECT count(*) FROM branch", [], |_| Ok(()))?;
            anyhow::Ok(Self {
                db,
                path: path.to_owned(),
                inferred_did: OnceCell::new(),
            })
        };
        open().with_context(|| format!("cannot read {} as a Fabric space", path.display()))
    }

    /// Whether the file is a SQLite database with Fabric's tables.
    pub fn recognises(path: &Path) -> bool {
        path.is_file()
            && connect(path)
                .and_then(|db| has_space_tables(&db))
                .unwrap_or(false)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The space's DID, if the file is named after it.
    pub fn named_did(&self) -> Option<&str> {
        self.path
            .file_stem()?
            .to_str()
            .filter(|stem| stem.starts_with("did:"))
    }

    /// Reads every page, and fails on the first that is damaged or missing.
    pub fn check(&self) -> Result<()> {
        let verdict: String = self
            .db
            .query_row("PRAGMA main.quick_check(1)", [], |row| row.get(0))?;
        ensure!(verdict == "ok", "{}", verdict.replace('\n', " "));
        Ok(())
    }
}

/// SQLite makes `-wal` and `-shm` files even for a reader, or fails where it cannot, so a database in
/// WAL mode is opened in the way that needs no more files than there are.
fn connect(path: &Path) -> Result<Connection> {
    let path = path.canonicalize()?;
    let mut header = Vec::new();
    File::open(&path)?.take(20).read_to_end(&mut header)?;
    ensure!(
        header.starts_with(SQLITE_MAGIC),
        "it is not a SQLite database"
    );
    let beside = |suffix| {
        let mut name = path.clone().into_os_string();
        name.push(suffix);
        Path::new(&name).exists()
    };
    let uses_wal = header.get(18) == Some(&2);
    let orphaned_log = uses_wal && beside("-wal") && !beside("-shm");
    let options = match (uses_wal && !beside("-wal"), orphaned_log) {
        (true, _) => "immutable=1".into(),
        (_, true) => format!("vfs={LOCKLESS_VFS}"),
        _ => "mode=ro".into(),
    };
    let uri = format!(
        "file:{}?{options}",
        percent_encode(path.as_os_str().as_encoded_bytes(), URI_PATH)
    );
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_URI
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(uri, flags)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    db.busy_timeout(Duration::from_secs(5))?;
    if orphaned_log {
        // Keeps the log's index in memory.
        db.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    }
    db.execute_batch("PRAGMA temp_store = MEMORY")?;
    Ok(db)
}

fn has_table(db: &Connection, table: &str) -> Result<bool> {
    Ok(db
        .prepare_cached("SELECT 1 FROM main.sqlite_schema WHERE type = 'table' AND name = ?1")?
        .exists([table])?)
}

fn has_space_tables(db: &Connection) -> Result<bool> {
    Ok(has_table(db, "commit")? && has_table(db, "revision")?)
}

/// Views in memory stand in for what old files lack, so that one set of queries reads them all.
fn fill_in_old_schema(db: &Connection) -> Result<()> {
    for (table, columns) in [
        ("snapshot", "branch, id, scope_key, seq, value"),
        ("branch", "name, parent_branch, fork_seq"),
    ] {
        if !has_table(db, table)? {
            db.execute_batch(&format!("CREATE TEMP TABLE {table} ({columns})"))?;
        }
    }
    for table in ["revision", "snapshot"] {
        if has_table(db, table)? && !db.column_exists(Some("main"), table, "scope_key")? {
            db.execute_batch(&format!(
                "CREATE TEMP VIEW {table} AS SELECT *, 'space' AS scope_key FROM main.{table}"
            ))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::fabric::fixture::{Fixture, read};

    /// Every file of a folder, with its bytes.
    fn contents(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
        let mut files: Vec<_> = fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect();
        files.sort();
        files
            .into_iter()
            .map(|path| (path.clone(), fs::read(path).unwrap()))
            .collect()
    }

    fn live() -> Fixture {
        let fixture = Fixture::new();
        fixture.sql("PRAGMA journal_mode = WAL");
        fixture.set("a", "1");
        fixture
    }

    #[test]
    fn a_live_file_is_read_with_its_log_at_one_moment() {
        let fixture = live();
        let space = fixture.open();
        fixture.set("a", "2");
        assert_eq!(read(&space, "a"), "1");
        assert_eq!(read(&fixture.open(), "a"), "2");
    }

    #[test]
    fn copies_with_and_without_a_log_are_left_as_they_were() {
        let fixture = live();
        for (suffixes, checkpoint) in [(&["", "-wal"][..], false), (&[""][..], true)] {
            if checkpoint {
                fixture.sql("PRAGMA wal_checkpoint(TRUNCATE)");
            }
            let folder = tempfile::tempdir().unwrap();
            let copy = folder.path().join("50% a?b#c.sqlite");
            for suffix in suffixes {
                fs::copy(
                    format!("{}{suffix}", fixture.path.display()),
                    format!("{}{suffix}", copy.display()),
                )
                .unwrap();
            }
            let before = contents(folder.path());
            assert_eq!(read(&SpaceFile::open(&copy).unwrap(), "a"), "1");
            assert!(contents(folder.path()) == before, "{suffixes:?}");
        }
    }

    #[test]
    fn an_old_file_needs_no_scopes_snapshots_or_branches() {
        let fixture = Fixture::new();
        fixture.sql(
            r#"DROP TABLE snapshot; DROP TABLE branch; DROP TABLE revision;
            CREATE TABLE revision (branch, id, seq, op_index, op, data, commit_seq);
            INSERT INTO revision VALUES ('', 'a', 1, 0, 'set', '{"value":{"/hole":1}}', 1),
                ('', 'a', 2, 0, 'patch', '[{"op":"add","path":"/value/n","value":2}]', 2)"#,
        );
        assert_eq!(read(&fixture.open(), "a"), r#"{"/hole":1,"n":2}"#);
    }

    #[test]
    fn other_files_are_told_apart() {
        let fixture = Fixture::new();
        assert!(SpaceFile::recognises(&fixture.path));
        fixture.sql("DROP TABLE revision");
        assert!(!SpaceFile::recognises(&fixture.path));
        fs::write(&fixture.path, "text").unwrap();
        let error = SpaceFile::open(&fixture.path).err().unwrap();
        assert!(format!("{error:#}").ends_with("it is not a SQLite database"));
    }
}
