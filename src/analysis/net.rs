//! What all of a run's changes to a file add up to.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::line_diff::{LineDiff, Mark};
use super::notebook::{applied, ends};
use crate::run::{Run, Thread, Touch};

/// The lines added and removed by these changes to a file, which are in order. `None` if one of them is
/// not recorded, and nothing later shows what it did.
pub fn lines(
    run: &Run,
    name: &str,
    changes: &[(&Thread, &Touch)],
) -> Result<Option<(usize, usize)>> {
    let Some((&(first_by, first), &(last_by, last))) = changes.first().zip(changes.last()) else {
        return Ok(None);
    };
    let (before, _) = ends(run, first_by, name, &[first])?;
    let (_, after) = ends(run, last_by, name, &[last])?;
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
