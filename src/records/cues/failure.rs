//! The line of a failed call's output that says what went wrong.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::any_of;
use crate::text::{noise, one_line};

const CAUSE_CHARS: usize = 160;
/// Of a long output, so many lines are read at each end.
const LINES_READ: usize = 150;
/// The first line of an output this short is taken, whatever it says.
const FEW_LINES: usize = 3;

/// A task runner's label, as in `[lint] …` or `web:build: …`.
static LABEL: LazyLock<Regex> =
    LazyLock::new(|| any_of(&[r"^\[[\w:.-]+\] +", r"^[\w@/-]+:[\w-]+: "]));
/// A compiler's or a linter's `file:line:column: `, or a linter's cross.
static LOCATION: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^\S+\.\w+:\d+:\d+:?( -)? +",
        r"^\S+\.\w+\(\d+,\d+\): ",
        r"^\d+:\d+ +error +",
        r"^\xC3\x97 ",
    ])
});
static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"(?i)^(npm |mise )?(error|err!|fatal|panic)(\[\w+\])?[: ]",
        r"^[\w.]*(Error|Exception)\b.*: ",
        r"(?i): (fatal )?error\b",
        r"(?i)no such (file|table|column|module)|not found|does not exist|no matches found|not recognized",
        r"(?i)permission denied|not permitted|connection refused|already in use|timed out|not allowed",
        r"(?i)(unknown|unrecognized|invalid|illegal) (flag|option|command|subcommand|argument)",
        r"(?i)(parse|syntax) error|cannot find|^(failed|unable) to |^conflict ",
    ])
});
/// What only says that something before it failed, or is no message at all.
static ASIDE: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"(?i)task failed|exited with|exit (code|status)|script .*failed|command failed|sibling tool call|^\(no output\)",
        r"(?i)^npm (err!|error) (code|path|errno|syscall|a complete log)|^(warning|hint|note|info|debug)\b",
        r"^[$>+] |^(ok|PASS|FAIL|---|===)\s|^[^a-zA-Z\x80-\xFF]*$",
    ])
});

/// `None` if no line says. `is_command` tells a program's output from a tool's own message.
pub fn cause(output: &str, is_command: bool) -> Option<String> {
    let unwrapped = noise::unwrap(output);
    let plain = noise::without_colour(&unwrapped);
    let text = plain
        .trim()
        .trim_start_matches("<tool_use_error>")
        .trim_end_matches("</tool_use_error>");
    let mut all = text
        .split(['\n', '\r'])
        .filter(|line| !line.trim().is_empty());
    let mut lines = Vec::from_iter(all.by_ref().take(LINES_READ));
    let end = Vec::from_iter(all.rev().take(LINES_READ));
    lines.extend(end.iter().rev());
    let is_message = !is_command || lines.len() <= FEW_LINES;

    let unlabelled = lines
        .iter()
        .map(|line| after(&LABEL, line.trim()).unwrap_or(line.trim()));
    let mut said = unlabelled.filter(|line| !ASIDE.is_match(line.as_bytes()));
    let complains = |line: &&str| COMPLAINT.is_match(line.as_bytes());
    let cause = if text.contains("Traceback (most recent call last):") {
        said.rfind(complains)
    } else {
        let first = said.clone().next().filter(|_| is_message);
        (said.clone().find_map(|line| after(&LOCATION, line)))
            .or_else(|| first.filter(|_| !is_command))
            .or_else(|| said.find(complains))
            .or(first)
    };
    cause.map(|line| one_line(line, CAUSE_CHARS))
}

fn after<'a>(start: &Regex, line: &'a str) -> Option<&'a str> {
    line.get(start.find(line.as_bytes())?.end()..)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cause_is_found_among_the_rest() {
        for (output, expected) in [
            (
                "Exit code 1\n[lint] $ vet\n[lint] ERROR task failed\n[lint] a/b.go:3:9: x is unused (unused)\n1 issue",
                Some("x is unused (unused)"),
            ),
            (
                "> tsc\n\nsrc/a.ts(4,2): error TS2304: Cannot find name 'b'.",
                Some("error TS2304: Cannot find name 'b'."),
            ),
            (
                "Compiling a\nCompiling b\n\x1b[31merror[E0308]\x1b[0m: mismatched types\n --> a.rs:1:2",
                Some("error[E0308]: mismatched types"),
            ),
            (
                "Traceback (most recent call last):\n  raise KeyError(x): y\nKeyError: 1\nDuring handling\nOSError: full",
                Some("OSError: full"),
            ),
            (
                "$ lint\na.ts:1:2\n\n  × This variable is unused.\n\nerror: script \"lint\" exited with code 1",
                Some("This variable is unused."),
            ),
            (
                "a\nb\nc\nsh: 1: pnpm: not found",
                Some("sh: 1: pnpm: not found"),
            ),
            ("Exit code 1\nnothing to commit", Some("nothing to commit")),
            ("Exit code 1\none\ntwo\nthree\nfour", None),
            ("Exit code 1", None),
        ] {
            assert_eq!(cause(output, true).as_deref(), expected, "{output}");
        }
    }

    #[test]
    fn a_tool_says_it_first() {
        let said = |message| {
            cause(
                &format!("<tool_use_error>{message}</tool_use_error>"),
                false,
            )
        };
        assert_eq!(
            said("No match.\nString:\na\nerror: b").as_deref(),
            Some("No match.")
        );
        assert_eq!(said("Sibling tool call errored"), None);
    }
}
