//! What a command's output shows of a file.

use super::script::{Command, Relay};
use super::syntax::Word;
use crate::model::FileOp;

/// The lines that a program lets through, counted from 1.
#[derive(Clone, Copy)]
struct Window {
    first: usize,
    count: Option<usize>,
    /// Each line has its number and a tab before it.
    numbered: bool,
}

impl Window {
    const ALL: Self = Self {
        first: 1,
        count: None,
        numbered: false,
    };

    /// What is left after this window's lines pass through `next`.
    fn then(self, next: Self) -> Option<Self> {
        let skipped = next.first.checked_sub(1)?;
        let left = self.count.map(|count| count.saturating_sub(skipped));
        (!next.numbered).then_some(Self {
            first: self.first.checked_add(skipped)?,
            count: left.into_iter().chain(next.count).min(),
            numbered: self.numbered,
        })
    }
}

/// The files that a pager of text such as `cat` or `head` was asked to print.
pub fn files_shown(command: &Command) -> Vec<&Word> {
    let mut files = match command.program() {
        "cat" => command.operands(&[]),
        "nl" => command.operands(&["-b", "-w", "-s", "-v"]),
        "head" | "tail" => command.operands(&["-n", "-c"]),
        "sed" if !command.has(&["-e", "-f"]) => command.operands(&[]).into_iter().skip(1).collect(),
        _ => return Vec::new(),
    };
    files.extend(&command.redirects.input);
    files
}

/// What the output of a pipeline says of the one file that its first command prints.
pub fn shown(pipeline: &[Command], printed: &str) -> Option<FileOp> {
    let (source, filters) = pipeline.split_first()?;
    let mut window = window_of(source)?;
    for filter in filters {
        files_shown(filter).is_empty().then_some(())?;
        window = window.then(window_of(filter)?)?;
    }
    // Bytes that were not UTF-8 have been replaced.
    if files_shown(source).len() != 1 || printed.contains(char::REPLACEMENT_CHARACTER) {
        return None;
    }
    let lines = || printed.split_inclusive('\n');
    let count = memchr::memchr_iter(b'\n', printed.as_bytes()).count();
    if window.count.is_some_and(|asked| count > asked) {
        return None;
    }
    let first_line = window.first;
    let text = if window.numbered {
        let unnumbered = lines().zip(first_line..usize::MAX).map(|(line, expected)| {
            let (number, text) = line.split_once('\t')?;
            (number.trim().parse() == Ok(expected)).then_some(text)
        });
        unnumbered.collect::<Option<String>>()?
    } else {
        printed.to_owned()
    };
    // Numbering may add a last line end that the file lacks.
    let is_whole =
        first_line == 1 && !window.numbered && window.count.is_none_or(|asked| count < asked);
    Some(if is_whole {
        FileOp::Read { content: text }
    } else {
        FileOp::ReadLines { first_line, text }
    })
}

fn window_of(command: &Command) -> Option<Window> {
    if command.redirects.output.is_some() || command.relay != Relay::Direct {
        return None;
    }
    let files = files_shown(command);
    let options: Vec<&str> = (command.args().iter())
        .filter(|arg| arg.text != "--" && !files.iter().any(|file| std::ptr::eq(*file, *arg)))
        .map(Word::literal)
        .collect::<Option<_>>()?;
    let lines = |first, count| Window {
        first,
        count,
        ..Window::ALL
    };
    let count = |text: &str| text.parse::<usize>().ok();
    Some(match (command.program(), options.as_slice()) {
        ("cat", []) => Window::ALL,
        ("cat", ["-n"]) | ("nl", ["-ba"] | ["-b", "a"]) => Window {
            numbered: true,
            ..Window::ALL
        },
        ("head", []) => lines(1, Some(10)),
        ("head", ["-n", n]) => lines(1, Some(count(n)?)),
        ("head", [n]) => lines(
            1,
            Some(count(n.strip_prefix("-n").or(n.strip_prefix('-'))?)?),
        ),
        ("tail", ["-n", n]) => lines(count(n.strip_prefix('+')?)?.max(1), None),
        ("sed", ["-n", script]) => {
            let range = script.strip_suffix('p')?;
            let (first, last) = range.split_once(',').unwrap_or((range, range));
            let first = count(first).filter(|first| *first > 0)?;
            match last {
                "$" => lines(first, None),
                _ => lines(first, Some(count(last)?.checked_sub(first)? + 1)),
            }
        }
        _ => return None,
    })
}
