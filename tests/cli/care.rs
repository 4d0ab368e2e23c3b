use rusqlite::Connection;
use serde_json::json;

use crate::support::{Machine, bad_run, column, good_run, repository_file, sample};
use crate::trace::Trace;

fn sql(machine: &Machine, statements: &str) {
    Connection::open(machine.store())
        .unwrap()
        .execute_batch(statements)
        .unwrap();
}

#[test]
fn a_damaged_chunk_is_named_costs_only_its_records_and_heals() {
    let (machine, text) = (
        Machine::new(),
        Trace::new("s").padded(200).create("a", "end\n").text(),
    );
    machine.write("s.jsonl", &text);
    let id = machine.load("s.jsonl");
    sql(
        &machine,
        "UPDATE chunk_data SET zstd = substr(zstd, 1, 5000) || zeroblob(9) || substr(zstd, 5010) WHERE chunk = 2",
    );
    let audit = machine.run(&["verify", "--json"]).expect_code(1).json();
    assert_eq!(
        json!([
            column(&audit["problems"], "kind"),
            audit["problems"][0]["run"]
        ]),
        json!([["chunk"], id])
    );

    assert_eq!(machine.ok(&["cat", "last", "a"]), "end\n");
    assert!(machine.ok(&["show", "last"]).contains("turn 199"));
    assert!(
        machine
            .ok(&["export", "last", "--format", "md"])
            .contains("are damaged")
    );
    assert!(
        machine
            .run(&["search", "turn 199"])
            .expect_code(0)
            .stdout
            .contains("turn 199")
    );
    machine.error(&["export", "last", "--format", "raw"]);

    machine.run(&["verify", "--rebuild"]).expect_code(1);
    machine.ok(&["load", "s.jsonl"]);
    machine.ok(&["verify"]);
    assert_eq!(machine.ok(&["export", "last", "--format", "raw"]), text);
    assert_eq!(machine.json(&["stats"])["toolCalls"], 201);
}

#[test]
fn a_damaged_document_heals_too() {
    let (machine, source) = (Machine::new(), sample("opencode/export.json"));
    machine.load(&source);
    sql(
        &machine,
        "UPDATE chunk_data SET zstd = x'00'; UPDATE attachment SET zstd = x'00'",
    );
    assert_eq!(
        column(
            &machine.run(&["verify", "--json"]).json()["problems"],
            "kind"
        ),
        ["chunk", "attachment"]
    );
    machine.load(&source);
    machine.ok(&["verify"]);
}

#[test]
fn any_index_can_be_rebuilt() {
    let machine = Machine::new();
    machine.load(&bad_run());
    let shown = machine.ok(&["show", "last"]);
    for harm in [
        "UPDATE chunk_index SET marks = x'00'",
        "UPDATE chunk_filter SET bits = zeroblob(64)",
        "DELETE FROM usage WHERE ordinal = 3",
        "UPDATE usage SET kind = 'other'",
        "DELETE FROM finding",
        "UPDATE touch SET path = 'other'",
        "UPDATE run_summary SET folder = '/other'",
        "UPDATE run_summary SET summary = '{'",
    ] {
        sql(&machine, harm);
        assert!(
            machine
                .run(&["verify"])
                .expect_code(1)
                .stderr
                .contains("--rebuild"),
            "{harm}"
        );
        machine.ok(&["verify", "--rebuild"]);
        assert_eq!(machine.ok(&["show", "last"]), shown);
    }
}

#[test]
fn forgetting_leaves_no_byte_behind_and_lasts() {
    const SECRET: &str = "xyzzy-plugh-7731";
    let machine = Machine::new();
    machine.write(
        ".claude/projects/p/s.jsonl",
        Trace::new("s").prompt(SECRET).create(SECRET, SECRET).text(),
    );
    machine.ok(&["load"]);
    machine.append(".claude/projects/p/s.jsonl", "\n");
    let kept = machine.load(&good_run());
    let id = machine.json(&["list", "--title", SECRET])[0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    // Another process has the store open, so its log stays on disk.
    let reader = Connection::open(machine.store()).unwrap();
    reader
        .query_row("SELECT count(*) FROM run", [], |_| Ok(()))
        .unwrap();

    assert!(machine.error(&["forget", &id]).contains("--yes"));
    assert_eq!(
        machine.json(&["forget", "--before", "2026-06-01", "--yes"])["forgotten"],
        json!([id])
    );
    let mut blobs = ["store.db", "store.db-wal"]
        .map(|name| std::fs::read(machine.path(name)).unwrap())
        .to_vec();
    let mut query = reader
        .prepare(
            "SELECT zstd FROM chunk_data UNION ALL SELECT marks FROM chunk_index
                  UNION ALL SELECT zstd FROM revision WHERE zstd NOT NULL AND NOT is_delta",
        )
        .unwrap();
    blobs.extend(
        query
            .query_map([], |row| row.get::<_, Vec<u8>>(0))
            .unwrap()
            .map(|blob| zstd::decode_all(&blob.unwrap()[..]).unwrap()),
    );
    assert!(
        blobs
            .iter()
            .all(|blob| memchr::memmem::find(blob, SECRET.as_bytes()).is_none())
    );

    machine.append(".claude/projects/p/s.jsonl", "\n");
    machine.ok(&["load"]);
    assert_eq!(column(&machine.json(&["list"]), "id"), [kept]);
    machine.ok(&["verify"]);
    assert_eq!(machine.load(".claude/projects/p/s.jsonl"), id);
}

#[test]
fn a_backup_is_a_store() {
    let machine = Machine::new();
    assert!(
        machine
            .error(&["backup", "copy.db"])
            .contains("there is no store")
    );
    machine.load(&bad_run());
    machine.ok(&["backup", "copy.db"]);
    assert!(machine.error(&["backup", "copy.db"]).contains("--force"));
    machine.error(&["backup", "store.db", "--force"]);
    assert_eq!(
        machine.json(&["list", "--store", "copy.db"]),
        machine.json(&["list"])
    );
    #[cfg(unix)]
    for name in ["store.db", "copy.db"] {
        assert_eq!(
            std::os::unix::fs::PermissionsExt::mode(
                &machine.path(name).metadata().unwrap().permissions()
            ) & 0o777,
            0o600
        );
    }
}

#[test]
fn a_newer_store_or_anothers_database_is_refused_untouched() {
    for (is_ours, change, reason) in [
        (true, "PRAGMA user_version = 99", "upgrade agentdbg"),
        (false, "CREATE TABLE notes (text)", "not an agentdbg store"),
    ] {
        let machine = Machine::new();
        if is_ours {
            machine.load(&good_run());
        }
        sql(&machine, change);
        let before = std::fs::read(machine.store()).unwrap();
        assert!(machine.error(&["load", &bad_run()]).contains(reason));
        assert!(std::fs::read(machine.store()).unwrap() == before);
    }
}

/// Every store in `tests/stores` was written by a released version, and is never made again.
const RELEASED: [&str; 2] = ["v1", "v2"];

fn released_store(version: &str) -> Vec<u8> {
    let packed = std::fs::read(repository_file(&format!("tests/stores/{version}.db.zst"))).unwrap();
    zstd::decode_all(&packed[..]).unwrap()
}

fn answers_as_released(machine: &Machine, version: &str) {
    let answers = std::fs::read(repository_file(&format!("tests/stores/{version}.json"))).unwrap();
    let answers: serde_json::Map<_, _> = serde_json::from_slice(&answers).unwrap();
    for (command, answer) in &answers {
        let given = machine.ok(&Vec::from_iter(command.split(' ')));
        assert_eq!(given, answer.as_str().unwrap(), "{command}");
    }
}

#[test]
fn a_store_of_each_released_version_opens_whole() {
    for version in RELEASED {
        let machine = Machine::new();
        machine.write("store.db", released_store(version));
        let across_runs = || {
            [
                &["list"][..],
                &["list", "--finding"],
                &["stats", "--by", "tool"],
            ]
            .map(|it| machine.json(it))
        };
        let unasked = across_runs();
        assert!(unasked[2]["toolCalls"].as_u64() > Some(50));
        for upkeep in [&["verify"][..], &["verify", "--rebuild"]] {
            machine.ok(upkeep);
            answers_as_released(&machine, version);
            assert_eq!(across_runs(), unasked);
        }
    }
}

#[cfg(unix)]
#[test]
fn a_read_only_store_of_an_older_format_answers_and_takes_no_write() {
    let (machine, bytes) = (Machine::new(), released_store("v1"));
    machine.write("store.db", &bytes);
    let read_only = std::os::unix::fs::PermissionsExt::from_mode(0o400);
    std::fs::set_permissions(machine.store(), read_only).unwrap();
    // A file's mode binds root only once it has given up the right to pass over it.
    let is_root = std::fs::File::options()
        .write(true)
        .open(machine.store())
        .is_ok();
    let bound: &[&str] = if is_root {
        &[
            "setpriv",
            "--bounding-set=-dac_override",
            "--inh-caps=-dac_override",
        ]
    } else {
        &[]
    };
    let run = |command: &str| {
        let output = machine
            .program("env")
            .args(bound)
            .arg(crate::support::BINARY)
            .args(command.split(' '))
            .output()
            .unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert_eq!(run("search -l flaky"), "e7c5853c7940\n");
    assert_eq!(
        run("value-at e7c5853c7940 run --path headSeq --raw"),
        "51\n"
    );
    assert!(run("list --finding --json").contains("e7c5853c7940"));
    machine.write("s.jsonl", Trace::new("s").prompt("Go").text());
    for write in ["load s.jsonl", "forget last --yes"] {
        assert!(run(write).contains("is read-only"), "{write}");
    }
    assert!(std::fs::read(machine.store()).unwrap() == bytes);
}

#[test]
fn new_findings_are_found_without_indexing_any_chunk_again() {
    let machine = Machine::new();
    let id = machine.load(&bad_run());
    sql(
        &machine,
        "DELETE FROM finding; UPDATE setting SET value = 'older' WHERE name = 'run-index-version';
         CREATE TRIGGER frozen BEFORE INSERT ON chunk_index BEGIN SELECT raise(FAIL, 'indexed'); END",
    );
    assert_eq!(column(&machine.json(&["list", "--finding"]), "id"), [id]);
}
