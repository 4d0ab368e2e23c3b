//! A journal of the store as a space.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Address, Holding, Reading, Revision, SHARED};
use crate::model::Seq;
use crate::store::{Document, Op, Store};

pub struct Journal {
    pub store: Store,
    pub name: String,
}

impl Journal {
    pub(super) fn head(&self) -> Result<Seq> {
        self.store.journal_head(&self.name)
    }

    pub(super) fn holdings(&self, entity: Option<&str>) -> Result<Vec<Holding>> {
        let mut holdings = BTreeMap::new();
        for row in self.store.revisions(&self.name, entity)? {
            let key = (row.entity.clone(), row.scope != SHARED, row.scope.clone());
            let held = holdings.entry(key).or_insert(Holding {
                id: row.entity,
                scope: row.scope,
                revisions: 0,
                last_seq: 0,
                deleted: false,
            });
            held.revisions += 1;
            (held.last_seq, held.deleted) = (row.seq, row.op == Op::Delete);
        }
        Ok(holdings.into_values().collect())
    }

    /// Each row's summary is what wrote it.
    pub fn history(&self, address: &Address) -> Result<Vec<Revision>> {
        let rows = self
            .store
            .revisions(&self.name, Some(&address.entity))?
            .into_iter();
        let own = rows.filter(|row| row.scope == address.scope);
        Ok(own
            .map(|row| Revision::new(row.seq, row.op.name(), row.created_at, row.origin))
            .collect())
    }

    pub(super) fn read(&self, address: &Address, seq: Option<Seq>) -> Result<Option<Reading>> {
        let document = Document {
            journal: &self.name,
            entity: &address.entity,
            scope: &address.scope,
        };
        Ok(self
            .store
            .revised_document(document, seq)?
            .map(|(seq, value)| Reading { seq, value }))
    }
}
