//! Conversations from the table `cursorDiskKV`. The other table, `ItemTable`, holds the login and is not read.

use anyhow::{Context, Result};
use rusqlite::{Connection, OptionalExtension};
use serde_json::{Map, Value};

use crate::formats::provider::elements;
use crate::formats::{Identity, Offer};
use crate::model::Key;
use crate::sqlite::has_columns;

/// All that is kept of a conversation's own row. The rest is the editor's state, and encryption keys.
const HEADER: &[&str] = &["composerId", "name", "createdAt", "modelConfig"];

pub fn offers(db: &Connection) -> Result<Option<Vec<Offer<'_>>>> {
    if !has_columns(db, "cursorDiskKV", &["key", "value"])? {
        return Ok(None);
    }
    // A range of keys, unlike LIKE, uses the index.
    let mut query = db.prepare(
        "SELECT substr(key, 14), (
            SELECT concat_ws(' ', count(*), sum(octet_length(value)), octet_length(own.value)) FROM cursorDiskKV
            WHERE key > 'bubbleId:' || substr(own.key, 14) || ':' AND key < 'bubbleId:' || substr(own.key, 14) || ';'
        ), CAST(value AS TEXT) LIKE '%\"bubbleId\"%'
        FROM cursorDiskKV own WHERE key > 'composerData:' AND key < 'composerData;' AND value IS NOT NULL",
    )?;
    let rows = query.query_map([], |row| <(String, String, bool)>::try_from(row))?;
    let mut offers = Vec::new();
    for row in rows {
        let (id, sizes, has_bubbles) = row?;
        if has_bubbles {
            let identity = Identity::of(Some(&id));
            offers.push(Offer::items(identity, Some(Key::of(sizes)), move || {
                records(db, &id)
            }));
        }
    }
    Ok(Some(offers))
}

fn text(db: &Connection, key: &str) -> Result<Option<String>> {
    let mut query =
        db.prepare_cached("SELECT CAST(value AS TEXT) FROM cursorDiskKV WHERE key = ?")?;
    Ok(query
        .query_row([key], |row| row.get(0))
        .optional()?
        .flatten())
}

fn records(db: &Connection, id: &str) -> Result<Vec<String>> {
    let key = format!("composerData:{id}");
    let composer: Value = serde_json::from_str(&text(db, &key)?.unwrap_or_default())
        .with_context(|| format!("the row {key} is no JSON"))?;
    let header = HEADER
        .iter()
        .map(|&key| (key.to_owned(), composer[key].clone()));
    let mut records = vec![Value::from_iter(header).to_string()];
    // Early versions hold the bubbles themselves.
    let inline = elements(&composer["conversation"]).iter();
    records.extend(inline.map(|bubble| record(bubble.clone(), &composer)));
    for listed in elements(&composer["fullConversationHeadersOnly"]) {
        let bubble = listed["bubbleId"].as_str().unwrap_or_default();
        records.push(match text(db, &format!("bubbleId:{id}:{bubble}"))? {
            Some(text) => match serde_json::from_str(&text) {
                Ok(bubble) => record(bubble, &composer),
                Err(_) => text.replace(['\r', '\n'], " "),
            },
            None => listed.to_string(),
        });
    }
    Ok(records)
}

/// A bubble, with the files as they were before the edits that it led to.
fn record(mut bubble: Value, composer: &Value) -> String {
    let originals = composer["originalFileStates"]
        .as_object()
        .into_iter()
        .flatten();
    let own = originals.filter(|(_, state)| state["firstEditBubbleId"] == bubble["bubbleId"]);
    let own = Map::from_iter(own.map(|(uri, state)| (uri.clone(), state.clone())));
    if let Some(fields) = bubble.as_object_mut().filter(|_| !own.is_empty()) {
        fields.insert("originalFileStates".to_owned(), own.into());
    }
    remove_keys(&mut bubble);
    bubble.to_string()
}

fn remove_keys(value: &mut Value) {
    const KEY: &str = "ncryptionKey";
    match value {
        Value::Object(fields) => {
            fields.retain(|name, _| !name.ends_with(KEY));
            fields.values_mut().for_each(remove_keys);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_keys),
        // A call's parameters and result are JSON in a string.
        Value::String(text) if text.contains(KEY) => {
            if let Ok(mut inner @ Value::Object(_)) = serde_json::from_str(text) {
                remove_keys(&mut inner);
                *text = inner.to_string();
            }
        }
        _ => {}
    }
}
