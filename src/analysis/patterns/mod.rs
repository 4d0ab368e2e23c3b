//! The errors, denials and failing tests that keep coming back.

mod signature;

use std::cmp::Reverse;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::stats::one_of_each;
use crate::index::{Listed, Setback, SetbackKind};
use crate::model::{Grade, Scope, Seq};
use crate::records::archive::BROKEN_INDEX;
use crate::store::Store;

const EXAMPLES: usize = 3;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Pattern {
    pub kind: SetbackKind,
    pub title: String,
    pub count: usize,
    /// How many runs it came up in.
    pub runs: usize,
    /// From the newest of those.
    pub examples: Vec<Example>,
    /// `None` unless some of the chosen runs passed or failed an evaluation.
    pub outcomes: Option<Outcomes>,
}

/// In how many of the runs that failed it came up, and in how many of those that passed.
#[derive(Clone, Copy, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Outcomes {
    pub failed: usize,
    pub all_failed: usize,
    pub passed: usize,
    pub all_passed: usize,
}

impl Outcomes {
    /// By how much its share of the failed runs is larger than its share of the passed ones.
    pub fn lead(self) -> f64 {
        let share = |part: usize, all: usize| part as f64 / all.max(1) as f64;
        share(self.failed, self.all_failed) - share(self.passed, self.all_passed)
    }
}

/// How many failed, and how many passed.
fn judged<'a>(runs: impl Iterator<Item = &'a Listed> + Clone) -> [usize; 2] {
    [Grade::FAILED, Grade::PASSED].map(|grade| {
        runs.clone()
            .filter(|run| run.summary.outcome == Some(grade))
            .count()
    })
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Example {
    pub run: String,
    pub scope: Scope,
    pub seq: Seq,
    pub detail: Option<String>,
}

/// What came up more than once, with what affects the most runs first. Copied history counts once.
pub fn among(store: &Store, mut runs: Vec<Listed>) -> Result<Vec<Pattern>> {
    one_of_each(&mut runs, |run| &run.summary);
    let mut owners = FxHashMap::default();
    let mut groups = IndexMap::<_, Vec<(&Listed, Setback)>>::new();
    for run in &runs {
        for setback in store.index_rows::<Setback>(run.pk).context(BROKEN_INDEX)? {
            if setback
                .key
                .is_some_and(|key| *owners.entry(key).or_insert(run.pk) != run.pk)
            {
                continue;
            }
            let signature = match setback.kind {
                SetbackKind::Error => signature::of(&setback.what),
                SetbackKind::Denial | SetbackKind::Test => setback.what.clone(),
            };
            groups
                .entry((setback.kind, signature))
                .or_default()
                .push((run, setback));
        }
    }
    let recurring = groups.into_iter().filter(|(_, times)| times.len() > 1);
    let all = judged(runs.iter());
    let mut patterns =
        Vec::from_iter(recurring.map(|((kind, _), times)| Pattern::of(kind, times, all)));
    patterns.sort_by_key(|pattern| Reverse((pattern.runs, pattern.count)));
    Ok(patterns)
}

impl Pattern {
    /// The times of one run are together.
    fn of(
        kind: SetbackKind,
        mut times: Vec<(&Listed, Setback)>,
        [all_failed, all_passed]: [usize; 2],
    ) -> Self {
        let (count, title) = (
            times.len(),
            title(times.iter().map(|(_, it)| it.what.as_str())),
        );
        times.dedup_by_key(|(run, _)| run.pk);
        times.sort_by_key(|(run, _)| Reverse(run.summary.updated_at));
        let example = |(run, setback): (&Listed, Setback)| Example {
            run: run.summary.id.clone(),
            scope: setback.scope,
            seq: setback.seq,
            detail: setback.detail,
        };
        let [failed, passed] = judged(times.iter().map(|(run, _)| *run));
        Self {
            outcomes: (all_failed + all_passed > 0).then_some(Outcomes {
                failed,
                all_failed,
                passed,
                all_passed,
            }),
            kind,
            title,
            count,
            runs: times.len(),
            examples: times.into_iter().take(EXAMPLES).map(example).collect(),
        }
    }
}

/// The message that most of them have, else their commonest outline.
fn title<'a>(messages: impl ExactSizeIterator<Item = &'a str> + Clone) -> String {
    let (message, times) = commonest(messages.clone().map(str::to_owned));
    if times * 2 > messages.len() {
        message
    } else {
        commonest(messages.map(signature::outline)).0
    }
}

fn commonest(texts: impl Iterator<Item = String>) -> (String, usize) {
    let mut counts = IndexMap::<String, usize>::new();
    texts.for_each(|text| *counts.entry(text).or_default() += 1);
    counts
        .into_iter()
        .max_by_key(|(_, count)| *count)
        .unwrap_or_default()
}
