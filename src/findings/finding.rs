//! One finding, and how like ones become one.

use indexmap::IndexMap;
use indexmap::map::Entry;
use serde::{Deserialize, Serialize};

use super::case::Order;
use super::{At, Code};
use crate::model::{Evidence, Key, Scope, Seq};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// The run's owner would want to fix it.
    Problem,
    /// It is worth knowing.
    Note,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    pub scope: Scope,
    /// The call, reply or prompt that it is about; the first, if it stands for several.
    pub seq: Seq,
    /// Every call, reply or prompt of that scope that it covers, in order.
    pub seqs: Vec<Seq>,
    /// How many like findings it stands for.
    pub count: usize,
    pub evidence: Evidence,
    pub message: String,
    #[serde(skip)]
    order: Order,
    #[serde(skip)]
    likeness: Key,
}

impl Finding {
    pub fn is_problem(&self) -> bool {
        self.severity == Severity::Problem
    }

    /// The index of the step that it is about.
    pub fn step(&self) -> Option<usize> {
        self.order.1
    }

    pub(super) fn note(code: Code, at: At<'_>, evidence: Evidence, message: String) -> Self {
        Self {
            code,
            severity: Severity::Note,
            scope: at.thread.scope.clone(),
            seq: at.step.seq,
            seqs: vec![at.step.seq],
            count: 1,
            evidence,
            order: at.order(),
            likeness: Key::of(&message),
            message,
        }
    }

    pub(super) fn problem_if(mut self, is_problem: bool) -> Self {
        if is_problem {
            self.severity = Severity::Problem;
        }
        self
    }

    /// Adds those of the steps that are in its scope.
    pub(super) fn covering<'a>(mut self, steps: impl IntoIterator<Item = At<'a>>) -> Self {
        let own = steps.into_iter().filter(|at| at.thread.scope == self.scope);
        self.seqs.extend(own.map(|at| at.step.seq));
        self
    }

    /// Findings are alike if their messages are the same, unless this says what else they must share.
    pub(super) fn alike_by(self, shared: impl AsRef<[u8]>) -> Self {
        Self {
            likeness: Key::of(shared),
            ..self
        }
    }
}

/// Orders the findings of one code by time, with the first of those that are alike standing for the rest.
pub(super) fn fold(mut findings: Vec<Finding>) -> impl Iterator<Item = Finding> {
    findings.sort_by_key(|finding| finding.order);
    let mut folded: IndexMap<_, Finding> = IndexMap::new();
    for finding in findings {
        match folded.entry((finding.severity, finding.scope.clone(), finding.likeness)) {
            Entry::Vacant(place) => drop(place.insert(finding)),
            Entry::Occupied(first) => {
                let first = first.into_mut();
                first.count += 1;
                first.evidence = first.evidence.max(finding.evidence);
                first.seqs.extend(finding.seqs);
            }
        }
    }
    folded.into_values().map(|mut finding| {
        finding.seqs.sort_unstable();
        finding.seqs.dedup();
        if finding.count > 1 {
            finding.message += &format!("; and {} more like it", finding.count - 1);
        }
        finding
    })
}
