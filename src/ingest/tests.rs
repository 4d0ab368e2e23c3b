//! The indexes of a run that grows, held against a fold of the whole run.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::index;
use crate::model::Time;
use crate::records::Archive;
use crate::run::{MomentKind, Run};

const FILES: [&str; 3] = ["a.js", "b.js", "lib/c.js"];

/// What happens next, without the ids and the time that it is given.
#[derive(Clone, Debug)]
enum Beat {
    Event(Value),
    /// A call, and its result unless that comes `Late`.
    Call(Value, Option<Value>),
    /// A result for the call that was made so many calls ago.
    Late(usize, Value),
    Subagent(Box<Beat>),
}

fn call() -> impl Strategy<Value = Value> {
    let shell = |command: String| json!({ "name": "bash", "input": { "command": command } });
    let file = || prop::sample::select(&FILES[..]);
    prop_oneof![
        4 => "npm test|npm test cart|make|ls|rm -r lib".prop_map(shell),
        2 => ("rm|sed -i s/x/y/|echo x >>|cp a.js", file()).prop_map(move |(verb, file)| shell(format!("{verb} {file}"))),
        2 => file().prop_map(|file| json!({ "name": "write", "input": { "path": file, "content": "x\n" } })),
        2 => file().prop_map(|file| json!({ "name": "edit", "input": { "path": file, "oldText": "x", "newText": "xx", "replaceAll": true } })),
    ]
}

fn result() -> impl Strategy<Value = Value> {
    prop_oneof![
        8 => Just(json!({ "status": "ok", "output": "1 passed" })),
        3 => Just(json!({ "status": "failed", "exitCode": 1, "output": "1 failed" })),
        1 => "denied|interrupted".prop_map(|status| json!({ "status": status })),
    ]
}

fn beat() -> impl Strategy<Value = Beat> {
    let model_call = (
        prop::option::weighted(0.9, "m1|m2"),
        0..9_u32,
        "end_turn|end_turn|max_tokens",
    );
    let event = prop_oneof![
        8 => Just(json!({ "type": "prompt", "text": "Go on" })),
        6 => "Done|All tests pass|I see".prop_map(|text| json!({ "type": "reply", "text": text })),
        4 => model_call.prop_map(|(model, count, stop)| json!({
            "type": "model_call", "model": model, "stopReason": stop,
            "cost": f64::from(count) / 10.0, "tokens": { "input": count, "output": 1 },
        })),
        1 => "m1|m2".prop_map(|model| json!({ "type": "about", "model": model, "gitBranch": model })),
        2 => prop::sample::select(&["turn_end", "api_error", "gap", "compaction", "rewind", "novel"][..])
            .prop_map(|kind| json!({ "type": kind, "message": "m", "status": "completed" })),
    ];
    let own = prop_oneof![
        10 => event.prop_map(Beat::Event),
        10 => (call(), prop::option::weighted(0.9, result())).prop_map(|(call, result)| Beat::Call(call, result)),
        1 => (0..3_usize, result()).prop_map(|(ago, result)| Beat::Late(ago, result)),
    ]
    .boxed();
    prop_oneof![12 => own.clone(), 1 => own.prop_map(|beat| Beat::Subagent(beat.into()))]
}

/// Each beat comes with the seconds since the last, which may be none or fewer.
fn lines(beats: Vec<(Beat, i64)>) -> Vec<String> {
    let mut events = vec![json!({ "agentdbg": 1, "run": "r", "cwd": "/app" })];
    let (mut calls, mut now) = (0_usize, 1_800_000_000);
    for (mut beat, pause) in beats {
        let mut scope = "space".to_owned();
        if let Beat::Subagent(inner) = beat {
            (beat, scope) = (*inner, format!("agent:s{}", calls / 4));
        }
        now += pause;
        let mut add = |mut event: Value, call: Option<(&str, usize)>| {
            if let Some((kind, id)) = call {
                (event["type"], event["id"]) = (json!(kind), json!(format!("c{id}")));
            }
            (event["scope"], event["time"]) = (json!(scope), json!(Time::from_millis(now * 1000)));
            events.push(event);
        };
        match beat {
            Beat::Call(call, result) => {
                calls += 1;
                add(call, Some(("tool_call", calls)));
                result
                    .into_iter()
                    .for_each(|result| add(result, Some(("tool_result", calls))));
            }
            Beat::Late(ago, result) => {
                add(result, Some(("tool_result", calls.saturating_sub(ago))))
            }
            Beat::Event(event) => add(event, None),
            Beat::Subagent(_) => unreachable!(),
        }
    }
    events.iter().map(|event| format!("{event}\n")).collect()
}

fn load(store: &Store, lines: &[String]) -> Arc<Archive> {
    let loader = Loader::new(
        store,
        Options {
            interim: true,
            ..Options::default()
        },
    )
    .unwrap();
    loader.add_content("run", Content::Bytes(lines.concat().into_bytes()));
    assert_eq!(loader.finish().unwrap().failed, []);
    Archive::open(store, store.runs().unwrap().remove(0))
        .unwrap()
        .into()
}

fn run_of(length: usize) -> impl Strategy<Value = Vec<String>> {
    let pause = prop_oneof![12 => Just(1), 2 => Just(0), 1 => Just(-3)];
    prop::collection::vec((beat(), pause), length).prop_map(lines)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 16,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_indexes_keep_up_with_each_line(lines in run_of(30)) {
        let store = Store::temporary().unwrap();
        for length in 2..=lines.len() {
            let archive = load(&store, &lines[..length]);
            prop_assert!(index::agree(&archive).unwrap(), "after line {}", length);
        }
    }

    #[test]
    fn a_file_is_the_same_before_a_touch_in_whatever_order_that_is_asked(lines in run_of(50)) {
        let run = Run::of(load(&Store::temporary().unwrap(), &lines)).unwrap();
        for file in FILES {
            let moments = run.file_moments(file, None);
            let all = 0..moments.len();
            for count in all.clone().chain(all.clone().step_by(3)).chain(all.rev()) {
                if let MomentKind::Touch(touch) = moments[count].kind {
                    let before = run.file_before(moments[count].thread, file, touch).unwrap();
                    prop_assert_eq!(before, run.file_after(&moments[..count]).unwrap());
                }
            }
        }
    }
}
