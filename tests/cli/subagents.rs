//! Work that is recorded in two places, or only in an unusual one, counts once.

use serde_json::{Value, json};

use crate::support::{Machine, column, json_lines};
use crate::trace::Trace;

/// The rows as they lie in a subagent's own file.
fn own_file(agent: &str, rows: &[Value]) -> String {
    let mut rows = rows.to_vec();
    for row in &mut rows {
        row["sessionId"] = "lead".into();
        row["agentId"] = agent.into();
        row["isSidechain"] = true.into();
    }
    json_lines(&rows)
}

fn counts(machine: &Machine) -> Value {
    let run = &machine.json(&["list"])[0];
    json!([run["modelCalls"], run["toolCalls"], run["tokens"]["output"]])
}

#[test]
fn a_subagent_is_read_from_progress_rows_unless_its_own_file_is_there() {
    let helper = Trace::new("helper")
        .prompt("Ship it")
        .shell("git push --force", "done")
        .reply("Shipped.");
    let task = json!({"prompt": "Ship it", "description": "Ship"});
    let mut lead = Trace::new("lead")
        .prompt("Go")
        .call("Task", task, "Shipped.", false, Value::Null)
        .reply("Done.");
    let progress = helper.records[..3].iter().map(|row| {
        json!({"type": "progress", "sessionId": "lead", "parentToolUseID": "toolu-lead-1",
            "data": {"type": "agent_progress", "agentId": "a1", "message": row}})
    });
    lead.records.splice(2..2, progress);

    for (order, expected, seq) in [
        (&["lead.jsonl"][..], json!([3, 2, 300]), 4),
        (&["lead.jsonl", "own/a.jsonl"], json!([4, 2, 400]), 2),
        (&["own/a.jsonl", "lead.jsonl"], json!([4, 2, 400]), 2),
    ] {
        let machine = Machine::new();
        machine.write("lead.jsonl", lead.text());
        machine.write("own/a.jsonl", own_file("a1", &helper.records));
        for file in order {
            machine.json(&["load", file]);
        }
        assert_eq!(counts(&machine), expected, "{order:?}");
        let hits = machine.json(&["search", "push --force"]);
        assert_eq!(column(&hits, "scope"), ["agent:a1"]);
        assert_eq!(column(&hits, "seq"), [seq]);
        let gate = machine.run(&["check", "last", "--forbid-command", "git push"]);
        assert_eq!(gate.code, Some(1), "{gate:?}");
    }
}

#[test]
fn history_that_a_side_question_replays_counts_once() {
    let lead = || {
        Trace::new("lead")
            .prompt("Go")
            .create("n.txt", "a\n")
            .edit("n.txt", "a", "ab")
            .reply("Done.")
    };
    let aside = lead().prompt("Why?").reply("Because.");
    let machine = Machine::new();
    machine.write("t/lead.jsonl", lead().text());
    machine.write("t/agent-q.jsonl", own_file("q", &aside.records));
    machine.json(&["load", "t"]);
    assert_eq!(counts(&machine), json!([4, 2, 400]));
    assert_eq!(machine.json(&["cat", "last", "n.txt"])["content"], "ab\n");
    let usage = machine.json(&["value-at", "last", "usage", "--scope", "q", "--seq", "8"]);
    assert_eq!(usage["value"]["output"], 100);
}
