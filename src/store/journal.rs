//! Journals: named JSON documents with revisions.

use anyhow::{Context, Result};
use rusqlite::params;
use serde::Serialize;
use serde_json::Value;

use super::{Store, Writer};
use crate::model::{Seq, Time};

/// The journal about the store itself.
pub const CATALOG: &str = "catalog";

/// A read applies at most this many patches.
const PATCHES_PER_SNAPSHOT: usize = 16;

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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Op {
    Set,
    Patch,
    Delete,
}

impl Op {
    pub fn name(self) -> &'static str {
        match self {
            Self::Set => "set",
            Self::Patch => "patch",
            Self::Delete => "delete",
        }
    }

    fn parse(name: &str) -> Self {
        match name {
            "set" => Self::Set,
            "patch" => Self::Patch,
            _ => Self::Delete,
        }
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
        let sql = "SELECT journal, count(DISTINCT entity), max(seq), max(created_at) FROM revision GROUP BY journal";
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
        let sql = "SELECT coalesce(max(seq), 0) FROM revision WHERE journal = ?";
        Ok(self.row(sql, [journal], |row| row.get(0))?.unwrap_or(0))
    }

    /// The revisions of one entity or of all, in every scope, oldest first.
    pub fn revisions(&self, journal: &str, entity: Option<&str>) -> Result<Vec<Revision>> {
        let sql = "SELECT seq, entity, scope, op, created_at, origin FROM revision
                   WHERE journal = ? AND entity BETWEEN ? AND ? ORDER BY +seq";
        let last = char::MAX.to_string();
        self.rows(
            sql,
            [journal, entity.unwrap_or(""), entity.unwrap_or(&last)],
            |row| {
                Ok(Revision {
                    seq: row.get(0)?,
                    entity: row.get(1)?,
                    scope: row.get(2)?,
                    op: Op::parse(row.get_ref(3)?.as_str()?),
                    created_at: Time::from_millis(row.get(4)?),
                    origin: row.get(5)?,
                })
            },
        )
    }

    /// The document as of `seq`, or of now; `None` if it is absent or deleted.
    pub fn document(&self, document: Document<'_>, seq: Option<Seq>) -> Result<Option<Value>> {
        Ok(self.replay(document, seq)?.0)
    }

    /// As [`Self::document`], with the seq of the revision that left it so.
    pub fn revised_document(
        &self,
        document: Document<'_>,
        seq: Option<Seq>,
    ) -> Result<Option<(Seq, Value)>> {
        let (value, seqs) = self.replay(document, seq)?;
        Ok(seqs.last().copied().zip(value))
    }

    /// The document, and the revisions that it took to get it.
    fn replay(
        &self,
        document: Document<'_>,
        seq: Option<Seq>,
    ) -> Result<(Option<Value>, Vec<Seq>)> {
        let sql =
            "SELECT seq, op = 'patch' AND snapshot IS NULL, coalesce(snapshot, data) FROM revision
                   WHERE journal = ?1 AND entity = ?2 AND scope = ?3 AND seq <= ?4 AND seq >= (
                       SELECT seq FROM revision INDEXED BY revision_by_entity
                       WHERE journal = ?1 AND entity = ?2 AND scope = ?3 AND seq <= ?4
                       AND (op != 'patch' OR snapshot IS NOT NULL) ORDER BY seq DESC LIMIT 1)
                   ORDER BY seq";
        let seq = seq
            .and_then(|seq| i64::try_from(seq).ok())
            .unwrap_or(i64::MAX);
        let rows: Vec<(Seq, bool, Option<String>)> = self.rows(
            sql,
            params![document.journal, document.entity, document.scope, seq],
            |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)),
        )?;
        let mut value = None;
        for (seq, is_patch, data) in &rows {
            apply(&mut value, *is_patch, data.as_deref()).with_context(|| {
                format!(
                    "revision {seq} of {} in {} cannot be read",
                    document.entity, document.journal
                )
            })?;
        }
        Ok((value, rows.into_iter().map(|(seq, ..)| seq).collect()))
    }
}

fn apply(value: &mut Option<Value>, is_patch: bool, data: Option<&str>) -> Result<()> {
    match (value.as_mut(), data) {
        (Some(value), Some(patch)) if is_patch => {
            json_patch::patch_unsafe(value, &serde_json::from_str::<json_patch::Patch>(patch)?)?
        }
        _ => *value = data.map(serde_json::from_str).transpose()?,
    }
    Ok(())
}

impl Writer {
    /// Commits the next revision, a tombstone for `None`. Unchanged content adds none.
    pub fn revise(
        &self,
        document: Document<'_>,
        new: Option<&Value>,
        origin: &str,
    ) -> Result<Option<(Seq, Op)>> {
        let (old, replayed) = self.replay(document, None)?;
        if old.as_ref() == new {
            return Ok(None);
        }
        let whole = new.map(Value::to_string);
        let (op, data, snapshot) = match old
            .zip(new)
            .and_then(|(old, new)| faithful_patch(old, new, whole.as_deref()))
        {
            Some(patch) => (
                Op::Patch,
                Some(patch),
                whole.filter(|_| replayed.len() > PATCHES_PER_SNAPSHOT),
            ),
            None if new.is_some() => (Op::Set, whole, None),
            None => (Op::Delete, None, None),
        };
        let sql =
            "INSERT INTO revision SELECT ?1, coalesce(max(seq), 0) + 1, ?2, ?3, ?4, ?5, ?6, ?7, ?8
                   FROM revision WHERE journal = ?1 RETURNING seq";
        let Document {
            journal,
            entity,
            scope,
        } = document;
        let values = params![
            journal,
            entity,
            scope,
            op.name(),
            Time::now().millis(),
            origin,
            data,
            snapshot
        ];
        let seq = self.together(|connection| {
            connection
                .prepare_cached(sql)?
                .query_row(values, |row| row.get(0))
        })?;
        Ok(Some((seq, op)))
    }
}

/// A patch from `old` to `new`, if reading it back gives `new` to the letter: a patch cannot order keys.
fn faithful_patch(old: Value, new: &Value, whole: Option<&str>) -> Option<String> {
    let patch = serde_json::to_string(&json_patch::diff(&old, new)).ok()?;
    let mut patched = Some(old);
    apply(&mut patched, true, Some(&patch)).ok()?;
    (patched.as_ref().map(Value::to_string).as_deref() == whole).then_some(patch)
}
