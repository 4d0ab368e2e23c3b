//! Taking OTLP/HTTP into the store.
//!
//! A span is exported when it ends, so a trace arrives with its root last, and only its root may name its
//! conversation. Spans therefore wait a little for their root.

use std::collections::HashMap;
use std::io::Read;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use prost::Message;
use serde_json::{Value, json};

use super::{Failure, blocking};
use crate::formats::provider::elements;
use crate::formats::recognise::{self, Part};
use crate::formats::{self, Identity, Records};
use crate::ingest::{Body, Content, Loader, Options, Supply};
use crate::live::ending::set_aside;
use crate::model::Error;
use crate::store::Store;

pub(super) const PATH: &str = "/v1/traces";
/// An exporter sends these to the same endpoint, and would retry or complain if they were refused.
pub(super) const IGNORED_PATHS: [&str; 2] = ["/v1/logs", "/v1/metrics"];
/// Of a request, also once it is decompressed.
pub(super) const MAX_BYTES: usize = 32 << 20;
const MAX_HELD_BYTES: usize = 256 << 20;
const WAIT_FOR_ROOT: Duration = Duration::from_secs(3);
/// Stored spans are held this long after the last, since a late parent is read together with its children.
const MEMORY: Duration = Duration::from_secs(600);
const PROTOBUF: &str = "application/x-protobuf";

pub(super) struct Receiver {
    store: Store,
    traces: Mutex<HashMap<String, Trace>>,
}

struct Trace {
    /// An export request for each span, one a line.
    spans: String,
    has_root: bool,
    /// Since when it has had spans that are not stored.
    waiting_since: Option<Instant>,
    heard_at: Instant,
    /// Where its first spans went, which the rest must follow.
    conversation: Option<Identity>,
}

pub(super) async fn take(
    State(receiver): State<Arc<Receiver>>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response, Failure> {
    blocking(move || {
        let text = |name| {
            headers
                .get(name)
                .and_then(|value| value.to_str().ok())
                .unwrap_or_default()
        };
        let unsupported = |what| Failure(StatusCode::UNSUPPORTED_MEDIA_TYPE, anyhow!("{what}"));
        let mut plain = Vec::new();
        let body = match text(header::CONTENT_ENCODING) {
            "" | "identity" => &body[..],
            "gzip" => {
                flate2::read::MultiGzDecoder::new(&body[..])
                    .take(MAX_BYTES as u64 + 1)
                    .read_to_end(&mut plain)
                    .context(Error::invalid("the body is not valid gzip"))?;
                &plain
            }
            _ => return Err(unsupported("the only content encoding is gzip")),
        };
        if body.len() > MAX_BYTES {
            return Err(Failure(
                StatusCode::PAYLOAD_TOO_LARGE,
                anyhow!("a request may have {} MiB", MAX_BYTES >> 20),
            ));
        }
        let (request, answer) = match text(header::CONTENT_TYPE)
            .split(';')
            .next()
            .unwrap_or_default()
            .trim()
        {
            PROTOBUF => (
                json!(
                    ExportTraceServiceRequest::decode(body)
                        .context(Error::invalid("the body is no OTLP trace request"))?
                ),
                ([(header::CONTENT_TYPE, PROTOBUF)], ""),
            ),
            "application/json" => (
                serde_json::from_slice(body).context(Error::invalid("the body is not JSON"))?,
                ([(header::CONTENT_TYPE, "application/json")], "{}"),
            ),
            _ => {
                return Err(unsupported(
                    "send application/x-protobuf or application/json",
                ));
            }
        };
        receiver.hold(&request);
        // The exporter tries again after this status, and spans that come twice are stored once.
        receiver
            .flush(WAIT_FOR_ROOT)
            .map_err(|error| Failure(StatusCode::SERVICE_UNAVAILABLE, error))?;
        Ok(answer.into_response())
    })
    .await
}

pub(super) async fn ignore(headers: HeaderMap, _: Bytes) -> Response {
    match headers.get(header::CONTENT_TYPE) {
        Some(kind) if kind.as_bytes().starts_with(PROTOBUF.as_bytes()) => {
            ([(header::CONTENT_TYPE, PROTOBUF)], "").into_response()
        }
        _ => axum::Json(json!({})).into_response(),
    }
}

pub(super) async fn flush_now_and_then(receiver: Option<Arc<Receiver>>) {
    let Some(receiver) = receiver else {
        return std::future::pending().await;
    };
    loop {
        tokio::time::sleep(WAIT_FOR_ROOT / 6).await;
        let receiver = Arc::clone(&receiver);
        // What could not be stored stays held, and is tried again.
        drop(tokio::task::spawn_blocking(move || receiver.flush(WAIT_FOR_ROOT)).await);
    }
}

impl Receiver {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            traces: Mutex::default(),
        }
    }

    fn hold(&self, request: &Value) {
        let (mut traces, now) = (
            self.traces.lock().unwrap_or_else(PoisonError::into_inner),
            Instant::now(),
        );
        for resource in elements(&request["resourceSpans"]) {
            for (scope, span) in elements(&resource["scopeSpans"]).iter().flat_map(|scope| {
                elements(&scope["spans"])
                    .iter()
                    .map(move |span| (scope, span))
            }) {
                let new = || Trace {
                    spans: String::new(),
                    has_root: false,
                    waiting_since: None,
                    heard_at: now,
                    conversation: None,
                };
                let trace = traces
                    .entry(span["traceId"].to_string())
                    .or_insert_with(new);
                let alone = json!({ "resourceSpans": [{ "resource": resource["resource"], "scopeSpans": [{ "scope": scope["scope"], "spans": [span] }] }] });
                trace.spans += &format!("{alone}\n");
                trace.has_root |= span["parentSpanId"].as_str().is_none_or(str::is_empty);
                (trace.waiting_since, trace.heard_at) = (trace.waiting_since.or(Some(now)), now);
            }
        }
    }

    /// Stores every span that was accepted, or else keeps it in a file.
    pub fn finish(&self) -> Result<()> {
        self.flush(Duration::ZERO).map_err(|error| {
            let traces = self.traces.lock().unwrap_or_else(PoisonError::into_inner);
            let waiting = traces
                .values()
                .filter(|trace| trace.waiting_since.is_some());
            set_aside(
                &error,
                [String::from_iter(waiting.map(|trace| trace.spans.as_str())).as_bytes()],
            )
        })
    }

    /// Stores the traces that have their root, or have waited this long for it.
    fn flush(&self, patience: Duration) -> Result<()> {
        let mut traces = self.traces.lock().unwrap_or_else(PoisonError::into_inner);
        let is_full = traces
            .values()
            .map(|trace| trace.spans.len())
            .sum::<usize>()
            > MAX_HELD_BYTES;
        let is_due = |trace: &&mut Trace| {
            trace
                .waiting_since
                .is_some_and(|since| is_full || trace.has_root || since.elapsed() >= patience)
        };
        let mut due = Vec::from_iter(traces.values_mut().filter(is_due));
        if !due.is_empty() {
            due.sort_by_key(|trace| trace.waiting_since);
            let loader = Loader::new(&self.store, Options::default())?;
            due.iter_mut().try_for_each(|trace| trace.store(&loader))?;
            loader.finish()?;
            due.into_iter().for_each(|trace| trace.waiting_since = None);
        }
        traces.retain(|_, trace| {
            trace.waiting_since.is_some() || !(is_full || trace.heard_at.elapsed() > MEMORY)
        });
        Ok(())
    }
}

impl Trace {
    /// A trace without a span in the GenAI or OpenInference conventions is no run, and is let go.
    fn store(&mut self, loader: &Loader<'_>) -> Result<()> {
        let parts = recognise::whole_file(self.spans.as_bytes(), formats::named("otlp"))
            .unwrap_or_default();
        let is_one = parts.len() == 1;
        for Part {
            format,
            identity,
            records,
        } in parts
        {
            let Records::Items(items) = records else {
                continue;
            };
            let identity = if is_one {
                self.conversation.get_or_insert(identity)
            } else {
                &identity
            };
            loader.add(&Supply {
                name: "received over OTLP",
                format,
                identity,
                body: Body::Items(&Content::of_lines(&items)),
                transforms: &["split into spans".to_owned()],
                asked_for: true,
            })?;
        }
        Ok(())
    }
}
