use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::hint_near_matches;
use crate::fabric;
use crate::fabric::scope::{self, Kind};
use crate::query::params::{ScopeArg, SpaceArgs};
use crate::query::{Library, Query};
use crate::space::{Space, json};

#[derive(clap::Args)]
pub struct Overlay {
    #[command(flatten)]
    space: SpaceArgs,
    /// Its id, as `agentdbg list SPACE` shows it; in a run, a file's path will do
    entity: String,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Overlaid {
    Plain {
        id: String,
        variants: Vec<Variant>,
        overridden: bool,
        divergent: bool,
    },
    Fabric(fabric::Overlay),
}

#[derive(Serialize)]
pub struct Variant {
    pub scope: String,
    #[serde(flatten)]
    owner: scope::Scope,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Value>,
    pub summary: String,
    pub revisions: usize,
}

impl Query for Overlay {
    type Response = Overlaid;

    fn answer(&self, library: &Library) -> Result<Overlaid> {
        let space = self.space.open(library, &ScopeArg::default(), [])?;
        let id = space.entity(&self.entity);
        let (is_absent, overlaid) = if let Space::Fabric { file, branch } = &space {
            let overlay = file.overlay(branch, &id)?;
            (overlay.variants.is_empty(), Overlaid::Fabric(overlay))
        } else {
            let variants = variants(&space, &id)?;
            let is_absent = variants.is_empty();
            let overlaid = Overlaid::Plain {
                id: id.clone(),
                overridden: variants.len() > 1,
                divergent: variants
                    .windows(2)
                    .any(|pair| pair[0].value != pair[1].value),
                variants,
            };
            (is_absent, overlaid)
        };
        if is_absent {
            hint_near_matches(library, &space, &id)?;
        }
        Ok(overlaid)
    }
}

fn variants(space: &Space, id: &str) -> Result<Vec<Variant>> {
    let mut variants = Vec::new();
    for held in space.holdings(Some(id))? {
        let value = space
            .read(&held.address(), None)?
            .map(|reading| reading.value);
        let mut owner = scope::Scope::of(&held.scope);
        if held.scope.starts_with("agent:") {
            owner.kind = Kind::Agent;
        }
        variants.push(Variant {
            scope: held.scope,
            owner,
            summary: value
                .as_ref()
                .map_or_else(|| "(absent)".to_owned(), json::summary),
            value,
            revisions: held.revisions,
        });
    }
    Ok(variants)
}
