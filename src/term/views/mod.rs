//! The debugger's views as lines of toned text.

pub mod calls;
pub mod inspector;
pub mod notebook;
pub mod story;
pub mod summary;

use super::styled::{Line, Tone};
use crate::analysis::line_diff::{LineDiff, Mark};
use crate::analysis::notebook::{CallStatus, FileDiff};
use crate::model::{PlanItem, PlanStatus};
use crate::text::plural;
use crate::text::{human, safe};

/// How much of a long text to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    All,
    First(usize),
    /// A command's verdict is at its end.
    Last(usize),
}

/// In a text that is cut anyway, so is each line.
const LINE_COLUMNS: usize = 400;

impl Extent {
    fn apply(self, mut lines: Vec<Line>) -> Vec<Line> {
        let more =
            |count: usize, which: &str| Line::of(Tone::Dim, format!("… {}", plural(count, which)));
        match self {
            Self::First(kept) if lines.len() > kept + 1 => {
                let hidden = lines.drain(kept..).count();
                lines.push(more(hidden, "more line"));
            }
            Self::Last(kept) if lines.len() > kept + 1 => {
                let hidden = lines.len() - kept;
                lines.splice(..hidden, [more(hidden, "earlier line")]);
            }
            _ => {}
        }
        lines
    }

    fn line(self, tone: Tone, text: &str) -> Line {
        let text = text.trim_end_matches('\r');
        Line::of(
            tone,
            if self == Self::All {
                text.into()
            } else {
                safe::cut_end(text, LINE_COLUMNS)
            },
        )
    }
}

pub fn text(tone: Tone, text: &str, extent: Extent) -> Vec<Line> {
    let lines = text.trim_end().trim_start_matches('\n').lines();
    let lines = lines
        .filter(|line| extent == Extent::All || tone == Tone::Plain || !line.trim().is_empty());
    extent.apply(lines.map(|line| extent.line(tone, line)).collect())
}

/// What a tool printed, set off by a bar.
pub fn output(printed: &str, extent: Extent) -> Vec<Line> {
    indented(
        &Line::of(Tone::Dim, "│ "),
        text(
            if extent == Extent::All {
                Tone::Plain
            } else {
                Tone::Dim
            },
            printed,
            extent,
        ),
    )
}

pub fn indented(start: &Line, lines: Vec<Line>) -> Vec<Line> {
    lines.into_iter().map(|line| line.after(start)).collect()
}

pub fn diff(diff: &LineDiff, extent: Extent) -> Vec<Line> {
    let mut lines = Vec::new();
    for (index, hunk) in diff.hunks.iter().enumerate() {
        lines.extend(
            (index > 0 || hunk.old_start.is_some()).then(|| Line::of(Tone::Accent, hunk.header())),
        );
        lines.extend(hunk.lines.iter().map(|line| {
            let tone = match line.mark {
                Mark::Same => Tone::Dim,
                Mark::Added => Tone::Good,
                Mark::Removed => Tone::Bad,
            };
            extent
                .line(tone, &line.text)
                .after(&Line::of(tone, line.mark.sign().to_string()))
        }));
    }
    extent.apply(lines)
}

fn with_counts(line: Line, counts: Option<(usize, usize)>) -> Line {
    match counts {
        Some((added, removed)) => line
            .and(Tone::Good, format!(" +{added}"))
            .and(Tone::Bad, format!(" -{removed}")),
        None => line,
    }
}

fn file_diff(change: &FileDiff, extent: Extent) -> Vec<Line> {
    let effect = if change.applied {
        change.effect.name()
    } else {
        "not changed; asked for"
    };
    let title = Line::of(Tone::Strong, &change.path).and(Tone::Dim, format!("  {effect}"));
    let title = with_counts(
        title,
        change.diff.as_ref().map(|diff| (diff.added, diff.removed)),
    );
    let mut lines = vec![
        title.and(
            Tone::Dim,
            change
                .note
                .as_ref()
                .map(|note| format!("  ({note})"))
                .unwrap_or_default(),
        ),
    ];
    lines.extend(change.diff.iter().flat_map(|it| diff(it, extent)));
    lines
}

fn plan(items: &[PlanItem]) -> Vec<Line> {
    let line = |item: &PlanItem| {
        let (tone, mark) = match item.status {
            PlanStatus::Pending => (Tone::Plain, "[ ] "),
            PlanStatus::InProgress => (Tone::Accent, "[>] "),
            PlanStatus::Completed => (Tone::Good, "[x] "),
            PlanStatus::Cancelled => (Tone::Dim, "[-] "),
        };
        Line::of(tone, mark).margin().and(Tone::Plain, &item.text)
    };
    items.iter().map(line).collect()
}

pub fn status_tone(status: CallStatus) -> Tone {
    match status {
        CallStatus::Passed => Tone::Good,
        CallStatus::Failed => Tone::Bad,
        CallStatus::Empty | CallStatus::Denied | CallStatus::Interrupted | CallStatus::Pending => {
            Tone::Warn
        }
        CallStatus::Ok | CallStatus::Unknown => Tone::Dim,
    }
}

/// Adds how a call came out. That one merely worked goes without saying.
fn with_outcome(
    line: Line,
    status: CallStatus,
    exit_code: Option<i64>,
    duration_ms: Option<u64>,
) -> Line {
    let name = if status == CallStatus::Ok {
        String::new()
    } else {
        format!("  {}", status.name())
    };
    let exit = exit_code
        .filter(|&code| code != 0)
        .map(|code| format!(" (exit {code})"));
    let duration = duration_ms.map(|ms| format!("  {}", human::duration(ms)));
    line.and(status_tone(status), name + &exit.unwrap_or_default())
        .and(Tone::Dim, duration.unwrap_or_default())
}
