//! LangGraph's SQLite checkpoints. Each holds the graph's whole state, in which a message is new only once.

mod database;
mod serialised;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::dialogue::Dialogue;
use super::provider::{self, elements, string};
use super::{Facts, Format, Reader, Writing};
use crate::model::{Fact, Json, Key, ModelCall, Role, StateChange, Subagent, Time, TurnEnd, Usage};

pub const FORMATS: &[Format] = &[Format {
    item_ids: &["item"],
    database: Some(database::offers),
    ..Format::new::<Graph>("langgraph", "langgraph", Writing::Native, |_| None)
}];

/// An id as short as this is a counter, which another thread may have too.
const SHORTEST_UNIQUE_ID: usize = 20;

#[derive(Default, Serialize, Deserialize)]
struct Graph {
    dialogue: Dialogue,
    latest: Option<Key>,
    /// Every message so far, and those in the latest checkpoint.
    seen: BTreeSet<Key>,
    held: BTreeSet<Key>,
}

impl Reader for Graph {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let row: Value = serde_json::from_str(record)?;
        match row["channel"].as_str() {
            Some(channel) => write(channel, &row["value"], out),
            None => self.checkpoint(&row, out),
        }
        Ok(())
    }
}

/// What a task gave. Reducers are code, so only the next checkpoint says what became of it.
fn write(channel: &str, value: &Value, out: &mut Facts) {
    out.kind(format!("write/{channel}"));
    match channel {
        "__interrupt__" => {
            out.summary(&format!(
                "interrupt: {}",
                value[0].get("value").unwrap_or(value)
            ));
            out.push(Fact::TurnEnd(TurnEnd::Interrupted));
        }
        "__resume__" => out.summary(&format!("resumed with {value}")),
        "__error__" => {
            let message = value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned);
            out.push(Fact::TurnEnd(TurnEnd::Failed(message)));
        }
        _ => {}
    }
}

impl Graph {
    fn checkpoint(&mut self, row: &Value, out: &mut Facts) {
        let (checkpoint, metadata) = (&row["checkpoint"], &row["metadata"]);
        out.kind(format!(
            "checkpoint/{}",
            metadata["source"].as_str().unwrap_or("unknown")
        ));
        out.label
            .details
            .extend(row["item"].as_str().map(|id| ("id", id.to_owned())));
        out.time = checkpoint["ts"].as_str().and_then(Time::parse);
        let Some(channels) = checkpoint["channel_values"].as_object() else {
            let kind = row["type"].as_str().unwrap_or("no type");
            return out.push(Fact::Gap(format!(
                "a checkpoint saved as {kind} is kept, but was not read"
            )));
        };
        let [id, parent] = ["item", "parent"].map(|key| row[key].as_str().map(Key::of));
        match std::mem::replace(&mut self.latest, id) {
            None => introduce(metadata, out),
            Some(latest) if Some(latest) != parent && Some(latest) != id => {
                out.summary(&format!(
                    "fork from checkpoint {}",
                    row["parent"].as_str().unwrap_or("none")
                ));
                out.push(Fact::Rewind { to: parent });
                self.held.clone_from(&self.seen);
            }
            Some(_) => {}
        }
        let is_plumbing = |name: &str| name.starts_with("__") || name.starts_with("branch:");
        let own = channels.iter().filter(|(name, _)| !is_plumbing(name));
        let state = Map::from_iter(own.map(|(name, value)| (name.clone(), value.clone())));
        self.messages(&state, out);
        out.push(Fact::State(StateChange::Snapshot(Json::of(&state))));
        id.into_iter().for_each(|id| out.push(Fact::Node(id)));
    }

    fn messages(&mut self, state: &Map<String, Value>, out: &mut Facts) {
        let listed = state
            .values()
            .flat_map(|channel| (0u64..).zip(elements(channel)));
        let messages = Vec::from_iter(listed.filter(|(_, item)| role(item).is_some()).map(
            |(place, message)| {
                let by_place = || Key::of(place.to_le_bytes()).and(message.to_string());
                (
                    message["id"].as_str().map_or_else(by_place, Key::of),
                    message,
                )
            },
        ));
        let before = std::mem::replace(
            &mut self.held,
            messages.iter().map(|(key, _)| *key).collect(),
        );
        let removed = Vec::from_iter(before.difference(&self.held).copied());
        if !removed.is_empty() {
            out.push(Fact::Forget(removed));
        }
        for (key, message) in messages {
            if self.seen.insert(key) {
                out.push(Fact::Node(key));
                self.message(message, key, out);
            }
        }
    }

    fn message(&mut self, given: &Value, id: Key, out: &mut Facts) {
        let message = provider::message(&as_chat_message(given));
        let key = given["id"]
            .as_str()
            .filter(|id| id.len() >= SHORTEST_UNIQUE_ID)
            .map(|_| id);
        if message.role == Role::Assistant {
            let about = &given["response_metadata"];
            let model = string(about, &["model_name", "model"]).map(str::to_owned);
            out.model(model.clone());
            out.push(Fact::ModelCall(ModelCall {
                key,
                model,
                usage: usage(&given["usage_metadata"]),
                stop_reason: string(about, &["finish_reason", "stop_reason"]).map(str::to_owned),
                ..ModelCall::new(id)
            }));
        }
        self.dialogue.message(message, key, out);
    }
}

/// A namespace is the node that ran the subgraph, a colon and its task; nested ones are joined by `|`.
fn introduce(metadata: &Value, out: &mut Facts) {
    let Some(namespace) = out.scope.agent_id().map(str::to_owned) else {
        return;
    };
    let node = namespace
        .rsplit('|')
        .next()
        .and_then(|own| own.split(':').next());
    out.push(Fact::Subagent(Subagent {
        name: metadata["lc_agent_name"]
            .as_str()
            .or(node)
            .map(str::to_owned),
        call: metadata["lc_tool_call_id"].as_str().map(str::to_owned),
        task: None,
        id: namespace,
    }));
}

/// Of LangChain's message, or of one in a provider's own shape.
fn role(item: &Value) -> Option<&str> {
    const ROLES: &[&str] = &["human", "ai", "system", "tool", "user", "assistant"];
    let role = string(item, &["role", "type"])
        .map(|role| if role == "AIMessageChunk" { "ai" } else { role });
    role.filter(|role| ROLES.contains(role) && item.get("content").is_some())
}

fn as_chat_message(given: &Value) -> Value {
    let mut message = given.clone();
    message["role"] = role(given).into();
    if let Some(status) = given["status"].as_str() {
        message["is_error"] = (status == "error").into();
    }
    // With some providers, the content repeats each call.
    if let Some(blocks) = message["content"]
        .as_array_mut()
        .filter(|_| given.get("tool_calls").is_some())
    {
        blocks.retain(|block| {
            !matches!(
                block["type"].as_str(),
                Some("tool_use" | "function_call" | "tool_call")
            )
        });
    }
    message
}

fn usage(counts: &Value) -> Option<Usage> {
    let cached = |key| provider::count(&counts["input_token_details"][key]).unwrap_or(0);
    let output = provider::count(&counts["output_tokens"]).unwrap_or(0);
    let input = provider::count(&counts["input_tokens"])?;
    Some(Usage::from_inclusive(
        input,
        cached("cache_read"),
        cached("cache_creation"),
        output,
    ))
}
