//! A run that is cut short, or whose records have a hole.

use super::{At, Case, Code, Finding};
use crate::model::{Evidence, TurnEnd, Voice};
use crate::run::{Step, StepKind, Thread};
use crate::text::one_line;

pub fn find(case: &Case<'_>) -> Vec<Finding> {
    let gaps = case.steps().filter_map(|at| {
        let StepKind::Gap(what) = &at.step.kind else {
            return None;
        };
        Some(Finding::note(
            Code::IncompleteRun,
            at,
            Evidence::Exact,
            one_line(what, 200),
        ))
    });
    gaps.chain(cut_short(case)).collect()
}

/// A problem only if it failed: a run that its user stopped, or that may still be going, needs no mending.
fn cut_short(case: &Case<'_>) -> Option<Finding> {
    let thread = case.threads.iter().find(|it| !it.steps.is_empty())?;
    let last = At::all(thread).rfind(|at| !is_aside(at.step))?;
    let note = |evidence, how: &str| {
        let message = format!("the run is cut short: {how}");
        Finding::note(Code::IncompleteRun, last, evidence, message)
    };
    let failure = |how: &str| note(Evidence::Exact, how).problem_if(true);
    Some(match (&last.step.kind, last.step.voice()) {
        (StepKind::TurnEnd(TurnEnd::Interrupted), _) => {
            note(Evidence::Exact, "its last turn was interrupted")
        }
        (StepKind::TurnEnd(TurnEnd::Failed(cause)), _) => {
            failure(&format!("its last turn failed: {}", one_line(cause, 144)))
        }
        (StepKind::TurnEnd(_), _) | (_, Some(Voice::Reply)) => {
            hit_limit(thread).then(|| failure("its last reply hit the output limit"))?
        }
        (StepKind::ApiError(_), _) => failure("it ends on a failed request"),
        (_, Some(Voice::Prompt)) => note(Evidence::Inferred, "its last prompt has no reply"),
        _ => note(
            Evidence::Inferred,
            "it ends without a reply, unless it is still going",
        ),
    })
}

fn is_aside(step: &Step) -> bool {
    matches!(
        step.kind,
        StepKind::Compaction { .. } | StepKind::Rewind { .. } | StepKind::Gap(_)
    ) || matches!(
        step.voice(),
        Some(Voice::Injected | Voice::System | Voice::Summary)
    )
}

/// Whether its last model call was stopped by the limit on output.
fn hit_limit(thread: &Thread) -> bool {
    let stop_reason = (thread.calls.last()).and_then(|call| call.info.stop_reason.as_deref());
    matches!(stop_reason, Some("max_tokens" | "length" | "MAX_TOKENS"))
}
