//! The counts in a runner's summary, in whatever words and order it gives them.

use crate::shell::has_word;

const PASSED: &str = "passed passing pass passes succeeded successful xpassed flaky";
const FAILED: &str = "failed failing fail fails failures failure errors error errored";
const SKIPPED: &str = "skipped skip skips ignored pending todo xfailed omissions incomplete";
const TOTAL: &str = "total tests test run runs examples example specs spec checks of";
/// The other words of a line that is nothing but counts.
const FILLER: &str = "result results summary ok in and warning warnings assertions deselected suites cancelled seconds";

/// `None` is not stated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub passed: Option<u32>,
    pub failed: Option<u32>,
    pub skipped: Option<u32>,
    pub total: Option<u32>,
}

impl Tally {
    /// Reads `2 passed, 1 failed`, `Tests run: 3, Failures: 1` or `# fail 1`.
    pub fn of(line: &str) -> Self {
        let mut tally = Self::default();
        let line = line
            .to_ascii_lowercase()
            .replace("expected failures", "xfailed");
        for clause in line.split([',', ';', '|', '(', ')']) {
            let words = Vec::from_iter(words(clause));
            for (at, word) in words.iter().enumerate() {
                let Ok(count) = word.parse::<u32>() else {
                    continue;
                };
                let word = |at: Option<usize>| words.get(at?).copied();
                let next = word(Some(at + 1));
                let noun = next.filter(|next| has_word(TOTAL, next));
                let after = word(Some(at + 1 + usize::from(noun.is_some())));
                let before = word(at.checked_sub(1)).map(|it| it.trim_end_matches(':'));
                let mut labels = [
                    after,
                    before.filter(|_| next.is_none_or(|it| noun.is_some() || it.ends_with(':'))),
                    noun,
                ]
                .into_iter()
                .flatten();
                let outcome = labels.clone().find(|it| {
                    [PASSED, FAILED, SKIPPED]
                        .iter()
                        .any(|list| has_word(list, it))
                });
                let slot = match outcome.or_else(|| labels.find(|it| has_word(TOTAL, it))) {
                    Some(label) if has_word(PASSED, label) => &mut tally.passed,
                    Some(label) if has_word(FAILED, label) => &mut tally.failed,
                    Some(label) if has_word(SKIPPED, label) => &mut tally.skipped,
                    Some(_) => &mut tally.total,
                    None => continue,
                };
                *slot = sum(*slot, Some(count));
            }
        }
        tally
    }

    /// The counts of a line that holds nothing else, so that a test named after failures is not taken for one.
    pub fn of_bare(line: &str) -> Option<Self> {
        let is_in =
            |list: &str, word: &str| list.split(' ').any(|it| it.eq_ignore_ascii_case(word));
        let is_plain = |word: &str| {
            let word = word.trim_end_matches(':');
            word.starts_with(|c: char| c.is_ascii_digit())
                || [PASSED, FAILED, SKIPPED, TOTAL, FILLER]
                    .iter()
                    .any(|list| is_in(list, word))
        };
        let tally = (line.bytes().any(|byte| byte.is_ascii_digit()) && words(line).all(is_plain))
            .then(|| Self::of(line))?;
        (tally.passed.or(tally.failed).or(tally.skipped)).map(|_| tally)
    }

    /// Whether both state one count, and so cannot be lines of one summary.
    pub fn overlaps(self, other: Self) -> bool {
        let both = |a: Option<u32>, b: Option<u32>| a.and(b).is_some();
        both(self.passed, other.passed)
            || both(self.failed, other.failed)
            || both(self.total, other.total)
    }

    /// With the passes that its total implies, once its failures are known.
    pub fn completed(self) -> Self {
        let implied = || {
            Some(
                self.total?
                    .saturating_sub(sum(Some(self.failed?), self.skipped)?),
            )
        };
        Self {
            passed: self.passed.or_else(implied),
            ..self
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            passed: sum(self.passed, other.passed),
            failed: sum(self.failed, other.failed),
            skipped: sum(self.skipped, other.skipped),
            total: sum(self.total, other.total),
        }
    }
}

fn sum(a: Option<u32>, b: Option<u32>) -> Option<u32> {
    a.into_iter().chain(b).reduce(u32::saturating_add)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, ':' | '.' | '%'))
        .map(|word| word.trim_matches('.'))
        .filter(|word| !matches!(*word, "" | ":"))
}
