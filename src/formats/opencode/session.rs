//! A session's items: its header, messages and their parts. A stream has the parts alone, each in an event.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::tool::Turn;
use super::whole_message::{self, WholeMessages};
use crate::formats::fields::{Fields, Raw};
use crate::formats::{Facts, Reader};
use crate::model::{
    About, ApiError, Compaction, Fact, Image, Kept, Key, ModelCall, Spend, Status, Subagent, Text,
    Time, TurnEnd, Usage, Voice,
};

/// When a session is saved again, only its last few messages have changed.
const RECENT_MESSAGES: usize = 64;

#[derive(Default, Serialize, Deserialize)]
pub struct Session {
    recent: VecDeque<Message>,
    /// A fork gives its copies new ids but keeps their times, so keys are made of times and of the first prompt.
    lineage: Option<Key>,
    model: Option<String>,
    /// Asked for, and waiting for its summary.
    compaction: Option<Compaction>,
    turn: Turn,
    whole: WholeMessages,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Message {
    id: String,
    author: Author,
    created: Option<Time>,
    completed: Option<Time>,
    model: Option<String>,
    /// How many model calls it has begun.
    steps: u32,
    /// The part that is its prompt.
    prompt: Option<Key>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum Author {
    User,
    #[default]
    Assistant,
    Summariser,
}

impl Reader for Session {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let item: Fields<'_> = serde_json::from_str(record)?;
        out.time = item.get("timestamp").time();
        if item.has("part") {
            self.part(&item.get("part").fields(), out);
        } else if whole_message::is_one(&item) {
            self.whole_message(&item, out);
        } else if item.has("type") {
            self.part(&item, out);
        } else if item.has("role") {
            self.message(&item, out);
        } else if item.has("id") {
            header(&item, self.turn.move_to(&item), out);
        } else {
            out.unknown("item");
        }
        Ok(())
    }
}

fn header(info: &Fields<'_>, cwd: Option<String>, out: &mut Facts) {
    let time = info.get("time").fields();
    out.kind("session");
    out.time = time.get("created").time();
    if let Some(id) = out.scope.agent_id().map(str::to_owned) {
        out.push(Fact::Subagent(Subagent {
            id,
            name: info.get("agent").string(),
            ..Subagent::default()
        }));
    }
    out.about(About {
        agent_version: info.get("version").string(),
        title: info
            .get("title")
            .string()
            .filter(|title| !title.starts_with("New session - ")),
        cwd,
        forked_from: info.get("fork").fields().get("sessionID").string(),
        status: time.get("archived").time().map(|_| Status::Archived),
        ..About::default()
    });
}

impl Session {
    fn whole_message(&mut self, item: &Fields<'_>, out: &mut Facts) {
        let message = Message {
            id: item.get("id").id().unwrap_or_default(),
            created: item.get("time").fields().get("created").time(),
            ..Message::default()
        };
        out.time = message.created;
        let oldest = self
            .recent
            .front()
            .filter(|_| self.recent.len() == RECENT_MESSAGES);
        let is_migrated = self.recent.iter().any(|known| known.id == message.id)
            || oldest.is_some_and(|oldest| message.created < oldest.created);
        if is_migrated {
            out.kind("message");
            return out.summary("Migrated from a message above");
        }
        match item.get("type").text().as_deref() {
            Some("user") => self.begin_lineage(item, &message),
            Some("assistant") => self.use_model(whole_message::model(item), out),
            _ => {}
        }
        self.whole
            .read(item, self.key(&message), &mut self.turn, out);
    }

    fn begin_lineage(&mut self, prompt: &Fields<'_>, message: &Message) {
        let created = message.created.map_or(0, Time::millis);
        let text = prompt.get("text").text().unwrap_or_default();
        self.lineage
            .get_or_insert_with(|| Key::of(&*text).and(created.to_le_bytes()));
    }

    fn use_model(&mut self, model: Option<String>, out: &mut Facts) {
        if model != self.model {
            self.model.clone_from(&model);
            out.model(model);
        }
    }

    fn message(&mut self, info: &Fields<'_>, out: &mut Facts) {
        let time = info.get("time").fields();
        let role = info.get("role").string().unwrap_or_default();
        let message = Message {
            id: info.get("id").id().unwrap_or_default(),
            author: match role.as_str() {
                "user" => Author::User,
                _ if info.get("summary").is_true() => Author::Summariser,
                _ => Author::Assistant,
            },
            created: time.get("created").time(),
            completed: time.get("completed").time(),
            model: info.get("modelID").string(),
            ..Message::default()
        };
        out.kind(role);
        out.time = message.created;
        if let Some(known) = self.recent.iter_mut().find(|known| known.id == message.id) {
            known.completed = message.completed;
            return;
        }
        if self
            .recent
            .back()
            .is_some_and(|last| message.created < last.created)
        {
            return self.remember(message, VecDeque::push_front);
        }
        out.push(Fact::Node(Key::of(&message.id)));
        self.turn.begin_message(info);
        if message.author == Author::Assistant {
            self.use_model(message.model.clone(), out);
        }
        self.remember(message, VecDeque::push_back);
    }

    fn remember(&mut self, message: Message, push: fn(&mut VecDeque<Message>, Message)) {
        if self.recent.len() == RECENT_MESSAGES {
            self.recent.pop_front();
        }
        push(&mut self.recent, message);
    }

    fn part(&mut self, part: &Fields<'_>, out: &mut Facts) {
        let id = part.get("messageID").id().unwrap_or_default();
        let mut message = self
            .recent
            .iter()
            .rfind(|known| known.id == id)
            .cloned()
            .unwrap_or_else(|| {
                let unannounced = Message {
                    id,
                    ..Message::default()
                };
                self.remember(unannounced.clone(), VecDeque::push_back);
                unannounced
            });
        let kind = part.get("type").string().unwrap_or_default();
        let own_time = part.get("time").fields().any(&["start", "created"]).time();
        let message_time = match kind.as_str() {
            "step-finish" | "patch" | "error" => message.completed.or(message.created),
            _ => message.created,
        };
        out.time = own_time.or(out.time).or(message_time);
        out.kind(kind.clone());
        match kind.as_str() {
            "text" => self.text(part, &mut message, out),
            "reasoning" if message.author == Author::Assistant => {
                say(Voice::Reasoning, part, None, out)
            }
            "file" => attachment(part, out),
            "tool" => drop(self.turn.tool(part, self.key(&message), out)),
            "patch" => self.turn.snapshot(part, out),
            "step-start" => {
                message.steps = message.steps.saturating_add(1);
                if message.author == Author::Assistant {
                    out.push(Fact::ModelCall(self.model_call(&message)));
                }
            }
            "step-finish" => self.finish_step(part, &message, out),
            "compaction" => self.compaction = Some(compaction(part)),
            "retry" => out.push(Fact::ApiError(api_error(part.get("error")))),
            "error" => fail(part.get("error"), out),
            "reasoning" | "snapshot" | "agent" | "subtask" => {}
            _ => out.unknown(kind),
        }
        if let Some(known) = self.recent.iter_mut().rfind(|known| known.id == message.id) {
            *known = message;
        }
    }

    fn key(&self, message: &Message) -> Key {
        match (self.lineage, message.created) {
            (Some(lineage), Some(created)) => lineage.and(created.millis().to_le_bytes()),
            _ => Key::of(&message.id),
        }
    }

    fn text(&mut self, part: &Fields<'_>, message: &mut Message, out: &mut Facts) {
        let id = Key::of(part.get("id").source());
        match message.author {
            _ if part.get("ignored").is_true() => {}
            _ if part.get("synthetic").is_true() => say(Voice::Injected, part, None, out),
            Author::Assistant => say(Voice::Reply, part, None, out),
            Author::Summariser => {
                if let Some(compaction) = self.compaction.take() {
                    out.push(Fact::Compaction(compaction));
                }
                say(Voice::Summary, part, None, out);
            }
            Author::User if *message.prompt.get_or_insert(id) == id => {
                self.begin_lineage(part, message);
                say(Voice::Prompt, part, Some(self.key(message)), out);
            }
            Author::User => say(Voice::Injected, part, None, out),
        }
    }

    fn model_call(&self, message: &Message) -> ModelCall {
        let step = message.steps.to_le_bytes();
        ModelCall {
            key: Some(self.key(message).and(step)),
            model: message.model.clone(),
            ..ModelCall::new(Key::of(&message.id).and(step))
        }
    }

    /// Usage is taken from here alone: a message repeats that of its last step, and the session their sum.
    fn finish_step(&self, part: &Fields<'_>, message: &Message, out: &mut Facts) {
        let call = ModelCall {
            usage: usage(part.get("tokens")),
            cost: part.get("cost").number(),
            stop_reason: part.get("reason").string(),
            ..self.model_call(message)
        };
        let is_last = call.stop_reason.as_deref() == Some("stop");
        match (message.author, call.usage) {
            (Author::Summariser, Some(usage)) => out.push(Fact::Spend(Spend {
                key: call.key,
                model: call.model,
                usage,
                cost: call.cost,
                ..Spend::default()
            })),
            (Author::Summariser, None) => {}
            _ => out.push(Fact::ModelCall(call)),
        }
        if is_last && message.author == Author::Assistant {
            out.push(Fact::TurnEnd(TurnEnd::Completed));
        }
    }
}

fn say(voice: Voice, part: &Fields<'_>, key: Option<Key>, out: &mut Facts) {
    if let Some(text) = part.get("text").string().filter(|text| !text.is_empty()) {
        out.push(Fact::Text(Text {
            id: part.get("id").id().map(Key::of),
            key,
            ..Text::new(voice, text)
        }));
    }
}

/// The text of an attached file comes in a part of its own.
fn attachment(part: &Fields<'_>, out: &mut Facts) {
    let images = Vec::from_iter(image(part));
    if !images.is_empty() {
        out.push(Fact::Text(Text {
            images,
            ..Text::new(Voice::Injected, "")
        }));
    }
}

pub fn image(file: &Fields<'_>) -> Option<Image> {
    let media_type = file
        .get("mime")
        .string()
        .filter(|mime| mime.starts_with("image/"))?;
    let url = file.any(&["url", "uri", "data"]).text()?;
    let data = url.split_once(";base64,").map_or(&*url, |(_, data)| data);
    Some(Image {
        media_type: Some(media_type),
        data: Some(data.to_owned()),
    })
}

fn compaction(part: &Fields<'_>) -> Compaction {
    let trigger = |auto| if auto { "auto" } else { "manual" }.to_owned();
    Compaction {
        kept: part
            .get("tail_start_id")
            .id()
            .map_or(Kept::Nothing, |id| Kept::From(Key::of(id))),
        trigger: part.get("auto").flag().map(trigger),
        ..Compaction::default()
    }
}

pub fn usage(tokens: Raw<'_>) -> Option<Usage> {
    let tokens = tokens.fields();
    let cache = tokens.get("cache").fields();
    let count = |value: Raw<'_>| value.count().unwrap_or(0);
    Some(Usage {
        input: tokens.get("input").count()?,
        cache_read: count(cache.get("read")),
        cache_write: count(cache.get("write")),
        output: count(tokens.get("output")).saturating_add(count(tokens.get("reasoning"))),
    })
}

pub fn api_error(error: Raw<'_>) -> ApiError {
    let error = error.fields();
    let data = error.get("data").parse().unwrap_or_else(|| error.clone());
    let words = data.get("message").string();
    ApiError {
        message: words
            .or_else(|| error.get("name").string())
            .unwrap_or_default(),
        status: data.any(&["statusCode", "status"]).parse(),
    }
}

fn fail(error: Raw<'_>, out: &mut Facts) {
    let details = api_error(error);
    let kind = error
        .fields()
        .any(&["name", "type"])
        .text()
        .unwrap_or_default();
    let end = match kind.split('.').next() {
        Some("MessageAbortedError" | "aborted") => TurnEnd::Interrupted,
        Some("APIError" | "ProviderAuthError" | "ContextOverflowError" | "provider") => {
            out.push(Fact::ApiError(details.clone()));
            TurnEnd::Failed(details.message)
        }
        _ => TurnEnd::Failed(details.message),
    };
    out.push(Fact::TurnEnd(end));
}
