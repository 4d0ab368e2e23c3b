//! What well-known programs do.

use super::script::Command;
use super::syntax::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Prints nothing and changes no file's content.
    Silent,
    /// Prints or filters text, and changes no file's content.
    Harmless,
    Read,
    Search,
    Fetch,
    /// Changes the files that its operands name.
    Edit,
    Test,
    /// Does something else, but not to the content of working files.
    Manage,
    Unknown,
}

pub fn role(command: &Command) -> Role {
    let program = command.program();
    let asks_about_itself = command.has(&["--help", "--version"]);
    match program {
        "" if command.words.is_empty() => Role::Silent,
        "cd" | "export" | "set" | "unset" | "true" | ":" | "sleep" | "[" | "[[" | "test" => {
            Role::Silent
        }
        "mkdir" | "rmdir" | "touch" | "chmod" | "chown" | "kill" | "pkill" | "wait" => Role::Manage,
        "echo" | "printf" | "false" | "exit" | "read" | "date" | "seq" | "yes" | "tr" | "pushd"
        | "popd" | "basename" | "dirname" => Role::Harmless,
        "sed" | "perl" | "gsed" if edits_in_place(command) => Role::Edit,
        "sort" | "tree" if command.has(&["-o"]) => Role::Unknown,
        "awk" | "gawk" | "yq" if command.has(&["-i", "--inplace"]) => Role::Unknown,
        "awk" | "gawk" if command.args().iter().any(awk_may_write) => Role::Unknown,
        "cat" | "head" | "tail" | "sed" | "gsed" | "nl" | "less" | "more" | "bat" | "tac"
        | "wc" | "awk" | "gawk" | "jq" | "yq" | "cut" | "sort" | "uniq" | "column" | "diff"
        | "cmp" | "xxd" | "od" | "hexdump" | "strings" | "stat" | "file" | "md5sum"
        | "sha256sum" | "shasum" | "Get-Content" => Role::Read,
        "find" | "fd" => find_role(command),
        "grep" | "egrep" | "fgrep" | "rg" | "ag" | "ack" | "ls" | "tree" | "pwd" | "which"
        | "type" | "command" | "du" | "df" | "realpath" | "readlink" | "ps" | "pgrep" | "lsof"
        | "env" | "printenv" | "uname" | "whoami" | "Get-ChildItem" | "Select-String" => {
            Role::Search
        }
        "curl" if !command.has_short(&['o', 'O']) && !command.has(&["--output"]) => Role::Fetch,
        "rm" | "unlink" | "mv" | "cp" | "tee" | "apply_patch" | "applypatch" => Role::Edit,
        "git" => git_role(command),
        _ if asks_about_itself => Role::Search,
        _ if runs_tests(command) => Role::Test,
        _ => Role::Unknown,
    }
}

fn edits_in_place(command: &Command) -> bool {
    let long = |word: &Word| word.text.starts_with("--in-place");
    // Perl's `-Mstrict` and `-Ilib` are no clusters.
    let cluster = |word: &Word| {
        let letters = word.text.strip_prefix('-').unwrap_or_default();
        letters
            .trim_start_matches(['0', '7', 'p', 'n', 'l', 'w', 'E', 'r', 's', 'z'])
            .starts_with('i')
    };
    command.args().iter().any(|w| long(w) || cluster(w))
}

fn awk_may_write(program: &Word) -> bool {
    let text = &program.text;
    let after_print = text.split_once("print").map_or("", |(_, after)| after);
    text.contains("system(")
        || after_print
            .split('}')
            .next()
            .is_some_and(|s| s.contains('>'))
}

fn find_role(command: &Command) -> Role {
    const RUNS: [&str; 6] = ["-exec", "-execdir", "-ok", "-x", "-X", "--exec"];
    let runs_writer = command.args().windows(2).any(|pair| match pair {
        [option, program] if RUNS.contains(&&*option.text) => !matches!(
            &*program.text,
            "grep" | "rg" | "cat" | "head" | "tail" | "wc" | "ls" | "stat" | "echo" | "basename"
        ),
        _ => false,
    });
    if runs_writer || command.has(&["-delete", "-fprint"]) {
        Role::Unknown
    } else {
        Role::Search
    }
}

fn git_role(command: &Command) -> Role {
    let operands = command.operands(&["-C", "-c"]);
    let operand = |n: usize| operands.get(n).map_or("", |word| &word.text);
    match (operand(0), operand(1)) {
        ("diff" | "show" | "log" | "blame" | "cat-file" | "reflog" | "shortlog", _) => Role::Read,
        ("" | "status" | "grep" | "ls-files" | "ls-tree" | "rev-parse" | "rev-list", _)
        | ("describe" | "merge-base" | "check-ignore", _)
        | ("branch" | "remote" | "tag", "")
        | ("stash" | "worktree", "list" | "show") => Role::Search,
        ("add" | "commit" | "push" | "fetch" | "branch" | "tag" | "remote", _)
        | ("config" | "init", _) => Role::Manage,
        // A new branch from where we are leaves the files alone.
        ("checkout", _) if command.has(&["-b"]) && operands.len() == 2 => Role::Manage,
        ("rm", _) if command.has(&["--cached"]) => Role::Manage,
        ("rm" | "mv", _) if !command.has(&["-C"]) => Role::Edit,
        _ => Role::Unknown,
    }
}

fn runs_tests(command: &Command) -> bool {
    const VALUED: [&str; 12] = [
        "-C",
        "-F",
        "-f",
        "-w",
        "-pl",
        "-x",
        "--cwd",
        "--dir",
        "--filter",
        "--prefix",
        "--workspace",
        "--manifest-path",
    ];
    if command.has(&["--no-run", "--collect-only", "--list", "--listTests"]) {
        return false;
    }
    let operands = command.operands(&VALUED);
    let names = || operands.iter().map(|word| word.text.as_str());
    // Skips a toolchain such as `+nightly` too.
    let mut verbs = names().filter(|name| !name.starts_with('+'));
    let first = verbs.next().unwrap_or_default();
    match command.program() {
        runner if is_runner(runner) => true,
        "npm" | "pnpm" | "yarn" | "bun" | "deno" | "composer" | "turbo" | "nx" | "lerna" => {
            let task = match first {
                "run" | "run-script" | "task" => verbs.next(),
                "workspace" => verbs.nth(1),
                _ => Some(first),
            };
            task.is_some_and(|task| task == "t" || is_test_task(task) || is_runner(task))
        }
        "cargo" => matches!(first, "test" | "t" | "nextest"),
        "go" | "dotnet" | "swift" | "mix" | "zig" | "dart" | "flutter" | "bazel" | "bazelisk"
        | "stack" | "cabal" | "lein" | "playwright" | "ng" | "rails" | "meson" | "forge"
        | "dune" | "hatch" | "manage.py" => matches!(first, "test" | "runtest"),
        "cypress" => first == "run",
        "make" | "gmake" => names().any(|task| task == "check" || is_test_task(task)),
        "mvn" | "mvnw" => names().any(|goal| matches!(goal, "test" | "verify")),
        "just" | "task" | "rake" | "gradle" | "gradlew" | "sbt" | "xcodebuild" | "ninja" => {
            names().any(|task| is_test_task(task.rsplit(':').next().unwrap_or(task)))
        }
        "node" | "tsx" if command.has(&["--test"]) => true,
        "node" | "tsx" | "ruby" | "php" | "bash" | "sh" | "python" | "python2" | "python3" => {
            let inline = command.has(&["-c", "-e", "-p"]);
            let is_django =
                matches!(first, "manage.py" | "artisan") && verbs.next() == Some("test");
            !inline && (is_test_script(first) || is_django)
        }
        script => is_test_script(script),
    }
}

fn is_runner(program: &str) -> bool {
    const RUNNERS: [&str; 19] = [
        "pytest",
        "py.test",
        "unittest",
        "nose2",
        "nosetests",
        "tox",
        "nox",
        "jest",
        "vitest",
        "mocha",
        "ava",
        "tap",
        "jasmine",
        "rspec",
        "phpunit",
        "pest",
        "ctest",
        "bats",
        "gotestsum",
    ];
    RUNNERS.contains(&program)
}

/// `test`, `test:unit`, `test-all`, `e2e:test`.
fn is_test_task(task: &str) -> bool {
    task.split([':', '-', '_'])
        .any(|part| matches!(part, "test" | "tests"))
        && !task.contains(['/', '.'])
}

/// `run_tests.sh`, `test_cart.py`, `cart.test.js`.
fn is_test_script(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    matches!(
        stem,
        "test" | "tests" | "runtests" | "run_tests" | "run-tests"
    ) || (stem.starts_with("test_") && name.ends_with(".py"))
        || [".test", ".spec", "_test"]
            .iter()
            .any(|end| stem.ends_with(end))
}
