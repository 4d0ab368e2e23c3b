//! What a compaction took out of the context.

use super::wording::listed;
use super::{Case, Code, Finding};
use crate::model::{Evidence, Voice};
use crate::run::{Effect, Step, StepKind, Thread};
use crate::text::plural;

pub fn find(case: &Case<'_>) -> Vec<Finding> {
    let found = case.steps().filter_map(|at| match &at.step.kind {
        StepKind::Compaction { dropped, .. } if !dropped.is_empty() => {
            let message = loss(at.thread, dropped);
            Some(Finding::note(
                Code::CompactionLoss,
                at,
                Evidence::Correlated,
                message,
            ))
        }
        _ => None,
    });
    found.collect()
}

fn loss(thread: &Thread, dropped: &[usize]) -> String {
    let steps = || dropped.iter().filter_map(|&index| thread.steps.get(index));
    let texts = |voice| steps().filter(|step| step.voice() == Some(voice)).count();
    let counts = [
        (texts(Voice::Prompt), "prompt"),
        (texts(Voice::Reply), "reply text"),
        (steps().filter_map(Step::tool).count(), "tool call"),
    ];
    let parts: Vec<String> = (counts.into_iter().filter(|(count, _)| *count > 0))
        .map(|(count, noun)| plural(count, noun))
        .collect();
    let what = if parts.is_empty() {
        plural(dropped.len(), "message")
    } else {
        parts.join(", ")
    };
    let touches = steps()
        .filter_map(Step::tool)
        .flat_map(|tool| thread.touches(tool));
    let read = touches.filter(|(_, touch)| touch.effect == Effect::Read);
    match listed(read.map(|(name, _)| name)) {
        files if files.is_empty() => format!("a compaction dropped {what}"),
        files => format!("a compaction dropped {what}, and with them the text of {files}"),
    }
}
