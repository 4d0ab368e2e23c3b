//! A file as a viewer shows it: what is known of it at a point, with who wrote each line.

use anyhow::Result;
use serde::Serialize;

use super::blame::{Author, Authors};
use super::workspace::{Cause, Point, Workspace};
use crate::model::Evidence;
use crate::run::{FileState, MomentKind};

#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FileView {
    pub exists: Option<bool>,
    /// `None` unless it is wholly known, or known not to exist.
    pub evidence: Option<Evidence>,
    pub reason: Option<String>,
    /// That the content was taken from, before any edits.
    pub commit: Option<String>,
    /// All of them, or else those that were seen.
    pub lines: Vec<FileLine>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FileLine {
    /// Given only after a gap, so that an edit leaves the later lines as they were.
    pub number: Option<usize>,
    pub text: String,
    /// `None` in a file that is not wholly known.
    pub author: Option<Author>,
}

/// A file from some point on. Its lines replace those of the version before, but for some at each end.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct FileVersion {
    pub file: FileView,
    pub kept_first: usize,
    pub kept_last: usize,
}

impl FileView {
    pub fn at(workspace: &Workspace<'_>, name: &str, until: Point) -> Result<Self> {
        let mut authors = Authors::default();
        let held = workspace.replay(name, until, &mut |cause, state| {
            authors.follow(&cause, state)
        })?;
        let mut view = Self::of(&held.state, &authors, held.commit);
        if view.evidence.is_none() {
            view.reason = view.reason.or(workspace.lack.clone());
        }
        Ok(view)
    }

    fn of(state: &FileState, authors: &Authors, commit: Option<String>) -> Self {
        let mut lines = Vec::new();
        if state.content.is_some() {
            lines.extend(authors.lines().map(|(text, author)| FileLine {
                number: None,
                text: text.to_owned(),
                author: Some(author.clone()),
            }));
        } else {
            for (first, stretch) in state.lines.stretches() {
                lines.extend(stretch.lines().enumerate().map(|(at, text)| FileLine {
                    number: (at == 0).then_some(first),
                    text: text.to_owned(),
                    author: None,
                }));
            }
        }
        Self {
            exists: state.exists,
            evidence: state.evidence,
            reason: state.reason.clone(),
            commit: commit.filter(|_| state.evidence.is_some()),
            lines,
        }
    }
}

/// Every version of a file in one replay, each with the point after which it holds; `None` is from the start.
pub fn versions(
    workspace: &Workspace<'_>,
    name: &str,
) -> Result<Vec<(Option<Point>, FileVersion)>> {
    let moments = workspace.run.file_moments(name, None);
    let (mut authors, mut commit) = (Authors::default(), None);
    let (mut versions, mut before) = (Vec::new(), Vec::new());
    let mut is_first = true;
    workspace.replay(name, Point::End, &mut |cause, state| {
        authors.follow(&cause, state);
        let is_start = std::mem::take(&mut is_first);
        let point = match cause {
            Cause::Touch(moment, change) => {
                commit.take_if(|_| change.is_base());
                Some(Point::of(moment))
            }
            Cause::Command(thread, step) => Some(Point::before(thread.position(step.last_seq()))),
            Cause::Commit { id, .. } => {
                commit = Some(id.to_owned());
                // A later commit has no point of its own, and shows with the next touch.
                if !is_start {
                    return;
                }
                None
            }
            Cause::Later => return,
        };
        let mut add = |point, state: &FileState| {
            let view = FileView::of(state, &authors, commit.clone());
            versions.push((point, FileVersion::after(&mut before, view)));
        };
        add(point, state);
        let next = moments.partition_point(|moment| Some(Point::of(moment)) <= point);
        if let Some(moment) = moments.get(next)
            && let MomentKind::Doubt(step) = moment.kind
        {
            let mut doubted = state.clone();
            doubted.doubt(step.doubt_reason(moment.thread));
            add(Some(Point::of(moment)), &doubted);
        }
    })?;
    Ok(versions)
}

impl FileVersion {
    /// Also moves `before` on to this version's lines.
    fn after(before: &mut Vec<FileLine>, mut file: FileView) -> Self {
        let old = std::mem::replace(before, std::mem::take(&mut file.lines));
        let kept_first = old.iter().zip(&*before).take_while(|(a, b)| a == b).count();
        let (old, new) = (&old[kept_first..], &before[kept_first..]);
        let ends = old.iter().rev().zip(new.iter().rev());
        let kept_last = ends.take_while(|(a, b)| a == b).count();
        file.lines = new[..new.len() - kept_last].to_vec();
        Self {
            file,
            kept_first,
            kept_last,
        }
    }
}
