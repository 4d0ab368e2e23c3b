use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::advise;
use crate::fabric::links::{Match, Matcher, Reach};
use crate::fabric::{self, Finder, LATEST};
use crate::ingest;
use crate::model::Error;
use crate::query::params::{ENTITIES, Limit, PathArgs, ScopeArg, SpaceArgs};
use crate::query::{Library, Query};
use crate::space::{Address, Revision, Space, json, resolve};
use crate::text::plural;

const FABRIC_LIMIT: Limit = Limit(200);

/// The seqs at which an entity changed, and what each did.
#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct History {
    #[command(flatten)]
    #[serde(flatten)]
    space: SpaceArgs,
    /// Its id, as `agentdbg list SPACE` shows it; in a run, a file's path will do
    #[schemars(description = ENTITIES)]
    entity: String,
    #[command(flatten)]
    #[serde(flatten)]
    scope: ScopeArg,
    /// At most this many revisions; -1 for all [default: all, but 200 of a Fabric space]
    #[arg(short = 'n', long, value_name = "N", allow_negative_numbers = true)]
    #[serde(skip)]
    limit: Option<Limit>,
    /// Only the revisions that left the JSON value in this file (- for standard input); exit with 1 if none did
    #[arg(long = "match", value_name = "FILE")]
    #[serde(skip)]
    wanted: Option<PathBuf>,
    #[command(flatten)]
    #[serde(skip)]
    path: PathArgs,
    /// Look for the value in every scope
    #[arg(long, requires = "wanted", conflicts_with = "scope")]
    #[serde(skip)]
    all_scopes: bool,
    /// FILE holds what the links lead to, and each linked entity is matched on its own
    #[arg(long, requires = "wanted", help_heading = "Fabric")]
    #[serde(skip)]
    follow_links: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Revisions {
    Run(Vec<Revision>),
    Journal(Vec<Revision>),
    Fabric(Vec<fabric::Revision>),
    /// Where and when the entity had the wanted value.
    Matches(Vec<Match>),
    #[serde(serialize_with = "no_rows")]
    NoMatch,
}

fn no_rows<S: serde::Serializer>(serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(std::iter::empty::<Match>())
}

impl Query for History {
    type Response = Revisions;

    fn answer(&self, library: &Library) -> Result<Revisions> {
        ensure!(
            self.wanted.is_some() || !self.path.selects(),
            Error::invalid("a path selects what --match compares, so it needs --match FILE")
        );
        let space = self.space.open(library, &self.scope, [])?;
        let address = space.address(&self.entity, self.scope.scope.as_deref())?;
        let limit = self.limit.unwrap_or(Limit::ALL);
        if let Some(file) = &self.wanted {
            let mut matches = self.matches(library, &space, &address, file)?;
            if !matches.is_empty() {
                limit.apply(&mut matches, "matches", library);
                return Ok(Revisions::Matches(matches));
            }
            library.hint(format!("no revision of {} has that value", address.entity));
            if !self.all_scopes {
                advise(library, &space, &address, true)?;
            }
            return Ok(Revisions::NoMatch);
        }
        let (count, revisions) = match &space {
            Space::Run(run) => {
                let (rows, count) = run.history(&address, limit.0)?;
                limit.mention(count, "revisions", library);
                (count, Revisions::Run(rows))
            }
            Space::Journal(journal) => {
                let mut rows = journal.history(&address)?;
                let count = rows.len();
                limit.apply(&mut rows, "revisions", library);
                (count, Revisions::Journal(rows))
            }
            Space::Fabric { file, branch } => {
                let mut rows = file.history(address.in_fabric(branch))?;
                let count = rows.len();
                (self.limit.unwrap_or(FABRIC_LIMIT)).apply(&mut rows, "revisions", library);
                (count, Revisions::Fabric(rows))
            }
        };
        advise(library, &space, &address, count > 0)?;
        Ok(revisions)
    }
}

impl History {
    fn matches(
        &self,
        library: &Library,
        space: &Space,
        address: &Address,
        file: &Path,
    ) -> Result<Vec<Match>> {
        let name = file.to_string_lossy();
        let cannot_read = || format!("cannot read the value in {}", resolve::shown(&name));
        let (text, _) = ingest::read_text(file).with_context(cannot_read)?;
        let scopes = if self.all_scopes {
            space.scopes_of(&address.entity)?
        } else {
            vec![address.scope.clone()]
        };
        let addresses = scopes.into_iter().map(|scope| Address {
            scope,
            ..address.clone()
        });
        let mut matches = Vec::new();
        let Space::Fabric { file, branch } = space else {
            let wanted: Value = serde_json::from_str(&text).with_context(cannot_read)?;
            for address in addresses {
                matches.extend(plain_matches(
                    space,
                    &address,
                    &self.path.segments(),
                    &wanted,
                )?);
            }
            return Ok(matches);
        };
        let wanted = fabric::Value::parse(&text).with_context(cannot_read)?;
        let reach = Reach::new(file, branch, LATEST).with_finder(Finder::from_environment());
        let mut matcher = Matcher::new(reach, &wanted, self.follow_links);
        for address in addresses {
            matches.extend(matcher.matches(address.in_fabric(branch), &self.path.selection())?);
        }
        if let Some(first) = matcher.unreadable.first() {
            let count = plural(matcher.unreadable.len(), "revision");
            library.warn(format!(
                "{count} could not be read, so matched nothing; the first: {first:#}"
            ));
        }
        if let Some((id, path)) = matcher.first_miss.filter(|_| matches.is_empty()) {
            let path = serde_json::to_string(&path)?;
            library.hint(format!(
                "the linked entity {id} never held the part at {path}"
            ));
        }
        Ok(matches)
    }
}

fn plain_matches(
    space: &Space,
    address: &Address,
    path: &[String],
    wanted: &Value,
) -> Result<Vec<Match>> {
    let seqs = space.seqs(address)?;
    let mut matches = Vec::new();
    for (index, &seq) in seqs.iter().enumerate() {
        let reading = space.read(address, Some(seq))?;
        if reading.is_some_and(|reading| json::select(&reading.value, path) == Some(wanted)) {
            let next = seqs.get(index + 1);
            matches.push(Match {
                scope: address.scope.clone(),
                seq: seq.try_into()?,
                until_seq: next.map(|&next| next.try_into()).transpose()?,
                links: Vec::new(),
            });
        }
    }
    Ok(matches)
}
