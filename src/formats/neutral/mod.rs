//! Our own format: what `export` writes as `json` and `jsonl`, and what any framework can write.

mod document;
mod entry;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::entry::named_key;
pub use self::entry::{
    Answered, Called, Compacted, Ending, Entry, Line, Returned, Said, Sent, VERSION, key_name,
};
use super::{Facts, Format, Reader, Shape, Writing, provider, tools};
use crate::model::{
    Action, ApiError, Compaction, Evidence, Fact, Kept, Key, ModelCall, PlanChange, Request, Spend,
    StateChange, Subagent, Text, Time, ToolCall, ToolResult, TurnEnd,
};

pub const FORMATS: &[Format] = &[Format {
    shape: Shape::Sorted(document::runs),
    numbered: true,
    ..Format::new::<Neutral>("agentdbg", "unknown", Writing::Whole, document::identify)
}];

/// A call's action, unless a reader of the export would work out the same.
pub fn unobvious_action(call: &ToolCall) -> Option<Action> {
    (tools::call("", &call.name, call.input.clone()).action != call.action)
        .then(|| call.action.clone())
}

#[derive(Default, Serialize, Deserialize)]
struct Neutral;

impl Reader for Neutral {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let mut record: Value = serde_json::from_str(record)?;
        let Some(Value::Array(events)) = record.get_mut("events").map(Value::take) else {
            out.unknown("record");
            return Ok(());
        };
        for event in events {
            out.time = event["time"].as_str().and_then(Time::parse).or(out.time);
            let kind = event["type"].as_str().unwrap_or("event").to_owned();
            match Entry::from_fields(&kind, event) {
                Ok(entry) => {
                    if out.label.kind.is_empty()
                        || !matches!(
                            entry,
                            Entry::Node { .. } | Entry::About(_) | Entry::TurnEnd { .. }
                        )
                    {
                        out.kind(kind);
                    }
                    push(entry, out);
                }
                Err(error)
                    if error
                        .to_string()
                        .starts_with(&format!("unknown variant `{kind}`")) =>
                {
                    out.unknown(kind)
                }
                // Whoever wrote it should hear of the mistake.
                Err(error) => {
                    return Err(serde::de::Error::custom(format!(
                        "in a `{kind}` event: {error}"
                    )));
                }
            }
        }
        Ok(())
    }
}

fn push(entry: Entry, out: &mut Facts) {
    let key = |name: &Option<String>| name.as_deref().map(named_key);
    let keys = |names: Vec<String>| names.iter().map(|name| named_key(name)).collect();
    let fact = match entry {
        Entry::About(about) => Fact::About(about),
        Entry::Setup(setup) => Fact::Setup(setup),
        Entry::Prompt(_)
        | Entry::Reply(_)
        | Entry::Reasoning(_)
        | Entry::Injected(_)
        | Entry::System(_)
        | Entry::Summary(_) => {
            let Some((voice, said)) = entry.said() else {
                return;
            };
            Fact::Text(Text {
                images: said.images.clone(),
                key: key(&said.key),
                ..Text::new(voice, &said.text)
            })
        }
        Entry::ModelCall(call) => return model_call(*call, out),
        Entry::Usage(spend) => Fact::Spend(Spend {
            key: key(&spend.key),
            billing: spend.billing(),
            model: spend.model,
            usage: spend.tokens.unwrap_or_default(),
            cost: spend.cost,
        }),
        Entry::ToolCall(called) => {
            let id = if called.id.is_empty() {
                format!("call-{}-{}", out.seq, out.events.len())
            } else {
                called.id
            };
            let call = tools::call(id, called.name, called.input);
            Fact::ToolCall(ToolCall {
                key: key(&called.key),
                action: called.action.unwrap_or(call.action),
                ..call
            })
        }
        Entry::ToolResult(result) => Fact::ToolResult(ToolResult {
            images: result.images,
            status_inferred: result.status_inferred == Some(true),
            exit_code: result.exit_code,
            duration_ms: result.duration_ms,
            files: result.files,
            ..ToolResult::new(result.id, result.output, result.status)
        }),
        Entry::File(change) => Fact::File { change, call: None },
        Entry::Permission(permission) => Fact::Permission(permission),
        Entry::ApiError {
            message,
            http_status,
        } => Fact::ApiError(ApiError {
            message,
            status: http_status,
        }),
        Entry::Plan { items } => Fact::Plan(PlanChange::Replace(items)),
        Entry::PlanItem { id, text, status } => Fact::Plan(PlanChange::Set { id, text, status }),
        Entry::State { value } => Fact::State(StateChange::Snapshot(value)),
        Entry::StatePatch { patch } => Fact::State(StateChange::Patch(patch)),
        Entry::Subagent { call, task, name } => {
            let Some(id) = out.scope.agent_id().map(str::to_owned) else {
                return;
            };
            Fact::Subagent(Subagent {
                id,
                call,
                task,
                name,
            })
        }
        Entry::Node { id } => Fact::Node(named_key(&id)),
        Entry::Rewind { to } => Fact::Rewind { to: key(&to) },
        Entry::Forget { nodes } => Fact::Forget(keys(nodes)),
        Entry::Compaction(compacted) => Fact::Compaction(Compaction {
            kept: match (
                key(&compacted.kept_from),
                compacted.kept_nodes,
                compacted.kept_prompts,
            ) {
                (Some(node), ..) => Kept::From(node),
                (_, Some(nodes), _) => Kept::Nodes(keys(nodes)),
                (.., Some(true)) => Kept::Prompts,
                _ => Kept::Nothing,
            },
            trigger: compacted.trigger,
            tokens_before: compacted.tokens_before,
            tokens_after: compacted.tokens_after,
        }),
        Entry::TurnEnd { status, message } => Fact::TurnEnd(match status {
            Some(Ending::Completed) | None => TurnEnd::Completed,
            Some(Ending::Interrupted) => TurnEnd::Interrupted,
            Some(Ending::Failed) => TurnEnd::Failed(message.unwrap_or_default()),
        }),
        Entry::Gap { message } => Fact::Gap(message),
    };
    out.push(fact);
}

fn model_call(call: Answered, out: &mut Facts) {
    let id = Key::of(out.seq.to_le_bytes()).and(out.events.len().to_le_bytes());
    out.push(Fact::ModelCall(ModelCall {
        id,
        key: call.key.as_deref().map(named_key),
        billing: call.billing(),
        miss_cause: call.cache_miss_cause,
        model: call.model,
        usage: call.tokens,
        cost: call.cost,
        stop_reason: call.stop_reason,
        duration_ms: call.duration_ms,
    }));
    if let Some(Sent {
        system,
        tools,
        messages,
        evidence,
        missing,
    }) = call.request
    {
        let messages = provider::messages(&messages.to_value());
        let evidence = evidence.unwrap_or(Evidence::Exact);
        out.push(Fact::Request {
            call: id,
            request: Request {
                system,
                tools,
                messages,
                evidence,
                missing,
            },
        });
    }
}
