use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, anyhow};

use crate::cli::{App, Exit};
use crate::live::record::{self, Recording, acp, proxy};
use crate::store::Store;
use crate::term::Ui;
use crate::text::plural;

const EXAMPLES: &str = "\
Examples:
  agentdbg record --acp -- gemini --acp            As the agent's command in an editor
  agentdbg record --upstream https://api.anthropic.com -- claude
  agentdbg record --upstream https://api.openai.com/v1 -- codex -c 'openai_base_url=\"{url}\"'

For Codex with a ChatGPT login, the upstream is https://chatgpt.com/backend-api/codex.
Where Claude Code's settings.json sets a base URL, make that the upstream, and give claude
  --settings '{\"env\":{\"ANTHROPIC_BASE_URL\":\"{url}\"}}'";

/// Run an agent and store what passes through it
///
/// The program's input, output, signals and exit code pass through unchanged, and a store that fails only
/// causes a warning.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("mode").required(true))]
pub struct Args {
    /// Record the Agent Client Protocol on the program's standard input and output
    #[arg(long, group = "mode")]
    acp: bool,
    /// Record the program's model calls through a loopback proxy to this base URL
    #[arg(long, value_name = "URL", group = "mode")]
    upstream: Option<String>,
    /// The variables to set to the proxy's URL [default: ANTHROPIC_BASE_URL or OPENAI_BASE_URL]
    #[arg(
        long,
        value_name = "NAME",
        requires = "upstream",
        conflicts_with = "acp"
    )]
    env: Vec<String>,
    /// Keep only the first so many model calls, or with --acp prompts; the run marks where it stops
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_calls: Option<u64>,
    /// The program and its arguments, in which {url} stands for the proxy's URL
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(app: &mut App, mut args: Args) -> Result<Exit> {
    let path = app
        .library
        .store_path()
        .map_err(|error| format!("{error:#}"));
    let open = move || Store::create(path.as_ref().map_err(|cause| anyhow!("{cause}"))?);
    let warn = |error: &anyhow::Error| {
        Ui::default().warn(format_args!(
            "agentdbg cannot store the recording, and will try again: {error:#}"
        ))
    };
    let recording = Recording::start(
        if args.acp { "acp" } else { "wire" },
        args.max_calls,
        open,
        warn,
    )?;
    let program = args
        .command
        .first()
        .and_then(|program| Path::new(program).file_name()?.to_str());
    let program = program.unwrap_or_default();
    let status = match &args.upstream {
        None => acp::run(&args.command, &recording.recorder)?,
        Some(upstream) => {
            if args.env.is_empty() {
                args.env = proxy::usual_variables(upstream, program);
            }
            proxy::run(upstream, &args.env, &args.command, &recording.recorder)?
        }
    };
    let (stored, dropped) = recording.finish();
    match stored {
        Ok(report) if report.runs.is_empty() && args.acp => app
            .ui
            .warn("agentdbg recorded nothing: no ACP messages passed"),
        Ok(report) if report.runs.is_empty() => app.ui.warn(format_args!(
            "agentdbg recorded nothing: no model call came through {}\n{}",
            args.env.join(" or "),
            advice(program)
        )),
        Ok(report) => report
            .runs
            .keys()
            .for_each(|id| app.ui.note(format_args!("agentdbg recorded run {id}"))),
        Err(error) => app.ui.warn(format_args!(
            "agentdbg could not store all of the recording: {error:#}"
        )),
    }
    if dropped > 0 {
        app.ui.warn(format_args!(
            "--max-calls dropped the last {}",
            plural(dropped, if args.acp { "prompt" } else { "model call" })
        ));
    }
    Ok(Exit::Code(record::end_as(status)))
}

/// How to send a program's calls to the proxy, when the variable did not.
fn advice(program: &str) -> &'static str {
    if program.starts_with("codex") {
        "Codex takes its base URL from a setting: give it -c 'openai_base_url=\"{url}\"', or for a provider of your own \
         -c 'model_providers.NAME.base_url=\"{url}\"'. With a ChatGPT login, use --upstream https://chatgpt.com/backend-api/codex"
    } else if program.starts_with("claude") {
        "a base URL in Claude Code's settings.json overrides the variable: make that URL the --upstream, and give claude \
         --settings '{\"env\":{\"ANTHROPIC_BASE_URL\":\"{url}\"}}'"
    } else {
        "name the program's own variable with --env, or write {url} where its arguments take a base URL"
    }
}
