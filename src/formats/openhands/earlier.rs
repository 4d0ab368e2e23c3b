//! Events from before the SDK: an action with its `args`, or an observation with the action that caused it.

use serde_json::Value;

use super::{Events, finish, push_result};
use crate::formats::provider::{self, first, string};
use crate::formats::{Facts, tools};
use crate::model::{
    Action, Fact, FileChange, FileOp, Json, Key, ModelCall, Part, Setup, ToolCall, ToolResult,
    ToolStatus, Voice,
};

/// The actions that are calls even where the model's response was not kept.
const CALLS: &[&str] = &[
    "run",
    "run_ipython",
    "read",
    "write",
    "edit",
    "browse",
    "browse_interactive",
];

impl Events {
    pub(super) fn of_earlier(&mut self, event: &Value, out: &mut Facts) {
        let kind = string(event, &["action", "observation"]).unwrap_or("record");
        out.kind(kind.to_owned());
        let (arguments, is_agents) = (&event["args"], event["source"] == "agent");
        let content = arguments["content"].as_str().map(str::to_owned);
        match kind {
            _ if event.get("action").is_none() => self.observation(kind, event, out),
            "system" => out.push(Fact::Setup(Setup {
                system: content,
                tools: first(arguments, &["tools"]).map(provider::tools),
                inactive_tools: None,
            })),
            "message" => out.say(
                if is_agents {
                    Voice::Reply
                } else {
                    Voice::Prompt
                },
                content,
            ),
            _ if first(event, &["tool_call_metadata"]).is_some() || CALLS.contains(&kind) => {
                self.action(kind, event, out)
            }
            _ => {}
        }
        if kind == "finish" {
            finish(arguments["final_thought"].as_str(), out);
        }
    }

    fn action(&mut self, kind: &str, event: &Value, out: &mut Facts) {
        let (arguments, metadata) = (&event["args"], &event["tool_call_metadata"]);
        let response = provider::response(&metadata["model_response"]);
        if let Some(id) = response.id.map(Key::of) {
            out.push(Fact::ModelCall(ModelCall {
                key: Some(id),
                model: response.model,
                usage: response.usage,
                stop_reason: response.stop_reason,
                ..ModelCall::new(id)
            }));
        }
        out.say(
            Voice::Reply,
            arguments["thought"]
                .as_str()
                .filter(|_| kind != "think")
                .map(str::to_owned),
        );
        let id = metadata["tool_call_id"]
            .as_str()
            .map_or_else(|| format!("event-{}", event["id"]), str::to_owned);
        let asked = response.parts.into_iter().find_map(|part| match part {
            Part::ToolCall { id: own, input, .. } if own == id => Some(input),
            _ => None,
        });
        let name = metadata["function_name"].as_str().unwrap_or(kind);
        let call = tools::call(id, name, asked.unwrap_or_else(|| Json::of(arguments)));
        let text = |key| arguments[key].as_str().unwrap_or_default().to_owned();
        let action = match (kind, call.action) {
            ("run", _) => Action::Shell {
                command: text("command"),
                cwd: None,
            },
            ("read", _) => Action::Read { path: text("path") },
            ("edit" | "write", Action::Other) => {
                let reason = "the action does not give the change".to_owned();
                Action::Edit {
                    changes: vec![FileChange::new(text("path"), FileOp::Unknown { reason })],
                }
            }
            (_, action) => action,
        };
        self.call(event, ToolCall { action, ..call }, out);
    }

    fn observation(&mut self, kind: &str, event: &Value, out: &mut Facts) {
        let Some(call) = self
            .open
            .take(&event["cause"].to_string())
            .filter(|_| kind != "null")
        else {
            return;
        };
        let output = event["content"].as_str().unwrap_or_default();
        let status = match kind {
            "user_rejected" => ToolStatus::Denied,
            _ => ToolStatus::from_error_flag(kind == "error" || output.starts_with("ERROR:")),
        };
        push_result(
            &call,
            ToolResult::new(&call.id, output, status),
            &event["extras"],
            out,
        );
    }
}
