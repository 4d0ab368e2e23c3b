//! What a command does to files if it succeeds.

use super::effects::{self, Effect, Sort};
use super::inline;
use super::programs::Role;
use super::script::{Command, Relay};
use super::syntax::{Link, Word};
use crate::model::{FileChange, FileOp, patch, path};

pub enum Write {
    /// A change to one named file.
    File(FileChange),
    /// Something at or below this path.
    Below(String),
    Sort(Sort),
    Anywhere,
}

impl Write {
    /// Whether it is aimed at this file, and does not merely have the power to change it.
    pub fn rewrites(&self, file: &str) -> bool {
        match self {
            Self::Below(folder) => path::below(folder, file).is_some(),
            Self::Sort(Sort::Generated) | Self::File(_) | Self::Anywhere => false,
            Self::Sort(sort) => sort.holds(file),
        }
    }
}

/// `piped` is the command before, if that feeds this one.
pub fn writes(command: &Command, role: Role, piped: Option<&Command>) -> Vec<Write> {
    let mut found = Writes {
        command,
        all: Vec::new(),
    };
    match role {
        Role::Edit => found.edit(piped),
        Role::Test | Role::Unknown => match effects::of(command) {
            Effect::Below(_) if command.relay == Relay::Remote => found.all.push(Write::Anywhere),
            Effect::Below(paths) => paths.into_iter().for_each(|path| found.below(path)),
            Effect::Sorts(sorts) => found.all.extend(sorts.into_iter().map(Write::Sort)),
            Effect::Anything => found.all.push(Write::Anywhere),
        },
        _ => {}
    }
    for path in inline::files_written(command) {
        let reason = format!("a program given to `{}` wrote it", command.program());
        found.file(&Word::plain(path.to_owned()), FileOp::Unknown { reason });
    }
    let redirects = &command.redirects;
    if let Some(target) = &redirects.output {
        found.output(target, text_printed(command), redirects.appends);
    }
    if let Some(target) = &redirects.errors
        && redirects.errors != redirects.output
    {
        found.output(target, None, false);
    }
    found.all
}

struct Writes<'a> {
    command: &'a Command,
    all: Vec<Write>,
}

impl Writes<'_> {
    fn edit(&mut self, piped: Option<&Command>) {
        let command = self.command;
        let mut operands = command.operands(&[]);
        let program = match command.program() {
            "git" if !operands.is_empty() => &operands.remove(0).text,
            program => program,
        };
        let input = || match &command.redirects.document {
            Some(document) => document.literal().map(str::to_owned),
            None => piped.and_then(text_printed),
        };
        match program {
            "rm" | "unlink" => {
                let recursive = command.has_short(&['r', 'R']) || command.has(&["--recursive"]);
                for target in operands {
                    if recursive && !looks_like_file(&target.text) {
                        self.below(target);
                    } else {
                        self.file(target, FileOp::Delete);
                    }
                }
            }
            "mv" | "cp" => self.copy(&operands, program == "mv"),
            "tee" => {
                for target in operands {
                    self.output(target, input(), command.has(&["-a", "--append"]));
                }
            }
            "apply_patch" | "applypatch" => {
                let text = input().or_else(|| Some(operands.first()?.literal()?.to_owned()));
                match text.as_deref().and_then(patch::parse_codex) {
                    Some(changes) => changes.into_iter().for_each(|change| self.patch(change)),
                    None => self.all.push(Write::Anywhere),
                }
            }
            _ => self.in_place(),
        }
    }

    fn in_place(&mut self) {
        const SCRIPTS: [&str; 4] = ["-e", "-f", "--expression", "-pe"];
        let mut operands = self.command.operands(&SCRIPTS);
        // BSD sed takes the backup's suffix as an argument of its own.
        operands.retain(|word| !matches!(word.literal(), Some("" | ".bak")));
        let script = usize::from(!self.command.has(&SCRIPTS));
        for target in operands.into_iter().skip(script) {
            let reason = format!("`{} -i` changed it", self.command.program());
            self.file(target, FileOp::Unknown { reason });
        }
    }

    fn copy(&mut self, operands: &[&Word], moves: bool) {
        let Some((target, sources)) = operands.split_last() else {
            return;
        };
        if self.command.has_short(&['t']) {
            return self.all.push(Write::Anywhere);
        }
        let may_skip = self.command.has_short(&['n', 'i', 'u']);
        let into_folder = sources.len() > 1 || target.text.ends_with(['/', '.']);
        for source in sources {
            let from = source.literal().and_then(|path| self.command.locate(path));
            let is_plain = !may_skip
                && looks_like_file(&source.text)
                && target.literal().is_some()
                && (into_folder || looks_like_file(&target.text));
            let name = source.text.trim_end_matches('/').rsplit('/').next();
            let destination = match (name, source.literal(), target.literal()) {
                (Some(name), Some(_), Some(folder)) if into_folder => {
                    Word::plain(format!("{folder}/{name}"))
                }
                _ => (*target).clone(),
            };
            if let Some(from) = from.filter(|_| is_plain) {
                self.file(&destination, FileOp::CopyOf { from });
                if moves {
                    self.file(source, FileOp::Delete);
                }
            } else {
                self.below(&destination);
                if moves {
                    self.below(source);
                }
            }
        }
    }

    fn patch(&mut self, mut change: FileChange) {
        if let FileOp::CopyOf { from } = &mut change.op {
            match self.command.locate(from) {
                Some(located) => *from = located,
                None => return self.all.push(Write::Anywhere),
            }
        }
        self.file(&Word::plain(change.path), change.op);
    }

    fn output(&mut self, target: &Word, text: Option<String>, appends: bool) {
        if target.text.starts_with("/dev/") || matches!(&*target.text, "$null" | "nul" | "NUL") {
            return;
        }
        let text = text.filter(|_| self.command.relay == Relay::Direct);
        if self.command.relay == Relay::Remote {
            return self.all.push(Write::Anywhere);
        }
        let op = match text {
            Some(text) if appends => FileOp::Append { text },
            Some(content) => FileOp::Write {
                content,
                created: false,
            },
            None => FileOp::Unknown {
                reason: "a command's output was written to it".to_owned(),
            },
        };
        self.file(target, op);
    }

    fn file(&mut self, target: &Word, op: FileOp) {
        match target.literal().and_then(|path| self.command.locate(path)) {
            Some(path) => self.all.push(Write::File(FileChange::new(path, op))),
            None => self.below(target),
        }
    }

    /// Anything below the part of the path that is certain.
    fn below(&mut self, target: &Word) {
        let certain = match target.expands_at {
            None => Some(target.text.as_str()),
            Some(at) => (target.text.get(..at))
                .and_then(|start| start.rsplit_once('/'))
                .map(|(folder, _)| folder),
        };
        let path = certain.and_then(|path| self.command.locate(path));
        let path = path.filter(|path| !path.is_empty());
        self.all.push(path.map_or(Write::Anywhere, Write::Below));
    }
}

/// Folders seldom have an extension.
fn looks_like_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.rsplit_once('.').is_some_and(|(stem, extension)| {
        !matches!(stem, "" | ".") && !matches!(extension, "" | "d" | "git" | "app" | "egg-info")
    })
}

/// What the command prints, where its own text says.
fn text_printed(command: &Command) -> Option<String> {
    let args: Option<Vec<&str>> = command.args().iter().map(Word::literal).collect();
    match (command.program(), args?.as_slice()) {
        ("cat", [] | ["-"]) => Some(command.redirects.document.as_ref()?.literal()?.to_owned()),
        ("echo", args) => {
            let (args, end) = args.strip_prefix(&["-n"]).map_or((args, "\n"), |a| (a, ""));
            let text = args.join(" ");
            // Shells differ in what `echo` makes of options and backslashes.
            (!text.starts_with('-') && !text.contains(['\\', '~'])).then(|| text + end)
        }
        ("printf", ["%s", args @ ..]) => Some(args.concat()),
        ("printf", [r"%s\n", args @ ..]) => Some(args.join("\n") + "\n"),
        ("printf", [format]) if !format.contains(['%']) && !format.contains(r"\\") => {
            let text = format.replace(r"\n", "\n").replace(r"\t", "\t");
            (!text.contains('\\')).then_some(text)
        }
        (":" | "true", _) => Some(String::new()),
        ("", []) if !command.nested && command.before != Link::Pipe => {
            command.words.is_empty().then(String::new)
        }
        _ => None,
    }
}
