//! Databases, folders, archives, logs of several conversations, and sources that are saved again.

use std::io::Write;

use proptest::prelude::*;
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::{Machine, column, json_lines, seeded};
use crate::trace::Trace;

fn said(machine: &Machine, run: &str, flags: &[&str]) -> Vec<Value> {
    let messages = machine.json(&[&["value-at", run, "messages"], flags].concat());
    let parts = column(&messages["value"], "parts");
    parts.iter().map(|parts| parts[0]["text"].clone()).collect()
}

fn head(machine: &Machine) -> String {
    machine.json(&["list"])[0]["headSeq"].to_string()
}

/// What a load logs.
fn load_verbosely(machine: &Machine, path: &str) -> String {
    let output = machine.run(&["load", "--verbose", path]);
    output.expect_code(0).stderr
}

#[cfg(unix)]
#[test]
fn a_store_inside_the_watched_folder_loses_no_run() {
    let machine = Machine::new();
    let write = |name: &str| machine.write(name, Trace::new(name).prompt("Go").text());
    let runs = || machine.json(&["stats"])["runs"].clone();
    write("first");
    machine.load("first");
    std::fs::hard_link(machine.store(), machine.path("hard-link")).unwrap();
    std::os::unix::fs::symlink(machine.store(), machine.path("link")).unwrap();
    let mut watcher = machine.start(&["load", "--watch", "."]);
    let mut lines =
        std::io::BufRead::lines(std::io::BufReader::new(watcher.0.stdout.take().unwrap()));
    lines.next();
    assert_eq!(runs(), 1);
    write("second");
    assert!(lines.next().unwrap().unwrap().ends_with("new"));
    write("node_modules/third");
    machine.load("node_modules/third");
    drop(watcher);
    crate::support::eventually(|| runs() == 3);
    machine.ok(&["verify"]);
    assert!(
        machine
            .error(&["load", "hard-link"])
            .contains("part of the store")
    );
}

const SESSION: &str = r#"{"id":"ses_a","projectID":"p","time":{"created":1}}"#;

fn opencode_database(machine: &Machine, name: &str) -> Connection {
    let db = Connection::open(machine.path(name)).unwrap();
    db.execute_batch(
        r#"PRAGMA journal_mode = WAL;
        CREATE TABLE session (id, project_id, time_created);
        CREATE TABLE message (id, session_id, time_created, time_updated, data);
        CREATE TABLE part (id, message_id, session_id, time_updated, data);
        INSERT INTO session VALUES ('ses_a', 'p', 1), ('ses_b', 'p', 1);
        INSERT INTO message VALUES ('msg_1', 'ses_a', 1, 1, '{"role":"user"}');
        INSERT INTO part VALUES ('prt_1', 'msg_1', 'ses_a', 1, '{"type":"text","text":"one"}');"#,
    )
    .unwrap();
    db
}

#[test]
fn only_the_changed_sessions_of_a_database_of_any_name_are_read_again() {
    for path in ["data", "data/sessions"] {
        let machine = Machine::new();
        machine.write("data/notes", "no trace");
        let db = opencode_database(&machine, "data/sessions");
        assert!(load_verbosely(&machine, path).contains("2 conversations, 2 read"));
        // Only the log changes.
        db.execute_batch("UPDATE part SET data = replace(data, 'one', 'two'), time_updated = 2")
            .unwrap();
        assert!(load_verbosely(&machine, path).contains("2 conversations, 1 read"));
        assert_eq!(said(&machine, "ses_a", &[]), ["two"]);
        assert_eq!(column(&machine.json(&["list"]), "sync"), ["complete"; 2]);
    }
}

#[test]
fn a_folder_of_sessions_is_one_source_on_disk_and_in_an_archive() {
    let files = [
        ("session/p/ses_a.json", SESSION),
        ("session/p/ses_b.json", &SESSION.replace("ses_a", "ses_b")),
        (
            "message/ses_a/msg_1.json",
            "{\n\"id\": \"msg_1\", \"sessionID\": \"ses_a\", \"role\": \"user\"\n}",
        ),
        (
            "part/msg_1/prt_1.json",
            r#"{"id":"prt_1","sessionID":"ses_a","messageID":"msg_1","type":"text","text":"one"}"#,
        ),
    ];
    let machine = Machine::new();
    let mut zip = zip::ZipWriter::new(std::fs::File::create(machine.path("saved")).unwrap());
    for (name, text) in files {
        machine.write(&format!("data/storage/{name}"), text);
        zip.start_file(
            format!("storage/{name}"),
            zip::write::SimpleFileOptions::default(),
        )
        .unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap();
    assert_eq!(machine.json(&["load", "saved"])["new"], 2);
    let report = machine.json(&["load", "data"]);
    assert_eq!(
        json!([report["unchanged"], report["skipped"]]),
        json!([2, []])
    );
    opencode_database(&machine, "migrated.db");
    assert_eq!(machine.json(&["load", "migrated.db"])["unchanged"], 2);

    machine.write(
        "data/storage/part/msg_1/prt_1.json",
        files[3].1.replace("one", "three"),
    );
    assert!(load_verbosely(&machine, "data").contains("2 conversations, 1 read"));
    assert_eq!(said(&machine, "ses_a", &[]), ["three"]);
}

#[test]
fn a_refresh_tells_of_a_source_that_it_cannot_read() {
    let machine = Machine::new();
    machine.ok(&["load"]);
    machine.write(
        ".local/share/opencode/opencode.db",
        "SQLite format 3\0 and then nonsense",
    );
    let listed = machine.run(&["list"]).expect_code(0);
    assert!(
        listed.stderr.contains("opencode.db were not picked up"),
        "{listed:?}"
    );
}

#[test]
fn verbose_says_why_each_file_was_taken_or_passed_over() {
    let machine = Machine::new();
    machine.write("runs/s", Trace::new("s").prompt("Go").text());
    machine.write("runs/table", "a,b\n1,2\n");
    let log = load_verbosely(&machine, "runs");
    assert!(log.contains("s: taken as claude-code"), "{log}");
    assert!(
        log.contains("table: passed over: it looks like a table"),
        "{log}"
    );
    assert!(load_verbosely(&machine, "runs").contains("s: unchanged"));
    assert!(!machine.run(&["load", "runs"]).stderr.contains("debug"));
}

#[test]
fn a_record_over_the_limit_is_named_and_costs_no_line_before_it() {
    let prompt = json!({ "type": "prompt", "text": "turn 0" });
    for (text, key, sign) in [
        (
            Trace::new("s").prompt("turn 0").reply("Done").text(),
            "sync",
            json!("partial"),
        ),
        (threads(&[("s", 0)]), "sync", json!("partial")),
        (
            json_lines([&json!({ "agentdbg": 1, "run": "s" }), &prompt]),
            "damagedRecords",
            json!(1),
        ),
    ] {
        let machine = Machine::new();
        machine.write("log", text + r#"{"type":"user","text":""#);
        let file = std::fs::File::options()
            .write(true)
            .open(machine.path("log"));
        file.unwrap().set_len(513 << 20).unwrap();
        let error = machine.error(&["load", "log"]);
        assert!(error.contains("line 3 is longer than 512 MiB"), "{error}");
        assert_eq!(said(&machine, "s", &[])[0], "turn 0");
        assert_eq!(machine.json(&["list"])[0][key], sign);
    }
}

#[test]
fn a_file_that_gives_hardly_a_step_warns() {
    let machine = Machine::new();
    let mut trace = Trace::new("s")
        .prompt("Go")
        .reply("No")
        .prompt("Do")
        .reply("Done");
    machine.write("sound", trace.text());
    for record in &mut trace.records {
        record["message"] = json!({ "role": record["type"], "pieces": ["in another layout"] });
    }
    trace
        .records
        .push(json!({ "type": "system", "parentUuid": null, "sessionId": "s" }));
    machine.write("alike", trace.text());
    for command in ["show", "load"] {
        let warns = |file| {
            let stderr = machine.run(&[command, file]).expect_code(0).stderr;
            stderr.contains("read as claude-code, but 5 of its 5 records gave no step")
        };
        assert!(warns("alike") && !warns("sound"), "{command}");
    }
}

#[test]
fn state_that_copies_itself_is_refused_at_its_limit() {
    let machine = Machine::new();
    let copy = |path: String| json!({ "type": "STATE_DELTA", "delta": [{ "op": "copy", "from": "", "path": path }] });
    let wide = Vec::from_iter((0..40).map(|index| copy(format!("/{index}"))));
    let deep = Vec::from_iter((0..12).map(|index| copy("/a".repeat(1 << index))));
    for (patches, limit) in [(wide, "64 MiB"), (deep, "500 levels")] {
        machine.write("log", threads(&[("a", 0)]) + &json_lines(&patches));
        let error = machine.error(&["value-at", "log", "state"]);
        assert!(error.contains(limit) && error.contains("seq"), "{error}");
        machine.ok(&["value-at", "log", "state", "--seq", "6"]);
        machine.ok(&["show", "log"]);
    }
}

/// AG-UI turns, each a thread and how many lines of another kind follow its text.
fn threads(turns: &[(&str, usize)]) -> String {
    let turn = |(index, &(thread, filler)): (usize, &(&str, usize))| {
        let start = json!({ "type": "RUN_STARTED", "threadId": thread });
        let text = json!({ "type": "TEXT_MESSAGE_CHUNK", "role": "user", "messageId": format!("m{index}"), "delta": format!("turn {index}") });
        json_lines([&start, &text]) + &"{\"type\":\"RAW\"}\n".repeat(filler)
    };
    turns.iter().enumerate().map(turn).collect()
}

#[test]
fn a_thread_keeps_its_line_numbers_across_the_lines_of_others() {
    let machine = Machine::new();
    let seqs = |run| {
        column(
            &machine.json(&["value-at", run, "messages"])["value"],
            "seq",
        )
    };
    let turns = [
        ("a", 0),
        ("b", 2000),
        ("a", 0),
        ("b", 3),
        ("a", 0),
        ("c", 0),
    ];
    for count in [1, 3, 6] {
        machine.write("log", threads(&turns[..count]));
        assert_eq!(machine.json(&["load", "log"])["rewritten"], 0);
    }
    assert_eq!(
        json!([seqs("a"), seqs("b"), seqs("c")]),
        json!([[2, 2006, 2013], [4, 2008], [2015]])
    );
    machine.write("copy", machine.ok(&["export", "c", "--format", "raw"]));
    assert_eq!(machine.json(&["load", "copy", "--full"])["unchanged"], 1);
    assert_eq!(machine.json(&["load", "log", "--full"])["unchanged"], 3);

    // A turn of `a` appears where it had a gap, and every other line stays in its place.
    machine.write("log", threads(&turns).replacen("\"b\"", "\"a\"", 1));
    machine.load("log");
    assert_eq!(
        said(&machine, "a", &[]),
        ["turn 0", "turn 1", "turn 2", "turn 4"]
    );
    assert_eq!(
        said(&machine, "a", &["--seq", "2013"]),
        ["turn 0", "turn 2", "turn 4"]
    );
    machine.ok(&["verify"]);
}

/// The spans of a turn in the order in which they end, each as a request of its own.
fn spans(turn: u64, prompt: Option<&str>) -> [Value; 3] {
    let text = |key, value: &str| json!({ "key": key, "value": { "stringValue": value } });
    let request = |id: u64, operation, said: Option<Value>| {
        let usual = [
            text("gen_ai.conversation.id", "c"),
            text("gen_ai.operation.name", operation),
            text("filler", &"x".repeat(3000)),
        ];
        // The later turn started first.
        let start = 1_800_000_000_000_000_000 - turn * 100 + id;
        let span = json!({
            "traceId": format!("a{turn}"), "spanId": format!("b{id}"), "parentSpanId": (id > 0).then_some("b0"),
            "startTimeUnixNano": start, "attributes": Vec::from_iter(usual.into_iter().chain(said)),
        });
        json!({ "resourceSpans": [{ "resource": { "attributes": [text("service.name", "shop")] }, "scopeSpans": [{ "spans": [span] }] }] })
    };
    [
        request(1, "chat", None),
        request(2, "execute_tool", None),
        request(
            0,
            "invoke_agent",
            prompt.map(|prompt| text("input.value", prompt)),
        ),
    ]
}

#[test]
fn an_otlp_log_in_pieces_has_the_seqs_that_it_has_at_once() {
    let lines = [spans(1, None), spans(2, Some("Go")), spans(3, None)].concat();
    let (whole, pieces) = (Machine::new(), Machine::new());
    whole.write("log", json_lines(&lines));
    whole.load("log");
    // The second turn's spans wait for their prompt, so that turn is not cut.
    for count in [1, 2, 3, 6, 8, 9] {
        pieces.write("log", json_lines(&lines[..count]));
        pieces.load("log");
    }
    for command in [&["timeline", "c"], &["export", "c"]] {
        assert_eq!(pieces.json(command), whole.json(command));
    }
    assert_eq!(
        whole.json(&["value-at", "c", "messages", "--seq", "4"])["value"]
            .as_array()
            .unwrap()
            .last()
            .unwrap()["parts"][0]["text"],
        "Go"
    );
}

fn document(format: &str, [first, second]: &[String; 2]) -> Value {
    match format {
        "atif" => json!({ "schema_version": "ATIF-v1.4", "session_id": "s", "steps": [
            { "step_id": 1, "source": "user", "message": first },
            { "step_id": 2, "source": "agent", "message": second },
        ] }),
        "gemini" => json!({ "sessionId": "s", "projectHash": "p", "messages": [
            { "id": "1", "type": "user", "content": first },
            { "id": "2", "type": "gemini", "content": second },
        ] }),
        _ => json!({ "info": { "id": "ses_s", "time": {} }, "messages": [
            { "info": { "id": "m1", "role": "user" }, "parts": [{ "id": "p1", "messageID": "m1", "type": "text", "text": first }] },
            { "info": { "id": "m2", "role": "assistant" }, "parts": [{ "id": "p2", "messageID": "m2", "type": "text", "text": second }] },
        ] }),
    }
}

proptest! {
    #![proptest_config(seeded(3))]

    #[test]
    fn a_log_of_several_threads_cut_anywhere_gives_what_it_gives_at_once(cuts in prop::collection::vec(0.1..1.0, 2)) {
        let text = threads(&[("a", 1), ("b", 1100), ("a", 2), ("c", 0), ("b", 0), ("a", 0)]);
        let (whole, pieces) = (Machine::new(), Machine::new());
        whole.write("log", &text);
        whole.load("log");
        // The first cut is in the line that turns out to open another thread.
        let mut cuts = Vec::from_iter(cuts.iter().map(|cut| (text.len() as f64 * cut) as usize));
        cuts.extend([text.find("\"b\"").unwrap(), text.len()]);
        cuts.sort();
        for cut in cuts {
            pieces.write("log", &text[..cut]);
            pieces.load("log");
        }
        for thread in ["a", "b", "c"] {
            prop_assert_eq!(pieces.json(&["export", thread]), whole.json(&["export", thread]));
        }
        pieces.ok(&["verify"]);
    }

    #[test]
    fn a_saved_document_says_what_it_holds_and_every_earlier_seq_what_it_held(mut saves in prop::collection::vec(["[ab]", "[cd]"], 2..4)) {
        saves.extend([["x".to_owned(), "y".to_owned()], saves[0].clone()]);
        for format in ["atif", "gemini", "opencode"] {
            let (machine, mut heads) = (Machine::new(), Vec::new());
            for texts in &saves {
                machine.write("run.json", format!("{:#}", document(format, texts)));
                machine.ok(&["load", "run.json", "--full"]);
                heads.push(head(&machine));
            }
            // An older copy is no news.
            machine.write("copy.json", format!("{:#}", document(format, &saves[saves.len() - 2])));
            prop_assert_eq!(&machine.json(&["load", "run.json", "copy.json", "--full"])["unchanged"], 1);
            for (texts, seq) in saves.iter().zip(&heads) {
                prop_assert_eq!(said(&machine, "last", &["--seq", seq]), texts.as_slice(), "{}", format);
            }
        }
    }

    #[test]
    fn a_result_keeps_the_side_file_that_it_came_with(saves in prop::collection::vec(("[a-z]{8}", any::<bool>()), 3..6)) {
        let (machine, mut trace, mut outputs) = (Machine::new(), Trace::new("s").prompt("Go"), Vec::new());
        let path = "/x/s/tool-results/big.txt";
        for (text, has_call) in saves {
            if has_call || outputs.is_empty() {
                let preview = format!("<persisted-output>\nFull output saved to: {path}\n</persisted-output>");
                trace = trace.call("Bash", json!({ "command": "make" }), &preview, false, json!({ "persistedOutputPath": path }));
                let id = &trace.records.last().unwrap()["message"]["content"][0]["tool_use_id"];
                outputs.push((format!("tool:{}", id.as_str().unwrap()), text.clone()));
                machine.write("p/s.jsonl", trace.text());
            }
            machine.write("p/s/tool-results/big.txt", &text);
            machine.load("p");
            for (call, output) in &outputs {
                prop_assert_eq!(&machine.ok(&["value-at", "s", call, "--path", "output", "--raw"]), output);
            }
        }
        prop_assert_eq!(column(&machine.json(&["search", &outputs[0].1]), "seq"), [3]);
    }
}
