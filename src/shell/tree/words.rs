//! What one program's words ask to have done to the work tree.

use super::{TreeChange, TreeOp};
use crate::model::path;
use crate::shell::script::{Command, Relay};
use crate::shell::syntax::Word;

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
pub(super) fn read(command: &Command) -> Option<TreeChange> {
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
    Some(path::resolve(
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
