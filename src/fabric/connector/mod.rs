//! The documents in which the agent connector publishes sessions, its health, commands and receipts.

mod sessions;
mod status;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

pub use self::sessions::{Publication, Session};
use super::links::Link;
use super::value::Value;
use super::{Entity, Seq, SpaceFile};

const SCHEMA_PREFIX: &str = "commonfabric.agent-connector.";

/// One connector's root entities. In the newer layout a space can hold those of several owners.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Roots {
    #[serde(skip)]
    pub owner: Option<String>,
    pub recent_index: Option<String>,
    pub all_index: Option<String>,
    pub health: Option<String>,
    /// The main queue, and any of other producers.
    pub commands: Vec<String>,
    pub receipts: Option<String>,
}

/// A document's kind, the same in both layouts.
fn schema(value: &Value) -> Option<&str> {
    let name = value.str("schema")?.strip_prefix(SCHEMA_PREFIX)?;
    Some(name.strip_suffix(".v1").unwrap_or(name))
}

/// A queue's item is an object, or one as JSON text.
fn command(item: &Value) -> Option<Value> {
    let command = item.as_text().map_or_else(
        || Some(item.clone()),
        |json| Value::parse(&json.lossy()).ok(),
    )?;
    (schema(&command) == Some("command")).then_some(command)
}

/// A root that a health document names.
fn cell(health: &Value, name: &str) -> Option<String> {
    let id = health.get("target")?.get("cells")?.str(name)?;
    Some(if id.starts_with("of:") {
        id.into()
    } else {
        format!("of:{id}")
    })
}

/// The id that the connector derives for its main command queue.
fn queue_id(space: &str, owner: Option<&str>) -> String {
    let distinction = owner.map_or(("version", 1.into()), |owner| ("ownerDid", owner.into()));
    let cause = Value::object([
        ("spaceDid", space.into()),
        ("agentConnector", "commands".into()),
        distinction,
    ]);
    format!("of:fid1:{}", Value::object([("causal", cause)]).hash())
}

impl Roots {
    fn named_by(health: &Value) -> Self {
        Self {
            owner: health.str("ownerDid").map(Into::into),
            recent_index: cell(health, "recentIndex"),
            all_index: cell(health, "allIndex"),
            health: cell(health, "health"),
            commands: cell(health, "commands").into_iter().collect(),
            receipts: cell(health, "receipts"),
        }
    }

    /// Where the id of a document of this kind belongs.
    fn slot(&mut self, document: &Value) -> Option<&mut Option<String>> {
        match (schema(document)?, document.str("bucket")) {
            ("session-index", Some("recent")) => Some(&mut self.recent_index),
            ("session-index", Some("all")) => Some(&mut self.all_index),
            ("health", _) => Some(&mut self.health),
            ("command-receipts", _) => Some(&mut self.receipts),
            _ => None,
        }
    }
}

impl SpaceFile {
    /// The connectors that had published here by `seq`.
    ///
    /// A transcript can hold anything, a copy of a root document included. So a root is believed if a
    /// health document that knows its own id names it, or else if it is no array's element.
    pub fn connectors(&self, seq: Seq) -> Result<Vec<Roots>> {
        let candidates = self.root_candidates(seq)?;
        let mut owners = BTreeMap::new();
        for (id, value) in &candidates {
            let roots = Roots::named_by(value);
            if schema(value) == Some("health") && roots.health.as_ref() == Some(id) {
                owners.insert(roots.owner.clone(), roots);
            }
        }
        for (id, value) in candidates {
            let queued = value
                .as_array()
                .and_then(|_| value.children().find_map(command));
            let owner = queued
                .as_ref()
                .unwrap_or(&value)
                .str("ownerDid")
                .map(String::from);
            let roots = owners.entry(owner.clone()).or_insert_with(|| Roots {
                owner,
                ..Roots::default()
            });
            if queued.is_some() && !roots.commands.contains(&id) && !self.is_element(&id)? {
                roots.commands.push(id);
            } else if let Some(slot @ None) = roots.slot(&value)
                && !self.is_element(&id)?
            {
                *slot = Some(id);
            }
        }
        let mut connectors: Vec<_> = owners
            .into_values()
            .filter(|roots| roots.health.is_some() || roots.all_index.is_some())
            .collect();
        for roots in connectors
            .iter_mut()
            .filter(|roots| roots.commands.is_empty())
        {
            roots.commands.extend(
                self.did()?
                    .map(|space| queue_id(space, roots.owner.as_deref())),
            );
        }
        Ok(connectors)
    }

    /// The readable values at `seq` of the entities that ever mentioned a root's schema or a command's.
    fn root_candidates(&self, seq: Seq) -> Result<Vec<(String, Value)>> {
        let names =
            ["session-index", "health", "command"].map(|name| format!("{SCHEMA_PREFIX}{name}"));
        let mut ids = BTreeSet::new();
        self.scan(SCHEMA_PREFIX, &mut |id, stored| {
            if names
                .iter()
                .any(|name| memchr::memmem::find(stored, name.as_bytes()).is_some())
            {
                ids.insert(id.to_owned());
            }
            Ok(true)
        })?;
        let mut failure = None;
        let mut read = |id: String| {
            let state = self
                .state(Entity::shared(&id), seq)
                .map_err(|error| failure = Some(error))
                .ok()??;
            Some((id, state.into_value()?))
        };
        let candidates: Vec<_> = ids.into_iter().filter_map(&mut read).collect();
        // What cannot be read may be a root, unless the roots are known without it.
        let rooted = candidates.iter().any(|(_, value)| {
            schema(value) == Some("health") || value.str("bucket") == Some("all")
        });
        failure.filter(|_| !rooted).map_or(Ok(candidates), Err)
    }

    fn is_element(&self, id: &str) -> Result<bool> {
        let mut found = false;
        self.scan(id, &mut |_, stored| {
            Link::each_in(
                &Value::decode(stored).unwrap_or_default(),
                &mut |link, element| found |= element && link.id() == Some(id),
            );
            Ok(!found)
        })?;
        Ok(found)
    }
}
