//! Two runs side by side.

mod acts;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;
use similar::{Algorithm, DiffTag};

use self::acts::Act;
use super::cost::Prices;
use super::line_diff::LineDiff;
use super::measures::Measures;
use super::notebook::{CallStatus, step_title};
use crate::index::Summary;
use crate::model::{Scope, Seq, Voice, path};
use crate::run::{Effect, FileState, Run, StageKind};
use crate::text::one_line;

/// After this the alignment is still right, but may not be the closest.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    clap::ValueEnum,
    serde::Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// Each call with its arguments and result
    Call,
    /// Kinds of step, their outcomes and the lines that edits change
    Kind,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    pub same: bool,
    pub by: Basis,
    /// How many steps the two have in common before they part.
    pub common_steps: usize,
    pub first_divergence: Option<Change>,
    pub changes: Vec<Change>,
    /// The files that the two left differently.
    pub files: Vec<FileChange>,
    pub a: Side,
    pub b: Side,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Side {
    pub run: String,
    pub steps: usize,
    #[serde(flatten)]
    pub measures: Measures,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Change {
    /// `added`, `removed` or `changed`, going from A to B.
    pub change: &'static str,
    pub a: Option<ComparedStep>,
    pub b: Option<ComparedStep>,
    /// Without their noise. `None` where they do not differ.
    pub arguments: Option<LineDiff>,
    pub result: Option<LineDiff>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ComparedStep {
    pub scope: Scope,
    pub seq: Seq,
    pub kind: StageKind,
    pub title: String,
    pub status: Option<CallStatus>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct FileChange {
    pub path: String,
    pub changed_in_a: bool,
    pub changed_in_b: bool,
    /// `None` unless both contents are known.
    pub diff: Option<LineDiff>,
}

/// The places of an act in A and in B.
type Pair = (Option<usize>, Option<usize>);

impl Comparison {
    /// Without a basis, calls are compared if the two runs word them alike.
    pub fn of(a: &Run, b: &Run, basis: Option<Basis>, prices: &Prices) -> Result<Self> {
        let by = match basis {
            Some(basis) => basis,
            None if a.format().name == b.format().name
                && a.format().agent != "unknown"
                && Summary::of(a)?.agent == Summary::of(b)?.agent =>
            {
                Basis::Call
            }
            None if have_the_same_tools(a, b) => Basis::Call,
            None => Basis::Kind,
        };
        let with_prompts = [a, b].iter().all(|run| {
            run.main()
                .steps
                .iter()
                .any(|step| step.voice() == Some(Voice::Prompt))
        });
        let acts = |run| acts::of(run, by, with_prompts);
        let (old, new) = rayon::join(|| acts(a), || acts(b));
        let (old, new) = (old?, new?);
        let mut pairs = Vec::new();
        align(
            (&old, 0..old.len()),
            (&new, 0..new.len()),
            0,
            Instant::now() + PATIENCE,
            &mut pairs,
        );
        let side = |run, act: Option<&Act<'_>>| act.map(|act| place(run, act)).transpose();
        let (mut changes, roots) = (Vec::new(), [a, b].map(Run::likely_root));
        for (first, second) in pairs
            .iter()
            .map(|(i, j)| (i.and_then(|i| old.get(i)), j.and_then(|j| new.get(j))))
        {
            let mut change = Change {
                change: crate::space::json::change_kind(first.is_some(), second.is_some()),
                a: side(a, first)?,
                b: side(b, second)?,
                arguments: None,
                result: None,
            };
            if let Some((first, second)) = first.zip(second) {
                let (before, after) = (
                    acts::content(a, roots[0], first.thread, first.step, by)?,
                    acts::content(b, roots[1], second.thread, second.step, by)?,
                );
                let diff = |old: &str, new: &str| (old != new).then(|| LineDiff::between(old, new));
                (change.arguments, change.result) = (
                    diff(&before.arguments, &after.arguments),
                    diff(&before.result, &after.result),
                );
            }
            changes.push(change);
        }
        let common_steps = old
            .iter()
            .zip(&new)
            .take_while(|(first, second)| first.keys == second.keys)
            .count();
        // Where one run only adds a step, the other's place is the step that it took instead.
        let first_divergence = changes.first().map(|first| {
            anyhow::Ok(Change {
                a: first.a.clone().or(side(a, old.get(common_steps))?),
                b: first.b.clone().or(side(b, new.get(common_steps))?),
                ..first.clone()
            })
        });
        let files = if changes.is_empty() && by == Basis::Call {
            Vec::new()
        } else {
            files(a, b)?
        };
        let side = |run: &Run, steps| {
            anyhow::Ok(Side {
                run: run.id().to_owned(),
                steps,
                measures: Measures::of(run, prices)?,
            })
        };
        Ok(Self {
            same: changes.is_empty() && files.is_empty(),
            by,
            common_steps,
            first_divergence: first_divergence.transpose()?,
            changes,
            files,
            a: side(a, old.len())?,
            b: side(b, new.len())?,
        })
    }
}

/// True of a run and its export, and of two logs in a format that any agent may write.
fn have_the_same_tools(a: &Run, b: &Run) -> bool {
    let [first, second] = [a, b].map(|run| {
        BTreeSet::from_iter(
            run.threads()
                .iter()
                .flat_map(|thread| thread.tools())
                .map(|(.., tool)| &tool.name),
        )
    });
    let is_alike = a.format().name == b.format().name
        || [a, b].iter().any(|run| run.format().name == "agentdbg");
    is_alike && first.intersection(&second).count() * 2 >= first.len().min(second.len())
}

/// Pairs the acts that differ. What is unmatched by one key is tried with the next, looser one.
fn align(
    old: (&[Act<'_>], Range<usize>),
    new: (&[Act<'_>], Range<usize>),
    level: usize,
    deadline: Instant,
    pairs: &mut Vec<Pair>,
) {
    let keys = |(acts, range): &(&[Act<'_>], Range<usize>)| {
        acts.get(range.clone())?
            .iter()
            .map(|act| act.keys.get(level).copied())
            .collect::<Option<Vec<_>>>()
    };
    let Some((first, second)) = keys(&old)
        .zip(keys(&new))
        .filter(|_| !old.1.is_empty() && !new.1.is_empty())
    else {
        return pairs.extend(
            old.1
                .map(|i| (Some(i), None))
                .chain(new.1.map(|j| (None, Some(j)))),
        );
    };
    // The common start is set aside first, so that the first pair is where the runs part.
    let common = first
        .iter()
        .zip(&second)
        .take_while(|(a, b)| a == b)
        .count();
    let ops = similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        &first[common..],
        &second[common..],
        Some(deadline),
    );
    let shifted = |range: Range<usize>, by: usize| range.start + by..range.end + by;
    let rest = ops.iter().map(|op| {
        (
            op.tag() == DiffTag::Equal,
            shifted(op.old_range(), common),
            shifted(op.new_range(), common),
        )
    });
    for (is_equal, i, j) in std::iter::once((true, 0..common, 0..common)).chain(rest) {
        let (i, j) = (shifted(i, old.1.start), shifted(j, new.1.start));
        if is_equal {
            pairs.extend(
                i.zip(j)
                    .filter(|&(i, j)| old.0[i].keys != new.0[j].keys)
                    .map(|(i, j)| (Some(i), Some(j))),
            );
        } else {
            align((old.0, i), (new.0, j), level + 1, deadline, pairs);
        }
    }
}

fn place(
    run: &Run,
    &Act {
        thread, step, kind, ..
    }: &Act<'_>,
) -> Result<ComparedStep> {
    let title = run
        .text(thread, step)?
        .map_or_else(|| step_title(step), |said| one_line(&said.text, 100));
    Ok(ComparedStep {
        scope: thread.scope.clone(),
        seq: step.seq,
        kind,
        title,
        status: CallStatus::of(step),
    })
}

/// The files that a run changed, by their names within its folder, each with the run's own name for it.
fn changed_files(run: &Run) -> BTreeMap<&str, &str> {
    let (root, all) = (
        run.likely_root(),
        run.threads().iter().flat_map(|thread| &thread.files),
    );
    let changed =
        all.filter(|(_, touches)| touches.iter().any(|touch| touch.effect != Effect::Read));
    changed
        .map(|(name, _)| (path::within_run(root, name), name.as_str()))
        .collect()
}

fn files(a: &Run, b: &Run) -> Result<Vec<FileChange>> {
    let (in_a, in_b) = (changed_files(a), changed_files(b));
    let mut changes = Vec::new();
    for &name in BTreeSet::from_iter(in_a.keys().chain(in_b.keys())) {
        let content = |run: &Run, own: Option<&&str>| {
            let FileState {
                content, exists, ..
            } = run.file_after(&run.file_moments(own.unwrap_or(&name), None))?;
            anyhow::Ok(content.or((exists == Some(false)).then(String::new)))
        };
        let contents = content(a, in_a.get(name))?.zip(content(b, in_b.get(name))?);
        let (changed_in_a, changed_in_b) = (in_a.contains_key(name), in_b.contains_key(name));
        if contents
            .as_ref()
            .map_or(changed_in_a != changed_in_b, |(old, new)| old != new)
        {
            changes.push(FileChange {
                path: name.to_owned(),
                changed_in_a,
                changed_in_b,
                diff: contents.map(|(old, new)| LineDiff::between(&old, &new)),
            });
        }
    }
    Ok(changes)
}
