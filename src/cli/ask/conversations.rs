//! `ask --list`, `--show` and `--delete`.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::assistant::conversation::{Conversation, Turn, TurnStatus};
use crate::cli::{App, Exit};
use crate::term::Ui;
use crate::term::styled::{Line, Tone};
use crate::term::table::{Cell, Column, Table};
use crate::term::views::{self, Extent};
use crate::text::{human, one_line};

#[derive(clap::Args)]
#[group(id = "manage", multiple = false)]
#[command(next_help_heading = "Your conversations")]
pub struct Args {
    /// List them, or with RUN those about one run
    #[arg(long)]
    list: bool,
    /// Print one
    #[arg(long, value_name = "ID")]
    show: Option<String>,
    /// Delete one
    #[arg(long, value_name = "ID")]
    delete: Option<String>,
}

pub fn run(app: &mut App, args: &Args, actor: &str, run: Option<&str>) -> Result<Exit> {
    let about = run.map(|name| app.library.archive(name)).transpose()?;
    let store = app.library.store()?;
    let all = || {
        Conversation::all(
            &store,
            actor,
            about.as_ref().map(|archive| archive.row().id.as_str()),
        )
    };
    if let Some(id) = &args.show {
        app.report(&Conversation::named(all()?, id)?, print)?;
    } else if let Some(id) = &args.delete {
        let writer = store.write()?;
        let conversation = Conversation::named(all()?, id)?;
        ensure!(
            !conversation.is_running(),
            "a turn of the conversation {} is still running",
            conversation.id
        );
        conversation.delete(&writer)?;
        writer.commit()?;
        app.report(&json!({ "deleted": conversation.id }), |ui, _| {
            ui.line(format_args!("deleted {}", conversation.id))
        })?;
    } else {
        let newest_first = Vec::from_iter(all()?.into_iter().rev());
        app.report(&newest_first, |ui, all| print_list(ui, all))?;
    }
    Ok(Exit::Done)
}

fn print_list(ui: &mut Ui, all: &[Conversation]) {
    if all.is_empty() {
        ui.hint("you have no conversations; `agentdbg ask RUN QUESTION` starts one");
    }
    let mut table = Table::new([
        Column::text("ID"),
        Column::text("RUN"),
        Column::number("SEQ"),
        Column::text("STARTED").optional(1),
        Column::number("TURNS"),
        Column::number("TOKENS"),
        Column::text("FIRST QUESTION").cut_to(16),
    ]);
    for it in all {
        table.row([
            Cell::of(&it.id),
            Cell::of(&it.run),
            Cell::of(it.seq),
            Cell::of(human::local_time(it.created_at)),
            Cell::of(it.turns.len()),
            Cell::recorded(it.usage.map(|usage| human::count(usage.total()))),
            Cell::recorded(it.turns.first().map(|turn| one_line(&turn.question, 80))),
        ]);
    }
    table.print(ui);
}

fn print(ui: &mut Ui, conversation: &Conversation) {
    ui.field(
        "About",
        format_args!("run {} as of seq {}", conversation.run, conversation.seq),
    );
    ui.field(
        "Asked by",
        format_args!(
            "{}, from {}",
            conversation.actor,
            human::local_time(conversation.created_at)
        ),
    );
    ui.field(
        "Usage",
        conversation
            .usage
            .map_or_else(|| human::NOT_RECORDED.to_owned(), human::usage),
    );
    for turn in &conversation.turns {
        ui.line("");
        ui.lines(views::indented(
            &Line::of(Tone::Accent, "> "),
            views::text(Tone::Strong, &turn.question, Extent::All),
        ));
        print_answer(ui, turn);
    }
}

pub fn print_answer(ui: &mut Ui, turn: &Turn) {
    ui.lines(views::text(
        Tone::Plain,
        turn.answer.as_deref().unwrap_or_default(),
        Extent::All,
    ));
    let unfounded = turn.citations.iter().filter(|citation| !citation.exists);
    ui.lines(unfounded.map(|it| {
        Line::of(
            Tone::Bad,
            format!(
                "Unfounded: the run has no seq {} in the scope {}.",
                it.seq, it.scope
            ),
        )
    }));
    match turn.status {
        TurnStatus::Completed if turn.citations.is_empty() => {
            ui.styled(&Line::of(Tone::Warn, "The answer cites no seq."))
        }
        TurnStatus::Completed => {}
        TurnStatus::Running => ui.styled(&Line::of(
            Tone::Warn,
            format!("Turn {} is still running.", turn.id),
        )),
        TurnStatus::Incomplete => ui.styled(&Line::of(
            Tone::Bad,
            format!(
                "Turn {} is incomplete: {}",
                turn.id,
                turn.error.as_deref().unwrap_or_default()
            ),
        )),
    }
}
