//! Programs that only run another program or a script.

use super::has_word;
use super::script::{Relay, program};
use super::syntax::{self, Node, Word};
use crate::text::shell_quote;

/// Where the inner command starts, once the wrapper's own words and options are passed.
#[derive(Clone, Copy)]
enum Start {
    /// After so many operands, such as a container's name.
    After(usize),
    Past(&'static [&'static str]),
}

struct Wrapper {
    /// Each is a program and its verbs.
    spellings: &'static [&'static str],
    /// Its options that take a value, besides [`FOLDER`].
    valued: &'static str,
    start: Start,
    relay: Relay,
}

const fn wrapper(spellings: &'static [&'static str], valued: &'static str) -> Wrapper {
    Wrapper {
        spellings,
        valued,
        start: Start::After(0),
        relay: Relay::Direct,
    }
}

impl Wrapper {
    const fn starting(self, start: Start) -> Self {
        Self { start, ..self }
    }

    const fn relayed(self, relay: Relay) -> Self {
        Self { relay, ..self }
    }
}

const FOLDER: &[&str] = &["-C", "--cd", "--chdir", "--cwd", "--dir", "--directory"];
/// These name a package, whose folder we do not know.
const PACKAGE: &[&str] = &["--filter", "-F", "--workspace"];

#[rustfmt::skip]
const WRAPPERS: &[Wrapper] = &[
    wrapper(&["command", "exec", "time", "nohup", "stdbuf", "setsid", "caffeinate", "unbuffer", "chronic", "winpty", "call"], ""),
    wrapper(&["env", "sudo", "doas", "nice", "ionice", "cross-env", "xvfb-run", "xcrun", "corepack"], "-u -n -c -s --sdk"),
    wrapper(&["timeout", "gtimeout", "flock", "taskset", "direnv exec", "rustup run"], "-k -s -w").starting(Start::After(1)),
    wrapper(&["npx", "pnpx", "bunx", "bun x", "uvx", "uv tool run", "pipx run"], "-p --package --from --with --python --spec"),
    wrapper(
        &["npm exec", "npm x", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx", "bundle exec", "composer exec", "rbenv exec", "pyenv exec", "asdf exec"],
        "--package --prefix --filter -F --workspace",
    ),
    wrapper(
        &["uv run", "poetry run", "pipenv run", "pdm run", "hatch run", "rye run", "pixi run", "conda run", "mamba run", "micromamba run"],
        "--with --with-requirements --python -p --extra --group --project --package --env-file -n --name -e",
    ),
    wrapper(&["coverage run", "nyc", "c8", "volta run", "fnm exec"], "--source --rcfile --reporter -r --node --using"),
    wrapper(&["mise exec", "mise x", "dotenv", "dotenvx run", "op run", "doppler run", "devbox run", "infisical run"], "").starting(Start::Past(&["--"])),
    wrapper(&["nix develop", "nix shell"], "").starting(Start::Past(&["-c", "--command"])),
    wrapper(&["wsl"], "-d --distribution -u --user"),
    wrapper(&["rtk test", "rtk err", "rtk proxy", "rtk summary", "rtk"], "").relayed(Relay::Altered),
    wrapper(
        &["docker exec", "docker run", "docker compose exec", "docker compose run", "docker-compose exec", "docker-compose run", "podman exec", "podman run"],
        "-e --env --env-file -u --user -w --workdir -v --volume --mount -f --file -p --name --network --platform --profile --entrypoint -m --memory --cpus",
    ).starting(Start::After(1)).relayed(Relay::Remote),
    wrapper(&["kubectl exec"], "-n --namespace --context").starting(Start::Past(&["--"])).relayed(Relay::Remote),
];

/// What the wrappers that were taken off a command change about it.
#[derive(Default)]
pub struct Wrapping {
    pub relay: Relay,
    pub folder: Option<Word>,
}

/// Takes off assignments and programs that only run another one.
pub fn strip(words: &mut Vec<Word>) -> Wrapping {
    let mut wrapping = Wrapping::default();
    let mut start = 0;
    let mut takes_from_pipe = false;
    while let Some(rest @ [first, others @ ..]) = words.get(start..) {
        let inner = match program(rest) {
            _ if is_assignment(&first.text) => 1,
            "command" if others.first().is_some_and(|it| it.text.starts_with('-')) => break,
            "xargs" => {
                takes_from_pipe = true;
                skip_options(rest, 1, "-I -n -P -d -L")
            }
            name if name.starts_with("python") || name == "py" => {
                let options = rest.iter().take(skip_options(rest, 1, "-W -X"));
                match options.take(rest.len() - 1).position(|it| it.text == "-m") {
                    Some(at) => at + 1,
                    None => break,
                }
            }
            name => {
                let unwrap = |wrapper: &Wrapper| Some((wrapper.inner(name, rest)?, wrapper.relay));
                let Some((inner, relay)) = WRAPPERS.iter().find_map(unwrap) else {
                    break;
                };
                wrapping.note(relay, rest.get(..inner).unwrap_or_default());
                inner
            }
        };
        start += inner;
    }
    words.drain(..start.min(words.len()));
    words.extend(takes_from_pipe.then(Word::unknown));
    wrapping
}

impl Wrapping {
    fn note(&mut self, relay: Relay, own_words: &[Word]) {
        self.relay = self.relay.max(relay);
        for [option, value] in own_words.array_windows() {
            let names_package = PACKAGE.contains(&&*option.text);
            if names_package || FOLDER.contains(&&*option.text) {
                self.folder = Some(value.clone());
            }
            if names_package {
                self.relay = Relay::Remote;
            }
        }
    }
}

impl Wrapper {
    /// Where the command that it runs starts, if these words are its own and there is one.
    fn inner(&self, name: &str, words: &[Word]) -> Option<usize> {
        let after_verbs = |spelling: &&str| {
            let mut verbs = spelling.strip_prefix(name)?.split(' ');
            verbs.next().filter(|rest| rest.is_empty())?;
            verbs.try_fold(1, |at, verb| {
                let at = skip_options(words, at, self.valued);
                (words.get(at)?.text == verb).then_some(at + 1)
            })
        };
        let at = self.spellings.iter().find_map(after_verbs)?;
        let inner = match self.start {
            Start::After(operands) => skip_options(words, at, self.valued) + operands,
            Start::Past(marks) => 1 + words.iter().position(|it| marks.contains(&&*it.text))?,
        };
        (inner < words.len()).then_some(inner)
    }
}

fn skip_options(words: &[Word], mut at: usize, valued: &str) -> usize {
    while let Some(option) = words.get(at).filter(|word| word.text.starts_with('-')) {
        let option = option.text.as_str();
        let has_value = FOLDER.contains(&option) || has_word(valued, option);
        at += 1 + usize::from(has_value);
    }
    at
}

fn is_assignment(word: &str) -> bool {
    let after_name = word.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    after_name.len() < word.len() && after_name.starts_with('=')
}

/// The script of `bash -c SCRIPT`, `bash <<EOF`, `ssh HOST SCRIPT`, `pwsh -Command SCRIPT` or `cmd /c SCRIPT`.
pub fn inner_script(node: &Node) -> Option<(Vec<Node>, Relay)> {
    let words = &node.words;
    let past = |flags: &[&str]| {
        let is_flag = |word: &Word| flags.iter().any(|it| it.eq_ignore_ascii_case(&word.text));
        line_of(words.get(words.iter().position(is_flag)? + 1..)?)
    };
    let document = || Some(node.redirects.document.as_ref()?.text.clone());
    let (script, relay) = match program(words) {
        "bash" | "sh" | "zsh" | "dash" | "ksh" | "fish" => {
            let at = skip_options(words, 1, "-o");
            let takes_script = |it: &Word| !it.text.starts_with("--") && it.text.contains('c');
            let script = match words.get(at) {
                Some(script) if words.get(1..at)?.iter().any(takes_script) => script.text.clone(),
                Some(_) => return None,
                None => document()?,
            };
            (script, Relay::Direct)
        }
        "nix-shell" => (past(&["--run", "--command"])?, Relay::Direct),
        "ssh" => {
            let host = skip_options(words, 1, "-i -p -o -l -F -J -L -R");
            let script = words.get(host + 1..).and_then(line_of).or_else(document)?;
            (script, Relay::Remote)
        }
        "cmd" => (past(&["/c", "//c", "/k"])?, Relay::Altered),
        "pwsh" | "powershell" => {
            let script = past(&["-Command", "-c"])?;
            return Some((syntax::parse_powershell(&script), Relay::Altered));
        }
        _ => return None,
    };
    Some((syntax::parse(&script), relay))
}

/// A script given as one word, or as the words of its one command.
fn line_of(words: &[Word]) -> Option<String> {
    match words {
        [] => None,
        [script] => Some(script.text.clone()),
        _ => Some(Vec::from_iter(words.iter().map(|word| shell_quote(&word.text))).join(" ")),
    }
}
