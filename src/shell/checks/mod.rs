//! The runs of tests, builds and lints in a command, and how they came out.

mod arguments;
mod case;
mod judge;
mod report;
mod runners;
mod signs;
mod tally;
mod view;

use serde::{Deserialize, Serialize};

pub use self::report::condensed;
pub(super) use self::runners::{family, is_program, names_task};
use super::programs::Role;
use super::script::{self, Command};
use super::{Script, jobs};
use crate::model::{Evidence, ToolResult, ToolStatus, path};
use crate::text::{one_line, shell_quote};

const COMMAND_CHARS: usize = 160;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum CheckKind {
    Test,
    /// Also a type check.
    Build,
    Lint,
}

impl CheckKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Test => "test",
            Self::Build => "build",
            Self::Lint => "lint",
        }
    }
}

/// Of several checks, the greatest status speaks for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum CheckStatus {
    /// It ran no test.
    Empty,
    Passed,
    Unknown,
    Failed,
}

impl CheckStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Empty => "empty",
            Self::Passed => "passed",
            Self::Unknown => "unknown",
            Self::Failed => "failed",
        }
    }
}

/// One run of tests, a build or a lint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub kind: CheckKind,
    /// The program and its arguments, without wrappers and pipes; on one line, cut if long.
    pub command: String,
    pub status: CheckStatus,
    pub evidence: Evidence,
    /// Counts of tests, where the output gives them.
    pub passed: Option<u32>,
    pub failed: Option<u32>,
    pub skipped: Option<u32>,
    /// The names of the first tests that failed.
    pub failures: Vec<String>,
    /// It was given files, packages or names to keep to.
    pub partial: bool,
    reach: Reach,
}

/// How much of a project a check takes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Reach {
    folder: String,
    suite: Suite,
    /// Files, folders and packages; none for all.
    paths: Vec<String>,
    /// Patterns for the names of tests.
    filters: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Suite {
    Program(String),
    /// What sets the task apart from the usual one of its kind, as `integration` does. It may run any program.
    Task(String),
}

impl Check {
    fn new(kind: CheckKind, command: &Command, cwd: Option<&str>, mut reach: Reach) -> Self {
        let folder = path::resolve(cwd, command.folder.as_deref().unwrap_or_default());
        reach.folder = path::resolve(Some(&*folder).filter(|it| !it.is_empty()), &reach.folder);
        let words = command.words.iter().filter(|word| !word.text.is_empty());
        let words = words.map(|word| word.literal().map_or((&word.text).into(), shell_quote));
        Self {
            kind,
            command: one_line(&Vec::from_iter(words).join(" "), COMMAND_CHARS),
            status: CheckStatus::Unknown,
            evidence: Evidence::Inferred,
            passed: None,
            failed: None,
            skipped: None,
            failures: Vec::new(),
            partial: !(reach.paths.is_empty() && reach.filters.is_empty()),
            reach,
        }
    }

    /// Whether it ran all that the other did: `cargo test` covers `cargo test cart`, but not the other way round.
    pub fn covers(&self, other: &Self) -> bool {
        let (own, its) = (&self.reach, &other.reach);
        let is_same_suite = match (&own.suite, &its.suite) {
            (Suite::Program(a), Suite::Program(b)) | (Suite::Task(a), Suite::Task(b)) => a == b,
            _ => true,
        };
        let takes = |own: &[String], its: &[String]| {
            let is_taken = |part: &String| own.iter().any(|whole| part.starts_with(whole));
            own.is_empty() || (!its.is_empty() && its.iter().all(is_taken))
        };
        self.kind == other.kind
            && is_same_suite
            && (own.folder.is_empty() || path::below(&own.folder, &its.folder).is_some())
            && takes(&own.paths, &its.paths)
            && takes(&own.filters, &its.filters)
    }

    /// As in `173 passed, 1 skipped`; `None` if its output gave no count.
    pub fn counts(&self) -> Option<String> {
        let all = [
            (self.failed, "failed"),
            (self.passed, "passed"),
            (self.skipped, "skipped"),
        ];
        let told = all.map(|(count, word)| Some(format!("{} {word}", count.filter(|it| *it > 0)?)));
        told.into_iter()
            .flatten()
            .reduce(|a, b| format!("{a}, {b}"))
    }

    /// Whether it kept to some test files or names, and not merely to a package or a folder.
    pub fn is_handpicked(&self) -> bool {
        let is_file = |it: &String| it.contains("::") || path::is_source(it);
        !self.reach.filters.is_empty() || self.reach.paths.iter().any(is_file)
    }

    /// Makes one check of two whose output cannot be told apart.
    fn absorb(&mut self, other: Self) {
        if self.command != other.command {
            self.command = one_line(
                &format!("{}; {}", self.command, other.command),
                COMMAND_CHARS,
            );
        }
        let (own, its) = (&mut self.reach, other.reach);
        for (own, its) in [(&mut own.paths, its.paths), (&mut own.filters, its.filters)] {
            if own.is_empty() || its.is_empty() {
                own.clear();
            } else {
                own.extend(its);
            }
        }
        if own.suite != its.suite {
            own.suite = Suite::Task(String::new());
        }
        self.partial &= other.partial;
    }
}

/// A project's own commands, as the `commands` table of a config file names them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OwnCommands {
    pub test: Vec<String>,
    pub build: Vec<String>,
    pub lint: Vec<String>,
}

impl OwnCommands {
    fn all(&self) -> impl Iterator<Item = (CheckKind, Command)> {
        let lists = [
            (CheckKind::Test, &self.test),
            (CheckKind::Build, &self.build),
            (CheckKind::Lint, &self.lint),
        ];
        lists.into_iter().flat_map(|(kind, lines)| {
            lines
                .iter()
                .filter_map(move |line| Some((kind, script::commands(line).pop()?)))
        })
    }

    /// False if a command line surely runs none of them.
    pub fn may_be_in(&self, line: &str) -> bool {
        self.all()
            .any(|(_, own)| line.contains(own.program()) || line.contains('…'))
    }

    pub fn and(mut self, other: Self) -> Self {
        self.test.extend(other.test);
        self.build.extend(other.build);
        self.lint.extend(other.lint);
        self
    }

    /// Whether a script runs one of them.
    pub fn are_in(&self, script: &str) -> bool {
        script::commands(script)
            .iter()
            .any(|it| !self.checks(it).is_empty())
    }

    /// The checks of a command that starts with the words of one of them.
    fn checks(&self, command: &Command) -> Vec<(CheckKind, Reach)> {
        let check = |(kind, own): (CheckKind, Command)| {
            let rest = command
                .args()
                .strip_prefix(own.args())
                .filter(|_| own.program() == command.program())?;
            let name = Vec::from_iter(own.words.iter().map(|word| word.text.as_str())).concat();
            Some((kind, arguments::reach_of(Suite::Task(name), rest)))
        };
        self.all().filter_map(check).collect()
    }
}

/// What is known of a command that has been started.
#[derive(Clone, Copy, Default)]
pub struct Progress<'a> {
    pub output: &'a str,
    /// The output goes on to the command's end.
    pub is_whole: bool,
    /// `None` while it runs.
    pub end: Option<End>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct End {
    pub status: ToolStatus,
    pub exit_code: Option<i64>,
    pub evidence: Evidence,
}

impl<'a> Progress<'a> {
    pub fn of(result: &'a ToolResult) -> Self {
        let is_running = result.exit_code.is_none() && jobs::goes_on(&result.output);
        let end = End {
            status: result.status,
            exit_code: result.exit_code,
            evidence: if result.status_inferred {
                Evidence::Inferred
            } else {
                Evidence::Exact
            },
        };
        Self {
            output: &result.output,
            is_whole: !is_running && !result.output.starts_with("<persisted-output>"),
            end: (!is_running).then_some(end),
        }
    }
}

pub(super) fn kinds(command: &Command) -> Vec<CheckKind> {
    runners::checks(command)
        .into_iter()
        .map(|(kind, _)| kind)
        .collect()
}

pub(super) fn runs_tests(command: &Command) -> bool {
    kinds(command).contains(&CheckKind::Test)
}

impl Script {
    /// The checks that its text names, each with the place of its command.
    pub(super) fn checks(&self, cwd: Option<&str>, own: &OwnCommands) -> Vec<(usize, Check)> {
        let mut checks = Vec::new();
        for (at, (command, role)) in self.commands.iter().zip(&self.roles).enumerate() {
            let mut found = own.checks(command);
            if found.is_empty() && matches!(role, Role::Test | Role::Unknown) {
                found = runners::checks(command);
            }
            checks.extend(
                found
                    .into_iter()
                    .map(|(kind, reach)| (at, Check::new(kind, command, cwd, reach))),
            );
        }
        checks
    }
}

/// The checks that a command ran, as far as it has got. `cwd` is where it started.
pub fn checks(
    command: &str,
    cwd: Option<&str>,
    progress: Progress<'_>,
    own: &OwnCommands,
) -> Vec<Check> {
    if progress
        .end
        .is_some_and(|end| end.status == ToolStatus::Denied)
    {
        return Vec::new();
    }
    let script = Script::parse(command);
    judge::judge(&script, script.checks(cwd, own), cwd, progress)
}

#[cfg(test)]
mod tests;
