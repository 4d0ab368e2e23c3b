use anyhow::{Result, ensure};
use owo_colors::Style;

use crate::analysis::cost::Prices;
use crate::analysis::stats::{self, By, Counted, Figures, Group, Stats};
use crate::cli::args::prices::PricesArg;
use crate::cli::args::{FilterArgs, Limit};
use crate::cli::{App, Exit, complete};
use crate::index::ledger::Ledger;
use crate::term::Ui;
use crate::term::table::{Cell, Column, Table};
use crate::text::{human, one_line};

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
    /// The runs, trace files or folders [default: every run in the store]
    #[arg(value_name = "RUN", add = complete::runs())]
    runs: Vec<String>,
    /// Also give the totals of each of these
    #[arg(long, value_name = "GROUP")]
    by: Option<By>,
    /// At most this many groups; -1 for all
    #[arg(
        short = 'n',
        long,
        value_name = "N",
        allow_negative_numbers = true,
        default_value = "-1"
    )]
    limit: Limit,
    #[command(flatten)]
    prices: PricesArg,
    #[command(flatten)]
    filter: FilterArgs,
}

pub fn run(app: &mut App, args: Args) -> Result<Exit> {
    ensure!(
        args.runs.is_empty() || args.filter.is_empty(),
        "filters choose among all runs, so they do not go with a RUN"
    );
    let counted = if args.runs.is_empty() {
        let read = if args.by == Some(By::Day) {
            stats::of_stored
        } else {
            stats::of_stored_in_brief
        };
        let filter = args.filter.resolve()?;
        app.read_fresh(|store| read(store, filter.runs(store).collect::<Result<_>>()?))?
    } else {
        let count = |(_, run): (String, crate::run::Run)| {
            Ok(Counted {
                summary: run.summary()?,
                ledger: Ledger::of(&run),
            })
        };
        stats::count_once(
            app.runs(&args.runs)?
                .into_iter()
                .map(count)
                .collect::<Result<_>>()?,
        )
    };
    let mut stats = Stats::of(
        counted.iter().map(|run| (&run.summary, &run.ledger)),
        args.by,
        &args.prices.load(app)?,
    );
    args.limit.apply(&mut stats.groups, "groups", &mut app.ui);
    app.report(&stats, |ui, stats| {
        print_groups(ui, stats, &counted);
        print_totals(ui, stats);
    })?;
    if counted.is_empty() {
        app.ui
            .hint("there are no such runs; `agentdbg load` finds those of the installed agents");
    }
    Ok(Exit::Done)
}

fn cost(figures: &Figures) -> Option<String> {
    let mark = match (figures.cost, figures.cost_estimated) {
        (None, _) => ">",
        (_, true) => "~",
        _ => "",
    };
    figures
        .known_cost
        .map(|dollars| format!("{mark}{}", human::dollars(dollars)))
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
            cost(figures)
                .map(|cost| cost + &basis)
                .or(totals.tokens.map(|_| "unknown".to_owned())),
        ),
        ("Time", figures.duration_ms.map(human::duration)),
    ];
    for (name, value) in rows {
        ui.field(name, value.as_deref().unwrap_or(human::NOT_RECORDED));
    }
    if !unpriced_models.is_empty() {
        let models =
            crate::cli::args::address::listed(&Vec::from_iter(unpriced_models.iter().cloned()));
        ui.hint(format_args!(
            "there is no price for {models}; --prices FILE adds some"
        ));
    }
}

fn print_groups(ui: &mut Ui, stats: &Stats, counted: &[Counted]) {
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
    let titles: std::collections::HashMap<_, _> = counted
        .iter()
        .map(|run| (Some(&run.summary.id), run.summary.title.as_deref()))
        .collect();
    type Fill<'a> = &'a dyn Fn(&Group) -> Cell;
    let name = Column::text(
        [
            "RUN", "DAY", "MODEL", "PROJECT", "AGENT", "TOOL", "SUBAGENT",
        ][by as usize],
    )
    .cut_to(16)
    .keeping_end();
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
        (has_calls, Column::number("FAILED"), &|it| {
            Cell::recorded(it.figures.totals.failed_tool_calls)
        }),
        (true, Column::number("TIME"), &|it| {
            Cell::recorded(it.figures.duration_ms.map(human::duration))
        }),
        (has_tokens, Column::number("COST"), &|it| {
            Cell::recorded(cost(&it.figures))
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
        (by == By::Run, Column::text("TITLE").cut_to(12), &|it| {
            Cell::recorded(
                titles
                    .get(&it.key.as_ref())
                    .copied()
                    .flatten()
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
}
