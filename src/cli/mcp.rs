use anyhow::Result;

use crate::cli::{App, Exit};

const EXAMPLES: &str = "\
Examples:
  claude mcp add agentdbg -- agentdbg mcp
  codex mcp add agentdbg -- agentdbg mcp";

/// Give your own agent read-only MCP tools to investigate runs
///
/// It serves on standard input and output.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Hand over secrets and home folders as they were recorded
    #[arg(long)]
    no_redact: bool,
}

#[cfg(feature = "mcp")]
pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    crate::assistant::mcp::serve(
        app.library.for_clients()?,
        (!args.no_redact)
            .then(|| app.library.redactor())
            .transpose()?,
    )?;
    Ok(Exit::Done)
}

#[cfg(not(feature = "mcp"))]
pub fn run(_: &mut App, _: &Args) -> Result<Exit> {
    anyhow::bail!("this build has no MCP server; build agentdbg without --no-default-features")
}
