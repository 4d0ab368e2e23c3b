//! The table of runs.

use owo_colors::Style;

use crate::analysis::projects::Projects;
use crate::index::{Summary, SyncState};
use crate::model::{Status, Time};
use crate::term::Ui;
use crate::term::table::{Cell, Column, Table};
use crate::text::{human, one_line};

const TITLE_CHARS: usize = 72;

/// When a column is worth its room.
enum Shown {
    Always,
    /// Unless it is the same in every row of several.
    IfItVaries,
    /// Unless no run meets this.
    IfAny(fn(&Summary) -> bool),
}

/// `with_notes` is for runs that were chosen by a finding, which may be no problem.
pub fn print(ui: &mut Ui, runs: &[Summary], with_notes: bool) {
    use Shown::{Always, IfAny, IfItVaries};
    let (now, projects, plain) = (Time::now(), Projects::of(runs), Style::new());
    type Fill<'a> = &'a dyn Fn(&Summary) -> Option<String>;
    let columns: [(Column, Shown, Style, Fill<'_>); 14] = [
        (Column::text("ID"), Always, plain.yellow(), &|run| {
            Some(run.id.clone())
        }),
        (
            Column::text("AGENT").optional(5),
            IfItVaries,
            plain,
            &|run| Some(run.agent.clone()),
        ),
        (
            Column::text("PROJECT").cut_to(10).optional(6),
            IfItVaries,
            plain,
            &|run| projects.name(run).map(str::to_owned),
        ),
        (
            Column::text("TASK").cut_to(24),
            IfAny(|run| run.task.is_some()),
            plain,
            &|run| run.task.clone(),
        ),
        (
            Column::text("OUTCOME"),
            IfAny(|run| run.outcome.is_some()),
            plain,
            &|run| Some(run.outcome?.to_string()),
        ),
        (Column::text("TITLE").cut_to(40), Always, plain, &|run| {
            Some(one_line(run.title.as_deref()?, TITLE_CHARS))
        }),
        (
            Column::text("PROBLEMS").cut_to(17),
            IfAny(|run| !run.problems.is_empty()),
            plain.red(),
            &|run| Some(run.problems.join(" ")),
        ),
        (
            Column::text("NOTES").cut_to(17).optional(9),
            IfAny(if with_notes {
                |run| !notes(run).is_empty()
            } else {
                |_| false
            }),
            plain,
            &|run| Some(notes(run)),
        ),
        (
            Column::text("STATUS").optional(1),
            IfAny(|run| !matches!(run.status, Status::Inactive | Status::Unknown)),
            plain.dimmed(),
            &|run| (run.status != Status::Unknown).then(|| run.status.name().to_owned()),
        ),
        (
            Column::text("SYNC").optional(2),
            IfAny(|run| run.sync != SyncState::Complete),
            plain.dimmed(),
            &|run| Some(run.sync.name().to_owned()),
        ),
        (Column::number("IDLE").optional(8), Always, plain, &|run| {
            Some(human::idle(run.updated_at?, now))
        }),
        (
            Column::number("CALLS").optional(7),
            IfItVaries,
            plain,
            &|run| Some(run.tool_calls.to_string()),
        ),
        (
            Column::number("FAILED").optional(3),
            IfItVaries,
            plain,
            &|run| Some(run.failed_tool_calls?.to_string()),
        ),
        (
            Column::number("TOKENS").optional(4),
            IfItVaries,
            plain,
            &|run| Some(human::count(run.tokens?.total())),
        ),
    ];
    let shown = Vec::from_iter(columns.iter().filter(|(_, shown, _, fill)| {
        let cells = Vec::from_iter(runs.iter().map(fill));
        match (shown, cells.as_slice()) {
            (Always, _) => true,
            (IfItVaries, [only]) => only.is_some(),
            (IfItVaries, cells) => cells.array_windows().any(|[a, b]| a != b),
            (IfAny(is_notable), _) => runs.iter().any(is_notable),
        }
    }));
    let mut table = Table::new(shown.iter().map(|(column, ..)| *column));
    for run in runs {
        table.row(shown.iter().map(|(.., style, fill)| match fill(run) {
            Some(text) => Cell::styled(text, *style),
            None => Cell::dim("-"),
        }));
    }
    table.print(ui);
}

fn notes(run: &Summary) -> String {
    let notes = run.findings.iter().filter(|it| !run.problems.contains(it));
    Vec::from_iter(notes.map(String::as_str)).join(" ")
}
