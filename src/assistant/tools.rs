//! The tools that a model is given. Each reads one run up to one seq; none writes or executes anything.

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::analysis::calls::{self, CallDetail, RequestChanges};
use crate::analysis::cursor::Cursor;
use crate::analysis::notebook::{Detail, Notebook};
use crate::analysis::search::{self, Query};
use crate::export::Privacy;
use crate::model::{Json, Seq, ToolSpec};
use crate::run::{Run, Thread};
use crate::space::{Address, RunSpace, json as plain};

const MAX_RESULT_BYTES: usize = 24_000;
const MAX_TEXT_BYTES: usize = 12_000;
const PAGE: usize = 80;

/// Each tool: its name, what it does, and its parameters, of which those before the `|` are required.
const TOOLS: &[(&str, &str, &str)] = &[
    (
        "stages",
        "The run as stages, one line each. With `seq`, that one step whole: its reasoning, arguments, output and diff.",
        "| seq scope offset",
    ),
    (
        "findings",
        "What looks wrong in the run, with the seqs that it rests on and how sure that is.",
        "|",
    ),
    (
        "search",
        "Finds text in prompts, replies, reasoning, tool arguments and tool output.",
        "text | regex offset",
    ),
    (
        "value_at",
        "An entity's value after a seq. Null means not recorded.",
        "entity | seq path scope",
    ),
    (
        "history",
        "The seqs at which an entity changed, and what each did.",
        "entity | scope offset",
    ),
    (
        "diff",
        "How an entity changed between two seqs.",
        "entity | from to path scope",
    ),
    (
        "calls",
        "The model calls with the size of their context. With `number`, what that call was sent and answered.",
        "| number changes scope offset",
    ),
];

fn parameter(name: &str) -> Value {
    let (kind, description) = match name {
        "run" => ("string", "A run's id from `list`, or `last`"),
        "entity" => (
            "string",
            "run, usage, messages, context, plan, tests, state, raw (the source record), file:PATH, tool:ID or call:N",
        ),
        "scope" => (
            "string",
            "`space` for the main agent (the default), or agent:ID",
        ),
        "text" => (
            "string",
            "What to find; case matters only if it has a capital",
        ),
        "regex" => ("boolean", "The text is a regular expression"),
        "changes" => ("boolean", "Give only what differs from the call before"),
        "path" => {
            return json!({ "type": "array", "items": { "type": "string" }, "description": "Keys and indexes that select inside the value" });
        }
        "offset" => ("integer", "How many rows to skip"),
        "number" => ("integer", "A call's number, from 1"),
        _ => ("integer", "A seq"),
    };
    json!({ "type": kind, "description": description })
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Arguments {
    entity: Option<String>,
    scope: Option<String>,
    seq: Option<Seq>,
    from: Option<Seq>,
    to: Option<Seq>,
    path: Option<Vec<String>>,
    text: Option<String>,
    regex: Option<bool>,
    number: Option<usize>,
    changes: Option<bool>,
    offset: Option<usize>,
}

pub struct Toolbox {
    notebook: Notebook,
    space: RunSpace,
    privacy: Privacy,
}

impl Toolbox {
    /// `leading` are parameters that every tool needs besides its own.
    pub fn specs(leading: &[&str]) -> Vec<ToolSpec> {
        let spec = |&(name, description, parameters): &(&str, &str, &str)| {
            let (required, optional) = parameters.split_once('|').unwrap_or_default();
            let required =
                Vec::from_iter(leading.iter().copied().chain(required.split_whitespace()));
            let all = required.iter().copied().chain(optional.split_whitespace());
            let properties: serde_json::Map<_, _> =
                all.map(|name| (name.to_owned(), parameter(name))).collect();
            let schema =
                json!({ "type": "object", "properties": properties, "required": required });
            ToolSpec {
                name: name.to_owned(),
                description: Some(description.to_owned()),
                parameters: Some(Json::of(&schema)),
            }
        };
        TOOLS.iter().map(spec).collect()
    }

    /// The tools see `run` as it is here, and nothing that was stored after it.
    pub fn new(run: Run, mut privacy: Privacy) -> Result<Self> {
        privacy.study_run(&run)?;
        let notebook = Notebook::new(run)?;
        Ok(Self {
            space: RunSpace::pinned(notebook.run()),
            notebook,
            privacy,
        })
    }

    pub fn run(&self) -> &Run {
        self.notebook.run()
    }

    pub fn redact(&mut self, text: &str) -> String {
        self.privacy.text(text).into_owned()
    }

    /// What the model is told of the run before it asks for anything.
    pub fn brief(&mut self) -> Result<String> {
        let scopes = self.run().threads().iter().map(
            |thread| json!({ "scope": thread.scope, "lastSeq": thread.head, "task": thread.task }),
        );
        let files = self
            .run()
            .threads()
            .iter()
            .flat_map(|thread| thread.files.keys())
            .take(PAGE);
        let brief = json!({
            "run": self.run().summary()?,
            "scopes": Vec::from_iter(scopes.take(PAGE)),
            "findings": self.notebook.findings(),
            "files": Vec::from_iter(files),
            "stages": self.stages(0)?,
        });
        Ok(present(&mut self.privacy, brief))
    }

    /// A result as bounded, redacted JSON. An error is told to the model, so it is redacted too.
    pub fn call(&mut self, name: &str, arguments: &Value) -> Result<String, String> {
        let arguments = if arguments.is_null() {
            Ok(Arguments::default())
        } else {
            Arguments::deserialize(arguments)
        };
        match arguments
            .context("the arguments do not fit the tool")
            .and_then(|arguments| self.answer(name, arguments))
        {
            Ok(value) => Ok(present(&mut self.privacy, value)),
            Err(error) => Err(self.redact(&format!("{error:#}"))),
        }
    }

    fn answer(&self, name: &str, arguments: Arguments) -> Result<Value> {
        let (run, offset) = (self.run(), arguments.offset.unwrap_or(0));
        let thread = run.thread_named(arguments.scope.as_deref())?;
        let address = || {
            Ok::<_, anyhow::Error>(Address {
                entity: self
                    .space
                    .entity(arguments.entity.as_deref().context("`entity` is missing")?)
                    .to_string(),
                scope: thread.scope.to_string(),
            })
        };
        let path = arguments.path.clone().unwrap_or_default();
        let read = |seq: Option<Seq>| {
            seq.filter(|&seq| seq > 0)
                .map(|seq| thread.ensure_has(seq))
                .transpose()?;
            let reading = self.space.read(&address()?, seq)?;
            anyhow::Ok(
                reading.map(|reading| (reading.seq, plain::select(&reading.value, &path).cloned())),
            )
        };
        Ok(match name.replace('-', "_").as_str() {
            "stages" => arguments
                .seq
                .map_or_else(|| self.stages(offset), |seq| self.step(thread, seq))?,
            "findings" => json!(self.notebook.findings()),
            "search" => {
                let options = search::Options {
                    is_regex: arguments.regex == Some(true),
                    ..search::Options::default()
                };
                let found = search::in_run(
                    run,
                    &Query::new(arguments.text.as_deref().unwrap_or_default(), options)?,
                )?;
                let rows = found.hits.iter().map(|hit| json!({ "scope": hit.scope, "seq": hit.seq, "kind": hit.kind, "excerpt": hit.excerpt.excerpt }));
                page(rows, offset)
            }
            "value_at" => match read(arguments.seq)? {
                Some((seq, value)) => {
                    json!({ "exists": true, "pathExists": value.is_some(), "seq": seq, "value": value })
                }
                None => json!({ "exists": false }),
            },
            "history" => {
                let (rows, _) = self.space.history(&address()?, usize::MAX)?;
                page(
                    rows.iter()
                        .map(|row| json!({ "seq": row.seq, "summary": row.summary })),
                    offset,
                )
            }
            "diff" => {
                let [before, after] =
                    [read(arguments.from.or(Some(0)))?, read(arguments.to)?].map(|side| side?.1);
                json!(plain::changes(before.as_ref(), after.as_ref()))
            }
            "calls" => match (arguments.number, arguments.changes) {
                (Some(number), Some(true)) => json!(RequestChanges::of(run, thread, [number])?),
                (Some(number), _) => json!(CallDetail::of(run, thread, number)?),
                (None, _) => page(
                    calls::rows(run, thread)?.iter().map(|row| json!(row)),
                    offset,
                ),
            },
            _ => bail!(
                "there is no tool `{name}`; the tools, which only read, are {}",
                Vec::from_iter(TOOLS.iter().map(|tool| tool.0)).join(", ")
            ),
        })
    }

    fn stages(&self, offset: usize) -> Result<Value> {
        let mut lines = vec![Value::Null; self.notebook.stages().len()];
        for (index, line) in lines.iter_mut().enumerate().skip(offset).take(PAGE) {
            let heading = self.notebook.heading(index)?;
            let status = heading
                .status
                .map(|status| format!(" ({})", status.name()))
                .unwrap_or_default();
            let abandoned = if heading.abandoned {
                " (abandoned)"
            } else {
                ""
            };
            *line = format!(
                "{}: {} {}{status}{abandoned}",
                heading.scope.place(heading.seq),
                heading.kind.label(),
                self.notebook.title(Cursor::on(index))?
            )
            .into();
        }
        Ok(page(lines.into_iter(), offset))
    }

    fn step(&self, thread: &Thread, seq: Seq) -> Result<Value> {
        thread.ensure_has(seq)?;
        let cursor = self
            .notebook
            .locate(thread, seq)
            .context("that scope has no steps")?;
        Ok(json!(self.notebook.cell(cursor, Detail::Whole)?))
    }
}

pub(super) fn page(rows: impl ExactSizeIterator<Item = Value>, offset: usize) -> Value {
    let (total, next) = (rows.len(), offset.saturating_add(PAGE));
    let mut page = json!({ "total": total, "rows": Vec::from_iter(rows.skip(offset).take(PAGE)) });
    if next < total {
        page["cut"] = format!("there are more rows; ask again with offset {next}").into();
    }
    page
}

/// Redacts first, so that no cut leaves half a secret. `<` is escaped, so no text can close a wrapper.
pub(super) fn present(privacy: &mut Privacy, mut value: Value) -> String {
    privacy.clean(&mut value);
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
