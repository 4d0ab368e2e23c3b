//! Each time that something went wrong in a run, even if the agent got past it.

use rusqlite::ToSql;
use serde::Serialize;

use crate::model::{Key, Scope, Seq, ToolStatus};
use crate::records::cues::{Cue, Refusal};
use crate::run::{Run, Step, StepKind, Thread, Tool};
use crate::shell::CheckStatus;
use crate::store::rows::{ByName, Columns, IndexRow};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SetbackKind {
    Error,
    Denial,
    /// A failing test.
    Test,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Setback {
    pub kind: SetbackKind,
    /// The error's message, what was denied, or the test's name.
    pub what: String,
    /// The call's command or path, or the reason that the user gave for a denial.
    pub detail: Option<String>,
    /// Its call's, and so the same in every run that holds a copy of that.
    pub key: Option<Key>,
    pub scope: Scope,
    pub seq: Seq,
}

impl Setback {
    /// In order of time.
    pub(super) fn of(run: &Run) -> Vec<Self> {
        let steps = run.steps().into_iter();
        steps
            .flat_map(|(thread, step)| Self::at(thread, step))
            .collect()
    }

    fn at(thread: &Thread, step: &Step) -> Vec<Self> {
        let setback = |kind, what, detail: Option<&String>| Self {
            kind,
            what,
            detail: detail.filter(|it| !it.is_empty()).cloned(),
            key: step.tool().and_then(|tool| tool.key),
            scope: thread.scope.clone(),
            seq: step.seq,
        };
        let tool = match &step.kind {
            StepKind::Tool(tool) => tool,
            StepKind::ApiError(error) => {
                let what = format!("model request: {}", error.message);
                return vec![setback(SetbackKind::Error, what, None)];
            }
            _ => return Vec::new(),
        };
        let outcome = tool.outcome.as_ref();
        let (cue, subject) = (
            outcome.and_then(|it| thread.cue_at(it.spot)),
            Some(&tool.subject),
        );
        if step.is_denied() {
            let detail = match cue {
                Some(Cue::Refusal(Refusal::ByUser {
                    reason: Some(reason),
                })) => Some(reason),
                _ => subject,
            };
            let denial = setback(SetbackKind::Denial, action(tool), detail);
            return Vec::from_iter((!tool.only_asks()).then_some(denial));
        }
        let mut failed = tool
            .checks
            .iter()
            .filter(|it| it.status == CheckStatus::Failed);
        let tests = failed.clone().flat_map(|check| &check.failures);
        let tests =
            Vec::from_iter(tests.map(|name| setback(SetbackKind::Test, name.clone(), subject)));
        if !tests.is_empty() {
            return tests;
        }
        let what = match cue {
            Some(Cue::Failure(cause)) if tool.is_shell => Some(cause.clone()),
            Some(Cue::Failure(cause)) => Some(format!("{}: {cause}", tool.name)),
            _ => failed
                .next()
                .map(|check| format!("{} fails", program(&check.command))),
        };
        let is_over = outcome.is_some_and(|it| it.status != ToolStatus::Interrupted);
        Vec::from_iter(
            what.filter(|_| is_over)
                .map(|what| setback(SetbackKind::Error, what, subject)),
        )
    }
}

/// What a call does, as a rule that allows or forbids it would say.
fn action(tool: &Tool) -> String {
    if tool.is_shell {
        program(&tool.subject)
    } else {
        tool.name.clone()
    }
}

/// A command line's first program that does more than prepare, with its subcommand: `git push`, `npm run lint`.
fn program(command: &str) -> String {
    const PREPARES: [&str; 5] = ["cd", "export", "source", "set", "echo"];
    const LEADS_ON: [&str; 12] = [
        "git", "gh", "pr", "issue", "npm", "pnpm", "yarn", "bun", "npx", "run", "exec", "compose",
    ];
    const TAKES_A_VERB: [&str; 10] = [
        "go", "cargo", "docker", "kubectl", "mise", "make", "just", "uv", "pip", "dotnet",
    ];
    let simple = command.split(['&', ';', '|']).map(|part| {
        Vec::from_iter(
            part.split_whitespace()
                .skip_while(|word| word.contains('=')),
        )
    });
    let mut simple = simple.filter(|words| words.first().is_some_and(|it| !PREPARES.contains(it)));
    let Some(words) = simple.next() else {
        return command.to_owned();
    };
    let goes_on = |[word, next]: &&[&str; 2]| {
        (LEADS_ON.contains(word) || TAKES_A_VERB.contains(word))
            && next.starts_with(char::is_alphabetic)
            && !next.contains(['/', '.'])
    };
    let length = 1 + words.array_windows().take_while(goes_on).count();
    words[..length].join(" ")
}

impl IndexRow for Setback {
    const TABLE: &str = "setback";

    fn read(columns: &mut Columns<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            kind: columns.take::<ByName<_>>()?.0,
            what: columns.take()?,
            detail: columns.take()?,
            key: columns.take()?,
            scope: columns.take()?,
            seq: columns.take()?,
        })
    }

    fn write<T>(&self, put: impl FnOnce(&[&dyn ToSql]) -> T) -> T {
        put(&[
            &ByName(self.kind),
            &self.what,
            &self.detail,
            &self.key,
            &self.scope,
            &self.seq,
        ])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_known_by_its_program_and_verb() {
        for (command, known_as) in [
            (
                "cd web && CI=1 npm run lint -- --fix | tail",
                "npm run lint",
            ),
            ("git push -f origin main", "git push"),
            ("gh pr merge 4", "gh pr merge"),
            ("rm build", "rm"),
            ("cd ..", "cd .."),
        ] {
            assert_eq!(program(command), known_as);
        }
    }
}
