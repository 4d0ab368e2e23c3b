//! What is generated from the definition of the command line: grouped help, completions and man pages.

use std::fmt::Write as _;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;
use clap_complete::env::Shells;

use super::{App, Cli, Exit, complete};

pub const NAME: &str = "agentdbg";
/// Set by a shell's completion script when it asks us what Tab should offer.
pub const COMPLETE_VARIABLE: &str = "AGENTDBG_COMPLETE";

const GROUPS: &[(&str, &[&str])] = &[
    (
        "Keep and find runs",
        &["load", "record", "list", "search", "stats", "patterns"],
    ),
    (
        "Debug a run",
        &[
            "summary", "show", "debug", "serve", "timeline", "calls", "cat", "blame",
        ],
    ),
    ("Join runs to git", &["why", "checkout", "bisect"]),
    (
        "Read any fact at any step",
        &["history", "value-at", "overlay", "diff", "provenance"],
    ),
    ("Gate and share", &["check", "compare", "export"]),
    ("Ask about a run, touching nothing", &["ask", "mcp"]),
    ("Drive the real agent", &["send"]),
    (
        "Look after the data",
        &["status", "verify", "backup", "forget", "pull"],
    ),
    ("Set up", &["completions", "man"]),
];

const EXAMPLES: &str = "\
Examples:
  agentdbg load            Find the runs of the agents on this machine
  agentdbg summary last    What went wrong in the newest one
  agentdbg help show       More about a command

A RUN is an id or its start, `last`, `last~N`, a trace file, or - for standard input.
The exit code is 0 when done, 1 when the answer is no, and 2 on an error.";

/// The command line, with its commands listed by task.
pub fn command() -> clap::Command {
    let command = Cli::command()
        .after_help(EXAMPLES)
        .mut_subcommands(complete::offer);
    let (heading, name) = (
        *command.get_styles().get_header(),
        *command.get_styles().get_literal(),
    );
    let mut groups = String::new();
    for (title, members) in GROUPS {
        let _ = writeln!(groups, "{heading}{title}:{heading:#}");
        for member in members
            .iter()
            .filter_map(|member| command.find_subcommand(member))
        {
            let _ = writeln!(
                groups,
                "  {name}{:12}{name:#} {}",
                member.get_name(),
                member.get_about().unwrap_or_default()
            );
        }
        groups.push('\n');
    }
    command.help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{groups}{heading}Options:{heading:#}\n{{options}}{{after-help}}"))
}

/// Print the script that completes commands, runs and entities
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  source <(agentdbg completions bash)\n  agentdbg completions fish > ~/.config/fish/completions/agentdbg.fish"
)]
pub struct CompletionsArgs {
    /// The shell
    shell: Shell,
}

pub fn completions(app: &mut App, args: &CompletionsArgs) -> Result<Exit> {
    let mut script = Vec::new();
    match args.shell {
        // These call back for each Tab, so that they can offer what is in the store.
        Shell::Bash => script.extend(include_bytes!("complete.bash")),
        Shell::Zsh | Shell::Fish => {
            let shells = Shells::builtins();
            let shell = shells
                .completer(&args.shell.to_string())
                .context("no such shell")?;
            shell.write_registration(COMPLETE_VARIABLE, NAME, NAME, NAME, &mut script)?;
        }
        other => clap_complete::generate(other, &mut command(), NAME, &mut script),
    }
    app.ui.bytes(&script);
    Ok(Exit::Done)
}

/// Print a manual page, or write them all
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  agentdbg man check | man -l -\n  agentdbg man -o ~/.local/share/man/man1"
)]
pub struct ManArgs {
    /// The command whose page to print [default: the overview]
    command: Option<String>,
    /// Write every page into this folder
    #[arg(short, long, value_name = "DIR", conflicts_with = "command")]
    output: Option<PathBuf>,
}

pub fn man(app: &mut App, args: &ManArgs) -> Result<Exit> {
    let mut root = command().disable_help_subcommand(true);
    if let Some(folder) = &args.output {
        // A page is written through whatever link has its name.
        for entry in std::fs::read_dir(folder).into_iter().flatten() {
            let path = entry?.path();
            if path.extension().is_some_and(|section| section == "1") {
                app.library.ensure_replaceable(&path)?;
            }
        }
        let written =
            std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(root, folder));
        written.with_context(|| format!("cannot write to {}", folder.display()))?;
        return Ok(Exit::Done);
    }
    root.build();
    let chosen = match &args.command {
        Some(name) => root
            .find_subcommand(name)
            .with_context(|| format!("there is no command `{name}`"))?,
        None => &root,
    };
    let mut page = Vec::new();
    clap_mangen::Man::new(chosen.clone()).render(&mut page)?;
    app.ui.bytes(&page);
    Ok(Exit::Done)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_one_group_and_has_examples() {
        let command = command();
        command.clone().debug_assert();
        let mut grouped = Vec::from_iter(
            GROUPS
                .iter()
                .flat_map(|(_, members)| members.iter().copied()),
        );
        let mut defined = Vec::from_iter(command.get_subcommands().map(clap::Command::get_name));
        grouped.sort_unstable();
        defined.sort_unstable();
        assert_eq!(grouped, defined);
        for member in command.get_subcommands() {
            let examples = member
                .get_after_help()
                .map(ToString::to_string)
                .unwrap_or_default();
            assert!(
                examples.contains(&format!("agentdbg {}", member.get_name())),
                "{}",
                member.get_name()
            );
        }
    }
}
