//! Calling the model that answers questions.

use std::io::Read;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::formats::provider::{self, Response};
use crate::model::{Message, Part, Role, ToolSpec};
use crate::text::one_line;

const ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const MAX_OUTPUT_TOKENS: u32 = 4096;
const MAX_RESPONSE_BYTES: u64 = 32 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    /// Any server with OpenAI's Chat Completions
    #[default]
    Openai,
    Anthropic,
}

impl Provider {
    pub fn usual_url(self) -> &'static str {
        match self {
            Self::Openai => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com",
        }
    }

    pub fn key_variable(self) -> &'static str {
        match self {
            Self::Openai => "OPENAI_API_KEY",
            Self::Anthropic => "ANTHROPIC_API_KEY",
        }
    }
}

pub struct Model {
    pub provider: Provider,
    pub name: String,
    pub base_url: String,
    pub key: Option<String>,
}

/// What a model is sent.
pub(super) struct Prompt<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a [ToolSpec],
    pub may_call: bool,
}

/// Why an attempt failed, and if another is worth it, how long the server asked us to wait first.
struct Setback {
    error: anyhow::Error,
    retry: Option<Option<Duration>>,
}

impl Model {
    pub(super) fn complete(&self, prompt: &Prompt<'_>, deadline: Instant) -> Result<Response> {
        let body = self.body(prompt).to_string();
        for attempt in 1.. {
            let left = deadline
                .checked_duration_since(Instant::now())
                .context("the deadline passed")?;
            let Setback { error, retry } = match self.attempt(&body, left) {
                Ok(response) => return Ok(response),
                Err(setback) => setback,
            };
            // An error may repeat the key that was refused.
            let error = anyhow!(
                self.key
                    .iter()
                    .filter(|key| key.len() >= 8)
                    .fold(format!("{error:#}"), |text, key| text.replace(key, "[key]"))
            );
            let pause = retry.map(|asked| asked.unwrap_or(FIRST_PAUSE * 2u32.pow(attempt - 1)));
            match pause.filter(|_| attempt < ATTEMPTS) {
                Some(pause) if pause < deadline.saturating_duration_since(Instant::now()) => {
                    std::thread::sleep(pause)
                }
                Some(_) => return Err(error.context("the deadline leaves no time to try again")),
                None => return Err(error),
            }
        }
        bail!("the model did not answer")
    }

    fn attempt(&self, body: &str, patience: Duration) -> Result<Response, Setback> {
        let base = self.base_url.trim_end_matches('/');
        let key = self.key.as_deref();
        let (url, headers) = match self.provider {
            Provider::Openai => (
                format!("{base}/chat/completions"),
                vec![("authorization", key.map(|key| format!("Bearer {key}")))],
            ),
            Provider::Anthropic => (
                format!("{}/v1/messages", base.trim_end_matches("/v1")),
                vec![
                    ("x-api-key", key.map(str::to_owned)),
                    ("anthropic-version", Some("2023-06-01".to_owned())),
                ],
            ),
        };
        // A redirect would carry the key and the run to a place that the user did not name.
        let config = ureq::Agent::config_builder()
            .timeout_global(Some(patience))
            .max_redirects(0)
            .http_status_as_error(false);
        let request = config
            .build()
            .new_agent()
            .post(&url)
            .content_type("application/json");
        let request = headers
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .fold(request, |request, (name, value)| {
                request.header(name, value)
            });
        let response = request.send(body).map_err(|error| {
            let retry = matches!(&error, ureq::Error::Io(error) if error.kind() != std::io::ErrorKind::ConnectionRefused).then_some(None);
            let context = if matches!(error, ureq::Error::Timeout(_)) { "the deadline passed".to_owned() } else { format!("cannot reach {url}") };
            Setback { error: anyhow::Error::new(error).context(context), retry }
        })?;
        let (head, body) = response.into_parts();
        let mut bytes = Vec::new();
        // What came before a break is still read, since it may hold the error's cause.
        let _ = body
            .into_reader()
            .take(MAX_RESPONSE_BYTES)
            .read_to_end(&mut bytes);
        let text = String::from_utf8_lossy(&bytes);
        let answer = provider::response(&Value::from(text.as_ref()));
        let header = |name: &str| head.headers.get(name)?.to_str().ok();
        let seconds = |name: &str, unit: f64| {
            Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok()
        };
        let asked = seconds("retry-after-ms", 0.001).or_else(|| seconds("retry-after", 1.0));
        let status = head.status.as_u16();
        let (error, is_passing) = match (&answer.error, &answer.stop_reason) {
            (cause, _) if status >= 300 => {
                let advice = if matches!(status, 401 | 403) {
                    format!("; check the key in {}", self.provider.key_variable())
                } else {
                    String::new()
                };
                let is_passing = (matches!(status, 408 | 409 | 429) || status >= 500)
                    && !text.contains("insufficient_quota");
                (
                    anyhow!(
                        "the model's server answered {status}: {}{advice}",
                        one_line(cause.as_deref().unwrap_or(&text), 300)
                    ),
                    is_passing,
                )
            }
            (Some(cause), _) => (
                anyhow!(
                    "the model's reply ended in an error: {}",
                    one_line(cause, 300)
                ),
                true,
            ),
            (None, None) => (anyhow!("the model's reply broke off"), true),
            (None, Some(_)) => return Ok(answer),
        };
        Err(Setback {
            error,
            retry: (is_passing && header("x-should-retry") != Some("false")).then_some(asked),
        })
    }

    fn body(&self, prompt: &Prompt<'_>) -> Value {
        let choice = if prompt.may_call { "auto" } else { "none" };
        let tools = prompt.tools.iter();
        match self.provider {
            Provider::Openai => json!({
                "model": self.name,
                "stream": true,
                "stream_options": { "include_usage": true },
                "max_completion_tokens": MAX_OUTPUT_TOKENS,
                "messages": Vec::from_iter([json!({ "role": "system", "content": prompt.system })].into_iter().chain(prompt.messages.iter().flat_map(chat_messages))),
                "tools": Vec::from_iter(tools.map(|tool| json!({ "type": "function", "function": tool }))),
                "tool_choice": choice,
            }),
            Provider::Anthropic => json!({
                "model": self.name,
                "stream": true,
                "max_tokens": MAX_OUTPUT_TOKENS,
                "system": prompt.system,
                "messages": Vec::from_iter(prompt.messages.iter().map(anthropic_message)),
                "tools": Vec::from_iter(tools.map(|tool| json!({ "name": tool.name, "description": tool.description, "input_schema": tool.parameters }))),
                "tool_choice": { "type": choice },
            }),
        }
    }
}

/// A server refuses a history in which arguments are no object, even if its own model wrote them so.
fn arguments(input: &crate::model::Json) -> Value {
    Some(input.to_value())
        .filter(Value::is_object)
        .unwrap_or_else(|| json!({}))
}

fn chat_messages(message: &Message) -> Vec<Value> {
    let (mut calls, mut results) = (Vec::new(), Vec::new());
    for part in &message.parts {
        match part {
            Part::ToolCall { id, name, input } => calls.push(json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments(input).to_string() } })),
            Part::ToolResult { id, output, .. } => results.push(json!({ "role": "tool", "tool_call_id": id, "content": output })),
            _ => {}
        }
    }
    let mut said = json!({ "role": message.role, "content": provider::text_of(&message.parts) });
    if !calls.is_empty() {
        said["tool_calls"] = calls.into();
    }
    if results.is_empty() {
        vec![said]
    } else {
        results
    }
}

fn anthropic_message(message: &Message) -> Value {
    let block = |part: &Part| match part {
        Part::Text { text } if !text.trim().is_empty() => {
            Some(json!({ "type": "text", "text": text }))
        }
        Part::ToolCall { id, name, input } => {
            Some(json!({ "type": "tool_use", "id": id, "name": name, "input": arguments(input) }))
        }
        Part::ToolResult {
            id,
            output,
            is_error,
        } => Some(
            json!({ "type": "tool_result", "tool_use_id": id, "content": output, "is_error": *is_error == Some(true) }),
        ),
        _ => None,
    };
    let role = if message.role == Role::Assistant {
        Role::Assistant
    } else {
        Role::User
    };
    json!({ "role": role, "content": Vec::from_iter(message.parts.iter().filter_map(block)) })
}
