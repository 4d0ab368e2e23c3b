use serde_json::{Value, json};

use super::*;
use crate::formats::recognise::testing::{Reading, log};
use crate::model::{Fact, Permission, StateChange};

fn read(events: &[Value]) -> Reading {
    Reading::of(&FORMATS[0], log(events))
}

fn inputs(reading: &Reading) -> Vec<&str> {
    let inputs = reading.facts.iter().filter_map(|fact| match fact {
        Fact::ToolCall(call) if !call.input.is_null() => Some(call.input.as_str()),
        _ => None,
    });
    inputs.collect()
}

#[test]
fn history_that_runs_repeat_is_told_once() {
    let reading = Reading::of(
        &FORMATS[0],
        include_str!("../../../tests/data/ag-ui/thread.sse"),
    );
    let story = reading.story();
    assert_eq!(
        story
            .iter()
            .filter(|line| line.starts_with("Prompt"))
            .count(),
        2
    );
    assert_eq!((inputs(&reading).len(), reading.results().len()), (3, 3));
    assert_eq!(
        story[story.len() - 2..],
        ["api error Some(529)", r#"Failed("Overloaded")"#]
    );
    assert_eq!(reading.tokens(), [1702, 30766, 730]);
    let is_patch = |fact: &&Fact| matches!(fact, Fact::State(StateChange::Patch(_)));
    assert_eq!(reading.facts.iter().filter(is_patch).count(), 1);
}

#[test]
fn a_snapshot_adds_only_what_was_not_streamed() {
    let reading = read(&[
        json!({"type": "TOOL_CALL_START", "toolCallId": "c", "toolCallName": "order"}),
        json!({"type": "TOOL_CALL_END", "toolCallId": "c"}),
        json!({"type": "TEXT_MESSAGE_CHUNK", "messageId": "live", "delta": "Do"}),
        json!({"type": "TEXT_MESSAGE_CHUNK", "delta": "ne"}),
        json!({"type": "MESSAGES_SNAPSHOT", "messages": [
            {"id": "u", "role": "user", "content": [{"type": "text", "text": "Tea"}]},
            {"id": "a", "role": "assistant", "toolCalls": [{"id": "c", "function": {"arguments": "{}{}"}}]},
            {"id": "t", "role": "tool", "toolCallId": "c", "content": "", "error": "Closed"},
            {"id": "stored", "role": "assistant", "content": "Done"},
        ]}),
    ]);
    assert_eq!(inputs(&reading), ["{}"]);
    assert_eq!(
        reading.story()[2..],
        ["Reply: Do", "Reply: ne", "Prompt: Tea", "result failed"]
    );
}

#[test]
fn a_chunked_call_ends_with_the_next_event() {
    let reading = read(&[
        json!({"type": "TOOL_CALL_CHUNK", "toolCallId": "a", "toolCallName": "f", "delta": "{\"n\""}),
        json!({"type": "TOOL_CALL_CHUNK", "delta": ":1}"}),
        json!({"type": "TOOL_CALL_CHUNK", "toolCallId": "b", "toolCallName": "f", "delta": "{\"n\":2}"}),
        json!({"type": "RUN_FINISHED", "threadId": "t"}),
    ]);
    assert_eq!(inputs(&reading), [r#"{"n":1}"#, r#"{"n":2}"#]);
}

#[test]
fn a_call_worked_unless_its_result_says_otherwise() {
    let result =
        |content| json!({"type": "TOOL_CALL_RESULT", "toolCallId": "c", "content": content});
    let reading = read(&[
        result("error"),
        result(r#"{"ok":true}"#),
        result(r#"{"exitCode":1}"#),
    ]);
    assert_eq!(reading.story(), ["result ok", "result ok", "result failed"]);
    assert!(reading.results()[2].status_inferred);
}

#[test]
fn an_interrupt_asks_leave_and_the_next_run_answers() {
    let reading = read(&[
        json!({"type": "RUN_FINISHED", "outcome": {"type": "interrupt", "interrupts": [{"id": "i", "toolCallId": "c"}]}}),
        json!({"type": "RUN_STARTED", "input": {"resume": [{"interruptId": "i", "payload": {"approved": false}}]}}),
    ]);
    let permission = |granted| {
        let call = Some("c".to_owned());
        Fact::Permission(Permission { call, granted })
    };
    assert_eq!(reading.facts.first(), Some(&permission(None)));
    assert_eq!(reading.facts.last(), Some(&permission(Some(false))));
}
