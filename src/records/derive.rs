//! Joins calls with their results to learn what happened to files and checks, alike for every format.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::commands::{Commands, Standing, Started};
use crate::model::{
    Action, Event, Fact, FileChange, FileOp, Scope, ToolCall, ToolKind, ToolResult, ToolStatus,
    path,
};
use crate::shell::{self, Class, MayWrite};

/// Calls that never get a result are let go after this many newer ones, to keep checkpoints small.
const MAX_PENDING: usize = 256;

#[derive(Debug)]
pub enum Derived {
    /// Of a call, with its paths resolved.
    Class(Class),
    /// Of a shell call in this scope, which the event answers or tells more of.
    Standing(Scope, Standing),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Deriver {
    cwd: Option<String>,
    pending: VecDeque<Pending>,
    commands: Commands,
}

#[derive(Serialize, Deserialize)]
struct Pending {
    scope: Scope,
    id: String,
    /// Where it ran, which a `cd` of its own may have changed by the time of its result.
    cwd: Option<String>,
    names_checks: bool,
    action: Action,
}

impl Deriver {
    /// Adds a `File` fact for each change that a result confirms, and resolves the paths of all of them.
    pub fn derive(&mut self, events: &mut Vec<Event>) -> Vec<(usize, Derived)> {
        let mut derived = Vec::new();
        let mut files = Vec::new();
        for (index, event) in events.iter_mut().enumerate() {
            let standing = |(scope, standing)| (index, Derived::Standing(scope, standing));
            match &mut event.fact {
                Fact::About(about) if about.cwd.is_some() => self.cwd.clone_from(&about.cwd),
                Fact::File { change, .. } => resolve(self.cwd.as_deref(), change),
                Fact::ToolCall(call) => {
                    derived.push((index, Derived::Class(self.open(&event.scope, call))))
                }
                Fact::Text(text) => {
                    derived.extend(self.commands.note_text(&text.text).map(standing))
                }
                Fact::ToolResult(result) => {
                    derived.extend(
                        self.commands
                            .note_result(&event.scope, result)
                            .map(standing),
                    );
                    let (changes, answered) = self.close(&event.scope, result);
                    derived.extend(answered.map(standing));
                    files.extend(changes.into_iter().map(|change| Event {
                        seq: event.seq,
                        time: event.time,
                        scope: event.scope.clone(),
                        fact: Fact::File {
                            change,
                            call: Some(result.id.clone()),
                        },
                    }));
                }
                _ => {}
            }
        }
        events.append(&mut files);
        derived
    }

    fn open(&mut self, scope: &Scope, call: &ToolCall) -> Class {
        let cwd = match &call.action {
            Action::Shell { cwd: Some(cwd), .. } => Some(path::resolve(self.cwd.as_deref(), cwd)),
            _ => self.cwd.clone(),
        };
        let mut class = classify(&call.action, cwd.as_deref());
        self.commands.note_call(call);
        for written in class.may_write.paths_mut() {
            *written = path::resolve(cwd.as_deref(), written);
        }
        self.take(scope, &call.id);
        if matches!(call.action, Action::Edit { .. } | Action::Shell { .. }) {
            if self.pending.len() == MAX_PENDING {
                self.pending.pop_front();
            }
            let action = call.action.clone();
            self.pending.push_back(Pending {
                scope: scope.clone(),
                id: call.id.clone(),
                cwd,
                names_checks: !class.checks.is_empty(),
                action,
            });
        }
        class
    }

    fn close(
        &mut self,
        scope: &Scope,
        result: &mut ToolResult,
    ) -> (Vec<FileChange>, Option<(Scope, Standing)>) {
        let mut changes = std::mem::take(&mut result.files);
        let mut standing = None;
        let mut cwd = None;
        if let Some(call) = self.take(scope, &result.id) {
            let gives_its_own = changes.iter().any(|change| !change.op.is_read());
            let succeeded = matches!(result.status, ToolStatus::Ok | ToolStatus::Unknown);
            match call.action {
                Action::Edit { changes: asked } if succeeded && !gives_its_own => {
                    changes.extend(asked)
                }
                Action::Shell { command, .. } => {
                    if !gives_its_own {
                        changes.extend(shell::file_changes(&command, result));
                    }
                    let started = Started {
                        scope: call.scope,
                        id: call.id,
                        command,
                        cwd: call.cwd.clone(),
                    };
                    standing = Some(self.commands.answer(started, result))
                        .filter(|(_, it)| call.names_checks || !it.checks.is_empty());
                }
                _ => {}
            }
            cwd = call.cwd;
        }
        for change in &mut changes {
            resolve(cwd.as_deref().or(self.cwd.as_deref()), change);
        }
        (changes, standing)
    }

    fn take(&mut self, scope: &Scope, id: &str) -> Option<Pending> {
        let at = self
            .pending
            .iter()
            .rposition(|call| call.id == id && call.scope == *scope)?;
        self.pending.remove(at)
    }
}

fn classify(action: &Action, cwd: Option<&str>) -> Class {
    let kind = match action {
        Action::Shell { command, .. } => return shell::classify(command, cwd),
        Action::Edit { changes } => {
            let paths = changes.iter().map(|change| change.path.clone()).collect();
            return Class {
                kind: ToolKind::Edit,
                may_write: MayWrite::Paths(paths),
                checks: Vec::new(),
            };
        }
        Action::Read { .. } => ToolKind::Read,
        Action::Search { .. } => ToolKind::Search,
        Action::Fetch { .. } => ToolKind::Fetch,
        Action::Plan => ToolKind::Plan,
        Action::Delegate { .. } => ToolKind::Delegate,
        Action::Other => ToolKind::Other,
    };
    Class {
        kind,
        may_write: MayWrite::Nothing,
        checks: Vec::new(),
    }
}

fn resolve(cwd: Option<&str>, change: &mut FileChange) {
    change.path = path::resolve(cwd, &change.path);
    if let FileOp::CopyOf { from } = &mut change.op {
        *from = path::resolve(cwd, from);
    }
}
