//! A stage with its long text.

use anyhow::Result;
use serde::Serialize;

use super::verdict::verdict;
use super::{CallStatus, FileDiff, Heading, Notebook, file_diffs, step_title};
use crate::analysis::cursor::Cursor;
use crate::model::{Action, Json, PlanItem, Seq, Time, ToolKind, Voice};
use crate::run::{Member, Run, StageKind, Step, Thread};
use crate::shell::Check;
use crate::text::noise;

/// How much of a stage to load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Texts, diffs, and the output of tests, commands and failures. An exploration's results are not read.
    Brief,
    /// Also reasoning, injected text, every call's arguments and every result as the model saw it.
    Whole,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Cell {
    #[serde(flatten)]
    pub heading: Heading,
    /// The plan as this stage left it, if it changed it.
    pub plan: Option<Vec<PlanItem>>,
    pub steps: Vec<StepView>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct StepView {
    pub seq: Seq,
    pub time: Option<Time>,
    /// Empty for a text.
    pub title: String,
    /// What was said on the way to it.
    pub notes: Vec<Note>,
    /// Of a prompt or a response.
    pub text: Option<String>,
    /// How many came with its text or its loaded result.
    pub images: usize,
    pub call: Option<CallView>,
    pub changes: Vec<FileDiff>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Note {
    pub seq: Seq,
    pub voice: Voice,
    pub text: String,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CallView {
    /// `None`, like `name` and `kind`, for a result whose call was not recorded.
    pub id: Option<String>,
    pub name: Option<String>,
    pub kind: Option<ToolKind>,
    pub status: CallStatus,
    pub result_seq: Option<Seq>,
    pub exit_code: Option<i64>,
    pub duration_ms: Option<u64>,
    /// A shell call's whole command line. Left out, like `input` and `output`, where it was not loaded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// The lines of a test's output that say how it came out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<String>,
}

impl Notebook {
    /// The stage under the cursor; if that is on a call, with that call alone.
    pub fn cell(&self, cursor: Cursor, detail: Detail) -> Result<Cell> {
        let at = self.existing(cursor.stage)?;
        let selected: Vec<_> = at.selected(cursor.call).collect();
        let changes_plan = at.stage.kind == StageKind::Plan
            || (selected.iter()).any(|(_, step)| step.tool().is_some_and(|it| it.changes_plan));
        let plan = match selected.last().filter(|_| changes_plan) {
            Some((member, _)) => self.run.plan_after(at.thread, member.step)?,
            None => None,
        };
        let view = |(member, step)| step_view(&self.run, at.thread, member, step, detail);
        Ok(Cell {
            heading: Heading {
                title: self.title(Cursor::on(cursor.stage))?,
                ..self.heading(cursor.stage)?
            },
            plan,
            steps: selected.into_iter().map(view).collect::<Result<_>>()?,
        })
    }
}

fn step_view(
    run: &Run,
    thread: &Thread,
    member: &Member,
    step: &Step,
    detail: Detail,
) -> Result<StepView> {
    let mut notes = Vec::new();
    for note in member.notes.iter().filter_map(|&at| thread.steps.get(at)) {
        if detail == Detail::Whole || matches!(note.voice(), Some(Voice::Reply | Voice::Summary)) {
            let text = run
                .text(thread, note)?
                .filter(|it| !it.text.trim().is_empty());
            notes.extend(text.map(|text| Note {
                seq: note.seq,
                voice: text.voice,
                text: text.text,
            }));
        }
    }
    let text = run.text(thread, step)?;
    let mut view = StepView {
        seq: step.seq,
        time: step.time,
        title: step_title(step),
        notes,
        images: text.as_ref().map_or(0, |text| text.images.len()),
        text: text.map(|text| text.text),
        call: None,
        changes: file_diffs(run, thread, step)?,
    };
    let is_call = step.tool().is_some() || step.outcome().is_some();
    if let Some(status) = CallStatus::of(step).filter(|_| is_call) {
        let (call, images) = call_view(run, thread, step, status, detail)?;
        (view.call, view.images) = (Some(call), images);
    }
    Ok(view)
}

/// Also gives the number of images in the result.
fn call_view(
    run: &Run,
    thread: &Thread,
    step: &Step,
    status: CallStatus,
    detail: Detail,
) -> Result<(CallView, usize)> {
    let (tool, outcome) = (step.tool(), step.outcome());
    let kind = tool.map(|tool| tool.kind);
    let mut view = CallView {
        id: tool.map(|tool| tool.id.clone()),
        name: tool.map(|tool| tool.name.clone()),
        kind,
        status,
        result_seq: outcome.map(|outcome| outcome.seq),
        exit_code: outcome.and_then(|outcome| outcome.exit_code),
        duration_ms: step.duration_ms(),
        command: None,
        input: None,
        output: None,
        verdict: None,
    };
    let is_whole = detail == Detail::Whole;
    let is_look = matches!(
        kind,
        Some(ToolKind::Read | ToolKind::Search | ToolKind::Fetch)
    );
    let says_little = matches!(kind, Some(ToolKind::Edit | ToolKind::Plan)) && !status.is_failure();
    if !is_whole && (is_look || says_little) {
        return Ok((view, 0));
    }
    if let Some(call) = run.tool_call(thread, step)? {
        if let Action::Shell { command, .. } = call.action {
            view.command = Some(command);
        }
        view.input = is_whole.then_some(call.input);
    }
    let result = if is_whole {
        run.whole_result(thread, step)?
    } else {
        run.tool_result(thread, step)?
    };
    let images = result.as_ref().map_or(0, |result| result.images.len());
    view.output = result.map(|result| match detail {
        Detail::Whole => result.output,
        Detail::Brief => noise::without_colour(&noise::unwrap(&result.output)).into_owned(),
    });
    if !step.checks().is_empty() && !is_whole {
        let counts = step.checks().iter().filter_map(Check::counts);
        let passes = counts
            .reduce(|a, b| format!("{a}; {b}"))
            .filter(|_| !status.is_failure());
        view.verdict = passes.or_else(|| verdict(view.output.as_deref()?, status.is_failure()));
    }
    Ok((view, images))
}
