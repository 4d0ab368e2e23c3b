//! A folder that is made to hold one snapshot after another, with as few writes as can be.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use super::{Content, File, Snapshot};
use crate::git::{Mode, Repo};
use crate::model::path;

pub struct Mirror<'a> {
    top: PathBuf,
    repo: Option<&'a Repo>,
    written: BTreeMap<String, Written>,
    /// Paths that lead to the user's own files, and are left alone.
    links: Vec<String>,
}

struct Written {
    /// `None` once it has been removed.
    file: Option<File>,
    stamp: Option<(SystemTime, u64)>,
}

impl<'a> Mirror<'a> {
    pub fn new(top: &Path, repo: Option<&'a Repo>) -> Self {
        Self {
            top: top.to_owned(),
            repo,
            written: BTreeMap::new(),
            links: Vec::new(),
        }
    }

    pub fn link(&mut self, path: &str, target: &Path) -> Result<()> {
        let place = self.make_way(path)?;
        symlink(target, &place).with_context(|| format!("cannot link {path}"))?;
        self.links.push(path.to_owned());
        Ok(())
    }

    /// Files that a partial clone lacks become unknown.
    pub fn hold(&mut self, snapshot: &mut Snapshot) -> Result<()> {
        let is_gone = |(path, it): &(&String, &Written)| {
            it.file.is_some() && !snapshot.files.contains_key(*path)
        };
        for path in Vec::from_iter(
            self.written
                .iter()
                .filter(is_gone)
                .map(|(path, _)| path.clone()),
        ) {
            let place = self.make_way(&path)?;
            // An empty folder can stand for a package, as in Python.
            for folder in place.ancestors().skip(1).take_while(|it| *it != self.top) {
                if fs::remove_dir(folder).is_err() {
                    break;
                }
            }
            self.written.entry(path).and_modify(|it| it.file = None);
        }
        let mut lacking = Vec::new();
        for (path, file) in &snapshot.files {
            let is_linked = self
                .links
                .iter()
                .any(|link| path::below(link, path).is_some());
            let is_there = self.written.get(path).is_some_and(|it| {
                it.file.as_ref().is_some_and(|held| held.is_same(file))
                    && it.stamp == stamp(&self.top.join(path))
            });
            if !is_linked
                && !is_there
                && !self
                    .write(path, file)
                    .with_context(|| format!("cannot write {}", self.top.join(path).display()))?
            {
                lacking.push(path.clone());
            }
        }
        for path in lacking {
            snapshot.files.remove(&path);
            snapshot
                .unknown
                .insert(path, "this partial clone has not fetched it".to_owned());
        }
        Ok(())
    }

    /// False if the repository lacks its content.
    fn write(&mut self, path: &str, file: &File) -> Result<bool> {
        let bytes = match (&file.content, self.repo) {
            _ if file.is_submodule() => Some(Vec::new()),
            (Content::Text(text), _) => Some(text.clone().into_bytes()),
            (Content::Blob(id), repo) => repo.map(|repo| repo.blob(id)).transpose()?.flatten(),
        };
        let Some(bytes) = bytes else {
            return Ok(false);
        };
        let place = self.make_way(path)?;
        match file.mode {
            Mode::Submodule | Mode::Folder => fs::create_dir(&place)?,
            Mode::Link if cfg!(unix) => {
                symlink(Path::new(&*String::from_utf8_lossy(&bytes)), &place)?
            }
            mode => {
                let mut out = create(&place, mode == Mode::Executable)?;
                out.write_all(&bytes)?;
                // Caches such as Python's know a file by its size and its time in whole seconds.
                let last = self.written.get(path).and_then(|it| it.stamp);
                let next = last.map(|(time, _)| time + Duration::from_secs(1));
                out.set_modified(next.into_iter().fold(SystemTime::now(), SystemTime::max))?;
            }
        }
        let (file, stamp) = (Some(file.clone()), stamp(&place));
        self.written
            .insert(path.to_owned(), Written { file, stamp });
        Ok(true)
    }

    /// Makes real folders down to a path, and removes what is at it. No link is ever followed.
    fn make_way(&self, path: &str) -> Result<PathBuf> {
        let mut place = self.top.clone();
        let mut parts = path.split('/').peekable();
        while let Some(part) = parts.next() {
            place.push(part);
            let is_last = parts.peek().is_none();
            match fs::symlink_metadata(&place) {
                Ok(found) if found.is_dir() && !is_last => continue,
                Ok(found) if found.is_dir() => fs::remove_dir_all(&place)?,
                Ok(_) => fs::remove_file(&place)?,
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error.into()),
            }
            if !is_last {
                fs::create_dir(&place)?;
            }
        }
        Ok(place)
    }
}

/// A folder's own time changes with what is put in it.
fn stamp(place: &Path) -> Option<(SystemTime, u64)> {
    let found = fs::symlink_metadata(place).ok().filter(|it| !it.is_dir())?;
    Some((found.modified().ok()?, found.len()))
}

#[cfg(unix)]
fn create(place: &Path, is_executable: bool) -> io::Result<fs::File> {
    use std::os::unix::fs::OpenOptionsExt;
    let mode = if is_executable { 0o777 } else { 0o666 };
    fs::File::options()
        .write(true)
        .create_new(true)
        .mode(mode)
        .open(place)
}

#[cfg(not(unix))]
fn create(place: &Path, _: bool) -> io::Result<fs::File> {
    fs::File::create_new(place)
}

#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_dir as symlink;
