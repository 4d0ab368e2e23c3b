//! The keys of every JSON document. A later release may add to a snapshot, and never take from it.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::http::Server;
use crate::support::{Machine, bad_run, good_run, repository_file};
use crate::{ask, fabric};

/// What these hold is recorded or given by the user, so its keys are not ours.
const OPEN: [&str; 10] = [
    "input",
    "record",
    "payload",
    "result",
    "parameters",
    "before",
    "after",
    "unknownRecords",
    "incomplete",
    "rows",
];

fn gather(value: &Value, path: &str, paths: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items
            .iter()
            .for_each(|item| gather(item, &format!("{path}[]"), paths)),
        Value::Object(fields) => {
            for (key, field) in fields {
                let path = format!("{path}.{key}");
                if !(OPEN.contains(&key.as_str())
                    && field.is_object()
                    && field.get("hunks").is_none())
                {
                    gather(field, &path, paths);
                }
                paths.insert(path);
            }
        }
        _ => {}
    }
}

/// Snapshots the commands' keys, and holds `docs/json.md` to naming each.
fn assert_keys(name: &str, machine: &Machine, commands: &[&str], substitutes: &[(&str, &str)]) {
    let documented = std::fs::read_to_string(repository_file("docs/json.md")).unwrap();
    let words = BTreeSet::from_iter(
        documented
            .split('`')
            .skip(1)
            .step_by(2)
            .flat_map(|code| code.split(|c: char| !c.is_alphanumeric())),
    );
    let substitutes =
        std::collections::HashMap::<&str, &str>::from_iter(substitutes.iter().copied());
    let (mut snapshot, mut missing) = (String::new(), BTreeSet::new());
    for command in commands {
        let real = |word| substitutes.get(word).copied().unwrap_or(word);
        let mut paths = BTreeSet::new();
        gather(
            &machine
                .run(&Vec::from_iter(
                    ["--json"].into_iter().chain(command.split(' ').map(real)),
                ))
                .json(),
            "",
            &mut paths,
        );
        missing.extend(
            paths
                .iter()
                .filter_map(|path| path.rsplit('.').next())
                .filter(|key| !words.contains(key))
                .map(str::to_owned),
        );
        snapshot += &format!(
            "{command}\n{}\n",
            String::from_iter(paths.iter().map(|path| format!("  {path}\n")))
        );
    }
    insta::assert_snapshot!(name, snapshot);
    assert!(missing.is_empty(), "docs/json.md lacks {missing:?}");
}

#[test]
fn of_runs_and_journals() {
    let machine = Machine::new();
    machine.write("doc.json", "1");
    let mut commands = vec![
        "load BAD",
        "load doc.json --space shop --entity n",
        "list",
        "list --spaces",
        "list last",
        "list last --scopes",
        "search flaky",
        "search flaky -c",
        "history last plan",
        "history shop n --match doc.json",
        "overlay shop n",
        "diff last usage --from 9",
        "diff last --from 49",
        "provenance last src/todo.js",
        "summary last",
        "show last",
        "show last --seq 31",
        "timeline last",
        "calls last",
        "calls last 2",
        "calls last 2 --changes",
        "cat last src/todo.js",
        "blame last src/todo.js",
        "compare GOOD last",
        "check last",
        "stats --by tool",
        "patterns",
        "status",
        "verify",
        "backup copy.db",
        "forget last --dry-run",
    ];
    let values = [
        "run",
        "usage",
        "context",
        "plan",
        "tests",
        "src/todo.js",
        "tool:toolu_01sSKtDr5Y5CH0aKscDwqFLL",
        "call:2",
    ]
    .map(|entity| format!("value-at last {entity}"));
    let tabs = ["changes", "files", "artifacts", "tests", "evidence", "raw"]
        .map(|tab| format!("show last --seq 33 --stops tests --tab {tab}"));
    commands.extend(values.iter().chain(&tabs).map(String::as_str));
    assert_keys(
        "runs",
        &machine,
        &commands,
        &[("BAD", &bad_run()), ("GOOD", &good_run())],
    );
}

#[test]
fn of_fabric_spaces() {
    let commands = [
        "history team.sqlite child",
        "value-at team.sqlite root --path items/0/n --follow-links --as ada",
        "provenance team.sqlite root",
    ];
    assert_keys("fabric", &fabric::linked_space(), &commands, &[]);
    assert_keys(
        "connector",
        &fabric::connector_space(),
        &["status agents.sqlite"],
        &[],
    );
}

#[cfg(unix)]
#[test]
fn of_repositories() {
    let machine = Machine::new();
    let script = repository_file("examples/make-shop.sh");
    machine.shell(&format!("sh {script} shop")).expect_code(0);
    machine.load(&repository_file("examples/shop-run.jsonl"));
    let commands = [
        "why shop/price.sh:6",
        "checkout last copy --repo shop",
        "checkout last bare",
        "bisect last --repo shop -- sh test.sh",
    ];
    assert_keys("git", &machine, &commands, &[]);
}

#[test]
fn of_asking() {
    let model = Server::start(|_, _| ask::says("Yes [seq 1]."));
    assert_keys(
        "ask",
        &ask::machine(),
        &["ask last Why? --model m --base-url URL", "ask --list"],
        &[("URL", &model.url)],
    );
}

#[cfg(unix)]
#[test]
fn of_sending() {
    assert_keys(
        "send",
        &crate::send::machine(),
        &["send s1 cancel --yes", "load --source lab"],
        &[],
    );
}
