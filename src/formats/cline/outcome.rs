//! How a call came out. No version has an error flag on the result itself.

use serde_json::Value;

use crate::formats::provider::{self, string};
use crate::model::{Action, FileChange, FileOp, ToolCall, ToolResult, ToolStatus};

/// The text after `[tool for 'x'] Result:`, with which a task's results start.
pub fn without_heading(text: &str) -> Option<&str> {
    let (_, rest) = text.strip_prefix('[')?.split_once("] Result:")?;
    Some(rest.trim_start_matches('\n'))
}

pub fn result(call: Option<&ToolCall>, id: &str, content: &Value) -> ToolResult {
    let parsed = content
        .as_str()
        .and_then(|text| serde_json::from_str::<Value>(text).ok());
    let given = parsed.as_ref().unwrap_or(content);
    let reports = given
        .as_array()
        .map_or(std::slice::from_ref(given), Vec::as_slice);
    let (id, action) = call.map_or((id, &Action::Other), |call| (&call.id, &call.action));
    if !reports.is_empty() && reports.iter().all(|report| report["success"].is_boolean()) {
        reported(id, action, reports)
    } else {
        worded(id, action, provider::text(content))
    }
}

/// From one `{query, result, error, success}` for each file or command that the call listed.
fn reported(id: &str, action: &Action, reports: &[Value]) -> ToolResult {
    let words = reports
        .iter()
        .flat_map(|report| ["result", "error"].map(|key| provider::text(&report[key])));
    let output = Vec::from_iter(words.filter(|text| !text.is_empty())).join("\n");
    let has_failed = reports.iter().any(|report| report["success"] == false);
    let mut result = ToolResult::new(id, output, ToolStatus::from_error_flag(has_failed));
    match (action, reports) {
        (Action::Shell { .. }, [only]) => {
            result.exit_code = number_after(
                only["error"].as_str().unwrap_or_default(),
                "exited with code ",
            )
        }
        (Action::Read { .. }, _) => {
            let read = |report: &Value| {
                Some(FileChange::new(
                    report["query"].as_str()?,
                    numbered(string(report, &["result"])?),
                ))
            };
            result.files.extend(
                reports
                    .iter()
                    .filter(|report| report["success"] == true)
                    .filter_map(read),
            );
        }
        _ => {}
    }
    result
}

fn worded(id: &str, action: &Action, output: String) -> ToolResult {
    let said = without_heading(&output).unwrap_or(&output);
    let first_line = said.lines().next().unwrap_or_default();
    let status = if first_line.starts_with("The user denied") {
        ToolStatus::Denied
    } else {
        ToolStatus::from_error_flag(
            first_line.starts_with("The tool execution failed") || first_line.starts_with("Error"),
        )
    };
    let mut result = ToolResult::new(id, &output, status);
    match action {
        _ if status != ToolStatus::Ok => {}
        Action::Shell { .. } => result.exited(number_after(
            &said
                .lines()
                .take(2)
                .collect::<String>()
                .to_lowercase()
                .replace("code: ", "code "),
            "exit code ",
        )),
        Action::Read { path } => result.files.push(FileChange::new(path, numbered(said))),
        _ => {}
    }
    result.status_inferred = true;
    result
}

fn number_after(text: &str, lead: &str) -> Option<i64> {
    let (_, rest) = text.split_once(lead)?;
    rest.split(|c: char| !c.is_ascii_digit() && c != '-')
        .next()?
        .parse()
        .ok()
}

/// Lines shown as `7 | text`. They do not say how the file ends, so they are never the whole of it.
fn numbered(output: &str) -> FileOp {
    let mut lines = output
        .lines()
        .map_while(|line| {
            let (number, text) = line.split_once(" |")?;
            Some((
                number.trim_start().parse::<usize>().ok()?,
                text.strip_prefix(' ').unwrap_or(text),
            ))
        })
        .peekable();
    FileOp::ReadLines {
        first_line: lines.peek().map_or(1, |(number, _)| *number).max(1),
        text: lines.flat_map(|(_, text)| [text, "\n"]).collect(),
    }
}
