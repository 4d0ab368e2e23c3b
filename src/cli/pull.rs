use anyhow::{Context, Result};
use serde_json::json;

use crate::cli::{App, Exit};
use crate::query::params::{self, RemoteArgs};
use crate::text::safe;

const EXAMPLES: &str = "\
Examples:
  agentdbg pull my-team --remote https://fabric.example --identity key.pem
  agentdbg pull --all --force --remote      Renew every space of the server in CF_API_URL";

/// Download Fabric spaces from a server into the cache
///
/// The cache is ~/.cache/cf-inspect, which `cf inspect` shares. Afterwards a space can be named by its
/// name, its DID or a part of that.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The space's name, its DID or a part of that
    #[arg(required_unless_present = "all")]
    space: Option<String>,
    /// Every space that the server offers
    #[arg(long, conflicts_with = "space")]
    all: bool,
    /// Download even if there is a cached copy
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    remote: RemoteArgs,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let (remote, offers) = args
        .remote
        .connect(&app.library)?
        .context("name the server with --remote URL, or with --remote and CF_API_URL")?;
    let chosen = match &args.space {
        Some(name) => vec![offers.find(name)?],
        None => offers.spaces.iter().collect(),
    };
    let pulled = chosen
        .into_iter()
        .map(|offer| params::fetch(&app.library, &remote, offer, args.force))
        .collect::<Result<Vec<_>>>()?;
    let report = json!({ "remote": remote.base, "cacheDir": remote.cache_dir.to_string_lossy(), "pulled": pulled });
    app.report(&report, |ui, _| {
        for space in &pulled {
            ui.line(safe::line(&space.path.to_string_lossy()));
        }
    })?;
    Ok(Exit::Done)
}
