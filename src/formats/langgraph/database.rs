//! A thread's checkpoints in the order of their ids, which is that of time, each followed by its writes.

use anyhow::Result;
use rusqlite::{Connection, Row};
use serde_json::{Value, json};

use super::serialised::to_json;
use crate::formats::{Identity, Offer};
use crate::model::{Key, Scope};
use crate::sqlite::has_columns;

pub fn offers(db: &Connection) -> Result<Option<Vec<Offer<'_>>>> {
    let place = ["thread_id", "checkpoint_ns", "checkpoint_id"];
    if !has_columns(db, "checkpoints", &place)? || !has_columns(db, "writes", &place)? {
        return Ok(None);
    }
    let mut query = db.prepare(
        "SELECT CAST(thread_id AS TEXT), checkpoint_ns, concat_ws(' ', count(*), max(checkpoint_id), (
            SELECT count(*) FROM writes WHERE thread_id = own.thread_id AND checkpoint_ns = own.checkpoint_ns
        )) FROM checkpoints own GROUP BY thread_id, checkpoint_ns",
    )?;
    let offer = |(thread, namespace, counts): (String, String, String)| {
        let identity = Identity {
            native_id: Some(thread.clone()),
            scope: if namespace.is_empty() {
                Scope::MAIN
            } else {
                Scope::agent(&namespace)
            },
        };
        Offer::items(identity, Some(Key::of(counts)), move || {
            records(db, &thread, &namespace)
        })
    };
    let offers = query.query_map([], |row| row.try_into().map(offer))?;
    Ok(Some(offers.collect::<Result<_, _>>()?))
}

fn records(db: &Connection, thread: &str, namespace: &str) -> Result<Vec<String>> {
    let mut checkpoints = db.prepare_cached(
        "SELECT checkpoint_id, parent_checkpoint_id, type, checkpoint, metadata FROM checkpoints
        WHERE thread_id = ? AND checkpoint_ns = ? ORDER BY checkpoint_id",
    )?;
    let mut writes = db.prepare_cached(
        "SELECT concat_ws(' ', checkpoint_id, task_id, idx), channel, type, value FROM writes
        WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ? ORDER BY rowid",
    )?;
    let (mut rows, mut records) = (checkpoints.query([thread, namespace])?, Vec::new());
    while let Some(row) = rows.next()? {
        let (id, parent, kind): (String, Option<String>, Option<String>) = row.try_into()?;
        let (checkpoint, metadata) = (column(row, 3, kind.as_deref())?, column(row, 4, None)?);
        records.push(json!({"item": id, "parent": parent, "type": kind, "metadata": metadata, "checkpoint": checkpoint}).to_string());
        let mut own = writes.query([thread, namespace, &id])?;
        while let Some(row) = own.next()? {
            let (id, channel, kind): (String, String, Option<String>) = row.try_into()?;
            let value = column(row, 3, kind.as_deref())?;
            records.push(
                json!({"item": id, "channel": channel, "type": kind, "value": value}).to_string(),
            );
        }
    }
    Ok(records)
}

fn column(row: &Row<'_>, index: usize, kind: Option<&str>) -> Result<Value> {
    let bytes = row.get_ref(index)?.as_bytes_or_null()?;
    Ok(to_json(kind.unwrap_or("json"), bytes.unwrap_or_default()))
}
