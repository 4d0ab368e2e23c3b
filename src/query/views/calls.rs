//! The views of what the model was sent.

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;

use super::{Question, Viewer};
use crate::analysis::anchor::Anchor;
use crate::analysis::calls::{self, CallDetail, CallRow, FailedDetail, FailedRow, RequestChanges};
use crate::analysis::notebook::step_title;
use crate::model::{Error, Seq, Setup};
use crate::run::{Call, StepKind, Thread};

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CallLine {
    #[serde(flatten)]
    row: CallRow,
    /// Of its response.
    anchor: Option<Anchor>,
    addition_anchor: Option<Anchor>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct WholeCall {
    pub detail: CallDetail,
    pub message_count: usize,
    pub changes: Option<RequestChanges>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FailedLine {
    #[serde(flatten)]
    row: FailedRow,
    anchor: Option<Anchor>,
}

/// What the chart of the calls marks, apart from their cache misses.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Incident {
    kind: IncidentKind,
    /// The number of the last model call by then, or 0.
    after_call: usize,
    title: String,
    anchor: Option<Anchor>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
enum IncidentKind {
    Compaction,
    Failure,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct State {
    setup: Setup,
    tokens: Option<u64>,
    window: Option<u64>,
    state: Option<Value>,
}

impl State {
    /// Equal for two seqs whose states differ in no more than `tokens`.
    pub fn basis(thread: &Thread, seq: Seq) -> [Option<Seq>; 3] {
        let setups = thread.setups.iter().map(|spot| spot.seq);
        let states = thread.states.iter().map(|(spot, _)| spot.seq);
        [
            setups.rev().find(|own| *own <= seq),
            states.rev().find(|own| *own <= seq),
            recorded_request(thread, seq).map(|call| call.seq),
        ]
    }
}

/// The last call by `seq`, if its request is on record.
fn recorded_request(thread: &Thread, seq: Seq) -> Option<&Call> {
    let last = thread.calls.iter().rfind(|call| call.seq <= seq);
    last.filter(|call| call.has_request())
}

fn number(question: &Question) -> Result<usize> {
    question.number.context(Error::invalid("no call is named"))
}

impl Viewer<'_> {
    pub(super) fn calls(&self, question: &Question) -> Result<Vec<CallLine>> {
        let (notebook, thread) = (self.notebook, self.thread(question)?);
        let line = |(row, call): (CallRow, &Call)| CallLine {
            anchor: match call.steps.first() {
                Some(&step) => notebook.anchor_of_step(thread, step),
                None => notebook
                    .locate(thread, call.seq)
                    .and_then(|it| notebook.anchor(it)),
            },
            addition_anchor: (row.largest_addition.as_ref())
                .and_then(|addition| notebook.anchor_of_step(thread, addition.step)),
            row,
        };
        let rows = calls::rows(self.run(), thread, &self.prices()?)?;
        Ok(rows.into_iter().zip(&thread.calls).map(line).collect())
    }

    pub(super) fn call(&self, question: &Question) -> Result<WholeCall> {
        let (run, thread, number) = (self.run(), self.thread(question)?, number(question)?);
        let detail = CallDetail::of(run, thread, number, &self.prices()?)?;
        Ok(WholeCall {
            message_count: detail.request.messages.len(),
            changes: RequestChanges::of(run, thread, [number])?.pop(),
            detail,
        })
    }

    pub(super) fn failures(&self, question: &Question) -> Result<Vec<FailedLine>> {
        let thread = self.thread(question)?;
        let line = |row: FailedRow| FailedLine {
            anchor: self.notebook.anchor_of_step(thread, row.step),
            row,
        };
        Ok(calls::failed(thread).into_iter().map(line).collect())
    }

    pub(super) fn failure(&self, question: &Question) -> Result<FailedDetail> {
        FailedDetail::of(self.run(), self.thread(question)?, number(question)?)
    }

    pub(super) fn incidents(&self, question: &Question) -> Result<Vec<Incident>> {
        let thread = self.thread(question)?;
        let incidents = thread.steps.iter().enumerate().filter_map(|(index, step)| {
            Some(Incident {
                kind: match step.kind {
                    StepKind::Compaction { .. } => IncidentKind::Compaction,
                    _ => step.has_failed().then_some(IncidentKind::Failure)?,
                },
                after_call: thread.calls.partition_point(|call| call.seq <= step.seq),
                title: step_title(step),
                anchor: self.notebook.anchor_of_step(thread, index),
            })
        });
        Ok(incidents.collect())
    }

    pub fn state(&self, question: &Question) -> Result<State> {
        let (run, thread) = (self.run(), self.thread(question)?);
        let seq = question.seq.unwrap_or(thread.head);
        let mut setup = run.setup_at(thread, seq)?;
        if let Some(call) = recorded_request(thread, seq).filter(|_| setup.system.is_none()) {
            let request = run.request(thread, call, None)?;
            (setup.system, setup.tools) = (request.system, request.tools.or(setup.tools));
        }
        Ok(State {
            setup,
            tokens: thread.context_tokens(seq),
            window: thread.about.context_window,
            state: run.state_at(thread, seq)?,
        })
    }
}
