//! A conversation in the database: a header, and a bubble for each text or call. Either may come again changed.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::formats::history::outcome::push_call;
use crate::formats::provider::{count, first, string};
use crate::formats::{Facts, tools, uri};
use crate::model::{
    About, Action, Fact, FileChange, FileOp, Json, Key, Text, Time, ToolCall, ToolResult,
    ToolStatus, Voice,
};

const USER: u64 = 1;

pub fn header(composer: &Value, out: &mut Facts) {
    out.kind("composer");
    out.time = composer["createdAt"].as_i64().and_then(Time::from_millis);
    out.about(About {
        title: composer["name"].as_str().map(str::to_owned),
        ..About::default()
    });
}

#[derive(Default, Serialize, Deserialize)]
pub struct Bubbles {
    /// The bubbles whose calls have ended, and must not change files twice.
    ended: BTreeSet<Key>,
    seen: BTreeSet<Key>,
}

impl Bubbles {
    pub fn read(&mut self, bubble: &Value, out: &mut Facts) {
        let id = Key::of(bubble["bubbleId"].to_string());
        out.kind("bubble");
        out.time = bubble["createdAt"].as_str().and_then(Time::parse);
        out.about(About {
            model: bubble["modelInfo"]["modelName"].as_str().map(str::to_owned),
            cwd: bubble["workspaceUris"][0].as_str().and_then(uri::file),
            ..About::default()
        });
        // A bubble that comes again does so after the edits, when these no longer hold.
        if self.seen.insert(id) {
            originals(&bubble["originalFileStates"], out);
        }
        let said = if bubble["type"] == USER {
            Voice::Prompt
        } else {
            Voice::Reply
        };
        for (voice, text) in [
            (Voice::Reasoning, &bubble["thinking"]["text"]),
            (said, &bubble["text"]),
        ] {
            if let Some(text) = text.as_str().filter(|text| !text.is_empty()) {
                out.push(Fact::Text(Text {
                    id: Some(id),
                    key: Some(id),
                    ..Text::new(voice, text)
                }));
            }
        }
        let tool = &bubble["toolFormerData"];
        if let Some(name) = tool["name"].as_str().filter(|_| !self.ended.contains(&id)) {
            let call = call(name, tool, bubble);
            let result = result(&call, tool);
            push_call(call, out);
            if let Some(result) = result {
                out.push(Fact::ToolResult(result));
                self.ended.insert(id);
            }
        }
    }
}

fn originals(states: &Value, out: &mut Facts) {
    for (name, state) in states.as_object().into_iter().flatten() {
        let content = state["content"]
            .as_str()
            .filter(|_| state["isNewlyCreated"] != true);
        if let Some((path, content)) = uri::file(name).zip(content) {
            let change = FileChange::new(
                path,
                FileOp::Read {
                    content: content.to_owned(),
                },
            );
            out.push(Fact::File { change, call: None });
        }
    }
}

fn call(name: &str, tool: &Value, bubble: &Value) -> ToolCall {
    // After a line break comes the provider's id for the item.
    let id = tool["toolCallId"].as_str().and_then(|id| id.lines().next());
    let id = id.or(bubble["bubbleId"].as_str()).unwrap_or_default();
    let mut arguments = ["rawArgs", "params"]
        .into_iter()
        .filter_map(|key| tool[key].as_str());
    let input = Json::from_text(arguments.find(|text| !text.is_empty()).unwrap_or("{}"));
    tools::call_like(id, name, name.trim_end_matches("_v2"), input)
}

fn result(call: &ToolCall, tool: &Value) -> Option<ToolResult> {
    let text = string(tool, &["result", "error"]).unwrap_or_default();
    let given: Value = serde_json::from_str(text).unwrap_or_default();
    let status = match tool["status"].as_str()? {
        _ if tool["userDecision"] == "rejected" || given["rejected"] == true => ToolStatus::Denied,
        "completed" => ToolStatus::Ok,
        "error" => ToolStatus::Failed,
        "cancelled" => ToolStatus::Interrupted,
        _ => return None,
    };
    let output = string(
        &given,
        &[
            "resultForModel",
            "output",
            "contents",
            "modelVisibleErrorMessage",
        ],
    );
    let mut result = ToolResult::new(&call.id, output.unwrap_or(text), status);
    match (&call.action, given["contents"].as_str()) {
        _ if status != ToolStatus::Ok => {}
        (Action::Shell { .. }, _) => {
            result.exited(first(&given, &["exitCodeV2", "exitCode"]).and_then(Value::as_i64))
        }
        (Action::Read { path }, Some(content)) => {
            let is_whole =
                count(&given["totalLinesInFile"]) == Some(content.split('\n').count() as u64);
            let op = match is_whole {
                true => FileOp::Read {
                    content: content.to_owned(),
                },
                false => FileOp::ReadLines {
                    first_line: 1,
                    text: String::new(),
                },
            };
            result.files.push(FileChange::new(path, op));
        }
        _ => {}
    }
    Some(result)
}
