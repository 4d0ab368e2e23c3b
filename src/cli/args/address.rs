//! An address on the command line: a space, an entity, a scope, a seq and a path.

use anyhow::{Context, Result};
use clap::builder::NonEmptyStringValueParser;

use super::fabric::RemoteArgs;
use crate::cli::{App, complete};
use crate::fabric::Selection;
use crate::model::Seq;
use crate::space::{Address, Space};

const MAX_SUGGESTIONS: usize = 5;

#[derive(clap::Args)]
pub struct AddressArgs {
    #[command(flatten)]
    pub space: SpaceArgs,
    /// Its id, as `agentdbg list SPACE` shows it; in a run, a file's path will do
    #[arg(add = complete::entities())]
    pub entity: String,
    /// After this seq [default: the last]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = seq)]
    pub seq: Option<Seq>,
    #[command(flatten)]
    pub scope: ScopeArg,
    #[command(flatten)]
    pub path: PathArgs,
}

#[derive(clap::Args)]
pub struct SpaceArgs {
    /// A run, a journal, a trace file or a Fabric space
    #[arg(add = complete::spaces())]
    pub space: String,
    #[command(flatten)]
    pub fabric: FabricArgs,
}

#[derive(clap::Args)]
pub struct FabricArgs {
    /// The branch to read
    #[arg(long, value_name = "NAME", help_heading = "Fabric", value_parser = NonEmptyStringValueParser::new())]
    pub branch: Option<String>,
    #[command(flatten)]
    pub remote: RemoteArgs,
}

impl SpaceArgs {
    pub fn open(&self, app: &mut App) -> Result<Space> {
        self.fabric.open(app, &self.space)
    }
}

impl FabricArgs {
    pub fn open(&self, app: &mut App, name: &str) -> Result<Space> {
        super::fabric::open_space(app, name, self.branch.as_deref(), &self.remote)
    }
}

#[derive(clap::Args)]
pub struct ScopeArg {
    /// The scope's key; in a run, its start will do [default: space]
    #[arg(long, value_name = "KEY", add = complete::scopes(), value_parser = NonEmptyStringValueParser::new())]
    pub scope: Option<String>,
}

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct PathArgs {
    /// Select inside the value, as in tokens/output
    #[arg(long, value_name = "A/B", value_parser = NonEmptyStringValueParser::new())]
    pub path: Option<String>,
    /// Select inside the value by a JSON array of keys, as in '["tokens","output"]'
    #[arg(long, value_name = "JSON", value_parser = json_path)]
    pub path_json: Option<Segments>,
    /// Select a Fabric entity's whole document, not only its value
    #[arg(long)]
    pub doc: bool,
}

#[derive(Clone)]
pub struct Segments(Vec<String>);

pub fn json_path(text: &str) -> Result<Segments> {
    let segments = serde_json::from_str(text).ok();
    segments
        .map(Segments)
        .context(r#"expected a JSON array of strings, such as ["messages","0"]"#)
}

impl PathArgs {
    pub fn segments(&self) -> Vec<String> {
        let split = self.path.iter().flat_map(|path| path.split('/'));
        let split = split
            .filter(|segment| !segment.is_empty())
            .map(str::to_owned);
        split
            .chain(self.path_json.iter().flat_map(|path| path.0.clone()))
            .collect()
    }

    pub fn selection(&self) -> Selection {
        if self.doc {
            Selection::Document
        } else {
            Selection::Path(self.segments())
        }
    }
}

/// A seq before the first is as good as 0.
pub fn seq(text: &str) -> Result<Seq> {
    let number: i64 = text.parse().ok().context("expected a whole number")?;
    Ok(number.max(0).unsigned_abs())
}

/// Names the other scopes that hold the entity, and for one that was not found, what was perhaps meant.
pub fn advise(app: &mut App, space: &Space, address: &Address, was_found: bool) -> Result<()> {
    let Address { entity, scope } = address;
    let scopes = space.scopes_of(entity)?;
    let others = Vec::from_iter(scopes.iter().filter(|other| *other != scope).cloned());
    if !others.is_empty() {
        let relation = if scopes.contains(scope) {
            "also".to_owned()
        } else {
            format!("not in the scope `{scope}`, but")
        };
        app.ui.hint(format_args!(
            "{entity} is {relation} in {}; choose with --scope",
            listed(&others)
        ));
    }
    if scopes.is_empty() {
        hint_near_matches(app, space, entity)?;
    } else if let Some(first) = (!was_found)
        .then(|| space.seqs(address))
        .transpose()?
        .and_then(|seqs| seqs.first().copied())
    {
        app.ui.hint(format_args!("{entity} has no value there; its revisions start at seq {first}, and `history` lists them"));
    }
    Ok(())
}

pub fn hint_near_matches(app: &mut App, space: &Space, entity: &str) -> Result<()> {
    let ids: indexmap::IndexSet<String> = space
        .holdings(None)?
        .into_iter()
        .map(|held| held.id)
        .collect();
    let near = near_matches(entity, ids.iter().map(String::as_str));
    if near.is_empty() {
        app.ui.hint(format_args!(
            "there is no {entity}; `agentdbg list SPACE` lists the entities"
        ));
    } else {
        app.ui.hint(format_args!(
            "there is no {entity}; did you mean {}?",
            listed(&near)
        ));
    }
    Ok(())
}

/// The names that hold the last part of what was written, or else those that are spelled nearly so.
pub fn near_matches<'a>(written: &str, names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let names = Vec::from_iter(names);
    let last = written
        .rsplit(['/', ':'])
        .next()
        .unwrap_or(written)
        .to_lowercase();
    let mut near = Vec::from_iter(
        names
            .iter()
            .copied()
            .filter(|name| !last.is_empty() && name.to_lowercase().contains(&last)),
    );
    for spelling in [written, &last] {
        if near.is_empty() {
            near = similar::get_close_matches(spelling, &names, MAX_SUGGESTIONS, 0.75);
        }
    }
    near.into_iter().map(str::to_owned).collect()
}

pub fn listed(names: &[String]) -> String {
    let (first, rest) = names.split_at(names.len().min(MAX_SUGGESTIONS));
    match rest.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
