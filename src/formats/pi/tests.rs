use std::path::Path;

use serde_json::{Value, json};

use super::*;
use crate::formats::reader::read_all;
use crate::formats::{Facts, named};
use crate::model::{Fact, FileOp, Kept, Key, Scope, ToolResult, ToolStatus};

fn read(format: &str, records: &[Value]) -> Vec<Fact> {
    let lines: Vec<String> = records.iter().map(Value::to_string).collect();
    let events = read_all(named(format).unwrap(), lines.iter().map(String::as_str));
    events.into_iter().map(|event| event.fact).collect()
}

fn message(message: Value) -> Value {
    json!({"type": "message", "message": message})
}

fn results(facts: Vec<Fact>) -> Vec<ToolResult> {
    let result = |fact| match fact {
        Fact::ToolResult(result) => Some(result),
        _ => None,
    };
    facts.into_iter().filter_map(result).collect()
}

fn run_tool(name: &str, arguments: Value, text: &str, is_error: bool) -> ToolResult {
    let call = json!({"type": "toolCall", "id": "t", "name": name, "arguments": arguments});
    let records = [
        message(json!({"role": "assistant", "content": [call]})),
        message(
            json!({"role": "toolResult", "toolCallId": "t", "content": text, "isError": is_error}),
        ),
    ];
    results(read("pi", &records)).remove(0)
}

fn envelope(time: u64, kind: &str, payload: Value) -> Value {
    json!({"timestamp": time, "type": kind, "payload": payload})
}

#[test]
fn a_read_is_whole_unless_it_says_otherwise() {
    let lines = |first_line, text: &str| FileOp::ReadLines {
        first_line,
        text: text.into(),
    };
    for (offset, text, expected) in [
        (
            1,
            "a\r\n[b]",
            FileOp::Read {
                content: "a\r\n[b]".into(),
            },
        ),
        (
            1,
            "a\n\n[3 more lines in file. Use offset=2 to continue]",
            lines(1, "a\n"),
        ),
        (
            1,
            "[Line 1 is 90KB, exceeds 50KB limit. Use bash: sed]",
            lines(1, ""),
        ),
        (5, "e\n", lines(5, "e\n")),
    ] {
        let result = run_tool("read", json!({"path": "f", "offset": offset}), text, false);
        assert_eq!(result.files[0].op, expected);
    }
}

#[test]
fn failures_are_told_apart_by_their_words() {
    for (text, expected) in [
        (
            "blocked\n\nCommand exited with code 3",
            (ToolStatus::Failed, Some(3)),
        ),
        ("half\n\nCommand aborted", (ToolStatus::Interrupted, None)),
        ("Blocked by user", (ToolStatus::Denied, None)),
    ] {
        let result = run_tool("bash", json!({"command": "make"}), text, true);
        assert_eq!((result.status, result.exit_code), expected);
    }
}

#[test]
fn an_entry_under_another_than_the_last_rewinds() {
    let entry = |id, parent| json!({"type": "label", "id": id, "parentId": parent});
    let facts = read(
        "pi",
        &[
            entry("a", None),
            entry("b", Some("a")),
            entry("c", Some("a")),
        ],
    );
    let [a, b, c] = ["a", "b", "c"].map(Key::of);
    let rewind = Fact::Rewind { to: Some(a) };
    assert_eq!(facts, [Fact::Node(a), Fact::Node(b), rewind, Fact::Node(c)]);
}

#[test]
fn version_1_keeps_entries_by_their_place() {
    let records = [
        json!({"type": "session"}),
        json!({"type": "label"}),
        json!({"type": "compaction", "firstKeptEntryIndex": 1}),
    ];
    assert!(matches!(
        &read("pi", &records)[..],
        [Fact::Node(first), _, Fact::Compaction(compaction)] if compaction.kept == Kept::From(*first)
    ));
}

#[test]
fn system_messages_patch_the_prompt_and_tools() {
    let records = [
        message(json!({
            "role": "system",
            "sections": {"a": "A", "b": "B"},
            "toolsAdded": [{"name": "read"}, {"name": "write"}],
        })),
        message(json!({
            "role": "system",
            "sections": {"a": null, "c": "C"},
            "toolsRemoved": [{"name": "read"}],
        })),
    ];
    let Some(Fact::Setup(setup)) = read("pi", &records).pop() else {
        panic!("no setup");
    };
    assert_eq!(setup.system.as_deref(), Some("B\n\nC"));
    assert!(matches!(&setup.tools.unwrap()[..], [tool] if tool.name == "write"));
}

#[test]
fn a_failed_request_is_no_model_call() {
    let failed = json!({"role": "assistant", "content": [], "stopReason": "error", "errorMessage": "529 busy"});
    let facts = read(
        "pi-stream",
        &[json!({"type": "message_end", "message": failed})],
    );
    assert!(matches!(&facts[..], [Fact::ApiError(error)] if error.status == Some(529)));
}

#[test]
fn a_result_counts_once_and_lasts_from_start_to_end() {
    let result = json!({"role": "toolResult", "toolCallId": "t", "content": "ok"});
    let records = [
        envelope(
            1000,
            "tool_execution_start",
            json!({"toolCallId": "t", "toolName": "ls"}),
        ),
        envelope(
            1200,
            "tool_call",
            json!({"toolCallId": "t", "toolName": "ls"}),
        ),
        envelope(
            1500,
            "tool_execution_end",
            json!({"toolCallId": "t", "result": {"content": "ok"}}),
        ),
        envelope(1501, "message_end", json!({ "message": result })),
    ];
    let facts = read("agent-loop", &records);
    assert!(matches!(
        &facts[..],
        [Fact::ToolCall(_), Fact::ToolResult(result)] if result.duration_ms == Some(500)
    ));
}

#[test]
fn a_request_belongs_to_the_next_response() {
    let body = json!({"messages": [{"role": "user", "content": "Go"}]});
    let records = [
        envelope(1, "before_provider_request", json!({ "payload": body })),
        envelope(
            2,
            "message_end",
            json!({"message": {"role": "assistant", "content": "Done."}}),
        ),
    ];
    assert!(matches!(
        &read("agent-loop", &records)[..],
        [_, Fact::Request { call, .. }, Fact::ModelCall(opened), _] if opened.id == *call
    ));
}

#[test]
fn our_extensions_state_gives_setup_only_when_it_changes() {
    let tools = json!([{"name": "read", "active": true}, {"name": "rm", "active": false}]);
    let state = envelope(
        1,
        "agentdbg_state",
        json!({"systemPrompt": "S", "tools": tools}),
    );
    let facts = read("agent-loop", &[state.clone(), state]);
    let [Fact::Setup(setup)] = &facts[..] else {
        panic!("{facts:?}");
    };
    let first = |tools: &Option<Vec<crate::model::ToolSpec>>| tools.clone().unwrap().remove(0).name;
    assert_eq!(
        [first(&setup.tools), first(&setup.inactive_tools)],
        ["read", "rm"]
    );
}

#[test]
fn a_payloads_size_is_that_of_compact_json() {
    let record = r#"{"type": "turn_end", "payload": { "a b": [1, "\\\" \\"] }}"#;
    let mut out = Facts::new(1, Scope::MAIN);
    let mut reader = (named("agent-loop").unwrap().reader)(None).unwrap();
    reader.read(record, &mut out).unwrap();
    assert_eq!(
        out.label.payload_bytes,
        Some(r#"{"a b":[1,"\\\" \\"]}"#.len())
    );
}

#[test]
fn an_exports_groups_are_unfolded() {
    let event = envelope(1, "message_update", json!({})).to_string();
    let group =
        format!(r#"{{"kind":"compact-group","type":"message_update","events":[{event},{event}]}}"#);
    assert_eq!(agent_loop::ungroup(&[&event]).unwrap(), None);
    let items = agent_loop::ungroup(&[&group, &event]).unwrap().unwrap();
    assert_eq!(items[0].records, [event.as_str(); 3]);
}

#[test]
fn pis_variables_move_its_sessions() {
    for (name, expected) in [
        ("OTHER", "/h/.pi/agent/sessions"),
        ("PI_CODING_AGENT_DIR", "/h/x/sessions"),
        ("PI_CODING_AGENT_SESSION_DIR", "/h/x"),
    ] {
        let variable = |asked: &str| (asked == name).then(|| PathBuf::from("~/x"));
        let home = Path::new("/h");
        let found = sessions(&Environment {
            home,
            variable: &variable,
            names_in: &|_| Vec::new(),
            text_of: &|_| None,
        });
        assert_eq!(found, [Path::new(expected)]);
    }
}
