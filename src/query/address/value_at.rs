use std::rc::Rc;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::advise;
use crate::fabric::links::{Reach, Resolver, Unresolved};
use crate::fabric::scope::Viewer;
use crate::fabric::{self, Depth, Finder, SpaceFile};
use crate::model::Seq;
use crate::query::params::AddressArgs;
use crate::query::{Library, Query};
use crate::space::{Address, Space, fabric_seq, json};
use crate::text::plural;

/// An entity's value after a seq. Null means not recorded.
#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct ValueAt {
    #[command(flatten)]
    #[serde(flatten)]
    at: AddressArgs,
    /// Read the most private scope that this identity has a revision in
    #[arg(long = "as", value_name = "DID", conflicts_with = "scope", help_heading = "Fabric", value_parser = NonEmptyStringValueParser::new())]
    #[serde(skip)]
    viewer: Option<String>,
    /// The session of the identity
    #[arg(long, value_name = "ID", requires = "viewer", help_heading = "Fabric", value_parser = NonEmptyStringValueParser::new())]
    #[serde(skip)]
    session: Option<String>,
    /// Do not cut the value below 8 levels; values of runs and journals are never cut
    #[arg(long, help_heading = "Fabric")]
    #[serde(skip)]
    full_depth: bool,
    /// Replace each link with what it leads to, at the same seq
    #[arg(long, help_heading = "Fabric")]
    #[serde(skip)]
    follow_links: bool,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Valued {
    Plain {
        exists: bool,
        path_exists: bool,
        value: Option<Value>,
        seq: Option<Seq>,
        /// Why the entity says that something of it is null.
        #[serde(skip)]
        reason: Option<String>,
    },
    Fabric {
        #[serde(flatten)]
        answer: fabric::ValueAt,
        #[serde(skip_serializing_if = "Option::is_none")]
        unresolved: Option<Vec<Unresolved>>,
    },
}

/// How much of the address led to something.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Found {
    Nothing,
    Entity,
    Null,
    Value,
}

impl Valued {
    pub fn found(&self) -> Found {
        let (exists, is_null) = match self {
            Self::Plain { exists, value, .. } => (*exists, value.as_ref().map(Value::is_null)),
            Self::Fabric { answer, .. } => {
                let value = answer.value.as_ref().filter(|_| answer.path_exists);
                (
                    answer.exists,
                    value.map(|it| matches!(it, fabric::Value::Null)),
                )
            }
        };
        match is_null {
            Some(false) => Found::Value,
            Some(true) => Found::Null,
            None if exists => Found::Entity,
            None => Found::Nothing,
        }
    }
}

impl Query for ValueAt {
    type Response = Valued;

    fn answer(&self, library: &Library) -> Result<Valued> {
        let (space, mut address) = self.at.open(library)?;
        let valued = match &space {
            Space::Fabric { file, branch } => {
                self.of_fabric(library, file, branch, &mut address)?
            }
            _ => self.of_plain(library, &space, &mut address)?,
        };
        advise(library, &space, &address, valued.found() != Found::Nothing)?;
        Ok(valued)
    }
}

impl ValueAt {
    fn viewer(&self) -> Option<Viewer> {
        Some(Viewer {
            did: self.viewer.clone()?,
            session: self.session.clone(),
        })
    }

    fn of_plain(&self, library: &Library, space: &Space, address: &mut Address) -> Result<Valued> {
        let seq = self.at.seq;
        for scope in self.viewer().iter().flat_map(Viewer::keys) {
            address.scope = scope;
            let first = space.seqs(address)?.first().copied();
            if first.is_some_and(|first| seq.is_none_or(|seq| first <= seq)) {
                break;
            }
        }
        let (reading, path) = (space.read(address, seq)?, self.at.path.segments());
        let whole = reading.as_ref().map(|reading| &reading.value);
        let value = whole.and_then(|whole| json::select(whole, &path));
        let head = space.head(&address.scope)?;
        if seq > Some(head) {
            library.hint(format!("the last seq is {head}"));
        }
        if let (Some(whole), None) = (whole, value)
            && let Some(hint) = missing_path(whole, &path)
        {
            library.hint(hint);
        }
        Ok(Valued::Plain {
            exists: whole.is_some(),
            path_exists: value.is_some(),
            value: value.cloned(),
            seq: reading.as_ref().map(|reading| reading.seq),
            reason: whole.and_then(|whole| Some(whole["reason"].as_str()?.to_owned())),
        })
    }

    fn of_fabric(
        &self,
        library: &Library,
        file: &Rc<SpaceFile>,
        branch: &str,
        address: &mut Address,
    ) -> Result<Valued> {
        let (seq, selection) = (fabric_seq(self.at.seq), self.at.path.selection());
        let depth = if self.full_depth {
            Depth::Full
        } else {
            Depth::VALUE
        };
        let view = (self.viewer()).map(|viewer| file.view(branch, &address.entity, seq, &viewer));
        for skipped in view.iter().flat_map(|view| &view.skipped) {
            library.warn(format!("a more private scope was passed over: {skipped:#}"));
        }
        let resolved_scope = view.as_ref().map(|view| view.resolved_scope.clone());
        if let Some(Some(scope)) = &resolved_scope {
            address.scope.clone_from(scope);
        }
        let mut unresolved = None;
        let mut answer = if resolved_scope == Some(None) {
            fabric::ValueAt::new(false, None, depth)
        } else if self.follow_links {
            let reach = Reach::new(file, branch, seq)
                .with_finder(Finder::from_environment())
                .with_viewer(self.viewer());
            let mut resolver = Resolver::new(reach);
            let resolved = resolver.resolve(address.in_fabric(branch), &selection)?;
            let left = unresolved.insert(resolver.unresolved());
            if !left.is_empty() {
                library.hint(format!(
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
        match answer.value.as_ref().filter(|_| answer.path_exists) {
            None if answer.exists => {
                library.hint("nothing is at that path; --follow-links passes through links");
            }
            Some(value) if !self.full_depth && value.depth() > Depth::VALUE_LEVELS => {
                library.hint("deep parts are shown as \"…\"; --full-depth shows them");
            }
            _ => {}
        }
        Ok(Valued::Fabric { answer, unresolved })
    }
}

/// Where a path that leads nowhere leaves the value, and what is there instead.
fn missing_path(whole: &Value, path: &[String]) -> Option<String> {
    let (depth, container) = (0..path.len())
        .rev()
        .find_map(|depth| Some((depth, json::select(whole, &path[..depth])?)))?;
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
    let (key, place) = (&path[depth], path[..depth].join("/"));
    Some(format!("there is no `{key}` at /{place}; {has}"))
}
