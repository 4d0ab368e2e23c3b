//! What well-known programs do.

use super::checks;
use super::script::{Command, Relay};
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
        _ if command.relay == Relay::Remote && checks::runs_tests(command) => Role::Test,
        _ if command.relay == Relay::Remote && program != "cd" => Role::Unknown,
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
        | "sha256sum" | "shasum" => Role::Read,
        "find" | "fd" => find_role(command),
        "grep" | "egrep" | "fgrep" | "rg" | "ag" | "ack" | "ls" | "tree" | "pwd" | "which"
        | "type" | "command" | "du" | "df" | "realpath" | "readlink" | "ps" | "pgrep" | "lsof"
        | "env" | "printenv" | "uname" | "whoami" => Role::Search,
        "curl" if !command.has_short(&['o', 'O']) && !command.has(&["--output"]) => Role::Fetch,
        "rm" | "unlink" | "mv" | "cp" | "tee" | "apply_patch" | "applypatch" => Role::Edit,
        "git" => git_role(command),
        _ if asks_about_itself => Role::Search,
        _ if checks::runs_tests(command) => Role::Test,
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
