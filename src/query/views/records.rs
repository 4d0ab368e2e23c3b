//! The views behind the timeline.

use anyhow::{Context, Result};
use serde::Serialize;

use super::{Question, Viewer};
use crate::analysis::inspector::{RawRecord, raw_record};
use crate::analysis::timeline::{self, Filter, Row, Timeline};
use crate::ingest;
use crate::model::{Error, Seq};
use crate::run::{Run, Thread};

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Event {
    #[serde(flatten)]
    pub row: Row,
    /// The seq of the row that it folds into.
    group: Option<Seq>,
    /// As `--origin` takes it.
    origin_name: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RecordView {
    #[serde(flatten)]
    pub raw: RawRecord,
    /// In an export, `record` is only the texts that it holds whole.
    pub withheld: bool,
    source: Option<RecordSource>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct RecordSource {
    path: String,
    /// `None` in a document or a database, which has items.
    line: Option<u64>,
    item: Option<u64>,
    gone: bool,
    transformations: Vec<String>,
}

/// `rows` are unfolded.
pub fn events(rows: Vec<Row>) -> Vec<Event> {
    let stretches = timeline::runs_of_deltas(&rows);
    let groups =
        stretches.flat_map(|(run, folds)| run.iter().map(move |_| folds.then_some(run[0].seq)));
    let event = |(group, row): (Option<Seq>, Row)| Event {
        origin_name: row.origin.as_ref().map(ToString::to_string),
        group,
        row,
    };
    Vec::from_iter(groups)
        .into_iter()
        .zip(rows)
        .map(event)
        .collect()
}

impl RecordView {
    pub fn of(run: &Run, thread: &Thread, seq: Seq) -> Result<Self> {
        let source = run.lane(thread).locate(seq).map(|(source, number)| {
            let is_line = ingest::keeps_lines(&source.transforms);
            RecordSource {
                path: source.path.clone(),
                line: is_line.then_some(number),
                item: (!is_line).then_some(number),
                gone: source.gone,
                transformations: source.transforms.clone(),
            }
        });
        Ok(Self {
            raw: raw_record(run, thread, seq)?
                .context(Error::not_found("there is no such record"))?,
            withheld: false,
            source,
        })
    }
}

impl Viewer<'_> {
    fn unfolded(&self, question: &Question, text: Option<String>) -> Result<Vec<Row>> {
        let filter = Filter {
            from: question.from,
            text,
            unfolded: true,
            ..Filter::default()
        };
        Timeline::rows(self.run(), self.thread(question)?, &filter)
    }

    pub(super) fn timeline(&self, question: &Question) -> Result<Vec<Event>> {
        Ok(events(self.unfolded(question, None)?))
    }

    pub(super) fn matches(&self, question: &Question) -> Result<Vec<Seq>> {
        let rows = self.unfolded(question, question.text.clone())?;
        Ok(rows.iter().map(|row| row.seq).collect())
    }

    pub(super) fn record(&self, question: &Question) -> Result<RecordView> {
        let thread = self.thread(question)?;
        RecordView::of(self.run(), thread, question.seq.unwrap_or(thread.head))
    }
}
