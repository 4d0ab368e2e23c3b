//! Kills, a full disk and many processes at once.

use std::time::Instant;

use crate::support::{Machine, column};
use crate::trace::Trace;

const RUNS: usize = 4;

/// Writes each run with so many turns, and returns the totals that they must come to.
fn write_runs(machine: &Machine, turns: usize) -> serde_json::Value {
    for run in 0..RUNS {
        machine.write(
            &format!("runs/{run}.jsonl"),
            Trace::new(&format!("s{run}")).padded(turns).text(),
        );
    }
    let calls = RUNS * turns;
    serde_json::json!([RUNS, calls, 2 * calls, calls, 0, { "input": 2000 * calls, "cacheRead": 0, "cacheWrite": 0, "output": 200 * calls }])
}

fn assert_whole(machine: &Machine, totals: &serde_json::Value) {
    machine.ok(&["load", "runs"]);
    machine.ok(&["verify"]);
    assert_eq!(machine.totals(), *totals);
    for run in 0..RUNS {
        let source = std::fs::read_to_string(machine.path(&format!("runs/{run}.jsonl"))).unwrap();
        assert!(machine.ok(&["export", &format!("s{run}"), "--format", "raw"]) == source);
    }
}

#[test]
fn two_hundred_kills_lose_nothing_that_was_reported() {
    let machine = Machine::new();
    let totals = write_runs(&machine, 12);
    machine.write("first.jsonl", Trace::new("s0").padded(4).text());
    let started = Instant::now();
    machine.ok(&["load", "runs"]);
    let span = started.elapsed();
    for kill in 0..200_u32 {
        // Every tenth begins with no store, so that making one is cut short too.
        let is_fresh = kill % 10 == 0;
        if kill % 5 == 0 {
            assert_whole(&machine, &totals);
            std::fs::remove_file(machine.store()).unwrap();
            if !is_fresh {
                machine.ok(&["load", "first.jsonl"]);
            }
        }
        let running = machine.start(&["load", "runs"]);
        std::thread::sleep(span * (kill * 37 % 100) / 90);
        drop(running);
        if machine.store().exists() {
            assert_eq!(machine.json(&["verify"])["ok"], true);
            assert!(kill % 10 < 5 || machine.json(&["stats"])["toolCalls"].as_u64() >= Some(4));
        }
    }
    assert_whole(&machine, &totals);
}

#[cfg(unix)]
#[test]
fn a_full_disk_is_an_error_that_the_next_load_gets_over() {
    let machine = Machine::new();
    write_runs(&machine, 2);
    machine.ok(&["load", "runs"]);
    let reported = machine.totals();
    let totals = write_runs(&machine, 100);
    let failed = machine
        .shell("trap '' XFSZ; ulimit -f 400; agentdbg load runs")
        .expect_code(2);
    assert!(
        failed.stderr.contains("cannot write to the store"),
        "{}",
        failed.stderr
    );
    machine.ok(&["verify"]);
    assert_eq!(machine.totals(), reported);
    assert_whole(&machine, &totals);
}

#[cfg(unix)]
#[test]
fn forgetting_on_a_full_disk_says_what_it_needs_and_can_be_finished() {
    let machine = Machine::new();
    write_runs(&machine, 100);
    machine.ok(&["load", "runs"]);
    let id = machine.load(&crate::support::good_run());
    let forget = |blocks: u64| {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; agentdbg forget {id} --yes");
        machine.shell(&script).expect_code(2).stderr
    };
    assert!(forget(1).contains("erasing needs up to"));
    assert_eq!(machine.totals()[0], RUNS + 1);
    let error = forget(600);
    assert!(
        error.contains("of free space") && error.contains(&format!("until `agentdbg forget {id}`")),
        "{error}"
    );
    machine.ok(&["forget", &id]);
    assert_eq!(machine.totals()[0], RUNS);
}

#[cfg(unix)]
#[test]
fn eight_processes_load_record_and_read_at_once() {
    let machine = Machine::new();
    let totals = write_runs(&machine, 70);
    let record = |session: usize| {
        format!(
            r#"echo '{{"jsonrpc":"2.0","id":1,"method":"session/prompt","params":{{"sessionId":"r{session}","prompt":[]}}}}' | agentdbg record --acp -- cat"#
        )
    };
    let scripts = [
        "agentdbg load runs".to_owned(),
        "agentdbg load runs/3.jsonl runs/0.jsonl && agentdbg backup copy.db && agentdbg verify --store copy.db".to_owned(),
        "agentdbg load - < runs/1.jsonl && agentdbg verify --rebuild".to_owned(),
        "for n in 1 2 3 4 5; do echo $n | agentdbg load - --space shop --entity n || exit; done".to_owned(),
        record(1),
        record(2),
        "for n in 1 2 3 4 5 6 7 8; do agentdbg list && agentdbg stats || exit; done".to_owned(),
        "for n in 1 2 3 4 5 6 7 8; do agentdbg search turn; [ $? -lt 2 ] || exit 2; done".to_owned(),
    ];
    std::thread::scope(|scope| {
        for script in &scripts {
            scope.spawn(|| {
                assert!(
                    !machine
                        .shell(script)
                        .expect_code(0)
                        .stderr
                        .contains("warning")
                )
            });
        }
    });
    assert_eq!(
        column(&machine.json(&["history", "shop", "n"]), "seq"),
        [1, 2, 3, 4, 5]
    );
    machine.ok(&["forget", "r1", "r2", "--yes"]);
    assert_whole(&machine, &totals);
}
