//! Finding the files to load.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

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
        let stamp = metadata.is_file().then(|| stamp_with_log(&path, metadata));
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

/// Of a file or a folder; `None` if there is none.
pub fn stamp_of(path: &Path) -> Option<FileStamp> {
    fs::metadata(path)
        .ok()
        .map(|metadata| stamp_with_log(path, &metadata))
}

/// A database's newest rows are in its log.
fn stamp_with_log(path: &Path, metadata: &Metadata) -> FileStamp {
    let own = stamp(metadata);
    let name = path.as_os_str().as_encoded_bytes();
    let is_database = name.ends_with(b".db") || name.ends_with(b".sqlite");
    match is_database.then(|| fs::metadata(format!("{}-wal", path.display()))) {
        Some(Ok(log)) if log.len() > 0 => FileStamp {
            size: own.size + log.len(),
            modified: own.modified.max(stamp(&log).modified),
        },
        _ => own,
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

/// What a walk came upon.
#[derive(Default)]
pub struct Walk {
    /// In the order of their paths.
    pub files: Vec<Found>,
    /// The folders, and the links that lead to no file: where new files can turn up.
    pub places: Vec<PathBuf>,
    pub unreadable: Vec<FileNote>,
}

impl Walk {
    /// The file at `root`, or those below it.
    pub fn of(root: &Path, asked_for: bool) -> io::Result<Self> {
        let metadata = fs::metadata(root)?;
        let is_pipe = !metadata.is_dir() && !metadata.is_file();
        let path = if is_pipe {
            root.to_owned()
        } else {
            root.canonicalize()?
        };
        let mut walk = Self::default();
        if !metadata.is_dir() {
            walk.files.push(Found::new(path, &metadata, asked_for));
            return Ok(walk);
        }
        // Each of its folders is walked on a core of its own.
        for inner in parallel::map(&walk.list(path), |entry| {
            let mut inner = Self::default();
            inner.visit(entry.clone());
            inner
        }) {
            walk.absorb(inner);
        }
        Ok(walk)
    }

    pub fn absorb(&mut self, other: Self) {
        self.files.extend(other.files);
        self.places.extend(other.places);
        self.unreadable.extend(other.unreadable);
    }

    /// A link to a folder is never followed.
    fn visit(&mut self, entry: Entry) {
        let mut unvisited = vec![entry];
        while let Some(entry) = unvisited.pop() {
            match entry {
                Entry::File(found) => self.files.push(found),
                Entry::Folder(path) => unvisited.extend(self.list(path).into_iter().rev()),
            }
        }
    }

    /// In the order of their names.
    fn list(&mut self, folder: PathBuf) -> Vec<Entry> {
        let mut entries = Vec::new();
        let listed = fs::read_dir(&folder).and_then(|listing| {
            for entry in listing {
                entries.extend(self.entry(&entry?));
            }
            Ok(())
        });
        self.unreadable.extend(listed.err().map(|error| FileNote {
            path: folder.display().to_string(),
            reason: error.to_string(),
        }));
        self.places.push(folder);
        entries.sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()));
        entries
    }

    fn entry(&mut self, entry: &fs::DirEntry) -> Option<Entry> {
        let (path, kind) = (entry.path(), entry.file_type().ok()?);
        if path
            .file_name()
            .is_some_and(|name| name == ".git" || name == "node_modules")
        {
            return None;
        }
        if kind.is_dir() {
            return Some(Entry::Folder(path));
        }
        let is_link = kind.is_symlink();
        let metadata = if is_link {
            fs::metadata(&path)
        } else {
            entry.metadata()
        };
        match metadata {
            Ok(metadata) if metadata.is_file() => Some(Entry::File(Found {
                is_link,
                ..Found::new(path, &metadata, false)
            })),
            Ok(_) => None,
            Err(_) => {
                self.places.push(path);
                None
            }
        }
    }
}

#[derive(Clone)]
enum Entry {
    File(Found),
    Folder(PathBuf),
}

impl Entry {
    fn path(&self) -> &Path {
        match self {
            Self::File(found) => &found.path,
            Self::Folder(path) => path,
        }
    }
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
    fn below(&self, folder: &Path) -> Vec<Found> {
        let mut walk = Walk::default();
        if self.folders.iter().any(|root| folder.starts_with(root)) {
            let prefix = folder.join("").to_string_lossy().into_owned();
            let (_, rest) = self
                .files
                .split_at(self.files.partition_point(|found| found.name < prefix));
            let inside = rest
                .iter()
                .take_while(|found| found.name.starts_with(&prefix));
            walk.files.extend(inside.copied().cloned());
        } else if !folder.is_symlink() {
            walk.visit(Entry::Folder(folder.to_owned()));
        }
        walk.files.retain(|found| !found.is_link);
        walk.files
    }
}

/// The files in a run's own folder: each side file with its name, and the rest.
pub fn own_files(
    companions: &Companions,
    walked: &Walked<'_>,
) -> (Vec<(String, Found)>, Vec<Found>) {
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
        let fits = |found: &Found| {
            let name = found.path.file_name().unwrap_or_default();
            !found.is_link && name.to_string_lossy().starts_with(prefix)
        };
        let entries = Walk::default().list(folder.clone()).into_iter();
        Vec::from_iter(entries.filter_map(|entry| match entry {
            Entry::File(found) if fits(&found) => Some(found),
            _ => None,
        }))
    };
    companions.shared.iter().flat_map(in_folder).collect()
}
