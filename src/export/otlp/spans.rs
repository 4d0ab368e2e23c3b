//! From a transcript's lines to spans.

use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use opentelemetry_proto::tonic::trace::v1::{Span, Status};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::attributes;
use crate::export::Transcript;
use crate::formats::neutral::{Answered, Called, Ending, Entry, Line, Returned};
use crate::model::{Scope, Time, ToolStatus, Voice, provider_of};

const NANOS_PER_MILLI: u64 = 1_000_000;
/// Sets spans of one millisecond apart, by as much as back ends can tell.
const TICK: u64 = 1_000;

/// A span while it gathers content.
struct Draft {
    id: Vec<u8>,
    parent: Option<usize>,
    name: String,
    kind: SpanKind,
    start: u64,
    end: u64,
    attributes: Value,
    error: Option<String>,
}

/// Where one agent has got to.
#[derive(Default)]
struct Agent<'a> {
    name: Option<&'a str>,
    /// The id of the call that started it.
    call: Option<&'a str>,
    turn: Option<usize>,
    chat: Option<usize>,
    tools: FxHashMap<&'a str, usize>,
    /// What the next model call is sent for the first time. The whole history in each span would grow
    /// with the square of the run's length.
    unsent: Vec<Value>,
    system: Option<&'a str>,
    definitions: Option<Value>,
}

struct Builder<'a> {
    transcript: &'a Transcript,
    drafts: Vec<Draft>,
    agents: FxHashMap<&'a Scope, Agent<'a>>,
    now: u64,
}

pub fn of(transcript: &Transcript) -> Vec<Span> {
    let first = transcript.lines.iter().find_map(|line| line.time);
    let mut builder = Builder {
        transcript,
        drafts: Vec::new(),
        agents: FxHashMap::default(),
        now: first.map_or(0, nanos),
    };
    for line in &transcript.lines {
        let mut agent = builder.agents.remove(&line.scope).unwrap_or_default();
        builder.now = line.time.map_or(0, nanos).max(builder.now);
        builder.add(&mut agent, line);
        builder.agents.insert(&line.scope, agent);
    }
    finish(builder.drafts)
}

fn nanos(time: Time) -> u64 {
    u64::try_from(time.millis())
        .unwrap_or(0)
        .saturating_mul(NANOS_PER_MILLI)
}

impl<'a> Builder<'a> {
    fn add(&mut self, agent: &mut Agent<'a>, line: &'a Line) {
        match &line.entry {
            Entry::Subagent { call, name, .. } => {
                (agent.call, agent.name) = (call.as_deref(), name.as_deref())
            }
            Entry::Setup(setup) => {
                agent.system = setup.system.as_deref().or(agent.system);
                let typed = |tool: &crate::model::ToolSpec| json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters});
                agent.definitions = setup
                    .tools
                    .as_ref()
                    .map(|tools| tools.iter().map(typed).collect())
                    .or(agent.definitions.take());
            }
            Entry::Prompt(said) => {
                (agent.turn, agent.chat) = (None, None);
                let turn = self.turn(agent, line);
                let message = message("user", text_part("text", &said.text));
                self.drafts[turn].attributes["gen_ai.input.messages"] = json!([message]);
                agent.unsent.push(message);
            }
            Entry::Reply(said) => self.respond(agent, line, text_part("text", &said.text)),
            Entry::Reasoning(said) => self.respond(agent, line, text_part("reasoning", &said.text)),
            Entry::ModelCall(call) => {
                let chat = self.chat(agent, line, call);
                let fields = &mut self.drafts[chat].attributes;
                fields["gen_ai.input.messages"] = std::mem::take(&mut agent.unsent).into();
                fields["gen_ai.system_instructions"] = agent
                    .system
                    .take()
                    .map(|text| json!([text_part("text", text)]))
                    .into();
                fields["gen_ai.tool.definitions"] = agent.definitions.take().into();
                fields["agentdbg.input.incremental"] = true.into();
                agent.chat = Some(chat);
            }
            Entry::Usage(spend) => {
                let chat = self.chat(agent, line, spend);
                self.drafts[chat].attributes["agentdbg.spend"] = true.into();
            }
            Entry::ApiError {
                message,
                http_status,
            } => {
                let chat = self.chat(agent, line, &Answered::default());
                let draft = &mut self.drafts[chat];
                draft.attributes["error.type"] = http_status
                    .map_or_else(|| "_OTHER".to_owned(), |code| code.to_string())
                    .into();
                draft.error = Some(message.clone());
            }
            Entry::ToolCall(call) => self.call(agent, line, call),
            Entry::ToolResult(result) => self.result(agent, result),
            Entry::TurnEnd { status, message } => {
                let Some(turn) = agent.turn.map(|turn| &mut self.drafts[turn]) else {
                    return;
                };
                turn.attributes["agentdbg.turn.end"] = json!(status.unwrap_or(Ending::Completed));
                turn.error =
                    (*status == Some(Ending::Failed)).then(|| message.clone().unwrap_or_default());
                turn.end = self.now;
            }
            entry => agent.unsent.extend(entry.said().map(|(voice, said)| {
                message(
                    if voice == Voice::System {
                        "system"
                    } else {
                        "user"
                    },
                    text_part("text", &said.text),
                )
            })),
        }
    }

    fn open(
        &mut self,
        line: &Line,
        parent: Option<usize>,
        operation: &str,
        subject: &str,
    ) -> usize {
        let run = &self.transcript.summary;
        // Ids come from the address, so that a back end knows a span that it is sent again.
        let same_place = |draft: &&Draft| draft.attributes["agentdbg.seq"] == line.seq;
        let ordinal = self.drafts.iter().rev().take_while(same_place).count();
        let address = format!(
            "{} {} {} {operation} {ordinal}",
            run.id, line.scope, line.seq
        );
        self.now = self.now.saturating_add(TICK);
        self.drafts.push(Draft {
            id: blake3::hash(address.as_bytes()).as_bytes().to_vec(),
            parent,
            name: format!("{operation} {subject}").trim_end().to_owned(),
            kind: SpanKind::Internal,
            start: self.now,
            end: self.now,
            attributes: json!({
                "gen_ai.operation.name": operation,
                "gen_ai.conversation.id": run.native_id.as_ref().unwrap_or(&run.id),
                "agentdbg.scope": line.scope,
                "agentdbg.seq": line.seq,
                "agentdbg.time.recorded": line.time.is_none().then_some(false),
            }),
            error: None,
        });
        self.drafts.len() - 1
    }

    /// The agent's open turn. A subagent's lies within the call that started it.
    fn turn(&mut self, agent: &mut Agent<'a>, line: &Line) -> usize {
        if let Some(turn) = agent.turn {
            return turn;
        }
        let started_by = agent.call.and_then(|call| {
            self.agents
                .values()
                .filter_map(|other| other.tools.get(call).copied())
                .max()
        });
        let parent = started_by.or_else(|| self.agents.get(&Scope::MAIN)?.turn);
        let name = agent.name.unwrap_or(&self.transcript.summary.agent);
        let turn = self.open(line, parent, "invoke_agent", name);
        let provider = self.provider(None);
        let fields = &mut self.drafts[turn].attributes;
        fields["gen_ai.provider.name"] = provider.into();
        fields["gen_ai.agent.name"] = name.into();
        fields["agentdbg.parent.call"] = agent.call.into();
        fields["agentdbg.turn.end"] = "none".into();
        *agent.turn.insert(turn)
    }

    /// The conventions require one. Traces seldom record it, so it goes by the model, else by the agent.
    fn provider(&self, model: Option<&str>) -> &'static str {
        let run = &self.transcript.summary;
        let model = model.or(run.model.as_deref());
        (model
            .and_then(provider_of)
            .or_else(|| provider_of(&run.agent)))
        .unwrap_or("unknown")
    }

    fn chat(&mut self, agent: &mut Agent<'a>, line: &Line, call: &Answered) -> usize {
        let provider = self.provider(call.model.as_deref());
        let turn = self.turn(agent, line);
        let chat = self.open(
            line,
            Some(turn),
            "chat",
            call.model.as_deref().unwrap_or_default(),
        );
        let draft = &mut self.drafts[chat];
        draft.kind = SpanKind::Client;
        draft.attributes["gen_ai.provider.name"] = provider.into();
        draft.attributes["gen_ai.request.model"] = json!(call.model);
        draft.attributes["gen_ai.response.finish_reasons"] = call
            .stop_reason
            .as_ref()
            .map(|reason| json!([reason]))
            .into();
        draft.attributes["gen_ai.usage.cost"] = call.cost.into();
        draft.attributes["agentdbg.duration_ms"] = call.duration_ms.into();
        if let Some(tokens) = call.tokens {
            draft.attributes["gen_ai.usage.input_tokens"] = tokens.context().into();
            draft.attributes["gen_ai.usage.cache_read.input_tokens"] = tokens.cache_read.into();
            draft.attributes["gen_ai.usage.cache_creation.input_tokens"] =
                tokens.cache_write.into();
            draft.attributes["gen_ai.usage.output_tokens"] = tokens.output.into();
        }
        chat
    }

    /// Adds to the response of the open model call, or without one to that of the turn.
    fn respond(&mut self, agent: &mut Agent<'a>, line: &Line, part: Value) {
        let span = agent.chat.unwrap_or_else(|| self.turn(agent, line));
        let draft = &mut self.drafts[span];
        draft.end = self.now;
        let reason = draft.attributes["gen_ai.response.finish_reasons"][0]
            .as_str()
            .unwrap_or("unknown")
            .to_owned();
        let output = &mut draft.attributes["gen_ai.output.messages"];
        match output.pointer_mut("/0/parts").and_then(Value::as_array_mut) {
            Some(parts) => parts.push(part),
            None => {
                *output = json!([{"role": "assistant", "parts": [part], "finish_reason": reason}])
            }
        }
    }

    fn call(&mut self, agent: &mut Agent<'a>, line: &Line, call: &'a Called) {
        if agent.chat.is_some() {
            self.respond(agent, line, json!({"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.input}));
        }
        let turn = self.turn(agent, line);
        let tool = self.open(line, Some(turn), "execute_tool", &call.name);
        let fields = &mut self.drafts[tool].attributes;
        fields["gen_ai.tool.name"] = call.name.as_str().into();
        fields["gen_ai.tool.call.id"] = call.id.as_str().into();
        fields["gen_ai.tool.call.arguments"] = call
            .input
            .parse::<String>()
            .unwrap_or_else(|| call.input.as_str().to_owned())
            .into();
        fields["agentdbg.tool.action"] = call
            .action
            .as_ref()
            .map(|action| json!(action).to_string())
            .into();
        fields["agentdbg.tool.status"] = "unanswered".into();
        agent.tools.insert(&call.id, tool);
    }

    fn result(&mut self, agent: &mut Agent<'a>, result: &Returned) {
        agent.unsent.push(message(
            "tool",
            json!({"type": "tool_call_response", "id": result.id, "response": result.output}),
        ));
        let Some(&tool) = agent.tools.get(result.id.as_str()) else {
            return;
        };
        let draft = &mut self.drafts[tool];
        draft.end = self.now;
        draft.attributes["gen_ai.tool.call.result"] = result.output.as_str().into();
        draft.attributes["agentdbg.tool.status"] = result.status.name().into();
        draft.attributes["agentdbg.duration_ms"] = result.duration_ms.into();
        draft.attributes["process.exit.code"] = result.exit_code.into();
        if result.status.is_failure() {
            let kind = if result.status == ToolStatus::Failed {
                "tool_error"
            } else {
                result.status.name()
            };
            draft.attributes["error.type"] = kind.into();
            draft.error = Some(result.status.name().to_owned());
        }
    }
}

fn text_part(kind: &str, text: &str) -> Value {
    json!({"type": kind, "content": text})
}

fn message(role: &str, part: Value) -> Value {
    json!({"role": role, "parts": [part]})
}

/// A parent comes before its children, so one pass each way settles ends and traces.
fn finish(mut drafts: Vec<Draft>) -> Vec<Span> {
    for at in (0..drafts.len()).rev() {
        if let Some(parent) = drafts[at].parent {
            drafts[parent].end = drafts[parent].end.max(drafts[at].end);
        }
    }
    let mut spans: Vec<Span> = Vec::with_capacity(drafts.len());
    for draft in drafts {
        let (trace_id, span_id) = draft.id.split_at(16);
        let parent = draft.parent.map(|parent| &spans[parent]);
        spans.push(Span {
            trace_id: parent.map_or_else(|| trace_id.to_vec(), |parent| parent.trace_id.clone()),
            span_id: span_id[..8].to_vec(),
            parent_span_id: parent
                .map(|parent| parent.span_id.clone())
                .unwrap_or_default(),
            name: draft.name,
            kind: draft.kind.into(),
            start_time_unix_nano: draft.start,
            end_time_unix_nano: draft.end,
            attributes: attributes(draft.attributes),
            status: draft.error.map(|message| Status {
                message,
                code: StatusCode::Error.into(),
            }),
            ..Span::default()
        });
    }
    spans
}
