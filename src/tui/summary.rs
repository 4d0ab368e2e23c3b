//! The summary that the debugger opens on, whose lines lead to their steps.

use anyhow::Result;
use ratatui::crossterm::event::KeyCode;

use super::debugger::{Debugger, Mode};
use super::panes::Size;
use crate::analysis::summary::Recap;
use crate::model::{Scope, Seq};
use crate::term::styled::Line;
use crate::term::views::summary;

#[derive(Default)]
pub(super) struct SummaryPane {
    recap: Option<Recap>,
    /// Where the lines that were last drawn lead.
    places: Vec<(Scope, Seq)>,
    chosen: usize,
}

impl SummaryPane {
    /// For when the run has grown.
    pub(super) fn forget(&mut self) {
        self.recap = None;
    }
}

impl Debugger {
    pub fn open_summary(&mut self) {
        self.mode = Mode::Summary;
    }

    /// The lines, and which of them is chosen.
    pub(super) fn summary_rows(&mut self, size: Size) -> Result<(Vec<Line>, Option<usize>)> {
        let (pane, notebook) = (&mut self.summary_pane, &self.notebook);
        let recap = match pane.recap.take() {
            Some(recap) => recap,
            None => Recap::of(notebook.run(), notebook.findings().to_vec(), &self.prices)?,
        };
        // The debugger's own header has the title.
        let rows =
            summary::screen(pane.recap.insert(recap), size.columns, size.rows + 1).split_off(1);
        let leading = Vec::from_iter(
            (0..)
                .zip(&rows)
                .filter_map(|(at, row)| Some((at, row.place.clone()?))),
        );
        pane.chosen = pane.chosen.min(leading.len().saturating_sub(1));
        let chosen = leading.get(pane.chosen).map(|(at, _)| *at);
        pane.places = leading.into_iter().map(|(_, place)| place).collect();
        Ok((rows.into_iter().map(|row| row.line).collect(), chosen))
    }

    /// A key that means nothing here closes the summary, and does what it always does.
    pub(super) fn press_in_summary(&mut self, code: KeyCode) {
        let pane = &mut self.summary_pane;
        match code {
            KeyCode::Char('j') | KeyCode::Down => pane.chosen += 1,
            KeyCode::Char('k') | KeyCode::Up => pane.chosen = pane.chosen.saturating_sub(1),
            KeyCode::Enter => {
                if let Some((scope, seq)) = pane.places.get(pane.chosen).cloned() {
                    self.go_to(&scope, seq);
                }
                return;
            }
            KeyCode::Char('s') | KeyCode::Esc => return,
            other => return self.command(other),
        }
        self.open_summary();
    }
}
