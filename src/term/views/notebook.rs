//! A run's heading, findings and stages.

use super::{Extent, file_diff, indented, output, plan, text, with_outcome};
use crate::analysis::notebook::{Cell, Heading, Note, StepView};
use crate::findings::Finding;
use crate::index::Summary;
use crate::model::Voice;
use crate::run::StageKind;
use crate::term::styled::{Line, Tone};
use crate::text::{human, one_line, plural};

const LABEL_WIDTH: usize = 11;
/// Subagents nest no deeper than this on the screen.
const MAX_DEPTH: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fold {
    /// An exploration is one line, and long texts are cut.
    Folded,
    /// An exploration lists its calls.
    Expanded,
    /// Everything that was loaded.
    Whole,
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub fold: Fold,
    pub seq_width: usize,
    /// A stage's body starts under its title, and not under its kind.
    pub is_wide: bool,
}

pub fn facts(run: &Summary) -> String {
    let failed = run
        .failed_tool_calls
        .filter(|&count| count > 0)
        .map(|count| format!(", {count} failed"));
    let facts = [
        Some(run.id.clone()),
        Some(run.agent.clone()),
        run.model.clone(),
        run.elapsed_ms()
            .map(|ms| format!("{} elapsed", human::duration(ms))),
        Some(plural(run.tool_calls, "tool call") + &failed.unwrap_or_default()),
        run.tokens
            .map(|tokens| format!("{} tokens", human::count(tokens.total()))),
    ];
    Vec::from_iter(facts.into_iter().flatten()).join(" · ")
}

pub fn findings(findings: &[Finding]) -> Vec<Line> {
    let width = findings
        .iter()
        .map(|finding| finding.code.name().len())
        .max()
        .unwrap_or(0);
    let line = |finding: &Finding| {
        let seqs = Vec::from_iter(finding.seqs.iter().take(8).map(ToString::to_string));
        let more = if finding.seqs.len() > seqs.len() {
            ", …"
        } else {
            ""
        };
        let basis = if seqs.len() > 1 {
            format!("; seqs {}{more}", seqs.join(", "))
        } else {
            String::new()
        };
        let tone = if finding.is_problem() {
            Tone::Bad
        } else {
            Tone::Warn
        };
        Line::of(tone, format!("{:width$}  ", finding.code.name()))
            .margin()
            .and(Tone::Seq, finding.scope.place(finding.seq))
            .and(Tone::Plain, format!(": {}", finding.message))
            .and(Tone::Dim, format!(" ({}{basis})", finding.evidence.name()))
    };
    findings.iter().map(line).collect()
}

/// "Notes: denied 3 times from seq 12, untested-change at seq 40".
pub fn folded_notes(findings: &[Finding]) -> Option<Line> {
    let notes = Vec::from_iter(findings.iter().filter(|finding| !finding.is_problem()));
    let mut line = None;
    for alike in notes.chunk_by(|a, b| a.code == b.code) {
        let (first, count) = (
            alike.first()?,
            alike.iter().map(|it| it.count).sum::<usize>(),
        );
        let what = match count {
            1 => format!("{} at ", first.code.name()),
            _ => format!("{} {count} times from ", first.code.name()),
        };
        let start = match line {
            Some(line) => Line::and(line, Tone::Dim, ", "),
            None => Line::of(Tone::Dim, "Notes: ").margin(),
        };
        line = Some(
            start
                .and(Tone::Dim, what)
                .and(Tone::Seq, first.scope.place(first.seq)),
        );
    }
    line
}

pub fn kind_tone(heading: &Heading) -> Tone {
    match heading.kind {
        _ if heading.abandoned => Tone::Dim,
        StageKind::Error => Tone::Bad,
        StageKind::Prompt | StageKind::Response => Tone::Strong,
        StageKind::Change => Tone::Accent,
        StageKind::Compaction | StageKind::Rewind | StageKind::Permission => Tone::Warn,
        _ => Tone::Plain,
    }
}

pub fn cell(cell: &Cell, layout: Layout) -> Vec<Line> {
    let heading = &cell.heading;
    let is_whole = layout.fold == Fold::Whole;
    let extent = |cut: Extent| if is_whole { Extent::All } else { cut };
    let mut body = Vec::new();
    let mut title = Line::of(Tone::Plain, &heading.title);
    match cell.steps.as_slice() {
        [
            only @ StepView {
                text: Some(said), ..
            },
        ] => {
            body = text(Tone::Plain, said, extent(Extent::First(20)));
            title = if body.is_empty() {
                Line::default()
            } else {
                body.remove(0)
            };
            body.extend(images(only));
            body.extend(notes(only.notes.iter().filter(|_| is_whole), layout.fold));
        }
        [only] if heading.kind != StageKind::Plan || is_whole => {
            title = step_title(only);
            body = step_body(only, layout.fold);
        }
        steps if layout.fold == Fold::Folded || (heading.kind == StageKind::Plan && !is_whole) => {
            body.extend(notes(
                steps.iter().flat_map(|step| &step.notes).take(1),
                layout.fold,
            ));
        }
        steps => {
            for step in steps {
                let seq = Line::of(Tone::Seq, format!("{} ", step.seq));
                body.push(step_title(step).after(&seq));
                body.extend(indented(
                    &Line::of(Tone::Plain, " ".repeat(seq.width())),
                    step_body(step, layout.fold),
                ));
            }
        }
    }
    body.extend(cell.plan.iter().flat_map(|items| plan(items)));

    let nesting = "│ ".repeat(heading.depth.min(MAX_DEPTH));
    let label = Line::of(
        Tone::Seq,
        format!("{:>1$}  ", heading.seq, layout.seq_width),
    )
    .and(Tone::Dim, &nesting)
    .and(
        kind_tone(heading),
        format!("{:LABEL_WIDTH$}", heading.kind.label()),
    );
    let subagent = (heading.kind == StageKind::Prompt && !heading.scope.is_main())
        .then(|| format!("  ({})", heading.scope));
    let title = title.and(Tone::Dim, subagent.unwrap_or_default()).and(
        Tone::Warn,
        if heading.abandoned {
            "  (abandoned)"
        } else {
            ""
        },
    );
    let inset = if layout.is_wide { LABEL_WIDTH } else { 0 };
    let margin = Line::of(
        Tone::Dim,
        format!("{:1$}{nesting}{0:inset$}", "", layout.seq_width + 2),
    );
    std::iter::once(title.after(&label))
        .chain(indented(&margin, body))
        .collect()
}

fn step_title(step: &StepView) -> Line {
    let title = Line::of(Tone::Plain, &step.title);
    let Some(call) = &step.call else { return title };
    let is_timed = call.command.is_some() || call.input.is_some();
    with_outcome(
        title,
        call.status,
        call.exit_code,
        call.duration_ms.filter(|_| is_timed),
    )
}

fn notes<'a>(notes: impl Iterator<Item = &'a Note>, fold: Fold) -> Vec<Line> {
    let lines = |note: &Note| match (fold, note.voice) {
        (Fold::Whole, voice) => {
            let title = Line::of(Tone::Dim, format!("{} at seq {}:", voice.name(), note.seq));
            [
                vec![title],
                indented(
                    &Line::of(Tone::Plain, "  "),
                    text(Tone::Plain, &note.text, Extent::All),
                ),
            ]
            .concat()
        }
        (_, Voice::Summary) => text(Tone::Dim, &note.text, Extent::First(4)),
        _ => vec![Line::of(
            Tone::Dim,
            format!("“{}”", one_line(&note.text, 200)),
        )],
    };
    notes.flat_map(lines).collect()
}

fn images(step: &StepView) -> Option<Line> {
    (step.images > 0).then(|| Line::of(Tone::Dim, format!("with {}", plural(step.images, "image"))))
}

fn step_body(step: &StepView, fold: Fold) -> Vec<Line> {
    let extent = |cut: Extent| {
        if fold == Fold::Whole {
            Extent::All
        } else {
            cut
        }
    };
    let mut lines = notes(step.notes.iter(), fold);
    if let Some(input) = step.call.as_ref().and_then(|call| call.input.as_ref()) {
        lines.push(Line::of(Tone::Dim, "arguments:"));
        lines.extend(indented(
            &Line::of(Tone::Plain, "  "),
            text(Tone::Plain, &input.readable(), Extent::All),
        ));
    }
    lines.extend(
        step.changes
            .iter()
            .flat_map(|change| file_diff(change, extent(Extent::First(30)))),
    );
    if let Some((call, printed)) = step
        .call
        .as_ref()
        .and_then(|call| Some((call, call.output.as_ref()?)))
    {
        if fold == Fold::Whole {
            let seq = call
                .result_seq
                .map(|seq| format!(" at seq {seq}"))
                .unwrap_or_default();
            lines.push(Line::of(Tone::Dim, format!("result{seq}:")));
        }
        let shown = match (call.command.is_some(), call.status.is_failure()) {
            (true, true) => Extent::Last(8),
            (true, false) => Extent::Last(2),
            (false, _) => Extent::First(3),
        };
        lines.extend(match &call.verdict {
            Some(verdict) if fold != Fold::Whole => output(verdict, Extent::First(8)),
            _ => output(printed, extent(shown)),
        });
    }
    lines.extend(images(step));
    lines
}
