//! A name for each stage and call that outlasts the run's growth, and the ways from a seq or a step to one.

use serde::Serialize;

use super::cursor::Cursor;
use super::notebook::{Notebook, step_title};
use crate::model::{Scope, Seq};
use crate::run::{Step, Thread};

/// A cursor with its name. A stage's number will not do as one: a live subagent's stages move the later ones.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Anchor {
    #[serde(flatten)]
    pub cursor: Cursor,
    pub scope: Scope,
    /// `31.2` is the second of the scope's stages that start at seq 31.
    pub at: String,
}

/// In the order in which steps have a claim to a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Hold {
    Starts,
    /// It has its result or a fragment there.
    Continues,
    /// It is a text that leads up to a stage's member.
    Leads,
}

/// A step that has a part in a record.
#[derive(Clone, Copy)]
pub struct Holder {
    pub seq: Seq,
    pub hold: Hold,
    pub step: usize,
    /// On a call only in a stage of several.
    pub cursor: Cursor,
}

pub(super) struct Anchors {
    /// For each stage, its place among those of its thread that start at its seq, from 1.
    ordinals: Vec<usize>,
    /// For each thread, by seq and then by claim.
    holders: Vec<Vec<Holder>>,
}

impl Anchors {
    pub(super) fn of(notebook: &Notebook) -> Self {
        let threads = notebook.run().threads().len();
        let (mut ordinals, mut holders) = (Vec::new(), vec![Vec::new(); threads]);
        let mut latest = vec![(0, 0); threads];
        for at in notebook.all() {
            let (seq, ordinal) = &mut latest[at.thread.index];
            *ordinal = if *seq == at.stage.seq {
                *ordinal + 1
            } else {
                1
            };
            *seq = at.stage.seq;
            ordinals.push(*ordinal);
            let is_group = at.calls() > 1;
            for (call, (member, own)) in at.members().enumerate() {
                let cursor = Cursor {
                    stage: at.index,
                    call: is_group.then_some(call),
                };
                let mut add = |seq, hold, step| {
                    holders[at.thread.index].push(Holder {
                        seq,
                        hold,
                        step,
                        cursor,
                    });
                };
                add(own.seq, Hold::Starts, member.step);
                for seq in own.seqs().filter(|&seq| seq != own.seq) {
                    add(seq, Hold::Continues, member.step);
                }
                for &note in &member.notes {
                    for seq in at.thread.steps.get(note).into_iter().flat_map(Step::seqs) {
                        add(seq, Hold::Leads, note);
                    }
                }
            }
        }
        for own in &mut holders {
            own.sort_by_key(|holder| (holder.seq, holder.hold));
            own.dedup_by_key(|holder| (holder.seq, holder.step));
        }
        Self { ordinals, holders }
    }
}

impl Holder {
    /// What tells it from others in its record: a text's voice, or a call's id, title, commands and files.
    pub fn handles(&self, thread: &Thread) -> Vec<String> {
        let Some(step) = thread.steps.get(self.step) else {
            return Vec::new();
        };
        let mut handles = vec![
            step.voice()
                .map_or_else(|| step_title(step), |it| it.name().to_owned()),
        ];
        if let Some(tool) = step.tool() {
            handles.push(tool.id.clone());
            handles.extend(tool.checks.iter().map(|check| check.command.clone()));
            handles.extend(tool.files.iter().map(|(name, _)| name.clone()));
        }
        handles
    }
}

impl Notebook {
    pub fn anchor(&self, cursor: Cursor) -> Option<Anchor> {
        let at = self.stage(cursor.stage)?;
        Some(Anchor {
            cursor,
            scope: at.thread.scope.clone(),
            at: format!(
                "{}.{}",
                at.stage.seq,
                self.anchors().ordinals.get(at.index)?
            ),
        })
    }

    /// The stage with this name. If the run has since made something else of it, what stands at its seq.
    pub fn named(&self, thread: &Thread, name: &str, call: Option<usize>) -> Option<Cursor> {
        let seq = name.split('.').next()?.parse().ok()?;
        let mut stages = self
            .holders_at(thread, seq)
            .iter()
            .map(|it| it.cursor.stage);
        let is_named = |stage: &usize| {
            self.anchor(Cursor::on(*stage))
                .is_some_and(|it| it.at == name)
        };
        match stages.find(is_named).and_then(|stage| self.stage(stage)) {
            Some(at) => Some(Cursor {
                stage: at.index,
                call: call.filter(|&call| call < at.calls()),
            }),
            None => self.locate(thread, seq),
        }
    }

    /// Where a step is shown, given its index.
    pub fn anchor_of_step(&self, thread: &Thread, step: usize) -> Option<Anchor> {
        let seq = thread.steps.get(step)?.seq;
        let own = self
            .holders_at(thread, seq)
            .iter()
            .find(|it| it.step == step);
        self.anchor(
            own.map(|it| it.cursor)
                .or_else(|| self.locate(thread, seq))?,
        )
    }

    pub fn holders(&self, thread: &Thread) -> &[Holder] {
        self.anchors()
            .holders
            .get(thread.index)
            .map_or(&[], Vec::as_slice)
    }

    pub fn holders_at(&self, thread: &Thread, seq: Seq) -> &[Holder] {
        let all = self.holders(thread);
        &all[all.partition_point(|it| it.seq < seq)..all.partition_point(|it| it.seq <= seq)]
    }

    /// The step that a record belongs to: a call's seq and its result's both select it, and so does that
    /// of a text leading up to it. Any other seq selects the last step before it, or else the first.
    /// The cursor is on a call only in a stage of several. `None` if the thread has no stage.
    pub fn locate(&self, thread: &Thread, seq: Seq) -> Option<Cursor> {
        let starts = || {
            self.holders(thread)
                .iter()
                .filter(|it| it.hold == Hold::Starts)
        };
        let found = (self.holders_at(thread, seq).first())
            .or_else(|| starts().rfind(|it| it.seq < seq))
            .or_else(|| starts().next());
        found.map(|holder| holder.cursor)
    }

    /// As [`Self::locate`], but of several steps in the record, the one with this [handle](Holder::handles).
    pub fn locate_about(&self, thread: &Thread, seq: Seq, about: &str) -> Option<Cursor> {
        let is_meant = |holder: &&Holder| holder.handles(thread).iter().any(|it| it == about);
        let meant = self.holders_at(thread, seq).iter().find(is_meant);
        meant
            .map(|it| it.cursor)
            .or_else(|| self.locate(thread, seq))
    }
}
