//! A step with its prompt, the agent's words and its edit.

use super::{Extent, file_diff, indented, text};
use crate::analysis::line_diff::{DiffLine, Mark};
use crate::analysis::notebook::FileDiff;
use crate::analysis::story::Story;
use crate::term::styled::{Line, Tone};
use crate::text::{human, show_command};

const TEXT_LINES: usize = 6;
const DIFF_LINES: usize = 40;

/// `run` is what to call its run in a command. With a `focus`, only the edit around that line is shown.
pub fn story(story: &Story, run: &str, focus: Option<&str>) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut add = |mut name: &str, part: Vec<Line>| {
        for line in part {
            let label = Line::of(Tone::Dim, format!("  {:8}", std::mem::take(&mut name)));
            lines.extend(indented(&label, vec![line]));
        }
    };
    let words = |said: &Option<String>| {
        text(
            Tone::Plain,
            said.as_deref().unwrap_or_default(),
            Extent::First(TEXT_LINES),
        )
    };
    add("Prompt", words(&story.prompt));
    add("Agent", words(&story.said));
    let call = [&story.tool, &story.subject].map(|it| it.as_deref().unwrap_or_default());
    let time = story
        .time
        .map(|time| format!("  {}", human::local_time(time)));
    add(
        "Step",
        vec![Line::of(Tone::Plain, call.join(" ")).and(Tone::Dim, time.unwrap_or_default())],
    );
    let around = focus.and_then(|line| story.diffs.iter().find_map(|diff| around(diff, line)));
    for diff in around
        .as_ref()
        .map_or(&story.diffs[..], std::slice::from_ref)
    {
        add("", file_diff(diff, Extent::First(DIFF_LINES)));
    }
    let open = show_command(run, &story.scope, Some(story.seq));
    add("Open", vec![Line::of(Tone::Accent, open).margin()]);
    lines
}

/// The part of a change that adds a line, if it does.
fn around(change: &FileDiff, line: &str) -> Option<FileDiff> {
    let is_it = |it: &DiffLine| it.mark == Mark::Added && it.text.trim() == line.trim();
    let mut part = change.clone();
    let hunks = &mut part.diff.as_mut()?.hunks;
    hunks.retain(|hunk| hunk.lines.iter().any(is_it));
    let first = hunks.first_mut()?;
    if let Some(earlier @ 1..) = first
        .lines
        .iter()
        .position(is_it)?
        .checked_sub(DIFF_LINES / 2)
    {
        first.lines.drain(..earlier);
        (first.old_start, first.new_start) = (None, None);
    }
    Some(part)
}
