//! Loading another store.

use std::fs;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::{Machine, column, good_run, repository_file, sample};
use crate::trace::Trace;

/// Loads a log into the store `other.db`.
fn load_there(machine: &Machine, name: &str, text: &str) {
    machine.write(name, text);
    machine.ok(&["load", name, "--store", "other.db"]);
}

/// What loading `other.db` did to each run, in the order of the changes' names.
#[track_caller]
fn pool(machine: &Machine) -> Vec<Value> {
    let before = fs::read(machine.path("other.db")).unwrap();
    let mut changes = column(&machine.json(&["load", "other.db"])["runs"], "change");
    assert!(fs::read(machine.path("other.db")).unwrap() == before);
    machine.ok(&["verify"]);
    changes.sort_by_key(ToString::to_string);
    changes
}

fn raw(machine: &Machine, run: &str) -> String {
    machine.ok(&["export", run, "--format", "raw"])
}

fn prompts(texts: &[&str]) -> String {
    let add = |trace: Trace, text: &&str| trace.prompt(text);
    texts.iter().fold(Trace::new("s"), add).text()
}

#[test]
fn a_store_of_format_1_gives_its_runs_with_their_ids_and_seqs() {
    let machine = Machine::new();
    let read = |name: &str| fs::read(repository_file(&format!("tests/stores/{name}"))).unwrap();
    machine.write(
        "other.db",
        zstd::decode_all(&read("v1.db.zst")[..]).unwrap(),
    );
    let changes = pool(&machine);
    assert!(changes.len() > 20 && changes.iter().all(|change| change == "new"));
    let answers: serde_json::Map<_, _> = serde_json::from_slice(&read("v1.json")).unwrap();
    // Journals are no runs, and stay behind.
    for (command, answer) in answers.iter().filter(|(it, _)| !it.contains(" shop ")) {
        let given = machine.ok(&Vec::from_iter(command.split(' ')));
        assert_eq!(given, answer.as_str().unwrap(), "{command}");
    }
    assert!(pool(&machine).iter().all(|change| change == "unchanged"));
}

#[test]
fn a_run_grows_stays_ahead_or_becomes_its_own() {
    let machine = Machine::new();
    load_there(&machine, "there.jsonl", &prompts(&["a"]));
    assert_eq!(pool(&machine), ["new"]);
    let id = machine.load("other.db");
    load_there(&machine, "there.jsonl", &prompts(&["a", "b"]));
    assert_eq!(pool(&machine), ["grown"]);
    assert_eq!(raw(&machine, &id), prompts(&["a", "b"]));

    machine.write("here.jsonl", prompts(&["a", "b", "c"]));
    assert_eq!(machine.load("here.jsonl"), id);
    assert_eq!(pool(&machine), ["unchanged"]);

    load_there(&machine, "there.jsonl", &prompts(&["a", "rewritten"]));
    assert_eq!(pool(&machine), ["new"]);
    assert_eq!(pool(&machine), ["unchanged"]);
    let own = machine.load("other.db");
    assert_eq!(raw(&machine, &id), prompts(&["a", "b", "c"]));
    assert_eq!(raw(&machine, &own), prompts(&["a", "rewritten"]));
    let at_seq_2 = ["value-at", &own, "raw", "--seq", "2"];
    assert!(machine.ok(&at_seq_2).contains("\"b\""));

    for name in ["there.jsonl", "other.db"] {
        fs::remove_file(machine.path(name)).unwrap();
    }
    machine.ok(&["load"]);
    let syncs = column(&machine.json(&["list"]), "sync");
    assert_eq!(syncs, ["complete", "complete"]);
}

#[test]
fn a_store_in_use_gives_what_is_in_its_log_with_side_files_and_originals() {
    let machine = Machine::new();
    load_there(&machine, "s.jsonl", &prompts(&["a"]));
    let user = Connection::open(machine.path("other.db")).unwrap();
    let publish = r#"UPDATE run SET published = '{"title":"Given"}'"#;
    user.execute_batch(publish).unwrap();
    machine.write("s/tool-results/long.txt", "output");
    let document = sample("opencode/export.json");
    machine.ok(&["load", "s.jsonl", &document, "--store", "other.db"]);
    // Not through `pool`: reading the file here would drop the connection's locks.
    assert_eq!(machine.json(&["load", "other.db"])["new"], 2);
    let id = machine.json(&["list", "--title", "Given"])[0]["id"].clone();
    let manifest = format!("run:{}", id.as_str().unwrap());
    let side_files = [
        "value-at",
        "catalog",
        &manifest,
        "--path",
        "sideFiles",
        "--raw",
    ];
    assert_eq!(machine.ok(&side_files).trim(), "1");
    let id = machine.load(&document);
    assert_eq!(raw(&machine, &id), fs::read_to_string(document).unwrap());
    machine.ok(&["verify"]);
}

#[test]
fn a_damaged_chunk_there_costs_its_records_until_it_is_healed() {
    let machine = Machine::new();
    let text = Trace::new("s").padded(200).create("a", "end\n").text();
    load_there(&machine, "s.jsonl", &text);
    Connection::open(machine.path("other.db"))
        .unwrap()
        .execute_batch("UPDATE chunk_data SET zstd = x'00' WHERE chunk = 2")
        .unwrap();
    let loaded = machine
        .run(&["load", "other.db", "--strict"])
        .expect_code(1);
    assert!(
        loaded
            .stderr
            .contains("is damaged (it could not be loaded)")
    );
    assert_eq!(machine.ok(&["cat", "last", "a"]), "end\n");
    assert_eq!(pool(&machine), ["unchanged"]);

    machine.ok(&["load", "s.jsonl", "--full", "--store", "other.db"]);
    assert_eq!(pool(&machine), ["grown"]);
    assert_eq!(raw(&machine, "last"), text);
}

#[test]
fn only_a_named_store_of_a_known_format_is_taken() {
    let machine = Machine::new();
    machine.ok(&["load", &good_run(), "--store", "team/other.db"]);
    let report = machine.json(&["load", "team"]);
    assert_eq!(report["runs"], json!([]));
    assert!(report["skipped"].to_string().contains("name it"));
    assert_eq!(machine.json(&["load", "team/other.db"])["new"], 1);

    Connection::open(machine.path("team/other.db"))
        .unwrap()
        .execute_batch("PRAGMA user_version = 99")
        .unwrap();
    machine.ok(&["load", "team"]);
    let refusal = |name| machine.error(&["load", name]);
    assert!(refusal("team/other.db").contains("upgrade agentdbg"));
    assert!(refusal("store.db").contains("part of the store"));
    machine.ok(&["verify"]);
}

#[test]
fn a_run_that_was_taken_for_another_format_there_is_read_as_its_own_here() {
    let (machine, chat) = (Machine::new(), sample("qwen-code/chat.jsonl"));
    machine.ok(&[
        "load",
        &chat,
        "--input-format",
        "claude-code",
        "--store",
        "other.db",
    ]);
    assert_eq!([pool(&machine), pool(&machine)], [["new"], ["unchanged"]]);
    let run = &machine.json(&["list"])[0];
    assert_eq!(
        json!([run["format"], run["toolCalls"]]),
        json!(["qwen-code", 1])
    );
}
