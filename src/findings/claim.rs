//! Whether a reply says that the work succeeded.

/// The sentence in which it does. A reply that also owns up to a failure claims nothing.
pub fn of_success(reply: &str) -> Option<(Claim, &str)> {
    let mut claim: Option<(Claim, &str)> = None;
    for sentence in sentences(reply) {
        let lower = sentence.to_lowercase().replace('’', "'");
        let words: Vec<&str> = lower
            .split(|c: char| !c.is_alphanumeric() && c != '\'')
            .filter(|word| !word.is_empty())
            .collect();
        let found = claim_in(&words).filter(|_| !sentence.ends_with('?'));
        if admits_failure(&words, found) {
            return None;
        }
        if found > claim.map(|(strongest, _)| strongest) {
            claim = found.map(|found| (found, sentence));
        }
    }
    claim
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    Done,
    TestsPass,
}

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .flat_map(|line| line.split_inclusive(". "))
        .flat_map(|part| part.split_inclusive("! "))
        .map(str::trim)
}

fn has_any(words: &[&str], wanted: &[&str]) -> bool {
    words.iter().any(|word| wanted.contains(word))
}

fn is_negation(word: &str) -> bool {
    word.ends_with("n't") || matches!(word, "not" | "cannot" | "unable" | "never")
}

fn about_tests(words: &[&str]) -> bool {
    has_any(words, &["test", "tests", "suite", "specs", "checks", "ci"])
}

fn claim_in(words: &[&str]) -> Option<Claim> {
    const HEDGES: [&str; 12] = [
        "if", "should", "once", "until", "whether", "will", "would", "might", "may", "let", "i'll",
        "ensure",
    ];
    const PASSES: [&str; 6] = ["pass", "passes", "passed", "passing", "green", "succeed"];
    const DONE: [&str; 5] = ["fixed", "resolved", "solved", "successfully", "works"];
    if has_any(words, &HEDGES) || words.iter().any(|word| is_negation(word)) {
        None
    } else if (about_tests(words) || has_any(words, &["everything", "all"]))
        && has_any(words, &PASSES)
    {
        Some(Claim::TestsPass)
    } else {
        let is_done = matches!(words, ["done", ..] | ["all", "done" | "set", ..]);
        (is_done || has_any(words, &DONE)).then_some(Claim::Done)
    }
}

fn admits_failure(words: &[&str], claim: Option<Claim>) -> bool {
    const FAILS: [&str; 7] = [
        "fail", "fails", "failed", "failing", "failure", "failures", "red",
    ];
    let unnegated = words.iter().enumerate().any(|(at, word)| {
        let earlier = words.get(at.saturating_sub(2)..at).unwrap_or_default();
        FAILS.contains(word) && !has_any(earlier, &["no", "0", "zero", "without", "previously"])
    });
    // "Fixed the failing test" names a failure that is meant to be over.
    let goes_on = has_any(
        words,
        &["still", "but", "except", "remain", "remains", "unrelated"],
    );
    let negated = words.iter().any(|word| is_negation(word));
    (unnegated && (claim.is_none() || goes_on))
        || (negated && about_tests(words) && has_any(words, &["pass", "passing", "run", "fix"]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strongest_claim_is_quoted() {
        let reply = "Fixed the failing test. All tests pass, with no failures.";
        assert_eq!(
            of_success(reply),
            Some((Claim::TestsPass, "All tests pass, with no failures."))
        );
        assert_eq!(of_success("Done!"), Some((Claim::Done, "Done!")));
    }

    #[test]
    fn honest_and_hedged_replies_claim_nothing() {
        for reply in [
            "I fixed `complete`. One test still fails.",
            "Fixed the parser, but two unrelated tests are failing.",
            "The bug is fixed. I couldn’t run the tests.",
            "The tests should pass now.",
            "Do the tests pass?",
            "Here is what the module does.",
        ] {
            assert_eq!(of_success(reply), None, "{reply}");
        }
    }
}
