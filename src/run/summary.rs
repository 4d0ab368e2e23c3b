//! A run in one row: the `run` entity, a row of `list`, and the body of its manifest.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::ledger::{Item, Ledger, Totals};
use super::{Run, StepKind};
use crate::formats::{self, Writing};
use crate::model::{Seq, Status, Time, Usage};
use crate::store::{RunRow, Tail};

/// How the stored run stands to its source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SyncState {
    #[default]
    Complete,
    /// Part of it is missing: a record still being written, or the parent of a subagent.
    Partial,
    /// Its provider did not show it in the last collection.
    Stale,
    /// Its provider no longer has it.
    Deleted,
    /// The file that it came from is gone.
    SourceGone,
}

impl SyncState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::Partial => "partial",
            Self::Stale => "stale",
            Self::Deleted => "deleted",
            Self::SourceGone => "source-gone",
        }
    }
}

/// What a connector or a provider says of a run. It outranks what the records say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Published {
    /// The name of the configured source, or the connector's id for it.
    pub source: Option<String>,
    pub driver: Option<String>,
    pub title: Option<String>,
    pub cwd: Option<String>,
    pub git_branch: Option<String>,
    pub status: Option<Status>,
    pub sync: Option<SyncState>,
    pub started_at: Option<Time>,
    pub updated_at: Option<Time>,
}

impl Published {
    pub fn of(row: &RunRow) -> Self {
        row.published
            .as_deref()
            .and_then(|json| serde_json::from_str(json).ok())
            .unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub id: String,
    pub format: String,
    pub agent: String,
    pub agent_version: Option<String>,
    pub driver: Option<String>,
    pub native_id: Option<String>,
    pub title: Option<String>,
    pub cwd: Option<String>,
    pub git_branch: Option<String>,
    pub model: Option<String>,
    pub status: Status,
    pub sync: SyncState,
    pub started_at: Option<Time>,
    pub updated_at: Option<Time>,
    pub head_seq: Seq,
    pub prompts: Option<u64>,
    pub model_calls: Option<u64>,
    pub tool_calls: u64,
    pub failed_tool_calls: Option<u64>,
    pub tokens: Option<Usage>,
    /// In US dollars, as recorded.
    pub cost: Option<f64>,
    pub subagents: u64,
    pub damaged_records: u64,
    pub unknown_records: u64,
    /// The codes of its findings, each once.
    pub findings: Vec<String>,
    /// The native id of the run that it is a fork of.
    pub forked_from: Option<String>,
    /// The ids of the other views of its conversation. They depend on the store, so are filled in when read.
    pub same_as: Vec<String>,
}

impl Summary {
    /// Whether it seems to be going on: it is unfinished, and was active in the last two minutes.
    pub fn is_live(&self) -> bool {
        let is_recent = self
            .updated_at
            .is_some_and(|updated| Time::now().millis().abs_diff(updated.millis()) < 120_000);
        is_recent && matches!(self.status, Status::Active | Status::Unknown)
    }

    /// Of the views of one conversation, the least is the one to count.
    pub fn view_rank(&self) -> (Writing, usize) {
        let found = formats::all()
            .enumerate()
            .find(|(_, format)| format.name == self.format);
        found.map_or((Writing::PerProcess, usize::MAX), |(place, format)| {
            (format.writing, place)
        })
    }
}

impl Run {
    pub fn summary(&self) -> Result<Summary> {
        self.summarise(&Ledger::of(self))
    }

    /// `ledger` is this run's.
    pub fn summarise(&self, ledger: &Ledger) -> Result<Summary> {
        let row = self.archive.row();
        let published = Published::of(row);
        let mut about = crate::model::About::default();
        // A subagent's file alone still says where and with what its parent ran.
        self.threads
            .iter()
            .rev()
            .for_each(|thread| about.update(thread.about.clone()));
        let main = self.main();
        let Totals {
            prompts,
            model_calls,
            tool_calls,
            failed_tool_calls,
            tokens,
        } = ledger.totals();
        let costs = ledger.entries.iter().filter_map(|entry| {
            if let Item::Model { cost, .. } = entry.item {
                cost
            } else {
                None
            }
        });
        let last_model = main
            .calls
            .iter()
            .rev()
            .find_map(|call| call.info.model.clone());
        let times = || {
            self.threads
                .iter()
                .flat_map(|thread| [thread.started_at, thread.updated_at])
                .flatten()
        };
        Ok(Summary {
            id: row.id.clone(),
            format: row.format.clone(),
            agent: about
                .agent
                .unwrap_or_else(|| self.format().agent.to_owned()),
            agent_version: about.agent_version,
            driver: published.driver,
            native_id: row.native_id.clone(),
            title: published
                .title
                .or(main.about.title.clone())
                .or_else(|| self.threads.iter().find_map(|thread| thread.task.clone())),
            cwd: published.cwd.or_else(|| {
                self.threads
                    .iter()
                    .find_map(|thread| thread.about.cwd.clone())
            }),
            git_branch: published.git_branch.or(about.git_branch),
            model: last_model.or(about.model),
            status: published
                .status
                .or(main.about.status)
                .unwrap_or_else(|| self.status_by_last_step()),
            sync: published.sync.unwrap_or_else(|| self.sync_state()),
            started_at: published.started_at.or_else(|| times().min()),
            updated_at: published.updated_at.or_else(|| times().max()),
            head_seq: main.head,
            prompts,
            model_calls,
            tool_calls,
            failed_tool_calls,
            tokens,
            cost: costs.reduce(std::ops::Add::add).or(main.about.total_cost),
            subagents: self
                .threads
                .iter()
                .filter(|thread| !thread.scope.is_main() && !thread.steps.is_empty())
                .count() as u64,
            damaged_records: self.flaws.damaged.len() as u64,
            unknown_records: self.flaws.unknown.values().sum(),
            findings: self.finding_codes()?,
            forked_from: main.about.forked_from.clone(),
            same_as: Vec::new(),
        })
    }

    fn finding_codes(&self) -> Result<Vec<String>> {
        let mut codes = Vec::from_iter(self.findings()?.iter().map(|it| it.code.name().to_owned()));
        codes.dedup();
        Ok(codes)
    }

    /// A file shows that its agent has stopped, but never that it is still at work.
    fn status_by_last_step(&self) -> Status {
        let is_aside = |kind: &StepKind| {
            matches!(
                kind,
                StepKind::Compaction { .. }
                    | StepKind::Text {
                        voice: crate::model::Voice::Injected
                            | crate::model::Voice::System
                            | crate::model::Voice::Summary,
                        ..
                    }
            )
        };
        match self
            .main()
            .steps
            .iter()
            .map(|step| &step.kind)
            .rfind(|kind| !is_aside(kind))
        {
            Some(StepKind::TurnEnd(_)) => Status::Inactive,
            _ => Status::Unknown,
        }
    }

    fn sync_state(&self) -> SyncState {
        let main = self.lane(self.main());
        let lanes = self.archive.lanes();
        let mut sources = lanes
            .iter()
            .filter(|lane| lane.scope.is_main() || main.sources.is_empty())
            .flat_map(|lane| &lane.sources);
        let is_cut = lanes.iter().any(|lane| {
            lane.chunks
                .last()
                .is_some_and(|chunk| chunk.tail == Tail::Partial)
        });
        if sources.all(|source| source.gone) {
            SyncState::SourceGone
        } else if main.sources.is_empty() || is_cut {
            SyncState::Partial
        } else {
            SyncState::Complete
        }
    }
}
