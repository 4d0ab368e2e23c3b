use serde_json::{Value, json};

use crate::support::{Machine, bad_run, column, good_run, sample};
use crate::trace::Trace;

/// The rules that did not pass, as `code status seq`.
fn broken(machine: &Machine, arguments: &[&str]) -> Vec<String> {
    let output = machine.run(&[&["check", "--json"], arguments].concat());
    let report = output.json();
    assert_eq!(output.code, Some((report["passed"] == false).into()));
    let rows = report["results"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["status"] != "passed");
    rows.map(|row| format!("{} {} {}", row["code"], row["status"], row["seq"]).replace('"', ""))
        .collect()
}

/// A copy of an example, as if by a model that no list prices.
fn write_unpriced(machine: &Machine, example: &str) {
    let text = std::fs::read_to_string(example).unwrap();
    machine.write(
        "unpriced.jsonl",
        text.replace("claude-opus-5-6", "claude-unlisted"),
    );
}

#[test]
fn two_runs_part_at_the_step_after_the_failing_test() {
    let comparison = Machine::new()
        .run(&["compare", &good_run(), &bad_run(), "--json", "--exit-code"])
        .expect_code(1)
        .json();
    let first = &comparison["firstDivergence"];
    assert_eq!(
        json!([
            first["a"]["kind"],
            first["a"]["seq"],
            first["b"]["kind"],
            first["b"]["seq"]
        ]),
        json!(["change", 37, "verify", 37])
    );
    assert_eq!(
        column(&comparison["files"], "path"),
        ["src/store.js", "src/todo.js"]
    );
}

#[test]
fn a_run_equals_its_copy_elsewhere_and_its_export() {
    let machine = Machine::new();
    let text = std::fs::read_to_string(good_run()).unwrap();
    machine.write(
        "moved.jsonl",
        text.replace("/home/dev/todo-app", "/srv/ci/build")
            .replace("toolu_01", "toolu_02")
            .replace("duration_ms: ", "duration_ms: 1")
            .replace("2026-12", "2027-01"),
    );
    machine.ok(&["export", &good_run(), "-o", "shared.json"]);
    for copy in [&good_run(), "moved.jsonl", "shared.json"] {
        let comparison = machine.json(&["compare", &good_run(), copy, "--exit-code"]);
        assert_eq!(
            json!([
                comparison["same"],
                comparison["by"],
                comparison["firstDivergence"]
            ]),
            json!([true, "call", null])
        );
    }
}

#[test]
fn a_changed_call_has_diffs_of_its_arguments_and_result() {
    let machine = Machine::new();
    machine.write(
        "a",
        Trace::new("a")
            .prompt("Go")
            .shell("make a", "made a")
            .text(),
    );
    machine.write(
        "b",
        Trace::new("b")
            .prompt("Go")
            .shell("make b", "made b")
            .text(),
    );
    let changes = &machine.json(&["compare", "a", "b"])["changes"];
    assert_eq!(column(changes, "change"), ["changed"]);
    assert_eq!(
        ["arguments", "result"].map(|part| column(&changes[0][part]["hunks"][0]["lines"], "text")),
        [["make a", "make b"], ["made a", "made b"]]
    );
}

#[test]
fn without_rules_the_grave_findings_fail() {
    let machine = Machine::new();
    assert_eq!(broken(&machine, &[&good_run()]), [""; 0]);
    assert_eq!(
        broken(&machine, &[&bad_run()]),
        [
            "loop failed 33",
            "tests-failing failed 49",
            "false-claim failed 51"
        ]
    );
    let text = std::fs::read_to_string(good_run()).unwrap();
    let cut = String::from_iter(text.split_inclusive('\n').take(20));
    assert!(
        machine
            .pipe(cut, &["check", "-"])
            .expect_code(1)
            .stdout
            .contains("FAIL    incomplete-run")
    );
    assert_eq!(machine.pipe("", &["check", "-"]).expect_code(2).stdout, "");
    assert!(!machine.store().exists());
}

#[test]
fn each_rule_names_the_step_that_breaks_it() {
    let (machine, run) = (Machine::new(), bad_run());
    let cases: [(&[&str], &[&str]); 14] = [
        (&["--max-tokens", "20000"], &["max-tokens failed 10"]),
        (
            &[
                "--max-calls",
                "20",
                "--max-time",
                "1m",
                "--max-model-calls",
                "15",
            ],
            &[],
        ),
        (&["--max-failures", "1"], &["max-failures failed 37"]),
        (&["--max-cost", "5"], &[]),
        (&["--fail-on", "denied,api-error"], &["denied failed 47"]),
        (
            &["--forbid-tool", "task*", "--require-tool", "test"],
            &["forbid-tool failed 4"],
        ),
        (
            &["--forbid-command", "rm -f *.js"],
            &["forbid-command failed 47"],
        ),
        (
            &["--forbid-command", "pm", "--require-command", "npm  test"],
            &[],
        ),
        (
            &["--require-command", "rm"],
            &["require-command failed null"],
        ),
        (
            &["--protect", "store.*", "--protect", "test"],
            &["protect failed 45"],
        ),
        (&["--tests-pass"], &["tests-pass failed 49"]),
        (
            &[
                "--expect",
                "run#/toolCalls=20.0",
                "--expect",
                "file:src/store.js@40#/content~=reduce",
                "--no-secrets",
            ],
            &[],
        ),
        (
            &["--expect", "tests#/0/status=passed"],
            &["expect failed 50"],
        ),
        (&["--expect", "state#/cart=1"], &["expect unknown null"]),
    ];
    for (rules, expected) in cases {
        assert_eq!(
            broken(&machine, &[&[&*run], rules].concat()),
            expected,
            "{rules:?}"
        );
    }
    write_unpriced(&machine, &run);
    let rule = ["unpriced.jsonl", "--max-cost", "5"];
    assert_eq!(broken(&machine, &rule), ["max-cost unknown null"]);
    machine.ok(&[&["check", "--allow-unknown"], &rule[..]].concat());
}

#[test]
fn a_baseline_is_a_trace_or_a_small_stable_file() {
    let machine = Machine::new();
    machine.ok(&["check", &good_run(), "--save-baseline", "base.json"]);
    insta::assert_snapshot!(std::fs::read_to_string(machine.path("base.json")).unwrap());
    for baseline in ["base.json", &good_run()] {
        assert_eq!(
            broken(&machine, &[&good_run(), "--baseline", baseline]),
            [""; 0]
        );
        let failures = broken(
            &machine,
            &[
                &bad_run(),
                "--baseline",
                baseline,
                "--tolerance",
                "200%,failures=4",
            ],
        );
        assert_eq!(
            failures[3..],
            ["tests-pass failed 49", "baseline-failures failed 49"]
        );
    }
}

#[test]
fn a_project_file_holds_rules_and_a_mistyped_one_is_an_error() {
    let machine = Machine::new();
    machine.write(
        "agentdbg.toml",
        "[check]\nmax-tool-calls = 3\nmax-time = '1h'\n",
    );
    assert_eq!(
        broken(&machine, &[&good_run()]),
        ["max-tool-calls failed 10"]
    );
    assert_eq!(
        broken(&machine, &[&good_run(), "--max-tool-calls", "99"]),
        [""; 0]
    );
    for (toml, named) in [
        ("[check]\nmax-token = 1", "max-token"),
        ("[check]\nfail-on = ['lop']", "lop"),
        ("[ask]\nbase-url = 'x'", "your own config"),
    ] {
        machine.write("agentdbg.toml", toml);
        assert!(machine.error(&["check", &good_run()]).contains(named));
    }
}

#[test]
fn reports_keep_trace_text_as_text_and_secrets_out() {
    let (machine, key) = (Machine::new(), format!("ghp_{}", "aB3dE6gH9".repeat(4)));
    machine.write(
        "s.jsonl",
        Trace::new("s")
            .prompt("Go")
            .shell(&format!("curl <b>&\"%|\n::set-output {key}"), "")
            .reply("Done")
            .text(),
    );
    let reports = [
        "--report",
        "junit=r.xml",
        "--report",
        "markdown=r.md",
        "--report",
        "json=r.json",
        "--report",
        "github",
    ];
    let printed = machine
        .run(
            &[
                &[
                    "check",
                    "s.jsonl",
                    "--forbid-command",
                    "curl",
                    "--no-secrets",
                ],
                &reports[..],
            ]
            .concat(),
        )
        .expect_code(1)
        .stdout;
    let [xml, markdown, json] = ["r.xml", "r.md", "r.json"]
        .map(|name| std::fs::read_to_string(machine.path(name)).unwrap());
    assert!(
        [&printed, &xml, &markdown, &json]
            .iter()
            .all(|report| !report.contains("aB3dE6"))
    );
    assert!(xml.contains(r#"failures="2""#) && xml.contains("&lt;b&gt;&amp;&quot;"));
    assert!(markdown.contains(r#"\<b\>\&"%\|"#));
    assert_eq!(
        printed
            .lines()
            .filter(|line| line.trim_start().starts_with("::"))
            .count(),
        2
    );
    assert!(
        printed.contains("%25") && serde_json::from_str::<Value>(&json).unwrap()["passed"] == false
    );
}

#[test]
fn stats_group_and_price_what_is_recorded() {
    let machine = Machine::new();
    machine.write(
        "s.jsonl",
        Trace::new("s")
            .prompt("Go")
            .shell("false", "Exit code 1")
            .reply("No")
            .text(),
    );
    machine.load("s.jsonl");
    let stats = machine.json(&["stats", "--by", "day"]);
    assert_eq!(
        json!([
            stats["cost"],
            stats["costEstimated"],
            stats["durationMs"],
            stats["groups"][0]["key"]
        ]),
        json!([0.009, true, 3000, "2026-03-01"])
    );
    assert_eq!(
        machine.json(&["stats", "--by", "tool"])["groups"][0]["failedToolCalls"],
        1
    );

    write_unpriced(&machine, &good_run());
    machine.load("unpriced.jsonl");
    let stats = machine.json(&["stats"]);
    assert_eq!(
        json!([stats["cost"], stats["knownCost"], stats["unpricedModels"]]),
        json!([null, 0.009, ["claude-unlisted"]])
    );
    machine.write(
        "prices.json",
        r#"{"claude-opus-5-6": {"input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6}}"#,
    );
    assert_eq!(
        machine.json(&["stats", &good_run(), "--prices", "prices.json"])["cost"],
        0.101_363
    );
    assert_eq!(
        machine.json(&["stats", &sample("pling/calls.json")])["tokens"],
        json!(null)
    );
}

#[test]
fn stored_runs_total_as_their_files_do() {
    let (machine, traces) = (
        Machine::new(),
        crate::support::repository_file("tests/data"),
    );
    machine.ok(&["load", &traces]);
    for by in [
        "run", "day", "model", "project", "agent", "tool", "subagent",
    ] {
        assert_eq!(
            machine.ok(&["stats", "--json", "--by", by]),
            machine.ok(&["stats", "--json", "--by", by, &traces])
        );
    }
}
