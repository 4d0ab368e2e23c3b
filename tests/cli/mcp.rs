use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use crate::ask::SECRET;
use crate::support::{Machine, bad_run, column, good_run};
use crate::trace::Trace;

/// The results of some requests to one server.
fn talk(machine: &Machine, requests: &[(&str, Value)]) -> Vec<Value> {
    let mut server = machine.start(&["mcp"]);
    let mut input = server.0.stdin.take().unwrap();
    let mut replies = BufReader::new(server.0.stdout.take().unwrap()).lines();
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
    let mut results = Vec::new();
    for (id, (method, params)) in [("initialize", hello)].iter().chain(requests).enumerate() {
        let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        writeln!(input, "{request}").unwrap();
        let mut reply: Value = serde_json::from_str(&replies.next().unwrap().unwrap()).unwrap();
        if id == 0 {
            let ready = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
            writeln!(input, "{ready}").unwrap();
        } else {
            results.push(reply["result"].take());
        }
    }
    results
}

/// The text of a tool's result, or of its error.
fn call(machine: &Machine, name: &str, arguments: Value) -> Result<Value, String> {
    let params = json!({ "name": name, "arguments": arguments });
    let result = &talk(machine, &[("tools/call", params)])[0];
    let text = result["content"][0]["text"].as_str().unwrap();
    match result["isError"].as_bool() {
        Some(true) => Err(text.to_owned()),
        _ => Ok(serde_json::from_str(text).unwrap()),
    }
}

#[test]
fn the_tools_and_their_parameters_stay() {
    let listed = &talk(&Machine::new(), &[("tools/list", json!({}))])[0]["tools"];
    let signature = |tool: &Value| {
        let schema = &tool["inputSchema"];
        let parameters = schema["properties"].as_object().unwrap().iter();
        let parameters = parameters.map(|(name, declared)| {
            let is_required = schema["required"]
                .as_array()
                .unwrap()
                .contains(&json!(name));
            let kind = declared["type"].as_str().unwrap();
            format!("{name}{}: {kind}", if is_required { "" } else { "?" })
        });
        let name = tool["name"].as_str().unwrap();
        format!("{name}({})\n", Vec::from_iter(parameters).join(", "))
    };
    insta::assert_snapshot!(String::from_iter(
        listed.as_array().unwrap().iter().map(signature)
    ));
}

#[test]
fn tools_read_stored_runs_only() {
    let machine = Machine::new();
    let (bad, good) = (machine.load(&bad_run()), machine.load(&good_run()));
    let listed = call(&machine, "list", json!({ "finding": "loop" })).unwrap();
    assert_eq!(column(&listed["rows"], "id"), [json!(bad)]);
    let blamed = call(
        &machine,
        "blame",
        json!({ "run": bad, "path": "src/store.js", "offset": 2 }),
    );
    assert_eq!(blamed.unwrap()["rows"][0]["line"], 3);
    let compared = call(&machine, "compare", json!({ "a": good, "b": bad }));
    assert_eq!(compared.unwrap()["same"], false);
    let checked = call(
        &machine,
        "check",
        json!({ "run": good, "max-cost": 9.5, "fail-on": ["loop"] }),
    );
    assert!(column(&checked.unwrap()["results"], "code").contains(&json!("max-cost")));
    assert_eq!(call(&machine, "stats", json!({})).unwrap()["runs"], 2);
    let refused = call(&machine, "findings", json!({ "run": bad_run() }));
    assert!(refused.unwrap_err().contains("names no single run"));
}

#[test]
fn a_result_is_redacted_for_each_run_that_it_quotes() {
    let machine = Machine::new();
    let good = machine.load(&good_run());
    let text = std::fs::read_to_string(bad_run()).unwrap();
    machine.write(
        "leaky.jsonl",
        text.replace("npm test", &format!("npm test {SECRET}")),
    );
    let leaky = machine.load("leaky.jsonl");
    for (a, b) in [(&good, &leaky), (&leaky, &good)] {
        let compared = call(&machine, "compare", json!({ "a": a, "b": b }))
            .unwrap()
            .to_string();
        assert!(compared.contains("REDACTED") && !compared.contains(SECRET));
    }
}

#[test]
fn a_secret_that_an_index_has_cut_short_is_redacted() {
    let machine = Machine::new();
    // Whatever the length at which texts are cut, one of these is cut between a password and its `@`.
    for words in 0..40 {
        let padding = "and ".repeat(words);
        let text = format!("error: {padding}postgres://app:Zq8vLw2mXr7pTn4k@db/shop");
        let failure = format!("Exit code 1\n{text}");
        let trace = Trace::new(&format!("s{words}")).prompt(&text);
        let trace = trace.shell("psql", &failure).shell("psql", &failure);
        machine.write(&format!("runs/{words}.jsonl"), trace.text());
    }
    machine.ok(&["load", "runs"]);
    for tool in ["list", "patterns"] {
        let result = call(&machine, tool, json!({})).unwrap().to_string();
        assert!(
            result.contains("REDACTED") && !result.contains("Zq8v"),
            "{result}"
        );
    }
}
