//! A run in one row: the `run` entity, a row of `list`, and the body of its manifest.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::ledger::{Ledger, Totals};
use super::{Subtotals, filter};
use crate::findings::{self, Finding};
use crate::formats::{self, Writing};
use crate::model::{Grade, Seq, Status, Time, Usage, Voice};
use crate::records::archive::BROKEN_INDEX;
use crate::records::{Published, SyncState};
use crate::run::{Run, Step, StepKind};
use crate::store::{SummaryRow, Tail};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
    /// Those of them that are problems.
    pub problems: Vec<String>,
    /// The task of an evaluation that it tried, and how it was judged.
    pub task: Option<String>,
    pub outcome: Option<Grade>,
    /// The native id of the run that it is a fork of.
    pub forked_from: Option<String>,
    /// The ids of the other views of its conversation. They depend on the store, so are filled in when read.
    pub same_as: Vec<String>,
}

impl Summary {
    pub fn of(run: &Run) -> Result<Self> {
        Ok(Self::with(run, &Ledger::of(run), &findings::of(run)?))
    }

    /// For those who already have the run's ledger and findings.
    pub fn with(run: &Run, ledger: &Ledger, findings: &[Finding]) -> Self {
        let (row, main, threads) = (run.archive().row(), run.main(), run.threads());
        let published = Published::of(row);
        let subagents = || threads.iter().skip(1);
        // A subagent's file alone still says where and with what its parent ran.
        let about = subagents().fold(main.about.clone(), |about, it| about.or(it.about.clone()));
        let task = || threads.iter().find_map(|thread| thread.task.clone());
        let last_model = main
            .calls
            .iter()
            .rev()
            .find_map(|call| call.info.model.clone());
        let Totals {
            prompts,
            model_calls,
            tool_calls,
            failed_tool_calls,
            tokens,
        } = ledger.totals();
        let codes = |wanted: fn(&Finding) -> bool| {
            let codes =
                BTreeSet::from_iter(findings.iter().filter(|it| wanted(it)).map(|it| it.code));
            codes.iter().map(|code| code.name().to_owned()).collect()
        };
        Self {
            id: row.id.clone(),
            format: row.format.clone(),
            agent: about.agent.unwrap_or_else(|| run.format().agent.to_owned()),
            agent_version: about.agent_version,
            driver: published.driver,
            native_id: row.native_id.clone(),
            title: published.title.or(main.about.title.clone()).or_else(task),
            cwd: published.cwd.or(about.cwd),
            git_branch: published.git_branch.or(about.git_branch),
            model: last_model.or(about.model),
            status: published
                .status
                .or(main.about.status)
                .unwrap_or_else(|| status_by_last_step(run)),
            sync: published.sync.unwrap_or_else(|| sync_state(run)),
            started_at: published
                .started_at
                .or(threads.iter().filter_map(|it| it.started_at).min()),
            updated_at: published
                .updated_at
                .or(threads.iter().filter_map(|it| it.updated_at).max()),
            head_seq: main.head,
            prompts,
            model_calls,
            tool_calls,
            failed_tool_calls,
            tokens,
            cost: ledger.recorded_cost().or(main.about.total_cost),
            subagents: subagents().filter(|it| !it.steps.is_empty()).count() as u64,
            damaged_records: run.flaws.damaged.len() as u64,
            unknown_records: run.flaws.unknown.values().sum(),
            findings: codes(|_| true),
            problems: codes(Finding::is_problem),
            task: about.task,
            outcome: published.outcome.or(about.outcome),
            forked_from: main.about.forked_from.clone(),
            same_as: Vec::new(),
        }
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        postcard::from_bytes(bytes).context(BROKEN_INDEX)
    }

    pub(super) fn to_row(&self, ledger: &Ledger) -> Result<SummaryRow> {
        Ok(SummaryRow {
            agent: self.agent.to_lowercase(),
            format: self.format.clone(),
            title: self.title.as_deref().map(str::to_lowercase),
            folder: self.cwd.as_deref().map(filter::folder),
            is_deleted: self.sync == SyncState::Deleted,
            started_at: self.started_at,
            updated_at: self.updated_at,
            summary: postcard::to_stdvec(self)?,
            subtotals: postcard::to_stdvec(&Subtotals::of(ledger))?,
        })
    }

    /// From its first record to its last, with the waits for prompts.
    pub fn elapsed_ms(&self) -> Option<u64> {
        self.updated_at?.since(self.started_at?)
    }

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

/// A file shows that its agent has stopped, but never that it is still at work.
fn status_by_last_step(run: &Run) -> Status {
    let is_aside = |step: &Step| {
        matches!(step.kind, StepKind::Compaction { .. })
            || matches!(
                step.voice(),
                Some(Voice::Injected | Voice::System | Voice::Summary)
            )
    };
    match run.main().steps.iter().rfind(|step| !is_aside(step)) {
        Some(Step {
            kind: StepKind::TurnEnd(_),
            ..
        }) => Status::Inactive,
        _ => Status::Unknown,
    }
}

fn sync_state(run: &Run) -> SyncState {
    let (main, lanes) = (run.lane(run.main()), run.archive().lanes());
    let mut sources = lanes
        .iter()
        .filter(|lane| lane.scope.is_main() || main.sources.is_empty())
        .flat_map(|lane| &lane.sources);
    let is_cut = (lanes.iter().filter_map(|lane| lane.chunks.last()))
        .any(|chunk| chunk.tail == Tail::Partial);
    if sources.all(|source| source.gone) {
        SyncState::SourceGone
    } else if main.sources.is_empty() || is_cut {
        SyncState::Partial
    } else {
        SyncState::Complete
    }
}
