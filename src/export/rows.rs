//! Rows of the timeline, one for one, each with its record.

use std::io::Write;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::{Format, Privacy, Selection, csv, markdown};
use crate::analysis::timeline::{Filter, Timeline};
use crate::model::{Error, Fact, Seq};
use crate::query::views::{self, Event, RecordView};
use crate::run::{Run, Thread};
use crate::text::safe;

const COLUMNS: [&str; 6] = ["scope", "seq", "time", "category", "type", "summary"];

/// The selected rows, yet to be redacted. A secret may be split between deltas, where redaction cannot see it.
pub fn events(
    run: &Run,
    thread: &Thread,
    selection: &Selection,
    privacy: &Privacy,
) -> Result<Vec<Event>> {
    let mut rows = Timeline::rows(
        run,
        thread,
        &Filter {
            unfolded: true,
            ..Filter::default()
        },
    )?;
    rows.retain(|row| selection.holds(run.thread(&row.scope).unwrap_or(thread), row.seq));
    for row in rows
        .iter_mut()
        .filter(|row| row.delta.is_some() && privacy.has_met_secrets())
    {
        row.summary.clear();
    }
    Ok(views::events(rows))
}

/// A record, yet to be redacted. Any record may spell a secret in pieces, so in a run that has one, it is
/// given as the texts, arguments and outputs that it holds whole.
pub fn record(run: &Run, thread: &Thread, seq: Seq, privacy: &Privacy) -> Result<RecordView> {
    let mut view = RecordView::of(run, thread, seq)?;
    if privacy.has_met_secrets() {
        let whole = |fact: &Fact| match fact {
            Fact::Text(text) if !text.fragment => Some(json!({ text.voice.name(): text.text })),
            Fact::ToolCall(call) => Some(json!({ "name": call.name, "input": call.input })),
            Fact::ToolResult(result) => Some(json!({ "output": result.output })),
            _ => None,
        };
        let said = run.with_record(thread, seq, |record, _| {
            let events = record
                .events
                .iter()
                .filter(|_| record.label.delta.is_none());
            Vec::from_iter(events.filter_map(|event| whole(&event.fact)))
        })?;
        (view.raw.record, view.withheld) = (said.unwrap_or_default().into(), true);
    }
    Ok(view)
}

pub fn write(
    run: &Run,
    thread: &Thread,
    selection: &Selection,
    format: Format,
    privacy: &mut Privacy,
    out: &mut dyn Write,
) -> Result<()> {
    privacy.study_run(run)?;
    let mut rows = Vec::new();
    for event in events(run, thread, selection, privacy)? {
        let mut row = json!(event);
        if matches!(format, Format::Json | Format::Jsonl) {
            let view = record(run, thread, event.row.seq, privacy)?;
            (row["record"], row["withheld"]) = (view.raw.record, view.withheld.into());
        }
        privacy.clean(&mut row);
        rows.push(row);
    }
    let cells = |row: &Value, cell: &dyn Fn(&Value) -> String| {
        COLUMNS
            .map(|name| {
                if row[name].is_null() {
                    String::new()
                } else {
                    cell(&row[name])
                }
            })
            .to_vec()
    };
    match format {
        Format::Json => writeln!(out, "{}", safe::json(&format!("{:#}", Value::from(rows))))?,
        Format::Jsonl => {
            for row in rows {
                writeln!(out, "{}", safe::json(&row.to_string()))?;
            }
        }
        Format::Csv => {
            let header = std::iter::once(COLUMNS.map(str::to_owned).to_vec());
            csv::write(
                out,
                header.chain(rows.iter().map(|row| cells(row, &csv::cell))),
            )?;
        }
        Format::Md => {
            let cell = |value: &Value| {
                value
                    .as_str()
                    .map_or_else(|| value.to_string(), markdown::inline)
            };
            writeln!(
                out,
                "| {} |\n|{}",
                COLUMNS.join(" | "),
                "---|".repeat(COLUMNS.len())
            )?;
            for row in &rows {
                writeln!(out, "| {} |", cells(row, &cell).join(" | "))?;
            }
        }
        _ => bail!(Error::invalid(
            "rows are exported as html, md, json, jsonl or csv"
        )),
    }
    Ok(())
}
