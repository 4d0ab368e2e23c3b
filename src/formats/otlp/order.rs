//! Sorts the spans of a file into conversations, and gives each its seq.
//!
//! Spans are numbered request by request, and within one by their starts, so that a log which grows only
//! adds seqs. But a span is exported when it ends, after those within it. One that cannot be read without
//! an enclosing span is numbered with that span's request.

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::content;
use super::document::{self, Below};
use super::span::{Kind, Span, context};
use crate::formats::fields::Fields;
use crate::formats::{Identity, Pick, Shelf, Slot};
use crate::model::Key;

/// As much of a span as its place depends on.
struct Node {
    record: Slot,
    /// The number of the request that held it.
    request: usize,
    id: Box<str>,
    parent: Option<Key>,
    start: u64,
    kind: Kind,
    session: Option<Box<str>>,
    has_usage: bool,
    has_content: bool,
    /// A turn that does not say what those within it were asked, or whose they are.
    is_bare: bool,
}

impl Node {
    fn of(span: &Span, record: Slot, request: usize) -> Self {
        let kind = span.kind();
        Self {
            record,
            request,
            id: span.id.as_str().into(),
            parent: span.parent_key(),
            start: span.start,
            kind,
            session: span.session().map(Into::into),
            has_usage: span.usage().is_some(),
            has_content: kind == Kind::Model && content::has_messages(span),
            is_bare: matches!(kind, Kind::Agent | Kind::Step)
                && span.stated_scope().is_none()
                && span.service().is_some()
                && content::task(span).is_none(),
        }
    }
}

/// A span's place in its conversation.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    request: usize,
    /// It follows spans within it, so it ends its request.
    is_late: bool,
    start: u64,
}

pub fn conversations(
    requests: &mut dyn Iterator<Item = Result<String>>,
    shelf: &mut Shelf<'_>,
) -> Result<Vec<(Identity, Vec<Pick>)>> {
    let mut traces = traces(requests, shelf)?;
    traces.retain(|_, nodes| nodes.values().any(|node| node.kind != Kind::Other));
    ensure!(
        !traces.is_empty(),
        "it holds OpenTelemetry spans, but none in the GenAI or OpenInference conventions"
    );
    let mut runs: IndexMap<Box<str>, Vec<(Rank, Slot)>> = IndexMap::new();
    for (trace, nodes) in traces {
        let spans = Tree::of(nodes).arrange();
        let usual = spans.iter().find_map(|(_, node, _)| node.session.clone());
        let usual = usual.unwrap_or_else(|| trace.into());
        for (rank, node, below) in spans {
            let mut record = node.record;
            if below != Below::default() && node.kind != Kind::Other {
                let noted = document::with_note(&shelf.get(&record)?, &below);
                record = shelf.put(noted)?;
            }
            let session = node.session.unwrap_or_else(|| usual.clone());
            runs.entry(session).or_default().push((rank, record));
        }
    }
    let scope = |(session, mut records): (Box<str>, Vec<(Rank, Slot)>)| {
        records.sort_by_key(|&(rank, _)| rank);
        let picks = records.into_iter().map(|(_, record)| record.into());
        (Identity::of(Some(session)), picks.collect())
    };
    Ok(runs.into_iter().map(scope).collect())
}

/// Puts a record for each span on the shelf.
fn traces(
    requests: &mut dyn Iterator<Item = Result<String>>,
    shelf: &mut Shelf<'_>,
) -> Result<IndexMap<String, IndexMap<Key, Node>>> {
    let mut traces: IndexMap<String, IndexMap<Key, Node>> = IndexMap::new();
    let mut logs: FxHashMap<_, Vec<Slot>> = FxHashMap::default();
    for (number, request) in requests.enumerate() {
        let request = request?;
        let request = Fields::of(&request);
        for log in document::log_records(&request) {
            logs.entry(context(&log))
                .or_default()
                .push(shelf.put(log.to_string())?);
        }
        for record in document::records(&request) {
            if let Some(span) = document::span_in(&record) {
                let nodes = traces.entry(span.trace.clone()).or_default();
                // A span that is sent again keeps its place.
                let number = nodes.get(&span.key()).map_or(number, |node| node.request);
                nodes.insert(
                    span.key(),
                    Node::of(&span, shelf.put(record.to_string())?, number),
                );
            }
        }
    }
    for ((trace, id), slots) in logs {
        let key = Key::of(&trace).and(&id);
        let Some(node) = traces.get_mut(&trace).and_then(|nodes| nodes.get_mut(&key)) else {
            continue;
        };
        let mut read = |slot: &Slot| anyhow::Ok(serde_json::from_str::<Value>(&shelf.get(slot)?)?);
        let mut record = read(&node.record)?;
        document::add_logs(&mut record, slots.iter().map(read).collect::<Result<_>>()?);
        if let Some(span) = document::span_in(&record) {
            *node = Node::of(&span, shelf.put(record.to_string())?, node.request);
        }
    }
    Ok(traces)
}

/// The spans of one trace, by their indexes.
struct Tree {
    nodes: Vec<Node>,
    parents: Vec<Option<usize>>,
    /// Each parent comes before its children.
    downwards: Vec<usize>,
}

impl Tree {
    fn of(nodes: IndexMap<Key, Node>) -> Self {
        let parent = |node: &Node| nodes.get_index_of(&node.parent?);
        let parents = Vec::from_iter(nodes.values().map(parent));
        let (mut downwards, mut is_seen) = (Vec::new(), vec![false; nodes.len()]);
        for index in 0..nodes.len() {
            // Marking a span on the way up also ends a circle of parents.
            let upwards = std::iter::successors(Some(index), |&at| parents[at]);
            let line = Vec::from_iter(
                upwards.take_while(|&at| !std::mem::replace(&mut is_seen[at], true)),
            );
            downwards.extend(line.into_iter().rev());
        }
        Self {
            nodes: nodes.into_values().collect(),
            parents,
            downwards,
        }
    }

    /// Whether the spans within this one are read the same before it as after it. So it is with a span
    /// that is not the application's, and with a bare turn around everything else.
    fn may_come_late(&self, at: usize, is_flat: bool) -> bool {
        let node = &self.nodes[at];
        let is_outermost =
            self.parents[at].is_none_or(|parent| self.nodes[parent].kind == Kind::Other);
        match node.kind {
            Kind::Other => true,
            Kind::Agent | Kind::Step => is_flat && is_outermost && node.is_bare,
            Kind::Model | Kind::Tool => false,
        }
    }

    /// Each span's rank, and its depth for a tie. Sessions are handed down on the way.
    fn ranks(&mut self) -> Vec<(Rank, usize)> {
        let is_frame = |node: &&Node| matches!(node.kind, Kind::Agent | Kind::Step);
        let is_flat = self.nodes.iter().filter(is_frame).count() <= 1;
        let mut ranks = vec![(Rank::default(), 0); self.nodes.len()];
        // The request that the spans within each must wait for.
        let mut awaited = vec![0; self.nodes.len()];
        for &at in &self.downwards {
            let parent = self.parents[at];
            let (outer, depth) = parent.map(|parent| ranks[parent]).unwrap_or_default();
            awaited[at] = parent.map_or(0, |parent| awaited[parent]);
            if let Some(parent) = parent
                .filter(|&it| self.nodes[at].session.is_none() && self.nodes[it].session.is_some())
            {
                self.nodes[at].session = self.nodes[parent].session.clone();
                awaited[at] = outer.request;
            }
            let rank = Rank {
                request: self.nodes[at].request.max(awaited[at]),
                is_late: false,
                // No child starts before its parent, whatever their clocks say.
                start: self.nodes[at].start.max(outer.start),
            };
            ranks[at] = (rank, depth + 1);
            if !self.may_come_late(at, is_flat) {
                awaited[at] = rank.request;
            }
        }
        ranks
    }

    /// The spans in order, each with what those within it hold.
    fn arrange(mut self) -> Vec<(Rank, Node, Below)> {
        let mut ranks = self.ranks();
        let mut belows = vec![Below::default(); self.nodes.len()];
        // Of the application's spans within each, the first request and the last span.
        let (mut first, mut last) = (
            vec![usize::MAX; self.nodes.len()],
            vec![None; self.nodes.len()],
        );
        for &at in self.downwards.iter().rev() {
            let node = &self.nodes[at];
            ranks[at].0.is_late = first[at] < ranks[at].0.request;
            belows[at].last = last[at].map(|last: usize| self.nodes[last].id.to_string());
            let Some(parent) = self.parents[at] else {
                continue;
            };
            let own = Some(at).filter(|_| node.kind != Kind::Other);
            first[parent] = first[parent]
                .min(first[at])
                .min(own.map_or(usize::MAX, |_| ranks[at].0.request));
            last[parent] = [last[parent], last[at], own]
                .into_iter()
                .flatten()
                .max_by_key(|&at| (ranks[at], at));
            let (held, below) = (belows[at].clone(), &mut belows[parent]);
            below.usage |= held.usage || node.has_usage;
            below.content |= held.content || node.has_content;
            below.model |= held.model || node.kind == Kind::Model;
            below.tool |= held.tool || node.kind == Kind::Tool;
        }
        let mut spans = Vec::from_iter(ranks.into_iter().zip(self.nodes).zip(belows));
        spans.sort_by_key(|&((rank, _), _)| rank);
        spans
            .into_iter()
            .map(|(((rank, _), node), below)| (rank, node, below))
            .collect()
    }
}
