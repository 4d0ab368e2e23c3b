//! Calls repeated with the same result and no change in between.

use rustc_hash::FxHashMap;

use super::{Change, Code, Finding, Place};
use crate::model::{Evidence, Key, Seq, ToolKind, Voice};
use crate::run::{Outcome, StepKind, Thread, Tool};
use crate::shell::MayWrite;

/// A second look is ordinary; a third is not.
const MIN_REPEATS: usize = 3;

struct Streak<'a> {
    tool: &'a Tool,
    outcome: &'a Outcome,
    seqs: Vec<Seq>,
    latest: Place,
}

pub(super) fn find(thread: &Thread, changes: &[Change<'_>]) -> Vec<Finding> {
    let mut open: FxHashMap<Key, Streak<'_>> = FxHashMap::default();
    let mut findings = Vec::new();
    let mut close = |streak: Streak<'_>| findings.extend(streak.finding(thread));
    for (index, step) in thread.steps.iter().enumerate() {
        let starts_afresh = step.voice() == Some(Voice::Prompt)
            || matches!(
                step.kind,
                StepKind::Compaction { .. } | StepKind::Rewind { .. }
            );
        if starts_afresh {
            std::mem::take(&mut open).into_values().for_each(&mut close);
        }
        let Some((tool, outcome)) = step.tool().zip(step.outcome()) else {
            continue;
        };
        let place = (thread.position(outcome.seq), Some(index));
        let earlier = open.remove(&tool.fingerprint);
        // An unknown program may have changed anything, but not by doing what it has already done.
        let may_change = tool.is_shell && tool.kind != ToolKind::Test && !step.is_denied();
        if may_change && tool.may_write != MayWrite::Nothing && earlier.is_none() {
            std::mem::take(&mut open).into_values().for_each(&mut close);
        }
        let mut seqs = match earlier {
            Some(streak) if streak.goes_on(outcome, place, changes) => streak.seqs,
            ended => {
                ended.into_iter().for_each(&mut close);
                Vec::new()
            }
        };
        if tool.kind != ToolKind::Plan && (step.has_failed() || !is_waiting(tool)) {
            seqs.push(step.seq);
            let streak = Streak {
                tool,
                outcome,
                seqs,
                latest: place,
            };
            open.insert(tool.fingerprint, streak);
        }
    }
    open.into_values().for_each(close);
    findings.sort_by(|a, b| (a.seq, &a.message).cmp(&(b.seq, &b.message)));
    findings
}

/// Polling something that runs in the background is meant to repeat.
fn is_waiting(tool: &Tool) -> bool {
    let name = tool.name.to_ascii_lowercase();
    let polls = ["wait", "poll", "sleep", "output", "stdin"];
    polls.iter().any(|word| name.contains(word)) || tool.subject.starts_with("sleep ")
}

impl Streak<'_> {
    fn goes_on(&self, outcome: &Outcome, place: Place, changes: &[Change<'_>]) -> bool {
        let result = |it: &Outcome| (it.fingerprint, it.status, it.exit_code);
        result(self.outcome) == result(outcome)
            && Change::between(changes, Some(self.latest), Some(place)).is_empty()
    }

    fn finding(self, thread: &Thread) -> Option<Finding> {
        let (first, times) = (*self.seqs.first()?, self.seqs.len());
        (times >= MIN_REPEATS).then(|| {
            let failed = self.outcome.status.is_failure();
            let message = format!(
                "{} {} {times} times with the same result and no change in between",
                super::events::quoted(self.tool),
                if failed { "failed" } else { "ran" },
            );
            Finding::at(Code::Loop, thread, first, Evidence::Correlated, message).with(self.seqs)
        })
    }
}
