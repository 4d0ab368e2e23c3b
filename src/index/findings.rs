//! A run's findings, without their words.

use rusqlite::ToSql;

use crate::findings::{Code, Finding, Severity};
use crate::model::{Scope, Seq};
use crate::store::rows::{ByName, Columns, IndexRow};

#[derive(PartialEq)]
pub struct FindingRow {
    code: Code,
    severity: Severity,
    count: usize,
    scope: Scope,
    seq: Seq,
}

impl From<&Finding> for FindingRow {
    fn from(finding: &Finding) -> Self {
        Self {
            code: finding.code,
            severity: finding.severity,
            count: finding.count,
            scope: finding.scope.clone(),
            seq: finding.seq,
        }
    }
}

impl IndexRow for FindingRow {
    const TABLE: &str = "finding";

    fn read(columns: &mut Columns<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            code: columns.take::<ByName<_>>()?.0,
            severity: columns.take::<ByName<_>>()?.0,
            count: columns.take()?,
            scope: columns.take()?,
            seq: columns.take()?,
        })
    }

    fn write<T>(&self, put: impl FnOnce(&[&dyn ToSql]) -> T) -> T {
        put(&[
            &ByName(self.code),
            &ByName(self.severity),
            &self.count,
            &self.scope,
            &self.seq,
        ])
    }
}
