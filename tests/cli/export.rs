use serde_json::{Value, json};

use crate::http::{Server, response};
use crate::support::{Machine, bad_run, column, json_lines};
use crate::trace::Trace;

const FORMATS: [&str; 7] = ["json", "jsonl", "md", "csv", "html", "atif", "otlp"];

/// Each a text, and the part of it that must not leave. They are put together here so that no scanner
/// takes this file for a leak.
fn planted() -> Vec<(String, String)> {
    let noise = |seed: &str, length: usize| {
        blake3::hash(seed.as_bytes())
            .to_hex()
            .replace('a', "Q")
            .replace('b', "Z")[..length]
            .to_owned()
    };
    let forms = [
        ("sk-ant-api03-{}", 48),
        ("export GITHUB=ghp_{}", 36),
        ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{}", 43),
        ("postgres://admin:{}@db.internal/app", 14),
        ("DB_PASSWORD={}", 16),
        ("Authorization: Bearer {}", 32),
        ("{\"nested\": \"{\\\"api_key\\\": \\\"{}\\\"}\"}", 24),
        (
            concat!(
                "-----BEGIN RSA ",
                "PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----"
            ),
            64,
        ),
        ("ticket ACME-{}", 12),
    ];
    forms
        .map(|(form, length)| {
            (
                form.replace("{}", &noise(form, length)),
                noise(form, length),
            )
        })
        .into()
}

#[test]
fn no_planted_secret_is_in_any_export_but_raw() {
    let machine = Machine::new();
    machine.write("agentdbg.toml", "[redact]\npatterns = ['ACME-\\w+']");
    let trace = planted().iter().fold(Trace::new("s"), |trace, (text, _)| {
        trace
            .prompt(text)
            .create(".env", &format!("{text}\n"))
            .shell(&format!("echo '{text}'"), text)
            .reply(text)
    });
    machine.write("s.jsonl", trace.prompt("An ordinary sentence").text());
    for format in FORMATS {
        let output = machine
            .run(&["export", "s.jsonl", "--format", format])
            .expect_code(0);
        for (text, secret) in planted() {
            assert!(
                !output.stdout.contains(&secret[..10]),
                "{format} has {text}"
            );
        }
        assert!(
            output.stdout.contains("An ordinary sentence") && !output.stdout.contains("/home/dev"),
            "{format}"
        );
        assert!(output.stderr.starts_with("redacted "), "{}", output.stderr);
    }
    assert!(
        machine
            .ok(&["export", "s.jsonl", "--no-redact"])
            .contains(&planted()[0].1)
    );
    assert!(
        machine
            .run(&["export", "s.jsonl", "--format", "raw"])
            .stderr
            .contains("not redacted")
    );
    assert!(
        machine
            .error(&["export", "s.jsonl", "--format", "patch"])
            .contains("--no-redact")
    );
}

#[test]
fn a_secret_that_was_streamed_in_pieces_is_redacted() {
    let (machine, (text, secret)) = (Machine::new(), planted().remove(0));
    let pieces = text.as_bytes().chunks(12).map(|piece| json!({ "type": "TEXT_MESSAGE_CONTENT", "messageId": "m", "delta": String::from_utf8_lossy(piece) }));
    machine.write(
        "run.jsonl",
        json_lines(&Vec::from_iter(
            [json!({ "type": "RUN_STARTED", "threadId": "t", "runId": "r" })]
                .into_iter()
                .chain(pieces),
        )),
    );
    for format in FORMATS {
        let exported = machine.ok(&["export", "run.jsonl", "--format", format]);
        assert!(
            (0..40).all(|at| !exported.contains(&secret[at..at + 8])),
            "{format}"
        );
    }
}

#[test]
fn a_colleagues_seq_is_mine() {
    let machine = Machine::new();
    for name in ["shared.json", "shared.jsonl"] {
        machine.ok(&["export", &bad_run(), "-o", name]);
        let outline = |run: &str| {
            ["stages", "findings"].map(|part| column(&machine.json(&["show", run])[part], "seq"))
        };
        assert_eq!(outline(name), outline(&bad_run()));
        assert_eq!(
            machine.ok(&["cat", name, "src/todo.js", "--seq", "40"]),
            machine.ok(&["cat", &bad_run(), "src/todo.js", "--seq", "40"])
        );
    }
}

#[test]
fn an_export_can_be_a_range_or_a_filtered_timeline() {
    let (machine, run) = (Machine::new(), bad_run());
    let seqs = |flags: &[&str]| {
        let mut seqs = column(
            &machine.json(&[&["export", &run], flags].concat())["events"],
            "seq",
        );
        seqs.dedup();
        seqs
    };
    assert_eq!(seqs(&["--from", "44", "--to", "45"]), [44, 45]);
    assert_eq!(seqs(&["--text", "rm -f", "--category", "tool"]), [47]);
    assert!(
        !machine
            .ok(&["export", &run, "--format", "html", "--from", "47"])
            .contains("list.length + 1")
    );
    machine.write("s.jsonl", std::fs::read(&run).unwrap());
    assert!(
        machine
            .error(&["export", "s.jsonl", "-o", "s.jsonl"])
            .contains("what this command reads")
    );
}

#[test]
fn an_export_of_all_runs_marks_what_another_counts() {
    let machine = Machine::new();
    let parent = || {
        Trace::new("parent")
            .prompt("Go")
            .shell("ls", "a")
            .reply("Done")
    };
    let mut fork = parent().prompt("Again").shell("ls", "b");
    fork.records
        .iter_mut()
        .for_each(|record| record["sessionId"] = "fork".into());
    machine.write("runs/parent.jsonl", parent().text());
    machine.write("runs/fork.jsonl", fork.text());
    machine.load("runs");
    let lines = Vec::from_iter(
        machine
            .ok(&["export", "--all", "--format", "jsonl"])
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()),
    );
    let own_calls = lines
        .iter()
        .filter(|line| line["type"] == "tool_call" && line["copy"] == false);
    assert_eq!(
        (own_calls.count(), &machine.json(&["stats"])["toolCalls"]),
        (2, &json!(2))
    );
}

#[test]
fn a_patch_names_the_edits_that_it_cannot_know() {
    let machine = Machine::new();
    machine.write(
        "s.jsonl",
        Trace::new("s")
            .prompt("Go")
            .create("new.txt", "a\n")
            .edit("unread.txt", "x", "y")
            .text(),
    );
    let output = machine
        .run(&["export", "s.jsonl", "--format", "patch"])
        .expect_code(0);
    assert_eq!(
        output.stdout,
        "diff --git a/new.txt b/new.txt\nnew file mode 100644\n--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1,1 @@\n+a\n"
    );
    assert!(output.stderr.contains("unread.txt is not in the patch"));
}

#[test]
fn a_busy_collector_is_tried_again_and_a_refusing_one_reported() {
    let machine = Machine::new();
    let busy = Server::start(|_, number| response(if number == 0 { 503 } else { 200 }, "", ""));
    machine.ok(&["export", &bad_run(), "--endpoint", &busy.url]);
    assert_eq!(
        Vec::from_iter(busy.requests().into_iter().map(|request| request.path)),
        ["/v1/traces"; 2]
    );
    let refusing = Server::start(|_, _| response(400, "", "bad spans"));
    assert!(
        machine
            .error(&["export", &bad_run(), "--endpoint", &refusing.url])
            .contains("answered 400: bad spans")
    );
}

#[test]
fn no_shortened_text_shows_a_secret() {
    let machine = Machine::new();
    // Whatever the length of a title or a message, one of these is cut in or just after its password.
    let trace = (0..220)
        .step_by(5)
        .fold(Trace::new("s").prompt("Go"), |trace, length| {
            let command = format!(
                "psql {} db://app:QZJQZJQ@db/{}",
                "-".repeat(length),
                "-".repeat(220 - length)
            );
            (0..3).fold(trace, |trace, _| trace.shell(&command, "Exit code 1"))
        });
    machine.write("s.jsonl", trace.text());
    let exports = FORMATS.map(|format| vec!["export", "s.jsonl", "--format", format]);
    let check = [
        "check",
        "s.jsonl",
        "--fail-on",
        "loop",
        "--forbid-command",
        "psql",
        "--no-secrets",
        "--format",
    ];
    let reports = ["text", "json", "junit", "markdown", "github"]
        .map(|format| [&check[..], &[format]].concat());
    for command in exports.iter().chain(&reports) {
        let printed = machine.run(command).stdout;
        let leak = ["app:Q", "Q@db", "QZJQ"]
            .iter()
            .find(|part| printed.contains(**part));
        assert!(
            printed.contains("psql") && leak.is_none(),
            "{command:?} has {leak:?}"
        );
    }
}

#[test]
fn a_run_without_a_folder_still_hides_its_home() {
    let machine = Machine::new();
    machine.write(
        "run.jsonl",
        json_lines(&[
            json!({ "type": "RUN_STARTED", "threadId": "t", "runId": "r" }),
            json!({ "type": "TEXT_MESSAGE_CONTENT", "messageId": "m", "delta": r"See /home/dev/app and D:\Users\ana\app" }),
        ]),
    );
    for format in FORMATS {
        let exported = machine.ok(&["export", "run.jsonl", "--format", format]);
        assert!(
            exported.contains("/app")
                && !exported.contains("/home/dev")
                && !exported.contains("Users"),
            "{format}"
        );
    }
}
