//! Diagnostic conversations, which live in their actor's own scope of the catalog.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::fabric::scope;
use crate::model::{Scope, Seq, Time, Usage};
use crate::store::{CATALOG, Document, Store, Writer};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Conversation {
    pub id: String,
    pub actor: String,
    pub run: String,
    /// The main agent's seq as of which the model sees the run.
    pub seq: Seq,
    /// The same for each subagent with a file of its own, which may grow by itself.
    pub subagent_seqs: Vec<(Scope, Seq)>,
    pub created_at: Time,
    pub usage: Option<Usage>,
    pub turns: Vec<Turn>,
}

/// A question's receipt.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    pub id: String,
    pub question: String,
    pub status: TurnStatus,
    pub answer: Option<String>,
    pub citations: Vec<Citation>,
    pub error: Option<String>,
    pub model: String,
    pub started_at: Time,
    pub completed_at: Option<Time>,
    pub usage: Option<Usage>,
    /// The turn's messages, tool calls and results included.
    pub transcript: Vec<Value>,
    /// The fields of reasoning that came with the answer over Chat Completions, which later turns send back.
    #[serde(default, skip_serializing_if = "serde_json::Map::is_empty")]
    pub reasoning: serde_json::Map<String, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TurnStatus {
    Running,
    Completed,
    Incomplete,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Citation {
    pub scope: String,
    pub seq: Seq,
    /// Whether the run has such a record. That it says what is claimed is not checked.
    pub exists: bool,
}

fn scope_of(actor: &str) -> String {
    format!("user:{}", scope::encode(actor))
}

impl Conversation {
    /// An actor's own, about one run or all, the last used last. A turn whose process is gone is incomplete.
    pub fn all(store: &Store, actor: &str, run: Option<&str>) -> Result<Vec<Self>> {
        let (scope, prefix) = (
            scope_of(actor),
            format!(
                "ask:{}",
                run.map(|run| format!("{run}:")).unwrap_or_default()
            ),
        );
        let mut entities = indexmap::IndexSet::new();
        for revision in store
            .revisions(CATALOG, None)?
            .into_iter()
            .filter(|it| it.scope == scope && it.entity.starts_with(&prefix))
        {
            entities.shift_remove(&revision.entity);
            entities.insert(revision.entity);
        }
        let mut all = Vec::new();
        for entity in &entities {
            // Asked first, since a turn that has just finished wrote its receipt before it let go.
            let is_running = store.is_leased(entity);
            let Some(document) = store.document(
                Document {
                    journal: CATALOG,
                    entity,
                    scope: &scope,
                },
                None,
            )?
            else {
                continue;
            };
            let mut conversation: Self = serde_json::from_value(document)?;
            for turn in conversation
                .turns
                .iter_mut()
                .filter(|turn| turn.status == TurnStatus::Running && !is_running)
            {
                (turn.status, turn.error) = (
                    TurnStatus::Incomplete,
                    Some("its process ended before the model had answered".to_owned()),
                );
            }
            all.push(conversation);
        }
        Ok(all)
    }

    /// The one among `all` whose id starts so.
    pub fn named(all: Vec<Self>, id: &str) -> Result<Self> {
        let mut fitting = all
            .into_iter()
            .filter(|conversation| !id.is_empty() && conversation.id.starts_with(id));
        match (fitting.next(), fitting.next()) {
            (Some(only), None) => Ok(only),
            (None, _) => {
                bail!("you have no conversation `{id}` here; `agentdbg ask --list` shows yours")
            }
            _ => bail!("`{id}` could be several conversations; give more of the id"),
        }
    }

    pub(super) fn entity(&self) -> String {
        format!("ask:{}:{}", self.run, self.id)
    }

    pub fn is_running(&self) -> bool {
        self.turns
            .iter()
            .any(|turn| turn.status == TurnStatus::Running)
    }

    pub(super) fn save(&self, writer: &Writer) -> Result<()> {
        self.revise(writer, Some(&json!(self)))
    }

    /// Writes a tombstone. Earlier revisions stay until the run is forgotten.
    pub fn delete(&self, writer: &Writer) -> Result<()> {
        self.revise(writer, None)
    }

    fn revise(&self, writer: &Writer, value: Option<&Value>) -> Result<()> {
        writer
            .revise(
                Document {
                    journal: CATALOG,
                    entity: &self.entity(),
                    scope: &scope_of(&self.actor),
                },
                value,
                "agentdbg ask",
            )
            .map(drop)
    }
}
