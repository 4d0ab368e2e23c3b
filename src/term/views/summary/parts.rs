//! What each part of the summary says.

use std::cmp::Reverse;

use super::{Item, Part, Widths, turns};
use crate::analysis::summary::{ChangedFile, CheckOutcome, Recap};
use crate::findings::{Code, Finding};
use crate::run::Effect;
use crate::shell::CheckStatus;
use crate::term::styled::{Line, Tone};
use crate::term::views::notebook::folded_notes;
use crate::text::{cut_middle, plural, safe};

/// From this width on, a heading has room for the run's folder.
const WIDE: usize = 100;
const MAX_LINES_OF_NOTES: usize = 3;
const MAX_LINES_OF_A_FINDING: usize = 3;

pub(super) fn all(recap: &Recap, widths: Widths) -> Vec<Part<'_>> {
    let (risky, mut problems) = recap.findings_by_risk();
    problems.retain(|finding| finding.is_problem());
    let mut parts = Vec::new();
    if !problems.is_empty() {
        parts.push(findings(
            Line::of(Tone::Bad, "Problems"),
            &problems,
            6,
            widths,
        ));
    } else if !risky.iter().any(|finding| finding.is_problem()) {
        parts.push(listing(
            Line::of(Tone::Good, "No problems found"),
            "",
            Vec::new(),
            1,
        ));
    }
    parts.extend(
        (!risky.is_empty())
            .then(|| findings(Line::of(Tone::Warn, "Risky actions"), &risky, 2, widths)),
    );
    parts.extend([turns::part(recap, widths), files(recap, widths)]);
    parts.extend(
        (!recap.checks.is_empty() || !recap.files.is_empty()).then(|| checks(recap, widths)),
    );
    parts.extend(commits(recap));
    parts
}

pub(super) fn heading(name: &str, facts: impl AsRef<str>) -> Line {
    Line::of(Tone::Strong, format!("{name:6}  ")).and(Tone::Dim, facts)
}

/// Of the items, which are in the order of their worth, the first that fit; `which` says what those are.
fn listing<'a>(heading: Line, which: &'a str, items: Vec<Item>, weight: usize) -> Part<'a> {
    let wanted = items.iter().map(|item| item.height).sum();
    let fill = move |lines: usize| {
        let mut shown = items[..items.len().min(lines)].to_vec();
        let mut spare = lines - shown.len();
        for item in &mut shown {
            let more = (item.height - 1).min(spare);
            (item.height, spare) = (1 + more, spare - more);
        }
        let cut = (shown.len() < items.len())
            .then(|| format!("  (the {which} {} of {})", shown.len(), items.len()));
        (
            heading.clone().and(Tone::Dim, cut.unwrap_or_default()),
            shown,
        )
    };
    Part {
        weight,
        wanted,
        fill: Box::new(fill),
    }
}

fn findings<'a>(heading: Line, findings: &[&Finding], weight: usize, widths: Widths) -> Part<'a> {
    let item = |finding: &&Finding| {
        let (label, most) = match finding.code {
            _ if !finding.is_problem() => (String::new(), 1),
            // Its heading names it already.
            Code::RiskyAction => ("problem  ".to_owned(), MAX_LINES_OF_A_FINDING),
            code => (format!("{}  ", code.name()), MAX_LINES_OF_A_FINDING),
        };
        let text = Line::of(Tone::Bad, label);
        Item::new(
            &finding.scope,
            finding.seq,
            text.and(Tone::Plain, &finding.message),
        )
        .up_to(most, widths)
    };
    listing(
        heading,
        "gravest",
        findings.iter().map(item).collect(),
        weight,
    )
}

fn files(recap: &Recap, widths: Widths) -> Part<'_> {
    let item = |file: &ChangedFile| {
        let mut figures = Line::default();
        if let Some((added, removed)) = file.added.zip(file.removed) {
            let tone = |count, tone| if count > 0 { tone } else { Tone::Dim };
            figures = figures
                .and(
                    tone(added, Tone::Good),
                    format!("{:>5}", format!("+{added}")),
                )
                .and(
                    tone(removed, Tone::Bad),
                    format!(" {:<5}", format!("-{removed}")),
                );
        }
        let note = match file.effect {
            Effect::Created => " new",
            Effect::Deleted => " deleted",
            _ if file.added.is_none() => " not recorded",
            _ => "",
        };
        let room = widths
            .text
            .saturating_sub(if file.scope.is_main() { 21 } else { 36 });
        let path = Line::of(Tone::Plain, keeping_name(&file.path, room.max(12)));
        Item::new(&file.scope, file.seq, path).with(figures.and(Tone::Dim, note))
    };
    let facts = if recap.files.is_empty() {
        "no change is recorded".to_owned()
    } else {
        let folder = recap.run.cwd.iter().filter(|_| widths.text >= WIDE);
        let folder = folder.map(|cwd| format!(", in {}", keeping_name(cwd, widths.text / 3)));
        recap.net_change() + &String::from_iter(folder)
    };
    listing(
        heading("Files", facts),
        "largest",
        recap.files.iter().map(item).collect(),
        3,
    )
}

/// A path that is cut in the middle of its folders.
fn keeping_name(path: &str, room: usize) -> String {
    let (folders, name) = path.split_at(path.rfind('/').unwrap_or(0));
    match room.saturating_sub(name.chars().count()) {
        0..4 => safe::cut_start(path, room).into_owned(),
        left => cut_middle(folders, left) + name,
    }
}

fn checks(recap: &Recap, widths: Widths) -> Part<'_> {
    let item = |check: &CheckOutcome| {
        let row = &check.row;
        let tone = match row.status {
            CheckStatus::Passed => Tone::Good,
            CheckStatus::Failed => Tone::Bad,
            CheckStatus::Empty | CheckStatus::Unknown => Tone::Warn,
        };
        let details = check.details();
        let room = widths
            .text
            .saturating_sub(details.len() + 11)
            .max(widths.text / 2);
        let failing = (!row.failures.is_empty()).then(|| format!(": {}", row.failures.join(", ")));
        let text = Line::of(tone, format!("{:9}", row.status.name()))
            .and(Tone::Plain, cut_middle(&row.command, room))
            .and(
                Tone::Dim,
                format!("  {details}{}", failing.as_deref().unwrap_or_default()),
            );
        Item::new(&check.scope, row.call_seq, text)
            .up_to(1 + usize::from(failing.is_some()), widths)
    };
    let mut standing = Vec::from_iter(recap.checks.iter().rev().filter(|check| check.standing));
    // What holds for the files as they were left comes first, and of that a failure.
    standing.sort_by_key(|check| {
        (
            check.files_changed_since,
            Reverse(check.row.status == CheckStatus::Failed),
        )
    });
    let failed = recap
        .checks
        .iter()
        .filter(|check| check.row.status == CheckStatus::Failed);
    let facts = match (recap.checks.len(), failed.count()) {
        (0, _) => "no test, build or lint is recorded".to_owned(),
        (ran, 0) => format!("{ran} ran"),
        (ran, failed) => format!("{ran} ran, {failed} failed; at the end"),
    };
    listing(
        heading("Checks", facts),
        "latest",
        standing.into_iter().map(item).collect(),
        2,
    )
}

fn commits(recap: &Recap) -> Option<Part<'_>> {
    let titled = |name: &str, title: &Option<String>| {
        Line::of(Tone::Accent, name).and(
            Tone::Plain,
            format!("  {}", title.as_deref().unwrap_or_default()),
        )
    };
    let opened = recap
        .pull_requests
        .iter()
        .rev()
        .map(|it| Item::new(&it.scope, it.seq, titled(&it.url, &it.title)));
    let made = recap.commits.iter().rev().map(|it| {
        let id = format!("{:.8}", it.commit.as_deref().unwrap_or("(no id)"));
        let share = Line::of(Tone::Dim, it.share().unwrap_or_default());
        Item::new(&it.scope, it.seq, titled(&id, &it.subject)).with(share)
    });
    let items = Vec::from_iter(opened.chain(made));
    let own = recap.commits.iter().filter(|commit| commit.own).count();
    let mut facts = format!("{own} made");
    if own < recap.commits.len() {
        facts += &format!(", {} more with its work", recap.commits.len() - own);
    }
    if let count @ 1.. = recap.pull_requests.len() {
        facts += &format!(", {} opened", plural(count, "pull request"));
    }
    (!items.is_empty()).then(|| listing(heading("Commits", facts), "latest", items, 2))
}

pub(super) fn footer(recap: &Recap, columns: usize) -> Vec<Line> {
    let notes = Vec::from_iter(recap.findings_by_risk().1.into_iter().cloned());
    let mut lines = folded_notes(&notes).map_or(Vec::new(), |line| line.wrapped(columns));
    lines.truncate(MAX_LINES_OF_NOTES);
    lines.push(heading("Cost", "").and(Tone::Plain, recap.spending()));
    lines.extend(recap.waste().map(|waste| heading("", waste)));
    let mut dearest = None;
    for (turn, spending) in recap
        .dearest_turns()
        .filter_map(|turn| Some((turn, turn.spending()?)))
    {
        let start = dearest.map_or_else(
            || heading("", "dearest turns: "),
            |line: Line| line.and(Tone::Dim, ", "),
        );
        dearest = Some(
            start
                .and(Tone::Plain, spending)
                .and(Tone::Dim, " at seq ")
                .and(Tone::Seq, turn.seq.to_string()),
        );
    }
    lines.extend(dearest);
    lines
}
