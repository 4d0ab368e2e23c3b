use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{
    FileChange, Grade, Json, Key, ModelCall, PlanChange, Request, Scope, Seq, Spend, Text, Time,
    ToolCall, ToolResult, ToolSpec,
};

/// One fact, and where and when it was recorded. A record holds any number of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub seq: Seq,
    pub time: Option<Time>,
    pub scope: Scope,
    pub fact: Fact,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    About(Box<About>),
    Setup(Setup),
    Text(Text),
    ToolCall(ToolCall),
    ToolResult(ToolResult),
    /// A file seen or changed. Readers give it only for what no tool call of the agent did, such as
    /// an edit by the user; the rest are derived from calls and results.
    File {
        change: FileChange,
        call: Option<String>,
    },
    Permission(Permission),
    ModelCall(ModelCall),
    /// The recorded request of the model call with this id. It may come before the call opens.
    Request {
        call: Key,
        request: Request,
    },
    /// The model call with this id only repeats the usage of others, and does not count.
    Retract {
        call: Key,
    },
    Spend(Spend),
    ApiError(ApiError),
    /// Follows the call or result that made the change, if one did.
    Plan(PlanChange),
    State(StateChange),
    Subagent(Subagent),
    /// Names the steps that follow, up to the next node, so that rewinds and compactions can point at them.
    Node(Key),
    /// The context goes back to how it was at the end of this node, or to nothing. Files stay as they are.
    Rewind {
        to: Option<Key>,
    },
    /// These nodes leave the context.
    Forget(Vec<Key>),
    /// The context is emptied but for what is kept. The summary follows as a text.
    Compaction(Compaction),
    TurnEnd(TurnEnd),
    /// The recorder says that something is missing here.
    Gap(String),
}

/// What a record says about the run. Fields that are set replace earlier ones, but the first `cwd` and
/// `git_commit` stay. Give a field only when it changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct About {
    /// Where it differs from the format's usual agent.
    pub agent: Option<String>,
    pub agent_version: Option<String>,
    pub title: Option<String>,
    pub cwd: Option<String>,
    pub git_branch: Option<String>,
    /// The commit that the run started on.
    pub git_commit: Option<String>,
    pub model: Option<String>,
    pub context_window: Option<u64>,
    /// How full the context is, where that is reported apart from usage.
    pub context_tokens: Option<u64>,
    /// The native id of the run that this one is a fork of.
    pub forked_from: Option<String>,
    pub status: Option<Status>,
    /// The agent's own running total, in US dollars, where it gives no cost for each call.
    pub total_cost: Option<f64>,
    /// The task of an evaluation that the run tried, how it was judged, and the diff that it handed in.
    pub task: Option<String>,
    pub outcome: Option<Grade>,
    pub submission: Option<String>,
}

impl About {
    /// Its own fields, and the other's where it has none.
    #[must_use]
    pub fn or(self, mut other: Self) -> Self {
        let cwd = self.cwd.clone().or(other.cwd.take());
        other.update(self);
        Self { cwd, ..other }
    }

    pub fn update(&mut self, newer: Self) {
        self.agent = newer.agent.or(self.agent.take());
        self.agent_version = newer.agent_version.or(self.agent_version.take());
        self.title = newer.title.or(self.title.take());
        self.cwd = self.cwd.take().or(newer.cwd);
        self.git_branch = newer.git_branch.or(self.git_branch.take());
        self.git_commit = self.git_commit.take().or(newer.git_commit);
        self.model = newer.model.or(self.model.take());
        self.context_window = newer.context_window.or(self.context_window);
        self.context_tokens = newer.context_tokens.or(self.context_tokens);
        self.forked_from = newer.forked_from.or(self.forked_from.take());
        self.status = newer.status.or(self.status);
        self.total_cost = newer.total_cost.or(self.total_cost);
        self.task = newer.task.or(self.task.take());
        self.outcome = newer.outcome.or(self.outcome);
        self.submission = newer.submission.or(self.submission.take());
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Active,
    Inactive,
    Archived,
    Unarchived,
    #[default]
    Unknown,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Inactive => "inactive",
            Self::Archived => "archived",
            Self::Unarchived => "unarchived",
            Self::Unknown => "unknown",
        }
    }
}

/// The system prompt and tools from here on. A field that is not set keeps its earlier value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Setup {
    pub system: Option<String>,
    pub tools: Option<Vec<ToolSpec>>,
    /// Tools that exist but are not offered; a description may say why.
    pub inactive_tools: Option<Vec<ToolSpec>>,
}

/// Leave was asked for a call. A refusal also needs a `Denied` result to count as a failed call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Permission {
    pub call: Option<String>,
    /// `None` while unanswered.
    pub granted: Option<bool>,
}

/// A model request that failed. It is not a model call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ApiError {
    pub message: String,
    pub status: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StateChange {
    Snapshot(Json),
    /// RFC 6902.
    Patch(Json),
}

/// Ties a subagent to its parent. Either side may say it; fields that are set add up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Subagent {
    pub id: String,
    /// The id of the tool call that started it.
    pub call: Option<String>,
    pub task: Option<String>,
    /// Its type or role.
    pub name: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Compaction {
    pub kept: Kept,
    pub trigger: Option<String>,
    pub tokens_before: Option<u64>,
    pub tokens_after: Option<u64>,
}

/// What a compaction leaves in the context.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Kept {
    #[default]
    Nothing,
    /// This node and all after it, placed after the summary.
    From(Key),
    /// These nodes, placed after the summary.
    Nodes(Vec<Key>),
    /// The prompts, placed before the summary.
    Prompts,
}

/// How the agent stopped working on a prompt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TurnEnd {
    Completed,
    Interrupted,
    Failed(String),
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Category {
    #[default]
    Session,
    Agent,
    Prompt,
    Tool,
    Provider,
}

impl Category {
    pub const ALL: [Self; 5] = [
        Self::Session,
        Self::Agent,
        Self::Prompt,
        Self::Tool,
        Self::Provider,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Session => "session",
            Self::Agent => "agent",
            Self::Prompt => "prompt",
            Self::Tool => "tool",
            Self::Provider => "provider",
        }
    }
}

/// How a record appears as a row of the timeline.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Label {
    /// The record's type, in its format's own words.
    pub kind: Cow<'static, str>,
    /// If not set, it follows from the record's facts.
    pub category: Option<Category>,
    /// If not set, it follows from the record's facts.
    pub summary: Option<String>,
    /// For a streaming delta, its type: like ones in a row fold into one.
    pub delta: Option<Cow<'static, str>>,
    pub origin: Option<Origin>,
    /// The size of the payload, where that is not the whole record.
    pub payload_bytes: Option<usize>,
    /// Protocol details: `direction`, `method`, `id`, `traceId`, `spanId`, `parentSpanId`.
    pub details: Vec<(&'static str, String)>,
    /// The reader does not know this type of record.
    pub unknown: bool,
}

/// The terminal pane that an event was recorded in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", default)]
pub struct Origin {
    pub workspace_id: Option<String>,
    pub tab_id: Option<String>,
    pub pane_id: Option<String>,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ids = [&self.workspace_id, &self.tab_id, &self.pane_id];
        let known: Vec<&str> = ids.into_iter().filter_map(Option::as_deref).collect();
        f.write_str(&known.join(":"))
    }
}
