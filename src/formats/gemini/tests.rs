use serde_json::{Value, json};

use super::*;
use crate::formats::recognise::testing::{Reading, log};
use crate::model::{Compaction, Fact, FileOp, Kept, Key, ToolResult, ToolStatus};

const CHAT: &str = include_str!("../../../tests/data/gemini/chat.jsonl");

fn chat(records: &[Value]) -> Reading {
    let header = json!({"sessionId": "s", "projectHash": "p"});
    Reading::of(&FORMATS[0], log(&[header]) + &log(records))
}

fn result_of(name: &str, args: Value, status: &str, output: &str) -> ToolResult {
    let result = json!([{"functionResponse": {"response": {"output": output}}}]);
    let call = json!({"id": "c", "name": name, "args": args, "status": status, "result": result});
    chat(&[json!({"id": "m", "type": "gemini", "toolCalls": [call]})]).results()[0].clone()
}

#[test]
fn a_message_written_three_times_counts_once() {
    let reading = Reading::of(&FORMATS[0], CHAT);
    assert_eq!(
        reading.story(),
        [
            "Injected: <session_context> This …",
            "Prompt: Find out why the tests …",
            "Reasoning: **Planning the next ste…",
            "call invoke_agent",
            "result ok",
            "call read_file",
            "result ok",
            "Reply: Fixing `complete`.",
            "call replace",
            "result ok",
            "Reply: `complete` now marks it…",
            "compaction",
            "Summary: <state_snapshot>Summary…",
            "Injected: Got it. Thanks for the …",
            "Prompt: Recap what changed.",
            "Reply: Both fixes are in `src/…",
        ]
    );
    let keeps_one = |fact: &Fact| matches!(fact, Fact::Compaction(Compaction { kept: Kept::Nodes(nodes), .. }) if nodes.len() == 1);
    assert!(reading.facts.iter().any(keeps_one));
    assert_eq!(reading.tokens(), [2806, 65047, 1439]);
}

#[test]
fn the_older_document_gives_files_as_the_log_does() {
    let document = Reading::of(
        &FORMATS[0],
        include_str!("../../../tests/data/gemini/document.json"),
    );
    let results = document.results();
    assert_eq!(results, Reading::of(&FORMATS[0], CHAT).results()[1..]);
    let content = results[1].files[0].before.clone().unwrap();
    assert_eq!(results[0].files[0].op, FileOp::Read { content });
}

#[test]
fn a_commands_outcome_is_read_from_after_its_output() {
    for (output, code, status) in [
        (
            "Output: no\nExit Code: 2\nProcess Group PGID: 7",
            Some(2),
            ToolStatus::Failed,
        ),
        (
            "Output: yes\nProcess Group PGID: 7",
            Some(0),
            ToolStatus::Ok,
        ),
        (
            "Output: \nSignal: 9\nProcess Group PGID: 7",
            None,
            ToolStatus::Interrupted,
        ),
        ("Command moved to background", None, ToolStatus::Unknown),
    ] {
        let result = result_of(
            "run_shell_command",
            json!({"command": "make"}),
            "success",
            output,
        );
        assert_eq!(
            (result.exit_code, result.status),
            (code, status),
            "{output}"
        );
    }
    let refused = result_of(
        "glob",
        json!({}),
        "error",
        "Tool execution denied by policy.",
    );
    assert_eq!(refused.status, ToolStatus::Denied);
}

#[test]
fn part_of_a_file_is_not_its_content() {
    for (args, output) in [
        (json!({"file_path": "a", "start_line": 2}), "b\n"),
        (
            json!({"file_path": "a"}),
            "\nIMPORTANT: The file content has been truncated.\na",
        ),
    ] {
        let result = result_of("read_file", args, "success", output);
        assert!(matches!(result.files[0].op, FileOp::ReadLines { .. }));
    }
}

#[test]
fn a_rewind_drops_the_message_that_it_names() {
    let prompt = |id| json!({"id": id, "type": "user", "content": id});
    let reading = chat(&[prompt("a"), prompt("b"), json!({"$rewindTo": "b"})]);
    let to = Some(Key::of("a"));
    assert_eq!(reading.facts.last(), Some(&Fact::Rewind { to }));
}

#[test]
fn a_subagent_is_known_by_its_header_and_found_by_its_folder() {
    let subagent = identify(&[Sample::of(
        r#"{"sessionId":"c","projectHash":"p","kind":"subagent"}"#,
    )])
    .unwrap();
    assert_eq!(
        (subagent.native_id, subagent.scope),
        (None, Scope::agent("c"))
    );
    let folder = |id| companions(Path::new("chats/s.jsonl"), &Identity::of(Some(id))).folder;
    assert_eq!(folder("a-1"), Some("chats/a-1".into()));
    assert_eq!(folder("../.."), None);
}

#[test]
fn the_streams_output_includes_thoughts() {
    let reading = Reading::of(
        &FORMATS[1],
        include_str!("../../../tests/data/gemini-stream/run.jsonl"),
    );
    assert_eq!(reading.tokens(), [3710, 85841, 1897]);
    assert_eq!(reading.results().len(), 3);
    assert_eq!(reading.story().last().unwrap(), "Completed");
}
