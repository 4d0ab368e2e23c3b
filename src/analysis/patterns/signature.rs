//! An error's message without what differs from one time to the next.

/// Stands for what was taken out.
const ANY: &str = "*";

/// In a message with one of these, the name is the point: another missing program is another problem.
const NAMES_WHAT_IS_MISSING: [&str; 7] = [
    "command not found",
    ": not found",
    "no module named",
    "cannot find module",
    "unknown ",
    "unrecognized ",
    "not recognized",
];

/// The message's first sentence, with its paths, numbers, identifiers and quotations taken out.
pub fn outline(message: &str) -> String {
    let sentence = message
        .split_inclusive(". ")
        .next()
        .unwrap_or_default()
        .trim_end();
    let lower = sentence.to_lowercase();
    let keeps_names = NAMES_WHAT_IS_MISSING.iter().any(|it| lower.contains(it));
    let mut outline: Vec<String> = Vec::new();
    let mut words = sentence.split(' ');
    while let Some(mut word) = words.next() {
        let quote = word
            .chars()
            .next()
            .filter(|c| "`'\"".contains(*c) && !keeps_names);
        if let Some(quote) = quote {
            word = &word[1..];
            while !word.contains(quote)
                && let Some(next) = words.next()
            {
                word = next;
            }
        }
        let bare = word.trim_end_matches([':', ',', '.', ';', '?', '!', ')']);
        let is_label = outline.is_empty() && word.ends_with(':') && is_name(bare);
        let varies = match keeps_names {
            true => bare.contains('/') && !bare.contains(['\'', '"']) || is_line_number(bare),
            false => quote.is_some() || !(is_label || is_plain(bare) || is_code(bare)),
        };
        if !varies {
            outline.push(word.to_owned());
        } else {
            outline.pop_if(|last| last == ANY);
            let open = if word.starts_with('(') { "(" } else { "" };
            outline.push(format!("{open}{ANY}{}", &word[bare.len()..]));
        }
    }
    outline.join(" ")
}

/// Equal for messages that are one problem: the linter's rule or the compiler's code, else the outline.
pub fn of(message: &str) -> String {
    let last = message.rsplit_once(' ').map_or("", |(_, last)| last);
    let rule = last
        .strip_prefix(['(', '['])
        .and_then(|it| it.strip_suffix([')', ']']));
    let is_rule = |rule: &&str| {
        rule.chars()
            .all(|c| c.is_ascii_lowercase() || "-_/".contains(c))
    };
    let code = message
        .split([' ', ':', '[', ']'])
        .take(3)
        .find(|word| is_code(word));
    match code.or(rule.filter(is_rule)) {
        Some(name) => name.to_owned(),
        None => outline(message).trim_end_matches('.').to_lowercase(),
    }
}

/// A tool's or an exception's, as in `mcp__db__query: …` or `KeyError: …`.
fn is_name(word: &str) -> bool {
    word.chars()
        .all(|c| c.is_alphanumeric() || "_-".contains(c))
}

/// As a shell gives it before a message: `3` or `zsh:3`.
fn is_line_number(word: &str) -> bool {
    word.rsplit(':')
        .next()
        .is_some_and(|it| it.parse::<u32>().is_ok())
}

/// A word of prose, as against a path, a number or an identifier.
fn is_plain(word: &str) -> bool {
    let is_camel = word
        .chars()
        .zip(word.chars().skip(1))
        .any(|(a, b)| a.is_lowercase() && b.is_uppercase());
    !is_camel && !word.contains(|c: char| c.is_ascii_digit() || "/\\._=".contains(c))
}

/// As in `TS2304` or `error[E0308]`.
fn is_code(word: &str) -> bool {
    let word = word.trim_start_matches("error[").trim_end_matches(']');
    let digits = word.trim_start_matches(|c: char| c.is_ascii_uppercase());
    (1..=3).contains(&(word.len() - digits.len()))
        && (3..=5).contains(&digits.len())
        && digits.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_problem_has_one_signature() {
        for [one, other] in [
            [
                "Read: File does not exist.",
                "Read: File does not exist. Did you mean a.yml?",
            ],
            ["Edit: Found 2 matches", "Edit: Found 14 matches"],
            ["ls: src/a b.js: No such file", "ls: src/c.js: No such file"],
            [
                "result of `a.Close` is lost (errcheck)",
                "result is lost (errcheck)",
            ],
            [
                "error TS2304: Cannot find name 'a'.",
                "error TS2304: Cannot find name 'b'.",
            ],
            [
                "\"os\" imported and not used",
                "\"net http\" imported and not used",
            ],
            [
                "zsh:1: command not found: rg",
                "zsh:12: command not found: rg",
            ],
        ] {
            assert_eq!(of(one), of(other));
        }
    }

    #[test]
    fn other_problems_stay_apart() {
        for [one, other] in [
            ["sh: 1: python3: not found", "sh: 1: pnpm: not found"],
            [
                "ImportError: No module named 'yaml'",
                "ImportError: No module named 'toml'",
            ],
            ["KeyError: 'a'", "ValueError: 'a'"],
            ["error[E0308]: a", "error[E0425]: a"],
            ["Edit: not read yet", "Write: not read yet"],
        ] {
            assert_ne!(of(one), of(other));
        }
    }

    #[test]
    fn an_outline_reads_as_a_message() {
        assert_eq!(
            outline("open /a/b.txt: `é x` isn't in line 3. Try again"),
            "open *: * isn't in line *."
        );
    }
}
