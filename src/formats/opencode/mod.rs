//! opencode: sessions from its database, its older folder of JSON files or `opencode export`, and the events of `opencode run --format json`.

mod database;
mod session;
mod storage;
#[cfg(test)]
mod tests;
mod tool;
mod whole_message;

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::json;

use super::fields::{Fields, Sample};
use super::{Environment, Format, Identity, Items, Shape, Writing};
use crate::model::Scope;
use session::Session;

const DATABASE: &str = "opencode.db";

const SESSIONS: Format = Format {
    shape: Shape::Document(itemise),
    item_ids: &["id"],
    database: Some(database::offers),
    folder: Some(storage::LAYOUT),
    homes,
    ..Format::new::<Session>("opencode", "opencode", Writing::Native, identify)
};

pub const FORMATS: &[Format] = &[
    SESSIONS,
    Format::new::<Session>(
        "opencode-stream",
        "opencode",
        Writing::PerProcess,
        identify_stream,
    ),
];

fn homes(environment: &Environment<'_>) -> Vec<PathBuf> {
    let data = (environment.variable)("XDG_DATA_HOME");
    let folder = data
        .unwrap_or_else(|| environment.home.join(".local/share"))
        .join("opencode");
    // A relative name is taken from the data folder.
    if let Some(database) = (environment.variable)("OPENCODE_DB") {
        return vec![folder.join(database)];
    }
    let names = (environment.names_in)(&folder);
    // A build of another channel has a database of its own.
    let is_channel = |name: &&str| name.starts_with("opencode-") && name.ends_with(".db");
    let channels = names.iter().map(String::as_str).filter(is_channel);
    // The database took over the sessions in the older files.
    let older = (!names.iter().any(|name| name == DATABASE)).then_some("storage");
    let homes = [DATABASE].into_iter().chain(channels).chain(older);
    homes.map(|name| folder.join(name)).collect()
}

/// Of sessions, given each with its parent. A subagent belongs to its topmost ancestor's run.
fn identities<'a>(
    sessions: impl Iterator<Item = (&'a str, Option<&'a str>)> + Clone,
) -> Vec<Identity> {
    let parents: HashMap<&str, &str> = sessions
        .clone()
        .filter_map(|(id, parent)| Some((id, parent?)))
        .collect();
    let identity = |(id, _)| {
        let ancestors = std::iter::successors(parents.get(id), |&&parent| parents.get(parent));
        match ancestors.take(parents.len()).last() {
            Some(&root) => Identity {
                native_id: Some(root.to_owned()),
                scope: Scope::agent(id),
            },
            None => Identity::of(Some(id)),
        }
    };
    sessions.map(identity).collect()
}

/// An export, or the items of one.
fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    records.iter().find_map(|record| {
        if record.has("info") {
            session_identity(&record.get("info").fields())
        } else {
            session_identity(record)
        }
    })
}

fn session_identity(info: &Fields<'_>) -> Option<Identity> {
    let id = info
        .get("id")
        .text()
        .filter(|id| id.starts_with("ses_") && info.has("time"))?;
    Some(match info.get("parentID").string() {
        Some(parent) => Identity {
            native_id: Some(parent),
            scope: Scope::agent(&id),
        },
        None => Identity::of(Some(id)),
    })
}

fn identify_stream(records: &[Sample<'_>]) -> Option<Identity> {
    records.iter().find_map(|event| {
        let is_event = event.has("timestamp") && (event.has("part") || event.has("error"));
        Some(Identity::of(Some(
            event.get("sessionID").text().filter(|_| is_event)?,
        )))
    })
}

fn itemise(values: &[&str]) -> anyhow::Result<Option<Vec<Items>>> {
    let export = |value: &&str| {
        let export = Fields::of(value);
        let info = export.get("info");
        let identity = session_identity(&info.fields())?;
        let mut records = vec![info.source().to_owned()];
        for whole in export.get("messages").items() {
            let message = whole.fields();
            if !message.has("info") {
                records.push(whole.source().to_owned());
                continue;
            }
            let parts = message.get("parts").items();
            let parts = parts.into_iter().map(|part| part.source().to_owned());
            push_message(&mut records, message.get("info").source().to_owned(), parts);
        }
        Some(Items { identity, records })
    };
    let exports: Vec<Items> = values.iter().filter_map(export).collect();
    Ok((!exports.is_empty()).then_some(exports))
}

/// A message is an item, and so is each part. Its error, which ended it, becomes an item after them.
fn push_message(records: &mut Vec<String>, message: String, parts: impl Iterator<Item = String>) {
    let fields = Fields::of(&message);
    let (id, error) = (fields.get("id").json(), fields.get("error").json());
    let error = (!error.is_null())
        .then(|| json!({"type": "error", "error": error, "messageID": id}).to_string());
    records.push(message);
    records.extend(parts.chain(error));
}
