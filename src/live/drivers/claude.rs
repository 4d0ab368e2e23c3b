//! Claude Code, resumed without its interface.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Cancel, Outcome, Peer, Session};
use crate::live::command::Command;

/// With nobody to ask, Claude Code refuses whatever its settings do not already allow.
pub(super) fn start(session: &Session<'_>, command: &Command) -> Result<Peer> {
    let mode = if session.source.allow_permissions {
        "--permission-prompt-tool=stdio"
    } else {
        "--permission-mode=default"
    };
    let resume = format!("--resume={}", command.native_session_id);
    let arguments = [
        "--print",
        "--verbose",
        "--input-format=stream-json",
        "--output-format=stream-json",
        mode,
        &resume,
    ];
    Peer::start(
        session.source,
        &arguments.map(str::to_owned),
        Some(&session.cwd),
        |_, _, _| None,
    )
}

pub(super) fn perform(
    peer: &mut Peer,
    session: &Session<'_>,
    command: &Command,
    cancel: Cancel<'_>,
) -> Result<Outcome> {
    peer.may_have_acted = true;
    peer.send(
        json!({ "type": "user", "message": { "role": "user", "content": command.field("text") } }),
    )?;
    let stop = json!({ "type": "control_request", "request_id": "cancel", "request": { "subtype": "interrupt" } });
    peer.await_turn(cancel, stop, |message, was_cancelled| {
        if message["type"] == "assistant" && message["parent_tool_use_id"].is_null() {
            let blocks = message["message"]["content"]
                .as_array()
                .into_iter()
                .flatten();
            blocks
                .filter_map(|block| block["text"].as_str())
                .for_each(|text| (session.on_text)(&format!("{text}\n")));
        }
        (message["type"] == "result").then(|| Ok(ending(message, was_cancelled)))
    })
}

fn ending(result: &Value, was_cancelled: bool) -> Outcome {
    if result["subtype"] == "success" && result["is_error"] != true {
        return Outcome::succeeded(json!({ "stopReason": result["stop_reason"] }));
    }
    let reason = [&result["result"], &result["errors"][0], &result["subtype"]]
        .into_iter()
        .find_map(Value::as_str);
    if was_cancelled {
        Outcome::cancelled()
    } else {
        Outcome::failed("turn-failed", reason.unwrap_or("the turn failed"), false)
    }
}

/// The answer to Claude Code's request to use a tool, if the message is one.
pub(super) fn permission_answer(message: &Value, allows: bool) -> Option<Value> {
    let request = message.get("request").filter(|request| {
        message["type"] == "control_request" && request["subtype"] == "can_use_tool"
    })?;
    let decision = if allows {
        json!({ "behavior": "allow", "updatedInput": request["input"] })
    } else {
        json!({ "behavior": "deny", "message": "The prompt was cancelled." })
    };
    Some(
        json!({ "type": "control_response", "response": { "subtype": "success", "request_id": message["request_id"], "response": decision } }),
    )
}
