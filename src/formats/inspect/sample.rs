//! Takes a log apart: each sample's events, with what they refer to filled in, by the agent that they belong to.

use anyhow::{Context, Result};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::formats::fields::{Fields, Sample};
use crate::formats::provider::{count, elements};
use crate::formats::{Folder, FolderLayout, Identity, Items, Offer};
use crate::model::Scope;

/// A log that is still being written has only the second.
const HEADERS: [&str; 2] = ["header.json", "_journal/start.json"];

pub const LAYOUT: FolderLayout = FolderLayout {
    fits: |folder| {
        HEADERS.iter().any(|name| folder.has(name))
            && folder
                .folder("samples")
                .files()
                .any(|name| name.contains("_epoch_"))
    },
    offers,
};

pub fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let log = records.first()?;
    (log.has("plan") && log.get("eval").fields().has("task")).then(Identity::default)
}

pub fn of_documents(values: &[&str]) -> Result<Option<Vec<Items>>> {
    let mut scopes = Vec::new();
    for value in values
        .iter()
        .filter(|value| identify(&[Sample::of(value)]).is_some())
    {
        let log = Fields::of(value);
        let (eval, samples) = (log.get("eval").value(), log.get("samples").values());
        scopes.extend(samples.flat_map(|sample| items(&eval, &sample)));
    }
    Ok(Some(scopes))
}

fn offers(folder: Folder<'_>) -> Result<Vec<Offer<'_>>> {
    let read = |folder: Folder<'_>, name: &str| -> Result<Value> {
        serde_json::from_str(&folder.item(name)?)
            .with_context(|| format!("{}{name} is no JSON", folder.path()))
    };
    let header = HEADERS.into_iter().find(|name| folder.has(name));
    let (header, samples) = (
        read(folder, header.unwrap_or_default())?,
        folder.folder("samples"),
    );
    let mut offers = Vec::new();
    for name in samples.files() {
        let offer = |Items { identity, records }| Offer::items(identity, None, move || Ok(records));
        offers.extend(items(&header["eval"], &read(samples, name)?).map(offer));
    }
    Ok(offers)
}

fn items(eval: &Value, sample: &Value) -> impl Iterator<Item = Items> + use<> {
    let word = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    let by_place = || {
        [&eval["run_id"], &sample["id"], &sample["epoch"]]
            .map(word)
            .join(".")
    };
    let native_id = sample["uuid"].as_str().map_or_else(by_place, str::to_owned);
    let mut sorter = Sorter {
        sample,
        spans: FxHashMap::default(),
        scopes: IndexMap::from([(Scope::MAIN, Vec::new())]),
        latest_call: &Value::Null,
    };
    sorter.sort(elements(&sample["events"]), &Scope::MAIN);
    let task = format!("{}/{}", word(&eval["task"]), word(&sample["id"]));
    sorter.add(&Scope::MAIN, &json!({"event": "sample", "task": task, "scores": sample["scores"], "error": sample["error"]}));
    sorter
        .scopes
        .into_iter()
        .map(move |(scope, records)| Items {
            identity: Identity {
                native_id: Some(native_id.clone()),
                scope,
            },
            records,
        })
}

struct Sorter<'a> {
    sample: &'a Value,
    /// Of each span, its scope and whether it lies within a tool's.
    spans: FxHashMap<&'a str, (Scope, bool)>,
    scopes: IndexMap<Scope, Vec<String>>,
    latest_call: &'a Value,
}

impl<'a> Sorter<'a> {
    fn sort(&mut self, events: &'a [Value], outer: &Scope) {
        for event in events {
            if event["event"] == "span_begin" {
                self.open(event, outer);
            }
            let span = event["span_id"].as_str().and_then(|id| self.spans.get(id));
            let scope = span.map_or(outer, |(scope, _)| scope).clone();
            self.add(&scope, &self.filled(event));
            if event["event"] == "tool" {
                self.latest_call = &event["id"];
            }
            // Earlier logs have a subagent's events inside the call that started it.
            let inner = elements(&event["events"]);
            if inner.iter().any(|event| event["event"] == "model") {
                let id = event["id"]
                    .as_str()
                    .or(event["name"].as_str())
                    .unwrap_or("subtask");
                let scope = self.subagent(id, &event["function"], &event["id"]);
                self.sort(inner, &scope);
            }
        }
    }

    /// An agent that a tool runs is a subagent. So is a scorer that asks a model.
    fn open(&mut self, span: &'a Value, outer: &Scope) {
        let id = span["id"].as_str().unwrap_or_default();
        let parent = span["parent_id"].as_str().and_then(|id| self.spans.get(id));
        let (scope, is_in_tool) = parent.cloned().unwrap_or((outer.clone(), false));
        let asks_model = || {
            elements(&self.sample["events"])
                .iter()
                .any(|it| it["span_id"] == id && it["event"] == "model")
        };
        let own = match span["type"].as_str() {
            Some("agent") if is_in_tool => {
                (self.subagent(id, &span["name"], self.latest_call), false)
            }
            Some("scorer") if asks_model() => {
                (self.subagent(id, &span["name"], &Value::Null), false)
            }
            kind => (scope, is_in_tool || kind == Some("tool")),
        };
        self.spans.insert(id, own);
    }

    fn subagent(&mut self, id: &str, name: &Value, call: &Value) -> Scope {
        let scope = Scope::agent(id);
        self.add(
            &scope,
            &json!({"event": "subagent", "name": name, "call": call}),
        );
        scope
    }

    fn add(&mut self, scope: &Scope, event: &Value) {
        self.scopes
            .entry(scope.clone())
            .or_default()
            .push(event.to_string());
    }

    /// Without the provider's form of a request, which repeats `input`, and without the events inside it.
    fn filled(&self, event: &Value) -> Value {
        let mut event = event.clone();
        let pool = elements(&self.sample["events_data"]["messages"]);
        let place = |index: &Value| usize::try_from(count(index)?).ok();
        let ranges = elements(&event["input_refs"]).iter();
        let input = Vec::from_iter(
            ranges
                .filter_map(|range| pool.get(place(&range[0])?..place(&range[1])?))
                .flatten()
                .cloned(),
        );
        if let Some(fields) = event.as_object_mut() {
            fields.retain(|key, _| !["call", "events", "input_refs"].contains(&key.as_str()));
            fields.extend((!input.is_empty()).then(|| ("input".to_owned(), input.into())));
        }
        attach(&mut event, &self.sample["attachments"]);
        event
    }
}

fn attach(value: &mut Value, attachments: &Value) {
    match value {
        Value::String(text) => {
            if let Some(attached) = text
                .strip_prefix("attachment://")
                .and_then(|hash| attachments.get(hash))
            {
                *value = attached.clone();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| attach(item, attachments)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| attach(field, attachments)),
        _ => {}
    }
}
