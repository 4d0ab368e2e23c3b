use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::cli::{App, Exit};
use crate::text::{human, safe};

const EXAMPLES: &str = "\
Examples:
  agentdbg backup runs.db
  agentdbg list --store runs.db    A backup is a store";

/// Copy the store to a file, safely even during a load
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Where to put the copy
    file: PathBuf,
    /// Overwrite the file if it exists
    #[arg(long)]
    force: bool,
}

pub fn run(app: &mut App, Args { file, force }: &Args) -> Result<Exit> {
    let store = app.library.existing_store()?;
    app.library.ensure_replaceable(file)?;
    ensure!(
        !file.exists() || file.is_file(),
        "{} is not a plain file",
        file.display()
    );
    ensure!(
        *force || !file.exists(),
        "{} exists; --force overwrites it",
        file.display()
    );
    store
        .back_up(file)
        .with_context(|| format!("cannot back up to {}", file.display()))?;
    let (path, bytes) = (file.to_string_lossy(), file.metadata()?.len());
    app.report(&json!({ "path": path, "bytes": bytes }), |ui, _| {
        ui.line(format_args!(
            "{}: {}",
            safe::line(&path),
            human::bytes(bytes)
        ))
    })?;
    Ok(Exit::Done)
}
