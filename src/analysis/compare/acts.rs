//! A run as a list of what was done, without anything that differs between two runs by chance.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde_json::Value;

use super::Basis;
use crate::analysis::line_diff::Mark;
use crate::analysis::notebook::{CallStatus, file_diffs};
use crate::model::{Action, Json, Key, ToolCall, ToolKind, path};
use crate::run::{Run, Stage, StageKind, Step, Thread};
use crate::text::noise;

/// UUIDs, providers' ids for calls and messages, long hashes, and a commit's in git's report of it.
static IDS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?-u)\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?:toolu|call|msg|req|resp|ses|prt|fc)_[0-9A-Za-z]{12,}|[0-9a-f]{16,40})\b| [0-9a-f]{7,12}\]").ok()
});

/// What Codex adds to the arguments that its model gave.
const BOOKKEEPING: [&str; 4] = ["call_id", "turn_id", "process_id", "started_at_ms"];

pub(super) struct Act<'a> {
    pub thread: &'a Thread,
    pub step: &'a Step,
    pub kind: StageKind,
    /// Equal for acts that are the same; that ask the same; and that are of one sort.
    pub keys: [Key; 3],
    /// Acts of one batch were asked for together, so their order means nothing.
    batch: usize,
}

/// What is compared of an act.
#[derive(Default)]
pub(super) struct Content {
    pub arguments: String,
    pub result: String,
}

pub(super) fn of(run: &Run, basis: Basis, with_prompts: bool) -> Result<Vec<Act<'_>>> {
    let (mut acts, root): (Vec<Act<'_>>, _) = (Vec::new(), run.likely_root());
    for Stage {
        kind,
        thread,
        members,
        ..
    } in run.stages()
    {
        let Some(thread) = run
            .threads()
            .get(thread)
            .filter(|_| with_prompts || kind != StageKind::Prompt)
        else {
            continue;
        };
        // Agents differ in how many calls a plan takes, and in whether they can make one at all.
        let is_comparable =
            basis == Basis::Call || !matches!(kind, StageKind::Plan | StageKind::Permission);
        for step in members
            .iter()
            .filter(|_| is_comparable)
            .filter_map(|member| thread.steps.get(member.step))
        {
            let Content { arguments, result } = content(run, root, thread, step, basis)?;
            let sort = Key::of(kind.label()).and(
                step.tool()
                    .filter(|_| basis == Basis::Call)
                    .map_or("", |tool| &tool.name),
            );
            let asked = sort.and(arguments);
            let whole = asked
                .and(result)
                .and(status(step, basis).map_or("", CallStatus::name));
            let is_parallel = |last: &&Act<'_>| {
                last.thread.index == thread.index && are_parallel(last, step, kind, basis)
            };
            let batch = acts
                .last()
                .filter(is_parallel)
                .map_or(acts.len(), |last| last.batch);
            acts.push(Act {
                thread,
                step,
                kind,
                keys: [whole, asked, sort],
                batch,
            });
        }
    }
    acts.sort_by_key(|act| (act.batch, act.kind.label(), act.keys[1], act.keys[0]));
    if basis == Basis::Kind {
        // How many looks an exploration takes depends on the agent's tools.
        acts.dedup_by(|next, first| next.kind == StageKind::Explore && next.batch == first.batch);
    }
    Ok(acts)
}

fn are_parallel(last: &Act<'_>, step: &Step, kind: StageKind, basis: Basis) -> bool {
    let both_look = kind == StageKind::Explore && last.kind == kind;
    let both_call = step.tool().is_some() && last.step.tool().is_some();
    match (basis, step.call) {
        (Basis::Kind, _) => both_look,
        (Basis::Call, Some(call)) => both_call && last.step.call == Some(call),
        (Basis::Call, None) => both_call && (both_look || step.seq < last.step.last_seq()),
    }
}

fn status(step: &Step, basis: Basis) -> Option<CallStatus> {
    let is_look = step.tool().is_some_and(|tool| {
        matches!(
            tool.kind,
            ToolKind::Read | ToolKind::Search | ToolKind::Fetch
        )
    });
    match (CallStatus::of(step)?, basis) {
        (_, Basis::Kind) if is_look => None,
        (CallStatus::Unknown, Basis::Kind) => Some(CallStatus::Ok),
        (status, _) => Some(status),
    }
}

pub(super) fn content(
    run: &Run,
    root: Option<&str>,
    thread: &Thread,
    step: &Step,
    basis: Basis,
) -> Result<Content> {
    let portable = |text: &str| {
        let here = root
            .filter(|root| root.len() > 1)
            .map(|root| text.replace(&format!("{root}/"), "").replace(root, "."));
        let plain = noise::normalise(here.as_deref().unwrap_or(text));
        IDS.as_ref().map_or_else(
            || plain.clone(),
            |ids| ids.replace_all(&plain, "<id>").into_owned(),
        ) + "\n"
    };
    let mut content = Content::default();
    match (basis, step.tool()) {
        (Basis::Kind, Some(tool)) if tool.kind == ToolKind::Edit && !tool.is_shell => {
            content.arguments = edits(run, root, thread, step)?
        }
        (Basis::Kind, Some(tool)) if matches!(tool.kind, ToolKind::Edit | ToolKind::Execute) => {
            content.arguments = portable(&tool.subject)
        }
        (Basis::Kind, _) => {}
        (Basis::Call, Some(tool)) => {
            content.arguments = run
                .tool_call(thread, step)?
                .map(|call| portable(&arguments(call)))
                .unwrap_or_default();
            content.result = run
                .tool_result(thread, step)?
                .map(|result| portable(&result.output))
                .unwrap_or_default();
            if tool.kind == ToolKind::Search {
                let mut lines = Vec::from_iter(content.result.split_inclusive('\n'));
                lines.sort_unstable();
                content.result = lines.concat();
            }
        }
        (Basis::Call, None) => {
            content.result = run
                .text(thread, step)?
                .map(|said| portable(&said.text))
                .unwrap_or_default()
        }
    }
    Ok(content)
}

/// A shell's other arguments are captions, timeouts and process ids.
fn arguments(call: ToolCall) -> String {
    if let Action::Shell { command, .. } = call.action {
        return command;
    }
    let mut value = call.input.to_value();
    value.sort_all_objects();
    if let Value::Object(fields) = &mut value {
        fields.retain(|name, _| !BOOKKEEPING.contains(&name.as_str()));
    }
    Json::of(&value).readable()
}

/// The lines that an edit changes, which are the same whatever tool makes it.
fn edits(run: &Run, root: Option<&str>, thread: &Thread, step: &Step) -> Result<String> {
    let mut text = String::new();
    for change in file_diffs(run, thread, step)? {
        text += &format!("{}\n", path::within_run(root, &change.path));
        let lines = change
            .diff
            .iter()
            .flat_map(|diff| &diff.hunks)
            .flat_map(|hunk| &hunk.lines);
        text.extend(
            lines
                .filter(|line| line.mark != Mark::Same)
                .map(|line| format!("{}{}\n", line.mark.sign(), line.text)),
        );
    }
    Ok(text)
}
