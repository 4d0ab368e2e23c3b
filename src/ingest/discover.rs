//! Finding the files to load.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use walkdir::{DirEntry, WalkDir};

use super::FileNote;
use crate::formats::{self, Companions, Environment};
use crate::model::parallel;
use crate::store::FileStamp;

/// A file that may be a trace.
#[derive(Clone, Debug)]
pub struct Found {
    pub path: PathBuf,
    /// The path as the store knows it.
    pub name: String,
    /// `None` for a pipe, which is read every time.
    pub stamp: Option<FileStamp>,
    pub asked_for: bool,
    pub is_link: bool,
}

impl Found {
    fn new(path: PathBuf, metadata: &Metadata, asked_for: bool) -> Self {
        let mut stamp = metadata.is_file().then(|| stamp(metadata));
        // A database's newest rows are in its log.
        if let Some(stamp) = &mut stamp
            && path
                .extension()
                .is_some_and(|extension| extension == "db" || extension == "sqlite")
            && let Ok(log) = fs::metadata(format!("{}-wal", path.display()))
            && log.len() > 0
        {
            stamp.size += log.len();
            stamp.modified = stamp.modified.max(self::stamp(&log).modified);
        }
        let name = if stamp.is_some() {
            path.to_string_lossy().into_owned()
        } else {
            super::STDIN.to_owned()
        };
        Self {
            path,
            name,
            stamp,
            asked_for,
            is_link: false,
        }
    }
}

fn stamp(metadata: &Metadata) -> FileStamp {
    let since_epoch = metadata
        .modified()
        .ok()
        .and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    FileStamp {
        size: metadata.len(),
        modified: since_epoch
            .and_then(|since| since.as_nanos().try_into().ok())
            .unwrap_or(0),
    }
}

/// Where the installed agents keep their traces, whether or not there is anything there.
pub fn agent_homes() -> Vec<PathBuf> {
    let variable = |name: &str| {
        std::env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let home = dirs::home_dir().unwrap_or_default();
    let environment = Environment {
        home: &home,
        variable: &variable,
    };
    let homes: indexmap::IndexSet<PathBuf> = formats::all()
        .flat_map(|format| (format.homes)(&environment))
        .collect();
    homes.into_iter().collect()
}

/// The path with links resolved as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize()
        .or_else(|_| std::path::absolute(path))
        .unwrap_or_else(|_| path.to_owned())
}

/// The file at `root`, or those below it, with whatever could not be read.
pub fn walk(root: &Path, asked_for: bool) -> std::io::Result<(Vec<Found>, Vec<FileNote>)> {
    let metadata = fs::metadata(root)?;
    if metadata.is_dir() {
        return Ok(files_below_in_parallel(&root.canonicalize()?));
    }
    let path = if metadata.is_file() {
        root.canonicalize()?
    } else {
        root.to_owned()
    };
    Ok((vec![Found::new(path, &metadata, asked_for)], Vec::new()))
}

/// Walks each of a folder's folders on a core of its own.
fn files_below_in_parallel(folder: &Path) -> (Vec<Found>, Vec<FileNote>) {
    let (mut found, mut unreadable) = files_below(folder, 1, true);
    let entries = WalkDir::new(folder)
        .min_depth(1)
        .max_depth(1)
        .into_iter()
        .flatten();
    let folders =
        Vec::from_iter(entries.filter(|entry| entry.file_type().is_dir() && is_walked(entry)));
    for (files, notes) in parallel::map(&folders, |entry| {
        files_below(entry.path(), usize::MAX, true)
    }) {
        found.extend(files);
        unreadable.extend(notes);
    }
    found.sort_by(|a, b| a.path.cmp(&b.path));
    unreadable.sort_by(|a, b| a.path.cmp(&b.path));
    unreadable.dedup_by(|a, b| a.path == b.path);
    (found, unreadable)
}

fn is_walked(entry: &DirEntry) -> bool {
    !matches!(entry.file_name().to_str(), Some(".git" | "node_modules"))
}

/// In the order of their names. A link to a folder is never followed, and one to a file only if allowed.
fn files_below(folder: &Path, depth: usize, linked_files: bool) -> (Vec<Found>, Vec<FileNote>) {
    let (mut found, mut unreadable) = (Vec::new(), Vec::new());
    let entries = WalkDir::new(folder)
        .follow_root_links(false)
        .min_depth(1)
        .max_depth(depth)
        .sort_by_file_name()
        .into_iter();
    for entry in entries.filter_entry(is_walked) {
        match entry {
            Ok(entry)
                if entry.file_type().is_file()
                    || (linked_files && entry.file_type().is_symlink()) =>
            {
                let metadata = fs::metadata(entry.path()).ok().filter(Metadata::is_file);
                found.extend(metadata.map(|metadata| Found {
                    is_link: entry.path_is_symlink(),
                    ..Found::new(entry.into_path(), &metadata, false)
                }));
            }
            Ok(_) => {}
            Err(error) => unreadable.push(FileNote {
                path: error.path().unwrap_or(folder).display().to_string(),
                reason: error
                    .io_error()
                    .map_or_else(|| error.to_string(), ToString::to_string),
            }),
        }
    }
    (found, unreadable)
}

/// The folders that were walked whole, and all that was found in them, in the order of its paths' bytes.
pub struct Walked {
    folders: Vec<PathBuf>,
    files: Vec<Found>,
}

impl Walked {
    pub fn of(roots: &[PathBuf], found: &[Found]) -> Self {
        let mut files = Vec::from_iter(found.iter().filter(|found| !found.is_link).cloned());
        files.sort_by(|a, b| a.name.cmp(&b.name));
        Self {
            folders: roots.to_vec(),
            files,
        }
    }

    fn below(&self, folder: &Path) -> Vec<Found> {
        if !self.folders.iter().any(|root| folder.starts_with(root)) {
            return files_below(folder, usize::MAX, false).0;
        }
        let prefix = folder.join("").to_string_lossy().into_owned();
        let rest = &self.files[self.files.partition_point(|found| found.name < prefix)..];
        rest.iter()
            .take_while(|found| found.name.starts_with(&prefix))
            .cloned()
            .collect()
    }
}

/// The files in a run's own folder: each side file with its name, and the rest.
pub fn own_files(companions: &Companions, walked: &Walked) -> (Vec<(String, Found)>, Vec<Found>) {
    let (mut side_files, mut others) = (Vec::new(), Vec::new());
    let Some(folder) = &companions.folder else {
        return (side_files, others);
    };
    for found in walked.below(folder) {
        let parts: Vec<_> = found
            .path
            .strip_prefix(folder)
            .into_iter()
            .flatten()
            .map(|part| part.to_string_lossy())
            .collect();
        let name = parts.join("/");
        match companions.is_side_file {
            Some(is_side_file) if is_side_file(&name) => side_files.push((name, found)),
            _ => others.push(found),
        }
    }
    (side_files, others)
}

/// The files worth a look in folders that a run shares with others.
pub fn shared_files(companions: &Companions) -> Vec<Found> {
    let in_folder = |(folder, prefix): &(PathBuf, String)| {
        let mut found = files_below(folder, 1, false).0;
        found.retain(|found| {
            found
                .path
                .file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with(prefix))
        });
        found
    };
    companions.shared.iter().flat_map(in_folder).collect()
}
