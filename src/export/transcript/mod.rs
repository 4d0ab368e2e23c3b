//! A run as the lines of the neutral format, chosen and redacted. The exports of its steps are all
//! written from this, so none can leak what another hides.

mod lines;

use anyhow::{Context, Result};
use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Privacy, Selection};
use crate::findings::{self, Finding};
use crate::formats::neutral::{Entry, Line, VERSION, key_name};
use crate::index::Summary;
use crate::index::ledger::Ledger;
use crate::model::Scope;
use crate::run::Run;
use rustc_hash::FxHashSet;

/// Fields that hold our own words and hashes, which a broad pattern of the user's must not break.
const STRUCTURAL: &[&str] = &[
    "key",
    "status",
    "sync",
    "startedAt",
    "updatedAt",
    "format",
    "findings",
];

pub struct Transcript {
    /// Of the whole run, also when only part of it is here.
    pub summary: Summary,
    pub is_whole: bool,
    /// Of all scopes, by time.
    pub lines: Vec<Line>,
    /// Those that start in the part that is here.
    pub findings: Vec<Finding>,
    /// Among several runs, the keys of what this one counts; whatever else has a key is another's copy.
    counted: Option<FxHashSet<String>>,
}

impl Transcript {
    pub fn of(run: &Run, selection: &Selection, privacy: &mut Privacy) -> Result<Self> {
        let mut findings = findings::of(run)?;
        let summary = Summary::with(run, &Ledger::of(run), &findings);
        let mut placed = Vec::new();
        for thread in run.threads() {
            placed.extend(
                lines::of(run, thread)?
                    .into_iter()
                    .map(|line| (thread, line)),
            );
        }
        privacy.study(
            summary.cwd.as_deref(),
            placed
                .iter()
                .map(|(_, line)| line.entry.to_fields().1.into()),
        );
        placed.retain(|(thread, line)| selection.holds(thread, line.seq));
        placed.sort_by_cached_key(|(thread, line)| thread.position(line.seq));
        let lines = placed.into_iter().map(|(_, line)| line).collect();
        findings.retain(|it| {
            run.thread(&it.scope)
                .is_some_and(|thread| selection.holds(thread, it.seq))
        });
        for finding in &mut findings {
            finding.message = privacy.text(&finding.message).into_owned();
        }
        let mut transcript = Self {
            summary,
            is_whole: selection.is_everything(),
            lines,
            findings,
            counted: None,
        };
        if !privacy.is_off() {
            transcript
                .clean(privacy)
                .context("a redaction pattern matches the export's own words; make it narrower")?;
        }
        Ok(transcript)
    }

    fn clean(&mut self, privacy: &mut Privacy) -> serde_json::Result<()> {
        let mut clean = |mut fields: Map<String, Value>| {
            let free = fields
                .iter_mut()
                .filter(|(key, _)| !STRUCTURAL.contains(&key.as_str()));
            free.for_each(|(_, value)| privacy.clean(value));
            Value::from(fields)
        };
        self.summary = Summary::deserialize(clean(Map::deserialize(json!(self.summary))?))?;
        for line in &mut self.lines {
            let (kind, fields) = line.entry.to_fields();
            line.entry = Entry::from_fields(&kind, clean(fields))?;
        }
        Ok(())
    }

    /// `ledger` is what is left of this run's once each piece of copied history is counted once.
    pub fn count_only(&mut self, ledger: &Ledger) {
        self.counted = Some(
            ledger
                .entries
                .iter()
                .filter_map(|entry| entry.key)
                .map(key_name)
                .collect(),
        );
    }

    /// The lines as they are written, each naming its run if asked to.
    pub fn events(&self, with_run: bool) -> impl Iterator<Item = Value> {
        let mut copied_calls = FxHashSet::default();
        self.lines.iter().map(move |line| {
            let mut event = line.to_json(with_run.then_some(&self.summary.id));
            let is_counted_kind = !matches!(line.entry, Entry::Prompt(_)) || line.scope.is_main();
            let keyed = self
                .counted
                .as_ref()
                .zip(event["key"].as_str())
                .filter(|_| is_counted_kind);
            let mut is_copy = keyed.is_some_and(|(counted, key)| !counted.contains(key));
            match &line.entry {
                Entry::ToolCall(call) if is_copy => copied_calls.extend([(&line.scope, &call.id)]),
                Entry::ToolResult(result) => {
                    is_copy = copied_calls.contains(&(&line.scope, &result.id))
                }
                _ => {}
            }
            if self.counted.is_some() {
                event["copy"] = is_copy.into();
            }
            event
        })
    }

    pub fn lines_of(&self, scope: &Scope) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(move |line| line.scope == *scope)
    }

    pub fn subagents(&self) -> impl Iterator<Item = &Scope> {
        let scopes = self
            .lines
            .iter()
            .map(|line| &line.scope)
            .filter(|scope| !scope.is_main());
        scopes.collect::<IndexSet<_>>().into_iter()
    }

    /// The line that opens the run in the neutral format.
    pub fn header(&self) -> Value {
        let mut header = json!({"agentdbg": VERSION, "run": self.summary.id, "type": "run", "whole": self.is_whole});
        if let (Value::Object(header), Value::Object(summary)) = (&mut header, json!(self.summary))
        {
            // The rest depends on the store, or would clash with a key of the events.
            header.extend(
                summary
                    .into_iter()
                    .filter(|(key, _)| !["id", "status", "sync", "sameAs"].contains(&key.as_str())),
            );
            if let Some(tokens) = header.shift_remove("tokens") {
                header.insert("totalTokens".into(), tokens);
            }
            if let Some(cost) = header.shift_remove("cost") {
                header.insert("totalCost".into(), cost);
            }
        }
        header
    }
}

impl Privacy {
    /// Gets ready for text that comes from a run by any other way than its transcript.
    pub fn study_run(&mut self, run: &Run) -> Result<()> {
        let mut all = Vec::new();
        for thread in run.threads().iter().filter(|_| !self.is_off()) {
            all.extend(lines::of(run, thread)?);
        }
        self.study(
            run.root(),
            all.iter().map(|line| line.entry.to_fields().1.into()),
        );
        Ok(())
    }
}
