//! The messages in a span, under any of the conventions that have carried them.

use serde_json::{Map, Value, json};

use super::span::{Span, structured};
use crate::formats::provider::{self, elements, first, string};
use crate::model::{Message, Part, Request, Role, ToolSpec};

/// Flattened keys are never nested deeper than this.
const MAX_DEPTH: usize = 12;

/// What the model was sent, if the span holds it.
pub fn request(span: &Span) -> Option<Request> {
    let adk = || adk_request(&field(span, "gcp.vertex.agent.llm_request")?);
    let verbatim = || {
        provider::request(&field(span, "input.value")?)
            .filter(|request| !request.messages.is_empty())
    };
    let mut request = inputs(span)
        .map(provider::request_of)
        .or_else(adk)
        .or_else(verbatim)?;
    if let Some(system) = field(span, "gen_ai.system_instructions") {
        request.system = Some(provider::text(&system));
    }
    request.tools = tools(span).or(request.tools);
    Some(request)
}

/// What the model answered; empty if the span does not say.
pub fn response(span: &Span) -> Vec<Part> {
    let current = || Some(field(span, "gen_ai.output.messages")?.get(0)?.clone());
    let flattened = |prefix| {
        flattened(span, prefix)
            .first()
            .map(|item| unwrapped(item, "assistant"))
    };
    let choice = || {
        let (_, choice) = span
            .events
            .iter()
            .find(|(name, _)| name == "gen_ai.choice")?;
        Some(with_role(
            &structured(first(choice, &["message"])?),
            "assistant",
        ))
    };
    let adk = || {
        field(span, "gcp.vertex.agent.llm_response")?
            .get("content")
            .cloned()
    };
    let whole = || Some(field(span, "gen_ai.completion")?.get(0)?.clone());
    let reply = current()
        .or_else(|| flattened("llm.output_messages."))
        .or_else(|| flattened("gen_ai.completion."))
        .or_else(choice)
        .or_else(adk)
        .or_else(whole);
    match reply {
        Some(reply) => provider::message(&with_role(&reply, "assistant")).parts,
        None => field(span, "output.value")
            .map(|body| provider::response(&body).parts)
            .unwrap_or_default(),
    }
}

pub fn has_messages(span: &Span) -> bool {
    request(span).is_some() || !response(span).is_empty()
}

/// What an agent or a chain was asked, where that is plain.
pub fn task(span: &Span) -> Option<String> {
    let asked = inputs(span).and_then(|messages| {
        messages
            .into_iter()
            .rfind(|message| message.role == Role::User)
    });
    let asked = asked.map(|message| provider::text_of(&message.parts));
    asked.filter(|words| !words.is_empty()).or_else(|| {
        words(
            &field(span, "input.value")?,
            &["task", "input", "query", "question", "prompt"],
        )
    })
}

/// What an agent or a chain answered, where that is plain.
pub fn answer(span: &Span) -> Option<String> {
    let reply = Some(provider::text_of(&response(span))).filter(|text| !text.is_empty());
    reply.or_else(|| {
        words(
            &field(span, "output.value")?,
            &["answer", "output", "result", "response"],
        )
    })
}

pub fn stop_reason(span: &Span) -> Option<String> {
    let reasons = field(span, "gen_ai.response.finish_reasons");
    let listed = reasons
        .as_ref()
        .and_then(|reasons| reasons[0].as_str().or(reasons.as_str()));
    listed
        .or(span.text(&["llm.finish_reason", "gen_ai.completion.0.finish_reason"]))
        .map(str::to_owned)
}

fn words(value: &Value, keys: &[&str]) -> Option<String> {
    value
        .as_str()
        .or_else(|| string(value, keys))
        .filter(|text| !text.is_empty())
        .map(str::to_owned)
}

/// An attribute of the span or, failing that, of one of its events.
fn field(span: &Span, key: &str) -> Option<Value> {
    let holders =
        std::iter::once(&span.attributes).chain(span.events.iter().map(|(_, fields)| fields));
    holders
        .filter_map(|holder| first(holder, &[key]))
        .map(structured)
        .next()
}

fn inputs(span: &Span) -> Option<Vec<Message>> {
    let current = || field(span, "gen_ai.input.messages").filter(Value::is_array);
    let list = |items: Vec<Value>| (!items.is_empty()).then(|| Value::from(items));
    let flattened = |prefix| {
        list(
            flattened(span, prefix)
                .iter()
                .map(|item| unwrapped(item, "user"))
                .collect(),
        )
    };
    let events = || {
        let message = |(name, fields): &(String, Value)| {
            let role = name.strip_prefix("gen_ai.")?.strip_suffix(".message")?;
            Some(with_role(fields, role))
        };
        list(span.events.iter().filter_map(message).collect())
    };
    let messages = current()
        .or_else(|| flattened("llm.input_messages."))
        .or_else(|| flattened("gen_ai.prompt."))
        .or_else(events)
        .or_else(|| field(span, "gen_ai.prompt"))?;
    Some(provider::messages(&messages)).filter(|messages| !messages.is_empty())
}

fn tools(span: &Span) -> Option<Vec<ToolSpec>> {
    let listed = field(span, "gen_ai.tool.definitions").unwrap_or_else(|| {
        let schemas = flattened(span, "llm.tools.").into_iter().map(|tool| structured(&tool["tool"]["json_schema"]));
        let functions = flattened(span, "llm.request.functions.").into_iter().map(|function| {
            json!({"name": function["name"], "description": function["description"], "parameters": structured(&function["parameters"])})
        });
        schemas.chain(functions).collect()
    });
    Some(provider::tools(&listed)).filter(|tools| !tools.is_empty())
}

fn with_role(message: &Value, role: &str) -> Value {
    let mut message = message.as_object().cloned().unwrap_or_default();
    message.entry("role").or_insert(role.into());
    // Some producers put a list of blocks into the string.
    for key in ["content", "tool_calls"] {
        if let Some(value) = message.get_mut(key)
            && let blocks = structured(value)
            && (blocks[0]["type"].is_string() || blocks[0]["text"].is_string())
        {
            *value = blocks;
        }
    }
    message.into()
}

/// A flattened message in the shape of Chat Completions.
fn unwrapped(item: &Value, role: &str) -> Value {
    let inner = |item: &Value, key| item.get(key).unwrap_or(item).clone();
    let Value::Object(mut message) = with_role(&inner(item, "message"), role) else {
        return Value::Null;
    };
    if let Some(contents) = message.remove("contents") {
        let block = |block: &Value| match &block["message_content"] {
            image if image["type"] == "image" => {
                json!({"type": "image", "url": image["image"]["image"]["url"]})
            }
            block => block.clone(),
        };
        message.insert(
            "content".into(),
            elements(&contents).iter().map(block).collect(),
        );
    }
    if let Some(calls) = message.get_mut("tool_calls") {
        *calls = elements(calls)
            .iter()
            .map(|call| inner(call, "tool_call"))
            .collect();
    }
    message.into()
}

/// The list that was spread over the keys with this prefix.
fn flattened(span: &Span, prefix: &str) -> Vec<Value> {
    let mut tree = Map::new();
    for (key, value) in span.attributes.as_object().into_iter().flatten() {
        if let Some(path) = key
            .strip_prefix(prefix)
            .filter(|path| path.starts_with(|c: char| c.is_ascii_digit()))
        {
            insert(
                &mut tree,
                &path.splitn(MAX_DEPTH, '.').collect::<Vec<_>>(),
                value,
            );
        }
    }
    match with_lists(tree.into()) {
        Value::Array(items) => items,
        _ => Vec::new(),
    }
}

fn insert(tree: &mut Map<String, Value>, path: &[&str], value: &Value) {
    match path {
        [] => {}
        [last] => drop(tree.insert((*last).to_owned(), value.clone())),
        [next, rest @ ..] => {
            if let Value::Object(branch) = tree.entry(*next).or_insert_with(|| Map::new().into()) {
                insert(branch, rest, value);
            }
        }
    }
}

/// Objects whose keys are all numbers become arrays, in the order of those numbers.
fn with_lists(value: Value) -> Value {
    let Value::Object(object) = value else {
        return value;
    };
    let is_list = !object.is_empty() && object.keys().all(|key| key.parse::<u64>().is_ok());
    let mut entries: Vec<_> = object
        .into_iter()
        .map(|(key, value)| (key, with_lists(value)))
        .collect();
    if !is_list {
        return Map::from_iter(entries).into();
    }
    entries.sort_by_key(|(key, _)| key.parse::<u64>().ok());
    entries.into_iter().map(|(_, value)| value).collect()
}

fn adk_request(body: &Value) -> Option<Request> {
    let contents = body["contents"].as_array()?;
    let mut request = provider::request_of(contents.iter().map(provider::message).collect());
    request.system = body["config"]["system_instruction"]
        .as_str()
        .map(str::to_owned);
    request.tools = body["config"].get("tools").map(provider::tools);
    Some(request)
}
