//! Where rollouts are kept, whose they are, and what they say about their run.

use std::path::{Path, PathBuf};

use jiff::ToSpan;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::row::payload_fields;
use crate::formats::fields::{Fields, Sample};
use crate::formats::{Companions, Environment, Facts, Identity, Titles, codex};
use crate::model::{About, Fact, Key, Setup, Subagent};

/// For how many days after a thread's start its subagents are looked for.
const SUBAGENT_DAYS: usize = 14;

pub fn homes(environment: &Environment<'_>) -> Vec<PathBuf> {
    let home = (environment.variable)("CODEX_HOME");
    let home = home.unwrap_or_else(|| environment.home.join(".codex"));
    let names = ["sessions", "archived_sessions", TITLES.file_name];
    names.map(|name| home.join(name)).into()
}

pub const TITLES: Titles = Titles {
    file_name: "session_index.jsonl",
    read: |record| {
        let entry = Fields::of(record);
        entry
            .get("id")
            .string()
            .zip(entry.get("thread_name").string())
    },
};

pub fn continues(records: &[&str]) -> bool {
    let meta = records.first().map(|record| payload_fields(record));
    meta.is_some_and(|meta| resumed_at(&meta).is_some())
}

/// A thread that is reverted goes on in a new file, from an ordinal of the old one. A fork starts from its parent's.
pub fn resumed_at(meta: &Fields<'_>) -> Option<u64> {
    let base = meta.get("history_base").fields();
    let (parent, from) = (
        meta.get("forked_from_id").text(),
        base.get("thread_id").text(),
    );
    let end = base.get("end_ordinal_exclusive").count();
    end.filter(|_| parent.is_none() || parent != from)
}

/// A subagent's rollout is filed like any other, under the day on which it started.
pub fn companions(log: &Path, _: &Identity) -> Companions {
    let folder = log.parent().unwrap_or(log);
    let folders = days_from(folder).unwrap_or_else(|| vec![folder.to_owned()]);
    let shared = folders
        .into_iter()
        .map(|folder| (folder, "rollout-".to_owned()));
    Companions {
        shared: shared.collect(),
        ..Companions::default()
    }
}

/// A folder `YYYY/MM/DD`, and those of the days that follow.
fn days_from(folder: &Path) -> Option<Vec<PathBuf>> {
    let root = folder.ancestors().nth(3)?;
    let name = folder.strip_prefix(root).ok()?.to_str()?;
    let first: Date = name.replace(['/', '\\'], "-").parse().ok()?;
    let days = first.series(1.day()).take(SUBAGENT_DAYS);
    Some(
        days.map(|day| root.join(day.strftime("%Y/%m/%d").to_string()))
            .collect(),
    )
}

pub fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let mut recognised = false;
    for row in records.iter() {
        let payload = row.get("payload");
        match row.get("type").text().as_deref() {
            Some("session_meta") if payload.is_present() => {
                return Some(identity(&payload.fields()));
            }
            Some("response_item" | "event_msg" | "turn_context" | "token_usage_record") => {
                recognised |= payload.is_present();
            }
            None if ["id", "timestamp", "instructions"]
                .iter()
                .all(|key| row.has(key)) =>
            {
                return Some(identity(row));
            }
            None => recognised |= row.get("record_type").text().as_deref() == Some("state"),
            Some(_) => {}
        }
    }
    recognised.then(Identity::default)
}

fn identity(meta: &Fields<'_>) -> Identity {
    let id = meta.get("id").string();
    let spawn = meta.get("source").fields().get("subagent").fields();
    let spawn = spawn.get("thread_spawn").fields();
    let parent = [meta, &spawn]
        .into_iter()
        .find_map(|fields| fields.get("parent_thread_id").string());
    codex::identity(id, parent, meta.get("session_id").string())
}

#[derive(Default, Serialize, Deserialize)]
pub struct Session {
    /// The earliest thread that this one is known to descend from. Forks and subagents share it.
    lineage: Option<Key>,
    /// It is a fork or a subagent, and may start with its parent's records.
    pub may_replay: bool,
    /// The latest prompt.
    pub prompt: Option<Key>,
    /// The ordinal at which a subagent's own records start, after those copied from its parent.
    own_from: Option<u64>,
    /// That of the record in hand.
    pub ordinal: Option<u64>,
    /// Rollouts from before envelopes hold response items alone.
    pub has_events: bool,
    pub model: Option<String>,
    cwd: Option<String>,
    window: Option<u64>,
}

impl Session {
    /// The key of something that has this mark in the thread and in every copy of it.
    pub fn key(&self, mark: impl AsRef<[u8]>) -> Option<Key> {
        Some(self.lineage?.and(mark))
    }

    pub fn start(&mut self, meta: &Fields<'_>, out: &mut Facts) {
        let is_own = self.lineage.is_none();
        let Identity { native_id, scope } = identity(meta);
        let forked_from = meta.get("forked_from_id").string();
        let origin = forked_from.as_ref().filter(|_| scope.is_main());
        self.lineage = origin.or(native_id.as_ref()).map(Key::of);
        // A fork that copies its parent's records copies this one too.
        if !is_own {
            return;
        }
        self.may_replay = forked_from.is_some() || !scope.is_main();
        self.cwd = meta.get("cwd").string();
        self.own_from = meta.get("subagent_history_start_ordinal").count();
        let git = meta.get("git").fields();
        out.about(About {
            agent_version: meta.get("cli_version").string(),
            cwd: self.cwd.clone(),
            git_branch: git.get("branch").string(),
            git_commit: git.get("commit_hash").string(),
            forked_from: forked_from.filter(|_| scope.is_main()),
            ..About::default()
        });
        if let Some(id) = scope.agent_id() {
            out.push(Fact::Subagent(Subagent {
                id: id.to_owned(),
                name: meta.any(&["agent_role", "agent_nickname"]).string(),
                ..Subagent::default()
            }));
        }
        let instructions = meta.get("base_instructions");
        let system = instructions.string();
        let system = system.or_else(|| instructions.fields().get("text").string());
        if system.is_some() {
            out.push(Fact::Setup(Setup {
                system,
                ..Setup::default()
            }));
        }
    }

    pub fn settle(&mut self, cwd: Option<&str>, model: Option<&str>, out: &mut Facts) {
        out.about(About {
            cwd: changed(&mut self.cwd, cwd.map(str::to_owned)),
            model: changed(&mut self.model, model.map(str::to_owned)),
            ..About::default()
        });
    }

    pub fn window(&mut self, tokens: Option<u64>, out: &mut Facts) {
        out.about(About {
            context_window: changed(&mut self.window, tokens),
            ..About::default()
        });
    }

    pub fn is_inherited(&self) -> bool {
        self.ordinal.is_some() && self.ordinal < self.own_from
    }

    pub fn has_folder(&self) -> bool {
        self.cwd.is_some()
    }
}

/// The new value, which is also kept, if it is news.
fn changed<T: Clone + PartialEq>(known: &mut Option<T>, new: Option<T>) -> Option<T> {
    let new = new.filter(|new| known.as_ref() != Some(new))?;
    Some(known.insert(new).clone())
}
