//! Sessions from opencode's database, as the same items that an export gives. Only the tables of sessions,
//! messages and parts are read: others hold credentials.
//!
//! Version 2 has tables of its own, into which it copies what version 1 left. A session that is in both
//! keeps its first items, and gains the messages that are new.

use anyhow::{Context, Result};
use indexmap::IndexMap;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row};
use serde_json::{Map, Value, json};

use super::{identities, push_message};
use crate::formats::Offer;
use crate::model::{Json, Key};
use crate::sqlite::has_columns;

/// Each column of a session that is read, and its place in an export. Versions differ in which they have.
const SESSION_COLUMNS: &[(&str, &[&str])] = &[
    ("id", &["id"]),
    ("slug", &["slug"]),
    ("project_id", &["projectID"]),
    ("directory", &["directory"]),
    ("path", &["path"]),
    ("parent_id", &["parentID"]),
    ("fork_session_id", &["fork", "sessionID"]),
    ("title", &["title"]),
    ("agent", &["agent"]),
    ("model", &["model"]),
    ("version", &["version"]),
    ("summary_additions", &["summary", "additions"]),
    ("summary_deletions", &["summary", "deletions"]),
    ("summary_files", &["summary", "files"]),
    ("cost", &["cost"]),
    ("tokens_input", &["tokens", "input"]),
    ("tokens_output", &["tokens", "output"]),
    ("tokens_reasoning", &["tokens", "reasoning"]),
    ("tokens_cache_read", &["tokens", "cache", "read"]),
    ("tokens_cache_write", &["tokens", "cache", "write"]),
    ("revert", &["revert"]),
    ("permission", &["permission"]),
    ("time_created", &["time", "created"]),
    ("time_updated", &["time", "updated"]),
    ("time_archived", &["time", "archived"]),
];
const JSON_COLUMNS: &[&str] = &["model", "revert", "permission"];

/// `None` if the database is not opencode's.
pub fn offers(db: &Connection) -> Result<Option<Vec<Offer<'_>>>> {
    let layout = Layout {
        first: has_columns(db, "session", &["project_id"])?
            && has_columns(db, "part", &["message_id", "data"])?,
        second: has_columns(db, "session_v2", &["project_id"])?
            && has_columns(db, "session_message", &["type", "seq", "data"])?,
    };
    let sessions = (layout.first || layout.second).then(|| sessions(db, layout));
    sessions
        .transpose()
        .context("cannot read opencode's sessions")
}

/// Which versions' tables there are.
#[derive(Clone, Copy)]
struct Layout {
    first: bool,
    second: bool,
}

impl Layout {
    fn tables(self, first: &[&'static str], second: &'static str) -> Vec<&'static str> {
        let first = first.iter().copied().filter(|_| self.first);
        first.chain(self.second.then_some(second)).collect()
    }
}

fn sessions(db: &Connection, layout: Layout) -> Result<Vec<Offer<'_>>> {
    let mut infos = IndexMap::new();
    for table in layout.tables(&["session"], "session_v2") {
        let mut query = db.prepare(&format!("SELECT * FROM {table} ORDER BY time_created, id"))?;
        for info in query.query_map([], |row| Ok(session_info(row)))? {
            let info = info?;
            infos.insert(id_of(&info).to_owned(), info);
        }
    }
    let infos = Vec::from_iter(infos.into_values());
    let lineage = infos
        .iter()
        .map(|info| (id_of(info), info["parentID"].as_str()));
    let identities = identities(lineage);
    let tables = layout.tables(&["message", "part"], "session_message");
    let mut is_dated = true;
    for table in &tables {
        is_dated &= has_columns(db, table, &["session_id", "time_updated"])?;
    }
    let offer = |(info, identity): (Value, _)| {
        let version = is_dated.then(|| version(db, &tables, &info)).transpose()?;
        Ok(Offer::items(identity, version, move || {
            records(db, layout, &info)
        }))
    };
    infos.into_iter().zip(identities).map(offer).collect()
}

fn id_of(info: &Value) -> &str {
    info["id"].as_str().unwrap_or_default()
}

/// SQLite knows the length of a value without reading it.
fn version(db: &Connection, tables: &[&str], info: &Value) -> rusqlite::Result<Key> {
    tables.iter().try_fold(Key::of(info.to_string()), |version, table| {
        let sql = format!(
            "SELECT concat_ws(' ', count(*), sum(time_updated), sum(octet_length(data))) FROM {table} WHERE session_id = ?"
        );
        let rows: String = db.prepare_cached(&sql)?.query_row([id_of(info)], |row| row.get(0))?;
        Ok(version.and(rows))
    })
}

fn records(db: &Connection, layout: Layout, info: &Value) -> Result<Vec<String>> {
    let (id, mut records) = (id_of(info), vec![info.to_string()]);
    let mut unless_migrated = "";
    if layout.first {
        push_messages(db, id, &mut records)?;
        unless_migrated = "AND id NOT IN (SELECT id FROM message WHERE session_id = ?1)";
    }
    if layout.second {
        let query = format!(
            "SELECT json_object('id', id, 'type', type), data FROM session_message
             WHERE session_id = ?1 {unless_migrated} ORDER BY seq"
        );
        let whole =
            |(ids, data): (String, String)| with_ids(&data, &Json::from_text(&ids).to_value());
        records.extend(rows(db, &query, id)?.into_iter().map(whole));
    }
    Ok(records)
}

fn push_messages(db: &Connection, id: &str, records: &mut Vec<String>) -> Result<()> {
    let messages = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id";
    for (message, data) in rows(db, messages, id)? {
        let parts = rows(
            db,
            "SELECT id, data FROM part WHERE message_id = ? ORDER BY id",
            &message,
        )?;
        let parts = parts.iter().map(|(part, data)| {
            with_ids(
                data,
                &json!({"id": part, "sessionID": id, "messageID": message}),
            )
        });
        let message = with_ids(&data, &json!({"id": message, "sessionID": id}));
        push_message(records, message, parts);
    }
    Ok(())
}

fn session_info(row: &Row<'_>) -> Value {
    let mut info = Value::Object(Map::new());
    for &(column, place) in SESSION_COLUMNS {
        let value = match row.get_ref(column) {
            Ok(ValueRef::Integer(number)) => json!(number),
            Ok(ValueRef::Real(number)) => Json::from_text(&number.to_string()).to_value(),
            Ok(value @ ValueRef::Text(_)) if JSON_COLUMNS.contains(&column) => {
                Json::from_text(&text(value)).to_value()
            }
            Ok(value @ ValueRef::Text(_)) => json!(text(value)),
            _ => continue,
        };
        *place.iter().fold(&mut info, |object, key| &mut object[key]) = value;
    }
    info
}

fn rows(db: &Connection, query: &str, owner: &str) -> rusqlite::Result<Vec<(String, String)>> {
    db.prepare_cached(query)?
        .query_map([owner], |row| {
            Ok((text(row.get_ref(0)?), text(row.get_ref(1)?)))
        })?
        .collect()
}

fn text(value: ValueRef<'_>) -> String {
    String::from_utf8_lossy(value.as_bytes().unwrap_or_default()).into_owned()
}

/// A row's JSON on one line, with the ids from its columns. Damaged JSON stays damaged, to be reported.
fn with_ids(data: &str, ids: &Value) -> String {
    let data = data.trim().replace(['\n', '\r'], " ");
    match data.strip_suffix('}') {
        Some(fields) => format!("{fields},{}", ids.to_string().trim_start_matches('{')),
        None => data,
    }
}
