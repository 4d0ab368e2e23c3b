//! What the output of a call says about the checks in it.

use super::runners::task_kind;
use super::signs::{self, Sign};
use super::tally::Tally;
use crate::text::noise::without_colour;
use crate::text::one_line;

const MAX_FAILURES: usize = 20;
const MAX_NAME_CHARS: usize = 160;
/// No output has more different signs and names than this that matter.
const MAX_SIGNS: usize = 64;
/// The lines of one summary lie this close together.
const SUMMARY_LINES: usize = 4;

#[derive(Default)]
pub struct Report {
    /// One for each summary, in order.
    summaries: Vec<Tally>,
    /// Of the lines that each tell of one test.
    pub singles: Tally,
    /// Each sign once, with the task or program that it names.
    pub signs: Vec<(Sign, String)>,
    failures: Vec<String>,
    listed: Vec<String>,
    pub lines: usize,
    /// The line at which the last summary was last added to.
    summary_at: usize,
}

impl Report {
    pub fn of(output: &str) -> Self {
        let mut report = Self::default();
        for line in without_colour(output).lines() {
            report.lines += 1;
            if let Some((sign, line, name)) = read(line) {
                report.add(sign, line, name);
            }
        }
        report
    }

    fn add(&mut self, mut sign: Option<Sign>, line: &str, name: &str) {
        let one = |count: &mut Option<u32>| *count = Some(count.unwrap_or(0).saturating_add(1));
        match sign {
            None | Some(Sign::Total) => self.count(Tally::of(line)),
            Some(Sign::Summary | Sign::RunningTotal) => {
                if sign == Some(Sign::RunningTotal) && self.has(Sign::RunningTotal) {
                    self.summaries.pop();
                }
                self.count(Tally::of(line));
                self.close_summary();
            }
            Some(Sign::Content) => self.close_summary(),
            Some(Sign::Subtotal) => {
                let tally = Tally::of(line);
                sign = if tally.failed > Some(0) {
                    Some(Sign::TestsFailed)
                } else {
                    (tally.passed > Some(0)).then_some(Sign::SuitePassed)
                };
            }
            Some(Sign::OnePassed) => one(&mut self.singles.passed),
            Some(Sign::OneSkipped) => one(&mut self.singles.skipped),
            Some(Sign::OneFailed) => {
                if note_name(&mut self.failures, name) {
                    one(&mut self.singles.failed);
                }
            }
            Some(Sign::Listed) => drop(note_name(&mut self.listed, name)),
            Some(_) => {}
        }
        let name = match sign {
            Some(Sign::TaskFailed | Sign::NotStarted) => name.trim_matches(['"', '\'', '`']),
            Some(Sign::Clean(_, program) | Sign::Faulty(_, program)) => program,
            _ => "",
        };
        let is_new = |sign: &Sign| {
            !self
                .signs
                .iter()
                .any(|(had, its)| had == sign && its == name)
        };
        if let Some(sign) = sign
            .filter(is_new)
            .filter(|_| name.is_empty() || self.signs.len() < MAX_SIGNS)
        {
            self.signs.push((sign, name.to_owned()));
        }
    }

    fn open_summary(&mut self) -> Option<&mut Tally> {
        let is_near = self.lines - self.summary_at <= SUMMARY_LINES;
        self.summaries.last_mut().filter(|_| is_near)
    }

    fn count(&mut self, tally: Tally) {
        match self.open_summary().filter(|open| !open.overlaps(tally)) {
            Some(open) => *open = open.plus(tally),
            None => self.summaries.push(tally),
        }
        self.summary_at = self.lines;
    }

    fn close_summary(&mut self) {
        if let Some(open) = self.open_summary() {
            open.failed.get_or_insert(0);
        }
    }

    pub fn has(&self, sign: Sign) -> bool {
        self.signs.iter().any(|(had, _)| *had == sign)
    }

    /// Whether a test runner wrote it, whatever the command was.
    pub fn shows_runner(&self) -> bool {
        let counts = [Sign::Summary, Sign::RunningTotal, Sign::Total];
        let has_counts = self
            .summaries()
            .any(|it| it.passed.or(it.total).is_some() || it.failed > Some(0));
        (has_counts && counts.into_iter().any(|sign| self.has(sign)))
            || self.has(Sign::SuitePassed)
            || (self.has(Sign::OneFailed) && self.has(Sign::TestsFailed))
    }

    pub fn summaries(&self) -> impl ExactSizeIterator<Item = Tally> {
        self.summaries.iter().map(|tally| tally.completed())
    }

    /// The names of the tests that failed, of which there are `count`.
    pub fn failures(&self, count: Option<u32>) -> Vec<String> {
        if self.failures.is_empty() {
            let listed = self.listed.iter().take(count.unwrap_or(0) as usize);
            return listed.cloned().collect();
        }
        self.failures.clone()
    }
}

/// The lines of a long output that bear on its checks, and its last few.
pub fn condensed(output: &str) -> String {
    const LAST_LINES: usize = 20;
    let plain = without_colour(output);
    let last = plain.lines().count().saturating_sub(LAST_LINES);
    let tells = |line| {
        read(line).is_some_and(|(sign, ..)| {
            !matches!(sign, Some(Sign::Noise | Sign::OnePassed | Sign::Trouble))
        })
    };
    let kept = plain
        .lines()
        .enumerate()
        .filter(|(at, line)| *at >= last || tells(line));
    kept.flat_map(|(_, line)| [line, "\n"]).collect()
}

/// The line's sign, or none if it is bare counts; the line without labels; and the name in it.
fn read(line: &str) -> Option<(Option<Sign>, &str, &str)> {
    // A progress line is overwritten by what follows its carriage return.
    let line = line.trim_end().rsplit('\r').next()?.trim_start();
    let line = if line.starts_with("==") && line.ends_with("==") {
        line.trim_matches(['=', ' '])
    } else {
        line
    };
    let mut weak = None;
    for line in std::iter::successors(Some(line), |line| without_label(line)).take(3) {
        match signs::of(line) {
            Some((Sign::Trouble, _)) => weak = Some((Some(Sign::Trouble), line, "")),
            Some((sign, name)) => return Some((Some(sign), line, name)),
            None if Tally::of_bare(line).is_some() => return Some((None, line, "")),
            None => {}
        }
    }
    weak
}

/// Takes off what a task runner, Compose, `grep -n` or PowerShell puts before a line: `[test] `, `web test: `, `db-1  | `, `12:`, `cargo : `.
fn without_label(line: &str) -> Option<&str> {
    let is_word = |label: &str| !label.trim_end().contains(' ');
    let in_brackets = || {
        line.strip_prefix('[')?
            .split_once("] ")
            .filter(|(label, _)| is_word(label))
    };
    let numbered = || {
        line.split_once(':')
            .filter(|(label, _)| label.parse::<u32>().is_ok())
    };
    let start = line.get(..line.floor_char_boundary(80))?;
    let of_program = || {
        let gap = [" | ", " : "].into_iter().find(|gap| start.contains(gap))?;
        line.split_once(gap).filter(|(label, _)| is_word(label))
    };
    let of_task = || {
        let (label, rest) = start.contains(": ").then(|| line.split_once(": "))??;
        let (_, task) = label.split_once([' ', ':'])?;
        task_kind(task).map(|_| (label, rest))
    };
    let (_, rest) = in_brackets()
        .or_else(numbered)
        .or_else(of_program)
        .or_else(of_task)?;
    Some(rest.trim_start())
}

/// Runners name a failure several times, with and without its suite and its duration. True if it is a new one.
fn note_name(names: &mut Vec<String>, name: &str) -> bool {
    let is_duration = |text: &str| {
        let text = text
            .trim_start_matches(['(', '['])
            .trim_end_matches([')', ']']);
        let number = text.strip_suffix("ms").or(text.strip_suffix('s'));
        number.is_some_and(|number| number.trim_end().parse::<f64>().is_ok())
    };
    let timed = [" (", " [", " "]
        .into_iter()
        .filter_map(|gap| name.rsplit_once(gap))
        .find(|(_, end)| is_duration(end));
    let name = one_line(timed.map_or(name, |(name, _)| name), MAX_NAME_CHARS);
    let ends_with = |long: &str, short: &str| {
        long.strip_suffix(short)
            .is_some_and(|start| start.is_empty() || start.ends_with(' '))
    };
    if names.iter().any(|known| ends_with(known, &name)) {
        return false;
    }
    if let Some(shorter) = names.iter_mut().find(|known| ends_with(&name, known)) {
        *shorter = name;
        return false;
    }
    names.extend((names.len() < MAX_FAILURES).then_some(name));
    true
}
