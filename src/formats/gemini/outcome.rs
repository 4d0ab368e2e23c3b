//! What a message holds, and what came of a tool call.

use crate::formats::fields::{Fields, Raw};
use crate::model::{Action, FileChange, FileOp, Image, ToolCall, ToolResult, ToolStatus};

/// Words that the client puts in place of a file's text, or around it.
const NOT_THE_FILE: &[&str] = &[
    "IMPORTANT: The file content has been truncated",
    "[File content truncated",
    "Cannot display content of binary file",
    "Binary content ",
    "Newly Discovered Project Context",
    "<tool_output_masked>",
    "<untrusted_context>",
    "Output too large",
];

/// A string, a part or a list of parts.
#[derive(Default)]
pub struct Content {
    pub text: String,
    pub images: Vec<Image>,
    /// The text of a `functionResponse`.
    response: Option<String>,
}

impl Content {
    pub fn of(content: Raw<'_>) -> Self {
        let mut found = Self::default();
        let parts = content.items();
        for part in if parts.is_empty() {
            vec![content]
        } else {
            parts
        } {
            let fields = part.fields();
            let text = part.text().or_else(|| fields.get("text").text());
            if let Some(text) = text.filter(|_| !fields.get("thought").is_true()) {
                found.text.push_str(&text);
            }
            let image = fields.any(&["inlineData", "fileData"]).fields();
            if let Some(data) = image.any(&["data", "fileUri"]).string() {
                found.images.push(Image {
                    media_type: image.get("mimeType").string(),
                    data: Some(data),
                });
            }
            let response = fields.get("functionResponse").fields().get("response");
            if response.is_present() {
                let text = response.fields().any(&["output", "error"]).string();
                found.response = Some(text.unwrap_or_else(|| response.source().to_owned()));
            }
        }
        found
    }
}

/// The status that a call ended with; `None` while it is still to run.
pub fn status(status: &str, output: &str) -> Option<ToolStatus> {
    let refusals = ["denied by policy", "User denied", "User did not allow"];
    let is_refusal = output.len() < 500 && refusals.iter().any(|words| output.contains(words));
    match status {
        "success" => Some(ToolStatus::Ok),
        "error" | "cancelled" if is_refusal => Some(ToolStatus::Denied),
        "error" => Some(ToolStatus::Failed),
        "cancelled" => Some(ToolStatus::Interrupted),
        _ => None,
    }
}

/// The result in a chat's record of a call, once it has one.
pub fn result(call: &ToolCall, record: &Fields<'_>) -> Option<ToolResult> {
    let (content, status) = (
        Content::of(record.get("result")),
        record.get("status").text()?,
    );
    judged(call, content, &status, record.get("resultDisplay"))
}

/// `display` is what the client showed its user.
pub fn judged(
    call: &ToolCall,
    content: Content,
    word: &str,
    display: Raw<'_>,
) -> Option<ToolResult> {
    let output = content.response.unwrap_or(content.text);
    let status = status(word, &output)?;
    let mut result = ToolResult::new(&call.id, output, status);
    result.images = content.images;
    match &call.action {
        _ if status != ToolStatus::Ok => {}
        Action::Shell { .. } => read_exit(&mut result),
        Action::Read { path } => {
            let op = read(call, display, &result);
            result.files.push(FileChange::new(path, op));
        }
        Action::Edit { changes } => {
            let edit = changes
                .first()
                .and_then(|change| edit(&change.path, &display.fields()));
            result.files.extend(edit);
        }
        _ => {}
    }
    Some(result)
}

/// A command that fails is still a `success`. Only the lines after its output tell, and newer
/// versions leave out a code of 0.
fn read_exit(result: &mut ToolResult) {
    let tail: Vec<&str> = result.output.lines().rev().take(5).collect();
    let field = |name| tail.iter().find_map(|line| line.strip_prefix(name));
    let killed = field("Signal: ").is_some_and(|signal| signal != "(none)");
    let ended = field("Process Group PGID: ").is_some() && !killed;
    let stated = field("Exit Code: ").and_then(|code| code.parse().ok());
    result.exit_code = stated.or(ended.then_some(0));
    result.status_inferred = true;
    result.status = match result.exit_code {
        Some(code) => ToolStatus::from_error_flag(code != 0),
        None if killed
            || result
                .output
                .contains("Command was automatically cancelled") =>
        {
            ToolStatus::Interrupted
        }
        None => ToolStatus::Unknown,
    };
}

fn read(call: &ToolCall, display: Raw<'_>, result: &ToolResult) -> FileOp {
    let range = Fields::of(call.input.as_str()).any(&["offset", "limit", "start_line", "end_line"]);
    // The client has something to tell the user only if it read less than a whole text.
    let is_whole = !range.is_present()
        && matches!(display.source(), "" | r#""""#)
        && result.images.is_empty()
        && !NOT_THE_FILE
            .iter()
            .any(|words| result.output.contains(words));
    if is_whole {
        FileOp::Read {
            content: result.output.clone(),
        }
    } else {
        FileOp::ReadLines {
            first_line: 1,
            text: String::new(),
        }
    }
}

fn edit(path: &str, display: &Fields<'_>) -> Option<FileChange> {
    let created = display.get("isNewFile").is_true();
    Some(FileChange {
        path: display
            .get("filePath")
            .string()
            .unwrap_or_else(|| path.to_owned()),
        op: FileOp::Write {
            content: display.get("newContent").string()?,
            created,
        },
        // Older versions do not tell a new file from an empty one.
        before: display
            .get("originalContent")
            .string()
            .filter(|before| !created && (display.has("isNewFile") || !before.is_empty())),
    })
}
