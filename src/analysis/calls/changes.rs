//! What differs between a model call's request and the one before.

use anyhow::Result;
use serde::Serialize;
use similar::{Algorithm, DiffTag};

use super::detail::numbered;
use crate::analysis::line_diff::LineDiff;
use crate::model::{Evidence, Json, Key, Message, Request, Scope, Seq, ToolSpec};
use crate::run::{Run, Thread};

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct RequestChanges {
    pub number: usize,
    pub scope: Scope,
    pub seq: Seq,
    /// The weaker of the two requests'.
    pub evidence: Evidence,
    pub messages_added: Vec<Message>,
    pub messages_dropped: Vec<Message>,
    /// `None`, like the other lists of tools and `system`, unless both requests record them.
    pub tools_added: Option<Vec<String>>,
    pub tools_removed: Option<Vec<String>>,
    pub tools_changed: Option<Vec<String>>,
    /// Has no hunks if the system prompt is the same.
    pub system: Option<LineDiff>,
}

impl RequestChanges {
    /// For each of these calls, numbered from 1. The first call is compared with an empty request.
    pub fn of(
        run: &Run,
        thread: &Thread,
        numbers: impl IntoIterator<Item = usize>,
    ) -> Result<Vec<Self>> {
        let log = run.request_log(thread)?;
        let compare = |number: usize| {
            let call = numbered(thread, number)?;
            let [before, request] = match thread.call(number - 1) {
                Some(earlier) => run.request_pair(thread, [earlier, call], log.as_deref())?,
                None => {
                    let empty = Request {
                        system: Some(String::new()),
                        tools: Some(Vec::new()),
                        messages: Vec::new(),
                        evidence: Evidence::Exact,
                        missing: Vec::new(),
                    };
                    [empty, run.request(thread, call, log.as_deref())?]
                }
            };
            Ok(Self::between(
                &before,
                &request,
                number,
                &thread.scope,
                call.seq,
            ))
        };
        numbers.into_iter().map(compare).collect()
    }

    fn between(old: &Request, new: &Request, number: usize, scope: &Scope, seq: Seq) -> Self {
        let key =
            |message: &Message| Key::of(message.role.name()).and(Json::of(&message.parts).as_str());
        let keys = |request: &Request| Vec::from_iter(request.messages.iter().map(key));
        let (mut messages_added, mut messages_dropped) = (Vec::new(), Vec::new());
        for op in similar::capture_diff_slices(Algorithm::Myers, &keys(old), &keys(new)) {
            if op.tag() != DiffTag::Equal {
                messages_dropped
                    .extend_from_slice(old.messages.get(op.old_range()).unwrap_or_default());
                messages_added
                    .extend_from_slice(new.messages.get(op.new_range()).unwrap_or_default());
            }
        }
        let tools = old.tools.as_deref().zip(new.tools.as_deref());
        let is_missing = |_: &ToolSpec, other: Option<&ToolSpec>| other.is_none();
        let differs =
            |tool: &ToolSpec, other: Option<&ToolSpec>| other.is_some_and(|it| it != tool);
        Self {
            number,
            scope: scope.clone(),
            seq,
            evidence: old.evidence.max(new.evidence),
            messages_added,
            messages_dropped,
            tools_added: tools.map(|(old, new)| names(new, old, is_missing)),
            tools_removed: tools.map(|(old, new)| names(old, new, is_missing)),
            tools_changed: tools.map(|(old, new)| names(new, old, differs)),
            system: (old.system.as_ref().zip(new.system.as_ref()))
                .map(|(old, new)| LineDiff::between(old, new)),
        }
    }
}

/// The names of the tools that `picks` accepts, given each one's namesake among the others.
fn names(
    tools: &[ToolSpec],
    others: &[ToolSpec],
    picks: fn(&ToolSpec, Option<&ToolSpec>) -> bool,
) -> Vec<String> {
    let picked =
        |tool: &&ToolSpec| picks(tool, others.iter().find(|other| other.name == tool.name));
    tools
        .iter()
        .filter(picked)
        .map(|tool| tool.name.clone())
        .collect()
}
