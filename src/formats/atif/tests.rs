use super::*;
use crate::formats::reader::{outline, read_all};
use crate::model::Scope;

const SAMPLE: &str = include_str!("../../../tests/data/atif/subagent.json");

#[test]
fn steps_keep_their_numbers_and_a_subagent_has_its_own() {
    let scopes = document::steps(&[SAMPLE]).unwrap().unwrap();
    let read = |scope: usize| {
        read_all(
            &FORMATS[0],
            scopes[scope].records.iter().map(String::as_str),
        )
    };
    let main = read(0);
    assert_eq!(
        outline(&main),
        [
            "Prompt How much flour is left?",
            "model Some(110)",
            r#"call ask_store {"item":"flour"}"#,
            "unknown 4 sacks",
            "model Some(125)",
            "Reply Noting it.",
            r#"call bash {"command":"echo 4 > flour"}"#,
            "failed Exit code: 1",
        ]
    );
    let calls = main.iter().filter_map(|event| match &event.fact {
        Fact::ToolCall(call) => Some((event.seq, call.id.as_str())),
        _ => None,
    });
    assert_eq!(calls.collect::<Vec<_>>(), [(3, "c1"), (4, "c1#4.1")]);
    assert_eq!(scopes[1].identity.scope, Scope::agent("store"));
    assert_eq!(
        outline(&read(1)),
        [
            "Injected How much flour is left?",
            "model Some(22)",
            "Reply 4 sacks"
        ]
    );
}
