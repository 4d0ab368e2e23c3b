//! One model call, whole.

use anyhow::{Context as _, Result};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;

use super::CallRow;
use crate::analysis::cost::Prices;
use crate::model::{Error, Part, Request, Role, ToolSpec};
use crate::run::{Call, Run, Thread};
use crate::text::plural;

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
        let call = numbered(thread, number)?;
        let row = super::rows(run, thread, prices)?
            .into_iter()
            .nth(number - 1);
        let request = run.request(thread, call, run.request_log(thread)?.as_deref())?;
        Self::with(run, thread, row.context("the call has no row")?, request)
    }

    /// Visits every call without reading the conversation again for each. Its request has only the messages
    /// after those that it shares with the one before, and comes with the count of them all.
    pub fn in_turn(
        run: &Run,
        thread: &Thread,
        prices: &Prices,
        mut visit: impl FnMut(Self, usize) -> Result<()>,
    ) -> Result<()> {
        let (log, mut messages) = (run.request_log(thread)?, Vec::new());
        for (row, call) in super::rows(run, thread, prices)?
            .into_iter()
            .zip(&thread.calls)
        {
            let (replaced, mut request) = match thread.call(row.number - 1) {
                Some(earlier) => {
                    let [before, request] =
                        run.request_pair(thread, [earlier, call], log.as_deref())?;
                    (before.messages, request)
                }
                None => (Vec::new(), run.request(thread, call, log.as_deref())?),
            };
            let alike = replaced
                .iter()
                .zip(&request.messages)
                .take_while(|(a, b)| a == b)
                .count();
            messages.truncate(messages.len().saturating_sub(replaced.len()));
            let shared = messages.len() + alike;
            messages.append(&mut request.messages);
            let mut detail = Self::with(
                run,
                thread,
                row,
                Request {
                    messages,
                    ..request
                },
            )?;
            messages = std::mem::take(&mut detail.request.messages);
            detail.request.messages = messages[shared..].to_vec();
            visit(detail, messages.len())?;
        }
        Ok(())
    }

    fn with(run: &Run, thread: &Thread, row: CallRow, request: Request) -> Result<Self> {
        let call = numbered(thread, row.number)?;
        let context_window = thread.about.context_window.filter(|&size| size > 0);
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
    }
}

pub(super) fn composition(request: &Request) -> Vec<Share> {
    let mut sizes = IndexMap::<String, (usize, usize), FxBuildHasher>::default();
    let mut add = |what: &str, bytes: usize| match sizes.get_mut(what) {
        Some((count, sum)) => (*count, *sum) = (*count + 1, *sum + bytes),
        None => drop(sizes.insert(what.to_owned(), (1, bytes))),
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
                    tool_names.insert(id, ["results of ", name].concat());
                    "tool arguments"
                }
                (Part::ToolResult { id, .. }, _) => {
                    tool_names.get(id).map_or("tool results", String::as_str)
                }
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
