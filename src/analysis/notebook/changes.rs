//! What one step did to files, as diffs.

use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;

use crate::analysis::line_diff::LineDiff;
use crate::model::{Action, Evidence, FileChange, FileOp, Scope, Seq, ToolKind};
use crate::run::{Effect, FileState, Moment, MomentKind, Run, Step, Thread, Touch};

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FileDiff {
    pub path: String,
    pub scope: Scope,
    /// Where the change is recorded.
    pub seq: Seq,
    pub effect: Effect,
    /// False for an edit that was asked for, but failed, was denied or has no result.
    pub applied: bool,
    /// `None` where the records do not give the change.
    pub diff: Option<LineDiff>,
    pub evidence: Option<Evidence>,
    /// What the diff cannot show.
    pub note: Option<String>,
}

/// One diff for each file that the step changed, or that it tried to.
pub fn file_diffs(run: &Run, thread: &Thread, step: &Step) -> Result<Vec<FileDiff>> {
    let Some(tool) = step.tool() else {
        return Ok(Vec::new());
    };
    let mut by_file: IndexMap<&str, Vec<&Touch>> = IndexMap::new();
    for (name, touch) in thread
        .touches(tool)
        .filter(|(_, it)| it.effect != Effect::Read)
    {
        by_file.entry(name).or_default().push(touch);
    }
    if by_file.is_empty() && !tool.is_shell && tool.kind == ToolKind::Edit {
        return attempted(run, thread, step);
    }
    let diffs = by_file
        .iter()
        .map(|(name, touches)| applied(run, thread, name, touches));
    diffs.filter_map(Result::transpose).collect()
}

fn attempted(run: &Run, thread: &Thread, step: &Step) -> Result<Vec<FileDiff>> {
    let Some(Action::Edit { changes }) = run.tool_call(thread, step)?.map(|it| it.action) else {
        return Ok(Vec::new());
    };
    let by_file = changes.chunk_by(|a, b| a.path == b.path);
    let diffs = by_file.filter_map(|changes| {
        let last = changes.last()?;
        Some(FileDiff {
            path: run.file_name(&last.path),
            scope: thread.scope.clone(),
            seq: step.seq,
            effect: match last.op {
                FileOp::Delete => Effect::Deleted,
                _ => Effect::Modified,
            },
            applied: false,
            diff: LineDiff::of_edits(changes.iter().map(|change| &change.op)),
            evidence: Some(Evidence::Exact),
            note: None,
        })
    });
    Ok(diffs.collect())
}

/// The diff that one step made with these touches of a file.
pub fn applied(
    run: &Run,
    thread: &Thread,
    name: &str,
    touches: &[&Touch],
) -> Result<Option<FileDiff>> {
    let (Some(first), Some(last)) = (touches.first(), touches.last()) else {
        return Ok(None);
    };
    let changes = touches.iter().map(|touch| run.file_change(thread, touch));
    let changes: Vec<FileChange> = changes.collect::<Result<_>>()?;
    let mut view = FileDiff {
        path: name.to_owned(),
        scope: thread.scope.clone(),
        seq: last.spot.seq,
        effect: match first.effect {
            Effect::Created if last.effect != Effect::Deleted => Effect::Created,
            _ => last.effect,
        },
        applied: true,
        diff: LineDiff::of_edits(changes.iter().map(|change| &change.op)),
        evidence: Some(Evidence::Exact),
        note: None,
    };
    if changes.iter().all(gives_its_place) {
        return Ok(Some(view));
    }

    let (before, after) = ends(run, thread, name, touches)?;
    match (before.whole_text(), after.whole_text()) {
        (Some(old), Some(new)) => {
            view.diff = Some(LineDiff::between(old, new));
            view.evidence = before.evidence.max(after.evidence);
            if before.exists == Some(false) && view.effect == Effect::Modified {
                view.effect = Effect::Created;
            }
        }
        (None, Some(new)) => {
            view.diff = after.content.is_some().then(|| LineDiff::between("", new));
            view.note = Some("what it held before was not recorded".to_owned());
        }
        (_, None) if view.diff.is_none() => (view.evidence, view.note) = (None, after.reason),
        (_, None) => {}
    }
    Ok(Some(view))
}

/// A file just before and just after one step's touches of it.
pub fn ends(
    run: &Run,
    thread: &Thread,
    name: &str,
    touches: &[&Touch],
) -> Result<(FileState, FileState)> {
    let Some(first) = touches.first() else {
        return Ok(Default::default());
    };
    let before = match run.file_change(thread, first)?.before {
        Some(content) => FileState::holding(content),
        None if first.effect == Effect::Created => FileState::absent(),
        None => run.file_before(thread, name, first)?,
    };
    let mut after = before.clone();
    for &touch in touches {
        let (seq, kind) = (touch.spot.seq, MomentKind::Touch(touch));
        run.advance(&mut after, &Moment { thread, seq, kind })?;
    }
    Ok((before, after))
}

/// Whether the change alone gives its line numbers and context, so that no history need be read.
fn gives_its_place(change: &FileChange) -> bool {
    matches!(&change.op, FileOp::Patch { hunks }
        if !hunks.is_empty() && hunks.iter().all(|hunk| hunk.old_start.is_some()))
}
