//! Calling the model that answers questions.

use std::io::Read;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use ureq::http::Uri;

use super::api::{Api, Prompt, Reply};
use crate::model::provider_of;
use crate::net;
use crate::text::one_line;

const ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const MAX_RESPONSE_BYTES: u64 = 32 << 20;
/// Errors that look passing, by their status or because they end a stream, and are not.
const LASTING: [&str; 3] = [
    "insufficient_quota",
    "context_length_exceeded",
    "invalid_prompt",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    /// OpenAI, or any server with its Chat Completions
    Openai,
    Anthropic,
}

impl Provider {
    fn usual_url(self) -> &'static str {
        match self {
            Self::Openai => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com",
        }
    }

    fn key_variable(self) -> &'static str {
        match self {
            Self::Openai => "OPENAI_API_KEY",
            Self::Anthropic => "ANTHROPIC_API_KEY",
        }
    }

    fn of_server(url: &Uri) -> Option<Self> {
        match url.host()?.to_ascii_lowercase().as_str() {
            "api.anthropic.com" => Some(Self::Anthropic),
            host => (host == "api.openai.com" || host.ends_with(".api.openai.com"))
                .then_some(Self::Openai),
        }
    }

    /// A name with a slash is a reseller's, who has keys of their own.
    fn of_model(name: &str) -> Option<Self> {
        match provider_of(name).filter(|_| !name.contains('/'))? {
            "openai" => Some(Self::Openai),
            "anthropic" => Some(Self::Anthropic),
            _ => None,
        }
    }
}

/// The user's choice of a model.
pub struct Choice<'a> {
    pub name: &'a str,
    pub provider: Option<Provider>,
    pub base_url: Option<&'a str>,
    pub key_variable: Option<&'a str>,
    pub max_output_tokens: u32,
}

impl<'a> Choice<'a> {
    /// Where to send, in which API, and the variable whose key may go there.
    fn route(&self) -> Result<(Uri, Api, Option<&'a str>)> {
        let by_name = Provider::of_model(self.name);
        let base = self.base_url.unwrap_or(
            self.provider
                .or(by_name)
                .unwrap_or(Provider::Openai)
                .usual_url(),
        );
        let url = net::url(base)
            .context("the base URL is no HTTP URL; try one like http://localhost:8080/v1")?;
        let by_server = Provider::of_server(&url);
        let provider = self
            .provider
            .or(by_server)
            .or(by_name)
            .unwrap_or(Provider::Openai);
        let api = match (provider, by_server) {
            (Provider::Anthropic, _) => Api::Messages,
            (_, Some(Provider::Openai)) => Api::Responses,
            _ => Api::Chat,
        };
        // Many servers speak a provider's API; only its own, and a gateway to its models, get its key.
        let is_anothers = provider_of(self.name).is_some() || self.name.contains('/');
        let owner = by_server
            .or(by_name)
            .or(self.provider.filter(|_| !is_anothers));
        let usual = (owner == Some(provider)).then(|| provider.key_variable());
        Ok((url, api, self.key_variable.or(usual)))
    }
}

pub struct Model {
    pub name: String,
    api: Api,
    base_url: String,
    client: ureq::Agent,
    /// With the variable that held it.
    key: Option<(String, String)>,
    max_output_tokens: u32,
}

/// Why an attempt failed, and what to do next.
struct Setback {
    error: anyhow::Error,
    remedy: Remedy,
}

enum Remedy {
    None,
    /// For as long as the server asked, if it did.
    Wait(Option<Duration>),
    /// A gateway has passed on that this model takes tools only there.
    UseResponses,
}

impl Model {
    pub fn new(choice: &Choice<'_>) -> Result<Self> {
        let (url, api, variable) = choice.route()?;
        let key = variable.and_then(|variable| {
            let key = std::env::var(variable).ok()?.trim().to_owned();
            (!key.is_empty()).then(|| (variable.to_owned(), key))
        });
        ensure!(
            key.is_some() || choice.base_url.is_some(),
            "there is no key in {}; keys come only from the environment",
            variable.unwrap_or_default()
        );
        Ok(Self {
            name: choice.name.to_owned(),
            api,
            base_url: url.to_string(),
            client: net::client(&url)?.build().into(),
            key,
            max_output_tokens: choice.max_output_tokens,
        })
    }

    pub(super) fn complete(&mut self, prompt: &Prompt<'_>, deadline: Instant) -> Result<Reply> {
        let mut attempts = 0;
        loop {
            let left = deadline
                .checked_duration_since(Instant::now())
                .context("the deadline passed")?;
            let Setback { error, remedy } = match self.attempt(prompt, left) {
                Ok(reply) => return Ok(reply),
                Err(setback) => setback,
            };
            attempts += 1;
            match remedy {
                Remedy::UseResponses => self.api = Api::Responses,
                Remedy::Wait(asked) if attempts < ATTEMPTS => {
                    let pause = asked.unwrap_or(FIRST_PAUSE * 2u32.pow(attempts - 1));
                    if pause >= deadline.saturating_duration_since(Instant::now()) {
                        return Err(error.context("the deadline leaves no time to try again"));
                    }
                    std::thread::sleep(pause);
                }
                _ => return Err(error),
            }
        }
    }

    fn attempt(&self, prompt: &Prompt<'_>, patience: Duration) -> Result<Reply, Setback> {
        let url = self.api.url(&self.base_url);
        let mut request = self.client.post(&url).content_type("application/json");
        for (name, value) in self
            .api
            .headers(self.key.as_ref().map(|(_, key)| key.as_str()))
        {
            request = request.header(name, value);
        }
        let request = request.config().timeout_global(Some(patience)).build();
        let body = self.api.request(&self.name, self.max_output_tokens, prompt);
        let response = request
            .send(body.to_string())
            .map_err(|error| unreached(error, &url))?;
        let (head, body) = response.into_parts();
        let mut bytes = Vec::new();
        // What came before a break is still read, since it may hold the error's cause.
        let _ = body
            .into_reader()
            .take(MAX_RESPONSE_BYTES)
            .read_to_end(&mut bytes);
        let (status, text) = (head.status.as_u16(), String::from_utf8_lossy(&bytes));
        let reply = Reply::read(&text);
        let error = match (&reply.response.error, &reply.response.stop_reason) {
            (cause, _) if status >= 300 => anyhow!(
                "the model's server answered {status}: {}{}",
                self.quote(cause.as_deref().unwrap_or(&text)),
                self.advice(status)
            ),
            (Some(cause), _) => {
                anyhow!("the model's reply ended in an error: {}", self.quote(cause))
            }
            (None, None) => anyhow!("the model's reply broke off"),
            (None, Some(_)) => return Ok(reply),
        };
        let is_passing = matches!(status, ..300 | 408 | 409 | 429 | 500..)
            && !LASTING.iter().any(|code| text.contains(code))
            && head
                .headers
                .get("x-should-retry")
                .is_none_or(|it| it != "false");
        let remedy = if is_passing {
            Remedy::Wait(net::retry_after(&head.headers))
        } else if self.api == Api::Chat && text.contains("v1/responses") {
            Remedy::UseResponses
        } else {
            Remedy::None
        };
        Err(Setback { error, remedy })
    }

    /// An error may repeat the key that was refused.
    fn quote(&self, words: &str) -> String {
        match &self.key {
            Some((_, key)) if key.len() >= 8 => one_line(&words.replace(key, "[key]"), 300),
            _ => one_line(words, 300),
        }
    }

    fn advice(&self, status: u16) -> String {
        match (status, &self.key) {
            (401 | 403, Some((variable, _))) => format!("; check the key in {variable}"),
            (401 | 403, None) => {
                "; no key was sent. OPENAI_API_KEY and ANTHROPIC_API_KEY go only to their own \
                providers' models, and --key-env names the variable for any other server"
                    .to_owned()
            }
            _ => String::new(),
        }
    }
}

fn unreached(error: ureq::Error, url: &str) -> Setback {
    use std::io::ErrorKind::{ConnectionRefused, InvalidData};
    let (context, remedy) = match &error {
        ureq::Error::Timeout(_) => ("the deadline passed".to_owned(), Remedy::None),
        // A certificate that is not trusted comes as invalid data.
        ureq::Error::Io(cause) if !matches!(cause.kind(), ConnectionRefused | InvalidData) => {
            (format!("cannot reach {url}"), Remedy::Wait(None))
        }
        _ => (format!("cannot reach {url}"), Remedy::None),
    };
    Setback {
        error: anyhow::Error::new(error).context(context),
        remedy,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_goes_only_to_the_provider_that_it_is_for() {
        use Api::{Chat, Messages, Responses};
        let (openai, anthropic) = (Some("OPENAI_API_KEY"), Some("ANTHROPIC_API_KEY"));
        let (gateway, as_openai) = (Some("https://gateway.example/v1"), Some(Provider::Openai));
        for (name, provider, base_url, api, variable) in [
            ("gpt-6", None, None, Responses, openai),
            (
                "m",
                None,
                Some("https://eu.api.openai.com/v1"),
                Responses,
                openai,
            ),
            ("gpt-6", None, gateway, Chat, openai),
            ("claude-x", None, None, Messages, anthropic),
            ("claude-x", None, gateway, Messages, anthropic),
            ("m", Some(Provider::Anthropic), gateway, Messages, anthropic),
            ("claude-x", as_openai, gateway, Chat, None),
            ("deepseek-v4", as_openai, gateway, Chat, None),
            ("openai/gpt-6", None, gateway, Chat, None),
            ("gpt-oss-120b", None, gateway, Chat, None),
            ("m", None, gateway, Chat, None),
        ] {
            let choice = Choice {
                name,
                provider,
                base_url,
                key_variable: None,
                max_output_tokens: 1,
            };
            let route = choice.route().unwrap();
            assert_eq!(
                (route.1, route.2),
                (api, variable),
                "{name} at {base_url:?}"
            );
        }
    }
}
