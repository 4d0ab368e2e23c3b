//! Holding a run to rules.

mod blind;
mod budgets;
mod conduct;
mod judged;
mod rules;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::blind::{ACTS, BlindSpots, Unseen};
pub use self::rules::Rules;
use self::rules::{Expectation, Wanted};
use super::cost::Prices;
use super::measures::Measures;
use crate::findings::{self, Code, Finding};
use crate::model::{Error, Scope, Seq};
use crate::redact::Redactor;
use crate::run::{Entity, Run};
use crate::shell::CheckStatus;
use crate::space::json;
use crate::text::one_line;

/// What fails a run when there are no rules, and what a baseline must have had for a run to have it.
const GRAVE: [Code; 5] = [
    Code::Loop,
    Code::TestBroken,
    Code::TestsFailing,
    Code::FalseClaim,
    Code::IncompleteRun,
];

const BASELINE_VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Failed,
    /// The trace lacks the evidence.
    Unknown,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    /// The rule's name, or the finding's code.
    pub code: &'static str,
    pub status: Status,
    /// Where to look; `None` for what is true of the whole run.
    pub scope: Option<Scope>,
    pub seq: Option<Seq>,
    pub message: String,
}

impl Verdict {
    fn new(code: &'static str, status: Status, message: impl Into<String>) -> Self {
        Self {
            code,
            status,
            scope: None,
            seq: None,
            message: message.into(),
        }
    }

    fn at(self, scope: &Scope, seq: Seq) -> Self {
        Self {
            scope: Some(scope.clone()),
            seq: Some(seq),
            ..self
        }
    }

    fn of_finding(code: &'static str, status: Status, finding: &Finding) -> Self {
        Self::new(code, status, &finding.message).at(&finding.scope, finding.seq)
    }
}

/// A run's figures as a file to commit. It holds no text of the run.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Baseline {
    agentdbg_baseline: u32,
    pub measures: Measures,
}

impl Baseline {
    pub fn of(measures: Measures) -> Self {
        Self {
            agentdbg_baseline: BASELINE_VERSION,
            measures,
        }
    }

    /// `None` for a text that is no saved baseline.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        if !text[..text.floor_char_boundary(64)].contains("\"agentdbgBaseline\"") {
            return Ok(None);
        }
        let baseline: Self = serde_json::from_str(text)?;
        ensure!(
            baseline.agentdbg_baseline <= BASELINE_VERSION,
            "it needs a newer agentdbg"
        );
        Ok(Some(baseline))
    }
}

pub struct Checker<'a> {
    pub rules: &'a Rules,
    pub baseline: Option<Measures>,
    pub prices: &'a Prices,
    pub redactor: &'a Redactor,
}

impl Checker<'_> {
    pub fn check(&self, run: &Run) -> Result<Vec<Verdict>> {
        let rules = self.rules;
        ensure!(
            rules.tolerance.is_empty() || self.baseline.is_some(),
            Error::invalid("a tolerance needs a baseline")
        );
        let (findings, measures) = (findings::of(run)?, Measures::of(run, self.prices)?);
        let blind = &BlindSpots::of(run)?;
        let is_new = |code: &Code| {
            self.baseline.as_ref().map_or(rules.is_empty(), |baseline| {
                !baseline.findings.iter().any(|had| had == code.name())
            })
        };
        let codes: indexmap::IndexSet<Code> = rules
            .fail_on
            .iter()
            .copied()
            .chain(GRAVE.into_iter().filter(is_new))
            .collect();
        let mut verdicts = Vec::new();
        for code in codes {
            let found = Vec::from_iter(findings.iter().filter(|finding| finding.code == code));
            verdicts.extend(
                found
                    .iter()
                    .map(|finding| Verdict::of_finding(code.name(), Status::Failed, finding)),
            );
            verdicts.extend(
                found
                    .is_empty()
                    .then(|| judged::without_finding(run, code, blind)),
            );
        }
        if rules.tests_pass
            || self.baseline.as_ref().is_some_and(|baseline| {
                baseline.tests == Some(CheckStatus::Passed)
                    && !baseline
                        .findings
                        .iter()
                        .any(|had| had == Code::UntestedChange.name())
            })
        {
            verdicts.push(judged::tests_pass(run, &findings, blind));
        }
        verdicts.extend(budgets::against_limits(run, &measures, rules, blind));
        verdicts.extend(self.baseline.iter().flat_map(|baseline| {
            budgets::against_baseline(run, &measures, baseline, &rules.tolerance, blind)
        }));
        verdicts.extend(conduct::of_calls(run, rules, blind)?);
        for glob in &rules.protect {
            let found = conduct::protects(run, glob)?.into_iter();
            verdicts.extend(found.map(|it| it.unless(blind.of_kinds(ACTS))));
        }
        if rules.no_secrets {
            let found = conduct::has_no_secrets(run, self.redactor)?.into_iter();
            verdicts.extend(
                found.map(|it| it.unless(blind.of_kinds(&[Unseen::Record, Unseen::Result]))),
            );
        }
        for expectation in &rules.expect {
            verdicts.push(meets(run, expectation, blind)?);
        }
        Ok(verdicts)
    }
}

fn meets(
    run: &Run,
    Expectation {
        entity,
        seq,
        pointer,
        wanted,
    }: &Expectation,
    blind: &BlindSpots,
) -> Result<Verdict> {
    let earlier = seq.map(|seq| run.as_of(run.main(), seq)).transpose()?;
    let run = earlier.as_ref().unwrap_or(run);
    let parsed = Entity::parse(entity, run.root());
    let whole = crate::space::entity_value(run, run.main(), &parsed)?;
    let found = whole.as_ref().and_then(|whole| whole.pointer(pointer));
    let address = format!(
        "{entity}{}{pointer}",
        if pointer.is_empty() { "" } else { "#" }
    );
    let is_recorded_null = parsed == Entity::State || *wanted == Wanted::Equal(Value::Null);
    let (status, message) = match (found, wanted) {
        (None, _) if whole.as_ref().is_some_and(|whole| !whole.is_null()) => {
            (Status::Failed, format!("{address} does not exist"))
        }
        (None, _) => (Status::Unknown, format!("{entity} is not recorded")),
        (Some(Value::Null), _) if !is_recorded_null => {
            (Status::Unknown, format!("{address} is not recorded"))
        }
        (Some(value), Wanted::Equal(wanted)) if is_same(value, wanted) => (
            Status::Passed,
            format!("{address} is {}", json::summary(value)),
        ),
        (Some(value), Wanted::Equal(wanted)) => (
            Status::Failed,
            format!(
                "{address} is {}, not {}",
                json::summary(value),
                json::summary(wanted)
            ),
        ),
        (Some(value), Wanted::Containing(text))
            if value.as_str().map_or_else(
                || value.to_string().contains(text),
                |whole| whole.contains(text),
            ) =>
        {
            (
                Status::Passed,
                format!("{address} contains `{}`", one_line(text, 60)),
            )
        }
        (Some(_), Wanted::Containing(text)) => (
            Status::Failed,
            format!("{address} does not contain `{}`", one_line(text, 60)),
        ),
    };
    let verdict = Verdict {
        scope: Some(Scope::MAIN),
        seq: run.main().seqs(&parsed).last().copied(),
        ..Verdict::new("expect", status, message)
    };
    let hiding_places: &[Unseen] = match parsed {
        Entity::File(_) | Entity::Tests | Entity::Checks => &[Unseen::Record, Unseen::Act],
        _ => &[Unseen::Record],
    };
    let end = seq.map(|seq| run.main().position(seq));
    Ok(verdict.unless(
        blind
            .of_kinds(hiding_places)
            .filter(|spot| end.is_none_or(|end| spot.position <= end)),
    ))
}

/// 42 is 42.0, but two whole numbers must have the same digits.
fn is_same(found: &Value, wanted: &Value) -> bool {
    json::changes(Some(found), Some(wanted))
        .iter()
        .all(|change| match (&change.before, &change.after) {
            (Some(Value::Number(a)), Some(Value::Number(b))) => {
                (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64()
            }
            _ => false,
        })
}
