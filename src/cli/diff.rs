use anyhow::{Result, bail, ensure};
use owo_colors::OwoColorize;
use serde::Serialize;
use serde_json::Value;

use crate::cli::args::address::{self, PathArgs, ScopeArg, SpaceArgs, advise};
use crate::cli::{App, Exit, complete};
use crate::model::Seq;
use crate::space::json::{self, Change};
use crate::space::resolve::Named;
use crate::space::{Address, Space, fabric_seq};
use crate::term::table::{Cell, Column, Table};
use crate::term::{self, Ui};
use crate::text::{safe, shell_quote};

const EXAMPLES: &str = "\
Examples:
  agentdbg diff last file:src/todo.js --from 40   How a file changed since seq 40
  agentdbg diff last context --from 50 --to 60    What entered or left the context
  agentdbg diff last --from 40                    Everything that changed since

To set two runs side by side, use `agentdbg compare`.";

/// Show how an entity changed between two seqs, or list all that did
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    space: SpaceArgs,
    /// Its id, as `agentdbg list SPACE` shows it; in a run, a file's path will do
    #[arg(add = complete::entities())]
    entity: Option<String>,
    /// The earlier seq [default: 0, before anything]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = address::seq)]
    from: Option<Seq>,
    /// The later seq [default: the last]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = address::seq)]
    to: Option<Seq>,
    #[command(flatten)]
    scope: ScopeArg,
    #[command(flatten)]
    path: PathArgs,
    /// Exit with 1 if anything changed
    #[arg(long)]
    exit_code: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Diff {
    id: String,
    from_seq: Option<Seq>,
    to_seq: Option<Seq>,
    from_exists: bool,
    to_exists: bool,
    changes: Vec<Change>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Changed {
    scope: String,
    from_seq: Option<Seq>,
    to_seq: Option<Seq>,
    entities: Vec<ChangedEntity>,
}

#[derive(Serialize)]
struct ChangedEntity {
    id: String,
    kind: &'static str,
    /// Its revisions between the two seqs.
    seqs: Vec<Seq>,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let space = args.space.open(app)?;
    let differs = match &args.entity {
        Some(entity) => of_entity(app, &space, entity, args)?,
        None => of_space(app, &space, args)?,
    };
    Ok(Exit::no_if(args.exit_code && differs))
}

fn of_entity(app: &mut App, space: &Space, entity: &str, args: &Args) -> Result<bool> {
    let address = space.address(entity, args.scope.scope.as_deref())?;
    if matches!(space, Space::Run(_))
        && space.scopes_of(&address.entity)?.is_empty()
        && matches!(app.find(entity), Ok(Some(Named::Run(_))))
    {
        let (first, second) = (shell_quote(&args.space.space), shell_quote(entity));
        bail!(
            "`diff` follows one entity through time; for two runs, use `agentdbg compare {first} {second}`"
        );
    }
    let (exists, differs) = if let Space::Fabric { file, branch } = space {
        let [from, to] = [args.from, args.to].map(|seq| seq.map(|seq| fabric_seq(Some(seq))));
        let diff = file.diff(address.in_fabric(branch), from, to, &args.path.selection())?;
        app.report(&diff, |ui, diff| {
            for change in &diff.changes {
                let [before, after] = [&change.before, &change.after]
                    .map(|side| side.as_ref().map(|value| value.to_json()));
                print_change(ui, &change.path, before.as_ref(), after.as_ref());
            }
        })?;
        (diff.from_exists || diff.to_exists, !diff.changes.is_empty())
    } else {
        let diff = between(space, &address, args)?;
        app.report(&diff, |ui, diff| print_changes(ui, &diff.changes))?;
        (diff.from_exists || diff.to_exists, !diff.changes.is_empty())
    };
    if exists && !differs {
        app.ui.hint("nothing changed");
    }
    advise(app, space, &address, exists)?;
    Ok(differs)
}

fn between(space: &Space, address: &Address, args: &Args) -> Result<Diff> {
    let (old, new) = (
        space.read(address, args.from.or(Some(0)))?,
        space.read(address, args.to)?,
    );
    let path = args.path.segments();
    let [before, after] = [&old, &new].map(|side| json::select(&side.as_ref()?.value, &path));
    Ok(Diff {
        id: address.entity.clone(),
        from_seq: args.from,
        to_seq: args.to,
        from_exists: old.is_some(),
        to_exists: new.is_some(),
        changes: json::changes(before, after),
    })
}

fn of_space(app: &mut App, space: &Space, args: &Args) -> Result<bool> {
    ensure!(
        !args.path.doc && args.path.segments().is_empty(),
        "a path selects inside one entity, so it needs an ENTITY"
    );
    let scope = space.scope(args.scope.scope.as_deref())?;
    let (from, to) = (args.from.unwrap_or(0), args.to.unwrap_or(Seq::MAX));
    let (mut entities, mut file_diffs) = (Vec::new(), Vec::new());
    for (address, mut seqs) in space.all_seqs(&scope)? {
        let mut kind = json::change_kind(
            seqs.first().is_some_and(|&first| first <= from),
            seqs.first().is_some_and(|&first| first <= to),
        );
        seqs.retain(|&seq| from.min(to) < seq && seq <= from.max(to));
        // Only a run's files can have revisions, such as reads, that leave them as they were.
        let is_file = matches!(space, Space::Run(_)) && address.entity.starts_with("file:");
        if seqs.is_empty() {
            continue;
        } else if is_file || !matches!(space, Space::Run(_)) {
            let diff = between(space, &address, args)?;
            if diff.changes.is_empty() {
                continue;
            }
            kind = json::change_kind(diff.from_exists, diff.to_exists);
            file_diffs.extend(
                diff.changes
                    .into_iter()
                    .filter(|it| is_file && it.path == "content")
                    .map(|it| (diff.id.clone(), it)),
            );
        }
        entities.push(ChangedEntity {
            id: address.entity,
            kind,
            seqs,
        });
    }
    let changed = Changed {
        scope,
        from_seq: args.from,
        to_seq: args.to,
        entities,
    };
    app.report(&changed, |ui, changed| {
        let mut table = Table::new([
            Column::text("CHANGE"),
            Column::text("ENTITY").cut_to(24),
            Column::text("SEQS").cut_to(10),
        ]);
        for entity in &changed.entities {
            let seqs = Vec::from_iter(entity.seqs.iter().map(Seq::to_string));
            table.row([
                Cell::of(entity.kind),
                Cell::of(&entity.id),
                Cell::of(address::listed(&seqs)),
            ]);
        }
        table.print(ui);
        for (id, change) in &file_diffs {
            ui.line("");
            print_change(ui, id, change.before.as_ref(), change.after.as_ref());
        }
    })?;
    if changed.entities.is_empty() {
        app.ui.hint(format_args!(
            "nothing changed in the scope `{}`",
            changed.scope
        ));
    }
    Ok(!changed.entities.is_empty())
}

fn print_changes(ui: &mut Ui, changes: &[Change]) {
    for change in changes {
        print_change(
            ui,
            &change.path,
            change.before.as_ref(),
            change.after.as_ref(),
        );
    }
}

fn print_change(ui: &mut Ui, path: &str, before: Option<&Value>, after: Option<&Value>) {
    let kind = json::change_kind(before.is_some(), after.is_some());
    let name = if path.is_empty() { "the value" } else { path };
    ui.line(format_args!("{} {kind}", safe::line(name).bold()));
    let is_text = |side: Option<&Value>| {
        side.and_then(Value::as_str)
            .is_some_and(|text| text.contains('\n'))
    };
    let as_text = is_text(before) || is_text(after);
    let [old, new] = [before, after].map(|side| match side {
        None => String::new(),
        Some(Value::String(text)) if as_text => text.clone(),
        Some(value) => format!("{value:#}\n"),
    });
    term::diff::print(
        ui,
        "  ",
        &old,
        &new,
        as_text && before.is_some_and(Value::is_string) && after.is_some_and(Value::is_string),
    );
}
