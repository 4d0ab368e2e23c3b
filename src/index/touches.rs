//! Which files a run touched, and when it changed them.

use anyhow::Result;
use rusqlite::ToSql;

use crate::model::{Scope, Seq, Time};
use crate::run::{Effect, Run};
use crate::store::Store;
use crate::store::rows::{ByName, Columns, IndexRow};

#[derive(Clone, Debug, PartialEq)]
pub struct TouchRow {
    /// As the run names it.
    pub path: String,
    pub effect: Effect,
    pub scope: Scope,
    /// Of the record that shows it.
    pub seq: Seq,
    pub time: Option<Time>,
}

impl TouchRow {
    /// Each change, and each agent's first touch of a file, in order of time.
    pub(super) fn of(run: &Run) -> Vec<Self> {
        let mut rows = Vec::new();
        for thread in run.threads() {
            for (path, touches) in &thread.files {
                let touches = touches.iter().enumerate();
                for (_, touch) in touches.filter(|(nth, it)| *nth == 0 || it.effect != Effect::Read)
                {
                    let position = thread.position(touch.spot.seq);
                    let row = Self {
                        path: path.clone(),
                        effect: touch.effect,
                        scope: thread.scope.clone(),
                        seq: touch.spot.seq,
                        time: position.time(),
                    };
                    rows.push((position, row));
                }
            }
        }
        rows.sort_by_key(|(position, _)| *position);
        rows.into_iter().map(|(_, row)| row).collect()
    }
}

/// Every change, in any run, to a file whose path ends in this name. Each comes with its run's key.
pub fn changes_named(store: &Store, name: &str) -> Result<Vec<(i64, TouchRow)>> {
    store.index_rows_where("name = ? AND effect != 'read'", [name])
}

impl IndexRow for TouchRow {
    const TABLE: &str = "touch";

    fn read(columns: &mut Columns<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            path: columns.take()?,
            effect: columns.take::<ByName<_>>()?.0,
            scope: columns.take()?,
            seq: columns.take()?,
            time: columns.take()?,
        })
    }

    fn write<T>(&self, put: impl FnOnce(&[&dyn ToSql]) -> T) -> T {
        let name = self.path.rsplit('/').next();
        put(&[
            &self.path,
            &ByName(self.effect),
            &self.scope,
            &self.seq,
            &self.time,
            &name,
        ])
    }
}
