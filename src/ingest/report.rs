use std::collections::BTreeMap;

use serde::Serialize;

use crate::store::RunRow;

/// What a load did to a run. Of several, the last in this order is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Unchanged,
    /// No new records, but something else: a side file, its status, or that its source is gone.
    Updated,
    Grown,
    Rewritten,
    New,
}

#[derive(Debug, Default)]
pub struct Report {
    /// By run id.
    pub runs: BTreeMap<String, Change>,
    /// Among the records that were new.
    pub damaged: Vec<DamagedRecord>,
    /// How many new records there were of each type that no reader knows.
    pub unknown: BTreeMap<String, u64>,
    /// Files that were taken for a format, but gave hardly a step.
    pub misread: Vec<FileNote>,
    /// Stray files in folders.
    pub skipped: Vec<FileNote>,
    /// Files that should have loaded and did not.
    pub failed: Vec<FileNote>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct DamagedRecord {
    pub path: String,
    /// In a document, the item's number.
    pub line: u64,
    pub cause: String,
    /// Its facts were read in spite of the damage.
    pub recovered: bool,
    /// Not even its bytes could be read.
    #[serde(skip)]
    pub is_lost: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct FileNote {
    pub path: String,
    pub reason: String,
}

impl Report {
    pub fn count(&self, change: Change) -> usize {
        self.runs.values().filter(|&&other| other == change).count()
    }

    pub fn changed_anything(&self) -> bool {
        self.runs
            .values()
            .any(|&change| change != Change::Unchanged)
    }

    pub(super) fn note(&mut self, run: &RunRow, change: Change) {
        let noted = self.runs.entry(run.id.clone()).or_insert(change);
        *noted = change.max(*noted);
    }

    pub(super) fn fail(&mut self, path: &str, error: &anyhow::Error) {
        log::debug!("{path}: failed: {error:#}");
        self.failed.push(FileNote {
            path: path.to_owned(),
            reason: format!("{error:#}"),
        });
    }

    /// Adds what a later load of the same input did.
    pub fn absorb(&mut self, later: Self) {
        for (id, change) in later.runs {
            let noted = self.runs.entry(id).or_insert(change);
            *noted = change.max(*noted);
        }
        for (kind, count) in later.unknown {
            *self.unknown.entry(kind).or_default() += count;
        }
        self.damaged.extend(later.damaged);
        self.misread
            .retain(|note| later.misread.iter().all(|newer| newer.path != note.path));
        self.misread.extend(later.misread);
        self.skipped.extend(later.skipped);
        self.failed.extend(later.failed);
        self.failed.dedup();
    }

    /// Workers report in no fixed order.
    pub(super) fn sort(&mut self) {
        self.damaged.sort();
        self.misread.sort();
        self.misread.dedup_by(|a, b| a.path == b.path);
        self.skipped.sort();
        self.failed.sort();
        self.failed.dedup();
    }
}
