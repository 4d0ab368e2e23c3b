use std::rc::Rc;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;
use serde::Serialize;
use serde_json::Value;

use crate::cli::args::address::{AddressArgs, advise};
use crate::cli::{App, Exit};
use crate::fabric::links::{Reach, Resolver, Unresolved};
use crate::fabric::scope::Viewer;
use crate::fabric::{self, Depth, Finder, SpaceFile};
use crate::model::Seq;
use crate::space::{Address, Space, fabric_seq, json};
use crate::term::Ui;
use crate::text::plural;

const EXAMPLES: &str = "\
Examples:
  agentdbg value-at last usage
  agentdbg value-at last context --seq 40                   What the model held then
  agentdbg value-at last file:src/todo.js --seq 40 --path content --raw
  agentdbg value-at space.sqlite of:fid1:abc --follow-links --full-depth";

/// Print an entity's value as of a seq
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    at: AddressArgs,
    /// Print a string exactly as it is; for null or no value, print nothing and exit with 1
    #[arg(long, conflicts_with = "json")]
    raw: bool,
    /// Exit with 1 if there is no value
    #[arg(long)]
    exit_code: bool,
    /// Read the most private scope that this identity has a revision in
    #[arg(long = "as", value_name = "DID", conflicts_with = "scope", help_heading = "Fabric", value_parser = NonEmptyStringValueParser::new())]
    viewer: Option<String>,
    /// The session of the identity
    #[arg(long, value_name = "ID", requires = "viewer", help_heading = "Fabric", value_parser = NonEmptyStringValueParser::new())]
    session: Option<String>,
    /// Do not cut the value below 8 levels; values of runs and journals are never cut
    #[arg(long, help_heading = "Fabric")]
    full_depth: bool,
    /// Replace each link with what it leads to, at the same seq
    #[arg(long, help_heading = "Fabric")]
    follow_links: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer<'a> {
    exists: bool,
    path_exists: bool,
    value: Option<&'a Value>,
    seq: Option<Seq>,
}

#[derive(Serialize)]
struct Followed {
    #[serde(flatten)]
    answer: fabric::ValueAt,
    #[serde(skip_serializing_if = "Option::is_none")]
    unresolved: Option<Vec<Unresolved>>,
}

/// How much of the address led to something.
#[derive(Clone, Copy, PartialEq)]
enum Found {
    Nothing,
    Entity,
    Null,
    Value,
}

impl Args {
    fn viewer(&self) -> Option<Viewer> {
        Some(Viewer {
            did: self.viewer.clone()?,
            session: self.session.clone(),
        })
    }
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let space = args.at.space.open(app)?;
    let mut address = space.address(&args.at.entity, args.at.scope.scope.as_deref())?;
    let found = match &space {
        Space::Fabric { file, branch } => of_fabric(app, file, branch, &mut address, args)?,
        _ => of_plain(app, &space, &mut address, args)?,
    };
    advise(app, &space, &address, found != Found::Nothing)?;
    let is_absent = matches!(found, Found::Nothing | Found::Entity);
    Ok(Exit::no_if(
        (args.exit_code && is_absent) || (args.raw && found != Found::Value),
    ))
}

fn of_plain(app: &mut App, space: &Space, address: &mut Address, args: &Args) -> Result<Found> {
    for scope in args.viewer().iter().flat_map(Viewer::keys) {
        address.scope = scope;
        if space
            .seqs(address)?
            .first()
            .is_some_and(|&first| args.at.seq.is_none_or(|seq| first <= seq))
        {
            break;
        }
    }
    let reading = space.read(address, args.at.seq)?;
    let path = args.at.path.segments();
    let whole = reading.as_ref().map(|reading| &reading.value);
    let value = whole.and_then(|whole| json::select(whole, &path));
    if let Some(head) = Some(space.head(&address.scope)?).filter(|&head| args.at.seq > Some(head)) {
        app.ui.hint(format_args!("the last seq is {head}"));
    }
    match (whole, value) {
        (Some(whole), None) => hint_missing_path(&mut app.ui, whole, &path),
        (Some(whole), Some(Value::Null)) if args.raw => match whole["reason"].as_str() {
            Some(reason) => app.ui.hint(format_args!("it is not known: {reason}")),
            None => app.ui.hint("the value is null"),
        },
        _ => {}
    }
    if app.globals.json {
        let seq = reading.as_ref().map(|reading| reading.seq);
        app.ui.json(&Answer {
            exists: whole.is_some(),
            path_exists: value.is_some(),
            value,
            seq,
        })?;
    } else {
        print(&mut app.ui, value, value.and_then(Value::as_str), args.raw)?;
    }
    Ok(found(whole.is_some(), value.map(Value::is_null)))
}

fn of_fabric(
    app: &mut App,
    file: &Rc<SpaceFile>,
    branch: &str,
    address: &mut Address,
    args: &Args,
) -> Result<Found> {
    let (seq, selection) = (fabric_seq(args.at.seq), args.at.path.selection());
    let depth = if args.full_depth {
        Depth::Full
    } else {
        Depth::VALUE
    };
    let view = args
        .viewer()
        .map(|viewer| file.view(branch, &address.entity, seq, &viewer));
    for skipped in view.iter().flat_map(|view| &view.skipped) {
        app.ui.warn(format_args!(
            "a more private scope was passed over: {skipped:#}"
        ));
    }
    let resolved_scope = view.as_ref().map(|view| view.resolved_scope.clone());
    address.scope = resolved_scope
        .clone()
        .flatten()
        .unwrap_or(address.scope.clone());
    let mut unresolved = None;
    let mut answer = if resolved_scope == Some(None) {
        fabric::ValueAt::new(false, None, depth)
    } else if args.follow_links {
        let reach = Reach::new(file, branch, seq)
            .with_finder(Finder::from_environment())
            .with_viewer(args.viewer());
        let mut resolver = Resolver::new(reach);
        let resolved = resolver.resolve(address.in_fabric(branch), &selection)?;
        let left = unresolved.insert(resolver.unresolved());
        if !left.is_empty() {
            app.ui.hint(format_args!(
                "{} could not be followed; each is marked `$unresolved`",
                plural(left.len(), "link")
            ));
        }
        fabric::ValueAt {
            path_exists: resolved.path_exists,
            ..fabric::ValueAt::new(resolved.exists, resolved.value.as_ref(), depth)
        }
    } else {
        file.value_at(address.in_fabric(branch), seq, &selection, depth)?
    };
    if let Some(view) = view {
        answer = answer.seen_through(view);
    }
    let value = answer.value.as_ref().filter(|_| answer.path_exists);
    let found = found(
        answer.exists,
        value.map(|value| matches!(value, fabric::Value::Null)),
    );
    if found == Found::Entity {
        app.ui
            .hint("nothing is at that path; --follow-links passes through links");
    }
    if !args.full_depth && value.is_some_and(|value| value.depth() > Depth::VALUE_LEVELS) {
        app.ui
            .hint("deep parts are shown as \"…\"; --full-depth shows them");
    }
    if app.globals.json {
        app.ui.json(&Followed { answer, unresolved })?;
    } else {
        let text = value
            .and_then(fabric::Value::as_text)
            .map(|text| text.lossy());
        print(
            &mut app.ui,
            value.filter(|_| !args.raw || found == Found::Value),
            text.as_deref(),
            args.raw,
        )?;
    }
    Ok(found)
}

fn found(exists: bool, is_null: Option<bool>) -> Found {
    match is_null {
        Some(false) => Found::Value,
        Some(true) => Found::Null,
        None if exists => Found::Entity,
        None => Found::Nothing,
    }
}

fn print(ui: &mut Ui, value: Option<&impl Serialize>, text: Option<&str>, raw: bool) -> Result<()> {
    match (value.map(serde_json::to_string_pretty).transpose()?, text) {
        (_, Some(text)) if raw => ui.bytes(text.as_bytes()),
        (Some(json), _) if !(raw && json == "null") => ui.json_text(&json),
        (None, _) if !raw => ui.line("(absent)"),
        _ => {}
    }
    Ok(())
}

fn hint_missing_path(ui: &mut Ui, whole: &Value, path: &[String]) {
    let deepest = (0..path.len())
        .rev()
        .find_map(|depth| Some((depth, json::select(whole, &path[..depth])?)));
    let Some((depth, container)) = deepest else {
        return;
    };
    let has = match container {
        Value::Object(fields) => format!(
            "the keys there are {}",
            Vec::from_iter(fields.keys().cloned()).join(", ")
        ),
        Value::Array(items) => format!(
            "the array there has {}, counted from 0",
            plural(items.len(), "item")
        ),
        other => format!("the value there is {}", json::summary(other)),
    };
    ui.hint(format_args!(
        "there is no `{}` at /{}; {has}",
        path[depth],
        path[..depth].join("/")
    ));
}
