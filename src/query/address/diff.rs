use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::advise;
use crate::fabric;
use crate::model::{Error, Seq};
use crate::query::params::{ENTITIES, PathArgs, ScopeArg, SpaceArgs, seq};
use crate::query::{Library, Query};
use crate::space::json::{self, Change};
use crate::space::resolve::Named;
use crate::space::{Address, Space, fabric_seq};
use crate::text::pasteable;

/// How an entity changed between two seqs. Without one, which entities did.
#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Diff {
    #[command(flatten)]
    #[serde(flatten)]
    space: SpaceArgs,
    /// Its id, as `agentdbg list SPACE` shows it; in a run, a file's path will do
    #[schemars(description = ENTITIES)]
    entity: Option<String>,
    /// The earlier seq [default: 0, before anything]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = seq)]
    from: Option<Seq>,
    /// The later seq [default: the last]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = seq)]
    to: Option<Seq>,
    #[command(flatten)]
    #[serde(flatten)]
    scope: ScopeArg,
    #[command(flatten)]
    #[serde(flatten)]
    path: PathArgs,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Difference {
    Entity(EntityDiff),
    Fabric(fabric::Diff),
    Space(SpaceDiff),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EntityDiff {
    id: String,
    from_seq: Option<Seq>,
    to_seq: Option<Seq>,
    from_exists: bool,
    to_exists: bool,
    pub changes: Vec<Change>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SpaceDiff {
    scope: String,
    from_seq: Option<Seq>,
    to_seq: Option<Seq>,
    pub entities: Vec<ChangedEntity>,
}

#[derive(Serialize)]
pub struct ChangedEntity {
    pub id: String,
    pub kind: &'static str,
    /// Its revisions between the two seqs.
    pub seqs: Vec<Seq>,
    /// For a run's file.
    #[serde(skip)]
    pub content: Option<Change>,
}

impl Difference {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Entity(diff) => diff.changes.is_empty(),
            Self::Fabric(diff) => diff.changes.is_empty(),
            Self::Space(diff) => diff.entities.is_empty(),
        }
    }
}

impl Query for Diff {
    type Response = Difference;

    fn answer(&self, library: &Library) -> Result<Difference> {
        let space =
            (self.space).open(library, &self.scope, self.from.into_iter().chain(self.to))?;
        match &self.entity {
            Some(entity) => self.of_entity(library, &space, entity),
            None => self.of_space(library, &space).map(Difference::Space),
        }
    }
}

impl Diff {
    fn of_entity(&self, library: &Library, space: &Space, entity: &str) -> Result<Difference> {
        let address = space.address(entity, self.scope.scope.as_deref())?;
        // An entity's name need not be a run's, so a failure to find one says nothing.
        if matches!(space, Space::Run(_))
            && space.scopes_of(&address.entity)?.is_empty()
            && matches!(library.find(entity), Ok(Some(Named::Run(_))))
        {
            let compare = pasteable("agentdbg compare", &[&self.space.space, entity], &[]);
            bail!(
                Error::invalid("`diff` follows one entity through time")
                    .hint(format!("for two runs, use `{compare}`"))
            );
        }
        let (exists, difference) = if let Space::Fabric { file, branch } = space {
            let [from, to] = [self.from, self.to].map(|seq| seq.map(|seq| fabric_seq(Some(seq))));
            let diff = file.diff(address.in_fabric(branch), from, to, &self.path.selection())?;
            (diff.from_exists || diff.to_exists, Difference::Fabric(diff))
        } else {
            let diff = self.between(space, &address)?;
            (diff.from_exists || diff.to_exists, Difference::Entity(diff))
        };
        if exists && difference.is_empty() {
            library.hint("nothing changed");
        }
        advise(library, space, &address, exists)?;
        Ok(difference)
    }

    fn between(&self, space: &Space, address: &Address) -> Result<EntityDiff> {
        let old = space.read(address, self.from.or(Some(0)))?;
        let new = space.read(address, self.to)?;
        let path = self.path.segments();
        let [before, after] = [&old, &new].map(|side| json::select(&side.as_ref()?.value, &path));
        Ok(EntityDiff {
            id: address.entity.clone(),
            from_seq: self.from,
            to_seq: self.to,
            from_exists: old.is_some(),
            to_exists: new.is_some(),
            changes: json::changes(before, after),
        })
    }

    fn of_space(&self, library: &Library, space: &Space) -> Result<SpaceDiff> {
        ensure!(
            !self.path.selects(),
            Error::invalid("a path selects inside one entity, so it needs an ENTITY")
        );
        let scope = space.scope(self.scope.scope.as_deref())?;
        let (from, to) = (self.from.unwrap_or(0), self.to.unwrap_or(Seq::MAX));
        let is_run = matches!(space, Space::Run(_));
        let mut entities = Vec::new();
        for (address, mut seqs) in space.all_seqs(&scope)? {
            let had_begun = |by: Seq| seqs.first().is_some_and(|&first| first <= by);
            let (mut kind, mut content) = (json::change_kind(had_begun(from), had_begun(to)), None);
            seqs.retain(|&seq| from.min(to) < seq && seq <= from.max(to));
            if seqs.is_empty() {
                continue;
            }
            // Of a run's entities, only files have revisions, such as reads, that leave them as they were.
            if !is_run || address.entity.starts_with("file:") {
                let diff = self.between(space, &address)?;
                if diff.changes.is_empty() {
                    continue;
                }
                kind = json::change_kind(diff.from_exists, diff.to_exists);
                content = (diff.changes.into_iter()).find(|it| is_run && it.path == "content");
            }
            entities.push(ChangedEntity {
                id: address.entity,
                kind,
                seqs,
                content,
            });
        }
        if entities.is_empty() {
            library.hint(format!("nothing changed in the scope `{scope}`"));
        }
        Ok(SpaceDiff {
            scope,
            from_seq: self.from,
            to_seq: self.to,
            entities,
        })
    }
}
