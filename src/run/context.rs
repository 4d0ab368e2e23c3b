//! What the model held at each moment, through rewinds and compactions.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::model::{Evidence, Kept, Key, Message, Seq, ToolSpec};

/// The `context` entity.
#[derive(Debug, Serialize)]
pub struct Context {
    pub system: Option<String>,
    pub tools: Option<Vec<ToolSpec>>,
    pub messages: Vec<Message>,
    /// The size of the latest request, unless the context has been cut since.
    pub tokens: Option<u64>,
    pub evidence: Evidence,
}

/// Something that the model was shown, by the index of its step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Entry {
    /// A text, or a tool call.
    Step(usize),
    /// A tool call's result.
    Result(usize),
}

impl Entry {
    pub fn step(self) -> usize {
        match self {
            Self::Step(step) | Self::Result(step) => step,
        }
    }
}

/// One state of the context: the newest link of a chain, or none.
pub(super) type Tip = Option<usize>;

#[derive(Clone, Copy, Debug)]
struct Link {
    entry: Entry,
    node: Option<Key>,
    previous: Tip,
}

/// Every state that the context has had, as chains that share their older links.
#[derive(Debug, Default)]
pub(super) struct History {
    links: Vec<Link>,
    tips: Vec<(Seq, Tip)>,
}

impl History {
    pub fn tip_at(&self, seq: Seq) -> Tip {
        let changes = self.tips.partition_point(|(from, _)| *from <= seq);
        self.tips.get(changes.checked_sub(1)?)?.1
    }

    pub fn entries(&self, tip: Tip) -> Vec<Entry> {
        self.entries_since(None, tip)
    }

    /// The newest state that two others both go on from.
    pub fn fork(&self, mut one: Tip, mut other: Tip) -> Tip {
        // A link's previous one always has a lower index.
        while one != other {
            let newer = if one > other { &mut one } else { &mut other };
            *newer = self.links.get((*newer)?)?.previous;
        }
        one
    }

    /// The entries of a state that an earlier one of its chain lacks.
    pub fn entries_since(&self, base: Tip, tip: Tip) -> Vec<Entry> {
        let newer = self
            .newest_first(tip)
            .take_while(|&(at, _)| Some(at) != base);
        let mut entries = Vec::from_iter(newer.map(|(_, entry)| entry));
        entries.reverse();
        entries
    }

    /// Each entry with the state that it ends.
    pub fn newest_first(&self, tip: Tip) -> impl Iterator<Item = (usize, Entry)> {
        std::iter::successors(tip, |&at| self.links.get(at)?.previous)
            .filter_map(|at| Some((at, self.links.get(at)?.entry)))
    }

    /// The seqs at which the context changed.
    pub fn seqs(&self) -> impl Iterator<Item = Seq> {
        self.tips.iter().map(|(seq, _)| *seq)
    }

    /// Oldest first.
    fn chain(&self, tip: Tip) -> Vec<Link> {
        let link = |tip: Tip| self.links.get(tip?).copied();
        let mut chain: Vec<Link> =
            std::iter::successors(link(tip), |newer| link(newer.previous)).collect();
        chain.reverse();
        chain
    }
}

/// Builds a [`History`] as a thread's marks are folded.
#[derive(Default)]
pub(super) struct Tracker {
    history: History,
    tip: Tip,
    node: Option<Key>,
    /// The context at the end of each node.
    ends: FxHashMap<Key, Tip>,
    /// A compaction's summary is still to come, and belongs in front of what was kept.
    summary_goes_first: bool,
}

impl Tracker {
    pub fn tip(&self) -> Tip {
        self.tip
    }

    pub fn start_node(&mut self, node: Key) {
        self.node = Some(node);
        self.ends.insert(node, self.tip);
    }

    pub fn push(&mut self, seq: Seq, entry: Entry) {
        let tip = self.link(self.tip, entry, self.node);
        self.move_to(seq, tip);
    }

    pub fn push_summary(&mut self, seq: Seq, entry: Entry) {
        if !std::mem::take(&mut self.summary_goes_first) {
            return self.push(seq, entry);
        }
        let kept = self.history.chain(self.tip);
        let summary = self.link(None, entry, self.node);
        self.rebuild(seq, summary, kept);
    }

    /// Returns the entries that left the context, and those that came back.
    pub fn rewind(&mut self, seq: Seq, to: Option<Key>) -> (Vec<Entry>, Vec<Entry>) {
        let Some(target) = to.map_or(Some(None), |node| self.ends.get(&node).copied()) else {
            return Default::default();
        };
        let fork = self.history.fork(self.tip, target);
        let [left, back] = [self.tip, target].map(|tip| self.history.entries_since(fork, tip));
        self.node = None;
        self.move_to(seq, target);
        (left, back)
    }

    pub fn forget(&mut self, seq: Seq, nodes: &[Key]) {
        let nodes: FxHashSet<Key> = nodes.iter().copied().collect();
        let is_forgotten = |link: &Link| link.node.is_some_and(|node| nodes.contains(&node));
        let mut chain = self.history.chain(self.tip);
        if let Some(first) = chain.iter().position(is_forgotten) {
            let base = chain[first].previous;
            self.rebuild(
                seq,
                base,
                chain
                    .drain(first..)
                    .filter(|link| !is_forgotten(link))
                    .collect(),
            );
        }
    }

    /// Returns the entries that left the context.
    pub fn compact(
        &mut self,
        seq: Seq,
        kept: &Kept,
        is_prompt: impl Fn(Entry) -> bool,
    ) -> Vec<Entry> {
        let mut reached = false;
        let (stay, leave): (Vec<Link>, Vec<Link>) = self
            .history
            .chain(self.tip)
            .into_iter()
            .partition(|link| match kept {
                Kept::Nothing => false,
                Kept::From(node) => {
                    reached |= link.node == Some(*node)
                        || (self.ends.get(node).is_some_and(|end| *end == link.previous));
                    reached
                }
                Kept::Nodes(nodes) => link.node.is_some_and(|node| nodes.contains(&node)),
                Kept::Prompts => is_prompt(link.entry),
            });
        self.summary_goes_first = *kept != Kept::Prompts;
        self.rebuild(seq, None, stay);
        leave.into_iter().map(|link| link.entry).collect()
    }

    pub fn finish(self) -> History {
        self.history
    }

    fn rebuild(&mut self, seq: Seq, base: Tip, links: Vec<Link>) {
        let tip = links.into_iter().fold(base, |previous, link| {
            self.link(previous, link.entry, link.node)
        });
        self.move_to(seq, tip);
    }

    fn link(&mut self, previous: Tip, entry: Entry, node: Option<Key>) -> Tip {
        self.history.links.push(Link {
            entry,
            node,
            previous,
        });
        Some(self.history.links.len() - 1)
    }

    fn move_to(&mut self, seq: Seq, tip: Tip) {
        if self.tip == tip {
            return;
        }
        self.tip = tip;
        if let Some(node) = self.node {
            self.ends.insert(node, tip);
        }
        self.history.tips.pop_if(|(last, _)| *last == seq);
        self.history.tips.push((seq, tip));
    }
}
