//! AG-UI events. A thread is a run here, and each of its runs a turn.

mod messages;
#[cfg(test)]
mod tests;
mod thread;

use super::fields::{Fields, Sample};
use super::{Format, Identity, Owners, Shape, Writing, owners_by_openings};

pub const FORMATS: &[Format] = &[Format {
    shape: Shape::SharedLog(threads),
    ..Format::new::<thread::Thread>("ag-ui", "ag-ui", Writing::PerProcess, identify)
}];

const FAMILIES: &[&str] = &[
    "RUN_",
    "STEP_",
    "TEXT_MESSAGE_",
    "TOOL_CALL_",
    "REASONING_",
    "THINKING_",
    "STATE_",
    "MESSAGES_",
    "ACTIVITY_",
    "SUBAGENT_",
];

fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let is_event = |event: &&Sample<'_>| {
        let kind = event.get("type").text().unwrap_or_default();
        FAMILIES.iter().any(|family| kind.starts_with(family))
    };
    let mut events = records.iter().filter(is_event).peekable();
    events.peek()?;
    Some(Identity::of(
        events.find_map(|event| event.get("threadId").id()),
    ))
}

/// Only the events that start and finish a run name their thread; the others belong to the open run.
fn threads() -> Owners {
    owners_by_openings(|record| {
        let may_name = record.contains(r#""threadId""#);
        may_name.then(|| Fields::of(record).get("threadId").id())?
    })
}
