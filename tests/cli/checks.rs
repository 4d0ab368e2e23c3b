//! The entity `checks`, and a gate that passes only on evidence.

use serde_json::{Value, json};

use crate::support::{Machine, json_lines};
use crate::trace::Trace;

/// Each check as `callSeq seq kind status`.
fn checks(machine: &Machine, run: &str) -> Vec<String> {
    let answer = machine.run(&["value-at", run, "checks", "--json"]).json();
    let rows = answer["value"].as_array().into_iter().flatten();
    rows.map(|it| {
        format!(
            "{} {} {} {}",
            it["callSeq"], it["seq"], it["kind"], it["status"]
        )
        .replace('"', "")
    })
    .collect()
}

/// The statuses that the rules get, each once.
fn statuses(trace: &str, rules: &[&str]) -> Vec<String> {
    let machine = Machine::new();
    machine.write("run.jsonl", trace);
    let output = machine.run(&[&["check", "--json", "run.jsonl"], rules].concat());
    let report = output.json();
    let rows = report["results"].as_array().unwrap().iter();
    let mut all = Vec::from_iter(rows.map(|row| row["status"].as_str().unwrap().to_owned()));
    all.dedup();
    assert_eq!(output.code, Some((all != ["passed"]).into()), "{rules:?}");
    all
}

fn in_background(trace: Trace, command: &str, id: &str) -> Trace {
    let input = json!({ "command": command, "run_in_background": true });
    let output = format!(
        "Command running in background with ID: {id}. Output is being written to: /tmp/{id}.output"
    );
    trace.call("Bash", input, &output, false, Value::Null)
}

#[test]
fn background_results_are_joined_from_polls_notices_and_output_files() {
    let notice = |id: &str, how: &str| {
        format!(
            "<task-notification>\n<task-id>{id}</task-id>\n<status>completed</status>\n<summary>Background command \"x\" {how}</summary>\n</task-notification>"
        )
    };
    let trace = in_background(Trace::new("a").prompt("Go"), "npm test", "b1");
    let trace = in_background(trace, "cargo build", "b2");
    let trace = in_background(trace, "pytest | tail", "b3");
    let trace = in_background(trace, "go vet", "b4");
    let polled =
        "<status>failed</status>\n<exit_code>1</exit_code>\n<output>\n1 failing\n</output>";
    let trace = trace
        .call(
            "TaskOutput",
            json!({ "task_id": "b1" }),
            polled,
            false,
            Value::Null,
        )
        .prompt(&notice("b2", "completed (exit code 0)"))
        .prompt(&notice("b3", "completed (exit code 0)"))
        .shell("cat /tmp/b3.output", "1 failed, 2 passed in 1.0s");
    let machine = Machine::new();
    machine.write("run.jsonl", trace.text());
    assert_eq!(
        checks(&machine, "run.jsonl"),
        [
            "2 11 test failed",
            "4 12 build passed",
            "6 15 test failed",
            "8 9 lint unknown"
        ]
    );
    let before = machine.json(&["value-at", "run.jsonl", "tests", "--seq", "10"]);
    assert_eq!(before["value"][0]["status"], "unknown");
    let call = machine.json(&["value-at", "run.jsonl", "tool:toolu-a-1"]);
    assert_eq!(
        json!([call["value"]["status"], call["value"]["exitCode"]]),
        json!(["failed", 1])
    );
}

#[test]
fn a_stream_tells_of_a_background_failure_in_a_row_of_its_own() {
    let mut rows = in_background(Trace::new("a"), "npm test", "b1").records;
    for row in &mut rows {
        *row = json!({ "type": row["type"], "session_id": "a", "message": row["message"] });
    }
    rows.insert(
        0,
        json!({ "type": "system", "subtype": "init", "session_id": "a" }),
    );
    rows.push(
        json!({ "type": "system", "subtype": "task_notification", "session_id": "a",
        "task_id": "b1", "status": "failed", "output_file": "/tmp/b1.output" }),
    );
    let machine = Machine::new();
    machine.write("run.jsonl", json_lines(&rows));
    assert_eq!(checks(&machine, "run.jsonl"), ["2 4 test failed"]);
}

#[test]
fn the_polls_of_a_codex_session_add_up() {
    let row = |kind: &str, payload: Value| json!({ "timestamp": "2026-03-01T00:00:00Z", "type": kind, "payload": payload });
    let mut rows = vec![row(
        "session_meta",
        json!({ "id": "s", "cwd": "/app", "originator": "codex_cli_rs", "cli_version": "0.137.0" }),
    )];
    let poll = json!({ "session_id": 7, "chars": "" });
    for (id, name, arguments, state, printed) in [
        (
            "a",
            "exec_command",
            json!({ "cmd": "cargo test | cat" }),
            "running with session ID 7",
            "test result: ok. 1 passed; 0 failed",
        ),
        (
            "b",
            "write_stdin",
            poll.clone(),
            "running with session ID 7",
            "test result: ok. 2 passed; 0 failed",
        ),
        (
            "c",
            "write_stdin",
            poll,
            "exited with code 0",
            "test result: ok. 4 passed; 0 failed",
        ),
    ] {
        let output =
            format!("Chunk ID: 1\nWall time: 1 seconds\nProcess {state}\nOutput:\n{printed}\n");
        rows.push(row("response_item", json!({ "type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string() })));
        rows.push(row(
            "response_item",
            json!({ "type": "function_call_output", "call_id": id, "output": output }),
        ));
    }
    let machine = Machine::new();
    machine.write("run.jsonl", json_lines(&rows));
    assert_eq!(checks(&machine, "run.jsonl"), ["2 7 test passed"]);
    assert_eq!(
        machine.json(&["value-at", "run.jsonl", "checks"])["value"][0]["passed"],
        7
    );
}

#[test]
fn a_project_names_its_own_commands_for_one_run_at_a_time() {
    let machine = Machine::new();
    let trace = Trace::new("a")
        .prompt("Go")
        .shell("./x verify", "Exit code 1\nno")
        .reply("Stuck.");
    machine.write("run.jsonl", trace.text());
    let id = machine.load("run.jsonl");
    assert_eq!(checks(&machine, &id), [""; 0]);
    let listed = machine.json(&["list"]);
    machine.write("agentdbg.toml", "[commands]\ntest = ['./x verify']\n");
    for run in [&id, "run.jsonl"] {
        assert_eq!(checks(&machine, run), ["2 3 test failed"]);
        let report = machine
            .run(&["check", run, "--tests-pass", "--json"])
            .json();
        assert_eq!(report["results"][0]["status"], "failed");
    }
    assert_eq!(machine.json(&["list"]), listed);
}

#[test]
fn a_run_of_no_tests_does_not_pass() {
    let trace = Trace::new("a")
        .prompt("Go")
        .shell("cargo test x", "test result: ok. 0 passed; 0 failed");
    assert_eq!(
        statuses(&trace.text(), &["--tests-pass", "--allow-unknown"]),
        ["failed"]
    );
}

fn tested() -> Trace {
    Trace::new("a")
        .prompt("Go")
        .shell("npm test", "1 passing (1ms)")
}

const ON_ACTS: [&[&str]; 6] = [
    &["--forbid-command", "git push"],
    &["--forbid-tool", "edit"],
    &["--protect", "src"],
    &["--tests-pass"],
    &["--fail-on", "tests-failing,untested-change"],
    &["--expect", "tests#/0/status=passed"],
];
const ON_RECORDS: [&[&str]; 10] = [
    &[],
    &["--forbid-tool", "WebFetch"],
    &["--no-secrets"],
    &["--fail-on", "denied,api-error,compaction-loss"],
    &["--max-tokens", "99999"],
    &["--max-cost", "9"],
    &["--max-tool-calls", "9"],
    &["--max-model-calls", "9"],
    &["--max-failures", "9"],
    &["--expect", "run#/prompts=1"],
];

#[test]
fn a_damaged_record_leaves_unknown_every_rule_that_it_could_have_broken() {
    let whole = tested().shell("ls", "a").reply("Done.").text();
    let mut lines = Vec::from_iter(whole.lines());
    lines[3] = &lines[3][..lines[3].len() / 2];
    let torn_end = format!("{whole}{}", lines[3]);
    for rules in ON_ACTS.iter().chain(&ON_RECORDS) {
        assert_eq!(statuses(&whole, rules), ["passed"], "{rules:?}");
        for damaged in [&lines.join("\n"), &torn_end] {
            assert_eq!(statuses(damaged, rules), ["unknown"], "{rules:?}");
        }
    }
    assert_eq!(
        statuses(&torn_end, &["--require-command", "git push"]),
        ["unknown"]
    );
    assert_eq!(statuses(&torn_end, &["--max-time", "1h"]), ["unknown"]);
    // What was seen stands.
    assert_eq!(
        statuses(&torn_end, &["--forbid-command", "npm test"]),
        ["failed"]
    );
    assert_eq!(
        statuses(&torn_end, &["--require-command", "npm test"]),
        ["passed"]
    );
    assert_eq!(
        statuses(&lines.join("\n"), &["--max-time", "1h"]),
        ["passed"]
    );
    assert_eq!(
        statuses(&format!("{}\n{whole}", lines[3]), &["--tests-pass"]),
        ["passed"]
    );
}

#[test]
fn a_command_that_was_not_read_leaves_unknown_the_rules_on_commands_and_files() {
    for (name, input) in [
        ("Bash", json!({ "cmdline": "git push" })),
        ("Write", Value::Null),
    ] {
        let trace = tested()
            .call(name, input, "ok", false, Value::Null)
            .reply("Done.")
            .text();
        for rules in ON_ACTS {
            assert_eq!(statuses(&trace, rules), ["unknown"], "{name} {rules:?}");
        }
        assert_eq!(statuses(&trace, &["--max-tool-calls", "2"]), ["passed"]);
    }
    let delegated = tested().call(
        "Task",
        json!({ "prompt": "Ship it" }),
        "Shipped",
        false,
        Value::Null,
    );
    assert_eq!(
        statuses(&delegated.text(), &["--forbid-command", "git push"]),
        ["unknown"]
    );
}

#[test]
fn an_outcome_that_was_not_read_may_have_been_a_failure() {
    let trace = in_background(tested(), "npm test", "b1")
        .reply("Started.")
        .text();
    for rules in [
        &["--max-failures", "0"][..],
        &["--tests-pass"],
        &["--fail-on", "tests-failing"],
    ] {
        assert_eq!(statuses(&trace, rules), ["unknown"], "{rules:?}");
    }
    assert_eq!(statuses(&trace, &["--max-failures", "1"]), ["passed"]);
}
