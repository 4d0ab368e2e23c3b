//! The events of Pi's agent loop, as `pi --mode json` prints them. A message recurs in many; it counts at its end.

use serde::{Deserialize, Serialize};

use super::conversation::{Conversation, text_id};
use super::entry::Message;
use super::session::named_by_header;
use crate::formats::fields::{Fields, Sample, Str};
use crate::formats::{Facts, Identity, Reader, Recent, provider, tools};
use crate::model::{About, Category, Fact, Key, ModelCall, Setup, Text, Time, TurnEnd, Voice};

const TYPES: &[(Category, &[&str])] = &[
    (Category::Prompt, &["message_update", "context"]),
    (
        Category::Tool,
        &[
            "tool_execution_start",
            "tool_execution_update",
            "tool_execution_end",
            "tool_call",
            "tool_result",
            "bash_execution_update",
        ],
    ),
    (
        Category::Agent,
        &[
            "before_agent_start",
            "agent_start",
            "agent_end",
            "agent_settled",
            "turn_start",
            "turn_end",
            "message_start",
            "message_end",
            "model_select",
            "queue_update",
        ],
    ),
    (
        Category::Provider,
        &[
            "before_provider_request",
            "after_provider_response",
            "auto_retry_start",
            "auto_retry_end",
            "summarization_retry_scheduled",
            "summarization_retry_attempt_start",
            "summarization_retry_finished",
        ],
    ),
    (
        Category::Session,
        &[
            "session",
            "session_start",
            "session_shutdown",
            "session_compact",
            "session_info_changed",
            "thinking_level_changed",
            "entry_appended",
            "compaction_start",
            "compaction_end",
            "auto_compaction_start",
            "auto_compaction_end",
            "extension_error",
            "agentdbg_state",
        ],
    ),
];

pub fn category(kind: &str) -> Option<Category> {
    let (category, _) = TYPES.iter().find(|(_, kinds)| kinds.contains(&kind))?;
    Some(*category)
}

pub fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let header = named_by_header(records);
    // A header alone is how the next of several joined streams starts.
    if has_events(records, header.is_some()) {
        Some(header.unwrap_or_default())
    } else {
        header.filter(|_| records.len() == 1)
    }
}

pub fn has_events(records: &[Sample<'_>], has_header: bool) -> bool {
    let is_event = |event: &Sample<'_>| match event.get("type").text().unwrap_or_default().as_ref()
    {
        "agent_start" => has_header,
        "message_end" => event.get("message").fields().has("role"),
        "message_update" => event.has("assistantMessageEvent"),
        "tool_execution_start" | "tool_execution_end" => event.has("toolCallId"),
        _ => false,
    };
    records.iter().any(is_event)
}

#[derive(Default, Serialize, Deserialize)]
pub struct Events {
    conversation: Conversation,
    /// The id of the model call under way, and whether it has been opened.
    call: Option<(Key, bool)>,
    /// When each running tool started.
    started: Recent<Key, Time>,
    /// The calls whose result has been given, and will come again as a message.
    ended: Recent<Key, ()>,
    /// Why the latest request failed. A retry may yet succeed.
    failure: Option<String>,
    /// Hashes of the system prompt, the tools and the inactive tools in force.
    setup: [Option<Key>; 3],
    has_requests: bool,
}

impl Reader for Events {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let event: Fields<'_> = serde_json::from_str(record)?;
        // Only messages have times, and a response's is that of its start.
        let message = event.get("message").fields();
        let started = message.get("timestamp").time();
        let kind = event.get("type").text().unwrap_or_default();
        out.time = match (kind.as_ref(), message.get("role").text().as_deref()) {
            ("message_end", Some("assistant")) => {
                let took = message.get("durationMs").integer();
                let span = started.zip(took);
                span.and_then(|(start, took)| Time::from_millis(start.millis().checked_add(took)?))
            }
            ("message_start" | "message_end", _) => started,
            _ => None,
        };
        self.event(&kind, &event, out);
        Ok(())
    }
}

impl Events {
    pub fn event(&mut self, kind: &str, event: &Fields<'_>, out: &mut Facts) {
        out.kind(kind.to_owned());
        out.label.category = category(kind);
        out.label.unknown = out.label.category.is_none();
        match kind {
            "message_update" => self.delta(&event.get("assistantMessageEvent").fields(), out),
            "message_end" => self.message(event.get("message").parse().unwrap_or_default(), out),
            "tool_execution_start" | "tool_call" => self.tool_start(event, out),
            "tool_execution_end" => self.tool_end(event, out),
            "session" => self.conversation.header(event, out),
            "before_agent_start" => {
                let cwd = event
                    .get("systemPromptOptions")
                    .fields()
                    .get("cwd")
                    .string();
                out.about(About {
                    cwd,
                    ..About::default()
                });
                let system = event.get("systemPrompt").string();
                self.set_up(
                    Setup {
                        system,
                        ..Setup::default()
                    },
                    out,
                );
            }
            "before_provider_request" => self.request(event, out),
            "agentdbg_state" => self.state(event, out),
            "model_select" => {
                let model = event.get("model").fields();
                self.conversation.set_model(model.get("id").string(), out);
                let context_window = model.get("contextWindow").count();
                out.about(About {
                    context_window,
                    ..About::default()
                });
            }
            "agent_settled" => {
                if let Some(cause) = self.failure.take() {
                    out.push(Fact::TurnEnd(TurnEnd::Failed(cause)));
                }
            }
            "compaction_end" | "auto_compaction_end" | "session_compact" => {
                let entry = event.any(&["result", "compactionEntry"]);
                if entry.is_present() {
                    let trigger = event.get("reason").string();
                    self.conversation.compaction(&entry.fields(), trigger, out);
                }
            }
            "session_info_changed" => out.about(About {
                title: event.get("name").string(),
                ..About::default()
            }),
            _ => {}
        }
    }

    fn delta(&mut self, update: &Fields<'_>, out: &mut Facts) {
        let kind = update.get("type").string();
        let voice = match kind.as_deref() {
            Some("text_delta") => Some(Voice::Reply),
            Some("thinking_delta") => Some(Voice::Reasoning),
            _ => None,
        };
        out.label.delta = Some(kind.map_or("unknown".into(), Into::into));
        if let Some((voice, text)) = voice.zip(update.get("delta").string()) {
            let (call, opened) = self
                .call
                .get_or_insert((Key::of(out.seq.to_le_bytes()), false));
            if !std::mem::replace(opened, true) {
                out.push(Fact::ModelCall(ModelCall::new(*call)));
            }
            let id = text_id(*call, update.get("contentIndex").count().unwrap_or(0));
            out.push(Fact::Text(Text::fragment(voice, text, Some(id))));
        }
    }

    fn message(&mut self, message: Message<'_>, out: &mut Facts) {
        let mut call = Key::of(out.seq.to_le_bytes());
        if message.role.as_str() == "assistant" {
            call = self.call.take().map_or(call, |(id, _)| id);
            let failed = message.stop_reason.as_str() == "error";
            self.failure = failed.then(|| message.error_message.as_str().to_owned());
        }
        let answers = Key::of(message.tool_call_id.as_str());
        if self.ended.take(&answers).is_none() {
            self.conversation.message(message, call, out);
        }
    }

    fn tool_start(&mut self, event: &Fields<'_>, out: &mut Facts) {
        let id = event.get("toolCallId").string().unwrap_or_default();
        let key = Key::of(&id);
        if let (Some(time), None) = (out.time, self.started.get(&key)) {
            self.started.put(key, time);
        }
        // The trace began after the message that made the call, or was saved without it.
        if !self.conversation.awaits(key) {
            let name = event.get("toolName").string().unwrap_or_default();
            let call = tools::call(id, name, event.any(&["args", "input"]).json());
            self.conversation.call(call, out);
        }
    }

    fn tool_end(&mut self, event: &Fields<'_>, out: &mut Facts) {
        let message = Message {
            tool_call_id: Str(event.get("toolCallId").text()),
            is_error: event.get("isError"),
            duration_ms: event.get("durationMs"),
            ..event.get("result").parse().unwrap_or_default()
        };
        let key = Key::of(message.tool_call_id.as_str());
        let span = out.time.zip(self.started.take(&key));
        self.ended.put(key, ());
        let took = span.and_then(|(end, start)| end.since(start));
        self.conversation.result(message, took, out);
    }

    fn request(&mut self, event: &Fields<'_>, out: &mut Facts) {
        let call = Key::of(out.seq.to_le_bytes());
        self.call = Some((call, false));
        let body = event.get("payload").parse();
        if let Some(request) = body.as_ref().and_then(provider::request) {
            self.has_requests = true;
            let (system, tools) = (request.system.clone(), request.tools.clone());
            self.set_up(
                Setup {
                    system,
                    tools,
                    inactive_tools: None,
                },
                out,
            );
            out.push(Fact::Request { call, request });
        }
    }

    /// What our own extension adds: the state that Pi's events do not carry.
    fn state(&mut self, state: &Fields<'_>, out: &mut Facts) {
        let context = state.get("contextUsage").fields();
        out.about(About {
            cwd: state.get("cwd").string(),
            context_tokens: context.get("tokens").count(),
            context_window: context.get("contextWindow").count(),
            ..About::default()
        });
        let all: Option<Vec<serde_json::Value>> = state.get("tools").parse();
        let those = |active: bool| {
            let tools = all.as_ref()?.iter();
            let chosen = tools.filter(|tool| (tool["active"] != false) == active);
            Some(provider::tools(&chosen.cloned().collect()))
        };
        let mut setup = Setup {
            inactive_tools: those(false),
            ..Setup::default()
        };
        // A request says more exactly what the model is offered.
        if !self.has_requests {
            (setup.system, setup.tools) = (state.get("systemPrompt").string(), those(true));
        }
        self.set_up(setup, out);
    }

    /// Pushes the parts that have changed.
    fn set_up(&mut self, setup: Setup, out: &mut Facts) {
        fn changed<T: Serialize>(known: &mut Option<Key>, part: Option<T>) -> Option<T> {
            let hash = Key::of(postcard::to_stdvec(part.as_ref()?).ok()?);
            part.filter(|_| known.replace(hash) != Some(hash))
        }
        let [system, tools, inactive_tools] = &mut self.setup;
        let setup = Setup {
            system: changed(system, setup.system),
            tools: changed(tools, setup.tools),
            inactive_tools: changed(inactive_tools, setup.inactive_tools),
        };
        if setup != Setup::default() {
            out.push(Fact::Setup(setup));
        }
    }
}
