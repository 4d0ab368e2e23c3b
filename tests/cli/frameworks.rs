//! The other agents and frameworks: where they are found, and what their samples give.

use serde_json::{Value, json};

use crate::support::{Machine, column, json_lines, sample};

fn text(name: &str) -> String {
    std::fs::read_to_string(sample(name)).unwrap()
}

#[test]
fn bare_load_finds_each_agent_in_its_folder_on_any_system() {
    let machine = Machine::new();
    for (path, name) in [
        (
            ".copilot/session-state/a/events.jsonl",
            "copilot-cli/events.jsonl",
        ),
        (
            ".cursor/projects/app/agent-transcripts/a/a.jsonl",
            "cursor/transcript.jsonl",
        ),
        (
            ".cline/data/sessions/a/a.messages.json",
            "cline/session.messages.json",
        ),
        (".qwen/projects/app/chats/a.jsonl", "qwen-code/chat.jsonl"),
        (
            ".openclaw/agents/main/sessions/a.jsonl",
            "openclaw/session.jsonl",
        ),
    ] {
        machine.write(path, text(name));
    }
    for (number, app) in [".config", "Library/Application Support", "AppData/Roaming"]
        .iter()
        .enumerate()
    {
        let session = text("vscode-chat/session.json").replace("0b7e4c1a", &number.to_string());
        machine.write(
            &format!("{app}/Code/User/workspaceStorage/w/chatSessions/a.json"),
            session,
        );
    }
    machine.ok(&["load"]);
    let mut formats = column(&machine.json(&["list"]), "format");
    formats.sort_by_key(Value::to_string);
    assert_eq!(
        formats,
        [
            "cline",
            "copilot-cli",
            "cursor",
            "openclaw",
            "qwen-code",
            "vscode-chat",
            "vscode-chat",
            "vscode-chat"
        ]
    );
}

#[test]
fn each_evaluation_counts_its_calls_failures_and_tokens_once() {
    for (name, expected) in [
        ("tau-bench/results.json", json!([1, 1, null])),
        ("mini-swe-agent/notes-1.traj.json", json!([2, 1, 600])),
        ("swe-agent/notes-1.traj", json!([3, 1, 600])),
        ("openhands/events.json", json!([2, 1, 600])),
        ("inspect/log.json", json!([1, 0, 160])),
        ("cursor/transcript.jsonl", json!([1, null, null])),
    ] {
        let stats = Machine::new().json(&["stats", &sample(name)]);
        let counts = json!([
            stats["toolCalls"],
            stats["failedToolCalls"],
            stats["tokens"]["input"]
        ]);
        assert_eq!((&stats["prompts"], counts), (&json!(1), expected), "{name}");
    }
}

#[test]
fn a_call_without_a_result_has_not_failed_until_the_talk_goes_on() {
    let machine = Machine::new();
    let failed_after = |event: serde_json::Value| {
        machine.append("run.jsonl", format!("{event}\n"));
        machine.json(&["stats", "run.jsonl"])["failedToolCalls"].clone()
    };
    machine.write(
        "run.jsonl",
        "{\"role\": \"user\", \"content\": \"Tidy up\"}\n",
    );
    let call =
        json!({"id": "c", "type": "function", "function": {"name": "rm", "arguments": "{}"}});
    assert_eq!(
        failed_after(json!({"role": "assistant", "tool_calls": [call]})),
        0
    );
    assert!(failed_after(json!({"role": "assistant", "content": "Done"})).is_null());
}

#[test]
fn the_patch_of_edits_through_the_shell_is_the_recorded_diff() {
    for name in ["mini-swe-agent/notes-1.traj.json", "swe-agent/notes-1.traj"] {
        let patch = Machine::new().ok(&["export", &sample(name), "--format", "patch"]);
        assert!(
            patch.starts_with("diff --git") && patch.ends_with("\n-x = 1\n+x = 2\n"),
            "{patch}"
        );
    }
}

#[test]
fn an_edit_is_known_only_where_it_has_a_result() {
    let machine = Machine::new();
    assert_eq!(
        machine.ok(&["cat", &sample("openhands/events.json"), "/workspace/a.py"]),
        "x = 2\n"
    );
    let unanswered = machine.run(&[
        "cat",
        &sample("cursor/transcript.jsonl"),
        "/home/dev/notes/LICENSE",
    ]);
    assert!(unanswered.stdout.is_empty() && unanswered.code != Some(0));
}

#[test]
fn conversations_that_start_alike_are_runs_of_their_own() {
    let body = |prompt| json!({"messages": [{"role": "system", "content": "Be brief"}, {"role": "user", "content": prompt}]});
    let machine = Machine::new();
    machine.write("a.jsonl", json_lines(&[body("one"), body("two")]));
    machine.write("b.json", body("three").to_string());
    for _ in 0..2 {
        machine.ok(&["load", "--full", "a.jsonl", "b.json"]);
        assert_eq!(column(&machine.json(&["list"]), "prompts"), [1, 1, 1]);
    }
}

#[test]
fn an_openhands_folder_is_one_run_whose_keys_are_not_stored() {
    let machine = Machine::new();
    let usage = json!({"prompt_tokens": 90, "cache_read_tokens": 40, "completion_tokens": 5, "response_id": "r"});
    let state = json!({"id": "c", "agent": {"llm": {"api_key": "hush-hush"}},
        "stats": {"usage_to_metrics": {"agent": {"token_usages": [usage]}}}});
    machine.write("c/base_state.json", state.to_string());
    for (number, event) in [
        json!({"kind": "ActionEvent", "id": "a", "tool_name": "terminal", "tool_call_id": "t", "llm_response_id": "r", "action": {"command": "make"}}),
        json!({"kind": "ObservationEvent", "id": "b", "action_id": "a", "tool_call_id": "t", "observation": {"is_error": false, "exit_code": 2}}),
    ].iter().enumerate() {
        machine.write(&format!("c/events/event-{number}-x.json"), format!("{event:#}"));
    }
    machine.ok(&["load", "c"]);
    let stats = machine.json(&["stats"]);
    assert_eq!(
        [
            &stats["modelCalls"],
            &stats["failedToolCalls"],
            &stats["tokens"]["input"]
        ],
        [1, 1, 50]
    );
    assert!(
        !machine
            .ok(&["value-at", "last", "raw", "--seq", "1"])
            .contains("hush")
    );
}

#[test]
fn a_stored_run_that_was_taken_for_claude_codes_is_read_anew_under_its_id() {
    let (machine, chat) = (Machine::new(), sample("qwen-code/chat.jsonl"));
    let loaded = machine.json(&["load", &chat, "--input-format", "claude-code"]);
    machine.ok(&["verify", "--rebuild"]);
    machine.ok(&["load", "--full", &chat]);
    let runs = machine.json(&["list"]);
    assert_eq!(column(&runs, "id"), column(&loaded["runs"], "id"));
    assert_eq!(
        json!([runs[0]["format"], runs[0]["toolCalls"]]),
        json!(["qwen-code", 1])
    );
}

#[test]
fn an_exit_code_saved_as_a_fraction_or_as_text_still_fails() {
    for (name, key) in [
        ("vscode-chat/session.json", "exitCode"),
        ("openhands/events.json", "exit_code"),
    ] {
        for code in ["1.0", r#""1""#] {
            let machine = Machine::new();
            let field = |code| format!(r#""{key}": {code}"#);
            machine.write("run.json", text(name).replace(&field("1"), &field(code)));
            assert_eq!(machine.json(&["stats", "run.json"])["failedToolCalls"], 1);
        }
    }
}

#[test]
fn documents_of_one_task_get_the_same_ids_in_a_batch_as_one_by_one() {
    let (together, apart) = (Machine::new(), Machine::new());
    for number in 10..30 {
        let run = text("mini-swe-agent/notes-1.traj.json")
            .replace("notes-1", &format!("task-{}", number / 4))
            .replace("b.py", &format!("b{number}.py"));
        let path = format!("runs/{number}.traj.json");
        together.write(&path, &run);
        apart.write(&path, &run);
        apart.ok(&["load", &path]);
    }
    together.ok(&["load", "runs"]);
    let holders = |machine: &Machine| {
        let holder = |number| machine.ok(&["search", "-l", &format!("b{number}.py")]);
        Vec::from_iter((10..30).map(holder))
    };
    assert_eq!(column(&together.json(&["list"]), "id").len(), 20);
    assert_eq!(holders(&together), holders(&apart));
}

/// Three runs of mini-swe-agent, of which the first two met the same error.
fn batch() -> Machine {
    let machine = Machine::new();
    for (task, error) in [
        ("a", "error: disk full"),
        ("b", "error: disk full"),
        ("c", "error: no route"),
    ] {
        let run = text("mini-swe-agent/notes-1.traj.json").replace("notes-1", task);
        machine.write(
            &format!("runs/{task}.traj.json"),
            run.replace("sed: can't read b.py", error),
        );
    }
    machine
}

fn outcomes(machine: &Machine) -> Vec<Value> {
    let outcome = |task| machine.json(&["list", "--task", task])[0]["outcome"].clone();
    ["a", "b", "c"].map(outcome).into()
}

#[test]
fn outcomes_come_from_reports_or_a_table_and_outlast_a_rebuild() {
    let machine = batch();
    machine.write("logs/a/report.json", r#"{"a": {"resolved": false}}"#);
    machine.write("logs/c/report.json", r#"{"resolved": true}"#);
    machine.ok(&["load", "runs", "--outcomes", "logs"]);
    assert_eq!(
        outcomes(&machine),
        [json!("failed"), json!(null), json!("passed")]
    );

    machine.write(
        "all.json",
        r#"{"resolved_ids": ["a"], "unresolved_ids": ["b"]}"#,
    );
    machine.ok(&["load", "runs/b.traj.json", "--outcomes", "all.json"]);
    assert_eq!(outcomes(&machine), ["failed", "failed", "passed"]);

    machine.write("scores.csv", "\u{feff}task;score\r\nb;0.5\r\n\r\n");
    machine.ok(&["load", "--outcomes", "scores.csv"]);
    machine.ok(&["verify", "--rebuild"]);
    assert_eq!(
        outcomes(&machine),
        [json!("failed"), json!(0.5), json!("passed")]
    );
    assert_eq!(
        column(&machine.json(&["list", "--outcome", "passed"]), "task"),
        ["c"]
    );
    let groups = &machine.json(&["stats", "--by", "outcome"])["groups"];
    assert_eq!(column(groups, "key"), ["0.5", "failed", "passed"]);

    machine.write("bad.csv", "a,passed\nb,maybe\n");
    let error = machine.error(&["load", "--outcomes", "bad.csv"]);
    assert!(error.contains("bad.csv: line 2: `maybe` is not"), "{error}");
}

#[test]
fn patterns_by_outcome_count_failed_and_passed_runs() {
    let machine = batch();
    machine.write("outcomes.csv", "a,failed\nb,failed\nc,passed\n");
    machine.ok(&["load", "runs", "--outcomes", "outcomes.csv"]);
    let patterns = machine.json(&["patterns", "--by", "outcome"]);
    assert_eq!(
        column(&patterns, "outcomes"),
        [json!({"failed": 2, "allFailed": 2, "passed": 0, "allPassed": 1})]
    );
}
