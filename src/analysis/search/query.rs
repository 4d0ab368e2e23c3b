//! What to look for, and its matches in one text.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use regex::{Regex, RegexBuilder};
use regex_syntax::hir::literal::{ExtractKind, Extractor};
use serde::Serialize;

use crate::model::Voice;
use crate::records::filter::Needle;

/// How many bytes of its line an excerpt has before the match, and at most in all.
const LEAD: usize = 60;
const EXCERPT: usize = 200;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    clap::ValueEnum,
    serde::Deserialize,
    schemars::JsonSchema,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    #[value(alias = "prompts")]
    Prompt,
    #[value(alias = "replies", alias = "response")]
    Reply,
    Reasoning,
    /// A tool call's arguments
    #[value(alias = "input", alias = "tool-input", alias = "args")]
    Arguments,
    /// A tool's output
    #[value(alias = "tool-output", alias = "result")]
    Output,
    /// Reminders, system messages and summaries
    Context,
}

impl Kind {
    pub(super) fn of(voice: Voice) -> Self {
        match voice {
            Voice::Prompt => Self::Prompt,
            Voice::Reply => Self::Reply,
            Voice::Reasoning => Self::Reasoning,
            Voice::Injected | Voice::System | Voice::Summary => Self::Context,
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub is_regex: bool,
    /// If not set, case matters only when the text has a capital.
    pub ignore_case: Option<bool>,
    /// Empty for all.
    pub kinds: Vec<Kind>,
    /// How many lines to give on each side of a match.
    pub context: usize,
}

pub struct Query {
    regex: Regex,
    /// Every match holds one of these. Empty if nothing can be said.
    needles: Vec<Needle>,
    options: Options,
}

/// A line with a match.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Excerpt {
    /// In its text, from 1.
    pub line: usize,
    pub excerpt: String,
    /// Where the matches are in the excerpt, in bytes.
    #[serde(skip)]
    pub matches: Vec<Range<usize>>,
    pub before: Vec<String>,
    pub after: Vec<String>,
}

impl Query {
    pub fn new(text: &str, options: Options) -> Result<Self> {
        ensure!(!text.is_empty(), "there is no text to search for");
        let pattern = if options.is_regex {
            text.to_owned()
        } else {
            regex::escape(text)
        };
        let ignore_case = options
            .ignore_case
            .unwrap_or_else(|| !has_capital(&pattern));
        let regex = RegexBuilder::new(&pattern)
            .case_insensitive(ignore_case)
            .multi_line(true)
            .crlf(true)
            .build();
        let regex = regex.context("the pattern is not a valid regular expression")?;
        let needles = literals(&pattern)
            .iter()
            .map(|literal| Needle::new(literal, ignore_case))
            .collect();
        Ok(Self {
            regex,
            needles,
            options,
        })
    }

    pub(super) fn may_be_in(&self, filter: &[u8]) -> bool {
        self.needles.is_empty() || self.needles.iter().any(|needle| needle.may_be_in(filter))
    }

    pub(super) fn is_in(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }

    pub(super) fn covers(&self, kind: Kind) -> bool {
        self.options.kinds.is_empty() || self.options.kinds.contains(&kind)
    }

    /// One for each line in which a match starts.
    pub(super) fn excerpts(&self, text: &str) -> Vec<Excerpt> {
        let mut excerpts = Vec::new();
        let (mut line, mut counted) = (1, 0);
        let mut matches = self
            .regex
            .find_iter(text)
            .map(|found| found.range())
            .peekable();
        while let Some(first) = matches.next() {
            let line_start = text[..first.start].rfind('\n').map_or(0, |at| at + 1);
            let end_of_line =
                |from: usize| text[from..].find('\n').map_or(text.len(), |at| from + at);
            let own_end = end_of_line(first.start);
            let others = Vec::from_iter(std::iter::from_fn(|| {
                matches.next_if(|next| next.start <= own_end)
            }));
            line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..line_start]).count();
            counted = line_start;

            let line_end = end_of_line(
                text.floor_char_boundary(first.end.saturating_sub(1))
                    .max(first.start),
            );
            let lead = if line_end - line_start <= EXCERPT {
                EXCERPT
            } else {
                LEAD
            };
            let start = text.ceil_char_boundary(first.start.saturating_sub(lead).max(line_start));
            let end = text.floor_char_boundary((start + EXCERPT).min(line_end));
            let (opening, closing) = (ellipsis(start > line_start), ellipsis(end < line_end));
            let shown = text[start..end].trim_end_matches('\r');
            let place = |at: usize| (at - start).min(shown.len()) + opening.len();
            let all = std::iter::once(first)
                .chain(others)
                .filter(|found| found.start < end);
            let mut before = self.context(text[..line_start].lines().rev());
            before.reverse();
            excerpts.push(Excerpt {
                line,
                excerpt: format!("{opening}{shown}{closing}"),
                matches: all
                    .map(|found| place(found.start)..place(found.end))
                    .collect(),
                before,
                after: self.context(text[line_end..].lines().skip(1)),
            });
        }
        excerpts
    }

    fn context<'a>(&self, lines: impl Iterator<Item = &'a str>) -> Vec<String> {
        let cut = |line: &str| {
            format!(
                "{}{}",
                &line[..line.floor_char_boundary(EXCERPT)],
                ellipsis(line.len() > EXCERPT)
            )
        };
        lines.take(self.options.context).map(cut).collect()
    }
}

fn ellipsis(is_cut: bool) -> &'static str {
    if is_cut { "…" } else { "" }
}

/// A capital after a backslash names a class, not a letter.
fn has_capital(pattern: &str) -> bool {
    let mut is_escaped = false;
    pattern.chars().any(|c| {
        let counts = !is_escaped && c.is_uppercase();
        is_escaped = !is_escaped && c == '\\';
        counts
    })
}

/// The texts with which every match starts, or else ends, whichever are longer.
fn literals(pattern: &str) -> Vec<Vec<u8>> {
    let Ok(hir) = regex_syntax::parse(pattern) else {
        return Vec::new();
    };
    let sets = [ExtractKind::Prefix, ExtractKind::Suffix]
        .map(|kind| Extractor::new().kind(kind).extract(&hir));
    let best = sets.iter().max_by_key(|set| set.min_literal_len());
    let literals = best.and_then(|set| set.literals()).unwrap_or_default();
    literals
        .iter()
        .map(|literal| literal.as_bytes().to_vec())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(pattern: &str, is_regex: bool, text: &str) -> Vec<(usize, String)> {
        let query = Query::new(
            pattern,
            Options {
                is_regex,
                ..Options::default()
            },
        )
        .unwrap();
        let marked = |it: Excerpt| {
            (
                it.line,
                it.matches
                    .iter()
                    .map(|range| &it.excerpt[range.clone()])
                    .collect(),
            )
        };
        query.excerpts(text).into_iter().map(marked).collect()
    }

    #[test]
    fn case_matters_only_with_a_capital() {
        assert_eq!(found("été", false, "x\nÉTÉ été"), [(2, "ÉTÉété".into())]);
        assert_eq!(found("Été", false, "été"), []);
        assert_eq!(found(r"a\S", true, "AB").len(), 1);
    }

    #[test]
    fn a_match_may_span_lines_or_lie_deep_in_one() {
        assert_eq!(found("a\nb", false, "x\na\nb\n"), [(2, "a\nb".into())]);
        let long = format!("{0}needle{0}", "語".repeat(500));
        assert_eq!(found("needle", false, &long), [(1, "needle".into())]);
        assert_eq!(found("^", true, "語\r\n").len(), 2);
    }
}
