//! An address: a space, an entity, a scope, a seq and a path.

use anyhow::{Context, Result};
use clap::builder::NonEmptyStringValueParser;
use schemars::JsonSchema;
use serde::Deserialize;

use super::STORED_RUN;
use super::fabric::RemoteArgs;
use crate::fabric::Selection;
use crate::model::Seq;
use crate::query::Library;
use crate::space::{Address, RunSpace, Space};

/// How an `entity` is described to a client, who cannot list them.
pub const ENTITIES: &str = "run, usage, messages, context, plan, tests, checks, state, raw (the source record), file:PATH, tool:ID or call:N";

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct AddressArgs {
    #[command(flatten)]
    #[serde(flatten)]
    pub space: SpaceArgs,
    /// Its id, as `agentdbg list SPACE` shows it; in a run, a file's path will do
    #[schemars(description = ENTITIES)]
    pub entity: String,
    /// After this seq [default: the last]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = seq)]
    pub seq: Option<Seq>,
    #[command(flatten)]
    #[serde(flatten)]
    pub scope: ScopeArg,
    #[command(flatten)]
    #[serde(flatten)]
    pub path: PathArgs,
}

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct SpaceArgs {
    /// A run, a journal, a trace file or a Fabric space
    #[serde(rename = "run")]
    #[schemars(description = STORED_RUN)]
    pub space: String,
    #[command(flatten)]
    #[serde(skip)]
    pub fabric: FabricArgs,
}

#[derive(Default, clap::Args)]
pub struct FabricArgs {
    /// The branch to read
    #[arg(long, value_name = "NAME", help_heading = "Fabric", value_parser = NonEmptyStringValueParser::new())]
    pub branch: Option<String>,
    #[command(flatten)]
    pub remote: RemoteArgs,
}

impl AddressArgs {
    pub fn open(&self, library: &Library) -> Result<(Space, Address)> {
        let space = self.space.open(library, &self.scope, self.seq)?;
        let address = space.address(&self.entity, self.scope.scope.as_deref())?;
        Ok((space, address))
    }
}

impl SpaceArgs {
    /// A client sees no hints, so for it a scope or a seq that the run lacks is an error.
    pub fn open(
        &self,
        library: &Library,
        scope: &ScopeArg,
        seqs: impl IntoIterator<Item = Seq>,
    ) -> Result<Space> {
        if library.is_local() {
            return self.fabric.open(library, &self.space);
        }
        let run = library.run(&self.space)?;
        let thread = run.thread_named(scope.scope.as_deref())?;
        for seq in seqs.into_iter().filter(|&seq| seq > 0) {
            thread.ensure_has(seq)?;
        }
        Ok(Space::Run(RunSpace::pinned(&run)))
    }
}

impl FabricArgs {
    pub fn open(&self, library: &Library, name: &str) -> Result<Space> {
        self.remote.open(library, name, self.branch.as_deref())
    }
}

#[derive(Default, clap::Args, Deserialize, JsonSchema)]
pub struct ScopeArg {
    /// The scope's key; in a run, its start will do [default: space]
    #[arg(long, value_name = "KEY", value_parser = NonEmptyStringValueParser::new())]
    pub scope: Option<String>,
}

#[derive(Default, clap::Args, Deserialize, JsonSchema)]
#[group(multiple = false)]
pub struct PathArgs {
    /// Select inside the value, as in tokens/output
    #[arg(long, value_name = "A/B", value_parser = NonEmptyStringValueParser::new())]
    #[serde(skip)]
    pub path: Option<String>,
    /// Select inside the value by a JSON array of keys, as in '["tokens","output"]'
    #[arg(long, value_name = "JSON", value_parser = json_path)]
    #[serde(rename = "path")]
    #[schemars(description = "Keys and indexes that select inside the value")]
    pub path_json: Option<Segments>,
    /// Select a Fabric entity's whole document, not only its value
    #[arg(long)]
    #[serde(skip)]
    pub doc: bool,
}

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Segments(Vec<String>);

fn json_path(text: &str) -> Result<Segments> {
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

    pub fn selects(&self) -> bool {
        self.doc || !self.segments().is_empty()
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
