//! A conversation's folder: a file for each event, and the usage in `base_state.json`, which also holds keys.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Events, finish, push_result};
use crate::formats::provider::{self, count, elements, string};
use crate::formats::{Facts, Folder, FolderLayout, Identity, Offer, tools};
use crate::model::{
    About, ApiError, Fact, Json, Key, ModelCall, Setup, ToolResult, ToolStatus, Usage, Voice,
};

const STATE: &str = "base_state.json";

pub const LAYOUT: FolderLayout = FolderLayout {
    fits: |folder| folder.has(STATE) && folder.folder("events").files().next().is_some(),
    offers,
};

fn offers(folder: Folder<'_>) -> Result<Vec<Offer<'_>>> {
    let state: Value = serde_json::from_str(&folder.item(STATE)?)
        .with_context(|| format!("{}{STATE} is no JSON", folder.path()))?;
    let identity = Identity::of(state["id"].as_str());
    let records = move || {
        let header = json!({"kind": "Conversation", "working_dir": state["workspace"]["working_dir"], "model": state["agent"]["llm"]["model"]});
        let events = folder.folder("events");
        let names = events
            .files()
            .filter(|name| name.starts_with("event-") && name.ends_with(".json"));
        let mut records = vec![header.to_string()];
        for name in names {
            records.push(events.item(name)?);
        }
        let metrics = state["stats"]["usage_to_metrics"]
            .as_object()
            .into_iter()
            .flat_map(|it| it.values());
        let usages = metrics.flat_map(|it| elements(&it["token_usages"]));
        records
            .extend(usages.map(|usage| json!({"kind": "TokenUsage", "usage": usage}).to_string()));
        Ok(records)
    };
    Ok(vec![Offer::items(
        identity,
        Some(folder.version()),
        records,
    )])
}

impl Events {
    pub(super) fn of_sdk(&mut self, kind: &str, event: &Value, out: &mut Facts) {
        out.kind(kind.to_owned());
        let owned = |key| event[key].as_str().map(str::to_owned);
        event["id"]
            .as_str()
            .into_iter()
            .for_each(|id| out.push(Fact::Node(Key::of(id))));
        if let Some(id) = event["llm_response_id"].as_str().map(Key::of) {
            out.push(Fact::ModelCall(ModelCall {
                key: Some(id),
                ..ModelCall::new(id)
            }));
        }
        match kind {
            "Conversation" => out.about(About {
                cwd: owned("working_dir"),
                model: owned("model"),
                ..About::default()
            }),
            "TokenUsage" => out.push(Fact::ModelCall(usage(&event["usage"], out.seq))),
            "SystemPromptEvent" => out.push(Fact::Setup(Setup {
                system: Some(provider::text(&event["system_prompt"])),
                ..Setup::default()
            })),
            "MessageEvent" => {
                let voice = match event["source"].as_str() {
                    Some("user") => Voice::Prompt,
                    Some("agent") => Voice::Reply,
                    _ => Voice::Injected,
                };
                out.say(
                    voice,
                    Some(provider::text(&event["llm_message"]["content"])),
                );
            }
            "ActionEvent" => {
                out.say(Voice::Reasoning, owned("reasoning_content"));
                out.say(Voice::Reply, Some(provider::text(&event["thought"])));
                let text = |key| event[key].as_str().unwrap_or_default();
                let input = event["tool_call"]["arguments"]
                    .as_str()
                    .map_or_else(|| Json::of(&event["action"]), Json::from_text);
                self.call(
                    event,
                    tools::call(text("tool_call_id"), text("tool_name"), input),
                    out,
                );
            }
            "ObservationEvent" | "UserRejectObservation" | "AgentErrorEvent" => {
                self.observed(kind, event, out)
            }
            "ConversationErrorEvent" => out.push(Fact::ApiError(ApiError {
                message: owned("detail").unwrap_or_default(),
                status: None,
            })),
            "Condensation" => {
                let forgotten = elements(&event["forgotten_event_ids"])
                    .iter()
                    .filter_map(Value::as_str);
                out.push(Fact::Forget(forgotten.map(Key::of).collect()));
                out.say(Voice::Summary, owned("summary"));
            }
            _ => out.label.unknown = !["Event", "Request"].iter().any(|end| kind.ends_with(end)),
        }
    }

    fn observed(&mut self, kind: &str, event: &Value, out: &mut Facts) {
        let (seen, id) = (
            &event["observation"],
            event["tool_call_id"].as_str().unwrap_or_default(),
        );
        let (status, output) = match kind {
            "ObservationEvent" => {
                let text = string(seen, &["output"])
                    .map_or_else(|| provider::text(&seen["content"]), str::to_owned);
                (
                    ToolStatus::from_error_flag(seen["is_error"] == true || seen["error"] == true),
                    text,
                )
            }
            "UserRejectObservation" => (
                ToolStatus::Denied,
                provider::text(&event["rejection_reason"]),
            ),
            _ => (ToolStatus::Failed, provider::text(&event["error"])),
        };
        let call = self
            .open
            .take(&event["action_id"].to_string())
            .unwrap_or_default();
        push_result(&call, ToolResult::new(id, &output, status), seen, out);
        if call.name == "finish" {
            finish(Some(&output), out);
        }
    }
}

fn usage(counts: &Value, seq: u64) -> ModelCall {
    let count = |key| count(&counts[key]).unwrap_or(0);
    let key = counts["response_id"]
        .as_str()
        .filter(|id| !id.is_empty())
        .map(Key::of);
    ModelCall {
        key,
        model: counts["model"].as_str().map(str::to_owned),
        usage: Some(Usage::from_inclusive(
            count("prompt_tokens"),
            count("cache_read_tokens"),
            count("cache_write_tokens"),
            count("completion_tokens"),
        )),
        ..ModelCall::new(key.unwrap_or(Key::of(seq.to_le_bytes())))
    }
}
