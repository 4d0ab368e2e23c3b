//! Findings that one step is enough for.

use super::{Code, Finding, listed};
use crate::model::{ApiError, Evidence, ToolStatus, TurnEnd, Voice};
use crate::run::{Effect, Run, Step, StepKind, Thread, Tool};
use crate::text::{one_line, plural};

const QUOTED_CHARS: usize = 72;

/// A call as a message names it.
pub(super) fn quoted(tool: &Tool) -> String {
    let title = if tool.is_shell {
        tool.subject.clone()
    } else {
        tool.title()
    };
    format!("`{}`", one_line(&title, QUOTED_CHARS))
}

pub(super) fn find(thread: &Thread) -> Vec<Finding> {
    let mut findings = Vec::new();
    for step in &thread.steps {
        let mut found = |code, evidence, message| {
            findings.push(Finding::at(code, thread, step.seq, evidence, message));
        };
        if step.is_denied() {
            let what = step.tool().map_or_else(|| "a request".to_owned(), quoted);
            let is_read_from_words = step.outcome().is_some_and(|it| it.status_inferred)
                && step.tool().is_none_or(|tool| tool.permission.is_none());
            if is_read_from_words {
                found(
                    Code::Denied,
                    Evidence::Inferred,
                    format!("{what} seems to have been denied"),
                );
            } else {
                found(Code::Denied, Evidence::Exact, format!("{what} was denied"));
            }
            continue;
        }
        match &step.kind {
            StepKind::Tool(tool) => match tool.outcome.as_ref().map(|outcome| outcome.status) {
                None if !step.abandoned => {
                    let message = format!("{} has no recorded result", quoted(tool));
                    found(Code::UnansweredCall, Evidence::Exact, message);
                }
                Some(ToolStatus::Interrupted) => {
                    let message = format!("{} was interrupted, perhaps by a refusal", quoted(tool));
                    found(Code::Denied, Evidence::Inferred, message);
                }
                _ => {}
            },
            StepKind::Compaction { dropped, .. } if !dropped.is_empty() => {
                found(
                    Code::CompactionLoss,
                    Evidence::Correlated,
                    loss(thread, dropped),
                );
            }
            StepKind::Gap(what) => found(Code::IncompleteRun, Evidence::Exact, one_line(what, 200)),
            _ => {}
        }
    }
    findings.extend(api_errors(thread));
    findings
}

/// One finding for each request and its retries.
fn api_errors(thread: &Thread) -> impl Iterator<Item = Finding> {
    fn error_of(step: &Step) -> Option<&ApiError> {
        match &step.kind {
            StepKind::ApiError(error) => Some(error),
            _ => None,
        }
    }
    let rows = (thread.steps).chunk_by(|a, b| error_of(a).is_some() && error_of(b).is_some());
    rows.filter_map(|row| {
        let first = row.first()?;
        let error = error_of(first)?;
        let status = error.status.map(|status| format!(" with status {status}"));
        let message = format!(
            "{} failed{}: {}",
            plural(row.len(), "model request"),
            status.unwrap_or_default(),
            one_line(&error.message, 2 * QUOTED_CHARS)
        );
        let finding = Finding::at(Code::ApiError, thread, first.seq, Evidence::Exact, message);
        Some(finding.with(row.iter().map(|step| step.seq)))
    })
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

/// Whether its last model call was stopped by the limit on output.
fn hit_limit(thread: &Thread) -> bool {
    let stop_reason = (thread.calls.last()).and_then(|call| call.info.stop_reason.as_deref());
    matches!(stop_reason, Some("max_tokens" | "length" | "MAX_TOKENS"))
}

pub(super) fn cut_short(run: &Run) -> Option<Finding> {
    let thread = run.threads().iter().find(|it| !it.steps.is_empty())?;
    let is_aside = |step: &&Step| {
        matches!(
            step.kind,
            StepKind::Compaction { .. } | StepKind::Rewind { .. } | StepKind::Gap(_)
        ) || matches!(
            step.voice(),
            Some(Voice::Injected | Voice::System | Voice::Summary)
        )
    };
    let last = thread.steps.iter().rfind(|step| !is_aside(step))?;

    let (evidence, how) = match (&last.kind, last.voice()) {
        (StepKind::TurnEnd(TurnEnd::Interrupted), _) => {
            (Evidence::Exact, "its last turn was interrupted".to_owned())
        }
        (StepKind::TurnEnd(TurnEnd::Failed(cause)), _) => {
            let cause = one_line(cause, 2 * QUOTED_CHARS);
            (Evidence::Exact, format!("its last turn failed: {cause}"))
        }
        (StepKind::TurnEnd(_), _) | (_, Some(Voice::Reply)) => hit_limit(thread).then(|| {
            (
                Evidence::Exact,
                "its last reply hit the output limit".to_owned(),
            )
        })?,
        (StepKind::ApiError(_), _) => (Evidence::Exact, "it ends on a failed request".to_owned()),
        (_, Some(Voice::Prompt)) => (
            Evidence::Inferred,
            "its last prompt has no reply".to_owned(),
        ),
        _ => (
            Evidence::Inferred,
            "it ends without a reply, unless it is still going".to_owned(),
        ),
    };
    let message = format!("the run is cut short: {how}");
    Some(Finding::at(
        Code::IncompleteRun,
        thread,
        last.seq,
        evidence,
        message,
    ))
}
