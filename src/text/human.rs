//! Numbers and times as people read them.

use crate::model::{Time, Usage};

pub const NOT_RECORDED: &str = "not recorded";

/// With thousands set apart: `12,345`.
pub fn exact(count: u64) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",")
}

/// In at most five characters: `950`, `12.3k`, `4.5M`.
pub fn count(count: u64) -> String {
    scaled(count, &["", "k", "M", "G", "T"])
}

pub fn bytes(count: u64) -> String {
    scaled(count, &[" B", " kB", " MB", " GB", " TB"])
}

fn scaled(count: u64, units: &[&str; 5]) -> String {
    let (mut value, mut unit) = (count as f64, 0);
    while value >= 999.5 && unit + 1 < units.len() {
        (value, unit) = (value / 1000.0, unit + 1);
    }
    let decimals = usize::from(unit > 0 && value < 99.95);
    format!("{value:.decimals$}{}", units[unit])
}

pub fn duration(millis: u64) -> String {
    let seconds = millis / 1000;
    match seconds {
        0 => format!("{millis} ms"),
        1..60 => format!("{seconds}.{} s", millis % 1000 / 100),
        60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        _ => format!("{}h {:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// How long ago, in its largest unit: `5m`, `3d`.
pub fn idle(since: Time, now: Time) -> String {
    match now.since(since).unwrap_or(0) / 1000 {
        seconds @ 0..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m", seconds / 60),
        seconds @ 3600..86_400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// In the user's time zone, to the second.
pub fn local_time(time: Time) -> String {
    local(time, "%Y-%m-%d %H:%M:%S")
}

/// The time of day in the user's time zone, to the second.
pub fn clock(time: Time) -> String {
    local(time, "%H:%M:%S")
}

/// In the user's time zone, laid out as for `strftime`.
pub fn local(time: Time, layout: &str) -> String {
    let zone = jiff::tz::TimeZone::system();
    let local = time.timestamp().to_zoned_datetime(zone);
    local.strftime(layout).to_string()
}

pub fn usage(usage: Usage) -> String {
    let Usage {
        input,
        cache_read,
        cache_write,
        output,
    } = usage;
    let [input, read, written, output] = [input, cache_read, cache_write, output].map(exact);
    format!("{input} input, {read} cache read, {written} cache write, {output} output")
}

/// A share from 0 to 1, in so many columns.
pub fn bar(share: f64, columns: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * 8.0 * columns as f64).ceil() as usize;
    let part = " ▏▎▍▌▋▊▉"
        .chars()
        .nth(eighths % 8)
        .filter(|_| !eighths.is_multiple_of(8));
    format!(
        "{:columns$}",
        String::from_iter(std::iter::repeat_n('█', eighths / 8).chain(part))
    )
}

pub fn dollars(cost: f64) -> String {
    if cost > 0.0 && cost < 0.099_95 {
        format!("${cost:.4}")
    } else {
        format!("${cost:.2}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_round_into_the_next_unit() {
        assert_eq!(
            [950, 12_340, 999_499, 999_500].map(count),
            ["950", "12.3k", "999k", "1.0M"]
        );
        assert_eq!(exact(1_234_567), "1,234,567");
        assert_eq!(
            [42, 42_002, 3_599_999, 7_260_000].map(duration),
            ["42 ms", "42.0 s", "59m 59s", "2h 01m"]
        );
    }
}
