//! Calls repeated with the same result and no change in between.

use rustc_hash::FxHashMap;

use super::wording::quoted;
use super::{At, Case, Code, Finding};
use crate::model::{Evidence, Key, ToolKind, ToolStatus, Voice};
use crate::run::{Outcome, Step, StepKind, Thread, Tool};
use crate::shell::MayWrite;

/// A second look is ordinary; a third is not.
const MIN_REPEATS: usize = 3;
/// Of a call that succeeds, which wastes tokens but does not mean that the agent is stuck.
const WASTEFUL_REPEATS: usize = 5;

pub fn find(case: &Case<'_>) -> Vec<Finding> {
    let streaks = case.threads.iter().flat_map(|thread| streaks(case, thread));
    streaks.filter_map(Streak::finding).collect()
}

struct Streak<'a> {
    tool: &'a Tool,
    outcome: &'a Outcome,
    calls: Vec<At<'a>>,
}

fn streaks<'a>(case: &Case<'a>, thread: &'a Thread) -> Vec<Streak<'a>> {
    let mut open: FxHashMap<Key, Streak<'_>> = FxHashMap::default();
    let mut ended = Vec::new();
    for at in At::all(thread) {
        let step = at.step;
        let starts_afresh = step.voice() == Some(Voice::Prompt)
            || matches!(
                step.kind,
                StepKind::Compaction { .. } | StepKind::Rewind { .. }
            );
        if starts_afresh {
            ended.extend(std::mem::take(&mut open).into_values());
        }
        let Some((tool, outcome)) = step.tool().zip(step.outcome()) else {
            continue;
        };
        let earlier = open.remove(&tool.fingerprint);
        // An unknown program may have changed anything, but not by doing what it has already done.
        let may_change = tool.is_shell && tool.kind != ToolKind::Test && !step.is_denied();
        if may_change && tool.may_write != MayWrite::Nothing && earlier.is_none() {
            ended.extend(std::mem::take(&mut open).into_values());
        }
        let mut calls = match earlier {
            Some(streak) if streak.goes_on(case, at, outcome) => streak.calls,
            other => {
                ended.extend(other);
                Vec::new()
            }
        };
        if tool.kind != ToolKind::Plan
            && !may_be_cancelled(at)
            && !is_polling(tool, step.has_failed())
        {
            calls.push(at);
            open.insert(
                tool.fingerprint,
                Streak {
                    tool,
                    outcome,
                    calls,
                },
            );
        }
    }
    ended.extend(open.into_values());
    ended
}

/// Once one call of a response fails, a harness may fail the rest without trying them.
fn may_be_cancelled(at: At<'_>) -> bool {
    let response = at.step.call.and_then(|call| at.thread.calls.get(call));
    let earlier = response
        .into_iter()
        .flat_map(|call| &call.steps)
        .take_while(|index| **index < at.index);
    at.step
        .outcome()
        .is_some_and(|it| it.status == ToolStatus::Failed && it.exit_code.is_none())
        && earlier
            .filter_map(|index| at.thread.steps.get(*index))
            .any(Step::has_failed)
}

/// Asking how something stands that others may change is meant to repeat.
fn is_polling(tool: &Tool, has_failed: bool) -> bool {
    const POLLING_TOOLS: [&str; 8] = [
        "wait", "poll", "sleep", "output", "stdin", "status", "monitor", "snapshot",
    ];
    const WAITS: [&str; 4] = ["sleep", "start-sleep", "wait", "watch"];
    const LOOKS: [&str; 14] = [
        "status",
        "checks",
        "ps",
        "pgrep",
        "lsof",
        "jobs",
        "logs",
        "capture-pane",
        "capture",
        "gh",
        "glab",
        "kubectl",
        "curl",
        "date",
    ];
    if !tool.is_shell {
        let name = tool.name.to_ascii_lowercase();
        return !has_failed && POLLING_TOOLS.iter().any(|word| name.contains(word));
    }
    let command = tool.subject.to_ascii_lowercase();
    let says = |words: &[&str]| command.split([' ', ';']).any(|word| words.contains(&word));
    let follows_log = command.starts_with("tail ");
    // `gh pr checks` fails for as long as checks are pending.
    let is_pending = command.contains("pr checks");
    tool.kind != ToolKind::Test
        && (says(&WAITS) || is_pending || (!has_failed && (says(&LOOKS) || follows_log)))
}

impl Streak<'_> {
    fn goes_on(&self, case: &Case<'_>, at: At<'_>, outcome: &Outcome) -> bool {
        let result = |it: &Outcome| (it.fingerprint, it.status, it.exit_code);
        let latest = self.calls.last().map(|call| call.end());
        result(self.outcome) == result(outcome)
            && case.changes_between(latest, Some(at.end())).is_empty()
    }

    fn finding(self) -> Option<Finding> {
        let (first, times) = (*self.calls.first()?, self.calls.len());
        (times >= MIN_REPEATS).then(|| {
            let failed = first.step.has_failed();
            let message = format!(
                "{} {} {times} times with the same result and no change in between",
                quoted(self.tool),
                if failed { "failed" } else { "ran" },
            );
            Finding::note(Code::Loop, first, Evidence::Correlated, message)
                .problem_if(failed || times >= WASTEFUL_REPEATS)
                .alike_by(
                    self.outcome
                        .fingerprint
                        .and(&self.tool.name)
                        .bits()
                        .to_le_bytes(),
                )
                .covering(self.calls)
        })
    }
}
