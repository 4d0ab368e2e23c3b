//! What a space holds, from its rows alone: no document is decoded here.

use std::collections::BTreeMap;

use anyhow::Result;
use rusqlite::params;
use serde::Serialize;

use super::scope::Scope;
use super::{Entity, LATEST, Seq, SpaceFile};

/// One row of `history`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    pub seq: Seq,
    pub commit_seq: Seq,
    pub op_index: i64,
    pub op: String,
    pub session: Option<String>,
    pub local_seq: Option<i64>,
    pub created_at: Option<String>,
}

/// An entity in one scope, as a branch sees it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Holding {
    pub id: String,
    pub scope: String,
    /// The rows of the nearest branch that has any.
    pub revisions: i64,
    pub last_seq: Seq,
    pub deleted: bool,
}

impl SpaceFile {
    /// The last commit of any branch; 0 for an empty space.
    pub fn head(&self) -> Result<Seq> {
        Ok(self
            .db
            .query_row(r#"SELECT coalesce(max(seq), 0) FROM "commit""#, [], |row| {
                row.get(0)
            })?)
    }

    pub fn branches(&self) -> Result<Vec<String>> {
        let mut query = self
            .db
            .prepare("SELECT name FROM branch UNION SELECT '' ORDER BY 1")?;
        Ok(query
            .query_map([], |row| row.get(0))?
            .collect::<Result<_, _>>()?)
    }

    /// The rows of this branch alone, oldest first.
    pub fn history(&self, entity: Entity<'_>) -> Result<Vec<Revision>> {
        let mut query = self.db.prepare_cached(
            r#"SELECT r.seq, r.commit_seq, r.op_index, r.op, c.session_id, c.local_seq, c.created_at
               FROM revision r LEFT JOIN "commit" c ON c.seq = r.commit_seq
               WHERE r.branch = ?1 AND r.id = ?2 AND r.scope_key = ?3 ORDER BY r.seq, r.op_index"#,
        )?;
        let rows = query.query_map([entity.branch, entity.id, entity.scope], |row| {
            Ok(Revision {
                seq: row.get(0)?,
                commit_seq: row.get(1)?,
                op_index: row.get(2)?,
                op: row.get(3)?,
                session: row.get(4)?,
                local_seq: row.get(5)?,
                created_at: row.get(6)?,
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Every entity in every scope, or one entity's scopes: by id, then kind of scope, then key.
    pub fn holdings(&self, branch: &str, id: Option<&str>) -> Result<Vec<Holding>> {
        let of_id = if id.is_some() {
            "id = ?3"
        } else {
            "?3 IS NULL"
        };
        let mut query = self.db.prepare_cached(&format!(
            "SELECT id, scope_key, count(*), max(seq), (
                 SELECT op = 'delete' FROM revision last
                 WHERE last.branch = ?1 AND last.id = r.id AND last.scope_key = r.scope_key AND last.seq <= ?2
                 ORDER BY last.seq DESC, last.op_index DESC LIMIT 1)
             FROM revision r WHERE branch = ?1 AND +seq <= ?2 AND {of_id} GROUP BY id, scope_key"
        ))?;
        let mut holdings = BTreeMap::new();
        for (branch, last) in self.lineage(branch, LATEST)? {
            let rows = query.query_map(params![branch, last, id], |row| {
                Ok(Holding {
                    id: row.get(0)?,
                    scope: row.get(1)?,
                    revisions: row.get(2)?,
                    last_seq: row.get(3)?,
                    deleted: row.get(4)?,
                })
            })?;
            for holding in rows {
                let holding = holding?;
                holdings
                    .entry((
                        holding.id.clone(),
                        Scope::of(&holding.scope).kind,
                        holding.scope.clone(),
                    ))
                    .or_insert(holding);
            }
        }
        Ok(holdings.into_values().collect())
    }

    /// Calls `visit` with the id and stored text of each row that contains `text`, until it returns false.
    pub(super) fn scan(
        &self,
        text: &str,
        visit: &mut dyn FnMut(&str, &[u8]) -> Result<bool>,
    ) -> Result<()> {
        let finder = memchr::memmem::Finder::new(text);
        let mut query = self.db.prepare("SELECT id, data FROM revision")?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            if let Ok(stored) = row.get_ref(1)?.as_bytes()
                && finder.find(stored).is_some()
                && !visit(row.get_ref(0)?.as_str()?, stored)?
            {
                break;
            }
        }
        Ok(())
    }
}
