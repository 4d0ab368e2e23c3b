//! Texts, calls and results. They are streamed, and then repeated by snapshots and by each run's input.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::formats::fields::{Fields, Raw};
use crate::formats::{Facts, provider, tools};
use crate::model::{Fact, Json, Key, Part, PlanChange, Scope, Text, ToolResult, ToolStatus, Voice};

#[derive(Default, Serialize, Deserialize)]
pub struct Messages {
    /// What has been told, so that a repeat of it is not.
    told: BTreeSet<Key>,
    /// In the order in which they were last extended.
    texts: Vec<OpenText>,
    calls: BTreeMap<String, OpenCall>,
    /// The call that chunks are extending. No event marks its end.
    chunked: Option<String>,
    /// What the calls that have no result yet would do to the plan.
    plans: BTreeMap<String, PlanChange>,
}

#[derive(Serialize, Deserialize)]
struct OpenText {
    id: Option<String>,
    /// Agents use an id again in a later run, so a text is known by where it began.
    key: Key,
    voice: Voice,
    text: String,
}

#[derive(Serialize, Deserialize)]
struct OpenCall {
    name: String,
    arguments: String,
    scope: Scope,
}

fn key(kind: &str, id: &str) -> Key {
    Key::of(kind).and(id)
}

impl Messages {
    pub fn begin_run(&mut self) {
        for open in self.texts.drain(..) {
            self.told.insert(key("words", &open.text));
        }
    }

    /// The start of a text, or more of it. Without an id, it is the one last extended.
    pub fn stream_text(&mut self, voice: Voice, event: &Fields<'_>, out: &mut Facts) {
        let id = event.get("messageId").id();
        let is_reasoning = voice == Voice::Reasoning;
        let is_this = |open: &OpenText| {
            (open.voice == Voice::Reasoning) == is_reasoning && (id.is_none() || open.id == id)
        };
        let mut open = match self.texts.iter().rposition(is_this) {
            Some(at) => self.texts.remove(at),
            None => {
                self.told.extend(id.as_deref().map(|id| key("message", id)));
                let role = event.get("role").text().filter(|_| !is_reasoning);
                OpenText {
                    id,
                    key: Key::of(out.seq.to_le_bytes()),
                    voice: role.and_then(|role| voice_of(&role)).unwrap_or(voice),
                    text: String::new(),
                }
            }
        };
        if let Some(delta) = event.get("delta").string() {
            open.text.push_str(&delta);
            out.label.delta = Some(if is_reasoning { "reasoning" } else { "text" }.into());
            out.push(Fact::Text(Text::fragment(
                open.voice,
                delta,
                Some(open.key),
            )));
        }
        self.texts.push(open);
    }

    pub fn end_text(&mut self, event: &Fields<'_>) {
        let id = event.get("messageId").id();
        if let Some(at) = self.texts.iter().rposition(|open| open.id == id) {
            self.told.insert(key("words", &self.texts.remove(at).text));
        }
    }

    /// The start of a call, or more of its arguments.
    pub fn stream_call(&mut self, event: &Fields<'_>, is_chunk: bool, out: &mut Facts) {
        let Some(id) = event
            .get("toolCallId")
            .id()
            .or_else(|| self.chunked.clone())
        else {
            return;
        };
        if is_chunk && self.chunked.as_ref() != Some(&id) {
            self.end_chunks(out);
            self.chunked = Some(id.clone());
        }
        if let Some(name) = event.get("toolCallName").string()
            && !self.calls.contains_key(&id)
        {
            self.call(&id, &name, Json::default(), out);
            let open = OpenCall {
                name,
                arguments: String::new(),
                scope: out.scope.clone(),
            };
            self.calls.insert(id.clone(), open);
        }
        if let Some(delta) = event.get("delta").text() {
            out.label.delta = Some("arguments".into());
            if let Some(open) = self.calls.get_mut(&id) {
                open.arguments.push_str(&delta);
            }
        }
    }

    pub fn end_chunks(&mut self, out: &mut Facts) {
        if let Some(id) = self.chunked.take() {
            self.end_call(&id, out);
        }
    }

    pub fn end_call(&mut self, id: &str, out: &mut Facts) {
        if let Some(open) = self.calls.remove(id) {
            let scope = std::mem::replace(&mut out.scope, open.scope);
            self.call(id, &open.name, arguments(&open.arguments), out);
            out.scope = scope;
        }
    }

    fn call(&mut self, id: &str, name: &str, input: Json, out: &mut Facts) {
        let call = tools::call(id, name, input);
        self.told.insert(key("call", id));
        self.plans
            .extend(tools::plan_change(&call).map(|change| (id.to_owned(), change)));
        out.push(Fact::ToolCall(call));
    }

    /// A result event, or a message in the tool's role.
    pub fn result(&mut self, message: &Fields<'_>, out: &mut Facts) {
        let id = message.get("toolCallId").id().unwrap_or_default();
        self.end_call(&id, out);
        self.told.insert(key("result", &id));
        let plan = self.plans.remove(&id);
        let content = content(Voice::Injected, message.get("content"));
        // The protocol reports a failure in `error`, which not every agent fills in.
        let mut result = ToolResult::new(id, content.text, ToolStatus::Ok);
        result.status_inferred = true;
        result.images = content.images;
        match message
            .get("error")
            .string()
            .filter(|error| !error.is_empty())
        {
            Some(error) => {
                (result.status, result.status_inferred) = (ToolStatus::Failed, false);
                if result.output.is_empty() {
                    result.output = error;
                }
            }
            None => infer_status(&mut result),
        }
        let plan = plan.filter(|_| !result.status.is_failure());
        out.push(Fact::ToolResult(result));
        if let Some(change) = plan {
            out.push(Fact::Plan(change));
        }
    }

    /// Tells what is new in a list of whole messages.
    pub fn history(&mut self, messages: Raw<'_>, out: &mut Facts) {
        for message in messages.items().into_iter().map(Raw::fields) {
            let role = message.get("role").text().unwrap_or_default();
            let answered = message.get("toolCallId").id();
            if answered.is_some_and(|id| !self.told.contains(&key("result", &id))) {
                self.result(&message, out);
            } else if let Some(voice) = voice_of(&role) {
                self.whole_text(voice, &message, out);
            }
            for call in message
                .get("toolCalls")
                .items()
                .into_iter()
                .map(Raw::fields)
            {
                let id = call.get("id").id().unwrap_or_default();
                if !self.told.contains(&key("call", &id)) {
                    let function = call.get("function").fields();
                    let name = function.get("name").text().unwrap_or_default();
                    let given = function.get("arguments");
                    let input = given
                        .text()
                        .map_or_else(|| given.json(), |text| arguments(&text));
                    self.call(&id, &name, input, out);
                }
            }
        }
    }

    fn whole_text(&mut self, voice: Voice, message: &Fields<'_>, out: &mut Facts) {
        let id = message.get("id").id();
        let id = key(
            "message",
            id.as_deref().unwrap_or(message.get("content").source()),
        );
        if !self.told.insert(id) {
            return;
        }
        let text = content(voice, message.get("content"));
        // Some frameworks give a streamed message another id when they store it.
        let was_streamed = voice != Voice::Prompt
            && (self.told.contains(&key("words", &text.text))
                || self.texts.iter().any(|open| open.text == text.text));
        let is_empty = text.text.is_empty() && text.images.is_empty();
        if !was_streamed && !is_empty {
            out.push(Fact::Text(Text {
                id: Some(id),
                ..text
            }));
        }
    }
}

fn voice_of(role: &str) -> Option<Voice> {
    match role {
        "user" => Some(Voice::Prompt),
        "assistant" => Some(Voice::Reply),
        "reasoning" => Some(Voice::Reasoning),
        "system" | "developer" => Some(Voice::System),
        _ => None,
    }
}

fn arguments(text: &str) -> Json {
    Json::from_text(if text.trim().is_empty() { "{}" } else { text })
}

fn content(voice: Voice, content: Raw<'_>) -> Text {
    let parts = provider::parts(&content.json().to_value());
    let mut text = Text::new(voice, provider::text_of(&parts));
    for part in parts {
        match part {
            Part::Image(image) => text.images.push(image),
            Part::Other { value } => text.text.push_str(value.as_str()),
            _ => {}
        }
    }
    text
}

/// The protocol has no failure flag, but a result that is a JSON object often has one of its own.
fn infer_status(result: &mut ToolResult) {
    let fields = Fields::of(&result.output);
    result.exit_code = fields.any(&["exitCode", "exit_code"]).integer();
    let failed = (result.exit_code.map(|code| code != 0))
        .or_else(|| fields.any(&["isError", "is_error"]).flag())
        .or_else(|| fields.any(&["ok", "success"]).flag().map(|ok| !ok));
    if let Some(failed) = failed {
        result.status = ToolStatus::from_error_flag(failed);
        result.status_inferred = true;
    }
}
