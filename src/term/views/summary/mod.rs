//! A run's summary on one screen. Each part says in its heading how much there is, and shows what fits.

mod parts;
mod turns;

use crate::analysis::summary::Recap;
use crate::model::{Scope, Seq};
use crate::term::styled::{Line, Tone};

pub const MAX_LINES: usize = 40;
/// Beyond this, the eye loses its line between a text and its figures.
const MAX_COLUMNS: usize = 140;
/// On a lower screen, no line is spent between the parts.
const ROOMY: usize = 32;

pub struct Row {
    pub line: Line,
    /// The step that it is about.
    pub place: Option<(Scope, Seq)>,
}

/// A fact that starts with its seq.
#[derive(Clone)]
struct Item {
    place: (Scope, Seq),
    /// It is cut to fit.
    text: Line,
    /// They are kept, and stand in line with those of the other items.
    figures: Line,
    /// How many lines the text may take.
    height: usize,
}

impl Item {
    fn new(scope: &Scope, seq: Seq, text: Line) -> Self {
        Self {
            place: (scope.clone(), seq),
            text: text.after(&Line::of(Tone::Dim, scope.label())),
            figures: Line::default(),
            height: 1,
        }
    }

    /// Lets it take as many lines as it needs, of these.
    fn up_to(self, lines: usize, widths: Widths) -> Self {
        Self {
            height: self.text.within(widths.text, lines).len(),
            ..self
        }
    }

    fn with(self, figures: Line) -> Self {
        Self { figures, ..self }
    }
}

struct Part<'a> {
    /// Its claim on the lines, against those of the other parts.
    weight: usize,
    /// How many lines it could fill.
    wanted: usize,
    /// Its heading and its items, for so many lines.
    fill: Box<dyn Fn(usize) -> (Line, Vec<Item>) + 'a>,
}

/// The widths of a line's two sides.
#[derive(Clone, Copy)]
struct Widths {
    seq: usize,
    text: usize,
}

pub fn screen(recap: &Recap, columns: usize, height: usize) -> Vec<Row> {
    let columns = columns.min(MAX_COLUMNS);
    let seq = recap.run.head_seq.to_string().len().max(3) + 2;
    let widths = Widths {
        seq,
        text: columns.saturating_sub(seq + 2),
    };
    let plain = |line: Line| Row {
        line: line.cut(columns),
        place: None,
    };
    let title = recap.run.title.as_deref().unwrap_or("(no title)");
    let mut rows = vec![
        plain(Line::of(Tone::Strong, title)),
        plain(Line::of(Tone::Dim, recap.identity())),
    ];
    let (parts, footer) = (parts::all(recap, widths), parts::footer(recap, columns));

    let gap = usize::from(height >= ROOMY);
    let fixed = rows.len()
        + parts.len() * (gap + 1)
        + gap
        + footer.len()
        + usize::from(recap.resume.is_some());
    for (part, lines) in parts
        .iter()
        .zip(shares(&parts, height.saturating_sub(fixed)))
    {
        let (heading, items) = (part.fill)(lines);
        rows.extend(
            (0..gap)
                .map(|_| Line::default())
                .chain([heading])
                .map(plain),
        );
        rows.extend(lay_out(items, widths));
    }
    rows.extend((0..gap).map(|_| Line::default()).chain(footer).map(plain));
    // A command that is cut would not work.
    rows.extend(recap.resume.iter().map(|command| Row {
        line: Line::of(Tone::Strong, "Resume  ").and(Tone::Plain, command),
        place: None,
    }));
    rows
}

/// Each line in turn goes to the part that has the least for its weight.
fn shares(parts: &[Part<'_>], lines: usize) -> Vec<usize> {
    let mut given = vec![0; parts.len()];
    for _ in 0..lines {
        let wanting = (0..parts.len()).filter(|&at| given[at] < parts[at].wanted);
        if let Some(neediest) = wanting.min_by_key(|&at| given[at] * 60 / parts[at].weight) {
            given[neediest] += 1;
        }
    }
    given
}

fn lay_out(items: Vec<Item>, widths: Widths) -> Vec<Row> {
    let widest = |width: fn(&Item) -> usize| {
        items
            .iter()
            .filter(|it| it.figures.width() > 0)
            .map(width)
            .max()
            .unwrap_or(0)
    };
    let figures = widest(|item| item.figures.width()).min(widths.text / 2);
    let beside = widest(|item| item.text.width()).min(widths.text.saturating_sub(figures + 2));
    let mut rows = Vec::new();
    for Item {
        place,
        text,
        figures,
        height,
    } in items
    {
        let lines = if figures.width() == 0 {
            text.within(widths.text, height)
        } else {
            let text = text.cut(beside);
            let padding = " ".repeat(beside.saturating_sub(text.width()) + 2);
            vec![
                figures
                    .after(&text.and(Tone::Plain, padding))
                    .cut(widths.text),
            ]
        };
        let mut place = Some(place);
        rows.extend(lines.into_iter().map(|line| {
            let seq = place
                .as_ref()
                .map(|(_, seq)| seq.to_string())
                .unwrap_or_default();
            let line = line.after(&Line::of(Tone::Seq, format!("{seq:>0$}  ", widths.seq)));
            Row {
                line,
                place: place.take(),
            }
        }));
    }
    rows
}
