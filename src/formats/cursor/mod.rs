//! Cursor's agent transcripts, which hold no results, and the conversations in its database.

mod bubble;
mod database;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::dialogue::{Dialogue, between};
use super::fields::Sample;
use super::{Environment, Facts, Format, Identity, Reader, Writing, provider};
use crate::model::{Fact, Key, Message, ModelCall, Part, Role};

pub const FORMATS: &[Format] = &[Format {
    item_ids: &["bubbleId", "composerId"],
    database: Some(database::offers),
    homes,
    ..Format::new::<Cursor>("cursor", "cursor", Writing::Native, identify)
}];

fn homes(environment: &Environment<'_>) -> Vec<PathBuf> {
    let projects = environment.home.join(".cursor/projects");
    let names = (environment.names_in)(&projects).into_iter();
    let transcripts = names.map(|name| projects.join(name).join("agent-transcripts"));
    let databases = environment.app_folders("Cursor/User/globalStorage/state.vscdb");
    transcripts.chain(databases).collect()
}

fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let is_row = |row: &Sample<'_>| {
        let message = row.get("message").fields();
        row.has("role") && !row.has("type") && message.has("content") && !message.has("role")
    };
    records.iter().any(is_row).then(Identity::default)
}

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    dialogue: Dialogue,
    bubbles: bubble::Bubbles,
}

impl Reader for Cursor {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let row: Value = serde_json::from_str(record)?;
        match row["role"].as_str() {
            Some(role) => self.transcribed(role, &row["message"]["content"], out),
            None if row.get("bubbleId").is_some() => self.bubbles.read(&row, out),
            None if row.get("composerId").is_some() => bubble::header(&row, out),
            None => out.unknown(row["type"].as_str().unwrap_or("record").to_owned()),
        }
        Ok(())
    }
}

impl Cursor {
    fn transcribed(&mut self, role: &str, content: &Value, out: &mut Facts) {
        out.kind(role.to_owned());
        let mut parts = provider::parts(content);
        if role == "assistant" {
            out.push(Fact::ModelCall(ModelCall::new(Key::of(
                out.seq.to_le_bytes(),
            ))));
            return self
                .dialogue
                .message(Message::new(Role::Assistant, parts), None, out);
        }
        for part in &mut parts {
            if let Part::Text { text } = part
                && let Some(typed) = between(text, "user_query")
            {
                *text = typed.trim().to_owned();
            }
        }
        self.dialogue
            .message(Message::new(Role::User, parts), None, out);
    }
}
