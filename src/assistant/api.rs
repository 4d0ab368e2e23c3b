//! The three APIs in which a model is asked, and what each must be sent.
//!
//! Within a turn a reply goes back as it came, with its thinking blocks, signatures and reasoning:
//! Anthropic, OpenAI, Gemini and DeepSeek each refuse a history that lacks theirs.

use serde_json::{Map, Value, json};

use crate::formats::provider::{self, Response, elements, first};
use crate::model::{Part, ToolSpec, provider_of};

/// The reasons for stopping after which a reply is whole.
const FINISHED: [&str; 9] = [
    "stop",
    "end_turn",
    "completed",
    "stop_sequence",
    "eos",
    "eos_token",
    "tool_use",
    "tool_calls",
    "function_call",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// Anthropic's
    Messages,
    /// OpenAI's, without which its current models take no tools
    Responses,
    /// Chat Completions, which most other servers speak
    Chat,
}

/// What a model is sent.
pub(super) struct Prompt<'a> {
    pub system: &'a str,
    pub history: &'a [Entry],
    pub tools: &'a [ToolSpec],
    pub may_call: bool,
}

pub(super) enum Entry {
    Question(String),
    /// That of an earlier turn. Signed thinking is valid only after the calls that led to it, so it has none.
    Answer {
        text: String,
        reasoning: Map<String, Value>,
    },
    Reply(Box<Reply>),
    Results(Vec<Part>),
}

pub(super) struct Reply {
    /// As the provider would have sent it without streaming.
    body: Value,
    pub response: Response,
}

impl Reply {
    pub fn read(text: &str) -> Self {
        let body = provider::body(text);
        Self {
            response: provider::response(&body),
            body,
        }
    }

    fn chat_message(&self) -> &Value {
        &self.body["choices"][0]["message"]
    }

    /// Content blocks, or output items.
    fn items(&self) -> &[Value] {
        first(&self.body, &["content", "output"]).map_or(&[], elements)
    }

    /// The fields in which a Chat Completions server gave its reasoning.
    pub fn reasoning(&self) -> Map<String, Value> {
        let fields = [
            "reasoning_content",
            "reasoning",
            "reasoning_details",
            "thinking_blocks",
            "extra_content",
        ];
        let field = |key: &str| Some((key.to_owned(), first(self.chat_message(), &[key])?.clone()));
        fields.into_iter().filter_map(field).collect()
    }

    /// Why this is no whole reply, if it is none.
    pub fn shortfall(&self) -> Option<String> {
        let parts = self
            .items()
            .iter()
            .flat_map(|item| elements(&item["content"]));
        let mut refusals = parts
            .chain([self.chat_message()])
            .filter_map(|it| it["refusal"].as_str());
        let reason = self
            .response
            .stop_reason
            .as_deref()
            .unwrap_or_default()
            .to_ascii_lowercase();
        Some(match reason.as_str() {
            _ if refusals.any(|words| !words.is_empty()) => "the model refused to answer".to_owned(),
            _ if FINISHED.contains(&reason.as_str()) => return None,
            "refusal" | "content_filter" => format!("the model refused to answer ({reason})"),
            "length" | "max_tokens" | "max_output_tokens" => {
                "the answer was cut at the limit on its length; --max-output-tokens raises that".to_owned()
            }
            "model_context_window_exceeded" | "model_length" => {
                "the model's context is full; --new starts afresh, and a lower --max-rounds reads less".to_owned()
            }
            _ => format!("the model stopped early ({reason})"),
        })
    }

    /// Each call's id, name and arguments. A server refuses a history in which arguments are no object,
    /// even if its own model wrote them so.
    fn calls(&self) -> impl Iterator<Item = (&str, &str, Value)> {
        self.response.parts.iter().filter_map(|part| match part {
            Part::ToolCall { id, name, input } => {
                let arguments = Some(input.to_value()).filter(Value::is_object);
                Some((
                    id.as_str(),
                    name.as_str(),
                    arguments.unwrap_or_else(|| json!({})),
                ))
            }
            _ => None,
        })
    }
}

impl Api {
    pub(super) fn url(self, base: &str) -> String {
        let base = base.trim_end_matches('/');
        match self {
            Self::Messages => format!("{}/v1/messages", base.trim_end_matches("/v1")),
            Self::Responses => format!("{base}/responses"),
            Self::Chat => format!("{base}/chat/completions"),
        }
    }

    pub(super) fn headers(self, key: Option<&str>) -> Vec<(&'static str, String)> {
        match self {
            Self::Messages => {
                let version = ("anthropic-version", "2023-06-01".to_owned());
                Vec::from_iter(
                    key.map(|key| ("x-api-key", key.to_owned()))
                        .into_iter()
                        .chain([version]),
                )
            }
            _ => Vec::from_iter(key.map(|key| ("authorization", format!("Bearer {key}")))),
        }
    }

    /// `limit` is of the tokens in one reply, thinking included.
    pub(super) fn request(self, model: &str, limit: u32, prompt: &Prompt<'_>) -> Value {
        let choice = if prompt.may_call { "auto" } else { "none" };
        let tools = Vec::from_iter(prompt.tools.iter().map(|tool| self.tool(tool)));
        let mut history = Vec::from_iter(prompt.history.iter().flat_map(|entry| self.entry(entry)));
        match self {
            Self::Messages => json!({
                "model": model, "stream": true, "max_tokens": limit,
                "system": prompt.system, "messages": history,
                "tools": tools, "tool_choice": { "type": choice },
            }),
            Self::Responses => {
                // Nothing is kept at OpenAI, so reasoning must travel with the history; older models have none.
                let reasons = !["gpt-3", "gpt-4", "chatgpt"]
                    .iter()
                    .any(|old| model.starts_with(old));
                json!({
                    "model": model, "stream": true, "max_output_tokens": limit,
                    "store": false, "include": Vec::from_iter(reasons.then_some("reasoning.encrypted_content")),
                    "instructions": prompt.system, "input": history,
                    "tools": tools, "tool_choice": choice,
                })
            }
            Self::Chat => {
                // OpenAI's models refuse the old name, and many other servers know only that.
                let is_openai = provider_of(model) == Some("openai");
                let limit_name = if is_openai {
                    "max_completion_tokens"
                } else {
                    "max_tokens"
                };
                history.insert(0, json!({ "role": "system", "content": prompt.system }));
                json!({
                    "model": model, "stream": true, limit_name: limit,
                    "stream_options": { "include_usage": true }, "messages": history,
                    "tools": tools, "tool_choice": choice,
                })
            }
        }
    }

    fn tool(self, tool: &ToolSpec) -> Value {
        let ToolSpec {
            name,
            description,
            parameters,
        } = tool;
        match self {
            Self::Messages => {
                json!({ "name": name, "description": description, "input_schema": parameters })
            }
            // A strict schema could have no optional parameter.
            Self::Responses => {
                json!({ "type": "function", "name": name, "description": description, "parameters": parameters, "strict": false })
            }
            Self::Chat => json!({ "type": "function", "function": tool }),
        }
    }

    fn entry(self, entry: &Entry) -> Vec<Value> {
        match entry {
            Entry::Question(text) => vec![json!({ "role": "user", "content": text })],
            Entry::Answer { text, reasoning } if self == Self::Chat => {
                vec![assistant(text, reasoning.clone())]
            }
            Entry::Answer { text, .. } => vec![assistant(text, Map::new())],
            Entry::Reply(reply) => self.echo(reply),
            Entry::Results(parts) => {
                let results = parts.iter().filter_map(|part| self.result(part)).collect();
                match self {
                    Self::Messages => vec![json!({ "role": "user", "content": results })],
                    _ => results,
                }
            }
        }
    }

    fn echo(self, reply: &Reply) -> Vec<Value> {
        let mut calls = reply.calls();
        match self {
            Self::Messages => {
                let is_blank = |block: &&Value| {
                    block["text"]
                        .as_str()
                        .is_some_and(|text| text.trim().is_empty())
                };
                let blocks = reply.items().iter().filter(|block| !is_blank(block)).map(|block| {
                    match (block["type"] == "tool_use").then(|| calls.next()).flatten() {
                        Some((id, name, input)) => json!({ "type": "tool_use", "id": id, "name": name, "input": input }),
                        None => block.clone(),
                    }
                });
                vec![json!({ "role": "assistant", "content": Vec::from_iter(blocks) })]
            }
            Self::Responses => reply.items().to_vec(),
            Self::Chat => {
                let sent = elements(&reply.chat_message()["tool_calls"]);
                let calls = calls.enumerate().map(|(at, (id, name, arguments))| {
                    let mut call = json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments.to_string() } });
                    if let Some(signed) = sent.get(at).and_then(|call| first(call, &["extra_content"])) {
                        call["extra_content"] = signed.clone();
                    }
                    call
                });
                let mut message =
                    assistant(&provider::text_of(&reply.response.parts), reply.reasoning());
                message["tool_calls"] = calls.collect();
                vec![message]
            }
        }
    }

    fn result(self, part: &Part) -> Option<Value> {
        let Part::ToolResult {
            id,
            output,
            is_error,
        } = part
        else {
            return None;
        };
        Some(match self {
            Self::Messages => {
                json!({ "type": "tool_result", "tool_use_id": id, "content": output, "is_error": *is_error == Some(true) })
            }
            Self::Responses => {
                json!({ "type": "function_call_output", "call_id": id, "output": output })
            }
            Self::Chat => json!({ "role": "tool", "tool_call_id": id, "content": output }),
        })
    }
}

fn assistant(text: &str, mut fields: Map<String, Value>) -> Value {
    fields.extend([
        ("role".into(), "assistant".into()),
        ("content".into(), text.into()),
    ]);
    fields.into()
}
