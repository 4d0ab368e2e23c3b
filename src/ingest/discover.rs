//! Finding the sources to load.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::bail;
use rustc_hash::FxHashMap;
use walkdir::{DirEntry, WalkDir};

use super::{FileNote, STDIN};
use crate::formats::{self, Companions, Environment, Folder, Member};
use crate::model::Key;
use crate::sqlite;
use crate::store::FileStamp;

/// A file that may be a trace, or a folder that has some format's layout.
#[derive(Clone, Debug, Default)]
pub struct Found {
    pub path: PathBuf,
    /// The path as the store knows it.
    pub name: String,
    /// `None` for a pipe, which is read every time.
    pub stamp: Option<FileStamp>,
    pub asked_for: bool,
    pub is_link: bool,
    /// The files of such a folder.
    pub members: Option<Vec<Member>>,
}

impl Found {
    fn file(path: PathBuf, stamp: FileStamp) -> Self {
        Self {
            name: path.to_string_lossy().into_owned(),
            path,
            stamp: Some(stamp),
            ..Self::default()
        }
    }

    /// Its path from a folder that it is in, with `/` between names.
    fn name_within(&self, folder: &Path) -> String {
        let parts = self.path.strip_prefix(folder).into_iter().flatten();
        Vec::from_iter(parts.map(|part| part.to_string_lossy())).join("/")
    }
}

fn stamp(size: u64, modified: io::Result<SystemTime>) -> FileStamp {
    let since_epoch = modified
        .ok()
        .and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    FileStamp {
        size,
        modified: since_epoch
            .and_then(|since| since.as_nanos().try_into().ok())
            .unwrap_or(0),
    }
}

/// Of several files that are one source, such as a database and its log. An empty one does not count.
fn joint_stamp(stamps: impl IntoIterator<Item = FileStamp>) -> FileStamp {
    let filled = stamps.into_iter().filter(|stamp| stamp.size > 0);
    filled.fold(FileStamp::default(), |all, one| FileStamp {
        size: all.size + one.size,
        modified: all.modified.max(one.modified),
    })
}

/// Of the file that a path leads to, with its log if it is a database; `None` if it is no plain file.
fn stamp_through_links(path: &Path) -> io::Result<Option<FileStamp>> {
    let own = path.metadata()?;
    if !own.is_file() {
        return Ok(None);
    }
    let log = sqlite::beside(&dunce::canonicalize(path)?, sqlite::LOG).metadata();
    let files = std::iter::once(own).chain(log);
    Ok(Some(joint_stamp(
        files.map(|file| stamp(file.len(), file.modified())),
    )))
}

/// Where the installed agents keep their traces, whether or not there is anything there.
pub fn agent_homes() -> Vec<PathBuf> {
    let variable = |name: &str| {
        std::env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let names_in = |folder: &Path| {
        let entries = WalkDir::new(folder)
            .min_depth(1)
            .max_depth(1)
            .sort_by_file_name();
        let name = |entry: DirEntry| entry.file_name().to_string_lossy().into_owned();
        entries.into_iter().flatten().map(name).collect()
    };
    let home = std::env::home_dir().unwrap_or_default();
    let environment = Environment {
        home: &home,
        variable: &variable,
        names_in: &names_in,
        text_of: &|file| Some(super::read_text(file).ok()?.0),
    };
    let homes: indexmap::IndexSet<PathBuf> = formats::all()
        .flat_map(|format| (format.homes)(&environment))
        .collect();
    homes.into_iter().collect()
}

/// The path with links resolved as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    dunce::canonicalize(path)
        .or_else(|_| std::path::absolute(path))
        .unwrap_or_else(|_| path.to_owned())
}

/// The source at `root`, or those below it in the order of their paths.
pub fn sources(
    root: &Path,
    asked_for: bool,
    unreadable: &mut Vec<FileNote>,
) -> io::Result<Vec<Found>> {
    if root.is_dir() {
        let root = dunce::canonicalize(root)?;
        return Ok(with_folders(&root, walk(&root, usize::MAX, unreadable)));
    }
    let found = match stamp_through_links(root)? {
        Some(stamp) => Found::file(dunce::canonicalize(root)?, stamp),
        None => Found {
            path: root.to_owned(),
            name: STDIN.to_owned(),
            ..Found::default()
        },
    };
    Ok(vec![Found { asked_for, ..found }])
}

/// The files below a folder. A link to a folder is never followed.
fn walk(folder: &Path, depth: usize, unreadable: &mut Vec<FileNote>) -> Vec<Found> {
    let is_worth_a_look = |entry: &DirEntry| {
        let name = entry.file_name();
        let is_skipped = entry.depth() > 0 && (name == ".git" || name == "node_modules");
        if is_skipped {
            log::debug!("{}: passed over by its name", entry.path().display());
        }
        !is_skipped
    };
    let entries = WalkDir::new(folder).max_depth(depth).sort_by_file_name();
    let mut files = Vec::new();
    for entry in entries.into_iter().filter_entry(is_worth_a_look) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => match file(&entry) {
                Ok(found) => files.push(found),
                Err(error) => log::debug!("{}: passed over: {error}", entry.path().display()),
            },
            Err(error) => {
                let cause = error.io_error();
                let is_gone = cause.is_some_and(|cause| cause.kind() == io::ErrorKind::NotFound);
                unreadable.extend((!is_gone).then(|| FileNote {
                    path: error.path().unwrap_or(folder).display().to_string(),
                    reason: cause.map_or_else(|| error.to_string(), io::Error::to_string),
                }));
            }
        }
    }
    add_logs(&mut files);
    files
}

fn file(entry: &DirEntry) -> anyhow::Result<Found> {
    let is_link = entry.path_is_symlink();
    let stamp = if is_link {
        stamp_through_links(entry.path())?
    } else {
        let file = entry.metadata()?;
        file.is_file().then(|| stamp(file.len(), file.modified()))
    };
    let Some(stamp) = stamp else {
        bail!("it is no plain file, and no link to one");
    };
    Ok(Found {
        is_link,
        ..Found::file(entry.path().to_owned(), stamp)
    })
}

/// A database's newest rows are in its log, so it has changed when that has.
fn add_logs(files: &mut [Found]) {
    let log = |found: &Found| {
        Some((
            found.name.strip_suffix(sqlite::LOG)?.to_owned(),
            found.stamp?,
        ))
    };
    let logs: FxHashMap<String, FileStamp> = files.iter().filter_map(log).collect();
    for found in files.iter_mut().filter(|found| !found.is_link) {
        if let Some((own, log)) = found.stamp.zip(logs.get(&found.name)) {
            found.stamp = Some(joint_stamp([own, *log]));
        }
    }
}

/// Puts each folder that has a format's layout in the place of its files.
fn with_folders(root: &Path, mut files: Vec<Found>) -> Vec<Found> {
    let mut members = members_of(root, &files);
    let unread = |_: &str| bail!("a layout is told by names alone");
    let layouts = Folder::new(&members, &unread).with_layouts();
    let paths = Vec::from_iter(layouts.iter().map(|(.., folder)| {
        let names = folder.path().split_terminator('/');
        names.fold(root.to_owned(), |path, name| path.join(name))
    }));
    for path in paths {
        // A walk gives the files of a folder together.
        let start = files.partition_point(|found| found.path < path);
        let count = files[start..].partition_point(|found| found.path.starts_with(&path));
        let inside = &files[start..start + count];
        members = members_of(&path, inside);
        let stamp = joint_stamp(inside.iter().filter_map(|found| found.stamp));
        let folder = Found {
            members: Some(members),
            ..Found::file(path, stamp)
        };
        files.splice(start..start + count, [folder]);
    }
    files
}

/// Links are left out, since they could lead anywhere.
fn members_of(folder: &Path, files: &[Found]) -> Vec<Member> {
    let member = |found: &Found| {
        let FileStamp { size, modified } = found.stamp.filter(|_| !found.is_link)?;
        Some(Member {
            name: found.name_within(folder),
            version: Key::of(size.to_le_bytes()).and(modified.to_le_bytes()),
        })
    };
    let mut members = Vec::from_iter(files.iter().filter_map(member));
    members.sort_by(|a, b| a.name.cmp(&b.name));
    members
}

/// The folders that were walked whole, and all that was found in them, in the order of its paths' bytes.
pub struct Walked<'a> {
    folders: &'a [PathBuf],
    files: Vec<&'a Found>,
}

impl<'a> Walked<'a> {
    pub fn of(folders: &'a [PathBuf], found: &'a [Found]) -> Self {
        let mut files = Vec::from_iter(found);
        files.sort_by_key(|found| &found.name);
        Self { folders, files }
    }

    /// Links are left out, since they could lead anywhere.
    fn below(&self, folder: &Path, unreadable: &mut Vec<FileNote>) -> Vec<Found> {
        let mut files = Vec::new();
        if self.folders.iter().any(|root| folder.starts_with(root)) {
            let prefix = folder.join("").to_string_lossy().into_owned();
            let start = self.files.partition_point(|found| found.name < prefix);
            let rest = self.files[start..].iter().copied();
            files.extend(
                rest.take_while(|found| found.name.starts_with(&prefix))
                    .cloned(),
            );
        } else if folder.is_dir() && !folder.is_symlink() {
            files = walk(folder, usize::MAX, unreadable);
        }
        files.retain(|found| !found.is_link && found.members.is_none());
        files
    }

    /// The files in a run's own folder: each side file with its name, and the rest.
    pub fn own_files(
        &self,
        companions: &Companions,
        unreadable: &mut Vec<FileNote>,
    ) -> (Vec<(String, Found)>, Vec<Found>) {
        let (mut side_files, mut others) = (Vec::new(), Vec::new());
        let Some(folder) = &companions.folder else {
            return (side_files, others);
        };
        for found in self.below(folder, unreadable) {
            let name = found.name_within(folder);
            match companions.is_side_file {
                Some(is_side_file) if is_side_file(&name) => side_files.push((name, found)),
                _ => others.push(found),
            }
        }
        (side_files, others)
    }
}

/// The files worth a look in folders that a run shares with others.
pub fn shared_files(companions: &Companions) -> Vec<Found> {
    let in_folder = |(folder, prefix): &(PathBuf, String)| {
        // What cannot be listed there need not be this run's.
        let mut unreadable = Vec::new();
        let mut files = walk(folder, 1, &mut unreadable);
        for FileNote { path, reason } in unreadable {
            log::debug!("{path}: not searched for subagents: {reason}");
        }
        files.retain(|found| !found.is_link && found.name_within(folder).starts_with(prefix));
        files
    };
    companions.shared.iter().flat_map(in_folder).collect()
}
