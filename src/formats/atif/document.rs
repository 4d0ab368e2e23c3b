//! Takes trajectories apart into steps.

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use crate::formats::fields::Fields;
use crate::formats::provider::string;
use crate::formats::{Identity, Items};
use crate::model::Scope;

/// The key under which the first step carries the rest of its trajectory's fields.
pub const HEADER: &str = "trajectory";

pub fn identify(records: &[&str]) -> Option<Identity> {
    records.iter().find_map(|record| {
        let root = Fields::of(record);
        let versioned = root
            .get("schema_version")
            .text()
            .is_some_and(|version| version.starts_with("ATIF"));
        let shaped = || {
            let steps = root.get("steps").items();
            root.has("agent")
                && steps
                    .first()
                    .is_some_and(|step| step.fields().has("step_id"))
        };
        (versioned || shaped())
            .then(|| Identity::of(root.any(&["session_id", "trajectory_id"]).string()))
    })
}

pub fn steps(documents: &[&str]) -> Result<Option<Vec<Items>>> {
    let mut scopes = Vec::new();
    for document in documents
        .iter()
        .filter(|document| identify(&[document]).is_some())
    {
        let root: Value =
            serde_json::from_str(document).context("the trajectory cannot be read")?;
        let identity = Identity::of(string(&root, &["session_id", "trajectory_id"]));
        take_apart(root, identity, &mut scopes);
    }
    Ok(Some(scopes))
}

fn take_apart(root: Value, identity: Identity, scopes: &mut Vec<Items>) {
    let Value::Object(mut header) = root else {
        return;
    };
    let mut list = |key| match header.shift_remove(key) {
        Some(Value::Array(items)) => items,
        _ => Vec::new(),
    };
    let (mut steps, subagents) = (list("steps"), list("subagent_trajectories"));
    // These change with every save, so they must not be part of the first step.
    let closing = ["final_metrics", "continued_trajectory_ref"]
        .map(|key| (key.to_owned(), header.shift_remove(key).unwrap_or_default()));
    match steps.first_mut() {
        Some(Value::Object(step)) => drop(step.insert(HEADER.into(), header.into())),
        _ => steps.insert(0, json!({ HEADER: header })),
    }
    if closing.iter().any(|(_, value)| !value.is_null()) {
        steps.push(Map::from_iter(closing).into());
    }
    let native_id = identity.native_id.clone();
    scopes.push(Items {
        identity,
        records: steps.iter().map(Value::to_string).collect(),
    });
    for subagent in subagents {
        let unnamed = scopes.len().to_string();
        let scope = Scope::agent(string(&subagent, &["trajectory_id"]).unwrap_or(&unnamed));
        take_apart(
            subagent,
            Identity {
                native_id: native_id.clone(),
                scope,
            },
            scopes,
        );
    }
}
