use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use ed25519_dalek::{Signature, SigningKey};
use serde_json::{Value, json};

use crate::http::{Request, Server, response};
use crate::support::{Machine, column};

const DID: &str = "did:key:zTeam";
const SEED: [u8; 32] = [7; 32];

fn link(id: &str) -> Value {
    json!({ "/": { "link@1": { "id": id } } })
}

/// Each write is a commit that sets an entity's value in a scope.
fn write_space(machine: &Machine, name: &str, writes: &[(&str, &str, Value)]) {
    let db = rusqlite::Connection::open(machine.path(name)).unwrap();
    db.execute_batch(include_str!("../../src/fabric/fixture.sql"))
        .unwrap();
    for (seq, (id, scope, value)) in (1..).zip(writes) {
        db.execute(r#"INSERT INTO "commit" (seq) VALUES (?)"#, [seq])
            .unwrap();
        db.execute(
            "INSERT INTO revision VALUES ('', ?1, ?2, ?3, 0, 'set', ?4, ?3)",
            (id, scope, seq, json!({ "value": value }).to_string()),
        )
        .unwrap();
    }
}

pub fn linked_space() -> Machine {
    let machine = Machine::new();
    let writes = [
        ("child", "space", json!({ "n": 1 })),
        (
            "root",
            "space",
            json!({ "items": [link("child")], "lost": link("nowhere") }),
        ),
        ("child", "space", json!({ "n": 2 })),
        ("child", "user:ada", json!({ "n": 1 })),
    ];
    write_space(&machine, "team.sqlite", &writes);
    machine
}

pub fn connector_space() -> Machine {
    let machine = Machine::new();
    let schema = |name| format!("commonfabric.agent-connector.{name}.v1");
    let event = |kind, text| json!({ "sessionId": "s1", "update": { "sessionUpdate": kind, "content": { "type": "text", "text": text } } });
    let manifest = |events: Value| json!({ "schema": schema("session"), "driver": "acp", "chunks": [{ "link": { "events": events } }] });
    let row = json!({ "key": "lab/s1", "sourceId": "lab", "nativeSessionId": "s1", "title": "Why?", "cwd": "/app", "active": true, "syncStatus": "stale", "manifest": link("manifest") });
    let index = |generation| json!({ "schema": schema("session-index"), "bucket": "all", "generation": generation, "sessions": [link("row")], "sources": [{ "id": "lab", "complete": false }] });
    let writes = [
        (
            "manifest",
            "space",
            manifest(json!([event("user_message_chunk", "Why?")])),
        ),
        ("row", "space", row),
        ("index", "space", index(1)),
        (
            "manifest",
            "space",
            manifest(json!([
                event("user_message_chunk", "Why?"),
                event("agent_message_chunk", "Because.")
            ])),
        ),
        ("index", "space", index(2)),
    ];
    write_space(&machine, "agents.sqlite", &writes);
    machine
}

#[test]
fn links_are_followed_at_one_seq_and_marked_where_they_cannot_be() {
    let machine = linked_space();
    let before = std::fs::read(machine.path("team.sqlite")).unwrap();
    let followed = |flags: &[&str]| {
        machine.json(
            &[
                &["value-at", "team.sqlite", "root", "--follow-links"],
                flags,
            ]
            .concat(),
        )
    };
    assert_eq!(
        followed(&["--seq", "2"])["value"],
        json!({ "items": [{ "n": 1 }], "lost": { "$link": { "id": "nowhere" }, "$unresolved": "dangling" } })
    );
    assert_eq!(followed(&["--path", "items/0/n"])["value"], 2);
    assert_eq!(
        machine.json(&["provenance", "team.sqlite", "root", "--path", "items"])["links"],
        json!([{ "space": null, "id": "child", "scope": "space", "seq": 3 }])
    );
    assert!(
        machine
            .error(&["timeline", "team.sqlite"])
            .contains("agentdbg history")
    );
    assert!(
        std::fs::read(machine.path("team.sqlite")).unwrap() == before && !machine.store().exists()
    );
}

#[test]
fn a_value_is_found_across_scopes_and_links() {
    let machine = linked_space();
    let found = |wanted: &str, flags: &[&str]| {
        machine.pipe(
            wanted,
            &[&["history", "team.sqlite", "--match", "-", "--json"], flags].concat(),
        )
    };
    assert_eq!(
        column(
            &found(r#"{"n":1}"#, &["child", "--all-scopes"]).json(),
            "scope"
        ),
        ["space", "user:ada"]
    );
    assert_eq!(
        found(
            r#"[{"n":1}]"#,
            &["root", "--path", "items", "--follow-links"]
        )
        .json()[0]["links"][0]["seqs"],
        json!([1])
    );
    assert!(
        found(
            r#"[{"n":9}]"#,
            &["root", "--path", "items", "--follow-links"]
        )
        .expect_code(1)
        .stderr
        .contains("child never held")
    );
}

#[test]
fn a_connectors_runs_are_imported_with_every_published_revision() {
    let machine = connector_space();
    let id = machine.load("agents.sqlite");
    machine.ok(&["load", "agents.sqlite", "--full"]);
    let run = &machine.json(&["list"])[0];
    assert_eq!(
        json!([
            run["title"],
            run["status"],
            run["sync"],
            run["cwd"],
            run["driver"]
        ]),
        json!(["Why?", "active", "stale", "/app", "acp"])
    );
    assert_eq!(
        column(&machine.json(&["show", &id])["stages"], "kind"),
        ["prompt", "response"]
    );
    for entity in ["run", "manifest"] {
        assert_eq!(
            column(
                &machine.json(&["history", "catalog", &format!("{entity}:{id}")]),
                "op"
            ),
            ["set", "patch"]
        );
    }
    let generation = |seq| {
        machine.json(&["status", "agents.sqlite", "--seq", seq])["connectors"][0]["indexes"][0]["generation"].clone()
    };
    assert_eq!([generation("3"), generation("5")], [1, 2]);
}

fn is_signed(request: &Request) -> bool {
    let verify = || {
        let auth = request.headers.get("cf-request-auth")?;
        let field = |name| {
            auth.split([' ', ';'])
                .find_map(|part| part.strip_prefix(name))
        };
        let (host, did) = (
            &request.headers["host"],
            request.headers.get("cf-user-did")?,
        );
        let message = format!(
            "common-toolshed-first-party-request-v1\nmethod: GET\nauthority: {host}\npath: {}\nuser-did: {did}\nissued-at: {}\nvalid-until: {}\nproof-kind: ed25519",
            request.path,
            field("issued-at=")?,
            field("valid-until=")?,
        );
        let signature = Signature::from_slice(
            &URL_SAFE_NO_PAD
                .decode(request.headers.get("cf-request-proof")?)
                .ok()?,
        )
        .ok()?;
        SigningKey::from_bytes(&SEED)
            .verifying_key()
            .verify_strict(message.as_bytes(), &signature)
            .ok()
    };
    verify().is_some()
}

/// The server answers downloads with the status in the returned cell; 206 cuts one short, and 203 sends junk.
fn dump_server(machine: &Machine) -> (Server, Arc<AtomicU16>) {
    let key = STANDARD.encode(
        [
            &hex::decode("302e020100300506032b657004220420").unwrap()[..],
            &SEED,
        ]
        .concat(),
    );
    machine.write(
        "key.pem",
        format!(
            "-----BEGIN {0}-----\n{key}\n-----END {0}-----\n",
            "PRIVATE KEY"
        ),
    );
    let (dump, mode) = (
        std::fs::read(machine.path("team.sqlite")).unwrap(),
        Arc::new(AtomicU16::new(200)),
    );
    let status = Arc::clone(&mode);
    let server = Server::start(move |request, _| match status.load(Ordering::Relaxed) {
        0 => Vec::new(),
        _ if !is_signed(request) => response(401, "", r#"{"error":"bad proof"}"#),
        _ if request.path.ends_with("/dump") => {
            response(200, "", json!({ "spaces": [{ "space": DID }] }).to_string())
        }
        200 => response(200, "", &dump),
        203 => response(200, "", "<html>"),
        206 => response(200, "", &dump)[..dump.len() / 2].to_vec(),
        status => response(status, "", r#"{"error":"no"}"#),
    });
    (server, mode)
}

#[test]
fn a_failed_pull_says_why_and_leaves_the_cached_copy() {
    let machine = linked_space();
    let (server, mode) = dump_server(&machine);
    let pull = [
        "pull",
        "Team",
        "--force",
        "--remote",
        &server.url,
        "--identity",
        "key.pem",
    ];
    assert!(machine.error(&pull[..5]).contains("CF_IDENTITY"));
    assert_eq!(machine.json(&pull)["pulled"][0]["did"], DID);
    for (status, cause) in [
        (403, "MEMORY_DUMP_DIDS"),
        (404, "404"),
        (206, "cut short"),
        (203, "not a sound space"),
    ] {
        mode.store(status, Ordering::Relaxed);
        assert!(machine.error(&pull).contains(cause), "{status}");
        assert_eq!(machine.json(&["value-at", DID, "child"])["value"]["n"], 2);
    }
    mode.store(0, Ordering::Relaxed);
    let offline = machine
        .run(&[
            "value-at",
            "Team",
            "child",
            "--remote",
            &server.url,
            "--json",
        ])
        .expect_code(0);
    assert!(
        offline.stderr.contains("s old") && offline.json()["value"]["n"] == 2,
        "{}",
        offline.stderr
    );
}

#[test]
fn a_signature_never_follows_a_redirect_to_another_host() {
    let machine = linked_space();
    let (elsewhere, _) = dump_server(&machine);
    let location = format!("location: {}/api/storage/memory/dump\r\n", elsewhere.url);
    let redirecting = Server::start(move |_, _| response(307, &location, ""));
    machine.error(&[
        "pull",
        "--all",
        "--remote",
        &redirecting.url,
        "--identity",
        "key.pem",
    ]);
    assert!(is_signed(&redirecting.requests()[0]));
    assert!(
        elsewhere
            .requests()
            .iter()
            .all(|request| !request.headers.contains_key("cf-request-proof"))
    );
}
