//! What Cline's tools are asked to do. With most models, earlier versions have calls as XML in a reply's text.

use serde_json::{Map, Value};

use crate::formats::provider::{elements, first};
use crate::formats::tools;
use crate::model::{Action, Json, Part, ToolCall};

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

pub fn call(id: &str, name: &str, input: Json) -> ToolCall {
    let arguments = input.to_value();
    let usual = match name {
        // What these did is taken from their results: they match loosely, and the editor may format.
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
        _ => {}
    }
    call
}
