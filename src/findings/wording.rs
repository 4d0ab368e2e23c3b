//! How messages name calls, files and places.

use super::At;
use crate::run::Tool;
use crate::text::cut_middle;

const COMMAND_CHARS: usize = 72;

pub fn code_span(command: &str) -> String {
    format!("`{}`", cut_middle(command, COMMAND_CHARS))
}

pub fn quoted(tool: &Tool) -> String {
    if tool.is_shell {
        code_span(&tool.subject)
    } else {
        code_span(&tool.title())
    }
}

/// A step's seq, with its scope unless that is the finding's own.
pub fn place(of: At<'_>, finding: At<'_>) -> String {
    if of.thread.index == finding.thread.index {
        format!("seq {}", of.step.seq)
    } else {
        format!("seq {} of {}", of.step.seq, of.thread.scope)
    }
}

/// "a, b, c and 2 more", naming each once.
pub fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const NAMED: usize = 3;
    let names: indexmap::IndexSet<&str> = names.into_iter().collect();
    let first = Vec::from_iter(names.iter().copied().take(NAMED)).join(", ");
    match names.len().saturating_sub(NAMED) {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
