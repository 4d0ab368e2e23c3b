//! What the page can ask about a run.

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::analysis::calls::{self, CallDetail, RequestChanges};
use crate::analysis::cost::Prices;
use crate::analysis::cursor::{Cursor, Move, Stops};
use crate::analysis::inspector::{Tab, raw_record};
use crate::analysis::notebook::{Detail, Notebook, StageRef, step_title};
use crate::analysis::timeline::{self, Row, Timeline};
use crate::model::{Error, Seq};
use crate::run::{Run, Thread};

/// The tree and the notebook are asked for in pages of this many stages.
pub(super) const PAGE: usize = 25;
const TAB_ITEMS: usize = 10;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    pub scope: Option<String>,
    pub page: Option<usize>,
    pub stage: Option<usize>,
    pub call: Option<usize>,
    pub tab: Option<Tab>,
    /// The first stage after the prior stop.
    pub since: Option<usize>,
    pub seq: Option<Seq>,
    pub number: Option<usize>,
    pub from: Option<Seq>,
    pub text: Option<String>,
}

/// A row of the timeline, and the seq of the row that it folds into.
#[derive(Serialize)]
pub(super) struct Event<'a> {
    #[serde(flatten)]
    row: &'a Row,
    group: Option<Seq>,
}

/// The view's JSON text.
pub fn answer(notebook: &Notebook, view: &str, question: &Question) -> Result<String> {
    let run = notebook.run();
    let thread = run.thread_named(question.scope.as_deref())?;
    let cursor = Cursor {
        stage: question.stage.unwrap_or(0),
        call: question.call,
    };
    let seq = question.seq.unwrap_or(thread.head);
    let page = || {
        notebook
            .all()
            .skip(question.page.unwrap_or(0).saturating_mul(PAGE))
            .take(PAGE)
    };
    let value = match view {
        "outline" => outline(notebook)?,
        "rows" => page()
            .map(|at| tree_row(notebook, at))
            .collect::<Result<_>>()?,
        "cells" => page()
            .map(|at| Ok(json!(notebook.cell(Cursor::on(at.index), Detail::Brief)?)))
            .collect::<Result<_>>()?,
        "step" => {
            let moved = |movement| notebook.moved(cursor, movement, Stops::USUAL);
            let moves = json!({ "into": moved(Move::StepInto), "over": moved(Move::StepOver), "out": moved(Move::StepOut), "back": moved(Move::PreviousState) });
            json!({ "place": notebook.place(cursor)?, "moves": moves })
        }
        "whole" => json!(notebook.cell(cursor, Detail::Whole)?),
        "tab" => json!(notebook.inspect_since(
            cursor,
            question.tab.context(Error::invalid("no tab is named"))?,
            question.since.unwrap_or(0),
            TAB_ITEMS
        )?),
        "locate" => json!(notebook.locate(thread, seq)),
        "timeline" => {
            let filter = timeline::Filter {
                from: question.from,
                unfolded: true,
                ..timeline::Filter::default()
            };
            return Ok(serde_json::to_string(&events(&Timeline::rows(
                run, thread, &filter,
            )?))?);
        }
        "matches" => {
            let filter = timeline::Filter {
                from: question.from,
                text: question.text.clone(),
                unfolded: true,
                ..timeline::Filter::default()
            };
            Timeline::rows(run, thread, &filter)?
                .iter()
                .map(|row| row.seq)
                .collect()
        }
        "record" => record(run, thread, seq)?,
        "calls" => json!(calls::rows(run, thread, &Prices::default())?),
        "call" => call_views(run, thread, question.number.into_iter(), true)?
            .pop()
            .context(Error::invalid("no call is named"))?,
        "state" => state(run, thread, seq)?,
        _ => bail!(Error::not_found(format!("there is no view `{view}`"))),
    };
    Ok(value.to_string())
}

fn outline(notebook: &Notebook) -> Result<Value> {
    let (run, summary) = (notebook.run(), notebook.summary());
    let scopes = run
        .threads()
        .iter()
        .map(|thread| json!({ "scope": thread.scope, "head": thread.head, "task": thread.task }));
    Ok(json!({
        "live": summary.is_live(),
        "version": run.archive().version(),
        "run": summary,
        "findings": notebook.findings(),
        "scopes": Vec::from_iter(scopes),
        "pageSize": PAGE,
        "stops": Vec::from_iter(notebook.stops().iter().map(|stops| stops.bits())),
    }))
}

fn tree_row(notebook: &Notebook, at: StageRef<'_>) -> Result<Value> {
    let mut row = json!(notebook.heading(at.index)?);
    row["title"] = notebook.title(Cursor::on(at.index))?.into();
    row["members"] = at.steps().take(at.calls()).map(|step| json!({ "seq": step.seq, "title": step_title(step), "failed": step.has_failed() })).collect();
    Ok(row)
}

pub(super) fn events(rows: &[Row]) -> Vec<Event<'_>> {
    let groups = timeline::runs_of_deltas(rows).flat_map(|(run, folds)| {
        run.iter().map(move |row| Event {
            row,
            group: folds.then_some(run[0].seq),
        })
    });
    groups.collect()
}

/// A source record, and where it comes from.
pub(super) fn record(run: &Run, thread: &Thread, seq: Seq) -> Result<Value> {
    let mut record =
        json!(raw_record(run, thread, seq)?.context(Error::not_found("there is no such record"))?);
    if let Some((source, line)) = run.lane(thread).locate(seq) {
        record["source"] = json!({ "path": source.path, "line": line, "gone": source.gone, "transformations": source.transforms });
    }
    Ok(record)
}

pub(super) fn call_views(
    run: &Run,
    thread: &Thread,
    numbers: impl Iterator<Item = usize> + Clone,
    with_messages: bool,
) -> Result<Vec<Value>> {
    let mut changes = RequestChanges::of(run, thread, numbers.clone())?.into_iter();
    let view = |detail: Result<CallDetail>| {
        let mut detail = detail?;
        let count = detail.request.messages.len();
        if !with_messages {
            detail.request.messages.clear();
        }
        Ok(json!({ "detail": detail, "messageCount": count, "changes": changes.next() }))
    };
    CallDetail::each(run, thread, numbers, &Prices::default())?
        .map(view)
        .collect()
}

fn state(run: &Run, thread: &Thread, seq: Seq) -> Result<Value> {
    let mut setup = run.setup_at(thread, seq)?;
    if let Some(call) = thread
        .calls
        .iter()
        .rfind(|call| call.seq <= seq)
        .filter(|call| call.has_request() && setup.system.is_none())
    {
        let request = run.request(thread, call, None)?;
        (setup.system, setup.tools) = (request.system, request.tools.or(setup.tools));
    }
    Ok(
        json!({ "setup": setup, "tokens": thread.context_tokens(seq), "window": thread.about.context_window, "state": run.state_at(thread, seq)? }),
    )
}
