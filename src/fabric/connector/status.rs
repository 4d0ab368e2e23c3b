//! How a connector was doing at one seq.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::{Roots, command};
use crate::fabric::links::{Reach, Resolver};
use crate::fabric::value::Value;
use crate::fabric::{Entity, Selection, Seq, SpaceFile};

/// The connector's own documents with their links resolved. What it had not published is null or empty.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub owner_did: Option<String>,
    /// `service`, `status`, `startedAt` and `updatedAt`.
    pub host: Json,
    pub command_processing: Json,
    pub sync: Json,
    /// As health has them, else as the index does.
    pub sources: Vec<Json>,
    pub indexes: Vec<Index>,
    pub commands: Vec<Command>,
    pub receipts: Vec<Json>,
    pub activity: Vec<Json>,
    pub cells: Roots,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Index {
    pub bucket: Json,
    pub generation: Json,
    pub generated_at: Json,
    pub total_session_count: Json,
    pub older_session_count: Json,
    /// How many rows it has with each `syncStatus`.
    pub rows: BTreeMap<String, usize>,
}

/// An item of a command queue.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Command {
    pub queue: String,
    /// Whether the item is a command at all. One that is not stays in the queue and gets no receipt.
    pub valid: bool,
    /// The status of its receipt, if the latest receipts include one.
    pub status: Json,
    pub command: Json,
}

struct Documents(Resolver);

impl Documents {
    fn value(&mut self, id: Option<&String>, path: &[&str]) -> Result<Value> {
        let Some(id) = id else {
            return Ok(Value::Undefined);
        };
        let path = path.iter().map(|&segment| segment.into()).collect();
        Ok(self
            .0
            .resolve(Entity::shared(id), &Selection::Path(path))?
            .value
            .unwrap_or_default())
    }

    fn json(&mut self, id: Option<&String>, key: &str) -> Result<Json> {
        Ok(self.value(id, &[key])?.to_json())
    }

    fn list(&mut self, id: Option<&String>, key: &str) -> Result<Vec<Json>> {
        Ok(self
            .value(id, &[key])?
            .children()
            .map(Value::to_json)
            .collect())
    }

    /// Reads one field of each row, and none of the transcripts that the rows link to.
    fn index(&mut self, id: Option<&String>, rows: usize) -> Result<Index> {
        let mut counts = BTreeMap::new();
        for row in 0..rows {
            let sync = self.value(id, &["sessions", &row.to_string(), "syncStatus"])?;
            *counts
                .entry(sync.as_str().unwrap_or("unknown").to_owned())
                .or_default() += 1;
        }
        Ok(Index {
            bucket: self.json(id, "bucket")?,
            generation: self.json(id, "generation")?,
            generated_at: self.json(id, "generatedAt")?,
            total_session_count: self.json(id, "totalSessionCount")?,
            older_session_count: self.json(id, "olderSessionCount")?,
            rows: counts,
        })
    }
}

impl Roots {
    pub fn status(self, file: &Rc<SpaceFile>, seq: Seq) -> Result<Status> {
        let mut documents = Documents(Resolver::new(Reach::new(file, "", seq)));
        let health = self.health.as_ref();
        let mut sources = documents.list(health, "sources")?;
        if sources.is_empty() {
            sources = documents.list(self.all_index.as_ref(), "sources")?;
        }
        let mut indexes = Vec::new();
        for id in self.recent_index.iter().chain(&self.all_index) {
            if let Some(index) = file
                .state(Entity::shared(id), seq)?
                .and_then(|state| state.into_value())
            {
                indexes.push(
                    documents.index(
                        Some(id),
                        index
                            .get("sessions")
                            .into_iter()
                            .flat_map(Value::children)
                            .count(),
                    )?,
                );
            }
        }
        let receipts = documents.list(self.receipts.as_ref(), "receipts")?;
        let mut commands = Vec::new();
        for (number, queue) in self.commands.iter().enumerate() {
            let items = documents.value(Some(queue), &[])?;
            commands.extend(
                items
                    .children()
                    .map(|item| queued(queue, number == 0, item, &receipts)),
            );
        }
        Ok(Status {
            owner_did: self.owner.clone(),
            host: json!({
                "service": documents.json(health, "service")?,
                "status": documents.json(health, "status")?,
                "startedAt": documents.json(health, "startedAt")?,
                "updatedAt": documents.json(health, "updatedAt")?,
            }),
            command_processing: documents.json(health, "commandProcessing")?,
            sync: documents.json(health, "sync")?,
            sources,
            indexes,
            commands,
            receipts,
            activity: documents.list(health, "activity")?,
            cells: self,
        })
    }
}

/// Ids are unique only within a queue. A receipt for another producer's queue names that producer, but
/// the queue does not, so it is taken only when no other producer has one with that id.
fn queued(queue: &str, is_main: bool, item: &Value, receipts: &[Json]) -> Command {
    let required = ["id", "sourceId", "nativeSessionId", "type", "createdAt"];
    let parsed = command(item);
    let valid = parsed.as_ref().filter(|command| {
        required
            .iter()
            .all(|key| command.str(key).is_some_and(|text| !text.trim().is_empty()))
    });
    let id = valid.and_then(|command| command.str("id")).map(str::trim);
    let mut own = receipts.iter().filter(|receipt| {
        id.is_some()
            && receipt["commandId"].as_str() == id
            && receipt["producer"].is_null() == is_main
    });
    let status = own
        .next()
        .filter(|_| own.next().is_none())
        .map(|receipt| receipt["status"].clone());
    Command {
        queue: queue.into(),
        valid: valid.is_some(),
        status: status.unwrap_or_default(),
        command: parsed.as_ref().unwrap_or(item).to_json(),
    }
}
