//! GitHub Copilot CLI's `events.jsonl`. A subagent's events are among the main agent's.

mod outcome;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::fields::{Fields, Raw, Sample};
use super::history::outcome::push_call;
use super::{Environment, Facts, Format, Identity, Reader, Recent, Writing, tools};
use crate::model::{
    About, ApiError, Compaction, Fact, Json, Key, ModelCall, Permission, Scope, Setup, Spend,
    Subagent, Text, ToolCall, TurnEnd, Usage, Voice,
};

pub const FORMATS: &[Format] = &[Format {
    homes,
    ..Format::new::<Events>("copilot-cli", "copilot-cli", Writing::Native, identify)
}];

/// The families of events. One of these that we do not read is bookkeeping, and any other is unknown.
const FAMILIES: &[&str] = &[
    "session",
    "assistant",
    "user",
    "system",
    "tool",
    "subagent",
    "hook",
    "skill",
    "permission",
];

fn homes(environment: &Environment<'_>) -> Vec<PathBuf> {
    let home = (environment.variable)("COPILOT_HOME");
    vec![
        home.unwrap_or_else(|| environment.home.join(".copilot"))
            .join("session-state"),
    ]
}

fn is_known(kind: &str) -> bool {
    kind.split_once('.')
        .is_some_and(|(family, _)| FAMILIES.contains(&family))
}

fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let mut events = records
        .iter()
        .filter(|event| {
            let is_linked = event.has("parentId") && event.has("data");
            is_linked && event.get("type").text().is_some_and(|kind| is_known(&kind))
        })
        .peekable();
    events.peek()?;
    let start = events.find(|event| event.get("type").text().as_deref() == Some("session.start"));
    Some(Identity::of(start.and_then(|start| {
        start.get("data").fields().get("sessionId").string()
    })))
}

#[derive(Default, Serialize, Deserialize)]
struct Events {
    /// The calls without a result.
    open: Recent<String, ToolCall>,
    /// By model, the usage given so far, which each shutdown's running total includes.
    counted: BTreeMap<String, Usage>,
    /// The main agent's last message called no tool. It may have had no text either.
    has_answered: bool,
}

impl Reader for Events {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let event: Fields<'_> = serde_json::from_str(record)?;
        let (kind, data) = (
            event.get("type").string().unwrap_or_default(),
            event.get("data").fields(),
        );
        let text = |key| data.get(key).string();
        out.time = event.get("timestamp").time();
        // Earlier versions name a subagent only by the call that started it.
        let agent = event
            .get("agentId")
            .string()
            .or_else(|| text("parentToolCallId"));
        out.scope = agent.as_deref().map_or(Scope::MAIN, Scope::agent);
        match kind.as_str() {
            "session.start" | "session.resume" => out.about(opening(&data)),
            "session.model_change" => out.model(text("newModel")),
            "session.title_changed" => out.about(About {
                title: text("title"),
                ..About::default()
            }),
            "system.message" => out.push(Fact::Setup(Setup {
                system: text("content"),
                ..Setup::default()
            })),
            "user.message" => prompt(&data, event.get("id"), out),
            "system.notification" | "skill.invoked" => out.say(Voice::Injected, text("content")),
            "assistant.reasoning" => out.say(Voice::Reasoning, text("content")),
            "assistant.message" => self.reply(&data, event.get("id"), out),
            "session.usage_record" => self.usage(&data.get("usage").fields(), event.get("id"), out),
            "session.shutdown" => self.shutdown(&data, event.get("id"), out),
            "tool.execution_start" => self.call(&data, out),
            "tool.execution_complete" => {
                let id = text("toolCallId").unwrap_or_default();
                out.push(Fact::ToolResult(outcome::result(
                    self.open.take(&id),
                    id,
                    &data,
                )));
            }
            "permission.requested" | "permission.completed" => out.push(permission(&data)),
            "subagent.started" => {
                let call = text("toolCallId");
                let id = agent.or(call.clone()).unwrap_or_default();
                out.push(Fact::Subagent(Subagent {
                    id,
                    call,
                    task: text("agentDescription"),
                    name: text("agentName"),
                }));
            }
            "session.compaction_complete" if data.get("success").is_true() => {
                out.push(Fact::Compaction(Compaction {
                    tokens_before: data.get("preCompactionTokens").count(),
                    tokens_after: data.get("postCompactionTokens").count(),
                    ..Compaction::default()
                }));
                out.say(Voice::Summary, text("summaryContent"));
            }
            "session.error" => out.push(Fact::ApiError(ApiError {
                message: text("message").unwrap_or_default(),
                status: data.get("statusCode").parse(),
            })),
            // Copilot calls each round of tools a turn.
            "assistant.turn_end" if agent.is_none() && std::mem::take(&mut self.has_answered) => {
                out.push(Fact::TurnEnd(TurnEnd::Completed));
            }
            "abort" => out.push(Fact::TurnEnd(TurnEnd::Interrupted)),
            other => out.label.unknown = !is_known(other),
        }
        out.kind(kind);
        Ok(())
    }
}

impl Events {
    fn reply(&mut self, data: &Fields<'_>, event: Raw<'_>, out: &mut Facts) {
        let call = model_call(data, event);
        out.model(call.model.clone());
        out.push(Fact::ModelCall(call));
        out.say(Voice::Reasoning, data.get("reasoningText").string());
        out.say(Voice::Reply, data.get("content").string());
        let requests = data.get("toolRequests").items();
        if out.scope.is_main() {
            self.has_answered = requests.is_empty();
        }
        for request in requests {
            self.call(&request.fields(), out);
        }
    }

    /// A call is given when it is asked for and again when it starts; one that the user made, only then.
    fn call(&mut self, data: &Fields<'_>, out: &mut Facts) {
        let id = data.get("toolCallId").string().unwrap_or_default();
        if self.open.get(&id).is_some() {
            return;
        }
        let name = data.any(&["name", "toolName"]).string().unwrap_or_default();
        let call = ToolCall {
            key: out
                .time
                .map(|time| Key::of(&id).and(time.millis().to_le_bytes())),
            ..tool_call(&id, &name, data.get("arguments").json())
        };
        push_call(call.clone(), out);
        self.open.put(id, call);
    }

    fn usage(&mut self, record: &Fields<'_>, event: Raw<'_>, out: &mut Facts) {
        let call = ModelCall {
            usage: usage(record),
            stop_reason: record.get("finishReason").string(),
            duration_ms: record.get("duration").count(),
            ..model_call(record, event)
        };
        let model = call.model.clone().unwrap_or_default();
        *self.counted.entry(model).or_default() += call.usage.unwrap_or_default();
        out.push(Fact::ModelCall(call));
    }

    /// Earlier versions have no other usage than this total.
    fn shutdown(&mut self, data: &Fields<'_>, event: Raw<'_>, out: &mut Facts) {
        for (model, metrics) in data.get("modelMetrics").fields().iter() {
            let counted = self.counted.entry(model.to_owned()).or_default();
            let total = usage(&metrics.fields().get("usage").fields());
            let usage = total.unwrap_or_default().beyond(*counted);
            *counted += usage;
            if usage.total() > 0 {
                out.push(Fact::Spend(Spend {
                    key: Some(Key::of(event.source()).and(model)),
                    model: Some(model.to_owned()),
                    usage,
                    ..Spend::default()
                }));
            }
        }
    }
}

fn tool_call(id: &str, name: &str, input: Json) -> ToolCall {
    let usual = match name {
        "view" => "read",
        "create" => "write",
        "rg" => "grep",
        other => other,
    };
    tools::call_like(id, name, usual, input)
}

fn opening(data: &Fields<'_>) -> About {
    let context = data.get("context").fields();
    About {
        agent_version: data.get("copilotVersion").string(),
        model: data.get("selectedModel").string(),
        cwd: context.get("cwd").string(),
        git_commit: context.get("headCommit").string(),
        git_branch: context.get("branch").string(),
        ..About::default()
    }
}

/// A message with a `source` is from a skill, a hook or another agent.
fn prompt(data: &Fields<'_>, event: Raw<'_>, out: &mut Facts) {
    let source = data.get("source").text();
    let is_typed = !out.scope.is_main() || source.is_none_or(|source| source == "user");
    let voice = if is_typed {
        Voice::Prompt
    } else {
        Voice::Injected
    };
    out.push(Fact::Text(Text {
        key: event.text().map(|id| Key::of(&*id)),
        ..Text::new(voice, data.get("content").string().unwrap_or_default())
    }));
}

/// A reply and its usage are two events with one `apiCallId`.
fn model_call(data: &Fields<'_>, event: Raw<'_>) -> ModelCall {
    let id = data.get("apiCallId").string().or_else(|| event.string());
    let key = id.map(Key::of);
    ModelCall {
        key,
        model: data.get("model").string(),
        ..ModelCall::new(key.unwrap_or(Key::of(data.get("messageId").source())))
    }
}

fn usage(counts: &Fields<'_>) -> Option<Usage> {
    let count = |key| counts.get(key).count().unwrap_or(0);
    let usage = Usage::from_inclusive(
        count("inputTokens"),
        count("cacheReadTokens"),
        count("cacheWriteTokens"),
        count("outputTokens"),
    );
    (usage.total() > 0).then_some(usage)
}

fn permission(data: &Fields<'_>) -> Fact {
    let asked = data.get("permissionRequest").fields().get("toolCallId");
    let answer = data.get("result").fields().get("kind").text();
    Fact::Permission(Permission {
        call: asked.string().or_else(|| data.get("toolCallId").string()),
        granted: answer.map(|kind| kind.starts_with("approved")),
    })
}
