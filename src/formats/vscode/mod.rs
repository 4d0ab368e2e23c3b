//! VS Code's chat sessions: a document, an export, or a log of changes to that document.

mod session;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::dialogue::Dialogue;
use super::provider::{self, elements, first, string};
use super::{Environment, Facts, Format, Reader, Shape, Writing, tools, uri};
use crate::model::{
    About, Action, Fact, FileChange, FileOp, Json, Key, ModelCall, Spend, Text, Time, ToolCall,
    ToolResult, ToolStatus, TurnEnd, Usage, Voice,
};

pub const FORMATS: &[Format] = &[Format {
    shape: Shape::Document(session::itemise),
    item_ids: &["item"],
    homes,
    ..Format::new::<Chat>(
        "vscode-chat",
        "vscode-chat",
        Writing::Native,
        session::identify,
    )
}];

/// The folders of a user's settings, in each build of the editor.
pub fn user_folders(environment: &Environment<'_>) -> Vec<PathBuf> {
    let builds = ["Code/User", "Code - Insiders/User", "VSCodium/User"];
    builds
        .into_iter()
        .flat_map(|build| environment.app_folders(build))
        .collect()
}

fn homes(environment: &Environment<'_>) -> Vec<PathBuf> {
    let mut homes = Vec::new();
    for user in user_folders(environment) {
        let workspaces = user.join("workspaceStorage");
        let names = (environment.names_in)(&workspaces).into_iter();
        homes.extend(names.map(|name| workspaces.join(name).join("chatSessions")));
        homes.push(user.join("globalStorage/emptyWindowChatSessions"));
    }
    homes
}

#[derive(Default, Serialize, Deserialize)]
struct Chat {
    dialogue: Dialogue,
}

impl Reader for Chat {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let item: Value = serde_json::from_str(record)?;
        let id = Key::of(item["item"].to_string());
        let kind = item["type"].as_str().unwrap_or("record");
        out.kind(kind.to_owned());
        match kind {
            "request" => request(&item, id, out),
            "round" => self.round(&item, id, out),
            "response" => self.shown(elements(&item["response"]), out),
            "result" => ending(&item, id, out),
            "title" => out.about(About {
                title: item["customTitle"].as_str().map(str::to_owned),
                ..About::default()
            }),
            _ => out.label.unknown = true,
        }
        Ok(())
    }
}

fn request(item: &Value, id: Key, out: &mut Facts) {
    out.time = item["timestamp"].as_i64().and_then(Time::from_millis);
    out.model(item["modelId"].as_str().map(str::to_owned));
    let text = item["message"]["text"]
        .as_str()
        .or(item["message"].as_str());
    out.push(Fact::Text(Text {
        id: Some(id),
        key: Some(id),
        ..Text::new(Voice::Prompt, text.unwrap_or_default())
    }));
}

fn ending(item: &Value, id: Key, out: &mut Facts) {
    out.about(About {
        cwd: file_path(&item["baseUri"]),
        ..About::default()
    });
    let count = |key| provider::count(&item["usage"][key]);
    if let Some((input, output)) = count("promptTokens").zip(count("completionTokens")) {
        let usage = Usage {
            input,
            output,
            ..Usage::default()
        };
        out.push(Fact::Spend(Spend {
            key: Some(id),
            usage,
            ..Spend::default()
        }));
    }
    let error = &item["errorDetails"];
    out.push(Fact::TurnEnd(match error["message"].as_str() {
        _ if item["isCanceled"] == true || error["code"] == "canceled" => TurnEnd::Interrupted,
        Some("Canceled") => TurnEnd::Interrupted,
        Some(message) => TurnEnd::Failed(message.to_owned()),
        None => TurnEnd::Completed,
    }));
}

impl Chat {
    /// One reply as the model gave it, with the results of its calls.
    fn round(&mut self, round: &Value, id: Key, out: &mut Facts) {
        out.time = round["timestamp"].as_i64().and_then(Time::from_millis);
        out.push(Fact::ModelCall(ModelCall {
            key: Some(id),
            ..ModelCall::new(id)
        }));
        out.say(
            Voice::Reasoning,
            Some(provider::text(&round["thinking"]["text"])),
        );
        out.say(Voice::Reply, round["response"].as_str().map(str::to_owned));
        for asked in elements(&round["toolCalls"]) {
            let text = |key| asked[key].as_str().unwrap_or_default();
            self.dialogue.call(
                call(text("id"), text("name"), Json::from_text(text("arguments"))),
                out,
            );
            if let Some(given) = first(asked, &["result"]) {
                let mut output = String::new();
                collect_text(&given["content"], &mut output);
                let mut result = self.dialogue.result(text("id"), &output, None);
                if let Some(code) = asked["exitCode"].as_i64() {
                    result.exited(Some(code));
                }
                out.push(Fact::ToolResult(result));
            }
        }
    }

    /// A reply as the editor showed it, where the model's own rounds were not kept.
    fn shown(&mut self, parts: &[Value], out: &mut Facts) {
        let is_text =
            |part: &Value| part.get("kind").is_none() || part["kind"] == "inlineReference";
        for run in parts.chunk_by(|a, b| is_text(a) && is_text(b)) {
            match run {
                [part] if !is_text(part) => self.part(part, out),
                _ => {
                    let words = |part: &Value| {
                        part["value"]
                            .as_str()
                            .map(str::to_owned)
                            .or_else(|| file_path(&part["inlineReference"]))
                    };
                    out.say(Voice::Reply, Some(run.iter().filter_map(words).collect()));
                }
            }
        }
    }

    fn part(&mut self, part: &Value, out: &mut Facts) {
        match part["kind"].as_str().unwrap_or_default() {
            "thinking" => out.say(Voice::Reasoning, Some(provider::text(&part["value"]))),
            "textEditGroup" => {
                let reason =
                    "the editor recorded an edit without the text that it applied to".to_owned();
                let change = file_path(&part["uri"])
                    .map(|path| FileChange::new(path, FileOp::Unknown { reason }));
                change
                    .into_iter()
                    .for_each(|change| out.push(Fact::File { change, call: None }));
            }
            "toolInvocationSerialized" => {
                let text = |key| part[key].as_str().unwrap_or_default();
                let (command, exit_code) = session::terminal(part).unzip();
                let input = command.map(|command| serde_json::json!({ "command": command }));
                self.dialogue.call(
                    call(text("toolCallId"), text("toolId"), Json::of(&input)),
                    out,
                );
                if let Some(call) = self
                    .dialogue
                    .answered(text("toolCallId"))
                    .filter(|_| part["isComplete"] == true)
                {
                    let mut result = ToolResult::new(call.id, "", ToolStatus::Unknown);
                    result.exited(exit_code.flatten());
                    out.push(Fact::ToolResult(result));
                }
            }
            _ => {}
        }
    }
}

fn call(id: &str, name: &str, input: Json) -> ToolCall {
    let usual = match name {
        "replace_string_in_file" => "edit",
        "insert_edit_into_file" | "edit_notebook_file" => "notebook_edit",
        "semantic_search" => "grep",
        "fetch_webpage" => "fetch",
        "runSubagent" => "task",
        other => other,
    };
    let mut call = tools::call_like(id, name, usual, input);
    if name == "multi_replace_string_in_file" {
        let edits = call.input.to_value();
        let changes = |edit| match tools::call(id, "edit", Json::of(edit)).action {
            Action::Edit { changes } => changes,
            _ => Vec::new(),
        };
        let changes = elements(&edits["replacements"])
            .iter()
            .flat_map(changes)
            .collect();
        call.action = Action::Edit { changes };
    }
    call
}

/// A result is a string, or a tree of the prompt's elements with text at its leaves.
fn collect_text(node: &Value, text: &mut String) {
    if let Some(words) = node.as_str().or(node["text"].as_str()) {
        if node["lineBreakBefore"] == true && !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        return text.push_str(words);
    }
    let inner = first(node, &["value", "node", "children"]);
    elements(node)
        .iter()
        .chain(inner)
        .for_each(|inner| collect_text(inner, text));
}

/// Of one of the editor's URI objects.
fn file_path(object: &Value) -> Option<String> {
    string(object, &["fsPath", "path"]).map(|path| uri::local(path).to_owned())
}
