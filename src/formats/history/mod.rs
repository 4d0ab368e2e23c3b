//! For traces that record whole requests. Each repeats the conversation, so only what a request adds to
//! the one before becomes a step, and what it no longer holds leaves the context.

pub mod outcome;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::codex::{self, Cells};
use super::fields::Fields;
use super::{Facts, notes, tools};
use crate::model::{
    Compaction, Fact, Image, Json, Kept, Key, Part, Request, Role, Setup, Text, ToolCall,
    ToolResult, Voice,
};

const MAX_THREADS: usize = 16;
const MAX_OPEN_CALLS: usize = 64;

/// One scope's conversation, as the last request and its reply left it.
#[derive(Default, Serialize, Deserialize)]
pub struct History {
    current: Vec<Seen>,
    /// Other conversations that the program holds with the model, the latest last.
    aside: Vec<Vec<Seen>>,
    nodes: u64,
    system: Option<Key>,
    tools: Option<Key>,
    open: Vec<ToolCall>,
    cells: Cells,
    /// The model was asked for a summary, which the next request that drops anything holds.
    summarised: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Seen {
    print: Key,
    node: u64,
    /// Text of the latest reply, which a program may reword before it sends it back.
    fresh: bool,
}

/// How to take a request.
#[derive(Clone, Copy)]
pub struct Reading {
    /// It holds only what is new.
    pub continues: bool,
    /// New text in the user's role may be a prompt.
    pub prompts: bool,
    /// Reads a result, given its call. `None` if the format records calls and results elsewhere.
    pub results: Option<ReadResult>,
}

type ReadResult = fn(Option<&ToolCall>, &str, &str, Option<bool>) -> ToolResult;

/// A part of a request, with the images and reasoning that go with it.
struct Piece<'a> {
    role: Role,
    part: &'a Part,
    print: Key,
    before: Vec<&'a str>,
    images: Vec<Image>,
}

impl History {
    /// Whether the request goes on from one seen before.
    pub fn knows(&self, request: &Request) -> bool {
        let pieces = pieces_of(request);
        let mut threads = self.aside.iter().chain([&self.current]);
        threads.any(|thread| overlap(thread, &pieces) > 0)
    }

    pub fn expect_summary(&mut self) {
        self.summarised = true;
    }

    /// A prompt that is recorded apart from the request that will hold it.
    pub fn prompt(&mut self, text: Text, out: &mut Facts) {
        let seen = self.node(text_print(Role::User, &text.text), out);
        self.current.push(seen);
        out.push(Fact::Text(text));
    }

    /// Gives the steps that the request adds.
    pub fn request(&mut self, request: &Request, reading: Reading, out: &mut Facts) {
        self.setup(request, out);
        let pieces = pieces_of(request);
        let mut matched = vec![None; pieces.len()];
        let (mut reworded, mut summary) = (false, false);
        if reading.continues {
            // Its prompt may have been given already.
            let is_last = |piece: &Piece<'_>| {
                self.current
                    .last()
                    .is_some_and(|last| last.print == piece.print)
            };
            if let Some((_, slot)) = pieces
                .iter()
                .zip(&mut matched)
                .find(|(piece, _)| is_last(piece))
            {
                *slot = self.current.pop();
            }
        } else {
            self.choose_thread(&pieces, out);
            let mut gone = align(&std::mem::take(&mut self.current), &pieces, &mut matched);
            let mut unseen = pieces
                .iter()
                .zip(&matched)
                .filter(|(_, seen)| seen.is_none());
            reworded =
                gone.iter().any(|seen| seen.fresh) && unseen.any(|(piece, _)| piece.is_reply());
            summary = std::mem::take(&mut self.summarised) && !gone.is_empty();
            gone.retain(|seen| !(reworded && seen.fresh));
            if summary {
                let kept = Kept::Nodes(matched.iter().flatten().map(Seen::key).collect());
                out.push(Fact::Compaction(Compaction {
                    kept,
                    ..Compaction::default()
                }));
                summary = !has_sealed_summary(request);
            } else if !gone.is_empty() {
                out.push(Fact::Forget(gone.iter().map(Seen::key).collect()));
            }
        }
        for (piece, seen) in pieces.into_iter().zip(matched) {
            let seen = seen.unwrap_or_else(|| {
                let seen = self.node(piece.print, out);
                if !(reworded && piece.is_reply()) {
                    let voice = piece.voice(reading.prompts, &mut summary);
                    self.step(piece, voice, None, reading, out);
                }
                seen
            });
            self.current.push(Seen {
                fresh: false,
                ..seen
            });
        }
    }

    /// Gives the response of the model call that was just opened.
    pub fn reply(&mut self, call: Key, parts: &[Part], reading: Reading, out: &mut Facts) {
        let (pieces, trailing) = pieces(Role::Assistant, parts);
        for (index, piece) in (0u64..).zip(pieces) {
            let seen = self.node(piece.print, out);
            self.current.push(Seen {
                fresh: piece.is_reply(),
                ..seen
            });
            self.step(
                piece,
                Voice::Reply,
                Some(call.and(index.to_le_bytes())),
                reading,
                out,
            );
        }
        push_reasoning(&trailing, Some(call), out);
    }

    fn setup(&mut self, request: &Request, out: &mut Facts) {
        fn if_changed<T: Clone + Serialize>(last: &mut Option<Key>, now: Option<&T>) -> Option<T> {
            let key = Key::of(Json::of(now?).as_str());
            now.filter(|_| last.replace(key) != Some(key)).cloned()
        }
        let setup = Setup {
            system: if_changed(&mut self.system, request.system.as_ref()),
            tools: if_changed(&mut self.tools, request.tools.as_ref()),
            inactive_tools: None,
        };
        if setup != Setup::default() {
            out.push(Fact::Setup(setup));
        }
    }

    /// Goes back to an earlier conversation if the request has more in common with it.
    fn choose_thread(&mut self, pieces: &[Piece<'_>], out: &mut Facts) {
        let shared = overlap(&self.current, pieces);
        let others = self.aside.iter().map(|thread| overlap(thread, pieces));
        let best = others.zip(0..).max().filter(|&(best, _)| best > shared);
        if let Some((_, index)) = best {
            let thread = self.aside.remove(index);
            let to = thread.iter().max_by_key(|seen| seen.node).map(Seen::key);
            out.push(Fact::Rewind { to });
            self.aside
                .push(std::mem::replace(&mut self.current, thread));
        } else if shared.saturating_mul(2) < self.current.len() {
            self.aside.push(self.current.clone());
        }
        keep_last(&mut self.aside, MAX_THREADS);
    }

    fn node(&mut self, print: Key, out: &mut Facts) -> Seen {
        self.nodes += 1;
        let seen = Seen {
            print,
            node: self.nodes,
            fresh: false,
        };
        out.push(Fact::Node(seen.key()));
        seen
    }

    fn step(
        &mut self,
        piece: Piece<'_>,
        voice: Voice,
        id: Option<Key>,
        reading: Reading,
        out: &mut Facts,
    ) {
        push_reasoning(&piece.before, id, out);
        let words = match (piece.part, reading.results) {
            (Part::Text { text }, _) => text.as_str(),
            (Part::Image(_), _) => "",
            (Part::ToolCall { id, name, input }, Some(_)) => {
                let id = if id.is_empty() {
                    format!("call-{}", self.nodes)
                } else {
                    id.clone()
                };
                let mut call = tools::call(id, name, input.clone());
                // A provider's id is unique; one as short as `call_1` is a counter.
                call.key = (call.id.len() > 20).then(|| Key::of(&call.id).and(name));
                if let Some(call) = self.cells.call(call, out) {
                    outcome::push_call(call.clone(), out);
                    self.open.push(call);
                }
                return keep_last(&mut self.open, MAX_OPEN_CALLS);
            }
            (
                Part::ToolResult {
                    id,
                    output,
                    is_error,
                },
                Some(read),
            ) => {
                let index = self
                    .open
                    .iter()
                    .position(|call| id.is_empty() || call.id == *id);
                let call = index.map(|index| self.open.remove(index));
                if self.cells.awaits(id) {
                    let answer = ToolResult {
                        images: piece.images,
                        ..codex::output::result(id, output.clone())
                    };
                    return self.cells.answer(answer, vec![output.clone()], out);
                }
                let id = call.as_ref().map_or(id, |call| &call.id);
                let result = read(call.as_ref(), id, output, *is_error);
                return out.push(Fact::ToolResult(ToolResult {
                    images: piece.images,
                    ..result
                }));
            }
            _ => return,
        };
        out.push(Fact::Text(Text {
            id,
            images: piece.images,
            ..Text::new(voice, words)
        }));
    }
}

impl Seen {
    fn key(&self) -> Key {
        Key::of(self.node.to_le_bytes())
    }
}

impl Piece<'_> {
    fn is_reply(&self) -> bool {
        self.role == Role::Assistant && matches!(self.part, Part::Text { .. })
    }

    fn is_injected(&self) -> bool {
        matches!(self.part, Part::Text { text } if is_injected(text))
    }

    fn voice(&self, prompts: bool, summary: &mut bool) -> Voice {
        match self.role {
            Role::System => Voice::System,
            Role::Assistant => Voice::Reply,
            Role::Tool => Voice::Injected,
            Role::User if self.is_injected() => Voice::Injected,
            Role::User if matches!(self.part, Part::Text { .. }) && std::mem::take(summary) => {
                Voice::Summary
            }
            Role::User if prompts => Voice::Prompt,
            Role::User => Voice::Injected,
        }
    }
}

/// Whether a harness, and not the user, wrote this text in the user's role.
pub fn is_injected(text: &str) -> bool {
    let text = text.trim_start();
    notes::seems_injected(text) || text.starts_with("Observation:") || text.starts_with("Call id:")
}

/// A provider that compacts gives back an item that only it can read, and no words.
fn has_sealed_summary(request: &Request) -> bool {
    let is_sealed = |part: &Part| {
        matches!(part, Part::Other { value }
            if Fields::of(value.as_str()).get("type").source().contains("compaction"))
    };
    let mut parts = request.messages.iter().flat_map(|message| &message.parts);
    parts.any(is_sealed)
}

fn pieces_of(request: &Request) -> Vec<Piece<'_>> {
    let messages = request.messages.iter();
    messages
        .flat_map(|message| pieces(message.role, &message.parts).0)
        .collect()
}

/// A message's pieces, and any reasoning after the last. Reasoning identifies nothing, as it is often
/// not sent back; nor does a result's text, which may be cleared later.
fn pieces(role: Role, parts: &[Part]) -> (Vec<Piece<'_>>, Vec<&str>) {
    let mut pieces: Vec<Piece<'_>> = Vec::new();
    let mut reasoning = Vec::new();
    for part in parts {
        let mut images = Vec::new();
        let print = match part {
            Part::Text { text } if text.trim().is_empty() => continue,
            Part::Text { text } => text_print(role, text),
            Part::ToolCall { id, name, .. } => Key::of("call").and(id).and(name),
            Part::ToolResult { id, .. } => Key::of("result").and(id),
            Part::Reasoning { text } => {
                reasoning.push(text.as_str());
                continue;
            }
            Part::Image(image) => {
                if let Some(last) = pieces.last_mut() {
                    last.images.push(image.clone());
                    continue;
                }
                images.push(image.clone());
                Key::of(image.data.as_deref().unwrap_or_default())
            }
            Part::Other { .. } => continue,
        };
        // Images that come first belong to the text that follows them.
        if matches!(part, Part::Text { .. })
            && let Some(leading) = pieces.pop_if(|last| matches!(last.part, Part::Image(_)))
        {
            images = leading.images;
        }
        pieces.push(Piece {
            role,
            part,
            print,
            before: std::mem::take(&mut reasoning),
            images,
        });
    }
    (pieces, reasoning)
}

fn text_print(role: Role, text: &str) -> Key {
    Key::of(role.name()).and(text.trim())
}

fn push_reasoning(texts: &[&str], id: Option<Key>, out: &mut Facts) {
    if !texts.is_empty() {
        out.push(Fact::Text(Text {
            id,
            ..Text::new(Voice::Reasoning, texts.join("\n"))
        }));
    }
}

/// How many pieces a thread holds, apart from the notes that a harness puts in every conversation.
fn overlap(thread: &[Seen], pieces: &[Piece<'_>]) -> usize {
    let prints: rustc_hash::FxHashSet<Key> = thread.iter().map(|seen| seen.print).collect();
    let telling = pieces
        .iter()
        .filter(|piece| piece.role != Role::System && !piece.is_injected());
    telling
        .filter(|piece| prints.contains(&piece.print))
        .count()
}

/// Pairs pieces with what the thread holds, in order, and returns what is left of the thread.
fn align(thread: &[Seen], pieces: &[Piece<'_>], matched: &mut [Option<Seen>]) -> Vec<Seen> {
    let old: Vec<Key> = thread.iter().map(|seen| seen.print).collect();
    let new: Vec<Key> = pieces.iter().map(|piece| piece.print).collect();
    // A diff may pair a repeated prompt with its later copy, so the common start is settled first.
    let same = old
        .iter()
        .zip(&new)
        .take_while(|(old, new)| old == new)
        .count();
    let start = DiffOp::Equal {
        old_index: 0,
        new_index: 0,
        len: same,
    };
    let rest = capture_diff_slices(Algorithm::Myers, &old[same..], &new[same..]);
    let mut gone = Vec::new();
    for (offset, op) in [(0, start)]
        .into_iter()
        .chain(rest.into_iter().map(|op| (same, op)))
    {
        let held = thread
            .iter()
            .skip(offset + op.old_range().start)
            .take(op.old_range().len());
        if matches!(op, DiffOp::Equal { .. }) {
            let slots = matched.iter_mut().skip(offset + op.new_range().start);
            slots.zip(held).for_each(|(slot, seen)| *slot = Some(*seen));
        } else {
            gone.extend(held);
        }
    }
    gone
}

/// Drops the oldest items, so that a reader's state stays small.
pub fn keep_last<T>(items: &mut Vec<T>, count: usize) {
    items.drain(..items.len().saturating_sub(count));
}
