//! What is written about the command line stays true of it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::support::{Machine, repository_file};

const COMPLETIONS: [(&str, &str); 4] = [
    ("bash", "agentdbg.bash"),
    ("zsh", "_agentdbg"),
    ("fish", "agentdbg.fish"),
    ("powershell", "_agentdbg.ps1"),
];

fn files(folder: &Path) -> BTreeMap<String, String> {
    let paths = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .map(|path| {
            (
                path.file_name().unwrap().to_string_lossy().into_owned(),
                String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned(),
            )
        })
        .collect()
}

#[test]
fn the_completions_and_man_pages_are_current() {
    let machine = Machine::new();
    machine.ok(&["man", "-o", "man"]);
    for (shell, name) in COMPLETIONS {
        machine.write(
            &format!("completions/{name}"),
            machine.ok(&["completions", shell]),
        );
    }
    for folder in ["man", "completions"] {
        let (generated, committed) = (files(&machine.path(folder)), repository_file(folder));
        if std::env::var_os("UPDATE_GENERATED").is_some() {
            fs::create_dir_all(&committed).unwrap();
            generated
                .iter()
                .for_each(|(name, text)| fs::write(format!("{committed}/{name}"), text).unwrap());
        }
        assert!(
            generated == files(committed.as_ref()),
            "{folder}/ is stale; run `UPDATE_GENERATED=1 cargo test`"
        );
    }
}

#[cfg(unix)]
#[test]
fn tab_offers_runs_entities_and_scopes_in_bash() {
    let machine = Machine::new();
    let id = machine.load(&crate::support::bad_run());
    let offered = |words: &str| {
        let script = format!(
            "{}COMP_LINE='agentdbg {words}'; COMP_POINT=${{#COMP_LINE}}; _agentdbg; echo \"${{COMPREPLY[@]}}\"",
            machine.ok(&["completions", "bash"])
        );
        machine.write("tab.bash", script);
        machine.shell("bash tab.bash").stdout.trim().to_owned()
    };
    assert_eq!(offered("valu"), "value-at");
    assert_eq!(offered(&format!("show {}", &id[..3])), id);
    assert_eq!(offered("history last con"), "context");
    assert_eq!(offered("history last file:src/s"), "src/store.js");
    assert_eq!(offered("cat last src/t"), "src/todo.js");
    assert_eq!(offered("value-at last usage --scope s"), "space");
}

#[cfg(unix)]
const TRY: &str = "cargo run --profile try --no-default-features --";

/// In a `console` block, each line after `$ ` is run, and the lines under it must be in its output.
#[cfg(unix)]
#[test]
fn the_commands_in_the_readme_and_docs_work() {
    let docs = files(repository_file("docs").as_ref());
    for page in [fs::read_to_string(repository_file("README.md")).unwrap()]
        .iter()
        .chain(docs.values())
    {
        let machine = Machine::new();
        std::os::unix::fs::symlink(repository_file("examples"), machine.path("examples")).unwrap();
        let blocks = page
            .split("```console")
            .skip(1)
            .filter_map(|rest| rest.split("```").next());
        for example in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
            let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
            let output = machine.shell(&command.replace(TRY, "agentdbg"));
            let printed = output.stdout + &output.stderr;
            assert!(
                output.code < Some(2) || shown.contains("error:"),
                "{command}: {printed}"
            );
            for part in shown.lines().flat_map(|line| line.split('…')) {
                assert!(
                    printed.contains(part.trim()),
                    "`{command}` no longer prints `{part}`:\n{printed}"
                );
            }
        }
    }
}

#[test]
fn the_links_between_pages_lead_somewhere() {
    let pages = files(repository_file("docs").as_ref()).into_keys();
    let pages = pages
        .filter(|it| it.ends_with(".md"))
        .map(|it| format!("docs/{it}"));
    let anchor = |heading: &str| {
        let words = heading
            .trim_start_matches(['#', ' '])
            .to_lowercase()
            .replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for page in pages
        .chain(["README.md".to_owned()])
        .map(|it| repository_file(&it))
    {
        let text = fs::read_to_string(&page).unwrap();
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|it| it.split(')').next());
        for link in links.filter(|it| !it.contains("://")) {
            let (file, part) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => page.clone().into(),
                _ => Path::new(&page).with_file_name(file),
            };
            let has_part = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines()
                    .any(|it| it.starts_with('#') && anchor(it) == part)
            };
            assert!(
                target.exists() && (part.is_empty() || has_part()),
                "{page}: {link}"
            );
        }
    }
}
