//! OTLP over HTTP, in protobuf, which every back end takes.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use percent_encoding::percent_decode_str;
use prost::Message;
use ureq::http::Response;

use crate::net;
use crate::text::{one_line, plural};

const TIMEOUT: Duration = Duration::from_secs(30);
const ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const MAX_PAUSE: Duration = Duration::from_secs(300);
/// The statuses after which the protocol asks for another try.
const BUSY: [u16; 4] = [429, 502, 503, 504];

pub struct Collector {
    agent: ureq::Agent,
    url: String,
    headers: Vec<(String, String)>,
}

impl Collector {
    /// `headers` is in the form of `OTEL_EXPORTER_OTLP_HEADERS`: `name=value,name=value`.
    pub fn new(endpoint: &str, headers: Option<&str>) -> Result<Self> {
        let uri = net::url(endpoint)
            .context("the endpoint is no HTTP URL; try one like http://localhost:4318")?;
        let url = match uri.path_and_query().map_or("/", |path| path.as_str()) {
            "/" => format!("{}/v1/traces", endpoint.trim_end_matches('/')),
            _ => endpoint.to_owned(),
        };
        let header = |pair: &str| {
            let (name, value) = pair
                .split_once('=')
                .context("OTLP headers must be given as name=value,name=value")?;
            Ok((
                name.trim().to_owned(),
                percent_decode_str(value.trim())
                    .decode_utf8_lossy()
                    .into_owned(),
            ))
        };
        let pairs = headers
            .into_iter()
            .flat_map(|list| list.split(','))
            .filter(|pair| !pair.trim().is_empty());
        let config = net::client(&uri)?.timeout_global(Some(TIMEOUT));
        Ok(Self {
            agent: config.build().into(),
            url,
            headers: pairs.map(header).collect::<Result<_>>()?,
        })
    }

    pub fn send(&self, request: &ExportTraceServiceRequest) -> Result<()> {
        let body = request.encode_to_vec();
        let mut response = self.post(&body)?;
        for attempt in 1..ATTEMPTS {
            let status = response.status().as_u16();
            if !BUSY.contains(&status) {
                break;
            }
            let pause =
                net::retry_after(response.headers()).unwrap_or(FIRST_PAUSE * 2u32.pow(attempt - 1));
            ensure!(
                pause <= MAX_PAUSE,
                "the collector answered {status}, and asks for a wait of {} s; try again then",
                pause.as_secs()
            );
            std::thread::sleep(pause);
            response = self.post(&body)?;
        }
        let status = response.status().as_u16();
        let answer = response.body_mut().read_to_vec().unwrap_or_default();
        let words = one_line(&String::from_utf8_lossy(&answer), 200);
        ensure!(
            (200..300).contains(&status),
            "the collector answered {status}: {words}"
        );
        let partial = ExportTraceServiceResponse::decode(answer.as_slice())
            .ok()
            .and_then(|response| response.partial_success);
        if let Some(partial) = partial.filter(|partial| partial.rejected_spans > 0) {
            bail!(
                "the collector rejected {}: {}",
                plural(partial.rejected_spans, "span"),
                partial.error_message
            );
        }
        Ok(())
    }

    fn post(&self, body: &[u8]) -> Result<Response<ureq::Body>> {
        let mut post = self
            .agent
            .post(&self.url)
            .content_type("application/x-protobuf");
        for (name, value) in &self.headers {
            post = post.header(name, value);
        }
        post.send(body).context(
            "cannot reach the collector; it must take OTLP over HTTP, usually on port 4318",
        )
    }
}
