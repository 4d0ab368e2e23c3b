//! The structure of one agent's part of a run. Long text is not here: [`super::Run`] reads it by [`Spot`].

use std::collections::BTreeMap;

use super::context::{History, Tip};
use crate::model::{
    About, ApiError, Compaction, Error, Key, ModelCall, Permission, Scope, Seq, Spend, Time,
    ToolKind, ToolStatus, TurnEnd, Usage, Voice,
};
use crate::records::cues::Cue;
pub use crate::records::marks::Effect;
use crate::shell::{Check, End, MayWrite};

/// Where an event is stored: its record, and its place among that record's events.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct Spot {
    pub seq: Seq,
    pub index: u32,
}

/// Orders moments across threads: by time, and within one source always by seq.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    clock: Option<Time>,
    lane: usize,
    seq: Seq,
}

impl Position {
    /// The latest time that its source had shown by then.
    pub fn time(self) -> Option<Time> {
        self.clock
    }
}

#[derive(Debug, Default)]
pub struct Thread {
    pub scope: Scope,
    /// Its place in [`super::Run::threads`].
    pub index: usize,
    /// Which of the archive's lanes holds its records.
    pub lane: usize,
    /// The seq that the thread is as of.
    pub head: Seq,
    pub about: About,
    pub started_at: Option<Time>,
    pub updated_at: Option<Time>,
    /// For a subagent, its task; else the first prompt that asks for something.
    pub task: Option<String>,
    /// A subagent's type or role.
    pub name: Option<String>,
    pub parent: Option<Parent>,
    /// In the order of their seqs.
    pub steps: Vec<Step>,
    /// The model calls; `call:1` is the first.
    pub calls: Vec<Call>,
    pub spends: Vec<(Seq, Option<Time>, Spend)>,
    /// By the file's name within the run.
    pub files: BTreeMap<String, Vec<Touch>>,
    /// Each change of plan, with the step that made it.
    pub plans: Vec<(Spot, usize)>,
    pub setups: Vec<Spot>,
    /// Each change of the application's state, and whether it is a whole snapshot.
    pub states: Vec<(Spot, bool)>,
    /// In the order of their spots.
    pub(super) cues: Vec<(Spot, Cue)>,
    pub(super) about_seqs: Vec<Seq>,
    pub(super) usage_seqs: Vec<Seq>,
    pub(super) context: History,
    /// The latest time seen in the lane so far, from each seq at which it rose.
    pub(super) clock: std::sync::Arc<[(Seq, Time)]>,
}

/// The call that started a subagent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parent {
    pub thread: usize,
    pub step: usize,
}

#[derive(Debug)]
pub struct Step {
    pub seq: Seq,
    pub time: Option<Time>,
    pub kind: StepKind,
    /// The size of its text, or of a call's arguments.
    pub bytes: u64,
    /// The model call whose response it is part of.
    pub call: Option<usize>,
    /// On a branch that a rewind left.
    pub abandoned: bool,
    /// Its text is recorded only in fragments.
    pub is_streamed: bool,
    /// Its event, or its fragments.
    pub(super) spots: Vec<Spot>,
}

#[derive(Debug)]
pub enum StepKind {
    Text {
        voice: Voice,
        key: Option<Key>,
    },
    Tool(Box<Tool>),
    /// The result of a call that is not in the records.
    StrayResult(Box<Outcome>),
    /// A change of plan that no tool call made.
    Plan,
    /// Leave asked for something that names no call.
    Permission(Permission),
    /// `dropped` are the steps that left the context.
    Compaction {
        compaction: Box<Compaction>,
        dropped: Vec<usize>,
    },
    Rewind {
        dropped: Vec<usize>,
    },
    ApiError(ApiError),
    TurnEnd(TurnEnd),
    Gap(String),
}

#[derive(Debug)]
pub struct Tool {
    pub id: String,
    pub key: Option<Key>,
    pub name: String,
    pub kind: ToolKind,
    pub is_shell: bool,
    /// Its path, command or query on one line, as seen from the run's folder, and cut in the middle if long.
    pub subject: String,
    /// With paths as the run names its files. For an edit, the files that it was asked to change.
    pub may_write: MayWrite,
    /// Equal for calls that ask the same of the same tool.
    pub fingerprint: Key,
    pub outcome: Option<Outcome>,
    /// The tests, builds and lints that it ran.
    pub checks: Vec<Check>,
    /// The records after its result that told more of a command that went on.
    pub late_seqs: Vec<Seq>,
    /// How that command ended.
    pub late_end: Option<End>,
    /// `Some` if leave was asked, with the answer if there was one.
    pub permission: Option<Option<bool>>,
    /// What it showed of files or did to them: each name, and the place among that file's touches.
    pub files: Vec<(String, usize)>,
    pub changes_plan: bool,
    /// The threads of the subagents that it started.
    pub subagents: Vec<usize>,
    /// The seqs, after the first, at which the call or its result was given again.
    pub(super) restated: Vec<Seq>,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub seq: Seq,
    pub time: Option<Time>,
    pub status: ToolStatus,
    pub status_inferred: bool,
    pub exit_code: Option<i64>,
    /// As the record states it.
    pub duration_ms: Option<u64>,
    /// Equal for outputs that differ only in noise.
    pub fingerprint: Key,
    pub bytes: u64,
    pub spot: Spot,
}

/// A model call.
#[derive(Debug)]
pub struct Call {
    /// Where it opened.
    pub seq: Seq,
    pub time: Option<Time>,
    pub info: ModelCall,
    /// The steps of its response.
    pub steps: Vec<usize>,
    /// Where its usage was last stated.
    pub usage_seq: Option<Seq>,
    pub(super) request: Option<Spot>,
    pub(super) context: Tip,
}

/// One look at a file, or one change to it.
#[derive(Clone, Debug)]
pub struct Touch {
    pub spot: Spot,
    pub effect: Effect,
    /// The tool call that made it.
    pub step: Option<usize>,
    /// Nothing before it bears on the state after it.
    pub base: bool,
}

impl Tool {
    /// Whether it puts a plan or a question to the user.
    pub fn only_asks(&self) -> bool {
        let name = self.name.to_ascii_lowercase();
        self.kind == ToolKind::Plan
            || ["plan", "question", "ask_user", "user_input"]
                .iter()
                .any(|word| name.contains(word))
    }
}

impl Call {
    /// Whether a record of its own holds what it was sent.
    pub fn has_request(&self) -> bool {
        self.request.is_some()
    }
}

impl Step {
    pub fn tool(&self) -> Option<&Tool> {
        match &self.kind {
            StepKind::Tool(tool) => Some(tool),
            _ => None,
        }
    }

    pub fn voice(&self) -> Option<Voice> {
        match self.kind {
            StepKind::Text { voice, .. } => Some(voice),
            _ => None,
        }
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        match &self.kind {
            StepKind::Tool(tool) => tool.outcome.as_ref(),
            StepKind::StrayResult(outcome) => Some(outcome),
            _ => None,
        }
    }

    /// The seq of its result or last fragment, if later than its own.
    pub fn last_seq(&self) -> Seq {
        let last_event = self.spots.last().map_or(self.seq, |spot| spot.seq);
        self.outcome()
            .map_or(last_event, |outcome| outcome.seq.max(last_event))
    }

    /// The seqs of all its records.
    pub fn seqs(&self) -> impl Iterator<Item = Seq> {
        let spots = self.spots.iter().map(|spot| spot.seq);
        std::iter::once(self.seq)
            .chain(spots)
            .chain(self.outcome().map(|outcome| outcome.seq))
    }

    /// How long a call took: as recorded, else the time between its records.
    pub fn duration_ms(&self) -> Option<u64> {
        let outcome = self.outcome()?;
        let between_records = || {
            outcome
                .time?
                .since(self.time?)
                .filter(|&gap| gap > 0 || outcome.seq != self.seq)
        };
        outcome.duration_ms.or_else(between_records)
    }
}

impl Thread {
    /// The tool calls, each with the index of its step.
    pub fn tools(&self) -> impl DoubleEndedIterator<Item = (usize, &Step, &Tool)> {
        self.steps
            .iter()
            .enumerate()
            .filter_map(|(index, step)| Some((index, step, step.tool()?)))
    }

    pub fn model_of<'a>(&'a self, call: &'a Call) -> Option<&'a str> {
        call.info.model.as_deref().or(self.about.model.as_deref())
    }

    pub fn cue_at(&self, spot: Spot) -> Option<&Cue> {
        let found = self.cues.binary_search_by_key(&spot, |(spot, _)| *spot);
        Some(&self.cues.get(found.ok()?)?.1)
    }

    /// Of its text or its call.
    pub fn cue_of(&self, step: &Step) -> Option<&Cue> {
        self.cue_at(*step.spots.last()?)
            .filter(|_| !step.is_streamed)
    }

    /// `None` if no usage was recorded.
    pub fn usage(&self) -> Option<Usage> {
        let of_calls = self.calls.iter().filter_map(|call| call.info.usage);
        of_calls
            .chain(self.spends.iter().map(|(_, _, spend)| spend.usage))
            .reduce(std::ops::Add::add)
    }

    pub fn ensure_has(&self, seq: Seq) -> anyhow::Result<()> {
        anyhow::ensure!(
            (1..=self.head).contains(&seq),
            Error::not_found(format!("there is no {}", self.scope.place(seq)))
                .hint(format!("its seqs go from 1 to {}", self.head))
        );
        Ok(())
    }

    pub fn position(&self, seq: Seq) -> Position {
        let risen = self.clock.partition_point(|(from, _)| *from <= seq);
        let clock = self
            .clock
            .get(risen.saturating_sub(1))
            .map(|(_, time)| *time);
        Position {
            clock,
            lane: self.lane,
            seq,
        }
    }
}
