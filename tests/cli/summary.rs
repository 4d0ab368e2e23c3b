use serde_json::json;

use crate::ask::SECRET;
use crate::support::{Machine, Output, column, sample};
use crate::trace::Trace;

fn at_width(machine: &Machine, run: &str, columns: usize) -> String {
    let mut summary = machine.command(&["summary", run]);
    let output = summary.env("COLUMNS", columns.to_string()).output();
    Output::from(output.unwrap()).expect_code(0).stdout
}

#[test]
fn it_gives_what_is_left_at_the_end() {
    let machine = Machine::new();
    let trace = Trace::new("s")
        .prompt("Round the totals")
        .create("cart.js", "a\nb\n")
        .create("probe.js", "x\n")
        .shell("npm test -- cart", "Exit code 1\n# pass 1\n# fail 1")
        .shell("npm run lint", "")
        .edit("cart.js", "b\n", "c\nd\n")
        .shell("rm probe.js", "")
        .shell("npm test", "# pass 9\n# fail 0")
        .reply("It rounds now.")
        .prompt("Ship it")
        .shell(
            "git commit -am 'Round totals'",
            "[main 1a2b3c4] Round totals",
        )
        .shell(
            "gh pr create --title Rounding",
            "https://example.com/a/b/pull/7",
        )
        .reply("Opened.");
    machine.write("s.jsonl", trace.text());
    let summary = machine.json(&["summary", "s.jsonl"]);
    assert_eq!(
        summary["files"],
        json!([{ "path": "cart.js", "effect": "created", "scope": "space", "seq": 11, "changes": 2, "added": 3, "removed": 0 }])
    );
    assert_eq!(column(&summary["checks"], "standing"), [false, true, true]);
    assert_eq!(column(&summary["checks"], "filesChangedSince")[2], 0);
    assert_eq!(column(&summary["turns"], "toolCalls"), [7, 2]);
    assert_eq!(
        column(&summary["turns"], "reply"),
        ["It rounds now.", "Opened."]
    );
    assert_eq!(column(&summary["commits"], "commit"), ["1a2b3c4"]);
    assert_eq!(column(&summary["pullRequests"], "title"), ["Rounding"]);
    assert_eq!(summary["resume"], "claude --resume s");
    assert_eq!(summary["cost"]["dearestTurns"], json!([1, 2]));
    let total = machine.json(&["stats", "s.jsonl"])["cost"]
        .as_f64()
        .unwrap();
    let of_turns: f64 = column(&summary["turns"], "cost")
        .iter()
        .map(|it| it.as_f64().unwrap())
        .sum();
    assert!(summary["cost"]["total"] == total && (of_turns - total).abs() < 1e-5);
}

#[test]
fn a_long_run_keeps_to_the_screen_and_is_whole_in_markdown() {
    let machine = Machine::new();
    let turn = |trace: Trace, n: usize| {
        let failing = format!("npm test -- part{n}");
        trace
            .prompt(&format!("Request {n}: \x1b[2J {}", "買い物 ".repeat(40)))
            .create(&format!("{}/file{n}.js", "deep/".repeat(30)), "a\n")
            .shell(&failing, "Exit code 1\n# fail 1")
            .shell("git push --force", "")
            .shell("git commit -m x", &format!("[main {n:07}] Commit {n}."))
            .reply("All tests pass.")
    };
    machine.write("long.jsonl", (0..60).fold(Trace::new("s"), turn).text());
    for columns in [20, 80, 120] {
        let screen = at_width(&machine, "long.jsonl", columns);
        let width = |line: &str| {
            line.chars()
                .map(|c| 1 + usize::from("買い物".contains(c)))
                .sum::<usize>()
        };
        let is_fit = |line: &str| width(line) <= columns || line.starts_with("Resume");
        assert!(
            (36..=40).contains(&screen.lines().count()) && screen.lines().all(is_fit),
            "{screen}"
        );
        assert!(!screen.contains('\x1b') && (columns < 80 || screen.contains("Request 0")));
    }
    let page = machine.ok(&["summary", "long.jsonl", "--format", "md"]);
    for n in 0..60 {
        for part in [
            format!("Request {n}:"),
            format!("file{n}.js"),
            format!("Commit {n}."),
        ] {
            assert!(page.contains(&part), "{part}");
        }
    }
}

#[test]
fn markdown_is_redacted_and_holds_no_recorded_markup() {
    let machine = Machine::new();
    let trace = Trace::new("s")
        .prompt(&format!(
            "<b>Use</b> {SECRET} in /home/dev/app\n```\n# Mine"
        ))
        .shell(
            "git commit -m x",
            &format!("[main 1a2b3c4] Add {SECRET} @everyone"),
        )
        .reply(SECRET);
    machine.write("s.jsonl", trace.text());
    let page = machine.ok(&["summary", "s.jsonl", "--format", "md"]);
    assert!(
        !page.contains(&SECRET[4..12]) && !page.contains("/home/dev"),
        "{page}"
    );
    assert!(
        page.starts_with("# \\<b\\>") && page.contains("\\@everyone") && page.contains("````text")
    );
    assert!(
        machine
            .ok(&["summary", "s.jsonl", "--format", "md", "--no-redact"])
            .contains(SECRET)
    );
}

#[test]
fn every_format_has_a_summary() {
    let machine = Machine::new();
    machine.ok(&["load", &sample("")]);
    for id in column(&machine.json(&["list"]), "id") {
        let summary = machine.json(&["summary", id.as_str().unwrap()]);
        let calls = column(&summary["turns"], "toolCalls");
        let calls: u64 = calls.iter().map(|count| count.as_u64().unwrap()).sum();
        assert_eq!(
            summary["run"]["toolCalls"], calls,
            "{}",
            summary["run"]["format"]
        );
        assert!(at_width(&machine, id.as_str().unwrap(), 80).contains("Cost"));
    }
}
