use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// An instant, to the millisecond. JSON shows it as RFC 3339 in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Time(i64);

impl Time {
    pub fn now() -> Self {
        Timestamp::now().into()
    }

    /// `None` outside the years that RFC 3339 can write.
    pub fn from_millis(millis: i64) -> Option<Self> {
        (-62_167_219_200_000..253_402_207_200_000)
            .contains(&millis)
            .then_some(Self(millis))
    }

    /// Reads RFC 3339; a time without an offset is taken as UTC.
    pub fn parse(text: &str) -> Option<Self> {
        let stamp = text.parse::<Timestamp>().ok().or_else(|| {
            let civil = text.parse::<jiff::civil::DateTime>().ok()?;
            jiff::tz::Offset::UTC.to_timestamp(civil).ok()
        })?;
        Self::from_millis(stamp.as_millisecond())
    }

    pub fn millis(self) -> i64 {
        self.0
    }

    /// Milliseconds from `earlier` to this time, unless the clock ran backwards.
    pub fn since(self, earlier: Self) -> Option<u64> {
        u64::try_from(self.0.saturating_sub(earlier.0)).ok()
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or_default()
    }
}

/// A length of time as people write it. A bare number is seconds.
pub fn duration(text: &str) -> anyhow::Result<Duration> {
    let of_seconds = || Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let of_units = || {
        let days_of_24_hours = jiff::SpanRelativeTo::days_are_24_hours();
        text.parse::<jiff::Span>()
            .ok()?
            .to_duration(days_of_24_hours)
            .ok()?
            .try_into()
            .ok()
    };
    of_seconds()
        .or_else(of_units)
        .ok_or_else(|| anyhow::anyhow!("expected a length of time, such as 30s, 5m or 1h30m"))
}

impl From<Timestamp> for Time {
    fn from(stamp: Timestamp) -> Self {
        Self(stamp.as_millisecond())
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.timestamp())
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_i64(self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            let text = String::deserialize(deserializer)?;
            Self::parse(&text).ok_or_else(|| de::Error::custom("expected an RFC 3339 time"))
        } else {
            i64::deserialize(deserializer).map(Self)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_and_bare_times_read_as_utc() {
        for text in ["2026-01-02T04:04:05+01:00", "2026-01-02T03:04:05"] {
            let time = Time::parse(text).unwrap();
            assert_eq!(time.to_string(), "2026-01-02T03:04:05.000Z");
        }
        assert_eq!(Time::parse("soon"), None);
        assert_eq!(Time::from_millis(i64::MAX), None);
    }
}
