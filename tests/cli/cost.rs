//! What calls cost, and which of them missed the cache.

use serde_json::{Value, json};

use crate::support::{Machine, column, json_lines, repository_file};
use crate::trace::Trace;

/// A Claude Code session of one reply for each set of fields, made at that minute.
fn session(calls: &[(u32, Value)]) -> Trace {
    let mut trace = Trace::new("s");
    for (minute, fields) in calls {
        trace = trace.prompt("go").reply("ok");
        let row = trace.records.last_mut().unwrap();
        row["timestamp"] = format!("2026-03-01T{:02}:{:02}:00Z", minute / 60, minute % 60).into();
        let message = row["message"].as_object_mut().unwrap();
        message.extend(fields.as_object().unwrap().clone());
    }
    trace
}

fn caching(read: u64, written: u64, for_an_hour: u64) -> Value {
    json!({"usage": {"input_tokens": 0, "output_tokens": 0, "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written, "cache_creation": {"ephemeral_1h_input_tokens": for_an_hour}}})
}

fn with(mut fields: Value, key: &str, value: Value) -> Value {
    fields[key] = value;
    fields
}

fn calls(trace: &str) -> Value {
    Machine::new()
        .pipe(trace, &["calls", "-", "--json"])
        .expect_code(0)
        .json()
}

/// The cause and its evidence for each call, or `-`.
fn causes(trace: &str) -> Vec<String> {
    let word = |miss: Value| match miss["cause"].as_str() {
        Some(cause) => format!("{cause} {}", miss["evidence"].as_str().unwrap()),
        None => "-".to_owned(),
    };
    column(&calls(trace), "cacheMiss")
        .into_iter()
        .map(word)
        .collect()
}

#[test]
fn hour_long_writes_and_fast_mode_cost_more_also_when_stored_or_exported() {
    let fast = json!({"model": "claude-opus-5", "usage": {"input_tokens": 1000, "output_tokens": 0, "speed": "fast"}});
    let trace = session(&[(0, caching(0, 10_000, 6_000)), (1, fast)]).text();
    assert_eq!(column(&calls(&trace), "cost"), [0.051, 0.01]);

    let machine = Machine::new();
    machine.write("run.jsonl", &trace);
    machine.load("run.jsonl");
    assert_eq!(machine.json(&["stats"])["cost"], 0.061);
    machine.ok(&["export", "last", "--format", "jsonl", "-o", "copy.jsonl"]);
    assert_eq!(machine.json(&["stats", "copy.jsonl"])["cost"], 0.061);
}

#[test]
fn a_miss_says_what_was_paid_for_again() {
    let trace = session(&[
        (0, caching(0, 100_000, 100_000)),
        (90, caching(10_000, 95_000, 95_000)),
    ]);
    // 90,000 tokens at $6 a million and not at $0.30.
    assert_eq!(
        column(&calls(&trace.text()), "cacheMiss"),
        [
            json!(null),
            json!({"tokens": 90_000, "cost": 0.513, "cause": "expired", "evidence": "inferred"})
        ]
    );
}

#[test]
fn a_cause_is_the_providers_or_else_inferred_from_what_happened() {
    let diagnosed = |reason| {
        with(
            caching(0, 50_000, 0),
            "diagnostics",
            json!({"cache_miss_reason": {"type": reason}}),
        )
    };
    let opus = || json!("claude-opus-4-6");
    let trace = session(&[
        (0, caching(0, 50_000, 50_000)),
        (1, caching(49_000, 1_000, 1_000)),
        (2, caching(50_000, 0, 0)),
        (30, caching(0, 50_000, 0)),
        (40, diagnosed("previous_message_not_found")),
        (41, diagnosed("tools_changed")),
        (42, diagnosed("system_changed")),
        (43, with(caching(0, 50_000, 0), "model", opus())),
        (44, with(diagnosed("messages_changed"), "model", opus())),
    ]);
    assert_eq!(
        causes(&trace.text()),
        [
            "-",
            "-",
            "-",
            "unknown inferred",
            "expired inferred",
            "tools-changed exact",
            "system-changed exact",
            "model-changed inferred",
            "messages-changed exact"
        ]
    );
}

#[test]
fn a_compaction_and_a_changed_request_are_causes() {
    let call = |read: u64, system: &str, tool: &str, said: &str| {
        json!({"type": "model_call", "model": "gpt-5", "tokens": {"input": 9000 - read, "cacheRead": read},
            "request": {"system": system, "tools": [{"name": tool}],
                "messages": [{"role": "user", "parts": [{"type": "text", "text": said}]}]}})
    };
    let trace = json_lines(&[
        json!({"agentdbg": 1}),
        call(0, "a", "a", "a"),
        call(8960, "a", "a", "a"),
        call(0, "b", "b", "b"),
        call(0, "c", "b", "c"),
        call(0, "c", "b", "d"),
        json!({"type": "compaction"}),
        call(0, "c", "b", "e"),
    ]);
    assert_eq!(
        causes(&trace),
        [
            "-",
            "-",
            "tools-changed inferred",
            "system-changed inferred",
            "messages-changed inferred",
            "compaction inferred"
        ]
    );
}

#[test]
fn a_run_that_never_cached_has_no_miss() {
    let uncached = || json!({"usage": {"input_tokens": 50_000, "output_tokens": 1}});
    assert_eq!(
        causes(&session(&[(0, uncached()), (90, uncached())]).text()),
        ["-", "-"]
    );
}

/// Runs that are named are counted entry by entry, and the whole store from subtotals.
#[test]
fn subtotals_give_what_the_entries_give() {
    let machine = Machine::new();
    let call = |session: &str, number: u32, day: u32, input: u32| {
        let usage = json!({ "input_tokens": input, "output_tokens": 7, "cache_creation_input_tokens": 5,
            "cache_creation": { "ephemeral_1h_input_tokens": number * 4 } });
        json!({ "type": "assistant", "sessionId": session, "timestamp": format!("2026-03-0{day}T12:00:0{number}Z"),
            "message": { "id": format!("msg_{number:020}"), "model": "tiered", "content": "Yes.", "usage": usage } })
    };
    let runs = [
        [call("first", 1, 1, 10), call("first", 2, 1, 20)],
        [call("copy", 1, 1, 10), call("copy", 3, 1, 30)],
        [call("long", 4, 1, 10), call("long", 5, 3, 20)],
        [call("large", 6, 1, 10), call("large", 7, 1, 2000)],
        [call("many", 0, 1, 900), call("many", 8, 1, 900)],
    ];
    for (index, rows) in runs.iter().enumerate() {
        machine.write(&format!("runs/{index}.jsonl"), json_lines(rows));
    }
    let price = json!({ "input_cost_per_token": 1, "output_cost_per_token": 3, "input_cost_per_token_above_1k_tokens": 2 });
    machine.write("prices.json", json!({ "tiered": price }).to_string());
    machine.ok(&["load", "runs", &repository_file("tests/data")]);
    let ids = column(&machine.json(&["list"]), "id");
    for by in ["run", "day", "model", "tool", "subagent"] {
        let whole = ["stats", "--prices", "prices.json", "--by", by];
        let named = whole
            .into_iter()
            .chain(ids.iter().filter_map(|id| id.as_str()));
        assert_eq!(
            machine.json(&whole),
            machine.json(&Vec::from_iter(named)),
            "by {by}"
        );
    }
}
