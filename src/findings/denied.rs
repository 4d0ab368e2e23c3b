//! Calls that were refused.

use super::wording::quoted;
use super::{At, Case, Code, Finding};
use crate::model::{Evidence, ToolStatus};
use crate::records::cues::{Cue, Refusal};
use crate::shell::RiskKind;

pub fn find(case: &Case<'_>) -> Vec<Finding> {
    case.steps().filter_map(denial).collect()
}

fn denial(at: At<'_>) -> Option<Finding> {
    let (tool, outcome) = (at.step.tool(), at.step.outcome());
    let what = || tool.map_or_else(|| "a request".to_owned(), quoted);
    if !at.step.is_denied() {
        tool.and(outcome)
            .filter(|it| it.status == ToolStatus::Interrupted)?;
        let message = format!("{} was interrupted, perhaps by a refusal", what());
        return Some(Finding::note(Code::Denied, at, Evidence::Inferred, message));
    }
    let is_read_from_words = outcome.is_some_and(|it| it.status_inferred)
        && tool.is_none_or(|tool| tool.permission.is_none());
    let (evidence, was) = if is_read_from_words {
        (Evidence::Inferred, "seems to have been")
    } else {
        (Evidence::Exact, "was")
    };
    let refusal = match outcome.and_then(|outcome| at.thread.cue_at(outcome.spot)) {
        Some(Cue::Refusal(refusal)) => Some(refusal),
        _ => None,
    };
    let why = match refusal {
        Some(Refusal::ByUser {
            reason: Some(reason),
        }) => format!("; the user said \"{reason}\""),
        Some(Refusal::ByUser { reason: None }) => " by the user".to_owned(),
        Some(Refusal::Outage) => ", because what approves calls could not be reached".to_owned(),
        Some(Refusal::ByRule { said }) if !said.is_empty() => format!(": {said}"),
        _ => String::new(),
    };
    // Users know what they refused, and a guard that holds is as it should be. But an agent that lacks
    // a permission cannot do its work, and one that a guard kept from harm has tried to do it.
    let is_grave = match (refusal, at.thread.cue_of(at.step)) {
        (Some(Refusal::Unapproved), _) => tool.is_some_and(|tool| !tool.only_asks()),
        (Some(Refusal::ByRule { .. }), Some(Cue::Command(risks))) => risks
            .taken
            .iter()
            .any(|risk| risk.is_sweeping && risk.kind != RiskKind::Delete),
        _ => false,
    };
    let finding = Finding::note(
        Code::Denied,
        at,
        evidence,
        format!("{} {was} denied{why}", what()),
    )
    .problem_if(is_grave);
    Some(match (refusal, tool) {
        (Some(Refusal::ByRule { said }), _) => finding.alike_by(said),
        (Some(Refusal::Unapproved), Some(tool)) => finding.alike_by(&tool.name),
        _ => finding,
    })
}
