use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{Project, tree};
use crate::support::column;
use crate::trace::Trace;

const POEM: &str = "one\ntwo\nthree\n";

fn begun() -> Trace {
    Trace::new("s").prompt("Go")
}

fn read(trace: Trace, name: &str, content: &str) -> Trace {
    let (path, lines) = (format!("/home/dev/app/{name}"), content.split('\n').count());
    let file = json!({ "filePath": path, "content": content, "startLine": 1, "numLines": lines, "totalLines": lines });
    trace.call(
        "Read",
        json!({ "file_path": path }),
        "…",
        false,
        json!({ "type": "text", "file": file }),
    )
}

impl Project {
    fn content(&self, run: &str, arguments: &[&str]) -> Value {
        self.ask(&[&["cat", run, "--repo", "."], arguments].concat())
            .json()["content"]
            .take()
    }
}

#[test]
fn edits_are_replayed_on_the_commit_that_the_run_stood_on() {
    let project = Project::with(&[
        ("a.txt", POEM),
        ("b.txt", "untouched\n"),
        ("dos.txt", "x\r\ny\r\n"),
    ]);
    let base = project.at(1, "git rev-parse HEAD");
    let run = project.save(
        2,
        &begun()
            .edit("a.txt", "two", "2")
            .edit("dos.txt", "x\ny", "x\nz"),
    );
    project.commit(3, &[("a.txt", "later\n"), ("b.txt", "later\n")]);

    project.ask(&["cat", &run, "a.txt"]).expect_code(1);
    let file = project.answer(&["cat", &run, "a.txt", "--repo", "."]);
    assert_eq!(
        [&file["content"], &file["evidence"], &file["commit"]],
        ["one\n2\nthree\n", "correlated", &base]
    );
    assert_eq!(project.content(&run, &["a.txt", "--original"]), POEM);
    assert_eq!(project.content(&run, &["b.txt"]), "untouched\n");
    assert_eq!(
        project.content(&run, &["b.txt", "--base", "HEAD"]),
        "later\n"
    );
    assert_eq!(project.content(&run, &["dos.txt"]), "x\r\nz\r\n");
    assert_eq!(project.content(&run, &["c.txt"]), Value::Null);

    let blamed = project.answer(&["blame", &run, "a.txt", "--repo", "."]);
    assert_eq!(
        column(&blamed, "origin"),
        ["original", "written", "original"]
    );
    assert_eq!(blamed[0]["commit"], base);
    let applied = format!(
        "git checkout -q {base}; agentdbg export {run} --format patch --repo . | git apply; cat a.txt"
    );
    assert_eq!(project.at(4, &applied), "one\n2\nthree");
}

#[test]
fn the_repository_around_the_runs_folder_is_used_unasked() {
    let project = Project::with(&[("web/a.txt", POEM), ("top.txt", "top\n")]);
    let elsewhere = project.save(2, &begun().edit("a.txt", "two", "2"));
    let text = fs::read_to_string(&elsewhere).unwrap();
    project.write(
        "here.jsonl",
        text.replace("/home/dev/app", project.path("app/web").to_str().unwrap()),
    );
    project.write(
        "there.jsonl",
        text.replace("/home/dev/app", "/work/shop/web"),
    );
    for name in ["a.txt", "web/a.txt"] {
        assert_eq!(project.ok(&["cat", "here.jsonl", name]), "one\n2\nthree\n");
        assert_eq!(
            project.content("../there.jsonl", &[name]),
            "one\n2\nthree\n"
        );
    }
    assert_eq!(project.ok(&["cat", "here.jsonl", "top.txt"]), "top\n");
    project
        .run(&["cat", "here.jsonl", "a.txt", "--no-repo"])
        .expect_code(1);
}

#[test]
fn a_blob_that_a_read_contradicts_is_refused() {
    let project = Project::with(&[("a.txt", POEM), ("b.txt", POEM)]);
    let trace = begun().edit("a.txt", "one", "1").edit("a.txt", "four", "4");
    let run = project.save(2, &read(trace, "b.txt", "not committed\n"));
    let refused = project
        .ask(&["cat", &run, "a.txt", "--seq", "3", "--repo", "."])
        .expect_code(1);
    assert!(
        refused.stderr.contains("does not fit commit"),
        "{}",
        refused.stderr
    );
    assert_eq!(
        project.content(&run, &["b.txt", "--seq", "1"]),
        "not committed\n"
    );

    let report = project
        .ask(&["checkout", &run, "../copy", "--repo", "."])
        .expect_code(1)
        .json();
    assert_eq!(
        (
            column(&report["files"], "path"),
            column(&report["unknown"], "path")
        ),
        (vec![json!("b.txt")], vec![json!("a.txt")])
    );
    project.answer(&["checkout", &run, "../again", "--repo", ".", "--partial"]);
}

/// Each command is really run, and each copy is held against the real folder.
#[test]
fn a_copy_is_the_real_folder_after_each_git_command() {
    let project = Project::with(&[
        ("a.txt", POEM),
        ("lib/b.txt", "b\n"),
        ("lib/logo.png", "\0"),
        ("old/c", "c\n"),
        ("run.sh", "true\n"),
    ]);
    project.at(1, "chmod +x run.sh; ln -s a.txt link; git add -A; git commit -qm Modes; git checkout -qb side; echo side > s.txt; git add s.txt; git commit -qm Side; git checkout -q main");
    let steps = [
        "echo first >> a.txt",
        "git add a.txt",
        "echo second >> a.txt",
        "git checkout -- a.txt",
        "git stash",
        "git stash pop",
        "git commit -am First",
        "echo third >> a.txt",
        "git restore a.txt",
        "git mv lib src",
        "git rm -rq old",
        "echo 'echo hi' >> run.sh",
        "git commit -qam Quiet && git status -s",
        "git checkout side",
        "git checkout main~2 -- a.txt",
        "mkdir pkg && touch pkg/__init__.py",
        "echo more >> s.txt",
        "git reset --hard",
    ];
    let (mut trace, mut real) = (begun(), Vec::new());
    for step in steps {
        let date = format!("2026-03-01T02:00:{:02}Z", trace.records.len());
        let output = project.at(
            2,
            &format!("export GIT_AUTHOR_DATE={date} GIT_COMMITTER_DATE={date}; ({step}) 2>&1"),
        );
        trace = trace.shell(step, &output);
        let mut files = tree(&project.path("app"));
        files.retain(|path, _| !path.starts_with(".git"));
        real.push((step, trace.records.len().to_string(), files));
    }
    let run = project.save(2, &trace);
    for (step, seq, files) in real {
        project.answer(&[
            "checkout",
            &run,
            &format!("../{seq}"),
            "--seq",
            &seq,
            "--repo",
            ".",
        ]);
        assert_eq!(tree(&project.path(&seq)), files, "after `{step}`");
        let mode = |name| {
            fs::metadata(project.path(&seq).join(name))
                .unwrap()
                .permissions()
                .mode()
        };
        assert_eq!((mode("run.sh") & 0o100, mode("a.txt") & 0o100), (0o100, 0));
    }
}

#[test]
fn no_path_leads_out_of_the_copy() {
    let project = Project::with(&[("AGENTS.md", POEM)]);
    project.write("private/keep", "mine\n");
    let module = "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module";
    project.at(1, &format!("ln -s ../private out; ln -s AGENTS.md CLAUDE.md; git add -A; {module}; git commit -qm Links"));
    let trace = begun()
        .create("out/keep", "theirs\n")
        .create("../escaped", "x\n")
        .create(".git/hooks/pre-commit", "x\n");
    let run = project.save(2, &trace.edit("CLAUDE.md", "two", "2"));
    let report = project
        .ask(&["checkout", &run, "../copy", "--repo", "."])
        .expect_code(1)
        .json();
    assert_eq!(column(&report["unknown"], "path"), ["module", "out/keep"]);
    assert_eq!(
        report["outside"],
        json!([".git/hooks/pre-commit", "/home/dev/escaped"])
    );
    let copied = Vec::from_iter(
        tree(&project.path("copy"))
            .into_values()
            .map(|it| String::from_utf8(it).unwrap()),
    );
    assert_eq!(copied, ["one\n2\nthree\n", "-> AGENTS.md", "-> ../private"]);
    assert_eq!(
        fs::read_to_string(project.path("private/keep")).unwrap(),
        "mine\n"
    );
    assert!(!project.path("escaped").exists());
    assert!(
        project
            .error(&["why", "--repo", "app", "module/x"])
            .contains("submodule")
    );
}

#[test]
fn without_a_repository_a_copy_has_what_the_run_shows() {
    let project = Project::with(&[]);
    let trace =
        read(begun().create("new.txt", "new\n"), "seen.txt", POEM).edit("unseen.txt", "a", "b");
    let report = project
        .ask(&["checkout", &project.save(2, &trace), "../copy"])
        .expect_code(1)
        .json();
    assert_eq!((&report["base"], &report["seq"]), (&Value::Null, &json!(7)));
    assert_eq!(column(&report["files"], "path"), ["new.txt", "seen.txt"]);
    assert_eq!(column(&report["unknown"], "path"), ["unseen.txt"]);
}

#[test]
fn a_recorded_commit_outranks_the_time() {
    let project = Project::with(&[("a.txt", POEM)]);
    let first = project.at(1, "git rev-parse HEAD");
    project.commit(2, &[("a.txt", "newer\n")]);
    let start_on = |commit: &str| {
        let payload = json!({ "id": "c", "cwd": "/work/app", "git": { "branch": "main", "commit_hash": commit } });
        let meta = json!({ "timestamp": "2026-03-01T03:00:00Z", "type": "session_meta", "payload": payload });
        project.write("codex.jsonl", format!("{meta}\n"));
    };
    start_on(&first);
    assert_eq!(project.content("../codex.jsonl", &["a.txt"]), POEM);
    start_on(&"1".repeat(40));
    assert_eq!(project.content("../codex.jsonl", &["a.txt"]), Value::Null);
    let error = project.error(&["checkout", "codex.jsonl", "copy", "--repo", "app"]);
    assert!(
        error.contains("started on commit 1111111111") && error.contains("--base REV"),
        "{error}"
    );
}

#[test]
fn a_partial_clone_fetches_nothing() {
    let project = Project::with(&[("a.txt", POEM)]);
    let run = project.save(2, &begun().edit("a.txt", "two", "2"));
    project.commit(3, &[("a.txt", "later\n")]);
    project.at(3, "git config uploadpack.allowFilter true; git clone -q --filter=blob:none file://$PWD ../partial");
    let before = tree(&project.path("partial"));
    let unknown = project
        .run(&["cat", &run, "a.txt", "--original", "--repo", "partial"])
        .expect_code(1);
    assert!(
        unknown.stderr.contains("partial clone"),
        "{}",
        unknown.stderr
    );
    project
        .run(&["checkout", &run, "copy", "--repo", "partial"])
        .expect_code(1);
    assert_ne!(project.run(&["why", "partial/a.txt"]).code, Some(0));
    assert!(tree(&project.path("partial")) == before);
}
