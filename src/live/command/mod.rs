//! Commands to an agent, and their receipts, as the catalog keeps them.

mod dispatch;

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::dispatch::dispatch;
use crate::model::{Seq, Time};
use crate::store::{Document, Store, Writer};

const COMMANDS: &str = "commands";
const RECEIPTS: &str = "receipts";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Command {
    pub id: String,
    pub created_at: Time,
    pub source_id: String,
    pub native_session_id: String,
    pub run: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    pub payload: Value,
    pub requested_by: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Prompt,
    Cancel,
    Rename,
    SetMode,
    SetConfigOption,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    pub command_id: String,
    pub source_id: String,
    pub native_session_id: String,
    pub status: Status,
    pub claimed_at: Time,
    pub updated_at: Time,
    pub completed_at: Option<Time>,
    pub provider_operation_id: Option<String>,
    pub error: Option<Failure>,
    pub result: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    InFlight,
    Succeeded,
    Failed,
    Unsupported,
    /// The provider may or may not have acted. It is never tried again.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub code: String,
    pub message: String,
    /// Whether the same command under a new id may work, without doing anything twice.
    pub retryable: bool,
}

impl Command {
    /// The limits are those of Common Fabric's connector, in UTF-16 units.
    pub fn validate(&self) -> Result<()> {
        let payload = match self.kind {
            Kind::Prompt => Some(("text", 131_072)),
            Kind::Cancel => None,
            Kind::Rename => Some(("title", 512)),
            Kind::SetMode => Some(("mode", 128)),
            Kind::SetConfigOption => Some(("key", 256)),
        };
        let ids = [
            ("id", &self.id, 256),
            ("source's name", &self.source_id, 256),
            ("session's id", &self.native_session_id, 1024),
        ];
        for (name, id, _) in ids {
            ensure!(
                !id.contains(|c: char| c.is_ascii_control()),
                "the {name} holds a control character"
            );
        }
        let fields = ids
            .map(|(name, id, limit)| (name, id.as_str(), limit))
            .into_iter();
        for (name, text, limit) in
            fields.chain(payload.map(|(name, limit)| (name, self.field(name), limit)))
        {
            ensure!(!text.trim().is_empty(), "the {name} is blank");
            ensure!(
                text.encode_utf16().count() <= limit,
                "the {name} is longer than {limit} characters"
            );
        }
        Ok(())
    }

    /// A text in the payload.
    pub fn field(&self, name: &str) -> &str {
        self.payload[name].as_str().unwrap_or_default()
    }

    fn has_target_of(&self, other: &Self) -> bool {
        (&self.source_id, &self.native_session_id) == (&other.source_id, &other.native_session_id)
    }
}

fn lease_name(id: &str) -> String {
    format!("command {id}")
}

fn read<T: DeserializeOwned>(store: &Store, entity: &str, seq: Option<Seq>) -> Result<Vec<T>> {
    let list = store.document(Document::in_catalog(entity), seq)?;
    Ok(list
        .map(serde_json::from_value)
        .transpose()?
        .unwrap_or_default())
}

fn write(writer: &Writer, entity: &str, list: &[impl Serialize], origin: &str) -> Result<()> {
    writer
        .revise(Document::in_catalog(entity), Some(&json!(list)), origin)
        .map(drop)
}

/// Oldest first.
pub fn commands(store: &Store, seq: Option<Seq>) -> Result<Vec<Command>> {
    read(store, COMMANDS, seq)
}

/// As of now, one that is in flight though its process is gone is unknown.
pub fn receipts(store: &Store, seq: Option<Seq>) -> Result<Vec<Receipt>> {
    let is_orphan = |receipt: &Receipt| {
        seq.is_none()
            && receipt.status == Status::InFlight
            && !store.is_leased(&lease_name(&receipt.command_id))
    };
    let orphans = Vec::from_iter(
        read(store, RECEIPTS, seq)?
            .into_iter()
            .filter(is_orphan)
            .map(|receipt| receipt.command_id),
    );
    // Read again, since a process that has just finished wrote its outcome before it let go.
    let mut receipts: Vec<Receipt> = read(store, RECEIPTS, seq)?;
    for receipt in receipts
        .iter_mut()
        .filter(|it| it.status == Status::InFlight && orphans.contains(&it.command_id))
    {
        receipt.status = Status::Unknown;
        receipt.error = Some(Failure {
            code: "sender-gone".into(),
            message: "the process that sent it ended before it had an outcome".into(),
            retryable: false,
        });
    }
    Ok(receipts)
}

/// Erases what was said to a run and what it answered. The ids stay, so that none is run twice.
pub fn forget_payloads(writer: &Writer, run: &str) -> Result<()> {
    let ids = Vec::from_iter(
        commands(writer, None)?
            .into_iter()
            .filter(|command| command.run == run)
            .map(|command| Value::from(command.id)),
    );
    for (entity, id, keys) in [
        (COMMANDS, "id", &["payload"][..]),
        (RECEIPTS, "commandId", &["result", "error"]),
    ]
    .into_iter()
    .filter(|_| !ids.is_empty())
    {
        writer.censor(Document::in_catalog(entity), |list| {
            for item in list
                .as_array_mut()
                .into_iter()
                .flatten()
                .filter(|item| ids.contains(&item[id]))
            {
                keys.iter().for_each(|key| item[*key] = Value::Null);
            }
        })?;
    }
    Ok(())
}
