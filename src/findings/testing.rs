//! How a run stands with its tests at the end.

use super::wording::{listed, place, quoted};
use super::{At, Case, Code, Finding};
use crate::model::Evidence;
use crate::shell::{self, TestStatus};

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
        .filter(|_| last.step.test_status() == Some(TestStatus::Failed))?;
    let suite = shell::test_words(&tool.subject);
    let mut passes = earlier
        .iter()
        .filter(|it| it.step.test_status() == Some(TestStatus::Passed));
    let pass = passes.rfind(|pass| {
        pass.step.tool().is_some_and(|it| {
            let words = shell::test_words(&it.subject);
            it.fingerprint == tool.fingerprint || (!words.is_empty() && suite.starts_with(&words))
        })
    });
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
    let verdict = last.step.outcome().and_then(|outcome| outcome.verdict);
    let evidence = verdict.map_or(Evidence::Inferred, |it| {
        it.evidence.max(Evidence::Correlated)
    });
    let message = format!("the run ends with {} failing; {story}", quoted(tool));
    let finding = Finding::note(code, last, evidence, message).problem_if(true);
    let calls = edits.iter().filter_map(|edit| edit.call());
    (code == wanted).then(|| finding.covering(calls.chain(pass.copied())))
}
