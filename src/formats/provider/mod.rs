//! The request and response bodies of model providers: Anthropic Messages, OpenAI Chat Completions and
//! OpenAI Responses. Their type names do not clash, so nothing here needs to be told which one it reads.

mod content;
mod response;
mod stream;
#[cfg(test)]
mod tests;

use serde_json::Value;

pub use content::{image, message, parts, text};
pub use response::{Response, response, spends_beside};
pub use stream::body;

use super::tools::full_name;
use crate::model::{Evidence, Json, Message, Part, Request, Role, ToolSpec};

/// What a request body sends to the model; `None` if it holds no conversation.
pub fn request(body: &Value) -> Option<Request> {
    let history = first(body, &["messages", "input"])?;
    let mut request = request_of(messages(history));
    if let Some(system) = first(body, &["system", "instructions"]) {
        let rest = request.system.map(|rest| format!("\n\n{rest}"));
        request.system = Some(text(system) + &rest.unwrap_or_default());
    }
    let added = elements(history).iter().filter(|item| adds_tools(item));
    let lists = first(body, &["tools", "functions"]).into_iter();
    let lists = lists.chain(added.map(|item| &item["tools"]));
    request.tools = Some(lists.flat_map(tools).collect());
    if let Some(id) = body["previous_response_id"].as_str() {
        let note = format!("the history up to response {id}, which the provider kept");
        request.missing.push(note);
    }
    Some(request)
}

/// A recorded request of these messages. Those of the system that lead become its system prompt.
pub fn request_of(mut messages: Vec<Message>) -> Request {
    let leading = messages.iter().take_while(|m| m.role == Role::System);
    let system: Vec<String> = leading.map(|m| text_of(&m.parts)).collect();
    messages.drain(..system.len());
    Request {
        system: (!system.is_empty()).then(|| system.join("\n\n")),
        tools: None,
        messages,
        evidence: Evidence::Exact,
        missing: Vec::new(),
    }
}

/// A list of messages or of Responses items, or a bare prompt. The items of one reply become one message.
pub fn messages(history: &Value) -> Vec<Message> {
    if history.is_string() {
        return vec![Message::new(Role::User, parts(history))];
    }
    let mut messages: Vec<Message> = Vec::new();
    for item in elements(history).iter().filter(|item| !adds_tools(item)) {
        let next = message(item);
        let same_reply = next.role == Role::Assistant && item.get("type").is_some();
        match messages.last_mut() {
            Some(last) if same_reply && last.role == Role::Assistant => {
                last.parts.extend(next.parts);
            }
            _ => messages.push(next),
        }
    }
    messages
}

fn adds_tools(item: &Value) -> bool {
    item["type"] == "additional_tools"
}

/// A list of tool definitions. A hosted tool is named by its type, and a namespace gives its members.
pub fn tools(list: &Value) -> Vec<ToolSpec> {
    let mut specs = Vec::new();
    for tool in elements(list) {
        if let Some(members) = first(
            tool,
            &["tools", "functionDeclarations", "function_declarations"],
        ) {
            specs.extend(tools(members).into_iter().map(|member| ToolSpec {
                name: full_name(tool["name"].as_str(), &member.name),
                ..member
            }));
            continue;
        }
        let tool = first(tool, &["function", "custom"]).unwrap_or(tool);
        if let Some(name) = string(tool, &["name", "type"]).or(tool.as_str()) {
            let schema = first(
                tool,
                &["input_schema", "parameters", "inputSchema", "format"],
            );
            specs.push(ToolSpec {
                name: name.to_owned(),
                description: tool["description"].as_str().map(str::to_owned),
                parameters: schema.map(Json::of),
            });
        }
    }
    specs
}

/// The text parts, joined.
pub fn text_of(parts: &[Part]) -> String {
    let texts = parts.iter().filter_map(|part| match part {
        Part::Text { text } => Some(text.as_str()),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}

/// The first of these fields that is there and not null.
pub fn first<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter()
        .find_map(|key| object.get(key).filter(|value| !value.is_null()))
}

/// Also one that a tool saved as `150.0` or `"150"`.
pub fn count(value: &Value) -> Option<u64> {
    let quoted = || value.as_str()?.parse().ok();
    let whole = || {
        value
            .as_f64()
            .filter(|number| *number >= 0.0)
            .map(|number| number as u64)
    };
    value.as_u64().or_else(quoted).or_else(whole)
}

/// An exit code, which may be negative, in any of the forms of a [`count`].
pub fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| count(value)?.try_into().ok())
}

/// The first of these fields that is a string.
pub fn string<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| object[key].as_str())
}

/// The elements of an array; none for anything else.
pub fn elements(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
