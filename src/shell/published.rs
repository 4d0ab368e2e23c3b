//! The commits and pull requests that a command made.

use std::sync::LazyLock;

use regex::Regex;

use super::script::Command;
use super::{Outcome, Script};
use crate::model::ToolResult;

/// A message in a here-document: its first line.
static HERE_MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\bcommit\b[^\n]*<<[^\n]*\n\s*([^\r\n]+)").expect("the pattern is valid")
});

/// On GitHub, GitLab, Gitea and Bitbucket.
static PULL_REQUEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"https?://[\w.:/~-]+/(?:pulls?|merge_requests|pull-requests)/\d+")
        .expect("the pattern is valid")
});

#[derive(Debug, PartialEq)]
pub enum Published {
    /// A quiet commit prints no id.
    Commit {
        id: Option<String>,
        subject: Option<String>,
    },
    PullRequest {
        url: String,
        title: Option<String>,
    },
}

pub fn published(text: &str, result: &ToolResult) -> Vec<Published> {
    let script = Script::parse(text);
    let mut found = Vec::new();
    let commits = |command: &Command| {
        matches!(
            git_verb(command),
            Some("commit" | "cherry-pick" | "revert" | "rebase" | "merge")
        )
    };
    if script.commands.iter().any(commits) {
        let printed = result.output.lines().filter_map(new_commit);
        found.extend(printed.map(|(id, subject)| Published::Commit {
            id: Some(id.to_owned()),
            subject: Some(subject.to_owned()),
        }));
    }
    let printed_none = found.is_empty();
    let mut documents = HERE_MESSAGE
        .captures_iter(text)
        .map(|it| it[1].to_owned())
        .peekable();
    for (command, outcome) in script.commands.iter().zip(script.outcomes(result)) {
        if git_verb(command) == Some("commit") {
            let given = first_line(command, 'm', "--message");
            let document = documents.next_if(|it| given.as_ref().is_none_or(|given| given == it));
            // A hook may refuse a commit and still exit with 0, so a silence must have been asked for.
            let is_quiet = command.has_short(&['q'])
                || command.has(&["--quiet"])
                || command.redirects.output.is_some()
                || result.output.contains(" changed, ");
            if printed_none
                && is_quiet
                && outcome == Outcome::Succeeded
                && !command.has(&["--dry-run"])
            {
                let subject = given.or(document);
                found.push(Published::Commit { id: None, subject });
            }
        } else if matches!(command.program(), "gh" | "glab" | "tea")
            && command.has(&["pr", "mr"])
            && command.has(&["create"])
        {
            found.extend(
                pull_request_url(&result.output).map(|url| Published::PullRequest {
                    url,
                    title: first_line(command, 't', "--title"),
                }),
            );
        }
    }
    found
}

/// The id and the subject in `[main 1a2b3c4] Subject`, `[main (root-commit) 1a2b3c4] Subject` and the like.
pub(super) fn new_commit(line: &str) -> Option<(&str, &str)> {
    let (place, subject) = line.strip_prefix('[')?.split_once("] ")?;
    let (_, id) = place.rsplit_once(' ')?;
    (id.len() >= 7 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some((id, subject))
}

/// In the answer to a request to open one. A refusal names the one that there is already.
pub fn pull_request_url(output: &str) -> Option<String> {
    let url = PULL_REQUEST
        .find_iter(output)
        .filter(|url| !url.as_str().contains("//api."))
        .last()?;
    (!output.contains("already exists")).then(|| url.as_str().to_owned())
}

fn git_verb(command: &Command) -> Option<&str> {
    let verb = *command.operands(&["-C", "-c"]).first()?;
    (command.program() == "git").then_some(&verb.text)
}

/// Of an option's value, unless the shell works that out.
fn first_line(command: &Command, short: char, long: &str) -> Option<String> {
    let is_option = |word: &str| {
        word == long || (word.starts_with('-') && !word.starts_with("--") && word.ends_with(short))
    };
    let mut words = command.args().iter().map(|word| word.text.as_str());
    let joined = words
        .clone()
        .find_map(|word| word.strip_prefix(long)?.strip_prefix('='));
    let value = joined.or_else(|| {
        words
            .find(|word| is_option(word))
            .and_then(|_| words.next())
    })?;
    let mut lines = value.lines().map(str::trim);
    lines
        .find(|line| !line.is_empty() && !line.starts_with('$'))
        .map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ToolStatus;

    #[test]
    fn only_what_was_made_counts() {
        const URL: &str = "https://example.com/shop/cart/pull/7";
        let taken = format!("a pull request for branch \"x\" already exists:\n{URL}");
        for (command, output, exit_code, expected) in [
            (
                "git add . && git commit -m x && git push",
                "[fix/a 1a2b3c4] Round it\nrejected",
                1,
                "1a2b3c4 Round it",
            ),
            (
                "git -C app commit -m x",
                "[main (root-commit) 1a2b3c4] Start\r\n",
                0,
                "1a2b3c4 Start",
            ),
            ("git commit -qam 'Round it'", "", 0, "? Round it"),
            (
                "git commit -q -m \"$(cat <<'EOF'\nRound it\n\nWhy.\nEOF\n)\"",
                "",
                0,
                "? Round it",
            ),
            (
                "git commit -qF - <<E &&\nOne\nE\ngit commit -qF - <<E\nTwo\nE",
                "",
                0,
                "? One? Two",
            ),
            ("git commit -m x", "nothing to commit", 1, ""),
            ("git commit -m x | tail -1", "the hook failed", 0, ""),
            ("git commit -m x", "Review it first.", 0, ""),
            ("git commit -q --dry-run", "", 0, ""),
            ("cat log.txt; echo git commit", "[main 1a2b3c4] Old", 0, ""),
            (
                "gh pr create --title 'Round it' --body x",
                URL,
                0,
                "7 Round it",
            ),
            ("gh pr create --fill", &taken, 1, ""),
            ("gh pr view", URL, 0, ""),
        ] {
            let result = ToolResult {
                output: output.to_owned(),
                exit_code: Some(exit_code),
                status: if exit_code == 0 {
                    ToolStatus::Ok
                } else {
                    ToolStatus::Failed
                },
                ..ToolResult::default()
            };
            let told = published(command, &result).into_iter().map(|it| match it {
                Published::Commit { id, subject } => {
                    format!("{} {}", id.unwrap_or("?".into()), subject.unwrap())
                }
                Published::PullRequest { url, title } => {
                    format!("{} {}", url.replace(URL, "7"), title.unwrap())
                }
            });
            assert_eq!(String::from_iter(told), expected, "{command}");
        }
    }
}
