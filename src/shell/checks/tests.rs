use super::*;

fn run(command: &str, code: i64, output: &str) -> Vec<Check> {
    let result = ToolResult {
        exit_code: Some(code),
        ..ToolResult::new("1", output, ToolStatus::from_error_flag(code != 0))
    };
    checks(
        command,
        Some("/shop"),
        Progress::of(&result),
        &OwnCommands::default(),
    )
}

fn in_short(checks: &[Check]) -> String {
    let each = checks
        .iter()
        .map(|it| format!("{} {}", it.kind.name(), it.status.name()));
    Vec::from_iter(each).join(", ")
}

fn only(command: &str) -> Check {
    let [check] = run(command, 0, "").try_into().expect(command);
    check
}

#[rustfmt::skip]
#[test]
fn runners_are_known_through_wrappers_and_tasks() {
    use CheckKind::*;
    let known: [(CheckKind, &[&str]); 3] = [
        (Test, &[
            "mise run test:ci", "mise exec go@1 -- go test ./...", "just test", "make -j4 check", "yarn workspace web jest", "pnpm -F web exec vitest run", "bun --filter web test",
            "npx vitest@4 run", "npm t", "nx affected -t test", "uv run --directory api python3.12 -u -m pytest", "python manage.py test", "cargo +nightly nextest run",
            "./mvnw -q verify", r".\gradlew.bat :app:testDebugUnitTest", "dotnet test Shop.sln", "bundle exec rake spec", "php vendor/bin/phpunit", "swift test", "ctest --test-dir build",
            "timeout 60 docker exec -it -e CI=1 web npm test", "ssh ci 'cd shop && cargo test'", "wsl.exe --cd /mnt/c/shop cargo test", "cmd /c npm.cmd test",
            r"pwsh -File .\scripts\run-tests.ps1", "bash scripts/test.sh",
        ]),
        (Build, &[
            "make", "npm run type-check", "yarn check:types", "npm run build:test", "pnpm tsc --noEmit", "cargo test --no-run", "cargo.exe check --workspace", "go test -c ./cart",
            "mvn package", "./gradlew assembleDebug -x test", "cmake --build build", "python -m mypy .", "gcc -o shop shop.c",
        ]),
        (Lint, &["npm run lint:fix", "just fmt-check", "cargo fmt --all -- --check", "cargo clippy -- -D warnings", "git ls-files | xargs npx eslint", "ruff check ."]),
    ];
    for (kind, commands) in known {
        for command in commands {
            assert_eq!(only(command).kind, kind, "{command}");
        }
    }
    for command in [
        "npm install jest", "npm view vitest", "pnpm add -D eslint", "mise run fmt", "black .", "cargo fmt", "pytest --collect-only", "go install x/lint@latest", "make clean",
        "npm run test:setup", "test -f a", "grep -r 'npm test' .", "git commit -m 'go test'", "python -c 'import pytest'", "golangci-lint linters", "which tsc",
    ] {
        assert_eq!(run(command, 0, ""), [], "{command}");
    }
}

/// Each runner had four tests, of which `rounds` failed and one was skipped.
#[rustfmt::skip]
const OUTPUTS: &[(&str, &str)] = &[
    ("cart › rounds", "FAIL j/cart.test.js\n    ✕ rounds\n  ● cart › rounds\nTest Suites: 1 failed, 1 total\nTests:       1 failed, 1 skipped, 2 passed, 4 total\nSnapshots:   0 total"),
    ("v/cart.test.mjs > cart > rounds", "     × rounds 7ms\n FAIL  v/cart.test.mjs > cart > rounds\n Test Files  1 failed (1)\n      Tests  \x1b[31m1 failed\x1b[0m | 2 passed | 1 skipped (4)"),
    ("rounds", "    ✔ adds\n    1) rounds\n  2 passing (8ms)\n  1 pending\n  1 failing\n\n  1) cart\n       rounds:"),
    ("cart rounds", "Failures:\n1) cart rounds\nPending:\n1) cart later\n4 specs, 1 failure, 1 pending spec"),
    ("cart > rounds", "(pass) cart > adds [0.05ms]\n(fail) cart > rounds [1.24ms]\n1 tests failed:\n 2 pass\n 1 skip\n 1 fail\nRan 4 tests across 1 file. [21.00ms]"),
    ("rounds", "✖ rounds (0.31ms)\nℹ tests 4\nℹ suites 1\nℹ pass 2\nℹ fail 1\nℹ cancelled 0\nℹ skipped 1\nℹ todo 0\n✖ failing tests:\n✖ rounds (0.31ms)"),
    ("rounds", "ok 1 - counts 2 failed logins\nnot ok 3 - rounds\n# tests 4\n# pass 2\n# fail 1\n# skipped 1"),
    ("test_cart.py::Cart::test_rounds", "FAILED test_cart.py::Cart::test_rounds - AssertionError: None\n===== 1 failed, 2 passed, 1 skipped in 0.04s ====="),
    ("test_rounds (test_cart.Cart.test_rounds)", "FAIL: test_rounds (test_cart.Cart.test_rounds)\nRan 4 tests in 0.001s\n\nFAILED (failures=1, skipped=1)"),
    ("rounds", "test rounds ... FAILED\n---- rounds stdout ----\ntest result: FAILED. 2 passed; 1 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.17s"),
    ("shop rounds", "        FAIL [   0.004s] (3/3) shop rounds\n     Summary [   0.005s] 3 tests run: 2 passed, 1 failed, 1 skipped"),
    ("TestRounds", "--- PASS: TestAdds (0.00s)\n--- PASS: TestTotals (0.00s)\n--- FAIL: TestRounds (0.00s)\n--- SKIP: TestLater (0.00s)\nFAIL\nFAIL\tshop\t0.011s"),
    ("CartTest.rounds", "[ERROR] Tests run: 4, Failures: 1, Errors: 0, Skipped: 1, Time elapsed: 0.05 s <<< FAILURE! -- in CartTest\n[ERROR] CartTest.rounds -- Time elapsed: 0.01 s <<< FAILURE!\n[ERROR] Tests run: 4, Failures: 1, Errors: 0, Skipped: 1\n[INFO] BUILD FAILURE"),
    ("CartTest > rounds()", "> Task :test FAILED\nCartTest > rounds() FAILED\n4 tests completed, 1 failed, 1 skipped\nBUILD FAILED in 2s"),
    ("Shop.CartTest.Rounds", "  Failed Shop.CartTest.Rounds [3 ms]\r\nFailed!  - Failed:     1, Passed:     2, Skipped:     1, Total:     4, Duration: 9 ms - Shop.dll (net8.0)\r\n"),
    ("Cart rounds", "  1) Cart later\n  1) Cart rounds\n4 examples, 1 failure, 1 pending\nrspec ./cart_spec.rb:4 # Cart rounds"),
    ("CartTest#test_rounds", "  1) Failure:\nCartTest#test_rounds [cart_test.rb:1]:\n4 runs, 1 assertions, 1 failures, 0 errors, 1 skips"),
    ("test_rounds(CartTest)", "Failure: test_rounds(CartTest): Flunked.\n4 tests, 1 assertions, 1 failures, 0 errors, 0 pendings, 1 omissions, 0 notifications\n66.6667% passed"),
    ("CartTest::testRounds", "There was 1 failure:\n1) CartTest::testRounds\nFAILURES!\nTests: 4, Assertions: 3, Failures: 1, Skipped: 1."),
    ("Cart.testRounds", "Test Case 'Cart.testRounds' failed (0.001 seconds)\n\t Executed 2 tests, with 1 failure (0 unexpected) in 0.1 (0.1) seconds\n\t Executed 4 tests, with 1 test skipped and 1 failure (0 unexpected) in 0.1 (0.1) seconds"),
    ("Cart.Rounds", "[  FAILED  ] Cart.Rounds (0 ms)\n[  PASSED  ] 2 tests.\n[  SKIPPED ] 1 test, listed below:\n[  FAILED  ] 1 test, listed below:\n[  FAILED  ] Cart.Rounds\n 1 FAILED TEST"),
    ("rounds", "web test: (fail) rounds\nweb test:  2 pass\nweb test:  1 skip\nweb test:  1 fail\nweb test: Ran 4 tests across 1 file."),
];

#[test]
fn a_runner_is_known_by_its_output_with_counts_and_names() {
    for (name, output) in OUTPUTS {
        let [check] = run("./ci.sh 2>&1 | cat", 0, output)
            .try_into()
            .expect(output);
        let counts = [check.passed, check.failed, check.skipped];
        assert_eq!(
            (check.status, counts),
            (CheckStatus::Failed, [Some(2), Some(1), Some(1)]),
            "{output}"
        );
        assert_eq!(check.failures, [*name], "{output}");
        for shows_a_log in ["cat ci.log", "gh run view 7 --log", "./ci.sh; tail old.log"] {
            assert_eq!(run(shows_a_log, 0, output), []);
        }
    }
}

#[test]
fn summaries_add_up_unless_each_command_has_its_own() {
    let cargo = "test result: ok. 173 passed; 0 failed; 0 ignored\n\ntest result: ok. 0 passed; 0 failed; 1 ignored";
    let passes =
        |command, output| Vec::from_iter(run(command, 0, output).iter().map(|it| it.passed));
    assert_eq!(passes("cargo test", cargo), [Some(173)]);
    assert_eq!(
        passes("pytest && npm test", "3 passed in 1s\n  4 passing (2ms)"),
        [Some(3), Some(4)]
    );
    assert_eq!(
        passes("ctest", "100% tests passed, 0 tests failed out of 3"),
        [Some(3)]
    );
}

#[test]
fn a_run_of_no_tests_is_empty() {
    for (code, output) in [
        (
            0,
            "running 0 tests\ntest result: ok. 0 passed; 0 failed; 0 ignored; 4 filtered out",
        ),
        (
            0,
            "testing: warning: no tests to run\nPASS\nok  \tshop\t0.3s [no tests to run]",
        ),
        (0, "?   \tshop\t[no test files]"),
        (
            0,
            "Test Suites: 1 skipped, 0 of 1 total\nTests:       4 skipped, 4 total",
        ),
        (0, "  0 passing (1ms)"),
        (0, "Ran 0 tests in 0.000s\n\nOK"),
        (0, "0 examples, 0 failures"),
        (0, "No tests executed!"),
        (0, "No tests were found!!!"),
        (
            1,
            "No test files found, exiting with code 1\nerror: script \"test\" exited with code 1",
        ),
        (5, "==== 4 deselected in 0.01s ===="),
    ] {
        assert_eq!(
            in_short(&run("make test", code, output)),
            "test empty",
            "{output}"
        );
    }
}

#[rustfmt::skip]
#[test]
fn an_exit_code_decides_only_where_it_is_the_checks_own() {
    let doc_tests = "test result: ok. 0 passed; 0 failed; 1 ignored\n";
    for (command, code, output, expected) in [
        ("cd x && npm test", 0, "FAIL is only a word here", "test passed"),
        ("cd x && npm test", 1, "2 passing (1ms)\ncoverage is too low", "test failed"),
        ("npm test || true", 0, "", "test unknown"),
        ("npm test | grep FAIL", 1, "", "test unknown"),
        ("npm test 2>&1 | tail", 0, "compiling", "test unknown"),
        ("set -o pipefail; npm test | tail", 1, "", "test failed"),
        ("npm test && git push", 1, "2 passing (1ms)", "test passed"),
        ("npm test >log 2>&1; echo \"exit: $?\"", 0, "exit: 1", "test failed"),
        ("tsc >/dev/null && echo fine || echo broken", 0, "broken", "build failed"),
        ("timeout 5 pytest", 124, "....", "test unknown"),
        ("go test ./... | head -2", 0, "ok  \ta\t1s\nok  \tb\t1s", "test unknown"),
        ("go test ./... | head -9", 0, "ok  \ta\t1s\nok  \tb\t1s", "test passed"),
        ("go test ./... | grep ^ok", 0, "ok  \ta\t1s", "test unknown"),
        ("cargo test 2>&1 | tail -1", 0, doc_tests, "test passed"),
        ("cargo test 2>&1 | tail", 0, "error[E0425]: no `x`\nerror: could not compile `shop`", "test failed"),
        ("cargo test 2>&1 | head -1", 0, "Finished `test` profile target(s) in 1s", "test unknown"),
        (r"cargo test 2>&1 | Select-Object -Last 5", 0, "test result: FAILED. 1 passed; 1 failed", "test failed"),
        ("cargo build 2>&1", 1, "cargo :     Finished `dev` profile target(s) in 1s\n + FullyQualifiedErrorId : NativeCommandError", "build passed"),
        ("cargo build | tail; cargo test | tail", 0, "Finished `dev` profile target(s) in 1s\nerror: could not compile `shop`", "build passed, test failed"),
        ("tsc | head", 0, "", "build passed"),
        ("tsc | head", 0, "a.ts(1,5): error TS2322: no", "build failed"),
        ("tsc | grep cart", 1, "", "build unknown"),
        ("cargo clippy 2>&1 | tail", 0, "warning: unused\nFinished `dev` profile target(s) in 1s", "lint passed"),
        ("cargo clippy 2>&1 | tail", 0, "error: could not compile `shop`", "lint failed"),
        ("go build && ./shop", 1, "no such cart", "build passed"),
        ("go build && ./shop", 1, "go: cannot write multiple packages", "build unknown"),
        ("npm run lint | head -3", 0, "a.js\n  unused variable", "lint unknown"),
        ("go build && go test", 1, "./a.go:3:1: undefined: x", "build failed"),
        ("npm run lint && npm test", 1, "× bad\n✖ 1 problem (1 error, 0 warnings)", "lint failed"),
        ("npm run lint && npm test", 1, "1 failing", "lint passed, test failed"),
        ("npm run lint && npm test", 1, "", "lint unknown, test unknown"),
        ("npm test && npm run lint", 1, "2 passing", "test passed, lint failed"),
        ("make lint test", 2, "a.c:1:1: bad\nmake: *** [Makefile:2: lint] Error 1", "lint failed"),
        ("mvn package", 1, "[ERROR] Tests run: 2, Failures: 1\n[INFO] BUILD FAILURE", "build passed, test failed"),
    ] {
        assert_eq!(in_short(&run(command, code, output)), expected, "{command}: {output}");
    }
}

#[rustfmt::skip]
#[test]
fn a_command_that_never_started_ran_nothing() {
    for (command, code, output) in [
        ("pytest -q | tail", 0, "bash: line 1: pytest: command not found"),
        ("python -m pytest", 1, "/usr/bin/python: No module named pytest"),
        ("npm test && npm run lint", 1, "npm error Missing script: \"test\"\nnpm error"),
        ("cd web && npm test", 1, "bash: line 1: cd: web: No such file or directory"),
        ("cargo test", 1, "cargo : The term 'cargo' is not recognized as the name of a cmdlet"),
        ("mise run fmt && mise run test", 1, "[fmt] ERROR task failed"),
        ("go test", 1, "<tool_use_error>Sibling tool call errored</tool_use_error>"),
    ] {
        assert_eq!(run(command, code, output), [], "{command}");
    }
}

#[test]
fn a_whole_run_covers_a_part_of_it() {
    for (whole, part) in [
        ("cargo test --workspace", "cargo test -p cart rounds"),
        ("go test -count 1 ./...", "go test ./cart -run TestRounds"),
        ("mise run test:ci", "go test ./cart/..."),
        ("pytest -x tests/", "pytest -k rounds"),
        ("pytest tests/test_a.py", "pytest tests/test_a.py::test_b"),
        ("npm test", "cd web && npm test -- cart.test.js"),
        ("dotnet test", "dotnet test --filter Cart"),
    ] {
        let (whole, part) = (only(whole), only(part));
        assert!(
            part.partial && whole.covers(&part) && !part.covers(&whole),
            "{part:?}"
        );
    }
    assert!(!only("npm test").covers(&only("npm run test:e2e")));
    assert!(!only("pytest").covers(&only("npx jest")));
}

#[test]
fn a_project_names_its_own_commands() {
    let own = OwnCommands {
        test: vec!["./x verify".to_owned()],
        ..OwnCommands::default()
    };
    let result = ToolResult::new("1", "", ToolStatus::Failed);
    let of = |command| in_short(&checks(command, None, Progress::of(&result), &own));
    assert_eq!(of("cd a && timeout 9 ./x verify --fast"), "test failed");
    assert_eq!(of("./x deploy"), "");
}
