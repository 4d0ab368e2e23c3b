//! What all of a run's changes to a file add up to.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::line_diff::{LineDiff, Mark};
use super::notebook::{applied, ends};
use crate::run::{FileState, Run, Thread, Touch};

/// One file's changes, in order.
type Changes<'a> = [(&'a Thread, &'a Touch)];

/// The lines added and removed by these changes to a file. `None` if one of them is not recorded, and
/// nothing later shows what it did.
pub fn lines(run: &Run, name: &str, changes: &Changes<'_>) -> Result<Option<(usize, usize)>> {
    Ok(lines_of_each(run, &[(name, changes)])?.pop().flatten())
}

/// As [`lines`]. The files' first and last changes are read in the order of their records, so that a long
/// run is decoded once.
pub fn lines_of_each(
    run: &Run,
    files: &[(&str, &Changes<'_>)],
) -> Result<Vec<Option<(usize, usize)>>> {
    let mut visits = Vec::new();
    for (file, (_, changes)) in files.iter().enumerate() {
        let both = changes.first().into_iter().chain(changes.last());
        visits.extend(both.map(|&(thread, touch)| (file, thread, touch)));
    }
    visits.sort_by_key(|(_, thread, touch)| thread.position(touch.spot.seq));
    let mut counts = vec![None; files.len()];
    let mut starts = FxHashMap::default();
    for (file, thread, touch) in visits {
        let (name, changes) = files[file];
        let (before, after) = ends(run, thread, name, &[touch])?;
        match starts.remove(&file) {
            Some(start) => counts[file] = between(run, name, changes, &start, &after)?,
            None => drop(starts.insert(file, before)),
        }
    }
    Ok(counts)
}

fn between(
    run: &Run,
    name: &str,
    changes: &Changes<'_>,
    before: &FileState,
    after: &FileState,
) -> Result<Option<(usize, usize)>> {
    if let Some((old, new)) = before.whole_text().zip(after.whole_text()) {
        let diff = LineDiff::between(old, new);
        return Ok(Some((diff.added, diff.removed)));
    }
    // The file was never seen whole, so a line that was added and later removed is known only by its text.
    let mut balances: FxHashMap<String, isize> = FxHashMap::default();
    for &(thread, touch) in changes {
        let Some(diff) = applied(run, thread, name, &[touch])?.and_then(|it| it.diff) else {
            return Ok(None);
        };
        for line in diff.hunks.into_iter().flat_map(|hunk| hunk.lines) {
            *balances.entry(line.text).or_default() += match line.mark {
                Mark::Added => 1,
                Mark::Removed => -1,
                Mark::Same => 0,
            };
        }
    }
    let sum = |sign: isize| {
        balances
            .values()
            .map(|count| (count * sign).max(0).unsigned_abs())
            .sum()
    };
    Ok(Some((sum(1), sum(-1))))
}
