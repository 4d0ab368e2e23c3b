//! What an export holds in place of the answers that would repeat the run at every cursor.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use crate::analysis::anchor::{Anchor, Hold};
use crate::analysis::cursor::Cursor;
use crate::analysis::file_view::{self, FileVersion};
use crate::analysis::inspector::TabEntry;
use crate::analysis::notebook::Notebook;
use crate::analysis::workspace::{Point, Workspace};
use crate::model::Seq;
use crate::run::Thread;

/// The names and types of the tables, for the page's types.
#[cfg(test)]
#[derive(schemars::JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
pub struct Tables {
    clock: usize,
    entries: Vec<Timed<TabEntry>>,
    files: Vec<FileHistory>,
    holders: Vec<SeqHolder>,
}

/// The points of all cursors, in order. A cursor's clock is its place among them.
pub(super) struct Clocks(Vec<Point>);

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Timed{T}"))]
pub(super) struct Timed<T> {
    /// The first clock that has reached it.
    from: usize,
    pub fact: T,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct FileHistory {
    path: String,
    pub versions: Vec<Timed<FileVersion>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct SeqHolder {
    seq: Seq,
    hold: Hold,
    anchor: Option<Anchor>,
    handles: Vec<String>,
}

impl Clocks {
    pub fn of(notebook: &Notebook, cursors: &[Cursor]) -> Result<Self> {
        let points = cursors.iter().map(|cursor| notebook.point(*cursor));
        Ok(Self(Vec::from_iter(
            points.collect::<Result<BTreeSet<_>>>()?,
        )))
    }

    pub fn at(&self, point: Point) -> usize {
        self.0.partition_point(|own| *own < point)
    }

    fn after<T>(&self, point: Option<Point>, fact: T) -> Timed<T> {
        Timed {
            from: self.0.partition_point(|own| Some(*own) <= point),
            fact,
        }
    }

    pub fn entries(&self, notebook: &Notebook) -> Result<Vec<Timed<TabEntry>>> {
        let timed = |(end, entry)| self.after(Some(Point::before(end)), entry);
        Ok(notebook.tab_entries()?.into_iter().map(timed).collect())
    }

    pub fn files(&self, workspace: &Workspace<'_>) -> Result<Vec<FileHistory>> {
        let names = workspace
            .run
            .threads()
            .iter()
            .flat_map(|it| it.files.keys());
        let history = |path: &String| {
            let versions = file_view::versions(workspace, path)?.into_iter();
            Ok(FileHistory {
                path: path.clone(),
                versions: versions.map(|(point, it)| self.after(point, it)).collect(),
            })
        };
        BTreeSet::from_iter(names)
            .into_iter()
            .map(history)
            .collect()
    }
}

pub(super) fn holders(notebook: &Notebook, thread: &Thread) -> Vec<SeqHolder> {
    let records = notebook.holders(thread).chunk_by(|a, b| a.seq == b.seq);
    let holders = records.flat_map(|record| {
        record.iter().map(|holder| SeqHolder {
            seq: holder.seq,
            hold: holder.hold,
            anchor: notebook.anchor(holder.cursor),
            handles: if record.len() > 1 {
                holder.handles(thread)
            } else {
                Vec::new()
            },
        })
    });
    holders.collect()
}
