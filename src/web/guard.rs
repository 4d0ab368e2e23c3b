//! Traces are private, and any web page that the user visits can send requests to loopback.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, LazyLock};

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::otlp;
use crate::web::page;

static POLICY: LazyLock<String> =
    LazyLock::new(|| format!("{}; frame-ancestors 'none'", page::policy(true)));

pub(super) struct Guard {
    pub address: SocketAddr,
    pub token: String,
}

pub(super) async fn check(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match guard.refusal(&request) {
        Some(refusal) => refusal.into_response(),
        None => next.run(request).await,
    };
    let headers = [
        ("content-security-policy", POLICY.as_str()),
        ("x-content-type-options", "nosniff"),
        ("referrer-policy", "no-referrer"),
        ("cache-control", "no-store"),
        ("cross-origin-resource-policy", "same-origin"),
    ];
    for (name, value) in headers {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}

impl Guard {
    fn refusal(&self, request: &Request) -> Option<(StatusCode, &'static str)> {
        let text = |name| {
            request
                .headers()
                .get(name)
                .map(|value: &HeaderValue| value.to_str().unwrap_or_default())
        };
        let host = text(header::HOST).unwrap_or_default();
        if !self.is_our_name(host) {
            return Some((
                StatusCode::FORBIDDEN,
                "this server answers only to its address, or to localhost",
            ));
        }
        if text(header::ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
            return Some((
                StatusCode::FORBIDDEN,
                "requests from other pages are refused",
            ));
        }
        // An exporter on this machine knows no token. It can only add spans, never read any.
        let path = request.uri().path();
        let is_local_export = (path == otlp::PATH || otlp::IGNORED_PATHS.contains(&path))
            && self.address.ip().is_loopback();
        let in_query = request
            .uri()
            .query()
            .into_iter()
            .flat_map(|query| query.split('&'))
            .find_map(|pair| pair.strip_prefix("token="));
        let offered = in_query.or_else(|| text(header::AUTHORIZATION)?.strip_prefix("Bearer "));
        // Hashes compare in constant time.
        let has_token = offered.is_some_and(|token| {
            blake3::hash(token.as_bytes()) == blake3::hash(self.token.as_bytes())
        });
        (!has_token && !is_local_export).then_some((
            StatusCode::UNAUTHORIZED,
            "open the whole URL that `agentdbg serve` printed, with its token",
        ))
    }

    /// A name that someone else's DNS could point at us is never ours. The port may be a tunnel's.
    fn is_our_name(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else {
            return false;
        };
        let address = authority.host().trim_matches(['[', ']']).parse::<IpAddr>();
        address.map_or(authority.host() == "localhost", |address| {
            address.is_loopback() || !self.address.ip().is_loopback()
        })
    }
}
