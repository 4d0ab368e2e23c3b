//! Cues: the little that findings and patterns need of long text, noted once, when a chunk is first read.

mod edit;
mod failure;
mod prompt;
mod refusal;
mod reply;
mod test_code;

use serde::{Deserialize, Serialize};

pub use self::edit::{Edit, Hunk};
pub use self::prompt::{Objection, Prompt};
pub use self::refusal::Refusal;
pub use self::reply::{Claim, Reply, Subject};
pub use self::test_code::is_test_path;
use crate::model::{Action, Fact, ToolStatus, Voice, path};
use crate::shell::Risks;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cue {
    Prompt(Prompt),
    Reply(Reply),
    Command(Risks),
    Refusal(Refusal),
    /// What went wrong, in the words of a failed call's output.
    Failure(String),
    /// Of the file that the fact changes.
    Edit(Edit),
}

impl Cue {
    /// `None` for most facts. A streamed text has none, since a fragment says nothing by itself.
    /// `tells_of_failed_check` is for a command whose exit code a pipe may have hidden.
    pub fn of(fact: &Fact, tells_of_failed_check: bool) -> Option<Self> {
        match fact {
            Fact::Text(text) if !text.fragment => match text.voice {
                Voice::Prompt => Prompt::read(&text.text).map(Self::Prompt),
                Voice::Reply => Reply::read(&text.text).map(Self::Reply),
                _ => None,
            },
            Fact::ToolCall(call) => {
                let Action::Shell { command, cwd } = &call.action else {
                    return None;
                };
                let mut cue = Self::Command(Risks::of(command)?);
                cue.resolve(cwd.as_deref());
                Some(cue)
            }
            Fact::ToolResult(result) if result.status == ToolStatus::Denied => {
                Some(Self::Refusal(Refusal::read(&result.output)))
            }
            Fact::ToolResult(result) if result.status == ToolStatus::Failed => {
                failure::cause(&result.output, result.exit_code.is_some()).map(Self::Failure)
            }
            Fact::ToolResult(result) if tells_of_failed_check => {
                failure::cause(&result.output, true).map(Self::Failure)
            }
            Fact::File { change, .. } => Edit::read(change).map(Self::Edit),
            _ => None,
        }
    }

    /// Takes a command's relative paths as seen from this folder.
    pub fn resolve(&mut self, cwd: Option<&str>) {
        if let Self::Command(risks) = self {
            risks
                .paths_mut()
                .for_each(|place| *place = path::resolve(cwd, place));
        }
    }
}

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.lines().flat_map(|line| line.split_inclusive(". "));
    let parts = parts.flat_map(|part| part.split_inclusive("! "));
    parts
        .flat_map(|part| part.split_inclusive("? "))
        .map(str::trim)
}

/// Of constant patterns, for ASCII text, which makes it quick to build and to match.
fn any_of(patterns: &[&str]) -> regex::bytes::Regex {
    let mut builder = regex::bytes::RegexBuilder::new(&patterns.join("|"));
    builder
        .unicode(false)
        .build()
        .expect("the patterns are constants")
}
