//! What a space holds: its entities, or its scopes.

use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;

use crate::model::{Scope, Seq, Usage};
use crate::query::params::{FabricArgs, Limit, ScopeArg};
use crate::query::{Library, Query};
use crate::run::Run;
use crate::space::{Holding, Space};

pub struct Contents<'a> {
    pub space: &'a str,
    pub fabric: &'a FabricArgs,
    pub wants_scopes: bool,
    pub scope: &'a ScopeArg,
    pub offset: usize,
    pub limit: Limit,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Held {
    Entities(Vec<Holding>),
    Scopes(Vec<ScopeRow>),
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ScopeRow {
    pub scope: String,
    pub entities: usize,
    pub revisions: usize,
    pub last_seq: Seq,
    #[serde(flatten)]
    pub agent: Option<Agent>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    pub name: Option<String>,
    pub task: Option<String>,
    /// The scope and seq of the call that started it.
    pub parent: Option<Scope>,
    pub start_seq: Option<Seq>,
    pub tool_calls: usize,
    pub tokens: Option<Usage>,
}

impl Query for Contents<'_> {
    type Response = Held;

    fn answer(&self, library: &Library) -> Result<Held> {
        let space = self.fabric.open(library, self.space)?;
        let mut holdings = space.holdings(None)?;
        if self.wants_scopes {
            let mut rows = Vec::from_iter(scopes(&space, &holdings)?.into_iter().skip(self.offset));
            self.limit.apply(&mut rows, "scopes", library);
            return Ok(Held::Scopes(rows));
        }
        if let Some(scope) = &self.scope.scope {
            let scope = space.scope(Some(scope))?;
            holdings.retain(|held| held.scope == scope);
        }
        if holdings.is_empty() {
            library.hint("there are no entities there; --scopes lists the scopes");
        }
        holdings.drain(..self.offset.min(holdings.len()));
        self.limit.apply(&mut holdings, "entities", library);
        Ok(Held::Entities(holdings))
    }
}

fn scopes(space: &Space, holdings: &[Holding]) -> Result<Vec<ScopeRow>> {
    let mut rows: IndexMap<&str, ScopeRow> = IndexMap::new();
    for held in holdings {
        let row = rows.entry(&held.scope).or_insert_with(|| ScopeRow {
            scope: held.scope.clone(),
            ..ScopeRow::default()
        });
        row.entities += 1;
        row.revisions += held.revisions;
        row.last_seq = row.last_seq.max(held.last_seq);
    }
    if let Space::Run(run) = space {
        for row in rows.values_mut() {
            row.agent = agent(run.whole()?, &row.scope);
        }
    }
    Ok(rows.into_values().collect())
}

fn agent(run: &Run, scope: &str) -> Option<Agent> {
    let thread = run.thread(&Scope::parse(scope)?)?;
    let start = thread.parent.and_then(|parent| {
        let thread = run.threads().get(parent.thread)?;
        Some((thread.scope.clone(), thread.steps.get(parent.step)?.seq))
    });
    let (parent, start_seq) = start.unzip();
    Some(Agent {
        name: thread.name.clone(),
        task: thread.task.clone(),
        parent,
        start_seq,
        tool_calls: thread.tools().count(),
        tokens: thread.usage(),
    })
}
