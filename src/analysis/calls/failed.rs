//! The requests that failed. They are no model calls, so they are counted apart.

use anyhow::{Context as _, Result};
use serde::Serialize;

use super::detail::{Share, composition};
use crate::model::{Error, Request, Scope, Seq, Time};
use crate::run::{Run, StepKind, Thread};
use crate::text::plural;

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct FailedRow {
    /// Among the failed requests, from 1.
    pub number: usize,
    pub scope: Scope,
    pub seq: Seq,
    pub time: Option<Time>,
    /// How many model calls came before it.
    pub after_call: usize,
    /// Of the HTTP response.
    pub status: Option<u16>,
    pub message: String,
    #[serde(skip)]
    pub step: usize,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FailedDetail {
    #[serde(flatten)]
    pub row: FailedRow,
    pub composition: Vec<Share>,
    pub request: Request,
}

pub fn failed(thread: &Thread) -> Vec<FailedRow> {
    let mut rows = Vec::new();
    for (index, step) in thread.steps.iter().enumerate() {
        if let StepKind::ApiError(error) = &step.kind {
            rows.push(FailedRow {
                number: rows.len() + 1,
                scope: thread.scope.clone(),
                seq: step.seq,
                time: step.time,
                after_call: thread.calls.partition_point(|call| call.seq < step.seq),
                status: error.status,
                message: error.message.clone(),
                step: index,
            });
        }
    }
    rows
}

impl FailedDetail {
    /// `number` counts from 1.
    pub fn of(run: &Run, thread: &Thread, number: usize) -> Result<Self> {
        let rows = failed(thread);
        let count = plural(rows.len(), "failed request");
        let row = rows
            .into_iter()
            .find(|row| row.number == number)
            .with_context(|| {
                Error::not_found(format!(
                    "there is no failed request {number}: {count} recorded, numbered from 1"
                ))
            })?;
        let held = run.context_at(thread, row.seq)?;
        let request = Request::rebuilt(held.system, held.tools, held.messages);
        Ok(Self {
            row,
            composition: composition(&request),
            request,
        })
    }
}
