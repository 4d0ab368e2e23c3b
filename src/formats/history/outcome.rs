//! Calls and results that are known only as the model saw them.

use crate::formats::tools::{self, FileRead};
use crate::formats::{Facts, codex};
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
    let mut result = ToolResult::new(id, output, ToolStatus::Unknown);
    match call.map(|call| &call.action) {
        Some(Action::Shell { .. }) => {
            let enveloped = codex::output::result(id, output.to_owned());
            result.exit_code = enveloped.exit_code.or_else(|| tools::exit_code(output));
            result.printed = enveloped.printed;
            result.status = result.exit_code.map_or(enveloped.status, |code| {
                ToolStatus::from_error_flag(code != 0)
            });
        }
        Some(Action::Edit { .. }) => result.status = edit_status(output),
        _ => {}
    }
    match is_error {
        Some(flag) => result.status = ToolStatus::from_error_flag(flag),
        None => result.status_inferred = result.status != ToolStatus::Unknown,
    }
    if is_error != Some(false) && result.exit_code.is_none() && tools::is_refusal(output) {
        (result.status, result.status_inferred) = (ToolStatus::Denied, true);
    }
    // Without a flag, a short output may as well be the reason why the file could not be read.
    if is_error == Some(false) || (is_error.is_none() && output.lines().nth(2).is_some()) {
        result.files.extend(
            call.and_then(FileRead::of)
                .and_then(|read| read.shown(output)),
        );
    }
    result
}

fn edit_status(output: &str) -> ToolStatus {
    const FAILED: &[&str] = &[
        "error",
        "failed",
        "could not",
        "no replacement",
        "no changes",
        "found ",
        "invalid",
        "cannot",
        "unable",
    ];
    const DONE: &[&str] = &["success", "has been edited", "has been updated"];
    const DONE_LEADS: &[&str] = &[
        "edited ",
        "wrote ",
        "created ",
        "updated ",
        "replaced ",
        "applied ",
        "saved ",
    ];
    let line = output
        .trim_start()
        .lines()
        .next()
        .unwrap_or_default()
        .to_lowercase();
    if FAILED.iter().any(|lead| line.starts_with(lead)) {
        ToolStatus::Failed
    } else if DONE_LEADS.iter().any(|lead| line.starts_with(lead))
        || (DONE.iter().any(|words| line.contains(words)) && !line.contains("unsuccess"))
    {
        ToolStatus::Ok
    } else {
        codex::output::result("", output.to_owned()).status
    }
}
