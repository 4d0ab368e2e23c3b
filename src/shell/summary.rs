//! How a test run came out, from what the runner printed.

use super::TestStatus;
use crate::text::noise::without_colour;

pub fn status(output: &str) -> TestStatus {
    let mut status = TestStatus::Unknown;
    for line in without_colour(output).lines().map(str::trim) {
        match marker(line).or_else(|| counts(line)) {
            Some(TestStatus::Failed) => return TestStatus::Failed,
            Some(found) => status = found,
            None => {}
        }
    }
    status
}

fn marker(line: &str) -> Option<TestStatus> {
    const FAILED: [&str; 16] = [
        "not ok ",
        "FAIL ",
        "FAIL\t",
        "FAIL: ",
        "FAILED ",
        "FAILURES!",
        "--- FAIL",
        "test result: FAILED",
        "error: test failed",
        "error: could not compile",
        "npm ERR! Test failed",
        "npm error Lifecycle script",
        "make: ***",
        "BUILD FAILED",
        "[INFO] BUILD FAILURE",
        "** TEST FAILED",
    ];
    const PASSED: [&str; 6] = [
        "ok  \t",
        "OK (",
        "BUILD SUCCESSFUL",
        "[INFO] BUILD SUCCESS",
        "100% tests passed",
        "All tests passed",
    ];
    let starts = |markers: &[&str]| markers.iter().any(|marker| line.starts_with(marker));
    if line == "FAIL" || line.ends_with("... FAILED") || starts(&FAILED) {
        (!line.contains("# TODO")).then_some(TestStatus::Failed)
    } else {
        (matches!(line, "OK" | "PASS") || starts(&PASSED)).then_some(TestStatus::Passed)
    }
}

/// Reads `2 passed, 1 failed`, `Failures: 1` or `# fail 1`. A word that no summary uses ends the reading,
/// so a test that is named after failures is not taken for one.
fn counts(line: &str) -> Option<TestStatus> {
    const FILLER: [&str; 20] = [
        "test",
        "tests",
        "result",
        "ok",
        "suites",
        "files",
        "run",
        "total",
        "examples",
        "example",
        "skipped",
        "ignored",
        "runs",
        "assertions",
        "summary",
        "info",
        "error",
        "warnings",
        "s",
        "doctests",
    ];
    let mut tokens = line
        .split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, ':' | '.'))
        .filter(|token| !token.is_empty())
        .peekable();
    let number = |token: &str| token.trim_end_matches('.').parse::<u64>().ok();
    let is_any = |word: &str, list: &[&str]| list.iter().any(|w| w.eq_ignore_ascii_case(word));
    let mut previous = None;
    let mut status = None;
    while let Some(token) = tokens.next() {
        let word = token.trim_end_matches([':', '.']);
        let failed = is_any(word, &["failed", "failing", "fail", "failures", "failure"])
            || is_any(word, &["errors"])
            || (word == "error" && tokens.peek() == Some(&"in"));
        if failed || is_any(word, &["passed", "passing", "pass"]) {
            let count = (previous.take().filter(|_| !token.ends_with(':')))
                .or_else(|| number(tokens.next_if(|next| number(next).is_some())?));
            match count {
                Some(1..) if failed => return Some(TestStatus::Failed),
                Some(1..) => status = Some(TestStatus::Passed),
                Some(0) if is_any(word, &["failures"]) => status = Some(TestStatus::Passed),
                _ => {}
            }
        } else if word.starts_with(|c: char| c.is_ascii_digit()) {
            previous = number(token);
        } else if !is_any(word, &FILLER) {
            break;
        } else if !is_any(word, &["test", "tests"]) {
            previous = None;
        }
    }
    status
}
