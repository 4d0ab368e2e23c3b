//! A whole workspace at one point of a run, as far as the evidence goes.

mod mirror;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

pub use self::mirror::Mirror;
use super::recover::{When, recover};
use super::workspace::{Held, Point, Workspace};
use crate::git::{Entry, Mode};
use crate::model::{Evidence, FileOp};

/// By path from the workspace's top.
#[derive(Default)]
pub struct Snapshot {
    pub files: BTreeMap<String, File>,
    /// With the reason.
    pub unknown: BTreeMap<String, String>,
}

#[derive(Clone)]
pub struct File {
    content: Content,
    mode: Mode,
    pub evidence: Evidence,
}

#[derive(Clone, PartialEq)]
enum Content {
    Blob(String),
    Text(String),
}

impl File {
    fn stored(entry: Entry, evidence: Evidence) -> Self {
        Self {
            content: Content::Blob(entry.id),
            mode: entry.mode,
            evidence,
        }
    }

    fn is_same(&self, other: &Self) -> bool {
        self.mode == other.mode && self.content == other.content
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == Mode::Submodule
    }
}

impl Snapshot {
    pub fn is_same(&self, other: &Self) -> bool {
        let mut pairs = self.files.iter().zip(&other.files);
        self.files.len() == other.files.len()
            && pairs.all(|(one, other)| one.0 == other.0 && one.1.is_same(other.1))
            && self.unknown.keys().eq(other.unknown.keys())
    }
}

pub struct Snapshots<'a> {
    pub workspace: &'a Workspace<'a>,
    /// The run's names for each path: several where it also went through a link.
    names: BTreeMap<String, Vec<String>>,
    /// Those that git ignores, which are no part of the workspace unless the run wrote them.
    ignored: BTreeSet<String>,
    /// The files that the run changed elsewhere.
    pub outside: Vec<String>,
}

impl<'a> Snapshots<'a> {
    pub fn of(workspace: &'a Workspace<'a>) -> Result<Self> {
        if let Some(lack) = &workspace.lack {
            anyhow::bail!(
                "{lack}; name a commit to start from with --base REV, or go without with --no-repo"
            );
        }
        let (mut names, mut outside) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for name in workspace.names()? {
            match workspace.path_of(&name)? {
                Some(path) => names.entry(path).or_default().push(name),
                None => outside.extend(workspace.is_changed(&name).then_some(name)),
            }
        }
        let ignored = workspace.repo().map(|repo| repo.ignored(names.keys()));
        Ok(Self {
            workspace,
            ignored: ignored.unwrap_or_default(),
            names,
            outside,
        })
    }

    /// With `stand_ins`, an unknown file is there as it was last known.
    pub fn at(&self, point: Point, stand_ins: bool) -> Result<Snapshot> {
        let mut snapshot = self.committed(point)?;
        for (path, names) in &self.names {
            let changed =
                Vec::from_iter(names.iter().filter(|name| self.workspace.is_changed(name)));
            let Some(name) = changed.first().copied().or(names.first()) else {
                continue;
            };
            let committed = snapshot.files.remove(path);
            let is_ignored = committed.is_none() && self.ignored.contains(path);
            if is_ignored && changed.is_empty() {
                continue;
            }
            let (held, last_known) = self.held(name, point, stand_ins)?;
            let mode = match (held.is_executable, &committed) {
                (Some(true), _) => Mode::Executable,
                (None, Some(file)) if file.mode.is_file() => file.mode,
                _ => Mode::File,
            };
            let text = |text, evidence| File {
                content: Content::Text(text),
                mode,
                evidence,
            };
            let blocker = (path.match_indices('/').map(|(at, _)| &path[..at]))
                .chain([path.as_str()])
                .find(|above| {
                    match snapshot
                        .files
                        .get(*above)
                        .or(committed.as_ref().filter(|_| above == path))
                    {
                        Some(file) => above != path || !file.mode.is_file(),
                        None => false,
                    }
                });
            let evidence = held.state.evidence.unwrap_or(Evidence::Correlated);
            let reason = match (held.stored, held.state.content) {
                _ if held.state.exists == Some(false) => continue,
                (Some(entry), _) => {
                    snapshot
                        .files
                        .insert(path.clone(), File::stored(entry, evidence));
                    continue;
                }
                _ if blocker.is_some() => {
                    snapshot
                        .files
                        .extend(committed.map(|file| (path.clone(), file)));
                    let reason = format!(
                        "{} is a link out of the workspace, a submodule or a file",
                        blocker.unwrap_or_default()
                    );
                    snapshot
                        .unknown
                        .extend((!changed.is_empty()).then(|| (path.clone(), reason)));
                    continue;
                }
                _ if changed.len() > 1 => {
                    "the run changed it under several names, through a link".to_owned()
                }
                (_, Some(content)) => {
                    snapshot.files.insert(path.clone(), text(content, evidence));
                    continue;
                }
                _ if is_ignored => continue,
                _ => match held.state.reason {
                    Some(reason) => reason,
                    None => continue,
                },
            };
            snapshot.unknown.insert(path.clone(), reason);
            let stand_in = last_known
                .map(|it| text(it, Evidence::Inferred))
                .or(committed);
            snapshot.files.extend(
                stand_in
                    .filter(|_| stand_ins)
                    .map(|file| (path.clone(), file)),
            );
        }
        // A folder that was named as if it were a file.
        let Snapshot { files, unknown } = &mut snapshot;
        unknown.retain(|path, _| {
            let inside = format!("{path}/");
            !files
                .range(inside.clone()..)
                .next()
                .is_some_and(|(it, _)| it.starts_with(&inside))
        });
        Ok(snapshot)
    }

    /// The base's files.
    fn committed(&self, point: Point) -> Result<Snapshot> {
        let (workspace, mut snapshot) = (self.workspace, Snapshot::default());
        let Some((repo, base)) = workspace.repo().zip(workspace.base(point)) else {
            return Ok(snapshot);
        };
        let (is_guessed, is_doubted) = (workspace.is_guessed(point), workspace.doubts(point));
        for (path, entry) in repo.files(base)? {
            if super::workspace::inside(&path).is_none() {
                snapshot
                    .unknown
                    .insert(path, "its name leads out of the workspace".to_owned());
                continue;
            }
            let evidence = if is_guessed || is_doubted(&path) {
                Evidence::Inferred
            } else {
                Evidence::Correlated
            };
            snapshot.files.insert(path, File::stored(entry, evidence));
        }
        Ok(snapshot)
    }

    /// With the content that it was last known to have, if that is asked for.
    fn held(&self, name: &str, point: Point, remembers: bool) -> Result<(Held, Option<String>)> {
        let (workspace, mut last_known, mut was_seen) = (self.workspace, None, false);
        let mut held = workspace.replay(name, point, &mut |_, state| {
            was_seen = true;
            if remembers && state.evidence.is_some() {
                last_known.clone_from(&state.content);
            }
        })?;
        // Without a repository, only a later record shows what was there.
        if !was_seen && workspace.repo().is_none() && !self.is_first_written(name)? {
            held.state = recover(workspace, workspace.run.main(), name, When::Original)?.state;
            held.state.evidence = held.state.evidence.and(Some(Evidence::Inferred));
            (held.state.reason)
                .get_or_insert_with(|| "no read of all of it was recorded".to_owned());
        }
        Ok((held, last_known))
    }

    fn is_first_written(&self, name: &str) -> Result<bool> {
        let run = self.workspace.run;
        let firsts = run
            .threads()
            .iter()
            .filter_map(|it| Some((it, it.files.get(name)?.first()?)));
        let Some((thread, touch)) =
            firsts.min_by_key(|(thread, touch)| thread.position(touch.spot.seq))
        else {
            return Ok(true);
        };
        let change = run.file_change(thread, touch)?;
        let replaces = matches!(
            change.op,
            FileOp::Write { .. } | FileOp::CopyOf { .. } | FileOp::Unknown { .. } | FileOp::Delete
        );
        Ok(replaces && change.before.is_none())
    }
}
