//! Checking, copying and erasing.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, ErrorCode};

use super::{Chunk, Document, RunRow, Store, Writer};

impl Store {
    /// Whether a full disk may have caused this. SQLite tells of some only as a failed write.
    pub fn may_lack_room(error: &anyhow::Error) -> bool {
        let code = error
            .downcast_ref()
            .and_then(rusqlite::Error::sqlite_error_code);
        matches!(code, Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure))
    }

    /// What SQLite finds wrong with the file itself.
    pub fn file_faults(&self) -> Result<Vec<String>> {
        let mut faults: Vec<String> =
            self.rows("PRAGMA integrity_check(20)", [], |row| row.get(0))?;
        faults.retain(|fault| fault != "ok");
        let orphans = self.rows("PRAGMA foreign_key_check", [], |row| {
            row.get::<_, String>(0)
        })?;
        faults.extend(
            orphans
                .first()
                .map(|table| format!("a row of `{table}` has lost its parent")),
        );
        Ok(faults)
    }

    pub fn filter(&self, chunk: &Chunk) -> Result<Option<Vec<u8>>> {
        self.row(
            "SELECT bits FROM chunk_filter WHERE chunk = ?",
            [chunk.pk],
            |row| row.get(0),
        )
    }

    /// Copies the store as of one moment, whoever is writing to it. The copy appears whole or not at all.
    pub fn back_up(&self, target: &Path) -> Result<()> {
        let target = std::path::absolute(target)?;
        let partial = tempfile::Builder::new()
            .prefix(".agentdbg-")
            .tempfile_in(target.parent().context("it is no file")?)?;
        let mut copy = Connection::open(partial.path())?;
        let copied = rusqlite::backup::Backup::new(&self.connection(), &mut copy)?.step(-1)?;
        ensure!(
            copied == rusqlite::backup::StepResult::Done,
            "the store is busy; try again"
        );
        copy.close().map_err(|(_, error)| error)?;
        partial.as_file().sync_all()?;
        // A log left by an earlier store of this name would be applied to the copy.
        for suffix in ["-wal", "-shm"] {
            match std::fs::remove_file(crate::sqlite::beside(&target, suffix)) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                removed => removed.context("cannot remove an earlier store's log")?,
            }
        }
        partial.persist(target)?;
        Ok(())
    }

    /// Leaves no deleted byte in the file or its log. False if a reader kept the log from being emptied.
    pub fn scrub(&self) -> Result<bool> {
        let _lock = self.lock()?;
        self.connection()
            .execute_batch("VACUUM")
            .context("cannot rewrite the store")?;
        Ok(self.row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? == Some(0))
    }
}

impl Writer {
    /// Makes the next load read a run's files again, however unchanged they look.
    pub fn distrust_files(&self, run: i64) -> Result<()> {
        let sql = "UPDATE file SET modified = -1 WHERE path IN (SELECT g.path FROM sighting g JOIN source s ON s.pk = g.source WHERE run = ?)";
        self.execute(sql, [run])?;
        let sql = "UPDATE sighting SET version = NULL WHERE source IN (SELECT pk FROM source WHERE run = ?)";
        self.execute(sql, [run]).map(drop)
    }

    /// Deletes a run with all that the catalog holds under its id, and leaves a tombstone.
    pub fn forget(&self, run: &RunRow) -> Result<()> {
        self.together(|connection| connection.execute_batch("PRAGMA secure_delete = ON"))?;
        let [manifest, published, conversations] = [
            format!("run:{}", run.id),
            format!("manifest:{}", run.id),
            format!("ask:{}:*", run.id),
        ];
        let entities = [manifest.as_str(), &published, &conversations];
        self.erase(
            &entities,
            Document::in_catalog(&manifest),
            "agentdbg forget",
        )?;
        let sql = "DELETE FROM file WHERE path IN (SELECT g.path FROM sighting g JOIN source s ON s.pk = g.source WHERE run = ?)";
        self.execute(sql, [run.pk])?;
        self.execute("DELETE FROM run WHERE pk = ?", [run.pk])?;
        self.execute("REPLACE INTO forgotten VALUES (?)", [&run.id])
            .map(drop)
    }
}
