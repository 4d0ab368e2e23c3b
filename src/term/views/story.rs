//! A step with its prompt, the agent's words and its edit.

use super::{Extent, file_diff, indented, text};
use crate::analysis::notebook::FileDiff;
use crate::analysis::story::Story;
use crate::term::styled::{Line, Tone};
use crate::text::{human, shell_quote};

const TEXT_LINES: usize = 6;
const DIFF_LINES: usize = 40;

/// `run` is what to call its run in a command.
pub fn story(story: &Story, run: &str, shows: &dyn Fn(&FileDiff) -> bool) -> Vec<Line> {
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
    for diff in story.diffs.iter().filter(|diff| shows(diff)) {
        add("", file_diff(diff, Extent::First(DIFF_LINES)));
    }
    let mut open = format!("agentdbg show {} --seq {}", shell_quote(run), story.seq);
    if !story.scope.is_main() {
        open += &format!(" --scope {}", shell_quote(&story.scope.to_string()));
    }
    add("Open", vec![Line::of(Tone::Accent, open)]);
    lines
}
