//! A run's entities: their names, and the seqs at which they change.

use std::fmt;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::{FileState, Run, Step, StepKind, Thread, Tool};
use crate::formats::record;
use crate::model::{Seq, Time, ToolStatus, TurnEnd, Voice};
use crate::shell::CheckStatus;
use crate::text::{cut_middle, one_line};

const SUMMARY_CHARS: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entity {
    Run,
    Usage,
    Messages,
    Context,
    Plan,
    Tests,
    Checks,
    State,
    Raw,
    File(String),
    Tool(String),
    /// A model call, from 1.
    Call(usize),
}

const SINGLES: [Entity; 9] = [
    Entity::Run,
    Entity::Usage,
    Entity::Messages,
    Entity::Context,
    Entity::Plan,
    Entity::Tests,
    Entity::Checks,
    Entity::State,
    Entity::Raw,
];

impl Entity {
    /// Any name that is no other entity's is taken for the path of a file in the run whose folder is `root`.
    pub fn parse(name: &str, root: Option<&str>) -> Self {
        if let Some(single) = SINGLES
            .into_iter()
            .find(|single| single.to_string() == name)
        {
            single
        } else if let Some(id) = name.strip_prefix("tool:") {
            Self::Tool(id.to_owned())
        } else if let Some(number) = name
            .strip_prefix("call:")
            .and_then(|number| number.parse().ok())
        {
            Self::Call(number)
        } else {
            Self::File(super::file_name(root, name))
        }
    }
}

impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run => f.write_str("run"),
            Self::Usage => f.write_str("usage"),
            Self::Messages => f.write_str("messages"),
            Self::Context => f.write_str("context"),
            Self::Plan => f.write_str("plan"),
            Self::Tests => f.write_str("tests"),
            Self::Checks => f.write_str("checks"),
            Self::State => f.write_str("state"),
            Self::Raw => f.write_str("raw"),
            Self::File(name) => write!(f, "file:{name}"),
            Self::Tool(id) => write!(f, "tool:{id}"),
            Self::Call(number) => write!(f, "call:{number}"),
        }
    }
}

/// A seq at which an entity changed, and what that record did.
#[derive(Clone, Debug, Serialize)]
pub struct Revision {
    pub seq: Seq,
    pub time: Option<Time>,
    pub summary: String,
}

impl Thread {
    /// The entities that it holds, each with the seqs at which it changed.
    pub fn entities(&self) -> Vec<(Entity, Vec<Seq>)> {
        let files = self.files.keys().cloned().map(Entity::File);
        let mut entities: Vec<_> = SINGLES
            .into_iter()
            .chain(files)
            .map(|entity| (self.seqs(&entity), entity))
            .collect();
        entities.extend(self.tools().map(|(_, step, tool)| {
            (
                ordered(tool_seqs(step, tool)),
                Entity::Tool(tool.id.clone()),
            )
        }));
        entities.extend(
            (1..=self.calls.len())
                .map(Entity::Call)
                .map(|entity| (self.seqs(&entity), entity)),
        );
        entities
            .into_iter()
            .filter(|(seqs, _)| !seqs.is_empty())
            .map(|(seqs, entity)| (entity, seqs))
            .collect()
    }

    /// The seqs at which an entity changed; none if the thread does not hold it.
    pub fn seqs(&self, entity: &Entity) -> Vec<Seq> {
        let conversation = || {
            self.steps.iter().filter(|step| {
                step.voice().is_some() || step.tool().is_some() || step.outcome().is_some()
            })
        };
        match entity {
            Entity::Run => {
                let counted = self
                    .steps
                    .iter()
                    .filter(|step| step.voice() == Some(Voice::Prompt) || step.tool().is_some());
                let failures = self
                    .steps
                    .iter()
                    .filter_map(Step::outcome)
                    .filter(|outcome| outcome.status.is_failure());
                let seqs = counted
                    .map(|step| step.seq)
                    .chain(failures.map(|outcome| outcome.seq));
                let seqs = seqs.chain(self.about_seqs.iter().chain(&self.usage_seqs).copied());
                ordered(seqs.chain(Some(self.head).filter(|&head| head > 0)))
            }
            Entity::Usage => ordered(self.usage_seqs.iter().copied()),
            Entity::Messages => ordered(conversation().flat_map(Step::seqs)),
            Entity::Context => {
                let seqs = conversation()
                    .flat_map(Step::seqs)
                    .chain(self.setups.iter().map(|spot| spot.seq));
                ordered(
                    seqs.chain(self.context.seqs())
                        .chain(self.calls.iter().filter_map(|call| call.usage_seq)),
                )
            }
            Entity::Plan => ordered(self.plans.iter().map(|(spot, _)| spot.seq)),
            Entity::Tests => ordered(
                self.steps
                    .iter()
                    .filter(|step| step.runs_tests())
                    .flat_map(Step::check_seqs),
            ),
            Entity::Checks => ordered(self.checks().flat_map(|it| it.step.check_seqs())),
            Entity::State => ordered(self.states.iter().map(|(spot, _)| spot.seq)),
            Entity::Raw => (1..=self.head).collect(),
            Entity::File(name) => ordered(
                self.files
                    .get(name)
                    .into_iter()
                    .flatten()
                    .map(|touch| touch.spot.seq),
            ),
            Entity::Tool(id) => ordered(
                self.tool(id)
                    .into_iter()
                    .flat_map(|(step, tool)| tool_seqs(step, tool)),
            ),
            Entity::Call(number) => ordered(self.call(*number).into_iter().flat_map(|call| {
                let response = call
                    .steps
                    .iter()
                    .flat_map(|&step| &self.steps[step].spots)
                    .map(|spot| spot.seq);
                response.chain([call.seq]).chain(call.usage_seq)
            })),
        }
    }

    pub fn tool(&self, id: &str) -> Option<(&Step, &Tool)> {
        self.tools()
            .find(|(_, _, tool)| tool.id == id)
            .map(|(_, step, tool)| (step, tool))
    }

    /// The model call with this number, from 1.
    pub fn call(&self, number: usize) -> Option<&super::Call> {
        self.calls.get(number.checked_sub(1)?)
    }
}

fn tool_seqs<'a>(step: &'a Step, tool: &'a Tool) -> impl Iterator<Item = Seq> + 'a {
    step.seqs()
        .chain(tool.restated.iter().chain(&tool.late_seqs).copied())
}

fn ordered(seqs: impl IntoIterator<Item = Seq>) -> Vec<Seq> {
    let mut seqs: Vec<Seq> = seqs.into_iter().collect();
    seqs.sort_unstable();
    seqs.dedup();
    seqs
}

impl FileState {
    /// As the `file:` entity.
    pub fn to_value(&self) -> Value {
        json!({ "exists": self.exists, "content": self.content, "evidence": self.evidence, "reason": self.reason })
    }
}

impl Run {
    /// Says what each of some seqs did, as seen from one entity.
    pub fn revisions(
        &self,
        thread: &Thread,
        entity: &Entity,
        seqs: &[Seq],
    ) -> Result<Vec<Revision>> {
        let mut steps_at = rustc_hash::FxHashMap::<Seq, Vec<&Step>>::default();
        for step in thread.steps.iter().filter(|step| !matches!((entity, step.tool()), (Entity::Tool(id), Some(tool)) if tool.id != *id)) {
            for seq in ordered(step.check_seqs()) {
                steps_at.entry(seq).or_default().push(step);
            }
        }
        let revision = |&seq: &Seq| {
            let steps = steps_at.get(&seq).map(Vec::as_slice).unwrap_or_default();
            let mut said = match entity {
                Entity::File(name) => touches_at(thread, name, seq),
                _ => steps
                    .iter()
                    .map(|step| self.describe(thread, step, seq))
                    .collect::<Result<_>>()?,
            };
            let mut time = steps.first().and_then(|step| {
                step.outcome()
                    .filter(|outcome| outcome.seq == seq)
                    .map_or(step.time, |outcome| outcome.time)
            });
            if said.is_empty() || time.is_none() {
                let found = self.with_record(thread, seq, |record, _| {
                    (record.time, record.label.kind.to_string())
                })?;
                let (recorded, kind) = found.unwrap_or_default();
                time = recorded;
                said.extend(said.is_empty().then_some(kind));
            }
            Ok(Revision {
                seq,
                time,
                summary: said.join("; "),
            })
        };
        seqs.iter().map(revision).collect()
    }

    /// What a step did at one of its seqs, on one line.
    fn describe(&self, thread: &Thread, step: &Step, seq: Seq) -> Result<String> {
        Ok(match &step.kind {
            StepKind::Text { voice, .. } => {
                let spot = step
                    .spots
                    .iter()
                    .find(|spot| spot.seq >= seq)
                    .or(step.spots.last());
                let pick = |fact: &crate::model::Fact| {
                    if let crate::model::Fact::Text(text) = fact {
                        Some(one_line(&text.text, SUMMARY_CHARS))
                    } else {
                        None
                    }
                };
                let text = spot
                    .map(|&spot| self.pick(thread, spot, pick))
                    .transpose()?;
                format!("{}: {}", voice.name(), text.unwrap_or_default())
            }
            StepKind::Tool(tool) => match tool.end().filter(|_| step.settled_seq() == seq) {
                Some((status, exit_code)) => {
                    let status = step.check_status().map_or(status.name(), CheckStatus::name);
                    let exit = exit_code
                        .filter(|&code| code != 0)
                        .map(|code| format!(" (exit {code})"));
                    format!("{} → {status}{}", tool.title(), exit.unwrap_or_default())
                }
                None => tool.title(),
            },
            StepKind::StrayResult(_) => "result of a call that was not recorded".to_owned(),
            StepKind::Plan => "plan revised".to_owned(),
            StepKind::Permission(_) => "permission asked".to_owned(),
            StepKind::Compaction { dropped, .. } => {
                format!("compaction dropped {} steps", dropped.len())
            }
            StepKind::Rewind { dropped } => format!("rewind left {} steps", dropped.len()),
            StepKind::ApiError(error) => format!("API error: {}", error.message),
            StepKind::TurnEnd(TurnEnd::Completed) => "turn ended".to_owned(),
            StepKind::TurnEnd(TurnEnd::Interrupted) => "turn interrupted".to_owned(),
            StepKind::TurnEnd(TurnEnd::Failed(cause)) => {
                format!("turn failed: {}", one_line(cause, SUMMARY_CHARS))
            }
            StepKind::Gap(what) => one_line(what, SUMMARY_CHARS),
        })
    }
}

impl Tool {
    /// Its status and exit code, as last told.
    pub fn end(&self) -> Option<(ToolStatus, Option<i64>)> {
        let late = self.late_end.map(|end| (end.status, end.exit_code));
        late.or(self.outcome.as_ref().map(|it| (it.status, it.exit_code)))
    }

    /// Its name and subject.
    pub fn title(&self) -> String {
        cut_middle(&format!("{} {}", self.name, self.subject), SUMMARY_CHARS)
    }
}

fn touches_at(thread: &Thread, name: &str, seq: Seq) -> Vec<String> {
    let touches = thread
        .files
        .get(name)
        .into_iter()
        .flatten()
        .filter(|touch| touch.spot.seq == seq);
    let mut said: Vec<String> = touches
        .map(
            |touch| match touch.step.and_then(|step| thread.steps.get(step)?.tool()) {
                Some(tool) if tool.is_shell => format!(
                    "{} by `{}`",
                    touch.effect.name(),
                    cut_middle(&tool.subject, SUMMARY_CHARS)
                ),
                Some(tool) => format!("{} by {}", touch.effect.name(), tool.name),
                None => format!("{} outside any tool call", touch.effect.name()),
            },
        )
        .collect();
    said.dedup();
    said
}

/// A record as JSON, or as a string if it is none.
pub fn raw_value(line: &[u8]) -> Value {
    let parsed = record::json_text(line).and_then(|text| serde_json::from_str(&text).ok());
    parsed.unwrap_or_else(|| String::from_utf8_lossy(line.trim_ascii_end()).into())
}
