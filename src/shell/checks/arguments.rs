//! How much of a project a runner's arguments take.

use super::{Reach, Suite};
use crate::shell::has_word;
use crate::shell::syntax::Word;

/// Options that pick tests by name.
const FILTERS: &str = "-k -m -run --run -t -g --grep --filter --tests --test-name-pattern --testNamePattern -e --example \
    -R -E --name -Dtest -only-testing --gtest_filter";
/// Options that pick files or packages.
const PARTS: &str = "-p --package --test --bin --project -pl --projects --workspace -w -F --testPathPattern --testPathPatterns --spec --scope";
const PART_SWITCHES: &str = "--lib --doc --bins --lf --last-failed --changed --onlyChanged";
const FOLDERS: &str = "-C --cwd --dir --prefix --manifest-path --test-dir";
const VALUED: &str = "-f -x -o -c -n -j -D -A -W --config --configuration --features --target --profile -tags -timeout -count \
    --tb --reporter --timeout --cov --cov-report --logger --verbosity --ignore --exclude --env --import --require --loader \
    -scheme -destination -project -workspace -configuration -sdk --color --format --output-format --message-format --build";
/// Operands that stand for the whole project.
const WHOLE: &[&str] = &["", ".", "...", "//...", "src", "test", "tests", "spec"];

/// A runner's arguments, by what they pick.
#[derive(Default)]
pub struct Arguments<'a> {
    pub all: &'a [&'a str],
    /// Each with its place in `all`.
    pub operands: Vec<(usize, &'a str)>,
    parts: Vec<&'a str>,
    filters: Vec<&'a str>,
    folder: &'a str,
}

impl<'a> Arguments<'a> {
    pub fn of(program: &str, all: &'a [&'a str]) -> Self {
        let mut args = Self {
            all,
            ..Self::default()
        };
        let mut words = all.iter().copied().enumerate().peekable();
        while let Some((at, word)) = words.next() {
            let (option, joined) = word
                .split_once('=')
                .map_or((word, None), |(a, b)| (a, Some(b)));
            let is_switch = matches!(
                (program, option),
                ("cargo", "--workspace")
                    | ("pnpm" | "gofmt", "-w")
                    | ("pytest", "-x")
                    | ("nx", "-t" | "--target")
                    | ("node" | "tsx", "--test")
                    | ("go" | "node" | "ruby" | "prettier", "-c")
                    | ("bash" | "sh" | "zsh", "-n")
                    | ("vitest" | "npm" | "pnpm" | "yarn", "--run")
            );
            let mut value =
                || joined.or_else(|| Some(words.next_if(|(_, next)| !next.starts_with('-'))?.1));
            match option {
                // A number is some option's value, and `+nightly` is a toolchain.
                _ if is_switch || word.starts_with(|c: char| c.is_ascii_digit() || c == '+') => {}
                _ if !word.starts_with('-') => args.operands.push((at, word)),
                // A package manager's filter picks packages.
                "--filter" if args.operands.is_empty() => args.parts.extend(value()),
                "-p" if matches!(program, "pytest" | "tsc" | "go") => drop(value()),
                _ if has_word(FILTERS, option) => args.filters.extend(value()),
                _ if has_word(PARTS, option) => args.parts.extend(value()),
                _ if has_word(PART_SWITCHES, option) => args.parts.push(option),
                _ if has_word(FOLDERS, option) => args.folder = value().unwrap_or_default(),
                _ if has_word(VALUED, option) => drop(value()),
                _ => {}
            }
        }
        args
    }

    pub fn reach(&self, suite: Suite, operands: impl Iterator<Item = &'a str>) -> Reach {
        let certain = |path: &str| {
            let path = path.replace('\\', "/");
            let before_pattern = path
                .split_once('*')
                .map(|(start, _)| start.rsplit_once('/').unwrap_or_default().0);
            let path = before_pattern.unwrap_or(&path).trim_start_matches("./");
            path.trim_end_matches("/...")
                .trim_end_matches('/')
                .to_owned()
        };
        let mut paths = Vec::from_iter(operands.chain(self.parts.iter().copied()).map(certain));
        if paths
            .iter()
            .any(|path| WHOLE.contains(&&**path) || path.ends_with(".sln"))
        {
            paths.clear();
        }
        Reach {
            folder: self.folder.trim_end_matches("Cargo.toml").to_owned(),
            suite,
            paths,
            filters: self.filters.iter().map(|it| (*it).to_owned()).collect(),
        }
    }
}

/// How much a suite takes when it is given these arguments.
pub fn reach_of(suite: Suite, args: &[Word]) -> Reach {
    let words = Vec::from_iter(args.iter().map(|word| word.text.as_str()));
    let args = Arguments::of("", &words);
    args.reach(suite, args.operands.iter().map(|(_, word)| *word))
}
