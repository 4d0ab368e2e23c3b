//! The address model over runs, journals and Fabric files: space, entity, scope, seq, path.

mod journal;
pub mod json;
pub mod resolve;
mod run;
pub mod stored;
mod values;

use std::rc::Rc;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

pub use self::journal::Journal;
pub use self::run::RunSpace;
pub use self::values::entity_value;
use crate::fabric::{self, SpaceFile};
use crate::model::{Seq, Time};

/// The key of the scope that everyone shares.
pub const SHARED: &str = "space";

/// Anything that holds entities with revisions. All three kinds can be read as plain JSON here; a Fabric
/// file also gives answers of its own, in which values are annotated.
pub enum Space {
    Run(RunSpace),
    Journal(Journal),
    Fabric { file: Rc<SpaceFile>, branch: String },
}

/// One line of revisions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub entity: String,
    pub scope: String,
}

/// An entity in one scope.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Holding {
    pub id: String,
    pub scope: String,
    pub revisions: usize,
    pub last_seq: Seq,
    pub deleted: bool,
}

/// A row of `history` on a run or a journal, with the keys that Fabric's rows have.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    pub seq: Seq,
    pub commit_seq: Seq,
    pub op_index: u64,
    pub op: &'static str,
    pub session: Option<String>,
    pub local_seq: Option<u64>,
    pub created_at: Option<Time>,
    pub summary: String,
}

impl Revision {
    fn new(seq: Seq, op: &'static str, created_at: Option<Time>, summary: String) -> Self {
        Self {
            seq,
            commit_seq: seq,
            op_index: 0,
            op,
            session: None,
            local_seq: None,
            created_at,
            summary,
        }
    }
}

/// A value, and the seq of the revision that left it so.
pub struct Reading {
    pub seq: Seq,
    pub value: Value,
}

impl Address {
    pub fn in_fabric<'a>(&'a self, branch: &'a str) -> fabric::Entity<'a> {
        fabric::Entity {
            branch,
            id: &self.entity,
            scope: &self.scope,
        }
    }
}

impl Holding {
    pub fn address(&self) -> Address {
        Address {
            entity: self.id.clone(),
            scope: self.scope.clone(),
        }
    }
}

/// Fabric's own number for a seq; without one, for now.
pub fn fabric_seq(seq: Option<Seq>) -> fabric::Seq {
    seq.and_then(|seq| seq.try_into().ok())
        .unwrap_or(fabric::LATEST)
}

impl Space {
    /// An entity's name as the space writes it: a run takes a file's path in any form.
    pub fn entity(&self, written: &str) -> String {
        match self {
            Self::Run(run) => run.entity(written).to_string(),
            _ => written.to_owned(),
        }
    }

    /// A scope's whole key. One that matches nothing stays as it was written.
    pub fn scope(&self, written: Option<&str>) -> Result<String> {
        Ok(match (self, written) {
            (_, None) => SHARED.to_owned(),
            (Self::Run(run), Some(written)) if written != SHARED => {
                let thread = run.whole()?.find_thread(written)?;
                thread.map_or_else(|| written.to_owned(), |thread| thread.scope.to_string())
            }
            (_, Some(written)) => written.to_owned(),
        })
    }

    pub fn address(&self, entity: &str, scope: Option<&str>) -> Result<Address> {
        Ok(Address {
            entity: self.entity(entity),
            scope: self.scope(scope)?,
        })
    }

    /// The last seq of the count that a scope's seqs belong to.
    pub fn head(&self, scope: &str) -> Result<Seq> {
        match self {
            Self::Run(run) => run.head(scope),
            Self::Journal(journal) => journal.head(),
            Self::Fabric { file, .. } => Ok(file.head()?.unsigned_abs()),
        }
    }

    /// Every entity in every scope, or one entity's scopes.
    pub fn holdings(&self, entity: Option<&str>) -> Result<Vec<Holding>> {
        match self {
            Self::Run(run) => run.holdings(entity),
            Self::Journal(journal) => journal.holdings(entity),
            Self::Fabric { file, branch } => {
                let plain = |held: fabric::Holding| Holding {
                    id: held.id,
                    scope: held.scope,
                    revisions: held.revisions.try_into().unwrap_or(0),
                    last_seq: held.last_seq.unsigned_abs(),
                    deleted: held.deleted,
                };
                Ok(file
                    .holdings(branch, entity)?
                    .into_iter()
                    .map(plain)
                    .collect())
            }
        }
    }

    /// The scopes that hold an entity.
    pub fn scopes_of(&self, entity: &str) -> Result<Vec<String>> {
        match self {
            Self::Run(run) => run.scopes_of(entity),
            _ => Ok(self
                .holdings(Some(entity))?
                .into_iter()
                .map(|held| held.scope)
                .collect()),
        }
    }

    /// The seqs at which an entity changed, in order.
    pub fn seqs(&self, address: &Address) -> Result<Vec<Seq>> {
        match self {
            Self::Run(run) => run.seqs(address),
            Self::Journal(journal) => Ok(journal
                .history(address)?
                .iter()
                .map(|row| row.seq)
                .collect()),
            Self::Fabric { file, branch } => {
                let rows = file.history(address.in_fabric(branch))?;
                let mut seqs = Vec::from_iter(rows.iter().map(|row| row.seq.unsigned_abs()));
                seqs.dedup();
                Ok(seqs)
            }
        }
    }

    /// The entities of a scope, each with the seqs at which it changed.
    pub fn all_seqs(&self, scope: &str) -> Result<Vec<(Address, Vec<Seq>)>> {
        if let Self::Run(run) = self {
            return run.all_seqs(scope);
        }
        let own = self
            .holdings(None)?
            .into_iter()
            .filter(|held| held.scope == scope);
        own.map(|held| Ok((held.address(), self.seqs(&held.address())?)))
            .collect()
    }

    /// The entity as of a seq, or of now; `None` if it is absent or deleted.
    pub fn read(&self, address: &Address, seq: Option<Seq>) -> Result<Option<Reading>> {
        match self {
            Self::Run(run) => run.read(address, seq),
            Self::Journal(journal) => journal.read(address, seq),
            Self::Fabric { file, branch } => {
                let state = file.state(address.in_fabric(branch), fabric_seq(seq))?;
                Ok(state
                    .filter(|state| state.document.is_some())
                    .map(|state| Reading {
                        seq: state.seq.unsigned_abs(),
                        value: state
                            .value()
                            .map(fabric::Value::to_json)
                            .unwrap_or_default(),
                    }))
            }
        }
    }
}
