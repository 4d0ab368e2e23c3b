//! The messages of a rollout, and which of those in the user's role a user wrote.

use serde::{Deserialize, Serialize};

use super::row::{Body, Payload};
use super::session::Session;
use crate::formats::codex::item::compaction;
use crate::formats::{Facts, notes};
use crate::model::{Category, Fact, Key, Text, Voice};

#[derive(Default, Serialize, Deserialize)]
pub struct Conversation {
    prompts: u64,
    /// The numbers and ordinals of the prompts that have not been rolled back.
    live: Vec<(u64, Option<u64>)>,
    /// A message in the user's role. An event follows if the user wrote it.
    unconfirmed: Option<Body>,
    /// The text of a prompt whose event came before its message.
    announced: Option<Key>,
    has_prompt_events: bool,
}

impl Conversation {
    /// A message to the model: from the user, the harness or another agent.
    pub fn input(&mut self, message: &mut Payload<'_>, session: &mut Session, out: &mut Facts) {
        if let Some(earlier) = self.unconfirmed.take() {
            say(Voice::Injected, earlier, out);
        }
        let mut body = message.take_content();
        let voice = voice(message.role.as_str(), &body.text);
        if let Some(task) = new_task(&body.text) {
            if !task.is_empty() {
                body.text = task.to_owned();
            }
            self.prompt(body, session, out);
        } else if voice != Voice::Prompt {
            if !session.has_folder() {
                session.settle(folder_in(&body.text), None, out);
            }
            say(voice, body, out);
        } else if !session.has_events {
            self.prompt(body, session, out);
        } else if self.announced.take() != Some(Key::of(&body.text)) {
            out.label.category = Some(Category::Prompt);
            self.unconfirmed = Some(body);
        }
    }

    /// The event that shows a prompt. Its message has more: the images, and what the client added.
    pub fn prompt_event(
        &mut self,
        text: impl Fn() -> String,
        session: &mut Session,
        out: &mut Facts,
    ) {
        self.has_prompt_events = true;
        let body = self.unconfirmed.take().unwrap_or_else(|| {
            let (text, images) = (text(), Vec::new());
            self.announced = Some(Key::of(&text));
            Body { text, images }
        });
        self.prompt(body, session, out);
    }

    /// No event will come now. History that was copied without its events still has prompts.
    pub fn model_speaks(&mut self, session: &mut Session, out: &mut Facts) {
        self.announced = None;
        match self.unconfirmed.take() {
            Some(body) if self.has_prompt_events => say(Voice::Injected, body, out),
            Some(body) => self.prompt(body, session, out),
            None => {}
        }
    }

    fn prompt(&mut self, body: Body, session: &mut Session, out: &mut Facts) {
        self.prompts += 1;
        self.live.push((self.prompts, session.ordinal));
        out.push(Fact::Node(node(self.prompts)));
        session.prompt = Some(Key::of(&body.text));
        let key = session.key(self.prompts.to_le_bytes());
        out.push(Fact::Text(Text {
            key: key.map(|key| key.and(&body.text)),
            images: body.images,
            ..Text::new(Voice::Prompt, body.text)
        }));
    }

    /// Drops the turns from this ordinal on.
    pub fn revert(&mut self, end: u64, out: &mut Facts) {
        let dropped = self
            .live
            .iter()
            .filter(|(_, ordinal)| *ordinal >= Some(end));
        if let turns @ 1.. = dropped.count() {
            self.roll_back(turns as u64, out);
        }
    }

    pub fn roll_back(&mut self, turns: u64, out: &mut Facts) {
        let turns = usize::try_from(turns).unwrap_or(usize::MAX);
        self.live.truncate(self.live.len().saturating_sub(turns));
        let to = self.live.last().map(|&(prompt, _)| node(prompt));
        out.push(Fact::Rewind { to });
    }
}

fn node(prompt: u64) -> Key {
    Key::of(prompt.to_le_bytes())
}

pub fn say(voice: Voice, body: Body, out: &mut Facts) {
    if !body.text.is_empty() || !body.images.is_empty() {
        out.push(Fact::Text(Text {
            images: body.images,
            ..Text::new(voice, body.text)
        }));
    }
}

/// The history that replaces the old one repeats the prompts, and gives the harness's messages afresh.
pub fn compacted(record: &Payload<'_>, out: &mut Facts) {
    out.push(compaction());
    for item in record.replacement_history.items() {
        let mut item: Payload<'_> = item.parse().unwrap_or_default();
        let body = item.take_content();
        let voice = voice(item.role.as_str(), &body.text);
        if item.kind.as_str() == "message" && matches!(voice, Voice::System | Voice::Injected) {
            say(voice, body, out);
        }
    }
    let (text, images) = (record.message.string().unwrap_or_default(), Vec::new());
    say(Voice::Summary, Body { text, images }, out);
}

/// What a subagent was handed of its parent's conversation is its context, but none of its doing.
pub fn inherited(item: &mut Payload<'_>, out: &mut Facts) {
    out.summary("Copied from the parent");
    let voice = match item.role.as_str() {
        "developer" | "system" => Voice::System,
        _ => Voice::Injected,
    };
    say(voice, item.take_content(), out);
}

fn voice(role: &str, text: &str) -> Voice {
    match role {
        "assistant" => Voice::Reply,
        "developer" | "system" => Voice::System,
        "user" if !notes::seems_injected(text) => Voice::Prompt,
        _ => Voice::Injected,
    }
}

/// The task in a message that gives a subagent one.
fn new_task(text: &str) -> Option<&str> {
    let (_, task) = text
        .strip_prefix("Message Type: NEW_TASK\n")?
        .split_once("Payload:\n")?;
    Some(task)
}

/// The oldest rollouts name their folder only to the model.
fn folder_in(text: &str) -> Option<&str> {
    let (_, rest) = text
        .strip_prefix("<environment_context>")?
        .split_once("<cwd>")?;
    rest.split_once("</cwd>").map(|(folder, _)| folder)
}
