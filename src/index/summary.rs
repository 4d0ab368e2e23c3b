//! A run in one row: the `run` entity, a row of `list`, and the body of its manifest.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::ledger::{Item, Ledger, Tally, Totals};
use crate::findings::Code;
use crate::formats::{self, Writing};
use crate::model::{About, Seq, Status, Time, Usage};
use crate::run::{Run, StepKind};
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

/// What a summary needs of the parts of a run, added in order.
#[derive(Default)]
struct Outline {
    /// Where the main agent's records do not say, the first subagent's that does is taken.
    of_subagents: About,
    task: Option<String>,
    subagent_task: Option<String>,
    last_model: Option<String>,
    started_at: Option<Time>,
    updated_at: Option<Time>,
    tally: Tally,
    cost: Option<f64>,
    subagents: u64,
    damaged_records: u64,
    unknown_records: u64,
}

impl Outline {
    /// `ledger` is this part's.
    pub fn and(mut self, part: &Run, ledger: &Ledger) -> Self {
        for thread in part.threads() {
            let (started_at, updated_at) = (thread.started_at, thread.updated_at);
            self.started_at = self.started_at.into_iter().chain(started_at).min();
            self.updated_at = self.updated_at.max(updated_at);
            if thread.scope.is_main() {
                self.task = self.task.or_else(|| thread.task.clone());
                let model = thread
                    .calls
                    .iter()
                    .rev()
                    .find_map(|call| call.info.model.clone());
                self.last_model = model.or(self.last_model);
            } else {
                self.subagent_task = self.subagent_task.or_else(|| thread.task.clone());
                self.of_subagents = self.of_subagents.or(thread.about.clone());
                self.subagents += u64::from(!thread.steps.is_empty());
            }
        }
        for entry in &ledger.entries {
            self.tally.add(entry);
            if let Item::Model {
                cost: Some(cost), ..
            } = entry.item
            {
                self.cost = Some(self.cost.map_or(cost, |sum| sum + cost));
            }
        }
        self.damaged_records += part.flaws.damaged.len() as u64;
        self.unknown_records += part.flaws.unknown.values().sum::<u64>();
        self
    }

    /// `last` is the part that was added last, and `codes` are those of the whole run's findings.
    pub fn finish(self, last: &Run, codes: impl IntoIterator<Item = Code>) -> Summary {
        let (row, main) = (last.archive.row(), last.main());
        let published = Published::of(row);
        // A subagent's file alone still says where and with what its parent ran.
        let about = main.about.clone().or(self.of_subagents);
        let Totals {
            prompts,
            model_calls,
            tool_calls,
            failed_tool_calls,
            tokens,
        } = self.tally.totals();
        let title = published.title.or_else(|| main.about.title.clone());
        Summary {
            id: row.id.clone(),
            format: row.format.clone(),
            agent: about
                .agent
                .unwrap_or_else(|| last.format().agent.to_owned()),
            agent_version: about.agent_version,
            driver: published.driver,
            native_id: row.native_id.clone(),
            title: title.or(self.task).or(self.subagent_task),
            cwd: published.cwd.or(about.cwd),
            git_branch: published.git_branch.or(about.git_branch),
            model: self.last_model.or(about.model),
            status: published
                .status
                .or(main.about.status)
                .unwrap_or_else(|| last.status_by_last_step()),
            sync: published.sync.unwrap_or_else(|| last.sync_state()),
            started_at: published.started_at.or(self.started_at),
            updated_at: published.updated_at.or(self.updated_at),
            head_seq: main.head,
            prompts,
            model_calls,
            tool_calls,
            failed_tool_calls,
            tokens,
            // Rounded, so that the noise of a floating-point sum does not show.
            cost: self
                .cost
                .map(|sum| (sum * 1e12).round() / 1e12)
                .or(main.about.total_cost),
            subagents: self.subagents,
            damaged_records: self.damaged_records,
            unknown_records: self.unknown_records,
            findings: codes
                .into_iter()
                .map(|code| code.name().to_owned())
                .collect(),
            forked_from: main.about.forked_from.clone(),
            same_as: Vec::new(),
        }
    }
}

impl Run {
    pub fn summary(&self) -> Result<Summary> {
        self.summarise(&Ledger::of(self))
    }

    /// `ledger` is this run's.
    pub fn summarise(&self, ledger: &Ledger) -> Result<Summary> {
        let codes: std::collections::BTreeSet<Code> = crate::findings::of(self)?
            .iter()
            .map(|finding| finding.code)
            .collect();
        Ok(Outline::default().and(self, ledger).finish(self, codes))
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
