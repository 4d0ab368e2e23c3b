//! Everything countable in a run, one small entry each, so that totals over many runs need no records.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::model::{Key, Time, ToolStatus, Usage, Voice};
use crate::run::{Call, Position, Run, StepKind, Thread};

/// A place in [`Ledger::names`].
pub type Name = usize;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// Of models, tools and subagents.
    pub names: Names,
    /// In the order in which they began.
    pub entries: Vec<Entry>,
}

pub type Names = IndexSet<String, rustc_hash::FxBuildHasher>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry<N = Name> {
    /// The same in every run that holds a copy of it.
    pub key: Option<Key>,
    pub time: Option<Time>,
    /// The time since the entry before it; 0 for a prompt, since that time was the user's.
    pub active_ms: Option<u64>,
    /// The subagent's type, or else its scope; `None` for the main agent.
    pub subagent: Option<N>,
    pub item: Item<N>,
    /// How many it stands for: one, except in a digest.
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Item<N = Name> {
    Prompt,
    /// A model call, or with `is_call` unset usage that belongs to none.
    Model {
        is_call: bool,
        model: Option<N>,
        usage: Option<Usage>,
        cost: Option<f64>,
    },
    /// `status` is `None` without a result.
    Tool {
        name: N,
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
        let (mut names, mut previous) = (Names::default(), None);
        let labels = Vec::from_iter(run.threads().iter().map(label));
        let threads = run.threads().iter().zip(&labels);
        let mut entries =
            Vec::from_iter(threads.flat_map(|(thread, label)| entries(thread, label.as_deref())));
        let mut timed = Vec::from_iter(
            entries
                .iter_mut()
                .map(|(_, entry)| entry)
                .filter(|entry| entry.time.is_some()),
        );
        timed.sort_by_key(|entry| entry.time);
        for entry in timed {
            let since = std::mem::replace(&mut previous, entry.time)
                .filter(|_| !matches!(entry.item, Item::Prompt));
            entry.active_ms = entry
                .time
                .zip(since)
                .map_or(Some(0), |(now, before)| now.since(before));
        }
        entries.sort_by_cached_key(|(position, _)| *position);
        let entries = entries
            .into_iter()
            .map(|(_, entry)| entry.numbered(&mut names))
            .collect();
        Self { names, entries }
    }

    pub fn totals(&self) -> Totals {
        let mut tally = Tally::default();
        self.entries.iter().for_each(|entry| tally.add(entry));
        tally.totals()
    }
}

impl Entry<&str> {
    fn numbered(self, names: &mut Names) -> Entry {
        let mut number = |name: &str| {
            names
                .get_index_of(name)
                .unwrap_or_else(|| names.insert_full(name.to_owned()).0)
        };
        Entry {
            key: self.key,
            time: self.time,
            active_ms: self.active_ms,
            count: self.count,
            subagent: self.subagent.map(&mut number),
            item: match self.item {
                Item::Prompt => Item::Prompt,
                Item::Model {
                    is_call,
                    model,
                    usage,
                    cost,
                } => Item::Model {
                    is_call,
                    model: model.map(number),
                    usage,
                    cost,
                },
                Item::Tool {
                    name,
                    status,
                    duration_ms,
                } => Item::Tool {
                    name: number(name),
                    status,
                    duration_ms,
                },
            },
        }
    }
}

fn label(thread: &Thread) -> Option<String> {
    (!thread.scope.is_main()).then(|| {
        thread
            .name
            .clone()
            .unwrap_or_else(|| thread.scope.to_string())
    })
}

fn entries<'a>(
    thread: &'a Thread,
    subagent: Option<&'a str>,
) -> impl Iterator<Item = (Position, Entry<&'a str>)> {
    let steps = thread.steps.iter().filter_map(move |step| {
        let (key, item) = match &step.kind {
            // A subagent's task is no prompt of the user's.
            StepKind::Text {
                voice: Voice::Prompt,
                key,
            } if subagent.is_none() => (*key, Item::Prompt),
            StepKind::Tool(tool) => {
                let (name, duration_ms) = (tool.name.as_str(), step.duration_ms());
                let status = tool.outcome.as_ref().map(|outcome| outcome.status);
                (
                    tool.key,
                    Item::Tool {
                        name,
                        status,
                        duration_ms,
                    },
                )
            }
            _ => return None,
        };
        let time = step
            .outcome()
            .and_then(|outcome| outcome.time)
            .or(step.time);
        Some((step.seq, key, time, item))
    });
    let of_model = |is_call, model: &'a Option<String>, usage, cost| {
        let model = model.as_deref().or(thread.about.model.as_deref());
        Item::Model {
            is_call,
            model,
            usage,
            cost,
        }
    };
    let calls = thread.calls.iter().map(
        move |Call {
                  seq, time, info, ..
              }| {
            (
                *seq,
                info.key,
                *time,
                of_model(true, &info.model, info.usage, info.cost),
            )
        },
    );
    let spends = thread.spends.iter().map(move |(seq, time, spend)| {
        (
            *seq,
            spend.key,
            *time,
            of_model(false, &spend.model, Some(spend.usage), spend.cost),
        )
    });
    steps
        .chain(calls)
        .chain(spends)
        .map(move |(seq, key, time, item)| {
            let entry = Entry {
                key,
                time,
                active_ms: None,
                count: 1,
                subagent,
                item,
            };
            (thread.position(seq), entry)
        })
}
