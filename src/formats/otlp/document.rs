//! Sorts the spans of a file into conversations, each in the order in which its spans started.
//!
//! A record is an export request with one span and that span's log records. Since a reader cannot look
//! ahead, a span that encloses others also carries a note of what they hold.

use anyhow::{Result, bail};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::content;
use super::span::{Kind, Span, context};
use crate::formats::fields::Fields;
use crate::formats::provider::{elements, first};
use crate::formats::{Identity, Items};
use crate::model::Key;

const RESOURCES: &[&str] = &["resourceSpans", "resource_spans", "batches"];
const SCOPES: &[&str] = &["scopeSpans", "scope_spans", "instrumentationLibrarySpans"];
const NOTE: &str = "agentdbgBelow";

/// What a span's descendants hold.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Below {
    pub usage: bool,
    pub model: bool,
    pub tool: bool,
    /// The messages of a model call.
    pub content: bool,
    /// The id of the last of them that is the application's.
    pub last: Option<String>,
}

pub fn identify(records: &[&str]) -> Option<Identity> {
    let holds_spans = |record: &&str| {
        let root = Fields::of(record);
        let resources = root.any(RESOURCES);
        let resources = if resources.is_present() {
            resources
        } else {
            root.get("trace").fields().any(RESOURCES)
        };
        resources
            .items()
            .iter()
            .any(|resource| resource.fields().any(SCOPES).is_present())
    };
    records.iter().any(holds_spans).then(Identity::default)
}

/// The span in a record.
pub fn open(record: &str) -> serde_json::Result<Option<(Span, Below)>> {
    let request: Value = serde_json::from_str(record)?;
    let logs: Vec<Value> = log_records(&request).cloned().collect();
    let below = Below::deserialize(&request[NOTE]).unwrap_or_default();
    let found = spans_of(&request).next();
    Ok(found.map(|place| (Span::new(place.span, place.resource, &logs), below)))
}

struct Place<'a> {
    resource: &'a Value,
    scope: &'a Value,
    span: &'a Value,
}

fn list<'a>(holder: &'a Value, keys: &[&str]) -> &'a [Value] {
    first(holder, keys).map_or(&[], elements)
}

fn spans_of(request: &Value) -> impl Iterator<Item = Place<'_>> {
    let resources = list(request.get("trace").unwrap_or(request), RESOURCES).iter();
    resources.flat_map(|batch| {
        list(batch, SCOPES).iter().flat_map(move |group| {
            let scope = first(group, &["scope", "instrumentationLibrary"]).unwrap_or(&Value::Null);
            elements(&group["spans"]).iter().map(move |span| Place {
                resource: &batch["resource"],
                scope,
                span,
            })
        })
    })
}

fn log_records(request: &Value) -> impl Iterator<Item = &Value> {
    let resources = list(request, &["resourceLogs", "resource_logs"]).iter();
    let groups = resources.flat_map(|batch| list(batch, &["scopeLogs", "scope_logs"]));
    groups.flat_map(|group| list(group, &["logRecords", "log_records"]))
}

struct Node<'a> {
    place: Place<'a>,
    logs: &'a [Value],
    span: Span,
    below: Below,
    session: Option<String>,
}

pub fn conversations(values: &[&str]) -> Result<Option<Vec<Items>>> {
    let requests: Vec<Value> = values
        .iter()
        .filter_map(|text| serde_json::from_str(text).ok())
        .collect();
    let mut logs: FxHashMap<_, Vec<Value>> = FxHashMap::default();
    for log in requests.iter().flat_map(log_records) {
        logs.entry(context(log)).or_default().push(log.clone());
    }
    let mut traces: IndexMap<String, IndexMap<Key, Node<'_>>> = IndexMap::new();
    for place in requests.iter().flat_map(spans_of) {
        let logs = logs
            .get(&context(place.span))
            .map_or(&[][..], Vec::as_slice);
        let span = Span::new(place.span, place.resource, logs);
        let session = span.session().map(str::to_owned);
        let trace = traces.entry(span.trace.clone()).or_default();
        trace.insert(
            span.key(),
            Node {
                place,
                logs,
                span,
                below: Below::default(),
                session,
            },
        );
    }
    traces.retain(|_, nodes| nodes.values().any(|node| node.span.kind() != Kind::Other));
    if traces.is_empty() {
        bail!("it holds OpenTelemetry spans, but none in the GenAI or OpenInference conventions");
    }
    let mut runs: IndexMap<String, Vec<(u64, String)>> = IndexMap::new();
    for (trace, nodes) in traces {
        let nodes = arrange(nodes);
        let usual = nodes
            .iter()
            .find_map(|(_, node)| node.session.clone())
            .unwrap_or(trace);
        for (start, node) in nodes {
            let session = node.session.clone().unwrap_or_else(|| usual.clone());
            runs.entry(session)
                .or_default()
                .push((start, node.record()));
        }
    }
    let items = |(session, mut records): (String, Vec<(u64, String)>)| {
        records.sort_by_key(|&(start, _)| start);
        Items {
            identity: Identity::of(Some(session)),
            records: records.into_iter().map(|(_, record)| record).collect(),
        }
    };
    Ok(Some(runs.into_iter().map(items).collect()))
}

/// A trace's spans by start, no child before its parent whatever their clocks say, with sessions handed
/// down and contents handed up.
fn arrange(nodes: IndexMap<Key, Node<'_>>) -> Vec<(u64, Node<'_>)> {
    let parents: Vec<Option<usize>> = nodes
        .values()
        .map(|node| nodes.get_index_of(&node.span.parent_key()?))
        .collect();
    let mut nodes: Vec<Node<'_>> = nodes.into_values().collect();
    let mut placed: Vec<Option<(u64, usize)>> = vec![None; nodes.len()];
    for index in 0..nodes.len() {
        let mut line = Vec::new();
        let mut next = Some(index);
        // Marking a span on the way up also ends a circle of parents.
        while let Some(at) = next.filter(|&at| placed[at].is_none()) {
            placed[at] = Some((0, 0));
            line.push(at);
            next = parents[at];
        }
        for at in line.into_iter().rev() {
            let (after, depth) = parents[at]
                .and_then(|parent| placed[parent])
                .unwrap_or_default();
            placed[at] = Some((nodes[at].span.start.max(after), depth + 1));
            if nodes[at].session.is_none() {
                nodes[at].session = parents[at].and_then(|parent| nodes[parent].session.clone());
            }
        }
    }
    let rank = |at: usize| (placed[at].unwrap_or_default(), at);
    let mut last: Vec<Option<usize>> = vec![None; nodes.len()];
    let mut order: Vec<usize> = (0..nodes.len()).collect();
    order.sort_by_key(|&at| std::cmp::Reverse(rank(at)));
    for at in order {
        nodes[at].below.last = last[at].map(|last| nodes[last].span.id.clone());
        let Some(parent) = parents[at] else { continue };
        let (span, held) = (&nodes[at].span, nodes[at].below.clone());
        let kind = span.kind();
        let usage = held.usage || span.usage().is_some();
        let content = held.content || (kind == Kind::Model && content::has_messages(span));
        let own = Some(at).filter(|_| kind != Kind::Other);
        last[parent] = [last[parent], last[at], own]
            .into_iter()
            .flatten()
            .max_by_key(|&at| rank(at));
        let below = &mut nodes[parent].below;
        below.usage |= usage;
        below.content |= content;
        below.model |= held.model || kind == Kind::Model;
        below.tool |= held.tool || kind == Kind::Tool;
    }
    let mut ranked: Vec<_> = nodes
        .into_iter()
        .enumerate()
        .map(|(at, node)| (rank(at), node))
        .collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked
        .into_iter()
        .map(|(((start, _), _), node)| (start, node))
        .collect()
}

impl Node<'_> {
    fn record(&self) -> String {
        let Place {
            resource,
            scope,
            span,
        } = self.place;
        let mut request = json!({"resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": scope, "spans": [span]}]}]});
        if !self.logs.is_empty() {
            request["resourceLogs"] = json!([{"scopeLogs": [{"logRecords": self.logs}]}]);
        }
        if self.below != Below::default() && self.span.kind() != Kind::Other {
            request[NOTE] = json!(self.below);
        }
        request.to_string()
    }
}
