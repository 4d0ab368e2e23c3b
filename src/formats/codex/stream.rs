//! The events of `codex exec --json`. They hold no prompt, no times and no model call boundaries.

use serde::{Deserialize, Serialize};

use super::item::Item;
use crate::formats::fields::{Fields, Sample};
use crate::formats::rpc::error_message;
use crate::formats::{Facts, Identity, Reader, tools};
use crate::model::{ApiError, Fact, Json, Key, PlanChange, Spend, ToolResult, ToolStatus, TurnEnd};

pub fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let events = || records.iter();
    let is_ours = |event: &Sample<'_>| match event.get("type").text().as_deref() {
        Some("thread.started") => event.has("thread_id"),
        Some("item.started" | "item.updated" | "item.completed") => event.has("item"),
        _ => false,
    };
    let thread = events().find_map(|event| started_thread(event));
    events().any(is_ours).then(|| Identity::of(thread))
}

/// Streams may have been appended to one file. Each starts by naming its thread.
pub fn owners() -> crate::formats::Owners {
    crate::formats::owners_by_openings(|record| started_thread(&Fields::of(record)))
}

fn started_thread(event: &Fields<'_>) -> Option<String> {
    (event.get("type").text()? == "thread.started").then(|| event.get("thread_id").string())?
}

#[derive(Default, Serialize, Deserialize)]
pub struct Stream {
    thread: Option<Key>,
    /// Each process numbers its items from zero.
    process: u64,
}

impl Reader for Stream {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let event: Fields<'_> = serde_json::from_str(record)?;
        let kind = event.get("type").string().unwrap_or_default();
        match kind.as_str() {
            "thread.started" => {
                self.thread = started_thread(&event).map(Key::of);
                self.process += 1;
            }
            "turn.started" => {}
            "item.started" | "item.updated" | "item.completed" => {
                self.item(
                    Item::new(event.get("item").fields()),
                    kind == "item.completed",
                    out,
                );
            }
            "turn.completed" => {
                if let Some(usage) = super::usage(event.get("usage")) {
                    // This is the thread's running total, so the thread is its key.
                    out.push(Fact::Spend(Spend {
                        key: self.thread,
                        usage,
                        ..Spend::default()
                    }));
                }
                out.push(Fact::TurnEnd(TurnEnd::Completed));
            }
            "turn.failed" => {
                let cause = error_message(event.get("error"));
                out.push(Fact::TurnEnd(TurnEnd::Failed(cause)));
            }
            "error" => out.push(Fact::ApiError(ApiError {
                message: error_message(event.get("message")),
                status: None,
            })),
            _ => out.label.unknown = true,
        }
        out.kind(kind);
        Ok(())
    }
}

impl Stream {
    fn item(&self, mut item: Item<'_>, finished: bool, out: &mut Facts) {
        if self.process > 1 {
            item.id = format!("{}.{}", item.id, self.process);
        }
        if item.name != "todo_list" {
            return item.report(finished, None, out);
        }
        // The list starts and is updated by a call each time, but is completed by the end of the turn.
        if !finished {
            let (id, steps) = (format!("{}@{}", item.id, out.seq), item.fields.get("items"));
            let input = Json::of(&serde_json::json!({ "plan": steps.json() }));
            out.push(Fact::ToolCall(tools::call(&id, "update_plan", input)));
            out.push(Fact::ToolResult(ToolResult::new(id, "", ToolStatus::Ok)));
            if let Some(steps) = tools::plan_items(steps) {
                out.push(Fact::Plan(PlanChange::Replace(steps)));
            }
        }
    }
}
