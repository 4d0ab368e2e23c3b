//! One model call, whole.

use anyhow::{Context as _, Result};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::CallRow;
use crate::analysis::cost::Prices;
use crate::model::{Error, Part, Request, Role, ToolSpec};
use crate::run::{Call, Run, Thread};
use crate::text::plural;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CallDetail {
    #[serde(flatten)]
    pub row: CallRow,
    pub context_window: Option<u64>,
    /// How much of the window the request took, from 0 to 1.
    pub window_share: Option<f64>,
    /// What fills the request, the largest first. Measured in bytes, since tokens are not recorded by part.
    pub composition: Vec<Share>,
    pub request: Request,
    pub response: Vec<Part>,
    /// Tools that existed but were not offered.
    pub inactive_tools: Option<Vec<ToolSpec>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Share {
    pub what: String,
    pub count: usize,
    pub bytes: usize,
    /// Of the request's bytes, from 0 to 1.
    pub share: f64,
}

pub(super) fn numbered(thread: &Thread, number: usize) -> Result<&Call> {
    thread.call(number).with_context(|| {
        let count = plural(thread.calls.len(), "model call");
        Error::not_found(format!(
            "there is no call {number}: {count} recorded, numbered from 1"
        ))
    })
}

impl CallDetail {
    /// `number` counts from 1.
    pub fn of(run: &Run, thread: &Thread, number: usize, prices: &Prices) -> Result<Self> {
        Self::each(run, thread, [number], prices)?
            .next()
            .context("there is no such call")?
    }

    pub fn each(
        run: &Run,
        thread: &Thread,
        numbers: impl IntoIterator<Item = usize>,
        prices: &Prices,
    ) -> Result<impl Iterator<Item = Result<Self>>> {
        let (rows, log) = (super::rows(run, thread, prices)?, run.request_log(thread)?);
        let context_window = thread.about.context_window.filter(|&size| size > 0);
        Ok(numbers.into_iter().map(move |number| {
            let call = numbered(thread, number)?;
            let row = rows.get(number - 1).context("the call has no row")?.clone();
            let request = run.request(thread, call, log.as_deref())?;
            Ok(Self {
                window_share: row
                    .context
                    .zip(context_window)
                    .map(|(used, size)| used as f64 / size as f64),
                context_window,
                row,
                composition: composition(&request),
                request,
                response: run.response(thread, call)?,
                inactive_tools: run.setup_at(thread, call.seq)?.inactive_tools,
            })
        }))
    }
}

fn composition(request: &Request) -> Vec<Share> {
    let mut sizes: IndexMap<String, (usize, usize)> = IndexMap::new();
    let mut add = |what: &str, bytes: usize| {
        let (count, sum) = sizes.entry(what.to_owned()).or_default();
        (*count, *sum) = (*count + 1, *sum + bytes);
    };
    if let Some(system) = &request.system {
        add("system prompt", system.len());
    }
    for tool in request.tools.iter().flatten() {
        let schema = tool
            .parameters
            .as_ref()
            .map_or(0, |json| json.as_str().len());
        let description = tool.description.as_ref().map_or(0, String::len);
        add("tool definitions", tool.name.len() + description + schema);
    }
    let mut tool_names = FxHashMap::default();
    for message in &request.messages {
        for part in &message.parts {
            let what = match (part, message.role) {
                (Part::ToolCall { id, name, .. }, _) => {
                    tool_names.insert(id, name);
                    "tool arguments"
                }
                (Part::ToolResult { id, .. }, _) => match tool_names.get(id) {
                    Some(name) => &format!("results of {name}"),
                    None => "tool results",
                },
                (Part::Reasoning { .. }, _) => "reasoning",
                // An image's bytes say nothing of its tokens.
                (Part::Image(_), _) => "images (not measured)",
                (Part::Other { .. }, _) => "other content",
                (Part::Text { .. }, Role::Assistant) => "assistant text",
                (Part::Text { .. }, Role::System) => "system messages",
                (Part::Text { .. }, Role::User | Role::Tool) => "user text",
            };
            add(what, part_bytes(part));
        }
    }
    let total = sizes.values().map(|(_, bytes)| bytes).sum::<usize>().max(1);
    let share = |(what, (count, bytes))| Share {
        what,
        count,
        bytes,
        share: bytes as f64 / total as f64,
    };
    let mut shares: Vec<Share> = sizes.into_iter().map(share).collect();
    shares.sort_by_key(|share| std::cmp::Reverse(share.bytes));
    shares
}

fn part_bytes(part: &Part) -> usize {
    match part {
        Part::Text { text } | Part::Reasoning { text } | Part::ToolResult { output: text, .. } => {
            text.len()
        }
        Part::ToolCall { input: json, .. } | Part::Other { value: json } => json.as_str().len(),
        Part::Image(_) => 0,
    }
}
