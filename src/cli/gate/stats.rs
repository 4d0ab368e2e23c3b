use anyhow::Result;

use crate::analysis::stats::{self, Stats};
use crate::cli::args::FilterArgs;
use crate::cli::{App, Exit};

/// Total up runs, calls, failures and tokens
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    filter: FilterArgs,
}

pub fn run(app: &mut App, args: Args) -> Result<Exit> {
    let store = app.fresh_store()?;
    let runs = args.filter.resolve()?.runs(&store).collect::<Result<_>>()?;
    app.ui.json(&Stats::of(&stats::count_once(&store, runs)?))?;
    Ok(Exit::Done)
}
