//! What a trace does not show. A rule that could have been broken there is unknown.

use anyhow::Result;

use super::{Status, Verdict};
use crate::formats;
use crate::model::{Scope, Seq, ToolKind, ToolStatus};
use crate::run::{Position, Run, Step, StepKind, Thread, Tool};
use crate::store::Tail;
use crate::text::one_line;

const CAUSE_CHARS: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unseen {
    /// A record is damaged or missing, and could have held anything.
    Record,
    /// A call runs a command or changes a file, and the trace does not say which.
    Act,
    /// A subagent ran, and none of its records are here.
    Subagent,
    /// A call has no result.
    Result,
    /// A call's result does not say whether it failed.
    Outcome,
}

/// Where a call may hide.
pub const CALLS: &[Unseen] = &[Unseen::Record, Unseen::Subagent];
/// Where a command or a change to a file may hide.
pub const ACTS: &[Unseen] = &[Unseen::Record, Unseen::Subagent, Unseen::Act];

pub struct BlindSpot {
    pub unseen: Unseen,
    pub position: Position,
    scope: Scope,
    seq: Seq,
    why: String,
}

/// In the order of time.
pub struct BlindSpots(Vec<BlindSpot>);

impl BlindSpots {
    pub fn of(run: &Run) -> Result<Self> {
        let mut spots = Vec::new();
        let mut add = |thread: &Thread, seq, unseen, why| {
            let (position, scope) = (thread.position(seq), thread.scope.clone());
            spots.push(BlindSpot {
                unseen,
                position,
                scope,
                seq,
                why,
            });
        };
        for (scope, seq, damage) in run.flaws.damaged.iter().filter(|(.., it)| !it.recovered) {
            let why = format!(
                "this record is damaged: {}",
                one_line(&damage.cause, CAUSE_CHARS)
            );
            add(
                run.thread(scope).unwrap_or(run.main()),
                *seq,
                Unseen::Record,
                why,
            );
        }
        for lane in run.archive().lanes() {
            if lane
                .chunks
                .last()
                .is_some_and(|it| it.tail == Tail::Partial)
            {
                let thread = run.thread(&lane.scope).unwrap_or(run.main());
                add(
                    thread,
                    lane.head(),
                    Unseen::Record,
                    "the record after this one is cut off".to_owned(),
                );
            }
        }
        let is_unplaced = |it: &Thread| !it.scope.is_main() && it.parent.is_none();
        let has_unplaced_subagents = run.threads().iter().any(is_unplaced);
        for (thread, step) in run.steps() {
            let mut add = |unseen, why: &str| add(thread, step.seq, unseen, why.to_owned());
            match &step.kind {
                StepKind::Gap(what) => add(Unseen::Record, &one_line(what, CAUSE_CHARS)),
                StepKind::StrayResult(_) => add(
                    Unseen::Record,
                    "the call that this result answers is missing",
                ),
                StepKind::Tool(tool) => {
                    if is_unread(run, thread, step, tool)? {
                        add(
                            Unseen::Act,
                            &format!("what this call of {} did was not read", tool.name),
                        );
                    }
                    if !has_unplaced_subagents && lacks_subagent(run, step, tool) {
                        add(Unseen::Subagent, "the records of this subagent are missing");
                    }
                    match tool.end() {
                        None if !step.is_denied() => add(Unseen::Result, "this call has no result"),
                        Some((ToolStatus::Unknown, _)) => {
                            add(Unseen::Outcome, "how this call came out is not recorded")
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        spots.sort_by_key(|spot| spot.position);
        Ok(Self(spots))
    }

    pub fn of_kinds(&self, kinds: &[Unseen]) -> impl Iterator<Item = &BlindSpot> + Clone {
        self.0.iter().filter(|spot| kinds.contains(&spot.unseen))
    }
}

/// Whether it is a shell's or an editor's call without its arguments, a cell of code, or typing into a terminal.
fn is_unread(run: &Run, thread: &Thread, step: &Step, tool: &Tool) -> Result<bool> {
    if tool.kind != ToolKind::Other || tool.subject.is_empty() {
        let acts = tool.name == "exec" || formats::acts_on_files(&tool.name);
        return Ok(acts && tool.subject.is_empty());
    }
    if !matches!(tool.name.as_str(), "exec" | "write_stdin") {
        return Ok(formats::is_shell(&tool.name));
    }
    let call = run.tool_call(thread, step)?.unwrap_or_default();
    let input = call.input.to_value();
    Ok(match (input.as_str(), input["chars"].as_str()) {
        (Some(source), _) => ["exec_command", "shell", "apply_patch"]
            .iter()
            .any(|tool| source.contains(tool)),
        // Keys such as Ctrl-C or `y` make no command.
        (_, typed) => typed.map_or(tool.name == "exec", |it| it.trim().len() > 3),
    })
}

fn lacks_subagent(run: &Run, step: &Step, tool: &Tool) -> bool {
    let name = tool.name.to_ascii_lowercase();
    let starts_one = matches!(&*name, "task" | "agent" | "subagent")
        || ["spawn", "invoke", "delegate"]
            .iter()
            .any(|it| name.starts_with(it));
    let mut subagents = tool
        .subagents
        .iter()
        .filter_map(|index| run.threads().get(*index));
    tool.kind == ToolKind::Delegate
        && starts_one
        && !step.has_failed()
        && subagents.all(|thread| thread.steps.is_empty())
}

impl Verdict {
    /// A pass stands only if there is no such spot.
    pub(super) fn unless<'a>(self, spots: impl IntoIterator<Item = &'a BlindSpot>) -> Self {
        if self.status == Status::Passed {
            self.doubted(spots)
        } else {
            self
        }
    }

    pub(super) fn doubted<'a>(self, spots: impl IntoIterator<Item = &'a BlindSpot>) -> Self {
        let Some(spot) = spots.into_iter().next() else {
            return self;
        };
        let message = format!("{}; in the rest of the run: {}", spot.why, self.message);
        Self::new(self.code, Status::Unknown, message).at(&spot.scope, spot.seq)
    }
}
