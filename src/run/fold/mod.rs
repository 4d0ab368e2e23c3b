//! The fold from a run's marks to its threads.

mod builder;
mod replays;
mod subagents;

use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexMap;
use rayon::prelude::*;

use super::file_names::FileNames;
use super::{Flaws, Run, Spot};
use crate::model::{Fact, Scope, Seq, Time, path};
use crate::records::marks::Gist;
use crate::records::{Archive, Published};
use builder::Builder;
use replays::Replays;
use subagents::Ties;

#[derive(Default)]
struct Fold {
    builders: IndexMap<Scope, Builder, rustc_hash::FxBuildHasher>,
    ties: Ties,
    replays: Replays,
    flaws: Flaws,
}

/// With a `cut` (a lane and a seq), the other lanes stop at that record's time.
pub fn fold(archive: Arc<Archive>, cut: Option<(usize, Seq)>) -> Result<Run> {
    let mut fold = Fold::new();
    let (cut_lane, cut_seq) = cut.unwrap_or((0, Seq::MAX));
    fold.note_lanes_before(&archive, cut_lane)?;
    let clock = fold.add_lane(&archive, cut_lane, cut_seq, None)?;
    let is_cut_short = archive
        .lanes()
        .get(cut_lane)
        .is_some_and(|lane| cut_seq < lane.head());
    for lane in (0..archive.lanes().len()).filter(|&lane| lane != cut_lane) {
        fold.add_lane(&archive, lane, Seq::MAX, clock.filter(|_| is_cut_short))?;
    }
    complete(fold, archive)
}

/// Each lane up to a seq of its own.
pub fn up_to(archive: Arc<Archive>, head_of: impl Fn(&Scope) -> Seq) -> Result<Run> {
    let mut fold = Fold::new();
    for (index, lane) in archive.lanes().iter().enumerate() {
        fold.add_lane(&archive, index, head_of(&lane.scope), None)?;
    }
    complete(fold, archive)
}

fn complete(mut fold: Fold, archive: Arc<Archive>) -> Result<Run> {
    fold.add_side_files(&archive)?;
    let published = Published::of(archive.row());
    let recorded = fold
        .builders
        .values()
        .find_map(|builder| builder.thread.about.cwd.as_deref());
    let root = recorded
        .or(published.cwd.as_deref())
        .map(|cwd| path::resolve(None, cwd));
    fold.finish(archive, root).with_own_checks()
}

impl Fold {
    fn new() -> Self {
        let mut fold = Self::default();
        fold.builder(0, Scope::MAIN);
        fold
    }

    fn finish(self, archive: Arc<Archive>, root: Option<String>) -> Run {
        let mut names = FileNames::new(root);
        let builders = self.builders.into_values();
        let mut threads: Vec<_> = builders.map(|builder| builder.finish(&mut names)).collect();
        threads.sort_by_key(|thread| (!thread.scope.is_main(), thread.started_at));
        for (index, thread) in threads.iter_mut().enumerate() {
            thread.index = index;
        }
        self.ties.apply(&mut threads);
        Run {
            archive,
            threads,
            names,
            flaws: self.flaws,
            file_memos: Default::default(),
        }
    }

    /// For a lane that is folded out of its turn, and may replay these.
    fn note_lanes_before(&mut self, archive: &Archive, end: usize) -> Result<()> {
        for (index, lane) in archive.lanes().iter().enumerate().take(end) {
            for piece in lane.pieces(Seq::MAX) {
                let records = archive.marks(piece.chunk)?;
                let held = records.iter().filter(|it| it.seq <= piece.last_seq());
                for mark in held.flat_map(|record| &record.marks) {
                    if !archive.is_echo(lane, &mark.scope) {
                        self.replays.note(index, &mark.gist);
                    }
                }
            }
        }
        Ok(())
    }

    /// Stops after the seq `last` or at a record later than `end`, and returns the latest time in what was folded.
    fn add_lane(
        &mut self,
        archive: &Archive,
        index: usize,
        last: Seq,
        end: Option<Time>,
    ) -> Result<Option<Time>> {
        let Some(lane) = archive.lanes().get(index) else {
            return Ok(None);
        };
        let mut head = lane.head().min(last);
        let mut clock: Vec<(Seq, Time)> = Vec::new();
        let pieces = lane.pieces(head);
        // A few chunks at a time, so that the marks of a long run are never all in memory.
        let marks = pieces.chunks(32).flat_map(|batch| {
            let batch = batch.par_iter().with_min_len(8);
            batch
                .map(|piece| archive.marks(piece.chunk))
                .collect::<Vec<_>>()
        });
        'lane: for (piece, marks) in pieces.iter().zip(marks) {
            let held = marks?
                .into_iter()
                .take_while(|record| record.seq <= piece.last_seq());
            for record in held {
                let time = record.marks.iter().filter_map(|mark| mark.time).min();
                if end.is_some() && time > end {
                    head = record.seq - 1;
                    break 'lane;
                }
                if let Some(time) =
                    time.filter(|time| clock.last().is_none_or(|(_, latest)| time > latest))
                {
                    clock.push((record.seq, time));
                }
                for mut mark in record.marks {
                    if archive.is_echo(lane, &mark.scope) {
                        if !matches!(mark.gist, Gist::Damaged(_)) {
                            continue;
                        }
                        mark.scope = lane.scope.clone();
                    }
                    if archive.lanes().len() > 1 {
                        mark.gist = self.replays.sift(index, mark.gist);
                    }
                    self.add(
                        index,
                        Spot {
                            seq: record.seq,
                            index: mark.index,
                        },
                        mark.time,
                        mark.scope,
                        mark.gist,
                    );
                }
            }
        }
        if head > 0 {
            self.builder(index, lane.scope.clone());
        }
        let clock: Arc<[(Seq, Time)]> = clock.into();
        for builder in self
            .builders
            .values_mut()
            .filter(|builder| builder.thread.lane == index)
        {
            builder.thread.head = head;
            builder.thread.clock = Arc::clone(&clock);
        }
        Ok(clock.last().map(|(_, time)| *time))
    }

    fn add(&mut self, lane: usize, spot: Spot, time: Option<Time>, scope: Scope, gist: Gist) {
        let gist = match gist {
            Gist::Damaged(damage) => {
                self.flaws.damaged.push((scope.clone(), spot.seq, damage));
                Gist::Tick
            }
            Gist::Unknown(kind) => {
                *self.flaws.unknown.entry(kind).or_default() += 1;
                Gist::Tick
            }
            Gist::Subagent(subagent) => {
                self.ties.add(*subagent, Some((scope.clone(), spot.seq)));
                Gist::Tick
            }
            other => other,
        };
        let builder = self.builder(lane, scope);
        // A thread's seqs are those of one source, so what another says in its name cannot be placed.
        if builder.thread.lane == lane {
            builder.add(spot, time, gist);
        }
    }

    fn builder(&mut self, lane: usize, scope: Scope) -> &mut Builder {
        self.builders
            .entry(scope)
            .or_insert_with_key(|scope| Builder::new(scope.clone(), lane))
    }

    fn add_side_files(&mut self, archive: &Archive) -> Result<()> {
        let Some(side_facts) = archive
            .format()
            .side_facts
            .filter(|_| self.builders.len() > 1)
        else {
            return Ok(());
        };
        for file in &archive.side_files_with_facts()? {
            // `verify` reports a damaged side file; the run reads well enough without it.
            for fact in side_facts(&file.name, &archive.side_text(file).unwrap_or_default()) {
                if let Fact::Subagent(subagent) = fact {
                    self.ties.add(subagent, None);
                }
            }
        }
        Ok(())
    }
}

/// The main thread that some marks make, for a test that needs no store.
#[cfg(test)]
pub fn thread_of(records: Vec<crate::records::marks::Marked>, root: &str) -> super::Thread {
    let mut builder = Builder::new(Scope::MAIN, 0);
    for record in records {
        for mark in record.marks {
            let spot = Spot {
                seq: record.seq,
                index: mark.index,
            };
            builder.add(spot, mark.time, mark.gist);
        }
    }
    builder.finish(&mut FileNames::new(Some(root.to_owned())))
}
