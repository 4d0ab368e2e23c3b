//! The agents that `send` can reach.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use crate::live::drivers::Source;
use crate::query::Config;

impl Config {
    /// The ways to agents, which only the user's own file can give.
    pub fn sources(&self) -> Result<Vec<Source>> {
        let layers = self
            .layers::<BTreeMap<String, Source>>("sources")?
            .into_iter();
        Ok(layers
            .flat_map(|(sources, folder)| {
                sources
                    .into_iter()
                    .map(|(name, source)| source.completed(&name, folder))
            })
            .collect())
    }

    pub fn source(&self, name: &str) -> Result<Source> {
        let source = self
            .sources()?
            .into_iter()
            .find(|source| source.name == name.to_lowercase());
        source.with_context(|| {
            format!(
                "there is no [sources.{name}] in {}",
                Self::user_path().unwrap_or_default().display()
            )
        })
    }
}
