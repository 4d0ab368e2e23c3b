//! What `why` answers.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use serde::Serialize;

use super::edit::Edit;
use super::matching::Writer;
use super::runs::Runs;
use crate::analysis::story::{Story, prompt_behind};
use crate::git::Commit;
use crate::model::{Evidence, Scope, Seq, Time};
use crate::records::archive::BROKEN_INDEX;
use crate::run::{Run, Step, Thread};

/// The steps behind up to this many lines are told in full.
const FEW_LINES: usize = 20;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Why {
    /// Most lines first.
    pub runs: Vec<RunShare>,
    pub lines: Vec<Line>,
    /// How many of the lines no run explains.
    pub unexplained: usize,
    /// The steps behind the lines, if those are few.
    pub steps: Vec<Story>,
    /// How many runs the store has.
    pub searched: usize,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunShare {
    pub id: String,
    pub native_id: Option<String>,
    pub agent: String,
    pub title: Option<String>,
    pub lines: usize,
    /// The lines that it took out or moved.
    pub removed: usize,
    /// The commits that it made itself.
    pub commits: Vec<String>,
    pub evidence: Evidence,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Line {
    pub path: String,
    /// From 1.
    pub line: usize,
    /// Withheld from a server's client unless a run holds it.
    pub text: Option<String>,
    /// `None` while it is not committed.
    pub commit: Option<String>,
    pub run: Option<String>,
    pub scope: Option<Scope>,
    /// Of the call.
    pub seq: Option<Seq>,
    pub prompt_seq: Option<Seq>,
    pub evidence: Option<Evidence>,
}

/// A commit that holds some of a run's work.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunCommit {
    pub commit: String,
    pub subject: String,
    pub time: Time,
    /// How many of the lines that it adds the run wrote, and how many it adds.
    pub lines: usize,
    pub added: usize,
    /// The run made it itself.
    pub own: bool,
    pub evidence: Evidence,
}

impl RunCommit {
    pub(super) fn of(run: &str, commit: Commit, why: &Why) -> Option<Self> {
        let share = why.runs.iter().find(|it| it.id == run && it.took_part())?;
        Some(Self {
            commit: commit.id,
            subject: commit.subject,
            time: commit.authored,
            lines: share.lines,
            added: why.lines.len(),
            own: !share.commits.is_empty(),
            evidence: share.evidence,
        })
    }
}

impl RunShare {
    /// False for a run that only was at work on the same files.
    pub fn took_part(&self) -> bool {
        self.lines + self.removed + self.commits.len() > 0
    }
}

impl Why {
    pub fn names_a_run(&self) -> bool {
        self.runs.iter().any(RunShare::took_part)
    }
}

/// What has been found so far.
#[derive(Default)]
pub(super) struct Answer {
    pub lines: Vec<Found>,
    pub parts: Vec<(i64, Part)>,
}

pub(super) struct Found {
    path: String,
    line: usize,
    text: String,
    pub commit: Option<String>,
    pub writer: Option<Writer>,
}

/// What a run did for a commit, other than write its lines.
pub(super) enum Part {
    Made(String),
    Removed(usize),
    /// It changed one of its files since its parent, but not in a way that the commit shows.
    Touched(Option<Time>),
}

impl Found {
    pub fn at(path: &str, line: usize, text: &str) -> Self {
        Self {
            path: path.to_owned(),
            line: line + 1,
            text: text.to_owned(),
            commit: None,
            writer: None,
        }
    }
}

impl Answer {
    pub fn finish(self, runs: &mut Runs<'_>) -> Result<Why> {
        let mut shares = Shares::default();
        let (is_few, mut steps) = (self.lines.len() <= FEW_LINES, IndexMap::new());
        let mut lines = Vec::with_capacity(self.lines.len());
        for found in self.lines {
            let mut line = Line {
                path: found.path,
                line: found.line,
                text: Some(found.text),
                commit: found.commit,
                run: None,
                scope: None,
                seq: None,
                prompt_seq: None,
                evidence: None,
            };
            if let Some(Writer { edit, evidence }) = found.writer {
                let run = runs.open(edit.record.run)?;
                let (thread, step) = step_of(&run, &edit).context(BROKEN_INDEX)?;
                (line.run, line.scope) = (Some(run.id().to_owned()), Some(thread.scope.clone()));
                (line.seq, line.evidence) = (Some(step.seq), Some(evidence));
                line.prompt_seq = prompt_behind(&run, thread, step).map(|prompt| prompt.seq);
                if is_few && !steps.contains_key(&edit.record) {
                    steps.insert(edit.record.clone(), Story::of(&run, thread, step)?);
                }
                let share = shares.of(runs, edit.record.run)?;
                (share.lines, share.evidence) = (share.lines + 1, share.evidence.min(evidence));
            }
            lines.push(line);
        }
        let mut touched = None;
        for (run, part) in self.parts {
            match part {
                Part::Made(commit) => {
                    let share = shares.of(runs, run)?;
                    share.commits.push(commit);
                    share.evidence = Evidence::Correlated;
                }
                Part::Removed(lines) => shares.of(runs, run)?.removed += lines,
                Part::Touched(time) => touched = touched.max(Some((time, run))),
            }
        }
        if let Some((_, run)) = touched.filter(|_| shares.0.is_empty()) {
            shares.of(runs, run)?;
        }
        let mut shares = Vec::from_iter(shares.0.into_values());
        shares.sort_by_key(|it| {
            (
                Reverse((it.lines, it.commits.len(), it.removed)),
                it.id.clone(),
            )
        });
        Ok(Why {
            runs: shares,
            unexplained: lines.iter().filter(|line| line.run.is_none()).count(),
            lines,
            steps: steps.into_values().collect(),
            searched: runs.count(),
        })
    }
}

#[derive(Default)]
struct Shares(BTreeMap<i64, RunShare>);

impl Shares {
    fn of(&mut self, runs: &Runs<'_>, run: i64) -> Result<&mut RunShare> {
        let summary = runs.summary(run)?;
        Ok(self.0.entry(run).or_insert_with(|| RunShare {
            id: summary.id.clone(),
            native_id: summary.native_id.clone(),
            agent: summary.agent.clone(),
            title: summary.title.clone(),
            lines: 0,
            removed: 0,
            commits: Vec::new(),
            evidence: Evidence::Inferred,
        }))
    }
}

fn step_of<'a>(run: &'a Run, edit: &Edit) -> Option<(&'a Thread, &'a Step)> {
    let thread = run.thread(&edit.record.scope)?;
    let earlier = &thread.steps[..thread
        .steps
        .partition_point(|step| step.seq <= edit.record.seq)];
    let is_own = |step: &&Step| step.tool().is_some_and(|tool| tool.id == edit.call);
    Some((thread, earlier.iter().rfind(is_own).or(earlier.last())?))
}
