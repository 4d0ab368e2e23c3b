//! The store's runs as witnesses: their edits, chosen by the index, and the commits that they made.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use anyhow::{Context, Result};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::change::Change;
use super::edit::{Edit, RecordRef};
use crate::git::Commit;
use crate::index::{Filter, Summary, TouchRow, changes_named};
use crate::model::{Fact, Time};
use crate::records::archive::BROKEN_INDEX;
use crate::records::{Archive, Lane};
use crate::run::{Effect, Run, Step, Thread};
use crate::shell::TreeOp;
use crate::store::Store;

/// Git notes whole seconds.
pub const TICK_MS: i64 = 1000;
/// A commit that a run printed the id of is looked for this near its time, since clocks differ.
const CLOCK_SKEW_MS: i64 = 15 * 60 * 1000;
/// Lines that are moved are taken out within so many changes of being put in.
const NEARBY_CHANGES: usize = 6;

/// A record that changed a file.
#[derive(Clone)]
pub struct Lead {
    pub record: RecordRef,
    pub time: Option<Time>,
    /// As its run names it.
    pub name: String,
}

pub struct Runs<'a> {
    store: &'a Store,
    summaries: FxHashMap<i64, Summary>,
    opened: FxHashMap<i64, Rc<Run>>,
    edits: FxHashMap<RecordRef, Vec<Rc<Edit>>>,
    /// By run, the records that are worth reading while their chunk is decoded for another's sake.
    expected: FxHashMap<i64, Vec<RecordRef>>,
    /// By run, all its changes in order.
    changes: FxHashMap<i64, Rc<[Lead]>>,
}

impl<'a> Runs<'a> {
    pub fn of(store: &'a Store) -> Result<Self> {
        let listed = Filter::everything()
            .runs(store)
            .map(|it| it.map(|it| (it.pk, it.summary)));
        Ok(Self {
            store,
            summaries: listed.collect::<Result<_>>()?,
            opened: FxHashMap::default(),
            edits: FxHashMap::default(),
            expected: FxHashMap::default(),
            changes: FxHashMap::default(),
        })
    }

    pub fn count(&self) -> usize {
        self.summaries.len()
    }

    pub fn summary(&self, run: i64) -> Result<&Summary> {
        self.summaries.get(&run).context(BROKEN_INDEX)
    }

    pub fn open(&mut self, run: i64) -> Result<Rc<Run>> {
        Ok(Rc::clone(match self.opened.entry(run) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => {
                let row = self.store.run_by_pk(run)?.context(BROKEN_INDEX)?;
                slot.insert(Rc::new(Run::open(self.store, row)?))
            }
        }))
    }

    /// The changes to files of this name, in any folder.
    pub fn leads_named(&self, name: &str) -> Result<Vec<Lead>> {
        let lead = |(
            run,
            TouchRow {
                path,
                scope,
                seq,
                time,
                ..
            },
        )| Lead {
            record: RecordRef { run, scope, seq },
            time,
            name: path,
        };
        Ok(changes_named(self.store, name)?
            .into_iter()
            .map(lead)
            .collect())
    }

    /// Says which files will be asked about, so that no chunk is decoded once for each.
    pub fn expect<'p>(&mut self, paths: impl Iterator<Item = &'p str>) -> Result<()> {
        self.expected.clear();
        for name in FxHashSet::from_iter(paths.filter_map(|path| path.rsplit('/').next())) {
            for Lead { record, .. } in self.leads_named(name)? {
                self.expected.entry(record.run).or_default().push(record);
            }
        }
        Ok(())
    }

    fn changes_of(&mut self, run: i64) -> Result<Rc<[Lead]>> {
        let opened = self.open(run)?;
        Ok(Rc::clone(
            self.changes
                .entry(run)
                .or_insert_with(|| leads_of(&opened).into()),
        ))
    }

    /// The changes to any file between two times.
    pub fn leads_between(&mut self, from: i64, to: i64) -> Result<Vec<Lead>> {
        let mut leads = Vec::new();
        for run in self.active(from, to) {
            leads.extend_from_slice(&self.changes_of(run)?);
        }
        leads.retain(|lead| {
            lead.time
                .is_some_and(|time| (from..=to).contains(&time.millis()))
        });
        Ok(leads)
    }

    /// The other edits that an edit's run made at about the same time.
    pub fn near(&mut self, edit: &Edit) -> Result<Vec<Rc<Edit>>> {
        let leads = self.changes_of(edit.record.run)?;
        let at = leads
            .iter()
            .position(|lead| lead.record == edit.record)
            .unwrap_or(0);
        let end = leads.len().min(at + NEARBY_CHANGES + 1);
        let mut near = self.edits(&leads[at.saturating_sub(NEARBY_CHANGES)..end])?;
        near.retain(|other| !std::ptr::eq(&**other, edit));
        Ok(near)
    }

    /// Every edit in these records, of which only those not yet read are decoded.
    pub fn edits(&mut self, leads: &[Lead]) -> Result<Vec<Rc<Edit>>> {
        let mut records = Vec::from_iter(leads.iter().map(|lead| &lead.record));
        records.sort();
        records.dedup();
        let mut unread: BTreeMap<i64, Vec<&RecordRef>> = BTreeMap::new();
        for record in records.iter().filter(|it| !self.edits.contains_key(it)) {
            unread.entry(record.run).or_default().push(record);
        }
        let jobs = Vec::from_iter(unread.into_iter().map(|(run, records)| {
            let expected = self.expected.get(&run).into_iter().flatten();
            let expected = expected.filter(|it| !self.edits.contains_key(it));
            let archive = self.opened.get(&run).map(|run| run.archive().clone());
            (run, archive, records, Vec::from_iter(expected))
        }));
        let store = self.store;
        let read = jobs
            .into_par_iter()
            .map(|(run, archive, mut records, expected)| {
                let archive = match archive {
                    Some(archive) => archive,
                    None => {
                        Archive::open(store, store.run_by_pk(run)?.context(BROKEN_INDEX)?)?.into()
                    }
                };
                let chunk_of =
                    |record: &RecordRef| lane_of(&archive, record)?.chunk_at(record.seq)?.pk;
                let chunks = FxHashSet::from_iter(records.iter().map(|it| chunk_of(it)));
                records.extend(
                    expected
                        .into_iter()
                        .filter(|it| chunks.contains(&chunk_of(it))),
                );
                records.sort();
                records.dedup();
                let read = |record: &RecordRef| Ok((record.clone(), edits_in(&archive, record)?));
                records.into_iter().map(read).collect::<Result<Vec<_>>>()
            });
        for (record, edits) in read.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            self.edits
                .insert(record, edits.into_iter().map(Rc::new).collect());
        }
        let edits = records
            .into_iter()
            .filter_map(|record| self.edits.get(record));
        Ok(edits.flatten().cloned().collect())
    }

    /// Leaves out what a fork copied from the run that it is a fork of.
    pub fn without_copies(&self, mut edits: Vec<Rc<Edit>>) -> Vec<Rc<Edit>> {
        let summary = |edit: &Edit| self.summaries.get(&edit.record.run);
        let is_fork = |edit: &Edit| summary(edit).is_some_and(|it| it.forked_from.is_some());
        edits.sort_by_cached_key(|edit| (edit.call.clone(), self.seniority(edit.record.run)));
        let by_call = edits.chunk_by(|a, b| a.call == b.call);
        let originals = by_call.flat_map(|same| {
            let is_copy = |(at, edit): &(usize, &Rc<Edit>)| {
                same[..*at].iter().any(|other| {
                    other.record.run != edit.record.run
                        && (other.time == edit.time || is_fork(edit))
                        && other.repeats(edit)
                })
            };
            Vec::from_iter(same.iter().enumerate().filter(|it| !is_copy(it)))
        });
        originals.map(|(_, edit)| Rc::clone(edit)).collect()
    }

    /// Of runs that share a history, the least is the original.
    fn seniority(&self, run: i64) -> impl Ord + use<> {
        self.summaries.get(&run).map(|it| {
            let is_fork = it.forked_from.is_some();
            (
                is_fork,
                it.view_rank(),
                it.started_at,
                it.updated_at,
                it.id.clone(),
            )
        })
    }

    pub fn maker_of(&mut self, change: &Change) -> Result<Option<RecordRef>> {
        change.commit.as_ref().map_or(Ok(None), |it| self.maker(it))
    }

    /// The call that made a commit, or the one that it was rebased from, by the record of its result.
    pub fn maker(&mut self, commit: &Commit) -> Result<Option<RecordRef>> {
        for time in [commit.authored, commit.committed].map(Time::millis) {
            let (from, to) = (time - CLOCK_SKEW_MS, time + CLOCK_SKEW_MS);
            for pk in self.active(from, to) {
                let run = self.open(pk)?;
                for (thread, step) in run.steps() {
                    if overlaps(step, from, to) && made(&run, thread, step, commit)? {
                        let (scope, seq) = (thread.scope.clone(), step.last_seq());
                        return Ok(Some(RecordRef {
                            run: pk,
                            scope,
                            seq,
                        }));
                    }
                }
            }
            if commit.authored == commit.committed {
                break;
            }
        }
        Ok(None)
    }

    /// The originals come first.
    fn active(&self, from: i64, to: i64) -> Vec<i64> {
        let is_active = |run: &Summary| {
            let times = run.started_at.zip(run.updated_at);
            times.is_some_and(|(start, end)| start.millis() <= to && from <= end.millis())
        };
        let active = self.summaries.iter().filter(|(_, run)| is_active(run));
        let mut runs = Vec::from_iter(active.map(|(pk, _)| *pk));
        runs.sort_by_cached_key(|run| self.seniority(*run));
        runs
    }
}

fn overlaps(step: &Step, from: i64, to: i64) -> bool {
    let times = step
        .time
        .zip(step.outcome().and_then(|outcome| outcome.time));
    times.is_some_and(|(start, end)| start.millis() <= to && from <= end.millis())
}

fn made(run: &Run, thread: &Thread, step: &Step, commit: &Commit) -> Result<bool> {
    let may_commit = |subject: &str| subject.contains("commit") || subject.ends_with('…');
    if !step.tool().is_some_and(|tool| may_commit(&tool.subject)) {
        return Ok(false);
    }
    let time = commit.authored.millis();
    for change in run.tree_changes(thread, step, None)?.changes {
        let TreeOp::Commit { id, .. } = change.op else {
            continue;
        };
        if id.is_some_and(|id| commit.id.starts_with(&id)) {
            return Ok(true);
        }
        // A quiet or a rebased commit is known by its time and its words.
        if overlaps(step, time, time + TICK_MS)
            && let Some(call) = run.tool_call(thread, step)?
            && let crate::model::Action::Shell { command, .. } = call.action
            && super::text::gist(&command).contains(&super::text::gist(&commit.subject))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A run's changes, in order.
fn leads_of(run: &Run) -> Vec<Lead> {
    let mut leads = Vec::new();
    for (thread, step) in run.steps() {
        let touches = step
            .tool()
            .into_iter()
            .flat_map(|tool| thread.touches(tool));
        for (name, touch) in touches.filter(|(_, touch)| touch.effect != Effect::Read) {
            let (scope, seq) = (thread.scope.clone(), touch.spot.seq);
            leads.push(Lead {
                record: RecordRef {
                    run: run.archive().row().pk,
                    scope,
                    seq,
                },
                time: step.outcome().and_then(|outcome| outcome.time),
                name: name.to_owned(),
            });
        }
    }
    leads
}

/// A subagent without a file of its own is in the main agent's.
fn lane_of<'a>(archive: &'a Archive, record: &RecordRef) -> Option<&'a Lane> {
    archive.lane(&record.scope).or(archive.lanes().first())
}

fn edits_in(archive: &Archive, at: &RecordRef) -> Result<Vec<Edit>> {
    let lane = lane_of(archive, at).context(BROKEN_INDEX)?;
    let edits = archive.with_record(lane, at.seq, |record, _| {
        let own = record.events.iter().filter(|event| event.scope == at.scope);
        Vec::from_iter(own.filter_map(|event| match &event.fact {
            Fact::File {
                change,
                call: Some(call),
            } if !change.op.is_read() => Some(Edit::of(at.clone(), event.time, call, change)),
            _ => None,
        }))
    })?;
    Ok(edits.unwrap_or_default())
}
