//! A run as a reader follows it: stages, with each subagent's under the call that started it.

use serde::Serialize;

use super::{Effect, Run, Step, StepKind, Thread, Tool};
use crate::model::{Seq, ToolKind, ToolStatus, TurnEnd, Voice};
use crate::shell::CheckStatus;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum StageKind {
    Prompt,
    /// One revision of the plan, however many calls made it.
    Plan,
    /// Reads and searches in a row.
    Explore,
    Change,
    /// A run of tests, a build or a lint.
    Verify,
    /// A turn's last text.
    Response,
    /// Any other shell command.
    Command,
    /// Any other call.
    Tool,
    Delegate,
    Permission,
    Compaction,
    Rewind,
    /// A failed request, a turn that did not complete, or a hole in the records.
    Error,
}

impl StageKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Prompt => "Prompt",
            Self::Plan => "Plan",
            Self::Explore => "Explore",
            Self::Change => "Change",
            Self::Verify => "Verify",
            Self::Response => "Response",
            Self::Command => "Command",
            Self::Tool => "Tool",
            Self::Delegate => "Delegate",
            Self::Permission => "Permission",
            Self::Compaction => "Compaction",
            Self::Rewind => "Rewind",
            Self::Error => "Error",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Stage {
    pub kind: StageKind,
    pub thread: usize,
    /// The place among the run's stages of the one that started its subagent.
    pub parent: Option<usize>,
    /// 0 for the main agent, 1 for its subagents.
    pub depth: usize,
    /// How many prompts the main agent had been given.
    pub turn: usize,
    pub seq: Seq,
    pub last_seq: Seq,
    pub abandoned: bool,
    /// Never empty; several only in a plan or an exploration.
    pub members: Vec<Member>,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub step: usize,
    /// The texts that led up to it, or a compaction's summary.
    pub notes: Vec<usize>,
}

impl Run {
    pub fn stages(&self) -> Vec<Stage> {
        // A subagent whose start is not on record goes before the first stage that is later than it.
        let unplaced = |thread: &&Thread| !thread.scope.is_main() && thread.parent.is_none();
        let mut orphans = self.threads().iter().filter(unplaced).peekable();
        let mut stages = Vec::new();
        let mut turn = 0;
        for stage in stages_of(self.main()) {
            let position = self.main().position(stage.seq);
            let is_earlier = |orphan: &&Thread| {
                let first = orphan.steps.first();
                first.is_none_or(|first| orphan.position(first.seq) < position)
            };
            while let Some(orphan) = orphans.next_if(is_earlier) {
                self.nest(stages_of(orphan), turn, &mut stages);
            }
            turn += usize::from(stage.kind == StageKind::Prompt);
            self.nest(vec![stage], turn, &mut stages);
        }
        for orphan in orphans {
            self.nest(stages_of(orphan), turn, &mut stages);
        }
        stages
    }

    /// Adds the stages, each followed by those of the subagents that it started.
    fn nest(&self, mut waiting: Vec<Stage>, turn: usize, stages: &mut Vec<Stage>) {
        waiting.reverse();
        while let Some(stage) = waiting.pop() {
            let steps = self.threads().get(stage.thread).map(|thread| &thread.steps);
            let tools = (stage.members.iter()).filter_map(|member| steps?.get(member.step)?.tool());
            let subagents = tools.flat_map(|tool| &tool.subagents).rev();
            for subagent in subagents.filter_map(|&index| self.threads().get(index)) {
                waiting.extend(stages_of(subagent).into_iter().rev().map(|inner| Stage {
                    parent: Some(stages.len()),
                    depth: stage.depth + 1,
                    abandoned: inner.abandoned || stage.abandoned,
                    ..inner
                }));
            }
            stages.push(Stage { turn, ..stage });
        }
    }
}

fn stages_of(thread: &Thread) -> Vec<Stage> {
    let mut responses = thread.responses().into_iter().peekable();
    let mut stages: Vec<Stage> = Vec::new();
    let mut notes = Vec::new();
    for (index, step) in thread.steps.iter().enumerate() {
        let is_response = responses.next_if_eq(&index).is_some();
        let Some(kind) = kind_of(thread, step, is_response) else {
            let is_cut = |stage: &&mut Stage| {
                matches!(stage.kind, StageKind::Compaction | StageKind::Rewind)
            };
            let cut = stages.last_mut().filter(is_cut);
            match (step.voice(), cut.and_then(|stage| stage.members.last_mut())) {
                (Some(Voice::Summary), Some(cut)) => cut.notes.push(index),
                (Some(_), _) => notes.push(index),
                (None, _) => {}
            }
            continue;
        };
        let member = Member {
            step: index,
            notes: std::mem::take(&mut notes),
        };
        let groups = matches!(kind, StageKind::Plan | StageKind::Explore);
        match stages.last_mut() {
            Some(last) if groups && last.kind == kind && last.abandoned == step.abandoned => {
                last.last_seq = last.last_seq.max(step.last_seq());
                last.members.push(member);
            }
            _ => stages.push(Stage {
                kind,
                thread: thread.index,
                parent: None,
                depth: usize::from(!thread.scope.is_main()),
                turn: 0,
                seq: step.seq,
                last_seq: step.last_seq(),
                abandoned: step.abandoned,
                members: vec![member],
            }),
        }
    }
    if let Some(last) = stages.last_mut().and_then(|stage| stage.members.last_mut()) {
        last.notes.append(&mut notes);
    }
    stages
}

/// `None` for a step that is no stage's member.
fn kind_of(thread: &Thread, step: &Step, is_response: bool) -> Option<StageKind> {
    Some(match &step.kind {
        StepKind::Text {
            voice: Voice::Prompt,
            ..
        } => StageKind::Prompt,
        StepKind::Text { .. } => return is_response.then_some(StageKind::Response),
        StepKind::TurnEnd(TurnEnd::Completed) => return None,
        StepKind::Tool(tool) => match tool.kind {
            _ if !tool.subagents.is_empty() => StageKind::Delegate,
            _ if !tool.checks.is_empty() => StageKind::Verify,
            ToolKind::Test if step.is_denied() => StageKind::Verify,
            ToolKind::Edit => StageKind::Change,
            ToolKind::Plan => StageKind::Plan,
            ToolKind::Delegate => StageKind::Delegate,
            ToolKind::Read | ToolKind::Search | ToolKind::Fetch => StageKind::Explore,
            _ if tool.is_shell => StageKind::Command,
            _ if tool.changes_plan => StageKind::Plan,
            _ if thread.changes_files(tool) => StageKind::Change,
            _ => StageKind::Tool,
        },
        StepKind::StrayResult(_) => StageKind::Tool,
        StepKind::Plan => StageKind::Plan,
        StepKind::Permission(_) => StageKind::Permission,
        StepKind::Compaction { .. } => StageKind::Compaction,
        StepKind::Rewind { .. } => StageKind::Rewind,
        StepKind::ApiError(_) | StepKind::TurnEnd(_) | StepKind::Gap(_) => StageKind::Error,
    })
}

impl Thread {
    /// The steps that are a turn's last text, with no call after it.
    pub fn responses(&self) -> Vec<usize> {
        let mut responses = Vec::new();
        let mut latest = None;
        for (index, step) in self.steps.iter().enumerate() {
            match (&step.kind, step.voice()) {
                (_, Some(Voice::Reply)) if step.bytes > 0 => latest = Some(index),
                (StepKind::Tool(_), _) => latest = None,
                (StepKind::TurnEnd(_) | StepKind::Rewind { .. }, _) | (_, Some(Voice::Prompt)) => {
                    responses.extend(latest.take());
                }
                _ => {}
            }
        }
        responses.extend(latest);
        responses
    }

    /// What a call showed of files or did to them.
    pub fn touches<'a>(
        &'a self,
        tool: &'a Tool,
    ) -> impl Iterator<Item = (&'a str, &'a super::Touch)> {
        (tool.files.iter())
            .filter_map(|(name, at)| Some((&**name, self.files.get(name)?.get(*at)?)))
    }

    pub fn changes_files(&self, tool: &Tool) -> bool {
        self.touches(tool)
            .any(|(_, touch)| touch.effect != Effect::Read)
    }
}

impl Step {
    /// Whether leave for it was refused.
    pub fn is_denied(&self) -> bool {
        match &self.kind {
            StepKind::Permission(permission) => permission.granted == Some(false),
            StepKind::Tool(tool) if tool.permission == Some(Some(false)) => true,
            _ => self
                .outcome()
                .is_some_and(|it| it.status == ToolStatus::Denied),
        }
    }

    /// Whether it went wrong. A check may fail behind a pipe, whatever the exit code.
    pub fn has_failed(&self) -> bool {
        match &self.kind {
            StepKind::ApiError(_) => true,
            StepKind::TurnEnd(end) => *end != TurnEnd::Completed,
            _ => {
                self.check_status() == Some(CheckStatus::Failed)
                    || self.outcome().is_some_and(|it| it.status.is_failure())
            }
        }
    }
}
