use serde_json::json;

use super::*;
use crate::formats::recognise::testing::{Reading, log};
use crate::formats::recognise::whole_file;
use crate::model::FileOp;

fn read(file: impl AsRef<[u8]>) -> Reading {
    Reading::of(&FORMATS[0], file)
}

fn chat_call(id: &str, name: &str, arguments: Value) -> Value {
    let function = json!({"name": name, "arguments": arguments.to_string()});
    json!({"role": "assistant", "content": null, "tool_calls": [{"id": id, "function": function}]})
}

fn chat_result(id: &str, output: &str) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": output})
}

#[test]
fn every_shape_and_wrapping_tells_the_same_story() {
    let (prompt, reply) = (
        json!({"role": "user", "content": "Test"}),
        json!({"role": "assistant", "content": "Red"}),
    );
    let command = json!({"command": "pytest"});
    let chat = [
        chat_call("c", "bash", command.clone()),
        chat_result("c", "Error: exit code 1"),
    ];
    let responses = [
        json!({"type": "function_call", "call_id": "c", "name": "bash", "arguments": command.to_string()}),
        json!({"type": "function_call_output", "call_id": "c", "output": "Exit code: 1"}),
    ];
    let anthropic = [
        json!({"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "bash", "input": command}]}),
        json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "no", "is_error": true}]}),
    ];
    for [call, result] in [chat, responses, anthropic] {
        let list = [prompt.clone(), call, result, reply.clone()];
        let files = [
            log(&list),
            format!("{:#}", json!(list)),
            json!({"messages": list}).to_string(),
            format!("{:#}", json!({"input": list})),
        ];
        for file in files {
            assert_eq!(
                read(&file).story(),
                ["Prompt: Test", "call bash", "result failed", "Reply: Red"],
                "{file}"
            );
        }
    }
}

#[test]
fn the_items_of_one_reply_are_one_model_call() {
    let call = |id| json!({"type": "function_call", "call_id": id, "name": "f", "arguments": "{}"});
    let output = |id| json!({"type": "function_call_output", "call_id": id, "output": "x"});
    let said = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "So"}]});
    let reading = read(log(&[
        json!({"role": "user", "content": "Go"}),
        said.clone(),
        call("a"),
        call("b"),
        output("a"),
        output("b"),
        said,
    ]));
    let calls = reading
        .facts
        .iter()
        .filter(|fact| matches!(fact, Fact::ModelCall(_)));
    assert_eq!(calls.count(), 2);
}

#[test]
fn an_id_that_is_used_again_names_another_call() {
    let (call, result) = (chat_call("c", "look", json!({})), chat_result("c", "x"));
    let reading = read(log(&[call.clone(), result.clone(), call, result]));
    let ids = Vec::from_iter(reading.results().iter().map(|result| result.id.as_str()));
    assert_eq!(ids, ["c", "c-2"]);
}

#[test]
fn an_edit_is_not_taken_for_made_unless_its_result_says_so() {
    let write = chat_call("c", "write_file", json!({"path": "a", "content": "x"}));
    for (output, status, is_unknown) in [
        ("Wrote a", "ok", false),
        ("Error: disk full", "failed", false),
        ("Hm", "unknown", true),
    ] {
        let reading = read(log(&[write.clone(), chat_result("c", output)]));
        let result = reading.results()[0];
        assert_eq!(result.status.name(), status);
        assert_eq!(
            result
                .files
                .iter()
                .any(|change| matches!(change.op, FileOp::Unknown { .. })),
            is_unknown
        );
    }
}

#[test]
fn a_body_gives_the_setup_and_each_of_several_is_a_run() {
    let body = json!({"model": "m", "system": "Be brief", "tools": [{"name": "f"}], "messages": [{"role": "user", "content": "Hi"}]});
    let setups =
        Vec::from_iter(
            read(body.to_string())
                .facts
                .into_iter()
                .filter_map(|fact| match fact {
                    Fact::Setup(setup) => {
                        Some((setup.system, setup.tools.map(|tools| tools.len())))
                    }
                    _ => None,
                }),
        );
    assert_eq!(
        setups,
        [(None, Some(1)), (Some("Be brief".to_owned()), None)]
    );
    assert_eq!(
        whole_file(log(&[body.clone(), body]).as_bytes(), None)
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn other_lists_of_roles_are_no_conversation() {
    for other in [
        json!([{"role": "admin", "content": "x"}]),
        json!([{"role": "user", "name": "x"}]),
        json!({"messages": ["x"]}),
    ] {
        assert!(
            whole_file(other.to_string().as_bytes(), None).is_err(),
            "{other}"
        );
    }
}
