//! The debugger's state, and what can be done to it.

use anyhow::{Context, Result};

use super::summary::SummaryPane;
use crate::analysis::cost::Prices;
use crate::analysis::cursor::{Cursor, Move, Stops};
use crate::analysis::inspector::Tab;
use crate::analysis::notebook::Notebook;
use crate::analysis::search::{self, Query};
use crate::index::Summary;
use crate::model::{Scope, Seq};
use crate::run::Run;

pub struct Debugger {
    pub(super) notebook: Notebook,
    pub(super) summary: Summary,
    pub(super) summary_pane: SummaryPane,
    pub(super) prices: Prices,
    pub(super) cursor: Cursor,
    pub(super) stops: Stops,
    pub(super) tab: Tab,
    /// The stage under the cursor is shown with all its text.
    pub(super) is_whole: bool,
    pub(super) notebook_scroll: usize,
    /// Rows from where the tab opens: its start, or for the terminal its end.
    pub(super) inspector_scroll: isize,
    pub(super) mode: Mode,
    /// What the last key led to.
    pub(super) message: Option<String>,
    pub(super) liveness: Liveness,
    pub(super) has_quit: bool,
    hits: Vec<(Scope, Seq)>,
    hit: Option<usize>,
    finding: Option<usize>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Mode {
    Stepping,
    Summary,
    Help,
    Seq(String),
    Search(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Liveness {
    Recorded,
    /// The cursor stays on the newest stage.
    Live,
    /// The cursor stays where it is. The agent goes on.
    SoftPause,
}

impl Debugger {
    pub fn new(
        notebook: Notebook,
        start: Option<Cursor>,
        stops: Stops,
        follows: bool,
        prices: Prices,
    ) -> Result<Self> {
        let mut debugger = Self {
            summary: notebook.summary(),
            cursor: start.unwrap_or_else(|| notebook.start(stops)),
            notebook,
            stops,
            summary_pane: SummaryPane::default(),
            prices,
            tab: Tab::Changes,
            is_whole: false,
            notebook_scroll: 0,
            inspector_scroll: 0,
            mode: Mode::Stepping,
            message: None,
            liveness: if follows {
                Liveness::SoftPause
            } else {
                Liveness::Recorded
            },
            has_quit: false,
            hits: Vec::new(),
            hit: None,
            finding: None,
        };
        if follows && start.is_none() {
            debugger.toggle_pause();
        }
        Ok(debugger)
    }

    pub(super) fn last(&self) -> Cursor {
        Cursor::on(self.notebook.stages().len().saturating_sub(1))
    }

    pub(super) fn grow(&mut self, run: Run) -> Result<()> {
        let place = self.notebook.place(self.cursor).ok();
        self.notebook = Notebook::new(run)?;
        self.summary = self.notebook.summary();
        self.summary_pane.forget();
        let same = place.and_then(|place| self.locate(&place.scope, place.seq));
        self.cursor = match same.filter(|_| self.liveness != Liveness::Live) {
            Some(same) => Cursor {
                call: self.cursor.call.and(same.call),
                ..same
            },
            None => self.last(),
        };
        Ok(())
    }

    pub(super) fn toggle_pause(&mut self) {
        match self.liveness {
            Liveness::Recorded => {
                self.message =
                    Some("this run is not being followed; start with --follow".to_owned())
            }
            Liveness::Live => self.liveness = Liveness::SoftPause,
            Liveness::SoftPause => {
                self.go(self.last());
                self.liveness = Liveness::Live;
            }
        }
    }

    pub(super) fn go(&mut self, cursor: Cursor) {
        (self.cursor, self.notebook_scroll, self.inspector_scroll) = (cursor, 0, 0);
        if self.liveness == Liveness::Live {
            self.liveness = Liveness::SoftPause;
        }
    }

    pub(super) fn step(&mut self, movement: Move) {
        let next = self.notebook.moved(self.cursor, movement, self.stops);
        if next != self.cursor {
            return self.go(next);
        }
        let why = match movement {
            Move::Continue | Move::NextStop => "there is no later stop",
            Move::PreviousStop => "there is no earlier stop",
            Move::StepInto => "there is nothing to step into",
            Move::StepOver => "this is the last stage",
            Move::StepOut => "there is nothing to step out of",
            Move::PreviousState => "this is the first stage",
        };
        self.message = Some(why.to_owned());
    }

    fn locate(&self, scope: &Scope, seq: Seq) -> Option<Cursor> {
        self.notebook
            .locate(self.notebook.run().thread(scope)?, seq)
    }

    pub(super) fn go_to(&mut self, scope: &Scope, seq: Seq) {
        if let Some(cursor) = self.locate(scope, seq) {
            self.go(cursor);
        }
    }

    /// `typed` is a seq of the scope that the cursor is in.
    pub(super) fn go_to_seq(&mut self, typed: &str) -> Result<()> {
        let seq = typed.trim().parse().ok().context("a seq is a number")?;
        let thread = self
            .notebook
            .stage(self.cursor.stage)
            .context("the run has no steps yet")?
            .thread;
        thread.ensure_has(seq)?;
        self.go_to(&thread.scope.clone(), seq);
        Ok(())
    }

    pub(super) fn search(&mut self, text: &str) -> Result<()> {
        let run = self.notebook.run();
        let found = search::in_run(run, &Query::new(text, search::Options::default())?)?;
        self.hits = found
            .hits
            .into_iter()
            .map(|hit| (hit.scope, hit.seq))
            .collect();
        self.hits.dedup();
        let here = self
            .notebook
            .stage(self.cursor.stage)
            .map(|at| at.thread.position(at.stage.seq));
        let is_ahead = |(scope, seq): &(Scope, Seq)| {
            run.thread(scope).map(|thread| thread.position(*seq)) >= here
        };
        self.hit = self
            .hits
            .iter()
            .position(is_ahead)
            .and_then(|first| first.checked_sub(1));
        self.next_hit(true);
        Ok(())
    }

    pub(super) fn next_hit(&mut self, is_forward: bool) {
        self.hit = turned(self.hit, self.hits.len(), is_forward);
        let Some((index, (scope, seq))) = self
            .hit
            .and_then(|index| Some((index, self.hits.get(index)?.clone())))
        else {
            self.message = Some("there is no match".to_owned());
            return;
        };
        self.go_to(&scope, seq);
        self.message = Some(format!(
            "match {} of {}, at {}",
            index + 1,
            self.hits.len(),
            scope.place(seq)
        ));
    }

    pub(super) fn next_finding(&mut self) {
        let findings = self.notebook.findings();
        self.finding = turned(self.finding, findings.len(), true);
        let Some(finding) = self.finding.and_then(|index| findings.get(index)).cloned() else {
            self.message = Some("the run has no findings".to_owned());
            return;
        };
        self.go_to(&finding.scope, finding.seq);
    }

    pub(super) fn next_tab(&mut self, is_forward: bool) {
        let index = turned(
            Tab::ALL.iter().position(|&tab| tab == self.tab),
            Tab::ALL.len(),
            is_forward,
        );
        self.open_tab(index.unwrap_or(0));
    }

    pub(super) fn open_tab(&mut self, index: usize) {
        (self.tab, self.inspector_scroll) = (Tab::ALL.get(index).copied().unwrap_or(self.tab), 0);
    }
}

/// The next or previous of `count` places in a ring.
fn turned(index: Option<usize>, count: usize, is_forward: bool) -> Option<usize> {
    let next = match (index, is_forward) {
        (None, true) => 0,
        (Some(index), true) => index + 1,
        (index, false) => (index.unwrap_or(0) + count).saturating_sub(1),
    };
    next.checked_rem(count)
}
