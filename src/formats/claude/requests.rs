//! Rebuilds requests from `api-request` rows.
//!
//! A request is the first `keep` messages of the request `base`, and then its `tail`. Each message is named
//! by a hash, and is found in an `api-request-blob` row or made from the conversation's rows.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::attachment::text;
use crate::formats::fields::{Fields, Raw};
use crate::formats::{RequestLog, provider};
use crate::model::{Evidence, Key, Message, Request, Seq, Setup};

#[derive(Default)]
pub struct Requests {
    /// The conversation's messages since the last request, as recorded. Files without requests never hash them.
    unsent: Vec<Unsent>,
    messages: FxHashMap<Key, Message>,
    shapes: FxHashMap<Key, (Setup, Evidence)>,
    requests: FxHashMap<Key, Outline>,
    /// The request of each model call.
    calls: FxHashMap<Key, Key>,
}

/// The rows that make one message: a response's blocks, or all that answers it.
struct Unsent {
    seq: Seq,
    response: Option<Key>,
    contents: Vec<String>,
}

struct Outline {
    shape: Option<Key>,
    base: Option<Key>,
    keep: usize,
    tail: Vec<Key>,
}

fn key(field: Raw<'_>) -> Option<Key> {
    field.text().map(|text| Key::of(text.as_ref()))
}

impl RequestLog for Requests {
    fn add(&mut self, seq: Seq, record: &str) {
        let row = Fields::of(record);
        match row.get("type").text().unwrap_or_default().as_ref() {
            "user" => self.add_row(seq, None, &row.get("message").fields()),
            "assistant" => {
                let message = row.get("message").fields();
                let call = key(message.get("id")).or(key(row.get("uuid")));
                if let Some((call, request)) = call.zip(key(row.get("requestRef"))) {
                    self.calls.insert(call, request);
                }
                self.add_row(seq, call, &message);
            }
            "api-request-blob" => {
                let blob = key(row.get("hash")).zip(row.get("message").parse::<Value>());
                if let Some((name, value)) = blob {
                    self.remember(name, seq, &value, hashes(&value).contains(&name));
                }
            }
            "api-request-shape" => {
                let shape = row.get("shape");
                if let Some(name) = key(row.get("shapeHash")) {
                    let exact = shape.parse().map(hash) == Some(name);
                    self.shapes.insert(name, (setup(shape), evidence(exact)));
                }
            }
            "api-request" => self.add_request(&row),
            _ => {}
        }
    }

    fn request(&self, call: Key) -> Option<Request> {
        let outline = self.requests.get(self.calls.get(&call)?)?;
        let mut missing = Vec::new();
        let (names, whole) = self.names(outline);
        if !whole {
            missing.push("the messages kept from an earlier request".to_owned());
        }
        let mut messages = Vec::new();
        for (number, name) in (1..).zip(&names) {
            match self.messages.get(name) {
                Some(message) => messages.push(message.clone()),
                None => missing.push(format!(
                    "message {number}, of which only a hash was recorded"
                )),
            }
        }
        let shape = outline.shape.and_then(|name| self.shapes.get(&name));
        if shape.is_none() {
            missing.push("the system prompt and tools".to_owned());
        }
        let (setup, of_shape) = shape
            .cloned()
            .unwrap_or((Setup::default(), Evidence::Correlated));
        let of_messages = messages.iter().filter_map(|message| message.evidence);
        let evidence = of_messages.fold(of_shape.max(evidence(missing.is_empty())), Ord::max);
        if evidence == Evidence::Exact {
            messages
                .iter_mut()
                .for_each(|message| message.evidence = None);
        }
        Some(Request {
            system: setup.system,
            tools: setup.tools,
            messages,
            evidence,
            missing,
        })
    }
}

impl Requests {
    fn add_row(&mut self, seq: Seq, response: Option<Key>, message: &Fields<'_>) {
        let content = message.get("content").source().to_owned();
        // A response's later blocks may follow the results of its first calls.
        let reach = if response.is_some() { 2 } else { 1 };
        let mut latest = self.unsent.iter_mut().rev().take(reach);
        match latest.find(|unsent| unsent.response == response) {
            Some(unsent) => unsent.contents.push(content),
            None => self.unsent.push(Unsent {
                seq,
                response,
                contents: vec![content],
            }),
        }
    }

    fn add_request(&mut self, row: &Fields<'_>) {
        let tail: Vec<Key> = row
            .get("tail")
            .items()
            .into_iter()
            .filter_map(key)
            .collect();
        let mut latest: Vec<(Seq, Value)> = Vec::new();
        for unsent in std::mem::take(&mut self.unsent) {
            let value = unsent.message();
            for name in hashes(&value) {
                self.remember(name, unsent.seq, &value, true);
            }
            latest.push((unsent.seq, value));
        }
        // The harness may alter a message on its way out. Its row then stands in for it, by position.
        for (&name, (seq, value)) in tail.iter().rev().zip(latest.iter().rev()) {
            let sent_as_it_is = || hashes(value).iter().any(|own| tail.contains(own));
            if !self.messages.contains_key(&name) && !sent_as_it_is() {
                self.remember(name, *seq, value, false);
            }
        }
        let outline = Outline {
            shape: key(row.get("shapeHash")),
            base: key(row.get("base")),
            keep: row.get("keep").parse().unwrap_or(0),
            tail,
        };
        self.requests
            .extend(key(row.get("id")).map(|id| (id, outline)));
    }

    fn remember(&mut self, name: Key, seq: Seq, value: &Value, exact: bool) {
        let known = self.messages.get(&name);
        if known.is_none_or(|known| exact && known.evidence != Some(Evidence::Exact)) {
            let message = Message {
                seq: Some(seq),
                evidence: Some(evidence(exact)),
                ..provider::message(value)
            };
            self.messages.insert(name, message);
        }
    }

    /// A request's messages by name, and whether they are all there.
    fn names(&self, outline: &Outline) -> (Vec<Key>, bool) {
        let mut backwards = Vec::new();
        let mut wanted = usize::MAX;
        let chain = std::iter::successors(Some(outline), |later| self.requests.get(&later.base?));
        // The bound stops a chain that leads back to itself.
        for outline in chain.take(self.requests.len()) {
            let from_tail = wanted.saturating_sub(outline.keep);
            backwards.extend(outline.tail.iter().take(from_tail).rev());
            wanted = wanted.min(outline.keep);
            if wanted == 0 {
                break;
            }
        }
        backwards.reverse();
        (backwards, wanted == 0)
    }
}

impl Unsent {
    fn message(&self) -> Value {
        let mut blocks = Vec::new();
        for content in &self.contents {
            match serde_json::from_str(content) {
                Ok(Value::Array(more)) => blocks.extend(more),
                Ok(Value::String(text)) => blocks.push(json!({"type": "text", "text": text})),
                _ => {}
            }
        }
        let role = self.response.map_or("user", |_| "assistant");
        json!({"role": role, "content": blocks})
    }
}

pub fn setup(shape: Raw<'_>) -> Setup {
    let shape = shape.fields();
    let (system, tools) = (shape.get("system"), shape.get("tools").parse());
    Setup {
        system: system.is_present().then(|| text(system)),
        tools: tools.as_ref().map(provider::tools),
        inactive_tools: None,
    }
}

fn evidence(hash_matches: bool) -> Evidence {
    if hash_matches {
        Evidence::Exact
    } else {
        Evidence::Correlated
    }
}

/// The names that a message may go by: content that is one text is sent as a block or as a string.
fn hashes(message: &Value) -> Vec<Key> {
    let other_form = match &message["content"] {
        Value::String(text) => Some(json!([{"type": "text", "text": text}])),
        Value::Array(blocks) if blocks.len() == 1 => {
            blocks.iter().find_map(|b| b.get("text")).cloned()
        }
        _ => None,
    };
    let mut names = vec![hash(message.clone())];
    if let (Some(content), Value::Object(mut other)) = (other_form, message.clone()) {
        other.insert("content".to_owned(), content);
        names.push(hash(other.into()));
    }
    names
}

/// SHA-256 of compact JSON with sorted keys and no cache markers.
fn hash(mut value: Value) -> Key {
    if let Some(Value::Array(blocks)) = value.get_mut("content") {
        for block in blocks.iter_mut().filter_map(Value::as_object_mut) {
            block.remove("cache_control");
        }
    }
    value.sort_all_objects();
    Key::of(hex::encode(Sha256::digest(value.to_string())))
}
