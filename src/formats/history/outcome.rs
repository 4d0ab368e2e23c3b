//! Calls and results that are known only as the model saw them.

use crate::formats::{Facts, tools};
use crate::model::{Action, Fact, ToolCall, ToolResult, ToolStatus};

/// Gives a call, and what it does to the plan.
pub fn push_call(call: ToolCall, out: &mut Facts) {
    let plan = tools::plan_change(&call);
    out.push(Fact::ToolCall(call));
    if let Some(change) = plan {
        out.push(Fact::Plan(change));
    }
}

/// A result. Without an error flag, its status is whatever the harness's own words state.
pub fn result(
    call: Option<&ToolCall>,
    id: &str,
    output: &str,
    is_error: Option<bool>,
) -> ToolResult {
    let action = call.map(|call| &call.action);
    let is_edit = matches!(action, Some(Action::Edit { .. }));
    let is_shell = matches!(action, Some(Action::Shell { .. }));
    let exit_code = (is_shell || is_edit)
        .then(|| tools::exit_code(output))
        .flatten();
    let stated = exit_code
        .map(|code| code != 0)
        .or_else(|| is_edit.then(|| edit_failed(output))?);
    let status = is_error
        .or(stated)
        .map_or(ToolStatus::Unknown, ToolStatus::from_error_flag);
    ToolResult {
        status_inferred: is_error.is_none() && stated.is_some(),
        exit_code: exit_code.filter(|_| is_shell),
        ..ToolResult::new(id, output, status)
    }
}

fn edit_failed(output: &str) -> Option<bool> {
    const FAILED: &[&str] = &[
        "error",
        "failed",
        "could not",
        "no replacement",
        "apply_patch verification failed",
    ];
    const DONE: &[&str] = &["success", "has been edited", "has been updated"];
    let line = output.trim_start().lines().next()?.to_lowercase();
    if FAILED.iter().any(|lead| line.starts_with(lead)) {
        return Some(true);
    }
    let done = DONE.iter().any(|words| line.contains(words)) && !line.contains("unsuccess");
    done.then_some(false)
}
