//! Sorts an app-server log by thread, and takes whole threads apart so that each item has a seq.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use crate::formats::codex::item::{Item, Kind};
use crate::formats::fields::{Fields, Raw, Sample};
use crate::formats::rpc::{Message, Requests};
use crate::formats::{Identity, Items, codex};

pub fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let messages: Vec<_> = records
        .iter()
        .map(|record| Message::of(Fields::clone(record)))
        .collect();
    let thread = messages
        .iter()
        .find_map(|message| thread_id(&content(message)));
    messages.iter().any(is_ours).then(|| Identity::of(thread))
}

fn is_ours(message: &Message<'_>) -> bool {
    if let Some(method) = message.method() {
        return ["thread/", "turn/", "item/"]
            .iter()
            .any(|family| method.starts_with(family));
    }
    let content = content(message);
    let is_item =
        |item: Raw<'_>| matches!(Item::new(item.fields()).kind, Kind::Said(_) | Kind::Command);
    let is_turn = |turn: &Fields<'_>| {
        turn.has("status") && turn.get("items").items().into_iter().any(is_item)
    };
    let thread = whole_thread(&content);
    let has_turns = thread
        .get("turns")
        .items()
        .into_iter()
        .any(|turn| is_turn(&turn.fields()));
    has_turns || thread.has("turns") && thread.has("modelProvider") || is_turn(&content)
}

/// A request's parameters, a response's result, or a result that was saved alone.
fn content<'a>(message: &Message<'a>) -> Fields<'a> {
    let inner = message.body.any(&["params", "result"]).parse();
    inner.unwrap_or_else(|| message.body.clone())
}

/// The thread in a result, or the thread that was saved alone. Empty if there is none.
fn whole_thread<'a>(content: &Fields<'a>) -> Fields<'a> {
    if content.has("turns") {
        content.clone()
    } else {
        content.get("thread").fields()
    }
}

fn thread_id(content: &Fields<'_>) -> Option<String> {
    let named = content.any(&["threadId", "conversationId"]).string();
    whole_thread(content).get("id").string().or(named)
}

/// Whose records a thread's are, by its description.
pub fn identity(thread: &Fields<'_>) -> Identity {
    let text = |key| thread.get(key).string();
    codex::identity(text("id"), text("parentThreadId"), text("sessionId"))
}

/// `None` for a log of one thread as it ran, whose lines are its records.
pub fn threads(records: &[&str]) -> anyhow::Result<Option<Vec<Items>>> {
    let mut threads: IndexMap<String, Thread> = IndexMap::new();
    let mut requests = Requests::<Option<String>>::default();
    let lists_items = records
        .iter()
        .any(|record| record.contains(r#""thread/items/list""#));
    for &record in records {
        let Ok(message) = Message::parse(record) else {
            continue;
        };
        let content = content(&message);
        let named = thread_id(&content);
        let asked = message
            .is_response()
            .then(|| requests.answered(&message, |_| true));
        requests.sent(&message, named.clone());
        if let Some(id) = named.or_else(|| asked??.note) {
            let thread = threads
                .entry(id)
                .or_insert_with_key(|id| Thread::new(id, lists_items));
            thread.add(record, &message, &content);
        }
    }
    threads.retain(|_, thread| thread.has_content);
    if threads.len() <= 1 && threads.values().all(|thread| !thread.taken_apart) {
        return Ok(None);
    }
    Ok(Some(
        threads.into_values().map(|thread| thread.items).collect(),
    ))
}

#[derive(Default)]
struct Thread {
    items: Items,
    /// It is more than a name in a request.
    has_content: bool,
    taken_apart: bool,
    /// The log has every item in a list of its own, so turns that show only some can be left out.
    lists_items: bool,
    /// Turns that are among the records to their end, and pieces that are: a thread may be read many times.
    ended_turns: FxHashSet<String>,
    pieces: FxHashSet<String>,
}

impl Thread {
    fn new(id: &str, lists_items: bool) -> Self {
        let mut thread = Self {
            lists_items,
            ..Self::default()
        };
        thread.items.identity = Identity::of(Some(id));
        thread
    }

    fn add(&mut self, record: &str, message: &Message<'_>, content: &Fields<'_>) {
        let thread = whole_thread(content);
        if thread.has("id") {
            self.items.identity = identity(&thread);
        }
        self.has_content |= thread.has("id") || content.has("item") || content.has("turnId");
        if message.method().as_deref() == Some("turn/completed") {
            self.ended_turns
                .extend(content.get("turn").fields().get("id").string());
        }
        let turns = thread.get("turns").items();
        if !turns.is_empty() {
            self.add_piece(json!({ "thread": emptied(&thread, "turns") }));
            return turns
                .into_iter()
                .for_each(|turn| self.add_turn(&turn.fields()));
        }
        // A page of `thread/turns/list` or `thread/items/list`.
        let page: Vec<_> = content
            .get("data")
            .items()
            .into_iter()
            .map(Raw::fields)
            .collect();
        if page
            .iter()
            .any(|entry| entry.has("items") || entry.has("item"))
        {
            return self.add_page(page);
        }
        self.items.records.push(record.to_owned());
    }

    fn add_page(&mut self, mut page: Vec<Fields<'_>>) {
        self.has_content = true;
        // Turns are listed newest first unless the client asks otherwise.
        page.sort_by_key(|entry| entry.get("startedAt").integer());
        for entry in page {
            if entry.has("items") {
                self.add_turn(&entry);
            } else if !self.has_ended(entry.get("turnId")) {
                self.add_item(entry.get("turnId"), entry.get("item"));
            }
        }
    }

    fn add_turn(&mut self, turn: &Fields<'_>) {
        let id = turn.get("id");
        let abridged = turn
            .get("itemsView")
            .text()
            .is_some_and(|view| view != "full");
        if self.has_ended(id) || abridged && self.lists_items {
            return;
        }
        for item in turn.get("items").items() {
            self.add_item(id, item);
        }
        self.add_piece(emptied(turn, "items"));
    }

    fn has_ended(&self, turn: Raw<'_>) -> bool {
        turn.string()
            .is_some_and(|id| self.ended_turns.contains(&id))
    }

    fn add_item(&mut self, turn: Raw<'_>, item: Raw<'_>) {
        self.add_piece(json!({ "turnId": turn.json(), "item": item.json() }));
    }

    fn add_piece(&mut self, piece: Value) {
        self.taken_apart = true;
        let piece = piece.to_string();
        if self.pieces.insert(piece.clone()) {
            self.items.records.push(piece);
        }
    }
}

/// The object with one of its lists empty.
fn emptied(object: &Fields<'_>, list: &str) -> Value {
    let field = |(key, value): (&str, Raw<'_>)| {
        let value = if key == list {
            json!([])
        } else {
            value.json().to_value()
        };
        (key.to_owned(), value)
    };
    object.iter().map(field).collect()
}
