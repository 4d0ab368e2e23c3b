//! Requests to the model that failed.

use super::{Case, Code, Finding};
use crate::model::Evidence;
use crate::run::StepKind;
use crate::text::one_line;

pub fn find(case: &Case<'_>) -> Vec<Finding> {
    let found = case.steps().filter_map(|at| {
        let StepKind::ApiError(error) = &at.step.kind else {
            return None;
        };
        let status = error.status.map(|status| format!(" with status {status}"));
        let status = status.unwrap_or_default();
        let message = format!(
            "a model request failed{status}: {}",
            one_line(&error.message, 144)
        );
        // An outage or a rate limit passes; a request that the provider refuses will be refused again.
        let is_refused = matches!(error.status, Some(400..=407 | 409..=428));
        let finding = Finding::note(Code::ApiError, at, Evidence::Exact, message);
        Some(finding.problem_if(is_refused).alike_by(status))
    });
    found.collect()
}
