//! Which of some edits wrote each line that a change added.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::change::Diff;
use super::edit::{Edit, EditLine, weight};
use super::text::gist;
use crate::model::{Evidence, Time};

// Weights, in letters and digits.
/// Lines in a row that weigh this much are in their place; more is no better.
const IN_PLACE: usize = 60;
/// So much of an edit in a file is no chance, whatever became of the rest.
const BEYOND_CHANCE: usize = 200;
/// A part of a line that weighs less could be part of any.
const DISTINCT: usize = 12;

/// A line that one edit wrote more often than this is tried in its first few places.
const MAX_REPEATS: usize = 8;

/// An edit that may be behind a change, and how it stands to that.
#[derive(Clone)]
pub struct Candidate {
    pub edit: Rc<Edit>,
    /// It came after the parent commit. An older one has usually been committed already.
    pub is_recent: bool,
    /// Its run made the commit.
    pub is_by_maker: bool,
    /// It came after the commit was first made, so only an amendment or a squash can hold it.
    pub is_late: bool,
    /// It was made to a file that nothing but content ties to this one.
    pub is_stray: bool,
    /// The lines that its run removed elsewhere at about that time, and whether from another file.
    pub moved: FxHashMap<u64, bool>,
}

#[derive(Clone)]
pub struct Writer {
    pub edit: Rc<Edit>,
    pub evidence: Evidence,
}

impl Candidate {
    /// Whether it is an edit of this file that this change holds, and not one that shares a line by chance.
    fn fits(&self, diff: &Diff) -> bool {
        let (edit, Diff { old, new, .. }) = (&self.edit, diff);
        let of = |lines: &mut dyn Iterator<Item = &EditLine>, test: &dyn Fn(&EditLine) -> bool| {
            weight(lines.filter(|line| test(line)))
        };
        let whole = weight(edit.lines());
        let found = of(&mut edit.lines(), &|it| {
            new.has(&it.shape) || old.has(&it.shape)
        });
        let novel = of(&mut edit.written(), &|it| {
            new.has(&it.shape) && !old.has(&it.shape)
        });
        let stale = of(&mut edit.written(), &|it| old.has(&it.shape));
        let by_lines = match (self.is_stray, self.is_recent) {
            (true, _) => return novel >= IN_PLACE && 2 * found >= whole,
            (_, true) => found > 0 && 3 * found >= whole,
            _ => novel > stale && 2 * found >= whole && 3 * novel >= weight(edit.written()),
        };
        by_lines || (novel >= BEYOND_CHANCE && novel > stale / 4) || self.fits_restyled(diff)
    }

    /// Whether what it wrote is new in the file, though not as whole lines.
    fn fits_restyled(&self, diff: &Diff) -> bool {
        let removes = |line: &EditLine| diff.old.holds(&line.gist);
        let replaces =
            self.is_recent && self.edit.is_fragment && self.edit.removed.iter().any(removes);
        let least = if self.is_recent { DISTINCT } else { IN_PLACE };
        let (mut found, mut whole) = (0, 0);
        for (text, written) in self.edit.passages.iter().map(|passage| passage.joined()) {
            for part in written.into_iter().map(|range| &text[range]) {
                whole += part.len();
                if diff.new.holds(part) && (replaces || !diff.old.holds(part)) {
                    found += part.len();
                }
            }
        }
        2 * found > whole && (found >= least || replaces)
    }

    /// How many of the lines that the change takes out it took out. A rename takes out all.
    pub fn removed(&self, diff: &Diff, removed: &FxHashSet<u64>) -> usize {
        let gone = || {
            self.edit
                .removed
                .iter()
                .filter(|line| removed.contains(&line.shape.loose))
        };
        let is_most = weight(gone()) >= IN_PLACE && 2 * weight(gone()) > weight(&self.edit.removed);
        if self.edit.deletes && (self.is_recent || diff.new.shapes.is_empty()) {
            diff.old.shapes.len()
        } else if self.is_recent || is_most {
            gone().count()
        } else {
            0
        }
    }

    /// Whether the lines around it are this file's, whatever became of its own.
    pub fn has_context_in(&self, diff: &Diff) -> bool {
        let known = || self.edit.lines().chain(&self.edit.removed);
        let found = known().filter(|it| diff.old.has(&it.shape) || diff.new.has(&it.shape));
        3 * weight(found) >= weight(known()).max(1)
    }

    /// Among edits that fit a line equally well, the greatest wrote it.
    fn rank(&self, line: &EditLine) -> impl Ord + use<> {
        let may_be_carried = self.edit.is_blind || self.moved.contains_key(&line.shape.loose);
        let time = self.edit.time.map_or(0, Time::millis);
        let seq = i64::try_from(self.edit.record.seq).unwrap_or(0);
        // Whoever first wrote a line that was then carried about is its writer.
        let order = if may_be_carried {
            (-time, -seq)
        } else {
            (time, seq)
        };
        (
            !self.is_late,
            !may_be_carried,
            self.is_by_maker && !may_be_carried,
            order,
        )
    }

    fn writer(&self, is_exact: bool) -> Writer {
        Writer {
            edit: Rc::clone(&self.edit),
            evidence: if is_exact && !self.is_stray {
                Evidence::Correlated
            } else {
                Evidence::Inferred
            },
        }
    }

    fn wrote(&self, line: &EditLine) -> bool {
        line.is_written && self.moved.get(&line.shape.loose) != Some(&true)
    }
}

/// Those that fit the change, and with them the other new work of their runs on the same file.
pub fn fitting(candidates: &[Candidate], diff: &Diff) -> Vec<Candidate> {
    let fits = Vec::from_iter(candidates.iter().map(|it| it.fits(diff)));
    fn place(it: &Candidate) -> (i64, &str, bool) {
        (it.edit.record.run, &it.edit.path, it.is_recent)
    }
    let all = || candidates.iter().zip(&fits);
    let places = FxHashSet::from_iter(all().filter(|(_, fits)| **fits).map(|(it, _)| place(it)));
    let is_new = |it: &Candidate| {
        let written = || it.edit.written();
        it.is_recent
            || 2 * weight(written().filter(|it| diff.old.has(&it.shape))) < weight(written())
    };
    let kept = all().filter(|(it, fits)| **fits || (places.contains(&place(it)) && is_new(it)));
    kept.map(|(it, _)| it.clone()).collect()
}

/// The writer of each of the `open` lines, all of which have some weight.
pub fn writers(candidates: &[Candidate], diff: &Diff, open: &[usize]) -> FxHashMap<usize, Writer> {
    let mut found = by_whole_lines(candidates, diff, open);
    let rest = Vec::from_iter(
        open.iter()
            .copied()
            .filter(|line| !found.contains_key(line)),
    );
    if !rest.is_empty() {
        found.extend(by_parts(candidates, diff, &rest));
    }
    found
}

/// A passage of an edit, and the place of a line in it.
type Occurrence<'a> = (&'a Candidate, &'a [EditLine], usize);

fn by_whole_lines(
    candidates: &[Candidate],
    diff: &Diff,
    open: &[usize],
) -> FxHashMap<usize, Writer> {
    let mut places: FxHashMap<u64, Vec<Occurrence<'_>>> = FxHashMap::default();
    for candidate in candidates {
        for lines in candidate.edit.passages.iter().map(|it| &it.lines[..]) {
            for (at, line) in lines
                .iter()
                .enumerate()
                .filter(|(_, it)| candidate.wrote(it))
            {
                let known = places.entry(line.shape.loose).or_default();
                let own = known
                    .iter()
                    .rev()
                    .take_while(|it| std::ptr::eq(it.0, candidate));
                if own.count() < MAX_REPEATS {
                    known.push((candidate, lines, at));
                }
            }
        }
    }
    let shapes = &diff.new.shapes;
    // How much of the passage around a line is also around it in the file.
    let support = |line: usize, lines: &[EditLine], at: usize| {
        let (up, down) = shapes.split_at(line);
        let (up, down) = (up.iter().rev(), down.iter());
        let up = up.filter(|it| it.weight > 0).zip(lines[..at].iter().rev());
        let down = down.filter(|it| it.weight > 0).zip(&lines[at..]);
        let up = up
            .take(IN_PLACE)
            .take_while(|(held, own)| held.loose == own.shape.loose);
        let down = down
            .take(IN_PLACE)
            .take_while(|(held, own)| held.loose == own.shape.loose);
        match up.chain(down).fold((0, 0), |(count, sum), (held, _)| {
            (count + 1, sum + held.weight)
        }) {
            (count, _) if count == lines.len() => IN_PLACE,
            (_, weight) => weight.min(IN_PLACE),
        }
    };
    let writer = |&line: &usize| {
        let places = places.get(&shapes[line].loose)?.iter();
        let (candidate, lines, at) = places.max_by_key(|(candidate, lines, at)| {
            (support(line, lines, *at), candidate.rank(&lines[*at]))
        })?;
        Some((
            line,
            candidate.writer(lines[*at].shape.exact == shapes[line].exact),
        ))
    };
    open.iter().filter_map(writer).collect()
}

/// Lines that a formatter broke or joined, and lines of which an edit replaced a part.
fn by_parts(candidates: &[Candidate], diff: &Diff, open: &[usize]) -> FxHashMap<usize, Writer> {
    let mut passages = Vec::new();
    for candidate in candidates {
        for passage in &candidate.edit.passages {
            if let Some(first) = passage.lines.iter().find(|line| candidate.wrote(line)) {
                passages.push((candidate.rank(first), candidate, passage, passage.joined()));
            }
        }
    }
    passages.sort_by(|a, b| b.0.cmp(&a.0));
    let gist_at = |line: usize| gist(diff.new.line(line));
    let writer = |&line: &usize| {
        let own = gist_at(line);
        // A short line is known by the one before or after it.
        let probes = match diff.new.shapes[line].weight {
            DISTINCT.. => vec![(own.clone(), 0)],
            _ => {
                let before = line.checked_sub(1).map(gist_at).unwrap_or_default();
                vec![
                    (format!("{before}{own}"), before.len()),
                    (format!("{own}{}", gist_at(line + 1)), 0),
                ]
            }
        };
        passages
            .iter()
            .find_map(|(_, candidate, passage, (text, written))| {
                let is_within = |(probe, offset): &(String, usize)| {
                    text.match_indices(probe.as_str())
                        .take(MAX_REPEATS)
                        .any(|(at, _)| {
                            let (start, end) = (at + offset, at + offset + own.len());
                            written
                                .iter()
                                .any(|range| range.start < end && start < range.end)
                        })
                        && is_whole(&passage.lines, &own, diff)
                };
                let has_end = |end: Option<&EditLine>| {
                    end.is_some_and(|end| candidate.wrote(end) && own.contains(&end.gist))
                };
                let has_fragment =
                    || has_end(passage.lines.first()) || has_end(passage.lines.last());
                let is_match =
                    probes.iter().any(is_within) || (candidate.edit.is_fragment && has_fragment());
                is_match.then(|| (line, candidate.writer(false)))
            })
    };
    open.iter().filter_map(writer).collect()
}

/// A part of an edit's line is that line broken up only if the other parts are there too.
fn is_whole(lines: &[EditLine], part: &str, diff: &Diff) -> bool {
    let mut around = lines
        .iter()
        .filter(|line| line.gist.contains(part))
        .peekable();
    around.peek().is_none() || around.any(|line| diff.new.holds(&line.gist))
}
