//! Each line of a file with the step that wrote it.

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::Serialize;
use similar::DiffTag;

use super::line_diff::{self, LineDiff, Mark};
use crate::model::{Evidence, FileOp, Scope, Seq};
use crate::run::{Effect, FileState, Moment, MomentKind, Position, Run};

#[derive(Clone, Debug, Serialize)]
pub struct BlamedLine {
    /// From 1.
    pub line: usize,
    /// Without its `\n`.
    pub text: String,
    #[serde(flatten)]
    pub author: Author,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Author {
    pub origin: LineOrigin,
    pub scope: Scope,
    /// Where the line was written, or else where it was first seen.
    pub seq: Seq,
    /// The call that wrote it.
    pub tool: Option<String>,
    pub tool_call_id: Option<String>,
    pub call_seq: Option<Seq>,
    pub evidence: Evidence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LineOrigin {
    /// It was there before the run changed the file.
    Original,
    Written,
    /// The records do not show who wrote it.
    Unknown,
}

/// The file's lines as of `until`; `None` unless its content is wholly known by then.
pub fn blame(run: &Run, name: &str, until: Option<Position>) -> Result<Option<Vec<BlamedLine>>> {
    let mut state = FileState::default();
    let mut ledger = Authors::default();
    for moment in &run.file_moments(name, until) {
        let MomentKind::Touch(touch) = moment.kind else {
            continue;
        };
        let change = run.file_change(moment.thread, touch)?;
        if let Some(before) = &change.before {
            ledger.see(before, moment);
        }
        run.advance(&mut state, moment)?;
        match (&state.content, touch.effect) {
            (Some(content), Effect::Read) => ledger.see(content, moment),
            (Some(content), _) => ledger.write(content, moment),
            (None, Effect::Read) => {}
            (None, Effect::Deleted) => ledger.write("", moment),
            (None, _) => ledger.edit_unseen(&change.op, moment),
        }
    }
    Ok(state.content.map(|_| {
        let lines = line_diff::lines(&ledger.content)
            .into_iter()
            .zip(ledger.authors);
        let blamed = (1..).zip(lines).map(|(line, (text, author))| BlamedLine {
            line,
            text: text.trim_end_matches('\n').to_owned(),
            author,
        });
        blamed.collect()
    }))
}

/// The content last known whole, and the author of each of its lines.
#[derive(Default)]
struct Authors {
    content: String,
    authors: Vec<Author>,
    /// Whether the file has been seen whole, or changed in a way that hides what it first held.
    is_past_original: bool,
    /// The lines that edits added while the whole content was not known.
    unplaced: FxHashMap<String, Author>,
}

impl Authors {
    fn write(&mut self, content: &str, moment: &Moment<'_>) {
        let author = author(LineOrigin::Written, moment);
        self.move_to(content, |_| author.clone());
        self.unplaced.clear();
    }

    /// New lines in a mere view of the file were not written by this step.
    fn see(&mut self, content: &str, moment: &Moment<'_>) {
        let origin = if self.is_past_original {
            LineOrigin::Unknown
        } else {
            LineOrigin::Original
        };
        let (unplaced, seen) = (std::mem::take(&mut self.unplaced), author(origin, moment));
        self.move_to(content, |line| {
            match unplaced.get(line.trim_end_matches('\n')) {
                // A brace or a blank line could be anyone's.
                Some(_) if !line.contains(char::is_alphanumeric) => {
                    author(LineOrigin::Unknown, moment)
                }
                Some(writer) => writer.clone(),
                None => seen.clone(),
            }
        });
    }

    fn edit_unseen(&mut self, op: &FileOp, moment: &Moment<'_>) {
        let Some(diff) = LineDiff::of_edits([op]) else {
            self.is_past_original = true;
            return;
        };
        let writer = Author {
            evidence: Evidence::Inferred,
            ..author(LineOrigin::Written, moment)
        };
        let lines = diff.hunks.into_iter().flat_map(|hunk| hunk.lines);
        let added = lines.filter(|line| line.mark == Mark::Added);
        self.unplaced
            .extend(added.map(|line| (line.text, writer.clone())));
    }

    fn move_to(&mut self, content: &str, author_of: impl Fn(&str) -> Author) {
        let (first, old, new) = line_diff::around_changes(&self.content, content);
        let (old, new) = (line_diff::lines(old), line_diff::lines(new));
        // From the bottom up, so that the old lines' numbers still hold.
        let mut end = first + old.len();
        for op in line_diff::compare(&old, &new).ops().iter().rev() {
            let replaced = end - op.old_range().len()..end;
            end = replaced.start;
            if op.tag() != DiffTag::Equal {
                let added = new.get(op.new_range()).unwrap_or_default();
                self.authors
                    .splice(replaced, added.iter().map(|line| author_of(line)));
            }
        }
        content.clone_into(&mut self.content);
        self.is_past_original = true;
    }
}

fn author(origin: LineOrigin, moment: &Moment<'_>) -> Author {
    let step = moment.step().filter(|_| origin == LineOrigin::Written);
    let tool = step.and_then(|step| step.tool());
    Author {
        // A change that no call made is someone else's.
        origin: match origin {
            LineOrigin::Written if tool.is_none() => LineOrigin::Unknown,
            _ => origin,
        },
        scope: moment.thread.scope.clone(),
        seq: moment.seq,
        tool: tool.map(|tool| tool.name.clone()),
        tool_call_id: tool.map(|tool| tool.id.clone()),
        call_seq: step.map(|step| step.seq),
        evidence: Evidence::Correlated,
    }
}
