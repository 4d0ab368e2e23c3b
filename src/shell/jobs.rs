//! Commands that go on after their call is answered, and what the agent later hears of them.

use serde::{Deserialize, Serialize};

use super::checks::{self, End, Progress};
use crate::model::{Action, Evidence, ToolCall, ToolStatus};
use crate::text::noise;

/// What a harness says just before the id of a command that it leaves running.
const LEFT_RUNNING: [&str; 5] = [
    "Command running in background with ID: ",
    "Command was manually backgrounded by user with ID: ",
    "moved to the background (ID: ",
    "moved to the background with ID: ",
    "Process running with session ID ",
];
/// The arguments by which a tool asks after one.
const ID_ARGUMENTS: [&str; 4] = ["task_id", "bash_id", "shell_id", "session_id"];
/// A job's output is part of each checkpoint, so only this much is kept.
const MAX_OUTPUT: usize = 16 << 10;
const HEADER_LINES: usize = 5;

#[derive(Serialize, Deserialize)]
pub struct Job {
    id: String,
    output: String,
    has_whole_output: bool,
    end: Option<End>,
}

/// How a call's result bears on a job's output.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Poll {
    /// It gives what is new.
    Adds,
    /// It gives the output anew.
    Replaces,
}

/// Whether the output says that its command, or the cell of code around that, is still running.
pub fn goes_on(output: &str) -> bool {
    output.starts_with("Script running") || started(output).is_some()
}

/// The id under which a command goes on, if this output says that it does.
fn started(output: &str) -> Option<&str> {
    let start = output.get(..output.floor_char_boundary(400))?;
    let mut header = start
        .lines()
        .take(HEADER_LINES)
        .take_while(|line| *line != "Output:");
    let rest = header.find_map(|line| {
        let line =
            Some(line).filter(|it| it.starts_with("Command ") || it.starts_with("Process "))?;
        LEFT_RUNNING
            .iter()
            .find_map(|lead| Some(line.split_once(lead)?.1))
    })?;
    rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .next()
        .filter(|id| !id.is_empty())
}

impl Job {
    pub fn of(output: &str) -> Option<Self> {
        let mut job = Self {
            id: started(output)?.to_owned(),
            output: String::new(),
            has_whole_output: false,
            end: None,
        };
        job.add(&noise::unwrap(output));
        Some(job)
    }

    /// Whether the call asks after it, or reads the file that its output goes to.
    pub fn is_polled_by(&self, call: &ToolCall) -> Option<Poll> {
        call.input.as_str().contains(&self.id).then_some(())?;
        match &call.action {
            Action::Read { path: text } | Action::Shell { command: text, .. } => text
                .contains(&format!("{}.output", self.id))
                .then_some(Poll::Replaces),
            _ => {
                let input = call.input.to_value();
                let id = ID_ARGUMENTS.iter().find_map(|name| input.get(name))?;
                let poll = if call.name == "TaskOutput" {
                    Poll::Replaces
                } else {
                    Poll::Adds
                };
                (id.to_string().trim_matches('"') == self.id).then_some(poll)
            }
        }
    }

    /// Takes in the result of a poll.
    pub fn hear(&mut self, poll: Poll, answer: &str) {
        if poll == Poll::Replaces {
            self.output.clear();
        }
        if answer.starts_with('<') && tag(answer, "status").is_some() {
            self.end = tagged_end(answer).or(self.end);
            for printed in ["output", "stdout", "stderr"]
                .into_iter()
                .filter_map(|name| tag(answer, name))
            {
                self.add(printed);
            }
        } else {
            let mut header = answer.lines().take(HEADER_LINES);
            let code = header
                .find_map(|line| line.strip_prefix("Process exited with code ")?.parse().ok());
            self.end = code.map(exited).or(self.end);
            self.add(&without_line_numbers(&noise::unwrap(answer)));
        }
        self.has_whole_output = self.end.is_some();
    }

    /// Takes in a message of the harness. True if that says how the job ended.
    pub fn is_told(&mut self, message: &str) -> bool {
        let mut notes = message.split("<task-notification>").skip(1);
        let own = notes.find(|note| tag(note, "task-id") == Some(&self.id));
        let end = own.and_then(tagged_end).filter(|_| self.end.is_none());
        self.end = end.or(self.end);
        end.is_some()
    }

    fn add(&mut self, printed: &str) {
        self.output.push_str(printed);
        if self.output.len() > MAX_OUTPUT {
            self.output = checks::condensed(&self.output);
            let excess = self.output.len().saturating_sub(MAX_OUTPUT);
            self.output.drain(..self.output.ceil_char_boundary(excess));
        }
    }

    pub fn progress(&self) -> Progress<'_> {
        Progress {
            output: &self.output,
            is_whole: self.has_whole_output,
            end: self.end,
        }
    }
}

fn tag<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    Some(
        rest.split_once(&format!("</{name}>"))
            .map_or(rest, |(inside, _)| inside),
    )
}

fn exited(code: i64) -> End {
    End {
        status: ToolStatus::from_error_flag(code != 0),
        exit_code: Some(code),
        evidence: Evidence::Correlated,
    }
}

/// How a task ended, as Claude Code's notifications and polls put it.
fn tagged_end(text: &str) -> Option<End> {
    let status = match tag(text, "status")? {
        "completed" => ToolStatus::Ok,
        "failed" => ToolStatus::Failed,
        "killed" | "stopped" => ToolStatus::Interrupted,
        _ => return None,
    };
    let in_summary = || {
        Some(
            tag(text, "summary")?
                .rsplit_once("exit code ")?
                .1
                .trim_end_matches(')'),
        )
    };
    let code = tag(text, "exit_code")
        .or_else(in_summary)
        .and_then(|code| code.parse().ok());
    Some(match code {
        Some(code) if status != ToolStatus::Interrupted => exited(code),
        _ => End {
            status,
            exit_code: None,
            ..exited(0)
        },
    })
}

/// Tools that read a file number its lines.
fn without_line_numbers(text: &str) -> String {
    let lines = text.split_inclusive('\n').map(|line| {
        let numbered = line.split_once(['→', '\t']);
        numbered
            .filter(|(number, _)| number.trim().parse::<u32>().is_ok())
            .map_or(line, |(_, rest)| rest)
    });
    lines.collect()
}
