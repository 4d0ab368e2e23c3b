//! Tables of one line a row, which give up width and then whole columns to fit a terminal.
//! comfy-table lays them out; what is cut or left out, and the colours, are decided here.

use std::fmt::Display;

use comfy_table::{CellAlignment, ColumnConstraint, ContentLineStyle, Row, TableStyle, Width};
use owo_colors::{OwoColorize, Style};
use unicode_width::UnicodeWidthStr;

use super::Ui;
use crate::text::safe;

const GAP: usize = 2;
/// Stands between the cells of a line until they are coloured. Safe text never holds it.
const SEAM: char = '\x1f';

#[derive(Clone, Copy)]
pub struct Column {
    title: &'static str,
    alignment: CellAlignment,
    /// The width to which its cells may be cut.
    least: Option<usize>,
    keeps_end: bool,
    /// Leaves room for rows that are printed later.
    reserved: usize,
    /// Columns with a rank are left out when there is no room, the lowest first.
    rank: Option<u8>,
}

impl Column {
    pub const fn text(title: &'static str) -> Self {
        Self {
            title,
            alignment: CellAlignment::Left,
            least: None,
            keeps_end: false,
            reserved: 0,
            rank: None,
        }
    }

    pub const fn number(title: &'static str) -> Self {
        Self {
            alignment: CellAlignment::Right,
            ..Self::text(title)
        }
    }

    pub const fn cut_to(self, least: usize) -> Self {
        Self {
            least: Some(least),
            ..self
        }
    }

    /// Cut at the start, as suits a path.
    pub const fn keeping_end(self) -> Self {
        Self {
            keeps_end: true,
            ..self
        }
    }

    pub const fn at_least(self, reserved: usize) -> Self {
        Self { reserved, ..self }
    }

    pub const fn optional(self, rank: u8) -> Self {
        Self {
            rank: Some(rank),
            ..self
        }
    }
}

/// A cell's text is always made safe, so colour comes only from its style.
pub struct Cell {
    text: String,
    style: Style,
}

impl Cell {
    pub fn styled(text: impl Display, style: Style) -> Self {
        Self {
            text: safe::line(&text.to_string()).into_owned(),
            style,
        }
    }

    pub fn of(text: impl Display) -> Self {
        Self::styled(text, Style::new())
    }

    pub fn dim(text: impl Display) -> Self {
        Self::styled(text, Style::new().dimmed())
    }

    /// A dash for what was not recorded.
    pub fn recorded(text: Option<impl Display>) -> Self {
        text.map_or_else(|| Self::dim("-"), Self::of)
    }
}

pub struct Table {
    columns: Vec<Column>,
    rows: Vec<Vec<Cell>>,
}

impl Table {
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        let columns: Vec<Column> = columns.into_iter().collect();
        let titles = columns
            .iter()
            .map(|column| Cell::styled(column.title, Style::new().bold()))
            .collect();
        Self {
            columns,
            rows: vec![titles],
        }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// A table without rows prints nothing.
    pub fn print(&self, ui: &mut Ui) {
        if self.rows.len() == 1 {
            return;
        }
        self.lines(ui.width())
            .into_iter()
            .for_each(|line| ui.line(line));
    }

    /// For a table that is printed a few rows at a time. `widths` starts empty, and keeps the columns in line.
    pub fn print_more(&self, ui: &mut Ui, widths: &mut Vec<usize>) {
        let has_titles = widths.is_empty();
        widths.resize(self.columns.len(), 0);
        for (width, needed) in widths.iter_mut().zip(self.widths(None)) {
            *width = needed.unwrap_or(0).max(*width);
        }
        let lines = self.lines_in(&Vec::from_iter(widths.iter().copied().map(Some)));
        lines
            .into_iter()
            .skip(usize::from(!has_titles))
            .for_each(|line| ui.line(line));
    }

    fn lines(&self, room: Option<usize>) -> Vec<String> {
        self.lines_in(&self.widths(room))
    }

    fn lines_in(&self, widths: &[Option<usize>]) -> Vec<String> {
        let mut table = comfy_table::Table::new();
        table
            .load_style(TableStyle::new().content_lines(ContentLineStyle::none().junction(SEAM)))
            // As no text holds the delimiter, a cell is cut at its width and not at a space.
            .set_delimiter(SEAM)
            .set_truncation_indicator("…");
        for cells in &self.rows {
            let texts =
                self.shown(cells, widths)
                    .map(|(cell, column, width)| match column.keeps_end {
                        true => safe::cut_start(&cell.text, width),
                        false => cell.text.as_str().into(),
                    });
            let mut row = Row::from(texts);
            row.max_height(1);
            table.add_row(row);
        }
        for (laid_out, (_, column, width)) in table
            .column_iter_mut()
            .zip(self.shown(&self.rows[0], widths))
        {
            let width = Width::Fixed((width + 1).try_into().unwrap_or(u16::MAX));
            laid_out
                .set_padding((0, 1))
                .set_constraint(ColumnConstraint::Absolute(width));
            laid_out.set_cell_alignment(column.alignment);
        }
        let coloured = |(line, cells): (String, &Vec<Cell>)| {
            let texts = line.trim_end_matches([' ', SEAM]).split(SEAM);
            let texts = texts.zip(self.shown(cells, widths));
            Vec::from_iter(texts.map(|(text, (cell, ..))| text.style(cell.style).to_string()))
                .join(" ")
        };
        table.lines().zip(&self.rows).map(coloured).collect()
    }

    /// A row's cells in the columns that are not left out, each with its column and width.
    fn shown<'a>(
        &'a self,
        cells: &'a [Cell],
        widths: &'a [Option<usize>],
    ) -> impl Iterator<Item = (&'a Cell, &'a Column, usize)> {
        let all = cells.iter().zip(&self.columns).zip(widths);
        all.filter_map(|((cell, column), width)| Some((cell, column, (*width)?)))
    }

    /// `None` for a column that is left out.
    fn widths(&self, room: Option<usize>) -> Vec<Option<usize>> {
        let widest = |at: usize| {
            self.rows
                .iter()
                .filter_map(|row| row.get(at))
                .map(|cell| cell.text.width().max(self.columns[at].reserved))
                .max()
        };
        let natural: Vec<Option<usize>> = (0..self.columns.len()).map(widest).collect();
        let Some(room) = room else { return natural };
        let least = |(column, width): (&Column, &Option<usize>)| {
            width.map(|width| column.least.map_or(width, |least| least.min(width)))
        };
        let mut widths: Vec<Option<usize>> = self.columns.iter().zip(&natural).map(least).collect();
        let total = |widths: &[Option<usize>]| {
            widths
                .iter()
                .flatten()
                .map(|width| width + GAP)
                .sum::<usize>()
                .saturating_sub(GAP)
        };

        let mut optional: Vec<(u8, usize)> = (0..)
            .zip(&self.columns)
            .filter_map(|(at, column)| Some((column.rank?, at)))
            .collect();
        optional.sort_unstable();
        for (_, at) in optional {
            if total(&widths) > room {
                widths[at] = None;
            }
        }
        // What is left goes to the cut columns in turn, in the proportion of their least widths.
        for _ in total(&widths)..room {
            let cut =
                (0..widths.len()).filter(|&at| widths[at].is_some() && widths[at] < natural[at]);
            let share = |&at: &usize| {
                widths[at].unwrap_or(0) * 100 / self.columns[at].least.unwrap_or(1).max(1)
            };
            let Some(neediest) = cut.min_by_key(share) else {
                break;
            };
            widths[neediest] = widths[neediest].map(|width| width + 1);
        }
        widths
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain(room: Option<usize>) -> Vec<String> {
        let mut table = Table::new([
            Column::text("TITLE").cut_to(8),
            Column::text("MODEL").optional(1),
            Column::number("N"),
        ]);
        table.row([
            Cell::of("修理 the\nfailing test"),
            Cell::of("opus"),
            Cell::of(42),
        ]);
        table
            .lines(room)
            .iter()
            .map(|line| anstream::adapter::strip_str(line).to_string())
            .collect()
    }

    #[test]
    fn a_table_is_cut_and_then_narrowed() {
        assert_eq!(
            plain(None),
            [
                "TITLE                  MODEL   N",
                "修理 the failing test  opus   42"
            ]
        );
        assert_eq!(plain(Some(22))[1], "修理 the f…  opus   42");
        assert_eq!(plain(Some(14))[1], "修理 the …  42");
    }
}
