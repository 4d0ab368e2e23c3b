//! A script as a flat list of the programs that it runs, with wrappers and nested shells taken off.

use super::syntax::{self, Link, Node, Redirects, Word};
use super::{windows, wrappers};
use crate::model::path;

const MAX_NESTED_SHELLS: usize = 4;

/// What stands between a command and the trace. Later variants tell less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relay {
    #[default]
    Direct,
    /// Its text is re-encoded or abridged on the way, as PowerShell's is.
    Altered,
    /// It runs elsewhere, as in a container, so its paths are not the run's.
    Remote,
}

#[derive(Debug, Default)]
pub struct Command {
    /// The program, then its arguments.
    pub words: Vec<Word>,
    pub redirects: Redirects,
    /// Relative to where the script started; `None` after a `cd` to an unknown place.
    pub folder: Option<String>,
    pub before: Link,
    pub after: Link,
    /// In a branch, a loop or a substitution: the links do not say whether it ran or where its output went.
    pub nested: bool,
    pub relay: Relay,
}

impl Command {
    /// The program's name without its folder.
    pub fn program(&self) -> &str {
        program(&self.words)
    }

    pub fn args(&self) -> &[Word] {
        self.words.get(1..).unwrap_or_default()
    }

    pub fn has(&self, arguments: &[&str]) -> bool {
        self.args()
            .iter()
            .any(|arg| arguments.contains(&&*arg.text))
    }

    /// Whether a cluster of short options, such as `-rf`, holds one of these letters.
    pub fn has_short(&self, letters: &[char]) -> bool {
        let clusters = self.args().iter().filter_map(|w| w.text.strip_prefix('-'));
        clusters
            .filter_map(|cluster| cluster.split(|c: char| !c.is_ascii_alphanumeric()).next())
            .any(|cluster| cluster.contains(letters))
    }

    /// The arguments that are neither options nor the values of the options in `valued`.
    pub fn operands(&self, valued: &[&str]) -> Vec<&Word> {
        let mut operands = Vec::new();
        let mut args = self.args().iter();
        while let Some(arg) = args.next() {
            if arg.text == "--" {
                operands.extend(args.by_ref());
            } else if valued.contains(&&*arg.text) {
                args.next();
            } else if !arg.text.starts_with('-') {
                operands.push(arg);
            }
        }
        operands
    }

    /// A path among its words as seen from where the script started.
    pub fn locate(&self, path: &str) -> Option<String> {
        locate(self.folder.as_deref(), path)
    }
}

fn locate(folder: Option<&str>, target: &str) -> Option<String> {
    let folder = folder.or(path::is_absolute(target).then_some(""))?;
    Some(path::resolve(
        Some(folder).filter(|f| !f.is_empty()),
        target,
    ))
}

pub fn program(words: &[Word]) -> &str {
    words.first().map_or("", |word| program_name(&word.text))
}

/// Without its folder, and without the ending that Windows adds.
pub fn program_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let mut endings = [".exe", ".cmd", ".bat", ".EXE", ".CMD"].into_iter();
    endings
        .find_map(|ending| name.strip_suffix(ending))
        .unwrap_or(name)
}

pub fn commands(script: &str) -> Vec<Command> {
    let mut flat = Flattener::default();
    flat.list(syntax::parse(script), Some(String::new()));
    flat.commands
}

#[derive(Default)]
struct Flattener {
    commands: Vec<Command>,
    shells: usize,
    /// Of the wrappers around the script in hand.
    relay: Relay,
}

impl Flattener {
    fn list(&mut self, nodes: Vec<Node>, mut folder: Option<String>) {
        let mut before = Link::Then;
        let mut blocks = 0_usize;
        for mut node in nodes {
            let start = self.commands.len();
            self.list(std::mem::take(&mut node.substitutions), folder.clone());
            self.mark_nested(start);

            let start = self.commands.len();
            let after = node.link;
            let closes_block = strip_keywords(&mut node.words, &mut blocks);
            let wrapping = wrappers::strip(&mut node.words);
            let is_windows = windows::translate(&mut node.words) || node.is_powershell;
            let relay = self.relay.max(wrapping.relay).max(if is_windows {
                Relay::Altered
            } else {
                Relay::Direct
            });
            let own_folder = match wrapping.folder {
                Some(word) => word.literal().and_then(|it| locate(folder.as_deref(), it)),
                None => folder.clone(),
            };
            let inner = (self.shells < MAX_NESTED_SHELLS).then(|| wrappers::inner_script(&node));
            if let Some((script, inner_relay)) = inner.flatten() {
                node.subshell = script;
                let outer = std::mem::replace(&mut self.relay, relay.max(inner_relay));
                self.shells += 1;
                self.group(node, &own_folder, before);
                self.shells -= 1;
                self.relay = outer;
            } else if node.subshell.is_empty() {
                let command = Command {
                    words: node.words,
                    redirects: node.redirects,
                    folder: own_folder,
                    relay,
                    before,
                    after,
                    nested: closes_block,
                };
                if matches!(command.program(), "cd" | "pushd" | "popd") {
                    folder = destination(&command).filter(|_| blocks == 0 && before != Link::Or);
                }
                self.commands.push(command);
            } else {
                self.group(node, &folder, before);
            }
            if blocks > 0 {
                self.mark_nested(start);
            }
            before = after;
        }
    }

    fn group(&mut self, node: Node, folder: &Option<String>, before: Link) {
        let start = self.commands.len();
        let inner_links = node.subshell.iter().rev().skip(1).map(|inner| inner.link);
        let is_chain = { inner_links }.all(|link| matches!(link, Link::And | Link::Pipe));
        let stands_alone = before == Link::Then && node.link == Link::Then;
        self.list(node.subshell, folder.clone());
        if let Some(first) = self.commands.get_mut(start) {
            first.before = before;
        }
        if let Some(last) = self.commands.iter_mut().skip(start).last()
            && last.after == Link::Then
        {
            last.after = node.link;
        }
        if node.redirects.output.is_some() || node.redirects.errors.is_some() {
            self.commands.push(Command {
                redirects: node.redirects,
                folder: folder.clone(),
                after: node.link,
                ..Command::default()
            });
            self.mark_nested(start);
        } else if !stands_alone && (!is_chain || before == Link::Or) {
            self.mark_nested(start);
        }
    }

    fn mark_nested(&mut self, start: usize) {
        for command in self.commands.iter_mut().skip(start) {
            command.nested = true;
        }
    }
}

fn destination(cd: &Command) -> Option<String> {
    cd.locate(cd.operands(&[]).first()?.literal()?)
}

/// Takes reserved words off the front and counts the open blocks. True if one was closed.
fn strip_keywords(words: &mut Vec<Word>, blocks: &mut usize) -> bool {
    let mut closed = false;
    let mut keywords = 0;
    for word in words.iter() {
        match word.text.as_str() {
            "for" | "select" | "case" => {
                *blocks += 1;
                keywords = words.len();
                break;
            }
            "if" | "while" | "until" | "{" => *blocks += 1,
            "fi" | "done" | "esac" | "}" => {
                *blocks = blocks.saturating_sub(1);
                closed = true;
            }
            "then" | "else" | "elif" | "do" => {}
            _ => break,
        }
        keywords += 1;
    }
    words.drain(..keywords);
    closed
}
