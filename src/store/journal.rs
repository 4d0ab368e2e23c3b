//! Journals: named JSON documents with revisions.

use anyhow::{Context, Result};
use rusqlite::params;
use serde::Serialize;
use serde_json::Value;

use super::packing::{pack_after, unpack_after};
use super::rows::ByName;
use super::{Store, Writer};
use crate::model::{Seq, Time};

/// The journal about the store itself.
pub const CATALOG: &str = "catalog";

/// A read unpacks at most this many revisions, and about this many bytes.
const MAX_CHAIN: usize = 64;
const MAX_CHAIN_BYTES: usize = 64 << 20;

/// One document's place in a journal.
#[derive(Clone, Copy, Debug)]
pub struct Document<'a> {
    pub journal: &'a str,
    pub entity: &'a str,
    pub scope: &'a str,
}

impl<'a> Document<'a> {
    /// A document of the catalog's shared scope.
    pub fn in_catalog(entity: &'a str) -> Self {
        Self {
            journal: CATALOG,
            entity,
            scope: "space",
        }
    }

    fn unreadable(self, seq: Seq) -> String {
        format!(
            "revision {seq} of {} in {} cannot be read",
            self.entity, self.journal
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::EnumString, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Op {
    Set,
    Patch,
    Delete,
}

impl Op {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Revision {
    pub seq: Seq,
    pub entity: String,
    pub scope: String,
    pub op: Op,
    pub created_at: Option<Time>,
    /// What wrote it: the path of the file that was loaded, or a command of ours.
    pub origin: String,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JournalInfo {
    pub name: String,
    pub entities: u64,
    pub head_seq: Seq,
    pub updated_at: Option<Time>,
}

impl Store {
    pub fn journals(&self) -> Result<Vec<JournalInfo>> {
        let sql = "SELECT journal, count(DISTINCT entity), max(seq), max(created_at)
                   FROM document JOIN revision ON document = pk GROUP BY journal";
        self.rows(sql, [], |row| {
            Ok(JournalInfo {
                name: row.get(0)?,
                entities: row.get(1)?,
                head_seq: row.get(2)?,
                updated_at: Time::from_millis(row.get(3)?),
            })
        })
    }

    /// The last commit's seq; 0 if there is no such journal.
    pub fn journal_head(&self, journal: &str) -> Result<Seq> {
        let sql = "SELECT head FROM journal WHERE name = ?";
        Ok(self.row(sql, [journal], |row| row.get(0))?.unwrap_or(0))
    }

    /// The revisions of one entity or of all, in every scope, oldest first.
    pub fn revisions(&self, journal: &str, entity: Option<&str>) -> Result<Vec<Revision>> {
        let sql = "SELECT seq, entity, scope, op, created_at, origin FROM document JOIN revision ON document = pk
                   WHERE journal = ? AND entity BETWEEN ? AND ? ORDER BY seq";
        let last = char::MAX.to_string();
        self.rows(
            sql,
            [journal, entity.unwrap_or(""), entity.unwrap_or(&last)],
            |row| {
                Ok(Revision {
                    seq: row.get(0)?,
                    entity: row.get(1)?,
                    scope: row.get(2)?,
                    op: row.get::<_, ByName<_>>(3)?.0,
                    created_at: Time::from_millis(row.get(4)?),
                    origin: row.get(5)?,
                })
            },
        )
    }

    /// The document as of `seq`, or of now; `None` if it is absent or deleted.
    pub fn document(&self, document: Document<'_>, seq: Option<Seq>) -> Result<Option<Value>> {
        Ok(self
            .revised_document(document, seq)?
            .map(|(_, value)| value))
    }

    /// As [`Self::document`], with the seq of the revision that left it so.
    pub fn revised_document(
        &self,
        document: Document<'_>,
        seq: Option<Seq>,
    ) -> Result<Option<(Seq, Value)>> {
        let latest = self.replay(document, seq)?;
        latest
            .map(|it| Ok((it.seq, it.value(document)?)))
            .transpose()
    }

    /// `None` if the document is absent or deleted.
    fn replay(&self, document: Document<'_>, seq: Option<Seq>) -> Result<Option<Replayed>> {
        let sql = "SELECT seq, zstd FROM document JOIN revision ON document = pk
                   WHERE journal = ?1 AND entity = ?2 AND scope = ?3 AND seq <= ?4 AND seq >= (
                       SELECT seq FROM revision
                       WHERE document = pk AND seq <= ?4 AND NOT is_delta ORDER BY seq DESC LIMIT 1)
                   ORDER BY seq";
        let seq = seq
            .and_then(|seq| i64::try_from(seq).ok())
            .unwrap_or(i64::MAX);
        let rows: Vec<(Seq, Option<Vec<u8>>)> = self.rows(
            sql,
            params![document.journal, document.entity, document.scope, seq],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )?;
        let mut latest: Option<Replayed> = None;
        for (chain, (seq, zstd)) in (1..).zip(rows) {
            let Some(zstd) = zstd else {
                return Ok(None);
            };
            let earlier = latest.map(|it| it.json).unwrap_or_default();
            let json = unpack_after(&earlier, &zstd).with_context(|| document.unreadable(seq))?;
            latest = Some(Replayed { seq, json, chain });
        }
        Ok(latest)
    }
}

/// A document as one revision left it.
struct Replayed {
    seq: Seq,
    json: Vec<u8>,
    /// How many revisions were unpacked to get it.
    chain: usize,
}

impl Replayed {
    fn value(&self, document: Document<'_>) -> Result<Value> {
        serde_json::from_slice(&self.json).with_context(|| document.unreadable(self.seq))
    }
}

impl Writer {
    /// Commits the next revision, a tombstone for `None`. Unchanged content adds none.
    pub fn revise(
        &self,
        document: Document<'_>,
        new: Option<&Value>,
        origin: &str,
    ) -> Result<Option<(Seq, Op)>> {
        let old = self.replay(document, None)?;
        if old
            .as_ref()
            .map(|old| old.value(document))
            .transpose()?
            .as_ref()
            == new
        {
            return Ok(None);
        }
        let op = match (&old, new) {
            (_, None) => Op::Delete,
            (None, _) => Op::Set,
            _ => Op::Patch,
        };
        let is_short =
            |old: &Replayed| old.chain < MAX_CHAIN && old.chain * old.json.len() < MAX_CHAIN_BYTES;
        let base = old
            .filter(is_short)
            .filter(|_| op == Op::Patch)
            .map(|old| old.json);
        let pack = |new: &Value| {
            pack_after(
                base.as_deref().unwrap_or_default(),
                new.to_string().as_bytes(),
            )
        };
        let zstd = new.map(pack).transpose()?;
        let seq = self.add_revision(document, op, origin, base.is_some(), zstd.as_deref())?;
        Ok(Some((seq, op)))
    }

    /// Deletes every revision of the entities that fit some globs, and leaves a tombstone for one document.
    pub(super) fn erase(
        &self,
        entities: &[&str],
        tombstone: Document<'_>,
        origin: &str,
    ) -> Result<()> {
        for glob in entities {
            let sql = "DELETE FROM document WHERE journal = ? AND entity GLOB ?";
            self.execute(sql, [tombstone.journal, glob])?;
        }
        self.add_revision(tombstone, Op::Delete, origin, false, None)
            .map(drop)
    }

    /// Changes every revision of a document, which only forgetting may do.
    pub fn censor(&self, document: Document<'_>, censor: impl Fn(&mut Value)) -> Result<()> {
        let Document {
            journal,
            entity,
            scope,
        } = document;
        let mut censored = Vec::new();
        for revision in self
            .revisions(journal, Some(entity))?
            .iter()
            .filter(|it| it.scope == scope)
        {
            let Some(mut value) = self.document(document, Some(revision.seq))? else {
                continue;
            };
            let before = value.clone();
            censor(&mut value);
            // The deltas that follow a changed revision no longer fit it.
            if value != before || !censored.is_empty() {
                censored.push((revision.seq, pack_after(&[], value.to_string().as_bytes())?));
            }
        }
        for (seq, zstd) in censored {
            let sql = "UPDATE revision SET is_delta = 0, zstd = ? WHERE seq = ?
                       AND document = (SELECT pk FROM document WHERE journal = ? AND entity = ? AND scope = ?)";
            self.execute(sql, params![zstd, seq, journal, entity, scope])?;
        }
        Ok(())
    }

    fn add_revision(
        &self,
        Document {
            journal,
            entity,
            scope,
        }: Document<'_>,
        op: Op,
        origin: &str,
        is_delta: bool,
        zstd: Option<&[u8]>,
    ) -> Result<Seq> {
        self.together(|connection| {
            let sql = "INSERT INTO journal VALUES (?, 1) ON CONFLICT DO UPDATE SET head = head + 1 RETURNING head";
            let seq = connection.prepare_cached(sql)?.query_row([journal], |row| row.get(0))?;
            let sql = "INSERT OR IGNORE INTO document (journal, entity, scope) VALUES (?, ?, ?)";
            connection.prepare_cached(sql)?.execute([journal, entity, scope])?;
            let sql = "INSERT INTO revision
                       SELECT pk, ?, ?, ?, ?, ?, ? FROM document WHERE journal = ? AND entity = ? AND scope = ?";
            let now = Time::now().millis();
            let values = params![seq, op.name(), now, origin, is_delta, zstd, journal, entity, scope];
            connection.prepare_cached(sql)?.execute(values)?;
            Ok(seq)
        })
    }
}
