use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::analysis::list::Filter;
use crate::cli::{App, Exit};
use crate::index::Summary;
use crate::live::command;
use crate::model::Time;
use crate::query::params::start_of;
use crate::space::resolve;
use crate::space::stored::{self, Listed};
use crate::store::{RunRow, Store};
use crate::text::{human, one_line, plural};

const EXAMPLES: &str = "\
Examples:
  agentdbg forget 3f9a1c20b7de
  agentdbg forget --before 2026-01-01 --yes";

/// Erase runs from the store for good
///
/// Their source files are left alone, and are not loaded again unless you name them.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The runs
    #[arg(value_name = "RUN", required_unless_present = "before")]
    runs: Vec<String>,
    /// Every run whose last activity was before this local time: a date, or a time ago such as 90d
    #[arg(long, value_name = "WHEN", conflicts_with = "runs", value_parser = start_of)]
    before: Option<Time>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Only list what would be erased
    #[arg(long)]
    dry_run: bool,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    forget(app, args).or_else(|error| {
        if !Store::may_lack_room(&error) {
            return Err(error);
        }
        // What is erased is overwritten by way of the log, and then all the rest is copied twice.
        let path = app.library.store_path()?;
        let room = human::bytes(2 * path.metadata()?.len());
        Err(error.context(format!(
            "erasing needs up to {room} of free space beside {}",
            path.display()
        )))
    })
}

fn forget(app: &mut App, args: &Args) -> Result<Exit> {
    let store = app.library.existing_store()?;
    let mut names = Vec::new();
    for name in &args.runs {
        names.extend((!store.is_forgotten(name)?).then_some(name));
    }
    let runs = choose(app, &store, &names, args.before)?;
    for (_, summary) in &runs {
        app.ui.note(format_args!(
            "{}  {}  {}",
            summary.id,
            summary.agent,
            one_line(summary.title.as_deref().unwrap_or_default(), 60)
        ));
    }
    let count = plural(runs.len(), "run");
    let erases = !runs.is_empty() && !args.dry_run;
    if erases && !args.yes && !app.ui.confirm(&format!("Erase {count} for good?"))? {
        return Ok(Exit::No);
    }
    if erases {
        let writer = store.write()?;
        for (row, _) in &runs {
            // Another process may have erased it while we asked.
            store
                .run(&row.id)?
                .iter()
                .try_for_each(|row| writer.forget(row))?;
            command::forget_payloads(&writer, &row.id)?;
        }
        writer.commit()?;
    }
    // Naming a run that is gone finishes an erasing that was cut short.
    if erases || (names.len() < args.runs.len() && !args.dry_run) {
        let mut ids = runs.iter().map(|(row, _)| &row.id).chain(&args.runs);
        let again = ids
            .next()
            .map(|id| format!("agentdbg forget {id}"))
            .unwrap_or_default();
        let unfinished = format!(
            "the runs are gone, but some of their bytes may stay in the store until `{again}` succeeds"
        );
        ensure!(
            store.scrub().context(unfinished)?,
            "the runs are gone, but another process kept the store's log from being emptied, so their bytes stay in it until that process ends"
        );
    }
    let is_erased = |id: &String| runs.iter().any(|(row, _)| row.id == *id);
    for other in runs
        .iter()
        .flat_map(|(_, summary)| &summary.same_as)
        .filter(|id| !is_erased(id))
    {
        app.ui.hint(format_args!(
            "run {other} is the same conversation in another format, and is still there"
        ));
    }
    let ids = Vec::from_iter(runs.iter().map(|(row, _)| &row.id));
    let verb = if args.dry_run {
        "would forget"
    } else {
        "forgot"
    };
    app.report(
        &json!({ "forgotten": ids, "dryRun": args.dry_run }),
        |ui, _| ui.line(format_args!("{verb} {count}")),
    )?;
    Ok(Exit::Done)
}

fn choose(
    app: &App,
    store: &Store,
    names: &[&String],
    before: Option<Time>,
) -> Result<Vec<(RunRow, Summary)>> {
    let mut rows = Vec::new();
    for name in names {
        ensure!(
            !resolve::is_file(name),
            "{name} is a file; `forget` takes the id of a stored run, as `agentdbg list` shows it"
        );
        rows.extend(
            Some(app.library.archive(name)?.row().clone()).filter(|row| !rows.contains(row)),
        );
    }
    if before.is_some() {
        for listed in (Filter {
            include_deleted: true,
            ..Filter::default()
        })
        .runs(store)
        {
            let listed = listed?;
            if listed
                .summary
                .updated_at
                .is_some_and(|updated| Some(updated) < before)
            {
                rows.push(listed.row(store)?);
            }
        }
    }
    let with_summary = |row: RunRow| {
        let mut summary = Listed::of(store, &row)?.map_or_else(
            || Summary {
                id: row.id.clone(),
                ..Summary::default()
            },
            |listed| listed.summary,
        );
        stored::add_other_views(store, &mut summary)?;
        Ok((row, summary))
    };
    rows.into_iter().map(with_summary).collect()
}
