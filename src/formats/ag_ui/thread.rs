//! A thread's events: its runs, its state and its subagents.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::messages::Messages;
use crate::formats::fields::{Fields, Raw};
use crate::formats::{Facts, Reader, provider};
use crate::model::{
    ApiError, Fact, Key, Permission, Scope, Setup, Spend, StateChange, Subagent, TurnEnd, Usage,
    Voice,
};

#[derive(Default, Serialize, Deserialize)]
pub struct Thread {
    messages: Messages,
    /// The call that each open interrupt asks leave for.
    interrupts: BTreeMap<String, String>,
}

impl Reader for Thread {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let event: Fields<'_> = serde_json::from_str(record)?;
        let kind = event.get("type").string().unwrap_or_default();
        out.time = event.get("timestamp").time();
        out.kind(kind.clone());
        if kind != "TOOL_CALL_CHUNK" {
            self.messages.end_chunks(out);
        }
        // Subagents share the thread's state.
        let subagent = event
            .get("subagentRunId")
            .id()
            .filter(|_| !kind.starts_with("STATE_"));
        if let Some(id) = subagent {
            if kind == "SUBAGENT_STARTED" {
                out.push(Fact::Subagent(Subagent {
                    id: id.clone(),
                    call: event.get("parentToolCallId").id(),
                    task: event.get("description").string(),
                    name: event.get("name").string(),
                }));
            }
            out.scope = Scope::agent(&id);
        }
        let messages = &mut self.messages;
        match kind.as_str() {
            "RUN_STARTED" => self.start(&event, out),
            "RUN_FINISHED" | "SUBAGENT_FINISHED" => self.finish(&event, out),
            "RUN_ERROR" | "SUBAGENT_ERROR" => fail(&event, out),
            "TEXT_MESSAGE_START" | "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK" => {
                messages.stream_text(Voice::Reply, &event, out);
            }
            "REASONING_MESSAGE_START"
            | "REASONING_MESSAGE_CONTENT"
            | "REASONING_MESSAGE_CHUNK"
            | "THINKING_TEXT_MESSAGE_START"
            | "THINKING_TEXT_MESSAGE_CONTENT" => {
                messages.stream_text(Voice::Reasoning, &event, out)
            }
            "TEXT_MESSAGE_END" | "REASONING_MESSAGE_END" | "THINKING_TEXT_MESSAGE_END" => {
                messages.end_text(&event);
            }
            "TOOL_CALL_START" | "TOOL_CALL_ARGS" => messages.stream_call(&event, false, out),
            "TOOL_CALL_CHUNK" => messages.stream_call(&event, true, out),
            "TOOL_CALL_END" => {
                messages.end_call(&event.get("toolCallId").id().unwrap_or_default(), out)
            }
            "TOOL_CALL_RESULT" => messages.result(&event, out),
            "MESSAGES_SNAPSHOT" => messages.history(event.get("messages"), out),
            "STATE_SNAPSHOT" => out.push(Fact::State(StateChange::Snapshot(
                event.get("snapshot").json(),
            ))),
            "STATE_DELTA" => out.push(Fact::State(StateChange::Patch(event.get("delta").json()))),
            "STEP_STARTED" | "STEP_FINISHED" | "CUSTOM" | "ACTIVITY_SNAPSHOT"
            | "ACTIVITY_DELTA" => {
                out.label.summary = event.any(&["stepName", "name", "activityType"]).string();
            }
            "REASONING_START"
            | "REASONING_END"
            | "REASONING_ENCRYPTED_VALUE"
            | "THINKING_START"
            | "THINKING_END"
            | "SUBAGENT_STARTED"
            | "RAW" => {}
            _ => out.unknown(kind),
        }
        Ok(())
    }
}

impl Thread {
    fn start(&mut self, event: &Fields<'_>, out: &mut Facts) {
        self.messages.begin_run();
        let input = event.get("input").fields();
        let tools = provider::tools(&input.get("tools").json().to_value());
        if !tools.is_empty() {
            out.push(Fact::Setup(Setup {
                tools: Some(tools),
                ..Setup::default()
            }));
        }
        for answer in input.get("resume").items().into_iter().map(Raw::fields) {
            let interrupt = answer.get("interruptId").id().unwrap_or_default();
            let cancelled = answer.get("status").text().as_deref() == Some("cancelled");
            let granted = answer
                .get("payload")
                .fields()
                .get("approved")
                .flag()
                .or(cancelled.then_some(false));
            if let (call @ Some(_), Some(_)) = (self.interrupts.remove(&interrupt), granted) {
                out.push(Fact::Permission(Permission { call, granted }));
            }
        }
        self.messages.history(input.get("messages"), out);
        // Clients send an empty state when they have none.
        if input.get("state").fields().iter().next().is_some() {
            out.push(Fact::State(StateChange::Snapshot(
                input.get("state").json(),
            )));
        }
    }

    fn finish(&mut self, event: &Fields<'_>, out: &mut Facts) {
        spend(event, out);
        let outcome = event.get("outcome").fields();
        for interrupt in outcome
            .get("interrupts")
            .items()
            .into_iter()
            .map(Raw::fields)
        {
            if let (Some(id), Some(call)) =
                (interrupt.get("id").id(), interrupt.get("toolCallId").id())
            {
                self.interrupts.insert(id, call.clone());
                out.push(Fact::Permission(Permission {
                    call: Some(call),
                    granted: None,
                }));
            }
        }
        let kind = outcome
            .get("type")
            .text()
            .or_else(|| event.get("outcome").text());
        out.push(Fact::TurnEnd(match kind.as_deref() {
            Some("interrupt" | "cancelled") => TurnEnd::Interrupted,
            _ => TurnEnd::Completed,
        }));
    }
}

/// An error is the provider's only where its code is an HTTP status.
fn fail(event: &Fields<'_>, out: &mut Facts) {
    spend(event, out);
    let message = event.get("message").string().unwrap_or_default();
    if let Some(status @ 400..600) = event.get("code").count() {
        out.push(Fact::ApiError(ApiError {
            message: message.clone(),
            status: status.try_into().ok(),
        }));
    }
    out.push(Fact::TurnEnd(TurnEnd::Failed(message)));
}

/// Usage is summed over a run, whose model calls are not marked.
fn spend(event: &Fields<'_>, out: &mut Facts) {
    let run = ["threadId", "runId", "timestamp"]
        .map(|key| event.get(key).source())
        .join(" ");
    // A subagent's usage is part of its run's.
    let shares = if out.scope.is_main() {
        event.get("usage").items()
    } else {
        Vec::new()
    };
    for (index, share) in shares.into_iter().map(Raw::fields).enumerate() {
        let count = |key| share.get(key).count().unwrap_or(0);
        let usage = Usage::from_inclusive(
            count("inputTokens"),
            count("cachedInputTokens"),
            count("cacheWriteInputTokens"),
            count("outputTokens"),
        );
        let model = share.get("model").string();
        out.model(model.clone());
        if share.any(&["inputTokens", "outputTokens"]).is_present() {
            out.push(Fact::Spend(Spend {
                key: Some(Key::of(format!("{run} {index} {}", usage.total()))),
                model,
                usage,
                ..Spend::default()
            }));
        }
    }
}
