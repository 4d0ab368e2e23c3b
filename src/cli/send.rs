use std::cell::Cell;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::cli::args::actor::{ActorArg, text_or_stdin};
use crate::cli::args::sources;
use crate::cli::{App, Exit};
use crate::index::{Published, Summary};
use crate::ingest::{self, Content, Loader, Options};
use crate::live::command::{Command, Kind, Status, dispatch};
use crate::live::drivers::{self, Session, Source};
use crate::model::Time;
use crate::query::Config;
use crate::run::Run;
use crate::space::resolve;
use crate::store::Store;
use crate::text::{pasteable, random_id, safe, shell_quote};

const EXAMPLES: &str = "\
Examples:
  agentdbg send last prompt 'Run the tests again' --dry-run
  agentdbg send last prompt - --yes < prompt.txt
  agentdbg send last cancel                 Stop a prompt that another `send` started
  agentdbg send last rename 'Fix the cache'

To learn about a run without touching it or its agent, use `agentdbg ask`.";

/// Command the real agent behind a run, which may change files
///
/// It may spend tokens too. Sending is off until a source in your own config file has `send = true`.
/// Exits with 1 unless the command succeeded.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, subcommand_value_name = "ORDER", subcommand_help_heading = "Orders", disable_help_subcommand = true)]
pub struct Args {
    /// A stored run
    run: String,
    #[command(subcommand)]
    order: Order,
    /// The configured source to send through [default: the run's, or the only one of its agent]
    #[arg(long, value_name = "NAME", global = true)]
    source: Option<String>,
    /// The command's id; one that was used before is not run again [default: a new one]
    #[arg(long, value_name = "ID", global = true)]
    id: Option<String>,
    /// Do not ask
    #[arg(short, long, global = true)]
    yes: bool,
    /// Only show the command
    #[arg(long, global = true)]
    dry_run: bool,
    #[command(flatten)]
    actor: ActorArg,
}

#[derive(clap::Subcommand)]
enum Order {
    /// Give the agent a prompt, and wait for its turn to end
    Prompt {
        /// The prompt, or - for standard input
        text: String,
    },
    /// Stop the prompt that is in flight
    Cancel,
    /// Give the session a title
    Rename {
        /// The new title
        title: String,
    },
    /// Switch the session's mode
    SetMode {
        /// The mode's id
        mode: String,
    },
    /// Set one of the session's options
    SetConfigOption {
        /// The option's id
        key: String,
        /// JSON, or else a string
        value: String,
    },
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    ensure!(
        !resolve::is_file(&args.run),
        "`send` takes a stored run; `{}` first",
        pasteable("agentdbg load", &[&args.run], &[])
    );
    let run = app.library.run(&args.run)?;
    let summary = Summary::of(&run)?;
    let source = choose_source(
        app.library.config()?,
        args.source.as_deref(),
        &run,
        &summary,
    )?;
    let (kind, payload) = match &args.order {
        Order::Prompt { text } => (Kind::Prompt, json!({ "text": text_or_stdin(text)? })),
        Order::Cancel => (Kind::Cancel, json!({})),
        Order::Rename { title } => (Kind::Rename, json!({ "title": title })),
        Order::SetMode { mode } => (Kind::SetMode, json!({ "mode": mode })),
        Order::SetConfigOption { key, value } => (
            Kind::SetConfigOption,
            json!({ "key": key, "value": serde_json::from_str(value).unwrap_or_else(|_| Value::from(value.as_str())) }),
        ),
    };
    let command = Command {
        id: args
            .id
            .as_ref()
            .map_or_else(random_id, |id| Ok(id.trim().to_owned()))?,
        created_at: Time::now(),
        source_id: source.name.clone(),
        native_session_id: summary
            .native_id
            .clone()
            .context("the run has no id of its agent's, so the agent cannot find it")?,
        run: summary.id.clone(),
        kind,
        payload,
        requested_by: args.actor.name(),
    };
    command.validate().context("the command is not valid")?;
    let cwd = summary
        .cwd
        .as_ref()
        .map_or_else(std::env::current_dir, |cwd| Ok(cwd.into()))?;
    let permissions = if source.allow_permissions {
        "granted"
    } else {
        "declined"
    };
    let mut report = json!({ "command": command, "program": source.command, "cwd": cwd.to_string_lossy(), "permissions": permissions, "receipt": null });
    let program = Vec::from_iter(source.command.iter().map(|word| shell_quote(word))).join(" ");
    let snapshot = format!(
        "{:#}\nIt goes to `{program}`, working in {}. Its requests for permission are {permissions}.",
        report["command"],
        cwd.display()
    );
    if args.dry_run {
        app.report(&report, |ui, _| ui.line(safe::text(&snapshot)))?;
        app.ui.hint("nothing was sent");
        return Ok(Exit::Done);
    }
    app.ui.note(snapshot);
    if !args.yes && !app.ui.confirm("Send this to the real agent?")? {
        return Ok(Exit::No);
    }

    let (store, is_mid_line) = (app.library.writable_store()?, Cell::new(false));
    // The reply is progress: what `send` answers with is the receipt.
    let on_text = |text: &str| {
        is_mid_line.set(!text.ends_with('\n'));
        drop(std::io::stderr().write_all(safe::text(text).as_bytes()));
    };
    let sent = dispatch(
        &store,
        &command,
        &Session {
            source: &source,
            cwd,
            on_text: &on_text,
        },
    )?;
    if is_mid_line.get() {
        on_text("\n");
    }
    if sent.is_repeat {
        app.ui
            .note("this id was sent before, so it was not run again");
    } else if !sent.log.is_empty()
        && let Err(error) = reload(&store, &run, &source, sent.log)
    {
        app.ui
            .warn(format_args!("the run was not loaded again: {error:#}"));
    }
    report["receipt"] = json!(sent.receipt);
    app.report(&report, |ui, report| {
        let reason = sent
            .receipt
            .error
            .as_ref()
            .map(|error| format!(": {}", error.message))
            .unwrap_or_default();
        ui.line(safe::line(&format!(
            "{} {}{reason}",
            command.id,
            report["receipt"]["status"].as_str().unwrap_or_default()
        )));
    })?;
    Ok(Exit::no_if(sent.receipt.status != Status::Succeeded))
}

fn choose_source(
    config: &Config,
    named: Option<&str>,
    run: &Run,
    summary: &Summary,
) -> Result<Source> {
    let mut sources = sources::all(config)?;
    let file = Config::user_path().unwrap_or_default();
    let published = Published::of(run.archive().row())
        .source
        .filter(|name| sources.iter().any(|source| source.name == *name));
    match named.map(str::to_lowercase).or(published) {
        Some(name) => sources = vec![sources::named(config, &name)?],
        None => sources.retain(|source| {
            source
                .agent
                .as_ref()
                .map_or(summary.format == source.driver.format(), |agent| {
                    *agent == summary.agent
                })
        }),
    }
    match sources.as_slice() {
        [source] if source.send => Ok(source.clone()),
        [source] => bail!(
            "sending is off for the source {}; set `send = true` under [sources.{0}] in {}",
            source.name,
            file.display()
        ),
        [] => bail!(
            "sending is off: no source takes the runs of {}; add one with `send = true` under [sources.NAME] in {}",
            summary.agent,
            file.display()
        ),
        several => bail!(
            "several sources take this run; choose with --source: {}",
            Vec::from_iter(several.iter().map(|source| source.name.as_str())).join(", ")
        ),
    }
}

/// By the way that the run came: collected, as a log of this protocol, or from the agent's own files.
fn reload(store: &Store, run: &Run, source: &Source, log: Vec<u8>) -> Result<()> {
    let row = run.archive().row();
    if Published::of(row).source.as_ref() == Some(&source.name)
        && row.format == source.driver.format()
    {
        return drivers::collect(store, source, row.native_id.as_deref()).map(drop);
    }
    if row.format == source.driver.format()
        && run.format().writing == crate::formats::Writing::PerProcess
    {
        let loader = Loader::new(
            store,
            Options {
                format: Some(run.format()),
                ..Options::default()
            },
        )?;
        loader.add_content(&format!("sent at {}", Time::now()), Content::Bytes(log));
        return loader.finish().map(drop);
    }
    let files = run
        .lane(run.main())
        .sources
        .iter()
        .map(|source| Path::new(&source.path));
    let files: Vec<PathBuf> = files
        .filter(|path| path.is_absolute() && path.is_file())
        .map(Path::to_owned)
        .collect();
    ingest::load_paths(store, &files, Options::default())?;
    ingest::refresh(store)
}
