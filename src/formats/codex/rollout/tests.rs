use serde_json::{Value, json};

use super::{companions, identify};
use crate::formats::Identity;
use crate::formats::Sample;
use crate::formats::codex::output;
use crate::formats::codex::tests::{facts, outline};
use crate::model::{Fact, FileOp, Key, Scope};

fn row(kind: &str, payload: Value) -> Value {
    json!({"timestamp": "2026-01-01T00:00:00Z", "type": kind, "payload": payload})
}

fn message(role: &str, text: &str) -> Value {
    row(
        "response_item",
        json!({"type": "message", "role": role, "content": [{"text": text}]}),
    )
}

fn call(id: &str, name: &str, arguments: Value) -> Value {
    let arguments = arguments.to_string();
    row(
        "response_item",
        json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments}),
    )
}

fn cell(id: &str, source: &str) -> Value {
    row(
        "response_item",
        json!({"type": "custom_tool_call", "call_id": id, "name": "exec", "input": source}),
    )
}

fn answer(id: &str, output: &str) -> Value {
    row(
        "response_item",
        json!({"type": "function_call_output", "call_id": id, "output": output}),
    )
}

fn ran(id: &str, command: &str, exit_code: Option<i64>) -> Value {
    let status = if exit_code == Some(0) {
        "completed"
    } else {
        "failed"
    };
    let item = json!({"type": "CommandExecution", "id": id, "command": ["bash", "-lc", command], "status": status, "exit_code": exit_code});
    row("event_msg", json!({"type": "item_completed", "item": item}))
}

fn tokens(total: u64, last: u64) -> Value {
    let info = json!({"total_token_usage": {"input_tokens": total}, "last_token_usage": {"input_tokens": last}});
    row("event_msg", json!({"type": "token_count", "info": info}))
}

fn user_event(text: &str) -> Value {
    row(
        "event_msg",
        json!({"type": "user_message", "message": text}),
    )
}

const DONE: &str = "Script completed\nWall time 0.1 seconds\nOutput:\n";

#[test]
fn a_captured_rollout_gives_whole_files() {
    let lines: Vec<_> = include_str!("../../../../tests/data/codex/code-mode.jsonl")
        .lines()
        .collect();
    let results: Vec<_> = facts("codex", &lines)
        .into_iter()
        .filter_map(|fact| match fact {
            Fact::ToolResult(result) => Some(result),
            _ => None,
        })
        .collect();
    let [_spawned, read, edit] = results.as_slice() else {
        panic!("{results:?}");
    };
    let FileOp::Patch { hunks } = &edit.files[0].op else {
        panic!("{edit:?}");
    };
    let edited = crate::model::patch::apply(read.printed.as_ref().unwrap(), hunks);
    assert!(edited.unwrap().contains("{ ...t, done: true }"));
}

#[test]
fn a_prompt_counts_once_whichever_record_comes_first() {
    let records = [
        message("user", "<environment_context>x</environment_context>"),
        message("user", "a warning"),
        message("user", "one"),
        user_event("one"),
        user_event("two"),
        message("user", "two"),
        message("user", "two"),
        user_event("two"),
    ];
    assert_eq!(
        outline("codex", &records)[1..],
        [
            "Injected a warning",
            "Prompt one",
            "Prompt two",
            "Prompt two"
        ]
    );
}

#[test]
fn usage_joins_its_call_wherever_it_is_written() {
    let (one, two) = (tokens(10, 10), tokens(30, 20));
    let (asks, told) = (call("a", "x", json!({})), answer("a", ""));
    let reply = message("assistant", "done");
    for records in [
        [&asks, &one, &told, &one, &reply, &two],
        [&asks, &told, &one, &reply, &two, &two],
        [&one, &asks, &told, &one, &two, &reply],
    ] {
        let mut calls = indexmap::IndexMap::<Key, Option<u64>>::new();
        for fact in facts("codex", &records) {
            if let Fact::ModelCall(call) = fact {
                calls.insert(call.id, call.usage.map(|usage| usage.input));
            }
        }
        assert_eq!(Vec::from_iter(calls.into_values()), [Some(10), Some(20)]);
    }
}

#[test]
fn a_summary_is_paid_for_but_is_no_model_call() {
    let mut summary = message("assistant", "so far");
    summary["metadata"] = json!({"compaction_output": true});
    let records = [
        summary,
        row("token_usage_record", json!({"usage": {"input_tokens": 7}})),
        tokens(7, 7),
        row("compacted", json!({"message": "so far"})),
    ];
    assert_eq!(
        outline("codex", &records),
        ["spend 7", "compaction", "Summary so far"]
    );
}

#[test]
fn a_forks_copy_has_its_parents_keys_and_a_stranger_does_not() {
    let key = |metas: &[Value]| {
        let metas = metas.iter().map(|meta| row("session_meta", meta.clone()));
        let records: Vec<_> = metas
            .chain([message("assistant", "hi"), tokens(5, 5)])
            .collect();
        match facts("codex", &records).pop() {
            Some(Fact::ModelCall(call)) => call.key.unwrap(),
            other => panic!("{other:?}"),
        }
    };
    let (root, fork) = (
        json!({"id": "a"}),
        json!({"id": "b", "forked_from_id": "a"}),
    );
    let second_fork = json!({"id": "c", "forked_from_id": "b"});
    assert_eq!(key(&[second_fork, fork, root.clone()]), key(&[root]));
    assert_ne!(key(&[json!({"id": "a"})]), key(&[json!({"id": "z"})]));
}

#[test]
fn a_cell_counts_as_its_inner_calls_or_else_as_one() {
    let records = [
        cell(
            "a",
            "await tools.update_plan({plan: [{step: \"x: y\", status: \"pending\"},]})",
        ),
        answer("a", DONE),
        cell(
            "b",
            "for (const cmd of all) await tools.exec_command({cmd})",
        ),
        ran("exec-1", "ls", Some(0)),
        ran("exec-2", "rm x", None),
        answer(
            "b",
            "Script failed\nOutput:\nexec_command failed: Rejected(\"no\")",
        ),
        cell("c", r#"tools.exec_command({"cmd": "make"})"#),
        answer("c", DONE),
        ran("exec-3", "make", Some(2)),
    ];
    #[rustfmt::skip]
    assert_eq!(outline("codex", &records), [
        "call a update_plan", "plan of 1", "ok a",
        "call b exec_command", "call b $ ls", "ok b 0", "call exec-2 $ rm x", "denied exec-2", "denied exec-2",
        "call c $ make", "unknown c", "call c $ make", "failed c 2",
    ]);
}

#[test]
fn a_polled_exit_belongs_to_the_command() {
    let records = [
        call("a", "exec_command", json!({"cmd": "make"})),
        answer(
            "a",
            "Chunk ID: 1\nProcess running with session ID 7\nOutput:\n",
        ),
        call("b", "write_stdin", json!({"session_id": 7})),
        ran("a", "make", Some(2)),
        answer("b", "Chunk ID: 2\nProcess exited with code 2\nOutput:\n"),
    ];
    let expected = [
        "call a $ make",
        "unknown a",
        "call b write_stdin",
        "failed a 2",
        "ok b",
    ];
    assert_eq!(outline("codex", &records), expected);
}

#[test]
fn only_whole_output_is_given_as_printed() {
    for (shown, printed) in [
        (
            "Exit code: 0\nWall time: 1 seconds\nOutput:\nExit code: 1\n",
            Some("Exit code: 1\n"),
        ),
        (r#"{"output":"a","metadata":{"exit_code":0}}"#, Some("a")),
        ("Exit code: 0\nTotal output lines: 900\nOutput:\na\n", None),
        (
            "Process exited with code 0\nOutput:\na…12 tokens truncated…z",
            None,
        ),
        ("Process exited with code 0\nOutput:\n", None),
        (
            "Exit code: 0\nOutput:\na\n... command output truncated for persistence ...\nz",
            None,
        ),
    ] {
        let result = output::result("a", shown.to_owned());
        assert_eq!(
            (result.exit_code, result.printed.as_deref()),
            (Some(0), printed)
        );
    }
}

#[test]
fn a_patch_given_to_the_shell_is_an_edit() {
    let patch = "*** Begin Patch\n*** Delete File: it's\n*** End Patch";
    let records = [call(
        "a",
        "shell",
        json!({"command": ["apply_patch", patch], "workdir": "/app"}),
    )];
    assert_eq!(outline("codex", &records), ["call a Delete:/app/it's"]);
}

#[test]
fn a_subagent_is_not_credited_with_its_parents_history() {
    let mut records = [
        row(
            "session_meta",
            json!({"id": "b", "subagent_history_start_ordinal": 4}),
        ),
        message("user", "the parent's prompt"),
        call("a", "exec_command", json!({"cmd": "ls"})),
        row("event_msg", json!({"type": "turn_aborted"})),
        message("assistant", "own"),
    ];
    for (ordinal, record) in records.iter_mut().enumerate() {
        record["ordinal"] = json!(ordinal);
    }
    assert_eq!(
        outline("codex", &records),
        ["Injected the parent's prompt", "Reply own"]
    );
}

#[test]
fn a_rollback_returns_to_the_last_prompt_that_stands() {
    let back = row(
        "event_msg",
        json!({"type": "thread_rolled_back", "num_turns": 1}),
    );
    let ask = user_event;
    let all = facts("codex", &[ask("a"), ask("b"), back.clone(), ask("c"), back]);
    let Fact::Node(first) = all[0] else {
        panic!("{all:?}");
    };
    assert_eq!(all.last(), Some(&Fact::Rewind { to: Some(first) }));
}

#[test]
fn a_subagents_file_belongs_to_the_thread_at_the_top() {
    let meta = json!({"id": "c", "session_id": "a", "parent_thread_id": "b"});
    let identity = identify(&[Sample::of(&row("session_meta", meta).to_string())]).unwrap();
    assert_eq!(
        (identity.native_id.as_deref(), identity.scope),
        (Some("a"), Scope::agent("c"))
    );
    let found = companions(
        "s/2026/12/31/rollout-a.jsonl".as_ref(),
        &Identity::default(),
    );
    assert!(found.shared[1].0.ends_with("s/2027/01/01"));
}
