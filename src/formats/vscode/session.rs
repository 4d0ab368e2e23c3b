//! Takes a session apart: each request into its prompt, the model's rounds and its result.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::formats::fields::Sample;
use crate::formats::provider::{elements, integer, string};
use crate::formats::{Identity, Items};

pub fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let first = records.first()?;
    let session = match first.get("kind").count() {
        Some(0) => &first.get("v").fields(),
        _ => &**first,
    };
    let is_session = session.has("requests")
        && ["responderUsername", "initialLocation"]
            .iter()
            .any(|key| session.has(key));
    is_session.then(|| Identity::of(session.get("sessionId").string()))
}

pub fn itemise(values: &[&str]) -> Result<Option<Vec<Items>>> {
    let mut sessions = Vec::new();
    for (number, value) in (1..).zip(values) {
        let mut value: Value = serde_json::from_str(value)?;
        match (value["kind"].as_u64(), sessions.last_mut()) {
            (None, _) => sessions.push(value),
            (Some(0), None) => sessions.push(value["v"].take()),
            (Some(_), Some(session)) => apply(session, value)
                .with_context(|| format!("its change {number} does not fit"))?,
            (Some(_), None) => anyhow::bail!("it does not start with a snapshot"),
        }
    }
    Ok(Some(sessions.iter().map(items).collect()))
}

/// One line of the log: a snapshot, or a value set, items added or a key deleted at the path `k`.
fn apply(session: &mut Value, mut change: Value) -> Option<()> {
    let value = change["v"].take();
    let place = elements(&change["k"])
        .iter()
        .try_fold(session, |place, key| match key {
            Value::String(key) if place.is_object() || place.is_null() => Some(&mut place[key]),
            index => place.get_mut(usize::try_from(index.as_u64()?).ok()?),
        })?;
    if change["kind"] != 2 {
        *place = value;
        return Some(());
    }
    let mut items = if let Value::Array(items) = place.take() {
        items
    } else {
        Vec::new()
    };
    items.truncate(
        change["i"]
            .as_u64()
            .and_then(|kept| kept.try_into().ok())
            .unwrap_or(usize::MAX),
    );
    items.extend_from_slice(elements(&value));
    *place = items.into();
    Some(())
}

fn items(session: &Value) -> Items {
    let requests = elements(&session["requests"]);
    let mut records = Vec::new();
    for (number, request) in (1..).zip(requests) {
        let id = request["requestId"]
            .as_str()
            .map_or_else(|| number.to_string(), str::to_owned);
        records.push(
            json!({"type": "request", "item": id, "timestamp": request["timestamp"],
            "modelId": request["modelId"], "message": request["message"]})
            .to_string(),
        );
        // While a turn goes on, its calls stand under other ids than they will have.
        if number < requests.len() || !request["result"].is_null() || request["isCanceled"] == true
        {
            records.extend(response(&id, request).iter().map(Value::to_string));
        }
    }
    if let Some(title) = session["customTitle"].as_str() {
        records.push(json!({"type": "title", "item": "title", "customTitle": title}).to_string());
    }
    // An export leaves out the session's id.
    let id = session["sessionId"]
        .as_str()
        .or_else(|| requests.first()?["requestId"].as_str());
    Items {
        identity: Identity::of(id),
        records,
    }
}

fn response(id: &str, request: &Value) -> Vec<Value> {
    let (parts, result) = (elements(&request["response"]), &request["result"]);
    let mut commands = Vec::from_iter(parts.iter().filter_map(terminal));
    let mut records = Vec::new();
    for (number, round) in (1..).zip(elements(&result["metadata"]["toolCallRounds"])) {
        let calls = elements(&round["toolCalls"]).iter().map(|call| {
            let arguments: Value = serde_json::from_str(call["arguments"].as_str().unwrap_or_default()).unwrap_or_default();
            let shown = commands.iter().position(|(command, _)| arguments["command"] == *command);
            json!({"id": call["id"], "name": call["name"], "arguments": call["arguments"],
                "result": result["metadata"]["toolCallResults"][call["id"].as_str().unwrap_or_default()],
                "exitCode": shown.and_then(|index| commands.remove(index).1)})
        });
        records.push(json!({"type": "round", "item": format!("{id}/{number}"), "timestamp": round["timestamp"],
            "thinking": round["thinking"], "response": round["response"], "toolCalls": Vec::from_iter(calls)}));
    }
    if records.is_empty() {
        records
            .push(json!({"type": "response", "item": format!("{id}/response"), "response": parts}));
    }
    records.push(json!({"type": "result", "item": format!("{id}/result"), "isCanceled": request["isCanceled"],
        "errorDetails": result["errorDetails"], "usage": result["usage"],
        "baseUri": parts.iter().find_map(|part| part.get("baseUri"))}));
    records
}

/// The command that a part of a response shows, and its exit code.
pub fn terminal(part: &Value) -> Option<(&str, Option<i64>)> {
    let shown = &part["toolSpecificData"];
    let command = string(&shown["commandLine"], &["original"]).or(shown["command"].as_str())?;
    Some((command, integer(&shown["terminalCommandState"]["exitCode"])))
}
