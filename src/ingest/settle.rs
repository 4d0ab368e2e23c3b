//! Bringing a changed run's summary and manifest up to date.

use anyhow::Result;
use serde_json::{Value, json};

use super::matching::{length_of, pieces_of};
use super::{Change, Loader};
use crate::index::{self, Summary};
use crate::records::Archive;
use crate::store::{Document, RunRow};

/// The origin of the catalog's revisions that a load makes.
pub const ORIGIN: &str = "agentdbg load";

impl Loader<'_> {
    /// Summarises a run as it now stands, and gives its manifest a revision if that changed.
    pub fn settle(&self, run: &RunRow) -> Result<()> {
        let Some(row) = self
            .writer
            .run(&run.id)?
            .filter(|_| !self.options.records_only)
        else {
            return Ok(());
        };
        let archive = Archive::open(&self.writer, row)?.into();
        let settled = index::update(&self.writer, &archive)?;
        if !self.options.interim {
            let manifest = manifest(&archive, &settled.summary)?;
            self.writer.revise(
                Document::in_catalog(&format!("run:{}", run.id)),
                Some(&manifest),
                ORIGIN,
            )?;
        }
        settled.save(&self.writer, archive.row(), self.options.interim)
    }

    /// It holds no time, so that loads which do the same add no revision.
    pub(super) fn record_health(&self) -> Result<()> {
        let report = self.report();
        if self.options.interim || !report.changed_anything() {
            return Ok(());
        }
        let health = json!({
            "runs": self.writer.run_count()?,
            "lastLoad": {
                "new": report.count(Change::New),
                "grown": report.count(Change::Grown),
                "rewritten": report.count(Change::Rewritten),
                "updated": report.count(Change::Updated),
                "damagedRecords": report.damaged.len(),
                "skippedFiles": report.skipped.len(),
                "failedFiles": report.failed,
            },
        });
        self.writer
            .revise(Document::in_catalog("health"), Some(&health), ORIGIN)
            .map(drop)
    }
}

fn manifest(archive: &Archive, summary: &Summary) -> Result<Value> {
    let mut manifest = serde_json::to_value(summary)?;
    let sources = archive
        .lanes()
        .iter()
        .flat_map(|lane| &lane.sources)
        .map(|source| {
            let pieces = pieces_of(archive, source);
            json!({
                "scope": source.scope,
                "path": source.path,
                "records": pieces.iter().map(|piece| piece.records).sum::<u64>(),
                "bytes": length_of(&pieces),
            })
        });
    if let Some(fields) = manifest.as_object_mut() {
        fields.shift_remove("sameAs");
        fields.insert("sources".to_owned(), sources.collect());
        fields.insert("sideFiles".to_owned(), archive.side_files()?.len().into());
    }
    Ok(manifest)
}
