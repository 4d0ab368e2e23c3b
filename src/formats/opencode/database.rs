//! Sessions from opencode's database, as the same items that an export gives. Only the tables `session`,
//! `message` and `part` are read: others hold credentials.

use anyhow::{Context, Result};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row};
use serde_json::{Map, Value, json};

use super::{identities, push_message};
use crate::formats::Offer;
use crate::model::{Json, Key};

/// Each column of a session that is read, and its place in an export. Versions differ in which they have.
const SESSION_COLUMNS: &[(&str, &[&str])] = &[
    ("id", &["id"]),
    ("slug", &["slug"]),
    ("project_id", &["projectID"]),
    ("directory", &["directory"]),
    ("path", &["path"]),
    ("parent_id", &["parentID"]),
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
    if !has_columns(db, "session", &["project_id"])?
        || !has_columns(db, "part", &["message_id", "data"])?
    {
        return Ok(None);
    }
    sessions(db)
        .map(Some)
        .context("cannot read opencode's sessions")
}

fn has_columns(db: &Connection, table: &str, columns: &[&str]) -> rusqlite::Result<bool> {
    let mut query = db.prepare_cached("SELECT 1 FROM pragma_table_info(?) WHERE name = ?")?;
    columns.iter().try_fold(
        true,
        |all, column| Ok(all && query.exists([table, column])?),
    )
}

fn sessions(db: &Connection) -> Result<Vec<Offer<'_>>> {
    let mut query = db.prepare("SELECT * FROM session ORDER BY time_created, id")?;
    let infos: Vec<Value> = query
        .query_map([], |row| Ok(session_info(row)))?
        .collect::<Result<_, _>>()?;
    let lineage = infos
        .iter()
        .map(|info| (id_of(info), info["parentID"].as_str()));
    let identities = identities(lineage);
    let dated = ["session_id", "time_updated"];
    let is_dated = has_columns(db, "message", &dated)? && has_columns(db, "part", &dated)?;
    let offer = |(info, identity): (Value, _)| {
        let version = is_dated.then(|| version(db, &info)).transpose()?;
        Ok(Offer::items(identity, version, move || records(db, &info)))
    };
    infos.into_iter().zip(identities).map(offer).collect()
}

fn id_of(info: &Value) -> &str {
    info["id"].as_str().unwrap_or_default()
}

/// SQLite knows the length of a value without reading it.
fn version(db: &Connection, info: &Value) -> rusqlite::Result<Key> {
    ["message", "part"].iter().try_fold(Key::of(info.to_string()), |version, table| {
        let sql = format!(
            "SELECT concat_ws(' ', count(*), sum(time_updated), sum(octet_length(data))) FROM {table} WHERE session_id = ?"
        );
        let rows: String = db.prepare_cached(&sql)?.query_row([id_of(info)], |row| row.get(0))?;
        Ok(version.and(rows))
    })
}

fn records(db: &Connection, info: &Value) -> Result<Vec<String>> {
    let (id, mut records) = (id_of(info), vec![info.to_string()]);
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
        push_message(&mut records, message, parts);
    }
    Ok(records)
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
