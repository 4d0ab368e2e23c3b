//! `ask` against scripted servers that refuse what the real ones are documented to refuse.

use serde_json::{Value, json};

use crate::ask::{events, machine};
use crate::http::{Request, Server, response};
use crate::support::{Machine, Output};

const KEYS: [(&str, &str); 2] = [
    ("OPENAI_API_KEY", "for-openai"),
    ("ANTHROPIC_API_KEY", "for-anthropic"),
];

fn ask(machine: &Machine, server: &Server, model: &str, flags: &[&str]) -> Output {
    let mut command = machine.command(&[
        "ask",
        "last",
        "Why?",
        "--json",
        "--model",
        model,
        "--base-url",
        &server.url,
    ]);
    command.args(flags).envs(KEYS).output().unwrap().into()
}

/// Answers 400 with the first rule that a request breaks.
fn strict(
    script: impl Fn(&Request) -> (Vec<(bool, &'static str)>, Vec<Value>) + Send + Sync + 'static,
) -> Server {
    Server::start(move |request, _| {
        let (rules, reply) = script(request);
        match rules.iter().find(|(holds, _)| !holds) {
            Some((_, rule)) => {
                response(400, "", json!({ "error": { "message": rule } }).to_string())
            }
            None => events(&reply),
        }
    })
}

fn all(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn chunk(delta: Value, finish: Option<&str>) -> Value {
    json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": finish }] })
}

/// A question and one that follows it up are both answered.
fn converses(server: &Server, model: &str) {
    let machine = machine();
    for _ in 0..2 {
        assert_eq!(
            ask(&machine, server, model, &[]).expect_code(0).json()["turn"]["answer"],
            "Done"
        );
    }
}

#[test]
fn anthropic_gets_its_thinking_blocks_back_and_only_its_own_key() {
    let server = strict(|request| {
        let body = request.json();
        let messages = all(&body["messages"]);
        let is_result = messages.last().unwrap()["content"][0]["type"] == "tool_result";
        let whole = json!([
            { "type": "thinking", "thinking": "Look", "signature": "c2ln" },
            { "type": "redacted_thinking", "data": "b3BhcXVl" },
            { "type": "tool_use", "id": "t", "name": "search", "input": { "text": "Go" } },
        ]);
        let rules = vec![
            (request.path == "/v1/messages", "not found"),
            (
                request.headers["x-api-key"] == "for-anthropic"
                    && !request.headers.contains_key("authorization"),
                "invalid key",
            ),
            (
                body["max_tokens"].as_u64() >= Some(16_000),
                "no room for thinking",
            ),
            (
                !is_result || messages[messages.len() - 2]["content"] == whole,
                "thinking blocks cannot be modified",
            ),
        ];
        let start = |index: u8, block| json!({ "type": "content_block_start", "index": index, "content_block": block });
        let delta = |index: u8, delta| json!({ "type": "content_block_delta", "index": index, "delta": delta });
        let stop = |reason| json!({ "type": "message_delta", "delta": { "stop_reason": reason } });
        let reply = if is_result {
            vec![
                start(0, json!({ "type": "text", "text": "Done" })),
                stop("end_turn"),
            ]
        } else {
            vec![
                start(
                    0,
                    json!({ "type": "thinking", "thinking": "", "signature": "" }),
                ),
                delta(0, json!({ "type": "thinking_delta", "thinking": "Look" })),
                delta(0, json!({ "type": "signature_delta", "signature": "c2ln" })),
                start(1, whole[1].clone()),
                start(2, json!({ "type": "text", "text": "" })),
                start(
                    3,
                    json!({ "type": "tool_use", "id": "t", "name": "search", "input": {} }),
                ),
                delta(
                    3,
                    json!({ "type": "input_json_delta", "partial_json": r#"{"text":"Go"}"# }),
                ),
                stop("tool_use"),
            ]
        };
        (rules, reply)
    });
    converses(&server, "claude-opus-5");
}

#[test]
fn openai_is_asked_through_responses_with_its_encrypted_reasoning() {
    let server = strict(|request| {
        let body = request.json();
        let input = all(&body["input"]);
        let is_result = input
            .last()
            .is_some_and(|item| item["type"] == "function_call_output");
        let mut thought = json!({ "type": "reasoning", "id": "rs_1", "summary": [] });
        if body["include"] == json!(["reasoning.encrypted_content"]) {
            thought["encrypted_content"] = "c2ln".into();
        }
        let call = json!({ "type": "function_call", "id": "fc_1", "call_id": "c", "name": "findings", "arguments": "{}" });
        let is_flat = |tool: &Value| tool["name"].is_string() && tool["strict"] == false;
        let rules = vec![
            (
                request.path == "/responses",
                "Function tools are not supported in /v1/chat/completions. Use /v1/responses.",
            ),
            (
                all(&body["tools"]).iter().all(is_flat),
                "a tool needs a name, and is strict unless it says not",
            ),
            (
                body["max_tokens"].is_null() && body["messages"].is_null(),
                "unknown parameter",
            ),
            (
                !is_result || input[input.len() - 3..][..2] == [thought.clone(), call.clone()],
                "a call lacks its reasoning item",
            ),
            (
                !is_result || thought["encrypted_content"].is_string(),
                "items are not persisted when store is false",
            ),
            (
                !is_result || input[input.len() - 1]["call_id"] == "c",
                "no tool output found",
            ),
        ];
        let answer = json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": "Done" }] });
        let output = if is_result {
            json!([answer])
        } else {
            json!([thought, call])
        };
        (
            rules,
            vec![
                json!({ "type": "response.completed", "response": { "status": "completed", "output": output } }),
            ],
        )
    });
    converses(&server, "gpt-6-sol");
    assert_eq!(server.requests()[2].json()["store"], false);
}

#[test]
fn gemini_gets_its_signature_back_and_no_key_of_another() {
    let server = strict(|request| {
        let body = request.json();
        let messages = all(&body["messages"]);
        let signed = json!({ "google": { "thought_signature": "c2ln" } });
        let mut steps = messages
            .iter()
            .map(|it| all(&it["tool_calls"]))
            .filter(|calls| !calls.is_empty());
        let rules = vec![
            (
                !request.headers.contains_key("authorization"),
                "invalid key",
            ),
            (
                steps.all(|calls| calls.len() == 2 && calls[0]["extra_content"] == signed),
                "a call is missing a thought_signature",
            ),
        ];
        // It numbers parallel calls alike or not at all, and stops with `stop` even after them.
        let call = |id| json!({ "index": 0, "id": id, "function": { "name": "findings", "arguments": "{}" } });
        let mut first = call("a");
        first["extra_content"] = signed.clone();
        let reply = match messages.last().unwrap()["role"] == "tool" {
            true => vec![chunk(json!({ "content": "Done" }), Some("stop"))],
            false => vec![
                chunk(json!({ "tool_calls": [first] }), None),
                chunk(json!({ "tool_calls": [call("b")] }), Some("stop")),
            ],
        };
        (rules, reply)
    });
    converses(&server, "gemini-3-pro");
}

#[test]
fn reasoning_content_and_details_go_back_also_in_later_turns() {
    let server = strict(|request| {
        let body = request.json();
        let messages = all(&body["messages"]);
        let details = json!([{ "type": "reasoning.text", "index": 0, "text": "Let me", "signature": "c2ln" }]);
        let is_whole =
            |it: &Value| it["reasoning_content"] == "Let me" && it["reasoning_details"] == details;
        let rules = vec![
            (
                messages
                    .iter()
                    .filter(|it| it["role"] == "assistant")
                    .all(is_whole),
                "reasoning_content must be passed back",
            ),
            (
                body["max_completion_tokens"].is_null() && body["max_tokens"].is_u64(),
                "extra inputs are not permitted",
            ),
        ];
        let thought = |text, signature: Option<&str>| {
            let detail = json!({ "type": "reasoning.text", "index": 0, "text": text, "signature": signature });
            chunk(
                json!({ "reasoning_content": text, "reasoning_details": [detail] }),
                None,
            )
        };
        let end = match messages.last().unwrap()["role"] == "tool" {
            true => chunk(json!({ "content": "Done" }), Some("stop")),
            false => chunk(
                json!({ "tool_calls": [{ "index": 0, "id": "c", "function": { "name": "findings" } }] }),
                Some("tool_calls"),
            ),
        };
        (
            rules,
            vec![thought("Let", None), thought(" me", Some("c2ln")), end],
        )
    });
    converses(&server, "deepseek-v4-pro");
}

#[test]
fn a_refusal_a_full_context_or_a_cut_is_no_completed_answer() {
    let machine = machine();
    let message =
        |reason| json!({ "content": [{ "type": "text", "text": "Well" }], "stop_reason": reason });
    let item = |part| json!([{ "type": "message", "role": "assistant", "content": [part] }]);
    for (body, cause) in [
        (message("refusal"), "refused"),
        (message("model_context_window_exceeded"), "context is full"),
        (message("max_tokens"), "--max-output-tokens"),
        (message("pause_turn"), "stopped early"),
        (
            json!({ "choices": [{ "message": { "role": "assistant", "refusal": "No" }, "finish_reason": "stop" }] }),
            "refused",
        ),
        (
            json!({ "choices": [{ "message": { "role": "assistant", "content": "Well" }, "finish_reason": "content_filter" }] }),
            "refused",
        ),
        (
            json!({ "status": "completed", "output": item(json!({ "type": "refusal", "refusal": "No" })) }),
            "refused",
        ),
        (
            json!({ "status": "incomplete", "incomplete_details": { "reason": "max_output_tokens" }, "output": [] }),
            "cut",
        ),
        (
            json!({ "status": "failed", "error": { "code": "context_length_exceeded", "message": "Too long" } }),
            "Too long",
        ),
    ] {
        let server = Server::start(move |_, _| response(200, "", body.to_string()));
        let turn = &ask(&machine, &server, "m", &["--max-output-tokens", "900"])
            .expect_code(1)
            .json()["turn"];
        assert!(turn["error"].as_str().unwrap().contains(cause), "{turn}");
        assert_eq!(
            Vec::from_iter(
                server
                    .requests()
                    .iter()
                    .map(|it| it.json()["max_tokens"].clone())
            ),
            [900]
        );
    }
}
