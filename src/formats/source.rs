//! How a source, be it a file, a database, a folder or an archive, hands over its conversations.

use std::ops::Range;

use anyhow::{Context, Result};
use rusqlite::Connection;

use super::record::mend::Mended;
use super::{Format, Identity};
use crate::model::Key;
use crate::text::decode;

/// One scope of one conversation that a source holds. Its records are read only if they may have changed.
pub struct Offer<'a> {
    pub identity: Identity,
    /// It changes whenever the records do, and is cheap to tell. With none, they are always read.
    pub version: Option<Key>,
    pub read: Box<dyn FnOnce() -> Result<Records> + 'a>,
}

impl<'a> Offer<'a> {
    /// `read` gives JSON values, each on one line.
    pub fn items(
        identity: Identity,
        version: Option<Key>,
        read: impl FnOnce() -> Result<Vec<String>> + 'a,
    ) -> Self {
        Self {
            identity,
            version,
            read: Box::new(|| read().map(Records::Items)),
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Records {
    /// The file's own lines, as they are.
    WholeFile,
    /// Some of the file's lines under their own numbers, with those of other runs left blank.
    Picked(Vec<Pick>),
    /// The lines that a [`Sorter`](super::Sorter) left on the shelf.
    Shelved(Vec<Pick>),
    /// Lines made from the file's, under the same numbers.
    Lines(Vec<u8>),
    /// Items of a document, each on one line.
    Items(Vec<String>),
}

impl Records {
    /// Items are told apart by their text, where lines are by their place.
    pub fn are_items(&self, format: &Format) -> bool {
        matches!(self, Self::Items(_) | Self::Shelved(_)) && !format.numbered
    }
}

/// Some blank lines, and then whole lines of a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pick {
    pub blank_lines: u64,
    pub bytes: Range<u64>,
}

impl From<Range<u64>> for Pick {
    fn from(bytes: Range<u64>) -> Self {
        Self {
            blank_lines: 0,
            bytes,
        }
    }
}

impl Pick {
    pub(super) fn join(picks: &[Self], text: &[u8]) -> Vec<u8> {
        let mut lines = Vec::new();
        for Self { blank_lines, bytes } in picks {
            lines.resize(lines.len() + *blank_lines as usize, b'\n');
            lines.extend_from_slice(&text[bytes.start as usize..bytes.end as usize]);
        }
        lines
    }
}

/// The conversations in a read-only database, within one transaction; `None` if it is not this format's.
pub type DatabaseLayout = fn(&Connection) -> Result<Option<Vec<Offer<'_>>>>;

/// How a format spreads conversations over the files of a folder. No file of such a folder is loaded alone.
#[derive(Clone, Copy)]
pub struct FolderLayout {
    /// Asked of every folder in every load, so it goes by names alone.
    pub fits: fn(Folder<'_>) -> bool,
    pub offers: fn(Folder<'_>) -> Result<Vec<Offer<'_>>>,
}

/// A file in a folder or an archive.
#[derive(Clone, Debug)]
pub struct Member {
    /// Its path from the top, with `/` between names.
    pub name: String,
    pub version: Key,
}

/// A folder on disk or in an archive, already listed.
#[derive(Clone, Copy)]
pub struct Folder<'a> {
    /// All the files below it, in the order of their names.
    members: &'a [Member],
    /// The length of its own path, with which each of their names starts.
    prefix: usize,
    read: &'a dyn Fn(&str) -> Result<Vec<u8>>,
}

impl<'a> Folder<'a> {
    pub fn new(members: &'a [Member], read: &'a dyn Fn(&str) -> Result<Vec<u8>>) -> Self {
        Self {
            members,
            prefix: 0,
            read,
        }
    }

    /// From the top, with a final `/`; empty for the top itself and for a folder without files.
    pub fn path(self) -> &'a str {
        let first = self.members.first();
        first.map_or("", |member| &member.name[..self.prefix])
    }

    /// The path from here of each file, however deep, in order.
    pub fn files(self) -> impl Iterator<Item = &'a str> {
        let members = self.members.iter();
        members.map(move |member| &member.name[self.prefix..])
    }

    pub fn has(self, file: &str) -> bool {
        let found = self
            .members
            .binary_search_by(|member| member.name[self.prefix..].cmp(file));
        found.is_ok()
    }

    /// One that is not there has no files.
    pub fn folder(self, name: &str) -> Self {
        let path = format!("{}{name}/", self.path());
        let start = self.members.partition_point(|member| member.name < path);
        let rest = &self.members[start..];
        Self {
            members: &rest[..rest.partition_point(|member| member.name.starts_with(&path))],
            prefix: path.len(),
            ..self
        }
    }

    /// Changes whenever a file below it does, or comes or goes.
    pub fn version(self) -> Key {
        self.members.iter().fold(Key::of(""), |all, member| {
            all.and(&member.name)
                .and(member.version.bits().to_le_bytes())
        })
    }

    /// A file's JSON object, on one line. A damaged one stays damaged, to be reported.
    pub fn item(self, name: &str) -> Result<String> {
        let path = format!("{}{name}", self.path());
        let bytes = (self.read)(&path).with_context(|| format!("cannot read {path}"))?;
        let text = decode(&bytes).text;
        Ok(match text.trim_start() {
            object if object.starts_with('{') => Mended::object(object).text,
            other => other.replace(['\n', '\r'], " "),
        })
    }

    /// This folder if it has some format's layout, and else the outermost ones below it that do.
    pub fn with_layouts(self) -> Vec<(&'static Format, FolderLayout, Self)> {
        let layouts = Vec::from_iter(super::all().filter_map(|it| Some((it, it.folder?))));
        let (mut unvisited, mut found) = (vec![self], Vec::new());
        while let Some(folder) = unvisited.pop() {
            match layouts.iter().find(|(_, layout)| (layout.fits)(folder)) {
                Some(&(format, layout)) => found.push((format, layout, folder)),
                None => {
                    let inner = folder.files().filter_map(|name| name.split_once('/'));
                    let mut names = Vec::from_iter(inner.map(|(name, _)| name));
                    names.dedup();
                    unvisited.extend(names.iter().rev().map(|name| folder.folder(name)));
                }
            }
        }
        found
    }
}
