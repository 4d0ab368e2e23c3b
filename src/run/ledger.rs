//! Everything countable in a run, one small entry each, so that totals over many runs need no records.

use anyhow::Result;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::archive::load_index;
use super::{Run, StepKind, Thread};
use crate::model::{Key, Time, ToolStatus, Usage, Voice};
use crate::store::{Store, Writer};

const INDEX_NAME: &str = "ledger";

/// A place in [`Ledger::names`].
pub type Name = usize;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// Of models, tools and subagents.
    pub names: IndexSet<String, rustc_hash::FxBuildHasher>,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The same in every run that holds a copy of it.
    pub key: Option<Key>,
    pub time: Option<Time>,
    /// The time since the entry before it; 0 for a prompt, since that time was the user's.
    pub active_ms: Option<u64>,
    /// The subagent's type, or else its scope; `None` for the main agent.
    pub subagent: Option<Name>,
    pub item: Item,
    /// How many it stands for: one, except in a digest.
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Item {
    Prompt,
    /// A model call, or with `is_call` unset usage that belongs to none.
    Model {
        is_call: bool,
        model: Option<Name>,
        usage: Option<Usage>,
        cost: Option<f64>,
    },
    /// `status` is `None` without a result.
    Tool {
        name: Name,
        status: Option<ToolStatus>,
        duration_ms: Option<u64>,
    },
}

/// The contract's counts. One that the records cannot give is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub prompts: Option<u64>,
    pub model_calls: Option<u64>,
    pub tool_calls: u64,
    pub failed_tool_calls: Option<u64>,
    pub tokens: Option<Usage>,
}

/// Totals while they are counted.
#[derive(Default)]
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
        let mut ledger = Self::default();
        run.threads().iter().for_each(|thread| ledger.add(thread));
        let mut timed = Vec::from_iter(
            ledger
                .entries
                .iter_mut()
                .filter(|entry| entry.time.is_some()),
        );
        timed.sort_by_key(|entry| entry.time);
        let mut previous = None;
        for entry in timed {
            let since = std::mem::replace(&mut previous, entry.time)
                .filter(|_| !matches!(entry.item, Item::Prompt));
            entry.active_ms = entry
                .time
                .zip(since)
                .map_or(Some(0), |(now, before)| now.since(before));
        }
        ledger
    }

    pub fn load(store: &Store, run: i64) -> Result<Self> {
        load_index(store, run, INDEX_NAME)
    }

    pub fn save(&self, writer: &Writer, run: i64) -> Result<()> {
        writer.put_run_index(run, INDEX_NAME, &postcard::to_stdvec(self)?)
    }

    pub fn totals(&self) -> Totals {
        let mut tally = Tally::default();
        self.entries.iter().for_each(|entry| tally.add(entry));
        tally.totals()
    }

    fn name(&mut self, name: &str) -> Name {
        self.names
            .get_index_of(name)
            .unwrap_or_else(|| self.names.insert_full(name.to_owned()).0)
    }

    fn add(&mut self, thread: &Thread) {
        let label = (!thread.scope.is_main()).then(|| {
            thread
                .name
                .clone()
                .unwrap_or_else(|| thread.scope.to_string())
        });
        let subagent = label.map(|label| self.name(&label));
        for step in &thread.steps {
            let (key, item) = match &step.kind {
                // A subagent's task is no prompt of the user's.
                StepKind::Text {
                    voice: Voice::Prompt,
                    key,
                } if subagent.is_none() => (*key, Item::Prompt),
                StepKind::Tool(tool) => {
                    let status = tool.outcome.as_ref().map(|outcome| outcome.status);
                    (
                        tool.key,
                        Item::Tool {
                            name: self.name(&tool.name),
                            status,
                            duration_ms: step.duration_ms(),
                        },
                    )
                }
                _ => continue,
            };
            self.entries.push(Entry {
                key,
                time: step
                    .outcome()
                    .and_then(|outcome| outcome.time)
                    .or(step.time),
                active_ms: None,
                count: 1,
                subagent,
                item,
            });
        }
        let calls = thread.calls.iter().map(|call| {
            (
                true,
                call.info.key,
                call.time,
                &call.info.model,
                call.info.usage,
                call.info.cost,
            )
        });
        let spends = thread.spends.iter().map(|(_, time, spend)| {
            (
                false,
                spend.key,
                *time,
                &spend.model,
                Some(spend.usage),
                spend.cost,
            )
        });
        for (is_call, key, time, model, usage, cost) in calls.chain(spends) {
            let model = model
                .as_ref()
                .or(thread.about.model.as_ref())
                .map(|model| self.name(model));
            self.entries.push(Entry {
                key,
                time,
                active_ms: None,
                count: 1,
                subagent,
                item: Item::Model {
                    is_call,
                    model,
                    usage,
                    cost,
                },
            });
        }
    }
}
