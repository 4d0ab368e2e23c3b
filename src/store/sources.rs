//! The files that runs came from.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::params;

use super::{RunRow, Store, Writer};
use crate::model::{Key, Scope};

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub pk: i64,
    pub scope: Scope,
    /// Where its latest records came from.
    pub path: String,
    /// What was done to the file's bytes to get the records, in order.
    pub transforms: Vec<String>,
    /// Every file that held it has been deleted or now holds something else.
    pub gone: bool,
}

/// Enough to tell that a file has not changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileStamp {
    pub size: u64,
    /// Nanoseconds since 1970.
    pub modified: i64,
}

/// A file as it was when last read.
#[derive(Clone, Debug)]
pub struct KnownFile {
    pub stamp: FileStamp,
    /// Why it was no trace.
    pub skipped: Option<String>,
    pub sightings: Vec<Sighting>,
}

/// A source that a file held.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub source: i64,
    pub run: RunRow,
    pub scope: Scope,
    /// What the file said then, to tell whether that source has changed.
    pub version: Option<Key>,
}

fn scope(key: &str) -> Scope {
    Scope::parse(key).unwrap_or_default()
}

/// The condition for the sources of the run `?1`, and of its scope `?2` if there is one.
pub(super) fn of_run(only: Option<&Scope>) -> &'static str {
    only.map_or("run = ?1 AND ?2 IS NULL", |_| "run = ?1 AND scope = ?2")
}

fn files_read(db: &rusqlite::Connection) -> Result<Vec<PathBuf>> {
    let sql = "SELECT path FROM file WHERE skipped IS NULL UNION SELECT path FROM sighting WHERE NOT gone";
    let mut statement = db.prepare(sql)?;
    let paths = statement.query_map([], |row| row.get::<_, String>(0).map(PathBuf::from))?;
    Ok(paths.collect::<Result<_, _>>()?)
}

impl Store {
    /// Those of one scope, or else of all.
    pub fn sources(&self, run: i64, only: Option<&Scope>) -> Result<Vec<Source>> {
        let sql = format!(
            "SELECT pk, scope, path, transforms, (SELECT min(gone) FROM sighting WHERE source = pk) IS 1
             FROM source WHERE {} ORDER BY pk",
            of_run(only)
        );
        self.rows(&sql, params![run, only.map(Scope::to_string)], |row| {
            Ok(Source {
                pk: row.get(0)?,
                scope: scope(row.get_ref(1)?.as_str()?),
                path: row.get(2)?,
                transforms: serde_json::from_str(row.get_ref(3)?.as_str()?).unwrap_or_default(),
                gone: row.get(4)?,
            })
        })
    }

    /// How many bytes of the source the file at `path` held when last read.
    pub fn sighted_length(&self, source: i64, path: &str) -> Result<Option<u64>> {
        let sql = "SELECT length FROM sighting WHERE source = ? AND path = ?";
        self.row(sql, params![source, path], |row| row.get(0))
    }

    /// Every file and folder that runs or their side files came from, and that still holds them.
    pub fn files_read(&self) -> Result<Vec<PathBuf>> {
        files_read(&self.connection())
    }

    /// The same of a store of any format, which is left as it is.
    pub fn files_read_into(store: &Path) -> Result<Vec<PathBuf>> {
        let (db, _in_use) = crate::sqlite::open_read_only(store)?;
        files_read(&db)
    }

    pub fn known_files(&self) -> Result<HashMap<String, KnownFile>> {
        let files = self.rows(
            "SELECT path, size, modified, skipped FROM file",
            [],
            |row| {
                let stamp = FileStamp {
                    size: row.get(1)?,
                    modified: row.get(2)?,
                };
                Ok((
                    row.get(0)?,
                    KnownFile {
                        stamp,
                        skipped: row.get(3)?,
                        sightings: Vec::new(),
                    },
                ))
            },
        )?;
        let mut files: HashMap<String, KnownFile> = files.into_iter().collect();
        let sql = "SELECT r.*, g.path, s.pk, scope, g.version
                   FROM sighting g JOIN source s ON s.pk = g.source JOIN run r ON r.pk = s.run WHERE NOT gone";
        self.rows(sql, [], |row| {
            if let Some(file) = files.get_mut(row.get_ref(5)?.as_str()?) {
                file.sightings.push(Sighting {
                    run: super::runs::run_row(row)?,
                    source: row.get(6)?,
                    scope: scope(row.get_ref(7)?.as_str()?),
                    version: row
                        .get::<_, Option<i64>>(8)?
                        .map(|bits| Key::from_bits(bits.cast_unsigned())),
                });
            }
            Ok(())
        })?;
        Ok(files)
    }
}

impl Writer {
    pub fn add_source(
        &self,
        run: i64,
        scope: &Scope,
        path: &str,
        transforms: &[String],
    ) -> Result<i64> {
        let sql = "INSERT INTO source (run, scope, path, transforms) VALUES (?, ?, ?, ?)";
        self.execute(
            sql,
            params![
                run,
                scope.to_string(),
                path,
                serde_json::to_string(transforms)?
            ],
        )
    }

    pub fn move_source(&self, source: i64, path: &str, transforms: &[String]) -> Result<()> {
        let sql = "UPDATE source SET path = ?, transforms = ? WHERE pk = ?";
        self.execute(
            sql,
            params![path, serde_json::to_string(transforms)?, source],
        )
        .map(drop)
    }

    pub fn put_sighting(
        &self,
        source: i64,
        path: &str,
        length: u64,
        version: Option<Key>,
    ) -> Result<()> {
        self.execute(
            "REPLACE INTO sighting VALUES (?, ?, ?, 0, ?)",
            params![
                path,
                source,
                length,
                version.map(|key| key.bits().cast_signed())
            ],
        )
        .map(drop)
    }

    pub fn mark_gone(&self, sighting: &Sighting, path: &str) -> Result<()> {
        self.mark_stale(sighting.run.pk)?;
        self.execute(
            "UPDATE sighting SET gone = 1 WHERE source = ? AND path = ?",
            params![sighting.source, path],
        )
        .map(drop)
    }

    pub fn put_file(&self, path: &str, stamp: FileStamp, skipped: Option<&str>) -> Result<()> {
        self.execute(
            "REPLACE INTO file VALUES (?, ?, ?, ?)",
            params![path, stamp.size, stamp.modified, skipped],
        )
        .map(drop)
    }

    pub fn remove_file(&self, path: &str) -> Result<()> {
        self.execute("DELETE FROM file WHERE path = ?", [path])
            .map(drop)
    }
}
