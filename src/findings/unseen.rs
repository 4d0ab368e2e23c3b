//! Calls that may have run checks which the run does not show.

use super::case::{At, Order};
use crate::model::ToolKind;
use crate::run::{Thread, Tool};

const TELLING_WORDS: [&str; 8] = [
    "test", "tests", "check", "checks", "verify", "validate", "lint", "ci",
];
/// Git says little by itself, so more than this is likely a hook's output.
const HOOK_BYTES: u64 = 1000;

/// Where each of those that succeeded ended, in order.
pub fn checks(threads: &[Thread]) -> Vec<Order> {
    let steps = threads.iter().flat_map(At::all);
    let calls = steps.filter(|at| at.step.tool().is_some_and(may_check) && !at.step.has_failed());
    let mut ends = Vec::from_iter(calls.map(At::end));
    ends.sort_unstable();
    ends
}

fn may_check(tool: &Tool) -> bool {
    let tells = |text: &str| {
        text.split(|c: char| !c.is_alphabetic())
            .any(|word| TELLING_WORDS.contains(&word))
    };
    let is_git = || tool.subject.split(' ').any(|word| word == "git");
    match tool.kind {
        ToolKind::Delegate => tool.subagents.is_empty(),
        ToolKind::Other => tells(&tool.name.to_lowercase()),
        ToolKind::Execute if !tool.checks.is_empty() => false,
        ToolKind::Execute if is_git() => tool
            .outcome
            .as_ref()
            .is_some_and(|it| it.bytes > HOOK_BYTES),
        ToolKind::Execute => tells(&tool.subject),
        _ => false,
    }
}
