//! Code that was changed after the last run of tests.

use super::case::{Change, end_of};
use super::wording::{listed, place};
use super::{Case, Code, Finding};
use crate::model::Evidence;
use crate::shell::{CheckKind, CheckStatus};
use crate::text::plural;

pub fn find(case: &Case<'_>) -> Vec<Finding> {
    let mut tests = case
        .checks
        .iter()
        .filter(|run| run.check.kind == CheckKind::Test);
    let last = tests.rfind(|run| run.check.status != CheckStatus::Empty);
    let later = case.changes_between(last.map(end_of), None).iter();
    let edits = Vec::from_iter(later.filter(|change| change.is_work && !is_prose(change.name)));
    let Some(first) = edits.first().and_then(|edit| edit.call()) else {
        return Vec::new();
    };
    let since = match last {
        Some(test) => format!(
            "after the last run of tests, at {}",
            place(test.into(), first)
        ),
        None => "and no run of tests was recorded".to_owned(),
    };
    let files = listed(edits.iter().map(|edit| edit.name));
    let message = format!("{} to {files}, {since}", plural(edits.len(), "change"));
    let last_code = edits.iter().rfind(|edit| edit.is_code());
    let is_grave =
        last.is_some() && last_code.is_some_and(|edit| is_handed_over_unchecked(case, edit));
    let finding = Finding::note(Code::UntestedChange, first, Evidence::Correlated, message);
    vec![
        finding
            .problem_if(is_grave)
            .covering(edits.iter().filter_map(|edit| edit.call())),
    ]
}

/// The agent went on to answer, with not even a build or a lint in between.
fn is_handed_over_unchecked(case: &Case<'_>, edit: &Change<'_>) -> bool {
    let (_, later_checks) = case.checks_around(edit.order);
    later_checks.is_empty()
        && !case.may_have_checked(Some(edit.order), None)
        && edit.thread.responses().last().copied() > edit.touch.step
}

/// Files that no test is expected to cover.
fn is_prose(name: &str) -> bool {
    const ENDINGS: [&str; 11] = [
        ".md",
        ".mdx",
        ".txt",
        ".rst",
        ".adoc",
        ".log",
        ".png",
        ".svg",
        ".gitignore",
        "LICENSE",
        "README",
    ];
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}
