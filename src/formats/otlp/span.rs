//! One span, whichever way its producer spells ids, numbers and enums.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use serde_json::{Map, Value};

use crate::formats::provider::{count, elements, first, string};
use crate::model::{Key, Scope, Time, Usage};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Model,
    Tool,
    Agent,
    /// A chain, a retriever, an embedding: part of the application, but not of a conversation.
    Step,
    /// HTTP, databases and the like.
    Other,
}

pub struct Span {
    pub trace: String,
    pub id: String,
    pub parent: Option<String>,
    pub name: String,
    /// In nanoseconds; 0 if not recorded.
    pub start: u64,
    pub end: u64,
    /// An object. It includes the resource's.
    pub attributes: Value,
    /// Each event's name and attributes; log records count as events.
    pub events: Vec<(String, Value)>,
    pub error: Option<String>,
}

const INPUT_TOKENS: &[&str] = &[
    "gen_ai.usage.input_tokens",
    "gen_ai.usage.prompt_tokens",
    "llm.token_count.prompt",
];
const OUTPUT_TOKENS: &[&str] = &[
    "gen_ai.usage.output_tokens",
    "gen_ai.usage.completion_tokens",
    "llm.token_count.completion",
];
const CACHE_READ_TOKENS: &[&str] = &[
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "gen_ai.usage.input_tokens.cached",
    "llm.token_count.prompt_details.cache_read",
];
const CACHE_WRITE_TOKENS: &[&str] = &[
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
    "gen_ai.usage.cache_write.input_tokens",
    "llm.token_count.prompt_details.cache_write",
];

impl Span {
    pub fn new(span: &Value, resource: &Value, logs: &[Value]) -> Self {
        let mut all = attributes(resource);
        all.extend(attributes(span));
        let nanos = |keys| first(span, keys).and_then(count).unwrap_or(0);
        let (trace, id) = context(span);
        let events: Vec<_> = elements(&span["events"])
            .iter()
            .chain(logs)
            .map(event)
            .collect();
        let mut read = Self {
            trace,
            id,
            parent: string(span, &["parentSpanId", "parent_span_id"])
                .map(hex_id)
                .filter(|id| id.contains(|digit| digit != '0')),
            name: span["name"].as_str().unwrap_or_default().to_owned(),
            start: nanos(&["startTimeUnixNano", "start_time_unix_nano"]),
            end: nanos(&["endTimeUnixNano", "end_time_unix_nano"]),
            error: error(&span["status"], all.get("error.type"), &events),
            attributes: all.into(),
            events,
        };
        super::dialect::translate(&mut read);
        read
    }

    /// Unique across runs.
    pub fn key(&self) -> Key {
        Key::of(&self.trace).and(&self.id)
    }

    pub fn parent_key(&self) -> Option<Key> {
        self.parent.as_ref().map(|id| Key::of(&self.trace).and(id))
    }

    pub fn text(&self, keys: &[&str]) -> Option<&str> {
        string(&self.attributes, keys).filter(|text| !text.is_empty())
    }

    pub fn owned(&self, keys: &[&str]) -> Option<String> {
        self.text(keys).map(str::to_owned)
    }

    pub fn count(&self, keys: &[&str]) -> Option<u64> {
        first(&self.attributes, keys).and_then(count)
    }

    pub fn session(&self) -> Option<&str> {
        self.text(&["gen_ai.conversation.id", "session.id"])
    }

    pub fn service(&self) -> Option<&str> {
        self.text(&["service.name"])
            .filter(|name| !name.starts_with("unknown_service"))
    }

    /// Our own export says whose each span is.
    pub fn stated_scope(&self) -> Option<Scope> {
        Scope::parse(self.text(&["agentdbg.scope"])?)
    }

    pub fn model(&self) -> Option<String> {
        self.owned(&[
            "gen_ai.response.model",
            "llm.model_name",
            "gen_ai.request.model",
        ])
    }

    pub fn kind(&self) -> Kind {
        let named = self.text(&[
            "gen_ai.operation.name",
            "openinference.span.kind",
            "traceloop.span.kind",
        ]);
        match named.map(str::to_ascii_lowercase).as_deref() {
            Some("chat" | "generate_content" | "text_completion" | "llm") => Kind::Model,
            Some("execute_tool" | "tool") => Kind::Tool,
            Some("invoke_agent" | "agent") => Kind::Agent,
            _ if self.is_embedding() => Kind::Step,
            Some("create_agent" | "invoke_workflow" | "chain") => Kind::Step,
            _ if self.usage().is_some() => Kind::Model,
            Some(_) => Kind::Step,
            None if self.model().is_some() => Kind::Model,
            None => Kind::Other,
        }
    }

    pub fn is_prompt(&self) -> bool {
        self.attributes["gen_ai.operation.name"] == "user_prompt"
    }

    pub fn is_embedding(&self) -> bool {
        let keys = [
            "gen_ai.operation.name",
            "openinference.span.kind",
            "llm.request.type",
        ];
        self.text(&keys)
            .is_some_and(|name| name.to_ascii_lowercase().starts_with("embedding"))
    }

    pub fn usage(&self) -> Option<Usage> {
        let (input, output) = (self.count(INPUT_TOKENS), self.count(OUTPUT_TOKENS));
        input.or(output)?;
        let (input, output) = (input.unwrap_or(0), output.unwrap_or(0));
        let cache_read = self.count(CACHE_READ_TOKENS).unwrap_or(0);
        let cache_write = self.count(CACHE_WRITE_TOKENS).unwrap_or(0);
        // The input should include the cached parts, but cannot if it is smaller than they are.
        Some(if input < cache_read.saturating_add(cache_write) {
            Usage {
                input,
                cache_read,
                cache_write,
                output,
            }
        } else {
            Usage::from_inclusive(input, cache_read, cache_write, output)
        })
    }

    pub fn cost(&self) -> Option<f64> {
        first(&self.attributes, &["gen_ai.usage.cost", "llm.cost.total"])?.as_f64()
    }

    pub fn started(&self) -> Option<Time> {
        time(self.start)
    }

    pub fn ended(&self) -> Option<Time> {
        time(self.end).or(self.started())
    }

    pub fn duration_ms(&self) -> Option<u64> {
        if self.attributes.get("agentdbg.seq").is_some() {
            return self.count(&["agentdbg.duration_ms"]);
        }
        self.started()?;
        Some(self.end.checked_sub(self.start)? / 1_000_000)
    }
}

fn time(nanos: u64) -> Option<Time> {
    let millis = i64::try_from(nanos / 1_000_000).ok()?;
    // Where there was no clock, spans are counted up from 0 to keep their order.
    Time::from_millis(millis).filter(|_| millis > 86_400_000)
}

/// The trace id and span id of a span or a log record.
pub fn context(item: &Value) -> (String, String) {
    let id = |keys| string(item, keys).map(hex_id).unwrap_or_default();
    (id(&["traceId", "trace_id"]), id(&["spanId", "span_id"]))
}

/// Generic protobuf printers write ids in base64.
fn hex_id(id: &str) -> String {
    let decoded = STANDARD.decode(id).or_else(|_| URL_SAFE.decode(id)).ok();
    let bytes = decoded.filter(|bytes| id.ends_with('=') && matches!(bytes.len(), 8 | 16));
    bytes.map_or_else(|| id.to_ascii_lowercase(), hex::encode)
}

fn error(status: &Value, kind: Option<&Value>, events: &[(String, Value)]) -> Option<String> {
    let code = &status["code"];
    let failed = count(code) == Some(2)
        || code
            .as_str()
            .is_some_and(|name| name.to_ascii_uppercase().ends_with("ERROR"));
    let kind = kind.and_then(Value::as_str).filter(|kind| !kind.is_empty());
    let exception = events
        .iter()
        .find_map(|(_, fields)| string(fields, &["exception.message", "exception.type"]));
    let message = status["message"]
        .as_str()
        .filter(|message| !message.is_empty());
    (failed || kind.is_some()).then(|| message.or(exception).or(kind).unwrap_or("error").to_owned())
}

fn event(event: &Value) -> (String, Value) {
    let mut fields = attributes(event);
    let body = fields
        .get("gen_ai.event.content")
        .cloned()
        .unwrap_or_else(|| plain(&event["body"]));
    if let Value::Object(body) = structured(&body) {
        fields.extend(body);
    }
    let fields = Value::from(fields);
    let name =
        string(event, &["name", "eventName", "event_name"]).or(fields["event.name"].as_str());
    (name.unwrap_or_default().to_owned(), fields)
}

fn attributes(holder: &Value) -> Map<String, Value> {
    match &holder["attributes"] {
        Value::Object(plain) => plain.clone(),
        list => pairs(list),
    }
}

fn pairs(list: &Value) -> Map<String, Value> {
    let pair = |pair: &Value| Some((pair["key"].as_str()?.to_owned(), plain(&pair["value"])));
    elements(list).iter().filter_map(pair).collect()
}

/// An `AnyValue` as ordinary JSON.
fn plain(any: &Value) -> Value {
    let Some((kind, value)) = any.as_object().and_then(|typed| typed.iter().next()) else {
        return any.clone();
    };
    match kind.as_str() {
        "arrayValue" | "array_value" => elements(&value["values"]).iter().map(plain).collect(),
        "kvlistValue" | "kvlist_value" => pairs(&value["values"]).into(),
        "intValue" | "int_value" => structured_or(value, Value::is_number),
        _ => value.clone(),
    }
}

/// Structured content is usually JSON inside a string.
pub fn structured(value: &Value) -> Value {
    structured_or(value, |parsed| parsed.is_array() || parsed.is_object())
}

fn structured_or(value: &Value, wanted: fn(&Value) -> bool) -> Value {
    let parsed = value
        .as_str()
        .and_then(|text| serde_json::from_str(text).ok());
    parsed.filter(wanted).unwrap_or_else(|| value.clone())
}
