use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use crate::http::exchange;
use crate::support::{Machine, Running, bad_run, eventually, good_run};

struct Served {
    address: String,
    token: String,
    #[cfg_attr(not(unix), expect(dead_code, reason = "held so that it runs"))]
    running: Running,
}

fn serve(machine: &Machine, flags: &[&str]) -> Served {
    let mut running = machine.start(&[&["serve", "--port", "0"], flags].concat());
    let url = BufReader::new(running.0.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let (address, token) = url
        .trim_start_matches("http://")
        .split_once("/?token=")
        .unwrap();
    Served {
        address: address.to_owned(),
        token: token.to_owned(),
        running,
    }
}

impl Served {
    fn get(&self, path: &str, headers: &str) -> (u16, String) {
        exchange(
            &self.address,
            &format!("GET {path} HTTP/1.1\r\n{headers}"),
            b"",
        )
    }

    fn export(&self, headers: &str, body: &[u8]) -> u16 {
        exchange(
            &self.address,
            &format!("POST /v1/traces HTTP/1.1\r\nhost: localhost\r\n{headers}"),
            body,
        )
        .0
    }
}

#[test]
fn only_the_page_that_has_the_token_is_answered() {
    let machine = Machine::new();
    let id = machine.load(&bad_run());
    let served = serve(&machine, &[]);
    assert!(served.address.starts_with("127.0.0.1:"));
    let (path, host) = (
        format!("/api/runs?token={}", served.token),
        format!("host: {}", served.address),
    );
    let (status, answer) = served.get(&path, &host);
    assert!(status == 200 && answer.contains(&id) && answer.contains("default-src 'none'"));
    let refusals = [
        served.get("/api/runs", &host),
        served.get("/?token=wrong", &host),
        served.get(&path, "host: attacker.example"),
        served.get(&path, &format!("{host}\r\norigin: http://localhost:1")),
        served.get(
            &format!(
                "/api/runs/{}/outline?token={}",
                bad_run().replace('/', "%2F"),
                served.token
            ),
            &host,
        ),
    ];
    assert_eq!(
        refusals.map(|(status, _)| status),
        [401, 401, 403, 403, 404]
    );
    assert_eq!(served.export("content-type: application/json", b"{}"), 404);
}

#[test]
fn a_route_answers_as_its_command_does_and_an_error_has_its_status() {
    let machine = Machine::new();
    let (bad, good) = (machine.load(&bad_run()), machine.load(&good_run()));
    let served = serve(&machine, &[]);
    let get = |route: &str| {
        let path = format!("/api/{route}&token={}", served.token);
        served.get(&path, &format!("host: {}", served.address))
    };
    for (route, command) in [
        ("blame?run=BAD&path=src/store.js", "blame BAD src/store.js"),
        ("compare?a=GOOD&b=BAD&by=kind", "compare GOOD BAD --by kind"),
        (
            "check?run=BAD&run=GOOD&max-tool-calls=3&baseline=GOOD",
            "check BAD GOOD --max-tool-calls 3 --baseline GOOD",
        ),
        (
            "stats?by=tool&finding=loop",
            "stats --by tool --finding loop",
        ),
        (
            "value-at?run=BAD&entity=usage&path=output&seq=20",
            "value-at BAD usage --path output --seq 20",
        ),
        (
            "search?text=flaky&in=reply&limit=1",
            "search flaky --in reply -n 1",
        ),
    ] {
        let [route, command] =
            [route, command].map(|it| it.replace("BAD", &bad).replace("GOOD", &good));
        let (status, answer) = get(&route);
        assert_eq!(status, 200, "{answer}");
        let body: Value = serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap();
        let words = Vec::from_iter(command.split(' ').chain(["--json"]));
        assert_eq!(body, machine.run(&words).json(), "{route}");
    }
    machine.ok(&["check", &good, "--save-baseline", "saved.json"]);
    for (route, expected) in [
        ("stats?run=ffff0000", 404),
        ("runs/ffff0000/outline?", 404),
        ("runs/BAD/whole?stage=999", 404),
        ("calls?run=BAD&number=999", 404),
        ("calls?run=BAD&scope=agent:nobody", 404),
        ("value_at?run=BAD&entity=raw&seq=999", 404),
        ("nothing?", 404),
        ("search?text=(&regex", 400),
        ("stats?since=soon", 400),
        ("check?run=BAD&tolerance=10%25", 400),
        ("check?run=BAD&protect=[", 400),
        ("check?run=BAD&max-cots=1", 400),
        ("blame?run=BAD", 400),
        // No parameter names a file or folder.
        ("check?run=FILE", 404),
        ("check?run=.", 404),
        ("compare?a=BAD&b=-", 404),
        ("search?text=a&run=FILE", 404),
        ("check?run=BAD&baseline=saved.json", 404),
        ("check?run=BAD&save_baseline=new.json", 400),
        ("stats?prices=saved.json", 400),
        ("history?run=BAD&entity=usage&wanted=saved.json", 400),
    ] {
        let (status, answer) = get(&route.replace("BAD", &bad).replace("FILE", &bad_run()));
        assert_eq!(status, expected, "{route}: {answer}");
    }
}

fn spans(spans: Value) -> Vec<u8> {
    json!({ "resourceSpans": [{ "scopeSpans": [{ "spans": spans }] }] })
        .to_string()
        .into_bytes()
}

fn span(id: u8, parent: &str, attributes: Value) -> Value {
    let typed = |value: &Value| {
        if value.is_string() {
            json!({ "stringValue": value })
        } else {
            json!({ "intValue": value })
        }
    };
    let attributes = Vec::from_iter(
        attributes
            .as_object()
            .unwrap()
            .iter()
            .map(|(key, value)| json!({ "key": key, "value": typed(value) })),
    );
    json!({ "traceId": "ab".repeat(16), "spanId": format!("{id:016x}"), "parentSpanId": parent, "name": "step", "startTimeUnixNano": format!("17000000{id:02}000000000"), "attributes": attributes })
}

#[test]
fn a_trace_that_arrives_in_pieces_is_one_run_counted_once() {
    let machine = Machine::new();
    let served = serve(&machine, &["--otlp"]);
    let child = spans(json!([span(
        2,
        "0000000000000001",
        json!({ "gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 5 })
    )]));
    let root = spans(json!([span(
        1,
        "",
        json!({ "gen_ai.operation.name": "invoke_agent", "gen_ai.usage.input_tokens": 5, "gen_ai.conversation.id": "c" })
    )]));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&root).unwrap();
    assert_eq!(served.export("content-type: application/json", &child), 200);
    eventually(|| machine.json(&["stats"])["runs"] == 1);
    assert_eq!(
        served.export(
            "content-type: application/json\r\ncontent-encoding: gzip",
            &gzip.finish().unwrap()
        ),
        200
    );
    assert_eq!(served.export("content-type: application/json", &child), 200);
    let stats = machine.json(&["stats"]);
    assert_eq!(
        json!([stats["runs"], stats["modelCalls"], stats["tokens"]["input"]]),
        json!([1, 1, 5])
    );

    assert_eq!(served.export("content-type: text/plain", &child), 415);
    assert_eq!(
        served.export("content-type: application/x-protobuf", b"\xff\xff"),
        400
    );
    assert_eq!(
        served.export(
            "content-type: application/json\r\norigin: https://attacker.example",
            &child
        ),
        403
    );
    assert_eq!(
        served.export(
            "content-type: application/json",
            &vec![b' '; (32 << 20) + 1]
        ),
        413
    );
}

#[cfg(unix)]
#[test]
fn a_hangup_stores_the_spans_that_were_accepted() {
    crate::support::let_children_hear_hangups();
    let machine = Machine::new();
    let mut served = serve(&machine, &["--otlp"]);
    let orphan = spans(json!([span(
        2,
        "0000000000000001",
        json!({ "gen_ai.operation.name": "chat" })
    )]));
    assert_eq!(
        served.export("content-type: application/json", &orphan),
        200
    );
    machine
        .shell(&format!("kill -HUP {}", served.running.0.id()))
        .expect_code(0);
    served.running.0.wait().unwrap();
    assert_eq!(machine.json(&["stats"])["modelCalls"], 1);
}

#[test]
fn logs_and_metrics_are_accepted_and_ignored() {
    let machine = Machine::new();
    let served = serve(&machine, &["--otlp"]);
    for (path, kind) in [
        ("logs", "application/json"),
        ("metrics", "application/x-protobuf"),
    ] {
        let head = format!("POST /v1/{path} HTTP/1.1\r\nhost: localhost\r\ncontent-type: {kind}");
        let (status, answer) = exchange(&served.address, &head, b"{}");
        assert!(status == 200 && answer.contains(kind), "{answer}");
    }
    assert_eq!(machine.json(&["list"]), json!([]));
}
