//! Arguments that several commands share.

pub mod actor;
pub mod address;
pub mod fabric;
pub mod prices;
pub mod run;

use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::{Span, ToSpan, ZonedDateTime, civil};

use crate::analysis::list::Filter;
use crate::analysis::timeline;
use crate::findings::Code;
use crate::formats::{self, Format};
use crate::model::{Category, Seq, Time, duration, path};
use crate::term::Ui;

pub fn format() -> impl TypedValueParser<Value = &'static Format> {
    PossibleValuesParser::new(formats::all().map(|format| format.name))
        .try_map(|name| formats::named(&name).context("no such format"))
}

/// How many rows to print: `-1` is all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit(pub usize);

impl Limit {
    pub const ALL: Self = Self(usize::MAX);

    /// Cuts rows down to the limit, saying so if any are lost.
    pub fn apply<T>(self, rows: &mut Vec<T>, noun: &str, ui: &mut Ui) {
        self.mention(rows.len(), noun, ui);
        rows.truncate(self.0);
    }

    /// Says so if the limit hides any of so many rows.
    pub fn mention(self, count: usize, noun: &str, ui: &mut Ui) {
        if count > self.0 {
            ui.hint(format_args!(
                "showing {} of {count} {noun}; --limit -1 shows all",
                self.0
            ));
        }
    }
}

impl FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "-1" {
            Ok(Self::ALL)
        } else {
            text.parse()
                .map(Self)
                .map_err(|_| "expected a count, or -1 for all")
        }
    }
}

#[derive(clap::Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Choosing runs")]
pub struct FilterArgs {
    /// Only runs that worked in this folder or below it
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    cwd: Option<String>,
    /// Only runs of this agent or format, or whose name starts so
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only runs active at or after this local time: today, yesterday, 2h, 3d, 2026-03-01, 2026-03-01T14:00
    #[arg(long, value_name = "WHEN", value_parser = start_of)]
    since: Option<Time>,
    /// Only runs active at or before this local time; a day counts to its end
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| moment(text, &ZonedDateTime::now(), Edge::End))]
    until: Option<Time>,
    /// Only runs with a finding, or with this one
    #[arg(long, value_name = "CODE", hide_possible_values = true)]
    finding: Option<Option<Code>>,
    /// Only runs that read or changed this file
    #[arg(long, value_name = "PATH", value_hint = clap::ValueHint::FilePath)]
    file: Option<String>,
}

impl FilterArgs {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn resolve(self) -> Result<Filter> {
        let from_here = |written: &str| -> Result<String> {
            let here = std::env::current_dir().context("cannot tell the current folder")?;
            Ok(path::resolve(
                Some(&here.to_string_lossy()),
                written.strip_prefix("file:").unwrap_or(written),
            ))
        };
        let Self {
            cwd,
            agent,
            since,
            until,
            finding,
            file,
        } = self;
        Ok(Filter {
            cwd: cwd.as_deref().map(from_here).transpose()?,
            // A relative path may be meant from here, or from each run's own folder.
            file: file
                .as_deref()
                .map(from_here)
                .transpose()?
                .into_iter()
                .chain(file)
                .collect(),
            agent,
            since,
            until,
            finding: finding.map(|code| code.map(|code| code.name().to_owned())),
            ..Filter::default()
        })
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Choosing events")]
pub struct EventFilterArgs {
    /// Only events from this seq on
    #[arg(long, value_name = "N")]
    from: Option<Seq>,
    /// Only events up to this seq
    #[arg(long, value_name = "N")]
    to: Option<Seq>,
    /// Only events of these categories
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    category: Vec<Category>,
    /// Only events of these types, as `timeline` names them
    #[arg(long = "type", value_name = "NAME", value_delimiter = ',')]
    types: Vec<String>,
    /// Only events with this text in their type, summary or record, whatever its case
    #[arg(long, value_name = "TEXT")]
    text: Option<String>,
    /// Only events recorded in this terminal pane
    #[arg(long, value_name = "PANE")]
    origin: Option<String>,
    /// Only events this long before the newest one, as in 30s or 5m
    #[arg(long, value_name = "TIME", value_parser = duration)]
    window: Option<Duration>,
}

impl EventFilterArgs {
    pub fn filter(&self) -> timeline::Filter {
        timeline::Filter {
            categories: self.category.clone(),
            types: self.types.clone(),
            text: self.text.clone(),
            origin: self.origin.clone(),
            from: self.from,
            to: self.to,
            window_ms: self
                .window
                .and_then(|window| window.as_millis().try_into().ok()),
            unfolded: false,
        }
    }
}

/// A moment in local time; a day means its start.
pub fn start_of(text: &str) -> Result<Time> {
    moment(text, &ZonedDateTime::now(), Edge::Start)
}

/// Which end of a day a bare date means.
#[derive(Clone, Copy)]
enum Edge {
    Start,
    End,
}

fn moment(text: &str, now: &ZonedDateTime, edge: Edge) -> Result<Time> {
    let zone = now.time_zone().clone();
    let of_day = |date: civil::Date| match edge {
        Edge::Start => date.to_zoned_datetime(zone.clone()),
        Edge::End => date
            .tomorrow()?
            .to_zoned_datetime(zone.clone())?
            .checked_sub(1.millisecond()),
    };
    let text = text.trim();
    let moment = match text.to_lowercase().as_str() {
        "now" => Ok(now.clone()),
        "today" => of_day(now.date()),
        "yesterday" => of_day(now.date().yesterday()?),
        _ => (text
            .parse::<jiff::Timestamp>()
            .map(|stamp| stamp.to_zoned_datetime(zone.clone())))
        .or_else(|_| now.checked_sub(text.parse::<Span>()?.abs()))
        .or_else(|_| {
            if text.contains([' ', 'T', 't']) {
                text.parse::<civil::DateTime>()?
                    .to_zoned_datetime(zone.clone())
            } else {
                of_day(text.parse()?)
            }
        }),
    };
    let moment = moment.ok().context(
        "expected today, yesterday, a time ago such as 2h or 3d, a date, or a date and time",
    )?;
    Ok(moment.timestamp().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str, edge: Edge) -> String {
        let now = "2026-03-10T12:00:00+02:00[+02:00]".parse().unwrap();
        moment(text, &now, edge).map_or_else(|_| "error".to_owned(), |time| time.to_string())
    }

    #[test]
    fn moments_are_local() {
        assert_eq!(at("yesterday", Edge::Start), "2026-03-08T22:00:00.000Z");
        assert_eq!(at("2026-03-01", Edge::End), "2026-03-01T21:59:59.999Z");
        assert_eq!(
            at("2026-03-01 14:00", Edge::End),
            "2026-03-01T12:00:00.000Z"
        );
        assert_eq!(
            at("2026-03-01T14:00:00Z", Edge::Start),
            "2026-03-01T14:00:00.000Z"
        );
        assert_eq!(at("2h", Edge::Start), "2026-03-10T08:00:00.000Z");
        assert_eq!(at("3 days ago", Edge::Start), "2026-03-07T10:00:00.000Z");
        assert_eq!(at("soon", Edge::Start), "error");
    }
}
