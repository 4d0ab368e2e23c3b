use serde_json::{Value, json};

use super::*;
use crate::model::Scope;

const DONE: &str = "Script completed\nWall time 0.1 seconds\nOutput:\n";
const FAILED: &str = "Script failed\nWall time 0.1 seconds\nOutput:\n";
const PATCH: &str = r#"const patch = "*** Begin Patch\n*** Add File: a\n+1\n*** End Patch";"#;

fn commands(source: &str) -> Vec<String> {
    let command = |used: script::Use| {
        let input = used.input.unwrap_or_default();
        input["cmd"].as_str().unwrap_or("?").to_owned()
    };
    script::uses(source).into_iter().map(command).collect()
}

#[test]
fn commands_are_read_through_constants_loops_and_functions() {
    for source in [
        "await Promise.all([tools.exec_command({cmd: 'a'}), tools.exec_command({\"cmd\": `b c`,})])",
        "for (const cmd of ['a', 'b' + ' c']) text(await tools.exec_command({cmd}));",
        "const all = [['x', 'a'], ['y', 'b c']]\n\
         await Promise.all(all.map(async ([name, cmd]) => ({name, r: await tools.exec_command({cmd})})))",
        "const base = {workdir: '/'}; const run = (cmd) => tools.exec_command({...base, cmd});\n\
         await run('a'); const tail = 'c'; await run(`b ${tail}`)",
        "async function run(job) { return tools.exec_command({cmd: job.line, limit: 2 * 3}) }\n\
         [{line: 'a'}, {line: ['b', 'c'].join(' ')}].map(run)",
        "// tools.exec_command({cmd: 'no'})\nconst re = /['(]/; text(\"tools.x()\");\n\
         tools.exec_command({cmd: '\\x61'}); /* ' */ tools.exec_command({cmd: String.raw`b c`})",
    ] {
        assert_eq!(commands(source), ["a", "b c"], "{source}");
    }
}

#[test]
fn what_only_running_would_tell_is_a_call_without_a_command() {
    for source in [
        "for (const cmd of load('all')) await tools.exec_command({cmd})",
        "let cmd = 'a'; cmd += more; tools.exec_command({cmd})",
        "const all = ['a']; all.push('b'); all.map(cmd => tools.exec_command({cmd}))",
        "const cmd = 'a'.toUpperCase(); tools.exec_command({cmd})",
        "const cmd = 'a'; rest.map(cmd => tools.exec_command({cmd}))",
        "const {exec_command} = tools; exec_command({cmd: 'a'})",
        "const again = () => again(); again()",
    ] {
        assert_eq!(commands(source), ["?"], "{source}");
    }
    let doubling = "const a = 'xx';".to_owned() + &"const a = [a, a];".repeat(99);
    assert_eq!(commands(&doubling), ["?"]);
}

/// Each step is a call's name and input, and the blocks of its answer. Gives the last result of each call.
fn outcomes(steps: &[(&str, Value, &[&str])]) -> Vec<String> {
    let (mut cells, mut out) = (Cells::default(), Facts::new(1, Scope::MAIN));
    for (id, (name, input, blocks)) in ["a", "b", "c"].into_iter().zip(steps) {
        cells.call(tools::call(id, *name, Json::of(input)), &mut out);
        let blocks = Vec::from_iter(blocks.iter().map(|&block| block.to_owned()));
        cells.answer(output::result(id, blocks.join("\n")), blocks, &mut out);
    }
    let mut last = indexmap::IndexMap::new();
    for event in out.events {
        if let Fact::ToolResult(it) = event.fact {
            let code = it.exit_code.map(|code| format!(" {code}"));
            let line = format!("{} {}{}", it.id, it.status.name(), code.unwrap_or_default());
            last.insert(it.id, line);
        }
    }
    last.into_values().collect()
}

#[test]
fn exit_codes_are_taken_from_what_the_cell_prints() {
    let two =
        "for (const cmd of ['x', 'y']) { const r = await tools.exec_command({cmd}); r.exit_code }";
    for printed in [
        &[r#"{"exit_code":0,"output":"exit 9"}"#, r#"{"exit_code":2}"#][..],
        &[r#"[{"value":{"cmd":"y","exit_code":2}},{"cmd":"x","exit_code":0}]"#],
        &["x: exit 0", "y: EXIT_CODE=2"],
        &["Exit code: 0\nWall time: 1 seconds\nOutput:\n\nExit code: 2\nWall time: 1 seconds"],
    ] {
        let blocks = [&[DONE], printed].concat();
        let found = outcomes(&[(CELL, json!(two), &blocks)]);
        assert_eq!(found, ["a ok 0", "a.2 failed 2"], "{printed:?}");
    }
    let silent = "text((await tools.exec_command({cmd: 'x'})).output)";
    let found = outcomes(&[(CELL, json!(silent), &[DONE, "exit 1"])]);
    assert_eq!(found, ["a unknown"]);
}

#[test]
fn a_later_wait_or_poll_brings_the_outcome() {
    let start = json!("text(await tools.exec_command({cmd: 'make'}))");
    let ended = r#"{"exit_code":2,"output":"boom"}"#;
    let waited = outcomes(&[
        (
            CELL,
            start.clone(),
            &["Script running with cell ID 7\nOutput:\n"],
        ),
        ("wait", json!({"cell_id": "7"}), &[DONE, ended]),
    ]);
    let poll = json!("text(await tools.write_stdin({session_id: 5}))");
    let polled = outcomes(&[
        (CELL, start, &[DONE, r#"{"session_id":5,"output":""}"#]),
        (CELL, poll, &[DONE, ended]),
    ]);
    assert_eq!([waited, polled], [["a failed 2", "b ok"]; 2]);
}

#[test]
fn a_patch_counts_as_applied_only_if_the_script_must_have_got_past_it() {
    let error = "Script error:\napply_patch verification failed: no";
    let apply = "await tools.apply_patch(patch);";
    for (source, blocks, expected) in [
        (apply.to_owned(), &[DONE][..], &["a ok"][..]),
        (format!("if (x) {apply}"), &[DONE], &["a unknown"]),
        (
            format!("{apply} await tools.exec_command({{cmd: 'x'}})"),
            &[FAILED, error],
            &["a failed", "a.2 unknown"],
        ),
    ] {
        let cell = json!(format!("{PATCH} {source}"));
        assert_eq!(outcomes(&[(CELL, cell, blocks)]), expected, "{source}");
    }
}
