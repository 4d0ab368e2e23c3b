//! Lines of toned text, which the plain terminal and the full-screen debugger both draw.

use std::fmt;

use owo_colors::{OwoColorize, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::text::safe;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Dim,
    Strong,
    Accent,
    Seq,
    Good,
    Bad,
    Warn,
    Match,
}

/// Its text is always made safe, so colour comes only from its tones.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    spans: Vec<(Tone, String)>,
    /// How many of the first spans are a margin, which the rows of a wrapped line stay clear of.
    margin: usize,
}

impl Line {
    pub fn of(tone: Tone, text: impl AsRef<str>) -> Self {
        Self::default().and(tone, text)
    }

    #[must_use]
    pub fn and(mut self, tone: Tone, text: impl AsRef<str>) -> Self {
        let text = text.as_ref();
        if text.contains('\t') {
            return self.and(tone, text.replace('\t', "    "));
        }
        self.spans
            .extend((!text.is_empty()).then(|| (tone, safe::line(text).into_owned())));
        self
    }

    /// Makes what it has so far the margin.
    #[must_use]
    pub fn margin(self) -> Self {
        Self {
            margin: self.spans.len(),
            ..self
        }
    }

    /// The line after another, which joins its margin.
    #[must_use]
    pub fn after(self, start: &Self) -> Self {
        Self {
            margin: start.spans.len() + self.margin,
            spans: [start.spans.clone(), self.spans].concat(),
        }
    }

    pub fn spans(&self) -> &[(Tone, String)] {
        &self.spans
    }

    pub fn width(&self) -> usize {
        self.spans.iter().map(|(_, text)| text.width()).sum()
    }

    /// With an ellipsis in place of what does not fit.
    #[must_use]
    pub fn cut(mut self, columns: usize) -> Self {
        if self.width() <= columns {
            return self;
        }
        while let Some((tone, text)) = self.spans.pop() {
            if let room @ 1.. = columns.saturating_sub(self.width()) {
                self.spans
                    .push((tone, safe::cut_end(&(text + " "), room).into_owned()));
                break;
            }
        }
        self.margin = self.margin.min(self.spans.len());
        self
    }

    /// Wrapped into at most so many rows, of which the last is cut.
    pub fn within(&self, columns: usize, height: usize) -> Vec<Self> {
        let mut rows = Self {
            margin: 0,
            ..self.clone()
        }
        .wrapped(columns);
        let rest = rows.split_off(rows.len().min(height).saturating_sub(1));
        let spans = rest.into_iter().flat_map(|row| row.spans).collect();
        rows.push(Self { spans, margin: 0 }.cut(columns));
        rows
    }

    /// Rows of at most so many columns, broken after a space where there is one, and indented alike. A line
    /// that is all margin, such as a command to paste, is never broken.
    pub fn wrapped(&self, columns: usize) -> Vec<Self> {
        if self.width() <= columns || self.margin == self.spans.len() {
            return vec![self.clone()];
        }
        let (margin, rest) = self.spans.split_at(self.margin);
        let chars = Vec::from_iter(
            rest.iter()
                .flat_map(|(tone, text)| text.chars().map(|c| (*tone, c))),
        );
        let mut start = Self {
            spans: margin.to_vec(),
            margin: 0,
        };
        let spaces = chars.iter().take_while(|(_, c)| *c == ' ').count();
        let indent = spaces.min(columns.saturating_sub(start.width()) / 3);
        start = start.and(Tone::Plain, " ".repeat(indent));
        let room = columns
            .saturating_sub(start.width())
            .max(columns / 3)
            .max(2);
        let blank: String = (start.spans.iter())
            .flat_map(|(_, text)| text.chars())
            .flat_map(|c| {
                std::iter::repeat_n(if c == '│' { c } else { ' ' }, c.width().unwrap_or(0))
            })
            .collect();
        let (mut rows, mut chars) = (Vec::new(), &chars[indent..]);
        while !chars.is_empty() {
            let mut used = 0;
            let overflow = chars.iter().position(|(_, c)| {
                used += c.width().unwrap_or(0);
                used > room
            });
            let at_space = |end: usize| {
                chars[..end]
                    .iter()
                    .rposition(|(_, c)| *c == ' ')
                    .filter(|&at| at > end / 2)
                    .map_or(end, |at| at + 1)
            };
            let row;
            (row, chars) = chars.split_at(overflow.map_or(chars.len(), at_space).max(1));
            let spans = row
                .chunk_by(|a, b| a.0 == b.0)
                .map(|run| (run[0].0, run.iter().map(|(_, c)| c).collect()));
            start.spans.extend(spans);
            rows.push(std::mem::replace(&mut start, Self::of(Tone::Dim, &blank)));
        }
        rows
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let last = self
            .spans
            .iter()
            .rposition(|(_, text)| !text.trim_end().is_empty())
            .unwrap_or(0);
        for (at, (tone, text)) in self.spans.iter().enumerate().take(last + 1) {
            let style = match tone {
                Tone::Plain => Style::new(),
                Tone::Dim => Style::new().dimmed(),
                Tone::Strong => Style::new().bold(),
                Tone::Accent => Style::new().cyan(),
                Tone::Seq => Style::new().yellow(),
                Tone::Good => Style::new().green(),
                Tone::Bad => Style::new().red(),
                Tone::Warn => Style::new().magenta(),
                Tone::Match => Style::new().red().bold(),
            };
            write!(
                f,
                "{}",
                (if at == last { text.trim_end() } else { text }).style(style)
            )?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(line: &Line, columns: usize) -> Vec<String> {
        let plain = |row: &Line| anstream::adapter::strip_str(&row.to_string()).to_string();
        line.wrapped(columns).iter().map(plain).collect()
    }

    #[test]
    fn wrapping_keeps_clear_of_the_margin_and_counts_columns() {
        let line = Line::of(Tone::Seq, "7 │ ")
            .margin()
            .and(Tone::Plain, "one two ")
            .and(Tone::Bad, "日本語です\x1b");
        assert_eq!(rows(&line, 13), ["7 │ one two", "  │ 日本語で", "  │ す␛"]);
    }

    #[test]
    fn wrapping_keeps_the_indent_and_spares_a_command() {
        let line = Line::of(Tone::Plain, "  one two three");
        assert_eq!(rows(&line, 12), ["  one two", "  three"]);
        assert_eq!(rows(&line.margin(), 12), ["  one two three"]);
    }
}
