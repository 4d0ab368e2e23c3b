use std::io::Write;

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::{Machine, bad_run, column, good_run, sample, seeded};
use crate::trace::Trace;

fn story(session: &str) -> Trace {
    Trace::new(session)
        .prompt(&format!("Fix 語 in {session}"))
        .create("a.txt", "one\ntwo\n")
        .edit("a.txt", "two", "2")
        .shell("npm test", "1 passed")
        .reply("Done")
}

fn raw(machine: &Machine, flags: &[&str]) -> Vec<u8> {
    machine
        .run(&[&["export", "last", "--format", "raw"], flags].concat())
        .expect_code(0)
        .bytes
}

#[test]
fn a_bare_load_finds_the_agents_and_later_commands_keep_up() {
    let machine = Machine::new();
    machine.write("elsewhere/projects/app/s.jsonl", story("s").text());
    machine.write(
        ".codex/sessions/2026/rollout.jsonl",
        std::fs::read(sample("codex/code-mode.jsonl")).unwrap(),
    );
    let loaded = machine
        .command(&["load"])
        .env("CLAUDE_CONFIG_DIR", machine.path("elsewhere"))
        .output()
        .unwrap();
    assert_eq!(
        String::from_utf8_lossy(&loaded.stdout),
        "2 runs: 2 new, 0 grown, 0 unchanged\n"
    );

    machine.write(
        ".pi/agent/sessions/app/s.jsonl",
        std::fs::read(sample("pi/session.jsonl")).unwrap(),
    );
    assert_eq!(machine.json(&["stats", "--no-refresh"])["runs"], 2);
    assert_eq!(machine.json(&["stats"])["runs"], 3);
}

#[cfg(unix)]
#[test]
fn a_refresh_sees_every_change() {
    let machine = Machine::new();
    let log = ".claude/projects/app/s.jsonl";
    machine.write(log, story("s").text());
    machine.write("elsewhere.jsonl", story("e").text());
    std::os::unix::fs::symlink(
        machine.path("later.jsonl"),
        machine.path(".claude/projects/link.jsonl"),
    )
    .unwrap();
    machine.load("elsewhere.jsonl");
    let changes: [&dyn Fn(); 7] = [
        &|| machine.write(log, story("s").prompt("More").text()),
        &|| machine.write(".claude/projects/app/t.jsonl", story("t").text()),
        &|| machine.write(".claude/projects/new/deep/u.jsonl", story("u").text()),
        &|| {
            machine.write(
                ".pi/agent/sessions/app/s.jsonl",
                std::fs::read(sample("pi/session.jsonl")).unwrap(),
            )
        },
        &|| machine.write("later.jsonl", story("l").text()),
        &|| std::fs::remove_file(machine.path("elsewhere.jsonl")).unwrap(),
        &|| std::fs::remove_file(machine.path(log)).unwrap(),
    ];
    for (index, change) in changes.iter().enumerate() {
        machine.ok(&["load"]);
        let before = machine.json(&["list"]);
        assert_eq!(machine.json(&["list"]), before);
        change();
        assert_ne!(machine.json(&["list"]), before, "change {index}");
    }
}

#[test]
fn a_long_run_that_grows_is_summed_up_as_if_read_whole() {
    let machine = Machine::new();
    let mut trace = story("s").shell("npm test", "1 failed").padded(1300);
    for turn in ["Go on", "And more"] {
        trace = trace
            .prompt(turn)
            .edit("a.txt", "one", "one!")
            .reply("All tests pass.");
        machine.write("s.jsonl", trace.text());
        machine.ok(&["load", "s.jsonl"]);
    }
    machine.ok(&["verify"]);
    assert_eq!(
        machine.json(&["list"])[0],
        machine.json(&["show", "last"])["run"]
    );
    assert_eq!(machine.json(&["stats"]), machine.json(&["stats", "last"]));
    assert_eq!(
        machine.ok(&["value-at", "last", "a.txt", "--path", "content", "--raw"]),
        "one!!\n2\n"
    );
}

#[test]
fn reading_makes_no_store() {
    let machine = Machine::new();
    assert_eq!(machine.json(&["list"]), json!([]));
    machine.ok(&["show", &bad_run()]);
    assert!(!machine.store().exists());
}

#[test]
fn the_catalog_has_a_revision_for_each_load_that_changed_a_run() {
    let machine = Machine::new();
    machine.write("s.jsonl", story("s").text());
    let manifest = format!("run:{}", machine.load("s.jsonl"));
    machine.write("s.jsonl", story("s").prompt("More").text());
    assert_eq!(machine.json(&["load", "s.jsonl"])["grown"], 1);
    assert_eq!(machine.json(&["load", "s.jsonl"])["unchanged"], 1);

    let seqs = column(
        &machine.json(&["history", "catalog", &manifest, "--limit=-1"]),
        "seq",
    );
    let head_at = |seq: &Value| {
        machine.json(&[
            "value-at",
            "catalog",
            &manifest,
            "--seq",
            &seq.to_string(),
            "--full-depth",
            "--path-json",
            r#"["headSeq"]"#,
        ])["value"]
            .clone()
    };
    assert_eq!(Vec::from_iter(seqs.iter().map(head_at)), [8, 9]);
}

#[test]
fn a_deleted_source_changes_only_sync() {
    let machine = Machine::new();
    machine.write("runs/s.jsonl", story("s").text());
    machine.load("runs");
    std::fs::remove_file(machine.path("runs/s.jsonl")).unwrap();
    machine.ok(&["load", "runs"]);
    assert_eq!(machine.json(&["list"])[0]["sync"], "source-gone");
    assert_eq!(raw(&machine, &[]), story("s").text().as_bytes());
}

#[test]
fn damage_is_placed_and_costs_no_other_record() {
    let machine = Machine::new();
    let lines = Vec::from_iter(
        story("s")
            .text()
            .split_inclusive('\n')
            .map(|line| line.as_bytes().to_vec()),
    );
    let bytes = [
        &lines[..3],
        &[b"{\"type\":\xff broken\n".to_vec()],
        &lines[3..],
    ]
    .concat()
    .concat();
    machine.write("s.jsonl", &bytes);
    assert!(
        machine
            .run(&["load", "s.jsonl"])
            .expect_code(0)
            .stderr
            .contains("s.jsonl:4: ")
    );
    machine.run(&["load", "s.jsonl", "--strict"]).expect_code(1);
    assert_eq!(machine.json(&["stats"])["toolCalls"], 3);
    assert_eq!(raw(&machine, &[]), bytes);
}

#[test]
fn one_bad_file_does_not_stop_the_rest() {
    let machine = Machine::new();
    machine.write("notes.csv", "a,b\n1,2\n");
    let error = machine.error(&["load", "notes.csv", "missing.jsonl", &good_run()]);
    assert!(
        error.contains("cannot load missing.jsonl") && error.contains("notes.csv: it looks like"),
        "{error}"
    );
    assert_eq!(machine.json(&["stats"])["runs"], 1);
}

#[test]
fn compressed_and_piped_copies_are_the_same_run() {
    let (machine, text) = (Machine::new(), story("s").text());
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(text.as_bytes()).unwrap();
    machine.write("s.gz", gzip.finish().unwrap());
    machine.write("s.zst", zstd::encode_all(text.as_bytes(), 1).unwrap());
    assert_eq!(machine.load("s.gz"), machine.load("s.zst"));
    assert_eq!(
        machine.pipe(&text, &["load", "-", "--json"]).json()["unchanged"],
        1
    );
    assert!(
        machine
            .pipe("", &["load", "-"])
            .expect_code(2)
            .stderr
            .contains("empty")
    );
}

#[test]
fn a_file_that_expands_without_end_is_refused() {
    let machine = Machine::new();
    let frame = zstd::encode_all(&vec![b' '; 16 << 20][..], 1).unwrap();
    machine.write("bomb.zst", frame.repeat(64));
    assert!(
        machine
            .error(&["load", "bomb.zst"])
            .contains("expands more than")
    );
}

#[test]
fn subagents_and_side_files_come_with_their_run() {
    let machine = Machine::new();
    let preview =
        "<persisted-output>\nFull output saved to: /x/s/tool-results/big.txt\n</persisted-output>";
    let details = json!({ "persistedOutputPath": "/x/s/tool-results/big.txt" });
    machine.write(
        "p/s.jsonl",
        Trace::new("s")
            .prompt("Go")
            .call(
                "Bash",
                json!({ "command": "make" }),
                preview,
                false,
                details,
            )
            .text(),
    );
    machine.write("p/s/tool-results/big.txt", "all of it, with a wombat");
    let mut helper = Trace::new("s").prompt("Look").create("b.txt", "b\n");
    helper.records.iter_mut().for_each(|record| {
        (record["agentId"], record["isSidechain"]) = ("a1b2".into(), true.into())
    });
    machine.write("p/s/subagents/agent-a1b2.jsonl", helper.text());
    machine.load("p/s.jsonl");

    assert_eq!(
        column(&machine.json(&["list", "last", "--scopes"]), "scope"),
        ["space", "agent:a1b2"]
    );
    assert_eq!(column(&machine.json(&["search", "wombat"]), "seq"), [3]);
    assert!(
        machine
            .run(&["value-at", "last", "b.txt"])
            .stderr
            .contains("but in agent:a1b2")
    );
    assert_eq!(
        machine.ok(&[
            "value-at", "last", "b.txt", "--scope", "a1", "--path", "content", "--raw"
        ]),
        "b\n"
    );
    assert_eq!(machine.ok(&["cat", "last", "b.txt"]), "b\n");
}

#[test]
fn filters_and_sorting_choose_among_runs() {
    let machine = Machine::new();
    machine.write("s.jsonl", story("s").text());
    let [good, bad, small] =
        [good_run(), bad_run(), "s.jsonl".into()].map(|path| machine.load(&path));
    let ids = |flags: &[&str]| column(&machine.json(&[&["list"], flags].concat()), "id");
    assert_eq!(ids(&["--sort", "calls"]), [&*bad, &good, &small]);
    assert_eq!(ids(&["--finding", "loop"]), [bad]);
    for flags in [
        ["--file", "a.txt"],
        ["--cwd", "/home/dev/app"],
        ["--until", "2026-03-01"],
        ["--title", "fix 語"],
    ] {
        assert_eq!(ids(&flags), [&*small], "{flags:?}");
    }
    assert!(machine.error(&["show", "nonesuch"]).contains(&good));
}

fn any_json() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        "[a~/é\"]{0,3}".prop_map(Value::from)
    ];
    scalar.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec(("[ab~/0]{0,2}", inner), 0..4)
                .prop_map(|fields| Value::Object(fields.into_iter().collect())),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn loading_in_pieces_equals_loading_at_once(mut cuts in prop::collection::vec(0.0..1.0, 1..5)) {
        let text = story("s").padded(80).edit("a.txt", "one", "1").text();
        let (whole, pieces) = (Machine::new(), Machine::new());
        whole.write("s.jsonl", &text);
        whole.load("s.jsonl");
        cuts.sort_by(f64::total_cmp);
        for cut in cuts.into_iter().chain([1.0]) {
            pieces.write("s.jsonl", &text.as_bytes()[..(text.len() as f64 * cut) as usize]);
            pieces.run(&["load", "s.jsonl"]);
        }
        for command in [&["list"][..], &["export", "last"], &["history", "last", "a.txt"], &["value-at", "last", "a.txt"]] {
            prop_assert_eq!(pieces.json(command), whole.json(command));
        }
        prop_assert_eq!(raw(&pieces, &[]), text.as_bytes());
        pieces.ok(&["verify"]);
    }

    #[test]
    fn a_raw_export_is_the_input(junk in prop::collection::vec((1..8usize, prop::collection::vec(any::<u8>(), 0..40)), 0..5)) {
        let mut lines = Vec::from_iter(story("s").text().split_inclusive('\n').map(|line| line.as_bytes().to_vec()));
        junk.into_iter().for_each(|(at, bytes)| lines.insert(at, bytes));
        let machine = Machine::new();
        machine.write("s.jsonl", lines.concat());
        machine.load("s.jsonl");
        prop_assert_eq!(raw(&machine, &[]), lines.concat());
    }

    #[test]
    fn after_any_rewrite_every_earlier_seq_gives_its_earlier_value(rewrites in prop::collection::vec((1..8usize, "[a-z]{1,4}"), 1..3)) {
        let machine = Machine::new();
        let (mut trace, mut answers) = (story("s"), Vec::new());
        let ask = |seq: u64| ["a.txt", "messages", "usage"].map(|entity| machine.json(&["value-at", "last", entity, "--seq", &seq.to_string()]));
        for (kept, word) in rewrites {
            machine.write("s.jsonl", trace.text());
            machine.load("s.jsonl");
            let head = machine.json(&["list"])[0]["headSeq"].as_u64().unwrap();
            answers.extend([head - 3, head].map(|seq| (seq, ask(seq), raw(&machine, &["--seq", &seq.to_string()]))));
            trace.records.truncate(kept);
            trace = trace.prompt(&word).create("a.txt", &word);
        }
        machine.write("s.jsonl", trace.text());
        prop_assert_eq!(&machine.json(&["load", "s.jsonl"])["rewritten"], 1);
        for (seq, values, source) in answers {
            prop_assert_eq!(ask(seq), values);
            prop_assert_eq!(raw(&machine, &["--seq", &seq.to_string()]), source);
        }
        prop_assert_eq!(raw(&machine, &[]), trace.text().into_bytes());
        prop_assert!(column(&machine.json(&["history", "last", "raw"]), "op").contains(&"rewind".into()));
    }

    #[test]
    fn a_journal_gives_back_every_document(documents in prop::collection::vec(any_json(), 1..24)) {
        let machine = Machine::new();
        let put = |document: &Value| machine.pipe(document.to_string(), &["load", "-", "--space", "shop", "--entity", "cart", "--json"]).json()["seq"].clone();
        let seqs = Vec::from_iter(documents.iter().map(put));
        prop_assert!(put(documents.last().unwrap()).is_null());
        for (seq, document) in seqs.iter().zip(&documents).filter(|(seq, _)| !seq.is_null()) {
            prop_assert_eq!(machine.json(&["value-at", "shop", "cart", "--seq", &seq.to_string()])["value"].to_string(), document.to_string());
        }
    }

    #[test]
    fn totals_do_not_depend_on_load_order(order in Just(vec!["parent", "fork", "other"]).prop_shuffle()) {
        let machine = Machine::new();
        let mut fork = story("parent").prompt("Again").reply("Done again");
        fork.records.iter_mut().for_each(|record| record["sessionId"] = "fork".into());
        for (name, trace) in [("parent", story("parent")), ("fork", fork), ("other", story("other"))] {
            machine.write(name, trace.text());
        }
        order.iter().for_each(|name| drop(machine.load(name)));
        prop_assert_eq!(machine.totals(), json!([3, 3, 9, 6, 0, { "input": 9000, "cacheRead": 0, "cacheWrite": 0, "output": 900 }]));
    }
}
