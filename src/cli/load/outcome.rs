//! What a load says when it ends.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::cli::App;
use crate::ingest::{Change, Report};
use crate::space::resolve;
use crate::space::stored::Listed;
use crate::store::Store;
use crate::text::plural;

/// Skipped files are named one by one up to this many.
const MAX_SKIPPED_SHOWN: usize = 5;

/// `homes` are the folders that a bare load looked in. A file that failed makes this an error.
pub fn print(app: &mut App, report: &Report, homes: Option<&[PathBuf]>) -> Result<()> {
    app.library.warn_of_damage(report);
    if !report.failed.is_empty() {
        let failures = report.failed.iter().map(|failure| {
            format!(
                "cannot load {}: {}",
                resolve::shown(&failure.path),
                failure.reason
            )
        });
        let rest =
            (!report.runs.is_empty()).then(|| format!("the rest was loaded: {}", counts(report)));
        bail!("{}", failures.chain(rest).collect::<Vec<_>>().join("\n"));
    }
    if app.globals.json {
        return app.ui.json(&to_json(report));
    }
    app.ui.line(counts(report));
    // An agent's own folder always holds other files too.
    if homes.is_none() {
        for skipped in report.skipped.iter().take(MAX_SKIPPED_SHOWN) {
            app.ui
                .note(format_args!("skipped {}: {}", skipped.path, skipped.reason));
        }
    }
    if report.skipped.len() > MAX_SKIPPED_SHOWN && homes.is_none() {
        app.ui.hint("--json lists every skipped file");
    }
    match (homes, report.runs.keys().collect::<Vec<_>>().as_slice()) {
        (Some(homes), []) => {
            for home in homes {
                log::debug!("{}: nothing was found here", home.display());
            }
            app.ui.hint(
                "no agent's traces were found; `agentdbg load PATH` names some, and --verbose lists the usual folders",
            );
        }
        (_, [only]) if report.changed_anything() => {
            app.ui.hint(format_args!("agentdbg summary {only}"))
        }
        _ if report.count(Change::New) > 0 => app
            .ui
            .hint("`agentdbg summary last` tells of the newest run, and `agentdbg list` of all"),
        _ => {}
    }
    Ok(())
}

/// A line for each run that changed, for a load that goes on.
pub fn print_changes(app: &mut App, report: &Report) -> Result<()> {
    app.library.warn_of_damage(report);
    for (id, change) in report
        .runs
        .iter()
        .filter(|(_, change)| **change != Change::Unchanged)
    {
        let row = json!({ "id": id, "change": change });
        if app.globals.json {
            app.ui.json_text(&row.to_string());
        } else {
            app.ui.line(format_args!(
                "{id} {}",
                row["change"].as_str().unwrap_or_default()
            ));
        }
    }
    Ok(())
}

/// Counts damage that an earlier load met too, so that loading twice does not hide it.
pub fn has_damage(store: &Store, report: &Report) -> Result<bool> {
    for id in report.runs.keys() {
        let listed = store
            .run(id)?
            .map(|run| Listed::of(store, &run))
            .transpose()?
            .flatten();
        if listed.is_some_and(|listed| listed.summary.damaged_records > 0) {
            return Ok(true);
        }
    }
    Ok(!report.damaged.is_empty())
}

fn counts(report: &Report) -> String {
    let mut changes = vec![
        format!("{} new", report.count(Change::New)),
        format!("{} grown", report.count(Change::Grown)),
    ];
    for (change, name) in [
        (Change::Rewritten, "rewritten"),
        (Change::Updated, "updated"),
    ] {
        changes.extend(
            Some(report.count(change))
                .filter(|&count| count > 0)
                .map(|count| format!("{count} {name}")),
        );
    }
    changes.push(format!("{} unchanged", report.count(Change::Unchanged)));
    let mut line = format!(
        "{}: {}",
        plural(report.runs.len(), "run"),
        changes.join(", ")
    );
    let unknown: u64 = report.unknown.values().sum();
    for (count, noun, fate) in [
        (report.damaged.len() as u64, "record", "damaged"),
        (unknown, "record", "of unknown type kept"),
        (report.skipped.len() as u64, "file", "skipped"),
    ] {
        line.extend((count > 0).then(|| format!("; {} {fate}", plural(count, noun))));
    }
    line
}

pub fn to_json(report: &Report) -> Value {
    let runs: Vec<Value> = report
        .runs
        .iter()
        .map(|(id, change)| json!({ "id": id, "change": change }))
        .collect();
    json!({
        "new": report.count(Change::New),
        "grown": report.count(Change::Grown),
        "rewritten": report.count(Change::Rewritten),
        "updated": report.count(Change::Updated),
        "unchanged": report.count(Change::Unchanged),
        "runs": runs,
        "damaged": report.damaged,
        "unknownRecords": report.unknown,
        "skipped": report.skipped,
    })
}
