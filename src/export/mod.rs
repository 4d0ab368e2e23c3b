//! Runs in forms that can leave the machine. One file a format.

mod atif;
mod csv;
pub mod markdown;
pub mod otlp;
pub mod patch;
mod privacy;
pub mod report;
pub mod rows;
mod selection;
pub mod summary;
mod transcript;

use std::io::Write;
use std::path::Path;

use anyhow::{Result, bail};
use clap::ValueEnum;
use serde_json::Value;

pub use self::privacy::Privacy;
pub use self::selection::Selection;
pub use self::transcript::Transcript;
use crate::text::safe;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// The neutral format as one document; it loads back with the same seqs
    Json,
    /// The neutral format, an event a line
    Jsonl,
    /// A transcript to read
    Md,
    /// The debugger as one offline page
    Html,
    /// An event a row
    Csv,
    /// The known edits, for `git apply`
    Patch,
    /// Agent Trajectory Interchange Format
    Atif,
    /// OpenTelemetry spans in the GenAI conventions, as OTLP JSON Lines
    Otlp,
    /// The source, byte for byte and unredacted
    Raw,
}

impl Format {
    pub fn of_file(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let mut extensions = name.rsplit('.').take(name.matches('.').count());
        Some(match (extensions.next()?, extensions.next()) {
            ("json", Some("atif")) => Self::Atif,
            ("json" | "jsonl", Some("otlp")) => Self::Otlp,
            ("ndjson", _) => Self::Jsonl,
            ("markdown", _) => Self::Md,
            ("htm", _) => Self::Html,
            ("diff", _) => Self::Patch,
            (extension, _) => Self::from_str(extension, false).ok()?,
        })
    }

    pub fn holds_one_run(self) -> bool {
        matches!(self, Self::Html | Self::Patch | Self::Atif | Self::Raw)
    }
}

/// Writes transcripts one after another, so that only one is in memory.
pub struct Exporter<'a> {
    format: Format,
    out: &'a mut dyn Write,
    /// A `json` export is an array, even of one run or none.
    is_list: bool,
    count: usize,
}

impl<'a> Exporter<'a> {
    pub fn new(format: Format, out: &'a mut dyn Write, is_list: bool) -> Result<Self> {
        match format {
            Format::Json if is_list => write!(out, "[")?,
            Format::Csv => csv::header(out)?,
            _ => {}
        }
        Ok(Self {
            format,
            out,
            is_list,
            count: 0,
        })
    }

    pub fn add(&mut self, transcript: &Transcript) -> Result<()> {
        let is_first = self.count == 0;
        self.count += 1;
        match self.format {
            Format::Json => {
                let mut document = transcript.header();
                document["events"] = transcript.events(false).collect();
                write!(self.out, "{}", if is_first { "" } else { "," })?;
                self.json(&format!("{document:#}"))
            }
            Format::Jsonl => {
                let mut lines = std::iter::once(transcript.header()).chain(transcript.events(true));
                lines.try_for_each(|line: Value| self.json(&line.to_string()))
            }
            Format::Md => Ok(write!(
                self.out,
                "{}{}",
                if is_first { "" } else { "\n" },
                markdown::of(transcript)
            )?),
            Format::Csv => csv::rows(self.out, transcript),
            Format::Atif => self.json(&format!("{:#}", atif::trajectory(transcript))),
            Format::Otlp => otlp::requests(transcript)
                .iter()
                .try_for_each(|request| self.json(&serde_json::to_string(request)?)),
            Format::Html | Format::Patch | Format::Raw => {
                bail!("this format is not made from a transcript")
            }
        }
    }

    pub fn finish(self) -> Result<()> {
        if self.format == Format::Json && self.is_list {
            writeln!(self.out, "]")?;
        }
        Ok(())
    }

    fn json(&mut self, json: &str) -> Result<()> {
        Ok(writeln!(self.out, "{}", safe::json(json))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_picks_its_format() {
        let names = [
            "run.MD",
            "a.atif.json",
            "atif.json",
            "x.otlp.jsonl",
            "fix.diff",
            "json",
            "run.txt",
        ];
        let formats = names.map(|name| Format::of_file(Path::new(name)));
        assert_eq!(
            formats,
            [
                Some(Format::Md),
                Some(Format::Atif),
                Some(Format::Json),
                Some(Format::Otlp),
                Some(Format::Patch),
                None,
                None
            ]
        );
    }
}
