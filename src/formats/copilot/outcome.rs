//! How a call came out, and what it showed of a file.

use crate::formats::fields::Fields;
use crate::model::patch::{self, Hunk};
use crate::model::{Action, FileChange, FileOp, ToolCall, ToolResult, ToolStatus};

pub fn result(call: Option<ToolCall>, id: String, data: &Fields<'_>) -> ToolResult {
    let (given, error) = (data.get("result").fields(), data.get("error").fields());
    let output = given
        .get("content")
        .string()
        .or_else(|| error.get("message").string());
    let status = match (
        data.get("success").flag(),
        error.get("code").text().as_deref(),
    ) {
        (_, Some("denied" | "rejected")) => ToolStatus::Denied,
        (Some(succeeded), _) => ToolStatus::from_error_flag(!succeeded),
        (None, _) => ToolStatus::Unknown,
    };
    let mut result = ToolResult::new(id, output.unwrap_or_default(), status);
    let Some(call) = call.filter(|_| status == ToolStatus::Ok) else {
        return result;
    };
    let diff = given.get("detailedContent").string().unwrap_or_default();
    match call.action {
        // `success` says only that the command was started.
        Action::Shell { .. } => {
            let recorded = data
                .get("shellExecution")
                .fields()
                .get("exitCode")
                .integer();
            result.exited(recorded.or_else(|| stated_exit_code(&result.output)));
        }
        // A folder's listing has no diff.
        Action::Read { path } if diff.trim_start().starts_with("diff --git") => {
            let range = Fields::of(call.input.as_str())
                .get("view_range")
                .parse::<(usize, i64)>();
            let op = viewed(&result.output, range.map(|(first_line, _)| first_line));
            result.files.push(FileChange::new(path, op));
        }
        Action::Edit { changes } => {
            if let Ok([asked]) = <[FileChange; 1]>::try_from(changes) {
                let op = made(asked.op, &diff);
                result.files.push(FileChange::new(asked.path, op));
            }
        }
        _ => {}
    }
    result
}

/// The last line is `<shellId: 0 completed with exit code 1>`, or in earlier versions `<exited with exit code 1>`.
fn stated_exit_code(output: &str) -> Option<i64> {
    let note = output
        .lines()
        .next_back()?
        .strip_prefix('<')?
        .strip_suffix('>')?;
    note.rsplit_once(" with exit code ")?.1.parse().ok()
}

/// Some versions number the lines, as `7. text`.
fn viewed(output: &str, from: Option<usize>) -> FileOp {
    let first_line = from.unwrap_or(1).max(1);
    let unnumbered = (first_line..)
        .zip(output.split('\n'))
        .map(|(number, line)| {
            let text = line.strip_prefix(&number.to_string())?.strip_prefix('.')?;
            text.strip_prefix(' ').or(text.is_empty().then_some(text))
        });
    let text = Option::<Vec<&str>>::from_iter(unnumbered)
        .map_or_else(|| output.to_owned(), |lines| lines.join("\n"));
    let is_note = |line: &str| {
        let speaks_of_a_cut = line.contains("truncated") || line.contains("too large to read");
        speaks_of_a_cut
            && (line.starts_with(['[', '<', '.'])
                || line.starts_with("Output ")
                || line.starts_with("File "))
    };
    match from {
        _ if output.lines().any(is_note) => FileOp::ReadLines {
            first_line,
            text: String::new(),
        },
        None => FileOp::Read { content: text },
        Some(_) if text.ends_with('\n') => FileOp::ReadLines { first_line, text },
        Some(_) => FileOp::ReadLines {
            first_line,
            text: text + "\n",
        },
    }
}

/// `edit` matches loosely, so the diff says what changed and the arguments do not.
fn made(asked: FileOp, diff: &str) -> FileOp {
    let hunks = Vec::from_iter(
        patch::parse_unified(diff)
            .into_iter()
            .map(without_last_line),
    );
    match asked {
        FileOp::Write { content, .. } => FileOp::Write {
            content,
            created: diff.contains("\n--- a/dev/null\n"),
        },
        FileOp::Replace { .. } if !hunks.is_empty() => FileOp::Patch { hunks },
        asked => asked,
    }
}

/// These diffs take what follows a file's last line end for a line, even when that is nothing. A last line
/// that stays the same is left out, and one that changes ends the file.
fn without_last_line(mut hunk: Hunk) -> Hunk {
    let last = |text: &str| {
        text.split_inclusive('\n')
            .next_back()
            .unwrap_or_default()
            .to_owned()
    };
    let (old, new) = (last(&hunk.old), last(&hunk.new));
    let surplus = if old == new { old.len() } else { 1 };
    for text in [&mut hunk.old, &mut hunk.new] {
        if text.ends_with('\n') {
            text.truncate(text.len() - surplus);
        }
    }
    hunk
}
