//! The one HTTP client: whom it trusts, and what it sends through a proxy.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::Result;
use ureq::config::ConfigBuilder;
use ureq::http::{HeaderMap, Uri};
#[cfg(feature = "https")]
use ureq::tls::{Certificate, TlsConfig};
use ureq::typestate::AgentScope;

/// An `http` or `https` URL with a host.
pub fn url(text: &str) -> Option<Uri> {
    let url = text.parse::<Uri>().ok()?;
    (matches!(url.scheme_str(), Some("http" | "https")) && url.host().is_some()).then_some(url)
}

/// The settings of a client for this server, to which the caller adds its timeouts.
pub fn client(server: &Uri) -> Result<ConfigBuilder<AgentScope>> {
    // A redirect would carry a key or a run to a place that the user did not name.
    let mut config = ureq::Agent::config_builder()
        .max_redirects(0)
        .http_status_as_error(false)
        .user_agent(concat!("agentdbg/", env!("CARGO_PKG_VERSION")));
    if server.host().is_some_and(is_loopback) {
        config = config.proxy(None);
    }
    let is_proxy_secure =
        ureq::Proxy::try_from_env().is_some_and(|proxy| proxy.uri().scheme_str() == Some("https"));
    if server.scheme_str() == Some("https") || is_proxy_secure {
        config = with_tls(config)?;
    }
    Ok(config)
}

#[cfg(feature = "https")]
fn with_tls(config: ConfigBuilder<AgentScope>) -> Result<ConfigBuilder<AgentScope>> {
    Ok(config.tls_config(TlsConfig::builder().root_certs(roots()?.into()).build()))
}

#[cfg(not(feature = "https"))]
fn with_tls(_: ConfigBuilder<AgentScope>) -> Result<ConfigBuilder<AgentScope>> {
    anyhow::bail!("this build has no HTTPS; build agentdbg without --no-default-features")
}

fn is_loopback(host: &str) -> bool {
    let host = host.trim_matches(['[', ']']).to_ascii_lowercase();
    match host.parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
    }
}

/// The system's, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`; and Mozilla's, for a system that has none.
#[cfg(feature = "https")]
fn roots() -> Result<Vec<Certificate<'static>>> {
    let native = rustls_native_certs::load_native_certs();
    if let Some(path) = std::env::var_os("SSL_CERT_FILE").filter(|path| !path.is_empty()) {
        let cause = native.errors.first().map(|error| format!(": {error}"));
        anyhow::ensure!(
            !native.certs.is_empty(),
            "SSL_CERT_FILE names {}, from which no PEM certificate was read{}",
            path.display(),
            cause.unwrap_or_default()
        );
    }
    native
        .errors
        .iter()
        .for_each(|error| log::debug!("passed over a certificate: {error}"));
    let all = native
        .certs
        .iter()
        .chain(webpki_root_certs::TLS_SERVER_ROOT_CERTS);
    Ok(Vec::from_iter(
        all.map(|der| Certificate::from_der(der).to_owned()),
    ))
}

/// How long a server asks us to wait before we try again.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let seconds = |name, unit: f64| {
        Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok()
    };
    let until = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new()
            .parse_timestamp(header("retry-after")?)
            .ok()?;
        Some(Duration::from_secs(
            u64::try_from(date.as_second() - jiff::Timestamp::now().as_second()).unwrap_or(0),
        ))
    };
    seconds("retry-after-ms", 0.001)
        .or_else(|| seconds("retry-after", 1.0))
        .or_else(until)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_has_many_names() {
        let ours = [
            "localhost",
            "App.LOCALHOST.",
            "127.8.0.1",
            "[::1]",
            "[::ffff:127.0.0.1]",
            "0.0.0.0",
        ];
        assert!(ours.into_iter().all(is_loopback));
        assert!(
            !["localhost.example", "notlocalhost", "10.0.0.1"]
                .into_iter()
                .any(is_loopback)
        );
    }

    #[test]
    fn a_wait_is_given_in_seconds_or_as_a_date() {
        let wait = |value: &str| {
            let mut headers = HeaderMap::new();
            headers.insert("retry-after", value.parse().unwrap());
            retry_after(&headers).map(|wait| wait.as_secs())
        };
        assert_eq!(
            [
                wait("7"),
                wait("Sun, 06 Nov 1994 08:49:37 GMT"),
                wait("soon")
            ],
            [Some(7), Some(0), None]
        );
        assert!(wait("Fri, 01 Jan 2100 00:00:00 GMT") > Some(1_000_000));
    }
}
