//! Checking, copying and erasing.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, params};
use serde_json::Value;

use super::{CATALOG, Chunk, Document, RunRow, Store, Writer};

impl Store {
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
            let _ = std::fs::remove_file(super::with_suffix(&target, suffix));
        }
        partial.persist(target)?;
        Ok(())
    }

    /// Leaves no deleted byte in the file or its log. False if a reader kept the log from being emptied.
    pub fn scrub(&self) -> Result<bool> {
        let _lock = self.lock()?;
        self.connection()
            .execute_batch("VACUUM")
            .context("cannot rewrite the store, which needs as much free space as its size")?;
        Ok(self.row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? == Some(0))
    }
}

impl Writer {
    /// Makes the next load read a run's files again, however unchanged they look.
    pub fn distrust_files(&self, run: i64) -> Result<()> {
        let sql = "UPDATE file SET modified = -1 WHERE path IN (SELECT g.path FROM sighting g JOIN source s ON s.pk = g.source WHERE run = ?)";
        self.execute(sql, [run]).map(drop)
    }

    /// Deletes a run with all that the catalog holds under its id, and leaves a tombstone.
    pub fn forget(&self, run: &RunRow) -> Result<()> {
        self.together(|connection| connection.execute_batch("PRAGMA secure_delete = ON"))?;
        // The tombstone goes in first, so that the seqs of what is deleted are never given out again.
        let sql = "INSERT INTO revision SELECT ?1, coalesce(max(seq), 0) + 1, 'run:' || ?2, 'space', 'delete', ?3, 'agentdbg forget', NULL, NULL
                   FROM revision WHERE journal = ?1";
        let tombstone = self.execute(
            sql,
            params![CATALOG, run.id, crate::model::Time::now().millis()],
        )?;
        let sql = "DELETE FROM revision WHERE journal = ?1 AND rowid != ?3
                   AND (entity IN ('run:' || ?2, 'manifest:' || ?2) OR entity GLOB 'ask:' || ?2 || ':*')";
        self.execute(sql, params![CATALOG, run.id, tombstone])?;
        let sql = "DELETE FROM file WHERE path IN (SELECT g.path FROM sighting g JOIN source s ON s.pk = g.source WHERE run = ?)";
        self.execute(sql, [run.pk])?;
        self.execute("DELETE FROM run WHERE pk = ?", [run.pk])?;
        self.execute("REPLACE INTO forgotten VALUES (?)", [&run.id])
            .map(drop)
    }

    /// Changes every revision of a document, which only forgetting may do.
    pub fn censor(&self, document: Document<'_>, censor: impl Fn(&mut Value)) -> Result<()> {
        let mut censored = Vec::new();
        for revision in self
            .revisions(document.journal, Some(document.entity))?
            .iter()
            .filter(|it| it.scope == document.scope)
        {
            let Some(mut value) = self.document(document, Some(revision.seq))? else {
                continue;
            };
            let before = value.clone();
            censor(&mut value);
            // The patches that follow a changed revision no longer fit it.
            if value != before || !censored.is_empty() {
                censored.push((revision.seq, value.to_string()));
            }
        }
        for (seq, data) in censored {
            self.execute("UPDATE revision SET op = 'set', data = ?, snapshot = NULL WHERE journal = ? AND seq = ?", params![data, document.journal, seq])?;
        }
        Ok(())
    }
}
