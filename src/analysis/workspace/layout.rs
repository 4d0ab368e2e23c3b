//! Where the repository was on the agent's machine, so that the run's paths become the repository's.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::git::{Commit, Mode, Repo};
use crate::model::path;
use crate::run::{Effect, Run};

pub struct Layout {
    /// The top of the work tree that the run worked in; empty if it recorded only relative paths.
    top: String,
    /// The run's folder, from there.
    pub prefix: String,
    /// The tops of other work trees in which it changed files.
    others: Vec<String>,
}

/// The path, if it stays within the folder that it starts from, and out of git's own files.
pub fn inside(path: &str) -> Option<String> {
    let is_odd = |part: &str| {
        // Windows reads a backslash or a drive in a name, and drops its last dots and spaces.
        let has_route = cfg!(windows) && part.contains(['\\', ':']);
        matches!(part, "" | "." | "..")
            || has_route
            || part
                .trim_end_matches(['.', ' '])
                .eq_ignore_ascii_case(".git")
    };
    (!path::is_absolute(path) && !path.contains('\0') && !path.split('/').any(is_odd))
        .then(|| path.to_owned())
}

/// Each way to cut a path in two at a slash, the longest end first.
fn cuts(path: &str) -> impl Iterator<Item = (&str, &str)> {
    (path.match_indices('/')).map(|(at, _)| (&path[..at], &path[at + 1..]))
}

fn below<'a>(top: &str, resolved: &'a str) -> Option<&'a str> {
    match top {
        "" => (!path::is_absolute(resolved)).then_some(resolved),
        _ => path::below(top, resolved),
    }
}

impl Layout {
    pub fn of(run: &Run, repo: &Repo, commit: &Commit) -> Result<Self> {
        let root = run.likely_root().unwrap_or_default();
        let mode =
            |path: &str| -> Result<_> { Ok(repo.entry(commit, path)?.map(|entry| entry.mode)) };
        let mut files: BTreeMap<String, bool> = BTreeMap::new();
        for (name, touches) in run.threads().iter().flat_map(|thread| &thread.files) {
            let is_changed = touches.iter().any(|touch| touch.effect != Effect::Read);
            *files
                .entry(path::resolve(run.likely_root(), name))
                .or_default() |= is_changed;
        }

        // The run's folder is the top, or the subfolder under which most of its files are in the commit.
        let is_here = dunce::canonicalize(root).ok()
            == dunce::canonicalize(repo.top().join(repo.prefix())).ok();
        let mut best = (0, root, "");
        for (top, prefix) in [(root, "")].into_iter().chain(cuts(root)) {
            let mut votes = if is_here && prefix == repo.prefix() {
                usize::MAX
            } else {
                0
            };
            if mode(prefix)? == Some(Mode::Folder) {
                for path in files.keys().filter_map(|file| below(top, file)) {
                    let folder = path
                        .rsplit_once('/')
                        .filter(|(folder, _)| *folder != prefix);
                    let is_near = folder
                        .map(|(folder, _)| mode(folder))
                        .transpose()?
                        .flatten()
                        .is_some();
                    votes = votes.saturating_add(
                        2 * usize::from(mode(path)?.is_some()) + usize::from(is_near),
                    );
                }
            }
            if votes > best.0 {
                best = (votes, top, prefix);
            }
        }
        let (votes, top, prefix) = best;

        // A changed file whose path ends as a committed one's, under a folder that is not committed.
        let mut others: BTreeMap<&str, usize> = BTreeMap::new();
        let changed = || {
            files
                .iter()
                .filter(|(_, is_changed)| **is_changed)
                .map(|(file, _)| file)
        };
        for file in changed() {
            if below(top, file).map(&mode).transpose()?.flatten().is_some() {
                continue;
            }
            for (other, path) in cuts(file).filter(|(_, path)| path.contains('/') || votes == 0) {
                let is_own = other.len() <= top.len() && below(other, top).is_some()
                    || below(top, other)
                        .and_then(|it| it.split('/').next())
                        .map(&mode)
                        .transpose()?
                        .flatten()
                        .is_some()
                        && !other.contains("worktree");
                if !is_own && mode(path)?.is_some_and(Mode::is_file) {
                    *others.entry(other).or_default() += 1;
                    break;
                }
            }
        }
        let is_elsewhere = |file: &String| others.keys().any(|other| below(other, file).is_some());
        let works_here = changed().any(|file| below(top, file).is_some() && !is_elsewhere(file));
        let busiest = others
            .iter()
            .max_by_key(|(_, count)| **count)
            .filter(|_| !works_here);
        let own = busiest.map_or(top, |(other, _)| other);
        Ok(Self {
            top: own.to_owned(),
            prefix: prefix.to_owned(),
            others: (others.keys().copied().chain([top]))
                .filter(|it| *it != own)
                .map(str::to_owned)
                .collect(),
        })
    }

    /// The innermost work tree that holds a resolved path, and the path from its top.
    fn locate<'a>(&self, resolved: &'a str) -> Option<(bool, &'a str)> {
        let tops = self.others.iter().chain([&self.top]);
        let holders = tops.filter_map(|top| Some((*top == self.top, below(top, resolved)?)));
        holders.min_by_key(|(_, path)| path.len())
    }

    /// A resolved folder or file from the top of the run's own work tree, which is itself empty.
    pub fn place_of<'a>(&self, resolved: &'a str) -> Option<&'a str> {
        self.locate(resolved)
            .and_then(|(is_own, path)| is_own.then_some(path))
    }

    /// In whichever work tree.
    pub fn path_of(&self, run: &Run, name: &str) -> Option<String> {
        inside(self.locate(&path::resolve(run.likely_root(), name))?.1)
    }

    pub fn own_path_of(&self, run: &Run, name: &str) -> Option<String> {
        inside(self.place_of(&path::resolve(run.likely_root(), name))?)
    }

    pub fn own_name_of(&self, run: &Run, path: &str) -> String {
        name_in(run, &self.top, path)
    }

    /// In the work tree in which the run did most to it.
    pub fn name_of(&self, run: &Run, path: &str) -> Option<String> {
        let path = inside(path)?;
        let names = self
            .others
            .iter()
            .chain([&self.top])
            .map(|top| name_in(run, top, &path));
        names.max_by_key(|name| involvement(run, name))
    }
}

/// Whether the run changed a file, if it touched it at all.
pub fn involvement(run: &Run, name: &str) -> Option<bool> {
    let touches = run
        .threads()
        .iter()
        .filter_map(|thread| thread.files.get(name));
    touches
        .flatten()
        .map(|touch| touch.effect != Effect::Read)
        .max()
}

/// A run without a recorded folder may have named the file either way.
fn name_in(run: &Run, top: &str, path: &str) -> String {
    let resolved = path::resolve(Some(top).filter(|top| !top.is_empty()), path);
    let (whole, short) = (
        run.file_name(&resolved),
        path::within_run(run.likely_root(), &resolved),
    );
    if involvement(run, &whole).is_some() {
        whole
    } else {
        short.to_owned()
    }
}
