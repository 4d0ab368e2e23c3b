//! The value of each entity of a run.

use anyhow::Result;
use serde_json::{Value, json, to_value};

use crate::index::Summary;
use crate::run::{Call, Entity, Entry, Run, Step, Thread, Tool, raw_value};

/// An entity's value as of the thread's head; `None` if it does not exist by then.
pub fn entity_value(run: &Run, thread: &Thread, entity: &Entity) -> Result<Option<Value>> {
    if *entity != Entity::Raw && thread.seqs(entity).is_empty() {
        return Ok(None);
    }
    let head = thread.head;
    Ok(match entity {
        Entity::Run => Some(to_value(Summary::of(run)?)?),
        Entity::Usage => Some(to_value(thread.usage())?),
        Entity::Messages => {
            let entries: Vec<Entry> = thread
                .all_entries()
                .into_iter()
                .map(|(_, entry)| entry)
                .collect();
            Some(to_value(run.messages(thread, &entries)?)?)
        }
        Entity::Context => Some(to_value(run.context_at(thread, head)?)?),
        Entity::Plan => Some(to_value(run.plan_after(thread, usize::MAX)?)?),
        Entity::Tests => Some(to_value(run.test_rows(thread)?)?),
        Entity::Checks => Some(to_value(Vec::from_iter(
            thread.checks().map(|it| it.row()),
        ))?),
        Entity::State => run.state_at(thread, head)?,
        Entity::Raw => run.with_record(thread, head, |_, line| raw_value(line))?,
        Entity::File(name) => Some(run.file_at(thread, name, head)?.to_value()),
        Entity::Tool(id) => thread
            .tool(id)
            .map(|(step, tool)| tool_value(run, thread, step, tool))
            .transpose()?,
        Entity::Call(number) => thread
            .call(*number)
            .map(|call| call_value(run, thread, call))
            .transpose()?,
    })
}

fn tool_value(run: &Run, thread: &Thread, step: &Step, tool: &Tool) -> Result<Value> {
    let outcome = step.outcome();
    let end = tool.end();
    Ok(json!({
        "name": tool.name,
        "kind": tool.kind,
        "input": run.tool_call(thread, step)?.map(|call| call.input),
        "output": run.whole_result(thread, step)?.map(|result| result.output),
        "status": end.map_or("pending", |(status, _)| status.name()),
        "exitCode": end.and_then(|(_, exit_code)| exit_code),
        "callSeq": step.seq,
        "resultSeq": outcome.map(|outcome| outcome.seq),
        "durationMs": step.duration_ms(),
    }))
}

fn call_value(run: &Run, thread: &Thread, call: &Call) -> Result<Value> {
    let request = run.request(thread, call, run.request_log(thread)?.as_deref())?;
    Ok(json!({
        "model": call.info.model.as_ref().or(thread.about.model.as_ref()),
        "request": request,
        "response": { "parts": run.response(thread, call)?, "stopReason": call.info.stop_reason },
        "tokens": call.info.usage,
        "evidence": request.evidence,
    }))
}
