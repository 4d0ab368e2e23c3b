//! A run's tests, builds and lints.

use anyhow::Result;
use serde::Serialize;

use super::{Position, Run, Step, StepKind, Thread, Tool};
use crate::model::{Action, Evidence, Seq, path};
use crate::shell::{self, Check, CheckKind, CheckStatus, Progress};

/// A check, and the call that ran it.
#[derive(Clone, Copy)]
pub struct CheckRun<'a> {
    pub thread: &'a Thread,
    /// Of the step.
    pub index: usize,
    pub step: &'a Step,
    pub tool: &'a Tool,
    pub check: &'a Check,
    /// Of the last record that told of it.
    pub seq: Seq,
}

/// A row of the `checks` entity.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CheckRow {
    pub call_seq: Seq,
    pub seq: Seq,
    pub kind: CheckKind,
    pub command: String,
    pub status: CheckStatus,
    pub passed: Option<u32>,
    pub failed: Option<u32>,
    pub skipped: Option<u32>,
    pub failures: Vec<String>,
    pub partial: bool,
    pub evidence: Option<Evidence>,
}

/// A row of the `tests` entity: a call that ran tests.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TestRow {
    seq: Seq,
    command: String,
    status: CheckStatus,
    duration_ms: Option<u64>,
    evidence: Option<Evidence>,
}

impl<'a> CheckRun<'a> {
    pub fn position(&self) -> Position {
        self.thread.position(self.seq)
    }

    pub fn row(&self) -> CheckRow {
        let check = self.check;
        CheckRow {
            call_seq: self.step.seq,
            seq: self.seq,
            kind: check.kind,
            command: check.command.clone(),
            status: check.status,
            passed: check.passed,
            failed: check.failed,
            skipped: check.skipped,
            failures: check.failures.clone(),
            partial: check.partial,
            evidence: self.step.outcome().map(|_| check.evidence),
        }
    }
}

impl Run {
    /// Those of all threads, in the order in which they ended.
    pub fn checks(&self) -> Vec<CheckRun<'_>> {
        let mut checks = Vec::from_iter(self.threads().iter().flat_map(Thread::checks));
        checks.sort_by_cached_key(|it| (it.position(), it.index));
        checks
    }

    /// Judges anew the calls that ran a command which the project names as a check. Only those are decoded.
    pub(super) fn with_own_checks(mut self) -> Result<Self> {
        let Some(own) = self.archive.own_commands.get() else {
            return Ok(self);
        };
        let mut judged = Vec::new();
        for thread in self.threads() {
            for (index, step, tool) in thread
                .tools()
                .filter(|(.., it)| it.is_shell && own.may_be_in(&it.subject))
            {
                let action = self.tool_call(thread, step)?.map(|call| call.action);
                let Some(Action::Shell { command, cwd }) = action else {
                    continue;
                };
                if !own.are_in(&command) {
                    continue;
                }
                let result = self.tool_result(thread, step)?;
                let mut progress = result.as_ref().map(Progress::of).unwrap_or_default();
                progress.end = tool.late_end.or(progress.end);
                let cwd = path::resolve(self.root(), cwd.as_deref().unwrap_or_default());
                judged.push((
                    thread.index,
                    index,
                    shell::checks(&command, Some(&cwd), progress, own),
                ));
            }
        }
        for (thread, index, checks) in judged {
            let step = self
                .threads
                .get_mut(thread)
                .and_then(|it| it.steps.get_mut(index));
            if let Some(StepKind::Tool(tool)) = step.map(|step| &mut step.kind) {
                tool.checks = checks;
            }
        }
        Ok(self)
    }

    pub fn test_rows(&self, thread: &Thread) -> Result<Vec<TestRow>> {
        let mut rows = Vec::new();
        for (_, step, tool) in thread.tools() {
            let Some(test) = step.worst_test() else {
                continue;
            };
            let command = match self.tool_call(thread, step)?.map(|call| call.action) {
                Some(Action::Shell { command, .. }) => command,
                _ => tool.subject.clone(),
            };
            rows.push(TestRow {
                seq: step.settled_seq(),
                command,
                status: test.status,
                duration_ms: step.duration_ms().filter(|_| tool.late_seqs.is_empty()),
                evidence: step.outcome().map(|_| test.evidence),
            });
        }
        Ok(rows)
    }
}

impl Thread {
    /// In the order of their calls.
    pub fn checks(&self) -> impl Iterator<Item = CheckRun<'_>> {
        self.tools().flat_map(move |(index, step, tool)| {
            step.checks().iter().map(move |check| CheckRun {
                thread: self,
                index,
                step,
                tool,
                check,
                seq: step.settled_seq(),
            })
        })
    }
}

impl Step {
    pub fn checks(&self) -> &[Check] {
        self.tool().map_or(&[], |tool| &tool.checks)
    }

    /// The check that speaks for all of its checks.
    pub fn worst_check(&self) -> Option<&Check> {
        let is_empty = |check: &Check| check.status == CheckStatus::Empty;
        // A build that passed does not make up for tests that never ran.
        let rank = |check: &&Check| {
            (
                check.status.max(CheckStatus::Passed),
                is_empty(check) && self.test_status() == Some(CheckStatus::Empty),
            )
        };
        self.checks().iter().max_by_key(rank)
    }

    pub fn worst_test(&self) -> Option<&Check> {
        let tests = self.checks().iter().filter(|it| it.kind == CheckKind::Test);
        tests.max_by_key(|test| test.status)
    }

    pub fn check_status(&self) -> Option<CheckStatus> {
        self.worst_check().map(|check| check.status)
    }

    pub fn test_status(&self) -> Option<CheckStatus> {
        self.worst_test().map(|test| test.status)
    }

    pub fn runs_tests(&self) -> bool {
        self.worst_test().is_some()
    }

    /// The seq of its result, or of the last poll or notice that told how its command went on.
    pub fn settled_seq(&self) -> Seq {
        let late = self.tool().and_then(|tool| tool.late_seqs.last());
        self.last_seq().max(late.copied().unwrap_or_default())
    }

    /// The seqs of all the records that tell of it.
    pub(super) fn check_seqs(&self) -> impl Iterator<Item = Seq> {
        let later = self
            .tool()
            .into_iter()
            .flat_map(|tool| tool.restated.iter().chain(&tool.late_seqs));
        self.seqs().chain(later.copied())
    }
}
