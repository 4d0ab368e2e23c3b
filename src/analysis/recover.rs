//! A file as it was at some point of a run, from what all its agents saw and did, and from its repository.

use anyhow::Result;

use super::workspace::{Point, Workspace};
use crate::model::{FileOp, Scope, Seq};
use crate::run::{Effect, FileState, Moment, MomentKind, Run, Thread};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    End,
    /// After this record.
    At(Seq),
    /// Before the step that this record belongs to.
    Before(Seq),
    /// Before the run first changed it.
    Original,
}

pub struct Recovered {
    pub state: FileState,
    /// The commit that the content was taken from, before any edits.
    pub commit: Option<String>,
    /// The last record that showed or changed it.
    pub source: Option<(Scope, Seq)>,
    /// If the content is not known, the closest point at which it is.
    pub nearest: Option<(Scope, When)>,
}

/// `thread` says whose seq `when` names.
pub fn recover(
    workspace: &Workspace<'_>,
    thread: &Thread,
    name: &str,
    when: When,
) -> Result<Recovered> {
    let run = workspace.run;
    let moments = run.file_moments(name, None);
    let count_until = |seq| moments.partition_point(|it| it.position() <= thread.position(seq));
    let is_change = |moment: &Moment<'_>| matches!(moment.kind, MomentKind::Touch(touch) if touch.effect != Effect::Read);
    let (count, looks_ahead) = match when {
        When::End => (moments.len(), false),
        When::At(seq) => (count_until(seq), false),
        When::Before(seq) => {
            let is_own = |moment: &Moment<'_>| {
                let in_step = moment
                    .step()
                    .is_some_and(|step| step.seqs().any(|own| own == seq));
                moment.thread.index == thread.index && (moment.seq == seq || in_step)
            };
            match moments.iter().position(is_own) {
                Some(count) => (count, true),
                None => (count_until(seq.saturating_sub(1)), false),
            }
        }
        When::Original => {
            let unchanged = moments
                .iter()
                .take_while(|moment| !is_change(moment))
                .count();
            // The earliest whole view is the one that least can have happened to.
            let mut state = FileState::default();
            let mut count = 0;
            for moment in moments.iter().take(unchanged) {
                if state.content.is_none() {
                    run.advance(&mut state, moment)?;
                    count += 1;
                }
            }
            (count, state.content.is_none())
        }
    };
    let (past, future) = moments.split_at(count);
    let is_touch = |moment: &&Moment<'_>| matches!(moment.kind, MomentKind::Touch(_));
    let ahead = match future.first().filter(|_| looks_ahead) {
        Some(next) => stated_before(run, next)?,
        None => None,
    };
    let point = match (when, future.first().filter(|_| looks_ahead)) {
        (When::End, _) => Point::End,
        (When::At(seq), _) => Point::after(thread.position(seq)),
        (When::Before(_), Some(own)) => Point::before(own.position()),
        (When::Before(seq), None) => Point::before(thread.position(seq)),
        (When::Original, _) => Point::start(run),
    };
    let (mut commit, is_stated) = (None, ahead.is_some());
    let (mut state, source) = match ahead {
        Some(state) => (state, future.first()),
        None => (run.file_after(past)?, past.iter().rfind(is_touch)),
    };
    if workspace.repo().is_some()
        && !is_stated
        && (when != When::Original || state.content.is_none())
    {
        let held = workspace.file(name, point)?;
        (state, commit) = (held.state, held.commit);
    }
    // A file that is in no commit may still have been there.
    if moments.is_empty() && commit.is_some() && state.exists == Some(false) {
        state = FileState::default();
    }
    if let Some(lack) = workspace.lack.as_ref().filter(|_| state.evidence.is_none()) {
        let own = state.reason.take().filter(|reason| reason != lack);
        state.reason = Some(own.map_or(lack.clone(), |reason| format!("{reason}, and {lack}")));
    }
    Ok(Recovered {
        commit,
        nearest: match state.content {
            Some(_) => None,
            None => nearest_known(run, &moments, count)?,
        },
        source: source.map(|moment| (moment.thread.scope.clone(), moment.seq)),
        state,
    })
}

/// What a moment's own record says that the file held just before it.
fn stated_before(run: &Run, moment: &Moment<'_>) -> Result<Option<FileState>> {
    let MomentKind::Touch(touch) = moment.kind else {
        return Ok(None);
    };
    if touch.effect == Effect::Created {
        return Ok(Some(FileState::absent()));
    }
    let change = run.file_change(moment.thread, touch)?;
    Ok(match change.op {
        FileOp::Read { content } => Some(FileState::holding(content)),
        _ => change.before.map(FileState::holding),
    })
}

/// Measured in moments from the point after the first `count`.
fn nearest_known(run: &Run, moments: &[Moment<'_>], count: usize) -> Result<Option<(Scope, When)>> {
    let mut state = FileState::default();
    let mut known = Vec::new();
    for (index, moment) in moments.iter().enumerate() {
        let MomentKind::Touch(touch) = moment.kind else {
            continue;
        };
        let stated = stated_before(run, moment)?.filter(|_| touch.effect != Effect::Read);
        if state.content.is_none() && stated.is_some_and(|before| before.content.is_some()) {
            known.push((index, moment, When::Before(moment.seq)));
        }
        run.advance(&mut state, moment)?;
        let is_last_of_record =
            (moments.get(index + 1)).is_none_or(|it| it.position() != moment.position());
        if state.content.is_some() && is_last_of_record {
            known.push((index + 1, moment, When::At(moment.seq)));
        }
    }
    let nearest = known.into_iter().min_by_key(|(at, ..)| at.abs_diff(count));
    Ok(nearest.map(|(_, moment, when)| (moment.thread.scope.clone(), when)))
}
