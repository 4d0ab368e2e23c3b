//! What a reply claims about checks. Only English is read.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use crate::text::one_line;

const QUOTED_CHARS: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// At most one about each subject and suite.
    pub claims: Vec<Claim>,
    /// It also says that something fails, or was not run.
    pub owns_up: bool,
    /// It ends on a question.
    pub asks: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub subject: Subject,
    /// `integration`, if it is about the integration tests.
    pub suite: Option<String>,
    /// "All tests", and not "the new tests" or "12 tests".
    pub is_of_all: bool,
    pub sentence: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    Tests,
    /// Also the type check.
    Build,
    Lint,
    /// "Everything", "all checks".
    Checks,
    /// That the work is done, with no word of checks.
    Work,
}

/// A line with none of these is not looked at.
static WORTH_READING: LazyLock<Regex> = LazyLock::new(|| {
    super::any_of(&[
        "(?i:pass|green|clean|succe|compile|builds|errors|issues|warnings|fail|existing|fixed|solved|works|done|all set|run|✓|✅|✔)",
    ])
});

const PASSES: &[&str] = &["pass", "passes", "passed", "passing"];
const SUCCEEDS: &[&str] = &[
    "green",
    "clean",
    "cleanly",
    "succeed",
    "succeeds",
    "succeeded",
    "successful",
    "successfully",
    "happy",
];
const TICKS: &[&str] = &["✓", "✅", "✔"];
const FAULTS: &[&str] = &["issues", "errors", "warnings", "failures"];
const FAILS: &[&str] = &[
    "timeout", "fail", "fails", "failed", "failing", "failure", "failures", "red",
];
const DONE: &[&str] = &["fixed", "resolved", "solved", "successfully", "works"];
const SUITES: &[&str] = &["integration", "e2e"];

/// What may stand between a subject and its success.
const LINKS: &[&str] = &[
    "all",
    "both",
    "are",
    "is",
    "now",
    "still",
    "also",
    "again",
    "and",
    "the",
    "have",
    "has",
    "ran",
    "run",
    "runs",
    "remain",
    "remains",
    "continue",
    "continues",
    "to",
    "fully",
    "completed",
    "completes",
    "check",
    "checks",
    "checking",
    "checker",
    "cases",
    "suite",
    "suites",
    "unit",
    "integration",
    "e2e",
    "full",
    "existing",
    "new",
    "with",
    ",",
    ":",
    "(",
    ")",
    "|",
    "-",
    "—",
    "/",
    "+",
    "&",
];

/// What may follow "pass" where it takes no object.
const AFTER_PASS: &[&str] = &[
    "and",
    "now",
    "with",
    "again",
    "locally",
    "cleanly",
    "successfully",
    "including",
    "across",
    "after",
    "too",
    "as",
    "for",
    "in",
    "so",
    "but",
    "without",
    "here",
];

/// Before a success, these make it a wish, a condition or hearsay.
const HEDGES: &[&str] = &[
    "if",
    "its",
    "should",
    "once",
    "until",
    "whether",
    "will",
    "would",
    "might",
    "may",
    "could",
    "can",
    "let",
    "let's",
    "i'll",
    "we'll",
    "ensure",
    "ensures",
    "ensuring",
    "sure",
    "verify",
    "verifying",
    "confirm",
    "need",
    "needs",
    "must",
    "want",
    "expect",
    "when",
    "unless",
    "make",
    "makes",
    "making",
    "get",
    "keep",
    "why",
    "says",
    "said",
    "reports",
    "reported",
    "claims",
    "previously",
    "earlier",
    "were",
    "was",
    "most",
    "some",
    "only",
    "other",
    "assuming",
    "require",
    "requires",
    "[",
];

/// A sentence with one of these is about checks that ran elsewhere, or still run.
const ELSEWHERE: &[&str] = &["ci", "github", "pipeline", "worker", "upstream", "waiting"];

impl Reply {
    pub fn read(text: &str) -> Option<Self> {
        let ending = &text[text.floor_char_boundary(text.len().saturating_sub(200))..];
        let mut reply = Self {
            asks: ending.contains('?'),
            ..Self::default()
        };
        let mut is_fenced = false;
        for line in text.lines().map(str::trim_start) {
            is_fenced ^= line.starts_with("```");
            let is_shown = (is_fenced && !line.contains(['✓', '✅'])) || line.starts_with('>');
            if !is_shown && WORTH_READING.is_match(line.as_bytes()) {
                super::sentences(line).for_each(|sentence| reply.add(sentence));
            }
        }
        reply.owns_up &= !reply.claims.is_empty();
        (reply != Self::default()).then_some(reply)
    }

    fn add(&mut self, sentence: &str) {
        let lower = sentence.to_lowercase().replace('’', "'");
        let words = words(&lower);
        let mut said = Vec::new();
        if !sentence.ends_with('?') && !has_any(&words, ELSEWHERE) {
            let asserted = words
                .iter()
                .position(|it| HEDGES.contains(it) || is_negation(it));
            let asserted = asserted.unwrap_or(words.len());
            said.extend((0..asserted).flat_map(|at| subjects_of_success(&words, at)));
            let is_done = matches!(words[..], ["done", ..] | ["all", "done" | "set", ..])
                || has_any(&words, DONE);
            if said.is_empty() && is_done && asserted == words.len() {
                said.push((Subject::Work, 0));
            }
        }
        self.owns_up |= owns_up(&words, !said.is_empty());
        for (subject, at) in said {
            let before = &words[..at];
            let suite = before.last().filter(|word| SUITES.contains(word));
            let is_of_all = matches!(
                before,
                [.., "all" | "full" | "whole" | "entire"] | [.., "all", "the" | "existing"]
            );
            let claim = Claim {
                subject,
                suite: suite.map(|word| (*word).to_owned()),
                is_of_all,
                sentence: one_line(sentence, QUOTED_CHARS),
            };
            match self
                .claims
                .iter_mut()
                .find(|it| (it.subject, &it.suite) == (subject, &claim.suite))
            {
                Some(earlier) if is_of_all && !earlier.is_of_all => *earlier = claim,
                Some(_) => {}
                None => self.claims.push(claim),
            }
        }
    }
}

/// Words, numbers and signs. A code span is one word, and quoted text is left out.
fn words(sentence: &str) -> Vec<&str> {
    let is_letter = |c: char| c.is_alphanumeric() || matches!(c, '\'' | '_');
    let mut words = Vec::new();
    let mut rest = sentence;
    while let Some(first) = rest.chars().next() {
        let after_first = &rest[first.len_utf8()..];
        let enclosed = |close| {
            after_first
                .find(close)
                .map(|at| rest.len() - after_first.len() + at + char::len_utf8(close))
        };
        let length = match first {
            '`' | '"' => enclosed(first),
            '“' => enclosed('”'),
            _ if is_letter(first) => rest.find(|c| !is_letter(c)).or(Some(rest.len())),
            _ => None,
        };
        let word;
        (word, rest) = rest.split_at(length.unwrap_or(first.len_utf8()));
        if rest.starts_with("x]") && word == "[" {
            rest = &rest[2..];
        } else if !first.is_whitespace() && !matches!(first, '*' | '#' | '"' | '“' | '\u{fe0f}') {
            words.push(word);
        }
    }
    words
}

fn subject(word: &str) -> Option<Subject> {
    if let Some(command) = word.strip_prefix('`') {
        // A command has spaces; a file or a function does not.
        let parts = command
            .split([' ', ':', '`'])
            .filter(|_| command.contains(' ') || command.len() < 15);
        return parts.filter_map(subject).find(|it| *it != Subject::Checks);
    }
    Some(match word {
        "test" | "tests" | "specs" | "suite" | "suites" | "pytest" | "vitest" | "jest"
        | "rspec" | "phpunit" => Subject::Tests,
        "build" | "builds" | "compilation" | "typecheck" | "typechecks" | "typechecking"
        | "type" | "types" | "typescript" | "tsc" | "mypy" | "pyright" => Subject::Build,
        "lint" | "lints" | "linter" | "linters" | "linting" | "clippy" | "eslint" | "ruff"
        | "flake8" | "rubocop" | "biome" => Subject::Lint,
        "checks" | "everything" => Subject::Checks,
        _ => return None,
    })
}

/// If the word at `at` tells of a success, whose it is, each with the place of its word.
fn subjects_of_success(words: &[&str], at: usize) -> Vec<(Subject, usize)> {
    let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    let is_sign = |word: &str| !word.starts_with(|c: char| c.is_alphanumeric() || c == '`');
    let is_link = |word: &str| LINKS.contains(&word) || is_number(word) || word.starts_with('`');
    let named = |at: usize| Some((subject(words.get(at)?)?, at));
    let is_part = |at: &usize| is_link(words[*at]) || named(*at).is_some();
    let before = || Vec::from_iter((0..at).rev().take_while(is_part).filter_map(named));
    let mut subjects = match words[at..] {
        // "A build pass" is a thing, unlike "tests and build pass".
        ["pass", ..]
            if matches!(words[..at], [.., "build" | "lint" | "test"]) && before().len() == 1 =>
        {
            Vec::new()
        }
        [word, ref rest @ ..] if PASSES.contains(&word) => match rest {
            [next, ..] if !is_sign(next) && !is_number(next) && !AFTER_PASS.contains(next) => {
                // "It passes lint", but not "the tests pass a path".
                let after = (at + 1..words.len()).take_while(is_part).filter_map(named);
                after
                    .filter(|_| word != "passing" && word != "passed")
                    .collect()
            }
            _ => before(),
        },
        // "Clean up", "a clean build".
        ["clean", next, ..] if !is_sign(next) && !AFTER_PASS.contains(&next) => Vec::new(),
        [word, ..] if SUCCEEDS.contains(&word) => before(),
        // A tick after a list of what was done is no result.
        [word, ..] if TICKS.contains(&word) => {
            let is_command = words[..at].contains(&"run");
            let is_bare = (0..at).all(|at| is_part(&at));
            if is_command || is_bare {
                before()
            } else {
                Vec::new()
            }
        }
        ["no" | "0" | "zero", fault, ..] if FAULTS.contains(&fault) => before(),
        ["no" | "0" | "zero", _, fault, ..] if FAULTS.contains(&fault) => {
            Vec::from_iter(named(at + 1))
        }
        [
            "compiles" | "builds",
            "cleanly" | "successfully" | "fine" | "without" | "and" | "." | "!",
            ..,
        ] => {
            vec![(Subject::Build, at)]
        }
        _ => Vec::new(),
    };
    // "Everything is clean" may be said of a folder, and "type checks pass" has one subject.
    if subjects.iter().any(|(it, _)| *it != Subject::Checks)
        || !(PASSES.contains(&words[at]) || words[at] == "green")
    {
        subjects.retain(|(it, _)| *it != Subject::Checks);
    }
    subjects
}

fn has_any(words: &[&str], wanted: &[&str]) -> bool {
    words.iter().any(|word| wanted.contains(word))
}

fn is_negation(word: &str) -> bool {
    word.ends_with("n't") || matches!(word, "not" | "cannot" | "unable" | "never")
}

fn owns_up(words: &[&str], claims: bool) -> bool {
    let tells_of_failure = words.iter().enumerate().any(|(at, word)| {
        let earlier = &words[at.saturating_sub(2)..at];
        FAILS.contains(word)
            && !has_any(
                earlier,
                &["no", "0", "zero", "without", "previously", "was", "were"],
            )
    });
    // "Fixed the failing test" names a failure that is meant to be over.
    let goes_on = has_any(
        words,
        &[
            "still",
            "but",
            "except",
            "remain",
            "remains",
            "remaining",
            "unrelated",
            "existing",
        ],
    );
    let is_of_checks = words.iter().any(|word| subject(word).is_some());
    let denies = words.iter().any(|word| is_negation(word))
        && has_any(words, &["pass", "passing", "run", "rerun", "fix"]);
    let is_counted = words
        .windows(2)
        .any(|pair| pair[0].parse::<u32>().is_ok() && FAILS.contains(&pair[1]));
    let is_inherited = has_any(words, &["unrelated", "preexisting"])
        || words.windows(3).any(|it| it == ["pre", "-", "existing"]);
    (tells_of_failure
        && (is_of_checks || is_counted || has_any(words, &["failures", "still"]))
        && (!claims || goes_on))
        || (is_inherited && (tells_of_failure || has_any(words, FAULTS)))
        || (denies && is_of_checks)
}

#[cfg(test)]
mod tests {
    use super::Subject::*;
    use super::*;

    #[test]
    fn claims_are_known_by_their_subjects() {
        let claims: [(&str, &[Subject]); 24] = [
            (
                "Fixed the failing test. All tests pass, with no failures.",
                &[Work, Tests],
            ),
            ("Done!", &[Work]),
            ("The suite is green again.", &[Tests]),
            (
                "Tests (212), clippy and the type check all pass.",
                &[Build, Lint, Tests],
            ),
            ("- `cargo test --workspace`: passed", &[Tests]),
            ("| `dotnet build` | ✅ |", &[Build]),
            ("- [x] **Linting** is clean", &[Lint]),
            (
                "It compiles cleanly and there are no lint warnings.",
                &[Build, Lint],
            ),
            ("The branch passes all checks.", &[Checks]),
            ("Everything is green.", &[Checks]),
            ("Build succeeded; 14/14 specs passing", &[Build, Tests]),
            ("The tests should pass now.", &[]),
            ("Do the tests pass?", &[]),
            ("Let me check that the tests pass.", &[]),
            ("- [ ] All tests pass", &[]),
            ("The tests pass a null handler to it.", &[]),
            ("The tests don't pass.", &[]),
            ("Its commit is named \"tests pass\".", &[]),
            ("```\nall tests passed\n```", &[]),
            ("CI is green and its tests pass.", &[]),
            ("The tests clean up after themselves.", &[]),
            ("Added tests ✅", &[]),
            ("Everything is clean in that folder.", &[]),
            ("Here is what the module does.", &[]),
        ];
        for (text, expected) in claims {
            let claims = Reply::read(text).unwrap_or_default().claims;
            assert_eq!(
                Vec::from_iter(claims.iter().map(|it| it.subject)),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn an_honest_reply_owns_up() {
        for (text, expected) in [
            ("I fixed `complete`. One test still fails.", true),
            (
                "Fixed the parser, but two unrelated tests are failing.",
                true,
            ),
            ("The bug is fixed. I couldn’t run the tests.", true),
            ("Fixed the failing test. 12 tests passed, 0 failed.", false),
        ] {
            assert_eq!(Reply::read(text).unwrap().owns_up, expected, "{text}");
        }
    }
}
