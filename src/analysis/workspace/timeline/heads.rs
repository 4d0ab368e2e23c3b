//! Following the head through a run: by its branch, and by its own commits and checkouts.

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::{Act, Arrival, Builder, EARLY, Event, Head, LATE, Timeline};
use crate::analysis::workspace::Point;
use crate::analysis::workspace::base::{Source, Start, Track, started};
use crate::analysis::workspace::layout::Layout;
use crate::git::{Commit, Repo};
use crate::model::Time;
use crate::run::{Position, Run, Step, Thread};
use crate::shell::TreeOp;

/// Git notes whole seconds, so a commit is surely made only by the end of its own.
const TICK_MS: i64 = 999;

const GUESSED: &str = "its commit is known only by the time";

impl<'a> Timeline<'a> {
    pub fn of(run: &'a Run, repo: &Repo, layout: &Layout, start: Start) -> Result<Self> {
        let time = started(run);
        let track = Track::of(repo, start.branch.as_deref(), time)?;
        let tip = track
            .tips
            .first()
            .map_or(&start.commit, |(_, tip)| tip)
            .clone();
        let doubt = (start.source == Source::Guessed).then_some(GUESSED);
        let mut head = Head {
            commit: start.commit,
            doubt,
        };
        let mut builder = Builder {
            run,
            repo,
            layout,
            source: start.source,
            seen: FxHashSet::from_iter([head.commit.id.clone()]),
            head: head.clone(),
            branch: start.branch,
            previous_branch: None,
            track,
            time,
            is_behind: false,
            folders: FxHashSet::default(),
            events: Vec::new(),
        };
        let settled = builder.read()?;
        let mut events = builder.events;
        events.sort_by_key(|event| event.at);
        // The run's first commit, if it made one before any other move, says what it stood on.
        let first = events.iter().find_map(|event| match &event.act {
            Act::Head(first, arrival) => Some((event.step.and(Some(*arrival)), first)),
            _ => None,
        });
        if let (Some((Some(Arrival::Committed), own)), Source::Found | Source::Guessed) =
            (first, start.source)
            && let Some(commit) = repo
                .parent(&own.commit)?
                .filter(|parent| parent.committed <= time)
        {
            head = Head {
                commit,
                doubt: None,
            };
        }
        Ok(Self {
            start: head,
            events,
            settled,
            tip,
        })
    }
}

impl<'a> Builder<'a, '_> {
    /// Goes through the run, and gives the steps that it wholly understood.
    fn read(&mut self) -> Result<FxHashSet<*const Step>> {
        let (run, main, mut settled) = (self.run, self.run.main(), FxHashSet::default());
        let abouts = run.threads().iter().map(|thread| run.abouts(thread));
        let abouts = abouts.collect::<Result<Vec<_>>>()?;
        let branches = abouts.iter().take(1).flatten();
        let mut branches = branches
            .filter_map(|(seq, about)| Some((*seq, about.git_branch.as_ref()?)))
            .peekable();
        let mut steps = run.steps();
        steps.sort_by_key(|(thread, step)| thread.position(step.last_seq()));
        for (thread, step) in steps {
            let position = thread.position(step.last_seq());
            while let Some((seq, branch)) =
                branches.next_if(|(seq, _)| main.position(*seq) <= position)
            {
                if self.branch.as_ref() != Some(branch) && !matches!(branch.as_str(), "" | "HEAD") {
                    self.follow_track(main.position(seq));
                    self.switch(branch, Point::before(main.position(seq)), None)?;
                }
            }
            let earlier = abouts[thread.index]
                .iter()
                .rev()
                .filter(|(seq, _)| *seq <= step.seq);
            let cwd = { earlier }
                .find_map(|(_, about)| about.cwd.as_deref())
                .or(run.likely_root());
            let found = run.tree_changes(thread, step, cwd)?;
            let Some(first) = found.changes.first() else {
                continue;
            };
            self.follow_track(thread.position(step.seq));
            // `git add` and `git commit` follow a command's writes, and the others come before its reads.
            let is_late = found
                .changes
                .iter()
                .any(|it| matches!(it.op, TreeOp::Commit { .. } | TreeOp::MakeExecutable))
                || matches!(first.op, TreeOp::Stage { .. });
            let mut is_all = found.is_all;
            for (rank, change) in (if is_late { LATE } else { EARLY }..).zip(found.changes) {
                is_all &= self.add(change, Point::Within(position, rank), (thread, step))?;
            }
            settled.extend(is_all.then_some(std::ptr::from_ref(step)));
        }
        self.follow_track(main.position(main.head));
        Ok(settled)
    }

    /// Takes in the commits that the branch got by then, whoever made them.
    fn follow_track(&mut self, until: Position) {
        let is_followed = match self.source {
            Source::Given => false,
            Source::Recorded => self.track.is_logged,
            Source::Found | Source::Guessed => true,
        };
        let Some(end) = until.time().filter(|_| is_followed) else {
            return;
        };
        let main = self.run.main();
        let due = |time: &Time| {
            (self.time.millis() - TICK_MS..end.millis() - TICK_MS).contains(&time.millis())
                && *time > started(self.run)
        };
        for (time, commit) in Vec::from_iter(
            self.track
                .tips
                .iter()
                .rev()
                .filter(|(time, _)| due(time))
                .cloned(),
        ) {
            let next = main.first_after(time.millis() + TICK_MS);
            let at = next.map_or(until, |next| next.min(until));
            if !self.seen.contains(&commit.id) {
                let doubt = self.track.is_guessed.then_some(GUESSED);
                self.arrive(
                    Head { commit, doubt },
                    Arrival::Committed,
                    Point::before(at),
                    None,
                );
            }
        }
        self.time = self.time.max(end);
    }

    pub(super) fn arrive(
        &mut self,
        head: Head,
        arrival: Arrival,
        at: Point,
        step: Option<(&'a Thread, &'a Step)>,
    ) {
        self.seen.insert(head.commit.id.clone());
        (self.head, self.is_behind) = (head.clone(), false);
        let (act, paths) = (Act::Head(head, arrival), Vec::new());
        self.events.push(Event {
            at,
            step,
            act,
            paths,
        });
    }

    /// What a revision in a command meant then.
    pub(super) fn resolve(&self, revision: &str, at: Point) -> Result<Option<Commit>> {
        let (name, back) = revision.split_at(revision.find(['~', '^']).unwrap_or(revision.len()));
        let time = at
            .position()
            .and_then(Position::time)
            .unwrap_or_else(Time::now);
        let commit = match name {
            "HEAD" | "@" => Some(self.head.commit.clone()).filter(|_| !self.is_behind),
            _ if name.contains(['@', ':']) => None,
            _ if self.repo.branch(name)?.is_some() => {
                Track::of(self.repo, Some(name), time)?.at(time).cloned()
            }
            _ => match self.repo.commit(name)? {
                Some(tip) => self
                    .repo
                    .mainline(&tip, time)?
                    .pop()
                    .filter(|it| it.committed <= time),
                None => None,
            },
        };
        commit.map_or(Ok(None), |commit| {
            self.repo.commit(&format!("{}{back}", commit.id))
        })
    }

    /// False if we cannot tell where to.
    pub(super) fn switch(
        &mut self,
        to: &str,
        at: Point,
        step: Option<(&'a Thread, &'a Step)>,
    ) -> Result<bool> {
        if self.source == Source::Given {
            return Ok(false);
        }
        let to = if to == "-" {
            self.previous_branch.clone().unwrap_or_default()
        } else {
            to.to_owned()
        };
        let head = match self.resolve(&to, at)? {
            Some(commit) => Head {
                commit,
                doubt: None,
            },
            None => Head {
                doubt: Some("it changed to a branch that is gone"),
                ..self.head.clone()
            },
        };
        let is_found = head.doubt.is_none();
        self.enter(to)?;
        self.arrive(head, Arrival::Switched, at, step);
        Ok(is_found)
    }

    pub(super) fn enter(&mut self, branch: String) -> Result<()> {
        self.track = Track::of(self.repo, Some(&branch), started(self.run))?;
        self.previous_branch = self.branch.replace(branch);
        Ok(())
    }
}
