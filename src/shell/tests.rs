use proptest::prelude::*;

use super::*;

fn exited(code: i64, output: &str) -> ToolResult {
    ToolResult {
        exit_code: Some(code),
        printed: Some(output.to_owned()),
        ..ToolResult::new("1", output, ToolStatus::from_error_flag(code != 0))
    }
}

/// Each change as `PATH OP`, in short.
fn changes(command: &str, code: i64, output: &str) -> Vec<String> {
    let describe = |change: FileChange| {
        let op = match change.op {
            FileOp::Read { content } => format!("holds {content:?}"),
            FileOp::ReadLines { first_line, text } => format!("from {first_line} {text:?}"),
            FileOp::Write { content, .. } => format!("= {content:?}"),
            FileOp::Append { text } => format!("+= {text:?}"),
            FileOp::CopyOf { from } => format!("copies {from}"),
            FileOp::Delete => "deleted".to_owned(),
            FileOp::Unknown { .. } => "unknown".to_owned(),
            FileOp::Replace { .. } | FileOp::Patch { .. } => "patched".to_owned(),
        };
        format!("{} {op}", change.path)
    };
    let all = file_changes(command, &exited(code, output));
    all.into_iter().map(describe).collect()
}

#[test]
fn commands_are_classed_by_what_they_run() {
    use ToolKind::*;
    for (command, kind) in [
        ("cat tests/a.rs", Read),
        ("/bin/bash -lc 'nl -ba a.rs | sed -n 1,9p'", Read),
        ("git -C x diff --stat", Read),
        ("rg -n 'npm test' . | head -5", Search),
        ("find . -name '*.ts' | xargs grep -l test", Search),
        ("for d in a b; do echo \"$d\"; ls $d; done", Search),
        ("pytest --version", Search),
        ("cd x && npm test 2>&1 | tail", Test),
        ("CI=1 timeout -k 5 60 npx --yes vitest run", Test),
        ("uv run --with x python -m pytest -q # why", Test),
        ("(cd app; cargo +nightly test)", Test),
        ("pnpm --filter web run test:unit", Test),
        ("./gradlew :app:test", Test),
        ("npm install test", Execute),
        ("cargo test --no-run", Execute),
        (
            "git commit -m \"$(cat <<'EOF'\nnpm test; don't (\nEOF\n)\"",
            Execute,
        ),
        ("npm run build 2>&1 | tee build.log", Execute),
        ("find . -name '*.o' -delete", Execute),
        ("echo 'unclosed", Execute),
        ("cat > test.sh <<'EOF'\nnpm test\nEOF", Edit),
        ("sed -i '' 's/a/b/' test/a.js", Edit),
        ("curl -s localhost/a | jq .", Fetch),
        ("mise run test:ci", Test),
        ("docker compose exec -T web sh -c 'cd app && pytest'", Test),
        ("docker exec web cat a.txt", Execute),
        (
            r"Get-Content -Path src\a.js | Select-Object -First 20",
            Read,
        ),
        (r"$lines = Get-Content .\a.js; $lines[3..9]", Read),
        (
            "Get-ChildItem -Recurse | Where-Object { $_.Name -like '*.js' } | Sort-Object Name",
            Search,
        ),
        (
            "if (Test-Path a) { Select-String -Path a -Pattern 'x' } else { 'none' }",
            Search,
        ),
        (
            r"$env:CI='1'; & 'C:\Program Files\nodejs\npm.cmd' test 2>$null",
            Test,
        ),
        (
            r#"powershell.exe -NoProfile -Command "cd C:\app; .\gradlew.bat test""#,
            Test,
        ),
        (
            "@'\nit's npm test\n'@ | Set-Content -Encoding utf8 a.txt",
            Edit,
        ),
        (
            "Get-ChildItem *.tmp | ForEach-Object { Remove-Item $_ }",
            Edit,
        ),
        ("$x = 1; [IO.File]::WriteAllText('a', $x)", Execute),
        ("Invoke-RestMethod -Uri http://localhost/a", Fetch),
        (r#"cmd /c "cd /d C:\app && dir /s /b 2>nul""#, Search),
        (r"type src\a.js", Read),
        (r"del /q src\a.js", Edit),
        ("wsl -d Ubuntu -- bash -lc 'cargo test'", Test),
    ] {
        assert_eq!(classify(command, None).kind, kind, "{command}");
    }
}

#[test]
fn what_may_be_written_is_as_narrow_as_the_text_allows() {
    let paths = |path: &str| MayWrite::Paths(vec![path.to_owned()]);
    for (command, expected) in [
        (
            "ls 2>/dev/null; git add -A && git commit -m x",
            MayWrite::Nothing,
        ),
        ("echo a > a.txt", MayWrite::Nothing),
        ("cd src && rm -rf old", paths("src/old")),
        ("sed -i s/a/b/ src/*.ts", paths("src")),
        ("cd $X && rm a.txt", MayWrite::Anything),
        ("ls | xargs rm", MayWrite::Anything),
        ("echo $(python gen.py)", MayWrite::Anything),
        ("git checkout -- .", MayWrite::Anything),
    ] {
        assert_eq!(classify(command, None).may_write, expected, "{command}");
    }
}

#[test]
fn only_a_command_that_could_write_a_file_puts_it_in_doubt() {
    const FILES: [&str; 5] = [
        "src/a.go",
        "web/a.ts",
        "package.json",
        "dist/a.js",
        "README.md",
    ];
    let all = &FILES[..];
    for (command, expected) in [
        (
            "gh pr view 7; git reset -q; source .venv/bin/activate",
            &[][..],
        ),
        (
            "cat a | python3 -c 'import json,sys; print(json.load(sys.stdin))'",
            &[],
        ),
        ("black --check .", &[]),
        (
            "go test ./... && npm run build && mise run lint",
            &["dist/a.js"],
        ),
        ("npm install left-pad", &["package.json", "dist/a.js"]),
        ("gofmt -w .", &["src/a.go"]),
        ("npx prettier --write web", &["web/a.ts"]),
        ("git checkout main -- src", &["src/a.go"]),
        ("npm run lint:fix", all),
        ("mise run fmt", all),
        ("make generate test", all),
        ("npx jest -u", all),
        ("go generate ./...", all),
        ("./scripts/test.sh", all),
        ("python -c \"open('a', 'w')\"", all),
        ("python -c 'import shop; shop.go()'", all),
        ("gh pr checkout 7", all),
        ("git stash", all),
    ] {
        let may_write = classify(command, None).may_write;
        let reached = Vec::from_iter(FILES.into_iter().filter(|it| may_write.reaches(it)));
        assert_eq!(reached, expected, "{command}");
    }
    assert!(shows_rewrite("> shop@1 lint\n> eslint --fix ."));
    assert!(!shows_rewrite(
        "$ biome check\nChecked 9 files in 1ms. No fixes applied."
    ));
}

#[test]
fn output_is_file_content_only_when_nothing_else_printed() {
    for (command, output, expected) in [
        (
            "cd src && cat a.js",
            "x\n",
            &[r#"src/a.js holds "x\n""#][..],
        ),
        ("(cd src); cat 'a b'", "x", &[r#"a b holds "x""#]),
        ("sed -n '1,5p' a", "x\n", &[r#"a holds "x\n""#]),
        ("head -1 a", "x\n", &[r#"a from 1 "x\n""#]),
        (
            "nl -ba a | sed -n '7,8p'",
            "     7\tx\n",
            &[r#"a from 7 "x\n""#],
        ),
        (
            "cat a | tail -n +3 | head -n 1",
            "x\n",
            &[r#"a from 3 "x\n""#],
        ),
        ("tail -5 a", "x\n", &[r#"a from 1 """#]),
        ("cat a | grep x", "x\n", &[r#"a from 1 """#]),
        ("echo hi; cat a", "hi\nx\n", &[r#"a from 1 """#]),
        ("cat a b", "x\n", &[r#"a from 1 """#, r#"b from 1 """#]),
        ("cat a | head", "cat: a: No such file or directory\n", &[]),
        ("cat *.js", "x\n", &[]),
        ("Get-Content a", "x\r\n", &[r#"a from 1 """#]),
    ] {
        assert_eq!(changes(command, 0, output), expected, "{command}");
    }
    assert!(changes("cat a", 1, "").is_empty());
}

#[test]
fn writes_that_the_text_spells_out_are_exact() {
    for (command, expected) in [
        ("cat <<'EOF' > a\n$x\nEOF", &[r#"a = "$x\n""#][..]),
        ("cat > a <<EOF\n$x\nEOF", &["a unknown"]),
        (
            "tee -a a <<-E >/dev/null\n\tx\n\tE\nrm b",
            &[r#"a += "x\n""#, "b deleted"],
        ),
        (
            "printf 'a\\n' > a && echo b c >> a",
            &[r#"a = "a\n""#, r#"a += "b c\n""#],
        ),
        ("mv a.js lib/", &["lib/a.js copies a.js", "a.js deleted"]),
        ("mv tools core/", &[]),
        ("sed -i.bak -e s/a/b/ a b", &["a unknown", "b unknown"]),
        ("{ echo a; echo b; } > a", &["a unknown"]),
        ("test -f a && rm a; true", &["a unknown"]),
        ("if x; then rm a; fi", &["a unknown"]),
        ("x || rm a", &["a unknown"]),
        (
            r"Remove-Item -Force -LiteralPath src\a.js",
            &["src/a.js deleted"],
        ),
        (
            r"Copy-Item -Destination b.js -Path a.js",
            &["b.js copies a.js"],
        ),
        (
            r"Rename-Item src\a.js b.js",
            &["src/b.js copies src/a.js", "src/a.js deleted"],
        ),
        // PowerShell chooses the encoding and the line ends.
        (
            "Write-Output x > a; Set-Content b 'y'",
            &["a unknown", "b unknown"],
        ),
        ("ssh box rm a", &[]),
        (
            "echo x > a.go; echo y > b.md; gofmt -w .",
            &["a.go unknown", r#"b.md = "y\n""#],
        ),
        (
            "cd s && apply_patch <<'E'\n*** Begin Patch\n*** Add File: a\n+x\n*** End Patch\nE",
            &[r#"s/a = "x\n""#],
        ),
    ] {
        assert_eq!(changes(command, 0, ""), expected, "{command}");
    }
}

#[test]
fn a_later_failure_does_not_undo_a_write() {
    let script = "cd s && cat > a <<'E' && npm test && rm b\nx\nE";
    assert_eq!(
        changes(script, 1, "1 failed"),
        [r#"s/a = "x\n""#, "s/b unknown"]
    );
    let complaint = "bash: cd: s: No such file or directory";
    assert_eq!(
        changes(script, 1, complaint),
        ["s/a unknown", "s/b unknown"]
    );
    let denied = ToolResult::new("1", "", ToolStatus::Denied);
    assert_eq!(file_changes("rm a", &denied), []);
}

#[test]
fn deep_nesting_is_an_unknown_command() {
    assert_eq!(
        classify(&"$(".repeat(100_000), None).may_write,
        MayWrite::Anything
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_has_a_class_and_reads_change_nothing(
        command in r#"(cat |cd |rm |bash -c |if |xargs |Get-Item |cmd /c |npm |test |é|<<|[a \n;&|()<>'"`$\\{}#2@=-]){0,24}"#
    ) {
        let changed = file_changes(&command, &exited(0, "x")).iter().any(|c| !c.op.is_read());
        let Class { kind, checks: named, .. } = classify(&command, None);
        let failed = exited(1, &command);
        let judged = checks(&command, None, Progress::of(&failed), &OwnCommands::default());
        prop_assert!(judged.len() <= named.len());
        prop_assert!(!(changed && matches!(kind, ToolKind::Read | ToolKind::Search)));
    }
}
