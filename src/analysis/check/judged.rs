//! Rules on a run's findings and on how its checks stand.

use super::blind::{ACTS, BlindSpots, CALLS, Unseen};
use super::{Status, Verdict};
use crate::findings::{Code, Finding};
use crate::run::{CheckRun, Run};
use crate::shell::{CheckKind, CheckStatus};

fn last_check(run: &Run, is_test: bool) -> Option<CheckRun<'_>> {
    let mut checks = run.checks().into_iter();
    checks.rfind(|it| (it.check.kind == CheckKind::Test) == is_test)
}

fn unrecorded(code: &'static str, last: &CheckRun<'_>) -> Verdict {
    let message = format!("how `{}` came out is not recorded", last.tool.subject);
    Verdict::new(code, Status::Unknown, message).at(&last.thread.scope, last.step.seq)
}

/// A pass that rests on the last check stands if nothing is hidden after it.
fn unless_hidden_after(
    verdict: Verdict,
    last: Option<&CheckRun<'_>>,
    blind: &BlindSpots,
) -> Verdict {
    let start = last.map(|it| it.thread.position(it.step.seq));
    verdict.unless(
        blind
            .of_kinds(ACTS)
            .filter(|spot| Some(spot.position) >= start),
    )
}

/// The verdict on a run that has no finding with this code.
pub fn without_finding(run: &Run, code: Code, blind: &BlindSpots) -> Verdict {
    let none = Verdict::new(code.name(), Status::Passed, "none");
    let hiding_places: &[Unseen] = match code.name() {
        name @ ("test-broken" | "tests-failing" | "false-claim" | "build-failing") => {
            let is_test = name != "build-failing";
            let last = last_check(run, is_test);
            let status = |it: &CheckRun<'_>| {
                if is_test {
                    it.step.test_status()
                } else {
                    Some(it.check.status)
                }
            };
            return match &last {
                Some(last) if status(last) == Some(CheckStatus::Unknown) => {
                    unrecorded(code.name(), last)
                }
                last => unless_hidden_after(none, last.as_ref(), blind),
            };
        }
        "untested-change" => {
            return unless_hidden_after(none, last_check(run, true).as_ref(), blind);
        }
        "risky-action" | "weakened-test" | "unsupported-claim" => ACTS,
        "denied" => &[Unseen::Record, Unseen::Subagent, Unseen::Result],
        "loop" | "api-error" | "unanswered-call" => CALLS,
        _ => &[Unseen::Record],
    };
    none.unless(blind.of_kinds(hiding_places))
}

pub fn tests_pass(run: &Run, findings: &[Finding], blind: &BlindSpots) -> Verdict {
    const CODE: &str = "tests-pass";
    let Some(last) = last_check(run, true) else {
        return Verdict::new(CODE, Status::Unknown, "no run of tests is recorded");
    };
    let untested = findings.iter().find(|it| it.code == Code::UntestedChange);
    let (status, how) = match (last.step.test_status(), untested) {
        (Some(CheckStatus::Passed), Some(untested)) => {
            return Verdict::of_finding(CODE, Status::Unknown, untested);
        }
        (Some(CheckStatus::Passed), None) => (Status::Passed, "passed"),
        (Some(CheckStatus::Failed), _) => (Status::Failed, "failed"),
        (Some(CheckStatus::Empty), _) => (Status::Failed, "ran no test"),
        _ => return unrecorded(CODE, &last),
    };
    let verdict = Verdict::new(CODE, status, format!("`{}` {how}", last.tool.subject));
    unless_hidden_after(
        verdict.at(&last.thread.scope, last.step.seq),
        Some(&last),
        blind,
    )
}
