//! Who asks or commands, and in what words.

use anyhow::Result;

#[derive(clap::Args)]
pub struct ActorArg {
    /// Who you are in the catalog [default: your login name]
    #[arg(long, value_name = "NAME", env = "AGENTDBG_ACTOR", global = true, hide_env_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub actor: Option<String>,
}

impl ActorArg {
    pub fn name(&self) -> String {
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
pub fn text_or_stdin(text: &str) -> Result<String> {
    Ok(if text == crate::ingest::STDIN {
        std::io::read_to_string(std::io::stdin())?
    } else {
        text.to_owned()
    })
}
