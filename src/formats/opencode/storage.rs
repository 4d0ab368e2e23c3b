//! Sessions from before the database: a JSON file for each session, message and part.

use anyhow::Result;
use serde_json::{Map, Value};

use super::{identities, push_message};
use crate::formats::fields::Fields;
use crate::formats::{Folder, FolderLayout, Offer};
use crate::model::Key;

pub const LAYOUT: FolderLayout = FolderLayout { fits, offers };

fn fits(storage: Folder<'_>) -> bool {
    let has = |folder, start| {
        let mut files = storage.folder(folder).files();
        files.any(|path| id(path).is_some_and(|id| id.starts_with(start)))
    };
    has("session", "ses_") && has("message", "msg_")
}

/// Every file is named after its id.
fn id(path: &str) -> Option<&str> {
    path.rsplit('/').next()?.strip_suffix(".json")
}

fn offers(storage: Folder<'_>) -> Result<Vec<Offer<'_>>> {
    let folder = storage.folder("session");
    let mut sessions = Vec::new();
    for (path, id) in folder.files().filter_map(|path| Some((path, id(path)?))) {
        let info = folder.item(path)?;
        sessions.push((id, Fields::of(&info).get("parentID").string(), info));
    }
    // Their ids count down, and a parent must come before its subagents.
    sessions.sort_by_cached_key(|(.., info)| {
        let time = Fields::of(info).get("time").fields();
        time.get("created").integer()
    });
    let identities = identities(
        sessions
            .iter()
            .map(|(id, parent, _)| (*id, parent.as_deref())),
    );
    let offer = |((id, _, info), identity)| {
        let session = Session {
            messages: storage.folder("message").folder(id),
            parts: storage.folder("part"),
            info,
        };
        Offer::items(identity, Some(session.version()), || session.records())
    };
    Ok(sessions.into_iter().zip(identities).map(offer).collect())
}

struct Session<'a> {
    info: String,
    messages: Folder<'a>,
    /// Of all sessions, in a folder for each message.
    parts: Folder<'a>,
}

impl<'a> Session<'a> {
    /// Each message's file and its parts. Ids rise with time.
    fn messages(&self) -> impl Iterator<Item = (&'a str, Folder<'a>)> {
        let files = self.messages.files();
        files.filter_map(|path| Some((path, self.parts.folder(id(path)?))))
    }

    fn version(&self) -> Key {
        let folders = self.messages().map(|(_, parts)| parts);
        folders
            .chain([self.messages])
            .fold(Key::of(&self.info), |all, folder| {
                all.and(folder.version().bits().to_le_bytes())
            })
    }

    fn records(self) -> Result<Vec<String>> {
        let mut records = vec![self.info.clone()];
        for (message, parts) in self.messages() {
            let files = parts.files().filter(|path| id(path).is_some());
            let parts: Vec<String> = files.map(|path| item(parts, path)).collect::<Result<_>>()?;
            push_message(
                &mut records,
                item(self.messages, message)?,
                parts.into_iter(),
            );
        }
        Ok(records)
    }
}

/// With its ids last, as the database and an export have them, so that a migrated session is known again.
fn item(folder: Folder<'_>, path: &str) -> Result<String> {
    let text = folder.item(path)?;
    let Ok(mut fields) = serde_json::from_str::<Map<_, _>>(&text) else {
        return Ok(text);
    };
    for key in ["id", "sessionID", "messageID"] {
        if let Some((key, id)) = fields.shift_remove_entry(key) {
            fields.insert(key, id);
        }
    }
    Ok(Value::Object(fields).to_string())
}
