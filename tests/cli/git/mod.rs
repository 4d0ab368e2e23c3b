//! Runs joined to repositories that the tests make.

mod bisect;
mod files;
mod why;

use std::collections::BTreeMap;
use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Machine, Output};
use crate::trace::Trace;

/// A machine with a repository in `app`. Everything happens on one day, at the hours that a test names.
struct Project(Machine);

impl Deref for Project {
    type Target = Machine;

    fn deref(&self) -> &Machine {
        &self.0
    }
}

impl Project {
    /// The files are committed at 01:00.
    fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(Machine::new());
        project.write(
            ".gitconfig",
            "[user]\nname = Dev\nemail = dev@example.com\n",
        );
        project.shell("git init -q -b main app").expect_code(0);
        project.commit(1, files);
        project
    }

    /// A line of `sh` in the repository.
    #[track_caller]
    fn at(&self, hour: u32, script: &str) -> String {
        let date = format!("2026-03-01T{hour:02}:00:00Z");
        let script = format!(
            "export GIT_AUTHOR_DATE={date} GIT_COMMITTER_DATE={date}; set -e; cd app; {script}"
        );
        self.shell(&script).expect_code(0).stdout.trim().to_owned()
    }

    #[track_caller]
    fn commit(&self, hour: u32, files: &[(&str, &str)]) -> String {
        for (name, content) in files {
            self.write(&format!("app/{name}"), content);
        }
        self.at(
            hour,
            "git add -A; git commit -q --allow-empty -m Work; git rev-parse HEAD",
        )
    }

    /// Saves a run that began at this hour, on another machine, and gives its file's name.
    fn save(&self, hour: u32, trace: &Trace) -> String {
        let name = self.path(&format!(
            "{}.jsonl",
            trace.records[0]["sessionId"].as_str().unwrap()
        ));
        let text = trace.text().replace("01T00:", &format!("01T{hour:02}:"));
        fs::write(
            &name,
            text.replace(r#""cwd":"#, r#""gitBranch":"main","cwd":"#),
        )
        .unwrap();
        name.display().to_string()
    }

    fn load_at(&self, hour: u32, trace: &Trace) -> String {
        self.load(&self.save(hour, trace))
    }

    /// A command with `--json`, from within the repository.
    fn ask(&self, arguments: &[&str]) -> Output {
        let mut command = self.command(&[&["--json"], arguments].concat());
        command
            .current_dir(self.path("app"))
            .output()
            .unwrap()
            .into()
    }

    #[track_caller]
    fn answer(&self, arguments: &[&str]) -> Value {
        self.ask(arguments).expect_code(0).json()
    }
}

/// Each file and link below a folder, with what it holds.
fn tree(top: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = walkdir::WalkDir::new(top).into_iter().map(Result::unwrap);
    let held = entries.filter(|it| !it.file_type().is_dir()).map(|it| {
        let link = fs::read_link(it.path()).map(|to| format!("-> {}", to.display()).into_bytes());
        (
            it.path().strip_prefix(top).unwrap().to_owned(),
            link.or_else(|_| fs::read(it.path())).unwrap(),
        )
    });
    held.collect()
}

#[test]
fn a_repository_is_only_read_and_its_programs_are_not_run() {
    let project = Project::with(&[
        ("a.txt", "one\n"),
        (".gitattributes", "* filter=spy diff=spy\n"),
    ]);
    let trace = Trace::new("s")
        .prompt("Go")
        .edit("a.txt", "one", "one and then another");
    let run = project.load_at(2, &trace);
    project.commit(3, &[("a.txt", "one and then another\n")]);
    project.write("app/a.txt", "one and then another\nmore\n");
    let spy = project.path("spy");
    project.write(
        "spy",
        format!("#!/bin/sh\ntouch {}\ncat\n", project.path("ran").display()),
    );
    let keys = "core.fsmonitor core.pager diff.external diff.spy.textconv diff.spy.command filter.spy.clean filter.spy.smudge gpg.program";
    let script = format!(
        "chmod +x {0}; for key in {keys}; do git config $key {0}; done",
        spy.display()
    );
    project.at(
        4,
        &format!(
            "{script}; git config log.showSignature true; git config blame.ignoreRevsFile none"
        ),
    );

    let before = tree(&project.path("app"));
    project.answer(&["why", "a.txt"]);
    project.answer(&["why", "--commit", "HEAD~1..HEAD"]);
    project.answer(&["cat", &run, "a.txt", "--repo", "."]);
    project.answer(&["blame", &run, "a.txt", "--repo", "."]);
    project.answer(&["checkout", &run, "../copy", "--repo", "."]);
    project.answer(&[
        "bisect", &run, "--repo", ".", "--", "grep", "-qx", "one", "a.txt",
    ]);
    assert!(tree(&project.path("app")) == before);
    assert!(!project.path("ran").exists());
}

#[test]
fn what_is_missing_is_named() {
    let project = Project::with(&[("a.txt", "one\n"), ("logo.png", "\0\u{1}")]);
    let run = project.load_at(2, &Trace::new("s").prompt("Go").edit("a.txt", "one", "two"));
    project.commit(3, &[("a.txt", "two\n")]);
    project.at(3, "git clone -q --depth 1 file://$PWD ../shallow");
    project.write("plain/a.txt", "two\n");
    for (arguments, said) in [
        (&["why", "plain/a.txt"][..], "is not in a git repository"),
        (
            &["why", "app/../plain/a.txt:1"],
            "is not in a git repository",
        ),
        (&["why", "app/a.txt:2"], "has only 1 line"),
        (&["why", "app/a.txt:0"], "count from 1"),
        (&["why", "app/logo.png"], "binary file"),
        (&["why", "app"], "is a folder"),
        (&["why", "--repo", "app", "b.txt"], "has no file b.txt"),
        (
            &["why", "--repo", "app", "--commit=--output=x"],
            "has no commit `--output=x`",
        ),
        (
            &["why", "--repo", "shallow", "--commit", "HEAD"],
            "git fetch --unshallow",
        ),
        (
            &["cat", &run, "a.txt", "--repo", "plain"],
            "is not in a git repository",
        ),
        (
            &["cat", &run, "a.txt", "--repo", "app", "--base", "gone"],
            "has no commit `gone`",
        ),
        (
            &["cat", &run, "a.txt", "--base", "HEAD"],
            "--base needs a repository",
        ),
        (
            &["checkout", &run, "copy", "--repo", "shallow"],
            "no commit from before the run; it is a shallow clone",
        ),
        (
            &["checkout", &run, "plain", "--repo", "app"],
            "not an empty folder",
        ),
    ] {
        let error = project.error(arguments);
        assert!(error.contains(said), "{arguments:?}: {error}");
    }
    assert!(!project.path("copy").exists());
    for (name, repo, said) in [
        ("a.txt", "shallow", "shallow clone"),
        ("logo.png", "app", "binary file"),
    ] {
        let unknown = project
            .run(&["cat", &run, name, "--repo", repo])
            .expect_code(1);
        assert!(unknown.stderr.contains(said), "{}", unknown.stderr);
    }
    let without_git = project
        .command(&["why", "app/a.txt"])
        .env("PATH", "")
        .output()
        .unwrap();
    assert!(
        Output::from(without_git)
            .expect_code(2)
            .stderr
            .contains("needs git")
    );
}

#[test]
fn a_summary_names_the_commits_that_hold_the_runs_work() {
    const CART: &str = "export function total(items) {\n  return round(sum(items));\n}\n";
    let project = Project::with(&[("README.md", "A shop\n")]);
    let trace = Trace::new("s")
        .prompt("Add totals")
        .create("cart.js", CART)
        .reply("Done.");
    let id = project.load_at(2, &trace);
    let commit = project.commit(3, &[("cart.js", CART)]);
    let found = &project.answer(&["summary", &id, "--repo", "."])["commits"][0];
    assert!(
        found["commit"] == commit && found["own"] == false && found["seq"] == 4,
        "{found}"
    );
    assert!(
        project
            .ok(&["summary", "s.jsonl", "--repo", "app"])
            .contains("the run wrote 3 of its 3 lines")
    );
}
