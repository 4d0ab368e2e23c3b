use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::*;
use crate::formats::named;
use crate::formats::reader::{outline, read_all};
use crate::model::{
    Event, Evidence, FileOp, Key, PlanChange, ToolResult, ToolStatus, TurnEnd, Usage, Voice,
};

fn read(format: &str, rows: &[Value]) -> Vec<Event> {
    let lines: Vec<String> = rows.iter().map(Value::to_string).collect();
    read_all(named(format).unwrap(), lines.iter().map(String::as_str))
}

fn with(mut row: Value, fields: Value) -> Value {
    let fields = fields.as_object().unwrap().clone();
    row.as_object_mut().unwrap().extend(fields);
    row
}

/// `link` is `PARENT>UUID`.
fn row(link: &str, fields: Value) -> Value {
    let (parent, uuid) = link.split_once('>').unwrap();
    let parent = Some(parent).filter(|parent| !parent.is_empty());
    with(json!({"parentUuid": parent, "uuid": uuid}), fields)
}

fn user(link: &str, content: impl Into<Value>) -> Value {
    row(
        link,
        json!({"type": "user", "message": {"content": content.into()}}),
    )
}

fn assistant(link: &str, message: &str, block: Value) -> Value {
    row(
        link,
        json!({"type": "assistant", "message": {"id": message, "content": [block]}}),
    )
}

fn reply(link: &str) -> Value {
    assistant(link, link, json!({"type": "text", "text": "Done."}))
}

fn call(id: &str, name: &str, input: Value) -> Value {
    json!({"type": "tool_use", "id": id, "name": name, "input": input})
}

fn answer(id: &str, text: &str) -> Value {
    json!([{"type": "tool_result", "tool_use_id": id, "content": text}])
}

fn run_tool(name: &str, input: Value, text: &str, is_error: bool, detail: Value) -> Vec<Event> {
    let block = with(
        answer("t", text)[0].clone(),
        json!({ "is_error": is_error }),
    );
    let result = with(user("a>b", vec![block]), json!({ "toolUseResult": detail }));
    read(
        "claude-code",
        &[assistant(">a", "m", call("t", name, input)), result],
    )
}

fn result(events: &[Event]) -> &ToolResult {
    let mut results = events.iter().filter_map(|event| match &event.fact {
        Fact::ToolResult(result) => Some(result),
        _ => None,
    });
    results.next().unwrap()
}

fn rewinds(rows: &[Value]) -> Vec<(u64, Option<Key>)> {
    let rewind = |event: Event| match event.fact {
        Fact::Rewind { to } => Some((event.seq, to)),
        _ => None,
    };
    read("claude-code", rows)
        .into_iter()
        .filter_map(rewind)
        .collect()
}

fn texts(events: &[Event]) -> Vec<(Voice, &str)> {
    let texts = events.iter().filter_map(|event| match &event.fact {
        Fact::Text(text) => Some((text.voice, text.text.as_str())),
        _ => None,
    });
    texts.collect()
}

#[test]
fn parallel_calls_are_no_branch() {
    let rows = [
        user(">p", "Go"),
        assistant("p>a", "m", call("1", "Glob", json!({}))),
        assistant("a>b", "m", call("2", "Glob", json!({}))),
        user("b>c", answer("2", "")),
        user("a>d", answer("1", "")),
        user("c>e", "[Request interrupted by user]"),
    ];
    assert_eq!(rewinds(&rows), []);
}

#[test]
fn a_prompt_under_an_earlier_row_rewinds() {
    let start = [
        user(">p", "One"),
        reply("p>a"),
        user("a>q", "Two"),
        reply("q>b"),
    ];
    let hook = row("a>h", json!({"type": "attachment"}));
    let back = Some(Key::of("a"));
    for (more, expected) in [
        (vec![user("a>r", "Three")], (5, back)),
        (vec![hook, user("h>r", "Three")], (6, back)),
        (vec![user(">r", "Afresh")], (5, None)),
    ] {
        assert_eq!(rewinds(&[&start[..], &more].concat()), [expected]);
    }
}

#[test]
fn only_what_was_typed_is_a_prompt() {
    let blocks = json!([
        {"type": "text", "text": "<ide_selection>a</ide_selection>"},
        {"type": "text", "text": "Fix it"},
    ]);
    let command = "<command-message>x</command-message>\n<command-name>/ship</command-name>\n\
                   <command-args>now</command-args>";
    let local = "<command-name>/clear</command-name>";
    let rows = [user(">a", blocks), user("a>b", command), user("b>c", local)];
    let expected = [
        (Voice::Injected, "<ide_selection>a</ide_selection>"),
        (Voice::Prompt, "Fix it"),
        (Voice::Prompt, "/ship now"),
        (Voice::Injected, local),
    ];
    assert_eq!(texts(&read("claude-code", &rows)), expected);
}

#[test]
fn interleaved_inline_subagents_keep_their_scopes_and_calls() {
    let side = |row| with(row, json!({"isSidechain": true}));
    let rows = [
        assistant(">a", "m", call("t1", "Task", json!({"prompt": "One"}))),
        assistant("a>b", "m", call("t2", "Task", json!({"prompt": "Two"}))),
        side(user(">y", "Two")),
        side(user(">x", "One")),
        side(reply("y>y2")),
        side(reply("x>x2")),
    ];
    let (mut scopes, mut links) = (Vec::new(), Vec::new());
    for event in read("claude-code", &rows) {
        match event.fact {
            Fact::Text(_) => scopes.push(event.scope.to_string()),
            Fact::Subagent(link) => links.push(format!("{} {}", link.id, link.call.unwrap())),
            _ => {}
        }
    }
    assert_eq!(scopes, ["agent:y", "agent:x", "agent:y", "agent:x"]);
    assert_eq!(links, ["y t2", "x t1"]);
}

#[test]
fn a_read_is_whole_only_if_it_reaches_both_ends() {
    let whole = |content: &str| FileOp::Read {
        content: content.into(),
    };
    let lines = |first_line, text: &str| FileOp::ReadLines {
        first_line,
        text: text.into(),
    };
    let file = |content: &str, shown: u8, total: u8| {
        json!({"type": "text", "file": {
            "filePath": "f", "content": content, "startLine": 1, "numLines": shown, "totalLines": total,
        }})
    };
    for (limit, text, detail, expected) in [
        (None, "", file("a\n", 2, 2), whole("a\n")),
        (None, "", file("a", 1, 9), lines(1, "a\n")),
        (None, "", file(&"x".repeat(2000), 1, 1), lines(1, "")),
        (None, "     1→a\tb\n     2→", Value::Null, whole("a\tb\n")),
        (Some(2), "1\ta\n2\tb", Value::Null, lines(1, "a\nb\n")),
        (
            None,
            "1\ta\n\n[There is more]",
            Value::Null,
            lines(1, "a\n"),
        ),
        (None, "7\ta\n8\t", Value::Null, lines(7, "a\n")),
    ] {
        let input = json!({"file_path": "f", "limit": limit});
        let events = run_tool("Read", input, text, false, detail);
        assert_eq!(result(&events).files[0].op, expected, "{text}");
    }
}

#[test]
fn a_deletion_takes_its_line_end_along() {
    let detail =
        json!({"filePath": "f", "oldString": "b", "newString": "", "originalFile": "a\nb\n"});
    let events = run_tool("Edit", json!({}), "", false, detail);
    let change = &result(&events).files[0];
    assert_eq!(change.before.as_deref(), Some("a\nb\n"));
    assert!(matches!(&change.op, FileOp::Replace { old, .. } if old == "b\n"));
}

#[test]
fn an_edit_among_curly_quotes_is_taken_from_its_patch() {
    let hunk = json!({"oldStart": 1, "oldLines": 1, "newStart": 1, "newLines": 1, "lines": ["-“a”", "+“b”"]});
    let detail = json!({"filePath": "f", "oldString": "“a”", "newString": "\"b\"", "structuredPatch": [hunk]});
    let events = run_tool("Edit", json!({}), "", false, detail);
    let op = &result(&events).files[0].op;
    assert!(matches!(op, FileOp::Patch { hunks } if hunks[0].new == "“b”\n"));
}

#[test]
fn a_long_read_may_have_been_capped_without_a_word() {
    let lines: Vec<_> = (1..=500)
        .map(|number| format!("{number}\t{}", "x".repeat(99)))
        .collect();
    let events = run_tool(
        "Read",
        json!({"file_path": "f"}),
        &lines.join("\n"),
        false,
        Value::Null,
    );
    assert!(matches!(
        result(&events).files[0].op,
        FileOp::ReadLines { .. }
    ));
}

#[test]
fn commands_fail_are_refused_or_go_on() {
    for (text, is_error, detail, expected) in [
        (
            "Exit code 2\nboom",
            true,
            json!("Error"),
            (ToolStatus::Failed, Some(2)),
        ),
        ("Exit code 2", false, json!({}), (ToolStatus::Ok, None)),
        (
            "The user doesn't want to proceed",
            true,
            json!(""),
            (ToolStatus::Denied, None),
        ),
        (
            "Running",
            false,
            json!({"backgroundTaskId": "b"}),
            (ToolStatus::Unknown, None),
        ),
    ] {
        let events = run_tool("Bash", json!({"command": "make"}), text, is_error, detail);
        let result = result(&events);
        assert_eq!((result.status, result.exit_code), expected, "{text}");
    }
}

#[test]
fn a_large_output_names_its_side_file() {
    let text =
        "<persisted-output>\nOutput too large. Full output saved to: /a/tool-results/t.txt\n";
    let events = run_tool("Bash", json!({"command": "make"}), text, false, json!({}));
    assert_eq!(
        result(&events).side_file.as_deref(),
        Some("tool-results/t.txt")
    );
}

#[test]
fn a_plan_changes_only_when_its_call_succeeds() {
    for (is_error, expected) in [(false, vec!["4"]), (true, vec![])] {
        let input = json!({"subject": "Fix"});
        let events = run_tool(
            "TaskCreate",
            input,
            "Task #4 created",
            is_error,
            Value::Null,
        );
        let ids = events.iter().filter_map(|event| match &event.fact {
            Fact::Plan(PlanChange::Set { id, .. }) => Some(id),
            _ => None,
        });
        assert_eq!(ids.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_failed_request_is_no_model_call() {
    let message = json!({"model": "<synthetic>", "content": "API Error: 529 Overloaded"});
    let events = read(
        "claude-code",
        &[json!({"type": "assistant", "message": message})],
    );
    let facts: Vec<_> = events.iter().map(|event| &event.fact).collect();
    assert!(matches!(
        facts[..],
        [Fact::ApiError(error), Fact::TurnEnd(TurnEnd::Failed(_))] if error.status == Some(529)
    ));
}

#[test]
fn a_message_of_a_request_is_exact_only_if_its_hash_matches() {
    let name = |json: &str| hex::encode(Sha256::digest(json));
    let prompt = name(r#"{"content":"Go","role":"user"}"#);
    let shape = name(r#"{"system":"Be brief."}"#);
    let request = |id, base, keep, tail| json!({"type": "api-request", "id": id, "shapeHash": shape, "base": base, "keep": keep, "tail": tail});
    let mut log = (FORMATS[0].requests.unwrap())();
    let rows = [
        user(">p", "Go"),
        json!({"type": "api-request-shape", "shapeHash": shape, "shape": {"system": "Be brief."}}),
        request("r1", "", 0, json!([prompt])),
        with(reply("p>a"), json!({"requestRef": "r1"})),
        request("r2", "r1", 1, json!(["lost", "altered"])),
        with(reply("a>b"), json!({"requestRef": "r2"})),
    ];
    (1..)
        .zip(&rows)
        .for_each(|(seq, row)| log.add(seq, &row.to_string()));

    let first = log.request(Key::of("p>a")).unwrap();
    assert_eq!(
        (first.evidence, first.system.as_deref()),
        (Evidence::Exact, Some("Be brief."))
    );
    let second = log.request(Key::of("a>b")).unwrap();
    let known: Vec<_> = second
        .messages
        .iter()
        .map(|m| (m.seq, m.evidence))
        .collect();
    assert_eq!(
        known,
        [
            (Some(1), Some(Evidence::Exact)),
            (Some(4), Some(Evidence::Correlated))
        ]
    );
    assert_eq!(
        (second.evidence, second.missing.len()),
        (Evidence::Correlated, 1)
    );
}

#[test]
fn a_streams_result_adds_only_what_its_calls_lack() {
    let tokens = |output| json!({"input_tokens": 10, "output_tokens": output});
    let block =
        json!({"type": "assistant", "message": {"id": "m", "usage": tokens(1), "content": []}});
    let end = json!({"type": "result", "subtype": "success", "usage": tokens(50)});
    let events = read("claude-stream", &[block.clone(), block, end]);
    let spends = events.iter().filter_map(|event| match &event.fact {
        Fact::Spend(spend) => Some(spend.usage),
        _ => None,
    });
    assert_eq!(
        spends.collect::<Vec<_>>(),
        [Usage {
            output: 49,
            ..Usage::default()
        }]
    );
}

#[test]
fn a_whole_block_replaces_its_deltas() {
    let event = |event| json!({"type": "stream_event", "event": event});
    let rows = [
        event(json!({"type": "message_start", "message": {"id": "m"}})),
        event(json!({"type": "content_block_delta", "index": 0, "delta": {"text": "Do"}})),
        assistant(">a", "m", json!({"type": "text", "text": "Done."})),
    ];
    let ids = read("claude-stream", &rows)
        .into_iter()
        .filter_map(|event| match event.fact {
            Fact::Text(text) => text.id,
            _ => None,
        });
    assert!(matches!(ids.collect::<Vec<_>>()[..], [delta, whole] if delta == whole));
}

#[test]
fn a_session_id_cannot_lead_out_of_the_project() {
    let folder = |id| companions(Path::new("/p/log.jsonl"), &Identity::of(Some(id))).folder;
    assert_eq!(folder("ab-12"), Some("/p/ab-12".into()));
    assert_eq!(folder("../other"), Some("/p/log".into()));
}

#[test]
fn an_advisor_is_a_call_whose_tokens_are_its_own_models() {
    let steps = json!([
        {"type": "message", "input_tokens": 3},
        {"type": "advisor_message", "model": "wise", "input_tokens": 50},
    ]);
    let blocks = json!([
        {"type": "server_tool_use", "id": "s", "name": "advisor", "input": {}},
        {"type": "advisor_tool_result", "tool_use_id": "s", "content": {"type": "advisor_result", "text": "Wait."}},
    ]);
    let message =
        json!({"id": "m", "content": blocks, "usage": {"input_tokens": 3, "iterations": steps}});
    let events = read(
        "claude-code",
        &[json!({"type": "assistant", "message": message})],
    );
    let expected = ["model Some(3)", "spend 50", "call advisor {}", "ok Wait."];
    assert_eq!(outline(&events), expected);
}
