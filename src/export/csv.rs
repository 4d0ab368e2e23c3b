//! An event a row, for spreadsheets.

use std::io::Write;

use anyhow::Result;
use serde_json::Value;

use super::Transcript;
use crate::text::safe;

/// Each column, and the places in an event that may fill it.
const COLUMNS: &[(&str, &[&str])] = &[
    ("run", &["/run"]),
    ("scope", &["/scope"]),
    ("seq", &["/seq"]),
    ("time", &["/time"]),
    ("type", &["/type"]),
    ("id", &["/id"]),
    ("name", &["/name"]),
    ("status", &["/status"]),
    ("exitCode", &["/exitCode"]),
    ("durationMs", &["/durationMs"]),
    ("model", &["/model"]),
    ("inputTokens", &["/tokens/input"]),
    ("cacheReadTokens", &["/tokens/cacheRead"]),
    ("cacheWriteTokens", &["/tokens/cacheWrite"]),
    ("outputTokens", &["/tokens/output"]),
    ("cost", &["/cost"]),
    ("copy", &["/copy"]),
    (
        "text",
        &[
            "/text", "/output", "/input", "/message", "/items", "/system", "/task", "/title",
            "/path", "/value", "/patch",
        ],
    ),
];

pub fn header(out: &mut dyn Write) -> Result<()> {
    write(
        out,
        [COLUMNS.iter().map(|(name, _)| (*name).to_owned()).collect()].into_iter(),
    )
}

pub fn rows(out: &mut dyn Write, transcript: &Transcript) -> Result<()> {
    let row = |event: Value| {
        let values = COLUMNS
            .iter()
            .map(|(_, places)| places.iter().find_map(|place| event.pointer(place)));
        values
            .map(|value| value.map(cell).unwrap_or_default())
            .collect()
    };
    write(
        out,
        transcript
            .events(true)
            .filter(|event| event["type"] != "node")
            .map(row),
    )
}

pub(super) fn write(out: &mut dyn Write, rows: impl Iterator<Item = Vec<String>>) -> Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer.write_record(row)?;
    }
    Ok(out.write_all(&writer.into_inner()?)?)
}

/// A spreadsheet runs what starts like a formula, unless an apostrophe stands before it.
pub(super) fn cell(value: &Value) -> String {
    let Value::String(text) = value else {
        return safe::json(&value.to_string()).into_owned();
    };
    let is_formula = text
        .trim_start()
        .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        || text.starts_with(['\t', '\n']);
    format!("{}{}", if is_formula { "'" } else { "" }, safe::text(text))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_formula_is_text_and_a_negative_number_a_number() {
        let cells = [
            json!("=cmd|' /C calc'!A0"),
            json!(" @SUM(A1)"),
            json!(-1),
            json!("a-b"),
        ]
        .map(|value| cell(&value));
        assert_eq!(cells, ["'=cmd|' /C calc'!A0", "' @SUM(A1)", "-1", "a-b"]);
    }
}
