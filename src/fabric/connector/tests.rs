use std::rc::Rc;

use serde_json::json;

use super::*;
use crate::fabric::LATEST;
use crate::fabric::fixture::{DID, Fixture, link_to};

fn document(name: &str, members: &str) -> String {
    format!(r#"{{"schema":"{SCHEMA_PREFIX}{name}",{members}}}"#)
}

/// Writes a manifest with one chunk, every element being an entity of its own.
fn publish(fixture: &Fixture, manifest: &str, events: &[&str]) {
    let chunk = format!("chunk{}", events.len());
    let mut links = Vec::new();
    for (number, event) in events.iter().enumerate() {
        fixture.set(&format!("{chunk}.{number}"), event);
        links.push(link_to(&format!("{chunk}.{number}")));
    }
    fixture.set(
        &chunk,
        &document(
            "session-chunk",
            &format!(r#""events":[{}]"#, links.join(",")),
        ),
    );
    fixture.set(
        "part",
        &format!(r#"{{"contentHash":"{chunk}","link":{}}}"#, link_to(&chunk)),
    );
    fixture.set(
        manifest,
        &document(
            "session.v1",
            &format!(r#""driver":"acp","chunks":[{}]"#, link_to("part")),
        ),
    );
}

fn index(fixture: &Fixture, manifest: &str) {
    let row =
        r#""key":"k","nativeSessionId":"s1","archived":false,"active":null,"syncStatus":"stale""#;
    fixture.set(
        "row",
        &format!(r#"{{{row},"manifest":{}}}"#, link_to(manifest)),
    );
    fixture.set(
        "of:all",
        &document(
            "session-index",
            &format!(
                r#""bucket":"all","generation":2,"sessions":[{}]"#,
                link_to("row")
            ),
        ),
    );
}

fn published(fixture: &Fixture) -> Vec<String> {
    let file = Rc::new(fixture.open());
    let [roots] = &file.connectors(LATEST).unwrap()[..] else {
        panic!("one connector")
    };
    let session = roots.sessions(&file).unwrap().remove(0).unwrap();
    assert_eq!(
        (session.native_id.as_str(), session.status().name()),
        ("s1", "unarchived")
    );
    let describe = |publication: Result<Publication>| match publication {
        Ok(publication) => format!(
            "{} {}",
            publication.manifest_id,
            publication.events.join(" ")
        ),
        Err(error) => error.root_cause().to_string(),
    };
    session.publications().unwrap().map(describe).collect()
}

#[test]
fn both_layouts_give_each_revision_of_a_manifest() {
    for second in ["first", "second"] {
        let fixture = Fixture::new();
        publish(&fixture, "first", &["1"]);
        index(&fixture, "first");
        publish(&fixture, second, &["1", r#"{"$stream":true}"#]);
        index(&fixture, second);
        assert_eq!(
            published(&fixture),
            [
                "first 1".into(),
                format!(r#"{second} 1 {{"$stream":true}}"#)
            ]
        );
    }
}

#[test]
fn a_missing_event_fails_its_revision() {
    let fixture = Fixture::new();
    publish(&fixture, "manifest", &["1", "2"]);
    index(&fixture, "manifest");
    fixture.sql("DELETE FROM revision WHERE id = 'chunk2.1'");
    assert_eq!(
        published(&fixture),
        ["the link to chunk2.1 cannot be followed (dangling)"]
    );
}

#[test]
fn a_root_quoted_in_a_transcript_is_no_root() {
    let fixture = Fixture::new();
    publish(
        &fixture,
        "manifest",
        &[&document(
            "session-index",
            r#""bucket":"all","ownerDid":"other","sessions":[]"#,
        )],
    );
    index(&fixture, "manifest");
    let connectors = fixture.open().connectors(LATEST).unwrap();
    assert_eq!(
        json!(connectors),
        json!([{
            "recentIndex": null, "allIndex": "of:all", "health": null, "commands": [queue_id(DID, None)], "receipts": null,
        }])
    );
}

#[test]
fn status_is_as_of_a_seq() {
    let fixture = Fixture::new();
    let cells = r#""target":{"cells":{"health":"health","allIndex":"all","commands":"queue","receipts":"receipts"}}"#;
    fixture.set(
        "of:health",
        &document("health.v1", &format!(r#""status":"starting",{cells}"#)),
    );
    index(&fixture, "manifest");
    let command = document(
        "command.v1",
        r#""id":"c1","sourceId":"s","nativeSessionId":"s1","type":"cancel","createdAt":"now""#,
    );
    fixture.set("of:queue", &json!([command, "junk"]).to_string());
    fixture.set(
        "of:receipts",
        &document(
            "command-receipts.v1",
            r#""receipts":[{"commandId":"c1","status":"succeeded"}]"#,
        ),
    );
    fixture.patch(
        "of:health",
        r#"[{"op":"replace","path":"/value/status","value":"ready"}]"#,
    );

    let file = Rc::new(fixture.open());
    let status = |seq| {
        json!(
            file.connectors(seq)
                .unwrap()
                .remove(0)
                .status(&file, seq)
                .unwrap()
        )
    };
    let (early, late) = (status(1), status(LATEST));
    assert_eq!(
        [
            &early["host"]["status"],
            &early["indexes"],
            &early["commands"]
        ],
        [&json!("starting"), &json!([]), &json!([])]
    );
    assert_eq!(
        [&late["host"]["status"], &late["indexes"][0]["rows"]],
        [&json!("ready"), &json!({"stale": 1})]
    );
    assert_eq!(late["commands"][0]["status"], "succeeded");
    assert_eq!(
        late["commands"][1],
        json!({"queue": "of:queue", "valid": false, "status": null, "command": "junk"})
    );
}
