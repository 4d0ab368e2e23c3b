//! Looking after the store.

mod backup;
mod forget;
mod status;
mod verify;

use anyhow::{Result, ensure};

use super::{App, Exit};
use crate::store::Store;

#[derive(clap::Subcommand)]
pub enum Command {
    Status(status::Args),
    Verify(verify::Args),
    Backup(backup::Args),
    Forget(forget::Args),
}

pub fn run(app: &mut App, command: Command) -> Result<Exit> {
    match command {
        Command::Status(args) => status::run(app, &args),
        Command::Verify(args) => verify::run(app, &args),
        Command::Backup(args) => backup::run(app, &args),
        Command::Forget(args) => forget::run(app, &args),
    }
}

/// To call a mistyped path sound, or to back it up, would be false comfort.
fn existing_store(app: &App) -> Result<Store> {
    let path = app.store_path()?;
    ensure!(
        path.exists(),
        "there is no store at {}; `agentdbg load` makes one",
        path.display()
    );
    app.store()
}
