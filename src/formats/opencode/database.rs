//! Sessions from opencode's database, as the same items that an export gives. Only the tables `session`,
//! `message` and `part` are read: others hold credentials.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Row};
use serde_json::{Map, Value, json};

use super::{SESSIONS, push_message};
use crate::formats::{Format, Identity, Items};
use crate::model::{Json, Scope};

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
pub fn read(path: &Path) -> Result<Option<(&'static Format, Vec<Items>)>> {
    let mut connection = open(path).context("cannot open the database")?;
    // One transaction sees one moment of a database that is in use.
    let snapshot = connection.transaction()?;
    let known_columns: i64 = snapshot
        .query_row(
            "SELECT (SELECT count(*) FROM pragma_table_info('session') WHERE name = 'project_id')
                  + (SELECT count(*) FROM pragma_table_info('part') WHERE name IN ('message_id', 'data'))",
            [],
            |row| row.get(0),
        )
        .context("cannot read the database")?;
    if known_columns < 3 {
        return Ok(None);
    }
    let sessions = sessions(&snapshot).context("cannot read opencode's sessions")?;
    Ok(Some((&SESSIONS, sessions)))
}

fn open(path: &Path) -> Result<Connection> {
    let path = path.canonicalize()?;
    let mut log = path.clone().into_os_string();
    log.push("-wal");
    // Without a log nobody is writing, and a plain reader would leave one behind.
    let mode = if Path::new(&log).exists() {
        "mode=ro"
    } else {
        "immutable=1"
    };
    let name = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let connection = Connection::open_with_flags(format!("file:{name}?{mode}"), flags)?;
    connection.busy_timeout(Duration::from_secs(5))?;
    Ok(connection)
}

fn sessions(db: &Connection) -> rusqlite::Result<Vec<Items>> {
    let mut query = db.prepare("SELECT * FROM session ORDER BY time_created, id")?;
    let infos: Vec<Value> = query
        .query_map([], |row| Ok(session_info(row)))?
        .collect::<Result<_, _>>()?;
    let parents: HashMap<&str, &str> = (infos.iter())
        .filter_map(|info| Some((info["id"].as_str()?, info["parentID"].as_str()?)))
        .collect();
    let mut sessions = Vec::new();
    for info in &infos {
        let id = info["id"].as_str().unwrap_or_default();
        let ancestors = std::iter::successors(parents.get(id), |&&parent| parents.get(parent));
        let identity = match ancestors.take(parents.len()).last() {
            Some(&root) => Identity {
                native_id: Some(root.to_owned()),
                scope: Scope::agent(id),
            },
            None => Identity::of(Some(id)),
        };
        let mut records = vec![info.to_string()];
        let messages =
            "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id";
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
            push_message(
                &mut records,
                with_ids(&data, &json!({"id": message, "sessionID": id})),
                parts,
            );
        }
        sessions.push(Items { identity, records });
    }
    Ok(sessions)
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
