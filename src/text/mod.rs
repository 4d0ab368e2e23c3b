//! Text made safe, short and readable. No I/O.

mod decode;
pub mod human;
pub mod noise;
mod relative;
pub mod safe;
pub mod title;

use std::borrow::Cow;

pub use self::relative::relative;
use crate::model::{Scope, Seq};
pub use decode::{Decoded, decode, decode_utf8, is_utf8};

const MAX_SUGGESTIONS: usize = 5;

/// The text on one line, cut to `max` characters with an ellipsis.
pub fn one_line(text: &str, max: usize) -> String {
    let is_plain =
        |text: &str| text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && !text.contains("  ");
    if text.len() <= max && is_plain(text) {
        return text.trim().to_owned();
    }
    let mut words = text
        .split_whitespace()
        .flat_map(|word| std::iter::once(' ').chain(word.chars()))
        .skip(1);
    let mut line: String = words.by_ref().take(max).collect();
    if words.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// As [`one_line`], but keeping the end too, where a path has its file's name and a command its target.
pub fn cut_middle(text: &str, max: usize) -> String {
    let line = one_line(text, max.saturating_add(1));
    if line.chars().count() <= max {
        return line;
    }
    let kept = max.saturating_sub(1);
    let words = text.split_whitespace().rev();
    let backwards = words.flat_map(|word| word.chars().rev().chain([' ']));
    let tail = Vec::from_iter(backwards.take(kept / 2));
    let head = line.chars().take(kept - tail.len());
    head.chain(['…']).chain(tail.into_iter().rev()).collect()
}

/// "1 call", "2 calls".
pub fn plural<N: TryInto<u64> + std::fmt::Display + Copy>(count: N, noun: &str) -> String {
    let suffix = if count.try_into().ok() == Some(1) {
        ""
    } else {
        "s"
    };
    format!("{count} {noun}{suffix}")
}

/// Twelve hex digits that nobody else will choose.
pub fn random_id() -> anyhow::Result<String> {
    let mut bytes = [0; 6];
    getrandom::fill(&mut bytes)
        .map_err(|error| anyhow::anyhow!("cannot get random bytes: {error}"))?;
    Ok(hex::encode(bytes))
}

/// An argument as it must be typed in a POSIX shell.
pub fn shell_quote(argument: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-./:@%+=,".contains(c);
    if !argument.is_empty() && argument.chars().all(plain) {
        Cow::Borrowed(argument)
    } else {
        Cow::Owned(format!("'{}'", argument.replace('\'', r"'\''")))
    }
}

/// A command to paste into a POSIX shell. An operand that starts with a dash is never taken for a flag.
pub fn pasteable(program: &str, operands: &[&str], flags: &[&str]) -> String {
    // A shell expands a home folder's `~` only outside quotes.
    let operand = |word: &&str| match word.strip_prefix("~/") {
        Some(rest) => format!("~/{}", shell_quote(rest)),
        None => shell_quote(word).into_owned(),
    };
    let mut words = vec![program.to_owned()];
    let flags = flags.iter().map(|flag| shell_quote(flag).into_owned());
    if operands
        .iter()
        .any(|word| word.len() > 1 && word.starts_with('-'))
    {
        words.extend(
            flags
                .chain(["--".to_owned()])
                .chain(operands.iter().map(operand)),
        );
    } else {
        words.extend(operands.iter().map(operand).chain(flags));
    }
    words.join(" ")
}

/// The command that opens a step of a run, or with no seq the whole run.
pub fn show_command(run: &str, scope: &Scope, seq: Option<Seq>) -> String {
    let (seq, key) = (seq.map(|seq| seq.to_string()), scope.to_string());
    let seq = seq.iter().map(|seq| ["--seq", seq]);
    let flags = seq.chain((!scope.is_main()).then_some(["--scope", &key]));
    pasteable("agentdbg show", &[run], &Vec::from_iter(flags.flatten()))
}

/// The names that hold the last part of what was written, or else those that are spelled nearly so.
pub fn near_matches<'a>(written: &str, names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let names = Vec::from_iter(names);
    let last = written
        .rsplit(['/', ':'])
        .next()
        .unwrap_or(written)
        .to_lowercase();
    let mut near = Vec::from_iter(
        names
            .iter()
            .copied()
            .filter(|name| !last.is_empty() && name.to_lowercase().contains(&last)),
    );
    for spelling in [written, &last] {
        if near.is_empty() {
            near = similar::get_close_matches(spelling, &names, MAX_SUGGESTIONS, 0.75);
        }
    }
    near.into_iter().map(str::to_owned).collect()
}

/// The first few names, and how many more there are.
pub fn listed(names: &[String]) -> String {
    let (first, rest) = names.split_at(names.len().min(MAX_SUGGESTIONS));
    match rest.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_line_joins_and_cuts() {
        assert_eq!(one_line("  fix\n the\tbug ", 11), "fix the bug");
        assert_eq!(one_line("naïve approach", 6), "naïve…");
    }

    #[test]
    fn a_cut_in_the_middle_keeps_both_ends() {
        assert_eq!(cut_middle("src/déjà/long/name.rs", 15), "src/déj…name.rs");
        assert_eq!(cut_middle("go\n test  ./...", 13), "go test ./...");
        assert_eq!(cut_middle("go test -v ./a  ./b\n", 15), "go test…./a ./b");
    }

    #[test]
    fn quoting_survives_a_shell() {
        for argument in ["file:src/a.js", "it's $HOME", "", "[\"a\"]"] {
            assert_eq!(shlex::split(&shell_quote(argument)).unwrap(), [argument]);
        }
    }
}
