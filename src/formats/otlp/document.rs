//! Takes export requests apart into records, and opens those again.
//!
//! A record is an export request with one span and that span's log records. Since a reader cannot look
//! ahead, a span that encloses others also carries a note of what they hold.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::span::Span;
use crate::formats::Identity;
use crate::formats::fields::{Fields, Raw, Sample};
use crate::formats::provider::{elements, first};

const RESOURCES: &[&str] = &["resourceSpans", "resource_spans", "batches"];
const SCOPES: &[&str] = &["scopeSpans", "scope_spans", "instrumentationLibrarySpans"];
const NOTE: &str = "agentdbgBelow";

/// What a span's descendants hold.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Below {
    pub usage: bool,
    pub model: bool,
    pub tool: bool,
    /// The messages of a model call.
    pub content: bool,
    /// The id of the last of them that is the application's.
    pub last: Option<String>,
}

pub fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let holds_spans = |record: &Sample<'_>| {
        let mut resources = resources(record);
        resources.any(|resource| resource.any(SCOPES).is_present())
    };
    records.iter().any(holds_spans).then(Identity::default)
}

fn each<'a>(holder: &Fields<'a>, keys: &[&str]) -> impl Iterator<Item = Fields<'a>> + use<'a> {
    holder.any(keys).items().into_iter().map(Raw::fields)
}

fn resources<'a>(request: &Fields<'a>) -> impl Iterator<Item = Fields<'a>> + use<'a> {
    each(request, RESOURCES).chain(each(&request.get("trace").fields(), RESOURCES))
}

/// A record for each span of a request, which is never parsed whole.
pub fn records<'a>(request: &Fields<'a>) -> impl Iterator<Item = Value> + use<'a> {
    resources(request).flat_map(|batch| {
        let resource = batch.get("resource").parse::<Value>();
        each(&batch, SCOPES).flat_map(move |group| {
            let (resource, scope) = (resource.clone(), group.any(&["scope", "instrumentationLibrary"]).parse::<Value>());
            group.get("spans").items().into_iter().map(move |span| {
                let spans = [span.parse::<Value>()];
                json!({"resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": scope, "spans": spans}]}]})
            })
        })
    })
}

pub fn log_records<'a>(request: &Fields<'a>) -> impl Iterator<Item = Value> + use<'a> {
    let groups = each(request, &["resourceLogs", "resource_logs"])
        .flat_map(|batch| each(&batch, &["scopeLogs", "scope_logs"]));
    let logs = groups.flat_map(|group| group.any(&["logRecords", "log_records"]).items());
    logs.filter_map(Raw::parse)
}

pub fn add_logs(record: &mut Value, logs: Vec<Value>) {
    record["resourceLogs"] = json!([{"scopeLogs": [{"logRecords": logs}]}]);
}

pub fn with_note(record: &str, below: &Below) -> String {
    let fields = record.strip_suffix('}').unwrap_or(record);
    format!(r#"{fields},"{NOTE}":{}}}"#, json!(below))
}

pub fn span_in(record: &Value) -> Option<Span> {
    let batch = first(record, RESOURCES)?.get(0)?;
    let span = first(batch, SCOPES)?[0]["spans"].get(0)?;
    let logs = elements(&record["resourceLogs"][0]["scopeLogs"][0]["logRecords"]);
    Some(Span::new(span, &batch["resource"], logs))
}

/// The span in a stored record.
pub fn open(record: &str) -> serde_json::Result<Option<(Span, Below)>> {
    let record: Value = serde_json::from_str(record)?;
    let below = Below::deserialize(&record[NOTE]).unwrap_or_default();
    Ok(span_in(&record).map(|span| (span, below)))
}
