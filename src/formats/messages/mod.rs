//! Plain lists of messages in the OpenAI, Responses and Anthropic shapes: an array, lines, or a request body.

#[cfg(test)]
mod tests;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::dialogue::Dialogue;
use super::fields::{Fields, Sample};
use super::provider::{self, first, string};
use super::{Facts, Format, Identity, Items, Reader, Shape, Writing};
use crate::model::{Fact, Key, Message, ModelCall, Role, Setup, Time};

pub const FORMATS: &[Format] = &[Format {
    shape: Shape::LogOrDocument(lists),
    // A list that is saved again has grown or was rewritten, as a log is.
    numbered: true,
    ..Format::new::<Messages>("messages", "unknown", Writing::Whole, identify)
}];

/// The keys under which a body has its list.
const LISTS: &[&str] = &["messages", "input"];
/// The key under which a body's first message carries the rest of its fields.
const BODY: &str = "requestBody";

fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let fits = |record: &&Sample<'_>| is_message(record) || is_body(record);
    let count = records.iter().filter(fits).count();
    (2 * count > records.len()).then(Identity::default)
}

fn is_message(fields: &Fields<'_>) -> bool {
    const ROLES: &[&str] = &[
        "system",
        "developer",
        "user",
        "assistant",
        "tool",
        "function",
    ];
    match (fields.get("role").text(), fields.get("type").text()) {
        (Some(role), _) => {
            ROLES.contains(&&*role)
                && ["content", "tool_calls", "function_call"]
                    .iter()
                    .any(|key| fields.has(key))
        }
        (None, Some(kind)) if kind == "reasoning" => fields.has("summary"),
        (None, Some(kind)) => {
            (kind.ends_with("_call") || kind.ends_with("_call_output"))
                && fields.any(&["call_id", "id"]).is_present()
        }
        (None, None) => false,
    }
}

fn is_body(fields: &Fields<'_>) -> bool {
    let list = fields.any(LISTS).items();
    list.first().is_some_and(|item| is_message(&item.fields()))
}

/// Each body is a conversation. Bare messages are one.
fn lists(values: &[&str]) -> Result<Option<Vec<Items>>> {
    let bodies = values.iter().map(|value| Fields::of(value)).filter(is_body);
    let mut conversations = Vec::new();
    for (number, fields) in (1..).zip(bodies) {
        let list = LISTS.iter().find(|key| fields.has(key)).unwrap_or(&"");
        let mut body = fields.parsed_without(&[list]);
        // A run without an id is known by its first record, which those of one file often share.
        if number > 1 {
            body.insert("numberInFile".to_owned(), number.into());
        }
        let records = with_header(fields.get(list).values(), BODY, body.into());
        conversations.push(Items {
            records,
            ..Items::default()
        });
    }
    Ok((!conversations.is_empty()).then_some(conversations))
}

/// A list's items as records, of which the first also carries `header`, so that each seq is an item's number.
pub fn with_header(list: impl Iterator<Item = Value>, key: &str, header: Value) -> Vec<String> {
    let mut header = Some(header);
    let record = |mut item: Value| {
        if let (Some(header), Value::Object(first)) = (header.take(), &mut item) {
            first.insert(key.to_owned(), header);
        }
        item.to_string()
    };
    list.map(record).collect()
}

/// Reads one list. Formats that wrap such a list hand it their messages.
#[derive(Default, Serialize, Deserialize)]
pub struct Messages {
    dialogue: Dialogue,
    /// Anything but the system prompt has come.
    has_begun: bool,
    system: Vec<String>,
    /// The last message was a Responses item of the model's, which the next such item joins.
    is_replying: bool,
}

impl Reader for Messages {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let item: Value = serde_json::from_str(record)?;
        self.body(&item[BODY], out);
        self.item(&item, out);
        Ok(())
    }
}

impl Messages {
    fn body(&mut self, body: &Value, out: &mut Facts) {
        let model = body["model"].as_str().map(str::to_owned);
        out.model(model);
        if let Some(tools) = first(body, &["tools", "functions"]) {
            let tools = Some(provider::tools(tools));
            out.push(Fact::Setup(Setup {
                tools,
                ..Setup::default()
            }));
        }
        if let Some(system) = first(body, &["system", "instructions"]) {
            self.add_system(provider::text(system), out);
        }
    }

    fn add_system(&mut self, text: String, out: &mut Facts) {
        self.system.push(text);
        let system = Some(self.system.join("\n\n"));
        out.push(Fact::Setup(Setup {
            system,
            ..Setup::default()
        }));
    }

    /// One message, or one item of the Responses API.
    pub fn item(&mut self, item: &Value, out: &mut Facts) {
        let Some(kind) = string(item, &["role", "type"]) else {
            return out.unknown("record");
        };
        out.kind(kind.to_owned());
        out.time = string(item, &["timestamp", "created_at"])
            .and_then(Time::parse)
            .or(out.time);
        let message = provider::message(item);
        let is_reply = message.role == Role::Assistant;
        // Anthropic's whole response has a type too, but also says why it stopped.
        let is_item = is_reply && item.get("type").is_some() && item.get("stop_reason").is_none();
        if !(std::mem::replace(&mut self.is_replying, is_item) && is_item) && is_reply {
            open_call(item, out);
        }
        self.message(message, out);
    }

    fn message(&mut self, message: Message, out: &mut Facts) {
        if message.role == Role::System && !self.has_begun {
            return self.add_system(provider::text_of(&message.parts), out);
        }
        self.has_begun = true;
        self.system.clear();
        self.dialogue.message(message, None, out);
    }
}

/// Some programs keep the provider's whole response as the message.
fn open_call(reply: &Value, out: &mut Facts) {
    let response = provider::response(reply);
    out.model(response.model.clone());
    out.push(Fact::ModelCall(ModelCall {
        model: response.model,
        usage: response.usage,
        billing: response.billing,
        stop_reason: reply["stop_reason"].as_str().map(str::to_owned),
        ..ModelCall::new(Key::of(out.seq.to_le_bytes()))
    }));
}
