use rusqlite::Connection;
use serde_json::json;

use super::serialised::to_json;
use super::*;
use crate::formats::Records;
use crate::formats::reader::{outline, read_all};

fn pack(value: &rmpv::Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, value).unwrap();
    bytes
}

#[test]
fn an_object_is_its_fields_and_a_pickle_is_left_alone() {
    let fields = rmpv::Value::Map(vec![
        ("content".into(), "hi".into()),
        (7.into(), 1.5.into()),
    ]);
    let object = rmpv::Value::Array(vec!["os".into(), "system".into(), fields]);
    let packed = pack(&rmpv::Value::Ext(5, pack(&object)));
    assert_eq!(
        to_json("msgpack", &packed),
        json!({"content": "hi", "7": 1.5})
    );
    assert_eq!(to_json("pickle", b"cos"), "Y29z");
    let nested = (0..5000).fold(vec![0xc0], |inner, _| pack(&rmpv::Value::Ext(0, inner)));
    assert!(to_json("msgpack", &nested).is_string());
}

#[test]
fn a_message_counts_once_through_forks_and_removals() {
    let message = |class: &str, id: &str| json!({"lc": 1, "id": ["messages", class], "kwargs": {"id": id, "content": id}});
    let (ask, first, second) = (
        message("HumanMessage", "ask"),
        message("AIMessage", "first"),
        message("AIMessage", "second"),
    );
    let db = Connection::open_in_memory().unwrap();
    db.execute_batch(
        "CREATE TABLE checkpoints (thread_id, checkpoint_ns, checkpoint_id, parent_checkpoint_id, type, checkpoint, metadata);
        CREATE TABLE writes (thread_id, checkpoint_ns, checkpoint_id, task_id, idx, channel, type, value);
        INSERT INTO writes VALUES ('t', '', '2', 'task', -3, '__interrupt__', 'null', NULL)",
    ).unwrap();
    for (id, parent, messages) in [
        ("1", None, json!([ask])),
        ("2", Some("1"), json!([ask, first])),
        ("3", Some("1"), json!([ask, second])),
        ("4", Some("3"), json!([second])),
    ] {
        let checkpoint =
            json!({"channel_values": {"messages": messages, "branch:to:model": null}}).to_string();
        db.execute(
            "INSERT INTO checkpoints VALUES ('t', '', ?, ?, 'json', ?, '{}')",
            (id, parent, checkpoint),
        )
        .unwrap();
    }
    let offer = database::offers(&db).unwrap().unwrap().remove(0);
    let Records::Items(records) = (offer.read)().unwrap() else {
        panic!("no items");
    };
    let events = read_all(&FORMATS[0], records.iter().map(String::as_str));
    assert_eq!(
        outline(&events),
        [
            "Prompt ask",
            "model None",
            "Reply first",
            "Interrupted",
            "model None",
            "Reply second"
        ]
    );
    let has = |fact: Fact| events.iter().any(|event| event.fact == fact);
    assert!(
        has(Fact::Rewind {
            to: Some(Key::of("1"))
        }) && has(Fact::Forget(vec![Key::of("ask")]))
    );
    let state = json!({"messages": [{"id": "second", "content": "second", "type": "ai"}]});
    assert!(has(Fact::State(StateChange::Snapshot(Json::of(&state)))));
}
