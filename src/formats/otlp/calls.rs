//! The model calls and tool calls of one scope. Tool calls are counted from their own spans; the
//! model's messages fill in what those spans leave out.

use serde::{Deserialize, Serialize};

use super::content;
use super::document::{self, Below};
use super::span::{Kind, Span, structured};
use crate::formats::history::{History, Reading, keep_last, outcome};
use crate::formats::provider::{self, first};
use crate::formats::{Facts, tools};
use crate::model::{
    ApiError, Evidence, Fact, Json, Key, ModelCall, Part, Request, Spend, Text, ToolResult,
    ToolStatus, Voice,
};

pub const TOOL_NAME: &[&str] = &["gen_ai.tool.name", "tool.name", "traceloop.entity.name"];
const TOOL_INPUT: &[&str] = &[
    "gen_ai.tool.call.arguments",
    "gcp.vertex.agent.tool_call_args",
    "tool_arguments",
    "traceloop.entity.input",
    "input.value",
];
const TOOL_OUTPUT: &[&str] = &[
    "gen_ai.tool.call.result",
    "gcp.vertex.agent.tool_response",
    "tool_response",
    "traceloop.entity.output",
    "output.value",
];
const MAX_RECENT: usize = 128;

#[derive(Default, Serialize, Deserialize)]
pub struct Conversation {
    history: History,
    /// The trace, start and key of the latest model call.
    latest: Option<(Key, u64, Key)>,
    /// The record of a model span whose messages the one within it lacks.
    wrapper: Option<String>,
    /// The id, name and input of calls that the model asked for and no span has shown yet.
    asked: Vec<(String, String, Json)>,
    /// Results whose spans did not hold the output.
    silent: Vec<ToolResult>,
    /// Call ids, and the span that has each.
    ids: Vec<(Key, Key)>,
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
        let key = Some(span.key());
        self.history.prompt(
            Text {
                id: key,
                key,
                ..Text::new(Voice::Prompt, task)
            },
            out,
        );
        true
    }

    /// Gives the call and its result, and returns their id.
    pub fn tool(&mut self, span: &Span, out: &mut Facts) -> String {
        let name = span
            .text(TOOL_NAME)
            .unwrap_or(span.name.trim_start_matches("execute_tool "));
        let given = span.text(&["gen_ai.tool.call.id", "tool.id", "tool_call.id"]);
        let place = self
            .asked
            .iter()
            .position(|(id, asked, _)| given.map_or(asked == name, |given| given == id));
        let (asked_id, asked_input) = place
            .map(|place| self.asked.remove(place))
            .map(|(id, _, input)| (id, input))
            .unzip();
        let id = self.unique(given.or(asked_id.as_deref()).unwrap_or_default(), span);
        let input = first(&span.attributes, TOOL_INPUT).map(|input| Json::of(&structured(input)));
        let mut call = tools::call(&id, name, input.or(asked_input).unwrap_or_default());
        call.key = Some(span.key());
        let action = span
            .text(&["agentdbg.tool.action"])
            .and_then(|json| serde_json::from_str(json).ok());
        call.action = action.unwrap_or(call.action);

        let output = first(&span.attributes, TOOL_OUTPUT).map(|output| {
            output
                .as_str()
                .map_or_else(|| output.to_string(), str::to_owned)
        });
        let shown = output
            .as_deref()
            .or(span.error.as_deref())
            .unwrap_or_default();
        let mut result = outcome::result(Some(&call), &id, shown, Some(span.error.is_some()));
        result.duration_ms = span.duration_ms();
        result.exit_code = span.attributes["process.exit.code"]
            .as_i64()
            .or(result.exit_code);
        let stated = &span.attributes["agentdbg.tool.status"];
        result.status = ToolStatus::deserialize(stated).unwrap_or(result.status);
        outcome::push_call(call, out);
        if stated != "unanswered" {
            if output.is_none() {
                self.silent.push(result.clone());
                keep_last(&mut self.silent, MAX_RECENT);
            }
            out.time = span.ended();
            out.push(Fact::ToolResult(result));
        }
        id
    }

    /// Scripted models and some providers use a call id again.
    fn unique(&mut self, id: &str, span: &Span) -> String {
        let key = Key::of(id);
        match self.ids.iter().find(|(taken, _)| *taken == key) {
            _ if id.is_empty() => span.id.clone(),
            Some((_, owner)) if *owner != span.key() => format!("{id}#{}", span.id),
            Some(_) => id.to_owned(),
            None => {
                self.ids.push((key, span.key()));
                keep_last(&mut self.ids, MAX_RECENT);
                id.to_owned()
            }
        }
    }

    /// Only the deepest spans with usage count: agents and stacked instrumentations repeat it.
    pub fn usage(
        &mut self,
        record: &str,
        span: &Span,
        below: &Below,
        prompted: bool,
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
            _ if is_call => self.model_call(span, prompted, out),
            // All that is known of this span's model calls, unless a later save brings their spans.
            Some(_) => self.open_call(span, out),
            None => {}
        }
    }

    fn model_call(&mut self, span: &Span, prompted: bool, out: &mut Facts) {
        let wrapper = self
            .wrapper
            .take()
            .and_then(|record| document::open(&record).ok()?);
        let wrapper = wrapper
            .map(|(outer, _)| outer)
            .filter(|outer| outer.trace == span.trace && outer.end >= span.start);
        let source = wrapper.as_ref().unwrap_or(span);
        let (mut request, parts) = (content::request(source), content::response(source));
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
            prompts: !prompted && (known || !self.has_called_in(&span.trace)),
            results: None,
        };
        // A later request has told all that a late one of its conversation holds.
        let is_news = !(late && known);
        if let Some(request) = request.as_mut() {
            if is_news {
                self.fill_outputs(request, out);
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
            self.open_call(span, out);
            if let Some(request) = request {
                out.push(Fact::Request {
                    call: span.key(),
                    request,
                });
            }
            if is_news {
                self.history.reply(span.key(), &parts, reading, out);
            }
        }
        if let Some(message) = span.error.clone() {
            let status = span
                .count(&["http.response.status_code", "error.type"])
                .and_then(|code| code.try_into().ok());
            out.push(Fact::ApiError(ApiError { message, status }));
        }
        self.note_asked(parts, out);
    }

    fn open_call(&mut self, span: &Span, out: &mut Facts) {
        self.counted.push(span.key());
        keep_last(&mut self.counted, MAX_RECENT);
        out.push(Fact::ModelCall(ModelCall {
            key: Some(span.key()),
            model: span.model(),
            usage: span.usage(),
            cost: span.cost(),
            stop_reason: content::stop_reason(span),
            duration_ms: span.duration_ms(),
            ..ModelCall::new(span.key())
        }));
    }

    fn note_asked(&mut self, parts: Vec<Part>, out: &mut Facts) {
        let mut said = provider::text_of(&parts);
        self.asked.clear();
        for part in parts {
            if let Part::ToolCall { id, name, input } = part {
                said.push_str(&format!(" → {name}"));
                self.asked.push((id, name, input));
            }
        }
        if let Some(summary) = out.label.summary.clone().filter(|_| !said.is_empty()) {
            out.summary(&format!("{summary}: {said}"));
        }
    }

    /// A result in the request completes its span's, or stands alone if its call had no span.
    fn fill_outputs(&mut self, request: &Request, out: &mut Facts) {
        for part in request.messages.iter().flat_map(|message| &message.parts) {
            let Part::ToolResult { id, output, .. } = part else {
                continue;
            };
            if let Some(place) = self.silent.iter().position(|result| result.id == *id) {
                let result = self.silent.remove(place);
                out.push(Fact::ToolResult(ToolResult {
                    output: output.clone(),
                    ..result
                }));
            } else if let Some(place) = self.asked.iter().position(|(asked, ..)| asked == id) {
                let (_, name, input) = self.asked.remove(place);
                let text = format!("{name}({}) returned: {output}", input.as_str());
                out.push(Fact::Text(Text::new(Voice::Injected, text)));
            }
        }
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
