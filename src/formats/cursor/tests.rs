use rusqlite::Connection;
use serde_json::json;

use super::*;
use crate::formats::Records;
use crate::formats::reader::{outline, read_all};
use crate::formats::recognise::testing::Reading;

#[test]
fn a_transcript_has_calls_and_no_results() {
    let reading = Reading::of(
        &FORMATS[0],
        include_str!("../../../tests/data/cursor/transcript.jsonl"),
    );
    assert_eq!(
        reading.story(),
        ["Prompt: Add a licence", "call Write", "Reply: I added it."]
    );
}

#[test]
fn a_database_gives_bubbles_in_their_listed_order_and_no_key() {
    let db = Connection::open_in_memory().unwrap();
    db.execute_batch("CREATE TABLE cursorDiskKV (key TEXT UNIQUE, value BLOB)")
        .unwrap();
    let shell = json!({"name": "run_terminal_cmd", "toolCallId": "c\nfc", "status": "completed", "rawArgs": r#"{"command":"make"}"#,
        "params": r#"{"pathEncryptionKey":"hush"}"#, "result": r#"{"output":"no rule","exitCodeV2":2}"#});
    for (key, value) in [
        ("composerData:empty", json!({"composerId": "empty"})),
        (
            "composerData:a",
            json!({"composerId": "a", "blobEncryptionKey": "hush",
            "fullConversationHeadersOnly": [{"bubbleId": "z"}, {"bubbleId": "y"}]}),
        ),
        (
            "bubbleId:a:y",
            json!({"bubbleId": "y", "type": 2, "toolFormerData": shell}),
        ),
        (
            "bubbleId:a:z",
            json!({"bubbleId": "z", "type": 1, "text": "Build"}),
        ),
    ] {
        db.execute(
            "INSERT INTO cursorDiskKV VALUES (?, ?)",
            [key, &value.to_string()],
        )
        .unwrap();
    }
    let [offer] = <[_; 1]>::try_from(database::offers(&db).unwrap().unwrap())
        .ok()
        .unwrap();
    let Records::Items(records) = (offer.read)().unwrap() else {
        panic!("no items");
    };
    assert!(!records.concat().contains("hush"));
    let again = records.iter().chain(records.last());
    assert_eq!(
        outline(&read_all(&FORMATS[0], again.map(String::as_str))),
        [
            "Prompt Build",
            r#"call run_terminal_cmd {"command":"make"}"#,
            "failed no rule"
        ]
    );
}
