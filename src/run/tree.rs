//! What a run did to its work tree as a whole, and on which branch it was.

use anyhow::Result;

use super::{Position, Run, Step, Thread};
use crate::model::{About, Action, Fact, Seq, path};
use crate::shell::{self, TreeChanges};

/// Words without which a command does nothing that [`shell::tree_changes`] follows.
const TELLING: [&str; 7] = ["git", "rm", "mv", "mkdir", "touch", "chmod", "…"];

impl Run {
    /// What each record that says something about the run says, such as a new folder or branch.
    pub fn abouts(&self, thread: &Thread) -> Result<Vec<(Seq, About)>> {
        let mut abouts = Vec::new();
        for seqs in thread.about_seqs.chunk_by(|a, b| a == b) {
            self.with_record(thread, seqs[0], |record, _| {
                for event in record.events.iter().filter(|it| it.scope == thread.scope) {
                    if let Fact::About(about) = &event.fact {
                        abouts.push((record.seq, About::clone(about)));
                    }
                }
            })?;
        }
        Ok(abouts)
    }

    /// What a shell call did, with resolved paths. `cwd` is the agent's folder at the time.
    pub fn tree_changes(
        &self,
        thread: &Thread,
        step: &Step,
        cwd: Option<&str>,
    ) -> Result<TreeChanges> {
        let may_tell = |subject: &str| TELLING.iter().any(|word| subject.contains(word));
        if !(step.tool()).is_some_and(|tool| tool.is_shell && may_tell(&tool.subject)) {
            return Ok(TreeChanges::default());
        }
        let action = self.tool_call(thread, step)?.map(|call| call.action);
        let (Some(Action::Shell { command, cwd: own }), Some(result)) =
            (action, self.tool_result(thread, step)?)
        else {
            return Ok(TreeChanges::default());
        };
        let cwd = path::resolve(cwd, own.as_deref().unwrap_or_default());
        let cwd = Some(cwd.as_str()).filter(|cwd| !cwd.is_empty());
        let mut found = shell::tree_changes(&command, &result);
        for change in &mut found.changes {
            for place in change.paths.iter_mut().chain([&mut change.folder]) {
                *place = path::resolve(cwd, place);
            }
        }
        Ok(found)
    }
}

impl Thread {
    /// The first record that is later than a time, in milliseconds.
    pub fn first_after(&self, millis: i64) -> Option<Position> {
        let earlier = self
            .clock
            .partition_point(|(_, time)| time.millis() <= millis);
        self.clock.get(earlier).map(|(seq, _)| self.position(*seq))
    }
}
