use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum PlanStatus {
    Pending,
    InProgress,
    Completed,
    Cancelled,
}

impl PlanStatus {
    /// Reads the spellings that agents use; an unknown one is still pending.
    pub fn parse(text: &str) -> Self {
        match text {
            "in_progress" | "inProgress" | "in-progress" => Self::InProgress,
            "completed" | "complete" | "done" => Self::Completed,
            "cancelled" | "canceled" | "deleted" => Self::Cancelled,
            _ => Self::Pending,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PlanItem {
    pub text: String,
    pub status: PlanStatus,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PlanChange {
    Replace(Vec<PlanItem>),
    /// Adds the item with this id, or changes the fields given.
    Set {
        id: String,
        text: Option<String>,
        status: Option<PlanStatus>,
    },
}
