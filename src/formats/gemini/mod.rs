//! Gemini CLI: its chat files, and the events of `--output-format stream-json`.

mod chat;
pub mod outcome;
mod stream;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use super::fields::{Fields, Raw, Sample};
use super::{Companions, Environment, Format, Identity, Items, Shape, Writing};
use crate::model::Scope;

pub const FORMATS: &[Format] = &[
    Format {
        shape: Shape::LogOrDocument(itemise),
        item_ids: &["id", "sessionId"],
        homes,
        companions: Some(companions),
        ..Format::new::<chat::Chat>("gemini", "gemini", Writing::Native, identify)
    },
    Format::new::<stream::Stream>(
        "gemini-stream",
        "gemini",
        Writing::PerProcess,
        stream::identify,
    ),
];

fn homes(environment: &Environment<'_>) -> Vec<PathBuf> {
    let home = (environment.variable)("GEMINI_CLI_HOME");
    let home = home.as_deref().unwrap_or(environment.home);
    // The second is used inside its macOS sandbox.
    vec![home.join(".gemini/tmp"), home.join(".cache/.gemini/tmp")]
}

/// Subagents' logs lie in a folder named after their parent.
fn companions(log: &Path, identity: &Identity) -> Companions {
    Companions {
        folder: identity.folder_name().map(|id| log.with_file_name(id)),
        ..Companions::default()
    }
}

fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let mut found = None;
    for record in records.iter() {
        if let Some(identity) = header(record) {
            return Some(identity);
        }
        let is_reply = record.get("type").source() == r#""gemini""# && record.has("id");
        if let Some(id) = record.get("$set").fields().get("sessionId").string() {
            found = Some(Identity::of(Some(id)));
        } else if is_reply || record.get("$set").fields().has("lastUpdated") {
            found.get_or_insert_default();
        }
    }
    found
}

/// A subagent's header does not name its parent.
fn header(record: &Fields<'_>) -> Option<Identity> {
    let id = record
        .get("sessionId")
        .text()
        .filter(|_| record.has("projectHash"))?;
    Some(match record.get("kind").text().as_deref() {
        Some("subagent") => Identity {
            native_id: None,
            scope: Scope::agent(&id),
        },
        _ => Identity::of(Some(id)),
    })
}

/// The older layout is one document: its header, and then each message, as the newer one logs them.
fn itemise(values: &[&str]) -> anyhow::Result<Option<Vec<Items>>> {
    let chat = |value: &&str| {
        let document = Fields::of(value);
        let identity = header(&document).filter(|_| document.has("messages"))?;
        let rest: indexmap::IndexMap<&str, _> = (document.iter())
            .filter(|(key, _)| *key != "messages")
            .map(|(key, value)| (key, value.0))
            .collect();
        let messages = document.get("messages").items();
        let records = std::iter::once(serde_json::to_string(&rest).ok()?)
            .chain(messages.into_iter().map(Raw::source).map(str::to_owned))
            .collect();
        Some(Items { identity, records })
    };
    Ok(values.iter().map(chat).collect())
}
