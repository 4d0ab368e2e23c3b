//! Choosing among runs, and among a run's events.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::{Span, ToSpan, ZonedDateTime, civil};
use schemars::JsonSchema;
use serde::de::{Error as _, IntoDeserializer};
use serde::{Deserialize, Deserializer};

use crate::analysis::list::Filter;
use crate::analysis::timeline;
use crate::findings::Code;
use crate::model::{Category, Error, Grade, Seq, Time, duration, path};

#[derive(Default, PartialEq, clap::Args, Deserialize, JsonSchema)]
#[serde(default)]
#[command(next_help_heading = "Choosing runs")]
pub struct RunFilter {
    /// Only runs that worked in this folder or below it
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    cwd: Option<String>,
    /// Only runs of this agent or format, or whose name starts so
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only runs active at or after this local time: today, yesterday, 2h, 3d, 2026-03-01, 2026-03-01T14:00
    #[arg(long, value_name = "WHEN", value_parser = start_of)]
    #[serde(deserialize_with = "since")]
    #[schemars(with = "String")]
    since: Option<Time>,
    /// Only runs active at or before this local time; a day counts to its end
    #[arg(long, value_name = "WHEN", value_parser = end_of)]
    #[serde(deserialize_with = "until")]
    #[schemars(with = "String")]
    until: Option<Time>,
    /// Only runs with a finding, or with this one
    #[arg(long, value_name = "CODE")]
    #[serde(deserialize_with = "finding")]
    #[schemars(
        with = "String",
        description = "Only runs with this finding, such as loop, or with `any`"
    )]
    pub finding: Option<Option<Code>>,
    /// Only runs that read or changed this file; a bare name fits in any folder
    #[arg(long, value_name = "PATH", value_hint = clap::ValueHint::FilePath)]
    file: Option<String>,
    /// Only runs with this text in their title
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Only runs of this task of an evaluation
    #[arg(long, value_name = "NAME")]
    task: Option<String>,
    /// Only runs that an evaluation judged so: passed, failed or a score
    #[arg(long, value_name = "OUTCOME")]
    #[schemars(with = "String")]
    outcome: Option<Grade>,
    /// Only runs active within this long before now, as in 30m or 7d
    #[arg(skip)]
    within: Option<String>,
}

impl RunFilter {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The filter to choose runs by; `None` if they are named instead.
    pub fn unless_named(&self, runs: &[String]) -> Result<Option<Filter>> {
        ensure!(
            runs.is_empty() || self.is_empty(),
            Error::invalid("filters choose among all runs, so they do not go with a RUN")
        );
        runs.is_empty().then(|| self.resolve()).transpose()
    }

    pub fn resolve(&self) -> Result<Filter> {
        let from_here = |written: &str| -> Result<String> {
            let here = std::env::current_dir().context("cannot tell the current folder")?;
            Ok(path::resolve(
                Some(&here.to_string_lossy()),
                written.strip_prefix("file:").unwrap_or(written),
            ))
        };
        let within = self.within.as_deref().map(duration).transpose();
        let recently = within.map_err(Error::invalid)?.and_then(|ago| {
            Time::from_millis(
                Time::now()
                    .millis()
                    .checked_sub(ago.as_millis().try_into().ok()?)?,
            )
        });
        // A relative path may be meant from here, or from each run's own folder.
        let file = self.file.as_deref().map(from_here).transpose()?;
        Ok(Filter {
            cwd: self.cwd.as_deref().map(from_here).transpose()?,
            file: file.into_iter().chain(self.file.clone()).collect(),
            agent: self.agent.clone(),
            since: self.since.max(recently),
            until: self.until,
            finding: self
                .finding
                .map(|code| code.map(|code| code.name().to_owned())),
            text: self.title.clone(),
            task: self.task.clone(),
            outcome: self.outcome,
            ..Filter::default()
        })
    }
}

fn since<'de, D: Deserializer<'de>>(text: D) -> Result<Option<Time>, D::Error> {
    start_of(&String::deserialize(text)?)
        .map(Some)
        .map_err(D::Error::custom)
}

fn until<'de, D: Deserializer<'de>>(text: D) -> Result<Option<Time>, D::Error> {
    end_of(&String::deserialize(text)?)
        .map(Some)
        .map_err(D::Error::custom)
}

fn finding<'de, D: Deserializer<'de>>(text: D) -> Result<Option<Option<Code>>, D::Error> {
    let code = Some(String::deserialize(text)?).filter(|code| code != "any");
    code.map(|code| Code::deserialize(code.into_deserializer()))
        .transpose()
        .map(Some)
}

#[derive(clap::Args)]
#[command(next_help_heading = "Choosing events")]
pub struct EventFilter {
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

impl EventFilter {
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

fn end_of(text: &str) -> Result<Time> {
    moment(text, &ZonedDateTime::now(), Edge::End)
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
