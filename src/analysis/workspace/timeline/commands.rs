//! A shell command's changes as events, with the repository's paths and commits.

use anyhow::Result;

use super::{Act, Arrival, Builder, Event, Head, Restored};
use crate::analysis::workspace::Point;
use crate::analysis::workspace::base::Source;
use crate::git::Mode;
use crate::model::path;
use crate::run::{Step, Thread};
use crate::shell::{TreeChange, TreeOp};

impl<'a> Builder<'a, '_> {
    fn mode(&self, path: &str) -> Result<Option<Mode>> {
        Ok(self
            .repo
            .entry(&self.head.commit, path)?
            .map(|entry| entry.mode))
    }

    /// False if its effect on the files is not wholly known.
    pub(super) fn add(
        &mut self,
        change: TreeChange,
        at: Point,
        own: (&'a Thread, &'a Step),
    ) -> Result<bool> {
        let places = change
            .paths
            .iter()
            .map(|it| self.layout.place_of(it).map(str::to_owned));
        let is_all_inside = places.clone().all(|place| place.is_some());
        let paths = Vec::from_iter(places.flatten());
        let is_inside = match &change.op {
            TreeOp::Checkout { .. } | TreeOp::Move { .. } => is_all_inside,
            _ if change.paths.is_empty() => self.layout.place_of(&change.folder).is_some(),
            _ => !paths.is_empty(),
        };
        if !is_inside {
            return Ok(false);
        }
        let step = Some(own);
        let act = match change.op {
            TreeOp::Stage { is_tracked_only } => Act::Stage { is_tracked_only },
            TreeOp::Unstage => Act::Unstage,
            TreeOp::Stash { takes_untracked } => Act::Stash { takes_untracked },
            TreeOp::Unstash {
                applies,
                drops,
                is_certain,
            } => Act::Unstash {
                applies,
                drops,
                is_certain,
            },
            TreeOp::Remove => Act::Remove,
            TreeOp::MakeFile => Act::MakeFile,
            TreeOp::MakeExecutable => Act::MakeExecutable,
            TreeOp::MakeFolder => {
                self.folders.extend(paths);
                return Ok(true);
            }
            TreeOp::Integrate => return Ok(false),
            TreeOp::Move { is_into_folder } => {
                return self.add_move(paths, is_into_folder, at, step);
            }
            TreeOp::Commit { id, takes_all } => {
                self.events.push(Event {
                    at,
                    step,
                    act: Act::Commit {
                        takes_all: takes_all || !paths.is_empty(),
                    },
                    paths,
                });
                let id = id.filter(|_| self.source != Source::Given);
                match id.map(|id| self.repo.commit(&id)).transpose()?.flatten() {
                    Some(commit) => self.arrive(
                        Head {
                            commit,
                            doubt: None,
                        },
                        Arrival::Committed,
                        at,
                        step,
                    ),
                    None => self.is_behind = true,
                }
                return Ok(true);
            }
            TreeOp::Switch { to, new_branch } => {
                let is_found = to == "HEAD" || self.switch(&to, at, step)?;
                new_branch.map(|branch| self.enter(branch)).transpose()?;
                return Ok(is_found);
            }
            TreeOp::Checkout { first } => {
                let is_path =
                    paths.first().map(|path| self.is_file(path)).transpose()? == Some(true);
                let (op, skipped) = match paths.len() {
                    _ if is_path => (TreeOp::Restore { from: None }, 0),
                    1 => (
                        TreeOp::Switch {
                            to: first,
                            new_branch: None,
                        },
                        1,
                    ),
                    _ => (TreeOp::Restore { from: Some(first) }, 1),
                };
                let paths = change.paths.into_iter().skip(skipped).collect();
                return self.add(
                    TreeChange {
                        op,
                        paths,
                        folder: change.folder,
                    },
                    at,
                    own,
                );
            }
            TreeOp::Restore { from: None } => Act::Restore(Restored::Index),
            TreeOp::Restore { from: Some(from) } => {
                match (from.as_str(), self.resolve(&from, at)?) {
                    ("HEAD", _) => Act::Restore(Restored::Head),
                    (_, Some(commit)) => Act::Restore(Restored::From(Box::new(commit))),
                    (_, None) => return Ok(false),
                }
            }
            TreeOp::Reset { to, is_hard } => {
                if to != "HEAD" {
                    let Some(commit) = self
                        .resolve(&to, at)?
                        .filter(|_| self.source != Source::Given)
                    else {
                        return Ok(false);
                    };
                    let arrival = if is_hard {
                        Arrival::Switched
                    } else {
                        Arrival::Kept
                    };
                    self.arrive(
                        Head {
                            commit,
                            doubt: None,
                        },
                        arrival,
                        at,
                        step,
                    );
                }
                if is_hard {
                    Act::Restore(Restored::Head)
                } else {
                    return Ok(true);
                }
            }
        };
        self.events.push(Event {
            at,
            step,
            act,
            paths,
        });
        Ok(true)
    }

    fn is_file(&self, path: &str) -> Result<bool> {
        let name = self.layout.own_name_of(self.run, path);
        let is_touched = self
            .run
            .threads()
            .iter()
            .any(|it| it.files.contains_key(&name));
        Ok(is_touched || self.mode(path)?.is_some())
    }

    fn add_move(
        &mut self,
        mut paths: Vec<String>,
        is_into_folder: bool,
        at: Point,
        step: Option<(&'a Thread, &'a Step)>,
    ) -> Result<bool> {
        let target = paths.pop().unwrap_or_default();
        let inside = format!("{}/", self.layout.own_name_of(self.run, &target));
        let was_filled = self.run.threads().iter().any(|thread| {
            let files = thread
                .files
                .iter()
                .filter(|(name, _)| name.starts_with(&inside));
            let mut firsts = files.filter_map(|(_, touches)| touches.first());
            firsts.any(|touch| Point::after(thread.position(touch.spot.seq)) < at)
        });
        let is_folder = is_into_folder
            || was_filled
            || self.folders.contains(&target)
            || self.mode(&target)? == Some(Mode::Folder);
        for from in paths {
            let name = from
                .rsplit('/')
                .next()
                .filter(|_| is_folder)
                .unwrap_or_default();
            let to = path::resolve(Some(target.as_str()).filter(|it| !it.is_empty()), name);
            self.events.push(Event {
                at,
                step,
                act: Act::Move,
                paths: vec![from, to],
            });
        }
        Ok(true)
    }
}
