//! The Files and Artifacts tabs.

use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;

use super::Past;
use crate::analysis::net;
use crate::model::{Image, Scope, Seq};
use crate::run::{Effect, Run, Step, Thread, Touch};

/// A file, as its latest change left it.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FileRow {
    pub path: String,
    /// `read` only if it was never changed.
    pub effect: Effect,
    pub scope: Scope,
    /// Of the latest change, or else of the latest read.
    pub seq: Seq,
    pub reads: usize,
    pub changes: usize,
    /// Lines, net of all its changes. Left out if they are unknown or beyond the limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Artifact {
    pub kind: ArtifactKind,
    /// A path, or an image's media type.
    pub name: String,
    pub scope: Scope,
    pub seq: Seq,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum ArtifactKind {
    File,
    Image,
    /// A long output that the agent kept in a file of its own.
    Output,
}

impl ArtifactKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::Image => "image",
            Self::Output => "output",
        }
    }
}

type Changes<'a> = Vec<(&'a Thread, &'a Touch)>;

/// In the order in which the files were first seen, each with its changes.
#[derive(Default)]
pub(super) struct Listing<'a>(IndexMap<&'a str, (FileRow, Changes<'a>), rustc_hash::FxBuildHasher>);

impl<'a> Listing<'a> {
    pub(super) fn add(
        &mut self,
        thread: &'a Thread,
        name: &'a str,
        touch: &'a Touch,
    ) -> &mut (FileRow, Changes<'a>) {
        let entry = self.0.entry(name).or_insert_with(|| {
            let row = FileRow {
                path: name.to_owned(),
                effect: Effect::Read,
                scope: Scope::MAIN,
                seq: 0,
                reads: 0,
                changes: 0,
                added: None,
                removed: None,
            };
            (row, Vec::new())
        });
        let ((row, changes), is_read) = (&mut *entry, touch.effect == Effect::Read);
        row.reads += usize::from(is_read);
        row.changes += usize::from(!is_read);
        if !is_read || row.changes == 0 {
            (row.effect, row.scope, row.seq) = (touch.effect, thread.scope.clone(), touch.spot.seq);
        }
        changes.extend((!is_read).then_some((thread, touch)));
        entry
    }
}

fn listed<'a>(past: &Past<'a>) -> Vec<(FileRow, Changes<'a>)> {
    let mut listing = Listing::default();
    for (thread, step) in past.since(0) {
        for (name, touch) in step
            .tool()
            .into_iter()
            .flat_map(|tool| thread.touches(tool))
        {
            listing.add(thread, name, touch);
        }
    }
    listing.0.into_values().collect()
}

pub(super) fn rows(past: &Past<'_>, limit: usize) -> Result<Vec<FileRow>> {
    let mut rows = listed(past);
    let mut changed: Vec<_> = rows.iter_mut().filter(|(row, _)| row.changes > 0).collect();
    let position = |(thread, touch): &(&Thread, &Touch)| thread.position(touch.spot.seq);
    changed
        .iter_mut()
        .for_each(|(_, changes)| changes.sort_by_key(position));
    changed.sort_by_key(|(_, changes)| changes.last().map(position));
    for (row, changes) in changed.into_iter().rev().take(limit) {
        (row.added, row.removed) = net::lines(past.run(), &row.path, changes)?.unzip();
    }
    Ok(rows.into_iter().map(|(row, _)| row).collect())
}

pub(super) fn artifacts(past: &Past<'_>, limit: usize) -> Result<Vec<Artifact>> {
    let mut artifacts = Vec::from_iter(listed(past).iter().filter_map(|(row, _)| left_behind(row)));
    for step in past.current().take(limit) {
        artifacts.extend(produced(past.run(), past.here.thread, step)?);
    }
    Ok(artifacts)
}

pub(super) fn left_behind(row: &FileRow) -> Option<Artifact> {
    matches!(row.effect, Effect::Created | Effect::Modified).then(|| Artifact {
        kind: ArtifactKind::File,
        name: row.path.clone(),
        scope: row.scope.clone(),
        seq: row.seq,
    })
}

/// A step's images and saved output.
pub(super) fn produced(run: &Run, thread: &Thread, step: &Step) -> Result<Vec<Artifact>> {
    let (images, saved) = match run.tool_result(thread, step)? {
        Some(result) => (result.images, result.side_file),
        None => (
            run.text(thread, step)?
                .map(|it| it.images)
                .unwrap_or_default(),
            None,
        ),
    };
    let named = |image: Image| image.media_type.unwrap_or_else(|| "image".to_owned());
    let images = images
        .into_iter()
        .map(|image| (ArtifactKind::Image, named(image)));
    let found = images.chain(saved.map(|name| (ArtifactKind::Output, name)));
    let artifact = |(kind, name)| Artifact {
        kind,
        name,
        scope: thread.scope.clone(),
        seq: step.last_seq(),
    };
    Ok(found.map(artifact).collect())
}
