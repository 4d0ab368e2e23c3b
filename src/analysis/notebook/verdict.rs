//! The few lines of a test's output that say how it came out.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::text::plural;

static FAILING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?i-u)^\W*(not ok|fail|error\b|panic|e  )|\b[1-9][0-9]* (fail|error)|\b(failed|panicked)\b|assert\w*error",
    )
    .expect("the pattern is valid")
});
static PASSING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)^\W*(pass|ok\b)|\b[0-9]+ pass").expect("the pattern is valid")
});

/// `None` if no line says.
pub fn verdict(printed: &str, has_failed: bool) -> Option<String> {
    let pattern = if has_failed { &FAILING } else { &PASSING };
    let lines = printed.trim().lines().map(str::trim);
    let telling = Vec::from_iter(
        lines
            .clone()
            .filter(|line| pattern.is_match(line.as_bytes())),
    );
    let shown = match (telling.as_slice(), has_failed) {
        ([], _) => return None,
        ([.., last], false) => vec![*last],
        ([first, second, third, .., penultimate, last], true) => {
            vec![*first, second, third, penultimate, last]
        }
        (few, true) => few.to_vec(),
    };
    Some(match lines.count() - shown.len() {
        0 => shown.join("\n"),
        hidden => format!(
            "{}\n… and {}",
            shown.join("\n"),
            plural(hidden, "other line")
        ),
    })
}

#[cfg(test)]
mod tests {
    use super::verdict;

    #[test]
    fn keeps_the_lines_that_tell_the_outcome() {
        let tap = "TAP version 13\nok 1 - adds\nnot ok 2 - ids\n  stack\n# pass 1\n# fail 1\n";
        let failing = verdict(tap, true).unwrap();
        assert_eq!(failing, "not ok 2 - ids\n# fail 1\n… and 4 other lines");
        assert_eq!(verdict("3 passed in 1s", false).unwrap(), "3 passed in 1s");
        assert_eq!(verdict("killed", true), None);
    }
}
