//! What a tool's result says: how the call ended, and what it showed of files and the plan.

use serde::{Deserialize, Serialize};

use super::entry::Message;
use crate::formats::Facts;
use crate::formats::tools::{self, FileRead};
use crate::model::{
    Action, Fact, FileChange, FileOp, Permission, PlanChange, ToolCall, ToolResult, ToolStatus,
    patch,
};

/// How the last line reads when the user stopped a call.
const STOPPED: &[&str] = &[
    "Command aborted",
    "Operation aborted",
    "Skipped due to queued user message.",
];

/// What must be remembered of a call to make sense of its result.
#[derive(Default, Serialize, Deserialize)]
pub enum Awaited {
    Read(FileRead),
    Edit {
        path: String,
    },
    Shell,
    Plan(Option<PlanChange>),
    #[default]
    Other,
}

impl Awaited {
    pub fn of(call: &ToolCall) -> Self {
        match &call.action {
            Action::Read { .. } => FileRead::of(call).map_or(Self::Other, Self::Read),
            Action::Edit { changes } => match changes.first() {
                Some(change) if call.name == "edit" => Self::Edit {
                    path: change.path.clone(),
                },
                _ => Self::Other,
            },
            Action::Shell { .. } if call.name == "bash" => Self::Shell,
            Action::Plan => Self::Plan(tools::plan_change(call)),
            _ => Self::Other,
        }
    }
}

pub fn read(mut message: Message<'_>, awaited: Awaited, took: Option<u64>, out: &mut Facts) {
    let (output, images) = message.take_content();
    let status = ToolStatus::from_error_flag(message.is_error.is_true());
    let mut result = ToolResult {
        images,
        duration_ms: message.duration_ms.count().or(took),
        ..ToolResult::new(message.tool_call_id.as_str(), output, status)
    };
    let details = &message.details;
    let mut plan = None;
    match awaited {
        _ if status == ToolStatus::Failed => judge_failure(&mut result, out),
        // OpenClaw flags no command as an error.
        _ if details.has("exitCode") || details.get("status").source() == r#""running""# => {
            result.exited(details.get("exitCode").integer());
        }
        Awaited::Read(read) => result.files.extend(read.shown(&result.output)),
        // The patch is what was done; the arguments may have matched only loosely.
        Awaited::Edit { path } => {
            let hunks = patch::parse_unified(&details.get("patch").text().unwrap_or_default());
            if !hunks.is_empty() {
                result
                    .files
                    .push(FileChange::new(path, FileOp::Patch { hunks }));
            }
        }
        Awaited::Shell if !details.get("truncation").is_present() => {
            result.printed = (result.output != "(no output)").then(|| result.output.clone());
        }
        Awaited::Plan(asked) => {
            let listed = tools::plan_items(details.get("todos"));
            plan = listed.map(PlanChange::Replace).or(asked);
        }
        _ => {}
    }
    out.push(Fact::ToolResult(result));
    if let Some(change) = plan {
        out.push(Fact::Plan(change));
    }
}

/// Pi has one flag for every kind of failure, so the kind is read from the words.
fn judge_failure(result: &mut ToolResult, out: &mut Facts) {
    let last = result.output.lines().next_back().unwrap_or_default();
    result.exit_code = tools::exit_code(last);
    let says_blocked = || {
        last.split([' ', '.', ':'])
            .any(|word| word.eq_ignore_ascii_case("blocked"))
    };
    if STOPPED.contains(&last) {
        (result.status, result.status_inferred) = (ToolStatus::Interrupted, true);
    } else if last == result.output && says_blocked() {
        (result.status, result.status_inferred) = (ToolStatus::Denied, true);
        out.push(Fact::Permission(Permission {
            call: Some(result.id.clone()),
            granted: Some(false),
        }));
    }
}
