//! Joins server-sent events into the body that the request would have had without streaming.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{elements, first};

type Object = Map<String, Value>;

/// A response's body, from its JSON or its events.
pub fn body(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| assemble(text))
}

/// As much of the body as the events give; a stream that broke off has no stop reason.
pub fn assemble(events: &str) -> Value {
    let mut body = Body::default();
    // The last line may be cut short, and data that is no object only frames the events.
    let data = events
        .split_inclusive('\n')
        .filter_map(|line| line.strip_prefix("data:"));
    for json in data.filter(|json| json.trim_start().starts_with('{')) {
        let event = match serde_json::from_str(json) {
            Ok(event) => event,
            Err(_) if !json.ends_with('\n') => break,
            Err(error) => {
                json!({ "type": "error", "error": format!("an event of the response is damaged: {error}") })
            }
        };
        match event["type"].as_str() {
            Some("error") => {
                let error = first(&event, &["error"]).unwrap_or(&event);
                body.fields.insert("error".into(), error.clone());
            }
            Some(kind) => body.typed_event(kind, &event),
            None => body.chat_chunk(&event),
        }
    }
    body.finish()
}

#[derive(Default)]
struct Body {
    fields: Object,
    usage: Object,
    /// The text fields of a Chat Completions reply.
    chat: Option<Object>,
    /// Content blocks, output items or tool calls, by their index.
    blocks: BTreeMap<u64, Object>,
}

impl Body {
    fn typed_event(&mut self, kind: &str, event: &Value) {
        if let Some(whole) = first(event, &["message", "response"]) {
            merge(&mut self.fields, whole);
            merge(&mut self.usage, &whole["usage"]);
        } else if kind == "message_delta" {
            merge(&mut self.fields, &event["delta"]);
            merge(&mut self.usage, &event["usage"]);
        } else if let Some(block) = first(event, &["content_block", "item"]) {
            let index = index(event).unwrap_or(self.blocks.len() as u64);
            // A finished item stands in for its deltas.
            if kind != "response.output_item.added" || event.get("output_index").is_some() {
                self.blocks
                    .insert(index, block.as_object().cloned().unwrap_or_default());
            }
        } else if let Some(block) = index(event).and_then(|index| self.blocks.get_mut(&index)) {
            let delta = &event["delta"];
            match kind {
                "content_block_delta" => {
                    append(block, "text", &delta["text"]);
                    append(block, "thinking", &delta["thinking"]);
                    append(block, "signature", &delta["signature"]);
                    append(block, "arguments", &delta["partial_json"]);
                }
                "response.output_text.delta" => append(block, "content", delta),
                "response.reasoning_summary_text.delta" => append(block, "summary", delta),
                "response.function_call_arguments.delta" => append(block, "arguments", delta),
                "response.custom_tool_call_input.delta" => append(block, "input", delta),
                _ => {}
            }
        }
    }

    fn chat_chunk(&mut self, chunk: &Value) {
        merge(&mut self.fields, chunk);
        merge(&mut self.usage, &chunk["usage"]);
        let reply = self.chat.get_or_insert_default();
        let choices = elements(&chunk["choices"]).iter();
        for choice in choices.filter(|choice| index(choice).unwrap_or(0) == 0) {
            if let Some(reason) = first(choice, &["finish_reason"]) {
                self.fields.insert("stop_reason".into(), reason.clone());
            }
            let delta = &choice["delta"];
            for key in ["content", "reasoning_content", "reasoning", "refusal"] {
                append(reply, key, &delta[key]);
            }
            keep_signed_reasoning(reply, delta);
            for piece in elements(&delta["tool_calls"]) {
                // Some servers number no calls, or all alike: a piece with a new id then starts the next one.
                let open = self.blocks.len() as u64;
                let at = index(piece).unwrap_or(open.saturating_sub(1));
                let known_id = self.blocks.get(&at).and_then(|call| call.get("id"));
                let is_named = piece["function"]["name"]
                    .as_str()
                    .is_some_and(|name| !name.is_empty());
                let has_id = piece["id"].as_str().is_some_and(|id| !id.is_empty());
                let is_next = match (known_id, index(piece)) {
                    (_, None) => !piece["id"].is_null(),
                    (known, _) => is_named && has_id && known.is_some_and(|id| *id != piece["id"]),
                };
                let call = self
                    .blocks
                    .entry(if is_next { open } else { at })
                    .or_default();
                for (key, value) in [("id", &piece["id"]), ("name", &piece["function"]["name"])] {
                    if value.as_str().is_some_and(|text| !text.is_empty()) {
                        call.insert(key.into(), value.clone());
                    }
                }
                append(call, "arguments", &piece["function"]["arguments"]);
                if let Some(signed) = first(piece, &["extra_content"]) {
                    call.insert("extra_content".into(), signed.clone());
                }
            }
        }
    }

    fn finish(mut self) -> Value {
        let mut blocks: Vec<Value> = self.blocks.into_values().map(Value::Object).collect();
        if let Some(mut reply) = self.chat {
            reply.insert("role".into(), "assistant".into());
            reply.insert("tool_calls".into(), blocks.into());
            self.fields
                .insert("choices".into(), json!([{ "message": reply }]));
        } else {
            if let Some(Value::Array(output)) = self.fields.remove("output")
                && !output.is_empty()
            {
                blocks = output;
            }
            self.fields.insert("content".into(), blocks.into());
        }
        self.fields.insert("usage".into(), self.usage.into());
        self.fields.into()
    }
}

/// What a Chat Completions server wants sent back, even if it is empty.
fn keep_signed_reasoning(reply: &mut Object, delta: &Value) {
    for key in ["reasoning_content", "extra_content"] {
        if let Some(value) = first(delta, &[key]) {
            reply.entry(key).or_insert_with(|| value.clone());
        }
    }
    for piece in elements(&delta["reasoning_details"]) {
        let Value::Array(details) = reply.entry("reasoning_details").or_insert(json!([])) else {
            continue;
        };
        let goes_on = |last: &&mut Value| {
            last["type"] == piece["type"] && index(last) == index(piece) && piece["data"].is_null()
        };
        match details
            .last_mut()
            .filter(goes_on)
            .and_then(Value::as_object_mut)
        {
            Some(last) => ["text", "summary", "signature"]
                .into_iter()
                .for_each(|key| append(last, key, &piece[key])),
            None => details.push(piece.clone()),
        }
    }
}

fn index(event: &Value) -> Option<u64> {
    first(event, &["index", "output_index"])?.as_u64()
}

fn merge(into: &mut Object, newer: &Value) {
    let fields = newer.as_object().into_iter().flatten();
    let given = fields.filter(|(_, value)| !value.is_null());
    into.extend(given.map(|(key, value)| (key.clone(), value.clone())));
}

fn append(object: &mut Object, key: &str, delta: &Value) {
    let Some(piece) = delta.as_str().filter(|piece| !piece.is_empty()) else {
        return;
    };
    match object.get_mut(key) {
        Some(Value::String(text)) => text.push_str(piece),
        _ => drop(object.insert(key.into(), piece.into())),
    }
}
