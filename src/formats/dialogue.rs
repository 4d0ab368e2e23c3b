//! For formats that give each message once, whole and in order, as a provider's API has them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::fields::Fields;
use super::history::{is_injected, keep_last, outcome};
use super::{Facts, tools};
use crate::model::{
    Action, Fact, FileChange, FileOp, Image, Key, Message, Part, Role, Text, ToolCall, ToolResult,
    ToolStatus, Voice,
};

const MAX_OPEN_CALLS: usize = 128;

/// Turns messages into steps, and pairs results with their calls.
#[derive(Default, Serialize, Deserialize)]
pub struct Dialogue {
    /// The calls without a result, each under the id that the record gave it.
    open: Vec<(String, ToolCall)>,
    /// A short hash of every id so far.
    used: BTreeSet<u32>,
    calls: u64,
}

impl Dialogue {
    /// Gives a message's steps. The caller opens the model call of a reply first. `key` is the same in
    /// every copy of the message, if anything is.
    pub fn message(&mut self, message: Message, key: Option<Key>, out: &mut Facts) {
        let mut parts = message.parts.into_iter().peekable();
        let mut images = Vec::new();
        while let Some(part) = parts.next() {
            while let Some(Part::Image(image)) = parts.next_if(|it| matches!(it, Part::Image(_))) {
                images.push(image);
            }
            match part {
                Part::Text { text } if !text.trim().is_empty() => {
                    push_text(voice(message.role, &text), text, key, &mut images, out);
                }
                Part::Reasoning { text } => out.say(Voice::Reasoning, Some(text)),
                Part::Image(image) => images.insert(0, image),
                Part::ToolCall { id, name, input } => {
                    let key = key.map(|key| key.and(&id));
                    self.call(
                        ToolCall {
                            key,
                            ..tools::call(id, name, input)
                        },
                        out,
                    );
                }
                Part::ToolResult {
                    id,
                    output,
                    is_error,
                } => {
                    let result = self.result(&id, &output, is_error);
                    let images = std::mem::take(&mut images);
                    out.push(Fact::ToolResult(ToolResult { images, ..result }));
                }
                Part::Text { .. } | Part::Other { .. } => {}
            }
        }
        if !images.is_empty() {
            push_text(
                voice(message.role, ""),
                String::new(),
                key,
                &mut images,
                out,
            );
        }
    }

    /// A call whose id is missing, or was another's, gets one of its own.
    pub fn call(&mut self, mut call: ToolCall, out: &mut Facts) {
        self.calls += 1;
        let written = call.id.clone();
        if written.is_empty() {
            call.id = format!("call-{}", self.calls);
        } else if !self.used.insert(Key::of(&written).bits() as u32) {
            call.id = format!("{written}-{}", self.calls);
        }
        outcome::push_call(call.clone(), out);
        self.open.push((written, call));
        keep_last(&mut self.open, MAX_OPEN_CALLS);
    }

    /// The call that a result answers: the latest open one with its id, or without an id the first.
    pub fn answered(&mut self, id: &str) -> Option<ToolCall> {
        let index = match id {
            "" => (!self.open.is_empty()).then_some(0),
            _ => self.open.iter().rposition(|(written, _)| written == id),
        };
        Some(self.open.remove(index?).1)
    }

    /// The result of a tool that we know only by its name and its words.
    pub fn result(&mut self, id: &str, output: &str, is_error: Option<bool>) -> ToolResult {
        let Some(call) = self.answered(id) else {
            return outcome::result(None, id, output, is_error);
        };
        let mut result = outcome::result(Some(&call), &call.id, output, is_error);
        let says_error = result.status == ToolStatus::Unknown && reports_error(output);
        // A tool that ran a command did not fail, whatever became of the command.
        let has_failed_command =
            result.status == ToolStatus::Ok && result.exit_code.is_some_and(|code| code != 0);
        if says_error || has_failed_command {
            (result.status, result.status_inferred) = (ToolStatus::Failed, true);
        }
        if let (Action::Edit { changes }, ToolStatus::Unknown) = (&call.action, result.status) {
            let reason = "the edit's result does not say whether it was made".to_owned();
            let unknown = |asked: &FileChange| {
                FileChange::new(
                    &asked.path,
                    FileOp::Unknown {
                        reason: reason.clone(),
                    },
                )
            };
            result.files.extend(changes.iter().map(unknown));
        }
        if let Action::Read { path } = &call.action
            && result.files.is_empty()
            && !result.status.is_failure()
            && is_whole_file(&call, output, is_error.is_some())
        {
            let content = output.to_owned();
            result
                .files
                .push(FileChange::new(path, FileOp::Read { content }));
        }
        result
    }

    pub fn is_waiting(&self) -> bool {
        !self.open.is_empty()
    }
}

fn reports_error(output: &str) -> bool {
    const LEADS: &[&str] = &[
        "Error",
        "An error occurred",
        "Traceback (most recent",
        "{\"error\"",
    ];
    LEADS.iter().any(|lead| output.starts_with(lead))
}

/// Whether a read of nothing but a path gave plain text, with no sign of numbering, wrapping or a cut.
/// Without an error flag, a short output may as well be the reason why the file could not be read.
fn is_whole_file(call: &ToolCall, output: &str, has_flag: bool) -> bool {
    let first = output.lines().next().unwrap_or_default().trim_start();
    let names_itself =
        matches!(&call.action, Action::Read { path } if first.contains(path.as_str()));
    let is_framed =
        names_itself || first.starts_with(|c: char| c.is_ascii_digit() || "`{[<\"".contains(c));
    Fields::of(call.input.as_str()).iter().count() == 1
        && (has_flag || output.lines().nth(2).is_some())
        && output.ends_with('\n')
        && !is_framed
        && !output.contains("truncated")
}

fn voice(role: Role, text: &str) -> Voice {
    match role {
        Role::System => Voice::System,
        Role::Assistant => Voice::Reply,
        Role::User if !is_injected(text) => Voice::Prompt,
        Role::User | Role::Tool => Voice::Injected,
    }
}

fn push_text(
    voice: Voice,
    text: String,
    key: Option<Key>,
    images: &mut Vec<Image>,
    out: &mut Facts,
) {
    let images = std::mem::take(images);
    out.push(Fact::Text(Text {
        images,
        key,
        ..Text::new(voice, text)
    }));
}

/// What lies between a tag, which may have attributes, and its last closing tag.
pub fn between<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let opening = format!("<{tag}");
    let mut starts = text
        .match_indices(&opening)
        .map(|(at, _)| &text[at + opening.len()..]);
    let (_, inside) = starts
        .find(|rest| rest.starts_with(['>', ' ']))?
        .split_once('>')?;
    Some(inside.rsplit_once(&format!("</{tag}>"))?.0)
}
