//! Opening a space of any kind, and finding a Fabric space here or on a server.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};

use crate::fabric::remote::{Identity, Offer, Offers, Pulled, Remote};
use crate::fabric::{Finder, SpaceFile};
use crate::model::{Error, Time};
use crate::query::Library;
use crate::space::resolve::Named;
use crate::space::{Journal, RunSpace, Space};
use crate::text::human;

#[derive(Default, clap::Args)]
pub struct RemoteArgs {
    /// Read a dump from this Fabric server, downloading it once [default URL: $CF_API_URL]
    #[arg(long, value_name = "URL", help_heading = "Fabric")]
    remote: Option<Option<String>>,
    /// The key file that signs requests to the server
    #[arg(
        long,
        value_name = "FILE",
        env = "CF_IDENTITY",
        hide_env_values = true,
        help_heading = "Fabric"
    )]
    identity: Option<std::ffi::OsString>,
}

impl RemoteArgs {
    /// What a `SPACE` names, of any kind.
    pub fn open(&self, library: &Library, name: &str, branch: Option<&str>) -> Result<Space> {
        let named = match self.connect(library)? {
            Some((remote, offers)) => {
                Named::FabricFile(fetch(library, &remote, offers.find(name)?, false)?.path)
            }
            None => match library.find(name)? {
                Some(named) => named,
                None => Named::FabricFile(find_by_name(library, name)?),
            },
        };
        ensure!(
            branch.is_none() || matches!(named, Named::FabricFile(_)),
            Error::invalid("only a Fabric space has branches").hint("leave --branch out")
        );
        Ok(match named {
            Named::Run(archive) => Space::Run(RunSpace::new(archive)),
            Named::Journal { store, name } => Space::Journal(Journal { store, name }),
            Named::FabricFile(path) => {
                let file = SpaceFile::open(&path)?;
                if let Some(branch) = branch
                    && let known = file.branches()?
                    && !known.iter().any(|name| name == branch)
                {
                    library.warn(format!(
                        "there is no branch {branch:?}; the branches are {known:?}"
                    ));
                }
                Space::Fabric {
                    file: Rc::new(file),
                    branch: branch.unwrap_or_default().to_owned(),
                }
            }
        })
    }

    /// The server and its spaces; `None` without `--remote`.
    pub fn connect(&self, library: &Library) -> Result<Option<(Remote, Offers)>> {
        let Some(url) = self.remote.clone() else {
            return Ok(None);
        };
        let url = url
            .or_else(|| std::env::var("CF_API_URL").ok())
            .filter(|url| !url.is_empty());
        let url = url.context("--remote needs a URL, or CF_API_URL")?;
        let key = self.identity.as_ref().filter(|path| !path.is_empty());
        let remote = Remote::new(
            &url,
            key.map(|path| Identity::load(Path::new(path)))
                .transpose()?,
        )?;
        let offers = remote.offers()?;
        if let Some(error) = &offers.offline {
            library.warn(format!("{error:#}; using what is cached"));
        }
        Ok(Some((remote, offers)))
    }
}

pub fn fetch(library: &Library, remote: &Remote, offer: &Offer, force: bool) -> Result<Pulled> {
    let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template(
        "pulling {wide_bar} {decimal_bytes} of {decimal_total_bytes}",
    )?);
    let pulled = remote.pull(offer, force, &bar);
    bar.finish_and_clear();
    let pulled = pulled?;
    if let Some(cached_at) = pulled
        .cached_at
        .and_then(|time| jiff::Timestamp::try_from(time).ok())
    {
        let age = human::idle(cached_at.into(), Time::now());
        let news = if pulled.outdated {
            ", and the space has changed since"
        } else {
            ""
        };
        library.note(format!(
            "the cached copy of {} is {age} old{news}; `agentdbg pull --force` renews it",
            pulled.did
        ));
    }
    Ok(pulled)
}

fn find_by_name(library: &Library, name: &str) -> Result<PathBuf> {
    Finder::from_environment()
        .find(name)?
        .ok_or_else(|| library.unknown(name))
}
