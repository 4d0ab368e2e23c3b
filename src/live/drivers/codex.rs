//! Codex, through its app server.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::collect::{ListedSession, pages};
use super::{Cancel, Outcome, Peer, Session, Source};
use crate::index::Published;
use crate::live::command::{Command, Kind};
use crate::model::{Status, Time};

/// Without these the server lists only interactive threads.
const SOURCE_KINDS: [&str; 5] = ["cli", "vscode", "exec", "appServer", "unknown"];

pub(super) fn start(source: &Source) -> Result<Peer> {
    let mut peer = Peer::start(source, &[], None, answer)?;
    peer.call(
        "initialize",
        json!({ "clientInfo": { "name": "agentdbg", "version": env!("CARGO_PKG_VERSION") } }),
    )?;
    peer.send(json!({ "method": "initialized" }))?;
    Ok(peer)
}

fn answer(method: &str, params: &Value, allows: bool) -> Option<Value> {
    let decision = |yes: &str, no: &str| json!({ "decision": if allows { yes } else { no } });
    Some(match method {
        "item/permissions/requestApproval" => {
            json!({ "permissions": if allows { params["permissions"].clone() } else { json!({}) } })
        }
        "execCommandApproval" | "applyPatchApproval" => decision("approved", "denied"),
        "mcpServer/elicitation/request" => json!({ "action": "decline" }),
        _ if method.ends_with("/requestApproval") => decision("accept", "decline"),
        _ => return None,
    })
}

pub(super) fn perform(
    peer: &mut Peer,
    session: &Session<'_>,
    command: &Command,
    cancel: Cancel<'_>,
) -> Result<Outcome> {
    let thread = &command.native_session_id;
    peer.call("thread/resume", json!({ "threadId": thread }))?;
    peer.may_have_acted = true;
    if command.kind == Kind::Rename {
        return peer
            .call(
                "thread/name/set",
                json!({ "threadId": thread, "name": command.field("title") }),
            )
            .map(Outcome::succeeded);
    }
    let mut early = Vec::new();
    let input = json!([{ "type": "text", "text": command.field("text") }]);
    let started = peer.call_with(
        "turn/start",
        json!({ "threadId": thread, "input": input }),
        |message| early.push(message.clone()),
    )?;
    let turn = started["turn"]["id"]
        .as_str()
        .context("the agent named no turn")?;
    let read = |message: &Value, _| {
        let params = &message["params"];
        match message["method"].as_str()? {
            "item/completed"
                if params["turnId"] == turn && params["item"]["type"] == "agentMessage" =>
            {
                (session.on_text)(&format!("{}\n", params["item"]["text"].as_str()?))
            }
            "turn/completed" if params["turn"]["id"] == turn => {
                return Some(Ok(ending(&params["turn"])));
            }
            _ => {}
        }
        None
    };
    let stop = json!({ "id": "cancel", "method": "turn/interrupt", "params": { "threadId": thread, "turnId": turn } });
    let outcome = early
        .iter()
        .find_map(|message| read(message, false))
        .unwrap_or_else(|| peer.await_turn(cancel, stop, read))?;
    Ok(Outcome {
        operation: Some(turn.to_owned()),
        ..outcome
    })
}

fn ending(turn: &Value) -> Outcome {
    match turn["status"].as_str() {
        Some("completed") => Outcome::succeeded(json!({ "stopReason": "completed" })),
        Some("interrupted") => Outcome::cancelled(),
        _ => Outcome::failed(
            "turn-failed",
            turn["error"]["message"]
                .as_str()
                .unwrap_or("the turn failed"),
            false,
        ),
    }
}

pub(super) fn list(peer: &mut Peer, listed: &mut Vec<ListedSession>) -> Result<()> {
    for archived in [false, true] {
        pages(
            peer,
            "thread/list",
            json!({ "limit": 100, "archived": archived, "sourceKinds": SOURCE_KINDS }),
            "data",
            |thread| {
                let text = |value: &Value| {
                    value
                        .as_str()
                        .filter(|text| !text.is_empty())
                        .map(str::to_owned)
                };
                let time = |key: &str| Time::from_millis(thread[key].as_i64()?.checked_mul(1000)?);
                let status = match thread["status"]["type"].as_str() {
                    _ if archived => Status::Archived,
                    Some("active") => Status::Active,
                    Some("idle") => Status::Inactive,
                    _ => Status::Unarchived,
                };
                let published = Published {
                    title: text(&thread["name"]),
                    cwd: text(&thread["cwd"]),
                    git_branch: text(&thread["gitInfo"]["branch"]),
                    status: Some(status),
                    started_at: time("createdAt"),
                    updated_at: time("updatedAt"),
                    ..Published::default()
                };
                listed.push(ListedSession {
                    id: text(&thread["id"]).context("a listed thread has no id")?,
                    published,
                });
                Ok(())
            },
        )?;
    }
    Ok(())
}

/// The thread's description, and then its turns.
pub(super) fn read(peer: &mut Peer, listed: &ListedSession) -> Result<Vec<String>> {
    let result = peer.call(
        "thread/read",
        json!({ "threadId": listed.id, "includeTurns": true }),
    )?;
    let thread = &result["thread"];
    let is_withheld = thread["turns"].as_array().is_none_or(Vec::is_empty)
        && thread["preview"]
            .as_str()
            .is_some_and(|preview| !preview.is_empty());
    anyhow::ensure!(
        !is_withheld,
        "the server gives none of its turns until the thread has been resumed"
    );
    crate::formats::recognise::items_of("codex-app-server", &result.to_string())
}
