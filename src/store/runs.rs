//! Runs, and the summary of each.

use anyhow::Result;
use rusqlite::{Params, Row, params};

use super::{Store, Writer};
use crate::model::Time;

#[derive(Clone, Debug, PartialEq)]
pub struct RunRow {
    pub pk: i64,
    pub id: String,
    pub format: String,
    pub native_id: Option<String>,
    pub published: Option<String>,
}

/// A run's encoded summary, and what of it runs are filtered by.
#[derive(PartialEq)]
pub struct SummaryRow {
    pub agent: String,
    pub format: String,
    pub title: Option<String>,
    pub folder: Option<String>,
    pub is_deleted: bool,
    pub started_at: Option<Time>,
    pub updated_at: Option<Time>,
    pub summary: Vec<u8>,
    pub subtotals: Vec<u8>,
}

pub(super) fn run_row(row: &Row<'_>) -> rusqlite::Result<RunRow> {
    Ok(RunRow {
        pk: row.get(0)?,
        id: row.get(1)?,
        format: row.get(2)?,
        native_id: row.get(3)?,
        published: row.get(4)?,
    })
}

impl Store {
    pub fn runs(&self) -> Result<Vec<RunRow>> {
        self.rows("SELECT * FROM run ORDER BY pk", [], run_row)
    }

    pub fn run(&self, id: &str) -> Result<Option<RunRow>> {
        self.row("SELECT * FROM run WHERE id = ?", [id], run_row)
    }

    pub fn run_by_pk(&self, pk: i64) -> Result<Option<RunRow>> {
        self.row("SELECT * FROM run WHERE pk = ?", [pk], run_row)
    }

    /// In the order in which they were loaded.
    pub fn runs_with_native_id(&self, native_id: &str) -> Result<Vec<RunRow>> {
        self.rows(
            "SELECT * FROM run WHERE native_id = ? ORDER BY pk",
            [native_id],
            run_row,
        )
    }

    /// Runs whose id or native id starts so.
    pub fn runs_with_prefix(&self, prefix: &str) -> Result<Vec<RunRow>> {
        let sql = "SELECT * FROM run WHERE (id >= ?1 AND id < ?2) OR (native_id >= ?1 AND native_id < ?2)";
        self.rows(sql, [prefix, &format!("{prefix}{}", char::MAX)], run_row)
    }

    /// Runs whose summary is missing or out of date, as a load that was cut short leaves them, and if asked
    /// for, those whose manifest lags behind their summary.
    pub fn unsettled_runs(&self, with_manifests: bool) -> Result<Vec<RunRow>> {
        let sql = "SELECT run.* FROM run WHERE pk NOT IN (
                       SELECT run FROM run_summary INDEXED BY run_summary_by_state WHERE stale IN (0, ?))";
        self.rows(sql, [if with_manifests { 0 } else { 2 }], run_row)
    }

    pub fn summary(&self, run: i64) -> Result<Option<SummaryRow>> {
        self.row("SELECT * FROM run_summary WHERE run = ?", [run], |row| {
            Ok(SummaryRow {
                agent: row.get(3)?,
                format: row.get(4)?,
                title: row.get(5)?,
                folder: row.get(6)?,
                is_deleted: row.get(7)?,
                started_at: row.get(8)?,
                updated_at: row.get(9)?,
                summary: row.get(10)?,
                subtotals: row.get(11)?,
            })
        })
    }

    pub fn subtotals(&self, run: i64) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT subtotals FROM run_summary WHERE run = ?";
        self.row(sql, [run], |row| row.get(0))
    }

    pub fn summaries_in_other_formats(
        &self,
        native_id: &str,
        format: &str,
    ) -> Result<Vec<Vec<u8>>> {
        let sql = "SELECT summary FROM run JOIN run_summary ON run = pk WHERE native_id = ? AND run.format != ?";
        self.rows(sql, [native_id, format], |row| row.get(0))
    }

    /// A page of the runs that meet a condition, newest first, with their encoded summaries. The
    /// parameters are the condition's, `:offset` and `:limit`.
    pub fn summaries_where(
        &self,
        condition: &str,
        params: impl Params,
    ) -> Result<Vec<(i64, Vec<u8>)>> {
        let sql = format!(
            "SELECT run, summary FROM run_summary WHERE {condition}
             ORDER BY recency DESC, run DESC LIMIT :limit OFFSET :offset"
        );
        self.rows(&sql, params, |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn run_count(&self) -> Result<usize> {
        Ok(self
            .row("SELECT count(*) FROM run", [], |row| row.get(0))?
            .unwrap_or(0))
    }

    pub fn is_forgotten(&self, id: &str) -> Result<bool> {
        Ok(self
            .row("SELECT 1 FROM forgotten WHERE id = ?", [id], |_| Ok(()))?
            .is_some())
    }
}

impl Writer {
    pub fn add_run(&self, id: &str, format: &str, native_id: Option<&str>) -> Result<RunRow> {
        self.execute("DELETE FROM forgotten WHERE id = ?", [id])?;
        let pk = self.execute(
            "INSERT INTO run (id, format, native_id) VALUES (?, ?, ?)",
            params![id, format, native_id],
        )?;
        Ok(RunRow {
            pk,
            id: id.to_owned(),
            format: format.to_owned(),
            native_id: native_id.map(str::to_owned),
            published: None,
        })
    }

    pub fn set_format(&self, run: i64, format: &str) -> Result<()> {
        self.execute(
            "UPDATE run SET format = ? WHERE pk = ?",
            params![format, run],
        )
        .map(drop)
    }

    pub fn set_published(&self, run: i64, published: &str) -> Result<()> {
        self.mark_stale(run)?;
        self.execute(
            "UPDATE run SET published = ? WHERE pk = ?",
            params![published, run],
        )
        .map(drop)
    }

    pub fn mark_stale(&self, run: i64) -> Result<()> {
        self.execute("UPDATE run_summary SET stale = 1 WHERE run = ?", [run])
            .map(drop)
    }

    /// Without a `recency` of its own, a run is as recent as its files, or else as this moment.
    pub fn put_summary(
        &self,
        run: i64,
        recency: Option<i64>,
        row: &SummaryRow,
        owes_manifest: bool,
    ) -> Result<()> {
        let sql = "REPLACE INTO run_summary VALUES (?1, coalesce(?2,
                       (SELECT max(modified) / 1000000 FROM source JOIN file USING (path) WHERE run = ?1),
                       CAST(unixepoch('subsec') * 1000 AS INTEGER)), ?3 * 2, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let values = params![
            run,
            recency,
            owes_manifest,
            row.agent,
            row.format,
            row.title,
            row.folder,
            row.is_deleted,
            row.started_at,
            row.updated_at,
            row.summary,
            row.subtotals
        ];
        self.execute(sql, values).map(drop)
    }

    /// Empties the chunks' indexes, and lets files that were no trace be judged again.
    pub fn clear_chunk_indexes(&self) -> Result<()> {
        let sql = "DELETE FROM chunk_index; DELETE FROM chunk_filter; DELETE FROM file WHERE skipped IS NOT NULL";
        self.together(|connection| connection.execute_batch(sql))
    }
}
