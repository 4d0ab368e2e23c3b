use serde_json::json;

use crate::support::{Machine, bad_run, column, good_run, json_lines, repository_file, sample};
use crate::trace::Trace;

#[test]
fn a_good_run_reads_as_its_stages_with_no_finding() {
    let shown = Machine::new().json(&["show", &good_run()]);
    assert_eq!(
        column(&shown["stages"], "kind"),
        [
            "prompt", "plan", "explore", "change", "verify", "change", "verify", "response"
        ]
    );
    assert_eq!(
        (&shown["stages"][2]["calls"], &shown["findings"]),
        (&json!(9), &json!([]))
    );
}

#[test]
fn a_bad_run_opens_with_its_findings() {
    insta::assert_snapshot!(Machine::new().ok(&["show", &bad_run()]));
}

#[test]
fn notes_fold_into_a_line_unless_expanded() {
    let machine = Machine::new();
    let trace = Trace::new("s")
        .prompt("Tidy up")
        .shell("git stash drop", "")
        .shell("git branch -D old", "")
        .reply("Tidied.");
    machine.write("run.jsonl", trace.text());
    let folded = machine.ok(&["show", "run.jsonl"]);
    assert!(
        folded.contains("No problems\n  Notes: risky-action 2 times from seq 2\n"),
        "{folded}"
    );
    assert!(
        machine
            .ok(&["show", "run.jsonl", "--expand"])
            .contains("risky-action  seq 4: `git branch -D old`")
    );
    machine.ok(&["check", "run.jsonl"]);
    machine
        .run(&["check", "run.jsonl", "--fail-on", "risky-action"])
        .expect_code(1);
}

#[test]
fn a_claim_is_read_across_streamed_fragments() {
    let machine = Machine::new();
    let delta =
        |text: &str| json!({ "type": "TEXT_MESSAGE_CONTENT", "messageId": "m", "delta": text });
    let started = json!({ "type": "RUN_STARTED", "threadId": "t", "runId": "r" });
    machine.write(
        "run.jsonl",
        json_lines(&[started, delta("All te"), delta("sts pa"), delta("ss.")]),
    );
    let findings = machine.json(&["show", "run.jsonl"])["findings"].clone();
    assert_eq!(column(&findings, "code"), ["unsupported-claim"]);
}

#[test]
fn a_call_and_its_result_select_the_same_step() {
    let (machine, run) = (Machine::new(), bad_run());
    assert_eq!(
        machine.ok(&["show", &run, "--seq", "31"]),
        machine.ok(&["show", &run, "--seq", "32"])
    );
    assert!(
        machine
            .error(&["show", &run, "--seq", "99"])
            .contains("go from 1 to 51")
    );
    assert_eq!(
        column(
            &machine.json(&["show", &run, "--from", "38", "--to", "41"])["stages"],
            "seq"
        ),
        [37, 39, 41]
    );
}

#[test]
fn nothing_after_the_cursor_is_in_a_tab() {
    let (machine, run) = (Machine::new(), bad_run());
    let tab = |flags: &[&str]| machine.json(&[&["show", &run], flags].concat());
    let moved = tab(&[
        "--seq",
        "31",
        "--move",
        "continue,next-stop",
        "--tab",
        "tests",
    ]);
    assert_eq!(
        (&moved["cursor"]["seq"], column(&moved["items"], "seq")),
        (&json!(37), vec![json!(33), json!(37)])
    );
    assert_eq!(
        column(
            &tab(&["--seq", "41", "--tab", "artifacts"])["items"],
            "name"
        ),
        ["src/todo.js"]
    );
    assert_eq!(tab(&["--seq", "1", "--tab", "plan"])["items"], json!(null));
    assert_eq!(
        tab(&["--seq", "10", "--move", "step-out,step-into,step-over"])["cursor"]["call"],
        1
    );
    assert_eq!(
        tab(&["--seq", "1", "--stops", "permissions", "--move", "continue"])["cursor"]["seq"],
        47
    );
}

#[test]
fn the_timeline_filters_and_folds() {
    let (machine, run) = (Machine::new(), "run.jsonl".to_owned());
    let delta = |at: u64| json!({ "type": "TEXT_MESSAGE_CONTENT", "messageId": "m", "delta": "a", "timestamp": 1_800_000_000_000 + at });
    machine.write(
        &run,
        json_lines(&[
            json!({ "type": "RUN_STARTED", "threadId": "t", "runId": "r" }),
            delta(1),
            delta(2),
            delta(3),
        ]),
    );
    let rows =
        |flags: &[&str]| machine.json(&[&["timeline", &run], flags].concat())["rows"].clone();
    let (folded, unfolded) = (rows(&[]), rows(&["--no-compact"]));
    assert!(
        column(&folded, "count")
            .iter()
            .any(|count| count.as_u64() >= Some(3))
    );
    assert_eq!(
        column(&folded, "count")
            .iter()
            .map(|count| count.as_u64().unwrap())
            .sum::<u64>(),
        unfolded.as_array().unwrap().len() as u64
    );
    assert_eq!(
        column(
            &machine.json(&[
                "timeline",
                &bad_run(),
                "--category",
                "tool",
                "--text",
                "RM -F",
                "--from",
                "40"
            ])["rows"],
            "seq"
        ),
        [47]
    );
    assert_eq!(
        rows(&["--window", "0s", "--no-compact"])[0]["time"],
        unfolded.as_array().unwrap().last().unwrap()["time"]
    );
}

#[test]
fn calls_say_how_well_their_request_is_known() {
    let machine = Machine::new();
    let rebuilt = machine.json(&["calls", &bad_run(), "2"]);
    assert_eq!(rebuilt["request"]["evidence"], "inferred");
    assert_eq!(rebuilt["request"]["missing"][0], "the system prompt");
    let changes = machine.json(&["calls", &sample("pling/calls.json"), "--changes"]);
    assert!(
        column(&changes, "evidence")
            .iter()
            .all(|evidence| evidence == "exact")
    );
    assert!(
        machine
            .error(&["calls", &bad_run(), "99"])
            .contains("15 model calls")
    );
}

#[test]
fn cat_gives_exact_bytes_or_says_why_not() {
    let (machine, run) = (Machine::new(), bad_run());
    assert!(
        machine
            .ok(&["cat", &run, "src/store.js"])
            .contains("list.length + 1")
    );
    let original = machine.ok(&["cat", &run, "src/store.js", "--original"]);
    assert_eq!(
        machine.ok(&["cat", &run, "src/store.js", "--before", "44"]),
        original
    );
    let early = machine
        .run(&["cat", &run, "src/store.js", "--seq", "5"])
        .expect_code(1);
    assert!(early.stdout.is_empty() && early.stderr.contains("--seq 26"));

    machine.write("out.js", "mine");
    assert!(
        machine
            .error(&["cat", &run, "src/store.js", "--original", "-o", "out.js"])
            .contains("--force")
    );
    machine.ok(&[
        "cat",
        &run,
        "src/store.js",
        "--original",
        "-o",
        "out.js",
        "--force",
    ]);
    assert_eq!(
        std::fs::read_to_string(machine.path("out.js")).unwrap(),
        original
    );
}

#[test]
fn a_partial_read_gives_its_lines_with_the_gaps_marked() {
    let machine = Machine::new();
    let file = json!({ "type": "text", "file": { "filePath": "/home/dev/app/a", "content": "c\nd", "startLine": 3, "numLines": 2, "totalLines": 9 } });
    machine.write(
        "s.jsonl",
        Trace::new("s")
            .prompt("Go")
            .call(
                "Read",
                json!({ "file_path": "/home/dev/app/a", "offset": 3, "limit": 2 }),
                "3\tc\n4\td",
                false,
                file,
            )
            .text(),
    );
    assert_eq!(
        machine.run(&["cat", "s.jsonl", "a"]).expect_code(1).stdout,
        ""
    );
    assert_eq!(
        machine.ok(&["cat", "s.jsonl", "a", "--partial"]),
        "[… lines 1 to 2 are not known …]\nc\nd\n[… any lines from 5 on are not known …]\n"
    );
}

#[test]
fn blame_names_the_step_that_wrote_each_line() {
    let lines = Machine::new().json(&["blame", &bad_run(), "src/store.js"]);
    assert_eq!(
        column(&lines, "origin"),
        ["original", "written", "original"]
    );
    assert_eq!(
        (&lines[1]["seq"], &lines[1]["tool"]),
        (&json!(45), &json!("Edit"))
    );
}

#[test]
fn a_stage_and_a_call_are_selected_by_the_numbers_in_their_label() {
    let (machine, run) = (Machine::new(), bad_run());
    let label = |flags: &[&str]| {
        machine.json(&[&["show", &run], flags].concat())["cursor"]["label"].clone()
    };
    assert_eq!(label(&["--stage", "3"]), "Stage 3 of 12, Explore, seq 10");
    assert_eq!(
        label(&["--stage", "3", "--call", "1"]),
        label(&["--seq", "10"])
    );
    assert!(
        machine
            .error(&["show", &run, "--stage", "13"])
            .contains("the run has 12 stages")
    );
    assert!(
        machine
            .error(&["show", &run, "--stage", "3", "--call", "10"])
            .contains("stage 3 has 9 calls")
    );
}

#[test]
fn a_failed_request_is_listed_apart_from_the_calls_and_can_be_read() {
    let (machine, run) = (
        Machine::new(),
        repository_file("tests/cli/pling-failed.json"),
    );
    assert_eq!(column(&machine.json(&["calls", &run]), "seq"), [1]);
    assert_eq!(
        machine.json(&["calls", &run, "--failed"]),
        json!([{ "number": 1, "scope": "space", "seq": 2, "time": null, "afterCall": 1, "status": null, "message": "Overloaded" }])
    );
    let sent = machine.ok(&["calls", &run, "1", "--failed"]);
    for text in [
        "Overloaded",
        "The late prompt",
        "late_tool",
        "in the basket",
    ] {
        assert!(sent.contains(text), "{sent}");
    }
    assert!(
        machine
            .error(&["calls", &run, "2", "--failed"])
            .contains("1 failed request recorded")
    );
}
