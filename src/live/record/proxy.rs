//! A loopback proxy between a program and its model provider.

use std::ffi::OsString;
use std::io::{self, Read};
use std::process::ExitStatus;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Map, Value, json};
use tokio::sync::{mpsc, oneshot};

use super::Recorder;
use super::child::Supervised;
use crate::formats::{self, Identity};
use crate::model::Time;
use crate::net;

const MAX_REQUEST: usize = 512 << 20;
/// How long an exchange that the program did not wait for may take to be recorded.
const LINGER: Duration = Duration::from_secs(1);
/// These describe one connection, not the message.
const HOP_BY_HOP: [&str; 10] = [
    "connection",
    "keep-alive",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "host",
    "content-length",
    "expect",
];
/// Only headers that start so are stored: any other may be someone's way of passing a credential.
const STORED_HEADERS: [&str; 17] = [
    "content-",
    "accept",
    "user-agent",
    "anthropic-version",
    "anthropic-beta",
    "anthropic-ratelimit-",
    "openai-beta",
    "openai-processing-",
    "request-id",
    "x-request-id",
    "x-ratelimit-",
    "retry-after",
    "x-claude-code-session-id",
    "x-claude-code-agent-id",
    "thread-id",
    "session-id",
    "x-session-affinity",
];
const MIN_CREDENTIAL: usize = 8;

struct Proxy {
    /// The scheme and authority.
    upstream: String,
    client: ureq::Agent,
    recorder: Recorder,
    /// The conversation of the last request that named one.
    session: Mutex<Identity>,
    /// Each exchange holds a clone for as long as it lasts.
    exchanges: Arc<()>,
}

/// The variables that send this provider's clients elsewhere. Both, unless the host or the program tells.
pub fn usual_variables(upstream: &str, program: &str) -> Vec<String> {
    let names = [
        ("ANTHROPIC_BASE_URL", "anthropic.com", "claude"),
        ("OPENAI_BASE_URL", "openai.com", "codex"),
    ];
    let known = names
        .iter()
        .find(|(_, host, _)| upstream.contains(host))
        .or_else(|| names.iter().find(|(.., name)| program.starts_with(name)));
    known
        .map_or(&names[..], std::slice::from_ref)
        .iter()
        .map(|(variable, ..)| (*variable).to_owned())
        .collect()
}

/// Runs the command with each of `variables`, and each `{url}` among its arguments, set to the proxy.
pub fn run(
    upstream: &str,
    variables: &[String],
    command: &[OsString],
    recorder: &Recorder,
) -> Result<ExitStatus> {
    let uri = net::url(upstream)
        .context("--upstream is no HTTP URL; try one like https://api.anthropic.com")?;
    let (scheme, authority) = uri
        .scheme_str()
        .zip(uri.authority())
        .context("--upstream names no host")?;
    ensure!(
        uri.query().is_none(),
        "--upstream is a base URL, so it has no query"
    );
    let config = net::client(&uri)?.allow_non_standard_methods(true);
    let proxy = Arc::new(Proxy {
        upstream: format!("{scheme}://{authority}"),
        client: config
            .user_agent("")
            .accept("")
            .accept_encoding("")
            .build()
            .into(),
        recorder: recorder.clone(),
        session: Mutex::default(),
        exchanges: Arc::default(),
    });
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let listener = runtime
        .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
        .context("cannot listen on loopback")?;
    let url = format!(
        "http://{}{}",
        listener.local_addr()?,
        uri.path().trim_end_matches('/')
    );
    let listener =
        axum::serve::ListenerExt::tap_io(listener, |stream| drop(stream.set_nodelay(true)));
    let router = axum::Router::new()
        .fallback(relay)
        .layer(DefaultBodyLimit::max(MAX_REQUEST))
        .with_state(Arc::clone(&proxy));
    std::thread::spawn(move || runtime.block_on(axum::serve(listener, router).into_future()));

    let words = Vec::from_iter(command.iter().map(|word| {
        word.to_str()
            .map_or_else(|| word.clone(), |word| word.replace("{url}", &url).into())
    }));
    let status = Supervised::start(&words, |command| {
        command.envs(variables.iter().map(|name| (name, &url)));
        command.envs(["NO_PROXY", "no_proxy"].map(|name| (name, no_proxy())));
    })?
    .wait()?;
    let ended = Instant::now();
    while Arc::strong_count(&proxy.exchanges) > 1 && ended.elapsed() < LINGER {
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(status)
}

/// The hosts that the user keeps from their own proxy, which could not reach ours.
fn no_proxy() -> String {
    let lists = ["NO_PROXY", "no_proxy"].map(|name| std::env::var(name).unwrap_or_default());
    // Some clients know the star only when it stands alone.
    if lists.iter().any(|list| list == "*") {
        return "*".to_owned();
    }
    let hosts = lists
        .iter()
        .flat_map(|list| list.split(','))
        .map(str::trim)
        .chain(["127.0.0.1", "localhost"]);
    let hosts = indexmap::IndexSet::<&str>::from_iter(hosts.filter(|host| !host.is_empty()));
    Vec::from_iter(hosts).join(",")
}

async fn relay(State(proxy): State<Arc<Proxy>>, request: Parts, body: Bytes) -> Response {
    if request.headers.contains_key(header::UPGRADE)
        && request.headers.contains_key(header::SEC_WEBSOCKET_KEY)
    {
        return (
            StatusCode::UPGRADE_REQUIRED,
            "agentdbg records HTTP, not WebSockets",
        )
            .into_response();
    }
    let (reply, replied) = oneshot::channel();
    let busy = Arc::clone(&proxy.exchanges);
    tokio::task::spawn_blocking(move || {
        proxy.exchange(&request, &body, reply);
        drop(busy);
    });
    replied
        .await
        .unwrap_or_else(|_| StatusCode::BAD_GATEWAY.into_response())
}

fn passed_on(headers: &HeaderMap) -> HeaderMap {
    let kept = headers
        .iter()
        .filter(|(name, _)| !HOP_BY_HOP.contains(&name.as_str()));
    kept.map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

impl Proxy {
    fn exchange(&self, request: &Parts, body: &[u8], reply: oneshot::Sender<Response>) {
        let mut line = json!({ "started_at": Time::now() });
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let mut answer = Vec::new();
        let relayed = match self.forward(request, body) {
            Ok(response) => {
                let (head, upstream) = response.into_parts();
                line["response"] =
                    json!({ "status": head.status.as_u16(), "headers": stored(&head.headers) });
                let stream =
                    futures_util::stream::poll_fn(move |context| receiver.poll_recv(context));
                drop(
                    reply.send(
                        (
                            head.status,
                            passed_on(&head.headers),
                            Body::from_stream(stream),
                        )
                            .into_response(),
                    ),
                );
                stream_body(upstream.into_reader(), &sender, &mut answer)
                    .inspect_err(|error| drop(sender.send(Err(error.kind().into()))))
                    .map_err(anyhow::Error::new)
            }
            Err(error) => {
                let message = json!({ "type": "error", "error": { "type": "api_error", "message": format!("agentdbg cannot reach the upstream: {error:#}") } });
                drop(reply.send((StatusCode::BAD_GATEWAY, axum::Json(message)).into_response()));
                Err(error)
            }
        };
        line["ended_at"] = json!(Time::now());
        drop(sender);
        if let Err(error) = relayed {
            line["error"] = format!("{error:#}").into();
        }
        if line.get("response").is_some() {
            line["response"]["body"] = String::from_utf8_lossy(&answer).into();
        }
        self.record(line, request, body);
    }

    fn forward(&self, request: &Parts, body: &[u8]) -> Result<axum::http::Response<ureq::Body>> {
        let path = request
            .uri
            .path_and_query()
            .map_or("/", |path| path.as_str());
        let mut forwarded = axum::http::Request::builder()
            .method(request.method.clone())
            .uri(format!("{}{path}", self.upstream))
            .body(())?;
        *forwarded.headers_mut() = passed_on(&request.headers);
        // Compression would hold a stream's events back, and hide them from the record.
        forwarded.headers_mut().remove(header::ACCEPT_ENCODING);
        let has_body = !body.is_empty() || request.headers.contains_key(header::CONTENT_LENGTH);
        Ok(if has_body {
            self.client.run(forwarded.map(|()| body))?
        } else {
            self.client.run(forwarded)?
        })
    }

    fn record(&self, mut line: Value, request: &Parts, body: &[u8]) {
        let body = decoded(&request.headers, body);
        let body = String::from_utf8_lossy(&body);
        let is_json = body.starts_with('{')
            && !body.contains(['\n', '\r'])
            && serde_json::from_str::<serde::de::IgnoredAny>(&body).is_ok();
        let head = json!({ "method": request.method.as_str(), "path": request.uri.path(), "headers": stored(&request.headers) });
        let quoted = (!is_json).then(|| Value::from(body.as_ref()).to_string());
        let sent = super::envelope(&head, Some(("body", quoted.as_deref().unwrap_or(&body))));
        let mut whole = String::from_utf8_lossy(&self.recorder.line(
            line.take(),
            Some(("request", String::from_utf8_lossy(&sent).trim_end())),
        ))
        .into_owned();
        // A provider's error may repeat the key that it refused.
        for credential in credentials(request) {
            whole = whole.replace(credential, "[REDACTED:credential]");
        }
        // Held while sending, so that lines are stored in the order in which they were given a session.
        let mut session = self.session.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(named) =
            formats::named("wire").and_then(|wire| (wire.identify)(&[formats::Sample::of(&whole)]))
        else {
            return;
        };
        if named.native_id.is_some() {
            *session = named;
        }
        match self.recorder.count_call() {
            0 => self
                .recorder
                .feed
                .send(Some(session.clone()), whole.into_bytes()),
            1 => self.recorder.note_gap(
                Some(session.clone()),
                "the model calls from here on were not kept",
            ),
            _ => {}
        }
    }
}

fn stream_body(
    mut upstream: impl Read,
    client: &mpsc::UnboundedSender<io::Result<Bytes>>,
    kept: &mut Vec<u8>,
) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    loop {
        let bytes = match upstream.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(count) => &buffer[..count],
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        };
        let is_heard = client.send(Ok(Bytes::copy_from_slice(bytes))).is_ok();
        kept.extend_from_slice(bytes);
        // Hanging up is how a client cancels, so the provider must see it.
        if !is_heard {
            return Ok(());
        }
    }
}

fn is_stored(name: &HeaderName) -> bool {
    STORED_HEADERS
        .iter()
        .any(|start| name.as_str().replace('_', "-").starts_with(start))
        || name == "x-session-id"
}

fn stored(headers: &HeaderMap) -> Map<String, Value> {
    let kept = headers.iter().filter(|(name, _)| is_stored(name));
    kept.map(|(name, value)| {
        (
            name.to_string(),
            String::from_utf8_lossy(value.as_bytes()).into(),
        )
    })
    .collect()
}

fn credentials(request: &Parts) -> impl Iterator<Item = &str> {
    let is_secret = |name: &str| {
        ["auth", "key", "token", "secret", "cookie"]
            .iter()
            .any(|word| name.contains(word))
            && !name.contains("idempotency")
    };
    let of_headers = request
        .headers
        .iter()
        .filter(move |(name, _)| is_secret(name.as_str()))
        .filter_map(|(_, value)| value.to_str().ok()?.rsplit(' ').next());
    let pairs = request
        .uri
        .query()
        .into_iter()
        .flat_map(|query| query.split('&'))
        .filter_map(|pair| pair.split_once('='));
    let of_query = pairs
        .filter(move |(name, _)| is_secret(name))
        .map(|(_, value)| value);
    // One with a quote or a backslash could break the line that it was taken out of.
    of_headers
        .chain(of_query)
        .filter(|secret| secret.len() >= MIN_CREDENTIAL && !secret.contains(['"', '\\']))
}

/// A request's body without its content encoding; as it came, if that cannot be undone.
fn decoded<'a>(headers: &HeaderMap, body: &'a [u8]) -> std::borrow::Cow<'a, [u8]> {
    let decoder: Option<Box<dyn Read>> = match headers
        .get(header::CONTENT_ENCODING)
        .map(|name| name.as_bytes())
    {
        Some(b"gzip") => Some(Box::new(flate2::read::MultiGzDecoder::new(body))),
        Some(b"zstd") => zstd::Decoder::new(body)
            .ok()
            .map(|decoder| Box::new(decoder) as _),
        _ => None,
    };
    let mut plain = Vec::new();
    match decoder.map(|decoder| decoder.take(MAX_REQUEST as u64).read_to_end(&mut plain)) {
        Some(Ok(_)) => plain.into(),
        _ => body.into(),
    }
}
