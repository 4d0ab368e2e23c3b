//! The endpoints as a model's tools: paged, redacted and bounded. None writes or executes anything.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};

use crate::analysis::notebook::Notebook;
use crate::export::Privacy;
use crate::index::Summary;
use crate::model::{Json, ToolSpec};
use crate::query::stages::{self, PAGE_ROWS, Page};
use crate::query::{ENDPOINTS, Endpoint, Library, Params};
use crate::run::Run;

const MAX_RESULT_BYTES: usize = 24_000;
const MAX_TEXT_BYTES: usize = 12_000;

/// The only keys of these tools' rows that are worth a model's context.
const BRIEF_ROWS: &[(&str, &[&str])] = &[
    (
        "list",
        &["id", "agent", "title", "cwd", "updatedAt", "findings"],
    ),
    (
        "search",
        &["scope", "seq", "kind", "excerpt", "before", "after"],
    ),
    ("history", &["seq", "summary"]),
];

/// A tool's description, and the schema of its parameters.
pub(super) fn describe(endpoint: &Endpoint) -> (String, Map<String, Value>) {
    let mut schema = (endpoint.schema)();
    if endpoint.has_rows {
        schema["properties"]["offset"] =
            json!({ "type": "integer", "description": "How many rows to skip" });
    }
    let description = schema["description"]
        .as_str()
        .unwrap_or_default()
        .replace('\n', " ");
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    schema.shift_remove("description");
    (description, schema)
}

/// A tool's result, not yet redacted.
pub(super) fn call(
    endpoint: &Endpoint,
    library: &Library,
    mut arguments: Map<String, Value>,
) -> Result<Value> {
    let offset = endpoint
        .has_rows
        .then(|| arguments.shift_remove("offset"))
        .flatten();
    let offset = serde_json::from_value::<Option<usize>>(offset.unwrap_or_default())
        .context("in `offset`")?;
    let keys = BRIEF_ROWS.iter().find(|(name, _)| *name == endpoint.name);
    let brief = |mut row: Value| {
        if let (Some(fields), Some((_, keys))) = (row.as_object_mut(), keys) {
            let is_context = |key: &str| matches!(key, "before" | "after");
            fields.retain(|key, value| {
                keys.contains(&key.as_str()) && !(is_context(key) && *value == json!([]))
            });
        }
        Ok(row)
    };
    Ok(match (endpoint.ask)(library, Params(arguments))? {
        Value::Array(rows) if endpoint.has_rows => {
            json!(Page::of(rows.into_iter(), offset.unwrap_or(0), brief)?)
        }
        mut diff if endpoint.name == "diff" && diff.get("changes").is_some() => {
            diff["changes"].take()
        }
        mut summary if endpoint.name == "summary" => {
            for turn in summary["turns"]
                .as_array_mut()
                .into_iter()
                .flatten()
                .filter_map(Value::as_object_mut)
            {
                turn.retain(|key, _| !matches!(key.as_str(), "prompt" | "reply" | "files"));
            }
            if let Some(checks) = summary["checks"].as_array_mut() {
                checks.retain(|check| check["standing"] == true);
            }
            summary
        }
        whole => whole,
    })
}

/// The tools of `ask`, which see one run as it is here, and nothing that was stored after it.
pub struct Toolbox {
    run: Arc<Run>,
    privacy: Privacy,
}

impl Toolbox {
    fn endpoints() -> impl Iterator<Item = &'static Endpoint> {
        ENDPOINTS
            .iter()
            .filter(|endpoint| (endpoint.schema)()["properties"]["run"]["type"] == "string")
    }

    pub fn specs() -> Vec<ToolSpec> {
        let spec = |endpoint: &Endpoint| {
            let (description, mut schema) = describe(endpoint);
            for part in schema.values_mut() {
                match part {
                    Value::Object(properties) => properties.retain(|name, _| name != "run"),
                    Value::Array(required) => required.retain(|name| name != "run"),
                    _ => {}
                }
            }
            ToolSpec {
                name: endpoint.name.to_owned(),
                description: Some(description),
                parameters: Some(Json::of(&schema)),
            }
        };
        Self::endpoints().map(spec).collect()
    }

    pub fn new(run: Run, mut privacy: Privacy) -> Result<Self> {
        privacy.study_run(&run)?;
        Ok(Self {
            run: run.into(),
            privacy,
        })
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    pub fn redact(&mut self, text: &str) -> String {
        self.privacy.text(text).into_owned()
    }

    /// What the model is told of the run before it asks for anything.
    pub fn brief(&mut self) -> Result<String> {
        let (notebook, threads) = (Notebook::new(Arc::clone(&self.run))?, self.run.threads());
        let scopes = threads.iter().map(
            |thread| json!({ "scope": thread.scope, "lastSeq": thread.head, "task": thread.task }),
        );
        let files = threads.iter().flat_map(|thread| thread.files.keys());
        let mut brief = json!({
            "run": Summary::of(&self.run)?,
            "scopes": Vec::from_iter(scopes.take(PAGE_ROWS)),
            "findings": notebook.findings(),
            "files": Vec::from_iter(files.take(PAGE_ROWS)),
            "stages": stages::lines(&notebook, 0)?,
        });
        self.privacy.clean(&mut brief);
        Ok(bounded(brief))
    }

    /// A result as bounded, redacted JSON. An error is told to the model, so it is redacted too.
    pub fn call(&mut self, name: &str, arguments: &Value) -> Result<String, String> {
        let mut result = self
            .answer(name, arguments)
            .map_err(|error| self.redact(&format!("{error:#}")))?;
        self.privacy.clean(&mut result);
        Ok(bounded(result))
    }

    fn answer(&self, name: &str, arguments: &Value) -> Result<Value> {
        let names = Vec::from_iter(Self::endpoints().map(|endpoint| endpoint.name));
        let Some(endpoint) = Endpoint::named(name).filter(|it| names.contains(&it.name)) else {
            bail!(
                "there is no tool `{name}`; the tools, which only read, are {}",
                names.join(", ")
            );
        };
        let arguments: Option<Map<_, _>> = serde_json::from_value(arguments.clone())
            .context("the arguments do not fit the tool")?;
        let mut arguments = arguments.unwrap_or_default();
        let chosen = arguments.insert("run".to_owned(), self.run.id().into());
        ensure!(
            chosen.is_none(),
            "there is no parameter `run`; the tools read this run alone"
        );
        call(endpoint, &Library::pinned(Arc::clone(&self.run)), arguments)
    }
}

/// The value must be redacted first, so that no cut leaves half a secret. `</` is escaped, so that no text
/// can close a wrapper.
pub(super) fn bounded(mut value: Value) -> String {
    shorten(&mut value);
    let json = value.to_string();
    let json = if json.len() > MAX_RESULT_BYTES {
        let cut = format!(
            "only the first {MAX_RESULT_BYTES} of {} bytes are here; ask for a part, with a path, a seq or an offset",
            json.len()
        );
        json!({ "cut": cut, "start": json[..json.floor_char_boundary(MAX_RESULT_BYTES)] })
            .to_string()
    } else {
        json
    };
    json.replace("</", r"<\/")
}

fn shorten(value: &mut Value) {
    match value {
        Value::String(text) if text.len() > MAX_TEXT_BYTES => {
            let (head, tail) = (
                text.floor_char_boundary(MAX_TEXT_BYTES / 2),
                text.ceil_char_boundary(text.len() - MAX_TEXT_BYTES / 2),
            );
            text.replace_range(
                head..tail,
                &format!(
                    "\n[… {} bytes were cut here; `search` looks in all of it …]\n",
                    tail - head
                ),
            );
        }
        Value::Array(items) => items.iter_mut().for_each(shorten),
        Value::Object(fields) => fields.values_mut().for_each(shorten),
        _ => {}
    }
}
