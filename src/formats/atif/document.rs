//! Takes trajectories apart into steps.

use anyhow::Result;
use serde_json::{Map, Value};

use crate::formats::fields::{Fields, Sample};
use crate::formats::{Identity, Items};
use crate::model::Scope;

/// The key under which the first step carries the rest of its trajectory's fields.
pub const HEADER: &str = "trajectory";

pub fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    records.iter().find_map(|root| {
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
        .filter(|document| identify(&[Sample::of(document)]).is_some())
    {
        let root = Fields::of(document);
        let id = ["session_id", "trajectory_id"].map(|key| root.get(key).string());
        let identity = Identity::of(id.into_iter().flatten().next());
        take_apart(&root, identity, &mut scopes);
    }
    Ok(Some(scopes))
}

fn take_apart(root: &Fields<'_>, identity: Identity, scopes: &mut Vec<Items>) {
    let mut header = root.parsed_without(&["steps", "subagent_trajectories"]);
    // These change with every save, so they must not be part of the first step.
    let closing = ["final_metrics", "continued_trajectory_ref"]
        .map(|key| (key.to_owned(), header.shift_remove(key).unwrap_or_default()));
    let has_closing = closing.iter().any(|(_, value)| !value.is_null());
    let closing = has_closing.then(|| Map::from_iter(closing).into());
    let mut steps = root.get("steps").values().peekable();
    let mut first = steps.next_if(Value::is_object).unwrap_or_default();
    first[HEADER] = header.into();
    let steps = std::iter::once(first).chain(steps).chain(closing);
    let native_id = identity.native_id.clone();
    scopes.push(Items {
        identity,
        records: steps.map(|step| step.to_string()).collect(),
    });
    let subagents = root.get("subagent_trajectories").items();
    for subagent in subagents.iter().filter(|it| it.source().starts_with('{')) {
        let subagent = subagent.fields();
        let id = subagent.get("trajectory_id").string();
        let identity = Identity {
            native_id: native_id.clone(),
            scope: Scope::agent(&id.unwrap_or_else(|| scopes.len().to_string())),
        };
        take_apart(&subagent, identity, scopes);
    }
}
