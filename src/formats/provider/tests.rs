use serde_json::json;

use super::*;
use crate::model::Usage;

fn events(events: &[Value]) -> Value {
    let lines = events.iter().map(|event| format!("data: {event}\r\n\r\n"));
    lines.collect::<String>().into()
}

fn reply_with_call() -> Vec<Part> {
    vec![
        Part::Text {
            text: "Looking.".into(),
        },
        Part::ToolCall {
            id: "c1".into(),
            name: "read".into(),
            input: Json::from_text(r#"{"path":"a"}"#),
        },
    ]
}

const USAGE: Usage = Usage {
    input: 10,
    cache_read: 90,
    cache_write: 0,
    output: 7,
};

#[test]
fn the_three_apis_give_one_request() {
    let arguments = r#"{"path":"a"}"#;
    let bodies = [
        json!({"system": [{"type": "text", "text": "Be brief."}], "tools": [{"name": "read"}], "messages": [
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": [{"type": "text", "text": "Looking."},
                {"type": "tool_use", "id": "c1", "name": "read", "input": {"path": "a"}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "A"}]}]}),
        json!({"tools": [{"type": "function", "function": {"name": "read"}}], "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": "Looking.",
                "tool_calls": [{"id": "c1", "function": {"name": "read", "arguments": arguments}}]},
            {"role": "tool", "tool_call_id": "c1", "content": "A"}]}),
        json!({"instructions": "Be brief.", "tools": [{"type": "function", "name": "read"}], "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Looking."}]},
            {"type": "function_call", "id": "fc", "call_id": "c1", "name": "read", "arguments": arguments},
            {"type": "function_call_output", "call_id": "c1", "output": "A"}]}),
    ];
    for body in bodies {
        let request = request(&body).unwrap();
        assert_eq!(request.system.as_deref(), Some("Be brief."));
        assert_eq!(request.tools.unwrap()[0].name, "read");
        assert_eq!(request.messages.len(), 3);
        assert_eq!(request.messages[1].parts, reply_with_call());
        let result = &request.messages[2].parts[0];
        assert!(
            matches!(result, Part::ToolResult { id, output, .. } if id == "c1" && output == "A")
        );
    }
}

#[test]
fn the_three_streams_give_one_response() {
    let streams = [
        events(&[
            json!({"type": "message_start", "message": {"id": "r", "content": [],
                "usage": {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 1}}}),
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
            json!({"type": "content_block_delta", "index": 0, "delta": {"text": "Looking."}}),
            json!({"type": "content_block_start", "index": 1,
                "content_block": {"type": "tool_use", "id": "c1", "name": "read", "input": {}}}),
            json!({"type": "content_block_delta", "index": 1, "delta": {"partial_json": "{\"path\":"}}),
            json!({"type": "content_block_delta", "index": 1, "delta": {"partial_json": "\"a\"}"}}),
            json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 7}}),
        ]),
        events(&[
            json!({"id": "r", "choices": [{"index": 0, "delta": {"content": "Look"}}]}),
            json!({"choices": [{"delta": {"content": "ing.", "tool_calls": [
                {"index": 0, "id": "c1", "function": {"name": "read", "arguments": "{\"path\":"}}]}}]}),
            json!({"choices": [{"finish_reason": "tool_calls",
                "delta": {"tool_calls": [{"index": 0, "function": {"arguments": "\"a\"}"}}]}}]}),
            json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 7,
                "prompt_tokens_details": {"cached_tokens": 90}}}),
        ]),
        events(&[
            json!({"type": "response.output_item.added", "output_index": 0, "item": {"type": "message", "content": []}}),
            json!({"type": "response.output_text.delta", "output_index": 0, "delta": "Looking."}),
            json!({"type": "response.output_item.done", "item":
                {"type": "function_call", "call_id": "c1", "name": "read", "arguments": "{\"path\":\"a\"}"}}),
            json!({"type": "response.completed", "response": {"id": "r", "status": "completed", "output": [], "usage":
                {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 90}, "output_tokens": 7}}}),
        ]),
    ];
    for stream in streams {
        let response = response(&stream);
        assert_eq!(response.id.as_deref(), Some("r"));
        assert_eq!(response.parts, reply_with_call());
        assert_eq!(response.usage, Some(USAGE));
        assert!(response.stop_reason.is_some());
    }
}

#[test]
fn errors_are_found_in_bodies_and_in_streams() {
    let error =
        json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    for body in [
        error.to_string().into(),
        events(std::slice::from_ref(&error)),
        error,
    ] {
        let response = response(&body);
        assert_eq!(response.error.as_deref(), Some("Overloaded"));
        assert_eq!(response.usage, None);
    }
}

#[test]
fn a_damaged_event_is_an_error_and_a_cut_one_is_not() {
    let start =
        "data: {\"choices\":[{\"delta\":{\"content\":\"Hi\"}}]}\n\ndata: {\"choices\":[{\"del";
    assert_eq!(response(&start.into()).error, None);
    let error = response(&format!("{start}\n\ndata: [DONE]\n\n").into()).error;
    assert!(error.unwrap().contains("is damaged"));
}
