//! What a tool's result says: how the call ended, and what it showed of files and the plan.

use serde::{Deserialize, Serialize};

use super::entry::Message;
use crate::formats::fields::Fields;
use crate::formats::{Facts, tools};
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
    Read {
        path: String,
        first_line: usize,
    },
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
            Action::Read { path } if call.name == "read" => {
                let offset = Fields::of(call.input.as_str()).get("offset").count();
                let first_line = offset.and_then(|line| line.try_into().ok());
                Self::Read {
                    path: path.clone(),
                    first_line: first_line.unwrap_or(1).max(1),
                }
            }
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
        Awaited::Read { path, first_line } if !result.output.starts_with("Read image file [") => {
            let op = lines_read(&result.output, first_line);
            result.files.push(FileChange::new(path, op));
        }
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

/// `read` gives the file's text as it is, and a last line in brackets if it left some out.
fn lines_read(output: &str, first_line: usize) -> FileOp {
    let (shown, last) = output.rsplit_once('\n').unwrap_or(("", output));
    let hints = ["Use offset=", "Use bash: ", "were truncated"];
    let cut =
        last.starts_with('[') && last.ends_with(']') && hints.iter().any(|h| last.contains(h));
    let text = match (cut, last.contains("were truncated")) {
        (false, _) if first_line == 1 => {
            let content = output.to_owned();
            return FileOp::Read { content };
        }
        (false, _) => output,
        (true, false) => shown,
        // Early versions also cut long lines.
        (true, true) => "",
    };
    let text = text.to_owned();
    FileOp::ReadLines { first_line, text }
}
