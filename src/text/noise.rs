//! What differs between two runs of one command without meaning anything.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Deserialize;
use xxhash_rust::xxh3::Xxh3Default;

use crate::model::Key;

/// The output without harness envelopes, durations, process ids and the like.
pub fn normalise(output: &str) -> String {
    let mut normal = String::with_capacity(output.len());
    each_normal_piece(output, |piece| normal.push_str(piece));
    normal
}

/// Equal for outputs whose normal forms are equal.
pub fn fingerprint(output: &str) -> Key {
    let mut hasher = Xxh3Default::new();
    each_normal_piece(output, |piece| hasher.update(piece.as_bytes()));
    Key::from_bits(hasher.digest())
}

fn each_normal_piece(output: &str, mut emit: impl FnMut(&str)) {
    static PADDING: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(" \n"));
    let unwrapped = unwrap(output);
    let plain = without_colour(&unwrapped);
    let mut rest = plain.trim();
    // A terminal pads lines to its width, so the padding after a duration is as noisy as its digits.
    while let Some((padded, later)) = PADDING
        .find(rest.as_bytes())
        .and_then(|at| rest.split_at_checked(at + 1))
    {
        mask(padded.trim_end_matches(' '), &mut emit);
        rest = later;
    }
    mask(rest, &mut emit);
}

/// What the command itself printed, as far as the harness's additions can be told apart.
pub fn unwrap(output: &str) -> Cow<'_, str> {
    const HEADERS: [&str; 9] = [
        "Chunk ID: ",
        "Wall time",
        "Process exited with code ",
        "Process running with session ID ",
        "Original token count: ",
        "Total output lines: ",
        "Exit code",
        "Script completed",
        "Error: Exit code ",
    ];
    const TRAILERS: [&str; 5] = [
        "Command exited with code ",
        "Exit Code: ",
        "Process Group PGID: ",
        "Background PIDs: ",
        "Shell cwd was reset to ",
    ];
    let is_any = |line: &str, starts: &[&str]| starts.iter().any(|start| line.starts_with(start));
    let mut body = output;
    while is_any(body, &HEADERS) {
        body = body.split_once('\n').map_or("", |(_, rest)| rest);
    }
    if let Some(rest) = body.strip_prefix("Output:") {
        body = rest.strip_prefix([' ', '\n']).unwrap_or(rest);
    }
    loop {
        let trimmed = body.trim_end();
        let (before, last) = trimmed.rsplit_once('\n').unwrap_or(("", trimmed));
        if is_any(last, &TRAILERS) {
            body = before;
        } else if last.ends_with("</system-reminder>")
            && let Some((before, _)) = trimmed.rsplit_once("<system-reminder>")
        {
            body = before;
        } else {
            break;
        }
    }
    json_envelope(body).map_or(Cow::Borrowed(body), Cow::Owned)
}

fn json_envelope(body: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Envelope {
        output: String,
    }
    let body = body.trim_start();
    let is_envelope = body.starts_with(r#"{"chunk_id":"#)
        || (body.starts_with(r#"{"output":"#) && body.contains(r#""exit_code":"#));
    let envelopes = is_envelope.then(|| serde_json::Deserializer::from_str(body).into_iter())?;
    envelopes
        .map(|envelope| envelope.ok().map(|Envelope { output }| output))
        .collect()
}

/// The text without ANSI control sequences.
pub fn without_colour(text: &str) -> Cow<'_, str> {
    if memchr::memchr(0x1b, text.as_bytes()).is_none() {
        return Cow::Borrowed(text);
    }
    let mut pieces = text.split('\x1b');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let after = piece.strip_prefix('[').and_then(|sequence| {
            let parameters = |c: char| c.is_ascii_digit() || matches!(c, ';' | '?');
            let end = sequence.trim_start_matches(parameters);
            end.strip_prefix(|c: char| c.is_ascii_alphabetic())
        });
        plain.push_str(after.unwrap_or(piece));
    }
    Cow::Owned(plain)
}

/// Replaces each noisy token by its kind's name. All such tokens start with a digit or a slash.
fn mask(text: &str, emit: &mut impl FnMut(&str)) {
    let bytes = text.as_bytes();
    let (mut copied, mut at) = (0, 0);
    while let Some(gap) = next_digit_or_slash(from(bytes, at)) {
        at += gap;
        let (before, rest) = bytes.split_at(at);
        match noise_at(before, rest) {
            Some((name, length)) => {
                emit(text.get(copied..at).unwrap_or_default());
                emit(name);
                at += length;
                copied = at;
            }
            None => at += digits(rest).max(1),
        }
    }
    emit(text.get(copied..).unwrap_or_default());
}

/// Every tool output is scanned so, eight bytes at a time. In ASCII the slash comes just before the digits.
fn next_digit_or_slash(bytes: &[u8]) -> Option<usize> {
    const EACH: u64 = u64::from_le_bytes([1; 8]);
    let (words, rest) = bytes.as_chunks::<8>();
    let in_words = words.iter().enumerate().find_map(|(index, word)| {
        let word = u64::from_le_bytes(*word);
        // The sum sets the top bit of each ASCII byte that is at least `least`.
        let at_least = |least: u8| (word & (EACH * 0x7F)) + EACH * u64::from(0x80 - least);
        let found = at_least(b'/') & !at_least(b'9' + 1) & !word & (EACH * 0x80);
        (found != 0).then(|| index * 8 + found.trailing_zeros() as usize / 8)
    });
    in_words.or_else(|| {
        Some(words.len() * 8 + rest.iter().position(|byte| (b'/'..=b'9').contains(byte))?)
    })
}

/// The kind and length of the noise that starts `rest`.
fn noise_at(before: &[u8], rest: &[u8]) -> Option<(&'static str, usize)> {
    if before.last().is_some_and(is_word) {
        return None;
    }
    if rest.starts_with(b"/") {
        return temp_path(rest).map(|length| ("<temp>", length));
    }
    (timestamp(rest).map(|length| ("<time>", length)))
        .or_else(|| duration(rest).map(|length| ("<duration>", length)))
        .or_else(|| address(rest).map(|length| ("<address>", length)))
        .or_else(|| labelled(before).map(|name| (name, number(rest))))
}

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

fn run_of(bytes: &[u8], belongs: impl Fn(&u8) -> bool) -> usize {
    bytes.iter().take_while(|byte| belongs(byte)).count()
}

fn digits(bytes: &[u8]) -> usize {
    run_of(bytes, u8::is_ascii_digit)
}

fn from(bytes: &[u8], start: usize) -> &[u8] {
    bytes.get(start..).unwrap_or_default()
}

/// The length of a number with or without a fraction.
fn number(bytes: &[u8]) -> usize {
    let whole = digits(bytes);
    match from(bytes, whole) {
        [b'.', fraction @ ..] if digits(fraction) > 0 => whole + 1 + digits(fraction),
        _ => whole,
    }
}

/// Whether the bytes start like the pattern, in which `0` stands for any digit.
fn shaped(bytes: &[u8], pattern: &[u8]) -> bool {
    let fits = |(byte, wanted): (&u8, &u8)| match wanted {
        b'0' => byte.is_ascii_digit(),
        b'T' => matches!(byte, b'T' | b' '),
        _ => byte == wanted,
    };
    bytes.len() >= pattern.len() && bytes.iter().zip(pattern).all(fits)
}

fn timestamp(bytes: &[u8]) -> Option<usize> {
    let patterns: [&[u8]; 3] = [b"0000-00-00T00:00:0", b"0000-00-00T00_00_00_0", b"00:00:0"];
    let pattern = patterns.into_iter().find(|p| shaped(bytes, p))?;
    let seconds = pattern.len() - 1;
    Some(seconds + number(from(bytes, seconds)))
}

/// `12ms`, `0.5 seconds`, `1m2.5s`.
fn duration(bytes: &[u8]) -> Option<usize> {
    let mut at = number(bytes);
    if let [b'm', seconds @ ..] = from(bytes, at)
        && digits(seconds) > 0
    {
        at += 1 + number(seconds);
    }
    at += usize::from(bytes.get(at) == Some(&b' '));
    let rest = from(bytes, at);
    if rest.starts_with("µs".as_bytes()) {
        return Some(at + "µs".len());
    }
    let unit = rest.get(..run_of(rest, is_word))?;
    matches!(
        unit,
        b"ns" | b"us" | b"ms" | b"s" | b"sec" | b"secs" | b"second" | b"seconds" | b"milliseconds"
    )
    .then_some(at + unit.len())
}

fn address(bytes: &[u8]) -> Option<usize> {
    let length = run_of(bytes.strip_prefix(b"0x")?, u8::is_ascii_hexdigit);
    (9..=16).contains(&length).then_some(length + 2)
}

/// What the number after `before` is, if its label makes it noise.
fn labelled(before: &[u8]) -> Option<&'static str> {
    // Rust's panics name the thread's id.
    if before.ends_with(b"' (") || before.ends_with(b"(node:") {
        return Some("<pid>");
    }
    let backwards = || before.iter().rev();
    let gap = backwards()
        .take(4)
        .take_while(|byte| b" :=\"".contains(byte))
        .count();
    let length = backwards().skip(gap).take_while(|b| is_word(b)).count();
    let label = before.get(before.len() - gap - length..before.len() - gap)?;
    let is_any = |labels: &[&str]| {
        labels
            .iter()
            .any(|l| label.eq_ignore_ascii_case(l.as_bytes()))
    };
    if length < 3 {
        None
    } else if is_any(&["pid", "ppid", "pgid", "process"]) {
        Some("<pid>")
    } else if is_any(&["duration", "duration_ms", "durationms", "elapsed", "took"]) {
        Some("<duration>")
    } else {
        is_any(&["seed"]).then_some("<seed>")
    }
}

/// A temporary folder and the name in it, if that looks made up.
fn temp_path(bytes: &[u8]) -> Option<usize> {
    let is_name = |byte: &u8| is_word(byte) || b".-+".contains(byte);
    let after_name = |at: usize| at + run_of(from(bytes, at), is_name);
    let start = if bytes.starts_with(b"/tmp/pytest-of-") {
        after_name("/tmp/".len()) + 1
    } else if bytes.starts_with(b"/tmp/") {
        "/tmp/".len()
    } else if bytes.starts_with(b"/var/folders/") {
        (0..3).fold("/var/folders/".len(), |at, _| after_name(at) + 1)
    } else {
        return None;
    };
    let name = bytes.get(start..after_name(start))?;
    let varies = |byte: &u8| byte.is_ascii_digit() || byte.is_ascii_uppercase();
    let made_up = name.starts_with(b"tmp") || (name.len() >= 8 && name.iter().any(varies));
    made_up.then_some(start + name.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn envelopes_of_every_harness_leave_the_same_text() {
        for output in [
            "Exit code 1\nboom\n",
            "Chunk ID: 2a91a4\nWall time: 2.9 seconds\nProcess exited with code 1\nOriginal token count: 2\nOutput:\nboom\n",
            "Script completed\nWall time 0.3 seconds\nOutput:\n{\"chunk_id\":\"b0\",\"output\":\"boom\"}",
            r#"{"output":"boom","metadata":{"exit_code":1,"duration_seconds":0.2}}"#,
            "Output: boom\nExit Code: 1\nProcess Group PGID: 77",
            "\x1b[1;31mboom\x1b[0m\n\nCommand exited with code 1",
            "boom\n\n<system-reminder>\nBe brief.\n</system-reminder>\n",
        ] {
            assert_eq!(normalise(output), "boom", "{output}");
        }
    }

    #[test]
    fn what_varies_between_runs_is_masked() {
        for (output, normal) in [
            ("# duration_ms 1073.78", "# duration_ms <duration>"),
            (
                "ok (12 ms) in 1m2.5s, 3µs",
                "ok (<duration>) in <duration>, <duration>",
            ),
            ("2026-01-02T03:04:05.678Z at 10:11:12", "<time>Z at <time>"),
            (
                "(node:4711) pid=12 at 0x7f3a9c001230",
                "(node:<pid>) pid=<pid> at <address>",
            ),
            (
                "/tmp/.tmpA8x2Qz/é /tmp/pytest-of-dev/pytest-12/t0",
                "<temp>/é <temp>/t0",
            ),
        ] {
            assert_eq!(normalise(output), normal);
        }
    }

    #[test]
    fn only_digits_and_slashes_stop_the_scan() {
        for byte in 0..=u8::MAX {
            for at in 0..20 {
                let mut bytes = [0xFF; 20];
                bytes[at] = byte;
                let stops = byte == b'/' || byte.is_ascii_digit();
                assert_eq!(next_digit_or_slash(&bytes), stops.then_some(at));
            }
        }
    }

    #[test]
    fn padding_is_dropped() {
        assert_eq!(normalise("a 1s   \n \nb  c \n"), "a <duration>\n\nb  c");
        assert_eq!(fingerprint("a 1s   \nb"), fingerprint("a 22s \nb"));
    }

    #[test]
    fn what_has_meaning_stays() {
        let output = "a.js:10:12: expected 2, 3 steps, sha256s, 0xff in /tmp/out.txt";
        assert_eq!(normalise(output), output);
        assert_ne!(fingerprint("1 failed in 2s"), fingerprint("2 failed in 2s"));
    }
}
