//! The prompts and model calls of one scope.

use serde::{Deserialize, Serialize};

use super::document::{self, Below};
use super::span::{Kind, Span};
use super::tool_calls::ToolCalls;
use super::{Frame, content};
use crate::formats::history::{History, Reading, keep_last};
use crate::formats::{Facts, Recent, provider};
use crate::model::{
    ApiError, Evidence, Fact, Key, ModelCall, Part, Request, Spend, Text, Usage, Voice,
};

/// Shorter ids are a gateway's or a mock's counter, and recur in other runs.
const UNIQUE_ID_LENGTH: usize = 20;
const MAX_RECENT: usize = 128;

#[derive(Default, Serialize, Deserialize)]
pub struct Conversation {
    history: History,
    /// The trace, start and key of the latest model call.
    latest: Option<(Key, u64, Key)>,
    /// The record of a model span whose messages the one within it lacks.
    wrapper: Option<String>,
    pub tools: ToolCalls,
    /// The latest model spans by the id of their response.
    responses: Recent<Key, Answered>,
    /// Spans that were counted as model calls.
    counted: Vec<Key>,
}

impl Conversation {
    pub fn has_called_in(&self, trace: &str) -> bool {
        self.latest
            .is_some_and(|(latest, ..)| latest == Key::of(trace))
    }

    /// Gives the prompt of the turn that this span is, if it holds one.
    pub fn prompt(&mut self, span: &Span, out: &mut Facts) -> bool {
        let Some(task) = content::task(span) else {
            // Our own export gives every prompt a turn, so a turn without one has none.
            return span.text(&["agentdbg.turn.end"]).is_some();
        };
        self.say(task, span, out);
        true
    }

    pub fn say(&mut self, prompt: String, span: &Span, out: &mut Facts) {
        let key = Some(span.key());
        let text = Text {
            id: key,
            key,
            ..Text::new(Voice::Prompt, prompt)
        };
        self.history.prompt(text, out);
    }

    /// Only the deepest spans with usage count: agents and stacked instrumentations repeat it.
    pub fn usage(
        &mut self,
        record: &str,
        span: &Span,
        below: &Below,
        frame: &Frame,
        out: &mut Facts,
    ) {
        let (key, usage) = (span.key(), span.usage());
        let is_model = span.kind() == Kind::Model;
        if below.usage || (is_model && below.model) {
            if self.counted.contains(&key) {
                out.push(Fact::Retract { call: key });
            }
            if is_model && !below.content && content::has_messages(span) {
                self.wrapper = Some(record.to_owned());
            }
        }
        let is_call = is_model && !below.model && !below.usage;
        let is_spend =
            below.model || span.is_embedding() || span.attributes["agentdbg.spend"] == true;
        match usage.filter(|_| !below.usage) {
            Some(usage) if is_spend => out.push(Fact::Spend(Spend {
                key: Some(key),
                model: span.model(),
                usage,
                cost: span.cost(),
                ..Spend::default()
            })),
            _ if is_call => self.model_call(span, frame, out),
            // All that is known of this span's model calls, unless a later save brings their spans.
            Some(_) => self.open_call(key, span, out),
            None => {}
        }
    }

    fn model_call(&mut self, span: &Span, frame: &Frame, out: &mut Facts) {
        let wrapper = self
            .wrapper
            .take()
            .and_then(|record| document::open(&record).ok()?);
        let wrapper = wrapper
            .map(|(outer, _)| outer)
            .filter(|outer| outer.trace == span.trace && outer.end >= span.start);
        let source = wrapper.as_ref().unwrap_or(span);
        let (mut request, parts) = (content::request(source), content::response(source));
        let twin = self.twin(span, request.is_some() || !parts.is_empty());
        let call = twin.map_or(span.key(), |twin| twin.call);
        if twin.is_some_and(|twin| twin.has_messages) {
            return self.open_call(call, span, out);
        }
        let known = request
            .as_ref()
            .is_some_and(|request| self.history.knows(request));
        let late = self
            .latest
            .is_some_and(|(_, start, key)| span.start < start || key == span.key());
        let reading = Reading {
            continues: span.attributes["agentdbg.input.incremental"] == true
                || request.as_ref().is_some_and(starts_with_result),
            // Within one trace, a conversation begun afresh is the application's doing.
            prompts: !frame.prompted
                && (known || twin.is_some() || !self.has_called_in(&span.trace)),
            results: None,
        };
        // A later request has told all that a late one of its conversation holds.
        let is_news = !(late && known);
        if let Some(request) = request.as_mut() {
            if is_news {
                self.tools.results_in(request, out);
                self.history.request(request, reading, out);
            }
            if reading.continues {
                request.evidence = Evidence::Correlated;
                request
                    .missing
                    .push("the messages that earlier calls were sent".into());
            }
        }
        if !late {
            self.latest = Some((Key::of(&span.trace), span.start, span.key()));
        }
        out.time = span.ended();
        if span.error.is_none() || span.usage().is_some() || !parts.is_empty() {
            self.open_call(call, span, out);
            if let Some(request) = request {
                out.push(Fact::Request { call, request });
            }
            if is_news {
                self.history.reply(call, &parts, reading, out);
            }
        }
        if let Some(message) = span.error.clone() {
            let status = span
                .count(&["http.response.status_code", "error.type"])
                .and_then(|code| code.try_into().ok());
            out.push(Fact::ApiError(ApiError { message, status }));
        }
        summarise(&parts, out);
        if is_news {
            self.tools.asked(parts, span, frame.has_tools, out);
        }
    }

    fn open_call(&mut self, call: Key, span: &Span, out: &mut Facts) {
        self.counted.push(span.key());
        keep_last(&mut self.counted, MAX_RECENT);
        out.push(Fact::ModelCall(ModelCall {
            key: Some(response_key(span)),
            model: span.model(),
            usage: span.usage(),
            cost: span.cost(),
            stop_reason: content::stop_reason(span),
            duration_ms: span.duration_ms(),
            ..ModelCall::new(call)
        }));
    }

    /// Two instrumentations may each write a span for one response. Gives what is known of the other.
    fn twin(&mut self, span: &Span, has_messages: bool) -> Option<Answered> {
        let id = Key::of(span.text(&["gen_ai.response.id"])?);
        let own = Answered {
            call: span.key(),
            name: Key::of(&span.name),
            during: (span.start, span.end),
            has_messages,
        };
        // A scripted model may give all its responses one id.
        let is_twin = |other: &Answered| {
            let overlaps = other.during.0 < span.end && span.start < other.during.1;
            other.call != own.call && (overlaps || other.name != own.name)
        };
        let twin = self.responses.take(&id).filter(is_twin);
        self.responses.put(id, twin.unwrap_or(own));
        twin
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Answered {
    call: Key,
    name: Key,
    during: (u64, u64),
    has_messages: bool,
}

/// The same for the spans of one response, even in two traces.
fn response_key(span: &Span) -> Key {
    let id = span
        .text(&["gen_ai.response.id"])
        .filter(|id| id.len() >= UNIQUE_ID_LENGTH);
    let tokens = span.usage().map_or(0, Usage::total);
    id.map_or(span.key(), |id| Key::of(id).and(tokens.to_le_bytes()))
}

fn summarise(parts: &[Part], out: &mut Facts) {
    let mut said = provider::text_of(parts);
    for part in parts {
        if let Part::ToolCall { name, .. } = part {
            said.push_str(&format!(" → {name}"));
        }
    }
    if let Some(summary) = out.label.summary.clone().filter(|_| !said.is_empty()) {
        out.summary(&format!("{summary}: {said}"));
    }
}

/// No conversation starts with a result, so such a span holds only the newest messages.
fn starts_with_result(request: &Request) -> bool {
    let opening = request
        .messages
        .first()
        .and_then(|message| message.parts.first());
    matches!(opening, Some(Part::ToolResult { .. }))
}
