use std::cmp::Reverse;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::params::{Limit, PricesArg, RunArgs};
use super::{Library, Query};
use crate::analysis::calls::{self, CallDetail, CallRow, FailedDetail, FailedRow, RequestChanges};
use crate::run::{Run, Thread};
use crate::text::plural;

/// The model calls with their cost, their cache misses and the size of their context. With `number`, what that call was sent and answered.
#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Calls {
    #[command(flatten)]
    #[serde(flatten)]
    run: RunArgs,
    /// The call's number, from 1
    #[arg(value_name = "N")]
    pub number: Option<usize>,
    /// Show what differs from the call before: messages, tools and the system prompt
    #[arg(long)]
    #[serde(default)]
    changes: bool,
    /// The requests that failed, which are no model calls and are numbered apart
    #[arg(long, conflicts_with_all = ["changes", "sort"])]
    #[serde(default)]
    failed: bool,
    /// The order of the calls
    #[arg(
        long,
        value_name = "KEY",
        default_value = "number",
        conflicts_with = "number"
    )]
    #[serde(default)]
    sort: Sort,
    /// At most this many calls; -1 for all
    #[arg(short = 'n', long, value_name = "N", allow_negative_numbers = true)]
    limit: Option<Limit>,
    #[command(flatten)]
    #[serde(skip)]
    prices: PricesArg,
}

#[derive(Clone, Copy, Default, clap::ValueEnum, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Sort {
    /// As they were made
    #[default]
    Number,
    /// The largest growth of the context first
    Growth,
    /// The largest context first
    Context,
    /// The dearest first
    Cost,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Called {
    Rows(Vec<CallRow>),
    Detail(Box<CallDetail>),
    ChangesOfOne(Box<RequestChanges>),
    ChangesOfEach(Vec<RequestChanges>),
    FailedRows(Vec<FailedRow>),
    FailedDetail(Box<FailedDetail>),
}

impl Query for Calls {
    type Response = Called;

    fn answer(&self, library: &Library) -> Result<Called> {
        let run = library.run(&self.run.run)?;
        let thread = self.run.thread(&run)?;
        if self.failed {
            return self.failed(library, &run, thread);
        }
        let prices = self.prices.load(library)?;
        if let Some(number) = self.number {
            return Ok(if self.changes {
                let changes = RequestChanges::of(&run, thread, [number])?.pop();
                Called::ChangesOfOne(changes.context("the call has no request")?.into())
            } else {
                Called::Detail(CallDetail::of(&run, thread, number, &prices)?.into())
            });
        }
        let mut rows = calls::rows(&run, thread, &prices)?;
        match self.sort {
            Sort::Number => {}
            Sort::Growth => rows.sort_by_key(|row| Reverse(row.growth)),
            Sort::Context => rows.sort_by_key(|row| Reverse(row.context)),
            Sort::Cost => {
                rows.sort_by(|a, b| b.cost.unwrap_or(0.0).total_cmp(&a.cost.unwrap_or(0.0)))
            }
        }
        if rows.is_empty() {
            library.hint(format!(
                "no model calls are recorded in the scope `{}`",
                thread.scope
            ));
        }
        if let failures @ 1.. = calls::failed(thread).len() {
            library.hint(format!(
                "--failed lists {}",
                plural(failures, "failed request")
            ));
        }
        (self.limit.unwrap_or(Limit::ALL)).apply(&mut rows, "calls", library);
        Ok(if self.changes {
            let numbers = rows.iter().map(|row| row.number);
            Called::ChangesOfEach(RequestChanges::of(&run, thread, numbers)?)
        } else {
            Called::Rows(rows)
        })
    }
}

impl Calls {
    fn failed(&self, library: &Library, run: &Run, thread: &Thread) -> Result<Called> {
        if let Some(number) = self.number {
            return Ok(Called::FailedDetail(
                FailedDetail::of(run, thread, number)?.into(),
            ));
        }
        let mut rows = calls::failed(thread);
        if rows.is_empty() {
            library.hint(format!(
                "no failed requests are recorded in the scope `{}`",
                thread.scope
            ));
        }
        (self.limit.unwrap_or(Limit::ALL)).apply(&mut rows, "requests", library);
        Ok(Called::FailedRows(rows))
    }
}
