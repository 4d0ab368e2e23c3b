//! A step that changed files, with what led to it: the user's prompt and the agent's words.

use anyhow::Result;
use serde::Serialize;

use super::notebook::{FileDiff, file_diffs};
use crate::model::{Scope, Seq, Time, Voice};
use crate::run::{Run, Step, Thread};

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Story {
    pub run: String,
    pub scope: Scope,
    /// Of the call.
    pub seq: Seq,
    pub time: Option<Time>,
    pub tool: Option<String>,
    pub subject: Option<String>,
    /// In the main agent's scope.
    pub prompt_seq: Option<Seq>,
    pub prompt: Option<String>,
    /// The agent's last words to the user before the call, since the prompt.
    pub said: Option<String>,
    pub diffs: Vec<FileDiff>,
}

impl Story {
    pub fn of(run: &Run, thread: &Thread, step: &Step) -> Result<Self> {
        let text = |thread, step: Option<&Step>| -> Result<Option<String>> {
            let text = step.map(|step| run.text(thread, step)).transpose()?;
            Ok(text.flatten().map(|text| text.text))
        };
        let prompt = prompt_behind(run, thread, step);
        let mut turn = before(thread, step).take_while(|it| it.voice() != Some(Voice::Prompt));
        Ok(Self {
            run: run.id().to_owned(),
            scope: thread.scope.clone(),
            seq: step.seq,
            time: step.time,
            tool: step.tool().map(|tool| tool.name.clone()),
            subject: step.tool().map(|tool| tool.subject.clone()),
            prompt_seq: prompt.map(|prompt| prompt.seq),
            prompt: text(run.main(), prompt)?,
            said: text(thread, turn.find(|it| it.voice() == Some(Voice::Reply)))?,
            diffs: file_diffs(run, thread, step)?,
        })
    }
}

/// The user's prompt that a step answers. For a subagent it is the one under which that was started.
pub fn prompt_behind<'a>(run: &'a Run, thread: &'a Thread, step: &'a Step) -> Option<&'a Step> {
    let parents = std::iter::successors(Some((thread, step)), |(thread, _)| {
        let parent = thread.parent?;
        let thread = run.threads().get(parent.thread)?;
        Some((thread, thread.steps.get(parent.step)?))
    });
    let (thread, step) = parents.take(run.threads().len()).last()?;
    let is_prompt = |step: &&Step| step.voice() == Some(Voice::Prompt);
    let main = run.main();
    if thread.index == main.index {
        return before(main, step).find(is_prompt);
    }
    let earlier = |it: &&Step| main.position(it.seq) <= thread.position(step.seq);
    main.steps.iter().rev().filter(earlier).find(is_prompt)
}

/// The steps before this one on its own branch of the conversation, the nearest first.
fn before<'a>(thread: &'a Thread, step: &'a Step) -> impl Iterator<Item = &'a Step> {
    let earlier = thread
        .steps
        .iter()
        .take(thread.steps.element_offset(step).unwrap_or(0));
    earlier.rev().filter(|it| step.abandoned || !it.abandoned)
}
