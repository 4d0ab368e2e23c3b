use anyhow::Result;
use serde_json::{Value, json};

use crate::analysis::status::StoreStatus;
use crate::cli::{App, Exit};
use crate::live::command;
use crate::model::Time;
use crate::query::params::Limit;
use crate::query::status::{Health, Status};
use crate::term::Ui;
use crate::term::table::{Cell, Column, Table};
use crate::text::{human, one_line, plural};

const EXAMPLES: &str = "\
Examples:
  agentdbg status
  agentdbg status agents.sqlite --seq 120   The connector, as it was then";

/// Show how the store is doing, or a Fabric space's connector
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print at most the last so many rows of each table; -1 for all
    #[arg(
        short = 'n',
        long,
        value_name = "N",
        allow_negative_numbers = true,
        default_value = "10"
    )]
    limit: Limit,
    #[command(flatten)]
    status: Status,
}

/// A table's columns: each title, and the place in a row that fills it.
type Columns = &'static [(&'static str, &'static str)];

const RECEIPTS: Columns = &[
    ("RECEIPT OF", "/commandId"),
    ("STATUS", "/status"),
    ("UPDATED", "/updatedAt"),
    ("ERROR", "/error/message"),
];

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    match app.ask(&args.status)? {
        Health::Store(status) => report_store(app, &status, args)?,
        Health::Fabric(status) => app.report(&status, |ui, it| print_space(ui, it, args.limit))?,
    }
    Ok(Exit::Done)
}

fn print_space(ui: &mut Ui, status: &Value, limit: Limit) {
    ui.field("As of", format_args!("seq {}", status["seq"]));
    if status["connectors"][0].is_null() {
        ui.field("Host", "no connector had published yet");
    }
    for connector in status["connectors"].as_array().into_iter().flatten() {
        print_connector(ui, connector, limit);
    }
}

fn print_connector(ui: &mut Ui, status: &Value, limit: Limit) {
    ui.fields("Owner", status["ownerDid"].as_str());
    for (name, key) in [
        ("Host", "host"),
        ("Commands", "commandProcessing"),
        ("Last sync", "sync"),
    ] {
        ui.field(
            name,
            words(&status[key]).unwrap_or_else(|| human::NOT_RECORDED.to_owned()),
        );
    }
    let tables: [(&str, Columns); 5] = [
        (
            "sources",
            &[
                ("SOURCE", "/id"),
                ("DRIVER", "/driver"),
                ("STATUS", "/status"),
                ("COMPLETE", "/complete"),
                ("SESSIONS", "/sessionCount"),
                ("ERRORS", "/errors"),
            ],
        ),
        (
            "indexes",
            &[
                ("INDEX", "/bucket"),
                ("GENERATION", "/generation"),
                ("GENERATED", "/generatedAt"),
                ("SESSIONS", "/totalSessionCount"),
                ("OLDER", "/olderSessionCount"),
                ("ROWS", "/rows"),
            ],
        ),
        (
            "commands",
            &[
                ("COMMAND", "/command/id"),
                ("TYPE", "/command/type"),
                ("SOURCE", "/command/sourceId"),
                ("VALID", "/valid"),
                ("STATUS", "/status"),
                ("PAYLOAD", "/command/payload"),
            ],
        ),
        ("receipts", RECEIPTS),
        (
            "activity",
            &[
                ("ACTIVITY AT", "/at"),
                ("TYPE", "/type"),
                ("MESSAGE", "/message"),
            ],
        ),
    ];
    print_tables(ui, status, &tables, limit);
}

/// The commands that `send` gave are known only above the queries, so they are added here.
fn report_store(app: &mut App, status: &StoreStatus, args: &Args) -> Result<()> {
    let (store, seq) = (app.library.store()?, args.status.seq);
    let mut report = json!(status);
    report["store"] = app.library.store_path()?.to_string_lossy().into();
    report["commands"] = json!(command::commands(&store, seq)?);
    report["receipts"] = json!(command::receipts(&store, seq)?);
    app.report(&report, |ui, report| {
        let size = if store.path().is_some() {
            human::bytes(status.size_bytes)
        } else {
            "not made yet".to_owned()
        };
        ui.field(
            "Store",
            format_args!("{} ({size})", report["store"].as_str().unwrap_or_default()),
        );
        ui.field("Runs", status.runs);
        ui.field("Damaged", plural(status.damaged_records, "record"));
        ui.field("Last load", last_load(&status.last_load));
        let tables: [(&str, Columns); 5] = [
            (
                "sources",
                &[
                    ("FORMAT", "/format"),
                    ("RUNS", "/runs"),
                    ("DAMAGED", "/damagedRecords"),
                    ("UNKNOWN", "/unknownRecords"),
                    ("UPDATED", "/updatedAt"),
                    ("NOT COMPLETE", "/incomplete"),
                ],
            ),
            (
                "collections",
                &[
                    ("SOURCE", "/id"),
                    ("DRIVER", "/driver"),
                    ("COMPLETE", "/complete"),
                    ("SESSIONS", "/sessionCount"),
                    ("AT", "/collectedAt"),
                    ("ERRORS", "/errors"),
                ],
            ),
            (
                "commands",
                &[
                    ("COMMAND", "/id"),
                    ("TYPE", "/type"),
                    ("RUN", "/run"),
                    ("SOURCE", "/sourceId"),
                    ("PAYLOAD", "/payload"),
                ],
            ),
            ("receipts", RECEIPTS),
            (
                "activity",
                &[
                    ("ACTIVITY AT", "/at"),
                    ("ENTITY", "/entity"),
                    ("BY", "/message"),
                ],
            ),
        ];
        print_tables(ui, report, &tables, args.limit);
    })
}

/// Its time, and those of its counts that are not 0.
fn last_load(load: &Value) -> String {
    let Some(time) = words(&load["at"]) else {
        return "none".to_owned();
    };
    let counts = [
        (load["new"].as_u64(), "new run"),
        (load["grown"].as_u64(), "grown run"),
        (load["rewritten"].as_u64(), "rewritten run"),
        (load["updated"].as_u64(), "updated run"),
        (load["damagedRecords"].as_u64(), "damaged record"),
        (load["skippedFiles"].as_u64(), "skipped file"),
    ];
    let counts = counts
        .into_iter()
        .filter_map(|(count, noun)| Some(plural(count.filter(|&it| it > 0)?, noun)));
    let failed = words(&load["failedFiles"]).map(|files| format!("failed: {files}"));
    Vec::from_iter([time].into_iter().chain(counts).chain(failed)).join(", ")
}

fn print_tables(ui: &mut Ui, status: &Value, tables: &[(&str, Columns)], limit: Limit) {
    for (key, columns) in tables {
        let Some(rows) = status[key].as_array().filter(|rows| !rows.is_empty()) else {
            continue;
        };
        let limit = if matches!(*key, "commands" | "receipts" | "activity") {
            limit
        } else {
            Limit::ALL
        };
        if let Some(hint) = limit.excess(rows.len(), &format!("rows of {key}")) {
            ui.hint(hint);
        }
        let mut table = Table::new(columns.iter().map(
            |(title, place)| match rows[0].pointer(place) {
                Some(Value::Number(_)) => Column::number(title),
                _ => Column::text(title).cut_to(12),
            },
        ));
        for row in &rows[rows.len().saturating_sub(limit.0)..] {
            table.row(columns.iter().map(|(_, place)| {
                Cell::recorded(
                    row.pointer(place)
                        .and_then(words)
                        .map(|text| one_line(&text, 100)),
                )
            }));
        }
        ui.line("");
        table.print(ui);
    }
}

/// A connector may publish any fields, so they are shown as they come. `None` for what says nothing.
fn words(value: &Value) -> Option<String> {
    let joined = |parts: Vec<String>, separator| (!parts.is_empty()).then(|| parts.join(separator));
    match value {
        Value::Null => None,
        Value::Bool(yes) => Some(if *yes { "yes" } else { "no" }.to_owned()),
        Value::Number(number) => Some(number.to_string()),
        // A bare date or an id may parse as a time too.
        Value::String(text) => Some(match Time::parse(text).filter(|_| text.ends_with('Z')) {
            Some(time) => human::local_time(time),
            None => text.clone(),
        }),
        Value::Array(items) => joined(items.iter().filter_map(words).collect(), "; "),
        Value::Object(fields) => joined(
            fields
                .iter()
                .filter_map(|(key, field)| Some(format!("{key} {}", words(field)?)))
                .collect(),
            ", ",
        ),
    }
}
