//! The events of a headless run. They mark no model calls, and give results as the user is shown them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::outcome;
use crate::formats::fields::{Fields, Raw, Sample};
use crate::formats::{Facts, Identity, Reader, tools};
use crate::model::{
    Action, ApiError, Fact, Key, PlanChange, Spend, Text, ToolResult, ToolStatus, TurnEnd, Usage,
    Voice,
};

pub fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let mut found = None;
    for event in records.iter() {
        match event.get("type").text().as_deref() {
            _ if !event.has("timestamp") => {}
            Some("init") if event.has("session_id") => {
                return Some(Identity::of(event.get("session_id").id()));
            }
            Some("tool_use" | "tool_result") if event.has("tool_id") => {
                found = Some(Identity::default())
            }
            _ => {}
        }
    }
    found
}

#[derive(Default, Serialize, Deserialize)]
pub struct Stream {
    running: BTreeMap<String, Running>,
}

#[derive(Default, Serialize, Deserialize)]
struct Running {
    is_command: bool,
    plan: Option<PlanChange>,
}

impl Reader for Stream {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let event: Fields<'_> = serde_json::from_str(record)?;
        let kind = event.get("type").string().unwrap_or_default();
        out.time = event.get("timestamp").time();
        out.kind(kind.clone());
        match kind.as_str() {
            "init" => out.model(event.get("model").string()),
            "message" => message(&event, out),
            "tool_use" => self.call(&event, out),
            "tool_result" => self.result(&event, out),
            "error" => out.label.summary = event.get("message").string(),
            "result" => finish(&event, out),
            _ => out.unknown(kind),
        }
        Ok(())
    }
}

impl Stream {
    fn call(&mut self, event: &Fields<'_>, out: &mut Facts) {
        let call = tools::call(
            event.get("tool_id").id().unwrap_or_default(),
            event.get("tool_name").string().unwrap_or_default(),
            event.get("parameters").json(),
        );
        let running = Running {
            is_command: matches!(call.action, Action::Shell { .. }),
            plan: tools::plan_change(&call),
        };
        self.running.insert(call.id.clone(), running);
        out.push(Fact::ToolCall(call));
    }

    fn result(&mut self, event: &Fields<'_>, out: &mut Facts) {
        let id = event.get("tool_id").id().unwrap_or_default();
        let running = self.running.remove(&id).unwrap_or_default();
        let error = event.get("error").fields().get("message").string();
        let output = error
            .or_else(|| event.get("output").string())
            .unwrap_or_default();
        let status = event
            .get("status")
            .text()
            .and_then(|status| outcome::status(&status, &output));
        // A command is a `success` whatever it exits with.
        let status = status.filter(|&status| status != ToolStatus::Ok || !running.is_command);
        out.push(Fact::ToolResult(ToolResult::new(
            id,
            output,
            status.unwrap_or_default(),
        )));
        if let Some(change) = running.plan.filter(|_| status == Some(ToolStatus::Ok)) {
            out.push(Fact::Plan(change));
        }
    }
}

fn message(event: &Fields<'_>, out: &mut Facts) {
    let text = event.get("content").string().unwrap_or_default();
    let voice = match event.get("role").text().as_deref() {
        Some("user") => Voice::Prompt,
        _ => Voice::Reply,
    };
    let text = if event.get("delta").is_true() {
        out.label.delta = Some("text".into());
        Text::fragment(voice, text, None)
    } else {
        Text::new(voice, text)
    };
    out.push(Fact::Text(text));
}

fn finish(event: &Fields<'_>, out: &mut Facts) {
    let stats = event.get("stats");
    let models = stats.fields().get("models").fields();
    let mut shares: Vec<_> = models
        .iter()
        .map(|(model, stats)| (Some(model), stats))
        .collect();
    if shares.is_empty() {
        shares.push((None, stats));
    }
    for (model, stats) in shares {
        if let Some(usage) = usage(stats) {
            let key = Key::of(event.get("timestamp").source()).and(usage.total().to_le_bytes());
            out.push(Fact::Spend(Spend {
                key: Some(key.and(model.unwrap_or_default())),
                model: model.map(str::to_owned),
                usage,
                ..Spend::default()
            }));
        }
    }
    let end = if event.get("status").text().as_deref() == Some("error") {
        let message = event
            .get("error")
            .fields()
            .get("message")
            .string()
            .unwrap_or_default();
        if message.contains("API Error") {
            out.push(Fact::ApiError(ApiError {
                message: message.clone(),
                status: None,
            }));
        }
        TurnEnd::Failed(message)
    } else {
        TurnEnd::Completed
    };
    out.push(Fact::TurnEnd(end));
}

/// Thoughts are in the total but not in `output_tokens`.
fn usage(stats: Raw<'_>) -> Option<Usage> {
    let stats = stats.fields();
    let count = |key| stats.get(key).count().unwrap_or(0);
    let input = stats.get("input_tokens").count()?;
    let output = count("total_tokens")
        .saturating_sub(input)
        .max(count("output_tokens"));
    Some(Usage::from_inclusive(input, count("cached"), 0, output))
}
