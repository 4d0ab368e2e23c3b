//! Two different acts: asking about a run, which never touches it or its agent, and commanding that agent.

mod ask;
mod conversations;
mod mcp;
mod send;

use anyhow::Result;

use super::{App, Exit};

#[derive(clap::Subcommand)]
pub enum Command {
    Ask(ask::Args),
    Mcp(mcp::Args),
    Send(send::Args),
}

pub fn run(app: &mut App, command: Command) -> Result<Exit> {
    match command {
        Command::Ask(args) => ask::run(app, &args),
        Command::Mcp(args) => mcp::run(app, &args),
        Command::Send(args) => send::run(app, &args),
    }
}

#[derive(clap::Args)]
struct ActorArg {
    /// Who you are in the catalog [default: your login name]
    #[arg(long, value_name = "NAME", env = "AGENTDBG_ACTOR", global = true, hide_env_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    actor: Option<String>,
}

impl ActorArg {
    fn name(&self) -> String {
        let login = || {
            ["USER", "USERNAME", "LOGNAME"]
                .into_iter()
                .find_map(|name| std::env::var(name).ok().filter(|login| !login.is_empty()))
        };
        self.actor
            .clone()
            .or_else(login)
            .unwrap_or_else(|| "operator".to_owned())
    }
}

/// The text itself, or for `-` all of standard input.
fn text_or_stdin(text: &str) -> Result<String> {
    Ok(if text == crate::ingest::STDIN {
        std::io::read_to_string(std::io::stdin())?
    } else {
        text.to_owned()
    })
}
