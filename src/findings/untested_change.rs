//! Code that was changed after the last run of tests.

use anyhow::Result;

use super::case::Change;
use super::wording::{listed, place};
use super::{Case, Code, Finding, testing};
use crate::model::{Evidence, path};
use crate::run::Effect;
use crate::text::plural;

pub fn find(case: &Case<'_>) -> Result<Vec<Finding>> {
    let last = testing::tests(case).pop();
    let is_outside = |name| case.run.root().is_some() && path::is_absolute(name);
    let later = case
        .changes_between(last.map(|test| test.end()), None)
        .iter();
    let edits: Vec<&Change<'_>> = later
        .filter(|change| change.touch.step.is_some() && !is_prose(change.name))
        .filter(|change| !is_outside(change.name) && !is_gone(change))
        .collect();
    let Some(first) = edits.first().and_then(|edit| edit.call()) else {
        return Ok(Vec::new());
    };
    let since = match last {
        Some(test) => format!("after the last run of tests, at {}", place(test, first)),
        None => "and no run of tests was recorded".to_owned(),
    };
    let files = listed(edits.iter().map(|edit| edit.name));
    let message = format!("{} to {files}, {since}", plural(edits.len(), "change"));
    let finding = Finding::note(Code::UntestedChange, first, Evidence::Correlated, message);
    let calls = edits.iter().filter_map(|edit| edit.call());
    Ok(vec![finding.problem_if(last.is_some()).covering(calls)])
}

/// A file that the run made and removed again, such as a scratch script.
fn is_gone(change: &Change<'_>) -> bool {
    let touches = change.thread.files.get(change.name).map(Vec::as_slice);
    matches!(touches, Some([first, .., last])
        if first.effect != Effect::Read && last.effect == Effect::Deleted)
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
