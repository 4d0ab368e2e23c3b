use serde_json::{Value, json};

use super::*;
use crate::formats::reader::{outline, read_all};
use crate::formats::recognise::sort_in_memory;
use crate::formats::recognise::testing::Reading;

/// A span that lasts from second `start` to second `end`.
fn span(id: &str, parent: &str, (start, end): (u64, u64), attributes: Value) -> Value {
    let pair = |(key, value): (&String, &Value)| match value {
        Value::Number(number) => json!({"key": key, "value": {"intValue": number.to_string()}}),
        Value::String(text) => json!({"key": key, "value": {"stringValue": text}}),
        other => json!({"key": key, "value": {"stringValue": other.to_string()}}),
    };
    let attributes: Vec<Value> = attributes.as_object().unwrap().iter().map(pair).collect();
    json!({"traceId": "ab", "spanId": id, "parentSpanId": parent, "name": id, "attributes": attributes,
        "startTimeUnixNano": start * 1_000_000_000, "endTimeUnixNano": (end * 1_000_000_000).to_string()})
}

/// Reads a file that was saved again after each of `saves` spans.
fn steps(spans: &[Value], saves: &[usize]) -> Vec<String> {
    let mut records: Vec<String> = Vec::new();
    for &count in saves.iter().chain([&spans.len()]) {
        let file =
            json!({"resourceSpans": [{"scopeSpans": [{"spans": spans[..count]}]}]}).to_string();
        for record in sort_in_memory(order::conversations, &[&file])
            .unwrap()
            .remove(0)
            .records
        {
            if !records.contains(&record) {
                records.push(record);
            }
        }
    }
    outline(&read_all(&FORMATS[0], records.iter().map(String::as_str)))
}

#[test]
fn every_convention_gives_the_same_conversation() {
    let mut with_events = span("m", "", (1, 2), json!({"gen_ai.operation.name": "chat"}));
    with_events["events"] = json!([
        span("gen_ai.user.message", "", (1, 1), json!({"content": "Hi"})),
        span(
            "gen_ai.choice",
            "",
            (2, 2),
            json!({"message": {"content": "Hello"}})
        ),
    ]);
    let conventions = [
        json!({"gen_ai.operation.name": "chat",
            "gen_ai.input.messages": [{"role": "user", "parts": [{"type": "text", "content": "Hi"}]}],
            "gen_ai.output.messages": [{"role": "assistant", "parts": [{"type": "text", "content": "Hello"}]}]}),
        json!({"gen_ai.request.model": "m", "gen_ai.prompt.10.content": "Hi", "gen_ai.prompt.9.role": "system",
            "gen_ai.prompt.9.content": "Be brief.", "gen_ai.completion.0.content": "Hello"}),
        json!({"openinference.span.kind": "LLM", "llm.input_messages.0.message.role": "user",
            "llm.input_messages.0.message.contents.0.message_content.type": "text",
            "llm.input_messages.0.message.contents.0.message_content.text": "Hi",
            "llm.output_messages.0.message.content": "Hello"}),
    ];
    for span in conventions
        .map(|attributes| span("m", "", (1, 2), attributes))
        .into_iter()
        .chain([with_events])
    {
        assert_eq!(
            steps(&[span], &[]),
            ["Prompt Hi", "model None", "Reply Hello"]
        );
    }
}

fn nested_agents() -> Vec<Value> {
    let agent = |name, task, answer| {
        json!({"openinference.span.kind": "AGENT", "agent.name": name,
        "input.value": task, "output.value": answer, "llm.token_count.prompt": 99})
    };
    let model =
        |tokens| json!({"openinference.span.kind": "LLM", "llm.token_count.prompt": tokens});
    vec![
        span("m1", "a", (2, 3), model(1)),
        span("m2", "b", (5, 6), model(2)),
        span("b", "t", (4, 7), agent("finder", "Find", "Found")),
        span(
            "t",
            "a",
            (4, 7),
            json!({"openinference.span.kind": "TOOL", "tool.name": "ask", "output.value": "Found"}),
        ),
        span("m3", "a", (8, 9), model(4)),
        span("a", "", (1, 9), agent("lead", "Go", "Done")),
    ]
}

#[test]
fn spans_in_any_order_give_one_story() {
    let mut spans = nested_agents();
    for _ in 0..spans.len() {
        spans.rotate_left(1);
        assert_eq!(
            steps(&spans, &[]),
            [
                "Prompt Go",
                "model Some(1)",
                "call ask null",
                "ok Found",
                "  Prompt Find",
                "  model Some(2)",
                "  Reply Found",
                "  Completed",
                "model Some(4)",
                "Reply Done",
                "Completed",
            ]
        );
    }
}

#[test]
fn a_parent_in_another_save_adds_no_usage() {
    let counted = |steps: Vec<String>| -> Vec<String> {
        let lines = steps.iter().map(|step| step.trim().to_owned());
        lines
            .filter(|step| step.starts_with("model") || step == "retract")
            .collect()
    };
    let mut spans = nested_agents();
    assert_eq!(
        counted(steps(&spans, &[1, 2, 3, 4, 5])),
        ["model Some(1)", "model Some(2)", "model Some(4)"]
    );
    spans.rotate_right(1);
    assert_eq!(
        counted(steps(&spans[..2], &[1])),
        ["model Some(99)", "retract", "model Some(1)"]
    );
}

#[test]
fn a_circle_of_parents_ends() {
    let chat = json!({"gen_ai.operation.name": "chat"});
    let spans = [
        span("a", "b", (1, 2), chat.clone()),
        span("b", "a", (1, 2), chat.clone()),
        span("c", "", (3, 4), chat),
    ];
    assert_eq!(steps(&spans, &[]).last().unwrap(), "model None");
}

fn named(name: &str, mut span: Value) -> Value {
    span["name"] = name.into();
    span
}

#[test]
fn each_producers_way_to_write_a_failed_command_is_read() {
    let make = json!({"command": "make"});
    let (failed, gemini) = ("Exit code: 2", json!({"name": "bash", "args": make}));
    let answer = json!({"functionResponse": {"response": {"output": failed}}});
    let mut codex = span("t", "", (1, 2), json!({}));
    let done = json!({"tool_name": "bash", "arguments": make, "output": failed, "success": "true"});
    codex["events"] = json!([span("codex.tool_result", "", (2, 2), done)]);
    let mut claude = named(
        "claude_code.tool.execution",
        span("e", "t", (1, 2), json!({})),
    );
    claude["status"] = json!({"code": 2, "message": failed});
    let asked = json!({"role": "model", "parts": [{"functionCall": gemini}]});
    let told = json!({"role": "user", "parts": [answer]});
    #[rustfmt::skip]
    let producers = [
        vec![codex],
        vec![span("t", "", (1, 2), json!({"ai.operationId": "ai.toolCall", "ai.toolCall.name": "bash",
            "ai.toolCall.args": make, "ai.toolCall.result": json!(failed).to_string()}))],
        vec![span("t", "", (1, 2), json!({"gen_ai.operation.name": "tool_call", "gen_ai.input.messages": gemini,
            "gen_ai.output.messages": {"status": "success", "response": {"responseParts": [answer]}}}))],
        vec![claude, named("claude_code.tool", span("t", "", (1, 2), json!({"tool_name": "bash", "full_command": "make"})))],
        vec![
            span("m", "", (1, 2), json!({"gen_ai.operation.name": "chat", "gen_ai.output.messages": [asked]})),
            span("n", "", (3, 4), json!({"gen_ai.operation.name": "chat", "gen_ai.input.messages": [asked, told]})),
        ],
    ];
    for spans in producers {
        let mut found = steps(&spans, &[]);
        found.retain(|step| !step.starts_with("model") && !step.starts_with("unknown"));
        assert_eq!(
            found,
            [r#"call bash {"command":"make"}"#, "failed Exit code: 2"],
            "{spans:?}"
        );
    }
}

#[test]
fn two_spans_of_one_response_are_one_model_call() {
    let chat = json!({"gen_ai.operation.name": "chat", "gen_ai.response.id": "r"});
    let calls = |second| {
        let spans = [
            span("a", "", (1, 3), chat.clone()),
            named("a", span("b", "", second, chat.clone())),
        ];
        let file = json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]});
        let facts = Reading::of(&FORMATS[0], file.to_string()).facts.into_iter();
        let ids = facts.filter_map(|fact| match fact {
            Fact::ModelCall(call) => Some(call.id),
            _ => None,
        });
        ids.collect::<std::collections::BTreeSet<_>>().len()
    };
    assert_eq!([calls((2, 3)), calls((4, 5))], [1, 2]);
}

#[test]
fn a_clients_inner_workings_are_no_turn_and_no_run() {
    let batch = json!({"gen_ai.operation.name": "schedule_tool_calls", "gen_ai.input.messages": [{"name": "ls"}]});
    let call = json!({"gen_ai.operation.name": "tool_call", "gen_ai.tool.name": "ls"});
    let host = span("h", "", (1, 2), json!({"session.id": "other"}));
    let spans = [
        named("code_mode.grpc.callback", host),
        span("b", "h", (1, 2), batch),
        span("t", "b", (1, 2), call),
    ];
    assert_eq!(steps(&spans, &[]), ["call ls null", "ok "]);
}
