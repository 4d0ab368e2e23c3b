//! The file behind the text that a read tool showed the model.

use serde::{Deserialize, Serialize};

use crate::formats::fields::Fields;
use crate::model::{Action, FileChange, FileOp, ToolCall};

/// Claude Code's `Read` stops after this many lines, and cuts a line at this many UTF-16 units.
const READ_LIMIT: usize = 2000;

/// Versions that put a tab after the line number also stop at a count of tokens, and the output does not say so.
/// One shorter than this is far below that count.
const SURELY_UNCAPPED_BYTES: usize = 32 * 1024;

/// A call of a read tool whose output we can take apart. It is small enough to keep until the result comes.
#[derive(Debug, Serialize, Deserialize)]
pub struct FileRead {
    path: String,
    layout: Layout,
}

#[derive(Debug, Serialize, Deserialize)]
enum Layout {
    /// Claude Code's.
    Numbered { limit: Option<usize> },
    /// Pi's.
    Plain { first_line: usize },
}

impl FileRead {
    pub fn of(call: &ToolCall) -> Option<Self> {
        let Action::Read { path } = &call.action else {
            return None;
        };
        let arguments = Fields::of(call.input.as_str());
        let number = |key| usize::try_from(arguments.get(key).count()?).ok();
        let layout = match call.name.as_str() {
            "Read" => Layout::Numbered {
                limit: number("limit"),
            },
            "read" if arguments.has("path") => Layout::Plain {
                first_line: number("offset").unwrap_or(1).max(1),
            },
            _ => return None,
        };
        Some(Self {
            path: path.clone(),
            layout,
        })
    }

    /// What the output of a call that succeeded shows of the file.
    pub fn shown(self, output: &str) -> Option<FileChange> {
        let op = match self.layout {
            Layout::Numbered { limit } => numbered_lines(output, limit)?,
            Layout::Plain { .. } if output.starts_with("Read image file [") => return None,
            Layout::Plain { first_line } => plain_lines(output, first_line),
        };
        Some(FileChange::new(self.path, op))
    }
}

/// Lines as Claude Code reads them. `text` is lines joined by line ends, where a file that ends in one has an empty last line.
pub fn lines_read(mut text: String, first_line: usize, to_end: bool) -> FileOp {
    let cut = |line: &str| line.len() >= READ_LIMIT && line.encode_utf16().count() == READ_LIMIT;
    // So long a line fills at least one block of half its length.
    let may_be_cut = text
        .as_bytes()
        .chunks_exact(READ_LIMIT / 2)
        .any(|block| !block.contains(&b'\n'));
    if may_be_cut && text.split('\n').any(cut) {
        text.clear();
    } else if to_end && first_line == 1 {
        return FileOp::Read { content: text };
    } else if !to_end && !text.is_empty() {
        text.push('\n');
    }
    FileOp::ReadLines { first_line, text }
}

fn numbered_lines(output: &str, limit: Option<usize>) -> Option<FileOp> {
    fn split(line: &str) -> Option<(usize, &str)> {
        let (number, text) = line.split_once(['\t', '→']).unwrap_or((line, ""));
        Some((number.trim_start().parse().ok()?, text))
    }
    let mut lines = output.split('\n').peekable();
    let (first, _) = split(lines.peek()?)?;
    let mut found: Vec<&str> = Vec::new();
    while let Some((number, text)) = lines.peek().and_then(|line| split(line))
        && number.checked_sub(first) == Some(found.len())
    {
        found.push(text);
        lines.next();
    }
    // Any note but the standing one about malware may say that the file goes on.
    let note = lines.find(|line| !matches!(line.trim(), "" | "<system-reminder>"));
    let plain = note.is_none_or(|note| note.starts_with("Whenever you read a file"));
    let has_arrows = output
        .trim_start()
        .trim_start_matches(|c: char| c.is_ascii_digit())
        .starts_with('→');
    let uncapped = has_arrows || output.len() < SURELY_UNCAPPED_BYTES;
    let to_end = plain && uncapped && found.len() < limit.unwrap_or(READ_LIMIT);
    Some(lines_read(found.join("\n"), first.max(1), to_end))
}

/// Pi gives the file's text as it is, and a last line in brackets if it left some out.
fn plain_lines(output: &str, first_line: usize) -> FileOp {
    let (shown, last) = output.rsplit_once('\n').unwrap_or(("", output));
    let hints = ["Use offset=", "Use bash: ", "were truncated"];
    let cut =
        last.starts_with('[') && last.ends_with(']') && hints.iter().any(|h| last.contains(h));
    let text = match (cut, last.contains("were truncated")) {
        (false, _) if first_line == 1 => {
            let content = output.to_owned();
            return FileOp::Read { content };
        }
        (false, _) => output,
        (true, false) => shown,
        // Early versions also cut long lines.
        (true, true) => "",
    };
    let text = text.to_owned();
    FileOp::ReadLines { first_line, text }
}
