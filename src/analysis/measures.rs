//! One run in a few figures, for setting it beside another or against a budget.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::cost::Prices;
use super::stats::Stats;
use crate::index::Summary;
use crate::index::ledger::Ledger;
use crate::run::Run;
use crate::shell::CheckStatus;

/// `None` is not recorded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
    pub tests: Option<CheckStatus>,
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
            duration_ms: summary.elapsed_ms(),
            model_calls: summary.model_calls,
            tool_calls: summary.tool_calls,
            failed_tool_calls: summary.failed_tool_calls,
            tests: run
                .checks()
                .iter()
                .rev()
                .find_map(|it| it.step.test_status()),
            findings: summary.findings,
        })
    }
}
