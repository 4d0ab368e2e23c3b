//! Finding the step of a run that broke something, by trying the user's command on its workspace.

mod copy;
mod trial;

use anyhow::Result;
use serde::Serialize;

use self::copy::Copy;
pub use self::copy::Test;
pub use self::trial::Interrupted;
use super::checkout::Snapshots;
use super::story::Story;
use super::workspace::{Point, Workspace};
use crate::model::{Scope, Seq};
use crate::run::{Effect, Step, Thread};
use crate::shell::MayWrite;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Good,
    Bad,
    /// The command said that it cannot tell.
    Skipped,
    /// Some file is not known then, so the command was not run.
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    pub status: Status,
    pub exit_code: Option<i32>,
    pub timed_out: bool,
    pub duration_ms: Option<u64>,
    /// The files that are not known then.
    pub unknown: Vec<String>,
    #[serde(skip)]
    pub output: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct StepName {
    pub scope: Scope,
    /// Of the call.
    pub seq: Seq,
    pub tool: String,
    pub subject: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Tried {
    #[serde(flatten)]
    pub step: StepName,
    #[serde(flatten)]
    pub verdict: Verdict,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Bisection {
    pub base: Option<String>,
    pub first_bad: Option<Story>,
    /// The steps of which one broke it.
    pub candidates: Vec<StepName>,
    /// Before the first of the steps.
    pub start: Verdict,
    /// Those that were tried, in the run's order.
    pub steps: Vec<Tried>,
    /// Why no step is named.
    pub reason: Option<String>,
    /// The end of what the command printed where it first failed.
    pub output: Option<String>,
}

/// What to search.
pub struct Span {
    /// Just after the last step that is taken to be good.
    pub from: Point,
    pub to: Point,
    pub tries_all: bool,
}

/// The workspace after a step, or at the start.
struct Stop<'a> {
    step: Option<(&'a Thread, &'a Step)>,
    point: Point,
    verdict: Option<Verdict>,
}

struct Search<'a, 'b> {
    snapshots: &'a Snapshots<'a>,
    copy: Copy<'a>,
    /// Every call in the span, in the order of their ends.
    calls: Vec<(&'a Thread, &'a Step)>,
    stops: Vec<Stop<'a>>,
    tell: &'b mut dyn FnMut(Option<&StepName>, &Verdict),
}

fn end_of((thread, step): (&Thread, &Step)) -> Point {
    Point::after(thread.position(step.last_seq()))
}

fn name_of((thread, step): (&Thread, &Step)) -> StepName {
    let (tool, subject) = step
        .tool()
        .map(|it| (it.name.clone(), it.subject.clone()))
        .unwrap_or_default();
    StepName {
        scope: thread.scope.clone(),
        seq: step.seq,
        tool,
        subject,
    }
}

fn stop<'a>(call: (&'a Thread, &'a Step)) -> Stop<'a> {
    Stop {
        step: Some(call),
        point: end_of(call),
        verdict: None,
    }
}

fn changes_files(workspace: &Workspace<'_>, (thread, step): (&Thread, &Step)) -> bool {
    let mut touches = step
        .tool()
        .into_iter()
        .flat_map(|tool| thread.touches(tool));
    let is_inside = |name| workspace.path_of(name).is_ok_and(|path| path.is_some());
    touches.any(|(name, touch)| touch.effect != Effect::Read && is_inside(name))
        || workspace.follows(step)
}

fn may_write(step: &Step) -> bool {
    step.tool()
        .is_some_and(|tool| tool.is_shell && tool.may_write != MayWrite::Nothing)
}

/// `tell` hears of each try as it ends.
pub fn bisect(
    workspace: &Workspace<'_>,
    span: &Span,
    test: &Test<'_>,
    tell: &mut dyn FnMut(Option<&StepName>, &Verdict),
) -> Result<Bisection> {
    let snapshots = Snapshots::of(workspace)?;
    let mut calls = workspace.run.steps();
    calls.retain(|&call| {
        call.1.tool().is_some() && span.from < end_of(call) && end_of(call) <= span.to
    });
    calls.sort_by_key(|&call| end_of(call));
    let mut stops = vec![Stop {
        step: None,
        point: span.from,
        verdict: None,
    }];
    stops.extend(
        calls
            .iter()
            .copied()
            .filter(|&call| changes_files(workspace, call))
            .map(stop),
    );
    let copy = Copy::new(&snapshots, test)?;
    let mut search = Search {
        snapshots: &snapshots,
        copy,
        calls,
        stops,
        tell,
    };
    let found = search.run(span);
    // Ctrl-C also ends git, so what then fails is no fault.
    search.copy.runner.ensure_not_interrupted()?;
    search.report(found?)
}

/// A good stop and the next bad one, or why there are none.
type Found = Result<(usize, usize), &'static str>;

impl Search<'_, '_> {
    fn run(&mut self, span: &Span) -> Result<Found> {
        self.add_unrecorded(self.stops.len() - 1, span.to)?;
        let count = self.stops.len();
        if count == 1 {
            return Ok(Err("no step changed a file"));
        }
        let (mut good, mut bad) = if span.tries_all {
            let statuses = (0..count)
                .map(|at| self.status(at))
                .collect::<Result<Vec<_>>>()?;
            let first_good = statuses.iter().position(|it| *it == Status::Good);
            let bad =
                first_good.and_then(|good| (good..count).find(|&at| statuses[at] == Status::Bad));
            let good = statuses[..bad.unwrap_or(0)]
                .iter()
                .rposition(|it| *it == Status::Good);
            match good.zip(bad) {
                Some(found) => found,
                None if first_good.is_some() => {
                    return Ok(Err("no step took the command from passing to failing"));
                }
                None => return Ok(Err("the command passes at no step")),
            }
        } else {
            match self.ends()? {
                Ok(ends) => ends,
                Err(reason) => return Ok(Err(reason)),
            }
        };
        self.narrow(&mut good, &mut bad)?;
        if good + 1 == bad {
            let (thread, step) = self.stops[bad].step.unzip();
            let before = thread.zip(step).map_or(span.to, |(thread, step)| {
                Point::before(thread.position(step.last_seq()))
            });
            bad += self.add_unrecorded(good, before)?;
            self.narrow(&mut good, &mut bad)?;
        }
        Ok(Ok((good, bad)))
    }

    /// The first and last stops that can be tested, if those are good and bad.
    fn ends(&mut self) -> Result<Found> {
        let count = self.stops.len();
        let Some((first, status)) = self.first_tested(0..count)? else {
            return Ok(Err("no step could be tested"));
        };
        if status == Status::Bad {
            return Ok(Err(match first {
                0 => "the command already fails at the start",
                _ => "the command already fails at the first step that can be tested",
            }));
        }
        Ok(match self.first_tested((first..count).rev())? {
            Some((last, Status::Bad)) => Ok((first, last)),
            Some((last, _)) if last + 1 == count => Err("the command passes at the end"),
            _ => Err("the command passes at the last step that can be tested"),
        })
    }

    fn narrow(&mut self, good: &mut usize, bad: &mut usize) -> Result<()> {
        loop {
            let mut between = Vec::from_iter(*good + 1..*bad);
            between.sort_by_key(|at| at.abs_diff(good.midpoint(*bad)));
            match self.first_tested(between)? {
                Some((at, Status::Good)) => *good = at,
                Some((at, _)) => *bad = at,
                None => return Ok(()),
            }
        }
    }

    fn first_tested(
        &mut self,
        order: impl IntoIterator<Item = usize>,
    ) -> Result<Option<(usize, Status)>> {
        for at in order {
            if let status @ (Status::Good | Status::Bad) = self.status(at)? {
                return Ok(Some((at, status)));
            }
        }
        Ok(None)
    }

    fn status(&mut self, at: usize) -> Result<Status> {
        let stop = &mut self.stops[at];
        if let Some(known) = &stop.verdict {
            return Ok(known.status);
        }
        self.copy.runner.ensure_not_interrupted()?;
        let verdict = self.copy.try_at(stop.point)?;
        (self.tell)(stop.step.map(name_of).as_ref(), &verdict);
        Ok(stop.verdict.insert(verdict).status)
    }

    /// Between two edits a file may change by a formatter, a script or a person, which only a later read shows.
    /// Adds a stop for each call after a stop at which the workspace is another, and says how many.
    fn add_unrecorded(&mut self, after: usize, until: Point) -> Result<usize> {
        let from = self.stops[after].point;
        let mut last = self.snapshots.at(from, false)?;
        let between = self
            .calls
            .iter()
            .copied()
            .filter(|&call| from < end_of(call) && end_of(call) <= until);
        let mut added = Vec::new();
        for call in between {
            self.copy.runner.ensure_not_interrupted()?;
            let now = self.snapshots.at(end_of(call), false)?;
            added.extend((!now.is_same(&last)).then(|| stop(call)));
            last = now;
        }
        let count = added.len();
        self.stops.splice(after + 1..after + 1, added);
        Ok(count)
    }

    fn report(&self, found: Found) -> Result<Bisection> {
        let workspace = self.snapshots.workspace;
        let tried = self.stops.iter().filter_map(|stop| {
            Some(Tried {
                step: name_of(stop.step?),
                verdict: stop.verdict.clone()?,
            })
        });
        let (mut suspects, mut is_sure) = (Vec::new(), false);
        if let Ok((good, bad)) = found {
            suspects.extend(
                self.stops[good + 1..=bad]
                    .iter()
                    .filter_map(|stop| stop.step),
            );
            is_sure = matches!(suspects[..], [only] if changes_files(workspace, only));
            if suspects.iter().any(|&call| !changes_files(workspace, call)) {
                // A change that no record gives may be the work of any command since the last good step.
                let (from, to) = (self.stops[good].point, self.stops[bad].point);
                let calls = self
                    .calls
                    .iter()
                    .copied()
                    .filter(|&call| from < end_of(call) && end_of(call) <= to);
                let writers = Vec::from_iter(
                    calls.filter(|&call| may_write(call.1) || changes_files(workspace, call)),
                );
                if !writers.is_empty() {
                    is_sure = writers.len() == 1;
                    suspects = writers;
                }
            }
        }
        let culprit = suspects.first().filter(|_| is_sure);
        let mut verdicts = self
            .stops
            .iter()
            .skip(found.map_or(0, |(_, bad)| bad))
            .filter_map(|it| it.verdict.as_ref());
        let point = found.map_or(self.stops[0].point, |(_, bad)| self.stops[bad].point);
        Ok(Bisection {
            base: workspace.base(point).map(|commit| commit.id.clone()),
            first_bad: culprit.map(|(thread, step)| Story::of(workspace.run, thread, step)).transpose()?,
            reason: match found {
                Err(reason) => Some(reason.to_owned()),
                Ok(_) if is_sure => None,
                Ok(_) => Some("the steps between the last good one and the first bad one cannot be told apart".to_owned()),
            },
            candidates: suspects.into_iter().map(name_of).collect(),
            start: self.stops[0].verdict.clone().unwrap_or_default(),
            steps: tried.collect(),
            output: verdicts.find(|it| it.status == Status::Bad).map(|it| it.output.clone()),
        })
    }
}
