//! The inspector's tabs.

use super::{Extent, file_diff, output, plan, text, with_counts, with_outcome};
use crate::analysis::inspector::{CommandRow, Inspection, Panel, RawRecord};
use crate::model::{Evidence, Scope, Seq};
use crate::term::styled::{Line, Tone};
use crate::text::plural;

/// `extent` applies to each command's output.
pub fn tab(inspection: &Inspection, extent: Extent) -> Vec<Line> {
    let (mut lines, when_empty): (Vec<Line>, _) = match &inspection.panel {
        Panel::Changes(changes) => {
            let lines = changes.iter().flat_map(|change| {
                let mut lines = file_diff(change, Extent::All).into_iter();
                let title = lines
                    .next()
                    .map(|title| title.after(&at(&change.scope, change.seq)));
                title.into_iter().chain(lines)
            });
            (lines.collect(), "No file has changed since the prior stop.")
        }
        Panel::Files(files) => {
            let lines = files.iter().map(|file| {
                let tone = if file.changes > 0 {
                    Tone::Strong
                } else {
                    Tone::Plain
                };
                let line = at(&file.scope, file.seq)
                    .and(tone, &file.path)
                    .and(Tone::Dim, format!("  {}", file.effect.name()));
                with_counts(line, file.added.zip(file.removed))
            });
            (lines.collect(), "No file has been read or changed yet.")
        }
        Panel::Artifacts(artifacts) => {
            let lines = artifacts.iter().map(|it| {
                at(&it.scope, it.seq)
                    .and(Tone::Plain, &it.name)
                    .and(Tone::Dim, format!("  {}", it.kind.name()))
            });
            (lines.collect(), "Nothing has been produced yet.")
        }
        Panel::Tests(tests) => (commands(tests, extent), "No tests have run yet."),
        Panel::Terminal(rows) => (commands(rows, extent), "No command has run yet."),
        Panel::Plan(items) => (
            items.as_deref().map(plan).unwrap_or_default(),
            "No plan has been recorded yet.",
        ),
        Panel::Evidence(claims) => {
            let lines = claims.iter().map(|claim| {
                let tone = match claim.evidence {
                    Evidence::Exact => Tone::Good,
                    Evidence::Correlated => Tone::Accent,
                    Evidence::Inferred => Tone::Warn,
                };
                at(&Scope::MAIN, claim.seq)
                    .and(tone, format!("{:11}", claim.evidence.name()))
                    .margin()
                    .and(Tone::Plain, &claim.text)
            });
            (lines.collect(), "Nothing is claimed.")
        }
        Panel::Raw(records) => (
            records.iter().flat_map(raw).collect(),
            "There is no record.",
        ),
    };
    if inspection.omitted > 0 {
        lines.insert(
            0,
            Line::of(
                Tone::Dim,
                format!("… {} left out", plural(inspection.omitted, "earlier item")),
            ),
        );
    } else if lines.is_empty() {
        lines.push(Line::of(Tone::Dim, when_empty));
    }
    lines
}

fn at(scope: &Scope, seq: Seq) -> Line {
    Line::of(Tone::Seq, format!("{seq:>4} "))
        .and(Tone::Dim, scope.label())
        .margin()
}

fn commands(rows: &[CommandRow], extent: Extent) -> Vec<Line> {
    let lines = |row: &CommandRow| {
        let title = at(&row.scope, row.seq).and(Tone::Strong, format!("$ {}", row.command));
        let printed = row
            .output
            .as_deref()
            .map(|printed| output(printed, extent))
            .unwrap_or_default();
        std::iter::once(with_outcome(
            title,
            row.status,
            row.exit_code,
            row.duration_ms,
        ))
        .chain(printed)
    };
    rows.iter().flat_map(lines).collect()
}

pub fn raw(record: &RawRecord) -> Vec<Line> {
    let time = record
        .time
        .map(|time| format!("  {time}"))
        .unwrap_or_default();
    let mut lines = vec![
        at(&Scope::MAIN, record.seq)
            .and(Tone::Strong, &record.kind)
            .and(Tone::Dim, time),
    ];
    lines.extend(
        record
            .details
            .iter()
            .map(|(name, value)| Line::of(Tone::Dim, format!("{name}: ")).and(Tone::Plain, value)),
    );
    lines.extend(text(
        Tone::Plain,
        &format!("{:#}", record.record),
        Extent::All,
    ));
    lines
}
