//! Everything countable in a run, one small entry each, so that totals over many runs need no records.

use anyhow::{Context, Result};
use rusqlite::ToSql;
use rusqlite::types::Null;
use serde::{Deserialize, Serialize};

use crate::model::{Billing, Key, Seq, Time, ToolStatus, Usage, Voice};
use crate::records::archive::BROKEN_INDEX;
use crate::run::{Run, Step, StepKind, Thread};
use crate::store::Store;
use crate::store::rows::{ByName, Columns, IndexRow, Unsigned};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// In the order in which they began.
    pub entries: Vec<Entry>,
}

/// A row of the table `usage`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Its place in [`Run::threads`].
    pub thread: usize,
    pub seq: Seq,
    /// The same in every run that holds a copy of it.
    pub key: Option<Key>,
    pub time: Option<Time>,
    /// The time since the entry before it; 0 for a prompt, since that time was the user's.
    pub active_ms: Option<u64>,
    /// The subagent's type, or else its scope; `None` for the main agent.
    pub subagent: Option<String>,
    pub item: Item,
    /// How many entries it stands for: one, but in [subtotals](super::Subtotals).
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Item {
    Prompt,
    /// A model call, or with `is_call` unset usage that belongs to none.
    Model {
        is_call: bool,
        model: Option<String>,
        usage: Option<Usage>,
        billing: Billing,
        cost: Option<f64>,
    },
    /// `status` is `None` while a result may still come.
    Tool {
        name: String,
        status: Option<ToolStatus>,
        duration_ms: Option<u64>,
    },
}

/// The contract's counts. One that the records cannot give is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub prompts: Option<u64>,
    pub model_calls: Option<u64>,
    pub tool_calls: u64,
    pub failed_tool_calls: Option<u64>,
    pub tokens: Option<Usage>,
}

/// Totals while they are counted.
#[derive(Clone, Default)]
pub struct Tally {
    prompts: u64,
    model_calls: u64,
    tool_calls: u64,
    failed: u64,
    /// Whether any result says how its call came out, and whether any does not.
    has_judged: bool,
    has_unjudged: bool,
    tokens: Option<Usage>,
}

impl Tally {
    pub fn add(&mut self, entry: &Entry) {
        let count = entry.count;
        match entry.item {
            Item::Prompt => self.prompts += count,
            Item::Model { is_call, usage, .. } => {
                self.model_calls += count * u64::from(is_call);
                self.tokens = self
                    .tokens
                    .into_iter()
                    .chain(usage)
                    .reduce(std::ops::Add::add);
            }
            Item::Tool { status, .. } => {
                self.tool_calls += count;
                self.failed += count * u64::from(status.is_some_and(ToolStatus::is_failure));
                self.has_unjudged |= status == Some(ToolStatus::Unknown);
                self.has_judged |= status.is_some_and(|status| status != ToolStatus::Unknown);
            }
        }
    }

    pub fn totals(&self) -> Totals {
        // An agent that worked was prompted and called a model, so there a count of none means "not recorded".
        let worked = self.model_calls > 0 || self.tool_calls > 0 || self.tokens.is_some();
        let recorded = |count: u64| (count > 0 || !worked).then_some(count);
        Totals {
            prompts: recorded(self.prompts),
            model_calls: recorded(self.model_calls),
            tool_calls: self.tool_calls,
            failed_tool_calls: (self.has_judged || !self.has_unjudged).then_some(self.failed),
            tokens: self.tokens,
        }
    }
}

impl Ledger {
    pub fn of(run: &Run) -> Self {
        let mut entries = Vec::from_iter(run.threads().iter().flat_map(entries));
        let mut timed = Vec::from_iter(entries.iter_mut().filter_map(|it| Some((it.time?, it))));
        timed.sort_by_key(|(time, _)| *time);
        let mut previous = None;
        for (time, entry) in timed {
            let since = previous
                .replace(time)
                .filter(|_| entry.item != Item::Prompt);
            entry.active_ms = since.map_or(Some(0), |before| time.since(before));
        }
        entries
            .sort_by_cached_key(|entry| Some(run.threads().get(entry.thread)?.position(entry.seq)));
        Self { entries }
    }

    pub fn load(store: &Store, run: i64) -> Result<Self> {
        let entries = store.index_rows(run).context(BROKEN_INDEX)?;
        Ok(Self { entries })
    }

    pub fn totals(&self) -> Totals {
        let mut tally = Tally::default();
        self.entries.iter().for_each(|entry| tally.add(entry));
        tally.totals()
    }

    /// In US dollars; `None` if no entry has one.
    pub fn recorded_cost(&self) -> Option<f64> {
        let costs = self.entries.iter().filter_map(|entry| match entry.item {
            Item::Model { cost, .. } => cost,
            _ => None,
        });
        // Rounded, so that the noise of a floating-point sum does not show.
        costs
            .reduce(std::ops::Add::add)
            .map(|sum| (sum * 1e12).round() / 1e12)
    }
}

fn entries(thread: &Thread) -> impl Iterator<Item = Entry> {
    let is_main = thread.scope.is_main();
    let name = || (thread.name.clone()).unwrap_or_else(|| thread.scope.to_string());
    let entry = move |seq, key, time, item| Entry {
        thread: thread.index,
        seq,
        key,
        time,
        active_ms: None,
        subagent: (!is_main).then(name),
        item,
        count: 1,
    };
    let is_text = |step: &&Step| matches!(step.kind, StepKind::Text { .. });
    let last_text = thread.steps.iter().rfind(is_text).map(|step| step.seq);
    let steps = thread.steps.iter().filter_map(move |step| {
        let (key, item) = match &step.kind {
            // A subagent's task is no prompt of the user's.
            StepKind::Text {
                voice: Voice::Prompt,
                key,
                ..
            } if is_main => (*key, Item::Prompt),
            StepKind::Tool(tool) => {
                // Where the talk went on without a result, the call came out somehow.
                let unrecorded = (Some(step.seq) < last_text).then_some(ToolStatus::Unknown);
                let item = Item::Tool {
                    name: tool.name.clone(),
                    status: tool.outcome.as_ref().map(|it| it.status).or(unrecorded),
                    duration_ms: step.duration_ms(),
                };
                (tool.key, item)
            }
            _ => return None,
        };
        let time = step.outcome().and_then(|it| it.time).or(step.time);
        Some(entry(step.seq, key, time, item))
    });
    let of_model = |is_call, model: &Option<String>, usage, billing, cost| Item::Model {
        is_call,
        model: model.as_ref().or(thread.about.model.as_ref()).cloned(),
        usage,
        billing,
        cost,
    };
    let calls = thread.calls.iter().map(move |call| {
        let info = &call.info;
        let item = of_model(true, &info.model, info.usage, info.billing, info.cost);
        entry(call.seq, info.key, call.time, item)
    });
    let spends = thread.spends.iter().map(move |(seq, time, it)| {
        let item = of_model(false, &it.model, Some(it.usage), it.billing, it.cost);
        entry(*seq, it.key, *time, item)
    });
    steps.chain(calls).chain(spends)
}

#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
enum Kind {
    Prompt,
    Tool,
    Model,
    Spend,
}

impl IndexRow for Entry {
    const TABLE: &str = "usage";

    fn read(columns: &mut Columns<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            thread: columns.take()?,
            seq: columns.take()?,
            key: columns.take()?,
            time: columns.take()?,
            active_ms: columns.take()?,
            subagent: columns.take()?,
            item: Item::read(columns)?,
            count: 1,
        })
    }

    fn write<T>(&self, put: impl FnOnce(&[&dyn ToSql]) -> T) -> T {
        let own: [&dyn ToSql; 6] = [
            &self.thread,
            &self.seq,
            &self.key,
            &self.time,
            &self.active_ms,
            &self.subagent,
        ];
        let put = |item: &[&dyn ToSql]| put(&[&own, item].concat());
        match &self.item {
            Item::Prompt => put(&[&ByName(Kind::Prompt)]),
            Item::Tool {
                name,
                status,
                duration_ms,
            } => put(&[
                &ByName(Kind::Tool),
                name,
                &status.map(ByName),
                &duration_ms.map(Unsigned),
            ]),
            Item::Model {
                is_call,
                model,
                usage,
                billing,
                cost,
            } => {
                let count = |of: fn(Usage) -> u64| usage.map(of).map(Unsigned);
                put(&[
                    &ByName(if *is_call { Kind::Model } else { Kind::Spend }),
                    model,
                    &Null,
                    &Null,
                    &count(|it| it.input),
                    &count(|it| it.cache_read),
                    &count(|it| it.cache_write),
                    &count(|it| it.output),
                    &Unsigned(billing.hour_cache_write),
                    &billing.fast,
                    cost,
                ])
            }
        }
    }
}

impl Item {
    fn read(columns: &mut Columns<'_>) -> rusqlite::Result<Self> {
        let count = |columns: &mut Columns<'_>| {
            columns.take().map(|it: Option<Unsigned>| it.map(|it| it.0))
        };
        Ok(match columns.take::<ByName<_>>()?.0 {
            Kind::Prompt => Self::Prompt,
            Kind::Tool => Self::Tool {
                name: columns.take()?,
                status: columns.take::<Option<ByName<_>>>()?.map(|it| it.0),
                duration_ms: count(columns)?,
            },
            kind => {
                let model = columns.take()?;
                columns.skip(2);
                let usage = match [
                    count(columns)?,
                    count(columns)?,
                    count(columns)?,
                    count(columns)?,
                ] {
                    [
                        Some(input),
                        Some(cache_read),
                        Some(cache_write),
                        Some(output),
                    ] => Some(Usage {
                        input,
                        cache_read,
                        cache_write,
                        output,
                    }),
                    _ => None,
                };
                Self::Model {
                    is_call: kind == Kind::Model,
                    model,
                    usage,
                    billing: Billing {
                        hour_cache_write: columns.take::<Unsigned>()?.0,
                        fast: columns.take()?,
                    },
                    cost: columns.take()?,
                }
            }
        })
    }
}
