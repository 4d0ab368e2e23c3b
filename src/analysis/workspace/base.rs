//! The commit that a run started on, and where its branch stood at any time.

use anyhow::Result;

use super::fit;
use super::layout::Layout;
use crate::git::{Commit, Repo, short};
use crate::model::Time;
use crate::run::Run;

/// Where the newest commit before a run does not fit what it read, so many others are tried.
const OTHER_STARTS: usize = 12;

pub struct Start {
    pub commit: Commit,
    pub source: Source,
    pub branch: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Given,
    Recorded,
    /// From its branch and its time.
    Found,
    /// From the time alone.
    Guessed,
}

/// Where a branch stood over time.
pub struct Track {
    /// Newest first, back to the run's start.
    pub tips: Vec<(Time, Commit)>,
    /// The branch is gone, and these are HEAD's.
    pub is_guessed: bool,
    /// Git noted these moves as they were made here. Other commits may have been made elsewhere.
    pub is_logged: bool,
}

impl Track {
    pub fn of(repo: &Repo, branch: Option<&str>, start: Time) -> Result<Self> {
        let tip = branch.map(|name| repo.branch(name)).transpose()?.flatten();
        let log = branch
            .map(|name| repo.reflog(name))
            .transpose()?
            .unwrap_or_default();
        let reaches_back = log.iter().position(|(time, _)| *time <= start);
        let (is_guessed, mut tips) = (tip.is_none(), Vec::new());
        if let Some(last) = reaches_back.filter(|_| log.is_sorted_by(|a, b| a.0 >= b.0)) {
            for (time, id) in &log[..=last] {
                tips.extend(repo.commit(id)?.map(|commit| (*time, commit)));
            }
            return Ok(Self {
                tips,
                is_guessed,
                is_logged: true,
            });
        }
        if let Some(tip) = tip.map_or_else(|| repo.commit("HEAD"), |tip| Ok(Some(tip)))? {
            tips.extend(
                repo.mainline(&tip, start)?
                    .into_iter()
                    .map(|it| (it.committed, it)),
            );
        }
        Ok(Self {
            tips,
            is_guessed,
            is_logged: false,
        })
    }

    pub fn at(&self, time: Time) -> Option<&Commit> {
        self.tips
            .iter()
            .find(|(made, _)| *made <= time)
            .map(|(_, commit)| commit)
    }
}

/// A run that recorded no time is taken to be going on.
pub fn started(run: &Run) -> Time {
    (run.threads()
        .iter()
        .filter_map(|thread| thread.started_at)
        .min())
    .unwrap_or_else(Time::now)
}

impl Start {
    /// With what is wrong, if the repository lacks the commit. A start is then at best a stand-in.
    pub fn find(
        run: &Run,
        repo: &Repo,
        given: Option<&str>,
    ) -> Result<(Option<Self>, Option<String>)> {
        let abouts = run.abouts(run.main())?;
        let branch = abouts
            .iter()
            .find_map(|(_, about)| about.git_branch.clone());
        // A detached head is recorded by that name.
        let branch = branch.filter(|name| !matches!(name.as_str(), "" | "HEAD"));
        let start = |commit, source| {
            Some(Self {
                commit,
                source,
                branch: branch.clone(),
            })
        };
        if let Some(revision) = given {
            return Ok((start(repo.commit_named(revision)?, Source::Given), None));
        }
        let (top, advice, mut lack) = (repo.top().display(), repo.advice(), None);
        if let Some(id) = &run.main().about.git_commit {
            match repo.commit(id)? {
                Some(commit) => return Ok((start(commit, Source::Recorded), None)),
                None => {
                    lack = Some(format!(
                        "the run started on commit {}, which {top} lacks{advice}",
                        short(id)
                    ))
                }
            }
        }
        let time = started(run);
        let track = Track::of(repo, branch.as_deref(), time)?;
        let (Some(first), Some((_, tip))) = (track.at(time), track.tips.first()) else {
            let none = format!("{top} has no commit from before the run{advice}");
            return Ok((None, lack.or(Some(none))));
        };
        let layout = Layout::of(run, repo, first)?;
        let mut best = (fit::misfits(run, repo, &layout, first)?, first.clone());
        if best.0 > 0 && !track.is_logged {
            for other in repo.made_by(tip, time, OTHER_STARTS, None)? {
                let misfits = fit::misfits(run, repo, &layout, &other)?;
                if misfits < best.0 {
                    best = (misfits, other);
                }
            }
        }
        let is_sure = !track.is_guessed && lack.is_none() && best.1 == *first;
        Ok((
            start(
                best.1,
                if is_sure {
                    Source::Found
                } else {
                    Source::Guessed
                },
            ),
            lack,
        ))
    }
}
