//! A run: from stored records to steps, entities, stages and file state.
//!
//! Loading turns each chunk's events into small [marks](crate::records::marks). Opening a run folds its marks into
//! [`Thread`]s, which hold its whole structure but none of its long text. That is read on demand, by
//! decoding the one chunk that holds it.

mod bodies;
mod checks;
mod context;
mod entities;
mod file_memo;
mod file_names;
mod file_state;
mod files;
mod fold;
mod stages;
mod state;
mod thread;
mod tree;

use std::sync::Arc;

use anyhow::Result;

pub use checks::{CheckRow, CheckRun};
pub use context::{Context, Entry};
pub use entities::{Entity, raw_value};
pub use file_state::FileState;
pub use files::{Moment, MomentKind};
#[cfg(test)]
pub use fold::thread_of;
pub use stages::{Member, Stage, StageKind};
pub use thread::{
    Call, Effect, Outcome, Parent, Position, Spot, Step, StepKind, Thread, Tool, Touch,
};

use crate::formats::Format;
use crate::model::{Error, Scope, Seq, path};
use crate::records::Archive;
use crate::store::{RunRow, Store};

/// A run's structure, as of its newest record or of an earlier one.
pub struct Run {
    archive: Arc<Archive>,
    /// The main agent's, which may be empty, and then its subagents' in the order in which they started.
    threads: Vec<Thread>,
    names: file_names::FileNames,
    pub flaws: Flaws,
    file_memos: file_memo::FileMemos,
}

/// The records that gave no facts, or not all of them.
#[derive(Clone, Debug, Default)]
pub struct Flaws {
    pub damaged: Vec<(Scope, Seq, crate::formats::record::Damage)>,
    /// How many records there are of each type that the reader does not know.
    pub unknown: std::collections::BTreeMap<String, u64>,
}

impl Run {
    pub fn open(store: &Store, row: RunRow) -> Result<Self> {
        Self::of(Arc::new(Archive::open(store, row)?))
    }

    pub fn of(archive: Arc<Archive>) -> Result<Self> {
        fold::fold(archive, None)
    }

    /// The run as it was at `seq` of one thread. Subagents with files of their own are cut at that time.
    pub fn as_of(&self, thread: &Thread, seq: Seq) -> Result<Self> {
        fold::fold(Arc::clone(&self.archive), Some((thread.lane, seq)))
    }

    /// The run as it was when the main agent and these subagents had these heads, and no other had begun.
    pub fn as_of_heads(&self, main: Seq, subagents: &[(Scope, Seq)]) -> Result<Self> {
        let listed = |scope: &Scope| {
            subagents
                .iter()
                .find(|(known, _)| known == scope)
                .map_or(0, |(_, head)| *head)
        };
        fold::up_to(Arc::clone(&self.archive), |scope| {
            if scope.is_main() { main } else { listed(scope) }
        })
    }

    pub fn id(&self) -> &str {
        &self.archive.row().id
    }

    pub fn format(&self) -> &'static Format {
        self.archive.format()
    }

    pub fn archive(&self) -> &Arc<Archive> {
        &self.archive
    }

    pub fn threads(&self) -> &[Thread] {
        &self.threads
    }

    pub fn main(&self) -> &Thread {
        // The fold always makes the main thread first.
        &self.threads[0]
    }

    pub fn thread(&self, scope: &Scope) -> Option<&Thread> {
        self.threads.iter().find(|thread| thread.scope == *scope)
    }

    /// The thread that a key names, or that a prefix of its key or id alone fits. Several fits are an error.
    pub fn find_thread(&self, key: &str) -> Result<Option<&Thread>> {
        if let Some(exact) = Scope::parse(key).and_then(|scope| self.thread(&scope)) {
            return Ok(Some(exact));
        }
        let fits = |thread: &&Thread| {
            thread.scope.to_string().starts_with(key)
                || thread
                    .scope
                    .agent_id()
                    .is_some_and(|id| id.starts_with(key))
        };
        match self
            .threads
            .iter()
            .filter(fits)
            .collect::<Vec<_>>()
            .as_slice()
        {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            several => {
                let keys: Vec<String> = several
                    .iter()
                    .map(|thread| thread.scope.to_string())
                    .collect();
                let error = Error::ambiguous(format!("scope `{key}` is ambiguous"));
                Err(error
                    .hint(format!("it could be {}", keys.join(", ")))
                    .into())
            }
        }
    }

    /// The thread that `--scope` names, or without it the main one.
    pub fn thread_named(&self, key: Option<&str>) -> Result<&Thread> {
        let Some(key) = key else {
            return Ok(self.main());
        };
        self.find_thread(key)?.ok_or_else(|| {
            let keys = Vec::from_iter(self.threads.iter().map(|thread| thread.scope.to_string()));
            let error = Error::not_found(format!("the run has no scope `{key}`"));
            error.hint(format!("it has {}", keys.join(", "))).into()
        })
    }

    /// The steps of every thread, ordered by time.
    pub fn steps(&self) -> Vec<(&Thread, &Step)> {
        let mut steps: Vec<_> = self
            .threads
            .iter()
            .flat_map(|thread| thread.steps.iter().map(move |step| (thread, step)))
            .collect();
        steps.sort_by_key(|(thread, step)| thread.position(step.seq));
        steps
    }

    /// The run's folder, resolved.
    pub fn root(&self) -> Option<&str> {
        self.names.root()
    }

    /// The run's name for a file that a user wrote as relative, absolute or `file:PATH`.
    pub fn file_name(&self, written: &str) -> String {
        let written = written.strip_prefix("file:").unwrap_or(written);
        self.names.of(&path::resolve(self.root(), written))
    }
}

/// As [`Run::file_name`], for a run whose folder is `root`.
pub fn file_name(root: Option<&str>, written: &str) -> String {
    let resolved = path::resolve(root, written.strip_prefix("file:").unwrap_or(written));
    path::within_run(root, &resolved).to_owned()
}
