//! Limits on what a run may use: fixed ones, and those that a baseline sets.

use super::blind::{BlindSpots, CALLS, Unseen};
use super::rules::{Measure, Rules, Tolerance};
use super::{Status, Verdict};
use crate::analysis::measures::Measures;
use crate::model::{Scope, Seq};
use crate::run::Run;
use crate::text::human;

const USUAL_TOLERANCE: Tolerance = Tolerance {
    measure: None,
    amount: 25.0,
    is_percent: true,
};

impl Measure {
    const ALL: [Self; 6] = [
        Self::Tokens,
        Self::Cost,
        Self::Time,
        Self::ToolCalls,
        Self::ModelCalls,
        Self::Failures,
    ];

    /// The codes of its fixed limit and of its baseline's, and its name in a sentence.
    fn names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Tokens => ("max-tokens", "baseline-tokens", "the count of tokens"),
            Self::Cost => ("max-cost", "baseline-cost", "the cost"),
            Self::Time => ("max-time", "baseline-time", "the time"),
            Self::ToolCalls => (
                "max-tool-calls",
                "baseline-tool-calls",
                "the count of tool calls",
            ),
            Self::ModelCalls => (
                "max-model-calls",
                "baseline-model-calls",
                "the count of model calls",
            ),
            Self::Failures => (
                "max-failures",
                "baseline-failures",
                "the count of failed calls",
            ),
        }
    }

    fn of(self, measures: &Measures) -> Option<f64> {
        let count = match self {
            Self::Cost => return measures.cost,
            Self::Tokens => measures.tokens,
            Self::Time => measures.duration_ms,
            Self::ToolCalls => Some(measures.tool_calls),
            Self::ModelCalls => measures.model_calls,
            Self::Failures => measures.failed_tool_calls,
        };
        count.map(|count| count as f64)
    }

    fn shown(self, amount: f64) -> String {
        match self {
            Self::Cost => human::dollars(amount),
            Self::Time => human::duration(amount as u64),
            _ => human::exact(amount as u64),
        }
    }

    /// The step at which the run went past a limit. Cost is taken to grow with tokens.
    fn passing_point(self, run: &Run, limit: f64, total: f64) -> Option<(&Scope, Seq)> {
        let mut uses = Vec::new();
        for thread in run.threads() {
            let mut add = |seq, amount: u64| {
                uses.push((thread.position(seq), &thread.scope, seq, amount as f64))
            };
            match self {
                Self::Tokens | Self::Cost => {
                    thread.calls.iter().for_each(|call| {
                        add(call.seq, call.info.usage.map_or(0, |usage| usage.total()))
                    });
                    thread
                        .spends
                        .iter()
                        .for_each(|(seq, _, spend)| add(*seq, spend.usage.total()));
                }
                Self::ModelCalls => thread.calls.iter().for_each(|call| add(call.seq, 1)),
                Self::ToolCalls => thread.tools().for_each(|(_, step, _)| add(step.seq, 1)),
                Self::Failures => thread.tools().for_each(|(_, step, _)| {
                    add(
                        step.seq,
                        step.outcome()
                            .is_some_and(|it| it.status.is_failure())
                            .into(),
                    )
                }),
                Self::Time => {
                    let is_late = |step: &&crate::run::Step| {
                        step.time
                            .zip(thread.started_at)
                            .and_then(|(now, start)| now.since(start))
                            > Some(limit as u64)
                    };
                    return Some((
                        &thread.scope,
                        thread
                            .steps
                            .iter()
                            .find(is_late)
                            .map_or(thread.head, |step| step.seq),
                    ));
                }
            }
        }
        uses.sort_by_key(|(position, ..)| *position);
        let mut left = if self == Self::Cost {
            uses.iter().map(|(.., amount)| amount).sum::<f64>() * limit / total
        } else {
            limit
        };
        let passing = uses.into_iter().find(|(.., amount)| {
            left -= amount;
            left < 0.0
        });
        passing.map(|(_, scope, seq, _)| (scope, seq))
    }

    fn judge(
        self,
        code: &'static str,
        run: &Run,
        measures: &Measures,
        limit: f64,
        whose: &str,
        blind: &BlindSpots,
    ) -> Verdict {
        let name = self.names().2;
        let Some(amount) = self.of(measures) else {
            let advice = if self == Self::Cost && measures.tokens.is_some() {
                ", and a model has no price; see --prices"
            } else {
                ""
            };
            return Verdict::new(
                code,
                Status::Unknown,
                format!("{name} is not recorded{advice}"),
            );
        };
        let (status, relation) = if amount > limit {
            (Status::Failed, "over")
        } else {
            (Status::Passed, "within")
        };
        let verdict = Verdict::new(
            code,
            status,
            format!(
                "{name} is {}, {relation} the limit of {}{whose}",
                self.shown(amount),
                self.shown(limit)
            ),
        );
        match (amount > limit)
            .then(|| self.passing_point(run, limit, amount))
            .flatten()
        {
            Some((scope, seq)) => verdict.at(scope, seq),
            None => self.unless_hidden(verdict, run, limit - amount, blind),
        }
    }

    /// A pass stands unless what the trace does not show could take up the room that is left.
    fn unless_hidden(self, verdict: Verdict, run: &Run, room: f64, blind: &BlindSpots) -> Verdict {
        match self {
            Self::Time => {
                let steps = run.steps();
                let ends = [steps.first(), steps.last()]
                    .map(|it| it.map(|(thread, step)| thread.position(step.seq)));
                let [first, last] = ends;
                let spots = blind.of_kinds(&[Unseen::Record]);
                verdict.unless(
                    spots
                        .filter(|spot| Some(spot.position) <= first || Some(spot.position) >= last),
                )
            }
            Self::Failures => {
                let unjudged = blind.of_kinds(&[Unseen::Result, Unseen::Outcome]);
                let could_exceed = unjudged.clone().count() as f64 > room;
                verdict.unless(
                    blind
                        .of_kinds(CALLS)
                        .chain(unjudged.filter(|_| could_exceed)),
                )
            }
            _ => verdict.unless(blind.of_kinds(CALLS)),
        }
    }
}

pub(super) fn against_limits(
    run: &Run,
    measures: &Measures,
    rules: &Rules,
    blind: &BlindSpots,
) -> Vec<Verdict> {
    let count = |count: Option<u64>| count.map(|count| count as f64);
    let time = rules.max_time.map(|time| time.0.as_secs_f64() * 1e3);
    let limits = [
        count(rules.max_tokens),
        rules.max_cost,
        time,
        count(rules.max_tool_calls),
        count(rules.max_model_calls),
        count(rules.max_failures),
    ];
    let set = Measure::ALL.into_iter().zip(limits);
    set.filter_map(|(measure, limit)| {
        Some(measure.judge(measure.names().0, run, measures, limit?, "", blind))
    })
    .collect()
}

/// Tokens and tool calls are always held to the baseline; the others vary too much to be, unless asked for.
pub(super) fn against_baseline(
    run: &Run,
    measures: &Measures,
    baseline: &Measures,
    tolerances: &[Tolerance],
    blind: &BlindSpots,
) -> Vec<Verdict> {
    let last_for = |measure| {
        tolerances
            .iter()
            .rfind(|tolerance| tolerance.measure == measure)
    };
    let judge = |measure: Measure| {
        let (_, code, name) = measure.names();
        let own = last_for(Some(measure));
        let Some(base) = measure.of(baseline) else {
            return own.map(|_| {
                Verdict::new(
                    code,
                    Status::Unknown,
                    format!("the baseline does not record {name}"),
                )
            });
        };
        let usual = matches!(measure, Measure::Tokens | Measure::ToolCalls)
            .then(|| last_for(None).unwrap_or(&USUAL_TOLERANCE));
        let tolerance = own.or(usual)?;
        let limit = base
            + if tolerance.is_percent {
                base * tolerance.amount / 100.0
            } else {
                tolerance.amount
            };
        Some(measure.judge(
            code,
            run,
            measures,
            limit,
            &format!(" (the baseline has {})", measure.shown(base)),
            blind,
        ))
    };
    Measure::ALL.into_iter().filter_map(judge).collect()
}
