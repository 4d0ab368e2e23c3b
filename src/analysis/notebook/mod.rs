//! A run as a notebook. Opening one reads no long text: each stage's is loaded when it is asked for.

mod cell;
mod changes;
mod verdict;

use std::sync::{Arc, OnceLock};

use anyhow::{Context as _, Result};
use serde::Serialize;

pub use self::cell::{Cell, Detail, Note, StepView};
pub use self::changes::{FileDiff, file_diffs};
pub(super) use self::changes::{applied, ends};
use super::anchor::Anchors;
use super::cursor::{Cursor, Stop, Stops};
use crate::findings::{self, Finding};
use crate::index::Summary;
use crate::index::ledger::Ledger;
use crate::model::{Error, Scope, Seq, Time, ToolKind, ToolStatus, TurnEnd};
use crate::run::{Member, Run, Stage, StageKind, Step, StepKind, Thread};
use crate::shell::CheckStatus;
use crate::text::{cut_middle, one_line, plural};

const TITLE_CHARS: usize = 160;

pub struct Notebook {
    run: Arc<Run>,
    stages: Vec<Stage>,
    /// For each stage, the conditions that it meets.
    stops: Vec<Stops>,
    findings: Vec<Finding>,
    anchors: OnceLock<Anchors>,
}

/// What can be said of a stage without reading any long text.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Heading {
    /// Its place in the notebook, from 0.
    pub index: usize,
    pub kind: StageKind,
    pub scope: Scope,
    pub seq: Seq,
    pub last_seq: Seq,
    pub time: Option<Time>,
    pub turn: usize,
    pub depth: usize,
    /// The index of the stage that started its subagent.
    pub parent: Option<usize>,
    /// Empty for a prompt or a response: [`Notebook::title`] reads those.
    pub title: String,
    /// For a stage of one call.
    pub status: Option<CallStatus>,
    pub duration_ms: Option<u64>,
    /// How many tool calls it holds.
    pub calls: usize,
    pub abandoned: bool,
    pub stops: Stops,
}

/// How a call came out; for one that ran checks, how they did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum CallStatus {
    Ok,
    Passed,
    Failed,
    /// It ran no test.
    Empty,
    Denied,
    Interrupted,
    /// It has no result.
    Pending,
    /// Its result does not say.
    Unknown,
}

impl CallStatus {
    /// `None` for a step that is no call.
    pub fn of(step: &Step) -> Option<Self> {
        let late = step.tool().and_then(|tool| Some(tool.late_end?.status));
        let status = late.or(step.outcome().map(|outcome| outcome.status));
        Some(match (status, step.check_status()) {
            _ if step.is_denied() => Self::Denied,
            (Some(ToolStatus::Interrupted), _) => Self::Interrupted,
            (Some(ToolStatus::Failed), Some(CheckStatus::Passed)) if !step.runs_tests() => {
                Self::Failed
            }
            (_, Some(CheckStatus::Passed)) => Self::Passed,
            (_, Some(CheckStatus::Empty)) => Self::Empty,
            (_, Some(CheckStatus::Failed)) | (Some(ToolStatus::Failed), None) => Self::Failed,
            (Some(ToolStatus::Ok), None) => Self::Ok,
            (Some(_), _) => Self::Unknown,
            (None, _) => return step.tool().map(|_| Self::Pending),
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Empty => "ran no test",
            Self::Denied => "denied",
            Self::Interrupted => "interrupted",
            Self::Pending => "no result",
            Self::Unknown => "outcome unknown",
        }
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Denied | Self::Interrupted)
    }
}

/// A stage with its thread, so that its steps can be reached.
#[derive(Clone, Copy)]
pub struct StageRef<'a> {
    pub index: usize,
    pub stage: &'a Stage,
    pub thread: &'a Thread,
}

impl<'a> StageRef<'a> {
    pub fn members(self) -> impl DoubleEndedIterator<Item = (&'a Member, &'a Step)> {
        let members = self.stage.members.iter();
        members.filter_map(|member| Some((member, self.thread.steps.get(member.step)?)))
    }

    pub fn steps(self) -> impl DoubleEndedIterator<Item = &'a Step> {
        self.members().map(|(_, step)| step)
    }

    /// The one call with this number, or without a number all its steps.
    pub fn selected(self, call: Option<usize>) -> impl Iterator<Item = (&'a Member, &'a Step)> {
        let count = call.map_or(usize::MAX, |_| 1);
        self.members().skip(call.unwrap_or(0)).take(count)
    }

    /// How many steps the cursor can step into.
    pub fn calls(self) -> usize {
        let has_calls = self.steps().any(|step| step.tool().is_some());
        usize::from(has_calls) * self.stage.members.len()
    }

    fn stops(self) -> Stops {
        let meets = |step: &Step, stop| match stop {
            Stop::Changes => {
                self.stage.kind == StageKind::Change
                    || step.tool().is_some_and(|it| self.thread.changes_files(it))
            }
            Stop::Failures => step.has_failed(),
            Stop::Permissions => {
                self.stage.kind == StageKind::Permission
                    || step.is_denied()
                    || step.tool().is_some_and(|tool| tool.permission.is_some())
            }
            Stop::Tests => self.stage.kind == StageKind::Verify,
            Stop::Responses => self.stage.kind == StageKind::Response,
        };
        let met = |stop: &Stop| self.steps().any(|step| meets(step, *stop));
        Stop::ALL.into_iter().filter(met).collect()
    }

    fn title(self) -> String {
        let mut steps = self.steps();
        match (self.stage.kind, steps.next(), steps.next()) {
            (StageKind::Plan, ..) => "revised".to_owned(),
            (_, Some(only), None) => step_title(only),
            _ => {
                let count = |kind| {
                    let tools = self.steps().filter_map(Step::tool);
                    tools.filter(|tool| tool.kind == kind).count()
                };
                let counted = [
                    (count(ToolKind::Read), "read", "reads"),
                    (count(ToolKind::Search), "search", "searches"),
                    (count(ToolKind::Fetch), "fetch", "fetches"),
                    (
                        self.steps().filter(|it| it.has_failed()).count(),
                        "failed",
                        "failed",
                    ),
                ];
                let parts = counted.into_iter().filter(|(count, ..)| *count > 0);
                let parts: Vec<String> = parts
                    .map(|(n, one, many)| format!("{n} {}", if n == 1 { one } else { many }))
                    .collect();
                let calls = plural(self.stage.members.len(), "call");
                format!("{calls}: {}", parts.join(", "))
            }
        }
    }
}

/// A step on one line; empty for a text.
pub fn step_title(step: &Step) -> String {
    match &step.kind {
        StepKind::Text { .. } => String::new(),
        StepKind::Tool(tool) if tool.is_shell => tool.subject.clone(),
        StepKind::Tool(tool) => cut_middle(&format!("{} {}", tool.name, tool.subject), TITLE_CHARS),
        StepKind::StrayResult(_) => "the result of a call that was not recorded".to_owned(),
        StepKind::Plan => "plan revised".to_owned(),
        StepKind::Permission(permission) => match permission.granted {
            Some(true) => "granted".to_owned(),
            Some(false) => "refused".to_owned(),
            None => "asked, with no recorded answer".to_owned(),
        },
        StepKind::Compaction {
            compaction,
            dropped,
        } => {
            let sizes = match (compaction.tokens_before, compaction.tokens_after) {
                (Some(before), Some(after)) => format!(", from {before} tokens to {after}"),
                (Some(before), None) => format!(", which held {before} tokens"),
                _ => String::new(),
            };
            format!("{} left the context{sizes}", plural(dropped.len(), "step"))
        }
        StepKind::Rewind { dropped } => {
            format!(
                "{} abandoned; files stay as they were",
                plural(dropped.len(), "step")
            )
        }
        StepKind::ApiError(error) => format!("model request failed: {}", error.message),
        StepKind::TurnEnd(TurnEnd::Completed) => "turn ended".to_owned(),
        StepKind::TurnEnd(TurnEnd::Interrupted) => "turn interrupted".to_owned(),
        StepKind::TurnEnd(TurnEnd::Failed(cause)) => {
            format!("turn failed: {}", one_line(cause, TITLE_CHARS))
        }
        StepKind::Gap(what) => one_line(what, TITLE_CHARS),
    }
}

impl Notebook {
    pub fn new(run: impl Into<Arc<Run>>) -> Result<Self> {
        let run = run.into();
        let mut notebook = Self {
            stages: run.stages(),
            stops: Vec::new(),
            anchors: OnceLock::new(),
            findings: findings::of(&run)?,
            run,
        };
        notebook.stops = notebook.all().map(StageRef::stops).collect();
        Ok(notebook)
    }

    pub fn run(&self) -> &Arc<Run> {
        &self.run
    }

    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    pub fn summary(&self) -> Summary {
        Summary::with(&self.run, &Ledger::of(&self.run), &self.findings)
    }

    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    /// For each stage, the stop conditions that it meets.
    pub fn stops(&self) -> &[Stops] {
        &self.stops
    }

    pub fn stage(&self, index: usize) -> Option<StageRef<'_>> {
        let stage = self.stages.get(index)?;
        let thread = self.run.threads().get(stage.thread)?;
        Some(StageRef {
            index,
            stage,
            thread,
        })
    }

    pub(super) fn anchors(&self) -> &Anchors {
        self.anchors.get_or_init(|| Anchors::of(self))
    }

    pub fn existing(&self, index: usize) -> Result<StageRef<'_>> {
        let count = plural(self.stages.len(), "stage");
        (self.stage(index)).with_context(|| {
            Error::not_found(format!("there is no stage {index}; the run has {count}"))
        })
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = StageRef<'_>> {
        (0..self.stages.len()).filter_map(|index| self.stage(index))
    }

    pub fn heading(&self, index: usize) -> Result<Heading> {
        let at = self.existing(index)?;
        let stage = at.stage;
        let first = at.steps().next();
        let only = first.filter(|_| stage.members.len() == 1);
        Ok(Heading {
            index,
            kind: stage.kind,
            scope: at.thread.scope.clone(),
            seq: stage.seq,
            last_seq: stage.last_seq,
            time: first.and_then(|step| step.time),
            turn: stage.turn,
            depth: stage.depth,
            parent: stage.parent,
            title: at.title(),
            status: only.and_then(CallStatus::of),
            duration_ms: only.and_then(Step::duration_ms),
            calls: at.steps().filter_map(Step::tool).count(),
            abandoned: stage.abandoned,
            stops: self.stops.get(index).copied().unwrap_or_default(),
        })
    }

    /// The stage or call under a cursor on one line. For a prompt or a response this reads its text.
    pub fn title(&self, cursor: Cursor) -> Result<String> {
        let at = self.existing(cursor.stage)?;
        let Some((_, step)) = at.selected(cursor.call).next() else {
            return Ok(at.title());
        };
        Ok(match self.run.text(at.thread, step)? {
            Some(text) => one_line(&text.text, TITLE_CHARS),
            None if cursor.call.is_some() => step_title(step),
            None => at.title(),
        })
    }
}
