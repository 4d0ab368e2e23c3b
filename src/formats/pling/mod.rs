//! Pling's call records: each holds a whole request, its response, and the page as it was just before.

#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::fields::Sample;
use super::history::{History, Reading};
use super::provider::{self, elements, string};
use super::{Facts, Format, Identity, Items, Reader, Shape, Writing};
use crate::model::{
    About, ApiError, Category, Fact, Json, Key, ModelCall, Part, Setup, StateChange, Time,
    ToolCall, ToolResult, ToolSpec, ToolStatus, TurnEnd,
};
use crate::text::plural;

pub const FORMATS: &[Format] = &[Format {
    // The list drops its oldest calls as it grows, so a later save does not start like an earlier one.
    shape: Shape::Document(calls),
    item_ids: &["seq"],
    ..Format::new::<Pling>("pling", "pling", Writing::Whole, identify)
}];

const READING: Reading = Reading {
    continues: false,
    prompts: true,
    results: Some(result),
};

fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let is_call = |call: &Sample<'_>| {
        ["seq", "turn", "messages", "status"]
            .iter()
            .all(|key| call.has(key))
    };
    records.iter().any(is_call).then(Identity::default)
}

fn calls(values: &[&str]) -> anyhow::Result<Option<Vec<Items>>> {
    let compact = |text: &&str| {
        serde_json::from_str::<Value>(text)
            .map_or_else(|_| text.replace(['\r', '\n'], " "), |call| call.to_string())
    };
    let records = values.iter().map(compact).collect();
    Ok(Some(vec![Items {
        records,
        ..Items::default()
    }]))
}

#[derive(Default, Serialize, Deserialize)]
struct Pling {
    history: History,
    last_call: u64,
}

impl Reader for Pling {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let call: Value = serde_json::from_str(record)?;
        if !call["messages"].is_array() {
            out.unknown("record");
            return Ok(());
        }
        let time = |key| Time::from_millis(provider::count(&call[key])?.try_into().ok()?);
        out.kind("model_call");
        out.label.category = Some(Category::Provider);
        out.time = time("startedAt");
        if let Some(number) = provider::count(&call["seq"]) {
            self.note_gap(number, out);
        }
        let mut request = provider::request_of(provider::messages(&call["messages"]));
        request.tools = call.get("tools").map(provider::tools);
        self.history.request(&request, READING, out);
        page(&call["snapshot"], out);
        out.about(About {
            context_tokens: provider::count(&call["contextTokens"]),
            ..About::default()
        });

        out.time = time("completedAt").or(out.time);
        let message = string(&call["error"], &["message", "code"]).unwrap_or("the call failed");
        match call["status"].as_str() {
            Some("cancelled") => out.push(Fact::TurnEnd(TurnEnd::Interrupted)),
            Some("error") => out.push(Fact::ApiError(ApiError {
                message: message.to_owned(),
                status: None,
            })),
            _ => {
                let id = Key::of(call["seq"].to_string()).and(call["startedAt"].to_string());
                let duration_ms = call["durationMs"].as_f64().map(|millis| millis as u64);
                out.push(Fact::ModelCall(ModelCall {
                    duration_ms,
                    ..ModelCall::new(id)
                }));
                out.push(Fact::Request { call: id, request });
                self.reply(id, &call["response"], out);
            }
        }
        Ok(())
    }
}

impl Pling {
    fn note_gap(&mut self, number: u64, out: &mut Facts) {
        let expected = self.last_call.saturating_add(1);
        if number > expected {
            let missing = plural(number - expected, "model call");
            out.push(Fact::Gap(format!(
                "{missing} before call {number} evicted from the trace"
            )));
        }
        self.last_call = number;
        out.label.details.push(("id", number.to_string()));
    }

    fn reply(&mut self, id: Key, response: &Value, out: &mut Facts) {
        let reply = serde_json::json!({"role": "assistant", "content": response["content"], "toolCalls": response["toolCalls"]});
        let parts = provider::message(&reply).parts;
        self.history.reply(id, &parts, READING, out);
        if !parts
            .iter()
            .any(|part| matches!(part, Part::ToolCall { .. }))
        {
            out.push(Fact::TurnEnd(TurnEnd::Completed));
        }
    }
}

fn page(snapshot: &Value, out: &mut Facts) {
    if !snapshot.is_object() {
        return;
    }
    out.push(Fact::State(StateChange::Snapshot(Json::of(snapshot))));
    let inactive = |action: &Value| {
        Some(ToolSpec {
            name: action["id"].as_str()?.to_owned(),
            description: string(action, &["reason", "description"]).map(str::to_owned),
            parameters: None,
        })
    };
    let inactive_tools = Some(
        elements(&snapshot["unavailable"])
            .iter()
            .filter_map(inactive)
            .collect(),
    );
    out.push(Fact::Setup(Setup {
        inactive_tools,
        ..Setup::default()
    }));
}

/// A result is JSON that may be cut short, so only its start is read.
fn result(_: Option<&ToolCall>, id: &str, output: &str, _: Option<bool>) -> ToolResult {
    let key = output.trim_start_matches(['{', ' ', '\n']);
    let status = if key.starts_with("\"error\"") {
        ToolStatus::Failed
    } else if key.starts_with("\"result\"") {
        ToolStatus::Ok
    } else {
        ToolStatus::Unknown
    };
    ToolResult::new(id, output, status)
}
