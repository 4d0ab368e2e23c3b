//! Driving real agents. What is started comes only from the user's own config, never from a trace.

mod acp;
mod claude;
mod codex;
mod collect;
mod peer;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::collect::collect;
use self::peer::{Peer, Refusal};
use super::command::{Command, Failure, Kind, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Driver {
    #[serde(alias = "codex")]
    CodexAppServer,
    Acp,
    #[serde(alias = "claude-agent-sdk", alias = "claude")]
    ClaudeCode,
}

/// A table under `sources` in the user's config.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Source {
    #[serde(skip)]
    pub name: String,
    pub driver: Driver,
    /// The program and its arguments; empty for the driver's usual ones.
    #[serde(default)]
    pub command: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// The agent whose runs it takes, as `list` names it.
    pub agent: Option<String>,
    #[serde(default)]
    pub send: bool,
    #[serde(default)]
    pub allow_permissions: bool,
}

impl Driver {
    /// The format of what passes between us and the agent.
    pub fn format(self) -> &'static str {
        match self {
            Self::CodexAppServer => "codex-app-server",
            Self::Acp => "acp",
            Self::ClaudeCode => "claude-stream",
        }
    }
}

impl Source {
    /// Fills in what was left out. A program's relative path is from `folder`, the config file's.
    #[must_use]
    pub fn completed(mut self, name: &str, folder: &Path) -> Self {
        let (agent, usual): (_, &[&str]) = match self.driver {
            Driver::CodexAppServer => (Some("codex"), &["codex", "app-server"]),
            Driver::Acp => (None, &[]),
            Driver::ClaudeCode => (Some("claude-code"), &["claude"]),
        };
        match self.command.first_mut() {
            Some(program) if program.contains(std::path::is_separator) => {
                let path = folder.join(&*program);
                *program = std::path::absolute(&path)
                    .unwrap_or(path)
                    .to_string_lossy()
                    .into_owned();
            }
            Some(_) => {}
            None => self.command = usual.iter().map(|&word| word.to_owned()).collect(),
        }
        Self {
            name: name.to_lowercase(),
            agent: self.agent.or(agent.map(str::to_owned)),
            ..self
        }
    }
}

/// A conversation of an agent's, and the way to it.
pub struct Session<'a> {
    pub source: &'a Source,
    pub cwd: PathBuf,
    /// Is given the agent's reply as it comes.
    pub on_text: &'a dyn Fn(&str),
}

pub struct Outcome {
    pub status: Status,
    pub error: Option<Failure>,
    pub result: Value,
    pub operation: Option<String>,
    pub log: Vec<u8>,
}

impl Outcome {
    pub const CANCELLED: &str = "cancelled";

    pub fn succeeded(result: Value) -> Self {
        Self {
            status: Status::Succeeded,
            error: None,
            result,
            operation: None,
            log: Vec::new(),
        }
    }

    pub fn failed(code: &str, message: &str, retryable: bool) -> Self {
        let error = Some(Failure {
            code: code.to_owned(),
            message: message.to_owned(),
            retryable,
        });
        Self {
            status: Status::Failed,
            error,
            ..Self::succeeded(Value::Null)
        }
    }

    pub fn unknown(message: &str) -> Self {
        Self {
            status: Status::Unknown,
            ..Self::failed("no-outcome", message, false)
        }
    }

    fn unsupported(message: &str) -> Self {
        Self {
            status: Status::Unsupported,
            ..Self::failed("unsupported", message, false)
        }
    }

    fn cancelled() -> Self {
        Self::failed(Self::CANCELLED, "the prompt was cancelled", false)
    }
}

/// Says, each time it is asked, whether someone has asked to cancel since the last time.
type Cancel<'a> = &'a mut dyn FnMut() -> bool;

impl Session<'_> {
    /// A failure is `failed` while the agent cannot have acted, and `unknown` once it may have.
    pub fn perform(&self, command: &Command, cancel: Cancel<'_>) -> Outcome {
        type Drive = fn(&mut Peer, &Session<'_>, &Command, Cancel<'_>) -> Result<Outcome>;
        let (started, drive): (_, Drive) = match (self.source.driver, command.kind) {
            (Driver::CodexAppServer, Kind::Prompt | Kind::Rename) => {
                (codex::start(self.source), codex::perform)
            }
            (Driver::Acp, Kind::Prompt | Kind::SetMode | Kind::SetConfigOption) => {
                (acp::start(self.source), acp::perform)
            }
            (Driver::ClaudeCode, Kind::Prompt) => (claude::start(self, command), claude::perform),
            _ => return Outcome::unsupported("this source's driver has no such operation"),
        };
        let mut peer = match started {
            Ok(peer) => peer,
            Err(error) => return Outcome::failed("not-started", &format!("{error:#}"), true),
        };
        let outcome = drive(&mut peer, self, command, cancel).unwrap_or_else(|error| {
            match error.downcast_ref::<Refusal>() {
                Some(refusal) if refusal.is_unknown_method() => {
                    Outcome::unsupported(&error.to_string())
                }
                Some(_) => Outcome::failed("refused", &error.to_string(), false),
                None if peer.may_have_acted => Outcome::unknown(&format!("{error:#}")),
                None => Outcome::failed("not-delivered", &format!("{error:#}"), true),
            }
        });
        Outcome {
            log: peer.finish(),
            ..outcome
        }
    }
}
