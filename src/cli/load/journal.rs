//! `load --space`: the next revision of a JSON document.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::json;

use crate::cli::{App, Exit, complete};
use crate::ingest;
use crate::space::resolve;
use crate::store::Document;
use crate::text::safe;

#[derive(clap::Args)]
#[group(id = "journal")]
#[command(next_help_heading = "Journals")]
pub struct Args {
    /// Commit PATH, any JSON document, to the journal of this name
    #[arg(long, value_name = "NAME", requires = "entity", conflicts_with_all = ["full", "strict"], add = complete::spaces())]
    space: Option<String>,
    /// The document's id in the journal
    #[arg(long, value_name = "ID", requires = "space", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    entity: Option<String>,
    /// The scope to keep it in [default: space]
    #[arg(long, value_name = "KEY", requires = "space", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    scope: Option<String>,
    /// Write a tombstone; earlier revisions stay
    #[arg(long, requires = "space", conflicts_with = "paths")]
    delete: bool,
}

impl Args {
    pub fn is_given(&self) -> bool {
        self.space.is_some()
    }
}

pub fn run(app: &mut App, args: &Args, paths: &[PathBuf]) -> Result<Exit> {
    let (journal, entity) = args
        .space
        .as_deref()
        .zip(args.entity.as_deref())
        .context("--space needs --entity")?;
    let scope = args.scope.as_deref().unwrap_or("space");
    resolve::check_journal_name(journal)?;
    let (value, origin) = match paths {
        [] if args.delete => (None, "agentdbg load --delete".to_owned()),
        [path] => {
            let (value, name) = ingest::read_document(path).with_context(|| {
                format!("cannot load {}", resolve::shown(&path.to_string_lossy()))
            })?;
            (Some(value), name)
        }
        _ => bail!("--space takes exactly one PATH (- for standard input), or --delete"),
    };
    let writer = app.library.writable_store()?.write()?;
    let revision = writer.revise(
        Document {
            journal,
            entity,
            scope,
        },
        value.as_ref(),
        &origin,
    )?;
    writer.commit()?;
    let report = json!({
        "space": journal,
        "entity": entity,
        "scope": scope,
        "changed": revision.is_some(),
        "seq": revision.map(|(seq, _)| seq),
        "op": revision.map(|(_, op)| op),
    });
    let fate = match revision {
        Some((seq, op)) => format!("{} at seq {seq}", op.name()),
        None if args.delete => "already absent".to_owned(),
        None => "unchanged".to_owned(),
    };
    app.report(&report, |ui, _| {
        ui.line(safe::line(&format!("{journal} {entity}: {fate}")))
    })?;
    Ok(Exit::Done)
}
