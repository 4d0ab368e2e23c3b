//! Which commands run tests, builds or lints, and how much of the project they take.

use super::CheckKind::{self, Build, Lint, Test};
use super::arguments::Arguments;
use super::{Reach, Suite};
use crate::shell::has_word;
use crate::shell::script::{Command, program_name};

/// Each entry is a program, then the verbs that it starts with and the options that it has. The first to fit counts.
#[rustfmt::skip]
const PROGRAMS: &[(CheckKind, &[&str])] = &[
    (Build, &["cargo test --no-run", "cargo nextest run --no-run", "go test -c"]),
    (Test, &[
        "jest", "vitest run", "vitest", "mocha", "ava", "tap", "jasmine", "karma start", "playwright test", "cypress run", "node --test", "tsx --test",
        "bun test", "deno test", "ng test", "react-scripts test", "cucumber-js",
        "pytest", "py.test", "unittest discover", "unittest", "nose2", "nosetests", "tox", "nox", "doctest", "behave", "hatch test", "manage.py test", "django test", "django-admin test",
        "cargo test", "cargo t", "cargo nextest run", "cargo nextest r", "cargo insta test", "cargo miri test", "cargo llvm-cov", "cargo tarpaulin", "cross test", "wasm-pack test",
        "go test", "gotestsum", "ginkgo", "dotnet test", "vstest.console", "Invoke-Pester",
        "rspec", "rails test", "cucumber", "phpunit", "pest", "paratest", "behat", "codecept run", "artisan test",
        "swift test", "ctest", "meson test", "bats", "prove",
        "mix test", "zig test", "zig build test", "dart test", "flutter test", "bazel test", "bazelisk test", "stack test", "cabal test", "lein test", "forge test", "dune test", "dune runtest",
    ]),
    (Build, &[
        "tsc", "tsgo", "vue-tsc", "svelte-check", "astro check", "flow check", "node --check", "node -c", "deno check", "bun build", "esbuild", "webpack", "rollup", "tsup",
        "vite build", "next build", "nuxt build", "astro build", "ng build", "tauri build", "electron-vite build",
        "mypy", "pyright", "basedpyright", "ty check", "pyrefly check", "py_compile", "compileall", "uv build", "poetry build", "maturin build", "mkdocs build", "sphinx-build",
        "cargo build", "cargo b", "cargo check", "cargo c", "cargo doc", "cross build", "wasm-pack build", "rustc", "go build",
        "javac", "kotlinc", "dotnet build", "dotnet publish", "msbuild", "MSBuild", "ruby -c", "srb tc", "php -l", "swift build", "swiftc",
        "gcc", "g++", "cc", "c++", "clang", "clang++", "cl", "cmake --build", "meson compile", "bash -n", "sh -n", "zsh -n",
        "mix compile", "zig build", "flutter build", "bazel build", "bazelisk build", "stack build", "cabal build", "forge build", "dune build", "docker build", "docker compose build",
    ]),
    (Lint, &[
        "eslint", "oxlint", "biome check", "biome lint", "biome ci", "stylelint", "knip", "next lint", "ng lint", "deno lint", "deno fmt --check", "dprint check",
        "prettier --check", "prettier -c", "prettier -l", "prettier --list-different",
        "ruff check", "ruff format --check", "flake8", "pylint", "pyflakes", "pycodestyle", "bandit", "black --check", "isort --check", "isort --check-only",
        "cargo clippy", "cargo fmt --check", "rustfmt --check", "cargo deny", "go vet", "golangci-lint run", "staticcheck", "revive",
        "ktlint", "detekt", "checkstyle", "dotnet format --verify-no-changes", "Invoke-ScriptAnalyzer", "rubocop", "standardrb", "brakeman",
        "phpstan analyse", "phpstan", "psalm", "phpcs", "pint --test", "php-cs-fixer fix --dry-run", "swiftlint", "swiftformat --lint", "swift-format lint",
        "clang-tidy", "clang-format --dry-run", "cppcheck", "mix credo", "mix format --check-formatted", "dart analyze", "flutter analyze",
        "shellcheck", "actionlint", "hadolint", "yamllint", "markdownlint", "markdownlint-cli2", "tflint", "terraform validate", "pre-commit run", "prek run",
    ]),
];

/// With one of these, a runner only lists, explains or sets up.
const IDLE: &str = "--help -h --version --collect-only --co --list -list --listTests --list-tests --show-only \
    --showConfig --print-config --init --just-print";

/// They run one task, which may be a program of the project's; the words after it are its arguments.
const ONE_TASK: &str =
    "npm pnpm yarn bun deno composer mise task poe pdm nx lerna rush moon invoke inv mage";
/// Each of their operands is a task.
const MANY_TASKS: &str = "make gmake mingw32-make nmake ninja just rake turbo mvn mvnw mvnd gradle gradlew sbt ant xcodebuild fastlane";
/// Without a task, they build.
const BUILDERS: &str = "make gmake mingw32-make nmake ninja ant xcodebuild";
const BEFORE_TASK: &str = "run r run-script run-many affected task workspaces foreach recursive";
const INTERPRETERS: &str =
    "node tsx ts-node bun deno ruby php bash sh zsh python py pwsh powershell";

/// What a word in a task's name says that it does. The first such word counts: `build:test` builds.
#[rustfmt::skip]
const TASK_WORDS: &[(CheckKind, &str)] = &[
    (Test, "test tests runtests spec specs e2e unittest coverage jest vitest pytest rspec phpunit"),
    (Build, "build rebuild compile assemble typecheck typechecks tsc mypy pyright"),
    (Lint, "lint linter lints eslint clippy vet rubocop ktlint detekt checkstyle phpstan"),
];
/// A task with one of these only serves a check.
const CHORES: &str = "setup install uninstall clean up down start stop prepare seed serve server report \
    generate gen init reset migrate deps list new create add";
/// Words in a task's name that leave it the project's usual check of its kind.
const USUAL: &str = "test tests t lint build check fix ci all full run cov coverage quiet verbose";

/// The checks that a command runs.
pub fn checks(command: &Command) -> Vec<(CheckKind, Reach)> {
    let words = Vec::from_iter(command.words.iter().map(|word| word.text.as_str()));
    if words.iter().any(|word| has_word(IDLE, word)) {
        return Vec::new();
    }
    of_words(&words).unwrap_or_default()
}

/// Whether the command runs a task or a script, which its name may not tell to be tests.
pub fn runs_project_code(command: &Command) -> bool {
    let name = family(command.program());
    let is_path = |word: &str| word.starts_with('.') || word.contains(['/', '\\']);
    [
        ONE_TASK,
        MANY_TASKS,
        INTERPRETERS,
        "cargo go dotnet swift java cmake docker",
    ]
    .iter()
    .any(|list| has_word(list, name))
        && !command.has(&["logs", "-c", "-e", "-"])
        || command.words.first().is_some_and(|it| is_path(&it.text))
}

/// Whether the command runs a task that has one of these words in its name.
pub fn names_task(command: &Command, words: &str) -> bool {
    let program = command.program();
    let names = command
        .operands(&[])
        .into_iter()
        .filter(|word| !word.text.contains(['.', '/']));
    let mut names = names.flat_map(|word| task_words(&word.text));
    (has_word(ONE_TASK, program) || has_word(MANY_TASKS, program))
        && names.any(|word| has_word(words, &word))
}

/// The program without a version: `python3.12` is `python`, and `vitest@4` is `vitest`.
pub fn family(program: &str) -> &str {
    match program.split_once('@') {
        Some((name, _)) => name,
        None if program.starts_with("python") => "python",
        None => program,
    }
}

fn of_words(words: &[&str]) -> Option<Vec<(CheckKind, Reach)>> {
    let (first, rest) = words.split_first()?;
    let name = family(program_name(first));
    let args = Arguments::of(name, rest);
    if let Some(found) = of_program(name, &args) {
        return Some(vec![found]);
    }
    if has_word(MANY_TASKS, name) {
        return Some(of_tasks(name, &args));
    }
    let mut operands = args.operands.iter().copied();
    if has_word(ONE_TASK, name) {
        let mut task = operands.find(|(_, word)| !has_word(BEFORE_TASK, word));
        let mut package = None;
        if task.is_some_and(|(_, word)| word == "workspace") {
            (package, task) = (operands.next(), operands.next());
        }
        let (at, task) = task?;
        if let Some(kind) = task_kind(task).filter(|_| !is_program(task)) {
            let paths = package.into_iter().chain(operands).map(|(_, word)| word);
            return Some(vec![(kind, args.reach(task_suite(task), paths))]);
        }
        if is_program(task) {
            return of_words(rest.get(at..)?);
        }
    }
    let mut operands = args.operands.iter().copied();
    if has_word(INTERPRETERS, name) {
        let is_inline = ["-c", "-e", "-p", "-"].iter().any(|it| rest.contains(it));
        let (at, script) = operands.find(|(_, word)| *word != "run")?;
        let is_other = !is_inline && !has_word(INTERPRETERS, family(program_name(script)));
        return of_words(rest.get(at..).filter(|_| is_other)?);
    }
    let is_file = first.contains(['.', '/', '\\']);
    let (kind, is_one_file) = script_kind(name).filter(|_| is_file)?;
    let paths = operands.map(|(_, word)| word);
    let paths = is_one_file.then_some(*first).into_iter().chain(paths);
    Some(vec![(kind, args.reach(Suite::Task(String::new()), paths))])
}

fn entries(name: &str) -> impl Iterator<Item = (CheckKind, &'static str)> {
    let all = (PROGRAMS.iter()).flat_map(|(kind, all)| all.iter().map(|entry| (*kind, *entry)));
    all.filter_map(move |(kind, entry)| {
        let rest = entry.strip_prefix(name)?;
        (rest.is_empty() || rest.starts_with(' ')).then_some((kind, rest))
    })
}

pub fn is_program(name: &str) -> bool {
    entries(name).next().is_some() && !has_word(ONE_TASK, name)
}

fn of_program(name: &str, args: &Arguments<'_>) -> Option<(CheckKind, Reach)> {
    entries(name).find_map(|(kind, wanted)| {
        let mut operands = args.operands.iter().map(|(_, word)| *word);
        let fits = wanted
            .split_whitespace()
            .all(|word| match word.starts_with('-') {
                true => args.all.contains(&word),
                false => operands.next() == Some(word),
            });
        fits.then(|| (kind, args.reach(Suite::Program(name.to_owned()), operands)))
    })
}

fn of_tasks(runner: &str, args: &Arguments<'_>) -> Vec<(CheckKind, Reach)> {
    let words = args.operands.iter().map(|(_, word)| *word);
    let tasks = Vec::from_iter(words.filter(|word| !word.contains('=') && *word != "run"));
    let is_maven = runner.starts_with("mvn");
    let skips_tests = args.all.iter().any(|arg| arg.starts_with("-DskipTests"));
    let kind = |task: &str| match task {
        "verify" | "test" if is_maven && skips_tests => Some(Build),
        "verify" if is_maven => Some(Test),
        "package" | "install" | "test-compile" if is_maven => Some(Build),
        "check" if runner.ends_with("make") => Some(Test),
        "all" if has_word(BUILDERS, runner) => Some(Build),
        "testClasses" => Some(Build),
        _ => task_kind(task),
    };
    let check = |kind, task| (kind, args.reach(task_suite(task), std::iter::empty()));
    let mut checks = Vec::from_iter(
        tasks
            .iter()
            .filter_map(|task| Some(check(kind(task)?, task))),
    );
    checks.dedup_by_key(|(kind, _)| *kind);
    if tasks.is_empty() && has_word(BUILDERS, runner) {
        checks.push(check(Build, ""));
    }
    checks
}

/// `test:unit`, `type-check` and `assembleDebug` as words in lower case.
fn task_words(task: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_lower = false;
    for c in task.chars() {
        if !c.is_alphanumeric() || (c.is_uppercase() && after_lower) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| c.is_alphanumeric()) {
            word.push(c.to_ascii_lowercase());
        }
        after_lower = c.is_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
}

/// What a task does, going by its name.
pub fn task_kind(task: &str) -> Option<CheckKind> {
    let words = task_words(task);
    let has = |list: &str| words.iter().any(|word| has_word(list, word));
    if task.contains(['.', '=', ' ']) || (task.contains('/') && !task.contains(':')) || has(CHORES)
    {
        return None;
    }
    let told = |word: &String| TASK_WORDS.iter().find(|(_, list)| has_word(list, word));
    match words.iter().find_map(told) {
        Some((kind, _)) => Some(*kind),
        None if task == "t" => Some(Test),
        None if matches!(task, "verify" | "validate") => Some(Lint),
        None if has("check") => Some(if has("type types ts") { Build } else { Lint }),
        None => None,
    }
}

fn task_suite(task: &str) -> Suite {
    let mut words = task_words(task);
    words.retain(|word| !has_word(USUAL, word));
    Suite::Task(words.concat())
}

/// What a script does, going by its name, and whether it is one file of tests among others.
fn script_kind(name: &str) -> Option<(CheckKind, bool)> {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let is_one_file = (stem.starts_with("test_") && name.ends_with(".py"))
        || [".test", ".spec", "_test", "_spec"]
            .iter()
            .any(|end| stem.ends_with(end));
    let mut words = task_words(stem);
    words.retain(|word| !has_word("run all unit integration", word));
    match words.as_slice() {
        [only] if !has_word("t check verify validate", only) && task_kind(only).is_some() => {
            Some((task_kind(only)?, false))
        }
        _ => is_one_file.then_some((Test, true)),
    }
}
