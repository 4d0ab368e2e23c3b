use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::{Machine, bad_run, column, json_lines, seeded};
use crate::trace::Trace;

#[test]
fn flags_are_those_of_ripgrep() {
    let machine = Machine::new();
    let id = machine.load(&bad_run());
    assert_eq!(
        machine.ok(&["search", "FLAKY", "-i", "-l"]),
        format!("{id}\n")
    );
    assert_eq!(machine.run(&["search", "FLAKY"]).expect_code(1).stdout, "");
    assert_eq!(
        machine.ok(&["search", "not ok 2", "-c"]),
        format!("{id}:5\n")
    );
    assert_eq!(
        column(
            &machine.json(&["search", "--regex", r"^rm -\w", "--in", "arguments"]),
            "seq"
        ),
        [47]
    );
    assert_eq!(
        machine.json(&["search", "not ok 2", "-C", "1", "-n", "1"])[0]["after"],
        json!(["  ---"])
    );
    machine
        .run(&["search", "flaky", "--agent", "codex"])
        .expect_code(1);
    assert!(
        machine
            .error(&["search", "--regex", "("])
            .contains("not a valid regular expression")
    );
}

#[test]
fn a_match_may_span_streamed_deltas() {
    let machine = Machine::new();
    let delta = |text| json!({ "type": "TEXT_MESSAGE_CONTENT", "messageId": "m", "delta": text });
    let events = [
        json!({ "type": "RUN_STARTED", "threadId": "t", "runId": "r" }),
        delta("a quo"),
        delta("kka"),
        delta(" ran"),
    ];
    machine.write("run.jsonl", json_lines(&events));
    assert_eq!(
        column(&machine.json(&["search", "quokka", "run.jsonl"]), "excerpt"),
        ["a quokka ran"]
    );
}

proptest! {
    #![proptest_config(seeded(5))]

    #[test]
    fn search_finds_what_a_full_scan_finds(
        texts in prop::collection::vec("[qkK\u{212A}sſéÉ語\"\\\\\n\t /]{8,30}x", 8),
        picks in prop::collection::vec((0..8usize, 0..4usize, 1..6usize, any::<bool>()), 8),
    ) {
        let machine = Machine::new();
        let mut placed = Vec::new();
        let trace = texts.chunks(4).fold(Trace::new("s"), |trace, texts| {
            let trace = trace.padded(70);
            placed.extend((trace.records.len() as u64 + 1..).zip(texts));
            trace.prompt(&texts[0]).call("Note", json!({ "text": texts[1] }), &texts[2], false, Value::Null).reply(&texts[3])
        });
        machine.write("s.jsonl", trace.text());
        machine.load("s.jsonl");
        for (text, skip, length, ignores_case) in picks {
            let needle = String::from_iter(texts[text].chars().skip(skip).take(length));
            let scan = regex::RegexBuilder::new(&regex::escape(&needle)).case_insensitive(ignores_case).build().unwrap();
            let expected = Vec::from_iter(placed.iter().filter(|(_, text)| scan.is_match(text)).map(|(seq, _)| json!(seq)));
            let mut found = column(&machine.json(&["search", if ignores_case { "-i" } else { "-s" }, "--", &needle]), "seq");
            found.dedup();
            found.retain(|seq| placed.iter().any(|(own, _)| seq == own));
            prop_assert_eq!(found, expected, "{:?}", needle);
        }
    }
}
