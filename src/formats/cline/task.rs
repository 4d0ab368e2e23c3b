//! A task's folder: the model's messages in one file, and their usage among the editor's in another.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::formats::provider::elements;
use crate::formats::{Folder, FolderLayout, Identity, Offer};

const HISTORY: &str = "api_conversation_history.json";
const SHOWN: &str = "ui_messages.json";
pub const REQUEST: &str = "api_req_started";

pub const LAYOUT: FolderLayout = FolderLayout {
    fits: |folder| [HISTORY, SHOWN].iter().all(|name| folder.has(name)),
    offers,
};

fn offers(folder: Folder<'_>) -> Result<Vec<Offer<'_>>> {
    let read = move |name| -> Result<Value> {
        serde_json::from_str(&folder.item(name)?)
            .with_context(|| format!("{}{name} is no JSON", folder.path()))
    };
    let records = move || Ok(records(elements(&read(HISTORY)?), elements(&read(SHOWN)?)));
    Ok(vec![Offer::items(
        Identity::default(),
        Some(folder.version()),
        records,
    )])
}

/// Each reply is followed by its usage.
pub fn records(history: &[Value], shown: &[Value]) -> Vec<String> {
    let requests = shown
        .iter()
        .filter(|message| message["say"] == REQUEST)
        .filter_map(|message| {
            let mut metrics: serde_json::Map<String, Value> =
                serde_json::from_str(message["text"].as_str()?).ok()?;
            // It repeats the message before.
            metrics.shift_remove("request");
            metrics
                .contains_key("tokensIn")
                .then_some((message, metrics))
        });
    let mut usages = (0..).zip(requests).map(|(number, (message, metrics))| {
        // The index is that of the last message before the prompt or result that was sent.
        let before = message["conversationHistoryIndex"].as_i64().unwrap_or(2 * number - 1);
        let reply = before.saturating_add(2);
        (reply, json!({"say": REQUEST, "ts": message["ts"], "reply": reply, "modelInfo": message["modelInfo"], "metrics": metrics}))
    }).peekable();
    let mut records = Vec::new();
    for (index, message) in (0..).zip(history) {
        records.push(message.to_string());
        while let Some((_, usage)) = usages.next_if(|(reply, _)| *reply <= index) {
            records.push(usage.to_string());
        }
    }
    let unanswered = usages.peek().is_some();
    records.extend(usages.map(|(_, usage)| usage.to_string()));
    // The last reply may be only among the editor's messages.
    let latest = shown
        .iter()
        .rev()
        .take_while(|message| unanswered && message["say"] != REQUEST);
    records.extend(
        latest
            .filter(|message| message["say"] == "completion_result")
            .map(Value::to_string),
    );
    records
}
