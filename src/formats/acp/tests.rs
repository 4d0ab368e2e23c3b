use serde_json::{Value, json};

use super::sessions;
use crate::formats::Sample;
use crate::formats::codex::tests::{facts, outline};
use crate::formats::{Identity, Owner};
use crate::model::{Fact, Usage};

fn request(id: u32, method: &str, mut params: Value) -> Value {
    params["sessionId"] = json!("s");
    json!({"id": id, "method": method, "params": params})
}

fn response(id: u32, result: Value) -> Value {
    json!({"id": id, "result": result})
}

fn update(kind: &str, mut update: Value) -> Value {
    update["sessionUpdate"] = json!(kind);
    json!({"method": "session/update", "params": {"sessionId": "s", "update": update}})
}

fn chunk(kind: &str, text: &str) -> Value {
    update(kind, json!({"content": {"type": "text", "text": text}}))
}

fn prompt(id: u32, text: &str) -> Value {
    request(
        id,
        "session/prompt",
        json!({"prompt": [{"type": "text", "text": text}]}),
    )
}

#[test]
fn a_captured_turn_names_its_agent_and_counts_thoughts() {
    let lines: Vec<_> = include_str!("../../../tests/data/acp/fix.jsonl")
        .lines()
        .collect();
    let all = facts("acp", &lines);
    assert!(matches!(&all[0], Fact::About(about) if about.agent.as_deref() == Some("gemini")));
    let usage = Usage::from_inclusive(60_892, 58_382, 0, 1294);
    assert!(
        all.iter()
            .any(|fact| matches!(fact, Fact::Spend(spend) if spend.usage == usage))
    );
}

#[test]
fn a_refusal_is_told_from_the_prompts_answer_with_the_same_id() {
    let call = json!({"toolCallId": "a", "kind": "execute", "title": "rm x"});
    let options =
        json!([{"optionId": "y", "kind": "allow_once"}, {"optionId": "n", "kind": "reject_once"}]);
    let records = [
        prompt(2, "go"),
        request(
            2,
            "session/request_permission",
            json!({"toolCall": call, "options": options}),
        ),
        response(
            2,
            json!({"outcome": {"outcome": "selected", "optionId": "n"}}),
        ),
        update(
            "tool_call_update",
            json!({"toolCallId": "a", "status": "failed"}),
        ),
        response(2, json!({"stopReason": "cancelled"})),
    ];
    let expected = [
        "Prompt go",
        "call a $ rm x",
        "granted None",
        "granted Some(false)",
        "denied a",
        "Interrupted",
    ];
    assert_eq!(outline("acp", &records), expected);
}

#[test]
fn replays_and_echoes_add_nothing() {
    let records = [
        request(1, "session/load", json!({"cwd": "/app"})),
        chunk("user_message_chunk", "old"),
        response(1, json!({})),
        update(
            "tool_call",
            json!({"toolCallId": "a", "status": "completed"}),
        ),
        prompt(2, "new"),
        chunk("user_message_chunk", "new"),
        chunk("agent_message_chunk", "done"),
        json!({"ts": "2026-01-01T00:00:00Z", "gap": "a line was too long"}),
    ];
    assert_eq!(
        outline("acp", &records),
        ["Prompt new", "Reply done", "gap a line was too long"]
    );
}

#[test]
fn updates_without_their_notification_are_read() {
    let saved = chunk("user_message_chunk", "why?")["params"].to_string();
    assert_eq!(
        sessions::identify(&[Sample::of(&saved)])
            .unwrap()
            .native_id
            .as_deref(),
        Some("s")
    );
    assert_eq!(outline("acp", &[saved]), ["Prompt why?"]);
}

#[test]
fn the_clients_write_is_its_calls_change() {
    let diff = json!({"type": "diff", "path": "/f", "oldText": "a", "newText": "b\n"});
    let records = [
        update(
            "tool_call",
            json!({"toolCallId": "a", "kind": "edit", "content": [diff]}),
        ),
        request(
            0,
            "fs/write_text_file",
            json!({"path": "/f", "content": "b\n"}),
        ),
        response(0, json!({})),
        update(
            "tool_call_update",
            json!({"toolCallId": "a", "status": "completed"}),
        ),
        request(1, "fs/read_text_file", json!({"path": "/g", "limit": 5})),
        response(1, json!({"content": "x\n"})),
    ];
    assert_eq!(
        outline("acp", &records),
        ["call a Replace:/f", "ok a Write:/f", "ReadLines:/g"]
    );
    let Fact::ToolResult(result) = &facts("acp", &records)[1] else {
        panic!("the result comes second");
    };
    assert_eq!(result.files[0].before.as_deref(), Some("a"));
}

#[test]
fn version_two_has_patches_terminals_and_states() {
    let patch = "diff --git /f /f\n--- /f\n+++ /f\n@@ -1 +1 @@\n-a\n+b\ndiff --git /g /g\n--- /dev/null\n+++ /g\n@@ -0,0 +1 @@\n+c\n";
    let changes =
        json!([{"operation": "modify", "path": "/f"}, {"operation": "add", "path": "/g"}]);
    let diff = json!({"type": "diff", "changes": changes, "patch": {"text": patch}});
    let terminal = json!({"type": "terminal", "terminalId": "t"});
    let records = [
        update(
            "tool_call_update",
            json!({"toolCallId": "a", "content": [diff]}),
        ),
        update(
            "tool_call_update",
            json!({"toolCallId": "b", "kind": "execute", "title": "make"}),
        ),
        update(
            "tool_call_content_chunk",
            json!({"toolCallId": "b", "content": terminal}),
        ),
        update(
            "terminal_update",
            json!({"terminalId": "t", "exitStatus": {"exitCode": 2}}),
        ),
        update(
            "tool_call_update",
            json!({"toolCallId": "b", "status": "completed"}),
        ),
        update(
            "plan_update",
            json!({"plan": {"entries": [{"content": "x"}]}}),
        ),
        update(
            "state_update",
            json!({"state": "idle", "stopReason": "end_turn"}),
        ),
    ];
    let expected = [
        "call a Patch:/f Write:/g",
        "call b $ make",
        "failed b 2",
        "plan of 1",
        "Completed",
    ];
    assert_eq!(outline("acp", &records), expected);
}

#[test]
fn a_response_belongs_to_its_requests_session() {
    let mut other = prompt(2, "b");
    other["params"]["sessionId"] = json!("t");
    let end = |id| response(id, json!({"stopReason": "end_turn"}));
    let hello = json!({"id": 0, "method": "initialize", "params": {"protocolVersion": 1}});
    let records = [hello, prompt(1, "a"), other, end(1), end(2)].map(|record| record.to_string());
    let owners = records
        .each_ref()
        .map(String::as_str)
        .map(sessions::owners());
    let [s, t] = ["s", "t"].map(|id| move || Owner::One(Identity::of(Some(id))));
    assert_eq!(owners, [Owner::All, s(), t(), s(), t()]);
}

#[test]
fn an_mcp_handshake_is_not_acp() {
    let hello =
        json!({"id": 0, "method": "initialize", "params": {"protocolVersion": "2025-06-18"}});
    assert_eq!(sessions::identify(&[Sample::of(&hello.to_string())]), None);
}
