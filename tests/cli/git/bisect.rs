use std::fs;

use serde_json::{Value, json};

use super::Project;
use crate::support::{Output, Running, column, eventually};
use crate::trace::Trace;

/// A run that sets the file `state` to each word in turn, at the seqs 2, 4, 6 and so on.
fn through(words: &str) -> (Project, String) {
    let project = Project::with(&[
        ("state", "ok0\n"),
        ("still", "same\n"),
        (".gitignore", "deps\n"),
    ]);
    let (mut trace, mut last) = (Trace::new("s").prompt("Go"), "ok0".to_owned());
    for (number, word) in (1..).zip(words.split(' ')) {
        let next = format!("{word}{number}");
        trace = match word {
            "sed" => trace.shell("sed -i s/x/y/ state", ""),
            _ if last.starts_with("sed") => trace.create("state", &format!("{next}\n")),
            _ => trace.edit("state", &last, &next),
        };
        last = next;
    }
    let run = project.save(2, &trace);
    (project, run)
}

const TEST: &str = "case $(cat state) in ok*) ;; skip*) exit 125;; hang*) sleep 600;; die*) exit 200;; *) echo not ok; exit 1;; esac";

fn bisect(words: &str, flags: &[&str]) -> Output {
    let (project, run) = through(words);
    project.ask(
        &[
            &["bisect", &run, "--repo", "."],
            flags,
            &["--", "sh", "-c", TEST],
        ]
        .concat(),
    )
}

#[test]
fn the_breaking_edit_is_named_in_few_tries() {
    let found = bisect("ok ok ok ok ok ok ok no no no no no", &[])
        .expect_code(0)
        .json();
    let first = &found["firstBad"];
    assert_eq!(
        [&first["scope"], &first["seq"], &first["prompt"]],
        [&json!("space"), &json!(16), &json!("Go")]
    );
    assert_eq!(
        (found["steps"].as_array().unwrap().len(), &found["output"]),
        (5, &json!("not ok\n"))
    );
}

#[test]
fn the_ends_are_checked_first() {
    let reason = |words, flags| bisect(words, flags).expect_code(1).json()["reason"].take();
    assert_eq!(reason("no ok", &[]), "the command passes at the end");
    assert_eq!(
        reason("no no", &["--good", "2"]),
        "the command already fails at the start"
    );
    assert_eq!(
        bisect("no ok", &["--bad", "2"]).expect_code(0).json()["firstBad"]["seq"],
        2
    );
    assert!(bisect("ok die", &[]).expect_code(2).stderr.contains("200"));
}

#[test]
fn skipped_and_unknown_steps_leave_a_range() {
    let found = bisect("ok skip sed no no", &[]).expect_code(1).json();
    assert_eq!(
        (&found["firstBad"], column(&found["candidates"], "seq")),
        (&Value::Null, vec![json!(4), json!(6), json!(8)])
    );
    assert_eq!(
        column(&found["steps"], "status"),
        ["good", "skipped", "unknown", "bad", "bad"]
    );
}

#[test]
fn all_draws_what_was_broken_and_mended() {
    let (project, run) = through("ok no ok skip no");
    let text = project.ok(&[
        "bisect", &run, "--repo", "app", "--all", "--", "sh", "-c", TEST,
    ]);
    for part in [
        "start ✓✓✗✓-✗ end",
        "broken by  seq 4",
        "mended by  seq 6",
        "broken by  seq 10",
    ] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn a_hang_is_bad() {
    let found = bisect("hang", &["--timeout", "3s"]).expect_code(0).json();
    assert_eq!(
        (&found["firstBad"]["seq"], &found["steps"][0]["timedOut"]),
        (&json!(2), &json!(true))
    );
}

#[test]
fn a_change_that_only_a_later_edit_shows_is_not_that_edits() {
    let project = Project::with(&[("state", "ok\nnote\n")]);
    let path = "/home/dev/app/state";
    let seen = json!({ "filePath": path, "oldString": "note", "newString": "remark", "originalFile": "no\nnote\n" });
    let trace = Trace::new("s")
        .prompt("Go")
        .create("other", "x\n")
        .shell("python3 migrate.py", "");
    let run = project.save(
        2,
        &trace.call("Edit", json!({ "file_path": path }), "Done", false, seen),
    );
    let found = project.answer(&[
        "bisect",
        &run,
        "--repo",
        ".",
        "--partial",
        "--",
        "sh",
        "-c",
        TEST,
    ]);
    assert_eq!(found["firstBad"]["subject"], "python3 migrate.py");
}

#[test]
fn one_copy_is_set_up_once_and_only_changed_files_are_rewritten() {
    let (project, run) = through("ok ok no no");
    project.write("app/deps/lib", "dependency\n");
    let setup = "echo once >> ~/setups; ln still still-linked";
    let test = format!(
        "test -f deps/lib && test still -ef still-linked || exit 200; date -r state +%s >> ~/times; {TEST}"
    );
    project.answer(&[
        "bisect", &run, "--repo", ".", "--all", "--link", "deps", "--setup", setup, "--", "sh",
        "-c", &test,
    ]);
    let lines = |name| {
        Vec::from_iter(
            fs::read_to_string(project.path(name))
                .unwrap()
                .lines()
                .map(str::to_owned),
        )
    };
    assert_eq!((lines("setups").len(), lines("app/deps/lib").len()), (1, 1));
    assert!(
        lines("times").is_sorted_by(|a, b| a < b),
        "a cache that goes by seconds would miss a change"
    );
    assert!(
        project
            .ask(&["bisect", &run, "--repo", ".", "--link", "..", "--", "true"])
            .expect_code(2)
            .stderr
            .contains("not within")
    );
}

#[test]
fn an_interrupt_leaves_nothing_behind() {
    let (project, run) = through("no");
    fs::create_dir(project.path("tmp")).unwrap();
    let mut command = project.command(&[
        "bisect",
        &run,
        "--repo",
        "app",
        "--",
        "sh",
        "-c",
        "touch ~/begun; sleep 600",
    ]);
    let mut running = Running(command.env("TMPDIR", project.path("tmp")).spawn().unwrap());
    eventually(|| project.path("begun").exists());
    project
        .shell(&format!("kill -INT {}", running.0.id()))
        .expect_code(0);
    assert_eq!(running.0.wait().unwrap().code(), Some(130));
    assert_eq!(project.path("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn under_nohup_a_hangup_ends_neither_a_bisect_nor_a_recording() {
    let (project, run) = through("no");
    let nohup = |command: &str, then: &str| {
        project.shell(&format!(
            "nohup agentdbg {command} -- sh -c 'kill -HUP $PPID; sleep 0.1; {then}'"
        ))
    };
    let bisected = nohup(&format!("bisect {run} --repo app"), "false").expect_code(1);
    assert!(bisected.stdout.contains("start"), "{}", bisected.stderr);
    nohup("record --acp", "exit 7").expect_code(7);
}
