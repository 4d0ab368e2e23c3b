//! What one recorded change wrote and removed.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::text::{Shape, gist};
use crate::analysis::line_diff::{LineDiff, Mark};
use crate::model::{FileChange, FileOp, Scope, Seq, Time};
use crate::run::FileState;

/// A record of a stored run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RecordRef {
    pub run: i64,
    pub scope: Scope,
    pub seq: Seq,
}

pub struct Edit {
    pub record: RecordRef,
    pub time: Option<Time>,
    pub call: String,
    /// Resolved, on the agent's machine.
    pub path: String,
    pub passages: Vec<Passage>,
    pub removed: Vec<EditLine>,
    /// It replaced content that the record does not give, so any line may have been there before.
    pub is_blind: bool,
    /// It may begin and end within lines.
    pub is_fragment: bool,
    pub deletes: bool,
    pub copy_of: Option<String>,
}

/// Adjacent lines that an edit left, without those of no weight.
#[derive(Default)]
pub struct Passage {
    pub lines: Vec<EditLine>,
}

pub struct EditLine {
    pub shape: Shape,
    pub gist: String,
    /// False for context, and for a line that the edit only moved or indented.
    pub is_written: bool,
}

impl Edit {
    pub fn of(record: RecordRef, time: Option<Time>, call: &str, change: &FileChange) -> Self {
        let whole = change.before.as_ref().and_then(|before| {
            let mut state = FileState::default();
            state.apply(change, None);
            let after = state
                .content
                .or((change.op == FileOp::Delete).then(String::new));
            Some(LineDiff::between(before, &after?))
        });
        let is_partial = whole.is_none();
        let diff = whole.or_else(|| LineDiff::of_edits([&change.op]));
        let (passages, removed) = sides(&diff.unwrap_or_default());
        Self {
            record,
            time,
            call: call.to_owned(),
            path: change.path.clone(),
            passages,
            removed,
            is_blind: is_partial && matches!(change.op, FileOp::Write { created: false, .. }),
            is_fragment: is_partial && matches!(change.op, FileOp::Replace { .. }),
            deletes: change.op == FileOp::Delete,
            copy_of: match &change.op {
                FileOp::CopyOf { from } => Some(from.clone()),
                _ => None,
            },
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = &EditLine> {
        self.passages.iter().flat_map(|passage| &passage.lines)
    }

    pub fn written(&self) -> impl Iterator<Item = &EditLine> {
        self.lines().filter(|line| line.is_written)
    }

    /// Whether it is the same change by the same call, as a fork's copy is.
    pub fn repeats(&self, other: &Self) -> bool {
        let key = |line: &EditLine| line.shape.exact;
        self.call == other.call && self.lines().map(key).eq(other.lines().map(key))
    }
}

pub fn weight<'a>(lines: impl IntoIterator<Item = &'a EditLine>) -> usize {
    lines.into_iter().map(|line| line.shape.weight).sum()
}

fn sides(diff: &LineDiff) -> (Vec<Passage>, Vec<EditLine>) {
    let (mut passages, mut removed) = (Vec::new(), Vec::new());
    for hunk in &diff.hunks {
        let mut passage = Passage::default();
        for line in &hunk.lines {
            let made = EditLine {
                shape: Shape::of(&line.text),
                gist: gist(&line.text),
                is_written: line.mark == Mark::Added,
            };
            match line.mark {
                _ if made.shape.weight == 0 => {}
                Mark::Removed => removed.push(made),
                Mark::Same | Mark::Added => passage.lines.push(made),
            }
        }
        passages.push(passage);
    }
    let mut spare: FxHashMap<u64, usize> = FxHashMap::default();
    for line in &removed {
        *spare.entry(line.shape.exact).or_default() += 1;
    }
    let lines = passages.iter_mut().flat_map(|passage| &mut passage.lines);
    for line in lines.filter(|line| line.is_written) {
        if let Some(left @ 1..) = spare.get_mut(&line.shape.exact) {
            (*left, line.is_written) = (*left - 1, false);
        }
    }
    (passages, removed)
}

impl Passage {
    /// Its gist, and the stretches of that which the edit wrote.
    pub fn joined(&self) -> (String, Vec<Range<usize>>) {
        let (mut text, mut written) = (String::new(), Vec::new());
        for lines in self.lines.chunk_by(|a, b| a.is_written == b.is_written) {
            let start = text.len();
            text.extend(lines.iter().map(|line| line.gist.as_str()));
            written.extend(lines[0].is_written.then_some(start..text.len()));
        }
        (text, written)
    }
}
