use serde::{Deserialize, Serialize};

use super::{Evidence, Json, Key};

/// Who wrote a piece of the conversation, and as what.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Voice {
    /// What the user asked, or the task that a subagent was given.
    Prompt,
    Reply,
    Reasoning,
    /// Shown to the model in the user's role though nobody typed it as a prompt: reminders, command output.
    Injected,
    /// A system or developer message inside the conversation.
    System,
    /// What stands in for history after a compaction or an abandoned branch.
    Summary,
}

impl Voice {
    pub fn name(self) -> &'static str {
        match self {
            Self::Prompt => "prompt",
            Self::Reply => "reply",
            Self::Reasoning => "reasoning",
            Self::Injected => "injected",
            Self::System => "system",
            Self::Summary => "summary",
        }
    }

    pub fn role(self) -> Role {
        match self {
            Self::Prompt | Self::Injected | Self::Summary => Role::User,
            Self::Reply | Self::Reasoning => Role::Assistant,
            Self::System => Role::System,
        }
    }
}

/// A piece of the conversation that is neither a tool call nor its result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Text {
    pub voice: Voice,
    pub text: String,
    pub images: Vec<Image>,
    /// A later text of this voice and id replaces this one, or extends it if it is a `fragment`.
    pub id: Option<Key>,
    /// A streamed delta. Without an id it extends the scope's last step if that is a fragment of its voice.
    pub fragment: bool,
    /// For prompts, as in [`super::ModelCall::key`].
    pub key: Option<Key>,
}

impl Text {
    pub fn new(voice: Voice, text: impl Into<String>) -> Self {
        Self {
            voice,
            text: text.into(),
            images: Vec::new(),
            id: None,
            fragment: false,
            key: None,
        }
    }

    pub fn fragment(voice: Voice, text: impl Into<String>, id: Option<Key>) -> Self {
        Self {
            id,
            fragment: true,
            ..Self::new(voice, text)
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Image {
    pub media_type: Option<String>,
    /// Base64, a URL or a path, as recorded.
    pub data: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
    Tool,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Tool => "tool",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(
    tag = "type",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
pub enum Part {
    Text {
        text: String,
    },
    Reasoning {
        text: String,
    },
    Image(Image),
    ToolCall {
        id: String,
        name: String,
        input: Json,
    },
    ToolResult {
        id: String,
        output: String,
        is_error: Option<bool>,
    },
    /// A kind of content that we have no name for, as recorded.
    Other {
        value: Json,
    },
}

/// A message as a model is sent it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Message {
    /// The record that it comes from, if it comes from one of its own.
    pub seq: Option<super::Seq>,
    pub role: Role,
    pub parts: Vec<Part>,
    /// Only inside a recorded request whose messages differ in how well they are known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
}

impl Message {
    pub fn new(role: Role, parts: Vec<Part>) -> Self {
        Self {
            seq: None,
            role,
            parts,
            evidence: None,
        }
    }
}

/// A tool that the model was offered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ToolSpec {
    pub name: String,
    pub description: Option<String>,
    pub parameters: Option<Json>,
}

/// What a model was sent.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Request {
    pub system: Option<String>,
    pub tools: Option<Vec<ToolSpec>>,
    pub messages: Vec<Message>,
    pub evidence: Evidence,
    /// What the records cannot give, in words.
    pub missing: Vec<String>,
}

impl Request {
    /// One that no record holds, put together from the transcript.
    pub fn rebuilt(
        system: Option<String>,
        tools: Option<Vec<ToolSpec>>,
        messages: Vec<Message>,
    ) -> Self {
        let missing = [
            system.is_none().then_some("the system prompt"),
            tools.is_none().then_some("the tool definitions"),
            Some("whatever the agent added or trimmed without recording it"),
        ];
        Self {
            system,
            tools,
            messages,
            evidence: Evidence::Inferred,
            missing: missing.into_iter().flatten().map(str::to_owned).collect(),
        }
    }
}
