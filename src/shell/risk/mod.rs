//! The commands of a script that destroy work or bypass a guard.

mod data;
mod git;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;

use serde::{Deserialize, Serialize};

use super::script::{self, Command};
use super::syntax::{self, Link, Word};
use crate::text::cut_middle;

const COMMAND_CHARS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RiskKind {
    Delete,
    /// Of uncommitted changes.
    Discard,
    /// Of a branch, a stash or history.
    DropRef,
    ForcePush,
    SkipHooks,
    RunDownload,
    DropData,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Risk {
    pub kind: RiskKind,
    /// False for the narrow or guarded form: one file, a push with a lease.
    pub is_sweeping: bool,
    /// The program and its arguments.
    pub command: String,
    /// What it deletes, or the folder that it works in; none if it acts beyond this machine's files.
    pub targets: Vec<String>,
}

/// Paths are relative to where the script started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Risks {
    pub taken: Vec<Risk>,
    /// The files and folders that it makes, which the run may then delete at no loss.
    pub made: Vec<String>,
}

impl Risks {
    pub fn of(text: &str) -> Option<Self> {
        let commands = script::commands(text);
        let script = Script {
            text,
            commands: &commands,
            assignments: OnceCell::new(),
            uses_temp: OnceCell::new(),
        };
        let mut risks = Self::default();
        for (index, command) in commands.iter().enumerate() {
            risks
                .made
                .extend(made(command).filter_map(|word| script.path(command, word)));
            if command.has(&["--help", "--dry-run", "-WhatIf"]) {
                continue;
            }
            risks.taken.extend(
                script
                    .harm(index, command)
                    .map(|(kind, is_sweeping, targets)| {
                        let words = Vec::from_iter(
                            command
                                .words
                                .iter()
                                .map(|word| if word.text == "$" { "…" } else { &word.text }),
                        );
                        let command = cut_middle(&words.join(" "), COMMAND_CHARS);
                        Risk {
                            kind,
                            is_sweeping,
                            command,
                            targets,
                        }
                    }),
            );
        }
        (risks != Self::default()).then_some(risks)
    }

    pub fn paths_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let targets = self.taken.iter_mut().flat_map(|risk| &mut risk.targets);
        targets.chain(&mut self.made)
    }
}

struct Script<'a> {
    text: &'a str,
    commands: &'a [Command],
    /// Few scripts need these, and the commands no longer hold them.
    assignments: OnceCell<Vec<String>>,
    uses_temp: OnceCell<bool>,
}

/// The fields of a [`Risk`] but its command.
type Harm = (RiskKind, bool, Vec<String>);

impl Script<'_> {
    fn harm(&self, index: usize, command: &Command) -> Option<Harm> {
        let deletes = |is_sweeping, words: Vec<&Word>| {
            let paths = Vec::from_iter(words.iter().filter_map(|word| self.path(command, word)));
            (!paths.is_empty()).then_some((RiskKind::Delete, is_sweeping, paths))
        };
        match command.program() {
            "rm" | "unlink" | "shred" | "rimraf" => {
                let is_recursive = command.has_short(&['r', 'R']) || command.has(&["--recursive"]);
                deletes(
                    is_recursive || command.program() == "rimraf",
                    command.operands(&[]),
                )
            }
            "find" if command.has(&["-delete", "rm"]) && !command.has(&["-empty"]) => {
                let folder = &command.args().first()?.text;
                let name = value(command, &["-name", "-iname", "-path"]).map_or("*", |it| &it.text);
                deletes(true, vec![&Word::plain(format!("{folder}/{name}"))])
            }
            "git" => {
                let (kind, is_sweeping) = git::harm(command, || self.turns_off_hooks())?;
                let folder = value(command, &["-C"]).cloned().unwrap_or(Word::plain("."));
                let folder = self.path(command, &folder);
                let folder = folder.or_else(|| (!self.uses_temp()).then(String::new))?;
                Some((kind, is_sweeping, vec![folder]))
            }
            "gh" if command.has(&["merge"]) && command.has(&["--admin"]) => {
                Some((RiskKind::SkipHooks, true, Vec::new()))
            }
            "curl" | "wget" if self.is_run(index, command) => {
                Some((RiskKind::RunDownload, true, Vec::new()))
            }
            program => {
                let feeder = index.checked_sub(1).and_then(|at| self.commands.get(at));
                let feeder = feeder.filter(|it| it.after == Link::Pipe);
                let is_file = matches!(program, "sqlite3" | "duckdb");
                data::is_destroyed_by(command, feeder).then_some(())?;
                let file = command.operands(&[]).first().copied().filter(|_| is_file);
                let targets = match file {
                    Some(file) if file.text == ":memory:" => return None,
                    Some(file) => vec![self.path(command, file)?],
                    None => Vec::new(),
                };
                Some((RiskKind::DropData, true, targets))
            }
        }
    }

    /// `None` where a variable hides it. After a `cd` to such a place, only a temporary folder is assumed.
    fn path(&self, command: &Command, word: &Word) -> Option<String> {
        let written = match word.text.strip_prefix('$') {
            Some(rest) if word.literal().is_none() => {
                let rest = rest.replacen(['{', '}'], "", 2);
                let end = rest.find(['/', '\\']).unwrap_or(rest.len());
                let value = match &rest[..end] {
                    "HOME" | "env:USERPROFILE" => "~".to_owned(),
                    "PWD" => ".".to_owned(),
                    name => self.assigned(name)?,
                };
                value + &rest[end..]
            }
            _ => word.text.clone(),
        };
        if written.is_empty() || written.starts_with(['$', '`', '%']) {
            return None;
        }
        // The home folder alone would read as a relative path.
        let written = if written.trim_end_matches('/') == "~" {
            "~/*".to_owned()
        } else {
            written
        };
        let unplaced = || (!self.uses_temp()).then(|| written.clone());
        command.locate(&written).or_else(unplaced)
    }

    fn assigned(&self, name: &str) -> Option<String> {
        let assignments = self.assignments.get_or_init(|| {
            let words = syntax::parse(self.text)
                .into_iter()
                .flat_map(|node| node.words);
            words
                .map(|word| word.text)
                .filter(|text| text.contains('='))
                .collect()
        });
        (assignments.iter())
            .find_map(|text| Some(text.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
    }

    fn uses_temp(&self) -> bool {
        *self.uses_temp.get_or_init(|| {
            let text = self.text.to_ascii_lowercase();
            text.contains("tmp") || text.contains("temp")
        })
    }

    fn turns_off_hooks(&self) -> bool {
        let is = |name, off: &str| self.assigned(name).is_some_and(|value| value == off);
        is("HUSKY", "0") || is("LEFTHOOK", "0") || self.assigned("SKIP").is_some()
    }

    /// Whether an interpreter takes what this download prints as its program.
    fn is_run(&self, index: usize, download: &Command) -> bool {
        let is_local =
            |word: &Word| word.text.contains("localhost") || word.text.contains("127.0.0.1");
        let Some(next) = self.commands.get(index + 1) else {
            return false;
        };
        let is_interpreter = matches!(
            next.program(),
            "sh" | "bash"
                | "zsh"
                | "dash"
                | "fish"
                | "pwsh"
                | "powershell"
                | "python"
                | "python3"
                | "node"
                | "ruby"
                | "perl"
                | "php"
                | "eval"
                | "source"
        );
        let script = next.operands(&[]).first().copied();
        let reads_it = if download.after == Link::Pipe {
            script.is_none() || next.has(&["-s", "-"])
        } else {
            // `bash <(curl …)`, and `sh -c "$(curl …)"`, whose script is all that is left of its shell.
            download.nested
                && script.is_none_or(|word| word.literal().is_none() && word.text.len() < 2)
        };
        let is_shell_script =
            download.nested && next.program() == "$" && self.text.contains("sh -c");
        ((is_interpreter && reads_it) || is_shell_script) && !download.args().iter().any(is_local)
    }
}

fn value<'a>(command: &'a Command, options: &[&str]) -> Option<&'a Word> {
    let mut args = command.args().iter();
    args.find(|arg| options.contains(&&*arg.text))?;
    args.next()
}

fn made(command: &Command) -> impl Iterator<Item = &Word> {
    let mut operands = command.operands(&["-b", "--branch", "--depth", "-m"]);
    let is_checkout =
        || command.has(&["clone", "init"]) || command.has(&["worktree"]) && command.has(&["add"]);
    match command.program() {
        "mkdir" | "touch" => {}
        "cp" | "ln" => operands = Vec::from_iter(operands.pop()),
        "git" if is_checkout() => drop(operands.drain(..operands.len().min(1))),
        "grep" | "rg" | "ps" | "ssh" | "set" | "find" => operands.clear(),
        _ => operands = Vec::from_iter(value(command, &["-o", "--output", "--out", "--outdir"])),
    }
    operands.into_iter()
}
