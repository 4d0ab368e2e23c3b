//! OpenClaw keeps Pi's session records, in files or in a database. Of that only `transcript_events` is read:
//! other tables hold credentials.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result};
use rusqlite::Connection;

use super::session;
use crate::formats::fields::Sample;
use crate::formats::recognise::MAX_RECORD;
use crate::formats::{Environment, Format, Identity, Offer, Writing};
use crate::model::Key;
use crate::sqlite::has_columns;
use crate::text::decode;

pub const FORMAT: Format = Format {
    item_ids: &["id"],
    database: Some(offers),
    homes,
    once_read_as: Some("pi"),
    ..Format::new::<session::Session>("openclaw", "openclaw", Writing::Native, identify)
};

fn homes(environment: &Environment<'_>) -> Vec<PathBuf> {
    let state = (environment.variable)("OPENCLAW_STATE_DIR");
    let agents = state
        .unwrap_or_else(|| environment.home.join(".openclaw"))
        .join("agents");
    let names = (environment.names_in)(&agents).into_iter();
    names
        .flat_map(|name| {
            ["agent/openclaw-agent.sqlite", "sessions"].map(|home| agents.join(&name).join(home))
        })
        .collect()
}

/// By the fields that it adds. As quoted here, they cannot be inside a string.
fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    const MARKS: &[&str] = &[r#""__openclaw":"#, r#""model-snapshot""#];
    let is_marked = |record: &Sample<'_>| MARKS.iter().any(|mark| record.text.contains(mark));
    records
        .iter()
        .any(is_marked)
        .then(|| session::identify(records))?
}

fn offers(db: &Connection) -> Result<Option<Vec<Offer<'_>>>> {
    if !has_columns(
        db,
        "transcript_events",
        &["session_id", "seq", "event_json"],
    )? {
        return Ok(None);
    }
    let packed = if has_columns(db, "transcript_events", &["event_zstd"])? {
        "event_zstd"
    } else {
        "NULL"
    };
    let mut query = db.prepare(&format!(
        "SELECT session_id, concat_ws(' ', count(*), max(seq), sum(octet_length(coalesce(event_json, {packed}))))
        FROM transcript_events GROUP BY session_id"
    ))?;
    let offer = |(id, sizes): (String, String)| {
        Offer::items(Identity::of(Some(&id)), Some(Key::of(sizes)), move || {
            records(db, &id, packed)
        })
    };
    let offers = query.query_map([], |row| row.try_into().map(offer))?;
    Ok(Some(offers.collect::<Result<_, _>>()?))
}

fn records(db: &Connection, session: &str, packed: &str) -> Result<Vec<String>> {
    let mut query = db.prepare_cached(&format!(
        "SELECT seq, event_json, {packed} FROM transcript_events WHERE session_id = ? ORDER BY seq"
    ))?;
    let rows = query.query_map([session], |row| {
        <(i64, Option<String>, Option<Vec<u8>>)>::try_from(row)
    })?;
    let record = |(seq, plain, packed): (i64, Option<String>, Option<Vec<u8>>)| {
        let text = plain.map_or_else(|| unpack(&packed.unwrap_or_default()), Ok);
        let text =
            text.with_context(|| format!("cannot unpack event {seq} of the session {session}"))?;
        Ok(text.replace(['\r', '\n'], " "))
    };
    rows.map(|row| record(row?)).collect()
}

fn unpack(frame: &[u8]) -> Result<String> {
    let mut bytes = Vec::new();
    zstd::Decoder::new(frame)?
        .take(MAX_RECORD as u64 + 1)
        .read_to_end(&mut bytes)?;
    anyhow::ensure!(
        bytes.len() <= MAX_RECORD,
        "it is longer than a record may be"
    );
    Ok(decode(&bytes).text.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::Records;
    use crate::formats::recognise::testing::Reading;

    const SESSION: &str = include_str!("../../../tests/data/openclaw/session.jsonl");

    #[test]
    fn a_command_failed_if_its_exit_code_says_so() {
        let reading = Reading::of(&FORMAT, SESSION);
        assert_eq!(
            reading.story()[..3],
            ["Prompt: Run the tests", "call exec", "result failed"]
        );
    }

    #[test]
    fn a_database_gives_the_same_records_packed_or_not() {
        let db = Connection::open_in_memory().unwrap();
        db.execute_batch(
            "CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd)",
        )
        .unwrap();
        for (seq, line) in (0..).zip(SESSION.lines()) {
            let packed = (seq == 2).then(|| zstd::encode_all(line.as_bytes(), 1).unwrap());
            let row = (seq, packed.is_none().then_some(line), packed);
            db.execute("INSERT INTO transcript_events VALUES ('s', ?, ?, ?)", row)
                .unwrap();
        }
        let offer = offers(&db).unwrap().unwrap().remove(0);
        assert_eq!(
            (offer.read)().unwrap(),
            Records::Items(SESSION.lines().map(str::to_owned).collect())
        );
    }
}
