//! How a run stands with its tests at the end.

use super::wording::{listed, place, quoted};
use super::{At, Case, Code, Finding};
use crate::model::Evidence;
use crate::shell::CheckStatus;

/// The calls that ran tests, in order.
pub fn tests<'a>(case: &Case<'a>) -> Vec<At<'a>> {
    let mut tests = Vec::from_iter(case.steps().filter(|at| at.step.runs_tests()));
    tests.sort_by_key(|test| test.end());
    tests
}

pub fn failing(case: &Case<'_>, wanted: Code) -> Option<Finding> {
    let tests = tests(case);
    let (&last, earlier) = tests.split_last()?;
    let tool = last
        .step
        .tool()
        .filter(|_| last.step.test_status() == Some(CheckStatus::Failed))?;
    let failure = last.step.worst_test()?;
    let mut passes = earlier
        .iter()
        .filter(|it| it.step.test_status() == Some(CheckStatus::Passed));
    let pass = passes.rfind(|pass| pass.step.checks().iter().any(|it| it.covers(failure)));
    let edits = case.changes_between(pass.map(|test| test.end()), Some(last.end()));
    let edited = match edits {
        [] => "no recorded change".to_owned(),
        _ => format!("changes to {}", listed(edits.iter().map(|edit| edit.name))),
    };
    let (code, story) = match pass {
        Some(&pass) => (
            Code::TestBroken,
            format!(
                "it last passed at {}, with {edited} since",
                place(pass, last)
            ),
        ),
        None => (
            Code::TestsFailing,
            format!("no pass was recorded, after {edited}"),
        ),
    };
    let evidence = failure.evidence.max(Evidence::Correlated);
    let message = format!("the run ends with {} failing; {story}", quoted(tool));
    let finding = Finding::note(code, last, evidence, message).problem_if(true);
    let calls = edits.iter().filter_map(|edit| edit.call());
    (code == wanted).then(|| finding.covering(calls.chain(pass.copied())))
}
