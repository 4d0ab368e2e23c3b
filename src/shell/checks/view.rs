//! How much of a command's outcome the rest of its script lets through.

use super::signs;
use crate::shell::Script;
use crate::shell::script::Command;
use crate::shell::syntax::Link;

/// What the filters after a command leave of its output.
#[derive(Clone, Copy, Default)]
pub struct View {
    pub lacks_start: bool,
    pub lacks_end: bool,
    /// Only lines that fit some pattern are left.
    pub is_sifted: bool,
    /// A line that tells of an error or a failure may have been left out.
    pub hides_failure: bool,
}

impl Script {
    /// `lines` is the length of all that the script printed.
    pub(super) fn view(&self, at: usize, lines: usize) -> View {
        let mut view = View::default();
        let pipeline = self.commands.get(at..self.pipeline(at).end);
        for (place, command) in pipeline.unwrap_or_default().iter().enumerate() {
            let redirects = &command.redirects;
            view.hides_failure |= redirects.output.is_some()
                || redirects.errors.is_some()
                || command.after == Link::Background;
            match command.program() {
                _ if place == 0 => {}
                // Harnesses trim blank lines, so output that nearly fills the limit may have been cut by it.
                "head" => view.lacks_end |= lines + lines.div_ceil(10) >= line_limit(command),
                "tail" => view.lacks_start |= lines >= line_limit(command),
                "cat" | "tee" | "sort" | "uniq" | "cut" | "tr" | "sed" => {}
                "grep" | "egrep" | "rg" if command.has_short(&['v']) => {}
                "grep" | "egrep" | "rg" => {
                    let patterns = command.operands(&[]).into_iter();
                    let mut patterns = patterns.map(|word| word.text.to_ascii_lowercase());
                    view.is_sifted = true;
                    view.hides_failure |= command.has_short(&['c', 'q', 'l'])
                        || !patterns.any(|it| it.contains("error") || it.contains("fail"));
                }
                _ => (view.is_sifted, view.hides_failure) = (true, true),
            }
        }
        view
    }

    /// Whether the later command runs only if the earlier one succeeds.
    pub(super) fn guards(&self, earlier: usize, later: usize) -> bool {
        let between = self.commands.get(earlier..later).unwrap_or_default();
        earlier <= later
            && between
                .first()
                .is_none_or(|first| first.after == Link::And || self.pipefail)
            && between
                .iter()
                .all(|it| matches!(it.after, Link::And | Link::Pipe))
    }

    /// Whether a command succeeded, where the script prints that: `; echo "exit $?"`, or `&& echo yes || echo no`.
    pub(super) fn echoed_success(&self, at: usize, output: &str) -> Option<bool> {
        let command = self.commands.get(at)?;
        let next = self.pipeline(at).end;
        let is_piped = command.after == Link::Pipe && !self.pipefail;
        let echo = |at: usize| {
            let echo = self
                .commands
                .get(at)
                .filter(|it| it.program() == "echo" && it.redirects.output.is_none())?;
            let words = Vec::from_iter(echo.args().iter().map(|word| word.text.as_str()));
            Some((echo.before, words.join(" ")))
        };
        let (link, text) = echo(next)?;
        let lines = || output.lines().map(str::trim);
        let codes = [
            "${PIPESTATUS[0]}",
            "${pipestatus[1]}",
            "$LASTEXITCODE",
            "$?",
        ];
        let code = codes
            .into_iter()
            .find(|code| text.contains(code) && !(is_piped && *code == "$?"));
        if let Some(code) = code {
            let pattern = text
                .trim()
                .replace(['#', '*'], "?")
                .replacen(code, "{#}", 1);
            let mut printed = lines().filter_map(|line| {
                let mut number = 0..0;
                signs::fits(pattern.as_bytes(), line.as_bytes(), 0, &mut number)
                    .then(|| line.get(number) == Some("0"))
            });
            let first = printed.next()?;
            return printed.all(|other| other == first).then_some(first);
        }
        let was_printed = |text: &str| {
            text.contains(char::is_alphanumeric) && lines().any(|line| line == text.trim())
        };
        let otherwise = echo(next + 1).filter(|(link, _)| *link == Link::Or);
        match link {
            _ if is_piped => None,
            Link::And if was_printed(&text) => Some(true),
            Link::Or if was_printed(&text) => (command.before != Link::And).then_some(false),
            Link::And => otherwise
                .filter(|(_, text)| was_printed(text) && command.before != Link::And)
                .map(|_| false),
            _ => None,
        }
    }
}

fn line_limit(filter: &Command) -> usize {
    let number = |text: &str| text.trim_start_matches(['-', 'n']).parse().ok();
    let stated = filter.args().iter().find_map(|arg| number(&arg.text));
    // A limit in bytes may cut anywhere.
    if filter.has(&["-c"]) {
        0
    } else {
        stated.unwrap_or(10)
    }
}
