//! What a request gives away about the program that sent it.

use serde_json::Value;

use crate::formats::fields::Fields;
use crate::formats::provider::{elements, first, text_of};
use crate::model::{About, Part, Request, Role};

const SESSION_HEADERS: &[&str] = &[
    "x-claude-code-session-id",
    "session-id",
    "session_id",
    "x-session-id",
    "x-session-affinity",
];

/// The start of each agent's `User-Agent`, and our name for it.
const AGENTS: &[(&str, &str)] = &[
    ("claude-cli/", "claude-code"),
    ("codex", "codex"),
    ("pi/", "pi"),
    ("opencode/", "opencode"),
];

/// The native id of the conversation that a line belongs to.
pub fn session(record: &str) -> Option<String> {
    let line = Fields::of(record);
    line.get("session").string().or_else(|| {
        let request = line.get("request").fields();
        let headers = request.get("headers").fields();
        let named = |wanted: &&str| {
            headers
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(wanted))?
                .1
                .string()
        };
        SESSION_HEADERS.iter().find_map(named).or_else(|| {
            let metadata = request.get("body").fields().get("metadata").fields();
            let user = metadata.get("user_id").text()?;
            let older = user.split_once("_session_").map(|(_, id)| id.to_owned());
            Fields::of(&user).get("session_id").string().or(older)
        })
    })
}

fn header<'a>(http: &'a Value, wanted: &str) -> Option<&'a str> {
    let mut headers = http["headers"].as_object()?.iter();
    headers
        .find(|(name, _)| name.eq_ignore_ascii_case(wanted))?
        .1
        .as_str()
}

/// The id of the subagent that sent the request, where the client says.
pub fn subagent(http: &Value) -> Option<&str> {
    let thread = header(http, "thread-id").zip(header(http, "session-id"));
    let thread = thread.filter(|(thread, session)| thread != session);
    header(http, "x-claude-code-agent-id").or(thread.map(|(thread, _)| thread))
}

fn agent(http: &Value) -> Option<(&'static str, Option<&str>)> {
    let product = header(http, "user-agent")?.split(' ').next()?;
    let (_, name) = AGENTS.iter().find(|(lead, _)| product.starts_with(lead))?;
    Some((name, product.split_once('/').map(|(_, version)| version)))
}

pub fn about(http: &Value, request: &Request) -> About {
    const CWD_LEADS: &[&str] = &["<cwd>", "working directory: ", "Working directory: "];
    let parts = request.messages.iter().flat_map(|message| &message.parts);
    let texts = parts.filter_map(|part| match part {
        Part::Text { text } => Some(text),
        _ => None,
    });
    let cwd = request.system.iter().chain(texts).find_map(|text| {
        let (_, rest) = CWD_LEADS.iter().find_map(|lead| text.split_once(lead))?;
        let path = rest.split(['\n', '<']).next()?.trim();
        crate::model::path::is_absolute(path).then(|| path.to_owned())
    });
    let agent = agent(http);
    About {
        agent: agent.map(|(name, _)| name.to_owned()),
        agent_version: agent.and_then(|(_, version)| version).map(str::to_owned),
        cwd,
        ..About::default()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Conversation,
    /// The summary for a compaction.
    Summary,
    /// A title, a quota probe, a classification: the user never sees it as a turn.
    Aside,
}

/// An agent offers tools in every request of its conversation, and in few others.
pub fn purpose(http: &Value, request: &Request, uses_tools: bool) -> Purpose {
    const SUMMARY: &[&str] = &[
        "create a detailed summary of the conversation",
        "context checkpoint compaction",
        "context summarization assistant",
        "tasked with summarizing conversations",
    ];
    const TITLE: &[&str] = &["title generator", "generate a title", "word title"];
    let last = request
        .messages
        .last()
        .filter(|message| message.role == Role::User);
    let asked = last
        .map(|message| text_of(&message.parts))
        .unwrap_or_default()
        .to_lowercase();
    let system = request.system.as_deref().unwrap_or_default().to_lowercase();
    let offers_tools = request
        .tools
        .as_ref()
        .is_some_and(|tools| !tools.is_empty());
    let says = |text: &str, phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    let is_agent = uses_tools || agent(http).is_some_and(|(name, _)| name != "pi");
    let has_replies = request
        .messages
        .iter()
        .any(|message| message.role == Role::Assistant);
    let compacts = first(http, &["path", "url"])
        .and_then(Value::as_str)
        .is_some_and(|path| path.ends_with("/compact"))
        || elements(&http["body"]["input"])
            .last()
            .is_some_and(|item| item["type"] == "compaction_trigger");
    if compacts
        || (has_replies && says(&asked, SUMMARY))
        || (!offers_tools && says(&system, SUMMARY))
    {
        Purpose::Summary
    } else if !offers_tools && ((is_agent && !has_replies) || says(&system, TITLE)) {
        Purpose::Aside
    } else {
        Purpose::Conversation
    }
}
