//! The inspector's tabs: the run as it stood at the cursor. Nothing after the cursor is in any of them.

mod entries;
mod evidence;
mod files;
mod horizon;

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::entries::TabEntry;
pub use self::evidence::Claim;
pub use self::files::{Artifact, FileRow};
use super::cursor::{Cursor, Move, Stops};
use super::notebook::{CallStatus, FileDiff, Notebook, StageRef, file_diffs};
use crate::model::{Action, Error, Evidence, PlanItem, Scope, Seq, Time};
use crate::run::{Position, Run, StageKind, Step, Thread, raw_value};
use crate::text::noise;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ValueEnum)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Tab {
    /// The diffs since the prior stop
    Changes,
    /// Every file read or changed so far
    Files,
    /// The files left behind so far, and this step's images and saved output
    Artifacts,
    /// Every run of tests so far
    Tests,
    /// The shell commands so far, with their output
    Terminal,
    /// The plan as it stood
    Plan,
    /// What is claimed of this step, and how well the records support it
    Evidence,
    /// This step's source records
    Raw,
}

impl Tab {
    pub const ALL: [Self; 8] = [
        Self::Changes,
        Self::Files,
        Self::Artifacts,
        Self::Tests,
        Self::Terminal,
        Self::Plan,
        Self::Evidence,
        Self::Raw,
    ];

    pub fn is_of_one_step(self) -> bool {
        matches!(self, Self::Evidence | Self::Raw)
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Changes => "Changes",
            Self::Files => "Files",
            Self::Artifacts => "Artifacts",
            Self::Tests => "Tests",
            Self::Terminal => "Terminal",
            Self::Plan => "Plan",
            Self::Evidence => "Evidence",
            Self::Raw => "Raw",
        }
    }
}

/// Where a cursor is.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CursorView {
    #[serde(flatten)]
    pub cursor: Cursor,
    pub kind: StageKind,
    pub scope: Scope,
    pub seq: Seq,
    /// The last record of the stage or call: what a tab shows is as of this one.
    pub last_seq: Seq,
    /// "Stage 3 of 8, Explore, call 2 of 9, seq 21".
    pub label: String,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Inspection {
    #[serde(flatten)]
    pub panel: Panel,
    /// How many earlier items the limit left out.
    pub omitted: usize,
}

/// Items are oldest first.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "tab", content = "items", rename_all = "lowercase")]
pub enum Panel {
    Changes(Vec<FileDiff>),
    Files(Vec<FileRow>),
    Artifacts(Vec<Artifact>),
    Tests(Vec<CommandRow>),
    Terminal(Vec<CommandRow>),
    /// `None` if no plan had been made.
    Plan(Option<Vec<PlanItem>>),
    Evidence(Vec<Claim>),
    Raw(Vec<RawRecord>),
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CommandRow {
    pub scope: Scope,
    pub seq: Seq,
    pub command: String,
    pub status: CallStatus,
    pub exit_code: Option<i64>,
    pub duration_ms: Option<u64>,
    /// Of a test's verdict.
    pub evidence: Option<Evidence>,
    /// Without the harness's envelope. The Tests tab gives it for the last run only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RawRecord {
    pub seq: Seq,
    pub time: Option<Time>,
    #[serde(rename = "type")]
    pub kind: String,
    /// `direction`, `method`, `id`, `traceId`, `spanId` and `parentSpanId`, where the record has them.
    #[cfg_attr(test, schemars(with = "std::collections::BTreeMap<String, String>"))]
    pub details: indexmap::IndexMap<&'static str, String>,
    pub record: Value,
}

/// The steps that a cursor has reached.
struct Past<'a> {
    notebook: &'a Notebook,
    here: StageRef<'a>,
    cursor: Cursor,
    /// `None` is the end of the run.
    horizon: Option<Position>,
}

type Reached<'a> = (&'a Thread, &'a Step);

impl<'a> Past<'a> {
    /// Those before the cursor in the notebook that had also finished by its time: subagents and calls
    /// that ran side by side are in the notebook one after the other.
    fn since(&self, first_stage: usize) -> impl Iterator<Item = Reached<'a>> {
        let Self {
            notebook,
            cursor,
            horizon,
            ..
        } = *self;
        let stages = (first_stage..=cursor.stage).filter_map(move |index| notebook.stage(index));
        let steps = stages.flat_map(move |at| {
            let last_call = cursor.call.filter(|_| at.index == cursor.stage);
            let count = last_call.map_or(usize::MAX, |call| call.saturating_add(1));
            at.steps().take(count).map(move |step| (at.thread, step))
        });
        steps.filter(move |(thread, step)| {
            horizon.is_none_or(|horizon| thread.position(step.last_seq()) <= horizon)
        })
    }

    fn current(&self) -> impl Iterator<Item = &'a Step> {
        self.here.selected(self.cursor.call).map(|(_, step)| step)
    }

    fn run(&self) -> &'a Run {
        self.notebook.run()
    }
}

impl Notebook {
    pub fn place(&self, cursor: Cursor) -> Result<CursorView> {
        let at = self.existing(cursor.stage)?;
        let steps = || at.selected(cursor.call).map(|(_, step)| step);
        let Some((first, last_seq)) = steps().next().zip(steps().map(Step::last_seq).max()) else {
            anyhow::bail!(Error::not_found(format!(
                "stage {} has no such call",
                cursor.stage
            )));
        };
        let call = cursor
            .call
            .map(|call| format!(", call {} of {}", call + 1, at.calls()));
        let scope = &at.thread.scope;
        let label = format!(
            "Stage {} of {}, {}{}, {}",
            at.index + 1,
            self.stages().len(),
            at.stage.kind.label(),
            call.unwrap_or_default(),
            scope.place(first.seq),
        );
        Ok(CursorView {
            cursor,
            kind: at.stage.kind,
            scope: scope.clone(),
            seq: first.seq,
            last_seq,
            label,
        })
    }

    /// One tab. Each of the newest `limit` items costs a read of long text, about a millisecond; earlier
    /// ones are left out, but for files and tests, which are all listed with less detail.
    pub fn inspect(
        &self,
        cursor: Cursor,
        tab: Tab,
        stops: Stops,
        limit: usize,
    ) -> Result<Inspection> {
        let prior = self.moved(cursor, Move::PreviousStop, stops);
        self.inspect_since(
            cursor,
            tab,
            if prior == cursor { 0 } else { prior.stage + 1 },
            limit,
        )
    }

    /// As [`Self::inspect`], given the first stage after the prior stop.
    pub fn inspect_since(
        &self,
        cursor: Cursor,
        tab: Tab,
        first: usize,
        limit: usize,
    ) -> Result<Inspection> {
        let here = self.existing(cursor.stage)?;
        let past = Past {
            notebook: self,
            here,
            cursor,
            horizon: Some(here.thread.position(self.place(cursor)?.last_seq)),
        };
        past.tab(tab, first, limit)
    }

    /// One tab, for all that the run did. The plan is the last one of `thread`.
    pub fn inspect_whole(&self, thread: &Thread, tab: Tab, limit: usize) -> Result<Inspection> {
        let is_fit = |at: &StageRef<'_>| tab != Tab::Plan || at.thread.index == thread.index;
        let here = self.all().rfind(is_fit).context("the run has no steps")?;
        let past = Past {
            notebook: self,
            here,
            cursor: Cursor::on(here.index),
            horizon: None,
        };
        past.tab(tab, 0, limit)
    }
}

impl Past<'_> {
    fn tab(&self, tab: Tab, first: usize, limit: usize) -> Result<Inspection> {
        let (run, here, cursor) = (self.run(), self.here, self.cursor);
        let mut omitted = 0;
        let panel = match tab {
            Tab::Changes => {
                let changes = |(thread, step): &Reached<'_>| {
                    step.tool().is_some_and(|tool| thread.changes_files(tool))
                };
                let mut diffs = Vec::new();
                for (thread, step) in newest(self.since(first).filter(changes), limit, &mut omitted)
                {
                    diffs.extend(file_diffs(run, thread, step)?);
                }
                Panel::Changes(diffs)
            }
            Tab::Files => Panel::Files(files::rows(self, limit)?),
            Tab::Artifacts => Panel::Artifacts(files::artifacts(self, limit)?),
            Tab::Tests => {
                let tests: Vec<_> = self
                    .since(0)
                    .filter(|(_, step)| step.runs_tests())
                    .collect();
                let rows = (1..)
                    .zip(&tests)
                    .map(|(n, test)| command_row(run, *test, n == tests.len()));
                Panel::Tests(rows.collect::<Result<_>>()?)
            }
            Tab::Terminal => {
                let is_shell = |(_, step): &Reached<'_>| step.tool().is_some_and(|it| it.is_shell);
                let commands = newest(self.since(0).filter(is_shell), limit, &mut omitted);
                let rows = commands
                    .into_iter()
                    .map(|command| command_row(run, command, true));
                Panel::Terminal(rows.collect::<Result<_>>()?)
            }
            Tab::Plan => {
                let last = here.selected(cursor.call).last();
                let step = last.map_or(0, |(member, _)| member.step);
                Panel::Plan(run.plan_after(here.thread, step)?)
            }
            Tab::Evidence => Panel::Evidence(evidence::claims(self)),
            Tab::Raw => {
                let seqs: std::collections::BTreeSet<Seq> =
                    self.current().flat_map(Step::seqs).collect();
                let seqs = newest(seqs.into_iter(), limit, &mut omitted);
                let records = seqs
                    .into_iter()
                    .map(|seq| raw_record(run, here.thread, seq));
                Panel::Raw(
                    records
                        .filter_map(Result::transpose)
                        .collect::<Result<_>>()?,
                )
            }
        };
        Ok(Inspection { panel, omitted })
    }
}

fn newest<T>(items: impl Iterator<Item = T>, limit: usize, omitted: &mut usize) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    *omitted = items.len().saturating_sub(limit);
    items.split_off(*omitted)
}

fn command_row(run: &Run, (thread, step): Reached<'_>, loads_text: bool) -> Result<CommandRow> {
    let outcome = step.outcome();
    let mut row = CommandRow {
        scope: thread.scope.clone(),
        seq: step.seq,
        command: step.tool().map(|it| it.subject.clone()).unwrap_or_default(),
        status: CallStatus::of(step).unwrap_or(CallStatus::Unknown),
        exit_code: outcome.and_then(|outcome| outcome.exit_code),
        duration_ms: step.duration_ms(),
        evidence: outcome.and(step.worst_check()).map(|check| check.evidence),
        output: None,
    };
    if loads_text {
        if let Some(Action::Shell { command, .. }) =
            run.tool_call(thread, step)?.map(|it| it.action)
        {
            row.command = command;
        }
        let result = run.whole_result(thread, step)?;
        row.output =
            result.map(|it| noise::without_colour(&noise::unwrap(&it.output)).into_owned());
    }
    Ok(row)
}

/// The source record at a seq, if there is one.
pub fn raw_record(run: &Run, thread: &Thread, seq: Seq) -> Result<Option<RawRecord>> {
    run.with_record(thread, seq, |record, line| RawRecord {
        seq,
        time: record.time,
        kind: record.label.kind.to_string(),
        details: record.label.details.iter().cloned().collect(),
        record: raw_value(line),
    })
}
