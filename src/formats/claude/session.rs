//! Claude Code's own session files, from version 1.0 on.

use serde::{Deserialize, Serialize};

use super::conversation::{Conversation, compaction};
use super::outcome::Awaited;
use super::progress::Progress;
use super::row::Row;
use super::tree::{Sidechains, Tip};
use super::{attachment, changed, requests, scope_of};
use crate::formats::fields::{Fields, Sample};
use crate::formats::{Facts, Identity, Reader};
use crate::model::{
    About, ApiError, Category, Event, Fact, Key, Scope, Subagent, Time, TurnEnd, Voice,
};

/// The `agentId` in `calls.jsonl.record`, which logs requests beside the conversation, such as a compaction's.
const SIDE_CALLS: &str = "model-calls";

/// Rows that say nothing that another does not, with their place on the timeline.
const BOOKKEEPING: &[(&str, Category)] = &[
    ("file-history-snapshot", Category::Session),
    ("queue-operation", Category::Session),
    ("api-request", Category::Provider),
    ("api-request-blob", Category::Provider),
    ("api-request-route", Category::Provider),
    ("call-started", Category::Tool),
    ("tools-used", Category::Tool),
    ("last-prompt", Category::Session),
    ("mode", Category::Session),
    ("permission-mode", Category::Session),
    ("atis-latch", Category::Session),
    ("agent-name", Category::Session),
    ("agent-color", Category::Session),
    ("agent-setting", Category::Session),
    ("attribution-snapshot", Category::Session),
    ("worktree-state", Category::Session),
    ("pr-link", Category::Session),
    ("tag", Category::Session),
    ("relocated", Category::Session),
];

pub fn identify(rows: &[Sample<'_>]) -> Option<Identity> {
    let is_row = |row: &&Sample<'_>| {
        let kind = row.get("type").text().unwrap_or_default();
        let known = match kind.as_ref() {
            "user" | "assistant" => row.get("message").fields().has("content"),
            "system" | "attachment" => row.has("parentUuid"),
            kind => kind.contains('-') && BOOKKEEPING.iter().any(|(name, _)| *name == kind),
        };
        known && row.has("sessionId")
    };
    let row = rows.iter().find(is_row)?;
    // A subagent's rows may also lie in its parent's file, which then has rows of its own.
    let has_main = rows
        .iter()
        .any(|row| row.get("isSidechain").flag() == Some(false));
    let agent = row.get("agentId").text().filter(|_| !has_main);
    Some(Identity {
        native_id: row.get("sessionId").string(),
        scope: scope_of(agent.as_deref()),
    })
}

/// `/cd` moves a session's file, and rows beside the conversation may still be written to the old place.
pub fn is_stub(records: &[&str]) -> bool {
    let mut rows = records.iter().map(|record| Fields::of(record));
    !records.is_empty() && rows.all(|row| row.has("type") && !row.has("message"))
}

#[derive(Default, Serialize, Deserialize)]
pub struct Session {
    conversation: Conversation,
    tip: Tip,
    sidechains: Sidechains,
    progress: Progress,
    cwd: String,
    version: String,
    git_branch: String,
    is_fork: bool,
    named_by_user: bool,
    /// The hash of the system prompt and tools in force.
    shape: Option<Key>,
}

impl Reader for Session {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let row: Row<'_> = serde_json::from_str(record)?;
        out.time = row.timestamp.get().and_then(Time::parse);
        let inline = row.is_sidechain.is_true() && out.scope.is_main();
        let starts_subagent = inline && self.enter_sidechain(&row, out);
        self.about(&row, out);
        let node = row.node();
        if let Some(node) = node {
            if !inline && let Some(to) = self.tip.follow(&row, node) {
                out.push(Fact::Rewind { to });
            }
            out.push(Fact::Node(node));
        }
        match row.kind.as_str() {
            "assistant" => {
                out.kind("assistant");
                self.conversation.assistant(row, None, out);
            }
            "user" if row.agent_id.as_str() == SIDE_CALLS => out.kind("user"),
            "user" => {
                out.kind("user");
                if self.conversation.user(row, out) && !inline {
                    node.into_iter().for_each(|node| self.tip.prompted(node));
                }
            }
            "progress" => {
                out.kind("progress");
                out.label.category = Some(Category::Tool);
                self.progress.read(row, &self.conversation, out);
            }
            "system" if row.subtype.as_str() == "turn_duration" => {
                out.kind("system/turn_duration");
                self.conversation.end_turn(TurnEnd::Completed, out);
            }
            "system" => system(&Fields::of(record), &row, out),
            "attachment" => attachment::read(&Fields::of(record), &row, self.shape.is_some(), out),
            kind => match BOOKKEEPING.iter().find(|(name, _)| *name == kind) {
                Some(&(name, category)) => {
                    out.kind(name);
                    out.label.category = Some(category);
                }
                None => self.note(kind, &Fields::of(record), out),
            },
        }
        if starts_subagent {
            self.link_sidechain(out);
        }
        Ok(())
    }
}

impl Session {
    /// Moves into the row's subagent, and says whether the row is its first.
    fn enter_sidechain(&mut self, row: &Row<'_>, out: &mut Facts) -> bool {
        let (id, first) = match row.agent_id.get() {
            Some(id) => (id, row.parent().is_none()),
            None => self.sidechains.place(row),
        };
        out.scope = Scope::agent(id);
        first
    }

    /// Nothing names the call that started an inline subagent, but its first prompt is that call's.
    fn link_sidechain(&mut self, out: &mut Facts) {
        let asked = out.events.iter().find_map(|Event { fact, .. }| match fact {
            Fact::Text(text) if text.voice == Voice::Prompt => Some(Key::of(&text.text)),
            _ => None,
        });
        let awaited = &mut self.conversation.awaited;
        let call = awaited.iter().find_map(|(call, awaited)| {
            matches!(awaited, Awaited::Subagent { prompt, .. } if Some(*prompt) == asked)
                .then_some(*call)
        });
        if let Some(Awaited::Subagent { link, .. }) = call.and_then(|call| awaited.take(&call)) {
            let id = out.scope.agent_id().unwrap_or_default().to_owned();
            out.push(Fact::Subagent(Subagent { id, ..link }));
        }
    }

    fn about(&mut self, row: &Row<'_>, out: &mut Facts) {
        let mut about = About {
            cwd: changed(&mut self.cwd, &row.cwd),
            agent_version: changed(&mut self.version, &row.version),
            ..About::default()
        };
        if out.scope.is_main() {
            about.git_branch = changed(&mut self.git_branch, &row.git_branch);
        }
        if row.forked_from.is_present() && !std::mem::replace(&mut self.is_fork, true) {
            about.forked_from = row.forked_from.fields().get("sessionId").string();
        }
        out.about(about);
    }

    /// Rows beside the conversation that say something about the run.
    fn note(&mut self, kind: &str, record: &Fields<'_>, out: &mut Facts) {
        out.kind(kind.to_owned());
        let mut about = About::default();
        match kind {
            "custom-title" => {
                self.named_by_user = true;
                about.title = record.get("customTitle").string();
            }
            "ai-title" | "summary" => {
                let title = record.any(&["aiTitle", "summary"]).string();
                out.summary(title.as_deref().unwrap_or_default());
                // A summary may well be of another session.
                let leaf = record.get("leafUuid").string();
                let ours = leaf.is_none_or(|leaf| self.tip.holds(Key::of(leaf)));
                about.title = title.filter(|_| ours && !self.named_by_user);
            }
            "cost-state" => about.total_cost = record.get("totalCostUSD").number(),
            "api-request-shape" => {
                out.label.category = Some(Category::Provider);
                let shape = Some(Key::of(record.get("shape").source()));
                if std::mem::replace(&mut self.shape, shape) != shape {
                    let setup = requests::setup(record.get("shape"));
                    out.push(Fact::Setup(setup));
                }
            }
            _ => out.unknown(kind.to_owned()),
        }
        out.about(about);
    }
}

fn system(record: &Fields<'_>, row: &Row<'_>, out: &mut Facts) {
    match row.subtype.get() {
        Some(subtype) => out.kind(format!("system/{subtype}")),
        None => out.kind("system"),
    }
    match row.subtype.as_str() {
        "compact_boundary" => out.push(Fact::Compaction(compaction(record))),
        "api_error" => {
            let error = row.error.fields();
            let words = error.any(&["formatted", "message"]).string();
            out.push(Fact::ApiError(ApiError {
                message: words.unwrap_or_else(|| row.error.source().to_owned()),
                status: error.get("status").parse(),
            }));
        }
        _ => out.summary(&record.get("content").text().unwrap_or_default()),
    }
}
