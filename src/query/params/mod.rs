//! Parameters that several questions share.

mod address;
mod fabric;
mod filter;
mod prices;
mod repo;
mod stops;

use std::str::FromStr;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::address::{AddressArgs, ENTITIES, FabricArgs, PathArgs, ScopeArg, SpaceArgs, seq};
pub use self::fabric::{RemoteArgs, fetch};
pub use self::filter::{EventFilter, RunFilter, start_of};
pub use self::prices::PricesArg;
pub use self::repo::RepoArgs;
pub use self::stops::StopArgs;
use super::Library;
use crate::run::{Run, Thread};

/// How a `run` is described to a client, who cannot name a file.
pub const STORED_RUN: &str = "A run's id from `list`, or `last`";

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct RunArgs {
    /// A run's id or its start, `last`, `last~N`, a trace file, or - for standard input
    #[schemars(description = STORED_RUN)]
    pub run: String,
    /// The subagent whose seqs are meant; the start of its key will do [default: the main agent]
    #[arg(long, value_name = "KEY")]
    pub scope: Option<String>,
}

impl RunArgs {
    /// Without `--scope`, a subagent's file that was given alone stands for its run.
    pub fn thread<'a>(&self, run: &'a Run) -> Result<&'a Thread> {
        match run.threads() {
            [main, only] if self.scope.is_none() && main.head == 0 => Ok(only),
            _ => run.thread_named(self.scope.as_deref()),
        }
    }
}

/// How many rows to give: `-1` is all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "i64")]
pub struct Limit(pub usize);

impl Limit {
    pub const ALL: Self = Self(usize::MAX);

    /// Cuts rows down to the limit, saying so if any are lost.
    pub fn apply<T>(self, rows: &mut Vec<T>, noun: &str, library: &Library) {
        self.mention(rows.len(), noun, library);
        rows.truncate(self.0);
    }

    /// Says so if the limit hides any of so many rows.
    pub fn mention(self, count: usize, noun: &str, library: &Library) {
        if let Some(hint) = self.excess(count, noun) {
            library.hint(hint);
        }
    }

    pub fn excess(self, count: usize, noun: &str) -> Option<String> {
        (count > self.0)
            .then(|| format!("showing {} of {count} {noun}; --limit -1 shows all", self.0))
    }
}

const NO_LIMIT: &str = "expected a count, or -1 for all";

impl TryFrom<i64> for Limit {
    type Error = &'static str;

    fn try_from(count: i64) -> Result<Self, Self::Error> {
        match count {
            -1 => Ok(Self::ALL),
            _ => count.try_into().map(Self).or(Err(NO_LIMIT)),
        }
    }
}

impl FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse::<i64>().or(Err(NO_LIMIT))?.try_into()
    }
}
