//! What a command writes, and what it prints for pasting.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::{Machine, bad_run, good_run};

fn machine() -> (Machine, String) {
    let machine = Machine::new();
    machine.write("run.jsonl", fs::read(bad_run()).unwrap());
    machine.write("other.jsonl", fs::read(good_run()).unwrap());
    machine.load("other.jsonl");
    let id = machine.load("run.jsonl");
    (machine, id)
}

#[test]
fn no_output_replaces_a_source_or_the_store_under_any_name() {
    let (machine, id) = machine();
    symlink("run.jsonl", machine.path("soft")).unwrap();
    fs::hard_link(machine.path("run.jsonl"), machine.path("hard")).unwrap();
    fs::hard_link(machine.store(), machine.path("twin")).unwrap();
    symlink(machine.store().parent().unwrap(), machine.path("data")).unwrap();
    let store = format!("data/{}", machine.store().file_name().unwrap().display());
    let (log, index) = (format!("{store}-wal"), format!("{store}-shm"));
    for target in [
        "run.jsonl",
        "other.jsonl",
        "soft",
        "hard",
        "twin",
        &store,
        &log,
        &index,
    ] {
        let report = format!("junit={target}");
        for command in [
            &["export", &id, "--format", "md", "-o", target][..],
            &["export", &good_run(), "--format", "md", "-o", target],
            &["cat", &id, "src/store.js", "--force", "-o", target],
            &["check", &id, "--report", &report],
            &["check", &id, "--save-baseline", target],
            &["backup", "--force", target],
        ] {
            assert!(
                machine.error(command).contains("write to another file"),
                "{command:?}"
            );
        }
    }
    symlink("run.jsonl", machine.path("agentdbg-show.1")).unwrap();
    machine.error(&["man", "-o", "."]);
    assert_eq!(
        fs::read(machine.path("run.jsonl")).unwrap(),
        fs::read(bad_run()).unwrap()
    );
    machine.ok(&["verify"]);
    for _ in 0..2 {
        machine.ok(&["export", &id, "-o", "run.md"]);
    }
}

#[test]
fn no_output_replaces_a_file_that_is_read_without_the_store() {
    let machine = Machine::new();
    machine.write("traces/run.jsonl", fs::read(bad_run()).unwrap());
    for script in [
        "agentdbg check traces --report json=traces/run.jsonl",
        "agentdbg export - -o traces/run.jsonl < traces/run.jsonl",
    ] {
        let refused = machine.shell(script).expect_code(2);
        assert!(
            refused.stderr.contains("what this command reads"),
            "{script}"
        );
    }
    machine.write("traces/notes.md", "");
    machine
        .run(&["check", "traces", "--report", "md=traces/notes.md"])
        .expect_code(1);
}

#[test]
fn an_empty_variable_is_unset() {
    let machine = Machine::new();
    machine.configure("store = 'chosen.db'");
    machine.write("run.jsonl", fs::read(bad_run()).unwrap());
    let script = "export AGENTDBG_STORE= AGENTDBG_CONFIG= AGENTDBG_PRICES=
        agentdbg load run.jsonl && agentdbg stats";
    machine.shell(script).expect_code(0);
    assert!(machine.path("chosen.db").exists());
}

#[test]
fn a_printed_command_works_for_a_name_that_starts_with_a_dash() {
    let machine = Machine::new();
    machine.write("-run.jsonl", fs::read(bad_run()).unwrap());
    let report = machine.run(&["check", "--json", "--", "-run.jsonl"]).json();
    machine
        .shell(report["results"][0]["command"].as_str().unwrap())
        .expect_code(0);

    let trace = fs::read_to_string(bad_run()).unwrap();
    let id = machine.json(&["value-at", &bad_run(), "run"])["value"]["nativeId"].clone();
    machine.write(
        "flag.jsonl",
        trace.replace(id.as_str().unwrap(), "--skip-checks"),
    );
    let provenance = machine.ok(&["provenance", "flag.jsonl", "usage", "--json"]);
    assert!(
        provenance.contains("claude --resume=--skip-checks"),
        "{provenance}"
    );
}
