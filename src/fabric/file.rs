//! Opening a space file where it lies, without changing it or leaving anything beside it.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rusqlite::Connection;

use crate::sqlite::{self, InUse};

/// One Fabric space, as it was when it was opened: a writer's later commits stay unseen.
pub struct SpaceFile {
    pub(super) db: Connection,
    _in_use: InUse,
    path: PathBuf,
    pub(super) inferred_did: OnceCell<Option<String>>,
}

impl SpaceFile {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let (db, _in_use) = sqlite::open_read_only(path)?;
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
                _in_use,
                path: path.to_owned(),
                inferred_did: OnceCell::new(),
            })
        };
        open().with_context(|| format!("cannot read {} as a Fabric space", path.display()))
    }

    /// Whether the file is a SQLite database with Fabric's tables.
    pub fn recognises(path: &Path) -> bool {
        path.is_file()
            && sqlite::open_read_only(path)
                .and_then(|(db, _)| has_space_tables(&db))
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
