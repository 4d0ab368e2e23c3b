//! opencode: sessions from its database or from `opencode export`, and the events of `opencode run --format json`.

pub mod database;
mod session;
#[cfg(test)]
mod tests;
mod tool;

use std::path::PathBuf;

use serde_json::json;

use super::fields::{Fields, Raw};
use super::{Environment, Format, Identity, Items, Shape, Writing};
use crate::model::Scope;
use session::Session;

const SESSIONS: Format = Format {
    shape: Shape::Document(itemise),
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
    vec![folder.join((environment.variable)("OPENCODE_DB").unwrap_or_else(|| "opencode.db".into()))]
}

/// An export, or the items of one.
fn identify(records: &[&str]) -> Option<Identity> {
    records.iter().find_map(|record| {
        let record = Fields::of(record);
        if record.has("info") {
            session_identity(&record.get("info").fields())
        } else {
            session_identity(&record)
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

fn identify_stream(records: &[&str]) -> Option<Identity> {
    records.iter().find_map(|record| {
        let event = Fields::of(record);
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
        for message in export.get("messages").items().into_iter().map(Raw::fields) {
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
