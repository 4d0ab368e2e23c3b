//! A script as a flat list of the programs that it runs, with wrappers and nested shells taken off.

use super::syntax::{self, Link, Node, Redirects, Word};
use crate::model::path;

const MAX_NESTED_SHELLS: usize = 4;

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

fn program(words: &[Word]) -> &str {
    let name = words.first().and_then(|word| word.text.rsplit('/').next());
    name.unwrap_or_default()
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
            strip_wrappers(&mut node.words);
            if let Some(script) = inner_script(&node).filter(|_| self.shells < MAX_NESTED_SHELLS) {
                node.subshell = syntax::parse(script);
                self.shells += 1;
                self.group(node, &folder, before);
                self.shells -= 1;
            } else if node.subshell.is_empty() {
                let command = Command {
                    words: node.words,
                    redirects: node.redirects,
                    folder: folder.clone(),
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

/// Takes off assignments and programs that only run another one.
fn strip_wrappers(words: &mut Vec<Word>) {
    let mut start = 0;
    while let Some(rest @ [first, ..]) = words.get(start..) {
        let second = rest.get(1).map_or("", |word| &word.text);
        let (own_words, valued, own_operands): (usize, &[&str], usize) = match program(rest) {
            _ if is_assignment(&first.text) => {
                start += 1;
                continue;
            }
            "command" if second.starts_with('-') => break,
            "command" | "exec" | "time" | "nohup" | "bunx" | "stdbuf" | "xvfb-run" => (1, &[], 0),
            "env" | "sudo" | "nice" | "cross-env" => (1, &["-u", "-n"], 0),
            "timeout" | "gtimeout" => (1, &["-k", "-s"], 1),
            "npx" | "uvx" => (1, &["-p", "--package", "--from", "--with"], 0),
            "uv" | "poetry" | "pipenv" | "pdm" | "hatch" | "rye" | "conda" | "pixi"
            | "coverage"
                if second == "run" =>
            {
                let valued = &[
                    "--with",
                    "--python",
                    "--extra",
                    "--group",
                    "--project",
                    "-n",
                ];
                (2, valued, 0)
            }
            "bundle" | "pnpm" | "npm" | "yarn" if matches!(second, "exec" | "dlx") => (2, &[], 0),
            name if second == "-m" && (name.starts_with("python") || name == "py") => (2, &[], 0),
            "xargs" => {
                let valued = ["-I", "-n", "-P", "-d", "-L"];
                let inner = start + skip_options(rest, 1, &valued);
                // Its operands come from the pipe.
                words.push(Word::unknown());
                start = inner;
                continue;
            }
            _ => break,
        };
        let inner = skip_options(rest, own_words, valued) + own_operands;
        if inner >= rest.len() {
            break;
        }
        start += inner;
    }
    words.drain(..start.min(words.len()));
}

fn skip_options(words: &[Word], mut at: usize, valued: &[&str]) -> usize {
    while let Some(option) = words.get(at).filter(|word| word.text.starts_with('-')) {
        at += 1 + usize::from(valued.contains(&&*option.text));
    }
    at
}

fn is_assignment(word: &str) -> bool {
    let after_name = word.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    after_name.len() < word.len() && after_name.starts_with('=')
}

/// The script of `bash -c SCRIPT` or `bash <<EOF`.
fn inner_script(node: &Node) -> Option<&str> {
    if !matches!(program(&node.words), "bash" | "sh" | "zsh" | "dash" | "ksh") {
        return None;
    }
    let script_at = skip_options(&node.words, 1, &["-o"]);
    let takes_script = |option: &Word| !option.text.starts_with("--") && option.text.contains('c');
    match node.words.get(script_at) {
        Some(script) if node.words.get(1..script_at)?.iter().any(takes_script) => {
            Some(&script.text)
        }
        Some(_) => None,
        None => node.redirects.document.as_ref().map(|body| &*body.text),
    }
}
