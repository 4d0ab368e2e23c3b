use std::path::Path;

use rusqlite::Connection;
use serde_json::Value;

use super::*;
use crate::formats::recognise::testing::Reading;
use crate::formats::{Offer, Records};
use crate::model::{Fact, FileOp, Key, ToolStatus};

const EXPORT: &str = include_str!("../../../tests/data/opencode/export.json");

fn reply(mut info: Value, parts: &[Value]) -> Reading {
    info["role"] = json!("assistant");
    let session = json!({"id": "ses_1", "time": {}});
    let export = json!({"info": session, "messages": [{"info": info, "parts": parts}]});
    Reading::of(&SESSIONS, export.to_string())
}

#[test]
fn an_export_gives_its_conversation_and_counts_usage_once() {
    let reading = Reading::of(&SESSIONS, EXPORT);
    assert_eq!(
        reading.story(),
        [
            "compaction",
            "Summary: Summary so far: complet…",
            "Prompt: Add a line about runnin…",
            "call read",
            "result ok",
            "call edit",
            "result ok",
            "Reply: The README now says how…",
            "Completed",
        ]
    );
    assert_eq!(reading.tokens(), [2253 + 725, 52650 + 16928, 1170 + 376]);
}

#[test]
fn only_a_turns_diff_makes_numbered_lines_a_whole_file() {
    let content =
        "# todo-app\n\nA tiny to-do list. Titles may hold any language: Café, 買い物, ✅.\n"
            .to_owned();
    let stream = Reading::of(
        &FORMATS[1],
        include_str!("../../../tests/data/opencode-stream/run.jsonl"),
    );
    let (first_line, text) = (1, content.clone());
    assert_eq!(
        stream.results()[0].files[0].op,
        FileOp::ReadLines { first_line, text }
    );
    assert_eq!(stream.tokens(), [2253, 52650, 1170]);
    let export = Reading::of(&SESSIONS, EXPORT);
    assert_eq!(export.results()[1].files[0].before.as_ref(), Some(&content));
    assert_eq!(export.results()[0].files[0].op, FileOp::Read { content });
}

#[test]
fn a_forks_copy_has_the_same_keys() {
    let keys = |export: &str| -> Vec<Key> {
        let key = |fact| match fact {
            Fact::ModelCall(call) => call.key,
            Fact::ToolCall(call) => call.key,
            Fact::Text(text) => text.key,
            Fact::Spend(spend) => spend.key,
            _ => None,
        };
        // The sample begins with a compaction, before any prompt.
        Reading::of(&SESSIONS, export)
            .facts
            .into_iter()
            .filter_map(key)
            .skip(1)
            .collect()
    };
    let fork = EXPORT
        .replace("ses_", "ses_x")
        .replace("msg_", "msg_x")
        .replace("prt_", "prt_x");
    assert_eq!(keys(EXPORT).len(), 9);
    assert_eq!(keys(EXPORT), keys(&fork));
}

#[test]
fn failures_are_told_apart() {
    let bash = |mut state: Value| {
        state["input"] = json!({"command": "make"});
        json!({"type": "tool", "tool": "bash", "callID": "c", "state": state})
    };
    let reading = reply(
        json!({"error": {"name": "APIError", "data": {"message": "Busy", "statusCode": 529}}}),
        &[
            bash(json!({"status": "completed", "output": "", "metadata": {"exit": 2}})),
            bash(json!({"status": "error", "error": "The user rejected permission to use this"})),
            bash(json!({"status": "error", "error": "Tool execution aborted"})),
            bash(json!({"status": "running"})),
        ],
    );
    let statuses: Vec<_> = reading
        .results()
        .iter()
        .map(|result| result.status)
        .collect();
    assert_eq!(
        statuses,
        [
            ToolStatus::Failed,
            ToolStatus::Denied,
            ToolStatus::Interrupted
        ]
    );
    assert_eq!(
        reading.story()[7..],
        ["api error Some(529)", r#"Failed("Busy")"#]
    );
}

#[test]
fn a_change_that_no_edit_made_leaves_the_file_unknown() {
    let reading = reply(
        json!({}),
        &[json!({"type": "patch", "files": ["/app/a.lock"]})],
    );
    let Some(Fact::File { change, .. }) = reading.facts.last() else {
        panic!("{reading:?}");
    };
    assert!(matches!(change.op, FileOp::Unknown { .. }));
}

fn live_database(path: &Path) -> Connection {
    let db = Connection::open(path).unwrap();
    db.execute_batch(
        r#"PRAGMA journal_mode = WAL;
        CREATE TABLE session (id, project_id, parent_id, share_url, time_created);
        CREATE TABLE message (id, session_id, time_created, data);
        CREATE TABLE part (id, message_id, data);
        CREATE TABLE credential (value);
        INSERT INTO credential VALUES ('hunter2');
        INSERT INTO session VALUES ('ses_a', 'p', NULL, 'hunter2', 1), ('ses_b', 'p', 'ses_a', NULL, 2),
            ('ses_c', 'p', 'ses_b', NULL, 3);
        INSERT INTO message VALUES ('m', 'ses_a', 1, '{"role":"user"}');
        INSERT INTO part VALUES ('q', 'm', '{"type":"te'), ('p', 'm', '{"type":"text","text":"hi"}');"#,
    )
    .unwrap();
    db
}

fn read_database(path: &Path) -> Option<Vec<Items>> {
    let (db, _in_use) = crate::sqlite::open_read_only(path).unwrap();
    let read = |Offer { identity, read, .. }| match read().unwrap() {
        Records::Items(records) => Items { identity, records },
        other => panic!("{other:?}"),
    };
    Some(
        database::offers(&db)
            .unwrap()?
            .into_iter()
            .map(read)
            .collect(),
    )
}

#[test]
fn a_database_is_read_in_use_and_left_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("open code #1%.db");
    let writer = live_database(&path);
    let sessions = read_database(&path).unwrap();
    assert_eq!(
        sessions[0].records,
        [
            r#"{"id":"ses_a","projectID":"p","time":{"created":1}}"#,
            r#"{"role":"user","id":"m","sessionID":"ses_a"}"#,
            r#"{"type":"text","text":"hi","id":"p","sessionID":"ses_a","messageID":"m"}"#,
            r#"{"type":"te"#,
        ]
    );
    let grandchild = &sessions[2].identity;
    assert_eq!(
        (grandchild.native_id.as_deref(), grandchild.scope.agent_id()),
        (Some("ses_a"), Some("ses_c"))
    );

    drop(writer);
    assert_eq!(read_database(&path).unwrap(), sessions);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn another_database_is_not_opencodes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("other.db");
    Connection::open(&path)
        .unwrap()
        .execute("CREATE TABLE session (id)", [])
        .unwrap();
    assert!(read_database(&path).is_none());
}

#[test]
fn variables_move_the_database() {
    let found = |set: &[(&str, &str)]| {
        let variable = |name: &str| Some(set.iter().find(|(key, _)| *key == name)?.1.into());
        let home = Path::new("/home/a");
        homes(&Environment {
            home,
            variable: &variable,
            names_in: &|_| Vec::new(),
            text_of: &|_| None,
        })
        .remove(0)
    };
    assert_eq!(
        found(&[]),
        Path::new("/home/a/.local/share/opencode/opencode.db")
    );
    assert_eq!(
        found(&[("XDG_DATA_HOME", "/d"), ("OPENCODE_DB", "x.db")]),
        Path::new("/d/opencode/x.db")
    );
    assert_eq!(found(&[("OPENCODE_DB", "/x.db")]), Path::new("/x.db"));
}

#[test]
fn a_migrated_session_gains_only_what_version_2_added() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("opencode.db");
    let tables = r#"CREATE TABLE session_v2 (id, project_id, time_created);
        CREATE TABLE session_message (id, session_id, type, seq, data);
        INSERT INTO session_v2 VALUES ('ses_a', 'p', 1), ('ses_new', 'p', 4);
        INSERT INTO session_message VALUES ('n', 'ses_a', 'user', 2, '{"text":"more"}'),
            ('m', 'ses_a', 'user', 1, '{"text":"hi"}');"#;
    live_database(&path).execute_batch(tables).unwrap();
    let sessions = read_database(&path).unwrap();
    assert_eq!(sessions.len(), 4);
    let added = [r#"{"text":"more","id":"n","type":"user"}"#];
    assert_eq!(sessions[0].records[4..], added);
}

#[test]
fn a_whole_message_that_is_saved_again_gives_each_result_once() {
    let shell = |state: Value| json!({"type": "tool", "id": "t", "name": "shell", "state": state});
    let text = json!([{"type": "text", "text": "boom"}]);
    let failed = shell(
        json!({"status": "completed", "input": {"command": "make"}, "content": text, "metadata": {"exit": 2}}),
    );
    let refused = shell(
        json!({"status": "error", "error": {"type": "permission.rejected", "message": "No"}}),
    );
    let messages = json!([
        {"id": "msg_1", "type": "user", "text": "Go"},
        {"id": "msg_2", "type": "assistant", "content": [failed]},
        {"id": "msg_2", "type": "assistant", "content": [failed, refused], "finish": "stop", "tokens": {"input": 9}},
        {"id": "msg_3", "type": "idle", "outcome": "succeeded"},
    ]);
    let export = json!({"info": {"id": "ses_1", "time": {}}, "messages": messages});
    let reading = Reading::of(&SESSIONS, export.to_string());
    let story = [
        "Prompt: Go",
        "call shell",
        "result failed",
        "call shell",
        "result denied",
        "Completed",
    ];
    assert_eq!(reading.story(), story);
    assert_eq!(reading.tokens(), [9, 0, 0]);
}
