//! Which files a program may write, where its command line does not spell that out.

use serde::{Deserialize, Serialize};

use super::checks::{self, CheckKind};
use super::has_word;
use super::inline;
use super::script::{Command, Relay};
use super::syntax::Word;
use crate::model::path;

/// The files that a command may have changed in ways that [`super::file_changes`] does not give.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum MayWrite {
    #[default]
    Nothing,
    /// These files, and all below these folders; relative to where the command started.
    Paths(Vec<String>),
    /// Such paths, and files of these sorts wherever they lie.
    Sorts(Vec<String>, Vec<Sort>),
    Anything,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sort {
    /// What tools make: build output, reports, snapshots and lock files.
    Generated,
    /// A package manager's list of dependencies.
    Manifest,
    /// Files with one of these extensions, which have spaces between them.
    Source(String),
    /// Whatever a formatter of unknown language takes.
    AnySource,
}

impl MayWrite {
    pub fn reaches(&self, name: &str) -> bool {
        let is_below = |paths: &[String]| paths.iter().any(|it| path::below(it, name).is_some());
        match self {
            Self::Nothing => false,
            Self::Paths(paths) => is_below(paths),
            Self::Sorts(paths, sorts) => {
                is_below(paths) || sorts.iter().any(|sort| sort.holds(name))
            }
            Self::Anything => true,
        }
    }

    pub fn paths(&self) -> &[String] {
        match self {
            Self::Paths(paths) | Self::Sorts(paths, _) => paths,
            Self::Nothing | Self::Anything => &[],
        }
    }

    pub fn paths_mut(&mut self) -> &mut [String] {
        match self {
            Self::Paths(paths) | Self::Sorts(paths, _) => paths,
            Self::Nothing | Self::Anything => &mut [],
        }
    }
}

const GENERATED_FOLDERS: &str = "dist build target out obj node_modules vendor coverage .next .venv tmp \
    __snapshots__ snapshots testdata generated __generated__ gen";
const GENERATED_ENDINGS: &str = ".lock -lock.json -lock.yaml .sum .resolved .log .out .snap .golden .tsbuildinfo -env.d.ts .db .sqlite";
const GENERATED_MARKS: &str = "generated .gen. _gen. .g. .pb. _pb2";
const MANIFESTS: &str = "package.json pnpm-workspace.yaml Cargo.toml go.mod pyproject.toml requirements.txt Pipfile Gemfile composer.json";

impl Sort {
    pub fn holds(&self, path: &str) -> bool {
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        match self {
            Self::Generated => {
                // The folders above a project's own say nothing of its files.
                let folders = if path::is_absolute(path) { "" } else { folders };
                folders
                    .split('/')
                    .any(|folder| has_word(GENERATED_FOLDERS, folder))
                    || GENERATED_ENDINGS
                        .split(' ')
                        .any(|ending| name.ends_with(ending))
                    || GENERATED_MARKS.split(' ').any(|mark| name.contains(mark))
            }
            Self::Manifest => has_word(MANIFESTS, name) || name.ends_with("proj"),
            Self::Source(extensions) => name
                .rsplit_once('.')
                .is_some_and(|(_, it)| has_word(extensions, it)),
            Self::AnySource => true,
        }
    }
}

pub enum Effect<'a> {
    /// Something at or below these paths.
    Below(Vec<&'a Word>),
    Sorts(Vec<Sort>),
    Anything,
}

const NOTHING: Effect<'static> = Effect::Below(Vec::new());
const SCRIPTS: &str = "js jsx mjs cjs ts tsx mts cts vue svelte astro";

/// Programs, the extensions of what they rewrite (none for any), and the options of which they need one to do so.
#[rustfmt::skip]
const FORMATTERS: &[(&str, &str, &str)] = &[
    ("gofmt gofumpt goimports", "go", "-w"),
    ("golangci-lint", "go", "--fix fmt"),
    ("go", "go", "fmt fix"),
    ("black isort autopep8 yapf", "py pyi ipynb", ""),
    ("ruff", "py pyi ipynb", "format --fix"),
    ("rustfmt", "rs", ""),
    ("cargo", "rs", "fmt fix --fix"),
    ("eslint oxlint", SCRIPTS, "--fix"),
    ("prettier biome stylelint markdownlint dprint deno", "", "--write -w --fix --apply fmt"),
    ("rubocop standardrb", "rb rake gemspec", "-a -A --autocorrect --fix"),
    ("php-cs-fixer pint phpcbf", "php", ""),
    ("clang-format clang-tidy", "c h cc cpp cxx hpp m mm", "-i --fix"),
    ("swiftformat swift-format", "swift", ""),
    ("swiftlint", "swift", "--fix"),
    ("ktlint", "kt kts", "-F --format"),
    ("dotnet", "cs fs vb", "format"),
    ("terraform", "tf tfvars", "fmt"),
];
const FORMATTER_VERBS: &str = "fmt format fix check lint run";
const ONLY_CHECKS: &[&str] = &[
    "--check",
    "--check-only",
    "--diff",
    "--dry-run",
    "--verify-no-changes",
    "--lint",
    "--test",
];
/// With one of these, a run of tests or a task rewrites files.
const REWRITES: &[&str] = &[
    "-u",
    "-update",
    "--update",
    "--updateSnapshot",
    "--update-snapshots",
    "--snapshot-update",
    "--accept",
    "--bless",
    "--fix",
    "--write",
];

/// Programs and their first operands that write no file of a project; with no operands listed, whatever they are.
#[rustfmt::skip]
const QUIET: &[(&str, &str)] = &[
    ("source . trap alias disown jobs killall id hostname nproc free uptime base64 md5 mktemp dig ping nc ss netstat open pbcopy json.tool shift local return continue break", ""),
    ("gh glab", "api issue pr mr run workflow search auth status label secret variable project release repo"),
    ("npm pnpm yarn bun", "view info show ls list why outdated search whoami config owner access pm"),
    ("go", "doc list env version tool clean"),
    ("cargo", "tree metadata search info"),
    ("pip pip3", "list show freeze index check"),
    ("docker podman kubectl", "ps logs images inspect version info pull stop get describe"),
    ("mise", "tasks ls which trust current"),
    ("tmux", "capture-pane ls list-panes list-windows list-sessions has-session display-message"),
    ("git", "ls-remote show-ref for-each-ref symbolic-ref update-ref check-ref-format name-rev cherry range-diff merge-tree diff-tree fsck gc prune notes \
        hash-object write-tree commit-tree count-objects verify-commit update-index help version"),
];
const PACKAGE_MANAGERS: &str =
    "npm pnpm yarn bun pip pip3 uv poetry pdm cargo go bundle composer dotnet";
const INSTALLS: &str = "install i ci add remove rm uninstall update upgrade require sync lock restore fetch get mod pip";

/// For a program that is no plain reader or editor.
pub fn of(command: &Command) -> Effect<'_> {
    let program = command.program();
    let operands = command.operands(&["-C", "-c", "--repo", "-R"]);
    let verb = operands.first().map_or("", |word| &word.text);
    let is_quiet = |(programs, verbs): &(&str, &str)| {
        has_word(programs, program) && (verbs.is_empty() || has_word(verbs, verb))
    };
    let fetches = || command.has(&["checkout", "clone", "download", "sync", "--delete-branch"]);
    let runs_script = matches!(program, "source" | ".")
        && !verb.contains("activate")
        && !verb.contains("env")
        && !verb.ends_with("rc");
    let runs_tool = program == "go" && verb == "tool" && !command.has(&["cover", "pprof"]);
    if command.relay == Relay::Remote && checks::kinds(command).is_empty() {
        Effect::Anything
    } else if QUIET.iter().any(is_quiet) && !fetches() && !runs_script && !runs_tool {
        NOTHING
    } else if program == "git" {
        of_git(command, &operands)
    } else if let Some(effect) = of_formatter(command) {
        effect
    } else if let Some(effect) = of_check(command) {
        effect
    } else if has_word(PACKAGE_MANAGERS, program) && has_word(INSTALLS, verb) {
        Effect::Sorts(vec![Sort::Manifest, Sort::Generated])
    } else if is_reading_python(command) {
        NOTHING
    } else {
        Effect::Anything
    }
}

fn of_git<'a>(command: &'a Command, operands: &[&'a Word]) -> Effect<'a> {
    let Some((verb, rest)) = operands.split_first() else {
        return NOTHING;
    };
    let named = command
        .args()
        .iter()
        .skip_while(|word| word.text != "--")
        .skip(1);
    let named = Vec::from_iter(named);
    let has_own_folder = command.has(&["-C"]);
    match (
        verb.text.as_str(),
        rest.first().map_or("", |word| &word.text),
    ) {
        ("reset", _) if !command.has(&["--hard", "--merge", "--keep"]) => NOTHING,
        ("restore", _) if command.has(&["--staged"]) && !command.has(&["--worktree", "-W"]) => {
            NOTHING
        }
        // Its `-c` took the new branch's name.
        ("switch", "") if command.has(&["-c"]) => NOTHING,
        ("stash", "drop" | "clear") | ("worktree", "prune") => NOTHING,
        ("apply", _) if command.has(&["--check", "--cached"]) => NOTHING,
        _ if has_own_folder => Effect::Anything,
        ("checkout", _) if !named.is_empty() => Effect::Below(named),
        ("restore" | "clone", _) | ("worktree", "add" | "remove") if !rest.is_empty() => {
            Effect::Below(rest.to_vec())
        }
        _ => Effect::Anything,
    }
}

fn of_formatter(command: &Command) -> Option<Effect<'_>> {
    let program = checks::family(command.program());
    let has_any = |options: &str| {
        command
            .args()
            .iter()
            .any(|arg| has_word(options, &arg.text))
    };
    let Some((_, extensions, _)) = FORMATTERS.iter().find(|(programs, _, options)| {
        has_word(programs, program) && (options.is_empty() || has_any(options))
    }) else {
        let formats = checks::names_task(command, "fmt format fix spotless prettier")
            && !checks::names_task(command, "check");
        return formats.then(|| Effect::Sorts(vec![Sort::AnySource]));
    };
    if command.has(ONLY_CHECKS) {
        return Some(NOTHING);
    }
    let mut paths = command.operands(&[
        "--config",
        "-c",
        "-l",
        "--line-length",
        "--edition",
        "--select",
        "--ext",
        "--ignore-path",
    ]);
    paths.retain(|word| !has_word(FORMATTER_VERBS, &word.text));
    // Cargo and Go take packages, and rustfmt follows a file's modules.
    let takes_paths = !has_word("cargo go golangci-lint dotnet rustfmt", program);
    let is_certain = |word: &&Word| {
        word.literal()
            .is_some_and(|it| !it.trim_matches(['.', '/']).is_empty())
    };
    Some(match *extensions {
        _ if takes_paths && !paths.is_empty() && paths.iter().all(is_certain) => {
            Effect::Below(paths)
        }
        "" => Effect::Sorts(vec![Sort::AnySource]),
        extensions => Effect::Sorts(vec![Sort::Source(extensions.to_owned())]),
    })
}

/// Tests, builds and lints leave sources alone, unless they are asked not to or are the project's own scripts.
fn of_check(command: &Command) -> Option<Effect<'_>> {
    let kinds = checks::kinds(command);
    let is_script = || {
        command.words.iter().take(2).any(|word| {
            [".sh", ".ps1", ".py", ".js", ".mjs"]
                .iter()
                .any(|it| word.text.ends_with(it))
        })
    };
    let runs_more = command.has(REWRITES)
        || matches!(command.program(), "pre-commit" | "prek")
        || checks::names_task(command, "update gen generate codegen");
    if kinds.is_empty() || runs_more || (is_script() && !checks::is_program(command.program())) {
        return None;
    }
    let mut sorts = vec![Sort::Generated];
    if command.program() == "tsc"
        && kinds.contains(&CheckKind::Build)
        && !command.has(&["--noEmit"])
    {
        sorts.push(Sort::Source("js mjs cjs map".to_owned()));
    }
    Some(Effect::Sorts(sorts))
}

/// Python written into the command, which imports only modules that write nothing and opens no file but to read it.
fn is_reading_python(command: &Command) -> bool {
    const HARMLESS: &str = "json sys re math collections itertools datetime time csv base64 hashlib textwrap statistics";
    let is_python = checks::family(command.program()) == "python";
    let Some(source) = inline::source(command).filter(|_| is_python) else {
        return false;
    };
    let imports_harmless = |statement: &str| match statement.trim().split_once(' ') {
        Some(("import", names)) => names.split(',').all(|name| has_word(HARMLESS, name.trim())),
        Some(("from", rest)) => rest
            .split(' ')
            .next()
            .is_some_and(|name| has_word(HARMLESS, name)),
        _ => !statement.contains("import"),
    };
    let opens_to_read = |(at, _): (usize, &str)| {
        source
            .get(at..)
            .and_then(|it| it.split(')').next())
            .is_some_and(|it| !it.contains(',') && it.matches('(').count() == 1)
    };
    source.split(['\n', ';']).all(imports_harmless)
        && source.match_indices("open(").all(opens_to_read)
        && !["exec(", "eval(", "write"]
            .iter()
            .any(|it| source.contains(it))
}

/// Whether the output of a check shows that it also rewrote files, as a `lint` task may.
pub fn shows_rewrite(output: &str) -> bool {
    const SIGNS: [&str; 7] = [
        ". Fixed ",
        " fixed, ",
        " reformatted,",
        " reformatted.",
        "files were modified by this hook",
        " snapshots updated",
        " snapshot updated",
    ];
    let echoes_writer = |line: &str| {
        (line.starts_with(['$', '>']) || line.contains("] $ "))
            && line
                .split(' ')
                .any(|word| matches!(word, "--fix" | "--write" | "-w" | "fmt" | "format"))
            && !line.contains("--check")
    };
    output.lines().any(|line| {
        echoes_writer(line)
            || (SIGNS.iter().any(|sign| line.contains(sign)) && !line.contains("would be"))
    })
}
