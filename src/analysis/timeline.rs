//! A run's records, one row each, with like streaming deltas folded.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use crate::model::{Category, Fact, Origin, Scope, Seq, Time, TurnEnd, Voice};
use crate::records::{Record, subject};
use crate::run::{Run, Thread};
use crate::text::{one_line, plural};

const SUMMARY_CHARS: usize = 120;
/// Fewer deltas in a row than this stay separate.
const MIN_FOLDED: usize = 3;
/// How many records back a time is looked for, to measure the first gap from.
const GAP_LOOKBACK: Seq = 32;

/// What a row must meet. An empty list allows anything.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub categories: Vec<Category>,
    pub types: Vec<String>,
    /// Found, whatever its case, in the type, the summary or the record.
    pub text: Option<String>,
    /// A pane's id, or a whole origin such as `w1:t2:p3`.
    pub origin: Option<String>,
    pub from: Option<Seq>,
    pub to: Option<Seq>,
    /// How far back from the newest event, boundary included.
    pub window_ms: Option<u64>,
    /// Keeps every delta in a row of its own.
    pub unfolded: bool,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Timeline {
    /// How many events there are. Like `duration_ms` and `counts`, it ignores the filter.
    pub events: usize,
    pub duration_ms: Option<u64>,
    pub counts: BTreeMap<Category, usize>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub scope: Scope,
    pub seq: Seq,
    /// Later than `seq` in a row of folded deltas.
    pub last_seq: Seq,
    /// How many events the row stands for.
    pub count: usize,
    pub time: Option<Time>,
    pub category: Category,
    #[serde(rename = "type")]
    pub kind: String,
    pub summary: String,
    /// Since the event before, whether or not the filter hides that. Negative if the clock ran backwards.
    pub gap_ms: Option<i64>,
    pub bytes: usize,
    pub origin: Option<Origin>,
    /// For a streaming delta, its type.
    pub delta: Option<String>,
}

impl Timeline {
    /// The main agent's timeline is that of its whole source, with any subagents recorded inside it.
    pub fn of(run: &Run, thread: &Thread, filter: &Filter) -> Result<Self> {
        Self::since(run, thread, filter, 1)
    }

    /// The rows alone, which need no record from long before the filter's first seq.
    pub fn rows(run: &Run, thread: &Thread, filter: &Filter) -> Result<Vec<Row>> {
        let first = filter.from.unwrap_or(0).saturating_sub(GAP_LOOKBACK);
        Ok(Self::since(run, thread, filter, first)?.rows)
    }

    fn since(run: &Run, thread: &Thread, filter: &Filter, first: Seq) -> Result<Self> {
        let lane = run.lane(thread);
        let needle = filter.text.as_deref().map(str::to_lowercase);
        let mut counts = BTreeMap::from(Category::ALL.map(|category| (category, 0)));
        let mut rows = Vec::new();
        let (mut oldest, mut newest, mut previous) = (None, None, None);
        run.archive()
            .each_record(lane, first, thread.head, |record, line| {
                let line = line.trim_ascii();
                let is_own = lane.scope == thread.scope || record.scope == thread.scope;
                if line.is_empty() || !is_own {
                    return Ok(());
                }
                let row = Row::of(record, line, previous);
                previous = record.time.or(previous);
                oldest = oldest.into_iter().chain(record.time).min();
                newest = newest.max(record.time);
                *counts.entry(row.category).or_default() += 1;
                if filter.allows(&row) && needle.as_ref().is_none_or(|it| row.holds(it, line)) {
                    rows.push(row);
                }
                Ok(())
            })?;
        if let Some(window) = filter.window_ms {
            let age = |row: &Row| newest?.since(row.time?);
            rows.retain(|row| age(row).is_some_and(|age| age <= window));
        }
        Ok(Self {
            events: counts.values().sum(),
            duration_ms: newest.zip(oldest).and_then(|(end, start)| end.since(start)),
            counts,
            rows: if filter.unfolded { rows } else { fold(&rows) },
        })
    }
}

impl Filter {
    fn allows(&self, row: &Row) -> bool {
        let is_from = |wanted: &String| {
            let origin = row.origin.as_ref();
            origin
                .is_some_and(|it| it.pane_id.as_ref() == Some(wanted) || it.to_string() == *wanted)
        };
        (self.categories.is_empty() || self.categories.contains(&row.category))
            && (self.types.is_empty() || self.types.contains(&row.kind))
            && self.origin.as_ref().is_none_or(is_from)
            && (self.from.unwrap_or(0)..=self.to.unwrap_or(Seq::MAX)).contains(&row.seq)
    }
}

impl Row {
    fn of(record: &Record, line: &[u8], previous: Option<Time>) -> Self {
        let label = &record.label;
        let facts = record.events.iter().map(|event| &event.fact);
        // Of a record's facts, the first of the most telling kind speaks for it.
        let chief = facts
            .filter_map(|fact| Some((rank(fact)?, fact)))
            .min_by_key(|((rank, _), _)| *rank);
        let summary = match (&record.damage, &label.summary) {
            (Some(damage), _) if chief.is_none() => format!("damaged: {}", damage.cause),
            (_, Some(summary)) => summary.clone(),
            _ => chief.map(|(_, fact)| describe(fact)).unwrap_or_default(),
        };
        let gap = |(now, before): (Time, Time)| now.millis().saturating_sub(before.millis());
        Self {
            scope: record.scope.clone(),
            seq: record.seq,
            last_seq: record.seq,
            count: 1,
            time: record.time,
            category: (label.category.or(chief.map(|((_, it), _)| it))).unwrap_or_default(),
            kind: label.kind.to_string(),
            summary: one_line(&summary, SUMMARY_CHARS),
            gap_ms: record.time.zip(previous).map(gap),
            bytes: label.payload_bytes.unwrap_or(line.len()),
            origin: label.origin.clone(),
            delta: label.delta.as_deref().map(str::to_owned),
        }
    }

    fn holds(&self, lower_case: &str, line: &[u8]) -> bool {
        let texts = [&self.kind, &self.summary, &*String::from_utf8_lossy(line)];
        texts
            .iter()
            .any(|text| text.to_lowercase().contains(lower_case))
    }
}

/// How telling a fact is, the most first, and its category. `None` for bookkeeping.
fn rank(fact: &Fact) -> Option<(u8, Category)> {
    Some(match fact {
        Fact::ApiError(_) => (0, Category::Provider),
        Fact::Compaction(_) | Fact::Gap(_) => (0, Category::Session),
        Fact::ToolCall(_) | Fact::ToolResult(_) | Fact::Permission(_) => (1, Category::Tool),
        Fact::Text(text) => match text.voice {
            Voice::Reply => (2, Category::Agent),
            Voice::Reasoning => (3, Category::Agent),
            _ => (2, Category::Prompt),
        },
        Fact::Plan(_) | Fact::State(_) | Fact::Subagent(_) | Fact::TurnEnd(_) => {
            (4, Category::Agent)
        }
        Fact::File { .. } => (4, Category::Tool),
        Fact::ModelCall(_) | Fact::Spend(_) | Fact::Request { .. } => (5, Category::Provider),
        Fact::Setup(_) => (6, Category::Prompt),
        Fact::About(_) | Fact::Forget(_) => (7, Category::Session),
        Fact::Node(_) | Fact::Rewind { .. } | Fact::Retract { .. } => return None,
    })
}

fn describe(fact: &Fact) -> String {
    let start = |text: &str| one_line(text, SUMMARY_CHARS);
    let tokens =
        |usage: crate::model::Usage| format!("{} tokens in, {} out", usage.context(), usage.output);
    let joined =
        |parts: &[Option<String>]| Vec::from_iter(parts.iter().flatten().cloned()).join(", ");
    match fact {
        Fact::Text(text) => format!("{}: {}", text.voice.name(), start(&text.text)),
        Fact::ToolCall(call) => format!("{} {}", call.name, subject(call)),
        Fact::ToolResult(result) => {
            let output = crate::text::noise::unwrap(&result.output);
            format!("{}: {}", result.status.name(), start(&output))
        }
        Fact::Permission(permission) => match permission.granted {
            Some(true) => "permission granted".to_owned(),
            Some(false) => "permission refused".to_owned(),
            None => "permission asked".to_owned(),
        },
        Fact::File { change, .. } => change.path.clone(),
        Fact::ModelCall(call) => joined(&[call.model.clone(), call.usage.map(tokens)]),
        Fact::Spend(spend) => tokens(spend.usage),
        Fact::Request { request, .. } => {
            format!("request with {}", plural(request.messages.len(), "message"))
        }
        Fact::ApiError(error) => start(&error.message),
        Fact::Setup(setup) => joined(&[
            setup.system.as_ref().map(|_| "system prompt".to_owned()),
            setup
                .tools
                .as_ref()
                .map(|tools| plural(tools.len(), "tool")),
        ]),
        Fact::About(about) => {
            joined(&[about.title.clone(), about.model.clone(), about.cwd.clone()])
        }
        Fact::Plan(_) => "plan revised".to_owned(),
        Fact::State(_) => "state changed".to_owned(),
        Fact::Subagent(subagent) => format!("subagent {}", subagent.id),
        Fact::Compaction(_) => "context compacted".to_owned(),
        Fact::Forget(_) => "messages left the context".to_owned(),
        Fact::TurnEnd(TurnEnd::Completed) => "turn ended".to_owned(),
        Fact::TurnEnd(TurnEnd::Interrupted) => "turn interrupted".to_owned(),
        Fact::TurnEnd(TurnEnd::Failed(cause)) => format!("turn failed: {}", start(cause)),
        Fact::Gap(what) => start(what),
        Fact::Node(_) | Fact::Rewind { .. } | Fact::Retract { .. } => String::new(),
    }
}

/// The rows in stretches, each with whether it is enough like deltas to fold into one row.
pub fn runs_of_deltas(rows: &[Row]) -> impl Iterator<Item = (&[Row], bool)> {
    let stretches =
        rows.chunk_by(|a, b| a.delta.is_some() && (&a.delta, &a.kind) == (&b.delta, &b.kind));
    stretches.map(|stretch| (stretch, stretch.len() >= MIN_FOLDED))
}

/// Folds like deltas that are adjacent after filtering. The row keeps the first one's gap.
fn fold(rows: &[Row]) -> Vec<Row> {
    let mut folded = Vec::new();
    for (stretch, folds) in runs_of_deltas(rows) {
        match stretch {
            [first, .., last] if folds => folded.push(Row {
                last_seq: last.seq,
                count: stretch.len(),
                bytes: stretch.iter().map(|row| row.bytes).sum(),
                summary: format!(
                    "{} × {} ({})",
                    first.kind,
                    stretch.len(),
                    first.delta.as_deref().unwrap_or_default()
                ),
                ..first.clone()
            }),
            _ => folded.extend_from_slice(stretch),
        }
    }
    folded
}
