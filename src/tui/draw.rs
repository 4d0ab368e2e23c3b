//! The screen's layout.

use anyhow::Result;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{self, Span};
use ratatui::widgets::{Block, Clear, Paragraph};

use super::debugger::{Debugger, Liveness, Mode};
use super::keys::HELP;
use super::panes::Size;
use crate::analysis::cursor::Stop;
use crate::analysis::inspector::Tab;
use crate::term::styled::{Line, Tone};
use crate::text::{one_line, plural};

/// From this width on, the inspector stands beside the notebook and not under it.
const THREE_COLUMNS: u16 = 140;

pub(super) fn screen(frame: &mut Frame<'_>, debugger: &mut Debugger) {
    let [header, minimap, body, status, keys] =
        frame
            .area()
            .layout(&Layout::vertical([1, 2, 0, 1, 1].map(|rows| {
                if rows == 0 {
                    Constraint::Fill(1)
                } else {
                    Constraint::Length(rows)
                }
            })));
    split_row(frame, header, &title(debugger), &state(debugger));
    let (map, column) = debugger.minimap(minimap.width.into());
    lines(
        frame,
        minimap,
        &[map, Line::of(Tone::Strong, format!("{:column$}▲", ""))],
    );
    if debugger.mode == Mode::Summary {
        chooser(frame, body, " Summary ", |size| debugger.summary_rows(size));
    } else {
        stepper(frame, body, debugger);
    }
    let place = debugger
        .notebook
        .place(debugger.cursor)
        .map(|place| place.label)
        .unwrap_or_default();
    split_row(
        frame,
        status,
        &Line::of(Tone::Strong, place),
        &stops(debugger, status.width),
    );
    lines(frame, keys, &[prompt(debugger)]);
    if debugger.mode == Mode::Help {
        help(frame);
    }
}

fn stepper(frame: &mut Frame<'_>, body: Rect, debugger: &mut Debugger) {
    let [tree, rest] = body.layout(&Layout::horizontal([
        Constraint::Length((body.width * 3 / 10).min(44)),
        Constraint::Fill(1),
    ]));
    let halves = [Constraint::Fill(1); 2];
    let [notebook, inspector] = rest.layout(&if body.width >= THREE_COLUMNS {
        Layout::horizontal(halves)
    } else {
        Layout::vertical(halves)
    });

    chooser(frame, tree, " Execution ", |size| {
        let (rows, at) = debugger.tree(size)?;
        let rows = rows.into_iter().map(|row| row.cut(size.columns));
        Ok((rows.collect(), Some(at)))
    });
    pane(
        frame,
        notebook,
        &Line::of(Tone::Strong, " Notebook "),
        |size| debugger.notebook_rows(size),
    );
    pane(
        frame,
        inspector,
        &tabs(debugger.tab, inspector.width.into()),
        |size| debugger.inspector_rows(size),
    );
}

/// A pane in which one row is chosen.
fn chooser(
    frame: &mut Frame<'_>,
    area: Rect,
    title: &str,
    rows: impl FnOnce(Size) -> Result<(Vec<Line>, Option<usize>)>,
) {
    let mut chosen = None;
    let inner = pane(frame, area, &Line::of(Tone::Strong, title), |size| {
        let (rows, at) = rows(size)?;
        chosen = at;
        Ok(rows)
    });
    if let Some(row) = chosen.and_then(|at| inner.rows().nth(at)) {
        frame.buffer_mut().set_style(row, Style::reset().reversed());
    }
}

fn convert(line: &Line) -> text::Line<'_> {
    let style = |tone| match tone {
        Tone::Plain => Style::new(),
        Tone::Dim => Style::new().dim(),
        Tone::Strong => Style::new().bold(),
        Tone::Accent => Style::new().cyan(),
        Tone::Seq => Style::new().yellow(),
        Tone::Good => Style::new().green(),
        Tone::Bad => Style::new().red(),
        Tone::Warn => Style::new().magenta(),
        Tone::Match => Style::new().bold().reversed(),
    };
    line.spans()
        .iter()
        .map(|(tone, text)| Span::styled(text, style(*tone)))
        .collect()
}

fn lines(frame: &mut Frame<'_>, area: Rect, lines: &[Line]) {
    frame.render_widget(
        Paragraph::new(Vec::from_iter(
            lines.iter().take(area.height.into()).map(convert),
        )),
        area,
    );
}

fn split_row(frame: &mut Frame<'_>, area: Rect, left: &Line, right: &Line) {
    let width = u16::try_from(right.width()).unwrap_or(u16::MAX);
    let [first, second] = area
        .layout(&Layout::horizontal([Constraint::Fill(1), Constraint::Length(width)]).spacing(1));
    frame.render_widget(convert(&left.clone().cut(first.width.into())), first);
    frame.render_widget(convert(right), second);
}

/// A pane that cannot be read says why, and the others go on. Returns the area inside its border.
fn pane(
    frame: &mut Frame<'_>,
    area: Rect,
    title: &Line,
    rows: impl FnOnce(Size) -> Result<Vec<Line>>,
) -> Rect {
    let block = Block::bordered()
        .border_style(Style::new().dim())
        .title(convert(title).not_dim());
    let inner = block.inner(area);
    frame.render_widget(block, area);
    let size = Size {
        columns: inner.width.into(),
        rows: inner.height.into(),
    };
    let rows = rows(size)
        .unwrap_or_else(|error| Line::of(Tone::Bad, format!("{error:#}")).wrapped(size.columns));
    lines(frame, inner, &rows);
    inner
}

fn title(debugger: &Debugger) -> Line {
    let run = &debugger.summary;
    Line::of(Tone::Seq, &run.id)
        .and(Tone::Dim, format!(" {} ", run.agent))
        .and(
            Tone::Strong,
            one_line(run.title.as_deref().unwrap_or_default(), 200),
        )
}

fn state(debugger: &Debugger) -> Line {
    let all = debugger.notebook.findings();
    let problems = all.iter().filter(|finding| finding.is_problem()).count();
    let findings = match (problems, all.len() - problems) {
        (0, 0) => Line::default(),
        (0, notes) => Line::of(Tone::Dim, format!("{} (f) ", plural(notes, "note"))),
        (_, 0) => Line::of(Tone::Bad, format!("{} (f) ", plural(problems, "problem"))),
        (_, notes) => Line::of(Tone::Bad, plural(problems, "problem"))
            .and(Tone::Dim, format!(", {} (f) ", plural(notes, "note"))),
    };
    match debugger.liveness {
        Liveness::Recorded => findings.and(Tone::Dim, "Recorded"),
        Liveness::Live => findings.and(Tone::Good, "Live"),
        Liveness::SoftPause => findings.and(Tone::Warn, "Soft Pause"),
    }
}

/// In a narrow pane, the tabs that are not open show only their start.
fn tabs(open: Tab, columns: usize) -> Line {
    let with_letters = |letters: usize| {
        let named = |line: Line, (number, tab): (usize, Tab)| {
            if tab == open {
                line.and(Tone::Match, format!(" {} ", tab.label()))
            } else {
                line.and(Tone::Dim, format!(" {number}"))
                    .and(Tone::Plain, format!("{:.letters$}", tab.label()))
            }
        };
        (1..)
            .zip(Tab::ALL)
            .fold(Line::default(), named)
            .and(Tone::Plain, " ")
    };
    [9, 4, 3]
        .into_iter()
        .map(with_letters)
        .find(|line| line.width() + 2 <= columns)
        .unwrap_or_else(|| with_letters(0))
}

fn stops(debugger: &Debugger, columns: u16) -> Line {
    let letters = if columns >= 110 { usize::MAX } else { 1 };
    Stop::ALL
        .into_iter()
        .fold(Line::of(Tone::Dim, "stops"), |line, stop| {
            let name = String::from_iter(stop.name().chars().take(letters));
            let (initial, rest) = name.split_at(1);
            let (tone, mark) = if debugger.stops.contains(stop) {
                (Tone::Plain, '●')
            } else {
                (Tone::Dim, '○')
            };
            line.and(tone, format!(" {mark}{}{rest}", initial.to_uppercase()))
        })
}

fn prompt(debugger: &Debugger) -> Line {
    let typing = |label: &str, typed: &str| {
        Line::of(Tone::Accent, label)
            .and(Tone::Plain, typed)
            .and(Tone::Match, " ")
    };
    match (&debugger.mode, &debugger.message) {
        (Mode::Seq(typed), _) => typing("Go to seq: ", typed),
        (Mode::Search(typed), _) => typing("Search: ", typed),
        (Mode::Summary, _) => Line::of(
            Tone::Dim,
            "j k choose  Enter go there  s close  c continue  ? keys  q quit",
        ),
        (_, Some(message)) => Line::of(Tone::Warn, message),
        _ => Line::of(
            Tone::Dim,
            "c continue  [ ] stops  j k step  l into  h out  / search  ? keys  q quit",
        ),
    }
}

fn help(frame: &mut Frame<'_>) {
    let mut rows =
        Vec::from_iter(HELP.iter().map(|(keys, what)| {
            Line::of(Tone::Accent, format!(" {keys:13}")).and(Tone::Plain, what)
        }));
    rows.extend([
        Line::default(),
        Line::of(
            Tone::Dim,
            " The cursor only reads the record: it restores and forks nothing.",
        ),
    ]);
    let height = u16::try_from(rows.len() + 2).unwrap_or(u16::MAX);
    let area = frame
        .area()
        .centered(Constraint::Length(74), Constraint::Length(height));
    frame.render_widget(Clear, area);
    pane(frame, area, &Line::of(Tone::Strong, " Keys "), |_| Ok(rows));
}
