//! Whole files kept with a run, in every version that was loaded.

use anyhow::{Context, Result};
use rusqlite::params;

use super::{Hash, Packed, Store, Writer};
use crate::model::Seq;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttachmentKind {
    /// Kept by the agent beside its log, and named by its path in the run's folder.
    Side,
    /// The file that a scope's records were taken from, and named by that scope.
    Original,
}

impl AttachmentKind {
    fn name(self) -> &'static str {
        match self {
            Self::Side => "side",
            Self::Original => "original",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Attachment {
    pub pk: i64,
    pub name: String,
    /// Of an original, its scope's head once it was loaded. Of a side file, the seq after which this version
    /// holds: the main scope's head before it was loaded, or 0 for the first.
    pub seq: Seq,
    pub length: u64,
    pub hash: Hash,
}

impl Store {
    /// Oldest first.
    pub fn attachments(&self, run: i64, kind: AttachmentKind) -> Result<Vec<Attachment>> {
        let sql = "SELECT pk, name, seq, length, blake3 FROM attachment WHERE run = ? AND kind = ? ORDER BY pk";
        self.rows(sql, params![run, kind.name()], |row| {
            Ok(Attachment {
                pk: row.get(0)?,
                name: row.get(1)?,
                seq: row.get(2)?,
                length: row.get(3)?,
                hash: row.get(4)?,
            })
        })
    }

    pub fn has_attachment(&self, run: i64, kind: AttachmentKind, name: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM attachment WHERE run = ? AND kind = ? AND name = ?";
        Ok(self
            .row(sql, params![run, kind.name(), name], |_| Ok(()))?
            .is_some())
    }

    pub fn attachment_bytes(&self, attachment: &Attachment) -> Result<Vec<u8>> {
        let zstd = self.row(
            "SELECT zstd FROM attachment WHERE pk = ?",
            [attachment.pk],
            |row| row.get(0),
        )?;
        let packed = Packed {
            length: attachment.length,
            hash: attachment.hash,
            zstd: zstd.unwrap_or_default(),
        };
        packed
            .verified()
            .with_context(|| format!("the stored copy of {} is damaged", attachment.name))
    }
}

impl Writer {
    /// Adds a version and says so, unless the latest one has these bytes. Storing those again mends it.
    pub fn put_attachment(
        &self,
        run: i64,
        kind: AttachmentKind,
        name: &str,
        seq: Seq,
        packed: &Packed,
    ) -> Result<bool> {
        let sql = "SELECT pk, blake3 FROM attachment WHERE run = ? AND kind = ? AND name = ? ORDER BY pk DESC";
        let latest = self.row(sql, params![run, kind.name(), name], |row| {
            Ok((row.get::<_, i64>(0)?, row.get::<_, Hash>(1)?))
        })?;
        if let Some((pk, _)) = latest.filter(|(_, hash)| *hash == packed.hash) {
            self.execute(
                "UPDATE attachment SET zstd = ?1 WHERE pk = ?2 AND zstd != ?1",
                params![packed.zstd, pk],
            )?;
            return Ok(false);
        }
        self.mark_stale(run)?;
        let sql = "INSERT INTO attachment VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)";
        self.execute(
            sql,
            params![
                run,
                kind.name(),
                name,
                seq,
                packed.length,
                packed.hash,
                packed.zstd
            ],
        )?;
        Ok(true)
    }
}
