use anyhow::Result;
use owo_colors::Style;

use crate::analysis::timeline::{Row, Timeline};
use crate::cli::{App, Exit};
use crate::model::Category;
use crate::query::timeline::Events;
use crate::term::Ui;
use crate::term::table::{Cell, Column, Table};
use crate::text::{human, plural};

const EXAMPLES: &str = "\
Examples:
  agentdbg timeline last
  agentdbg timeline last --category tool --text 'npm test'
  agentdbg timeline last --window 5m --follow";

/// List a run's events, one a row
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Go on printing rows as the run grows; with --json, one a line
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    events: Events,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    if args.follow {
        return follow(app, &args.events);
    }
    let timeline = app.ask(&args.events)?;
    app.report(&timeline, |ui, timeline| {
        print_counts(ui, timeline);
        table(&timeline.rows).print(ui);
    })?;
    Ok(Exit::Done)
}

fn follow(app: &mut App, events: &Events) -> Result<Exit> {
    let (mut run, mut follower) = app.follow(&events.run.run)?;
    let mut filter = events.filter();
    let mut widths = Vec::new();
    loop {
        let thread = events.run.thread(&run)?;
        let rows = Timeline::rows(&run, thread, &filter)?;
        if app.globals.json {
            for row in &rows {
                app.ui.json_text(&serde_json::to_string(row)?);
            }
        } else {
            table(&rows).print_more(&mut app.ui, &mut widths);
        }
        app.ui.flush()?;
        if filter.to.is_some_and(|to| to <= thread.head) {
            return Ok(Exit::Done);
        }
        (filter.from, filter.window_ms) = (filter.from.max(Some(thread.head + 1)), None);
        match follower.wait()? {
            Some(grown) => run = grown.into(),
            None => return Ok(Exit::Done),
        }
    }
}

fn print_counts(ui: &mut Ui, timeline: &Timeline) {
    let counts = Vec::from_iter(
        timeline
            .counts
            .iter()
            .map(|(category, count)| format!("{count} {}", category.name())),
    );
    let span = timeline
        .duration_ms
        .map(|ms| format!(" in {}", human::duration(ms)))
        .unwrap_or_default();
    ui.line(format_args!(
        "{}{span}: {}",
        plural(timeline.events, "event"),
        counts.join(", ")
    ));
}

fn table(rows: &[Row]) -> Table {
    let has_origins = rows.iter().any(|row| row.origin.is_some());
    let columns = [
        Column::number("SEQ").at_least(4),
        Column::text("TIME").optional(2),
        Column::number("GAP").at_least(7),
        Column::text("CATEGORY").optional(4),
        Column::text("TYPE").cut_to(12),
        Column::number("SIZE").at_least(7).optional(3),
        Column::text("SUMMARY").cut_to(36),
    ];
    let mut table = Table::new(
        columns
            .into_iter()
            .chain(has_origins.then_some(Column::text("ORIGIN").optional(1))),
    );
    for row in rows {
        let colour = match row.category {
            Category::Session => Style::new().dimmed(),
            Category::Agent => Style::new().blue(),
            Category::Prompt => Style::new().green(),
            Category::Tool => Style::new().cyan(),
            Category::Provider => Style::new().magenta(),
        };
        let gap = |ms: i64| {
            format!(
                "{}{}",
                if ms < 0 { "-" } else { "" },
                human::duration(ms.unsigned_abs())
            )
        };
        let cells = [
            Cell::styled(row.seq, Style::new().yellow()),
            Cell::recorded(row.time.map(|time| human::local(time, "%H:%M:%S%.3f"))),
            Cell::recorded(row.gap_ms.map(gap)),
            Cell::styled(row.category.name(), colour),
            Cell::of(&row.kind),
            Cell::dim(human::bytes(row.bytes as u64)),
            Cell::of(&row.summary),
        ];
        table.row(
            cells
                .into_iter()
                .chain(has_origins.then(|| Cell::recorded(row.origin.as_ref()))),
        );
    }
    table
}
