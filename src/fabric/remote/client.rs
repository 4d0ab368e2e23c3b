//! Signed GET requests to one server.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use ureq::http::{Response, Uri};
use ureq::{Agent, Body};

use super::Identity;
use crate::net;

const MAX_REDIRECTS: usize = 5;

/// The scheme, host and port of a URL, as a signature names them.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Origin {
    secure: bool,
    /// In lower case, without a default port.
    pub authority: String,
}

impl Origin {
    pub fn of(url: &Uri) -> Result<Self> {
        let (secure, default_port) = match url.scheme_str() {
            Some("https") => (true, 443),
            Some("http") => (false, 80),
            _ => bail!("it does not start with http:// or https://"),
        };
        let host = url
            .host()
            .filter(|host| !host.trim_matches('.').is_empty())
            .context("it names no host")?;
        let port = url
            .port_u16()
            .filter(|&port| port != default_port)
            .map(|port| format!(":{port}"));
        Ok(Self {
            secure,
            authority: host.to_ascii_lowercase() + &port.unwrap_or_default(),
        })
    }

    fn scheme(&self) -> &'static str {
        if self.secure { "https" } else { "http" }
    }
}

pub(super) struct Client {
    pub origin: Origin,
    pub identity: Option<Identity>,
}

fn agent(server: &Uri) -> Result<Agent> {
    let config = net::client(server)?
        .timeout_resolve(Some(Duration::from_secs(10)))
        .timeout_connect(Some(Duration::from_secs(10)))
        // The server writes a whole dump before it sends the first byte.
        .timeout_per_read(Some(Duration::from_secs(120)));
    Ok(config.build().into())
}

impl Client {
    pub fn new(origin: Origin, identity: Option<Identity>) -> Self {
        Self { origin, identity }
    }

    /// Follows redirects. Each request to our own server is signed afresh; from the first that leaves it, none is.
    pub fn get(&self, url: &str) -> Result<Response<Body>> {
        let mut url: Uri = url.parse()?;
        let mut identity = self.identity.as_ref();
        for _ in 0..=MAX_REDIRECTS {
            let origin =
                Origin::of(&url).with_context(|| format!("cannot follow a redirect to {url}"))?;
            ensure!(
                origin.secure || !self.origin.secure,
                "the server redirected from https to {url}"
            );
            identity = identity.filter(|_| origin == self.origin);
            let mut request = agent(&url)?.get(&url);
            let path = url.path_and_query().map_or("/", |path| path.as_str());
            let now = jiff::Timestamp::now().as_second();
            for (name, value) in identity
                .iter()
                .flat_map(|identity| identity.proof(&origin.authority, path, now))
            {
                request = request.header(name, value);
            }
            let response = request.call()?;
            let Some(location) = response
                .headers()
                .get("location")
                .filter(|_| response.status().is_redirection())
            else {
                return Ok(response);
            };
            url = redirected(&origin, url.path(), location.to_str()?).parse()?;
        }
        bail!("the server redirected more than {MAX_REDIRECTS} times")
    }
}

/// The URL that a `Location` header means in a response from `path`.
fn redirected(origin: &Origin, path: &str, location: &str) -> String {
    let (scheme, authority) = (origin.scheme(), &origin.authority);
    let has_scheme = location
        .split(['/', '?'])
        .next()
        .is_some_and(|first| first.ends_with(':'));
    match location.as_bytes() {
        _ if has_scheme => location.into(),
        [b'/', b'/', ..] => format!("{scheme}:{location}"),
        [b'/', ..] => format!("{scheme}://{authority}{location}"),
        [b'?', ..] => format!("{scheme}://{authority}{path}{location}"),
        _ => format!(
            "{scheme}://{authority}{}/{location}",
            path.rsplit_once('/').unwrap_or_default().0
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_authority_is_lower_case_without_its_default_port() {
        let authority = |url: &str| {
            Origin::of(&url.parse().unwrap())
                .map(|origin| origin.authority)
                .ok()
        };
        assert_eq!(
            authority("https://me@Shed.Example:443/x").unwrap(),
            "shed.example"
        );
        assert_eq!(authority("http://[::1]:443").unwrap(), "[::1]:443");
        assert_eq!(
            [
                authority("shed.example"),
                authority("ftp://shed.example"),
                authority("http://..")
            ],
            [None, None, None]
        );
    }

    #[test]
    fn a_location_is_relative_to_its_request() {
        let origin = Origin {
            secure: true,
            authority: "a".into(),
        };
        let urls = ["http://b/c", "//b/c", "/c?u=http://x", "c", "?q"]
            .map(|location| redirected(&origin, "/x/y", location));
        assert_eq!(
            urls,
            [
                "http://b/c",
                "https://b/c",
                "https://a/c?u=http://x",
                "https://a/x/c",
                "https://a/x/y?q"
            ]
        );
    }
}
