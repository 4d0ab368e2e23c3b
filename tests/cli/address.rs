use serde_json::json;
#[cfg(unix)]
use sha2::{Digest, Sha256};

use crate::support::{Machine, bad_run, column, good_run};
use crate::trace::Trace;

const HOSTILE: &str = "\x1b]0;owned\x07\u{9b}2J\u{202e}";

fn machine_with(trace: &Trace) -> Machine {
    let machine = Machine::new();
    machine.write("s.jsonl", trace.text());
    machine.load("s.jsonl");
    machine
}

fn edits() -> Trace {
    Trace::new("s")
        .prompt("Go")
        .create("it's.txt", "one\ntwo\n")
        .padded(80)
        .edit("it's.txt", "two", "2")
        .shell("./build.sh", "")
        .edit("it's.txt", "absent", "x")
}

#[test]
fn a_file_is_known_only_as_far_as_the_evidence_goes() {
    let machine = machine_with(&edits());
    assert_eq!(
        column(&machine.json(&["history", "last", "it's.txt"]), "seq"),
        [3, 325, 329]
    );
    let at = |seq: &str| {
        let answer = machine.json(&["value-at", "last", "/home/dev/app/it's.txt", "--seq", seq]);
        json!([
            answer["seq"],
            answer["value"]["content"],
            answer["value"]["evidence"]
        ])
    };
    assert_eq!(at("2"), json!([null, null, null]));
    assert_eq!(at("300"), json!([3, "one\ntwo\n", "exact"]));
    assert_eq!(at("325"), json!([325, "one\n2\n", "correlated"]));
    assert_eq!(at("327"), json!([325, "one\n2\n", "inferred"]));
    assert_eq!(at("329"), json!([329, null, null]));
    let unknown = machine
        .run(&["value-at", "last", "it's.txt", "--path", "content", "--raw"])
        .expect_code(1);
    assert!(unknown.stdout.is_empty() && unknown.stderr.contains("did not fit"));
}

#[test]
fn what_is_absent_is_an_answer_with_a_hint() {
    let (machine, run) = (Machine::new(), bad_run());
    let near = machine
        .run(&["value-at", &run, "file:todo.js", "--json"])
        .expect_code(0);
    assert_eq!(
        near.json(),
        json!({ "exists": false, "pathExists": false, "value": null, "seq": null })
    );
    assert!(near.stderr.contains("did you mean file:src/todo.js"));
    assert_eq!(
        machine.json(&["history", &run, "usage", "--scope", "user"]),
        json!([])
    );
    machine
        .run(&["value-at", &run, "usage", "--path", "nope", "--exit-code"])
        .expect_code(1);
    assert!(
        machine
            .run(&["history", &run, "usage", "-n", "2"])
            .stderr
            .contains("showing 2 of 15")
    );
}

#[test]
fn diff_shows_one_entity_or_lists_all_that_changed() {
    let (machine, run) = (Machine::new(), bad_run());
    let text = machine
        .run(&["diff", &run, "src/store.js", "--from", "40", "--exit-code"])
        .expect_code(1)
        .stdout;
    assert!(text.contains("+  return list.length + 1;"));
    machine.ok(&["diff", &run, "plan", "--from", "40", "--exit-code"]);
    let changed = column(
        &machine.json(&["diff", &run, "--from", "43", "--to", "45"])["entities"],
        "id",
    );
    assert!(
        changed.contains(&"file:src/store.js".into())
            && !changed.contains(&"file:src/todo.js".into())
    );
    assert!(
        machine
            .error(&["diff", &run, &good_run()])
            .contains("agentdbg compare")
    );
}

#[test]
fn a_journal_has_scopes_tombstones_and_exact_numbers() {
    let machine = Machine::new();
    let put = |json: &str, scope: &str| {
        machine
            .pipe(
                json,
                &[
                    "load", "-", "--space", "shop", "--entity", "cart", "--scope", scope,
                ],
            )
            .expect_code(0)
    };
    put(r#"{"total": 0.10000000000000000001}"#, "space");
    put(r#"{"total": 2}"#, "user:ada");
    put(r#"{"total": 2}"#, "space");
    machine.ok(&["load", "--space", "shop", "--entity", "cart", "--delete"]);
    assert_eq!(
        column(&machine.json(&["history", "shop", "cart"]), "op"),
        ["set", "patch", "delete"]
    );
    assert_eq!(
        machine.ok(&["value-at", "shop", "cart", "--seq", "1", "--path", "total"]),
        "0.10000000000000000001\n"
    );
    assert_eq!(
        machine.json(&["value-at", "shop", "cart", "--as", "ada"])["value"],
        json!({ "total": 2 })
    );
    let overlay = machine.json(&["overlay", "shop", "cart"]);
    assert_eq!(
        (
            column(&overlay["variants"], "summary"),
            &overlay["divergent"]
        ),
        (vec!["(absent)".into(), "{total: 2}".into()], &json!(true))
    );
    let found = machine
        .pipe(
            "2",
            &[
                "history",
                "shop",
                "cart",
                "--match",
                "-",
                "--path",
                "total",
                "--all-scopes",
                "--json",
            ],
        )
        .json();
    assert_eq!(
        found,
        json!([{ "scope": "space", "seq": 3, "untilSeq": 4, "links": [] }, { "scope": "user:ada", "seq": 2, "untilSeq": null, "links": [] }])
    );
}

#[cfg(unix)]
#[test]
fn the_commands_that_provenance_prints_reproduce_the_value() {
    let machine = machine_with(&edits());
    for space in ["last", "s.jsonl"] {
        let found = machine.json(&[
            "provenance",
            space,
            "it's.txt",
            "--seq",
            "326",
            "--path",
            "content",
        ]);
        assert_eq!(found["sources"][0]["lines"], json!([[3, 3], [325, 325]]));
        let outputs = Vec::from_iter(column(&found["commands"], "command").iter().map(|command| {
            machine
                .shell(command.as_str().unwrap())
                .expect_code(0)
                .stdout
        }));
        assert_eq!(outputs[1], "one\n2\n");
        assert_eq!(found["sha256"], hex::encode(Sha256::digest(&outputs[1])));
        assert!(outputs[2].contains("row-s-324") && edits().text().starts_with(&outputs[3]));
    }
}

#[test]
fn trace_text_cannot_drive_the_terminal_but_stays_intact_as_data() {
    let machine = machine_with(
        &Trace::new("s")
            .prompt(HOSTILE)
            .create(HOSTILE, HOSTILE)
            .create("a", HOSTILE)
            .shell(HOSTILE, HOSTILE)
            .reply(HOSTILE),
    );
    let commands: [&[&str]; 14] = [
        &["list"],
        &["list", "last"],
        &["show", "last"],
        &["show", "last", "--seq", "6"],
        &["timeline", "last"],
        &["calls", "last", "4"],
        &["search", "owned"],
        &["history", "last", "messages"],
        &["diff", "last"],
        &["blame", "last", "a"],
        &["value-at", "last", "a"],
        &["export", "last", "--format", "md"],
        &["export", "last", "--format", "csv"],
        &[
            "check",
            "last",
            "--forbid-tool",
            "Bash",
            "--report",
            "github",
        ],
    ];
    for command in commands {
        let output = machine.run(&[command, &["--color", "always"]].concat());
        let all = output.stdout + &output.stderr;
        assert!(
            all.contains("owned")
                && !all.contains("\x1b]")
                && !all.contains(['\x07', '\u{9b}', '\u{202e}']),
            "{command:?}: {all:?}"
        );
    }
    assert_eq!(
        machine.ok(&["value-at", "last", "a", "--path", "content", "--raw"]),
        HOSTILE
    );
    assert_eq!(
        machine.json(&["value-at", "last", "a"])["value"]["content"],
        HOSTILE
    );
}

#[test]
fn a_closed_pipe_is_quiet() {
    let machine = machine_with(&edits());
    for command in [&["value-at", "last", "messages"][..], &["export", "last"]] {
        let mut running = machine.start(command);
        drop(running.0.stdout.take());
        assert!(running.0.wait().unwrap().success());
    }
}
