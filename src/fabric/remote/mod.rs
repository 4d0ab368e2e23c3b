//! Dumps of a server's spaces, and the cache of them that `cf inspect` shares.

mod client;
mod identity;

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Error, Result, anyhow, bail};
use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};
use ureq::Body;

use self::client::{Client, Origin};
pub use self::identity::{Identity, space_did};
use super::finder::{choose, file_name};
use super::{Finder, SpaceFile, scope};

const DUMPS: &str = "/api/storage/memory/dump";

pub(super) fn cache_root() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".cache").join("cf-inspect"))
}

pub struct Remote {
    /// Without a trailing slash.
    pub base: String,
    pub cache_dir: PathBuf,
    client: Client,
}

/// A space that the server offers or, offline, that the cache holds.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    pub space: String,
    size_bytes: Option<u64>,
    mtime_ms: Option<f64>,
}

pub struct Offers {
    pub spaces: Vec<Offer>,
    /// Why the server could not be asked, if these are the cache's spaces.
    pub offline: Option<Error>,
}

impl Offers {
    pub fn find(&self, query: &str) -> Result<&Offer> {
        let dids: Vec<_> = self
            .spaces
            .iter()
            .map(|offer| offer.space.as_str())
            .collect();
        let did = choose(query, &dids)?;
        self.spaces
            .iter()
            .find(|offer| Some(&offer.space) == did.as_ref())
            .ok_or_else(|| match &self.offline {
                Some(error) => anyhow!("{error:#}; and no cached space matches {query:?}"),
                None if dids.is_empty() => anyhow!("the server offers no spaces"),
                None => anyhow!(
                    "none of the server's spaces matches {query:?}; it offers {}",
                    dids.join(", ")
                ),
            })
    }
}

#[derive(Debug, Serialize)]
pub struct Pulled {
    pub did: String,
    pub path: PathBuf,
    /// When the copy was downloaded, if it came from the cache.
    #[serde(skip)]
    pub cached_at: Option<SystemTime>,
    /// Whether the server says that the space has changed since.
    #[serde(skip)]
    pub outdated: bool,
}

impl Remote {
    pub fn new(url: &str, identity: Option<Identity>) -> Result<Self> {
        let base = url.trim_end_matches('/');
        let origin = base
            .parse()
            .map_err(Error::new)
            .and_then(|url| Origin::of(&url));
        let origin = origin.with_context(|| {
            format!("{url:?} is not a server's URL (from --remote or CF_API_URL)")
        })?;
        let host = origin.authority.replace(
            |char: char| !char.is_ascii_alphanumeric() && !".-_".contains(char),
            "_",
        );
        let cache_dir = cache_root()
            .context("there is no home folder to keep dumps in; set HOME")?
            .join(host);
        Ok(Self {
            base: base.into(),
            cache_dir,
            client: Client::new(origin, identity),
        })
    }

    /// The server's spaces. If it cannot be reached, and only then, the cached ones.
    pub fn offers(&self) -> Result<Offers> {
        #[derive(Deserialize)]
        struct Listing {
            spaces: Vec<Offer>,
        }
        match self.get(DUMPS) {
            Ok(mut body) => {
                let text = body.read_to_vec().with_context(|| {
                    format!("cannot read the list of spaces from {}", self.base)
                })?;
                let listing: Listing = serde_json::from_slice(&text).with_context(|| {
                    format!(
                        "{} did not answer with a list of spaces; check --remote or CF_API_URL",
                        self.base
                    )
                })?;
                Ok(Offers {
                    spaces: listing.spaces,
                    offline: None,
                })
            }
            Err(error) if error.is::<ureq::Error>() => {
                let cached = Finder::under(&self.cache_dir).spaces().into_keys();
                let spaces: Vec<_> = cached
                    .map(|space| Offer {
                        space,
                        size_bytes: None,
                        mtime_ms: None,
                    })
                    .collect();
                if spaces.is_empty() {
                    Err(error)
                } else {
                    Ok(Offers {
                        spaces,
                        offline: Some(error),
                    })
                }
            }
            Err(error) => Err(error),
        }
    }

    /// The cached dump, downloaded first if there is none or `force` is set.
    pub fn pull(&self, offer: &Offer, force: bool, progress: &ProgressBar) -> Result<Pulled> {
        let did = offer.space.clone();
        let path = self
            .cache_dir
            .join(file_name(&did).with_context(|| format!("{did:?} cannot name a file"))?);
        let cached_at = fs::metadata(&path)
            .and_then(|file| file.modified())
            .ok()
            .filter(|_| !force);
        if cached_at.is_none() {
            self.download(offer, &path, progress)
                .with_context(|| format!("cannot pull {did}"))?;
        }
        let changed_at = offer.mtime_ms.and_then(|ms| {
            SystemTime::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(ms / 1e3).ok()?)
        });
        Ok(Pulled {
            did,
            path,
            cached_at,
            outdated: cached_at.is_some() && changed_at > cached_at,
        })
    }

    /// The file at `path` is replaced only by a whole and sound dump.
    fn download(&self, offer: &Offer, path: &Path, progress: &ProgressBar) -> Result<()> {
        let body = self.get(&format!("{DUMPS}/{}", scope::encode(&offer.space)))?;
        let cannot_write = || format!("cannot write to {}", self.cache_dir.display());
        fs::create_dir_all(&self.cache_dir).with_context(cannot_write)?;
        let mut partial = tempfile::Builder::new()
            .suffix(".partial")
            .tempfile_in(&self.cache_dir)
            .with_context(cannot_write)?;
        if let Some(length) = body.content_length().or(offer.size_bytes) {
            progress.set_length(length);
        }
        io::copy(&mut progress.wrap_read(body.into_reader()), &mut partial)
            .context("the download was cut short")?;
        partial.as_file().sync_all().with_context(cannot_write)?;
        SpaceFile::open(partial.path())
            .and_then(|space| space.check())
            .map_err(|error| {
                anyhow!(
                    "what the server sent is not a sound space: {}",
                    error.root_cause()
                )
            })?;
        partial.persist(path).with_context(cannot_write)?;
        Ok(())
    }

    fn get(&self, path: &str) -> Result<Body> {
        let base = &self.base;
        let response = self
            .client
            .get(&format!("{base}{path}"))
            .with_context(|| format!("cannot reach {base}"))?;
        let (status, body) = (response.status(), response.into_body());
        if status.is_success() {
            return Ok(body);
        }
        let said = complaint(body);
        let did = self.client.identity.as_ref().map(Identity::did);
        let advice = match (status.as_u16(), did) {
            (401 | 403, None) => {
                "the request was not signed; give a key file with --identity or CF_IDENTITY".into()
            }
            (401, Some(did)) => format!(
                "it did not accept the proof of {did}; check the key file (--identity or CF_IDENTITY), this machine's clock, \
                 and that --remote or CF_API_URL names the host as the server knows it"
            ),
            (403, Some(did)) => format!(
                "add {did} to the server's MEMORY_DUMP_DIDS, or choose another key with --identity or CF_IDENTITY"
            ),
            (404, _) if said.is_some() && path != DUMPS => {
                "it has no such space; check SPACE, and --remote or CF_API_URL".into()
            }
            (404, _) => {
                "check --remote or CF_API_URL; dumps also need MEMORY_DUMP_ENABLED on the server, \
                         and its ENV set to development, test or staging"
                    .into()
            }
            _ => "see the server's log".to_owned(),
        };
        bail!(
            "{base} answered {status}{}: {advice}",
            said.map(|said| format!(" ({said:?})")).unwrap_or_default()
        )
    }
}

/// The message in a failure's `{"error": …}`.
fn complaint(body: Body) -> Option<String> {
    let reply: serde_json::Value = serde_json::from_reader(body.into_reader().take(4096)).ok()?;
    Some(reply.get("error")?.as_str()?.into())
}
