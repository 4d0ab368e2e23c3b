//! One run in a few figures, for setting it beside another or against a budget.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::cost::Prices;
use super::stats::Stats;
use crate::index::Summary;
use crate::index::ledger::Ledger;
use crate::run::{Run, Step, Thread};
use crate::shell::TestStatus;

/// `None` is not recorded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Measures {
    pub tokens: Option<u64>,
    pub cost: Option<f64>,
    /// From its first record to its last.
    pub duration_ms: Option<u64>,
    pub model_calls: Option<u64>,
    pub tool_calls: u64,
    pub failed_tool_calls: Option<u64>,
    /// How its last run of tests came out.
    pub tests: Option<TestStatus>,
    pub findings: Vec<String>,
}

impl Measures {
    pub fn of(run: &Run, prices: &Prices) -> Result<Self> {
        let ledger = Ledger::of(run);
        let summary = Summary::with(run, &ledger, &crate::findings::of(run)?);
        Ok(Self {
            tokens: summary.tokens.map(|tokens| tokens.total()),
            cost: Stats::of([(&summary, &ledger)], None, prices)
                .figures
                .cost
                .or(summary.cost.filter(|_| summary.tokens.is_none())),
            duration_ms: summary
                .updated_at
                .zip(summary.started_at)
                .and_then(|(end, start)| end.since(start)),
            model_calls: summary.model_calls,
            tool_calls: summary.tool_calls,
            failed_tool_calls: summary.failed_tool_calls,
            tests: last_test(run)
                .map(|(_, step)| step.test_status().unwrap_or(TestStatus::Unknown)),
            findings: summary.findings,
        })
    }
}

pub fn last_test(run: &Run) -> Option<(&Thread, &Step)> {
    let last_of_each = run.threads().iter().filter_map(|thread| {
        let tests = thread.steps.iter().filter(|step| step.runs_tests());
        Some((thread, tests.max_by_key(|step| step.last_seq())?))
    });
    last_of_each.max_by_key(|(thread, step)| thread.position(step.last_seq()))
}
