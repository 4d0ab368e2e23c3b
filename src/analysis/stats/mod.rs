//! Totals over runs, whole and in groups.

mod once;
pub mod stored;

use std::borrow::Cow;
use std::collections::BTreeSet;

use indexmap::IndexMap;
use jiff::tz::TimeZone;
use serde::Serialize;

pub use self::once::{Counted, count_once, one_of_each};
use super::cost::{Cost, Prices, costs, rounded};
use super::projects::Projects;
use crate::index::Summary;
use crate::index::ledger::{Entry, Item, Ledger, Tally, Totals};
use crate::model::Time;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    clap::ValueEnum,
    serde::Deserialize,
    schemars::JsonSchema,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "UPPERCASE")]
pub enum By {
    Run,
    /// In local time
    Day,
    Model,
    /// The folder that the run worked in; for a worktree, its repository's
    Project,
    Agent,
    Tool,
    /// A subagent's type, or the main agent
    Subagent,
    /// The task of an evaluation
    Task,
    /// How an evaluation judged the run
    Outcome,
}

#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    pub runs: usize,
    #[serde(flatten)]
    pub totals: Totals,
    /// The share of all input that was read from a cache.
    pub cache_hit_rate: Option<f64>,
    /// In US dollars; `None` if that of any model call is unknown.
    pub cost: Option<f64>,
    /// The part that is known.
    pub known_cost: Option<f64>,
    /// Some of it comes from the price table, not from the records.
    pub cost_estimated: bool,
    /// Time at work, without waiting for prompts; for a tool, the time that its calls took.
    pub duration_ms: Option<u64>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Group {
    /// `None` for what the records do not attribute.
    pub key: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Stats {
    #[serde(flatten)]
    pub figures: Figures,
    pub unpriced_models: BTreeSet<String>,
    pub by: Option<By>,
    /// Days in order; any other groups with the largest first.
    pub groups: Vec<Group>,
}

#[derive(Default)]
struct Sum {
    tally: Tally,
    figures: Figures,
    last_run: Option<usize>,
    lacks_cost: bool,
}

impl Sum {
    fn add(&mut self, run: usize, entry: &Entry, cost: Cost, duration_ms: Option<u64>) {
        let figures = &mut self.figures;
        figures.runs += usize::from(self.last_run.replace(run) != Some(run));
        self.tally.add(entry);
        if let Some(ms) = duration_ms {
            figures.duration_ms = Some(figures.duration_ms.unwrap_or(0).saturating_add(ms));
        }
        if let Cost::Recorded(dollars) | Cost::Estimated(dollars) = cost {
            *figures.known_cost.get_or_insert(0.0) += dollars;
        }
        figures.cost_estimated |= matches!(cost, Cost::Estimated(_));
        self.lacks_cost |= matches!(cost, Cost::Unknown);
    }

    fn finish(self) -> Figures {
        let totals = self.tally.totals();
        let input = totals.tokens.filter(|tokens| tokens.context() > 0);
        let known_cost = self.figures.known_cost.map(rounded);
        Figures {
            totals,
            cache_hit_rate: input.map(|tokens| tokens.cache_read as f64 / tokens.context() as f64),
            cost: known_cost.filter(|_| !self.lacks_cost),
            known_cost,
            ..self.figures
        }
    }
}

impl Stats {
    pub fn of<'a>(
        runs: impl IntoIterator<Item = (&'a Summary, &'a Ledger)>,
        by: Option<By>,
        prices: &Prices,
    ) -> Self {
        let (mut all, mut groups) = (
            Sum::default(),
            IndexMap::<Option<Cow<'_, str>>, Sum, rustc_hash::FxBuildHasher>::default(),
        );
        let runs = Vec::from_iter(runs);
        let projects = Projects::of(
            runs.iter()
                .map(|(run, _)| *run)
                .filter(|_| by == Some(By::Project)),
        );
        let mut unpriced_models = BTreeSet::new();
        let (count, zone) = (runs.len(), (by == Some(By::Day)).then(TimeZone::system));
        for (index, (summary, ledger)) in runs.into_iter().enumerate() {
            for (entry, cost) in ledger.entries.iter().zip(costs(summary, ledger, prices)) {
                all.add(index, entry, cost, entry.active_ms);
                if let (
                    Cost::Unknown,
                    Item::Model {
                        model: Some(model),
                        usage: Some(_),
                        ..
                    },
                ) = (cost, &entry.item)
                {
                    unpriced_models.insert(model);
                }
                let (key, duration_ms) = match (by, &entry.item) {
                    (
                        Some(By::Tool),
                        Item::Tool {
                            name: tool,
                            duration_ms,
                            ..
                        },
                    ) => (Some(tool.into()), *duration_ms),
                    (Some(By::Model), Item::Model { model, .. }) => {
                        (model.as_deref().map(Cow::from), entry.active_ms)
                    }
                    (None | Some(By::Tool | By::Model), _) => continue,
                    (Some(By::Run), _) => (Some(summary.id.as_str().into()), entry.active_ms),
                    (Some(By::Project), _) => {
                        (projects.folder(summary).map(Cow::from), entry.active_ms)
                    }
                    (Some(By::Agent), _) => (Some(summary.agent.as_str().into()), entry.active_ms),
                    (Some(By::Task), _) => {
                        (summary.task.as_deref().map(Cow::from), entry.active_ms)
                    }
                    (Some(By::Outcome), _) => (
                        summary.outcome.map(|it| it.to_string().into()),
                        entry.active_ms,
                    ),
                    (Some(By::Subagent), _) => (
                        Some(entry.subagent.as_deref().unwrap_or("main").into()),
                        entry.active_ms,
                    ),
                    (Some(By::Day), _) => (
                        day(entry, summary, zone.as_ref()).map(Cow::from),
                        entry.active_ms,
                    ),
                };
                groups
                    .entry(key)
                    .or_default()
                    .add(index, entry, cost, duration_ms);
            }
        }
        let mut groups = Vec::from_iter(groups.into_iter().map(|(key, sum)| Group {
            key: key.map(Cow::into_owned),
            figures: sum.finish(),
        }));
        groups.sort_by(|a, b| a.key.cmp(&b.key));
        if by != Some(By::Day) {
            groups.sort_by_key(|group| {
                std::cmp::Reverse((
                    group.figures.totals.tokens.map(|it| it.total()),
                    group.figures.totals.tool_calls,
                ))
            });
        }
        let unpriced_models = unpriced_models.into_iter().cloned().collect();
        Self {
            figures: Figures {
                runs: count,
                ..all.finish()
            },
            unpriced_models,
            by,
            groups,
        }
    }
}

fn day(entry: &Entry, summary: &Summary, zone: Option<&TimeZone>) -> Option<String> {
    Some(date(entry.time.or(summary.started_at)?, zone?).to_string())
}

fn date(time: Time, zone: &TimeZone) -> jiff::civil::Date {
    zone.to_datetime(time.timestamp()).date()
}
