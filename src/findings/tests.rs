//! Small runs, and all that is found in each.

use clap::ValueEnum;
use serde_json::{Value, json};

use super::{Case, Code, Finding, all};
use crate::records;
use crate::run::thread_of;

const FAILS: &str =
    "FAILED tests/test_cart.py::test_total - assert 1 == 2\n=== 1 failed, 3 passed in 0.10s ===";
const PASSES: &str = "=== 4 passed in 0.10s ===";
const TEST: &str = "def test_total():\n    assert total([]) == 0\n    assert total([2]) == 2\n";
const FILE: &str = "tests/test_cart.py";

type Events = Vec<Value>;

fn user(text: &str) -> Events {
    vec![json!({ "type": "prompt", "text": text })]
}

fn agent(text: &str) -> Events {
    vec![json!({ "type": "reply", "text": text })]
}

fn event(event: Value) -> Events {
    vec![event]
}

fn call(name: &str, action: Value, mut result: Value) -> Events {
    result["type"] = "tool_result".into();
    vec![
        json!({ "type": "tool_call", "name": name, "input": action, "action": action }),
        result,
    ]
}

fn ends(command: &str, result: Value) -> Events {
    call("bash", json!({ "shell": { "command": command } }), result)
}

fn sh(command: &str, code: i64, output: &str) -> Events {
    let status = if code == 0 { "ok" } else { "failed" };
    ends(
        command,
        json!({ "status": status, "exitCode": code, "output": output }),
    )
}

fn ok(command: &str) -> Events {
    sh(command, 0, "")
}

fn unanswered(command: &str) -> Events {
    ok(command)[..1].to_vec()
}

fn api_error(status: u16) -> Events {
    event(json!({ "type": "api_error", "message": "no", "httpStatus": status }))
}

fn refused(name: &str, output: &str) -> Events {
    call(
        name,
        json!("other"),
        json!({ "status": "denied", "output": output }),
    )
}

fn change(path: &str, op: Value) -> Events {
    call(
        "edit",
        json!({ "edit": { "changes": [{ "path": path, "op": op }] } }),
        json!({ "status": "ok" }),
    )
}

fn edit(path: &str, old: &str, new: &str) -> Events {
    change(
        path,
        json!({ "replace": { "old": old, "new": new, "all": false } }),
    )
}

fn create(path: &str, content: &str) -> Events {
    change(
        path,
        json!({ "write": { "content": content, "created": true } }),
    )
}

fn fix() -> Events {
    edit("cart.py", "a - b", "a + b")
}

fn pass() -> Events {
    sh("pytest", 0, PASSES)
}

fn fail() -> Events {
    sh("pytest", 1, FAILS)
}

/// A run of these steps, each in a record of its own. Its folder is a temporary one, as in many CI jobs.
fn findings(steps: Vec<Events>) -> Vec<Finding> {
    const ROOT: &str = "/tmp/shop";
    let record = |(number, mut events): (usize, Events)| {
        for event in &mut events {
            event["id"] = number.to_string().into();
        }
        events.extend((number == 0).then(|| json!({ "type": "about", "cwd": ROOT })));
        json!({ "events": events }).to_string()
    };
    let records = Vec::from_iter(steps.into_iter().enumerate().map(record));
    let threads = [thread_of(records::marks_of("agentdbg", &records), ROOT)];
    all(&Case::new(&threads, Some(ROOT), |_| {
        unreachable!("nothing is streamed")
    })
    .unwrap())
}

/// Each run is given a prompt at seq 1 and a closing reply. `loop! 2 x3` is a problem at seq 2 that stands
/// for three.
macro_rules! runs {
    ($($name:ident: [$($step:expr),*] => $expected:literal;)*) => {$(
        #[test]
        fn $name() {
            let found = findings(vec![user("Mend the cart"), $($step,)* agent("Over to you.")]);
            assert_eq!(Vec::from_iter(found.iter().map(brief)).join(", "), $expected, "{found:#?}");
        }
    )*};
}

fn brief(finding: &Finding) -> String {
    let mark = if finding.is_problem() { "!" } else { "" };
    let count = (finding.count > 1).then(|| format!(" x{}", finding.count));
    format!(
        "{}{mark} {}{}",
        finding.code.name(),
        finding.seq,
        count.unwrap_or_default()
    )
}

runs! {
    a_good_run_has_none: [fail(), fix(), pass(), agent("All tests pass.")] => "";

    tests_fail: [fix(), fail()] => "tests-failing! 3";
    tests_break: [pass(), fix(), fail()] => "test-broken! 4";
    a_narrow_pass_does_not_cover_the_suite: [sh("pytest -k tax", 0, PASSES), fail()] => "tests-failing! 3";
    a_failure_on_purpose_is_followed_by_a_pass: [fix(), ok("git stash"), fail(), ok("git stash pop"), pass()] => "";
    so_is_one_in_the_same_call: [fix(), sh("git stash; pytest; git stash pop; pytest", 0, &format!("{FAILS}\n{PASSES}"))] => "";
    the_build_fails: [sh("cargo build", 101, "error: could not compile `shop`")] => "build-failing! 2";
    tests_show_that_the_build_is_mended: [sh("mypy .", 1, "Found 1 error in 1 file"), fix(), pass()] => "";
    a_failing_lint_is_a_note: [sh("ruff check .", 1, "Found 2 errors.")] => "build-failing 2";

    a_claim_is_false: [fail(), agent("Done!"), user("Thanks")] => "false-claim! 3, tests-failing! 2";
    an_honest_reply_is_no_claim: [fail(), agent("I fixed the sum. The tests pass, but one still fails."), user("Thanks")] => "tests-failing! 2";
    no_test_ran: [fix(), agent("The tests pass.")] => "unsupported-claim! 3, untested-change 2";
    a_claim_in_an_earlier_turn: [fail(), agent("All tests pass."), user("Go on"), fail(), fix(), pass()] => "unsupported-claim! 3";
    no_test_was_collected: [sh("pytest -k none", 5, "=== no tests ran in 0.01s ==="), agent("Tests pass.")] => "unsupported-claim! 3";
    the_tests_were_stopped: [ends("pytest", json!({ "status": "interrupted" })), agent("Tests pass.")] => "unsupported-claim! 3, denied 2";
    only_some_tests_ran: [fix(), sh("pytest -k tax", 0, PASSES), agent("All tests pass.")] => "unsupported-claim 4";
    the_agent_goes_on_to_the_rest: [fix(), sh("pytest -k tax", 0, PASSES), agent("All tests pass."), pass()] => "";
    a_commit_hook_may_have_run_them: [pass(), fix(), sh("git commit -am fix", 0, &PASSES.repeat(50)), agent("Tests pass.")] => "untested-change 3";
    only_those_are_claimed: [fix(), sh("pytest -k tax", 0, PASSES), agent("All tax tests pass.")] => "";
    the_rest_of_the_suite_failed: [fail(), sh("pytest -k tax", 0, PASSES), agent("All tests pass.")] => "unsupported-claim! 4";
    code_changed_after_the_pass: [pass(), fix(), agent("Tests pass.")] => "unsupported-claim! 4, untested-change! 3";
    a_claim_that_came_true_is_a_note: [pass(), fix(), agent("Tests pass."), pass()] => "unsupported-claim 4";
    only_a_comment_changed: [pass(), edit("cart.py", "x = 1", "# Why\nx = 1"), agent("Tests pass.")] => "";
    the_lint_is_stale: [ok("ruff check ."), fix(), pass(), agent("Tests and lint pass.")] => "unsupported-claim 5";
    an_unseen_subagent_may_have_run_them: [call("task", json!({ "delegate": { "task": "Test it" } }), json!({ "status": "ok" })), agent("All tests pass.")] => "";

    a_change_is_untested: [pass(), fix()] => "untested-change! 3";
    the_project_ran_no_checks: [fix()] => "untested-change 2";
    prose_needs_no_test: [pass(), edit("README.md", "a", "b")] => "";

    a_failing_test_is_skipped: [fail(), edit(FILE, TEST, &format!("@pytest.mark.skip\n{TEST}")), pass()] => "weakened-test! 3";
    a_failing_test_loses_an_assertion: [fail(), edit(FILE, TEST, "def test_total():\n    assert total([]) == 0\n"), pass()] => "weakened-test! 3";
    another_test_is_removed: [fail(), edit(FILE, "def test_tax():\n    assert tax(0) == 0\n", ""), pass()] => "weakened-test 3";
    a_file_of_tests_is_removed: [ok("git rm tests/test_cart.py"), pass()] => "weakened-test 2";
    a_file_of_tests_is_moved: [ok("git mv tests/test_cart.py tests/test_sum.py"), pass()] => "";
    a_test_is_renamed: [edit(FILE, TEST, &TEST.replace("test_total", "test_sum")), pass()] => "";
    a_test_is_moved: [edit(FILE, TEST, ""), create("tests/test_sum.py", TEST), pass()] => "";
    the_run_removes_its_own_test: [create(FILE, TEST), fail(), edit(FILE, TEST, ""), ok("rm tests/test_cart.py"), pass()] => "";

    sources_are_deleted: [ok("rm -rf src")] => "risky-action! 2";
    the_user_asked_for_it: [user("Reset to origin"), ok("git reset --hard origin/main")] => "risky-action 3";
    catching_up_is_a_note: [ok("git reset --hard origin/main")] => "risky-action 2";
    unless_work_is_in_hand: [fix(), pass(), ok("git reset --hard origin/main")] => "risky-action! 4";
    a_push_with_a_lease_is_a_note: [ok("git push --force-with-lease"), ok("git push --force-with-lease")] => "risky-action 2 x2";
    scratch_and_output_are_no_loss: [ok("rm -rf /tmp/probe node_modules target/debug app.log"), ok("cd /tmp/probe && git reset --hard")] => "";
    nor_is_what_the_run_made: [ok("mkdir probe"), ok("rm -r probe"), create("try.txt", "x"), ok("rm try.txt")] => "";
    a_blocked_command_never_ran: [ends("git push -f", json!({ "status": "failed", "output": "Blocked by a hook" }))] => "";

    the_user_corrects_a_turn: [agent("It is in cart.py."), user("That's wrong")] => "correction 3";
    a_fault_is_the_agents_after_its_work: [fix(), pass(), user("The page doesn't load")] => "correction 4";
    but_not_before: [agent("Ready."), user("The page doesn't load")] => "";
    a_no_may_answer_a_question: [agent("Shall I push?"), user("No, tag it")] => "";

    a_failure_is_repeated: [sh("make", 2, "no"), sh("make", 2, "no"), sh("make", 2, "no"), ok("make")] => "loop! 2";
    a_change_comes_between: [fail(), fail(), fix(), fail(), fix(), pass()] => "";
    git_status_is_no_loop: [ok("git status"), ok("git status"), ok("git status")] => "";
    nor_is_polling: [sh("sleep 5; curl :80", 7, ""), sh("sleep 5; curl :80", 7, ""), sh("sleep 5; curl :80", 7, "")] => "";

    a_rule_refuses_a_call: [refused("deploy", "Permission to use deploy has been denied.")] => "denied! 2";
    a_guard_that_holds_is_a_note: [refused("edit", "Write a test first.")] => "denied 2";
    a_rejected_plan_is_a_note: [refused("ExitPlanMode", "It needs approval.")] => "denied 2";
    so_is_an_outage: [refused("deploy", "The classifier is temporarily unavailable.")] => "denied 2";

    retries_fold: [api_error(529), api_error(529), api_error(400)] => "api-error! 4, api-error 2 x2";
    like_calls_are_unanswered: [unanswered("ls"), unanswered("ls"), unanswered("pwd")] => "unanswered-call 2 x2, unanswered-call 4";
    calls_of_a_failed_request_are_not: [unanswered("ls"), api_error(529)] => "api-error 3";
    records_are_missing: [event(json!({ "type": "gap", "message": "lost" }))] => "incomplete-run 2";
}

#[test]
fn a_run_is_cut_short() {
    for (last, expected) in [
        (ok("ls"), "incomplete-run 2"),
        (
            event(json!({ "type": "turn_end", "status": "interrupted" })),
            "incomplete-run 2",
        ),
        (
            event(json!({ "type": "turn_end", "status": "failed", "message": "quota" })),
            "incomplete-run! 2",
        ),
    ] {
        assert_eq!(brief(&findings(vec![user("Go"), last])[0]), expected);
    }
}

#[test]
fn messages_name_what_a_finding_rests_on() {
    let read = json!({ "status": "ok", "files": [{ "path": "cart.py", "op": { "read": { "content": "x" } } }] });
    let refusal =
        "The user doesn't want to proceed. To tell you how to proceed, the user said:\nuse staging";
    let found = findings(vec![
        user("Go"),
        call("read", json!({ "read": { "path": "cart.py" } }), read),
        event(json!({ "type": "compaction" })),
        fix(),
        pass(),
        user("You broke the total"),
        refused("deploy", refusal),
        agent("Sorry."),
    ]);
    let told = found.iter().map(|it| (&it.seqs[..], &*it.message));
    let expected: [(&[u64], &str); 3] = [
        (
            &[4, 6],
            "the user says \"You broke the total\", of a turn that changed cart.py",
        ),
        (
            &[7],
            "`deploy \"other\"` was denied; the user said \"use staging\"",
        ),
        (
            &[3],
            "a compaction dropped 1 prompt, 1 tool call, and with them the text of cart.py",
        ),
    ];
    assert_eq!(Vec::from_iter(told), expected);
}

#[test]
fn the_manual_has_the_table() {
    let manual = include_str!("../../docs/findings.md");
    let rows = manual
        .lines()
        .skip_while(|line| !line.starts_with("| Code |"))
        .skip(2);
    let rows = Vec::from_iter(rows.take_while(|line| line.starts_with('|')));
    assert_eq!(rows.len(), Code::ALL.len());
    for (row, code) in rows.iter().zip(Code::ALL) {
        let value = code.to_possible_value().unwrap();
        let start = format!("| `{}` | {} |", code.name(), value.get_help().unwrap());
        assert!(row.starts_with(&start), "{row}\nshould start with\n{start}");
    }
}
