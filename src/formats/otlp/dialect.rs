//! Gives the spans of producers with attributes of their own the ones that the GenAI conventions name.

use serde_json::{Map, Value, json};

use super::span::{Span, structured};
use crate::formats::provider::{self, elements, first, string};
use crate::formats::tools;
use crate::model::ToolStatus;

/// The words of a span that is a prompt, and not the turn that follows it.
pub const PROMPT: &str = "agentdbg.prompt";

const OPERATION: &str = "gen_ai.operation.name";
const TOOL_NAME: &str = "gen_ai.tool.name";
const TOOL_ID: &str = "gen_ai.tool.call.id";
const ARGUMENTS: &str = "gen_ai.tool.call.arguments";
const RESULT: &str = "gen_ai.tool.call.result";
const STATUS: &str = "agentdbg.tool.status";
const INPUT: &str = "gen_ai.input.messages";
const OUTPUT: &str = "gen_ai.output.messages";
const MODEL: &str = "gen_ai.request.model";
const SESSION: &str = "gen_ai.conversation.id";
const TOKENS: [&str; 4] = [
    "gen_ai.usage.input_tokens",
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.output_tokens",
];

pub fn translate(span: &mut Span) {
    if let Some(operation) = span.owned(&["ai.operationId"]) {
        ai_sdk(span, &operation);
    } else if span.name.starts_with("claude_code.") {
        claude_code(span);
    } else if span.name.starts_with("code_mode.") {
        // Codex names the session of its JavaScript host so, which is no conversation.
        span.attributes["session.id"] = Value::Null;
        codex(span);
    } else if span.attributes[OPERATION] == "schedule_tool_calls" {
        // Gemini CLI's span around a batch of calls, which is no turn.
        span.attributes[OPERATION] = Value::Null;
    } else if let Some(operation @ ("llm_call" | "tool_call" | "agent_call")) =
        span.owned(&[OPERATION]).as_deref()
    {
        gemini_cli(span, operation);
    } else {
        codex(span);
    }
}

/// How the call of a span's parent came out. Claude Code says so only on the spans within a call's.
pub fn outcome_of_parent(span: &Span) -> Option<ToolStatus> {
    match span.name.as_str() {
        "claude_code.tool.execution" => Some(ToolStatus::from_error_flag(
            span.error.is_some() || is_false(&span.attributes["success"]),
        )),
        "claude_code.tool.blocked_on_user" if span.attributes["decision"] == "reject" => {
            Some(ToolStatus::Denied)
        }
        _ => None,
    }
}

fn is_false(flag: &Value) -> bool {
    *flag == false || *flag == "false"
}

impl Span {
    /// Sets an attribute that has no value yet.
    fn offer(&mut self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        if !value.is_null() && self.attributes[key].is_null() {
            self.attributes[key] = value;
        }
    }

    fn alias(&mut self, key: &str, own: &[&str]) {
        self.offer(key, first(&self.attributes, own).cloned());
    }

    fn structured(&self, key: &str) -> Value {
        structured(&self.attributes[key])
    }

    /// The fields of all its events and log records of this name.
    fn event(&self, name: &str) -> Option<Value> {
        let is_it = |(own, fields): &&(String, Value)| own == name || fields["event.name"] == name;
        let all = self.events.iter().filter(is_it);
        let fields: Map<_, _> = all
            .flat_map(|(_, it)| it.as_object().cloned())
            .flatten()
            .collect();
        (!fields.is_empty()).then(|| fields.into())
    }
}

/// A string that was saved as JSON, without its quotes.
fn unquoted(value: &Value) -> Value {
    let text = value
        .as_str()
        .and_then(|it| serde_json::from_str::<String>(it).ok());
    text.map_or_else(|| value.clone(), Value::from)
}

#[rustfmt::skip]
fn ai_sdk(span: &mut Span, operation: &str) {
    span.alias("session.id", &["ai.telemetry.metadata.sessionId"]);
    if operation == "ai.toolCall" {
        span.offer(OPERATION, "execute_tool");
        span.alias(TOOL_NAME, &["ai.toolCall.name"]);
        span.alias(TOOL_ID, &["ai.toolCall.id"]);
        span.alias(ARGUMENTS, &["ai.toolCall.args", "ai.toolCall.input"]);
        let result = first(&span.attributes, &["ai.toolCall.result", "ai.toolCall.output"]);
        return span.offer(RESULT, result.map(unquoted));
    }
    span.alias(MODEL, &["ai.model.id"]);
    span.alias("gen_ai.response.id", &["ai.response.id"]);
    let [input, read, write, output] = TOKENS;
    span.alias(input, &["ai.usage.inputTokens", "ai.usage.promptTokens"]);
    span.alias(read, &["ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"]);
    span.alias(write, &["ai.usage.inputTokenDetails.cacheWriteTokens"]);
    span.alias(output, &["ai.usage.outputTokens", "ai.usage.completionTokens"]);
    let reply = first(&span.attributes, &["ai.response.text", "ai.response.object"]).cloned();
    if operation.ends_with(".doGenerate") || operation.ends_with(".doStream") {
        span.offer(OPERATION, "chat");
        span.alias(INPUT, &["ai.prompt.messages"]);
        let tools: Value = elements(&span.attributes["ai.prompt.tools"]).iter().map(structured).collect();
        span.offer("gen_ai.tool.definitions", tools);
        let call = |call: &Value| json!({
            "id": call["toolCallId"],
            "name": call["toolName"],
            "input": first(call, &["input", "args"]).map(structured),
        });
        let calls = Vec::from_iter(elements(&span.structured("ai.response.toolCalls")).iter().map(call));
        let reasoning = span.attributes["ai.response.reasoning"].clone();
        span.offer(OUTPUT, json!([{"content": reply, "reasoning": reasoning, "tool_calls": calls}]));
    } else if operation.starts_with("ai.generate") || operation.starts_with("ai.stream") {
        span.offer(OPERATION, "invoke_agent");
        let asked = span.structured("ai.prompt");
        match first(&asked, &["messages", "prompt"]) {
            Some(Value::String(words)) => span.offer("input.value", json!({ "prompt": words })),
            messages => span.offer(INPUT, messages.cloned()),
        }
        span.offer("output.value", reply.map(|words| json!({ "answer": words })));
    }
}

fn claude_code(span: &mut Span) {
    // A subagent has a conversation id of its own, but belongs to the session's run.
    if let Some(session) = span.owned(&["session.id"]) {
        span.attributes[SESSION] = session.into();
    }
    match span.name.trim_start_matches("claude_code.") {
        "interaction" => {
            span.offer(OPERATION, "invoke_agent");
            let words = span.owned(&["user_prompt"]).filter(|it| it != "<REDACTED>");
            span.offer("input.value", words.map(|words| json!({ "prompt": words })));
        }
        "llm_request" => {
            span.offer(OPERATION, "chat");
            span.alias(MODEL, &["model"]);
            span.alias("gen_ai.usage.cost", &["cost_usd"]);
            let own = [
                "input_tokens",
                "cache_read_tokens",
                "cache_creation_tokens",
                "output_tokens",
            ];
            let [input, read, write, output] = own.map(|key| span.count(&[key]));
            let whole = input.map(|input| {
                [read, write]
                    .into_iter()
                    .flatten()
                    .fold(input, u64::saturating_add)
            });
            for (key, count) in TOKENS.into_iter().zip([whole, read, write, output]) {
                span.offer(key, count);
            }
        }
        "tool" => {
            span.offer(OPERATION, "execute_tool");
            span.alias(TOOL_NAME, &["tool_name"]);
            span.alias(TOOL_ID, &["tool_use_id"]);
            span.alias(ARGUMENTS, &["tool_input"]);
            let shown = span.event("tool.output").unwrap_or_default();
            let mut arguments = Map::new();
            for (name, own) in [("command", "full_command"), ("file_path", "file_path")] {
                arguments.extend(span.owned(&[own]).map(|it| (name.to_owned(), it.into())));
            }
            span.offer(ARGUMENTS, Some(arguments).filter(|it| !it.is_empty()));
            span.offer(
                RESULT,
                first(&shown, &["output", "content", "diff"]).cloned(),
            );
            if span.error.is_none() {
                span.offer(STATUS, ToolStatus::Unknown.name());
            }
        }
        _ => {}
    }
}

fn gemini_cli(span: &mut Span, operation: &str) {
    span.attributes[OPERATION] = match operation {
        "llm_call" => "chat",
        "tool_call" => "execute_tool",
        _ => "invoke_agent",
    }
    .into();
    let system = &mut span.attributes["gen_ai.system_instructions"];
    *system = unquoted(system);
    if operation != "tool_call" {
        return;
    }
    let (request, done) = (span.structured(INPUT), span.structured(OUTPUT));
    span.alias(TOOL_ID, &["gen_ai.tool.call_id"]);
    span.offer(TOOL_ID, request["callId"].clone());
    span.offer(TOOL_NAME, request["name"].clone());
    span.offer(ARGUMENTS, request["args"].clone());
    let answer = &done["response"]["responseParts"][0]["functionResponse"]["response"];
    let words = string(answer, &["output", "error"]);
    span.offer(RESULT, words);
    let status = match done["status"].as_str() {
        Some("error" | "cancelled") if words.is_some_and(tools::is_refusal) => ToolStatus::Denied,
        Some("cancelled") if done["outcome"] == "cancel" => ToolStatus::Denied,
        Some("cancelled") => ToolStatus::Interrupted,
        Some("error") => ToolStatus::Failed,
        _ => return,
    };
    span.offer(STATUS, status.name());
}

/// Codex traces its own functions, and tells of the conversation in their events. Only log records hold text.
fn codex(span: &mut Span) {
    let mut holders = std::iter::once(&span.attributes).chain(span.events.iter().map(|(_, it)| it));
    let is_codex = |holder: &&Value| {
        ["originator", "turn.id"]
            .iter()
            .any(|key| holder.get(key).is_some())
    };
    let session = holders.find(|it| is_codex(it) && it["conversation.id"].is_string());
    span.offer(SESSION, session.map(|it| it["conversation.id"].clone()));
    if let Some(asked) = span.event("codex.user_prompt") {
        span.offer(OPERATION, "user_prompt");
        span.offer(MODEL, asked["model"].clone());
        let words = asked["prompt"].as_str().filter(|it| *it != "[REDACTED]");
        span.offer(PROMPT, words);
    } else if let Some(done) = span.event("codex.tool_result") {
        let name = tools::full_name(
            done["tool_namespace"].as_str(),
            &provider::text(&done["tool_name"]),
        );
        // The calls that a cell of code makes have spans of their own.
        if name == "exec" || name == "wait" {
            return;
        }
        span.offer(OPERATION, "execute_tool");
        span.offer(TOOL_NAME, name);
        for (key, own) in [
            (TOOL_ID, "call_id"),
            (ARGUMENTS, "arguments"),
            (RESULT, "output"),
        ] {
            span.offer(key, done[own].clone());
        }
        if is_false(&done["success"]) {
            span.offer(STATUS, ToolStatus::Failed.name());
        } else if done["output"].as_str().and_then(tools::exit_code).is_none()
            && matches!(
                done["tool_name"].as_str(),
                Some("exec_command" | "write_stdin")
            )
        {
            // The tool succeeds whatever becomes of its command.
            span.offer(STATUS, ToolStatus::Unknown.name());
        }
    }
}
