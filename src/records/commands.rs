//! Follows shell commands to their ends, which may be told long after their calls are answered.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::model::{Key, Scope, ToolCall, ToolResult, ToolStatus};
use crate::shell::{self, Check, CheckStatus, End, Job, OwnCommands, Poll, Progress};

/// Commands that never end, such as servers, must not pile up in checkpoints.
const MAX_UNSETTLED: usize = 16;

/// How a shell call stands after some record.
#[derive(Debug, Serialize, Deserialize)]
pub struct Standing {
    pub call: Key,
    pub checks: Vec<Check>,
    /// How its command ended, if its own result came too early to say.
    pub late_end: Option<End>,
    /// Its checks say that they also rewrote files.
    pub rewrote: bool,
}

impl Standing {
    pub fn has_failed(&self) -> bool {
        self.checks
            .iter()
            .any(|it| it.status == CheckStatus::Failed)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Started {
    pub scope: Scope,
    pub id: String,
    pub command: String,
    pub cwd: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Commands {
    unsettled: VecDeque<Unsettled>,
}

/// A command whose result did not say how it ended.
#[derive(Serialize, Deserialize)]
struct Unsettled {
    started: Started,
    job: Option<Job>,
    /// The calls that ask after it, and are not yet answered.
    polls: Vec<(String, Poll)>,
}

impl Started {
    fn standing(&self, progress: Progress<'_>, late_end: Option<End>) -> (Scope, Standing) {
        let checks = shell::checks(
            &self.command,
            self.cwd.as_deref(),
            progress,
            &OwnCommands::default(),
        );
        let standing = Standing {
            call: Key::of(&self.id),
            rewrote: !checks.is_empty() && shell::shows_rewrite(progress.output),
            checks,
            late_end,
        };
        (self.scope.clone(), standing)
    }

    fn as_job(&self, job: &Job) -> (Scope, Standing) {
        self.standing(job.progress(), job.progress().end)
    }
}

impl Commands {
    /// The first result of a shell call.
    pub fn answer(&mut self, started: Started, result: &ToolResult) -> (Scope, Standing) {
        let standing = started.standing(Progress::of(result), None);
        let job = Job::of(&result.output).filter(|_| result.exit_code.is_none());
        self.unsettled.retain(|it| it.started.id != started.id);
        if job.is_some() || result.status == ToolStatus::Unknown {
            if self.unsettled.len() == MAX_UNSETTLED {
                self.unsettled.pop_front();
            }
            let polls = Vec::new();
            self.unsettled.push_back(Unsettled {
                started,
                job,
                polls,
            });
        }
        standing
    }

    /// Any call, since it may ask after a command.
    pub fn note_call(&mut self, call: &ToolCall) {
        for it in self.unsettled.iter_mut().rev() {
            if let Some(poll) = it.job.as_ref().and_then(|job| job.is_polled_by(call)) {
                return it.polls.push((call.id.clone(), poll));
            }
        }
    }

    /// Any result, since it may answer a poll or replace one that came too early.
    pub fn note_result(&mut self, scope: &Scope, result: &ToolResult) -> Option<(Scope, Standing)> {
        self.unsettled.iter_mut().find_map(|it| {
            if it.started.id == result.id && it.started.scope == *scope {
                let mut progress = Progress::of(result);
                progress.end = progress.end.filter(|end| end.status != ToolStatus::Unknown);
                // A poll's answer adds to all that came before, and so tells more.
                let is_polled = !it.polls.is_empty();
                return (!is_polled).then(|| it.started.standing(progress, None));
            }
            let (_, poll) = it
                .polls
                .remove(it.polls.iter().position(|(id, _)| *id == result.id)?);
            let job = it
                .job
                .as_mut()
                .filter(|_| result.status != ToolStatus::Denied)?;
            job.hear(poll, &result.output);
            Some(it.started.as_job(job))
        })
    }

    /// Any text, since a harness says in one that commands have ended.
    pub fn note_text(&mut self, text: &str) -> impl Iterator<Item = (Scope, Standing)> {
        self.unsettled.iter_mut().filter_map(move |it| {
            let job = it.job.as_mut()?;
            job.is_told(text).then(|| it.started.as_job(job))
        })
    }
}
