//! Kills, a full disk and many processes at once.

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

/// A hundred kills while the store is being made, and a hundred while one that holds a run grows.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn two_hundred_kills_lose_nothing_that_was_reported() {
    let tools = Machine::new();
    let source = crate::support::repository_file("tests/cli/kill_at.c");
    tools
        .shell(&format!("cc -shared -fPIC -o kill_at.so '{source}' -ldl"))
        .expect_code(0);
    let killer = tools.path("kill_at.so");
    std::thread::scope(|scope| {
        scope.spawn(|| kill_a_hundred_loads(&killer, None));
        scope.spawn(|| kill_a_hundred_loads(&killer, Some(Trace::new("s0").padded(1).text())));
    });
}

/// The kills are spread evenly over the load's writes, and each meets the store as it was before the first.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn kill_a_hundred_loads(killer: &std::path::Path, reported: Option<String>) {
    let machine = Machine::new();
    let before = reported.as_ref().map(|text| {
        machine.write("runs/0.jsonl", text);
        machine.ok(&["load", "runs"]);
        std::fs::read(machine.store()).unwrap()
    });
    let totals = write_runs(&machine, 2);
    let load_until = |write: usize| -> crate::support::Output {
        for suffix in ["", "-wal", "-shm", "-journal"] {
            let _ = std::fs::remove_file(machine.path(&format!("store.db{suffix}")));
        }
        if let Some(bytes) = &before {
            machine.write("store.db", bytes);
        }
        let mut load = machine.command(&["load", "runs"]);
        load.env("LD_PRELOAD", killer)
            .env("KILL_AT", write.to_string());
        load.output().unwrap().into()
    };
    let whole = load_until(0).expect_code(0).stderr;
    let writes: usize = whole.lines().last().unwrap().parse().unwrap();
    assert!(writes >= 20, "only {writes} writes were seen");
    for kill in 1..=100 {
        // Threads make the count vary a little, so a load may end before its last writes.
        let write = (1..=(writes * kill).div_ceil(100))
            .rfind(|&write| load_until(write).code.is_none())
            .unwrap();
        println!("killed at write {write} of {writes}");
        assert_eq!(machine.json(&["verify"])["ok"], true);
        if let Some(text) = &reported {
            assert!((machine.ok(&["export", "s0", "--format", "raw"])).starts_with(text));
        }
        if kill % 10 == 0 {
            assert_whole(&machine, &totals);
        } else {
            machine.ok(&["load", "runs"]);
            assert_eq!(machine.totals(), totals);
        }
    }
}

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
    let listed = machine.shell("trap '' XFSZ; ulimit -f 1; agentdbg list");
    assert!(
        listed
            .expect_code(2)
            .stderr
            .contains("whose disk may be full")
    );
    assert_eq!(machine.totals(), reported);
    assert_whole(&machine, &totals);
}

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
