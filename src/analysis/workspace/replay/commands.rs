//! What git's commands, and those that move or remove folders, do to one file.

use anyhow::Result;

use super::{Replay, Version, unknown};
use crate::analysis::workspace::fit::held_in;
use crate::analysis::workspace::timeline::{Act, Arrival, Event, Head, Restored};
use crate::analysis::workspace::{Cause, Held};
use crate::model::{Evidence, path};
use crate::run::{FileState, Moment, MomentKind, Position};

impl<'a> Replay<'a> {
    pub(super) fn take_event(&mut self, at: usize, event: &'a Event<'a>) -> Result<()> {
        let (repo, head) = (&self.ground.repo, self.head);
        let is_tracked = self.staged.is_some()
            || self.committed.is_some()
            || repo.entry(&head.commit, self.path)?.is_some();
        // What a call's own record says it did to the file stands.
        let is_shown = event
            .step
            .and_then(|(_, step)| step.tool())
            .is_some_and(|tool| tool.files.iter().any(|(name, _)| name == self.name));
        let set = |held| {
            Some(Version {
                held,
                changed: Some((event.at.position().and_then(Position::time), String::new())),
            })
        };
        let next = match &event.act {
            Act::Head(new, arrival) => return self.move_head(at, event, new, *arrival),
            Act::Stage { is_tracked_only } if is_tracked || !is_tracked_only => {
                self.staged.clone_from(&self.current);
                return Ok(());
            }
            Act::Unstage => {
                self.staged = None;
                return Ok(());
            }
            Act::Commit { takes_all } => {
                let taken = if *takes_all && is_tracked {
                    self.current.clone()
                } else {
                    self.staged.clone()
                };
                self.committed = taken
                    .filter(|it| it.changed.is_some())
                    .or(self.committed.take());
                self.staged = None;
                return Ok(());
            }
            Act::Restore(Restored::Index) if is_tracked => {
                self.staged.clone().or(self.committed.clone())
            }
            Act::Restore(Restored::Head) if is_tracked => {
                self.staged = None;
                self.committed.clone()
            }
            Act::Restore(Restored::From(commit)) if repo.entry(commit, self.path)?.is_some() => {
                set(held_in(repo, commit, self.path)?)
            }
            Act::Stash { takes_untracked } if is_tracked || *takes_untracked => {
                self.stashes
                    .push(self.current.take().map(|it| (it, head.commit.clone())));
                self.staged = None;
                self.committed.clone()
            }
            Act::Stash { .. } => {
                self.stashes.push(None);
                return Ok(());
            }
            Act::Unstash {
                applies,
                drops,
                is_certain,
            } => {
                let newest = if *drops {
                    self.stashes.pop()
                } else {
                    self.stashes.last().cloned()
                };
                match (newest, event.step) {
                    (Some(Some((version, on))), _) if *applies && version.changed.is_some() => {
                        let changed =
                            |it: &Option<Version>| it.as_ref().and_then(|it| it.changed.clone());
                        let is_clean = changed(&self.current) == changed(&self.committed)
                            && !self.differs(&on, &head.commit)?;
                        if *is_certain && is_clean {
                            Some(version)
                        } else {
                            set(unknown("a stash was merged into it".to_owned()))
                        }
                    }
                    // A stash from before the run may hold anything.
                    (None, Some((thread, step))) if *applies => {
                        let kind = MomentKind::Doubt(step);
                        return self.take_moment(
                            at,
                            &Moment {
                                thread,
                                seq: step.seq,
                                kind,
                            },
                        );
                    }
                    _ => return Ok(()),
                }
            }
            Act::Remove | Act::Move if is_shown => return Ok(()),
            Act::Remove => set(gone()),
            Act::Move => match &event.paths[..] {
                [from, to] if path::below(from, self.path).is_none() => {
                    let from =
                        path::resolve(Some(from), path::below(to, self.path).unwrap_or_default());
                    match self.source(
                        &self.ground.layout.own_name_of(self.workspace.run, &from),
                        event.at,
                    )? {
                        source if source.state.exists == Some(false) => return Ok(()),
                        source => set(source),
                    }
                }
                _ => set(gone()),
            },
            Act::MakeFile if self.current.is_none() && !is_tracked && !is_shown => {
                let state = FileState {
                    evidence: Some(Evidence::Inferred),
                    ..FileState::holding("")
                };
                set(Held {
                    state,
                    ..Held::default()
                })
            }
            Act::MakeExecutable if event.paths.iter().any(|it| it == self.path) => {
                self.settle(at + 1, event.at)?;
                self.current.get_or_insert_default().held.is_executable = Some(true);
                return Ok(());
            }
            _ => return Ok(()),
        };
        if let (Some(version), Some((thread, step))) = (&next, event.step) {
            (self.visit)(Cause::Command(thread, step), &version.held.state);
        }
        (self.current, self.doubt, self.has_newer) = (next, None, false);
        Ok(())
    }

    fn move_head(
        &mut self,
        at: usize,
        event: &Event<'_>,
        new: &'a Head,
        arrival: Arrival,
    ) -> Result<()> {
        let differs = self.differs(&self.head.commit, &new.commit)?;
        if arrival == Arrival::Kept && differs {
            self.settle(at, event.at)?;
        }
        let old = std::mem::replace(&mut self.head, new);
        let is_switched = arrival == Arrival::Switched && new.doubt.is_none();
        if !(differs || is_switched && self.committed.is_some()) {
            return Ok(());
        }
        self.committed = None;
        match &self.current {
            Some(_) if is_switched => self.current = None,
            Some(version) if arrival == Arrival::Committed => {
                let was = held_in(&self.ground.repo, &old.commit, self.path)?.state;
                if version.changed.is_none() && version.held.state.content == was.content {
                    self.current = None;
                } else {
                    self.has_newer = version
                        .held
                        .state
                        .evidence
                        .is_none_or(|it| it == Evidence::Inferred);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn gone() -> Held {
    let state = FileState {
        evidence: Some(Evidence::Correlated),
        ..FileState::absent()
    };
    Held {
        state,
        ..Held::default()
    }
}
