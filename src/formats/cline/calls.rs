//! What Cline's tools are asked to do. With most models, earlier versions have calls as XML in a reply's text.

use serde_json::{Map, Value};

use crate::formats::provider::{elements, first};
use crate::formats::tools;
use crate::model::{Action, FileChange, FileOp, Json, Part, ToolCall};

#[rustfmt::skip]
const TOOLS: &[&str] = &[
    "execute_command", "read_file", "write_to_file", "replace_in_file", "apply_diff", "insert_content",
    "search_and_replace", "search_files", "list_files", "list_code_definition_names", "codebase_search",
    "browser_action", "web_fetch", "web_search", "use_mcp_tool", "access_mcp_resource", "new_task", "switch_mode",
    "update_todo_list", "ask_followup_question", "plan_mode_respond", "attempt_completion",
];

pub fn asks_user(tool: &str) -> bool {
    matches!(tool, "ask_followup_question" | "plan_mode_respond")
}

pub fn ends_task(tool: &str) -> bool {
    tool == "submit_and_exit"
}

/// A text as what it says and the call that it ends on. Only a reply's first call is run.
pub fn in_text(part: Part) -> Vec<Part> {
    let Part::Text { text } = &part else {
        return vec![part];
    };
    let opened = TOOLS
        .iter()
        .filter_map(|name| Some((text.find(&format!("<{name}>"))?, name)));
    let call = opened.min().and_then(|(start, name)| {
        let (body, _) = text[start + name.len() + 2..].split_once(&format!("</{name}>"))?;
        let said = Part::Text {
            text: text[..start].trim().to_owned(),
        };
        Some(vec![
            said,
            Part::ToolCall {
                id: String::new(),
                name: (*name).to_owned(),
                input: Json::of(&parameters(body)),
            },
        ])
    });
    call.unwrap_or_else(|| vec![part])
}

fn parameters(mut body: &str) -> Map<String, Value> {
    let mut found = Map::new();
    while let Some((name, rest)) = body
        .split_once('<')
        .and_then(|(_, tag)| tag.split_once('>'))
        && let Some((value, after)) = rest.rsplit_once(&format!("</{name}>"))
    {
        found.insert(name.to_owned(), value.trim().into());
        body = after;
    }
    found
}

/// `is_known` says whether an earlier call named a file.
pub fn call(id: &str, name: &str, input: Json, is_known: impl Fn(&str) -> bool) -> ToolCall {
    let arguments = input.to_value();
    let usual = match name {
        "write_to_file" | "replace_in_file" | "apply_diff" | "insert_content"
        | "search_and_replace" => "notebook_edit",
        "editor" if arguments.get("insert_line").is_some() => "notebook_edit",
        "editor" if first(&arguments, &["old_text"]).is_some() => "edit",
        "search_codebase" | "list_code_definition_names" => "grep",
        "fetch_web_content" => "fetch",
        "new_task" | "spawn_agent" => "task",
        other => other,
    };
    let mut call = tools::call_like(id, name, usual, input);
    let listed = |list: &str, key: &str| {
        let items = elements(&arguments[list]).iter();
        Vec::from_iter(items.filter_map(|item| item.as_str().or(item[key].as_str())))
    };
    match (
        usual,
        arguments["path"].as_str(),
        arguments["new_text"].as_str(),
    ) {
        ("read_files", ..) => {
            call.action = Action::Read {
                path: listed("files", "path").join(", "),
            }
        }
        ("run_commands", ..) => {
            let commands = Option::<Vec<_>>::from_iter(
                elements(&arguments["commands"]).iter().map(Value::as_str),
            );
            if let Some(commands) = commands.filter(|commands| !commands.is_empty()) {
                call.action = Action::Shell {
                    command: commands.join("\n"),
                    cwd: None,
                };
            }
        }
        ("editor", Some(path), Some(text)) => {
            let write = serde_json::json!({"path": path, "content": text});
            call.action = tools::call(id, "write", Json::of(&write)).action;
        }
        (_, Some(path), _) if let Some(ops) = spelled_out(name, &arguments, is_known(path)) => {
            let changes = ops
                .into_iter()
                .map(|op| FileChange::new(path, op))
                .collect();
            call.action = Action::Edit { changes };
        }
        _ => {}
    }
    call
}

/// A task's edit, where its arguments give it to the byte. A new file gets no final line end, and one that
/// is written over keeps whichever it had, which no result shows.
fn spelled_out(tool: &str, arguments: &Value, existed: bool) -> Option<Vec<FileOp>> {
    match tool {
        "write_to_file" if !existed => {
            let content = arguments["content"]
                .as_str()
                .filter(|content| !content.ends_with('\n'))?;
            Some(vec![FileOp::Write {
                content: content.to_owned(),
                created: false,
            }])
        }
        "replace_in_file" => {
            let blocks = arguments["diff"]
                .as_str()?
                .split(" SEARCH\n")
                .skip(1)
                .map(|block| {
                    let (old, rest) = block.split_once("\n=======\n")?;
                    let new = rest.split_once(" REPLACE")?.0.rsplit_once('\n')?.0;
                    Some(FileOp::Replace {
                        old: old.to_owned(),
                        new: new.to_owned(),
                        all: false,
                    })
                });
            blocks
                .collect::<Option<Vec<_>>>()
                .filter(|ops| !ops.is_empty())
        }
        _ => None,
    }
}
