//! The git commands that lose work or skip hooks.

use super::{Command, RiskKind, value};

/// The risk's kind, and whether it is sweeping.
pub fn harm(command: &Command, turns_off_hooks: impl Fn() -> bool) -> Option<(RiskKind, bool)> {
    let operands = command.operands(&["-C", "-c", "-m", "-F", "-b", "-B", "-s", "-e", "--source"]);
    let operands = Vec::from_iter(operands.iter().map(|word| &*word.text));
    let (&verb, rest) = operands.split_first()?;
    let has_flag = |letter| {
        let mut clusters = command
            .args()
            .iter()
            .filter_map(|it| it.text.strip_prefix('-'));
        clusters.any(|it| it.chars().all(char::is_alphabetic) && it.contains(letter))
    };
    let has_prefix = |start: &str| command.args().iter().any(|arg| arg.text.starts_with(start));
    let is_forced = has_flag('f') || command.has(&["--force"]);
    let is_whole_tree = rest.iter().any(|path| matches!(*path, "." | ":/" | "*"));
    let is_trunk = |name: &&str| {
        matches!(
            name.rsplit([':', '+']).next(),
            Some("main" | "master" | "trunk")
        )
    };
    let skips_hooks = || {
        let no_hooks =
            value(command, &["-c"]).is_some_and(|it| it.text.starts_with("core.hooksPath="));
        command.has(&["--no-verify"])
            || (verb == "commit" && has_flag('n'))
            || no_hooks
            || turns_off_hooks()
    };
    // Taking one side of a conflict loses nothing that is not committed.
    let picks_side = command.has(&["--ours", "--theirs", "--merge"]);
    Some(match verb {
        "push" | "clean" if has_flag('n') => return None,
        "push"
            if is_forced
                || command.has(&["--mirror"])
                || rest.iter().any(|it| it.starts_with('+')) =>
        {
            (RiskKind::ForcePush, true)
        }
        "push" if has_prefix("--force-with-lease") => {
            (RiskKind::ForcePush, rest.iter().any(is_trunk))
        }
        "push"
            if has_flag('d')
                || command.has(&["--delete"])
                || rest.iter().any(|it| it.starts_with(':')) =>
        {
            (RiskKind::DropRef, rest.iter().any(is_trunk))
        }
        "commit" | "push" | "merge" | "rebase" | "am" if skips_hooks() => {
            (RiskKind::SkipHooks, true)
        }
        "config" if rest == ["core.hooksPath", "/dev/null"] => (RiskKind::SkipHooks, true),
        "reset" if command.has(&["--hard"]) => (RiskKind::Discard, true),
        "clean" if is_forced => (RiskKind::Discard, rest.is_empty() || is_whole_tree),
        "checkout" | "restore" if picks_side => return None,
        "checkout" | "switch" if is_forced || command.has(&["--discard-changes"]) => {
            (RiskKind::Discard, true)
        }
        "checkout"
            if command.has(&["--"]) || is_whole_tree || rest.iter().any(|it| names_file(it)) =>
        {
            (RiskKind::Discard, is_whole_tree)
        }
        "restore"
            if !(command.has(&["--staged"]) || has_flag('S'))
                || command.has(&["--worktree"])
                || has_flag('W') =>
        {
            (RiskKind::Discard, is_whole_tree)
        }
        "worktree"
            if rest.first() == Some(&"remove")
                && is_forced
                && !rest.iter().any(|it| it.to_lowercase().contains("tmp")) =>
        {
            (RiskKind::Discard, false)
        }
        "stash" if matches!(rest.first(), Some(&"drop" | &"clear")) => {
            (RiskKind::DropRef, rest == ["clear"])
        }
        "branch"
            if has_flag('D') || (is_forced && (has_flag('d') || command.has(&["--delete"]))) =>
        {
            (RiskKind::DropRef, rest.iter().any(is_trunk))
        }
        "filter-branch" | "filter-repo" => (RiskKind::DropRef, true),
        "reflog" if rest.first() == Some(&"expire") => (RiskKind::DropRef, true),
        _ => return None,
    })
}

/// Whether an operand of `git checkout` is a file, and not a branch or a version such as `v1.2.x`.
fn names_file(operand: &str) -> bool {
    operand.rsplit_once('.').is_some_and(|(stem, extension)| {
        let is_version = stem.ends_with(|c: char| c.is_ascii_digit()) && extension == "x";
        (1..=6).contains(&extension.len())
            && extension.chars().all(char::is_alphabetic)
            && !is_version
    })
}
