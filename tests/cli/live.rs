use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use crate::support::{Machine, eventually};
use crate::trace::Trace;

fn head(machine: &Machine) -> Value {
    machine.json(&["list"])[0]["headSeq"].clone()
}

#[test]
fn a_watched_folder_is_kept_up_with() {
    let machine = Machine::new();
    machine.write("runs/s.jsonl", Trace::new("s").prompt("Go").text());
    let _watching = machine.start(&["load", "--watch", "runs"]);
    eventually(|| head(&machine) == 1);
    machine.write(
        "runs/s.jsonl",
        Trace::new("s").prompt("Go").reply("Done").text(),
    );
    eventually(|| head(&machine) == 2);
}

#[test]
fn a_pipe_is_stored_while_it_is_still_open() {
    let (machine, text) = (
        Machine::new(),
        Trace::new("s").prompt("Go").reply("Done").text(),
    );
    let mut loading = machine.start(&["load", "-"]);
    let (mut stdin, (start, rest)) = (
        loading.0.stdin.take().unwrap(),
        text.split_at(text.len() - 20),
    );
    stdin.write_all(start.as_bytes()).unwrap();
    eventually(|| head(&machine) == 1);
    stdin.write_all(rest.as_bytes()).unwrap();
    drop(stdin);
    assert!(
        std::io::read_to_string(loading.0.stdout.take().unwrap())
            .unwrap()
            .starts_with("1 run: 1 new")
    );
    assert_eq!(machine.ok(&["export", "last", "--format", "raw"]), text);
    let manifest = format!("run:{}", machine.json(&["list"])[0]["id"].as_str().unwrap());
    assert_eq!(
        machine.json(&["value-at", "catalog", &manifest])["value"]["headSeq"],
        2
    );
}

#[test]
fn a_followed_timeline_prints_each_row_once() {
    let machine = Machine::new();
    machine.write("s.jsonl", Trace::new("s").prompt("Go").text());
    let mut following = machine.start(&["timeline", "s.jsonl", "--follow", "--json", "--to", "4"]);
    let rows = BufReader::new(following.0.stdout.take().unwrap()).lines();
    let mut seqs =
        rows.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap()["seq"].clone());
    assert_eq!(seqs.next(), Some(json!(1)));
    machine.append(
        "s.jsonl",
        String::from_iter(
            Trace::new("s")
                .padded(1)
                .text()
                .split_inclusive('\n')
                .skip(1),
        ),
    );
    assert_eq!(Vec::from_iter(seqs), [2, 3, 4]);
    assert_eq!(
        machine
            .pipe(
                Trace::new("s").padded(2).text(),
                &["timeline", "-", "--follow"]
            )
            .expect_code(0)
            .stdout
            .lines()
            .count(),
        9
    );
}

#[cfg(unix)]
mod recording {
    use std::os::unix::process::ExitStatusExt;

    use super::*;
    use crate::http::{Server, exchange, response};
    use crate::support::{Output, column, good_run, sample};

    const KEY: &str = "not-a-real-key-12345";

    fn prompt(number: usize) -> String {
        format!(
            "{{\"jsonrpc\":\"2.0\", \"id\":{number},\"method\":\"session/prompt\",\"params\":{{\"sessionId\":\"s\",\"prompt\":[{{\"type\":\"text\",\"text\":\"Go\"}}]}}}}\n"
        )
    }

    #[test]
    fn an_agents_bytes_and_exit_code_pass_through_even_if_the_store_fails() {
        let (machine, input) = (
            Machine::new(),
            [prompt(1).as_bytes(), b"\xff not json\r\nno line end"].concat(),
        );
        let record = |store| {
            machine
                .pipe(
                    &input,
                    &[
                        "record",
                        "--store",
                        store,
                        "--acp",
                        "--",
                        "sh",
                        "-c",
                        "cat; exit 7",
                    ],
                )
                .expect_code(7)
        };
        assert_eq!(record("store.db").bytes, input);
        let raw = machine.ok(&["export", "last", "--format", "raw"]);
        assert!(
            raw.contains(prompt(1).trim())
                && raw.contains("agent_to_client")
                && raw.contains("no line end")
        );
        let unstored = record("store.db/impossible");
        assert!(unstored.bytes == input && unstored.stderr.contains("warning"));
    }

    #[test]
    fn signals_pass_through_and_a_kill_keeps_what_was_recorded() {
        let machine = Machine::new();
        for (signal, prompts) in [("TERM", 1), ("KILL", 2)] {
            let mut recording =
                machine.start(&["record", "--acp", "--", "sh", "-c", "exec cat >/dev/null"]);
            let mut stdin = recording.0.stdin.take().unwrap();
            stdin.write_all(prompt(prompts).as_bytes()).unwrap();
            eventually(|| machine.json(&["stats"])["prompts"] == prompts);
            machine
                .shell(&format!("kill -{signal} {}", recording.0.id()))
                .expect_code(0);
            assert_eq!(
                recording.0.wait().unwrap().signal(),
                Some(if signal == "TERM" { 15 } else { 9 })
            );
        }
        machine.ok(&["verify"]);
    }

    #[test]
    fn an_interrupted_pipe_keeps_what_it_was_sent() {
        crate::support::let_children_hear_hangups();
        // More than a pipe holds, so that once it is written the command is known to be reading.
        let padding = "\n".repeat(1 << 18);
        for (signal, number, format) in
            [("INT", 2, "wire"), ("TERM", 15, "otlp"), ("HUP", 1, "wire")]
        {
            let (machine, whole) = (Machine::new(), Machine::new());
            let mut files = std::fs::read_dir(sample(format))
                .unwrap()
                .map(|file| file.unwrap().path());
            let log = files
                .find(|path| path.extension().is_some_and(|it| it == "jsonl"))
                .unwrap();
            let input = std::fs::read_to_string(log).unwrap() + &padding;
            whole.pipe(&input, &["load", "-"]).expect_code(0);
            let mut loading = machine.start(&["load", "-"]);
            let mut stdin = loading.0.stdin.take().unwrap();
            stdin.write_all(input.as_bytes()).unwrap();
            machine
                .shell(&format!("kill -{signal} {}", loading.0.id()))
                .expect_code(0);
            assert_eq!(loading.0.wait().unwrap().signal(), Some(number));
            assert_eq!(machine.totals(), whole.totals());
        }
    }

    #[test]
    fn beside_a_writer_that_never_ends_a_recording_is_kept_in_a_file() {
        let machine = Machine::new();
        machine.load(&good_run());
        let lock = std::fs::File::open(machine.path("store.db-lock")).unwrap();
        lock.lock().unwrap();
        let recorded = machine
            .pipe(
                prompt(1),
                &[
                    "record",
                    "--acp",
                    "--",
                    "sh",
                    "-c",
                    "cat >/dev/null; exit 7",
                ],
            )
            .expect_code(7);
        drop(lock);
        let (_, remedy) = recorded.stderr.split_once("later run: ").unwrap();
        machine.shell(remedy).expect_code(0);
        assert_eq!(
            machine.json(&["value-at", "s", "run"])["value"]["prompts"],
            1
        );
    }

    #[test]
    fn a_limit_says_what_it_dropped_and_a_pane_becomes_the_origin() {
        let machine = Machine::new();
        machine.write("input", [prompt(1), prompt(2), prompt(3)].concat());
        let output: Output = machine.shell("HERDR_WORKSPACE_ID=w1 HERDR_PANE_ID=p3 agentdbg record --acp --max-calls 1 -- sh -c 'cat >/dev/null' < input");
        assert!(output.stderr.contains("dropped the last 2 prompts"));
        assert_eq!(
            column(
                &machine.json(&["timeline", "last", "--origin", "p3"])["rows"],
                "type"
            ),
            ["session/prompt", "gap"]
        );
    }

    #[test]
    fn model_calls_are_stored_exactly_and_credentials_only_passed_on() {
        let machine = Machine::new();
        let reply = r#"{"id":"m1","content":[{"type":"text","text":"Hello"}],"stop_reason":"end_turn","usage":{"input_tokens":9,"output_tokens":2}}"#;
        let upstream = Server::start(move |_, number| {
            if number == 0 {
                response(
                    401,
                    "",
                    format!(r#"{{"error":{{"message":"bad key {KEY}"}}}}"#),
                )
            } else {
                response(200, "set-cookie: c=1\r\n", reply)
            }
        });
        let mut recording = machine.start(&[
            "record",
            "--upstream",
            &format!("{}/base", upstream.url),
            "--",
            "sh",
            "-c",
            "echo $ANTHROPIC_BASE_URL; cat",
        ]);
        let url = BufReader::new(recording.0.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        let address = url.trim_start_matches("http://").trim_end_matches("/base");
        let body =
            r#"{"model":"m",  "temperature":1.0,"messages":[{"role":"user","content":"Hi"}]}"#;
        let head = format!(
            "POST /base/v1/messages?key={KEY} HTTP/1.1\r\nhost: {address}\r\nx-api-key: {KEY}\r\nx-corp-pass: hunter2"
        );
        assert_eq!(exchange(address, &head, body.as_bytes()).0, 401);
        assert!(exchange(address, &head, body.as_bytes()).1.contains(reply));
        drop(recording.0.stdin.take());
        assert!(recording.0.wait().unwrap().success());

        let sent = &upstream.requests()[1];
        assert_eq!(
            (&sent.path, &*sent.headers["x-api-key"], &*sent.body),
            (
                &format!("/base/v1/messages?key={KEY}"),
                KEY,
                body.as_bytes()
            )
        );
        let raw = machine.ok(&["export", "last", "--format", "raw"]);
        assert!(
            raw.contains(body)
                && [KEY, "hunter2", "cookie"]
                    .iter()
                    .all(|secret| !raw.contains(secret))
        );
        let call = machine.json(&["calls", "last", "1"]);
        assert_eq!(
            json!([
                call["request"]["evidence"],
                call["response"][0]["text"],
                call["tokens"]["input"]
            ]),
            json!(["exact", "Hello", 9])
        );
    }
}
