use anyhow::Result;
use owo_colors::Style;

use crate::analysis::cost::Prices;
use crate::analysis::stats::{By, Figures, Group, Stats};
use crate::cli::{App, Exit};
use crate::query;
use crate::query::stats::Totals;
use crate::term::Ui;
use crate::term::table::{Cell, Column, Table};
use crate::text::{human, listed, one_line};

const EXAMPLES: &str = "\
Examples:
  agentdbg stats
  agentdbg stats --by day --since 14d
  agentdbg stats last --by tool
  agentdbg stats --by model --prices prices.json";

/// Total up tokens, cost, calls, failures and time
///
/// A conversation that was loaded in several formats, and history that a fork copied, count once.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    stats: query::stats::Stats,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let totals = app.ask(&args.stats)?;
    app.report(&totals, |ui, totals| {
        print_groups(ui, totals);
        print_totals(ui, &totals.stats);
    })?;
    Ok(Exit::Done)
}

/// After one of these marks if it is only a part, or an estimate.
fn cost(figures: &Figures, [partial, estimated]: [&str; 2]) -> Option<String> {
    let mark = match (figures.cost, figures.cost_estimated) {
        (None, _) => partial,
        (_, true) => estimated,
        _ => "",
    };
    Some(format!("{mark}{}", human::dollars(figures.known_cost?)))
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

fn print_totals(
    ui: &mut Ui,
    Stats {
        figures,
        unpriced_models,
        ..
    }: &Stats,
) {
    let totals = figures.totals;
    let failed = totals.failed_tool_calls.map_or_else(
        || format!("failures {}", human::NOT_RECORDED),
        |count| format!("{} failed", human::exact(count)),
    );
    let basis = if figures.cost_estimated {
        format!(" (some or all at the list prices of {})", Prices::date())
    } else {
        String::new()
    };
    let at_work = |ms| {
        format!(
            "{} at work, without the waits for prompts",
            human::duration(ms)
        )
    };
    let rows = [
        ("Runs", Some(figures.runs.to_string())),
        ("Prompts", totals.prompts.map(human::exact)),
        ("Model calls", totals.model_calls.map(human::exact)),
        (
            "Tool calls",
            Some(format!("{}, {failed}", human::exact(totals.tool_calls))),
        ),
        ("Tokens", totals.tokens.map(human::usage)),
        ("Cache hits", figures.cache_hit_rate.map(percent)),
        (
            "Cost",
            cost(figures, ["at least ", "about "])
                .map(|cost| cost + &basis)
                .or(totals.tokens.map(|_| "unknown".to_owned())),
        ),
        ("Time", figures.duration_ms.map(at_work)),
    ];
    for (name, value) in rows {
        ui.field(name, value.as_deref().unwrap_or(human::NOT_RECORDED));
    }
    if !unpriced_models.is_empty() {
        let models = listed(&Vec::from_iter(unpriced_models.iter().cloned()));
        ui.hint(format_args!(
            "there is no price for {models}; --prices FILE adds some"
        ));
    }
}

fn print_groups(ui: &mut Ui, Totals { stats, titles }: &Totals) {
    let Some(by) = stats.by.filter(|_| !stats.groups.is_empty()) else {
        return;
    };
    let has_calls = by != By::Model;
    let has_tokens = by != By::Tool;
    let size = |group: &Group| {
        group.figures.totals.tokens.filter(|_| has_tokens).map_or(
            u64::from(!has_tokens) * group.figures.totals.tool_calls,
            |tokens| tokens.total(),
        ) as f64
    };
    let largest = stats.groups.iter().map(size).fold(1.0, f64::max);
    type Fill<'a> = &'a dyn Fn(&Group) -> Cell;
    let name = Column::text(by.into()).cut_to(16).keeping_end();
    let columns: [(bool, Column, Fill<'_>); 10] = [
        (true, name, &|it| {
            Cell::of(it.key.as_deref().unwrap_or(human::NOT_RECORDED))
        }),
        (by != By::Run, Column::number("RUNS").optional(2), &|it| {
            Cell::of(it.figures.runs)
        }),
        (has_calls, Column::number("CALLS"), &|it| {
            Cell::of(human::exact(it.figures.totals.tool_calls))
        }),
        (has_calls, Column::number("FAILED").optional(4), &|it| {
            Cell::recorded(it.figures.totals.failed_tool_calls)
        }),
        (true, Column::number("TIME"), &|it| {
            Cell::recorded(it.figures.duration_ms.map(human::duration))
        }),
        (has_tokens, Column::number("COST"), &|it| {
            Cell::recorded(cost(&it.figures, [">", "~"]))
        }),
        (has_tokens, Column::number("CACHED").optional(3), &|it| {
            Cell::recorded(it.figures.cache_hit_rate.map(percent))
        }),
        (has_tokens, Column::number("TOKENS"), &|it| {
            Cell::recorded(
                it.figures
                    .totals
                    .tokens
                    .map(|tokens| human::count(tokens.total())),
            )
        }),
        (ui.width().is_some(), Column::text("").optional(1), &|it| {
            Cell::styled(human::bar(size(it) / largest, 10), Style::new().cyan())
        }),
        (by == By::Run, Column::text("TITLE").cut_to(24), &|it| {
            Cell::recorded(
                it.key
                    .as_ref()
                    .and_then(|id| titles.get(id))
                    .map(|title| one_line(title, 60)),
            )
        }),
    ];
    let shown = || columns.iter().filter(|(is_shown, ..)| *is_shown);
    let mut table = Table::new(shown().map(|(_, column, _)| *column));
    for group in &stats.groups {
        table.row(shown().map(|(.., fill)| fill(group)));
    }
    table.print(ui);
    ui.line("");
    let figures = &stats.figures;
    if has_tokens
        && figures.known_cost.is_some()
        && (figures.cost_estimated || figures.cost.is_none())
    {
        ui.hint("~ is an estimate, and > lacks calls with no recorded usage or no price");
    }
}
