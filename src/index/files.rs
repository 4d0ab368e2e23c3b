//! Which files a run touched and when, so that a file's state needs only a few short stretches of the run.

use std::ops::RangeInclusive;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::FILES;
use crate::model::{Scope, Seq, path};
use crate::records::archive::BROKEN_INDEX;
use crate::records::{Archive, Lane};
use crate::run::{FileState, Run, Step, Thread, fold};
use crate::shell::MayWrite;
use crate::store::Store;

/// A place to start folding is kept about every so many records.
const RECORDS_PER_START: Seq = 32;

/// Seqs that no step reaches into or out of, so that they can be folded alone.
type Block = RangeInclusive<Seq>;

#[derive(Serialize, Deserialize)]
struct Part<'a> {
    root: Option<&'a str>,
    /// Of each lane, to tell an index that a load has yet to bring up to date. Only the last part has them.
    heads: Vec<Seq>,
    agents: Vec<Agent<'a>>,
}

/// Its lists are encoded apart, so that passing over one is cheap.
#[derive(Serialize, Deserialize)]
struct Agent<'a> {
    scope: Scope,
    lane: Scope,
    /// A list of the seqs at which some of its blocks start.
    starts: &'a [u8],
    /// A list of [`Doubt`]s.
    doubts: &'a [u8],
    /// Each file's name, and a list of its [`Touched`].
    files: Vec<(&'a str, &'a [u8])>,
}

#[derive(Serialize, Deserialize)]
struct Touched {
    seq: Seq,
    block: Block,
    base: bool,
    is_copy: bool,
}

/// A call that may have written to files without showing how.
#[derive(Serialize, Deserialize)]
struct Doubt<'a> {
    block: Block,
    /// `None` for any file.
    #[serde(borrow)]
    paths: Option<Vec<&'a str>>,
}

fn heads(archive: &Archive) -> Vec<Seq> {
    archive.lanes().iter().map(Lane::head).collect()
}

pub(super) fn encode(part: &Run) -> Result<Vec<u8>> {
    let lists = part
        .threads()
        .iter()
        .map(Lists::of)
        .collect::<postcard::Result<Vec<_>>>()?;
    let agents = part
        .threads()
        .iter()
        .zip(&lists)
        .map(|(thread, lists)| Agent {
            scope: thread.scope.clone(),
            lane: part.lane(thread).scope.clone(),
            starts: &lists.starts,
            doubts: &lists.doubts,
            files: thread
                .files
                .keys()
                .map(String::as_str)
                .zip(lists.touches.iter().map(Vec::as_slice))
                .collect(),
        });
    let is_last = part.main().head == part.lane(part.main()).head();
    Ok(postcard::to_stdvec(&Part {
        root: part.root(),
        heads: if is_last {
            heads(part.archive())
        } else {
            Vec::new()
        },
        agents: agents.collect(),
    })?)
}

/// The encoded lists of an [`Agent`].
struct Lists {
    starts: Vec<u8>,
    doubts: Vec<u8>,
    touches: Vec<Vec<u8>>,
}

impl Lists {
    fn of(thread: &Thread) -> postcard::Result<Self> {
        let blocks = blocks(thread);
        let block_at = |seq: Seq| {
            let next = blocks.get(blocks.partition_point(|block| *block.end() < seq));
            next.filter(|block| block.contains(&seq))
                .cloned()
                .unwrap_or(seq..=seq)
        };
        let mut starts = Vec::from_iter(blocks.iter().map(|block| *block.start()));
        starts.dedup_by(|later, kept| *later < *kept + RECORDS_PER_START);
        let doubts = thread.steps.iter().filter_map(|step| {
            let paths = match step.lasting_doubt()? {
                MayWrite::Nothing => return None,
                MayWrite::Anything => None,
                MayWrite::Paths(paths) => Some(paths.iter().map(String::as_str).collect()),
            };
            Some(Doubt {
                block: block_at(step.seq),
                paths,
            })
        });
        let touches = thread.files.values().map(|touches| {
            postcard::to_stdvec(&Vec::from_iter(touches.iter().map(|touch| Touched {
                seq: touch.spot.seq,
                block: block_at(touch.spot.seq),
                base: touch.base,
                is_copy: touch.is_copy,
            })))
        });
        Ok(Self {
            starts: postcard::to_stdvec(&starts)?,
            doubts: postcard::to_stdvec(&Vec::from_iter(doubts))?,
            touches: touches.collect::<postcard::Result<_>>()?,
        })
    }
}

fn blocks(thread: &Thread) -> Vec<Block> {
    let span = |step: &Step| {
        let touches = step
            .tool()
            .into_iter()
            .flat_map(|tool| thread.touches(tool));
        step.seq
            ..=touches
                .map(|(_, touch)| touch.spot.seq)
                .fold(step.last_seq(), Seq::max)
    };
    merged(thread.steps.iter().map(span).collect())
}

/// In order and apart.
fn merged(mut spans: Vec<Block>) -> Vec<Block> {
    spans.sort_by_key(|span| *span.start());
    spans.dedup_by(|later, kept| {
        let overlaps = later.start() <= kept.end();
        if overlaps {
            *kept = *kept.start()..=*kept.end().max(later.end());
        }
        overlaps
    });
    spans
}

pub fn touched_any(store: &Store, run: i64, names: &[String]) -> Result<bool> {
    let index = FileIndex::read(store, run)?;
    let agents = index.agents()?;
    let mut files = agents.iter().flat_map(|agent| &agent.files);
    Ok(files.any(|(touched, _)| names.iter().any(|name| name == touched)))
}

pub struct FileIndex {
    parts: Vec<Vec<u8>>,
    root: Option<String>,
    heads: Vec<Seq>,
}

impl FileIndex {
    /// `None` unless it covers every seq: not while it lags behind the records, nor once a source was rewritten.
    pub fn load(archive: &Archive) -> Result<Option<Self>> {
        let index = Self::read(archive.store(), archive.row().pk)?;
        Ok((!archive.was_rewritten() && index.heads == heads(archive)).then_some(index))
    }

    fn read(store: &Store, run: i64) -> Result<Self> {
        let parts = store.run_index(run, FILES)?;
        let start = parts
            .last()
            .map(|last| postcard::from_bytes(last))
            .transpose();
        let (root, heads) = start.context(BROKEN_INDEX)?.unwrap_or_default();
        Ok(Self { parts, root, heads })
    }

    /// The main agent comes once for each part.
    fn agents(&self) -> Result<Vec<Agent<'_>>> {
        let mut agents = Vec::new();
        for part in &self.parts {
            agents.extend(
                postcard::from_bytes::<Part<'_>>(part)
                    .context(BROKEN_INDEX)?
                    .agents,
            );
        }
        Ok(agents)
    }

    pub fn root(&self) -> Option<&str> {
        self.root.as_deref()
    }

    pub fn scopes_of(&self, name: &str) -> Result<Vec<Scope>> {
        let agents = self.agents()?.into_iter();
        let mut scopes = Vec::from_iter(
            agents
                .filter(|agent| agent.touches(name).is_some())
                .map(|agent| agent.scope),
        );
        scopes.sort_by_key(|scope| !scope.is_main());
        scopes.dedup();
        Ok(scopes)
    }

    /// One agent's last view of a file as of `seq`, and the seq of the touch that left it so.
    pub fn state(
        &self,
        archive: &Arc<Archive>,
        scope: &Scope,
        name: &str,
        seq: Seq,
    ) -> Result<Option<(Seq, FileState)>> {
        let mut parts = self.agents()?;
        parts.retain(|agent| agent.scope == *scope);
        let mut touches: Vec<Touched> = list(parts.iter().filter_map(|agent| agent.touches(name)))?;
        touches.retain(|touch| touch.seq <= seq);
        let (Some(agent), Some(last)) = (parts.last(), touches.last()) else {
            return Ok(None);
        };
        let doubts = list(parts.iter().map(|agent| agent.doubts))?;
        let starts: Vec<Seq> = list(parts.iter().map(|agent| agent.starts))?;
        // A call that is still open at `seq` is a doubt, however it ends.
        let open = starts.into_iter().rfind(|&start| start <= seq).unwrap_or(1)..=seq;
        let blocks = blocks_behind(name, &touches, &doubts)
            .into_iter()
            .chain([open]);
        let cut_short = blocks
            .filter(|block| *block.start() <= seq)
            .map(|block| *block.start()..=seq.min(*block.end()));
        let lane = archive
            .lanes()
            .iter()
            .position(|lane| lane.scope == agent.lane);
        let run = fold::stretches(
            Arc::clone(archive),
            lane.context(BROKEN_INDEX)?,
            &merged(cut_short.collect()),
            self.root.clone(),
        )?;
        let thread = run.thread(scope).context(BROKEN_INDEX)?;
        Ok(Some((last.seq, run.file_at(thread, name, thread.head)?)))
    }
}

impl<'a> Agent<'a> {
    fn touches(&self, name: &str) -> Option<&'a [u8]> {
        let at = self
            .files
            .binary_search_by_key(&name, |(name, _)| name)
            .ok()?;
        self.files.get(at).map(|(_, touches)| *touches)
    }
}

fn list<'a, T: Deserialize<'a>>(parts: impl Iterator<Item = &'a [u8]>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    for part in parts {
        all.append(&mut postcard::from_bytes(part).context(BROKEN_INDEX)?);
    }
    Ok(all)
}

/// All that bears on a file after its last touch: those since it was wholly known, and the first doubt after each.
fn blocks_behind(name: &str, touches: &[Touched], doubts: &[Doubt<'_>]) -> Vec<Block> {
    let (_, touches) = touches.split_at(touches.iter().rposition(|touch| touch.base).unwrap_or(0));
    let mut blocks = Vec::new();
    for touch in touches {
        if touch.is_copy {
            return vec![1..=Seq::MAX];
        }
        blocks.push(touch.block.clone());
        let (_, later) = doubts
            .split_at(doubts.partition_point(|doubt| doubt.block.start() <= touch.block.end()));
        for Doubt { block, paths } in later {
            let Some(paths) = paths else {
                blocks.push(block.clone());
                break;
            };
            // This one may yet show what it wrote.
            if paths
                .iter()
                .any(|written| path::below(written, name).is_some())
            {
                blocks.push(block.clone());
            }
        }
    }
    blocks
}
