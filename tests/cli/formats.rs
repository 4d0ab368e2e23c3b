//! Every sample in `tests/data/FORMAT/`, saved in the ways that people and programs save files.

use std::fs;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use serde_json::Value;

use crate::support::{Machine, Output, column, seeded};

struct Sample {
    format: String,
    path: PathBuf,
    text: String,
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder
        .read_dir()
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    paths
}

fn samples() -> Vec<Sample> {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data");
    let sample = |path: PathBuf| {
        Some(Sample {
            format: path.parent()?.file_name()?.to_str()?.to_owned(),
            text: fs::read_to_string(&path).ok()?,
            path,
        })
    };
    let samples: Vec<_> = entries(&data)
        .iter()
        .flat_map(|folder| entries(folder))
        .filter_map(sample)
        .collect();
    assert!(!samples.is_empty());
    samples
}

impl Sample {
    /// Its records, or its one document.
    fn values(&self) -> Vec<Value> {
        let record = |line: &str| serde_json::from_str(line.trim_start_matches("data:")).ok();
        match serde_json::from_str(&self.text) {
            Ok(Value::Array(items)) => items,
            Ok(document) => vec![document],
            Err(_) => self.text.lines().filter_map(record).collect(),
        }
    }

    fn each_value(&self, write: impl Fn(&Value) -> String) -> String {
        self.values().iter().map(write).collect()
    }
}

/// Loads a file under a name that says nothing.
fn load(machine: &Machine, file: impl AsRef<[u8]>, flags: &[&str]) -> Output {
    machine.write("saved.txt", file);
    machine.run(&[&["load", "saved.txt"], flags].concat())
}

/// The formats found, and the totals.
fn outcome(machine: &Machine) -> (Vec<Value>, Value) {
    let mut formats = column(&machine.json(&["list"]), "format");
    formats.dedup();
    (formats, machine.totals())
}

/// Saved anew by `save`, each sample has the format and totals that it had. `--strict` fails on damage.
fn assert_same<F: AsRef<[u8]>>(flags: &[&str], save: impl Fn(&Sample) -> F) {
    for sample in samples() {
        let (clean, messy) = (Machine::new(), Machine::new());
        load(&clean, &sample.text, &[]);
        let loaded = load(&messy, save(&sample), flags);
        assert_eq!(loaded.code, Some(0), "{:?}: {}", sample.path, loaded.stderr);
        assert_eq!(outcome(&messy), outcome(&clean), "{:?}", sample.path);
    }
}

const STRICT: &[&str] = &["--strict"];

#[test]
fn each_sample_is_recognised_by_content_as_its_own_format() {
    for sample in samples() {
        let machine = Machine::new();
        load(&machine, &sample.text, STRICT).expect_code(0);
        assert_eq!(outcome(&machine).0, [sample.format], "{:?}", sample.path);
    }
}

#[test]
fn with_a_byte_order_mark_crlf_and_blank_lines() {
    assert_same(STRICT, |sample| {
        format!("\u{feff}{}", sample.text.replace('\n', "\r\n \r\n"))
    });
}

#[test]
fn as_utf16_from_powershell() {
    assert_same(STRICT, |sample| {
        let text = format!("\u{feff}{}", sample.text.replace('\n', "\r\n"));
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<u8>>()
    });
}

#[test]
fn as_json_lines_without_a_last_line_end() {
    assert_same(STRICT, |sample| {
        sample.each_value(|value| format!("\n{value}"))
    });
}

#[test]
fn as_an_array() {
    assert_same(STRICT, |sample| {
        format!("{:#}", Value::Array(sample.values()))
    });
    assert_same(STRICT, |sample| Value::Array(sample.values()).to_string());
}

#[test]
fn pretty_printed() {
    assert_same(STRICT, |sample| {
        sample.each_value(|value| format!("{value:#}\n"))
    });
}

#[test]
fn as_server_sent_events_over_several_lines() {
    let event = |value: &Value| {
        let data = format!("{value:#}").replace('\n', "\ndata: ");
        format!(": ping\nevent: message\ndata: {data}\n\n")
    };
    assert_same(STRICT, |sample| sample.each_value(event));
}

#[test]
fn run_together_without_line_ends() {
    assert_same(&[], |sample| sample.each_value(Value::to_string));
}

#[test]
fn cut_from_a_ci_log() {
    assert_same(&[], |sample| {
        let job = format!(
            "##[group]Run agent\n[command]agent --json\n{}\nDone in 3s.\n",
            sample.text
        );
        job.split_inclusive('\n')
            .flat_map(|line| ["2026-01-02T03:04:05.1234567Z ", line])
            .collect::<String>()
    });
}

#[test]
fn with_half_a_record_and_nul_padding_before_each() {
    assert_same(&[], |sample| {
        sample.each_value(|value| format!("\0\0{{\"type\":\"assis{value}\n"))
    });
}

#[test]
fn a_file_that_is_no_trace_is_an_error_that_says_what_it_is() {
    let refused = load(&Machine::new(), "<html><body>Sign in</body></html>", &[]).expect_code(2);
    assert!(refused.stderr.contains("an HTML page"));
}

#[test]
fn every_export_that_can_be_read_loads_back_with_the_same_totals() {
    for sample in samples() {
        let original = Machine::new();
        load(&original, &sample.text, &[]);
        let id = original.json(&["list"])[0]["id"]
            .as_str()
            .unwrap()
            .to_owned();
        let totals = |machine: &Machine, run: &str| {
            ["toolCalls", "tokens"].map(|key| machine.json(&["stats", run])[key].clone())
        };
        for format in ["json", "jsonl", "atif", "otlp"] {
            let copy = Machine::new();
            load(
                &copy,
                original.ok(&["export", &id, "--format", format]),
                STRICT,
            )
            .expect_code(0);
            assert_eq!(
                totals(&copy, "last"),
                totals(&original, &id),
                "{:?} as {format}",
                sample.path
            );
        }
    }
}

/// One change to a file: where, as a share of its length, and what.
#[derive(Clone, Debug)]
enum Mutation {
    Truncate,
    Overwrite(u8),
    Remove(usize),
    /// The next JSON string or number becomes this.
    Retype(&'static str),
}

fn mutated(text: &str, mutations: &[(f64, Mutation)]) -> Vec<u8> {
    let scalar = regex::bytes::Regex::new(r#": ?("(?:[^"\\]|\\.)*"|[0-9]+)"#).unwrap();
    let mut bytes = text.as_bytes().to_vec();
    for (share, mutation) in mutations {
        let at = (bytes.len() as f64 * share) as usize;
        match mutation {
            Mutation::Truncate => bytes.truncate(at.max(bytes.len() / 2)),
            Mutation::Overwrite(byte) => bytes.get_mut(at).into_iter().for_each(|old| *old = *byte),
            Mutation::Remove(count) => drop(bytes.drain(at..(at + count).min(bytes.len()))),
            Mutation::Retype(json) => {
                if let Some(range) = scalar
                    .captures_at(&bytes, at)
                    .map(|found| found.get(1).unwrap().range())
                {
                    bytes.splice(range, json.bytes());
                }
            }
        }
    }
    bytes
}

proptest! {
    #![proptest_config(seeded(4))]

    #[test]
    fn no_mutation_of_a_sample_makes_a_command_panic(
        mutations in prop::collection::vec((0.0..1.0, prop_oneof![
            1 => Just(Mutation::Truncate),
            2 => any::<u8>().prop_map(Mutation::Overwrite),
            2 => (1..200usize).prop_map(Mutation::Remove),
            12 => prop::sample::select(&["null", "[]", "{}", "-1", "18446744073709551615", "1e999", "\"\"", "\"語\""][..]).prop_map(Mutation::Retype),
        ]), 1..24),
    ) {
        for sample in samples() {
            let machine = Machine::new();
            machine.write("saved.txt", mutated(&sample.text, &mutations));
            for command in [&["load", "saved.txt"][..], &["show", "last"], &["calls", "last", "--changes"], &["export", "last", "--format", "otlp"]] {
                let output = machine.run(command);
                prop_assert!(matches!(output.code, Some(0..=2)), "{:?} {command:?}: {}", sample.path, output.stderr);
            }
        }
    }
}

#[test]
fn counts_may_be_written_with_a_fraction_or_as_text() {
    let machine = Machine::new();
    let neutral = r#"{"agentdbg":1.0}
{"type":"model_call","durationMs":12.5,"tokens":{"input":150.0,"output":"7"}}"#;
    let atif = r#"{"schema_version":"ATIF-v1.6","session_id":"s","agent":{"name":"a"},"steps":[
{"step_id":1,"source":"agent","message":"Hi","metrics":{"prompt_tokens":150.0,"completion_tokens":"7"}}]}"#;
    for trace in [neutral, atif] {
        machine.write("run.json", trace);
        let tokens = &machine.run(&["stats", "run.json", "--json"]).json()["tokens"];
        assert_eq!([&tokens["input"], &tokens["output"]], [150, 7]);
    }
}
