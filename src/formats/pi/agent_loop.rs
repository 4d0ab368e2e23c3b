//! Pi's events, each in an envelope with a time, a category and a summary, as the Agent Loop Debugger
//! saves or exports them and as our own extension streams them.

use serde::{Deserialize, Serialize};

use super::events::{self, Events};
use crate::formats::fields::{Fields, Sample};
use crate::formats::{Facts, Identity, Items, Reader};
use crate::model::Category;

/// The events in an export's folded row, if the record is one.
fn grouped<'a>(record: &Fields<'a>) -> Option<Vec<&'a str>> {
    let is_group = record.get("kind").text().as_deref() == Some("compact-group");
    is_group.then(|| {
        record
            .get("events")
            .items()
            .into_iter()
            .map(|event| event.source())
            .collect()
    })
}

pub fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let is_event = |event: &&Sample<'_>| {
        let kind = event.get("type").text().unwrap_or_default();
        let wrapped = event.has("payload") && event.get("timestamp").count().is_some();
        events::category(&kind).is_some() && (wrapped || grouped(event).is_some())
    };
    let mut events = records.iter().filter(is_event).peekable();
    events.peek()?;
    Some(Identity::of(
        events.find_map(|event| event.get("sessionId").string()),
    ))
}

/// Unfolds an export's groups, so that each event is a record as it is in a saved trace.
pub fn ungroup(values: &[&str]) -> anyhow::Result<Option<Vec<Items>>> {
    let groups: Vec<_> = values
        .iter()
        .map(|value| grouped(&Fields::of(value)))
        .collect();
    if groups.iter().all(Option::is_none) {
        return Ok(None);
    }
    let rows = groups.into_iter().zip(values);
    let events: Vec<&str> = rows
        .flat_map(|(group, &value)| group.unwrap_or(vec![value]))
        .collect();
    Ok(Some(vec![Items {
        identity: identify(&Sample::all(&events)).unwrap_or_default(),
        records: events.into_iter().map(str::to_owned).collect(),
    }]))
}

#[derive(Default, Serialize, Deserialize)]
pub struct AgentLoop(Events);

impl Reader for AgentLoop {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let envelope: Fields<'_> = serde_json::from_str(record)?;
        let payload = envelope.get("payload");
        out.time = envelope.get("timestamp").time();
        let kind = envelope.get("type").text().unwrap_or_default();
        self.0.event(&kind, &payload.fields(), out);

        let category = envelope.get("category").parse().or(out.label.category);
        out.label.category = category.or(Some(Category::Agent));
        out.label.summary = envelope.get("summary").string();
        out.label.origin = envelope.get("origin").parse();
        out.label.payload_bytes = Some(compact_length(payload.source()));
        Ok(())
    }
}

/// The length of JSON without the space between its tokens.
fn compact_length(json: &str) -> usize {
    let (mut in_string, mut escaped) = (false, false);
    let counts = |&byte: &u8| {
        in_string ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        in_string || !byte.is_ascii_whitespace()
    };
    json.bytes().filter(counts).count()
}
