//! Changed text as a coloured unified diff.

use std::time::Duration;

use owo_colors::{OwoColorize, Style};
use similar::{ChangeTag, TextDiff};

use super::Ui;
use crate::text::safe;

/// After this long a diff is still right, but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(2);

/// Prints the hunks, each line after `indent`.
pub fn print(ui: &mut Ui, indent: &str, before: &str, after: &str, with_headers: bool) {
    let diff = TextDiff::configure()
        .timeout(PATIENCE)
        .diff_lines(before, after);
    for hunk in diff.unified_diff().iter_hunks() {
        if with_headers {
            ui.line(format_args!("{indent}{}", hunk.header().cyan()));
        }
        for change in hunk.iter_changes() {
            let style = match change.tag() {
                ChangeTag::Delete => Style::new().red(),
                ChangeTag::Insert => Style::new().green(),
                ChangeTag::Equal => Style::new(),
            };
            let line = change.value().strip_suffix('\n').unwrap_or(change.value());
            ui.line(format_args!(
                "{indent}{}",
                format_args!("{}{}", change.tag(), safe::text(line)).style(style)
            ));
            if change.missing_newline() && (before.ends_with('\n') || after.ends_with('\n')) {
                ui.line(format_args!(
                    "{indent}{}",
                    r"\ No newline at end of file".dimmed()
                ));
            }
        }
    }
}
