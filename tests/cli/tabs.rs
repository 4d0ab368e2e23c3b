//! How paths, commands, plans and files read in `show` and its tabs.

use serde_json::{Value, json};

use crate::support::{Machine, column, json_lines};
use crate::trace::Trace;

fn machine_with(trace: &str) -> Machine {
    let machine = Machine::new();
    machine.write("run.jsonl", trace);
    machine
}

#[test]
fn commands_are_relative_to_the_runs_folder_and_keep_their_end() {
    let long = format!("go test {}./last", "./one ".repeat(100));
    let trace = Trace::new("s")
        .prompt("go")
        .shell("cd /home/dev/app && make -C /home/dev/app/web", "")
        .shell(&long, "");
    let shown = machine_with(&trace.text()).json(&["show", "run.jsonl"]);
    let titles = column(&shown["stages"], "title");
    assert_eq!(titles[1], "make -C web");
    let cut = titles[2].as_str().unwrap();
    assert!(cut.starts_with("go test ./one") && cut.ends_with("./one ./last"));
    assert_eq!(cut.chars().count(), 160);
    assert_eq!(shown["stages"][2]["steps"][0]["call"]["command"], long);
}

#[test]
fn of_revisions_in_one_record_the_plan_tab_shows_none_that_is_later() {
    let call = |id: &str, name: &str, args: Value| {
        json!({"id": id, "name": name, "args": args, "status": "success",
            "result": [{"functionResponse": {"id": id, "name": name, "response": {"output": "ok"}}}]})
    };
    let plan = |id, status| {
        call(
            id,
            "write_todos",
            json!({"todos": [{"description": "fix", "status": status}]}),
        )
    };
    let shell = |id| call(id, "run_shell_command", json!({"command": "./fix"}));
    let machine = machine_with(&json_lines(&[
        json!({"sessionId": "s", "projectHash": "p", "startTime": "2026-03-01T00:00:00Z"}),
        json!({"id": "u", "type": "user", "content": "go"}),
        json!({"id": "g", "type": "gemini", "content": "",
            "toolCalls": [shell("a"), plan("b", "pending"), shell("c"), plan("d", "completed")]}),
    ]));
    let statuses = (1..=4).map(|steps| {
        let moves = vec!["step-over"; steps].join(",");
        let flags = [
            "show",
            "run.jsonl",
            "--seq",
            "2",
            "--move",
            &moves,
            "--tab",
            "plan",
        ];
        machine.json(&flags)["items"][0]["status"].clone()
    });
    assert_eq!(
        Value::from_iter(statuses),
        json!([null, "pending", "pending", "completed"])
    );
}

fn edited_thrice() -> Trace {
    Trace::new("s")
        .prompt("go")
        .create("new.js", "a\nb\n")
        .edit("unseen.js", "x\n", "y\nz\n")
        .edit("new.js", "b\n", "c\nd\n")
        .shell("npm test", "ok")
        .edit("unseen.js", "z\n", "w\n")
        .reply("done")
}

#[test]
fn the_files_tab_gives_net_lines_as_of_the_cursor() {
    let machine = machine_with(&edited_thrice().text());
    let lines = |seq| {
        let files = &machine.json(&["show", "run.jsonl", "--seq", seq, "--tab", "files"])["items"];
        json!([column(files, "added"), column(files, "removed")])
    };
    assert_eq!(lines("4"), json!([[2, 2], [0, 1]]));
    assert_eq!(lines("12"), json!([[3, 2], [0, 1]]));
}

#[test]
fn a_tab_with_no_cursor_covers_the_whole_run_in_text() {
    let machine = machine_with(&edited_thrice().text());
    let tab = |name| machine.ok(&["show", "run.jsonl", "--tab", name]);
    assert!(tab("tests").contains("$ npm test"));
    let changes = tab("changes");
    assert!(
        changes.contains("+a") && changes.contains("+w"),
        "{changes}"
    );
    assert_eq!(
        machine.json(&["show", "run.jsonl", "--tab", "tests"])["items"],
        json!([])
    );
}
