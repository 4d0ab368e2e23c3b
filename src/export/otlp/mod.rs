//! OpenTelemetry spans in the GenAI conventions: a trace for each turn, with an `invoke_agent` span over
//! its `chat` and `execute_tool` spans. Usage is on the `chat` spans alone, so that it can be added up.

mod collector;
mod spans;

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{
    AnyValue, ArrayValue, InstrumentationScope, KeyValue, any_value,
};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span};
use prost::Message;
use serde_json::{Value, json};

pub use self::collector::Collector;
use super::Transcript;

/// Well within what collectors accept in one request.
const BATCH_BYTES: usize = 1 << 20;

/// The run as export requests of a modest size.
pub fn requests(transcript: &Transcript) -> Vec<ExportTraceServiceRequest> {
    let mut batches: Vec<Vec<Span>> = Vec::new();
    let mut room = 0;
    for span in spans::of(transcript) {
        let size = span.encoded_len();
        match batches.last_mut().filter(|_| size <= room) {
            Some(batch) => batch.push(span),
            None => {
                batches.push(vec![span]);
                room = BATCH_BYTES;
            }
        }
        room = room.saturating_sub(size);
    }
    batches
        .into_iter()
        .map(|spans| request(transcript, spans))
        .collect()
}

fn request(
    Transcript { summary: run, .. }: &Transcript,
    spans: Vec<Span>,
) -> ExportTraceServiceRequest {
    let attributes = attributes(json!({
        "service.name": run.agent,
        "service.version": run.agent_version,
        "process.working_directory": run.cwd,
        "vcs.ref.head.name": run.git_branch,
        "agentdbg.run": run.id,
        "agentdbg.title": run.title,
    }));
    let scope = InstrumentationScope {
        name: "agentdbg".into(),
        version: env!("CARGO_PKG_VERSION").into(),
        ..InstrumentationScope::default()
    };
    ExportTraceServiceRequest {
        resource_spans: vec![ResourceSpans {
            resource: Some(Resource {
                attributes,
                ..Resource::default()
            }),
            scope_spans: vec![ScopeSpans {
                scope: Some(scope),
                spans,
                ..ScopeSpans::default()
            }],
            ..ResourceSpans::default()
        }],
    }
}

/// The fields of an object that are not null. Structured values become JSON in a string.
fn attributes(object: Value) -> Vec<KeyValue> {
    let Value::Object(fields) = object else {
        return Vec::new();
    };
    let pair = |(key, value)| {
        Some(KeyValue {
            key,
            value: Some(any(value)?),
            ..KeyValue::default()
        })
    };
    fields.into_iter().filter_map(pair).collect()
}

fn any(value: Value) -> Option<AnyValue> {
    use any_value::Value as Any;
    let value = match value {
        Value::Null => return None,
        Value::Bool(flag) => Any::BoolValue(flag),
        Value::Number(number) => number
            .as_i64()
            .map(Any::IntValue)
            .or(number.as_f64().map(Any::DoubleValue))?,
        Value::String(text) => Any::StringValue(text),
        Value::Array(items) if items.first().is_some_and(Value::is_string) => {
            Any::ArrayValue(ArrayValue {
                values: items.into_iter().filter_map(any).collect(),
            })
        }
        structured => Any::StringValue(structured.to_string()),
    };
    Some(AnyValue { value: Some(value) })
}
