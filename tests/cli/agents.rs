//! The ways in which today's agents lay out their files.

use serde_json::{Value, json};

use crate::support::{Machine, column, json_lines};
use crate::trace::Trace;

/// A rollout whose records have ordinals from `first` on: its header, and a turn for each prompt.
fn rollout(meta: Value, first: u64, prompts: &[&str]) -> String {
    let turn = |prompt: &&str| {
        let reply = json!({"type": "message", "role": "assistant", "content": [{"text": "Done."}]});
        let asked = json!({"type": "user_message", "message": prompt});
        [("event_msg", asked), ("response_item", reply)]
    };
    let records = std::iter::once(("session_meta", meta)).chain(prompts.iter().flat_map(turn));
    let row =
        |(ordinal, (kind, payload))| json!({"ordinal": ordinal, "type": kind, "payload": payload});
    json_lines(&Vec::from_iter((first..).zip(records).map(row)))
}

#[test]
fn a_reverted_codex_thread_is_one_run_with_a_rewind_and_its_latest_name() {
    let machine = Machine::new();
    let base = json!({"thread_id": "t", "end_ordinal_exclusive": 3});
    let sequel = rollout(json!({"id": "t", "history_base": base}), 3, &["Three"]);
    machine.write(".codex/sessions/a.jsonl", sequel);
    machine.write(
        ".codex/sessions/b.jsonl",
        rollout(json!({"id": "t"}), 0, &["One", "Two"]),
    );
    machine.json(&["load"]);
    assert_eq!(column(&machine.json(&["list"]), "prompts"), [3]);
    let held = machine.json(&["value-at", "t", "context"])["value"]["messages"].to_string();
    assert!(held.contains("One") && !held.contains("Two") && held.contains("Three"));

    for name in ["First", "Second"] {
        let entry = json!({"id": "t", "thread_name": name});
        machine.append(".codex/session_index.jsonl", json_lines([&entry]));
        assert_eq!(column(&machine.json(&["list"]), "title"), [name]);
    }
}

#[test]
fn a_stub_left_by_cd_joins_its_run_whenever_it_comes() {
    let session = Trace::new("s").prompt("Go").reply("Done.").text();
    let stub = json_lines(&[
        json!({"type": "pr-link", "sessionId": "s"}),
        json!({"type": "custom-title", "customTitle": "Named", "sessionId": "s"}),
    ]);
    let (session, stub) = (session.as_str(), stub.as_str());
    for loads in [
        &[&[("a", stub), ("b", session)][..]][..],
        &[&[("a", stub)], &[("b", session)]],
        &[&[("a", session)], &[("a", stub), ("b", session)]],
    ] {
        let machine = Machine::new();
        for files in loads {
            for (folder, text) in *files {
                machine.write(&format!(".claude/projects/{folder}/s.jsonl"), text);
            }
            machine.json(&["load"]);
        }
        let runs = machine.json(&["list"]);
        let facts = ["prompts", "title", "sync"].map(|key| column(&runs, key));
        assert_eq!(
            json!(facts),
            json!([[1], ["Named"], ["complete"]]),
            "{loads:?}"
        );
    }
}

#[test]
fn a_windows_folder_is_one_project_and_its_files_are_one_in_any_case() {
    let machine = Machine::new();
    for (name, folder) in [("one", r"C:\\App"), ("two", "/mnt/c/app")] {
        let trace = Trace::new(name)
            .create("A.txt", "1\n")
            .edit("a.TXT", "1", "2");
        machine.write(name, trace.text().replace("/home/dev/app", folder));
        machine.json(&["load", name]);
        assert_eq!(machine.json(&["cat", name, "a.txt"])["content"], "2\n");
    }
    let projects = machine.json(&["stats", "--by", "project"]);
    assert_eq!(column(&projects["groups"], "runs"), [2]);
    let runs = machine.json(&["list", "--cwd", "/c/APP"]);
    assert_eq!(runs.as_array().unwrap().len(), 2);
}

#[test]
fn a_bare_load_follows_pis_setting_and_geminis_sandbox() {
    let machine = Machine::new();
    machine.write(".pi/agent/settings.json", r#"{"sessionDir": "~/kept"}"#);
    machine.write("kept/a.jsonl", include_str!("../data/pi/session.jsonl"));
    let chat = include_str!("../data/gemini/chat.jsonl");
    machine.write(".cache/.gemini/tmp/app/chats/a.jsonl", chat);
    machine.json(&["load"]);
    let agents = column(&machine.json(&["list"]), "agent");
    assert!(agents.contains(&json!("pi")) && agents.contains(&json!("gemini")));
}
