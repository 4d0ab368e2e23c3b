//! ATIF v1.7, the first version with embedded subagents. It rejects unknown keys, so what it has no field
//! for goes under `extra.agentdbg`.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::Transcript;
use crate::formats::neutral::{Answered, Called, Ending, Entry, Line, Returned};
use crate::model::{Scope, ToolSpec, TurnEnd, Usage, Voice};

const VERSION: &str = "ATIF-v1.7";

pub fn trajectory(transcript: &Transcript) -> Value {
    let run = &transcript.summary;
    let mut root = of_scope(transcript, &Scope::MAIN);
    root["extra"] = ours(
        json!({"run": run.id, "title": run.title, "cwd": run.cwd, "gitBranch": run.git_branch}),
    );
    let subagents: Vec<Value> = transcript
        .subagents()
        .map(|scope| of_scope(transcript, scope))
        .collect();
    if !subagents.is_empty() {
        root["subagent_trajectories"] = subagents.into();
    }
    root
}

fn of_scope(transcript: &Transcript, scope: &Scope) -> Value {
    let run = &transcript.summary;
    let mut steps = Steps::default();
    for line in &transcript.lines {
        if let (
            Entry::Subagent {
                call: Some(call), ..
            },
            Some(id),
        ) = (&line.entry, line.scope.agent_id())
        {
            steps.subagents.entry(call).or_default().push(id);
        }
    }
    transcript.lines_of(scope).for_each(|line| steps.add(line));
    if steps.steps.is_empty() {
        steps
            .steps
            .push(json!({"step_id": 1, "source": "system", "message": ""}));
    }
    let definition = |tool: &ToolSpec| json!({"type": "function", "function": tool});
    let tokens = |count: fn(Usage) -> u64| steps.tokens.map(count);
    present(json!({
        "schema_version": VERSION,
        "session_id": run.native_id.as_ref().unwrap_or(&run.id),
        "trajectory_id": scope.agent_id().unwrap_or(&run.id),
        "agent": present(json!({
            "name": steps.name.unwrap_or(&run.agent),
            "version": run.agent_version.as_deref().unwrap_or("unknown"),
            "model_name": run.model.as_ref().filter(|_| scope.is_main()),
            "tool_definitions": steps.tools.map(|tools| tools.iter().map(definition).collect::<Value>()),
        })),
        "final_metrics": present(json!({
            "total_prompt_tokens": tokens(Usage::context),
            "total_completion_tokens": tokens(|usage| usage.output),
            "total_cached_tokens": tokens(|usage| usage.cache_read),
            "total_cost_usd": steps.cost,
            "total_steps": steps.steps.len(),
        })),
        "steps": steps.steps,
    }))
}

#[derive(Default)]
struct Steps<'a> {
    steps: Vec<Value>,
    /// The agent step that replies and calls go into.
    responding: Option<usize>,
    /// A result must be in the step of its call.
    calls: FxHashMap<&'a str, usize>,
    subagents: FxHashMap<&'a str, Vec<&'a str>>,
    name: Option<&'a str>,
    tools: Option<&'a [ToolSpec]>,
    tokens: Option<Usage>,
    cost: Option<f64>,
}

impl<'a> Steps<'a> {
    fn add(&mut self, line: &'a Line) {
        match &line.entry {
            Entry::Setup(setup) => {
                self.tools = setup.tools.as_deref().or(self.tools);
                if let Some(system) = &setup.system {
                    self.push(line, "system", system)["extra"]["agentdbg"]["setup"] = true.into();
                }
            }
            Entry::Subagent { name, .. } => self.name = name.as_deref(),
            Entry::ModelCall(call) => {
                self.responding = Some(self.steps.len());
                self.answered(line, call)["llm_call_count"] = 1.into();
            }
            Entry::Usage(spend) => {
                self.answered(line, spend)["extra"]["agentdbg"]["spend"] = true.into()
            }
            Entry::Reply(said) => append(&mut self.response(line)["message"], &said.text),
            Entry::Reasoning(said) => {
                append(&mut self.response(line)["reasoning_content"], &said.text)
            }
            Entry::ToolCall(call) => self.call(line, call),
            Entry::ToolResult(result) => self.result(line, result),
            Entry::ApiError {
                message,
                http_status,
            } => {
                self.push(line, "system", message)["extra"]["agentdbg"]["apiError"] =
                    json!({"message": message, "status": http_status});
            }
            Entry::Compaction(_) => {
                let management = json!({"type": "compaction", "boundary": "replace"});
                self.push(line, "system", "The context was compacted.")["extra"]["context_management"] =
                    management;
            }
            Entry::TurnEnd { status, message } => {
                let end = match status {
                    Some(Ending::Completed) | None => TurnEnd::Completed,
                    Some(Ending::Interrupted) => TurnEnd::Interrupted,
                    Some(Ending::Failed) => TurnEnd::Failed(message.clone().unwrap_or_default()),
                };
                if let Some(last) = self.steps.last_mut() {
                    last["extra"]["agentdbg"]["turnEnd"] = json!(end);
                }
            }
            entry => {
                let Some((voice, said)) = entry.said() else {
                    return;
                };
                let source = if voice == Voice::System {
                    "system"
                } else {
                    "user"
                };
                self.push(line, source, &said.text)["extra"]["agentdbg"]["voice"] = json!(voice);
                self.responding = self.responding.filter(|_| voice != Voice::Prompt);
            }
        }
    }

    fn push(&mut self, line: &Line, source: &str, message: &str) -> &mut Value {
        let at = self.steps.len();
        self.steps.push(present(json!({
            "step_id": at + 1,
            "timestamp": line.time,
            "source": source,
            "message": message,
            "extra": ours(json!({"seq": line.seq})),
        })));
        &mut self.steps[at]
    }

    fn answered(&mut self, line: &Line, call: &Answered) -> &mut Value {
        self.tokens = self
            .tokens
            .into_iter()
            .chain(call.tokens)
            .reduce(std::ops::Add::add);
        self.cost = self
            .cost
            .into_iter()
            .chain(call.cost)
            .reduce(std::ops::Add::add);
        let step = self.push(line, "agent", "");
        if let Some(model) = &call.model {
            step["model_name"] = json!(model);
        }
        if let Some(tokens) = call.tokens {
            step["metrics"] = present(json!({
                "prompt_tokens": tokens.context(),
                "completion_tokens": tokens.output,
                "cached_tokens": tokens.cache_read,
                "cost_usd": call.cost,
                "extra": ours(json!({"cacheWrite": tokens.cache_write})),
            }));
        }
        step
    }

    /// The open agent step. Where model calls are not recorded, a result ends one.
    fn response(&mut self, line: &Line) -> &mut Value {
        let is_open = |step: &Value| step["llm_call_count"] == 1 || step["observation"].is_null();
        match self.responding.filter(|&at| is_open(&self.steps[at])) {
            Some(at) => &mut self.steps[at],
            None => {
                self.responding = Some(self.steps.len());
                let step = self.push(line, "agent", "");
                step["extra"]["agentdbg"]["modelCall"] = false.into();
                step
            }
        }
    }

    fn call(&mut self, line: &Line, call: &'a Called) {
        let mut entry = json!({"tool_call_id": call.id, "function_name": call.name});
        match call.input.to_value() {
            arguments @ Value::Object(_) => entry["arguments"] = arguments,
            bare => {
                entry["arguments"] = json!({ "input": bare });
                entry["extra"] = ours(json!({"bare": true}));
            }
        }
        if let Some(action) = &call.action {
            entry["extra"]["agentdbg"]["action"] = json!(action);
        }
        push_to(&mut self.response(line)["tool_calls"], entry);
        self.calls
            .extend(self.responding.map(|step| (call.id.as_str(), step)));
    }

    fn result(&mut self, line: &Line, result: &Returned) {
        let Some(&step) = self.calls.get(result.id.as_str()) else {
            self.push(line, "user", &result.output)["extra"]["agentdbg"]["voice"] =
                json!(Voice::Injected);
            return;
        };
        let reference = |id: &&str| json!({ "trajectory_id": id });
        let entry = present(json!({
            "source_call_id": result.id,
            "content": result.output,
            "subagent_trajectory_ref": self.subagents.get(result.id.as_str()).map(|ids| ids.iter().map(reference).collect::<Value>()),
            "extra": ours(json!({"seq": line.seq, "status": result.status, "exitCode": result.exit_code, "durationMs": result.duration_ms})),
        }));
        push_to(&mut self.steps[step]["observation"]["results"], entry);
    }
}

fn ours(fields: Value) -> Value {
    json!({ "agentdbg": present(fields) })
}

/// An object without its null fields.
fn present(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

fn append(field: &mut Value, more: &str) {
    *field = match field.as_str() {
        None | Some("") => more.into(),
        Some(text) => format!("{text}\n\n{more}").into(),
    };
}

fn push_to(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
    }
}
