//! What a shell command does, judged from its text and its result.

mod checks;
mod effects;
mod inline;
mod jobs;
mod programs;
mod published;
mod reads;
mod risk;
mod script;
mod syntax;
mod tree;
mod windows;
mod wrappers;
mod writes;

pub use self::checks::{Check, CheckKind, CheckStatus, End, OwnCommands, Progress, checks};
pub use self::effects::{MayWrite, Sort, shows_rewrite};
pub use self::jobs::{Job, Poll};
use self::programs::Role;
pub use self::published::{Published, published, pull_request_url};
pub use self::risk::{Risk, RiskKind, Risks};
use self::script::{Command, Relay};
use self::syntax::Link;
pub use self::tree::{TreeChange, TreeChanges, TreeOp, tree_changes};
use self::writes::Write;
use crate::model::{FileChange, FileOp, ToolKind, ToolResult, ToolStatus};

#[derive(Clone, Debug, PartialEq)]
pub struct Class {
    pub kind: ToolKind,
    pub may_write: MayWrite,
    /// The checks that it names, none of them with an outcome.
    pub checks: Vec<Check>,
}

/// `cwd` is where it starts.
pub fn classify(command: &str, cwd: Option<&str>) -> Class {
    let script = Script::parse(command);
    let mut edits = false;
    let mut anywhere = false;
    let (mut paths, mut sorts) = (Vec::new(), Vec::new());
    for (index, role) in script.roles.iter().enumerate() {
        for write in script.writes(index) {
            // Keeping a program's log is not editing.
            edits |= !matches!(role, Role::Unknown | Role::Test) && !script.tees_log(index);
            match write {
                Write::File(_) => {}
                Write::Below(path) => paths.push(path),
                Write::Sort(sort) => sorts.extend((!sorts.contains(&sort)).then_some(sort)),
                Write::Anywhere => anywhere = true,
            }
        }
    }
    let runs = |role| script.roles.contains(&role);
    let starts_pipeline = |role| {
        let mut all = script.commands.iter().zip(&script.roles);
        all.any(|(command, its)| *its == role && command.before != Link::Pipe)
    };
    let kind = if runs(Role::Test) {
        ToolKind::Test
    } else if edits {
        ToolKind::Edit
    } else if runs(Role::Unknown) || runs(Role::Manage) {
        ToolKind::Execute
    } else if runs(Role::Fetch) {
        ToolKind::Fetch
    } else if starts_pipeline(Role::Read) {
        ToolKind::Read
    } else if runs(Role::Search) {
        ToolKind::Search
    } else {
        ToolKind::Execute
    };
    let may_write = if anywhere || sorts.contains(&Sort::AnySource) {
        MayWrite::Anything
    } else if !sorts.is_empty() {
        MayWrite::Sorts(paths, sorts)
    } else if paths.is_empty() {
        MayWrite::Nothing
    } else {
        MayWrite::Paths(paths)
    };
    let checks = script.checks(cwd, &OwnCommands::default()).into_iter();
    Class {
        kind,
        may_write,
        checks: checks.map(|(_, check)| check).collect(),
    }
}

/// What a finished command showed of files or did to them, with paths relative to where it started.
/// A named file that it may or may not have changed becomes unknown.
pub fn file_changes(command: &str, result: &ToolResult) -> Vec<FileChange> {
    if result.status == ToolStatus::Denied {
        return Vec::new();
    }
    let script = Script::parse(command);
    let outcomes = script.outcomes(result);
    let mut changes: Vec<FileChange> = Vec::new();
    for (index, (command, outcome)) in script.commands.iter().zip(outcomes).enumerate() {
        if outcome == Outcome::Succeeded && script.roles.get(index) == Some(&Role::Read) {
            let printed = result.printed.as_deref();
            let mut shown =
                printed.and_then(|text| reads::shown(script.sole_printer(index)?, text));
            let files = reads::files_shown(command);
            for path in files
                .iter()
                .filter_map(|file| command.locate(file.literal()?))
            {
                let op = shown.take().unwrap_or(FileOp::ReadLines {
                    first_line: 1,
                    text: String::new(),
                });
                changes.push(FileChange::new(path, op));
            }
        }
        for write in script.writes(index) {
            let mut change = match write {
                Write::File(change) => change,
                other => {
                    // What the script showed or wrote before a formatter ran is stale.
                    for stale in changes
                        .iter_mut()
                        .filter(|it| it.op != FileOp::Delete && other.rewrites(&it.path))
                    {
                        let reason = format!("`{}` may have changed it", command.program());
                        stale.op = FileOp::Unknown { reason };
                    }
                    continue;
                }
            };
            if outcome != Outcome::Succeeded {
                let reason = "a shell command may have changed it".to_owned();
                change.op = FileOp::Unknown { reason };
            }
            changes.push(change);
        }
    }
    changes
}

fn has_finished(result: &ToolResult) -> bool {
    !matches!(result.status, ToolStatus::Denied | ToolStatus::Interrupted)
        && !result.output.starts_with("Command running in background")
}

/// Whether a list of words, with spaces between them, has this one.
fn has_word(list: &str, word: &str) -> bool {
    // Most words are absent, which a search tells many times sooner than splitting does.
    list.contains(word) && list.split(' ').any(|it| it == word)
}

fn exited_well(exit_code: Option<i64>, status: ToolStatus) -> Option<bool> {
    match (exit_code, status) {
        (Some(code), _) => Some(code == 0),
        (None, ToolStatus::Ok) => Some(true),
        (None, ToolStatus::Failed) => Some(false),
        (None, _) => None,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Succeeded,
    Uncertain,
}

struct Script {
    commands: Vec<Command>,
    roles: Vec<Role>,
    /// Where the last run of pipelines starts that only `&&` joins.
    last_chain: usize,
    pipefail: bool,
}

impl Script {
    fn parse(text: &str) -> Self {
        let commands = script::commands(text);
        let breaks_chain = |c: &Command| !c.nested && !matches!(c.after, Link::And | Link::Pipe);
        let earlier = commands.split_last().map_or(&[][..], |(_, rest)| rest);
        Self {
            roles: commands.iter().map(programs::role).collect(),
            last_chain: earlier
                .iter()
                .rposition(breaks_chain)
                .map_or(0, |at| at + 1),
            pipefail: (commands.iter()).any(|c| c.program() == "set" && c.has(&["pipefail"])),
            commands,
        }
    }

    fn writes(&self, index: usize) -> Vec<Write> {
        let (Some(command), Some(role)) = (self.commands.get(index), self.roles.get(index)) else {
            return Vec::new();
        };
        let previous = index.checked_sub(1).and_then(|at| self.commands.get(at));
        writes::writes(command, *role, previous.filter(|c| c.after == Link::Pipe))
    }

    fn tees_log(&self, index: usize) -> bool {
        let source = self.roles.get(self.pipeline(index).start);
        source == Some(&Role::Unknown)
            && self.commands.get(index).map(Command::program) == Some("tee")
    }

    /// The commands that pipes join to this one.
    fn pipeline(&self, index: usize) -> std::ops::Range<usize> {
        let (earlier, later) = self.commands.split_at(index.min(self.commands.len()));
        let pipes = |command: &&Command| command.after == Link::Pipe;
        let start = index - earlier.iter().rev().take_while(pipes).count();
        start..(index + later.iter().take_while(pipes).count() + 1).min(self.commands.len())
    }

    /// Whether the script can exit with 0 only if this command does.
    fn success_shows_in_exit(&self, index: usize) -> bool {
        let chain_start = self.commands.get(self.last_chain);
        let in_background = self.commands.last().map(|c| c.after) == Some(Link::Background);
        let may_be_skipped = chain_start.is_some_and(|first| first.before == Link::Or);
        self.commands.get(index).is_some_and(|command| {
            index >= self.last_chain
                && !command.nested
                && !in_background
                && !may_be_skipped
                && (command.after != Link::Pipe || self.pipefail)
        })
    }

    /// The pipeline that starts here, if nothing else in the script prints.
    fn sole_printer(&self, index: usize) -> Option<&[Command]> {
        let own = self.pipeline(index);
        let mut roles = self.roles.iter().enumerate();
        let alone = roles.all(|(at, role)| own.contains(&at) || *role == Role::Silent);
        self.commands
            .get(own.clone())
            .filter(|_| alone && own.start == index)
    }

    /// Where the exit code does not say, a simple tool that certainly ran and did not complain succeeded.
    fn outcomes(&self, result: &ToolResult) -> Vec<Outcome> {
        let finished = has_finished(result);
        let exited_well = exited_well(result.exit_code, result.status) == Some(true);
        let mut previous_succeeded = true;
        let mut may_have_stopped = !finished;
        let mut stops_on_error = false;
        let mut outcomes = Vec::with_capacity(self.commands.len());
        for (index, (command, role)) in self.commands.iter().zip(&self.roles).enumerate() {
            let ran = !command.nested
                && !may_have_stopped
                && match command.before {
                    Link::And | Link::Pipe => previous_succeeded,
                    Link::Then | Link::Background => true,
                    Link::Or => false,
                };
            let is_last = index + 1 == self.commands.len();
            let succeeded = (finished && exited_well && self.success_shows_in_exit(index))
                || (ran
                    && !(is_last && result.status.is_failure())
                    && fails_aloud(command, *role)
                    && !complains(&result.output, command));
            if !command.nested {
                previous_succeeded = succeeded;
            }
            stops_on_error |= command.program() == "set" && command.has_short(&['e']);
            // After a `cd` that failed, paths no longer mean what they seem to.
            may_have_stopped |= command.program() == "exit"
                || (!succeeded && (stops_on_error || command.program() == "cd"));
            outcomes.push(if succeeded {
                Outcome::Succeeded
            } else {
                Outcome::Uncertain
            });
        }
        outcomes
    }
}

fn fails_aloud(command: &Command, role: Role) -> bool {
    let is_condition = matches!(
        command.program(),
        "[" | "[[" | "test" | "false" | "diff" | "cmp"
    );
    command.redirects.errors.is_none()
        && command.after != Link::Background
        && !is_condition
        && !matches!(
            role,
            Role::Unknown | Role::Test | Role::Search | Role::Fetch
        )
}

/// Whether the output holds an error message of this program or of the shell.
fn complains(output: &str, command: &Command) -> bool {
    let speakers = [command.program(), "bash", "sh", "zsh", "(eval)", "fatal"];
    output.lines().any(|line| {
        let speaker = line.split_once(':').map_or("", |(speaker, _)| speaker);
        let speaker = speaker.rsplit('/').next().unwrap_or(speaker);
        (!speaker.is_empty() && speakers.contains(&speaker))
            || (command.relay == Relay::Altered && windows::is_cmdlet(speaker.trim_end()))
            || line.starts_with("apply_patch verification failed")
            || line.starts_with("Failed to ")
    })
}

#[cfg(test)]
mod tests;
