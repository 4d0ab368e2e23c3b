//! What a command certainly did to a work tree as a whole: to its folders, and through git.

mod words;

use super::published::new_commit;
use super::syntax::Link;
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
        let mut change = words::read(command);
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
