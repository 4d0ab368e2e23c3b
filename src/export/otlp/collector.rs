//! OTLP over HTTP, in protobuf, which every back end takes.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use percent_encoding::percent_decode_str;
use prost::Message;
use ureq::http::Uri;

use crate::text::{one_line, plural};

const TIMEOUT: Duration = Duration::from_secs(30);
const ATTEMPTS: u32 = 4;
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
        let uri = endpoint
            .parse::<Uri>()
            .ok()
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let uri = uri.context("the endpoint is no HTTP URL; try one like http://localhost:4318")?;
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
        // A redirect would carry the run to a place that the user did not name.
        let config = ureq::Agent::config_builder()
            .timeout_global(Some(TIMEOUT))
            .max_redirects(0)
            .http_status_as_error(false);
        Ok(Self {
            agent: config.build().into(),
            url,
            headers: pairs.map(header).collect::<Result<_>>()?,
        })
    }

    pub fn send(&self, request: &ExportTraceServiceRequest) -> Result<()> {
        let body = request.encode_to_vec();
        let (mut status, mut answer) = self.post(&body)?;
        for attempt in 1..ATTEMPTS {
            if BUSY.contains(&status) {
                std::thread::sleep(Duration::from_millis(250) * 2u32.pow(attempt));
                (status, answer) = self.post(&body)?;
            }
        }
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

    fn post(&self, body: &[u8]) -> Result<(u16, Vec<u8>)> {
        let mut post = self
            .agent
            .post(&self.url)
            .content_type("application/x-protobuf");
        for (name, value) in &self.headers {
            post = post.header(name, value);
        }
        let mut response = post.send(body).context(
            "cannot reach the collector; it must take OTLP over HTTP, usually on port 4318",
        )?;
        Ok((
            response.status().as_u16(),
            response.body_mut().read_to_vec().unwrap_or_default(),
        ))
    }
}
