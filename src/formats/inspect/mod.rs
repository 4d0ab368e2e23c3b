//! Inspect's evaluation logs, as an archive or a document. A sample is a run, and its events are the records.

mod sample;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::history::outcome::{self, push_call};
use super::history::{History, Reading};
use super::provider::{self, elements, first, string};
use super::{Facts, Format, Reader, Shape, Writing, tools};
use crate::model::{
    About, ApiError, Fact, Grade, Json, Key, ModelCall, StateChange, Subagent, Time, ToolResult,
    ToolStatus, TurnEnd, Usage,
};

pub const FORMATS: &[Format] = &[Format {
    shape: Shape::Document(sample::of_documents),
    folder: Some(sample::LAYOUT),
    ..Format::new::<Events>("inspect", "inspect", Writing::Whole, sample::identify)
}];

/// Calls and their results have events of their own.
const READING: Reading = Reading {
    continues: false,
    prompts: true,
    results: None,
};

#[derive(Default, Serialize, Deserialize)]
struct Events {
    history: History,
    has_state: bool,
}

impl Reader for Events {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let event: Value = serde_json::from_str(record)?;
        let kind = event["event"].as_str().unwrap_or("record");
        out.kind(kind.to_owned());
        out.time = event["timestamp"].as_str().and_then(Time::parse);
        let owned = |key| event[key].as_str().map(str::to_owned);
        match kind {
            "sample" => {
                let score = event["scores"]
                    .as_object()
                    .and_then(|scores| scores.values().next());
                let outcome = score.and_then(|score| Grade::of(&score["value"]));
                out.about(About {
                    task: owned("task"),
                    outcome,
                    ..About::default()
                });
                if let Some(error) = event["error"]["message"].as_str() {
                    out.push(Fact::TurnEnd(TurnEnd::Failed(error.to_owned())));
                }
            }
            "subagent" => {
                let id = out.scope.agent_id().unwrap_or_default().to_owned();
                out.push(Fact::Subagent(Subagent {
                    id,
                    call: owned("call"),
                    task: None,
                    name: owned("name"),
                }));
            }
            "model" => self.model(&event, out),
            "tool" => tool(&event, out),
            "store" if out.scope.is_main() => {
                if !std::mem::replace(&mut self.has_state, true) {
                    out.push(Fact::State(StateChange::Snapshot(Json::of(&json!({})))));
                }
                out.push(Fact::State(StateChange::Patch(Json::of(&event["changes"]))));
            }
            _ => out.label.unknown = event.get("event").is_none(),
        }
        Ok(())
    }
}

impl Events {
    fn model(&mut self, event: &Value, out: &mut Facts) {
        let sent = elements(&event["input"])
            .iter()
            .map(|message| provider::message(&as_chat_message(message)));
        let mut request = provider::request_of(sent.collect());
        request.tools = Some(provider::tools(&event["tools"]));
        self.history.request(&request, READING, out);
        if let Some(message) = event["error"].as_str() {
            return out.push(Fact::ApiError(ApiError {
                message: message.to_owned(),
                status: None,
            }));
        }
        let (output, id) = (&event["output"], Key::of(out.seq.to_le_bytes()));
        let model = string(output, &["model"])
            .or(event["model"].as_str())
            .map(str::to_owned);
        out.model(model.clone());
        out.push(Fact::ModelCall(ModelCall {
            model,
            // A reply from Inspect's own cache was not paid for.
            usage: usage(&output["usage"]).filter(|_| event["cache"] != "read"),
            stop_reason: output["choices"][0]["stop_reason"]
                .as_str()
                .map(str::to_owned),
            duration_ms: duration_ms(event),
            ..ModelCall::new(id)
        }));
        out.push(Fact::Request { call: id, request });
        let reply = provider::message(&as_chat_message(&output["choices"][0]["message"]));
        self.history.reply(id, &reply.parts, READING, out);
    }
}

/// Inspect's `function` is a call's name, where a provider's is an object.
fn as_chat_message(message: &Value) -> Value {
    let call = |call: &Value| json!({"id": call["id"], "name": call["function"], "arguments": call["arguments"]});
    json!({"role": message["role"], "content": message["content"], "tool_call_id": message["tool_call_id"],
        "tool_calls": Vec::from_iter(elements(&message["tool_calls"]).iter().map(call))})
}

fn tool(event: &Value, out: &mut Facts) {
    let text = |key| event[key].as_str().unwrap_or_default();
    let call = tools::call(text("id"), text("function"), Json::of(&event["arguments"]));
    let error = first(event, &["error"]);
    let output = provider::text(error.map_or(&event["result"], |error| &error["message"]));
    let mut result = outcome::result(Some(&call), &call.id, &output, Some(error.is_some()));
    if event["error"]["type"] == "approval" {
        result.status = ToolStatus::Denied;
    }
    push_call(call, out);
    out.push(Fact::ToolResult(ToolResult {
        duration_ms: duration_ms(event),
        ..result
    }));
}

fn duration_ms(event: &Value) -> Option<u64> {
    event["working_time"]
        .as_f64()
        .map(|seconds| (seconds * 1e3) as u64)
}

/// Earlier logs of some providers count the cache within the input, which their total shows.
fn usage(counts: &Value) -> Option<Usage> {
    let count = |key| provider::count(&counts[key]).unwrap_or(0);
    let (input, output) = (
        provider::count(&counts["input_tokens"])?,
        count("output_tokens"),
    );
    let (cache_read, cache_write) = (
        count("input_tokens_cache_read"),
        count("input_tokens_cache_write"),
    );
    let apart = Usage {
        input,
        cache_read,
        cache_write,
        output,
    };
    let is_inclusive =
        apart.total() > count("total_tokens") && input >= cache_read.saturating_add(cache_write);
    Some(if is_inclusive {
        Usage::from_inclusive(input, cache_read, cache_write, output)
    } else {
        apart
    })
}
