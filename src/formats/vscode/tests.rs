use serde_json::json;

use super::*;
use crate::formats::recognise::testing::{Reading, log};
use crate::formats::recognise::whole_file;

const SESSION: &str = include_str!("../../../tests/data/vscode-chat/session.json");
const STORY: [&str; 5] = [
    "Prompt: Run the tests",
    "call run_in_terminal",
    "result failed",
    "Reply: One fails.",
    "Completed",
];

fn snapshot() -> Value {
    json!({"kind": 0, "v": {"sessionId": "s", "initialLocation": "panel", "requests": [{"message": {"text": "Dropped"}}]}})
}

#[test]
fn a_call_that_is_shown_and_kept_counts_once_with_its_exit_code() {
    let reading = Reading::of(&FORMATS[0], SESSION);
    assert_eq!(reading.story(), STORY);
    assert_eq!(
        (
            reading.results()[0].exit_code,
            &*reading.results()[0].output
        ),
        (Some(1), "1 failed\n2 passed")
    );
}

#[test]
fn a_log_of_changes_reads_as_the_document_that_it_builds() {
    let mut request = serde_json::from_str::<Value>(SESSION).unwrap()["requests"][0].take();
    let result = request["result"].take();
    let mut changes = vec![
        snapshot(),
        json!({"kind": 2, "k": ["requests"], "i": 0, "v": [request]}),
    ];
    assert_eq!(Reading::of(&FORMATS[0], log(&changes)).story(), STORY[..1]);
    changes.push(json!({"kind": 1, "k": ["requests", 0, "result"], "v": result}));
    assert_eq!(Reading::of(&FORMATS[0], log(&changes)).story(), STORY);
    changes.push(json!({"kind": 3, "k": ["requests", 0, "result", "metadata"]}));
    assert_eq!(Reading::of(&FORMATS[0], log(&changes)).story(), STORY);
}

#[test]
fn a_change_that_does_not_fit_is_named() {
    let file = log(&[
        snapshot(),
        json!({"kind": 1, "k": ["requests", 7, "result"], "v": 1}),
    ]);
    let error = format!("{:#}", whole_file(file.as_bytes(), None).unwrap_err());
    assert!(error.ends_with("its change 2 does not fit"), "{error}");
}
