//! The lines by which runners, compilers and linters say how they came out.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::CheckKind::{self, Build, Lint};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// Looks like a later sign, and is none.
    Noise,
    /// A runner's counts. Where it names no failure there was none.
    Summary,
    /// Counts that take in those of the like line before.
    RunningTotal,
    /// How many tests ran, but not how they came out.
    Total,
    /// Counts that a summary repeats, or that are of files.
    Subtotal,
    /// A package or file of tests passed.
    SuitePassed,
    /// It had no test to run, though another may have.
    SuiteEmpty,
    /// The runner is content, even if it ran nothing.
    Content,
    NoTests,
    TestsFailed,
    OnePassed,
    OneSkipped,
    OneFailed,
    /// An item of a numbered list, which names a test if tests failed.
    Listed,
    /// The verdict of a tool, with the start of its program's name.
    Clean(CheckKind, &'static str),
    Faulty(CheckKind, &'static str),
    /// A task runner says that a task failed.
    TaskFailed,
    NotStarted,
    /// A message about a place in a source file.
    Diagnostic,
    /// Any program may print it.
    Trouble,
}

/// `*` is any text, `?` any byte, `#` a number, and `{}` encloses the name of a test, task or program. The first to fit counts.
#[rustfmt::skip]
const SIGNS: &[(Sign, &[&str])] = &[
    (Sign::Noise, &[
        "not ok *? TODO*", "● Console", "✖ failing tests:", "# FAILED TEST*", "✖ # problem* (0 errors*", "=== *", "> Task *", "#) Failure:", "#) Error:",
        "*: warning*", "*: note:*", "make*Error # (ignored)",
    ]),
    (Sign::NotStarted, &[
        "*command not found: {*}", "*: line #: {*}: command not found", "*: {*}: command not found", "*sh: #: {*}: not found",
        "*sh: line #: {*}: No such file or directory", "*sh: {*}: No such file or directory", "*: no such file or directory: {*}", "*sh: {*}: Permission denied",
        "env: {*}: No such file or directory", "timeout: failed to run command*", "*The term '{*}' is not recognized*", "'{*}' is not recognized as an internal*",
        "*cannot be loaded because running scripts is disabled*", "*python*: No module named {*}", "*python*: can't open file*", "error: Failed to spawn: `{*}`",
        "*Missing script: {*}", "error: Script not found {*}", "error Command {*} not found.", "*ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL*not found", "npm e* could not determine executable*",
        "npm e*Could not read package.json*", "mise ERROR no task {*} found", "error: Justfile does not contain recipe*", "task: Task {*} does not exist",
        "make: * No rule to make target ?{*}'.  Stop.", "make: * No targets specified and no makefile*", "error: no such command: {*}", "error: unrecognized subcommand {*}",
        "error: unexpected argument *", "error: could not find `Cargo.toml`*", "go: cannot find main module*", "bundler: command not found*", "Could not open input file: {*}",
        "Cannot connect to the Docker daemon*", "Error response from daemon:*", "<tool_use_error>*",
    ]),
    (Sign::NoTests, &[
        "no tests ran*", "# deselected* in *", "NO TESTS RAN*", "No tests found*", "Error: No tests found*", "No test files found*", "Error: No test files found*", "No specs found",
        "error: no tests to run*", "error: # test files matching*", "error: regex * matched 0 tests*", "The following filters did not match any test files*",
        "No tests executed!", "No examples found.", "No tests were found!!!", "No test matches the given*", "No test is available in*", "warning: No matching test cases were run",
    ]),
    (Sign::SuiteEmpty, &["ok *[no tests to run]", "? *[no test files]", "testing: warning: no tests to run", "[INFO] No tests to run."]),
    (Sign::Subtotal, &["Test Suites: *", "Test Files  *", "*Tests run: #*Time elapsed*", "# test* failed:", "# test* skipped:", "Errors  # error*"]),
    (Sign::Summary, &[
        "test result: *", "Summary [*] # test* run: *", "Summary [*] #/# test* run: *", "DONE # test*", "Tests: * total", "Tests  # *(#)", "ok | # passed*", "FAILED | # passed*", "# passing (*)", "# spec*, # failure*",
        "# passed* in #*s*", "# failed* in #*s*", "# skipped* in #*s*", "# error in #.#s*", "# errors in #.#s*", "# warning*, # error* in #.#s*", "pytest: # *", "OK (*)", "FAILED (*=#*)",
        "Tests run: #,*Failures: #*", "# test* completed, # failed*", "Passed!  - Failed:*", "Failed!  - Failed:*", "Test summary: total: *", "Tests Passed: #, Failed: *",
        "# example*, # failure*", "# runs, # assertions, *", "# tests, # assertions, *", "Tests: #, Assertions: *", "Tests: *(# assertions)", "# test*, # failure*",
        "* Test run with # test* passed after *", "[  PASSED  ] # test*", "[  FAILED  ] # test*", "[  SKIPPED ] # test*", "#% tests passed*", "#%: Checks: #, *", "# Tests # Failures # Ignored*",
    ]),
    (Sign::RunningTotal, &["Executed # test*, with *"]),
    (Sign::Total, &["Ran # test*", "ℹ tests #", "? tests #", "Total tests: #"]),
    (Sign::SuitePassed, &["ok  \t*", "ok *(cached)*", "ok * #.#s", "PASS *.test.*", "PASS *.spec.*"]),
    (Sign::Content, &["PASS", "OK", "All tests passed*", "*: All tests passed!", "Test Run Successful.", "?? TEST SUCCEEDED ??"]),
    (Sign::OneFailed, &[
        "--- FAIL: {*} (*", "test {*} ... FAILED", "{*} --- FAILED", "---- {*} stdout ----", "FAIL [*] (*) {*}", "FAIL [*] {*}",
        "FAILED {*::*} - *", "FAILED {*::*}", "{*::*} FAILED*", "ERROR {*.py*} - *", "ERROR {*.py}", "ERROR {*.py::*}", "FAIL: {* (*)}", "ERROR: {test* (*)}",
        "(fail) {*}", "not ok # - {*}", "not ok # {*}", "FAIL  {* > *}", "● {* › *}", "{*} ... FAILED (*)", "✖ {*} (*ms)", "✕ {*}", "✘ [fail]: {*}", "⨯ {*}",
        "rspec *:#* ? {*}", "{*Test?test_*} [*]:", "Failure: {test*(*)}*", "Failed {*} [*s]", "[-] {*} (*)", "[ERROR] {*} -- Time elapsed*<<< *", "[ERROR] {*}  Time elapsed*<<< *", "{* > *} FAILED",
        "Test Case '{*}' failed*", "✘ Test {*()} failed after*", "[  FAILED  ] {*.*}", "# - {*} (Failed)", "*.c:#:{*}:FAIL*",
    ]),
    (Sign::TestsFailed, &[
        "FAIL", "FAIL\t*", "FAIL *.test.*", "FAIL *.spec.*", "FAILURES!*", "ERRORS!", "● Test suite failed to run", "? Unhandled error between tests", "ERROR: not found: *", "ERROR: file or directory not found*",
        "E   *Error*", "E   *assert *", "ImportError while loading conftest*", "error: test failed*", "error: test run failed", "error: doctest failed*", "npm ERR! Test failed*", "Test Run Failed.", "?? TEST FAILED ??",
        "✘ Test run with *", "*Some tests failed.", "Errors while running CTest",
    ]),
    (Sign::OneSkipped, &["--- SKIP: *", "ok # *? skip*", "ok # *? SKIP*"]),
    (Sign::OnePassed, &["--- PASS: *", "test * ... ok", "(pass) *", "ok # *", "*::* PASSED*", "PASS [*", "✔ *ms)", "[       OK ] *", "✔ Test * passed after*"]),
    (Sign::Clean(Build, "mypy"), &["Success: no issues found*"]),
    (Sign::Clean(Build, "pyright"), &["0 errors, # warning*"]),
    (Sign::Clean(Build, "cargo"), &["Finished *target(s) in *"]),
    (Sign::Clean(Build, "gradle"), &["BUILD SUCCESSFUL*"]),
    (Sign::Clean(Build, "mvn"), &["[INFO] BUILD SUCCESS"]),
    (Sign::Clean(Build, ""), &[
        "✓ built in *", "*Compiled successfully*", "*Build success in *", "Build succeeded*", "0 Error(s)", "Build complete!*", "Compiling * Build complete!*", "?? BUILD SUCCEEDED ??", "[100%] Built target *",
        "No syntax errors detected*", "Syntax OK", "svelte-check found 0 errors*", "Found 0 errors*",
    ]),
    (Sign::Clean(Lint, "golangci-lint"), &["0 issues."]),
    (Sign::Clean(Lint, "ruff"), &["All checks passed!", "# file* already formatted", "Found # error* (# fixed, 0 remaining)."]),
    (Sign::Clean(Lint, "black"), &["# file would be left unchanged.", "# files would be left unchanged."]),
    (Sign::Clean(Lint, "prettier"), &["All matched files use Prettier code style!"]),
    (Sign::Clean(Lint, "biome"), &["Checked # file* in *"]),
    (Sign::Clean(Lint, ""), &["*inspected, no offenses detected*", "[OK] No errors*", "✔ No ESLint warnings or errors", "No issues found!*", "Found # warning* and 0 errors*"]),
    (Sign::Faulty(Build, "tsc"), &["*error TS#:*"]),
    (Sign::Faulty(Build, "mypy"), &["Found # error* (checked # source file*", "Found # error* (errors prevented*"]),
    (Sign::Faulty(Build, "cargo"), &["error[E#]*", "error: could not compile *"]),
    (Sign::Faulty(Build, "gradle"), &["BUILD FAILED*", "FAILURE: Build failed*"]),
    (Sign::Faulty(Build, "mvn"), &["[INFO] BUILD FAILURE", "[ERROR] Failed to execute goal*"]),
    (Sign::Faulty(Build, ""), &[
        "Found # error* in *", "# error*, # warning*, # information*", "error during build:*", "Failed to compile*", "Build FAILED.", "Build failed*", "*: error CS#:*", "?? BUILD FAILED ??",
        "ninja: build stopped*", "collect2: error*", "# error* generated.", "PHP Parse error:*", "svelte-check found # error*", "*import cycle not allowed*",
    ]),
    (Sign::Faulty(Lint, "golangci-lint"), &["# issues:"]),
    (Sign::Faulty(Lint, "eslint"), &["✖ # problem*"]),
    (Sign::Faulty(Lint, "biome"), &["× Some errors were emitted*", "× Some warnings were emitted*", "× Formatter would have printed*"]),
    (Sign::Faulty(Lint, "prettier"), &["[warn] Code style issues found*"]),
    (Sign::Faulty(Lint, "black"), &["would reformat *", "Oh no! *"]),
    (Sign::Faulty(Lint, "isort"), &["ERROR: * Imports are incorrectly sorted*"]),
    (Sign::Faulty(Lint, "ruff"), &["Would reformat: *"]),
    (Sign::Faulty(Lint, ""), &[
        "Found # error*", "Found # warning* and # error*", "Diff in *:*", "*inspected, # offense* detected*", "[ERROR] Found # error*", "In * line #:", "*.....Failed", "Lint: # errors*",
    ]),
    (Sign::TaskFailed, &[
        "[{*}] ERROR task failed", "error: script {*} exited with code #", "npm error Lifecycle script {*} failed*", "npm ERR! code ELIFECYCLE", "*ELIFECYCLE*failed*", "*ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL*",
        "error Command failed with exit code*", "Exited with code #", "make*: ??? [*: {*}] Error #", "make*: ??? *", "error: Recipe {*} failed*", "task: Failed to run task {*}:*", "rake aborted!",
        "ERROR  run failed: *", "Script * returned with error code #",
    ]),
    (Sign::Diagnostic, &["*.*:#:#: *", "*.*:#: error*", "#:# *error  *", "# error", "# errors"]),
    (Sign::Listed, &["#) {*}", "× {*}", "● {*}"]),
    (Sign::Trouble, &[
        "error:*", "Error:*", "error *", "ERROR*", "[ERROR]*", "fatal error*", "npm error*", "npm ERR!*", "panic: *", "thread '*panicked at*", "Traceback (most recent call last):",
        "AssertionError*", "SyntaxError*", "TypeError*", "FAIL*", "Segmentation fault*", "Killed",
    ]),
];

/// Matching backtracks, so it reads no more of a line than this.
const MAX_LINE: usize = 300;

struct Pattern {
    sign: Sign,
    text: &'static [u8],
    /// Of its longest fixed part, if it may start with anything. Most lines are turned away by this.
    finder: Option<Finder<'static>>,
}

static PATTERNS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    let pattern = |sign, text: &'static str| {
        let fixed = text
            .split(['*', '?', '#', '{', '}'])
            .max_by_key(|part| part.len());
        let is_open = text.starts_with(['*', '{']);
        Pattern {
            sign,
            text: text.as_bytes(),
            finder: fixed.filter(|_| is_open).map(Finder::new),
        }
    };
    let rows = SIGNS.iter();
    rows.flat_map(|(sign, all)| all.iter().map(move |text| pattern(*sign, text)))
        .collect()
});

/// For each byte, the patterns that a line which starts with it may fit.
static BY_FIRST_BYTE: LazyLock<Vec<Vec<&Pattern>>> = LazyLock::new(|| {
    let may_start = |pattern: &Pattern, byte: u8| match pattern.text.first() {
        Some(b'*' | b'{' | b'?') => true,
        Some(b'#') => byte.is_ascii_digit(),
        start => start == Some(&byte),
    };
    let patterns = |byte| PATTERNS.iter().filter(|it| may_start(it, byte)).collect();
    (0..=u8::MAX).map(patterns).collect()
});

/// The sign that a line gives, and the name in it.
pub fn of(line: &str) -> Option<(Sign, &str)> {
    let text = line.get(..line.floor_char_boundary(MAX_LINE))?.as_bytes();
    let patterns = BY_FIRST_BYTE.get(usize::from(*text.first()?))?;
    patterns.iter().find_map(|pattern| {
        let may_fit = (pattern.finder.as_ref()).is_none_or(|finder| finder.find(text).is_some());
        let mut name = 0..0;
        (may_fit && fits(pattern.text, text, 0, &mut name))
            .then(|| (pattern.sign, line.get(name).unwrap_or_default()))
    })
}

pub fn fits(pattern: &[u8], text: &[u8], mut at: usize, name: &mut Range<usize>) -> bool {
    let mut pattern = pattern.iter();
    while let Some(wanted) = pattern.next() {
        let rest = text.get(at..).unwrap_or_default();
        match wanted {
            b'*' => return (at..=text.len()).any(|end| fits(pattern.as_slice(), text, end, name)),
            b'{' => name.start = at,
            b'}' => name.end = at,
            b'#' => match rest.iter().take_while(|byte| byte.is_ascii_digit()).count() {
                0 => return false,
                digits => at += digits,
            },
            _ if rest
                .first()
                .is_some_and(|byte| byte == wanted || *wanted == b'?') =>
            {
                at += 1
            }
            _ => return false,
        }
    }
    at == text.len()
}
