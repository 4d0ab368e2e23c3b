//! What is known of a run beside its records.

use serde::{Deserialize, Serialize};

use crate::model::{Grade, Status, Time};
use crate::store::RunRow;

/// How the stored run stands to its source.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum SyncState {
    #[default]
    Complete,
    /// Part of it is missing: a record still being written, or the parent of a subagent.
    Partial,
    /// Its provider did not show it in the last collection.
    Stale,
    /// Its provider no longer has it.
    Deleted,
    /// The file that it came from is gone.
    SourceGone,
}

impl SyncState {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// What a connector or a provider says of a run. It outranks what the records say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Published {
    /// The name of the configured source, or the connector's id for it.
    pub source: Option<String>,
    pub driver: Option<String>,
    pub title: Option<String>,
    pub cwd: Option<String>,
    pub git_branch: Option<String>,
    pub status: Option<Status>,
    pub sync: Option<SyncState>,
    pub started_at: Option<Time>,
    pub updated_at: Option<Time>,
    /// From `load --outcomes`.
    pub outcome: Option<Grade>,
}

impl Published {
    pub fn of(row: &RunRow) -> Self {
        row.published
            .as_deref()
            .and_then(|json| serde_json::from_str(json).ok())
            .unwrap_or_default()
    }
}
