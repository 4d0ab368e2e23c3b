//! `list` and `patterns`.

use serde_json::{Value, json};

use crate::support::{Machine, column};
use crate::trace::Trace;

const REFUSED: &str = "The user doesn't want to proceed with this tool use. The tool use was rejected. To tell you how to proceed, the user said:\nnot to main";

fn loaded(traces: impl IntoIterator<Item = String>) -> Machine {
    let machine = Machine::new();
    for (number, text) in traces.into_iter().enumerate() {
        machine.write(&format!("runs/{number}.jsonl"), text);
    }
    machine.ok(&["load", "runs"]);
    machine
}

fn stumbling(session: &str, file: &str) -> Trace {
    Trace::new(session)
        .prompt("Ship it")
        .shell(
            "cat x",
            &format!("Exit code 1\ncat: src/{file}: No such file or directory"),
        )
        .call(
            "Bash",
            json!({ "command": format!("git push origin {session}") }),
            REFUSED,
            true,
            Value::Null,
        )
}

#[test]
fn patterns_rank_what_recurs_by_the_runs_it_is_in() {
    let failing = "Exit code 1\n--- FAIL: TestCart (0.01s)\nFAIL\nFAIL\tshop\t0.2s";
    let often = (0..4).fold(stumbling("a", "a.js"), |it, _| {
        it.shell("go test ./...", failing)
    });
    let machine = loaded([
        often.text(),
        stumbling("b", "b.js")
            .shell("make", "Exit code 2\nerror: only once")
            .text(),
        Trace::new("c")
            .prompt("Look")
            .shell("cat y", "Exit code 1\ncat: y.md: No such file or directory")
            .text(),
    ]);
    let patterns = machine.json(&["patterns"]);
    let row = |it: &Value| json!([it["kind"], it["title"], it["runs"], it["count"]]);
    assert_eq!(
        Vec::from_iter(patterns.as_array().unwrap().iter().map(row)),
        [
            json!(["error", "cat: *: No such file or directory", 3, 3]),
            json!(["denial", "git push", 2, 2]),
            json!(["test", "TestCart", 1, 4]),
        ]
    );
    let example = &patterns[1]["examples"][0];
    assert_eq!(example["detail"], "not to main");
    let (run, seq) = (example["run"].as_str().unwrap(), example["seq"].to_string());
    assert!(
        machine
            .ok(&["show", run, "--seq", &seq])
            .contains("git push")
    );
    assert!(
        machine
            .ok(&["patterns"])
            .contains(&format!("{run} --seq {seq}"))
    );
    assert_eq!(machine.json(&["patterns", "--title", "look"]), json!([]));
}

#[test]
fn a_forks_copy_of_an_error_is_no_pattern() {
    let original = stumbling("a", "a.js").text();
    let fork = original.replace(r#""sessionId":"a""#, r#""sessionId":"fork""#);
    let machine = loaded([original, fork]);
    assert_eq!(column(&machine.json(&["list"]), "failedToolCalls"), [2, 2]);
    assert_eq!(machine.json(&["patterns"]), json!([]));
}

#[test]
fn a_title_is_the_first_real_request() {
    let title = |trace: Trace| loaded([trace.text()]).json(&["list"])[0]["title"].take();
    let start = || Trace::new("s").prompt("/mode").reply("Which?");
    assert_eq!(
        title(start().prompt("Fix the cart").prompt("Thanks")),
        "Fix the cart"
    );
    assert_eq!(
        title(
            start()
                .prompt("/review")
                .shell("git diff", "")
                .prompt("yes")
        ),
        "/review"
    );
    assert_eq!(title(start()), "/mode");
}

#[test]
fn a_file_is_found_by_its_path_or_its_bare_name() {
    let machine = loaded([Trace::new("s")
        .prompt("Go")
        .create("src/cart.js", "x")
        .text()]);
    for (file, found) in [
        ("cart.js", 1),
        ("./src/cart.js", 1),
        ("file:src/cart.js", 1),
        ("/home/dev/app/src/cart.js", 1),
        ("art.js", 0),
        ("%.js", 0),
        ("lib/cart.js", 0),
    ] {
        assert_eq!(
            column(&machine.json(&["list", "--file", file]), "id").len(),
            found,
            "{file}"
        );
    }
}

#[test]
fn worktrees_are_one_project_and_what_all_runs_share_is_left_out() {
    let in_worktree = stumbling("b", "b.js")
        .shell("ls", "")
        .text()
        .replace("/home/dev/app", "/home/dev/app/.worktrees/cart");
    let machine = loaded([stumbling("a", "a.js").text(), in_worktree]);
    assert_eq!(
        column(
            &machine.json(&["stats", "--by", "project"])["groups"],
            "key"
        ),
        ["/home/dev/app"]
    );
    let table = machine.ok(&["list"]);
    let titles = Vec::from_iter(table.lines().next().unwrap().split_whitespace());
    assert_eq!(titles, ["ID", "TITLE", "IDLE", "CALLS", "TOKENS"]);
}

#[test]
fn a_check_that_fails_behind_a_pipe_is_known_by_its_message() {
    let printed = "src/a.ts(4,2): error TS2304: Cannot find name 'b'.";
    let trace = Trace::new("a")
        .prompt("Build it")
        .shell("npx tsc 2>&1 | tail", printed)
        .shell("npx tsc", &format!("Exit code 2\n{printed}"));
    let patterns = loaded([trace.text()]).json(&["patterns"]);
    assert_eq!(
        column(&patterns, "title"),
        ["error TS2304: Cannot find name 'b'."]
    );
}

#[test]
fn stats_has_a_table_for_every_grouping() {
    let machine = loaded([stumbling("a", "a.js").text()]);
    for by in "run day model project agent tool subagent task outcome".split(' ') {
        let table = machine.ok(&["stats", "--by", by]);
        assert!(table.starts_with(&by.to_uppercase()), "{table}");
    }
}
