//! Each line of a file with the step that wrote it.

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::Serialize;
use similar::DiffTag;

use super::line_diff::{self, LineDiff, Mark};
use super::workspace::{Cause, Point, Workspace};
use crate::model::{Evidence, FileOp, Scope, Seq};
use crate::run::{FileState, Moment};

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
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Author {
    pub origin: LineOrigin,
    pub scope: Scope,
    /// Where the line was written, or else where it was first seen; `None` for one from a commit.
    pub seq: Option<Seq>,
    pub commit: Option<String>,
    /// The call that wrote it.
    pub tool: Option<String>,
    pub tool_call_id: Option<String>,
    pub call_seq: Option<Seq>,
    pub evidence: Evidence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum LineOrigin {
    /// It was there before the run changed the file.
    Original,
    Written,
    /// The records do not show who wrote it.
    Unknown,
}

/// The file's lines at a point; `None` unless its content is wholly known by then.
pub fn blame(
    workspace: &Workspace<'_>,
    name: &str,
    until: Point,
) -> Result<Option<Vec<BlamedLine>>> {
    let mut ledger = Authors::default();
    let held = workspace.replay(name, until, &mut |cause, state| {
        ledger.follow(&cause, state)
    })?;
    Ok(held.state.content.map(|_| {
        let blamed = (1..)
            .zip(ledger.lines())
            .map(|(line, (text, author))| BlamedLine {
                line,
                text: text.to_owned(),
                author: author.clone(),
            });
        blamed.collect()
    }))
}

/// The content last known whole, and the author of each of its lines.
#[derive(Default)]
pub(super) struct Authors {
    content: String,
    authors: Vec<Author>,
    /// Whether the file has been seen whole, or changed in a way that hides what it first held.
    is_past_original: bool,
    /// The lines that edits added while the whole content was not known.
    unplaced: FxHashMap<String, Author>,
    /// The lines that the run had written when git replaced the file.
    shelved: FxHashMap<String, Author>,
}

impl Authors {
    /// Each without its `\n`.
    pub(super) fn lines(&self) -> impl Iterator<Item = (&str, &Author)> {
        let lines = line_diff::lines(&self.content).into_iter();
        lines
            .map(|line| line.trim_end_matches('\n'))
            .zip(&self.authors)
    }

    pub(super) fn follow(&mut self, cause: &Cause<'_>, state: &FileState) {
        let content = (state.content.as_deref()).or((state.exists == Some(false)).then_some(""));
        let Cause::Touch(moment, change) = cause else {
            return content
                .into_iter()
                .for_each(|content| self.bring(content, cause));
        };
        if let Some(before) = &change.before {
            self.see(before, cause);
        }
        match content {
            Some(content) if change.op.is_read() => self.see(content, cause),
            Some(content) => self.write(content, moment),
            None if change.op.is_read() => {}
            None => self.edit_unseen(&change.op, moment),
        }
    }

    fn write(&mut self, content: &str, moment: &Moment<'_>) {
        let author = Author::writing(moment);
        self.move_to(content, |_| author.clone());
        self.unplaced.clear();
    }

    /// Git puts lines aside and brings them back, and they keep their authors.
    fn bring(&mut self, content: &str, cause: &Cause<'_>) {
        let lines = line_diff::lines(&self.content)
            .into_iter()
            .zip(&self.authors);
        let written = lines.filter(|(_, author)| author.origin == LineOrigin::Written);
        self.shelved
            .extend(written.map(|(line, author)| (line.to_owned(), author.clone())));
        if let Cause::Commit { has_own_work, .. } = cause {
            self.is_past_original = *has_own_work;
        }
        let shelved = std::mem::take(&mut self.shelved);
        match cause {
            Cause::Command(..) => {
                let seen = self.seen_at(cause);
                self.move_to(content, |line| shelved.get(line).unwrap_or(&seen).clone());
            }
            _ => self.see(content, cause),
        }
        self.shelved = shelved;
    }

    /// The author of a line that turns up, and that no step is known to have written.
    fn seen_at(&self, cause: &Cause<'_>) -> Author {
        let origin = if self.is_past_original {
            LineOrigin::Unknown
        } else {
            LineOrigin::Original
        };
        Author::seeing(origin, cause)
    }

    /// New lines in a mere view of the file were not written by this step.
    fn see(&mut self, content: &str, cause: &Cause<'_>) {
        let (unplaced, seen) = (std::mem::take(&mut self.unplaced), self.seen_at(cause));
        self.move_to(content, |line| {
            match unplaced.get(line.trim_end_matches('\n')) {
                // A brace or a blank line could be anyone's.
                Some(_) if !line.contains(char::is_alphanumeric) => {
                    Author::seeing(LineOrigin::Unknown, cause)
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
            ..Author::writing(moment)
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

impl Author {
    fn writing(moment: &Moment<'_>) -> Self {
        let step = moment.step();
        let tool = step.and_then(|step| step.tool());
        Self {
            // A change that no call made is someone else's.
            origin: tool.map_or(LineOrigin::Unknown, |_| LineOrigin::Written),
            scope: moment.thread.scope.clone(),
            seq: Some(moment.seq),
            commit: None,
            tool: tool.map(|tool| tool.name.clone()),
            tool_call_id: tool.map(|tool| tool.id.clone()),
            call_seq: step.map(|step| step.seq),
            evidence: Evidence::Correlated,
        }
    }

    fn seeing(origin: LineOrigin, cause: &Cause<'_>) -> Self {
        let (place, commit) = match cause {
            Cause::Touch(moment, _) => (Some((moment.thread, moment.seq)), None),
            Cause::Command(thread, step) => (Some((*thread, step.last_seq())), None),
            Cause::Commit { id, .. } => (None, Some((*id).to_owned())),
            Cause::Later => (None, None),
        };
        Self {
            origin,
            scope: place.map_or(Scope::MAIN, |(thread, _)| thread.scope.clone()),
            seq: place.map(|(_, seq)| seq),
            commit,
            tool: None,
            tool_call_id: None,
            call_seq: None,
            evidence: Evidence::Correlated,
        }
    }
}
