//! OpenTelemetry spans in the GenAI and OpenInference conventions. A record is a span.
//!
//! Spans come mostly in the order of their starts, but any span may come late, and a later save of the file
//! may give one again with more below it. Every fact therefore has an id that comes from its span.

mod calls;
mod content;
mod dialect;
mod document;
mod order;
mod span;
#[cfg(test)]
mod tests;
mod tool_calls;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::calls::Conversation;
use self::document::Below;
use self::span::{Kind, Span};
use self::tool_calls::Endings;
use super::{Facts, Format, Reader, Shape, Writing};
use crate::model::{About, Category, Fact, Key, Scope, Subagent, Text, Time, TurnEnd, Voice};

pub const FORMATS: &[Format] = &[Format {
    shape: Shape::Sorted(order::conversations),
    ..Format::new::<Otlp>("otlp", "unknown", Writing::Whole, document::identify)
}];

const MAX_FRAMES: usize = 256;

#[derive(Default, Serialize, Deserialize)]
struct Otlp {
    /// The spans that end last, which later ones may lie within.
    frames: Vec<(Key, u64, Frame)>,
    turns: Vec<Turn>,
    conversations: BTreeMap<Scope, Conversation>,
    /// The trace and start of the latest span of the application.
    latest: Option<(Key, u64)>,
    endings: Endings,
    named: bool,
    model: Option<String>,
}

/// What a span hands down to those within it.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Frame {
    scope: Scope,
    /// An enclosing span is this scope's turn.
    in_turn: bool,
    /// That span gave the prompt.
    prompted: bool,
    /// An enclosing span has spans of tool calls within it.
    has_tools: bool,
    /// The name of the nearest agent.
    agent: Option<String>,
}

/// The end of a turn, held back until the last span within it.
#[derive(Serialize, Deserialize)]
struct Turn {
    after: String,
    scope: Scope,
    time: Option<Time>,
    answer: Option<Text>,
    end: TurnEnd,
}

impl Reader for Otlp {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let Some((span, below)) = document::open(record)? else {
            out.unknown("record");
            return Ok(());
        };
        let kind = span.kind();
        let parent = self
            .frames
            .iter()
            .rfind(|(key, ..)| Some(*key) == span.parent_key());
        let mut frame = parent.map(|(.., frame)| frame.clone()).unwrap_or_default();
        if let Some(scope) = span.stated_scope().filter(|scope| *scope != frame.scope) {
            frame = Frame {
                scope,
                ..Frame::default()
            };
        }
        out.scope = frame.scope.clone();
        out.time = span.started();
        label(&span, kind, out);
        if kind != Kind::Other {
            self.about(&span, kind, out);
            self.application_span(record, &span, &below, &mut frame, out);
        }
        let own_scope = out.scope.clone();
        if let Some(status) = dialect::outcome_of_parent(&span) {
            self.endings.tell(&span, status, out);
        }
        while let Some(place) = self.turns.iter().rposition(|turn| turn.after == span.id) {
            self.turns.remove(place).close(out);
        }
        (out.scope, out.time) = (own_scope, span.started());
        self.frames.push((span.key(), span.end, frame));
        if self.frames.len() > MAX_FRAMES {
            self.frames.sort_by_key(|&(_, end, _)| end);
            self.frames.remove(0);
        }
        Ok(())
    }
}

impl Otlp {
    fn application_span(
        &mut self,
        record: &str,
        span: &Span,
        below: &Below,
        frame: &mut Frame,
        out: &mut Facts,
    ) {
        let (kind, trace) = (span.kind(), Key::of(&span.trace));
        let late = self.latest.is_some_and(|(_, start)| span.start < start);
        if !late {
            self.latest = Some((trace, span.start));
        }
        let is_stated = span.stated_scope().is_some();
        if kind == Kind::Agent && (is_stated || ((below.model || below.tool) && !late)) {
            self.agent(span, frame, out);
        }
        let is_turn = kind == Kind::Agent || (kind == Kind::Step && (below.model || below.tool));
        let conversation = self.conversations.entry(out.scope.clone()).or_default();
        let starts_turn = is_turn && !std::mem::replace(&mut frame.in_turn, true);
        // Late, the model calls within it have given the prompt already.
        if starts_turn && !(late && below.content) {
            frame.prompted = conversation.prompt(span, out);
        }
        if let Some(words) = span.owned(&[dialect::PROMPT]) {
            conversation.say(words, span, out);
        }
        frame.has_tools |= below.tool;
        if kind == Kind::Tool {
            let call = conversation.tools.span(span, &mut self.endings, out);
            if below.model && !is_stated {
                *frame = Frame {
                    scope: Scope::agent(&span.id),
                    ..Frame::default()
                };
                let name = span.owned(tool_calls::TOOL_NAME);
                out.push(Fact::Subagent(Subagent {
                    id: span.id.clone(),
                    call: Some(call),
                    task: None,
                    name,
                }));
            }
        }
        conversation.usage(record, span, below, frame, out);
        if starts_turn {
            self.hold_end(span, below, late, out);
        }
    }

    /// An agent within another that has been at work is its subagent. Frameworks also nest spans for
    /// one agent, and LangChain calls mere parts of one an agent.
    fn agent(&mut self, span: &Span, frame: &mut Frame, out: &mut Facts) {
        let stated = span.owned(&["gen_ai.agent.name", "agent.name"]);
        let is_whole = stated.is_some()
            || span.name.ends_with(".run")
            || span.name.starts_with("invoke_agent");
        let name = stated.unwrap_or_else(|| span.name.clone());
        let at_work = self
            .conversations
            .get(&frame.scope)
            .is_some_and(|outer| outer.has_called_in(&span.trace));
        if is_whole
            && at_work
            && span.stated_scope().is_none()
            && frame.agent.as_ref().is_some_and(|outer| *outer != name)
        {
            *frame = Frame {
                scope: Scope::agent(&span.id),
                ..Frame::default()
            };
            out.scope = frame.scope.clone();
        }
        if let Some(id) = frame.scope.agent_id().filter(|_| frame.agent.is_none()) {
            let name = Some(name.clone());
            out.push(Fact::Subagent(Subagent {
                id: id.to_owned(),
                call: span.owned(&["agentdbg.parent.call"]),
                task: content::task(span),
                name,
            }));
        }
        frame.agent = Some(name);
    }

    fn hold_end(&mut self, span: &Span, below: &Below, late: bool, out: &mut Facts) {
        let answer = content::answer(span).filter(|_| !below.content);
        let stated = span.text(&["agentdbg.turn.end"]);
        let turn = Turn {
            after: below
                .last
                .clone()
                .filter(|_| !late)
                .unwrap_or_else(|| span.id.clone()),
            scope: out.scope.clone(),
            time: span.ended(),
            answer: answer.map(|text| Text {
                id: Some(span.key()),
                ..Text::new(Voice::Reply, text)
            }),
            end: match (&span.error, stated) {
                (_, Some("none")) => return,
                (_, Some("interrupted")) => TurnEnd::Interrupted,
                (Some(error), _) => TurnEnd::Failed(error.clone()),
                (None, _) => TurnEnd::Completed,
            },
        };
        self.turns.push(turn);
        super::history::keep_last(&mut self.turns, MAX_FRAMES);
    }

    fn about(&mut self, span: &Span, kind: Kind, out: &mut Facts) {
        if !out.scope.is_main() {
            return;
        }
        let mut about = About::default();
        if !std::mem::replace(&mut self.named, true) {
            let service = span.service().map(str::to_owned);
            about.agent = service.or_else(|| span.owned(&["gen_ai.agent.name", "agent.name"]));
            about.agent_version = span.owned(&["service.version"]);
            about.cwd = span.owned(&["process.working_directory"]);
            about.git_branch = span.owned(&["vcs.ref.head.name"]);
            about.title = span.owned(&["agentdbg.title"]);
        }
        if let Some(model) = span
            .model()
            .filter(|_| matches!(kind, Kind::Model | Kind::Agent) || span.is_prompt())
            && self.model.replace(model.clone()).as_ref() != Some(&model)
        {
            about.model = Some(model);
        }
        out.about(about);
    }
}

impl Turn {
    fn close(self, out: &mut Facts) {
        (out.scope, out.time) = (self.scope, self.time);
        if let Some(answer) = self.answer {
            out.push(Fact::Text(answer));
        }
        out.push(Fact::TurnEnd(self.end));
    }
}

fn label(span: &Span, kind: Kind, out: &mut Facts) {
    let named = span.owned(&["gen_ai.operation.name", "openinference.span.kind"]);
    out.kind(named.unwrap_or_else(|| "span".to_owned()));
    out.label.category = Some(match kind {
        Kind::Model => Category::Provider,
        Kind::Tool => Category::Tool,
        Kind::Agent | Kind::Step => Category::Agent,
        Kind::Other => Category::Session,
    });
    if kind != Kind::Tool {
        let error = span.error.as_ref().map(|error| format!(": {error}"));
        out.summary(&(span.name.clone() + &error.unwrap_or_default()));
    }
    let details = &mut out.label.details;
    details.extend([("traceId", span.trace.clone()), ("spanId", span.id.clone())]);
    details.extend(span.parent.clone().map(|id| ("parentSpanId", id)));
}
