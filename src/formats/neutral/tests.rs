use super::*;
use crate::formats::reader::{outline, read_all};
use crate::formats::recognise::sort_in_memory;
use crate::model::Scope;

#[test]
fn a_file_written_by_hand_needs_no_seqs() {
    let lines: Vec<&str> = include_str!("../../../tests/data/agentdbg/by-hand.jsonl")
        .lines()
        .collect();
    let run = sort_in_memory(document::runs, &lines).unwrap().remove(0);
    assert_eq!(run.identity.native_id.as_deref(), Some("order-17"));
    assert_eq!(
        outline(&read_all(
            &FORMATS[0],
            run.records.iter().map(String::as_str)
        )),
        [
            "Prompt Is there flour left?",
            "model Some(134)",
            r#"call stock_level {"item":"flour"}"#,
            "ok 4 sacks",
            "model Some(156)",
            "Reply Yes, four sacks.",
            "Completed",
        ]
    );
}

#[test]
fn events_stand_at_their_seqs_within_reason() {
    let scopes = sort_in_memory(
        document::runs,
        &[r#"{"seq":3}"#, r#"{"scope":"agent:a"}"#, r#"{"seq":3}"#],
    )
    .unwrap();
    assert_eq!(
        scopes[0].records,
        ["", "", r#"{"events":[{"seq":3},{"seq":3}]}"#]
    );
    assert_eq!(
        (&scopes[1].identity.scope, scopes[1].records.len()),
        (&Scope::agent("a"), 1)
    );
    assert!(sort_in_memory(document::runs, &[r#"{"seq":1700000000000}"#]).is_err());
}

#[test]
fn an_unknown_type_is_kept_and_a_mistake_is_named() {
    let mut out = Facts::default();
    Neutral
        .read(r#"{"events":[{"type":"mood"}]}"#, &mut out)
        .unwrap();
    assert!(out.label.unknown);
    let error = Neutral
        .read(
            r#"{"events":[{"type":"tool_result","status":"fine"}]}"#,
            &mut out,
        )
        .unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with("in a `tool_result` event: unknown variant `fine`")
    );
}
