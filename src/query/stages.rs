//! A run in the few words that suit a model's context.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::params::{RunArgs, STORED_RUN};
use super::{Library, Query};
use crate::analysis::cursor::Cursor;
use crate::analysis::notebook::{Cell, Detail, Notebook};
use crate::findings::{self, Finding};
use crate::model::{Error, Seq};
use crate::run::Thread;

/// A stretch of a long list.
#[derive(Serialize)]
pub struct Page<T> {
    total: usize,
    rows: Vec<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cut: Option<String>,
}

pub const PAGE_ROWS: usize = 80;

impl<T> Page<T> {
    /// Only the items on the page are made into rows.
    pub fn of<I: ExactSizeIterator>(
        items: I,
        offset: usize,
        row: impl FnMut(I::Item) -> Result<T>,
    ) -> Result<Self> {
        let (total, next) = (items.len(), offset.saturating_add(PAGE_ROWS));
        Ok(Self {
            total,
            rows: (items.skip(offset).take(PAGE_ROWS).map(row)).collect::<Result<_>>()?,
            cut: (next < total)
                .then(|| format!("there are more rows; ask again with offset {next}")),
        })
    }
}

/// The run as stages, one line each. With `seq`, that one step whole: its reasoning, arguments, output and diff.
#[derive(Deserialize, JsonSchema)]
pub struct Stages {
    #[serde(flatten)]
    run: RunArgs,
    /// A seq of the step to give whole
    seq: Option<Seq>,
    /// How many rows to skip
    #[serde(default)]
    offset: usize,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Staged {
    Lines(Page<String>),
    Step(Cell),
}

impl Query for Stages {
    type Response = Staged;

    fn answer(&self, library: &Library) -> Result<Staged> {
        let notebook = Notebook::new(library.run(&self.run.run)?)?;
        let thread = self.run.thread(notebook.run())?;
        Ok(match self.seq {
            Some(seq) => {
                Staged::Step(notebook.cell(cursor_at(&notebook, thread, seq)?, Detail::Whole)?)
            }
            None => Staged::Lines(lines(&notebook, self.offset)?),
        })
    }
}

pub fn lines(notebook: &Notebook, offset: usize) -> Result<Page<String>> {
    Page::of(0..notebook.stages().len(), offset, |index| {
        let heading = notebook.heading(index)?;
        let mut line = format!(
            "{}: {} {}",
            heading.scope.place(heading.seq),
            heading.kind.label(),
            notebook.title(Cursor::on(index))?
        );
        line.extend(heading.status.map(|status| format!(" ({})", status.name())));
        line.extend(heading.abandoned.then_some(" (abandoned)"));
        Ok(line)
    })
}

pub fn cursor_at(notebook: &Notebook, thread: &Thread, seq: Seq) -> Result<Cursor> {
    thread.ensure_has(seq)?;
    notebook.locate(thread, seq).ok_or_else(|| {
        let error = Error::not_found(format!("the scope `{}` has no steps", thread.scope));
        error.hint("`agentdbg timeline` lists its records").into()
    })
}

/// What looks wrong in the run, with the seqs that it rests on and how sure that is.
#[derive(Deserialize, JsonSchema)]
pub struct Findings {
    #[schemars(description = STORED_RUN)]
    run: String,
}

impl Query for Findings {
    type Response = Vec<Finding>;

    fn answer(&self, library: &Library) -> Result<Vec<Finding>> {
        findings::of(&*library.run(&self.run)?)
    }
}
