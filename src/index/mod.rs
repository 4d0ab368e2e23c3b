//! What is kept of each run so that a question across runs needs no fold: its summary, and rows of its
//! usage, findings, setbacks and touched files.

mod filter;
mod findings;
pub mod ledger;
mod setbacks;
mod subtotals;
mod summary;
mod touches;

use std::sync::Arc;

use anyhow::Result;

pub use self::filter::{Filter, Listed};
use self::findings::FindingRow;
use self::ledger::Ledger;
pub use self::setbacks::{Setback, SetbackKind};
pub use self::subtotals::Subtotals;
pub use self::summary::Summary;
pub use self::touches::{TouchRow, changes_named};
use crate::model::Time;
use crate::records::Archive;
pub use crate::records::{Published, SyncState};
use crate::run::Run;
use crate::store::rows::IndexRow;
use crate::store::{RunRow, Store, SummaryRow, Writer};

/// Of what is made from a run's marks: the fold, the findings, the summary and the rows. A store with
/// another has those made again, and keeps its chunks' indexes.
pub const RUN_INDEX_VERSION: &str = "1";

struct Indexes {
    summary: Summary,
    ledger: Ledger,
    findings: Vec<FindingRow>,
    setbacks: Vec<Setback>,
    touches: Vec<TouchRow>,
}

impl Indexes {
    fn of(archive: &Arc<Archive>) -> Result<Self> {
        let run = Run::of(Arc::clone(archive))?;
        let (ledger, findings) = (Ledger::of(&run), crate::findings::of(&run)?);
        Ok(Self {
            summary: Summary::with(&run, &ledger, &findings),
            ledger,
            findings: findings.iter().map(FindingRow::from).collect(),
            setbacks: Setback::of(&run),
            touches: TouchRow::of(&run),
        })
    }
}

/// A run's rows are up to date, and only this is left to be saved.
pub struct Settled {
    pub summary: Summary,
    row: SummaryRow,
}

impl Settled {
    /// This goes last, since it is what marks a run as settled.
    pub fn save(&self, writer: &Writer, run: &RunRow, owes_manifest: bool) -> Result<()> {
        // What a provider gives no time for is not news, however lately it was fetched.
        let time = self.row.updated_at.or(self.row.started_at);
        let recency = (time.map(Time::millis)).or(run.published.as_ref().map(|_| 0));
        writer.put_summary(run.pk, recency, &self.row, owes_manifest)
    }
}

/// Brings a run's rows up to date.
pub fn update(writer: &Writer, archive: &Arc<Archive>) -> Result<Settled> {
    let (run, made) = (archive.row().pk, Indexes::of(archive)?);
    writer.put_index_rows(run, &made.ledger.entries)?;
    writer.put_index_rows(run, &made.findings)?;
    writer.put_index_rows(run, &made.setbacks)?;
    writer.put_index_rows(run, &made.touches)?;
    Ok(Settled {
        row: made.summary.to_row(&made.ledger)?,
        summary: made.summary,
    })
}

/// Whether a run's stored summary and rows are what its marks give.
pub fn agree(archive: &Arc<Archive>) -> Result<bool> {
    fn holds<R: IndexRow>(store: &Store, run: i64, rows: &[R]) -> bool {
        store
            .index_rows::<R>(run)
            .is_ok_and(|stored| stored == rows)
    }
    let (store, run, made) = (archive.store(), archive.row().pk, Indexes::of(archive)?);
    Ok(
        store.summary(run)? == Some(made.summary.to_row(&made.ledger)?)
            && holds(store, run, &made.ledger.entries)
            && holds(store, run, &made.findings)
            && holds(store, run, &made.setbacks)
            && holds(store, run, &made.touches),
    )
}
