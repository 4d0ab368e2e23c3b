//! The views behind the debugger: stages, and the run as of a cursor.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde::Serialize;

use super::{Question, Viewer};
use crate::analysis::anchor::Anchor;
use crate::analysis::cursor::{Cursor, Move, Stops};
use crate::analysis::file_view::FileView;
use crate::analysis::inspector::{CursorView, Inspection};
use crate::analysis::notebook::{Cell, Detail, Heading, StageRef, step_title};
use crate::analysis::search::{self, Kind};
use crate::analysis::workspace::Workspace;
use crate::model::{Error, Seq};
use crate::run::Step;

/// The tree and the notebook are asked for in pages of this many stages.
pub const PAGE: usize = 25;
const TAB_ITEMS: usize = 10;
const MAX_HITS: usize = 1000;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct TreeRow {
    #[serde(flatten)]
    heading: Heading,
    at: String,
    members: Vec<TreeMember>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct TreeMember {
    seq: Seq,
    title: String,
    failed: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Card {
    #[serde(flatten)]
    cell: Cell,
    at: String,
    /// For each step, the files that it read or changed.
    files: Vec<BTreeSet<String>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct StepAt {
    place: CursorView,
    anchor: Anchor,
    moves: Moves,
    /// What to ask the view `state` for.
    state_seq: Seq,
    /// Of its source records.
    seqs: BTreeSet<Seq>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Moves {
    into: Anchor,
    over: Anchor,
    out: Anchor,
    back: Anchor,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FoundSteps {
    total: usize,
    hits: Vec<FoundStep>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct FoundStep {
    anchor: Option<Anchor>,
    seq: Seq,
    kind: Kind,
    excerpt: String,
}

impl Viewer<'_> {
    fn page(&self, question: &Question) -> impl Iterator<Item = StageRef<'_>> {
        let first = question.page.unwrap_or(0).saturating_mul(PAGE);
        (first..first.saturating_add(PAGE)).filter_map(|index| self.notebook.stage(index))
    }

    fn anchor(&self, cursor: Cursor) -> Result<Anchor> {
        (self.notebook.anchor(cursor)).context(Error::not_found("there is no such stage"))
    }

    pub(super) fn rows(&self, question: &Question) -> Result<Vec<TreeRow>> {
        let member = |step: &Step| TreeMember {
            seq: step.seq,
            title: step_title(step),
            failed: step.has_failed(),
        };
        let row = |at: StageRef<'_>| {
            Ok(TreeRow {
                heading: Heading {
                    title: self.notebook.title(Cursor::on(at.index))?,
                    ..self.notebook.heading(at.index)?
                },
                at: self.anchor(Cursor::on(at.index))?.at,
                members: at.steps().take(at.calls()).map(member).collect(),
            })
        };
        self.page(question).map(row).collect()
    }

    pub(super) fn cells(&self, question: &Question) -> Result<Vec<Card>> {
        let card = |at: StageRef<'_>| self.card(Cursor::on(at.index), Detail::Brief);
        self.page(question).map(card).collect()
    }

    pub(super) fn whole(&self, question: &Question) -> Result<Card> {
        self.card(question.cursor(), Detail::Whole)
    }

    fn card(&self, cursor: Cursor, detail: Detail) -> Result<Card> {
        let at = self.notebook.existing(cursor.stage)?;
        let files = |(_, step): (_, &Step)| {
            let files = step.tool().into_iter().flat_map(|tool| &tool.files);
            files.map(|(name, _)| name.clone()).collect()
        };
        Ok(Card {
            cell: self.notebook.cell(cursor, detail)?,
            at: self.anchor(cursor)?.at,
            files: at.selected(cursor.call).map(files).collect(),
        })
    }

    pub(super) fn step(&self, question: &Question) -> Result<StepAt> {
        let (notebook, cursor) = (self.notebook, question.cursor());
        let moved = |movement| self.anchor(notebook.moved(cursor, movement, Stops::USUAL));
        let steps = notebook.existing(cursor.stage)?.selected(cursor.call);
        Ok(StepAt {
            place: notebook.place(cursor)?,
            anchor: self.anchor(cursor)?,
            moves: Moves {
                into: moved(Move::StepInto)?,
                over: moved(Move::StepOver)?,
                out: moved(Move::StepOut)?,
                back: moved(Move::PreviousState)?,
            },
            state_seq: notebook.state_seq(cursor)?,
            seqs: steps.flat_map(|(_, step)| step.seqs()).collect(),
        })
    }

    pub(super) fn locate(&self, question: &Question) -> Result<Option<Anchor>> {
        let (notebook, thread) = (self.notebook, self.thread(question)?);
        let seq = question.seq.unwrap_or(thread.head);
        let cursor = match (&question.at, &question.about) {
            (Some(name), _) => notebook.named(thread, name, question.call),
            (_, Some(about)) => notebook.locate_about(thread, seq, about),
            _ => notebook.locate(thread, seq),
        };
        Ok(cursor.and_then(|cursor| notebook.anchor(cursor)))
    }

    pub(super) fn hits(&self, question: &Question) -> Result<FoundSteps> {
        let text = question.text.as_deref().unwrap_or_default();
        let query = search::Query::new(text, search::Options::default()).map_err(Error::invalid)?;
        let all = search::in_run(self.run(), &query)?.hits;
        let total = all.len();
        let hits = all.into_iter().take(MAX_HITS).map(|hit| {
            Ok(FoundStep {
                anchor: hit.anchor(self.notebook)?,
                seq: hit.seq,
                kind: hit.kind,
                excerpt: hit.excerpt.excerpt,
            })
        });
        Ok(FoundSteps {
            total,
            hits: hits.collect::<Result<_>>()?,
        })
    }

    pub(super) fn tab(&self, question: &Question) -> Result<Inspection> {
        self.notebook.inspect_since(
            question.cursor(),
            question.tab.context(Error::invalid("no tab is named"))?,
            question.since.unwrap_or(0),
            question.limit.unwrap_or(TAB_ITEMS),
        )
    }

    pub(super) fn file(&self, question: &Question) -> Result<FileView> {
        let run = self.run();
        let name = run.file_name(
            question
                .path
                .as_deref()
                .context(Error::invalid("no file is named"))?,
        );
        // A client is shown a repository's file only if the run worked on it.
        let workspace = if run.threads().iter().any(|it| it.files.contains_key(&name)) {
            self.repo.workspace(run)?
        } else {
            Workspace::open(run, None, None)?
        };
        FileView::at(&workspace, &name, self.notebook.point(question.cursor())?)
    }
}
