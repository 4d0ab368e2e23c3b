//! The text that Codex shows its model as a tool's output: a header of its own, then what the tool printed.

use memchr::memmem;
use serde::Deserialize;

use crate::formats::fields::{Raw, Str};
use crate::formats::tools;
use crate::model::{ToolResult, ToolStatus};

/// How outputs start when the harness speaks for a tool that it did not run to its end.
const HARNESS_SAYS: &[(&str, ToolStatus)] = &[
    ("Plan updated", ToolStatus::Ok),
    ("Success. ", ToolStatus::Ok),
    ("Script completed", ToolStatus::Ok),
    ("exec command rejected", ToolStatus::Denied),
    ("patch rejected", ToolStatus::Denied),
    ("rejected by user", ToolStatus::Denied),
    ("user rejected", ToolStatus::Denied),
    ("approval policy is", ToolStatus::Denied),
    ("aborted", ToolStatus::Interrupted),
    ("Script terminated", ToolStatus::Interrupted),
    ("Script failed", ToolStatus::Failed),
    ("failed in sandbox", ToolStatus::Failed),
    ("execution error", ToolStatus::Failed),
    ("exec_command failed", ToolStatus::Failed),
    ("write_stdin failed", ToolStatus::Failed),
    ("apply_patch verification failed", ToolStatus::Failed),
    ("failed to parse function arguments", ToolStatus::Failed),
    ("unable to locate image", ToolStatus::Failed),
    ("unsupported call", ToolStatus::Failed),
    ("unsupported custom tool call", ToolStatus::Failed),
    ("tool call error", ToolStatus::Failed),
    ("tool call failed", ToolStatus::Failed),
    ("collab spawn failed", ToolStatus::Failed),
];

/// What Codex puts where it leaves out part of an output.
const CUT_MARKS: &[&str] = &[
    " truncated…",
    "[... omitted ",
    " bytes omitted ...",
    "output truncated",
    "Warning: truncated output",
    "\u{fffd}",
];

/// The result that an output stands for.
pub fn result(id: &str, output: String) -> ToolResult {
    let mut result = ToolResult::new(id, "", ToolStatus::Unknown);
    if let Some(Report {
        mut output,
        metadata,
    }) = report(&output)
    {
        result.exit_code = metadata.exit_code.integer();
        result.duration_ms = metadata.duration_seconds.number().map(millis);
        result.output = output.take().unwrap_or_default();
        result.printed = uncut(&result.output);
    } else {
        if let Some(header) = Header::of(&output) {
            result.exit_code = header.exit_code;
            result.duration_ms = header.seconds.map(millis);
            if header.exit_code.is_some() && !header.cut {
                result.printed = uncut(header.rest);
            }
        }
        result.output = output;
    }
    if let Some(code) = result.exit_code {
        result.status = ToolStatus::from_error_flag(code != 0);
    } else if let Some(status) = stated_status(&result.output) {
        result.status = status;
        result.status_inferred = true;
    }
    result
}

/// A command's output, if it can be trusted to be all of it. Codex sometimes misses the output of a
/// quick command altogether, so an empty one cannot.
pub fn uncut(printed: &str) -> Option<String> {
    let has = |mark: &&str| memmem::find(printed.as_bytes(), mark.as_bytes()).is_some();
    (!printed.is_empty() && !CUT_MARKS.iter().any(has)).then(|| printed.to_owned())
}

/// The session in which a command goes on running after this output.
pub fn running_session(output: &str) -> Option<u64> {
    Header::of(output)?.session
}

/// The number under which a cell goes on running after this output.
pub fn running_cell(output: &str) -> Option<&str> {
    let rest = output.strip_prefix("Script running with cell ID ")?;
    rest.split_whitespace().next()
}

pub fn without_header(output: &str) -> &str {
    Header::of(output).map_or(output, |header| header.rest)
}

fn stated_status(output: &str) -> Option<ToolStatus> {
    if tools::is_refusal(output) {
        return Some(ToolStatus::Denied);
    }
    let (_, status) = HARNESS_SAYS
        .iter()
        .find(|(start, _)| output.starts_with(start))?;
    let thrown = output.rsplit("Script error:\n").next().unwrap_or(output);
    let is_refusal = output.contains("Rejected(") || tools::is_refusal(thrown);
    let refused = *status == ToolStatus::Failed && is_refusal;
    Some(if refused { ToolStatus::Denied } else { *status })
}

fn millis(seconds: f64) -> u64 {
    (seconds * 1000.0).round() as u64
}

/// The JSON that older versions wrap around an output.
#[derive(Deserialize)]
struct Report<'a> {
    #[serde(borrow)]
    output: Str<'a>,
    metadata: Metadata<'a>,
}

#[derive(Deserialize)]
struct Metadata<'a> {
    #[serde(borrow)]
    exit_code: Raw<'a>,
    #[serde(default)]
    duration_seconds: Raw<'a>,
}

fn report(output: &str) -> Option<Report<'_>> {
    let report: Report<'_> = output
        .starts_with('{')
        .then(|| serde_json::from_str(output).ok())??;
    report.metadata.exit_code.is_present().then_some(report)
}

/// The lines before `Output:`.
#[derive(Default)]
struct Header<'a> {
    exit_code: Option<i64>,
    seconds: Option<f64>,
    session: Option<u64>,
    cut: bool,
    rest: &'a str,
}

impl<'a> Header<'a> {
    const MAX_LINES: usize = 8;

    fn of(output: &'a str) -> Option<Self> {
        let starts = ["Chunk ID", "Exit code", "Wall time", "Process ", "Script "];
        if !starts.iter().any(|start| output.starts_with(start)) {
            return None;
        }
        let mut header = Self {
            rest: output,
            ..Self::default()
        };
        for _ in 0..Self::MAX_LINES {
            let (line, rest) = header.rest.split_once('\n').unwrap_or((header.rest, ""));
            header.rest = rest;
            if line == "Output:" {
                header.cut |= rest.starts_with("Total output lines: ");
                return Some(header);
            }
            let line = line.strip_suffix(" seconds").unwrap_or(line);
            match line.rsplit_once(' ').unwrap_or_default() {
                ("Exit code:" | "Process exited with code", code) => {
                    header.exit_code = code.parse().ok();
                }
                ("Wall time:" | "Wall time", seconds) => header.seconds = seconds.parse().ok(),
                ("Process running with session ID", id) => header.session = id.parse().ok(),
                ("Total output lines:", _) => header.cut = true,
                _ => {}
            }
        }
        // Without the line that ends the header, nothing is known to be the tool's own output.
        header.cut = true;
        Some(header)
    }
}
