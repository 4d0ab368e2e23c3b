//! How our own store is doing.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use crate::index::SyncState;
use crate::model::{Seq, Time};
use crate::space::stored;
use crate::store::{CATALOG, Document, Store};

const ACTIVITY: usize = 200;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StoreStatus {
    pub size_bytes: u64,
    pub runs: usize,
    pub damaged_records: u64,
    /// Of the last load that changed anything.
    pub last_load: Value,
    pub sources: Vec<SourceRow>,
    /// The last collection through each configured source.
    pub collections: Vec<Value>,
    /// The latest revisions of the catalog, oldest first.
    pub activity: Vec<Activity>,
}

/// The runs of one format.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceRow {
    pub format: String,
    pub runs: usize,
    /// How many of them have each `sync` but `complete`.
    pub incomplete: BTreeMap<&'static str, usize>,
    pub damaged_records: u64,
    pub unknown_records: u64,
    pub updated_at: Option<Time>,
}

#[derive(Debug, Serialize)]
pub struct Activity {
    pub seq: Seq,
    pub at: Option<Time>,
    pub entity: String,
    pub message: String,
}

impl StoreStatus {
    /// What comes from the catalog is as of `seq`; the counts are always those of now.
    pub fn of(store: &Store, seq: Option<Seq>) -> Result<Self> {
        let mut sources: BTreeMap<String, SourceRow> = BTreeMap::new();
        for listed in stored::newest_first(store) {
            let run = listed?.summary;
            let row = sources
                .entry(run.format)
                .or_insert_with_key(|format| SourceRow {
                    format: format.clone(),
                    ..SourceRow::default()
                });
            row.runs += 1;
            if run.sync != SyncState::Complete {
                *row.incomplete.entry(run.sync.name()).or_default() += 1;
            }
            row.damaged_records += run.damaged_records;
            row.unknown_records += run.unknown_records;
            row.updated_at = row.updated_at.max(run.updated_at);
        }
        let mut revisions = store.revisions(CATALOG, None)?;
        revisions.retain(|revision| {
            revision.scope == "space" && seq.is_none_or(|seq| revision.seq <= seq)
        });
        let collected: std::collections::BTreeSet<&str> = revisions
            .iter()
            .map(|revision| &*revision.entity)
            .filter(|entity| entity.starts_with("source:"))
            .collect();
        let read = |entity| store.document(Document::in_catalog(entity), seq);
        let collections = collected
            .into_iter()
            .filter_map(|entity| read(entity).transpose())
            .collect::<Result<_>>()?;
        let loaded = revisions
            .iter()
            .rfind(|revision| revision.origin == crate::ingest::ORIGIN);
        let last_load = match read("health")?.map(|mut health| health["lastLoad"].take()) {
            Some(Value::Object(mut fields)) => {
                fields.shift_insert(
                    0,
                    "at".to_owned(),
                    json!(loaded.and_then(|it| it.created_at)),
                );
                Value::Object(fields)
            }
            _ => Value::Null,
        };
        let latest = revisions[revisions.len().saturating_sub(ACTIVITY)..].iter();
        Ok(Self {
            size_bytes: store.size()?,
            runs: sources.values().map(|row| row.runs).sum(),
            damaged_records: sources.values().map(|row| row.damaged_records).sum(),
            last_load,
            sources: sources.into_values().collect(),
            collections,
            activity: latest
                .map(|it| Activity {
                    seq: it.seq,
                    at: it.created_at,
                    entity: it.entity.clone(),
                    message: it.origin.clone(),
                })
                .collect(),
        })
    }
}
