//! ATIF trajectories. A record is a step, so its seq is its `step_id`; embedded subagents are scopes.
//! What the format has no field for, our own exports keep under `extra.agentdbg`.

mod document;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::history::outcome;
use super::provider::{self, elements, first, string};
use super::{Facts, Format, Reader, Shape, Writing, tools};
use crate::model::{
    About, ApiError, Compaction, Fact, Image, Json, Key, ModelCall, Part, Setup, Spend, Subagent,
    Text, Time, ToolCall, ToolResult, ToolStatus, TurnEnd, Usage, Voice,
};

pub const FORMATS: &[Format] = &[Format {
    shape: Shape::Document(document::steps),
    item_ids: &["step_id"],
    ..Format::new::<Atif>("atif", "unknown", Writing::Whole, document::identify)
}];

/// Tools by which an agent says that it is done.
const FINISHING_TOOLS: &[&str] = &["finish", "mark_task_complete", "submit", "final_answer"];

#[derive(Default, Serialize, Deserialize)]
struct Atif {
    model: Option<String>,
    started: bool,
    /// Each call id's first step, for the last few: some agents number their calls anew in every step.
    calls: Vec<(Key, Key)>,
}

impl Reader for Atif {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let step: Value = serde_json::from_str(record)?;
        out.time = step["timestamp"].as_str().and_then(Time::parse);
        if let Some(header) = first(&step, &[document::HEADER]) {
            self.header(header, out);
        }
        let id = first(&step, &["step_id"]).map_or_else(|| out.seq.to_string(), Value::to_string);
        let copied = step["is_copied_context"] == true;
        let source = step["source"].as_str().unwrap_or_default();
        out.kind(source.to_owned());
        match source {
            "agent" if copied => say(Voice::Reply, &step["message"], &id, out),
            "agent" => self.agent(&step, &id, out),
            "user" => {
                let usual = if copied {
                    Voice::Injected
                } else {
                    Voice::Prompt
                };
                say(
                    ours(&step, "voice").unwrap_or(usual),
                    &step["message"],
                    &id,
                    out,
                );
                observe(&step, &id, Vec::new(), Voice::Injected, out);
            }
            "system" => self.system(&step, &id, out),
            "" if step.get("final_metrics").is_some() => out.kind("final_metrics"),
            "" if step.get(document::HEADER).is_some() => out.kind("trajectory"),
            _ => out.unknown(source.to_owned()),
        }
        self.started = true;
        if let Some(end) = ours(&step, "turnEnd") {
            out.push(Fact::TurnEnd(end));
        }
        Ok(())
    }
}

impl Atif {
    fn header(&mut self, header: &Value, out: &mut Facts) {
        let agent = &header["agent"];
        let field = |key| agent[key].as_str().map(str::to_owned);
        self.model = field("model_name");
        if let Some(id) = out.scope.agent_id().map(str::to_owned) {
            out.push(Fact::Subagent(Subagent {
                id,
                name: field("name"),
                ..Subagent::default()
            }));
        } else {
            out.about(About {
                agent: field("name"),
                agent_version: field("version").filter(|version| version != "unknown"),
                model: field("model_name"),
                title: ours(header, "title"),
                cwd: ours(header, "cwd")
                    .or_else(|| agent["extra"]["cwd"].as_str().map(str::to_owned)),
                git_branch: ours(header, "gitBranch"),
                ..About::default()
            });
        }
        if let Some(definitions) = first(agent, &["tool_definitions"]) {
            out.push(Fact::Setup(Setup {
                tools: Some(provider::tools(definitions)),
                ..Setup::default()
            }));
        }
    }

    fn system(&self, step: &Value, id: &str, out: &mut Facts) {
        let management = &step["extra"]["context_management"];
        if let Some(error) = ours::<ApiError>(step, "apiError") {
            out.push(Fact::ApiError(error));
        } else if management["boundary"] == "replace" {
            out.push(Fact::Compaction(Compaction::default()));
            observe(step, id, Vec::new(), Voice::Summary, out);
        } else {
            let is_setup = ours(step, "setup")
                .unwrap_or(!self.started && ours::<Voice>(step, "voice").is_none());
            if !is_setup {
                say(Voice::System, &step["message"], id, out);
            } else {
                out.push(Fact::Setup(Setup {
                    system: Some(provider::text(&step["message"])),
                    ..Setup::default()
                }));
            }
            observe(step, id, Vec::new(), Voice::Injected, out);
        }
    }

    fn agent(&mut self, step: &Value, id: &str, out: &mut Facts) {
        let metrics = &step["metrics"];
        let model = step["model_name"]
            .as_str()
            .map(str::to_owned)
            .or_else(|| self.model.clone());
        let (usage, cost) = (usage(metrics), metrics["cost_usd"].as_f64());
        if ours(step, "spend") == Some(true) {
            let usage = usage.unwrap_or_default();
            return out.push(Fact::Spend(Spend {
                key: None,
                model,
                usage,
                cost,
                ..Spend::default()
            }));
        }
        if provider::count(&step["llm_call_count"]) != Some(0)
            && ours(step, "modelCall") != Some(false)
        {
            out.push(Fact::ModelCall(ModelCall {
                model,
                usage,
                cost,
                ..ModelCall::new(Key::of(id))
            }));
        }
        say(Voice::Reasoning, &step["reasoning_content"], id, out);
        say(Voice::Reply, &step["message"], id, out);
        let calls: Vec<_> = elements(&step["tool_calls"])
            .iter()
            .zip(1..)
            .map(|(call, place)| self.call(call, id, place))
            .collect();
        for (_, call) in &calls {
            outcome::push_call(call.clone(), out);
        }
        let finishes = calls
            .iter()
            .any(|(_, call)| FINISHING_TOOLS.contains(&call.name.as_str()));
        observe(step, id, calls, Voice::Injected, out);
        if finishes {
            out.push(Fact::TurnEnd(TurnEnd::Completed));
        }
    }

    /// The call, under an id that no other has, beside the id that its step knows it by.
    fn call<'a>(&mut self, call: &'a Value, step: &str, place: u64) -> (&'a str, ToolCall) {
        let given = call["tool_call_id"].as_str().unwrap_or_default();
        let (key, here) = (Key::of(given), Key::of(step).and(place.to_le_bytes()));
        let first_use = self
            .calls
            .iter()
            .find(|(id, _)| *id == key)
            .map(|&(_, at)| at);
        if first_use.is_none() {
            self.calls.push((key, here));
            super::history::keep_last(&mut self.calls, 256);
        }
        let is_taken = given.is_empty() || first_use.is_some_and(|at| at != here);
        let id = if is_taken {
            format!("{given}#{step}.{place}")
        } else {
            given.to_owned()
        };
        let name = call["function_name"].as_str().unwrap_or_default();
        let arguments = &call["arguments"];
        let input = if ours(call, "bare") == Some(true) {
            &arguments["input"]
        } else {
            arguments
        };
        let read = tools::call(id, name, Json::of(input));
        (
            given,
            ToolCall {
                action: ours(call, "action").unwrap_or(read.action),
                ..read
            },
        )
    }
}

/// A field that our own export added.
fn ours<T: serde::de::DeserializeOwned>(object: &Value, key: &str) -> Option<T> {
    T::deserialize(object["extra"]["agentdbg"].get(key)?).ok()
}

fn usage(metrics: &Value) -> Option<Usage> {
    first(metrics, &["prompt_tokens", "completion_tokens"])?;
    let count = |key| provider::count(&metrics[key]).unwrap_or(0);
    let cache_write = ours(metrics, "cacheWrite").unwrap_or(0);
    Some(Usage::from_inclusive(
        count("prompt_tokens"),
        count("cached_tokens"),
        cache_write,
        count("completion_tokens"),
    ))
}

fn content(value: &Value) -> (String, Vec<Image>) {
    let parts = provider::parts(value);
    let text = provider::text_of(&parts);
    let image = |part| match part {
        Part::Image(image) => Some(image),
        _ => None,
    };
    (text, parts.into_iter().filter_map(image).collect())
}

fn say(voice: Voice, message: &Value, id: &str, out: &mut Facts) {
    let (text, images) = content(message);
    if voice == Voice::Prompt || !text.is_empty() || !images.is_empty() {
        out.push(Fact::Text(Text {
            id: Some(Key::of(id)),
            images,
            ..Text::new(voice, text)
        }));
    }
}

/// Gives a step's results. One that names no call answers the next call that no other names, and
/// without such a call it is text in `voice`.
fn observe(
    step: &Value,
    id: &str,
    mut calls: Vec<(&str, ToolCall)>,
    voice: Voice,
    out: &mut Facts,
) {
    let results = elements(&step["observation"]["results"]);
    let is_named = |given: &str| {
        results
            .iter()
            .any(|result| result["source_call_id"] == given)
    };
    // A terminal shows one screen for all the keystrokes of a step.
    if matches!(results, [only] if only["source_call_id"].is_null()) {
        for (_, call) in calls.drain(..calls.len().saturating_sub(1)) {
            let note = "(the output is in the result of this step's last call)";
            out.push(Fact::ToolResult(ToolResult::new(
                call.id,
                note,
                ToolStatus::Unknown,
            )));
        }
    }
    for (index, result) in results.iter().enumerate() {
        let source = result["source_call_id"].as_str();
        let place = calls
            .iter()
            .position(|(given, _)| source.map_or_else(|| !is_named(given), |id| id == *given));
        let call = place.map(|place| calls.remove(place).1);
        for reference in elements(&result["subagent_trajectory_ref"]) {
            if let Some(id) = reference["trajectory_id"]
                .as_str()
                .filter(|_| reference["trajectory_path"].is_null())
            {
                out.push(Fact::Subagent(Subagent {
                    id: id.to_owned(),
                    call: call.as_ref().map(|call| call.id.clone()),
                    task: string(&reference["extra"], &["summary"]).map(str::to_owned),
                    name: None,
                }));
            }
        }
        let Some(call) = call else {
            say(voice, &result["content"], &format!("{id}.{index}"), out);
            continue;
        };
        let (output, images) = content(&result["content"]);
        let stated: Option<ToolStatus> = ours(result, "status");
        let is_error = stated
            .map(ToolStatus::is_failure)
            .or(result["extra"]["is_error"].as_bool());
        let mut read = ToolResult {
            images,
            ..outcome::result(Some(&call), &call.id, &output, is_error)
        };
        if let Some(status) = stated {
            read = ToolResult {
                status,
                status_inferred: false,
                exit_code: ours(result, "exitCode"),
                duration_ms: ours(result, "durationMs"),
                ..read
            };
        }
        out.push(Fact::ToolResult(read));
    }
}
