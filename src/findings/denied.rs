//! Calls that were refused.

use anyhow::Result;

use super::wording::quoted;
use super::{At, Case, Code, Finding};
use crate::model::{Evidence, ToolStatus};

pub fn find(case: &Case<'_>) -> Result<Vec<Finding>> {
    Ok(case.steps().filter_map(denial).collect())
}

fn denial(at: At<'_>) -> Option<Finding> {
    let (tool, outcome) = (at.step.tool(), at.step.outcome());
    let (evidence, how) = if !at.step.is_denied() {
        tool.and(outcome)
            .filter(|it| it.status == ToolStatus::Interrupted)?;
        (Evidence::Inferred, "was interrupted, perhaps by a refusal")
    } else if outcome.is_some_and(|it| it.status_inferred)
        && tool.is_none_or(|tool| tool.permission.is_none())
    {
        (Evidence::Inferred, "seems to have been denied")
    } else {
        (Evidence::Exact, "was denied")
    };
    let what = tool.map_or_else(|| "a request".to_owned(), quoted);
    let finding = Finding::note(Code::Denied, at, evidence, format!("{what} {how}"));
    Some(finding.problem_if(tool.is_some_and(|tool| tool.is_shell)))
}
