//! The tool calls of one scope: from their own spans, and from the model's messages where those leave
//! something out, or where only the model's client is instrumented.

use serde::{Deserialize, Serialize};

use super::span::{Span, structured};
use crate::formats::history::{keep_last, outcome};
use crate::formats::provider::first;
use crate::formats::{Facts, Recent, tools};
use crate::model::{
    Action, Fact, Json, Key, Part, Request, Scope, ToolCall, ToolResult, ToolStatus,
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
pub struct ToolCalls {
    /// Calls of the latest response that no span has shown yet.
    asked: Vec<Asked>,
    /// Results whose spans did not hold the output.
    silent: Vec<ToolResult>,
    /// Call ids, and the span that has each, if one has.
    owners: Recent<Key, Option<Key>>,
    has_spans: bool,
}

#[derive(Serialize, Deserialize)]
struct Asked {
    /// As the messages have it. It may be empty, or used before.
    id: String,
    call: ToolCall,
    is_given: bool,
}

impl ToolCalls {
    /// Gives the call of a span and its result, and returns their id.
    pub fn span(&mut self, span: &Span, endings: &mut Endings, out: &mut Facts) -> String {
        self.has_spans = true;
        let name = span.text(TOOL_NAME);
        let name = name.unwrap_or(span.name.trim_start_matches("execute_tool "));
        let stated = span.text(&["gen_ai.tool.call.id", "tool.id", "tool_call.id"]);
        let by_id = self.asked.iter().position(|it| Some(&*it.id) == stated);
        let by_name = |it: &Asked| it.call.name == name && (stated.is_none() || it.id.is_empty());
        let place = by_id.or_else(|| self.asked.iter().position(by_name));
        let asked = place.map(|place| self.asked.remove(place));
        let id = match &asked {
            Some(asked) if asked.is_given => self.claim(&asked.call.id, span),
            _ => self.claim(
                stated
                    .or(asked.as_ref().map(|it| &*it.id))
                    .unwrap_or_default(),
                span,
            ),
        };
        let input = first(&span.attributes, TOOL_INPUT).map(|input| Json::of(&structured(input)));
        let input = input.or(asked.map(|it| it.call.input));
        let mut call = tools::call(&id, name, input.unwrap_or_default());
        call.key = Some(span.key());
        let action = span.text(&["agentdbg.tool.action"]);
        let action = action.and_then(|json| serde_json::from_str(json).ok());
        call.action = action.unwrap_or(call.action);

        let output = first(&span.attributes, TOOL_OUTPUT)
            .map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
        let shown = output.as_deref().or(span.error.as_deref());
        let is_error = Some(span.error.is_some());
        let mut result = outcome::result(Some(&call), &id, shown.unwrap_or_default(), is_error);
        result.duration_ms = span.duration_ms();
        result.exit_code = span.attributes["process.exit.code"]
            .as_i64()
            .or(result.exit_code);
        if result.exit_code.is_some_and(|code| code != 0) && !result.status.is_failure() {
            (result.status, result.status_inferred) = (ToolStatus::Failed, true);
        }
        let stated = &span.attributes["agentdbg.tool.status"];
        result.status = ToolStatus::deserialize(stated).unwrap_or(result.status);
        outcome::push_call(call, out);
        if stated != "unanswered" {
            if output.is_none() {
                self.silent.push(result.clone());
                keep_last(&mut self.silent, MAX_RECENT);
            }
            out.time = span.ended();
            endings.give(span, result, out);
        }
        id
    }

    /// The id under which a span's call goes. Scripted models and some providers use one again.
    fn claim(&mut self, id: &str, span: &Span) -> String {
        match self.owners.get(&Key::of(id)) {
            _ if id.is_empty() => span.id.clone(),
            Some(Some(owner)) if *owner != span.key() => format!("{id}#{}", span.id),
            _ => {
                self.owners.put(Key::of(id), Some(span.key()));
                id.to_owned()
            }
        }
    }

    /// Notes the calls in a response, and gives at once those that no span is expected for. A model span
    /// with a parent may be a framework's, so there a call that changes nothing waits for its span or result.
    pub fn asked(&mut self, parts: Vec<Part>, span: &Span, expects_spans: bool, out: &mut Facts) {
        self.asked.clear();
        for (index, part) in parts.into_iter().enumerate() {
            let Part::ToolCall { id, name, input } = part else {
                continue;
            };
            let is_free = !id.is_empty() && self.owners.get(&Key::of(&id)).is_none();
            let own = if is_free {
                id.clone()
            } else {
                format!("{id}#{}.{index}", span.id)
            };
            let mut asked = Asked {
                call: ToolCall {
                    key: Some(span.key().and(&own)),
                    ..tools::call(own, name, input)
                },
                id,
                is_given: false,
            };
            let acts = matches!(
                asked.call.action,
                Action::Shell { .. } | Action::Edit { .. }
            );
            if !expects_spans && !self.has_spans && (acts || span.parent.is_none()) {
                self.give(&mut asked, out);
            }
            self.asked.push(asked);
        }
    }

    fn give(&mut self, asked: &mut Asked, out: &mut Facts) {
        if !std::mem::replace(&mut asked.is_given, true) {
            self.owners.put(Key::of(&asked.call.id), None);
            outcome::push_call(asked.call.clone(), out);
        }
    }

    /// A result in a request completes its span's, or shows that a call without a span was run.
    pub fn results_in(&mut self, request: &Request, out: &mut Facts) {
        let parts = Vec::from_iter(request.messages.iter().flat_map(|it| &it.parts));
        let last_call = parts
            .iter()
            .rposition(|it| matches!(it, Part::ToolCall { .. }));
        for (at, part) in parts.into_iter().enumerate() {
            let Part::ToolResult {
                id,
                output,
                is_error,
            } = part
            else {
                continue;
            };
            let is_its = |asked: &Asked| asked.id == *id && Some(at) > last_call;
            if let Some(place) = self.silent.iter().position(|result| result.id == *id) {
                let (output, result) = (output.clone(), self.silent.remove(place));
                out.push(Fact::ToolResult(ToolResult { output, ..result }));
            } else if let Some(place) = self.asked.iter().position(is_its) {
                let mut asked = self.asked.remove(place);
                self.give(&mut asked, out);
                let result = outcome::result(Some(&asked.call), &asked.call.id, output, *is_error);
                out.push(Fact::ToolResult(result));
            }
        }
    }
}

/// Joins the calls whose spans leave their outcome open with the spans within them that tell it.
#[derive(Default, Serialize, Deserialize)]
pub struct Endings {
    open: Recent<Key, (Scope, ToolResult)>,
    /// By the span of a call that is still to come.
    early: Recent<Key, (ToolStatus, Option<String>)>,
}

impl Endings {
    fn give(&mut self, span: &Span, mut result: ToolResult, out: &mut Facts) {
        if let Some((status, error)) = self.early.take(&span.key()) {
            settle(&mut result, status, error);
        } else if result.status == ToolStatus::Unknown && span.name == "claude_code.tool" {
            let files = Vec::new();
            let kept = ToolResult {
                files,
                ..result.clone()
            };
            self.open.put(span.key(), (out.scope.clone(), kept));
        }
        out.push(Fact::ToolResult(result));
    }

    /// Leaves `out` in the scope of the call.
    pub fn tell(&mut self, inner: &Span, status: ToolStatus, out: &mut Facts) {
        let Some(call) = inner.parent_key() else {
            return;
        };
        let Some((scope, mut result)) = self.open.take(&call) else {
            return self.early.put(call, (status, inner.error.clone()));
        };
        settle(&mut result, status, inner.error.clone());
        (out.scope, out.time) = (scope, inner.ended());
        out.push(Fact::ToolResult(result));
    }
}

fn settle(result: &mut ToolResult, status: ToolStatus, error: Option<String>) {
    result.status = status;
    if result.output.is_empty() {
        result.output = error.unwrap_or_default();
    }
}
