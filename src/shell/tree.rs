//! What a command certainly did to a work tree as a whole: to its folders, and through git.

use super::published::new_commit;
use super::script::{Command, Relay};
use super::syntax::{Link, Word};
use super::writes::Write;
use super::{Outcome, Script, has_finished};
use crate::model::ToolResult;

#[derive(Clone, Debug, PartialEq)]
pub struct TreeChange {
    pub op: TreeOp,
    /// Where it ran, and the files or folders that it names, as seen from where the script started.
    /// A git command without paths is about the whole tree.
    pub folder: String,
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TreeOp {
    Stage {
        is_tracked_only: bool,
    },
    Unstage,
    /// `id` is the start of the new commit's, as git printed it.
    Commit {
        id: Option<String>,
        takes_all: bool,
    },
    /// To a revision, or to a new branch that starts at it.
    Switch {
        to: String,
        new_branch: Option<String>,
    },
    /// `git checkout` of a word that may be a revision or, as the first of the paths, a file.
    Checkout {
        first: String,
    },
    /// From a revision, or else from the index.
    Restore {
        from: Option<String>,
    },
    Reset {
        to: String,
        is_hard: bool,
    },
    Stash {
        takes_untracked: bool,
    },
    /// The newest stash is applied, dropped or both. Applying it may have failed halfway.
    Unstash {
        applies: bool,
        drops: bool,
        is_certain: bool,
    },
    /// A pull, a merge or the like, which takes the branch to a commit that the command does not name.
    Integrate,
    Remove,
    /// To the last of the paths.
    Move {
        is_into_folder: bool,
    },
    MakeFolder,
    MakeFile,
    MakeExecutable,
}

#[derive(Debug, Default)]
pub struct TreeChanges {
    pub changes: Vec<TreeChange>,
    /// Nothing else in the script may have written to a file.
    pub is_all: bool,
}

pub fn tree_changes(command: &str, result: &ToolResult) -> TreeChanges {
    if !has_finished(result) {
        return TreeChanges::default();
    }
    let script = Script::parse(command);
    let output = &result.output;
    let complains = |line: &str| {
        ["error: ", "fatal: ", "CONFLICT"]
            .iter()
            .any(|it| line.starts_with(it))
    };
    let is_calm = !output.lines().any(complains);
    let mut ids = output.lines().filter_map(|line| Some(new_commit(line)?.0));
    let (mut found, mut previous_ran) = (
        TreeChanges {
            is_all: true,
            ..TreeChanges::default()
        },
        true,
    );
    for (index, (command, outcome)) in script
        .commands
        .iter()
        .zip(script.outcomes(result))
        .enumerate()
    {
        let is_git = command.program() == "git";
        let mut change = read(command);
        // Git says aloud when it fails, so one that surely ran in a calm script did not.
        let ran = !command.nested
            && (command.before == Link::Then || (command.before == Link::And && previous_ran));
        let is_last = index + 1 == script.commands.len();
        let is_quiet = is_git
            && ran
            && is_calm
            && command.redirects.errors.is_none()
            && !(is_last && result.status.is_failure());
        let mut is_done = outcome == Outcome::Succeeded || is_quiet;
        match change.as_mut().map(|change| &mut change.op) {
            Some(TreeOp::Commit { id, .. }) => {
                *id = ids.next().map(str::to_owned);
                is_done |= id.is_some();
            }
            Some(TreeOp::Stash { .. }) if output.contains("No local changes to save") => {
                is_done = false
            }
            Some(TreeOp::Stash { .. }) => is_done |= output.contains("Saved working directory"),
            Some(TreeOp::Unstash { is_certain, .. }) => {
                *is_certain = is_done || output.contains("Dropped refs/stash@{0}");
                is_done = true;
            }
            Some(TreeOp::Switch { .. } | TreeOp::Checkout { .. }) => {
                is_done |= is_calm && output.contains("Switched to ")
            }
            _ => {}
        }
        if !command.nested {
            previous_ran = is_done;
        }
        let change = change.filter(|_| is_done);
        let is_followed = change
            .as_ref()
            .is_some_and(|change| change.op != TreeOp::Integrate);
        let is_shown = |write: &Write| matches!(write, Write::File(_));
        found.is_all &= is_followed || script.writes(index).iter().all(is_shown);
        found.changes.extend(change);
    }
    found
}

/// The arguments of one program.
struct Arguments<'a> {
    options: Vec<&'a str>,
    /// With the option before each.
    values: Vec<(&'a str, &'a Word)>,
    operands: Vec<&'a Word>,
    /// How many operands came before `--`.
    dashes: Option<usize>,
}

impl<'a> Arguments<'a> {
    fn of(words: &'a [Word], valued: &[&str]) -> Self {
        let (mut options, mut values, mut operands, mut dashes) =
            (Vec::new(), Vec::new(), Vec::new(), None);
        let mut words = words.iter();
        while let Some(word) = words.next() {
            match word.text.as_str() {
                _ if dashes.is_some() => operands.push(word),
                "--" => dashes = Some(operands.len()),
                option if valued.contains(&option) => {
                    options.push(option);
                    values.extend(words.next().map(|value| (option, value)));
                }
                option if option.starts_with('-') && option != "-" => options.push(option),
                _ => operands.push(word),
            }
        }
        Self {
            options,
            values,
            operands,
            dashes,
        }
    }

    fn has(&self, short: &[char], long: &[&str]) -> bool {
        self.options
            .iter()
            .any(|option| match option.strip_prefix("--") {
                Some(name) => long.contains(&name),
                None => option.contains(short),
            })
    }

    fn value(&self, options: &[&str]) -> Option<&'a str> {
        let apart = self
            .values
            .iter()
            .find(|(option, _)| options.contains(option));
        let mut joined = self
            .options
            .iter()
            .filter_map(|option| option.split_once('='));
        let joined = joined.find(|(option, _)| options.contains(option));
        (apart.map(|(_, value)| value.text.as_str())).or(joined.map(|(_, value)| value))
    }
}

/// `None` for a command that we do not follow, or whose words do not say what it is about.
fn read(command: &Command) -> Option<TreeChange> {
    let mut folder = command
        .folder
        .clone()
        .filter(|_| command.relay != Relay::Remote)?;
    let (mut program, mut words) = (command.program(), command.args());
    let is_git = program == "git";
    if is_git {
        loop {
            let (first, rest) = words.split_first()?;
            (program, words) = (&first.text, rest);
            match program {
                "-C" => folder = located(&folder, rest.first()?)?,
                "-c" => {}
                "--no-pager" => continue,
                _ => break,
            }
            words = rest.get(1..)?;
        }
    }
    let valued: &[&str] = match program {
        "commit" => &[
            "-m",
            "-am",
            "-F",
            "-C",
            "-c",
            "--message",
            "--author",
            "--fixup",
        ],
        "checkout" | "switch" => &["-b", "-B", "-c", "-C"],
        "restore" => &["-s", "--source"],
        "stash" => &["-m", "--message"],
        _ => &[],
    };
    let args = Arguments::of(words, valued);
    let (op, skipped) = if is_git {
        git_op(program, &args)?
    } else {
        plain_op(program, &args)?
    };
    let paths = args.operands.iter().skip(skipped);
    let paths = paths
        .map(|word| located(&folder, word))
        .collect::<Option<_>>()?;
    Some(TreeChange { op, folder, paths })
}

fn located(folder: &str, word: &Word) -> Option<String> {
    // Git expands patterns that the shell left alone.
    let path = word
        .literal()
        .filter(|path| !path.contains('*') && !path.starts_with(':'))?;
    Some(crate::model::path::resolve(
        Some(folder).filter(|it| !it.is_empty()),
        path,
    ))
}

/// With how many of the operands are no paths.
fn plain_op(program: &str, args: &Arguments<'_>) -> Option<(TreeOp, usize)> {
    let last = args.operands.last()?;
    Some(match program {
        "rm" if !args.has(&['i'], &[]) => (TreeOp::Remove, 0),
        "mv" if !args.has(&['n', 'i', 'u', 't', 'k'], &[]) => {
            let is_into_folder = args.operands.len() > 2 || last.text.ends_with("/.");
            (TreeOp::Move { is_into_folder }, 0)
        }
        "mkdir" => (TreeOp::MakeFolder, 0),
        "touch" if args.options.is_empty() => (TreeOp::MakeFile, 0),
        "chmod"
            if matches!(
                &*args.operands.first()?.text,
                "+x" | "u+x" | "a+x" | "755" | "0755"
            ) =>
        {
            (TreeOp::MakeExecutable, 1)
        }
        _ => return None,
    })
}

fn git_op(verb: &str, args: &Arguments<'_>) -> Option<(TreeOp, usize)> {
    if args.has(
        &[],
        &[
            "patch", "dry-run", "ours", "theirs", "merge", "orphan", "help",
        ],
    ) || args.options.contains(&"-p")
    {
        return None;
    }
    let all = args.operands.len();
    let first = match args.operands.first().filter(|_| args.dashes != Some(0)) {
        Some(word) => Some(word.literal()?.to_owned()),
        None => None,
    };
    let or_head = || first.clone().unwrap_or_else(|| "HEAD".to_owned());
    let new_branch = args.value(&["-b", "-B", "-c", "-C"]).map(str::to_owned);
    let unstash = |applies, drops| {
        let is_newest = args.operands.get(1).is_none_or(|it| it.text == "stash@{0}");
        is_newest.then_some((
            TreeOp::Unstash {
                applies,
                drops,
                is_certain: true,
            },
            all,
        ))
    };
    Some(match verb {
        "add" => (
            TreeOp::Stage {
                is_tracked_only: args.has(&['u'], &["update"]),
            },
            0,
        ),
        "commit" => (
            TreeOp::Commit {
                id: None,
                takes_all: args.has(&['a'], &["all"]),
            },
            0,
        ),
        "checkout" if args.dashes.is_some_and(|before| before < all) => {
            (TreeOp::Restore { from: first }, args.dashes?)
        }
        "checkout" if new_branch.is_none() => (TreeOp::Checkout { first: first? }, 0),
        "checkout" | "switch" => (
            TreeOp::Switch {
                to: or_head(),
                new_branch,
            },
            all,
        ),
        "restore" => {
            let from = args.value(&["-s", "--source"]).map(str::to_owned);
            match (
                args.has(&['S'], &["staged"]),
                args.has(&['W'], &["worktree"]),
            ) {
                (true, false) => (TreeOp::Unstage, 0),
                (true, true) => (
                    TreeOp::Restore {
                        from: from.or(Some("HEAD".to_owned())),
                    },
                    0,
                ),
                _ => (TreeOp::Restore { from }, 0),
            }
        }
        "reset"
            if args.has(&[], &["hard", "soft", "mixed"])
                || (all == 1 && or_head().starts_with("HEAD")) =>
        {
            (
                TreeOp::Reset {
                    to: or_head(),
                    is_hard: args.has(&[], &["hard"]),
                },
                all,
            )
        }
        "reset" => (
            TreeOp::Unstage,
            usize::from(first.as_deref() == Some("HEAD")),
        ),
        "stash" if args.has(&['k', 'S'], &["keep-index", "staged"]) => return None,
        "stash" => {
            let takes_untracked = args.has(&['u', 'a'], &["include-untracked", "all"]);
            match first.as_deref() {
                None => (TreeOp::Stash { takes_untracked }, 0),
                Some("push") => (TreeOp::Stash { takes_untracked }, 1),
                Some("save") => (TreeOp::Stash { takes_untracked }, all),
                Some("pop") => unstash(true, true)?,
                Some("apply") => unstash(true, false)?,
                Some("drop") => unstash(false, true)?,
                Some(_) => return None,
            }
        }
        "pull" | "merge" | "rebase" | "cherry-pick" | "revert" | "am" => (TreeOp::Integrate, all),
        "rm" if args.has(&[], &["cached"]) => return None,
        "rm" | "mv" => plain_op(verb, args)?,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ToolStatus;

    fn told(command: &str, output: &str) -> String {
        let status = ToolStatus::from_error_flag(output.starts_with("Exit"));
        let found = tree_changes(command, &ToolResult::new("1", output, status));
        let changes = found
            .changes
            .iter()
            .map(|it| format!("{:?} {}", it.op, it.paths.join(" ")));
        let words = Vec::from_iter(changes.map(|text| text.trim().to_owned()));
        words.join("; ") + if found.is_all { "" } else { " and more" }
    }

    #[test]
    fn commands_are_followed_only_where_their_effect_is_certain() {
        for (command, output, expected) in [
            (
                "cd src && git checkout -- a.py",
                "",
                "Restore { from: None } src/a.py",
            ),
            (
                "git -C src restore --source=v1 .",
                "",
                r#"Restore { from: Some("v1") } src"#,
            ),
            ("git restore --staged a.py", "", "Unstage a.py"),
            ("git checkout -- '*.py'", "", " and more"),
            (
                "git checkout -- a.py",
                "Exit code 1\nerror: pathspec 'a.py' did not match",
                " and more",
            ),
            ("make || git reset --hard", "", " and more"),
            ("git stash -u", "No local changes to save", " and more"),
            (
                "git mv old new",
                "",
                "Move { is_into_folder: false } old new",
            ),
            (
                "git commit -am \"$(cat <<'E'\nFix\nE\n)\" && git push",
                "Exit code 1\n[main 1a2b3c4] Fix\nfatal: no remote",
                r#"Commit { id: Some("1a2b3c4"), takes_all: true }"#,
            ),
            (
                "git stash; make; git stash pop",
                "Exit code 1\nSaved working directory\nCONFLICT (content)",
                "Stash { takes_untracked: false }; Unstash { applies: true, drops: true, is_certain: false } and more",
            ),
        ] {
            assert_eq!(told(command, output), expected, "{command}");
        }
    }
}
