use serde_json::json;

use super::*;
use crate::formats::named;
use crate::formats::reader::read_all;
use crate::model::{Action, Event, Fact, FileChange, PlanChange};
use crate::text;

/// The steps among a format's facts, one a line.
pub fn outline(format: &str, records: &[impl ToString]) -> Vec<String> {
    facts(format, records).iter().filter_map(step).collect()
}

pub fn facts(format: &str, records: &[impl ToString]) -> Vec<Fact> {
    let records: Vec<_> = records.iter().map(ToString::to_string).collect();
    let events = read_all(named(format).unwrap(), records.iter().map(String::as_str));
    events.into_iter().map(|Event { fact, .. }| fact).collect()
}

fn step(fact: &Fact) -> Option<String> {
    Some(match fact {
        Fact::Text(said) => format!("{:?} {}", said.voice, text::one_line(&said.text, 30)),
        Fact::ToolCall(call) => match &call.action {
            Action::Shell { command, .. } => format!("call {} $ {command}", call.id),
            Action::Edit { changes } => format!("call {} {}", call.id, ops(changes)),
            _ => format!("call {} {}", call.id, call.name),
        },
        Fact::ToolResult(result) => {
            let exit = result.exit_code.map(|code| format!(" {code}"));
            let (id, status) = (&result.id, result.status.name());
            let line = format!(
                "{status} {id}{} {}",
                exit.unwrap_or_default(),
                ops(&result.files)
            );
            line.trim_end().to_owned()
        }
        Fact::ModelCall(call) => format!("usage {}", call.usage?.total()),
        Fact::Spend(spend) => format!("spend {}", spend.usage.total()),
        Fact::Plan(PlanChange::Replace(steps)) => format!("plan of {}", steps.len()),
        Fact::Permission(permission) => format!("granted {:?}", permission.granted),
        Fact::Subagent(subagent) => format!("subagent by {:?}", subagent.call),
        Fact::File { change, .. } => ops(std::slice::from_ref(change)),
        Fact::ApiError(error) => format!("error {}", error.message),
        Fact::Compaction(_) => "compaction".to_owned(),
        Fact::TurnEnd(end) => format!("{end:?}"),
        Fact::Gap(what) => format!("gap {what}"),
        _ => return None,
    })
}

fn ops(changes: &[FileChange]) -> String {
    let op = |change: &FileChange| {
        let name: String = format!("{:?}", change.op)
            .chars()
            .take_while(|c| c.is_alphabetic())
            .collect();
        format!("{name}:{}", change.path)
    };
    changes.iter().map(op).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_resumed_stream_keeps_its_calls_apart() {
    let process = [
        json!({"type": "thread.started", "thread_id": "t"}),
        json!({"type": "item.completed", "item": {"id": "item_0", "type": "command_execution", "command": "/bin/bash -lc 'a | b'", "exit_code": 1}}),
    ];
    let expected = [
        "call item_0 $ a | b",
        "failed item_0 1",
        "call item_0.2 $ a | b",
        "failed item_0.2 1",
    ];
    assert_eq!(
        outline("codex-stream", &[process.clone(), process].concat()),
        expected
    );
}

#[test]
fn a_thread_read_twice_has_each_item_once() {
    let log = include_str!("../../../tests/data/codex-app-server/thread-read.jsonl");
    let lines: Vec<_> = log.lines().chain(log.lines()).collect();
    let threads = app_server::threads(&lines).unwrap().unwrap();
    let steps = outline("codex-app-server", &threads[0].records);
    let count = |start| steps.iter().filter(|step| step.starts_with(start)).count();
    assert_eq!(
        (
            threads.len(),
            count("Prompt"),
            count("call"),
            count("compaction")
        ),
        (1, 3, 8, 1)
    );
}

#[test]
fn a_live_turn_has_approvals_and_only_its_own_usage() {
    let usage = |total: u64| json!({"method": "thread/tokenUsage/updated", "params": {"tokenUsage": {"total": {"inputTokens": total}, "last": {"inputTokens": 5}}}});
    let item =
        json!({"type": "commandExecution", "id": "a", "command": "rm x", "status": "declined"});
    let records = [
        usage(50),
        json!({"method": "turn/started", "params": {}}),
        json!({"id": 0, "method": "item/commandExecution/requestApproval", "params": {"itemId": "a"}}),
        json!({"id": 0, "result": {"decision": "decline"}}),
        json!({"method": "item/completed", "params": {"item": item}}),
        usage(55),
        usage(55),
        json!({"method": "turn/completed", "params": {"turn": {"status": "interrupted"}}}),
    ];
    let expected = [
        "granted None",
        "granted Some(false)",
        "call a $ rm x",
        "denied a",
        "spend 5",
        "Interrupted",
    ];
    assert_eq!(outline("codex-app-server", &records), expected);
}
