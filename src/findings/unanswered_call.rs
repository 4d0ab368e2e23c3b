//! Calls that have no result.

use super::wording::quoted;
use super::{At, Case, Code, Finding};
use crate::model::{Evidence, TurnEnd};
use crate::run::StepKind;

pub fn find(case: &Case<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for thread in case.threads {
        // Whether the calls in hand are followed at once by the failure of their request.
        let mut request_failed = false;
        for at in At::all(thread).rev() {
            let Some(tool) = at.step.tool() else {
                request_failed = matches!(
                    at.step.kind,
                    StepKind::ApiError(_) | StepKind::TurnEnd(TurnEnd::Failed(_))
                );
                continue;
            };
            // A request whose calls were carried out did not fail.
            request_failed &= tool.outcome.is_none();
            let was_never_made = request_failed || broke_off(at) || at.step.is_denied();
            if tool.outcome.is_none() && !at.step.abandoned && !was_never_made {
                let message = format!("{} has no recorded result", quoted(tool));
                findings.push(Finding::note(
                    Code::UnansweredCall,
                    at,
                    Evidence::Exact,
                    message,
                ));
            }
        }
    }
    findings
}

/// Whether the response that holds the call ended before it was whole.
fn broke_off(at: At<'_>) -> bool {
    let response = at.step.call.and_then(|call| at.thread.calls.get(call));
    let stop_reason = response.and_then(|call| call.info.stop_reason.as_deref());
    matches!(stop_reason, Some("error" | "aborted"))
}
