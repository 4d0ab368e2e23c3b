//! A run by its prompts.

use std::collections::HashSet;

use anyhow::Result;
use indexmap::IndexSet;
use serde::Serialize;

use super::ChangedFile;
use crate::analysis::cost::{Cost, Prices, costs, rounded};
use crate::findings::Finding;
use crate::index::Summary;
use crate::index::ledger::{Item, Ledger};
use crate::model::{Scope, Seq, Time, ToolStatus, TurnEnd, Voice};
use crate::run::{Effect, Run, Step, StepKind, Thread};
use crate::text::title;

const TITLE_CHARS: usize = 200;

/// A prompt, and all that was done until the next, by subagents too.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    /// From 1, as `show --turn` counts. What came before any prompt is turn 0.
    pub number: usize,
    pub scope: Scope,
    pub seq: Seq,
    pub time: Option<Time>,
    /// The request on one line.
    pub title: Option<String>,
    pub tool_calls: usize,
    pub failed_tool_calls: usize,
    /// Those of the summary that it changed.
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub files: IndexSet<String>,
    pub problems: usize,
    pub interrupted: bool,
    /// On a branch that a rewind left.
    pub abandoned: bool,
    pub tokens: Option<u64>,
    /// In US dollars, as far as it is known.
    pub cost: Option<f64>,
    pub prompt: Option<String>,
    /// The agent's last words in it.
    pub reply: Option<String>,
    pub reply_seq: Option<Seq>,
}

/// Adds to each turn of a [`conversation`] what was done in it, and drops an empty turn 0.
pub(super) fn add_work(
    turns: &mut Vec<Turn>,
    run: &Run,
    summary: &Summary,
    ledger: &Ledger,
    findings: &[Finding],
    files: &[ChangedFile],
    prices: &Prices,
) {
    let starts = Vec::from_iter(
        turns
            .iter()
            .skip(1)
            .map(|turn| run.main().position(turn.seq)),
    );
    // A subagent works for the turn that started it, however long it goes on.
    let number_of = |thread: &Thread, seq: Seq| {
        let callers = std::iter::successors(Some((thread, seq)), |(thread, _)| {
            let parent = thread.parent?;
            let caller = run.threads().get(parent.thread)?;
            Some((caller, caller.steps.get(parent.step)?.seq))
        });
        let (thread, seq) = callers
            .take(run.threads().len())
            .last()
            .unwrap_or((thread, seq));
        starts.partition_point(|start| *start <= thread.position(seq))
    };
    for (entry, cost) in ledger.entries.iter().zip(costs(summary, ledger, prices)) {
        let turn = &mut turns[number_of(&run.threads()[entry.thread], entry.seq)];
        match entry.item {
            Item::Model {
                usage: Some(usage), ..
            } => {
                turn.tokens = Some(turn.tokens.unwrap_or(0).saturating_add(usage.total()));
            }
            Item::Tool { status, .. } => {
                turn.tool_calls += 1;
                turn.failed_tool_calls += usize::from(status.is_some_and(ToolStatus::is_failure));
            }
            _ => {}
        }
        if let Cost::Recorded(dollars) | Cost::Estimated(dollars) = cost {
            *turn.cost.get_or_insert(0.0) += dollars;
        }
    }
    let listed = HashSet::<&String>::from_iter(files.iter().map(|file| &file.path));
    for thread in run.threads() {
        for (name, touches) in thread
            .files
            .iter()
            .filter(|(name, _)| listed.contains(name))
        {
            for change in touches.iter().filter(|touch| touch.effect != Effect::Read) {
                turns[number_of(thread, change.spot.seq)]
                    .files
                    .insert(name.clone());
            }
        }
    }
    for problem in findings.iter().filter(|finding| finding.is_problem()) {
        let thread = run.thread(&problem.scope).unwrap_or(run.main());
        turns[number_of(thread, problem.seq)].problems += 1;
    }
    turns.retain_mut(|turn| {
        turn.cost = turn.cost.map(rounded);
        turn.number > 0 || turn.tool_calls > 0 || turn.reply.is_some() || turn.tokens > Some(0)
    });
}

/// Each turn with its words, from turn 0.
pub(super) fn conversation(run: &Run) -> Result<Vec<Turn>> {
    let main = run.main();
    let text = |step: &Step| anyhow::Ok(run.text(main, step)?.map(|text| text.text));
    let is_prompt = |step: &Step| step.voice() == Some(Voice::Prompt);
    let mut turns = Vec::new();
    if main.steps.first().is_none_or(is_prompt) {
        turns.push(Turn::default());
    }
    for steps in main.steps.chunk_by(|_, next| !is_prompt(next)) {
        let first = &steps[0];
        let prompt = if is_prompt(first) { text(first)? } else { None };
        let reply = steps
            .iter()
            .rfind(|step| step.voice() == Some(Voice::Reply) && step.bytes > 0);
        let is_interruption =
            |step: &Step| matches!(step.kind, StepKind::TurnEnd(TurnEnd::Interrupted));
        turns.push(Turn {
            number: turns.len(),
            seq: first.seq,
            time: first.time,
            title: prompt
                .as_deref()
                .map(|prompt| title::of_prompt(prompt, TITLE_CHARS)),
            interrupted: steps.iter().any(is_interruption),
            abandoned: first.abandoned,
            prompt,
            reply: reply.map(text).transpose()?.flatten(),
            reply_seq: reply.map(|step| step.seq),
            ..Turn::default()
        });
    }
    Ok(turns)
}
