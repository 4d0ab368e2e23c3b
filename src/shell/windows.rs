//! The commands of PowerShell and cmd.exe, put as the POSIX commands that do the same.

use super::has_word;
use super::script::program;
use super::syntax::{Node, Word};

/// A POSIX program, and the cmdlets, aliases and built-ins like it, in lower case.
#[rustfmt::skip]
const LIKE: &[(&str, &[&str])] = &[
    ("cat", &["get-content", "gc"]),
    ("grep", &["select-string", "sls", "findstr", "where-object", "where", "?"]),
    ("ls", &["get-childitem", "gci", "dir", "get-item", "gi", "test-path", "resolve-path", "get-itemproperty"]),
    ("ps", &["get-process", "gps", "tasklist", "get-command", "gcm", "get-location", "get-service", "get-nettcpconnection"]),
    ("cut", &[
        "select-object", "select", "sort-object", "measure-object", "measure", "group-object", "format-table", "ft", "format-list", "fl",
        "format-hex", "out-string", "out-host", "foreach-object", "%", "convertfrom-json", "convertto-json", "get-filehash", "compare-object",
    ]),
    ("echo", &["write-output", "write-host", "write-error", "write-warning", "get-date", "join-path", "split-path"]),
    ("true", &["out-null", "start-sleep", "set-strictmode", "set-executionpolicy", "chcp", "cls"]),
    ("cd", &["set-location", "sl", "chdir"]),
    ("pushd", &["push-location"]),
    ("popd", &["pop-location"]),
    ("rm", &["remove-item", "ri", "del", "erase", "rd"]),
    ("cp", &["copy-item", "cpi", "copy", "xcopy"]),
    ("mv", &["move-item", "mi", "move", "rename-item", "ren"]),
    ("tee", &["set-content", "add-content", "clear-content", "out-file", "tee-object"]),
    ("mkdir", &["new-item", "ni", "md"]),
    ("kill", &["stop-process", "taskkill"]),
    ("curl", &["invoke-webrequest", "iwr", "invoke-restmethod", "irm"]),
    ("sh", &["invoke-expression", "iex"]),
];

/// Parameters whose value is an operand, in the order in which POSIX programs take them.
const OPERANDS: &str = "-pattern -uri -path -literalpath -filepath -destination -newname";
/// The other parameters that take a value.
const VALUED: &str = "-encoding -erroraction -ea -filter -include -exclude -itemtype -type -value -context -depth \
    -first -last -skip -totalcount -head -tail -index -property -expandproperty -inputobject -name -id -outfile \
    -method -headers -body -contenttype -timeoutsec -width -seconds -milliseconds";
const KEYWORDS: &str =
    "if elseif else for foreach while do switch try catch finally function param return throw";

/// Whether only PowerShell would make sense of the command.
pub fn is_powershell(node: &Node) -> bool {
    let texts = || node.words.iter().map(|word| word.text.as_str());
    let first = texts().next().unwrap_or_default();
    is_cmdlet(first)
        || first.starts_with("$env:")
        || (first.starts_with('$') && texts().nth(1) == Some("="))
        || texts().any(|text| text.contains("$LASTEXITCODE"))
        || (node.subshell.iter().chain(&node.substitutions)).any(is_powershell)
}

/// `Get-Content`, but not `docker-compose`.
pub fn is_cmdlet(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_uppercase())
            && part.ends_with(|c: char| c.is_ascii_lowercase())
            && part.bytes().all(|byte| byte.is_ascii_alphabetic())
    };
    name.split_once('-')
        .is_some_and(|(verb, noun)| is_part(verb) && is_part(noun))
}

/// Takes the assignment off a statement of PowerShell, and puts one that runs no program as `true` or `echo`.
pub fn simplify_statement(words: &mut Vec<Word>, is_call: bool) {
    let assigns = |words: &[Word]| match words {
        [variable, ..] if !variable.text.starts_with(['$', '[']) => 0,
        [_, sign, ..] if matches!(&*sign.text, "=" | "+=") => 2,
        [whole, ..] if whole.text.contains('=') => 1,
        _ => 0,
    };
    let assignment = assigns(words);
    words.drain(..assignment);
    let Some(first) = words.first().filter(|_| !is_call) else {
        return;
    };
    let name = first.text.to_ascii_lowercase();
    let writes = [
        "write", "append", "delete", "move", "copy", "save", "create",
    ];
    let is_value = name.starts_with(|c: char| "$[@-,".contains(c) || c.is_ascii_digit())
        && !writes.iter().any(|method| name.contains(method));
    if is_value || has_word(KEYWORDS, &name) {
        let prints = assignment == 0 && !has_word(KEYWORDS, &name);
        words.insert(0, Word::plain(if prints { "echo" } else { "true" }));
    }
}

/// Rewrites a Windows command in POSIX words. False if it is none.
pub fn translate(words: &mut Vec<Word>) -> bool {
    let name = program(words).to_ascii_lowercase();
    let args = words.get(1..).unwrap_or_default();
    let has = |wanted: &[&str]| {
        let is_wanted = |arg: &Word| wanted.iter().any(|it| it.eq_ignore_ascii_case(&arg.text));
        args.iter().any(is_wanted)
    };
    let names_file = || args.iter().any(|arg| arg.text.contains(['.', '\\']));
    let like = match name.as_str() {
        // POSIX shells have these names too.
        "rm" | "cp" | "mv" | "cat" | "ls"
            if has(&["-Recurse", "-Force", "-Path", "-LiteralPath", "-Raw"]) =>
        {
            &name
        }
        "rmdir" if has(&["/s", "-Recurse"]) => "rm",
        "cd" if args.len() > 1 && has(&["/d"]) => "cd",
        "type" if names_file() => "cat",
        name => match LIKE.iter().find(|(_, names)| names.contains(&name)) {
            Some((like, _)) => like,
            None => return false,
        },
    };
    let Parameters {
        mut operands,
        named,
    } = Parameters::of(args);
    let value = |wanted: &str| named.iter().find(|(name, _)| name == wanted).map(|it| it.1);
    let is_folder = value("-itemtype")
        .or(value("-type"))
        .is_some_and(|kind| kind.text.to_ascii_lowercase().starts_with('d'));
    let (mut like, mut options) = (like, Vec::new());
    match like {
        _ if has(&["-WhatIf"]) => like = "echo",
        "cut" => {
            operands.clear();
            for (parameter, program) in [("-first", "head"), ("-last", "tail")] {
                if let Some(count) = value(parameter) {
                    (like, options) = (program, vec![Word::plain("-n"), count.clone()]);
                }
            }
        }
        "mkdir" if name != "md" && !is_folder => like = "tee",
        "curl" => options.extend(value("-outfile").map(|_| Word::plain("-o"))),
        "rm" | "cp" | "mv" => {
            options.extend(has(&["-Recurse", "-r", "/s"]).then(|| Word::plain("-r")));
            options.extend(has(&["-Force", "/f", "/q"]).then(|| Word::plain("-f")));
        }
        _ => {}
    }
    match (like, operands.as_mut_slice()) {
        // What follows the file's name is its content.
        ("tee", _) => operands.truncate(1),
        // A new name is in the folder of the old.
        ("mv", [old, new]) if name.starts_with("ren") && !new.text.contains('/') => {
            let folder = old.text.rfind('/').and_then(|at| old.text.get(..=at));
            new.text.insert_str(0, folder.unwrap_or_default());
        }
        _ => {}
    }
    *words = [vec![Word::plain(like)], options, operands].concat();
    true
}

struct Parameters<'a> {
    operands: Vec<Word>,
    /// With the names in lower case.
    named: Vec<(String, &'a Word)>,
}

impl<'a> Parameters<'a> {
    fn of(args: &'a [Word]) -> Self {
        let (mut ranked, mut named) = (Vec::new(), Vec::new());
        let rank = |name: &str| OPERANDS.split(' ').position(|it| it == name);
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            let name = arg.text.to_ascii_lowercase();
            let is_switch = name.starts_with('-') || (name.starts_with('/') && name.len() == 2);
            if let Some(rank) = rank(&name) {
                ranked.extend(args.next().map(|value| (Some(rank), value)));
            } else if has_word(VALUED, &name) {
                named.extend(args.next().map(|value| (name, value)));
            } else if !is_switch {
                ranked.push((rank("-filepath"), arg));
            }
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let paths = |word: &Word| match word.literal() {
            Some(list) => Vec::from_iter(
                (list.split(',').filter(|path| !path.is_empty()))
                    .map(|path| Word::plain(path.replace('\\', "/"))),
            ),
            None => vec![Word {
                text: word.text.replace('\\', "/"),
                ..*word
            }],
        };
        let operands = ranked.into_iter().flat_map(|(_, word)| paths(word));
        Self {
            operands: operands.collect(),
            named,
        }
    }
}
