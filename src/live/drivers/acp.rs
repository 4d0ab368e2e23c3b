//! Any agent that speaks the Agent Client Protocol.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::collect::{ListedSession, pages};
use super::peer::result_of;
use super::{Cancel, Outcome, Peer, Session, Source};
use crate::index::Published;
use crate::live::command::{Command, Kind};
use crate::model::Time;

const PROMPT: &str = "session/prompt";

pub(super) fn start(source: &Source) -> Result<Peer> {
    let mut peer = Peer::start(source, &[], None, answer)?;
    let capabilities =
        json!({ "fs": { "readTextFile": false, "writeTextFile": false }, "terminal": false });
    let client = json!({ "name": "agentdbg", "version": env!("CARGO_PKG_VERSION") });
    peer.call(
        "initialize",
        json!({ "protocolVersion": 1, "clientCapabilities": capabilities, "clientInfo": client }),
    )?;
    Ok(peer)
}

/// Only ever for once: a standing answer would outlast the command.
fn answer(method: &str, params: &Value, allows: bool) -> Option<Value> {
    let wanted = if allows { "allow_once" } else { "reject_once" };
    let option = params["options"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|option| option["kind"] == wanted);
    let outcome = option.map_or_else(
        || json!({ "outcome": "cancelled" }),
        |option| json!({ "outcome": "selected", "optionId": option["optionId"] }),
    );
    (method == "session/request_permission").then(|| json!({ "outcome": outcome }))
}

pub(super) fn perform(
    peer: &mut Peer,
    session: &Session<'_>,
    command: &Command,
    cancel: Cancel<'_>,
) -> Result<Outcome> {
    let id = &command.native_session_id;
    let place = json!({ "sessionId": id, "cwd": session.cwd.to_string_lossy(), "mcpServers": [] });
    match peer.call("session/load", place.clone()) {
        Err(error)
            if error
                .downcast_ref::<super::Refusal>()
                .is_some_and(super::Refusal::is_unknown_method) =>
        {
            peer.call("session/resume", place)
        }
        loaded => loaded,
    }?;
    peer.may_have_acted = true;
    match command.kind {
        Kind::SetMode => peer
            .call(
                "session/set_mode",
                json!({ "sessionId": id, "modeId": command.field("mode") }),
            )
            .map(Outcome::succeeded),
        Kind::SetConfigOption => {
            let mut params = json!({ "sessionId": id, "configId": command.field("key"), "value": command.payload["value"] });
            if command.payload["value"].is_boolean() {
                params["type"] = "boolean".into();
            }
            peer.call("session/set_config_option", params)
                .map(Outcome::succeeded)
        }
        _ => {
            let request = peer.request(PROMPT, json!({ "sessionId": id, "prompt": [{ "type": "text", "text": command.field("text") }] }))?;
            let result = peer.await_turn(
                cancel,
                json!({ "method": "session/cancel", "params": { "sessionId": id } }),
                |message, _| {
                    let update = &message["params"]["update"];
                    if let Some(text) = update["content"]["text"]
                        .as_str()
                        .filter(|_| update["sessionUpdate"] == "agent_message_chunk")
                    {
                        (session.on_text)(text);
                    }
                    result_of(request, PROMPT, message)
                },
            )?;
            Ok(if result["stopReason"] == "cancelled" {
                Outcome::cancelled()
            } else {
                Outcome::succeeded(result)
            })
        }
    }
}

pub(super) fn list(peer: &mut Peer, listed: &mut Vec<ListedSession>) -> Result<()> {
    pages(peer, "session/list", json!({}), "sessions", |session| {
        let text = |key: &str| session[key].as_str().map(str::to_owned);
        let published = Published {
            title: text("title"),
            cwd: text("cwd"),
            updated_at: text("updatedAt").as_deref().and_then(Time::parse),
            ..Published::default()
        };
        listed.push(ListedSession {
            id: text("sessionId").context("a listed session has no id")?,
            published,
        });
        Ok(())
    })
}

/// The updates with which the agent replays the session.
pub(super) fn read(peer: &mut Peer, listed: &ListedSession) -> Result<Vec<String>> {
    let cwd = listed
        .published
        .cwd
        .as_deref()
        .context("it has no folder")?;
    let mut updates = Vec::new();
    peer.call_with(
        "session/load",
        json!({ "sessionId": listed.id, "cwd": cwd, "mcpServers": [] }),
        |message| {
            let is_history = message["method"] == "session/update"
                && message["params"]["sessionId"] == listed.id.as_str();
            updates.extend(is_history.then(|| message["params"].to_string()));
        },
    )?;
    Ok(updates)
}
