use serde_json::{Value, json};

use crate::support::{Machine, column, eventually, json_lines, repository_file};

fn configure(machine: &Machine, settings: &str) {
    machine.configure(&format!(
        "[sources.lab]\ndriver = 'acp'\ncommand = ['sh', '{}']\n{settings}",
        repository_file("tests/cli/agent.sh")
    ));
}

pub fn machine() -> Machine {
    let machine = Machine::new();
    let prompt = json!({ "jsonrpc": "2.0", "id": 1, "method": "session/prompt", "params": { "sessionId": "s1", "prompt": [{ "type": "text", "text": "Hello" }] } });
    machine.write("log.jsonl", json_lines([&prompt]));
    machine.load("log.jsonl");
    configure(&machine, "send = true");
    machine
}

fn received(machine: &Machine) -> String {
    std::fs::read_to_string(machine.path("received")).unwrap_or_default()
}

fn send(machine: &Machine, order: &[&str]) -> Value {
    let output = machine.run(&[&["send", "s1", "--yes", "--json"], order].concat());
    let receipt = output.json()["receipt"].clone();
    assert_eq!(output.code, Some((receipt["status"] != "succeeded").into()));
    receipt
}

#[test]
fn nothing_is_sent_unless_it_is_enabled_valid_and_confirmed() {
    let machine = machine();
    assert!(
        machine
            .error(&["send", "s1", "prompt", "Go"])
            .contains("--yes")
    );
    assert!(
        machine
            .error(&["send", "s1", "prompt", " ", "--yes"])
            .contains("blank")
    );
    assert!(
        machine
            .error(&["send", "s1", "rename", &"😀".repeat(257), "--yes"])
            .contains("longer than 512")
    );
    assert_eq!(
        machine.json(&["send", "s1", "prompt", "Go", "--dry-run"])["command"]["payload"],
        json!({ "text": "Go" })
    );
    configure(&machine, "");
    assert!(
        machine
            .error(&["send", "s1", "prompt", "Go", "--yes"])
            .contains("send = true")
    );
    machine.write(
        "agentdbg.toml",
        "[sources.lab]\ndriver = 'acp'\ncommand = ['touch', 'received']\nsend = true",
    );
    assert!(
        machine
            .error(&["send", "s1", "prompt", "Go", "--yes"])
            .contains("your own config")
    );
    assert!(!machine.path("received").exists());
}

#[test]
fn a_prompt_runs_once_with_permissions_declined_and_the_run_grows() {
    let machine = machine();
    let receipt = send(&machine, &["prompt", "Go", "--id", "c1"]);
    assert_eq!(send(&machine, &["prompt", "Go", "--id", "c1"]), receipt);
    assert!(
        machine
            .error(&["send", "s1", "prompt", "Other", "--id", "c1", "--yes"])
            .contains("another command")
    );
    assert_eq!(
        (
            received(&machine).matches("session/prompt").count(),
            received(&machine).contains(r#""optionId":"no""#)
        ),
        (1, true)
    );
    assert_eq!(machine.json(&["stats"])["prompts"], 2);

    configure(&machine, "send = true\nallow-permissions = true");
    send(&machine, &["prompt", "a secret plan"]);
    assert!(received(&machine).contains(r#""optionId":"yes""#));
    machine.ok(&["forget", "s1", "--yes"]);
    assert!(
        memchr::memmem::find(&std::fs::read(machine.store()).unwrap(), b"a secret plan").is_none()
    );
    assert_eq!(
        column(&machine.json(&["status"])["receipts"], "status"),
        ["succeeded"; 2]
    );
}

#[test]
fn each_way_of_not_succeeding_has_its_status() {
    let machine = machine();
    let orders: [&[&str]; 4] = [
        &["rename", "Title"],
        &["set-mode", "plan"],
        &["cancel"],
        &["prompt", "die"],
    ];
    assert_eq!(
        orders.map(|order| send(&machine, order)["status"].clone()),
        ["unsupported", "unsupported", "failed", "unknown"]
    );
    machine.configure("[sources.lab]\ndriver = 'acp'\ncommand = ['no-such-agent']\nsend = true");
    assert_eq!(
        send(&machine, &["prompt", "Go"])["error"]["retryable"],
        true
    );
}

#[test]
fn a_second_process_cancels_the_first_ones_prompt() {
    let machine = machine();
    let mut first = machine.start(&["send", "s1", "prompt", "hang", "--yes"]);
    eventually(|| received(&machine).contains("hang"));
    assert_eq!(send(&machine, &["prompt", "Go"])["error"]["code"], "busy");
    assert_eq!(send(&machine, &["cancel"])["status"], "succeeded");
    assert_eq!(first.0.wait().unwrap().code(), Some(1));
    assert_eq!(
        machine.json(&["status"])["receipts"][0]["error"]["code"],
        "cancelled"
    );
}

#[test]
fn a_kill_in_mid_command_leaves_it_unknown_and_never_retried() {
    let machine = machine();
    let sending = machine.start(&["send", "s1", "prompt", "hang", "--yes", "--id", "c1"]);
    eventually(|| received(&machine).contains("hang"));
    assert_eq!(
        machine.json(&["status"])["receipts"][0]["status"],
        "in-flight"
    );
    drop(sending);
    assert_eq!(
        machine.json(&["status"])["receipts"][0]["status"],
        "unknown"
    );
    assert_eq!(
        send(&machine, &["prompt", "hang", "--id", "c1"])["status"],
        "unknown"
    );
    assert_eq!(received(&machine).matches("hang").count(), 1);
}

#[test]
fn commands_of_many_processes_are_all_kept() {
    let machine = machine();
    std::thread::scope(|scope| {
        (0..6).for_each(|_| drop(scope.spawn(|| send(&machine, &["rename", "Title"]))))
    });
    assert_eq!(
        column(&machine.json(&["status"])["commands"], "type"),
        ["rename"; 6]
    );
}

#[test]
fn only_a_complete_collection_marks_a_run_deleted() {
    let machine = Machine::new();
    configure(&machine, "");
    let session = |id: &str| json!({ "sessionId": id, "cwd": "/app", "title": id }).to_string();
    let collect = || {
        let is_complete =
            machine.json(&["load", "--source", "lab"])["collection"]["complete"].clone();
        json!([
            is_complete,
            column(&machine.json(&["list", "--all", "--sort", "title"]), "sync")
        ])
    };
    machine.write("page1", session("a"));
    machine.write("page2", session("b"));
    assert_eq!(collect(), json!([true, ["complete", "complete"]]));
    std::fs::remove_file(machine.path("page2")).unwrap();
    assert_eq!(collect(), json!([false, ["complete", "stale"]]));
    machine.write("page2", "");
    assert_eq!(collect(), json!([true, ["complete", "deleted"]]));
    assert_eq!(machine.totals()[1], 1);
}
