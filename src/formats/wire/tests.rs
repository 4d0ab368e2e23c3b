use serde_json::json;

use super::*;
use crate::formats::reader::{outline, read_all};

fn exchange(messages: &[Value], reply: &Value) -> Value {
    let body = json!({"messages": messages, "tools": [{"name": "Agent"}]});
    let answer = json!({"content": reply, "stop_reason": "end_turn", "usage": {"input_tokens": 9, "output_tokens": 1}});
    json!({
        "request": {"path": "/v1/messages", "headers": {"User-Agent": "claude-cli/2.1.0"}, "body": body},
        "response": {"status": 200, "body": answer},
    })
}

fn user(content: impl Into<Value>) -> Value {
    json!({"role": "user", "content": content.into()})
}

fn assistant(content: impl Into<Value>) -> Value {
    json!({"role": "assistant", "content": content.into()})
}

fn steps(lines: &[Value]) -> Vec<String> {
    let records: Vec<String> = lines.iter().map(Value::to_string).collect();
    outline(&read_all(&FORMATS[0], records.iter().map(String::as_str)))
}

#[test]
fn titles_and_failed_requests_are_no_model_calls() {
    let mut title = exchange(&[user("Hi")], &json!("Greeting"));
    title["request"]["body"]["tools"] = json!([]);
    let answered = exchange(&[user("Hi")], &json!("Hello"));
    let mut refused = answered.clone();
    refused["response"] = json!({"status": 529, "body": r#"{"error":{"message":"Overloaded"}}"#});
    let gap = json!({"ts": "2026-01-01T00:00:00Z", "gap": "3 lost"});
    assert_eq!(
        steps(&[title, refused, answered, gap]),
        [
            "spend 10",
            "Prompt Hi",
            "error Overloaded",
            "model Some(10)",
            "Reply Hello",
            "Completed",
            "gap 3 lost"
        ]
    );
}

#[test]
fn a_request_that_starts_with_a_delegated_task_is_a_subagents() {
    let call =
        json!([{"type": "tool_use", "id": "t1", "name": "Agent", "input": {"prompt": "Look"}}]);
    let result = user(json!([{"type": "tool_result", "tool_use_id": "t1", "content": "Seen"}]));
    let lines = [
        exchange(&[user("Look")], &call),
        exchange(&[user("Look")], &json!("Seen")),
        exchange(&[user("Look"), assistant(call), result], &json!("Done")),
    ];
    assert_eq!(
        steps(&lines),
        [
            "Prompt Look",
            "model Some(10)",
            r#"call Agent {"prompt":"Look"}"#,
            "  Prompt Look",
            "  model Some(10)",
            "  Reply Seen",
            "  Completed",
            "ok Seen",
            "model Some(10)",
            "Reply Done",
            "Completed",
        ]
    );
}

#[test]
fn a_summary_request_and_the_shorter_history_after_it_are_a_compaction() {
    let ask = user("Your task is to create a detailed summary of the conversation so far.");
    let lines = [
        exchange(&[user("Hi")], &json!("Hello")),
        exchange(&[user("Hi"), assistant("Hello"), ask], &json!("We met.")),
        exchange(&[user("So far: We met."), user("Bye")], &json!("Bye")),
    ];
    assert_eq!(
        steps(&lines)[4..8],
        [
            "spend 10",
            "compaction",
            "Summary So far: We met.",
            "Prompt Bye"
        ]
    );
}

#[test]
fn lines_without_a_session_stay_with_their_neighbours() {
    let records = [
        "{}",
        r#"{"session":"a"}"#,
        r#"{"request":{"headers":{"Session-Id":"b"}}}"#,
        "{}",
    ];
    let [a, b] = ["a", "b"].map(|id| Owner::One(Identity::of(Some(id))));
    assert_eq!(records.map(sessions()), [Owner::Same, a, b, Owner::Same]);
}

#[test]
fn codex_offers_tools_runs_cells_and_compacts_through_input_items() {
    let tools =
        json!({"type": "additional_tools", "role": "developer", "tools": [{"name": "exec"}]});
    let exchange = |input: &[&Value], output: &Value| {
        let input = [&[&tools], input].concat();
        json!({"request": {"headers": {"user-agent": "codex/1"}, "body": {"input": input}},
            "response": {"body": {"status": "completed", "output": [output]}}})
    };
    let source = "text(await tools.exec_command({cmd: 'make'}))";
    let cell = json!({"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": source});
    let printed = "Script completed\nOutput:\n{\"exit_code\":2,\"output\":\"boom\"}";
    let answer = json!({"type": "custom_tool_call_output", "call_id": "c", "output": printed});
    let direct =
        json!({"type": "function_call", "call_id": "d", "namespace": "mcp__a", "name": "b"});
    let (trigger, sealed) = (
        json!({"type": "compaction_trigger"}),
        json!({"type": "compaction"}),
    );
    let (go, more) = (user("Go"), user("More"));
    let lines = [
        exchange(&[&go], &cell),
        exchange(&[&go, &cell, &answer], &direct),
        exchange(&[&go, &cell, &answer, &direct, &trigger], &sealed),
        exchange(&[&go, &sealed, &more], &json!("Done")),
    ];
    let mut found = steps(&lines);
    found.retain(|step| !step.starts_with("model"));
    #[rustfmt::skip]
    assert_eq!(found, [
        "Prompt Go", r#"call exec_command {"cmd":"make"}"#, "failed boom", "call mcp__a__b null",
        "compaction", "Prompt More", "Reply Done", "Completed",
    ]);
}
