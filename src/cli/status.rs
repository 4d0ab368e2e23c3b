use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use crate::analysis::status::StoreStatus;
use crate::cli::{App, Exit};
use crate::live::command;
use crate::model::Seq;
use crate::query::params::{Limit, RemoteArgs};
use crate::space::{Space, fabric_seq};
use crate::store::CATALOG;
use crate::term::Ui;
use crate::term::table::{Cell, Column, Table};
use crate::text::{human, one_line};

const EXAMPLES: &str = "\
Examples:
  agentdbg status
  agentdbg status agents.sqlite --seq 120   The connector, as it was then";

/// Show how the store is doing, or the agent connector of a Fabric space
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A Fabric space [default: our own store]
    space: Option<String>,
    /// As of this seq of the space, or of the catalog
    #[arg(long, value_name = "N")]
    seq: Option<Seq>,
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
    remote: RemoteArgs,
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
    let Some(name) = args.space.as_deref().filter(|name| *name != CATALOG) else {
        return of_store(app, args);
    };
    let Space::Fabric { file, .. } = args.remote.open(app, name, None)? else {
        bail!(
            "{name} is no Fabric space; `agentdbg status` alone describes our store, and `agentdbg show` a run"
        );
    };
    let seq = fabric_seq(args.seq).min(file.head()?);
    let connectors = file
        .connectors(seq)?
        .into_iter()
        .map(|roots| roots.status(&file, seq))
        .collect::<Result<Vec<_>>>()?;
    ensure!(
        args.seq.is_some() || !connectors.is_empty(),
        "no agent connector has published in {name}; `agentdbg list` shows what it holds"
    );
    app.report(
        &json!({ "seq": seq, "connectors": connectors }),
        |ui, report| {
            ui.field("As of", format_args!("seq {seq}"));
            if connectors.is_empty() {
                ui.field("Host", "no connector had published yet");
            }
            report["connectors"]
                .as_array()
                .into_iter()
                .flatten()
                .for_each(|connector| print_connector(ui, connector, args.limit));
        },
    )?;
    Ok(Exit::Done)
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

fn of_store(app: &mut App, args: &Args) -> Result<Exit> {
    let store = app.store()?;
    let status = StoreStatus::of(&store, args.seq)?;
    let mut report = json!(status);
    report["store"] = app.store_path()?.to_string_lossy().into();
    report["commands"] = json!(command::commands(&store, args.seq)?);
    report["receipts"] = json!(command::receipts(&store, args.seq)?);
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
        ui.field(
            "Damaged",
            crate::text::plural(status.damaged_records, "record"),
        );
        ui.field(
            "Last load",
            words(&status.last_load).unwrap_or_else(|| "none".to_owned()),
        );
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
    })?;
    Ok(Exit::Done)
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
        let mut table = Table::new(
            columns
                .iter()
                .map(|(title, _)| Column::text(title).cut_to(12)),
        );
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
        Value::String(text) => Some(text.clone()),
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
