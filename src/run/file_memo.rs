//! A file's state before each of its touches. Asking for them in order replays the file once in all.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::files::telling;
use super::{FileState, Moment, MomentKind, Run, Thread, Touch};
use crate::model::Seq;

/// By the file's name.
#[derive(Default)]
pub(super) struct FileMemos(Mutex<FxHashMap<String, Memo>>);

struct Memo {
    moments: Vec<MomentRef>,
    /// How many of the moments `state` comes after.
    applied: usize,
    state: FileState,
}

/// A [`Moment`] by its indexes, since a run cannot hold a borrow of itself.
struct MomentRef {
    thread: usize,
    seq: Seq,
    is_touch: bool,
    /// Among the thread's touches of the file, or else its steps.
    index: usize,
}

impl MomentRef {
    fn to(moment: &Moment<'_>, name: &str) -> Option<Self> {
        let thread = moment.thread;
        let (is_touch, index) = match moment.kind {
            MomentKind::Touch(touch) => (true, thread.files.get(name)?.element_offset(touch)?),
            MomentKind::Doubt(step) => (false, thread.steps.element_offset(step)?),
        };
        Some(Self {
            thread: thread.index,
            seq: moment.seq,
            is_touch,
            index,
        })
    }

    fn get<'a>(&self, run: &'a Run, name: &str) -> Option<Moment<'a>> {
        let thread = run.threads().get(self.thread)?;
        let kind = if self.is_touch {
            MomentKind::Touch(thread.files.get(name)?.get(self.index)?)
        } else {
            MomentKind::Doubt(thread.steps.get(self.index)?)
        };
        Some(Moment {
            thread,
            seq: self.seq,
            kind,
        })
    }
}

impl Memo {
    fn of(run: &Run, name: &str) -> Self {
        let moments = run.file_moments(name, None);
        let moments = Vec::from_iter(telling(&moments).filter_map(|it| MomentRef::to(it, name)));
        Self {
            moments,
            applied: 0,
            state: FileState::default(),
        }
    }
}

impl Run {
    /// What all agents knew of a file just before one of its touches.
    pub fn file_before(&self, thread: &Thread, name: &str, touch: &Touch) -> Result<FileState> {
        let mut memos = self
            .file_memos
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let Memo {
            moments,
            applied,
            state,
        } = (memos.entry(name.to_owned())).or_insert_with(|| Memo::of(self, name));
        let get = |moment: &MomentRef| moment.get(self, name);
        let position = thread.position(touch.spot.seq);
        let earlier =
            moments.partition_point(|it| get(it).is_some_and(|it| it.position() < position));
        let is_other = |moment: &Moment<'_>| !matches!(moment.kind, MomentKind::Touch(other) if std::ptr::eq(other, touch));
        let wanted = earlier
            + moments[earlier..]
                .iter()
                .filter_map(get)
                .take_while(is_other)
                .count();

        if wanted < *applied {
            (*applied, *state) = (0, FileState::default());
        }
        let is_base = |moment| get(moment).is_some_and(|it| it.is_base());
        if let Some(base) = moments[*applied..wanted].iter().rposition(is_base) {
            (*applied, *state) = (*applied + base, FileState::default());
        }
        for moment in moments[*applied..wanted].iter().filter_map(get) {
            self.advance(state, &moment)?;
            *applied += 1;
        }
        Ok(state.clone())
    }
}
